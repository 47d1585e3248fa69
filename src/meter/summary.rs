//! Works out the figures of a run, which `figures` declares.

use super::app_times::Percentiles;
use super::figures::{FORMAT_VERSION, QueueSummary, SharedFigures, Summary};
use super::gauges::{Gauge, Integrals, STDDEV_STEPS_PER_MB};
use super::ledger::Class;
use super::reclaim::Episodes;
use super::tally::QueueTotals;
use super::{Meter, nearest_rank, ratio};
use crate::model::fact::Verdict;
use crate::model::ids::QueueId;
use crate::model::job::Distance;
use crate::model::resource::{ResourceTime, gigabyte_seconds, gigabytes};
use crate::model::time::seconds;
use std::sync::Arc;

/// The sums over the leaves at or below a queue.
#[derive(Clone)]
pub struct Subtree {
    pub tally: QueueTotals,
    integrals: Integrals,
    pub episodes: Episodes,
    job_times: Percentiles,
    waits: Percentiles,
    backlog_max: u64,
}

impl Subtree {
    fn figures(&self) -> SharedFigures {
        let Subtree { tally, integrals, episodes, job_times, waits, backlog_max } = self;
        let stddev_steps = integrals.ratio(Gauge::UserStddev, Gauge::HasSeveralUsers);
        SharedFigures {
            apps_submitted: tally.apps.submitted,
            apps_failed: tally.apps.failed,
            apps_rejected: tally.apps.rejected,
            apps_unfinished: tally.apps.unfinished,
            apps_finished: tally.job_time.count,
            job_time_mean_s: tally.job_time.seconds(),
            job_time_p50_s: job_times.p50,
            job_time_p95_s: job_times.p95,
            job_time_max_s: job_times.max,
            wait_mean_s: tally.wait.seconds(),
            wait_p50_s: waits.p50,
            wait_p95_s: waits.p95,
            wait_max_s: waits.max,
            backlog_max: *backlog_max,
            apps_held_back: tally.apps.held_back,
            held_back_max_s: seconds(tally.apps.longest_held_back),
            deadlines_missed: tally.apps.deadlines_missed,
            containers_allocated: tally.allocated,
            containers_warned: tally.warned,
            containers_preempted: tally.preempted,
            containers_released: tally.released,
            am_preemptions: tally.am_preemptions,
            returned_kills: tally.returned_kills,
            over_preemption_gb: gigabytes(tally.over_preempted_mb),
            fairness_deviation: integrals.ratio(Gauge::BelowEntitlement, Gauge::Entitled),
            guarantee_shortfall: integrals.ratio(Gauge::BelowGuarantee, Gauge::Guaranteed),
            user_deviation: integrals.ratio(Gauge::UsersBelowDue, Gauge::HeldByUsers),
            user_stddev_gb: stddev_steps.map(|steps| steps / STDDEV_STEPS_PER_MB * gigabytes(1)),
            reclaim_p50_s: episodes.percentile(50).map(seconds),
            reclaim_p95_s: episodes.percentile(95).map(seconds),
            reclaim_max_s: seconds(episodes.longest),
            episodes_reclaimed: episodes.reclaimed,
            episodes_withdrawn: episodes.withdrawn,
            episodes_never: episodes.never,
            used_gb_s: gigabyte_seconds(integrals[Gauge::UsedMb]),
            entitled_gb_s: gigabyte_seconds(integrals[Gauge::EntitledMb]),
            wasted_work_gb_s: gigabyte_seconds(tally.wasted),
        }
    }
}

impl Meter {
    /// By queue.
    pub(super) fn subtrees(&mut self) -> Vec<Subtree> {
        let own = |queue: QueueId| {
            let (mut integrals, episodes) = self.partitions.totals(queue, self.now);
            integrals -= self.warmup.integrals[queue];
            Subtree {
                tally: self.tallies[queue],
                integrals,
                episodes,
                job_times: Percentiles::default(),
                waits: Percentiles::default(),
                backlog_max: self.backlogs.longest(queue),
            }
        };
        let mut subtrees: Vec<Subtree> = self.setup.queue_ids().map(own).collect();
        for queue in self.setup.queue_ids().rev() {
            let mut times = std::mem::take(&mut self.app_times[queue]);
            subtrees[queue].job_times = Percentiles::of(&mut times.job_times);
            subtrees[queue].waits = Percentiles::of(&mut times.waits);
            let Some(parent) = self.setup.queues[queue].parent else { continue };
            self.app_times[parent].include(times);
            let (child, parent) = (subtrees[queue].clone(), &mut subtrees[parent]);
            parent.tally.include(&child.tally);
            parent.integrals += child.integrals;
            parent.episodes.include(&child.episodes);
        }
        subtrees
    }

    pub(super) fn summary(&mut self, verdict: Verdict, capacity: ResourceTime, subtrees: &[Subtree]) -> Summary {
        self.app_totals.slowdowns.sort_unstable_by(f64::total_cmp);
        let (apps, ledger) = (&self.app_totals, &self.ledger);
        let slowdown = |percent: u64| {
            let rank = nearest_rank(apps.slowdowns.len() as u64, percent);
            apps.slowdowns.get(rank.checked_sub(1)? as usize).copied()
        };
        let (wasted, allocated) = (ledger.sum(Class::is_wasted), ledger.sum(Class::is_allocated));
        let unit_seconds = wasted.0.map(|unit_millis| unit_millis as f64 / 1000.0);
        let class_gb_s = |class: Class| (class, gigabyte_seconds(ledger.sum(|other| other == class).memory()));
        let queue_summary = |(queue, subtree): (QueueId, &Subtree)| {
            let settings = &self.setup.queues[queue];
            let guarantee_gb = gigabytes(self.partitions.guarantee_mb(queue));
            let summary = QueueSummary { leaf: settings.is_leaf(), guarantee_gb, figures: subtree.figures() };
            (Arc::clone(&settings.path), summary)
        };
        let [downtime_s, unmet_load_gb_s, unmet_load_vcore_s] = self.incidents.unserved.in_seconds();
        Summary {
            format_version: FORMAT_VERSION,
            verdict,
            end_time_s: seconds(self.now),
            warmup_s: (self.setup.warmup > 0).then(|| seconds(self.setup.warmup)),
            apps_in_warmup: (self.setup.warmup > 0).then_some(self.warmup.apps.submitted),
            cluster: subtrees[0].figures(),
            wasted_work_vcore_s: unit_seconds[1],
            wasted_work_extra_s: self.setup.resource_names.iter().cloned().zip(unit_seconds).skip(2).collect(),
            wasted_by_cause_gb_s: ledger.wasted_by.map(gigabyte_seconds),
            wasted_fraction: ratio(wasted.memory(), allocated.memory()),
            slowdown_p50: slowdown(50),
            slowdown_p95: slowdown(95),
            slowdown_max: slowdown(100),
            downtime_s,
            unmet_load_gb_s,
            unmet_load_vcore_s,
            node_local_fraction: self.incidents.fraction_placed(Distance::Local),
            rack_local_fraction: self.incidents.fraction_placed(Distance::SameRack),
            incidents: self.incidents.counts,
            placement: self.placements.figures(self.nodes.fragmentation(self.now)),
            drain_max_s: self.nodes.longest_drain.map(seconds),
            utilization: ratio(allocated.memory(), capacity.memory()),
            capacity_gb_s: gigabyte_seconds(capacity.memory()),
            ledger: Class::ALL.iter().copied().map(class_gb_s).collect(),
            queues: self.setup.queue_ids().zip(subtrees).map(queue_summary).collect(),
        }
    }
}
