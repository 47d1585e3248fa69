package yarnsim.hadoop;

import org.apache.hadoop.yarn.util.Clock;

/** The time of the message being handled, in milliseconds. */
final class SimulatedClock implements Clock {
  private long now;

  void set(long time) {
    now = time;
  }

  @Override
  public long getTime() {
    return now;
  }
}
