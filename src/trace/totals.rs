//! How much a stream of jobs asks of a cluster.

use super::TaskModel;
use super::job::{TraceJob, Work};
use crate::model::job::StageSpec;
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::time::Millis;

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub jobs: u64,
    /// The jobs of which only bytes are known, and those of which only totals are.
    pub jobs_from_bytes: u64,
    pub jobs_from_totals: u64,
    pub tasks: u64,
    pub first_submit: Millis,
    pub last_submit: Millis,
    /// A duration that is drawn counts as its mean, here and in `work`.
    pub task_millis: f64,
    /// Each resource multiplied by time. AMs count only where a trace records them among its totals.
    pub work: [f64; DIMENSIONS],
    /// The most of each resource that any task wants.
    pub largest_task: Resource,
}

impl Totals {
    /// Jobs come in order of time. `size` gives what a request costs.
    pub fn add(&mut self, submit: Millis, stages: &[StageSpec], size: impl Fn(Resource) -> Resource) {
        if self.jobs == 0 {
            self.first_submit = submit;
        }
        self.jobs += 1;
        self.last_submit = submit;
        for stage in stages {
            let millis = stage.duration.mean() * stage.tasks as f64;
            self.tasks = self.tasks.saturating_add(stage.tasks);
            self.task_millis += millis;
            self.work.iter_mut().zip(size(stage.size).0).for_each(|(work, amount)| *work += millis * amount as f64);
            self.largest_task = self.largest_task.each_max(stage.size);
        }
    }

    /// As [`Totals::add`], except that a job whose totals were recorded counts with those.
    pub fn add_job(
        &mut self,
        job: &TraceJob,
        stages: &[StageSpec],
        model: &TaskModel,
        size: impl Fn(Resource) -> Resource,
    ) {
        let before = self.work;
        self.add(job.submit, stages, size);
        self.jobs_from_bytes += u64::from(matches!(job.work, Work::Bytes { .. }));
        if let Work::Usage(usage) = &job.work {
            self.jobs_from_totals += 1;
            let recorded = model.cluster.amounts(usage);
            for index in (0..DIMENSIONS).filter(|&index| recorded[index] > 0.0) {
                self.work[index] = before[index] + recorded[index];
            }
        }
    }

    pub fn span(&self) -> Millis {
        self.last_submit - self.first_submit
    }

    /// The mean amount of a resource that the tasks would hold, from the first job to the last.
    pub fn offered(&self, resource: usize) -> Option<f64> {
        (self.span() > 0).then(|| self.work[resource] / self.span() as f64)
    }
}
