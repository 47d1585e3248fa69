//! The shape of an application: what it would do on any cluster, under any policy.

use super::draw::DrawKey;
use super::ids::{NodeId, RackId};
use super::resource::Resource;
use super::time::{LONGEST_RUN, Millis};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The most tasks that one stage may have.
pub const MOST_TASKS: u64 = 1_000_000_000;

/// MapReduce's priority for maps; a lower number goes first.
pub const DEFAULT_STAGE_PRIORITY: i32 = 20;

#[derive(Clone, Debug)]
pub struct AppSpec {
    pub name: Arc<str>,
    pub user: Arc<str>,
    /// A full path.
    pub queue: Arc<str>,
    pub submit: Millis,
    pub priority: i32,
    pub master: MasterSpec,
    /// Each comes after the stages that it waits for.
    pub stages: Vec<StageSpec>,
}

/// How the ApplicationMaster behaves, whatever its work.
#[derive(Clone, Debug)]
pub struct MasterSpec {
    /// `None` for an unmanaged AM.
    pub container: Option<Resource>,
    pub max_attempts: u32,
    /// Finished and saved work survives the loss of the AM.
    pub recover: bool,
    /// Running containers survive it too.
    pub keep_containers: bool,
    pub on_preempt: OnPreempt,
    pub checkpoint: CheckpointCost,
}

/// An AM's answer to a preemption message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnPreempt {
    Ignore,
    Release,
    Checkpoint,
}

#[derive(Clone, Copy, Debug)]
pub struct CheckpointCost {
    pub save: Millis,
    pub restore: Millis,
}

#[derive(Clone, Debug)]
pub struct StageSpec {
    pub name: Arc<str>,
    pub tasks: u64,
    pub size: Resource,
    pub duration: TaskDuration,
    pub priority: i32,
    /// Indices of earlier stages.
    pub after: Vec<usize>,
    pub locality: Locality,
}

/// Where a stage's tasks would like to run.
#[derive(Clone, Debug, Default)]
pub struct Locality {
    pub nodes: Vec<NodeId>,
    pub racks: Vec<RackId>,
    /// Nowhere else will do.
    pub strict: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum TaskDuration {
    Fixed(Millis),
    Exponential { mean: Millis },
    Lognormal { mean: Millis, sd: Millis },
    Uniform { least: Millis, most: Millis },
}

/// The durations of one stage's tasks.
#[derive(Clone, Copy)]
pub struct Durations {
    model: TaskDuration,
    key: DrawKey,
}

impl Durations {
    pub fn new(seed: u64, app: &AppSpec, stage: &StageSpec) -> Durations {
        Durations { model: stage.duration, key: DrawKey::new(seed, &["duration", &app.name, &stage.name]) }
    }

    pub fn of(&self, task: u64) -> Millis {
        let drawn = match self.model {
            TaskDuration::Fixed(duration) => return duration,
            TaskDuration::Exponential { mean } => self.key.item(task).exponential(mean as f64),
            TaskDuration::Lognormal { mean: 0, .. } => 0.0,
            TaskDuration::Lognormal { mean, sd } => self.key.item(task).lognormal(mean as f64, sd as f64),
            TaskDuration::Uniform { least, most } => return least + self.key.item(task).below(most - least + 1),
        };
        (drawn.round() as Millis).min(LONGEST_RUN)
    }

    /// The longest and the sum of the first `tasks` durations.
    pub fn longest_and_total(&self, tasks: u64) -> (Millis, u128) {
        match self.model {
            TaskDuration::Fixed(duration) => (duration, u128::from(duration) * u128::from(tasks)),
            _ => (0..tasks)
                .map(|task| self.of(task))
                .fold((0, 0), |(longest, total), duration| (longest.max(duration), total + u128::from(duration))),
        }
    }
}
