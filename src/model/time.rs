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

/// Writes a time as a scenario would: `1h30m`, `15s`, `2s500ms`. A unit between two others stays, as in `1h0m50s`,
/// because `1h50s` is misread as `1h50m`.
pub fn spell(time: Millis) -> String {
    let mut text = String::new();
    let mut rest = time;
    for (unit, suffix) in [(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"), (1, "ms")] {
        if rest >= unit || (rest > 0 && !text.is_empty()) {
            text += &format!("{}{suffix}", rest / unit);
            rest %= unit;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

#[test]
fn no_unit_is_left_out_between_two_others() {
    let times = [0, 1500, HOUR, HOUR + 50 * SECOND, HOUR + 50 * MINUTE, DAY + 5 * MINUTE, MINUTE + 20];
    assert_eq!(times.map(spell), ["0s", "1s500ms", "1h", "1h0m50s", "1h50m", "1d0h5m", "1m0s20ms"]);
}
