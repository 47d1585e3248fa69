//! One attempt at a task: launch, restore, progress, perhaps a save, and the account of it all.

use super::{Command, Context};
use crate::model::fact::{Cause, Effort, Fact, Outcome, Waste};
use crate::model::ids::ContainerId;
use crate::model::job::MasterSpec;
use crate::model::resource::Resource;
use crate::model::time::Millis;

/// What is left of a task.
#[derive(Clone, Copy)]
pub struct Task {
    pub remaining: Millis,
    pub has_checkpoint: bool,
}

#[derive(Clone, Copy)]
pub enum Ending {
    Finished,
    Saved,
    Lost(Cause),
    /// The run ends first.
    Unfinished,
}

pub struct TaskAttempt {
    container: ContainerId,
    size: Resource,
    task: Task,
    pub launched: Millis,
    restores_from: Millis,
    progresses_from: Millis,
    /// When it stops working in order to save.
    saves_from: Option<Millis>,
    /// When it ends, unless something intervenes, and how.
    pub due: (Millis, Ending),
}

impl TaskAttempt {
    pub fn launch(
        container: ContainerId,
        size: Resource,
        task: Task,
        spec: &MasterSpec,
        context: &mut Context,
    ) -> TaskAttempt {
        let launched = context.reply_arrives();
        let restores_from = launched + context.setup.timing.launch;
        let progresses_from = restores_from + if task.has_checkpoint { spec.checkpoint.restore } else { 0 };
        let at = progresses_from + task.remaining;
        context.commands.extend([Command::Launch(container), Command::Timer { container, at }]);
        let due = (at, Ending::Finished);
        TaskAttempt { container, size, task, launched, restores_from, progresses_from, saves_from: None, due }
    }

    pub fn size(&self) -> Resource {
        self.size
    }

    pub fn is_leaving(&self) -> bool {
        !matches!(self.due.1, Ending::Finished)
    }

    /// What a kill at this moment would lose.
    pub fn progress(&self, now: Millis) -> Millis {
        now.min(self.saves_from.unwrap_or(now)).saturating_sub(self.progresses_from)
    }

    /// Passes a warning on. The task hears it one task heartbeat later, saves what it has, and exits.
    pub fn checkpoint(&mut self, save: Millis, context: &mut Context) {
        let hears = context.reply_arrives() + context.setup.timing.task_heartbeat;
        if self.is_leaving() || self.due.0 <= hears {
            return;
        }
        self.due = if hears > self.progresses_from {
            self.saves_from = Some(hears);
            (hears + save, Ending::Saved)
        } else {
            (hears, Ending::Lost(Cause::Release))
        };
        context.commands.push(Command::Timer { container: self.container, at: self.due.0 });
    }

    /// Accounts for the attempt's time, and returns what is left to do.
    pub fn end(self, ending: Ending, spec: &MasterSpec, context: &mut Context) -> Option<Task> {
        let (now, container, progress) = (context.now, self.container, self.progress(context.now));
        // With a single attempt, the loss of the AM is the loss of everything.
        let is_durable = spec.recover && spec.max_attempts > 1;
        let kept = if is_durable { Effort::Durable } else { Effort::Provisional };
        let wasted = |waste: Waste, cause: Cause| Effort::Wasted(waste, cause);
        let (launch, work, cause, outcome) = match ending {
            Ending::Finished => (Effort::Launch, kept, Cause::Release, Outcome::Finished),
            Ending::Unfinished => (Effort::Launch, Effort::Unresolved, Cause::Release, Outcome::Running),
            Ending::Saved => (wasted(Waste::RepeatedStartup, Cause::Release), kept, Cause::Release, Outcome::Released),
            Ending::Lost(cause) => {
                let outcome = if cause == Cause::Release { Outcome::Released } else { Outcome::Lost };
                (wasted(Waste::RepeatedStartup, cause), wasted(Waste::LostProgress, cause), cause, outcome)
            }
        };
        let until = |from: Millis, to: Millis| to.min(now).saturating_sub(from);
        let account = [
            (until(self.launched, self.restores_from), launch),
            (until(self.restores_from, self.progresses_from), wasted(Waste::Checkpoint, Cause::Release)),
            (progress, work),
            (self.saves_from.map_or(0, |from| until(from, now)), wasted(Waste::Checkpoint, cause)),
        ];
        for (time, on) in account.into_iter().filter(|&(time, _)| time > 0) {
            context.facts.push(Fact::Spent { container, share: self.size, time, on });
        }
        let started = (self.progresses_from <= now).then_some(self.progresses_from);
        context.facts.push(Fact::Stopped { container, started, outcome });
        match ending {
            Ending::Finished => None,
            Ending::Saved => Some(Task { remaining: self.task.remaining - progress, has_checkpoint: true }),
            Ending::Lost(_) | Ending::Unfinished => Some(self.task),
        }
    }
}
