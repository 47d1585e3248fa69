package yarnsim.hadoop;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.monitor.RMAppLifetimeMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.monitor.RMAppToMonitor;

/** Hadoop's lifetime monitor, woken by the protocol's timers in place of its polling thread. */
final class Lifetimes extends RMAppLifetimeMonitor {
  private final RMContext context;
  private final Answer answer;
  private final Map<RMAppToMonitor, Long> expiries = new LinkedHashMap<>();
  private final List<RMAppToMonitor> unannounced = new ArrayList<>();

  Lifetimes(RMContext context, Answer answer) {
    super(context);
    this.context = context;
    this.answer = answer;
  }

  @Override
  public synchronized void register(RMAppToMonitor app, long expireTime) {
    expiries.put(app, expireTime);
    unannounced.add(app);
  }

  @Override
  public synchronized void unregister(RMAppToMonitor app) {
    expiries.remove(app);
  }

  /** Hadoop starts the count before the scheduler has seen the application. One that it rejected needs no timer. */
  void finishAnswer() {
    unannounced.stream().filter(app -> context.getScheduler().getSchedulerAppInfo(firstAttempt(app)) != null)
        .map(expiries::get).forEach(answer::timer);
    unannounced.clear();
  }

  private static ApplicationAttemptId firstAttempt(RMAppToMonitor app) {
    return ApplicationAttemptId.newInstance(app.getApplicationId(), 1);
  }

  void expireUpTo(long now) {
    for (RMAppToMonitor app : List.copyOf(expiries.keySet())) {
      if (expiries.get(app) <= now) {
        expiries.remove(app);
        expire(app);
      }
    }
  }
}
