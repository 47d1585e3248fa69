//! A run's history as series, which the page's script merges into as many steps as suit the span on show.

use super::wording::{hundredths, name};
use crate::meter::history::{Fraction, History, LeafPoint, Point};
use crate::model::resource::gigabyte_seconds;
use crate::model::time::seconds;
use serde::Serialize;
use std::cmp::Reverse;

const MAX_QUEUES: usize = 100;
const GREATEST_WEIGHT: f64 = 1e6;

/// Each series has a value for each interval between the `edges`.
#[derive(Serialize)]
pub struct Timelines {
    edges: Vec<f64>,
    /// The queues that missed most of their entitlement come first.
    queues: Vec<Queue>,
    queues_left_out: usize,
    /// Between queues, of guarantees, and between users.
    deviations: [Deviation; 3],
    /// Running totals in GB-s, by kills, releases and preempted AMs.
    wasted: [Vec<f64>; 3],
    /// Warnings, kills, and the AMs among those.
    counts: [Vec<u64>; 3],
}

#[derive(Serialize)]
struct Queue {
    name: String,
    used: Vec<f64>,
    entitled: Vec<f64>,
}

#[derive(Serialize)]
struct Deviation {
    percent: Vec<f64>,
    /// In proportion to what was due.
    weights: Vec<u32>,
}

fn series<T>(history: &History, value: impl Fn(&Point, &Point) -> T) -> Vec<T> {
    history.points.windows(2).map(|pair| value(&pair[0], &pair[1])).collect()
}

impl Timelines {
    pub fn of(history: &History) -> Timelines {
        let totals = &history.last().leaves;
        let mut busy = Vec::from_iter((0..totals.len()).filter(|&leaf| totals[leaf].used + totals[leaf].entitled > 0));
        busy.sort_by_key(|&leaf| Reverse((totals[leaf].fairness.missing, totals[leaf].used)));
        let wasted: [fn(&Point) -> i128; 3] = [|at| at.wasted.kill, |at| at.wasted.release, |at| at.wasted.cascade];
        let counts: [fn(&Point) -> u64; 3] = [|at| at.warned, |at| at.killed, |at| at.ams_killed];
        let fractions: [fn(&LeafPoint) -> Fraction; 3] = [|at| at.fairness, |at| at.guarantee, |at| at.users];
        Timelines {
            edges: history.points.iter().map(|point| seconds(point.time)).collect(),
            queues: busy.iter().take(MAX_QUEUES).map(|&leaf| Queue::of(history, leaf)).collect(),
            queues_left_out: busy.len().saturating_sub(MAX_QUEUES),
            deviations: fractions.map(|fraction| Deviation::of(history, fraction)),
            wasted: wasted.map(|total| series(history, |_, to| hundredths(gigabyte_seconds(total(to))))),
            counts: counts.map(|total| series(history, |from, to| total(to) - total(from))),
        }
    }
}

impl Queue {
    fn of(history: &History, leaf: usize) -> Queue {
        let mean_gb = |integral: fn(&LeafPoint) -> i128| {
            series(history, |from, to| {
                let amount = gigabyte_seconds(integral(&to.leaves[leaf]) - integral(&from.leaves[leaf]));
                hundredths(amount / seconds(to.time - from.time))
            })
        };
        Queue { name: name(&history.leaves[leaf]), used: mean_gb(|at| at.used), entitled: mean_gb(|at| at.entitled) }
    }
}

impl Deviation {
    fn of(history: &History, fraction: fn(&LeafPoint) -> Fraction) -> Deviation {
        let sum = |point: &Point, part: fn(Fraction) -> i128| point.leaves.iter().map(fraction).map(part).sum::<i128>();
        let rises = |part: fn(Fraction) -> i128| series(history, |from, to| (sum(to, part) - sum(from, part)) as f64);
        let (missing, due) = (rises(|of| of.missing), rises(|of| of.due));
        let most = due.iter().copied().fold(1.0, f64::max);
        Deviation {
            percent: missing
                .iter()
                .zip(&due)
                .map(|(missing, due)| hundredths(100.0 * missing / due.max(1.0)))
                .collect(),
            weights: due.iter().map(|due| (GREATEST_WEIGHT * due / most).ceil() as u32).collect(),
        }
    }
}
