package yarnsim.hadoop;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;

/** Follows the nodes' reservations: reports changes and their hash order, and keeps their simulated age. */
final class Reservations {
  private static final long FAR_FUTURE = Long.MAX_VALUE / 2;

  private record Reservation(RMContainer container, long since) {}

  private final AbstractYarnScheduler<?, ?> scheduler;
  private final SimulatedClock clock;
  private final Answer answer;
  private final Map<NodeId, Reservation> byNode = new HashMap<>();
  private List<NodeId> orderBeforeMessage = List.of();
  private boolean orderMattered;
  private boolean changed;

  Reservations(AbstractYarnScheduler<?, ?> scheduler, SimulatedClock clock, Answer answer) {
    this.scheduler = scheduler;
    this.clock = clock;
    this.answer = answer;
  }

  /** Says nothing if the node holds the reservation that it held at the last look. */
  void reportChange(SchedulerNode node) {
    reportChange(node, clock.getTime());
  }

  void reportMove(SchedulerNode source, SchedulerNode target) {
    long since = byNode.get(source.getNodeID()).since();
    reportChange(source);
    reportChange(target, since);
  }

  private void reportChange(SchedulerNode node, long since) {
    NodeId id = node.getNodeID();
    Reservation known = byNode.get(id);
    RMContainer current = node.getReservedContainer();
    if (current == (known == null ? null : known.container())) {
      return;
    }
    changed = true;
    if (known != null) {
      byNode.remove(id);
      answer.unreserved(id);
      orderMattered = true;
    }
    if (current != null) {
      byNode.put(id, new Reservation(current, since));
      answer.reserved(current, id);
    }
  }

  /**
   * Queue-priority preemption sorts reservations by creation time, and skips those younger than {@code delay} by the
   * wall clock. Dating them to 1970 or to the far future gives the simulated verdict whatever that clock says.
   */
  void prepareRound(long delay) {
    orderMattered = true;
    for (Reservation reservation : byNode.values()) {
      boolean oldEnough = clock.getTime() - reservation.since() >= delay;
      long created = reservation.since() + (oldEnough ? 0 : FAR_FUTURE);
      WallClockFields.CONTAINER_CREATION_TIME.set(reservation.container(), created);
    }
  }

  void finishAnswer() {
    if (orderMattered) {
      answer.reservationOrder(orderBeforeMessage);
    }
    if (changed) {
      orderBeforeMessage = currentOrder();
    }
    orderMattered = false;
    changed = false;
  }

  private List<NodeId> currentOrder() {
    return byNode.values().stream()
        .map(reservation -> reservation.container().getApplicationAttemptId())
        .distinct()
        .sorted()
        .flatMap(attempt -> scheduler.getApplicationAttempt(attempt).getReservedContainers().stream())
        .map(RMContainer::getReservedNode)
        .toList();
  }
}
