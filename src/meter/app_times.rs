//! Each application's wait and job time, kept until the end for the sake of exact percentiles.

use super::nearest_rank;
use crate::model::time::{Millis, seconds};

/// The times of one queue's applications, in no order.
#[derive(Clone, Default)]
pub struct AppTimes {
    pub waits: Vec<Millis>,
    pub job_times: Vec<Millis>,
}

impl AppTimes {
    pub fn include(&mut self, mut other: AppTimes) {
        self.waits.append(&mut other.waits);
        self.job_times.append(&mut other.job_times);
    }
}

/// In seconds, and `None` if there are no times.
#[derive(Clone, Copy, Default)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub max: Option<f64>,
}

impl Percentiles {
    pub fn of(times: &mut [Millis]) -> Percentiles {
        let mut percentile = |percent| {
            let index = nearest_rank(times.len() as u64, percent).checked_sub(1)?;
            Some(seconds(*times.select_nth_unstable(index as usize).1))
        };
        Percentiles { p50: percentile(50), p95: percentile(95), max: percentile(100) }
    }
}
