//! How long a task, a launch or an AM's start takes: one time, or a distribution.

use super::draw::DrawKey;
use super::time::{LONGEST_RUN, Millis};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum TaskDuration {
    Fixed(Millis),
    /// Each task's own time, as a trace recorded it.
    Listed(Arc<[Millis]>),
    Exponential {
        mean: Millis,
    },
    Lognormal {
        mean: Millis,
        sd: Millis,
    },
    Uniform {
        least: Millis,
        most: Millis,
    },
    /// Only a service can last for ever.
    #[default]
    Endless,
}

impl TaskDuration {
    pub fn mean(&self) -> f64 {
        match *self {
            TaskDuration::Fixed(mean) | TaskDuration::Exponential { mean } | TaskDuration::Lognormal { mean, .. } => {
                mean as f64
            }
            TaskDuration::Listed(ref all) => all.iter().map(|&one| one as f64).sum::<f64>() / all.len() as f64,
            TaskDuration::Uniform { least, most } => (least as f64 + most as f64) / 2.0,
            TaskDuration::Endless => f64::INFINITY,
        }
    }

    /// The time for the item with this index. `key` is called only for a distribution, since a key is slow to make.
    pub fn draw(&self, index: u64, key: impl FnOnce() -> DrawKey) -> Millis {
        let drawn = match *self {
            TaskDuration::Fixed(duration) => return duration,
            TaskDuration::Listed(ref durations) => return durations[index as usize],
            TaskDuration::Endless => return LONGEST_RUN + 1,
            TaskDuration::Exponential { mean } => key().item(index).exponential(mean as f64),
            TaskDuration::Lognormal { mean: 0, .. } => 0.0,
            TaskDuration::Lognormal { mean, sd } => key().item(index).lognormal(mean as f64, sd as f64),
            TaskDuration::Uniform { least, most } => return least + key().item(index).below(most - least + 1),
        };
        (drawn.round() as Millis).min(LONGEST_RUN)
    }
}
