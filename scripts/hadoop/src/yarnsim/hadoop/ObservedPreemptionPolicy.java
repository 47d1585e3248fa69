package yarnsim.hadoop;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.TempQueuePerPartition;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractParentQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;

/** Hadoop's preemption policy on the simulated clock. It reports the order in which a round made its offers. */
final class ObservedPreemptionPolicy extends ProportionalCapacityPreemptionPolicy {
  private static final PrivateField SHARES = new PrivateField(TempQueuePerPartition.class, "normalizedGuarantee");

  private final Answer answer;
  private final ResourceCalculator calculator;
  /** For each offer of this round, the very array that holds the receiving queue's shares. */
  private final List<double[]> offeredShares = new ArrayList<>();

  ObservedPreemptionPolicy(CapacityScheduler scheduler, SimulatedClock clock, Answer answer) {
    this.answer = answer;
    calculator = watchOffers(scheduler.getResourceCalculator());
    // The constructor that takes a clock would ask for the calculator before there is one.
    WallClockFields.POLICY_CLOCK.set(this, clock);
    init(scheduler.getRMContext().getYarnConfiguration(), scheduler.getRMContext(), scheduler);
  }

  @Override
  public ResourceCalculator getResourceCalculator() {
    return calculator;
  }

  @Override
  public synchronized void editSchedule() {
    offeredShares.clear();
    super.editSchedule();
    // Arrays are equal only to themselves.
    Map<double[], String> owners = new HashMap<>();
    collectOwners(getScheduler().getRootQueue(), owners);
    answer.offerOrder(offeredShares.stream().map(owners::get).toList());
  }

  private void collectOwners(CSQueue queue, Map<double[], String> owners) {
    String path = queue.getQueuePath();
    getQueuePartitions(path).forEach(share -> owners.put((double[]) SHARES.get(share), path));
    if (queue instanceof AbstractParentQueue) {
      queue.getChildQueues().forEach(child -> collectOwners(child, owners));
    }
  }

  /** The ideal assignment cannot be overridden, but it sizes each offer with one call that nothing else makes. */
  private ResourceCalculator watchOffers(ResourceCalculator configured) {
    if (configured.getClass() == DominantResourceCalculator.class) {
      return new DominantResourceCalculator() {
        @Override
        public Resource multiplyAndNormalizeUp(Resource unassigned, double[] shares, Resource step) {
          offeredShares.add(shares);
          return super.multiplyAndNormalizeUp(unassigned, shares, step);
        }
      };
    }
    if (configured.getClass() == DefaultResourceCalculator.class) {
      return new DefaultResourceCalculator() {
        @Override
        public Resource multiplyAndNormalizeUp(Resource unassigned, double[] shares, Resource step) {
          offeredShares.add(shares);
          return super.multiplyAndNormalizeUp(unassigned, shares, step);
        }
      };
    }
    throw new IllegalArgumentException("this engine does not host " + configured.getClass().getName());
  }
}
