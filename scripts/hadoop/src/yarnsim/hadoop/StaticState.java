package yarnsim.hadoop;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.impl.MetricsSystemImpl;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.ClusterMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Allocation;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSAssignment;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.util.resource.Resources;

/** What Hadoop keeps once for each process, and so would carry from one run into the next. */
final class StaticState {
  /** The RM counts as having started long ago, so that none of its grace periods after a restart applies. */
  static final long CLUSTER_TIMESTAMP = 0;

  private StaticState() {}

  static void reset(Configuration yarnSite) throws ClassNotFoundException {
    ClusterMetrics.destroy();
    QueueMetrics.clearQueueMetrics();
    // A metrics system that is never started has no sinks and no JMX beans.
    DefaultMetricsSystem.setInstance(new MetricsSystemImpl());
    YarnAuthorizationProvider.destroy();
    UserGroupInformation.setConfiguration(yarnSite);
    new PrivateField(ResourceManager.class, "clusterTimeStamp").set(null, CLUSTER_TIMESTAMP);
    ResourceUtils.resetResourceTypes(yarnSite);
    reshapeConstants();
  }

  /** A constant has the resource types of the run that loaded its class. */
  private static void reshapeConstants() throws ClassNotFoundException {
    reshape(Resources.none());
    reshape(Resources.unbounded());
    reshape(CSAssignment.NULL_ASSIGNMENT.getResource());
    reshape(CSAssignment.SKIP_ASSIGNMENT.getResource());
    reshape((Resource) new PrivateField(AbstractYarnScheduler.class, "ZERO_RESOURCE").get(null));
    for (Class<?> owner : List.of(AbstractYarnScheduler.class, HostedResourceManager.masterProcessorClass())) {
      reshape(((Allocation) new PrivateField(owner, "EMPTY_ALLOCATION").get(null)).getResourceLimit());
    }
  }

  /** Each of these constants has one amount for all types. */
  private static void reshape(Resource constant) {
    Resource reshaped = ResourceUtils.createResourceWithSameValue(constant.getMemorySize());
    // That cuts vcores to an int, which makes -1 of "unbounded".
    reshaped.setResourceValue(Resource.VCORES_INDEX, constant.getMemorySize());
    new PrivateField(Resource.class, "resources").set(constant, reshaped.getResources());
  }
}
