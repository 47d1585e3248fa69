//! The timers of running tasks. There is one for each, so those that are far off are kept unsorted.

use crate::model::ids::{AppId, ContainerId};
use crate::model::time::Millis;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

pub type Timer = (Millis, ContainerId, AppId);

const STRETCH: Millis = 8192;

#[derive(Default)]
pub struct TaskTimers {
    near: BinaryHeap<Reverse<Timer>>,
    /// Every timer before this time is in `near`.
    horizon: Millis,
    /// By the start of their stretch of time.
    far: BTreeMap<Millis, Vec<Reverse<Timer>>>,
}

impl TaskTimers {
    pub fn push(&mut self, timer @ (time, ..): Timer) {
        if time < self.horizon {
            self.near.push(Reverse(timer))
        } else {
            self.far.entry(time - time % STRETCH).or_default().push(Reverse(timer))
        }
    }

    /// The first timer, unless it is after `latest`.
    pub fn pop_until(&mut self, latest: Millis) -> Option<Timer> {
        if self.near.is_empty() && latest >= self.horizon {
            let (start, timers) = self.far.first_entry().filter(|stretch| *stretch.key() <= latest)?.remove_entry();
            (self.near, self.horizon) = (timers.into(), start + STRETCH);
        }
        self.near.peek().filter(|&&Reverse((time, ..))| time <= latest)?;
        self.near.pop().map(|Reverse(timer)| timer)
    }
}
