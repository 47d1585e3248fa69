//! Which of a Spark application's tasks have to run, given that finished output can be lost.

use super::Context;
use super::backlog::{Backlog, Output, Task};
use crate::model::fact::Cause;
use crate::model::job::AppSpec;
use crate::model::settings::Setup;

struct Stage {
    backlog: Backlog,
    unfinished: u64,
    parents: Vec<usize>,
    children: Vec<usize>,
    /// Output that is gone, and that nothing needs unless a later stage has to run again.
    missing: Vec<Output>,
}

pub struct Lineage(Vec<Stage>);

impl Lineage {
    pub fn new(app: &AppSpec, setup: &Setup) -> Lineage {
        let mut stages: Vec<Stage> = Vec::new();
        for (index, stage) in app.stages.iter().enumerate() {
            stage.after.iter().for_each(|&parent| stages[parent].children.push(index));
            let (backlog, parents) = (Backlog::new(app, stage, setup), stage.after.clone());
            stages.push(Stage { backlog, unfinished: stage.tasks, parents, children: Vec::new(), missing: Vec::new() });
        }
        Lineage(stages)
    }

    /// The stages with waiting tasks whose parents have all finished. Spark: `DAGScheduler#submitStage`.
    fn open_stages(&self) -> impl Iterator<Item = (usize, &Stage)> {
        let is_open = |stage: &Stage| stage.parents.iter().all(|&parent| self.0[parent].unfinished == 0);
        self.0.iter().enumerate().filter(move |(_, stage)| stage.backlog.len() > 0 && is_open(stage))
    }

    /// How many tasks wait only for a slot.
    pub fn runnable(&self) -> u64 {
        self.open_stages().map(|(_, stage)| stage.backlog.len()).sum()
    }

    pub fn take(&mut self) -> Option<(usize, Task)> {
        let (stage, _) = self.open_stages().next()?;
        Some((stage, self.0[stage].backlog.take()))
    }

    pub fn put_back(&mut self, stage: usize, task: Task) {
        self.0[stage].backlog.put_back(task);
    }

    /// Returns whether the task leaves shuffle output, rather than a result.
    pub fn finish(&mut self, stage: usize) -> bool {
        self.0[stage].unfinished -= 1;
        !self.0[stage].children.is_empty()
    }

    /// Whether some stage has yet to read this one's output.
    pub fn is_needed(&self, stage: usize) -> bool {
        self.0[stage].children.iter().any(|&child| self.0[child].unfinished > 0)
    }

    pub fn is_done(&self) -> bool {
        self.0.iter().all(|stage| stage.unfinished == 0)
    }

    /// Queues the tasks that make lost output again if it is needed, and those whose missing output they need in turn.
    /// Spark: `DAGScheduler#getMissingParentStages`.
    pub fn lose(&mut self, outputs: Vec<Output>, cause: Cause, context: &mut Context) {
        outputs.into_iter().for_each(|output| self.0[output.stage].missing.push(output));
        for index in (0..self.0.len()).rev() {
            if self.is_needed(index) {
                let stage = &mut self.0[index];
                stage.unfinished += stage.missing.len() as u64;
                stage.missing.drain(..).for_each(|output| stage.backlog.put_back(output.lose(cause, context)));
            }
        }
    }
}
