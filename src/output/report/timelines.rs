//! A run's history as series, which the page's script merges into as many steps as suit the span on show.

use super::digest::Digest;
use super::link::Link;
use super::wording::{hundredths, name};
use crate::meter::history::History;
use crate::meter::{Gauge, Level, QueueTotals};
use crate::model::fleet::NodeGroup;
use crate::model::resource::{gigabyte_seconds, gigabytes};
use crate::model::time::{Millis, seconds};
use crate::output::series;
use itertools::Itertools;
use serde_json::{Value, json};
use std::ops::Range;

const MAX_QUEUES: usize = 100;
const GREATEST_WEIGHT: f64 = 1e6;

pub struct Timelines<'a> {
    history: &'a History,
    digest: &'a Digest,
    /// The leaves that the page can chart, in the order of its lists.
    leaves: Vec<usize>,
    left_out: usize,
}

impl<'a> Timelines<'a> {
    /// The leaf that was starved longest comes first.
    pub fn new(history: &'a History, digest: &'a Digest) -> Timelines<'a> {
        let mut leaves = series::busy_leaves(history);
        let worst = digest.worst_episode().map(|(caption, _)| caption);
        leaves.sort_by_key(|&leaf| Some(&*history.leaves[leaf]) != worst);
        let left_out = leaves.len().saturating_sub(MAX_QUEUES);
        leaves.truncate(MAX_QUEUES);
        Timelines { history, digest, leaves, left_out }
    }

    /// Leads to the leaf's chart, or to that of all queues' fairness if the leaf has none.
    pub fn link_to_queue(&self, caption: &str, period: &Range<Millis>) -> Link {
        let place = self.leaves.iter().position(|&leaf| *self.history.leaves[leaf] == *caption);
        Link::zoomed(if place.is_some() { "queue-chart" } else { "fairness-chart" }, place, period)
    }

    /// Each series has a value for each interval between the `edges`.
    pub fn data(&self) -> Value {
        let (history, setup) = (self.history, &self.digest.setup);
        let wasted_gb_s = |cause: usize| series::of(history, |_, to| gigabyte_seconds(to.wasted.into_array()[cause]));
        let counts: [fn(&QueueTotals) -> u64; 3] = [|all| all.warned, |all| all.preempted, |all| all.am_preemptions];
        let is_about_nodes = setup.is_priced() || setup.groups.iter().any(NodeGroup::is_elastic);
        json!({
            "edges": Vec::from_iter(history.points.iter().map(|point| seconds(point.time))),
            "queues": Vec::from_iter(self.leaves.iter().map(|&leaf| self.queue(leaf))),
            "queues_left_out": self.left_out,
            "nodes": (is_about_nodes || has_changed_in_size(history)).then(|| nodes(history)),
            "deviations": series::DEVIATIONS.map(|gauges| deviation(history, gauges)),
            "wasted": ([0, 1, 2].map(wasted_gb_s).map(rounded)),
            "counts": counts.map(|count| series::of(history, |from, to| count(&to.totals) - count(&from.totals))),
        })
    }

    /// A guarantee that never changes is a single number.
    fn queue(&self, leaf: usize) -> Value {
        let (history, caption) = (self.history, &*self.history.leaves[leaf]);
        let [used, entitled] = series::used_and_entitled_gb(history, &[leaf]).map(rounded);
        let guarantees = rounded(series::of(history, |_, to| gigabytes(to.guarantees_mb[leaf])));
        let guarantee = guarantees.iter().all_equal_value().map_or_else(|_| json!(guarantees), |only| json!(only));
        let episodes = self.digest.episodes.get(caption).into_iter().flatten();
        let starved = episodes.map(|episode| [episode.time.start, episode.time.end].map(seconds)).collect_vec();
        json!({"name": name(caption), "used": used, "entitled": entitled, "guarantee": guarantee, "starved": starved})
    }
}

fn rounded(series: Vec<f64>) -> Vec<f64> {
    series.into_iter().map(hundredths).collect()
}

fn has_changed_in_size(history: &History) -> bool {
    [Level::Starting, Level::Draining].iter().any(|&level| history.last().levels[level as usize] > 0)
        || !series::mean_level(history, Level::Nodes).iter().all_equal()
}

fn nodes(history: &History) -> Value {
    let means = |level, unit: f64| rounded(series::mean_level(history, level).iter().map(|mean| mean / unit).collect());
    json!({
        "counts": ([Level::Nodes, Level::Starting, Level::Draining].map(|level| means(level, 1.0))),
        "memory": ([Level::UsedMb, Level::CapacityMb, Level::DemandMb].map(|level| means(level, 1024.0))),
    })
}

/// The weights are in proportion to what was due, so that the script can merge intervals.
fn deviation(history: &History, (missing, due): (Gauge, Gauge)) -> Value {
    let dues = series::integral(history, due);
    let most = dues.iter().copied().fold(1.0, f64::max);
    let weights = Vec::from_iter(dues.iter().map(|due| (GREATEST_WEIGHT * due / most).ceil() as u32));
    json!({"percent": rounded(series::percent_missing(history, (missing, due))), "weights": weights})
}
