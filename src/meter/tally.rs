//! Counts and sums that are kept for each queue.

use crate::model::time::Millis;

#[derive(Clone, Copy, Default)]
pub struct MeanTime {
    pub count: u64,
    total: i128,
}

impl MeanTime {
    pub fn add(&mut self, time: Millis) {
        self.count += 1;
        self.total += i128::from(time);
    }

    fn include(&mut self, other: MeanTime) {
        self.count += other.count;
        self.total += other.total;
    }

    pub fn seconds(&self) -> Option<f64> {
        super::ratio(self.total, i128::from(self.count) * 1000)
    }
}

/// The applications that have ended, or that the end of the run has cut short.
#[derive(Clone, Copy, Default)]
pub struct AppCounts {
    pub submitted: u64,
    pub failed: u64,
    pub rejected: u64,
    pub unfinished: u64,
    pub with_deadline: u64,
    pub deadlines_missed: u64,
    /// By a limit on AMs or on running applications.
    pub held_back: u64,
    pub longest_held_back: Millis,
}

impl AppCounts {
    fn include(&mut self, other: AppCounts) {
        self.submitted += other.submitted;
        self.failed += other.failed;
        self.rejected += other.rejected;
        self.unfinished += other.unfinished;
        self.with_deadline += other.with_deadline;
        self.deadlines_missed += other.deadlines_missed;
        self.held_back += other.held_back;
        self.longest_held_back = self.longest_held_back.max(other.longest_held_back);
    }
}

#[derive(Clone, Copy, Default)]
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

impl QueueTotals {
    /// The figures of applications need nothing taken out, since they never had those of the warm-up.
    pub fn leave_out(&mut self, part: &QueueTotals) {
        self.allocated -= part.allocated;
        self.warned -= part.warned;
        self.preempted -= part.preempted;
        self.am_preemptions -= part.am_preemptions;
        self.released -= part.released;
        self.returned_kills -= part.returned_kills;
        self.over_preempted_mb -= part.over_preempted_mb;
        self.wasted -= part.wasted;
    }

    pub fn include(&mut self, other: &QueueTotals) {
        self.allocated += other.allocated;
        self.warned += other.warned;
        self.preempted += other.preempted;
        self.am_preemptions += other.am_preemptions;
        self.released += other.released;
        self.returned_kills += other.returned_kills;
        self.over_preempted_mb += other.over_preempted_mb;
        self.wasted += other.wasted;
        self.apps.include(other.apps);
        self.job_time.include(other.job_time);
        self.wait.include(other.wait);
    }
}
