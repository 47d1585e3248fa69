//! A batch application: stages in a DAG, and a container for each task.

use super::asks::RequestSpec;
use super::backlog::{Backlog, Task};
use super::changed::Changed;
use super::gang::Gangs;
use super::tasks::{Attempts, Choice, StageCounts, TaskSource, Tasks};
use super::{ByStage, Context, Work};
use crate::model::ids::{ContainerId, NodeId};
use crate::model::job::{AppSpec, StageSpec};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::collections::BTreeSet;
use std::sync::Arc;

struct Stage {
    backlog: Backlog,
    /// The stages that wait for this one.
    followers: ByStage<usize>,
    /// How many of the stages that this one waits for are unfinished, in truth and as far as the AM has heard.
    unfinished_inputs: usize,
    unconfirmed_inputs: usize,
    /// The stage has a `think_time` that is not over.
    is_paused: bool,
}

/// Each stage has the request with its index.
struct Batch {
    spec: Arc<AppSpec>,
    stages: ByStage<Stage>,
    /// The stages whose pause begins at the next heartbeat.
    about_to_pause: Vec<usize>,
    /// The pauses that have begun, each as its end and its stage.
    pauses: BTreeSet<(Millis, usize)>,
    changed: Changed,
}

impl Batch {
    fn new(spec: &Arc<AppSpec>, setup: &Setup) -> Batch {
        let stage = |stage: &StageSpec| {
            let inputs = stage.after.iter().filter(|&&earlier| spec.stages[earlier].tasks > 0).count();
            Stage {
                backlog: Backlog::new(spec, stage, setup),
                followers: ByStage::new(),
                unfinished_inputs: inputs,
                unconfirmed_inputs: inputs,
                is_paused: stage.think_time > 0,
            }
        };
        let mut stages: ByStage<Stage> = spec.stages.iter().map(stage).collect();
        for (index, stage) in spec.stages.iter().enumerate() {
            stage.after.iter().for_each(|&earlier| stages[earlier].followers.push(index));
        }
        let about_to_pause = (0..stages.len()).filter(|&index| stages[index].is_due_to_pause()).collect();
        let changed = Changed::all(stages.len());
        Batch { spec: Arc::clone(spec), stages, about_to_pause, pauses: BTreeSet::new(), changed }
    }
}

impl Stage {
    fn is_due_to_pause(&self) -> bool {
        self.is_paused && self.unconfirmed_inputs == 0
    }
}

pub fn create(spec: &Arc<AppSpec>, setup: &Setup) -> (Vec<RequestSpec>, Box<dyn Work>) {
    let tasks = Tasks::new(spec, Batch::new(spec, setup), None, setup);
    let work: Box<dyn Work> = if spec.has_gangs() { Box::new(Gangs::new(spec, tasks)) } else { Box::new(tasks) };
    (spec.stages.iter().map(RequestSpec::of).collect(), work)
}

impl TaskSource for Batch {
    fn wanted(&self, stage: usize, _counts: &[StageCounts]) -> u64 {
        let Stage { ref backlog, unconfirmed_inputs, is_paused, .. } = self.stages[stage];
        if unconfirmed_inputs == 0 && !is_paused { backlog.len() } else { 0 }
    }

    fn ready(&self, stage: usize, counts: &[StageCounts]) -> u64 {
        let Stage { ref backlog, unfinished_inputs, is_paused, .. } = self.stages[stage];
        if unfinished_inputs == 0 && !is_paused { backlog.len() + counts[stage].unheard_losses } else { 0 }
    }

    fn take_changed(&mut self) -> Option<ByStage<usize>> {
        Some(self.changed.take())
    }

    /// A batch's output is never lost, so counts rise again only before a `restart`, which starts afresh.
    fn follow_counts(&mut self, stage: usize, before: StageCounts, after: StageCounts) {
        self.changed.mark(stage);
        let has_finished = before.unfinished > 0 && after.unfinished == 0;
        let is_confirmed = before.unconfirmed > 0 && after.unconfirmed == 0;
        if !has_finished && !is_confirmed {
            return;
        }
        for index in self.stages[stage].followers.clone() {
            let follower = &mut self.stages[index];
            follower.unfinished_inputs -= usize::from(has_finished);
            follower.unconfirmed_inputs -= usize::from(is_confirmed);
            if follower.is_due_to_pause() {
                self.about_to_pause.push(index);
            }
            self.changed.mark(index);
        }
    }

    fn take(&mut self, stage: usize, node: NodeId, setup: &Setup) -> Choice {
        let locality = &self.spec.stages[stage].locality;
        let (distance, data_on) = (locality.distance(node, setup), locality.nodes[..].into());
        self.changed.mark(stage);
        Choice { stage, task: self.stages[stage].backlog.take(), distance, data_on, hold: None }
    }

    fn put_back(&mut self, stage: usize, task: Task, _is_urgent: bool, _context: &Context) {
        self.changed.mark(stage);
        self.stages[stage].backlog.put_back(task);
    }

    fn restart(&mut self, recovers: bool, context: &Context) {
        if !recovers {
            *self = Batch::new(&self.spec, context.setup);
        }
    }

    fn end_heartbeat(
        &mut self,
        _: &[StageCounts],
        _: &mut Attempts,
        _: Resource,
        context: &mut Context,
    ) -> Vec<ContainerId> {
        for stage in self.about_to_pause.drain(..) {
            self.pauses.insert((context.now + self.spec.stages[stage].think_time, stage));
        }
        while let Some(&(_, stage)) = self.pauses.first().filter(|&&(end, _)| end <= context.now) {
            self.pauses.pop_first();
            self.stages[stage].is_paused = false;
            self.changed.mark(stage);
        }
        Vec::new()
    }

    fn needs_heartbeat(&self, _counts: &[StageCounts]) -> bool {
        !self.about_to_pause.is_empty() || !self.pauses.is_empty()
    }

    fn waits_for_whole_stages(&self) -> bool {
        true
    }

    fn pausing_since(&self) -> Option<Millis> {
        self.pauses.iter().map(|&(end, stage)| end - self.spec.stages[stage].think_time).min()
    }
}
