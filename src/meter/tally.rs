//! The counts, sums and times that are kept for each queue.

use crate::model::time::Millis;
use derive_more::{Add, AddAssign, Sum};

#[derive(Clone, Copy, Default, Add, AddAssign, Sum)]
pub struct MeanTime {
    pub count: u64,
    total: i128,
}

impl MeanTime {
    pub fn record(&mut self, time: Millis) {
        self.count += 1;
        self.total += i128::from(time);
    }

    pub fn seconds(&self) -> Option<f64> {
        super::ratio(self.total, i128::from(self.count) * 1000)
    }
}

/// The applications that have ended, or that the end of the run has cut short.
#[derive(Clone, Copy, Default, Add, AddAssign, Sum)]
pub struct AppCounts {
    pub submitted: u64,
    pub failed: u64,
    pub rejected: u64,
    pub unfinished: u64,
    pub with_deadline: u64,
    pub deadlines_missed: u64,
    /// By a limit on AMs or on running applications.
    pub held_back: u64,
}

#[derive(Clone, Copy, Default, Add, AddAssign, Sum)]
pub struct QueueTotals {
    pub allocated: u64,
    pub warned: u64,
    pub preempted: u64,
    pub am_preemptions: u64,
    /// Containers that an AM gave up in answer to a warning.
    pub released: u64,
    pub returned_kills: u64,
    pub over_preempted_mb: i64,
    /// MB x ms.
    pub wasted: i128,
    pub apps: AppCounts,
    pub job_time: MeanTime,
    pub wait: MeanTime,
}

/// The times of one queue's applications, in no order. All are kept until the end, so that percentiles are exact.
#[derive(Clone, Default)]
pub struct AppTimes {
    pub waits: Vec<Millis>,
    pub job_times: Vec<Millis>,
    pub longest_held_back: Millis,
}

impl AppTimes {
    pub fn include(&mut self, other: AppTimes) {
        self.waits.extend(other.waits);
        self.job_times.extend(other.job_times);
        self.longest_held_back = self.longest_held_back.max(other.longest_held_back);
    }
}
