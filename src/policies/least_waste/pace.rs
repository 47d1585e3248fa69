//! How far the policy is behind Hadoop's own, and how far it can afford to be.

use super::candidates::Candidate;
use super::debt::excess;
use crate::model::time::{Millis, SECOND};
use crate::policy::{QueueView, Round};

/// A kill that loses this many times the wait that it would end may draw on the whole credit. A cheaper kill has a part
/// in proportion, so that the credit is left for the kills that waste most.
const DEAR_KILL: f64 = 15.0;

/// A model of what Hadoop's policy would have taken from one queue during its present debt.
#[derive(Default)]
pub struct Pace {
    /// The weight that Hadoop would have taken, less what has been taken. Negative if the policy is ahead.
    pub behind: i64,
    /// When Hadoop would have warned the tasks that it takes next, and their weight.
    warned: Option<(Millis, i64)>,
}

impl Pace {
    /// Hadoop chooses the same tasks in every round until they are gone, so it takes one target in each grace period.
    /// `first` is the task that it would start with. Hadoop: `FifoCandidatesSelector#selectCandidates`.
    pub fn follow(&mut self, round: &Round, queue: &QueueView, first: &Candidate) {
        self.behind = self.behind.min(excess(round, queue));
        let whole_tasks = (self.hadoops_target(round, queue) / first.weight.max(1) as f64).ceil() as i64 * first.weight;
        let delay = if first.is_to_be_killed() { round.grace() } else { first.forecast.delay as Millis * SECOND };
        let (warned_at, weight) = *self.warned.get_or_insert((round.now(), whole_tasks));
        if warned_at + delay.min(round.grace()) <= round.now() {
            self.behind += if delay == 0 { whole_tasks } else { weight.min(whole_tasks) };
            self.warned = None;
        }
    }

    /// The round's target if the queue held only what Hadoop would have left it.
    fn hadoops_target(&self, round: &Round, queue: &QueueView) -> f64 {
        let (target, debt) = (round.weight(queue.target), round.weight(queue.debt()));
        let uncapped = debt as f64 * (1.0 - self.behind as f64 / excess(round, queue) as f64);
        let is_capped_by_budget = debt > target + target / 100;
        if is_capped_by_budget { uncapped.min(target as f64) } else { uncapped }
    }
}

/// The waiting, in weight-seconds, that the policy may still cause beyond what Hadoop's would. All queues share it.
#[derive(Clone, Copy, Default)]
pub struct Credit(f64);

impl Credit {
    /// Being ahead of Hadoop earns credit, and so does the part `slack` of all that queues wait for.
    pub fn accrue(&mut self, excess: i64, behind: i64, slack: f64, seconds: f64) {
        self.0 = (self.0 + (slack * excess as f64 - behind as f64) * seconds).max(0.0);
    }

    /// The weight by which the policy may be behind for `wait` seconds, to spare tasks that would lose `loss` seconds.
    pub fn allowance(self, loss: f64, wait: f64) -> i64 {
        (self.0 / wait * (loss / wait / DEAR_KILL).min(1.0)) as i64
    }
}
