//! A stage's tasks while they have no container, and the draws that make some fail or straggle.

use super::Context;
use crate::model::draw::DrawKey;
use crate::model::fact::{Cause, Fact, Incident};
use crate::model::job::{AppSpec, Durations, StageSpec};
use crate::model::kind::Kind;
use crate::model::resource::{Resource, ResourceTime};
use crate::model::script::Failures;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::collections::VecDeque;

/// What is left of a task.
#[derive(Clone, Copy)]
pub struct Task {
    pub index: u64,
    /// All of the task's work, as a time at full pace.
    pub whole: Millis,
    pub remaining: Millis,
    /// The time to read its checkpoint.
    pub restore: Millis,
    pub attempts: u32,
    pub failures: u32,
}

impl Task {
    pub fn fresh(index: u64, durations: &Durations) -> Task {
        let whole = durations.of(index);
        Task { index, whole, remaining: whole, restore: 0, attempts: 0, failures: 0 }
    }

    /// Reports the task's latest failure. If that was one too many, sets the reason why the application fails.
    /// Hadoop: `TaskImpl.AttemptFailedTransition#transition`. Spark: `TaskSetManager#handleFailedTask`.
    pub fn note_failure(&self, app: &AppSpec, stage: usize, reason: &mut Option<String>, context: &mut Context) {
        context.note(Incident::TaskFailed);
        let own_limit = if let Kind::MapReduce(spec) = &app.master.kind { spec.max_task_attempts[stage] } else { None };
        if reason.is_none() && self.failures >= own_limit.unwrap_or(context.setup.failures.max_task_failures) {
            *reason = Some(format!("task {} of {} failed {} times", self.index, app.stages[stage].name, self.failures));
        }
    }
}

/// A stage's waiting tasks. Only retries are stored; tasks that have never started are a count.
pub struct Backlog {
    durations: Durations,
    tasks: u64,
    next_fresh: u64,
    retries: VecDeque<Task>,
}

impl Backlog {
    pub fn new(app: &AppSpec, stage: &StageSpec, setup: &Setup) -> Backlog {
        let durations = Durations::new(setup.seed, app, stage);
        Backlog { durations, tasks: stage.tasks, next_fresh: 0, retries: VecDeque::new() }
    }

    pub fn len(&self) -> u64 {
        self.tasks - self.next_fresh + self.retries.len() as u64
    }

    /// Retries go first. The backlog must not be empty.
    pub fn take(&mut self) -> Task {
        self.retries.pop_front().unwrap_or_else(|| {
            self.next_fresh += 1;
            Task::fresh(self.next_fresh - 1, &self.durations)
        })
    }

    pub fn put_back(&mut self, task: Task) {
        self.retries.push_back(task);
    }

    /// Takes out the retries of one task.
    pub fn withdraw(&mut self, index: u64) {
        self.retries.retain(|task| task.index != index);
    }
}

/// Finished work that is stored where it ran.
pub struct Output {
    pub stage: usize,
    /// The task as it was before the attempt that finished it.
    pub task: Task,
    pub share: Resource,
}

impl Output {
    /// Reports the loss, and returns the task that makes the output again.
    pub fn lose(self, cause: Cause, context: &mut Context) -> Task {
        let amount = ResourceTime::of(self.share, self.task.remaining);
        context.facts.push(Fact::WorkLost { app: context.app, amount: Box::new(amount), cause });
        Task { restore: 0, ..self.task }
    }
}

/// The draws for one stage's failures and stragglers, if there can be any.
pub struct FailureDraws(Option<DrawKey>);

impl FailureDraws {
    pub fn of_each_stage(app: &AppSpec, setup: &Setup) -> Vec<FailureDraws> {
        let can_happen = setup.failures.task_probability + setup.failures.straggler_probability > 0.0;
        let key = |stage: &StageSpec| DrawKey::new(setup.seed, &["mishap", &app.name, &stage.name]);
        app.stages.iter().map(|stage| FailureDraws(can_happen.then(|| key(stage)))).collect()
    }

    /// The work after which the task's next attempt fails, if it does, and how many times longer it takes.
    pub fn of(&self, task: &Task, failures: &Failures) -> (Option<Millis>, f64) {
        let Some(key) = self.0 else { return (None, 1.0) };
        let mut draws = key.item(task.index | u64::from(task.attempts) << 32);
        let (fails, point) = (draws.fraction() < failures.task_probability, draws.fraction());
        let straggles = draws.fraction() < failures.straggler_probability;
        let slowdown = if straggles { failures.straggler_slowdown } else { 1.0 };
        (fails.then_some((task.remaining as f64 * point) as Millis), slowdown)
    }
}
