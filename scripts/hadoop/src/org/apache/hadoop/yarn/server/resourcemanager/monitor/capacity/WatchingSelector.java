package org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;

/** Selects nothing, and tells what the selectors before it have. Only Hadoop's own package can make a selector. */
public final class WatchingSelector extends PreemptionCandidatesSelector {
  private final Consumer<List<RMContainer>> watcher;

  public WatchingSelector(ProportionalCapacityPreemptionPolicy policy, Consumer<List<RMContainer>> watcher) {
    super(policy);
    this.watcher = watcher;
  }

  @Override
  public Map<ApplicationAttemptId, Set<RMContainer>> selectCandidates(
      Map<ApplicationAttemptId, Set<RMContainer>> selected, Resource cluster, Resource budget) {
    watcher.accept(selected.values().stream().flatMap(Set::stream).toList());
    return Map.of();
  }
}
