//! A batch application: stages in a DAG, and a container for each task.

use super::asks::RequestSpec;
use super::backlog::{Backlog, Task};
use super::gang::Gangs;
use super::tasks::{Choice, StageCounts, TaskSource, Tasks};
use super::{ByStage, Context, Work};
use crate::model::ids::NodeId;
use crate::model::job::AppSpec;
use crate::model::settings::Setup;
use std::sync::Arc;

/// Each stage has the request with its index.
struct Batch {
    spec: Arc<AppSpec>,
    backlogs: ByStage<Backlog>,
}

pub fn create(spec: &Arc<AppSpec>, setup: &Setup) -> (Vec<RequestSpec>, Box<dyn Work>) {
    let backlogs = spec.stages.iter().map(|stage| Backlog::new(spec, stage, setup)).collect();
    let tasks = Tasks::new(spec, Batch { spec: Arc::clone(spec), backlogs }, None, setup);
    let work: Box<dyn Work> = if spec.has_gangs() { Box::new(Gangs::new(spec, tasks)) } else { Box::new(tasks) };
    (spec.stages.iter().map(RequestSpec::of).collect(), work)
}

impl TaskSource for Batch {
    fn wanted(&self, stage: usize, counts: &[StageCounts]) -> u64 {
        let is_open = self.spec.stages[stage].after.iter().all(|&earlier| counts[earlier].unconfirmed == 0);
        if is_open { self.backlogs[stage].len() } else { 0 }
    }

    fn ready(&self, stage: usize, counts: &[StageCounts]) -> u64 {
        let is_open = self.spec.stages[stage].after.iter().all(|&earlier| counts[earlier].unfinished == 0);
        if is_open { self.backlogs[stage].len() + counts[stage].unheard_losses } else { 0 }
    }

    fn take(&mut self, stage: usize, node: NodeId, setup: &Setup) -> Choice {
        let locality = &self.spec.stages[stage].locality;
        let (distance, data_on) = (locality.distance(node, setup), locality.nodes.clone());
        Choice { stage, task: self.backlogs[stage].take(), distance, data_on, hold: None }
    }

    fn put_back(&mut self, stage: usize, task: Task, _is_urgent: bool, _context: &Context) {
        self.backlogs[stage].put_back(task);
    }

    fn restart(&mut self, recovers: bool, _context: &Context) {
        if !recovers {
            self.backlogs.iter_mut().for_each(Backlog::start_over);
        }
    }
}
