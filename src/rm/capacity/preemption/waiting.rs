//! The siblings that wait for more in the ideal assignment: who is next, and what part of an offer each has.

use crate::model::calculator::Calculator;
use crate::model::ids::QueueId;
use crate::model::resource::{DIMENSIONS, Resource};
use crate::rm::capacity::siblings::by_need;
use crate::rm::policy::QueueView;
use itertools::Itertools;
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

/// A queue's ideal as a part of its guarantee, and its priority.
#[derive(Clone, Copy)]
struct Need(f32, i32);

impl Ord for Need {
    fn cmp(&self, other: &Need) -> Ordering {
        by_need((self.0, self.1), (other.0, other.1))
    }
}

impl PartialOrd for Need {
    fn partial_cmp(&self, other: &Need) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Need {
    fn eq(&self, other: &Need) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Need {}

/// The queues that want more than their ideal so far, and sums over them.
#[derive(Default)]
pub struct Waiting {
    equally: bool,
    /// The neediest first, and then by arrival.
    line: BinaryHeap<Reverse<(Need, u32, QueueId)>>,
    arrivals: u32,
    guaranteed: Resource,
    with_capacity: i64,
    /// For each resource, the queues with a capacity whose guarantee has rounded down to nothing.
    rounded_away: [i64; DIMENSIONS],
}

impl Waiting {
    pub fn new(equally: bool) -> Waiting {
        Waiting { equally, ..Waiting::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.line.is_empty()
    }

    pub fn push(&mut self, queue: &QueueView, calculator: &Calculator) {
        let served = if self.equally { 0.0 } else { calculator.divide(queue.ideal, queue.guaranteed) };
        self.arrivals += 1;
        self.line.push(Reverse((Need(served, queue.detail.priority), self.arrivals, queue.id)));
        self.count(queue, 1);
    }

    fn count(&mut self, queue: &QueueView, sign: i64) {
        self.guaranteed += queue.guaranteed * sign;
        if queue.absolute_capacity != 0.0 {
            self.with_capacity += sign;
            for (count, amount) in self.rounded_away.iter_mut().zip(queue.guaranteed.0) {
                *count += sign * i64::from(amount == 0);
            }
        }
    }

    /// Moves to `neediest` the first queue, and those that tie with it.
    pub fn take_neediest(&mut self, queues: &[QueueView], neediest: &mut Vec<QueueId>) {
        let Some(&Reverse((least, ..))) = self.line.peek() else { return };
        while let Some(&Reverse((.., id))) = self.line.peek().filter(|Reverse((need, ..))| *need == least) {
            self.line.pop();
            self.count(&queues[id.0 as usize], -1);
            neediest.push(id);
        }
    }

    pub fn by_arrival(&self) -> impl Iterator<Item = QueueId> {
        self.line.iter().map(|&Reverse((_, arrival, id))| (arrival, id)).sorted_unstable().map(|(_, id)| id)
    }

    pub fn weights(&self, queues: &[QueueView], calculator: &Calculator, by_guarantee_alone: bool) -> Weights {
        let by_capacity = self.rounded_away.map(|count| count > 0);
        // A sum of 32-bit floats depends on its order, so it is made afresh, and only if it will be read.
        let capacities = || self.by_arrival().map(|id| queues[id.0 as usize].absolute_capacity).sum();
        let is_read = (0..calculator.dimensions()).any(|i| by_capacity[i] && self.guaranteed.0[i] != 0);
        Weights {
            queues: self.line.len(),
            equally: self.equally,
            by_guarantee_alone,
            guaranteed: self.guaranteed,
            has_capacity: self.with_capacity > 0,
            absolute_capacity: if is_read { capacities() } else { 0.0 },
            by_capacity,
        }
    }
}

/// Each waiting queue's part in an offer.
pub struct Weights {
    queues: usize,
    equally: bool,
    by_guarantee_alone: bool,
    guaranteed: Resource,
    has_capacity: bool,
    absolute_capacity: f32,
    /// Where some guarantee has rounded down to nothing, the configured capacities stand in (YARN-11073).
    by_capacity: [bool; DIMENSIONS],
}

impl Weights {
    /// Hadoop: `AbstractPreemptableResourceCalculator#resetCapacity`.
    pub fn of(&self, queue: &QueueView, resource: usize) -> f32 {
        if self.by_guarantee_alone && !self.equally {
            queue.guaranteed.0[resource] as f32 / self.guaranteed.0[resource].max(1) as f32
        } else if self.equally || self.guaranteed.0[resource] == 0 || !self.has_capacity {
            1.0 / self.queues as f32
        } else if self.by_capacity[resource] {
            queue.absolute_capacity / self.absolute_capacity
        } else {
            queue.guaranteed.0[resource] as f32 / self.guaranteed.0[resource] as f32
        }
    }
}
