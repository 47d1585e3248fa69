//! Applications of which only the length and the totals are known, and the containers that replay them.

mod cluster;
mod containers;
mod pace;

pub use cluster::Cluster;
pub use containers::{Request, Shape};
pub use pace::Pace;

use crate::model::time::Millis;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The names under which a trace or a scenario may have GPUs.
pub const GPU_NAMES: [&str; 2] = ["gpu", "yarn.io/gpu"];

/// The most that an application may hold on average, so that its tasks can be listed.
const MAX_MEAN_MB: f64 = (1u64 << 30) as f64;
const MAX_MEAN_COUNT: f64 = 1e6;

/// What an application's containers held, the AM's among them and the preempted ones left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// From its submission until its AM was launched.
    pub wait: Millis,
    /// From then until its end.
    pub run: Millis,
    /// Less than `run` if the record does not say when the AM was launched, and may hide a wait.
    pub shortest_run: Millis,
    /// If so, its AM is taken to have had the size that the site gives to MapReduce jobs.
    pub is_mapreduce: bool,
    pub is_spark: bool,
    pub mb_millis: f64,
    /// 0 if vcore-seconds were not recorded.
    pub vcore_millis: f64,
    /// The amount times milliseconds of each other resource, by name.
    pub extras: Vec<(Arc<str>, f64)>,
}

impl Usage {
    pub fn mean_mb(&self) -> f64 {
        self.mb_millis / self.run as f64
    }

    pub fn check(&self) -> Result<(), String> {
        let most = self.extras.iter().map(|(_, millis)| *millis).fold(self.vcore_millis, f64::max);
        if self.mean_mb() > MAX_MEAN_MB || most / self.run as f64 > MAX_MEAN_COUNT {
            let amounts = "over 1024T, or a million vcores or GPUs";
            return Err(format!("the application would have held {amounts}; check its times"));
        }
        Ok(())
    }

    /// What is left this long after the submission, if the application worked at an even pace.
    pub fn rest_after(&self, age: Millis) -> Option<Usage> {
        let run = (self.wait + self.run).saturating_sub(age).min(self.run);
        let part = run as f64 / self.run as f64;
        (run > 0).then(|| Usage {
            wait: self.wait.saturating_sub(age),
            run,
            shortest_run: (self.shortest_run as f64 * part) as Millis,
            is_mapreduce: self.is_mapreduce,
            is_spark: self.is_spark,
            mb_millis: self.mb_millis * part,
            vcore_millis: self.vcore_millis * part,
            extras: self.extras.iter().map(|(name, millis)| (Arc::clone(name), millis * part)).collect(),
        })
    }
}
