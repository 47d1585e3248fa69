//! The course of the run for the charts: running totals at evenly spaced times, in bounded memory.

use super::fleet::LEVELS;
use super::gauges::Integrals;
use super::ledger::ByCause;
use super::tally::QueueTotals;
use crate::model::time::{DAY, HOUR, MINUTE, Millis, SECOND};
use std::sync::Arc;

/// On reaching so many intervals, neighbours are merged: for a picture, and for a timeline that can be zoomed.
const MAX_INTERVALS: usize = 360;
pub const MAX_FINE_INTERVALS: usize = 1800;
/// A history of many leaves is no finer than this allows, or than a picture needs.
const MAX_LEAF_POINTS: usize = 40_000;

/// Round lengths, each a multiple of the one before. After the last they double.
const INTERVALS: [Millis; 15] = {
    let (s, m, h) = (SECOND, MINUTE, HOUR);
    [s / 10, s / 2, s, 5 * s, 10 * s, 30 * s, m, 5 * m, 10 * m, 30 * m, h, 3 * h, 6 * h, 12 * h, DAY]
};

pub const FINEST_INTERVAL: Millis = INTERVALS[0];

pub fn longer_interval(interval: Millis) -> Millis {
    INTERVALS.into_iter().find(|&longer| longer > interval).unwrap_or(2 * interval)
}

pub struct History {
    /// A caption for each leaf queue, in each partition that it can use.
    pub leaves: Vec<Arc<str>>,
    /// The first point is at time 0 and the last at the end of the run.
    pub points: Vec<Point>,
    interval: Millis,
}

/// Totals from the start of the run until just before `time`. Resource-time is in MB x ms.
#[derive(Clone, Default)]
pub struct Point {
    pub time: Millis,
    /// In the order of [`History::leaves`].
    pub leaves: Vec<Integrals>,
    /// In the same order, and as they stood just before `time`. The first point has none.
    pub guarantees_mb: Vec<i64>,
    /// By `Level`.
    pub levels: [i128; LEVELS],
    pub wasted: ByCause<i128>,
    /// The sums over all queues.
    pub totals: QueueTotals,
}

impl History {
    pub(super) fn new(leaves: Vec<Arc<str>>) -> History {
        let start = Point { leaves: vec![Integrals::default(); leaves.len()], ..Point::default() };
        History { leaves, points: vec![start], interval: FINEST_INTERVAL }
    }

    pub fn last(&self) -> &Point {
        self.points.last().expect("a history starts with a point")
    }

    /// The same history, with as few intervals as suit a picture.
    pub fn coarse(&self) -> History {
        let (end, earlier) = self.points.split_last().expect("a history starts with a point");
        let mut interval = self.interval;
        while interval * MAX_INTERVALS as Millis <= end.time {
            interval = longer_interval(interval);
        }
        let points = earlier.iter().filter(|point| point.time % interval == 0).cloned().collect();
        let mut coarse = History { leaves: self.leaves.clone(), points, interval };
        coarse.end_with(end.clone());
        coarse
    }

    pub(super) fn next_time(&self) -> Millis {
        self.points.len() as Millis * self.interval
    }

    pub(super) fn push(&mut self, point: Point) {
        self.points.push(point);
        if self.points.len() > (MAX_LEAF_POINTS / self.leaves.len().max(1)).clamp(MAX_INTERVALS, MAX_FINE_INTERVALS) {
            self.interval = longer_interval(self.interval);
            self.points.retain(|point| point.time % self.interval == 0);
        }
    }

    /// A sliver of an interval at the end would make a spike of whatever happened last.
    pub(super) fn end_with(&mut self, point: Point) {
        self.points.pop_if(|last| last.time > 0 && point.time - last.time < self.interval / 2);
        self.points.push(point);
    }
}
