package yarnsim.cluster;

import java.nio.ByteBuffer;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.tez.client.TezClient;
import org.apache.tez.dag.api.DAG;
import org.apache.tez.dag.api.Edge;
import org.apache.tez.dag.api.ProcessorDescriptor;
import org.apache.tez.dag.api.TezConfiguration;
import org.apache.tez.dag.api.UserPayload;
import org.apache.tez.dag.api.Vertex;
import org.apache.tez.runtime.api.LogicalInput;
import org.apache.tez.runtime.api.LogicalOutput;
import org.apache.tez.runtime.api.ProcessorContext;
import org.apache.tez.runtime.library.api.KeyValueWriter;
import org.apache.tez.runtime.library.api.KeyValuesReader;
import org.apache.tez.runtime.library.conf.OrderedPartitionedKVEdgeConfig;
import org.apache.tez.runtime.library.partitioner.HashPartitioner;
import org.apache.tez.runtime.library.processor.SimpleProcessor;

/** Submits one DAG, outside a session, whose tasks sleep. The arguments after the {@code -D} options are stages. */
public final class TezJob {
    private TezJob() {}

    public static void main(String[] arguments) throws Exception {
        TezConfiguration conf = new TezConfiguration();
        List<Stage> stages = Stage.parseAll(new GenericOptionsParser(conf, arguments).getRemainingArgs(), 0);
        int mostTasks = stages.stream().mapToInt(Stage::tasks).max().orElseThrow();
        DAG dag = DAG.create(conf.get("name"));
        List<Vertex> vertices = new ArrayList<>();
        for (Stage stage : stages) {
            ByteBuffer payload = ByteBuffer.allocate(16);
            payload.putLong(stage.millis()).putInt(stage.index()).putInt(mostTasks);
            ProcessorDescriptor processor = ProcessorDescriptor.create(SleepingProcessor.class.getName())
                    .setUserPayload(UserPayload.create(payload.flip()));
            Resource size = Resource.newInstance(stage.memoryMb(), stage.vcores());
            vertices.add(Vertex.create("stage" + stage.index(), processor, stage.tasks(), size));
        }
        vertices.forEach(dag::addVertex);
        String number = IntWritable.class.getName();
        OrderedPartitionedKVEdgeConfig shuffle = OrderedPartitionedKVEdgeConfig
                .newBuilder(number, number, HashPartitioner.class.getName())
                .setFromConfiguration(conf)
                .build();
        for (Stage stage : stages) {
            for (int parent : stage.after()) {
                dag.addEdge(Edge.create(
                        vertices.get(parent), vertices.get(stage.index()), shuffle.createDefaultEdgeProperty()));
            }
        }
        // The staging folder must belong to the submitter or to the login user, and only the latter is an account.
        UserGroupInformation submitter = UserGroupInformation.getCurrentUser();
        UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser(System.getProperty("user.name")));
        submitter.doAs((PrivilegedExceptionAction<?>) () -> {
            TezClient client = TezClient.create(conf.get("name"), conf);
            client.start();
            return client.submitDAG(dag);
        });
    }

    public static final class SleepingProcessor extends SimpleProcessor {
        /** A container is reused, so this tells its tasks apart in the work log. */
        private static final AtomicInteger TASKS_RUN = new AtomicInteger();

        public SleepingProcessor(ProcessorContext context) {
            super(context);
        }

        @Override
        public void run() throws Exception {
            ByteBuffer payload = getContext().getUserPayload().getPayload();
            long millis = payload.getLong();
            String task = payload.getInt() + "." + getContext().getTaskIndex() + "." + TASKS_RUN.getAndIncrement();
            int keys = payload.getInt();
            WorkLog.note("ready", task);
            for (LogicalInput input : getInputs().values()) {
                // This waits for the whole shuffle.
                ((KeyValuesReader) input.getReader()).next();
            }
            WorkLog.sleepAs(task, millis);
            // Tez does not fetch an empty partition, so each reader gets a record.
            for (LogicalOutput output : getOutputs().values()) {
                KeyValueWriter writer = (KeyValueWriter) output.getWriter();
                for (int key = 0; key < keys; key++) {
                    writer.write(new IntWritable(key), new IntWritable(0));
                }
            }
        }
    }
}
