package yarnsim.cluster;

import java.util.List;
import java.util.Map;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Submits an application whose AM is the command in the arguments that follow the {@code -D} options. */
public final class BatchClient {
    private BatchClient() {}

    public static void main(String[] arguments) throws Exception {
        YarnConfiguration conf = new YarnConfiguration();
        String[] command = new GenericOptionsParser(conf, arguments).getRemainingArgs();
        try (YarnClient client = YarnClient.createYarnClient()) {
            client.init(conf);
            client.start();
            ApplicationSubmissionContext app = client.createApplication().getApplicationSubmissionContext();
            app.setApplicationName(conf.get("name"));
            app.setQueue(conf.get("queue"));
            app.setResource(Resource.newInstance(conf.getInt("memory", 0), conf.getInt("vcores", 0)));
            app.setMaxAppAttempts(conf.getInt("max_attempts", 0));
            if (conf.get("priority") != null) {
                app.setPriority(Priority.newInstance(conf.getInt("priority", 0)));
            }
            app.setAMContainerSpec(
                    ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(command), null, null, null));
            client.submitApplication(app);
        }
    }
}
