//! What the ResourceManager remembers of the containers that an application has had.

use crate::model::protocol::KillCause;
use crate::model::time::Millis;
use serde::{Deserialize, Serialize};

/// How an application's containers of one request priority have ended.
///
/// A task that has saved its work exits like one that has finished, so the two are not told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct History {
    pub priority: i32,
    /// How many exited without ever being warned.
    pub finished: u32,
    /// The sum of their ages when they did.
    pub finished_age_ms: Millis,
    /// How many exited after a warning, however long after.
    pub left: u32,
    /// How many their AM gave back after a warning.
    pub released: u32,
    /// How many were killed after a warning.
    pub killed: u32,
    /// For the last three kinds, the sum of the times from the first warning to the end.
    pub warned_ms: Millis,
}

/// `killed` is `None` if the container exited, and `warned_for` if it was never warned.
pub fn note_end(
    histories: &mut Vec<History>,
    priority: i32,
    age: Millis,
    warned_for: Option<Millis>,
    killed: Option<KillCause>,
) {
    let index = histories.iter().position(|history| history.priority == priority).unwrap_or_else(|| {
        histories.push(History { priority, ..History::default() });
        histories.len() - 1
    });
    let history = &mut histories[index];
    let (count, total, time) = match (warned_for, killed) {
        (None, None) => (&mut history.finished, &mut history.finished_age_ms, age),
        (Some(time), None) => (&mut history.left, &mut history.warned_ms, time),
        (Some(time), Some(KillCause::Released)) => (&mut history.released, &mut history.warned_ms, time),
        (Some(time), Some(KillCause::Preempted)) => (&mut history.killed, &mut history.warned_ms, time),
        _ => return,
    };
    *count = count.saturating_add(1);
    *total = total.saturating_add(time);
}
