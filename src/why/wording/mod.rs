//! Reasons as sentences: the rule, its arithmetic, the setting behind it, and another value to try.

mod adjustments;
mod amounts;
mod holds;
mod remedies;
mod setting;
mod victims;
mod waits;

pub use amounts::Amounts;
pub use holds::of_hold;
pub use remedies::{advice_on, against_waste};
pub use setting::Setting;
pub use victims::{of_choice, of_passing_over, why_this_queue};
pub use waits::{name_and_title, of_ending, of_wait, rule_of};

use super::trials::Trials;
use crate::escape::printable;
pub use crate::input::count;
use crate::meter::reasons::Cause;
use crate::model::time::{HOUR, MINUTE, Millis, SECOND, spell};
use serde::Serialize;
use std::fmt;

pub const SAMPLED: &str =
    "The run is large, so reasons were sampled: the whole wait is exact, and its parts are close.";

/// The numbers behind a reason as a sentence, and the setting that would change them.
type Worded = (String, Option<Setting>);

#[derive(Serialize)]
pub struct Reason {
    pub rule: &'static str,
    /// Words that follow a length of time.
    #[serde(skip)]
    pub title: &'static str,
    pub detail: String,
    pub property: Option<String>,
    pub command: Option<String>,
}

impl Reason {
    pub fn write_advice(&self, f: &mut fmt::Formatter, indent: &str) -> fmt::Result {
        let Some(command) = &self.command else { return Ok(()) };
        self.property.iter().try_for_each(|property| writeln!(f, "{indent}property: {}", printable(property)))?;
        writeln!(f, "{indent}try: {command}")
    }
}

/// A reason whose command has yet to be worked out, which takes a reading of the scenario.
pub struct Draft {
    pub rule: &'static str,
    pub title: &'static str,
    pub detail: String,
    pub setting: Option<Setting>,
}

impl Draft {
    pub fn plain(rule: &'static str, title: &'static str, detail: impl Into<String>) -> Draft {
        Draft { rule, title, detail: detail.into(), setting: None }
    }

    pub fn into_cause(self, time: Millis) -> Cause {
        let Draft { rule, title, detail, setting } = self;
        Cause { rule, time, title, detail: printable(&detail), remedy: setting.map(Setting::into_remedy) }
    }

    pub fn finish(self, trials: Option<&Trials>) -> Reason {
        let Draft { rule, title, mut detail, setting } = self;
        let command = setting.as_ref().zip(trials).and_then(|(setting, trials)| trials.attempt(&setting.trials));
        if let Some(setting) = &setting {
            detail += &format!(" ({setting})");
        }
        Reason {
            rule,
            title,
            detail: printable(&detail),
            property: setting.and_then(|setting| setting.property),
            command,
        }
    }
}

pub fn percent(fraction: f64) -> String {
    if fraction < 0.005 { "under 1%".into() } else { format!("{:.0}%", 100.0 * fraction) }
}

/// As in `10m8.003s`, for times that have to add up.
pub fn exact(time: Millis) -> String {
    match (time % MINUTE / SECOND, time % SECOND) {
        (seconds, millis @ 1..) if time > SECOND => {
            // With a second added, `spell` keeps the zero of `1h0m`.
            let whole = spell(time - time % MINUTE + SECOND);
            let minutes = &whole[..whole.len() - "1s".len()];
            format!("{minutes}{seconds}.{}s", format!("{millis:03}").trim_end_matches('0'))
        }
        _ => spell(time),
    }
}

/// For a time that need not add up with others.
pub fn rounded(time: Millis) -> String {
    let step = if time >= 10 * HOUR {
        MINUTE
    } else if time >= MINUTE {
        SECOND
    } else if time >= SECOND {
        100
    } else {
        1
    };
    exact((time + step / 2) / step * step)
}

#[test]
fn times_have_decimal_seconds() {
    assert_eq!(
        [0, 87, 5500, 60_020, 608_003, 120_000, 3_650_500].map(exact),
        ["0s", "87ms", "5.5s", "1m0.02s", "10m8.003s", "2m", "1h0m50.5s"]
    );
    assert_eq!([87, 5549, 608_503, 36_089_000].map(rounded), ["87ms", "5.5s", "10m9s", "10h1m"]);
}
