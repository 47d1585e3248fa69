package yarnsim.hadoop;

import java.util.HashSet;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FifoComparator;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.PriorityComparator;

/** Notices the attempts that a leaf queue of the CapacityScheduler has let past its AM limits. */
final class Activations {
  private final Answer answer;
  private final Set<ApplicationAttemptId> waiting = new HashSet<>();

  Activations(Answer answer) {
    this.answer = answer;
  }

  void expect(FiCaSchedulerApp attempt) {
    waiting.add(attempt.getApplicationAttemptId());
  }

  /** Reports in the scheduler's order: down the queue tree, and in a leaf as the attempts stood in line. */
  void report(CSQueue queue) {
    if (waiting.isEmpty()) {
      return;
    }
    if (queue instanceof AbstractLeafQueue leaf) {
      leaf.getApplications().stream()
          .filter(attempt -> waiting.contains(attempt.getApplicationAttemptId()))
          .filter(attempt -> !leaf.getPendingApplications().contains(attempt))
          .sorted(new PriorityComparator().thenComparing(new FifoComparator()))
          .forEachOrdered(this::reportOnce);
    } else {
      queue.getChildQueues().forEach(this::report);
    }
  }

  void reportOnce(FiCaSchedulerApp attempt) {
    if (waiting.remove(attempt.getApplicationAttemptId())) {
      answer.activated(attempt.getApplicationId());
    }
  }
}
