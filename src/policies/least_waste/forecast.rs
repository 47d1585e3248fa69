//! What is expected to come of choosing a task.

use crate::model::time::seconds;
use crate::policy::{Holding, Round};

/// How a task's space is expected to come free.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Kill,
    /// The task exits by itself after a warning, with its work saved or done.
    Leave,
    /// The AM gives the task up at the warning, so a warning costs as much as a kill.
    Release,
}

/// All times are in seconds.
#[derive(Clone, Copy)]
pub struct Forecast {
    pub exit: Exit,
    /// The work that would be lost.
    pub loss: f64,
    /// The time until the task's space would be free.
    pub delay: f64,
    /// The time until the task ends if it is left alone, which is infinite if nothing is known.
    pub remaining: f64,
    /// Whether a warning for this task would teach how its kind responds.
    pub is_probe: bool,
    /// Whether a warning costs nothing.
    pub ignores_warnings: bool,
}

impl Forecast {
    pub fn new(exit: Exit, loss: f64, delay: f64) -> Forecast {
        Forecast { exit, loss, delay, remaining: f64::INFINITY, is_probe: false, ignores_warnings: false }
    }

    /// A task goes on working until it is killed, and loses that work too.
    pub fn kill(at_risk: f64, until_kill: f64) -> Forecast {
        Forecast::new(Exit::Kill, at_risk + until_kill, until_kill)
    }

    pub fn price(&self, urgency: f64) -> f64 {
        self.loss + urgency * self.delay
    }
}

pub trait Forecaster {
    /// Whether each `remaining` is true, so that the time to pay a debt can be read from them.
    const IS_EXACT: bool;

    /// A forecast for each of one application's tasks, which are in the order of [`Round::holdings`].
    fn forecast(&self, round: &Round, tasks: &[Holding], urgency: f64) -> Vec<Forecast>;
}

/// The rest of a task's grace period, or all of it if the task is not marked.
pub fn seconds_until_kill(round: &Round, task: &Holding) -> f64 {
    seconds(round.due(task.id).map_or(round.grace(), |due| due.saturating_sub(round.now())))
}
