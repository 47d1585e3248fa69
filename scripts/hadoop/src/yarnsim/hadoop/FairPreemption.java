package yarnsim.hadoop;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.PriorityBlockingQueue;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSContext;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSSchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** Runs the body of the FairScheduler's preemption thread, and its kill timer, on the caller's thread. */
final class FairPreemption {
  private record Kill(long time, TimerTask task) {}

  private final FairScheduler scheduler;
  private final Answer answer;
  /** Null while preemption is off. It is never started. */
  private final Thread thread;
  private final ArrayDeque<Kill> kills = new ArrayDeque<>();
  private boolean hasReportedNodes;

  FairPreemption(FairScheduler scheduler, Answer answer) {
    this.scheduler = scheduler;
    this.answer = answer;
    thread = (Thread) new PrivateField(FairScheduler.class, "preemptionThread").get(scheduler);
    if (thread != null) {
      PrivateField timer = new PrivateField(thread.getClass(), "preemptionTimer");
      ((Timer) timer.get(thread)).cancel();
      timer.set(thread, new SimulatedTimer());
      Object starved = new PrivateField(FSContext.class, "starvedApps").get(scheduler.getContext());
      PrivateField line = new PrivateField(starved.getClass(), "appsToProcess");
      line.set(starved, new StarvedAttempts(line.get(starved)));
    }
  }

  void serveStarvedAttempts() {
    if (thread != null) {
      hasReportedNodes = false;
      thread.run();
    }
  }

  void killWhatIsDue() {
    while (!kills.isEmpty() && kills.peek().time() <= scheduler.getClock().getTime()) {
      kills.remove().task().run();
    }
  }

  private void reportOrder(FSAppAttempt starved) {
    answer.starvedOrder(starved.getApplicationId(), starved.getAppSchedulingInfo().getAllResourceRequests());
    if (!hasReportedNodes) {
      hasReportedNodes = true;
      for (FSSchedulerNode node : scheduler.getNodeTracker().getAllNodes()) {
        answer.searchOrder(node.getNodeID(), node.getRunningContainersWithAMsAtTheEnd());
      }
    }
  }

  /** Where the thread would wait for more, it is interrupted, which ends its loop. */
  @SuppressWarnings("serial")
  private final class StarvedAttempts extends PriorityBlockingQueue<FSAppAttempt> {
    @SuppressWarnings("unchecked")
    StarvedAttempts(Object original) {
      super(1, ((PriorityBlockingQueue<FSAppAttempt>) original).comparator());
    }

    @Override
    public FSAppAttempt take() throws InterruptedException {
      FSAppAttempt next = poll();
      if (next == null) {
        throw new InterruptedException();
      }
      reportOrder(next);
      return next;
    }
  }

  /** The thread gives it one task for each starved attempt, with the containers that it has just marked. */
  private final class SimulatedTimer extends Timer {
    SimulatedTimer() {
      super(true);
      cancel();
    }

    @Override
    public void schedule(TimerTask task, long delay) {
      List<?> victims = (List<?>) new PrivateField(task.getClass(), "containers").get(task);
      if (!victims.isEmpty()) {
        long time = scheduler.getClock().getTime() + delay;
        victims.forEach(victim -> answer.warned(((RMContainer) victim).getContainerId()));
        kills.add(new Kill(time, task));
        answer.timer(time);
      }
    }
  }
}
