package yarnsim.cluster;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.util.GenericOptionsParser;

/**
 * Submits a job whose tasks sleep. Hadoop takes a task's progress from the records that it has read, so each task
 * reads {@link #STEPS} keys and sleeps evenly between them.
 */
public final class MapReduceJob {
    private static final int STEPS = 100;
    private static final String MAP_MILLIS = "yarnsim.map.millis";
    private static final String REDUCE_MILLIS = "yarnsim.reduce.millis";

    private MapReduceJob() {}

    public static void main(String[] arguments) throws Exception {
        Configuration conf = new Configuration();
        new GenericOptionsParser(conf, arguments);
        Job job = Job.getInstance(conf);
        job.setInputFormatClass(StepInput.class);
        job.setMapperClass(SleepingMapper.class);
        job.setReducerClass(SleepingReducer.class);
        job.setOutputKeyClass(IntWritable.class);
        job.setOutputValueClass(NullWritable.class);
        job.setOutputFormatClass(NoOutput.class);
        job.submit();
    }

    private static void note(String event, TaskAttemptContext context) throws IOException {
        TaskAttemptID attempt = context.getTaskAttemptID();
        int stage = attempt.getTaskType() == TaskType.MAP ? 0 : 1;
        WorkLog.note(event, stage + "." + attempt.getTaskID().getId() + "." + attempt.getId());
    }

    /** Sleeps until each step is due, so that the delays of a busy machine do not add up. */
    private static final class Pace {
        private final long start = System.currentTimeMillis();
        private final long millis;
        private int steps;

        Pace(TaskAttemptContext context, String property) throws IOException {
            millis = context.getConfiguration().getLong(property, 0);
            note("started", context);
        }

        void step() throws InterruptedException {
            steps++;
            Thread.sleep(Math.max(0, start + millis * steps / STEPS - System.currentTimeMillis()));
        }
    }

    public static final class SleepingMapper extends Mapper<IntWritable, NullWritable, IntWritable, NullWritable> {
        @Override
        public void run(Context context) throws IOException, InterruptedException {
            Pace pace = new Pace(context, MAP_MILLIS);
            int reduces = context.getNumReduceTasks();
            while (context.nextKeyValue()) {
                pace.step();
                int firstKey = context.getCurrentKey().get() * reduces;
                for (int reduce = 0; reduce < reduces; reduce++) {
                    context.write(new IntWritable(firstKey + reduce), NullWritable.get());
                }
            }
            note("ended", context);
        }
    }

    public static final class SleepingReducer extends Reducer<IntWritable, NullWritable, IntWritable, NullWritable> {
        @Override
        public void run(Context context) throws IOException, InterruptedException {
            Pace pace = new Pace(context, REDUCE_MILLIS);
            while (context.nextKey()) {
                pace.step();
                context.progress();
            }
            note("ended", context);
        }
    }

    /** Tells when a task is ready: a reduce makes its committer before the shuffle, and its reducer only after. */
    public static final class NoOutput extends NullOutputFormat<IntWritable, NullWritable> {
        @Override
        public OutputCommitter getOutputCommitter(TaskAttemptContext context) {
            // The client and the AM make committers too.
            if (context.getConfiguration().get(MRJobConfig.TASK_ATTEMPT_ID) != null) {
                try {
                    note("ready", context);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            }
            return super.getOutputCommitter(context);
        }
    }

    public static final class StepInput extends InputFormat<IntWritable, NullWritable> {
        @Override
        public List<InputSplit> getSplits(JobContext context) {
            int maps = context.getConfiguration().getInt(MRJobConfig.NUM_MAPS, 1);
            return Stream.<InputSplit>generate(PlacelessSplit::new).limit(maps).toList();
        }

        @Override
        public RecordReader<IntWritable, NullWritable> createRecordReader(InputSplit split, TaskAttemptContext task) {
            return new StepReader();
        }
    }

    public static final class PlacelessSplit extends InputSplit implements Writable {
        @Override
        public long getLength() {
            return 0;
        }

        @Override
        public String[] getLocations() {
            return new String[0];
        }

        @Override
        public void write(DataOutput out) {}

        @Override
        public void readFields(DataInput in) {}
    }

    private static final class StepReader extends RecordReader<IntWritable, NullWritable> {
        private int step = -1;

        @Override
        public void initialize(InputSplit split, TaskAttemptContext context) {}

        @Override
        public boolean nextKeyValue() {
            return ++step < STEPS;
        }

        @Override
        public IntWritable getCurrentKey() {
            return new IntWritable(step);
        }

        @Override
        public NullWritable getCurrentValue() {
            return NullWritable.get();
        }

        @Override
        public float getProgress() {
            return Math.max(0, step) / (float) STEPS;
        }

        @Override
        public void close() {}
    }
}
