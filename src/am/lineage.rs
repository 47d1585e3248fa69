//! Which of a Spark or Tez application's tasks have to run, given that finished output can be lost.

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
    missing: Vec<(Output, Cause)>,
    /// Some task has started since the stage last had all of its input.
    is_under_way: bool,
    /// How often in a row the stage has lost its input while it was under way.
    failed_attempts: u32,
}

pub struct Lineage(Vec<Stage>);

impl Lineage {
    pub fn new(app: &AppSpec, setup: &Setup) -> Lineage {
        let mut stages: Vec<Stage> = Vec::new();
        for (index, stage) in app.stages.iter().enumerate() {
            // A session's next query follows the last, but does not read its output.
            if stage.think_time == 0 {
                stage.after.iter().for_each(|&parent| stages[parent].children.push(index));
            }
            let (backlog, parents) = (Backlog::new(app, stage, setup), stage.after.clone());
            stages.push(Stage {
                backlog,
                unfinished: stage.tasks,
                parents,
                children: Vec::new(),
                missing: Vec::new(),
                is_under_way: false,
                failed_attempts: 0,
            });
        }
        Lineage(stages)
    }

    /// Whether all the stage's parents have finished. Spark: `DAGScheduler#submitStage`.
    pub fn has_its_input(&self, stage: usize) -> bool {
        self.0[stage].parents.iter().all(|&parent| self.0[parent].unfinished == 0)
    }

    /// How many of the stage's tasks wait only for a slot.
    pub fn runnable_in(&self, stage: usize) -> u64 {
        let waiting = self.0[stage].backlog.len();
        if waiting > 0 && self.has_its_input(stage) { waiting } else { 0 }
    }

    pub fn runnable(&self) -> u64 {
        (0..self.0.len()).map(|stage| self.runnable_in(stage)).sum()
    }

    /// The stage must have a runnable task.
    pub fn take_from(&mut self, stage: usize) -> Task {
        self.0[stage].is_under_way = true;
        self.0[stage].backlog.take()
    }

    pub fn take(&mut self) -> Option<(usize, Task)> {
        let stage = (0..self.0.len()).find(|&stage| self.runnable_in(stage) > 0)?;
        Some((stage, self.take_from(stage)))
    }

    pub fn put_back(&mut self, stage: usize, task: Task) {
        self.0[stage].backlog.put_back(task);
    }

    /// Returns whether the task leaves shuffle output, rather than a result.
    pub fn finish(&mut self, stage: usize) -> bool {
        let stage = &mut self.0[stage];
        stage.unfinished -= 1;
        if stage.unfinished == 0 {
            stage.is_under_way = false;
            stage.failed_attempts = 0;
        }
        !stage.children.is_empty()
    }

    /// Whether some stage has yet to read this one's output.
    pub fn is_needed(&self, stage: usize) -> bool {
        self.0[stage].children.iter().any(|&child| self.0[child].unfinished > 0)
    }

    pub fn is_done(&self) -> bool {
        self.0.iter().all(|stage| stage.unfinished == 0)
    }

    pub fn lose(&mut self, outputs: Vec<Output>, cause: Cause) {
        outputs.into_iter().for_each(|output| self.0[output.stage].missing.push((output, cause)));
    }

    /// Queues the tasks that make lost output again, if a task that has yet to start must read it. One that is running
    /// has read its input already. Spark: `DAGScheduler#getMissingParentStages`.
    pub fn remake_missing(&mut self, context: &mut Context) {
        for index in (0..self.0.len()).rev() {
            let Stage { missing, children, .. } = &self.0[index];
            if !missing.is_empty() && children.iter().any(|&child| self.0[child].backlog.len() > 0) {
                let stage = &mut self.0[index];
                stage.unfinished += stage.missing.len() as u64;
                stage.missing.drain(..).for_each(|(output, cause)| stage.backlog.put_back(output.lose(cause, context)));
            }
        }
    }

    /// Ends the attempt of each stage that is under way and has lost input. Returns a stage that has failed `most`
    /// times in a row. Spark: `DAGScheduler#handleTaskCompletion`.
    pub fn fail_stages_without_input(&mut self, most: u32) -> Option<usize> {
        for index in 0..self.0.len() {
            if self.0[index].is_under_way && !self.has_its_input(index) {
                self.0[index].is_under_way = false;
                self.0[index].failed_attempts += 1;
            }
        }
        self.0.iter().position(|stage| stage.failed_attempts >= most)
    }
}
