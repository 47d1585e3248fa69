//! From a job's bytes to its tasks, which a trace of bytes does not record.

use super::TraceJob;
use crate::model::job::{Locality, Slowdown, StageSpec, TaskDuration};
use crate::model::kind::{MAP_PRIORITY, REDUCE_PRIORITY};
use crate::model::resource::Resource;
use crate::model::time::{LONGEST_RUN, Millis};

#[derive(Clone, Debug)]
pub struct TaskModel {
    pub block_bytes: u64,
    pub map_bytes_per_second: u64,
    pub reduce_bytes_per_second: u64,
    pub bytes_per_reduce: u64,
    pub max_reduces: u64,
    pub most_maps: u64,
    pub slowdown: Slowdown,
    pub overhead: Millis,
    /// The standard deviation of a stage's durations, over their mean.
    pub variation: f64,
    pub map_size: Resource,
    pub reduce_size: Resource,
}

/// One stage's share of a job.
struct Phase {
    tasks: u64,
    mean_millis: f64,
}

impl TaskModel {
    fn phase(&self, tasks: u64, bytes: f64, bytes_per_second: u64) -> Phase {
        Phase { tasks, mean_millis: self.overhead as f64 + 1000.0 * bytes / tasks as f64 / bytes_per_second as f64 }
    }

    fn maps(&self, job: &TraceJob) -> Phase {
        self.phase(job.input_bytes.div_ceil(self.block_bytes).max(1), job.input_bytes as f64, self.map_bytes_per_second)
    }

    /// A job that shuffles nothing is map-only.
    fn reduces(&self, job: &TraceJob) -> Option<Phase> {
        let bytes = job.shuffle_bytes as f64 + job.output_bytes as f64;
        let tasks = ((bytes / self.bytes_per_reduce as f64).round() as u64).clamp(1, self.max_reduces);
        (job.shuffle_bytes > 0).then(|| self.phase(tasks, bytes, self.reduce_bytes_per_second))
    }

    /// Refuses a job that is beyond the simulator's limits.
    pub fn check(&self, job: &TraceJob) -> Result<(), String> {
        let maps = self.maps(job);
        if maps.tasks > self.most_maps {
            Err(format!("the job would have over {} maps; check its bytes, or raise `block_size`", self.most_maps))
        } else if self.reduces(job).into_iter().chain([maps]).any(|phase| phase.mean_millis > LONGEST_RUN as f64) {
            Err("a task of the job would take over ten years; check its bytes, or raise the throughputs".into())
        } else {
            Ok(())
        }
    }

    pub fn stages(&self, job: &TraceJob) -> Vec<StageSpec> {
        let stage = |name: &str, phase: Phase, size, priority, after, state: u64| {
            let mean = phase.mean_millis.round() as Millis;
            let duration = match (phase.mean_millis * self.variation).round() as Millis {
                0 => TaskDuration::Fixed(mean),
                sd => TaskDuration::Lognormal { mean, sd },
            };
            StageSpec {
                name: name.into(),
                tasks: phase.tasks,
                size,
                duration,
                priority,
                after,
                locality: Locality { slowdown: self.slowdown, ..Locality::default() },
                state_bytes: state / phase.tasks,
                io_bytes_per_second: 0,
                partition: None,
            }
        };
        let map = stage("map", self.maps(job), self.map_size, MAP_PRIORITY, Vec::new(), 0);
        let reduce = self
            .reduces(job)
            .map(|phase| stage("reduce", phase, self.reduce_size, REDUCE_PRIORITY, vec![0], job.shuffle_bytes));
        [map].into_iter().chain(reduce).collect()
    }
}
