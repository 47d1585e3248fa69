package yarnsim.hadoop;

import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.LogAggregationContext;
import org.apache.hadoop.yarn.api.records.NMToken;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.NodesListManager;
import org.apache.hadoop.yarn.server.resourcemanager.NodesListManagerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.NodesListManagerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStoreEvent;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStoreEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.AMLivelinessMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.ContainerAllocationExpirer;
import org.apache.hadoop.yarn.server.resourcemanager.security.AMRMTokenSecretManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.NMTokenSecretManagerInRM;
import org.apache.hadoop.yarn.server.resourcemanager.security.RMContainerTokenSecretManager;

/** An RM context with the services that the state machines call but that decide nothing: timers, tokens, storage. */
final class IdleContext extends RMContextImpl {
  private static final Configuration DEFAULTS = new YarnConfiguration();

  /** There are no include and exclude files. */
  private final NodesListManager nodesList = new NodesListManager(this) {
    @Override
    public boolean isUntrackedNode(String host) {
      return false;
    }
  };

  IdleContext(FifoDispatcher dispatcher) {
    super(dispatcher, new ContainerAllocationExpirer(dispatcher), new AMLivelinessMonitor(dispatcher),
        new AMLivelinessMonitor(dispatcher), null, new NoMasterTokens(), new NoContainerTokens(), new NoNodeTokens(),
        null);
    // Each token manager makes a timer thread as it is constructed.
    getAMRMTokenSecretManager().stop();
    getContainerTokenSecretManager().stop();
    getNMTokenSecretManager().stop();
    setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
    setStateStore(new ThreadlessStore(dispatcher));
    // The protocol carries no node reports to AMs.
    dispatcher.route(NodesListManagerEventType.class, NodesListManagerEvent.class, event -> {});
  }

  @Override
  public NodesListManager getNodesListManager() {
    return nodesList;
  }

  /** The store of an RM without recovery, on the common event queue. */
  private static final class ThreadlessStore extends NullRMStateStore {
    private final FifoDispatcher events;

    ThreadlessStore(FifoDispatcher events) {
      this.events = events;
      setRMDispatcher(events);
      events.route(RMStateStoreEventType.class, RMStateStoreEvent.class, this::handleStoreEvent);
    }

    @Override
    protected EventHandler<?> getRMStateStoreEventHandler() {
      return events.getEventHandler();
    }
  }

  private static final class NoMasterTokens extends AMRMTokenSecretManager {
    NoMasterTokens() {
      super(DEFAULTS, null);
    }

    @Override
    public org.apache.hadoop.security.token.Token<AMRMTokenIdentifier> createAndGetAMRMToken(
        ApplicationAttemptId attempt) {
      return null;
    }
  }

  private static final class NoContainerTokens extends RMContainerTokenSecretManager {
    NoContainerTokens() {
      super(DEFAULTS);
    }

    @Override
    public Token createContainerToken(ContainerId container, int version, NodeId node, String user, Resource size,
        Priority priority, long createTime, LogAggregationContext logs, String label, ContainerType type,
        ExecutionType executionType, long requestId, Set<String> tags) {
      return null;
    }
  }

  private static final class NoNodeTokens extends NMTokenSecretManagerInRM {
    NoNodeTokens() {
      super(DEFAULTS);
    }

    @Override
    public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container container) {
      return null;
    }
  }
}
