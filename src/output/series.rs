//! A run's history as series, for the charts and the report. A series has a value for each interval.

use crate::meter::history::{History, Point};
use crate::meter::{Gauge, Level};
use crate::model::resource::gigabyte_seconds;
use crate::model::time::{Millis, seconds};
use itertools::Itertools;
use std::cmp::Reverse;
use std::ops::Range;

/// What was missing and what was due: between queues, of guarantees, and between users.
pub const DEVIATIONS: [(Gauge, Gauge); 3] = [
    (Gauge::BelowEntitlement, Gauge::Entitled),
    (Gauge::BelowGuarantee, Gauge::Guaranteed),
    (Gauge::UsersBelowDue, Gauge::HeldByUsers),
];

/// `value` is given the points at the start and at the end of an interval.
pub fn of<T>(history: &History, value: impl Fn(&Point, &Point) -> T) -> Vec<T> {
    history.points.iter().tuple_windows().map(|(from, to)| value(from, to)).collect()
}

/// The gauge's integral within each interval, over all leaves.
pub fn integral(history: &History, gauge: Gauge) -> Vec<f64> {
    let sum = |point: &Point| point.leaves.iter().map(|leaf| leaf[gauge]).sum::<i128>();
    of(history, |from, to| (sum(to) - sum(from)) as f64)
}

pub fn mean_level(history: &History, level: Level) -> Vec<f64> {
    of(history, |from, to| {
        (to.levels[level as usize] - from.levels[level as usize]) as f64 / (to.time - from.time) as f64
    })
}

pub fn percent_missing(history: &History, (missing, due): (Gauge, Gauge)) -> Vec<f64> {
    let pairs = integral(history, missing).into_iter().zip(integral(history, due));
    pairs.map(|(missing, due)| 100.0 * missing / due.max(1.0)).collect()
}

/// What these leaves together used, and what they were entitled to.
pub fn used_and_entitled_gb(history: &History, leaves: &[usize]) -> [Vec<f64>; 2] {
    [Gauge::UsedMb, Gauge::EntitledMb].map(|gauge| {
        let sum = |point: &Point| leaves.iter().map(|&leaf| point.leaves[leaf][gauge]).sum::<i128>();
        of(history, |from, to| gigabyte_seconds(sum(to) - sum(from)) / seconds(to.time - from.time))
    })
}

/// The leaves that held or wanted anything. Those that missed most of their entitlement come first.
pub fn busy_leaves(history: &History) -> Vec<usize> {
    let totals = &history.last().leaves;
    let busy = totals.iter().positions(|leaf| leaf[Gauge::UsedMb] + leaf[Gauge::EntitledMb] > 0);
    busy.sorted_by_key(|&leaf| Reverse((totals[leaf][Gauge::BelowEntitlement], totals[leaf][Gauge::UsedMb]))).collect()
}

/// The twentieth of the run in which the series adds up to most, less any ends at which it is 0. The first wins a tie.
pub fn busiest_period(history: &History, values: &[f64]) -> Range<Millis> {
    let width = values.len().div_ceil(20).max(1);
    let sums = values.windows(width).map(|window| window.iter().sum::<f64>());
    let start = sums.position_min_by(|a, b| b.total_cmp(a)).unwrap_or(0);
    let busy = (start..values.len().min(start + width)).filter(|&interval| values[interval] > 0.0);
    let (first, last) = busy.minmax().into_option().unwrap_or((start, start));
    history.points[first].time..history.points.get(last + 1).unwrap_or(history.last()).time
}
