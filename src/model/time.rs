//! Simulated time.

/// An instant since the start of the run, or a duration, in milliseconds.
pub type Millis = u64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

/// No run, and no time in an input, goes past ten years.
pub const LONGEST_RUN: Millis = 3653 * DAY;

pub fn seconds(time: Millis) -> f64 {
    time as f64 / 1000.0
}

/// Writes a time as a scenario would: `1h30m`, `15s`, `2s500ms`.
pub fn spell(time: Millis) -> String {
    let mut text = String::new();
    let mut rest = time;
    for (unit, suffix) in [(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"), (1, "ms")] {
        if rest >= unit {
            text += &format!("{}{suffix}", rest / unit);
            rest %= unit;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}
