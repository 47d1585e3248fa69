//! The reasons that were gathered during a run, in words. `why` fills them in, and the report shows them.

use crate::model::time::Millis;
use std::ops::Range;
use std::sync::Arc;

pub struct Reasons {
    /// The slowest applications, those that took longest, and those that waited longest.
    pub apps: Vec<AppWaits>,
    /// The waiting of all applications by rule, the longest first.
    pub causes: Vec<SharedCause>,
    /// The longest episode of each of the leaves that were starved for longest.
    pub starvations: Vec<Starvation>,
    /// For a few of the run's warnings: the time, and why the round went after the victim's queue.
    pub warnings: Vec<(Millis, String)>,
    pub against_waste: Remedy,
    /// For the first application that failed and the first that was rejected, if a setting was the cause.
    pub against_endings: Vec<(Arc<str>, Remedy)>,
}

/// What would change an outcome.
#[derive(Clone)]
pub enum Remedy {
    Setting {
        /// As in `user-limit-factor = 1`.
        present: String,
        /// Hadoop's full name for the setting.
        property: Option<String>,
        /// `KEY=VALUE`, for each `--set` that would try another value.
        changes: Vec<String>,
    },
    /// A sentence, for an outcome that no single setting caused.
    Advice(String),
}

/// Time that went by under one rule.
#[derive(Clone)]
pub struct Cause {
    pub rule: &'static str,
    pub time: Millis,
    /// Words that follow a length of time.
    pub title: &'static str,
    /// The rule's arithmetic, as it stood for longest.
    pub detail: String,
    pub remedy: Option<Remedy>,
}

pub struct AppWaits {
    pub name: Arc<str>,
    pub queue: Arc<str>,
    /// From its submission until its end, or the run's.
    pub life: Range<Millis>,
    pub has_ended: bool,
    pub slowdown: Option<f64>,
    pub waited: Millis,
    /// The title of the rule under which it waited longest.
    pub mostly: &'static str,
    /// Only the first few by each measure have one.
    pub account: Option<WaitAccount>,
}

pub struct WaitAccount {
    /// The longest first.
    pub causes: Vec<Cause>,
    /// In order of time.
    pub stretches: Vec<Stretch>,
}

/// A part of an application's life in which it waited, mostly under one rule.
#[derive(Clone)]
pub struct Stretch {
    pub time: Range<Millis>,
    /// Less than the whole of `time` where several short waits have been merged.
    pub waited: Millis,
    pub rule: &'static str,
}

pub struct SharedCause {
    /// The time is that of all applications, and the detail is that of `app`.
    pub cause: Cause,
    pub apps: u64,
    /// The application that waited longest under the rule, with its leaf and its longest stretch.
    pub app: Arc<str>,
    pub queue: Arc<str>,
    pub stretch: Range<Millis>,
}

pub struct Starvation {
    /// The leaf's path.
    pub queue: Arc<str>,
    pub time: Range<Millis>,
    /// Whether `cause` is what held preemption back, rather than what the leaf's applications waited for.
    pub is_about_preemption: bool,
    /// For most of the episode.
    pub cause: Cause,
}
