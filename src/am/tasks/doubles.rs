//! Tasks that have several attempts at once, because the speculator thought the first one slow.

use super::{TaskSource, Tasks};
use crate::am::attempt::Ending;
use crate::am::backlog::Task;
use crate::am::speculation::Sighting;
use crate::am::{Command, Context, sorted_ids_where};
use crate::model::fact::{Cause, Incident, Outcome};
use crate::model::ids::ContainerId;
use crate::model::time::Millis;

pub struct Doubled {
    /// The task as it was when it was doubled.
    task: Task,
    attempts: u32,
}

impl<S: TaskSource> Tasks<S> {
    /// Nothing is speculated while a task of the stage still waits for its first container.
    fn may_speculate(&self, stage: usize) -> bool {
        self.speculator.as_ref().is_some_and(|speculator| speculator.has_seen_enough(stage))
            && self.counts[stage].unfinished > 0
            && self.source.waiting(stage) == 0
    }

    pub(super) fn plan_scan(&mut self, stage: usize, context: &mut Context) {
        if self.may_speculate(stage)
            && let Some(speculator) = &mut self.speculator
        {
            speculator.scan_by(context.now + 1, context);
        }
    }

    pub(super) fn scan(&mut self, context: &mut Context) {
        if !self.speculator.as_mut().is_some_and(|speculator| speculator.take_turn(context.now)) {
            return;
        }
        let mut has_speculated = false;
        for stage in 0..self.counts.len() {
            if let Some(task) = self.choose_task(stage, context) {
                self.doubled.insert((stage, task.index), Doubled { task, attempts: 2 });
                self.source.put_back(stage, task, false, context);
                context.note(Incident::TaskSpeculated);
                has_speculated = true;
            }
        }
        if let Some(speculator) = self.speculator.as_mut().filter(|_| has_speculated) {
            speculator.rest(context);
        }
    }

    fn choose_task(&mut self, stage: usize, context: &mut Context) -> Option<Task> {
        let speculator = self.speculator.as_ref().filter(|_| self.may_speculate(stage))?;
        let running = self.running.values().filter(|attempt| attempt.stage == stage && !attempt.is_leaving());
        let silent = self.unheard.values().filter(|ended| ended.left.is_some()).filter_map(|ended| ended.last_seen);
        let mut single: Vec<Sighting> = running.map(|it| speculator.sighting(it, context)).chain(silent).collect();
        single.retain(|seen| seen.stage == stage && !self.doubled.contains_key(&(stage, seen.task.index)));
        let doubled = self.doubled.range((stage, 0)..(stage + 1, 0)).count();
        self.speculator.as_mut()?.choose(stage, &single, doubled, context)
    }

    /// The AM stops the other attempts at a task that has finished.
    /// Hadoop: `TaskImpl.AttemptSucceededTransition#transition`.
    pub(super) fn follow_finish(&mut self, stage: usize, index: u64, took: Millis, context: &mut Context) {
        let was_doubled = self.doubled.remove(&(stage, index)).is_some();
        if was_doubled {
            self.source.withdraw(stage, index, context.setup);
            let of_stage = self.unheard.values_mut().filter(|ended| ended.stage == stage);
            let needless = of_stage.filter_map(|ended| ended.left.take_if(|left| left.index == index)).count();
            self.recount(stage, |count| count.unheard_losses -= needless as u64);
            for container in self.attempts_at(stage, index) {
                self.end_attempt(container, Ending::Overtaken, Outcome::Unneeded, context);
                context.commands.push(Command::Exit(container));
            }
        }
        if self.speculator.as_mut().is_some_and(|speculator| speculator.note_finished(stage, took)) || was_doubled {
            self.plan_scan(stage, context);
        }
    }

    fn attempts_at(&self, stage: usize, index: u64) -> Vec<ContainerId> {
        sorted_ids_where(&self.running, |attempt| (attempt.stage, attempt.task.index) == (stage, index))
    }

    /// Returns whether an attempt that has ended needs no successor, because the task has another. Hadoop replaces an
    /// attempt that was killed all the same. Hadoop: `TaskImpl.AttemptKilledTransition#transition`.
    pub(super) fn leave_to_its_double(&mut self, stage: usize, index: u64, ending: Ending) -> bool {
        let is_replaced = !matches!(ending, Ending::Failed | Ending::Lost(Cause::Release));
        let Some(doubled) = self.doubled.get_mut(&(stage, index)).filter(|_| !is_replaced) else { return false };
        doubled.attempts -= 1;
        if doubled.attempts == 1 {
            self.doubled.remove(&(stage, index));
        }
        true
    }

    /// A new AM asks only once for each task that has nothing running, and its speculator starts afresh.
    pub(super) fn forget_speculation(&mut self, context: &mut Context) {
        for ((stage, index), Doubled { task, .. }) in std::mem::take(&mut self.doubled) {
            self.source.withdraw(stage, index, context.setup);
            match self.attempts_at(stage, index).len() as u32 {
                0 => self.source.put_back(stage, task, false, context),
                1 => {}
                attempts => _ = self.doubled.insert((stage, index), Doubled { task, attempts }),
            }
        }
        if let Some(speculator) = &mut self.speculator {
            speculator.start_over();
        }
    }
}
