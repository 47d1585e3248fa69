//! A Spark executor: one container that runs task after task, several at a time, and keeps their output.

use super::attempt::{Attempt, Seat};
use super::backlog::Output;
use super::{Command, Context};
use crate::model::fact::{Cause, Effort, Fact, Outcome, Waste};
use crate::model::job::{AppSpec, OnPreempt};
use crate::model::resource::Resource;
use crate::model::time::Millis;

/// An executor takes no more tasks once it has been told to go.
#[derive(Clone, Copy)]
pub struct Farewell {
    pub at: Millis,
    /// The time that it takes to copy its output to safety, if it does.
    pub copying: Option<Millis>,
    /// The slots that were busy saving a task meanwhile.
    pub saved_tasks: u64,
}

pub struct Executor {
    /// Of each of its tasks.
    pub seat: Seat,
    pub size: Resource,
    launched: Millis,
    pub up_from: Millis,
    pub attempts: Vec<Attempt>,
    pub outputs: Vec<Output>,
    pub idle_since: Option<Millis>,
    pub crowding: f64,
    pub farewell: Option<Farewell>,
}

impl Executor {
    pub fn launch(seat: Seat, size: Resource, context: &mut Context) -> Executor {
        let launched = context.reply_arrives();
        let up_from = launched + context.setup.timing.launch;
        context.commands.push(Command::Launch(seat.container));
        context.set_timer(seat.container, up_from);
        let (attempts, outputs) = (Vec::new(), Vec::new());
        Executor { seat, size, launched, up_from, attempts, outputs, idle_since: None, crowding: 1.0, farewell: None }
    }

    /// Has its tasks save or finish, and goes when they have.
    pub fn say_farewell(&mut self, answer: OnPreempt, app: &AppSpec, context: &mut Context) {
        let copying = answer.saves_work().then(|| app.master.costs.of(answer, 0).0);
        let at = context.task_hears()
            + copying.filter(|_| !self.attempts.is_empty() || !self.outputs.is_empty()).unwrap_or(0);
        for attempt in self.attempts.iter_mut().filter(|_| answer.saves_work()) {
            attempt.leave(answer, app.master.costs.of(answer, app.stages[attempt.stage].state_bytes), context);
        }
        self.farewell = Some(Farewell { at, copying, saved_tasks: 0 });
        context.set_timer(self.seat.container, at);
    }

    /// Accounts for its own time, once its tasks have accounted for theirs.
    pub fn stop(&self, outcome: Outcome, lost_to: Option<Cause>, context: &mut Context) {
        let (container, now) = (self.seat.container, context.now);
        let launch = lost_to.map_or(Effort::Overhead, |cause| Effort::Wasted(Waste::RepeatedStartup, cause));
        context.spend(container, self.size, self.launched..self.up_from, launch);
        context.facts.push(Fact::Stopped {
            container,
            started: (self.up_from <= now).then_some(self.up_from),
            outcome,
        });
    }
}
