//! Turns the stream of facts into figures. The meter knows nothing of the scheduler, so it can judge any engine.
//!
//! Every sum is in integers and every level is integrated from one change to the next, so no result depends on
//! facts that change nothing, on the sampling interval, or on the order of a hash table.

mod apps;
mod backlog;
mod balance;
mod container;
mod containers;
pub mod dampers;
mod demand;
mod entitlement;
mod fairness;
mod figures;
mod filling;
mod fleet;
mod floors;
mod gauges;
pub mod history;
mod incidents;
mod leaf;
mod ledger;
mod nodes;
mod notes;
mod origins;
mod partitions;
mod placement;
pub mod reasons;
mod reclaim;
mod records;
mod returns;
mod share;
mod slowdown;
mod starvation;
mod summary;
mod tally;
mod terms;
#[cfg(test)]
pub mod tests;
mod timeline;
mod unmeasured;
pub mod validation;
mod warmup;

pub use figures::{FORMAT_VERSION, Figure, List, SharedFigures, Summary, Unit};
pub use fleet::Level;
pub use gauges::Gauge;
pub use ledger::Class;
pub use origins::Origins;
pub use partitions::caption_of;
pub use records::{Cell, NoRecords, Records, Row, Table};
pub use tally::QueueTotals;
pub use unmeasured::split_key;

use crate::model::container_map::ContainerMap;
use crate::model::error::Result;
use crate::model::fact::{AppState, Fact, Incident, Outcome, Verdict};
use crate::model::ids::{AppId, AppMap, PartitionId, QueueId};
use crate::model::protocol::Decision;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::model::work::WorkCounts;
use history::{History, Point};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Report {
    pub summary: Summary,
    pub notes: Vec<String>,
    /// Warnings about the input, which whoever loaded the scenario fills in.
    pub warnings: Vec<String>,
    pub history: History,
    /// The slowdowns behind the summary's percentiles, in ascending order.
    pub slowdowns: Vec<f64>,
    /// Whoever replays a history fills this in.
    pub validation: Option<validation::Validation>,
    /// Whoever runs the simulation fills in these three. Only a run that writes a report gathers reasons.
    pub work: WorkCounts,
    pub origins: Origins,
    pub reasons: Option<reasons::Reasons>,
    kinds_seen: FxHashSet<figures::Needs>,
}

pub struct Meter {
    setup: Arc<Setup>,
    shapes: demand::NodeShapes,
    /// The instant whose facts are arriving.
    now: Millis,
    apps: AppMap<apps::App>,
    /// Ended applications that may have no container left.
    retiring: Vec<AppId>,
    containers: ContainerMap<container::Container>,
    nodes: nodes::Nodes,
    fleet: fleet::Fleet,
    ledger: ledger::Ledger,
    partitions: partitions::Partitions,
    /// By partition.
    returns: Vec<returns::Returns>,
    /// `tallies` and `app_times` are by queue, and leave out the warm-up. A parent's stay empty, but the root counts
    /// the applications that no queue accepted.
    tallies: Vec<QueueTotals>,
    app_times: Vec<tally::AppTimes>,
    backlogs: backlog::Backlogs,
    kinds_seen: FxHashSet<figures::Needs>,
    /// The slowdown of each finished application.
    slowdowns: Vec<f64>,
    incidents: incidents::Incidents,
    placements: placement::Placements,
    explanations: notes::Explanations,
    timelines: timeline::Timelines,
    /// The queue and partition of each leaf in `history`.
    charted: Vec<(QueueId, PartitionId)>,
    history: History,
    warmup: warmup::Warmup,
}

impl Meter {
    pub fn new(setup: Arc<Setup>) -> Meter {
        let charted: Vec<_> = partitions::usable_parts(&setup).collect();
        let caption = |&(leaf, partition): &_| partitions::caption(leaf, partition, &setup);
        Meter {
            shapes: demand::NodeShapes::new(&setup),
            now: 0,
            apps: AppMap::default(),
            retiring: Vec::new(),
            containers: ContainerMap::default(),
            nodes: nodes::Nodes::new(&setup),
            fleet: fleet::Fleet::new(&setup),
            ledger: Default::default(),
            partitions: partitions::Partitions::new(&setup),
            returns: setup.partition_ids().map(|_| Default::default()).collect(),
            tallies: vec![Default::default(); setup.queues.len()],
            app_times: vec![Default::default(); setup.queues.len()],
            backlogs: backlog::Backlogs::new(&setup),
            kinds_seen: Default::default(),
            slowdowns: Vec::new(),
            incidents: Default::default(),
            placements: Default::default(),
            explanations: Default::default(),
            timelines: timeline::Timelines::new(setup.sample_interval),
            history: History::new(charted.iter().map(caption).collect()),
            charted,
            warmup: warmup::Warmup::new(&setup),
            setup,
        }
    }

    pub fn observe(&mut self, now: Millis, fact: &Fact, records: &mut dyn Records) -> Result<()> {
        if now > self.now {
            self.settle(now, records)?;
        }
        match *fact {
            Fact::NodeJoined(node) => {
                if self.nodes.is_draining(node) {
                    self.withdraw_drain_warnings(node, records)?;
                }
                self.nodes.join(now, node, &self.setup.nodes[node]);
                self.note_join(node, records)?;
            }
            Fact::NodeDraining(node) => {
                self.nodes.drain(now, node);
                self.set_phase(node, Some(fleet::Phase::Draining));
            }
            Fact::Node(node, change) => self.note_node_change(node, change, records)?,
            Fact::Resized(ref resized) => self.note_resize(resized, records)?,
            Fact::NodeFailed(_) => {}
            Fact::NodeLost(node) => {
                self.incidents.counts.nodes_lost += 1;
                self.nodes.leave(now, node);
                self.note_loss(node);
                self.drop_tags_on(node);
            }
            Fact::QueuesChanged(ref queues) => {
                self.setup = Arc::new(self.setup.with_queues(queues));
                self.partitions.reconfigure(&self.setup);
            }
            Fact::Capped { app, memory_mb } => self.change_demand(app, |demand, _| demand.cap_mb = Some(memory_mb)),
            Fact::Submitted { app, ref spec } => self.submit(app, spec),
            Fact::Decided(ref decision) => self.observe_decision(decision, records)?,
            Fact::AmRegistered(app) => self.register(app),
            Fact::Ready { app, request_id, size, partition, change, .. } => {
                self.change_ready(app, size, partition, change);
                self.follow_ready(app, request_id, size, change);
            }
            Fact::Acquired { container, ref stage } => self.acquire(container, stage.as_ref())?,
            Fact::Spent { container, share, time, on } => self.spend(container, share, time, on)?,
            Fact::SpentInWarmup { container, share, time, on } => self.spend_early(container, share, time, on)?,
            Fact::Stopped { container, started, outcome, attempt } => {
                self.stop(container, started, outcome)?.attempt = attempt
            }
            Fact::Exited(container) => self.leave(container, Outcome::Finished)?,
            Fact::Freed(container) => self.free(container, records)?,
            Fact::OutputLost { app, cause } => self.lose_output(app, cause),
            Fact::WorkLost { app, ref amount, cause } => self.lose_work(app, **amount, cause),
            Fact::Unserved { app, ref total, ref in_warmup } => {
                self.apps[app].unserved += **total;
                self.warmup.unserved += **in_warmup;
            }
            Fact::Noted(app, incident) => {
                self.incidents.count(incident);
                if let Incident::Placed(distance) = incident {
                    self.apps[app].placed[distance as usize] += 1;
                }
                self.explanations.note_incident(&self.apps[app].spec.name, incident);
            }
            Fact::AppEnded { app, state, ref reason } => self.end_app(app, state, reason.as_deref(), records)?,
        }
        Ok(())
    }

    fn observe_decision(&mut self, decision: &Decision, records: &mut dyn Records) -> Result<()> {
        match *decision {
            Decision::Accepted { app, queue } => self.accept(app, queue),
            Decision::Activated { app } => self.change_demand(app, |demand, _| demand.is_active = true),
            Decision::Allocated(grant) => self.allocate(grant)?,
            Decision::Reserved { node, size, .. } => self.nodes.reserve(self.now, node, size),
            Decision::Unreserved { node } => self.nodes.reserve(self.now, node, Resource::ZERO),
            Decision::Warned { container, ref reason, wait } => self.warn(container, reason, wait, records)?,
            Decision::Killed { container, cause } => self.kill(container, cause)?,
            Decision::Decommissioned { node } => {
                self.incidents.counts.nodes_decommissioned += 1;
                self.set_phase(node, None);
                self.drop_tags_on(node);
            }
            Decision::Planned { gap } => self.placements.note_plan(gap),
            Decision::PlanRefused { .. } => self.placements.figures.plans_refused += 1,
            Decision::HeldBack(damper) => self.explanations.damper = damper,
            // `Fact::AppEnded` follows.
            Decision::Rejected { .. } | Decision::Failed { .. } => {}
        }
        Ok(())
    }

    /// Takes stock of the instant that has ended, and lets its levels stand until `next`. No fact may come before
    /// `next`.
    pub fn settle(&mut self, next: Millis, records: &mut dyn Records) -> Result<()> {
        let mut is_contested = false;
        for partition in self.setup.partition_ids() {
            let books = &mut self.partitions.books[partition];
            if books.settle(self.now, self.nodes.capacities[partition], &self.partitions.accounts) {
                self.timelines.note_change(self.now);
                self.returns[partition].settle(books, |queue| self.tallies[queue].returned_kills += 1);
            }
            is_contested |= books.condition.starved > 0 && books.condition.borrowing > 0;
        }
        self.write_episodes(self.now, records)?;
        self.fleet.set(self.now, Level::CapacityMb, self.nodes.capacities.iter().map(Resource::memory_mb).sum());
        self.forget_retired_apps();
        self.backlogs.settle(&self.setup);
        if is_contested {
            self.explanations.note_contested_time(next - self.now);
        }
        if let Some(time) = self.timelines.take_due(next) {
            self.sample(time, false, records)?;
        }
        while self.history.next_time() <= next && records.wants_details() {
            let point = self.point(self.history.next_time());
            self.history.push(point);
        }
        if next >= self.setup.warmup {
            self.end_warmup(self.setup.warmup);
        }
        self.now = next;
        Ok(())
    }

    fn leaf(&self, queue: QueueId, partition: PartitionId) -> &leaf::Leaf {
        &self.partitions.books[partition].leaves[queue]
    }

    fn point(&mut self, time: Millis) -> Point {
        let books = &mut self.partitions.books;
        let guarantees_mb = self.charted.iter().map(|&(leaf, partition)| books[partition].terms.of(leaf).guarantee_mb);
        let guarantees_mb = guarantees_mb.collect();
        let integrals = |&(leaf, partition): &(QueueId, PartitionId)| self.leaf(leaf, partition).gauges.until(time);
        let totals = self.warmup.totals + self.tallies.iter().copied().sum();
        Point {
            time,
            leaves: self.charted.iter().map(integrals).collect(),
            guarantees_mb,
            levels: self.fleet.integrals(time),
            wasted: self.ledger.wasted_by,
            totals,
        }
    }

    pub fn finish(mut self, end: Millis, verdict: Verdict, records: &mut dyn Records) -> Result<Report> {
        self.settle(end, records)?;
        self.end_warmup(end);
        self.sample(end, true, records)?;
        for books in &mut self.partitions.books {
            books.close(end);
        }
        self.write_episodes(end, records)?;
        self.close_remaining_containers(records)?;
        for app in self.apps.ids() {
            self.end_app(app, AppState::Unfinished, None, records)?;
        }
        let capacity = self.nodes.close(end, &mut self.ledger);
        self.ledger.check_balance(capacity)?;
        let last = self.point(end);
        self.history.end_with(last);
        let capacity = self.leave_out_warmup(capacity)?;

        let summary = self.summary(verdict, capacity);
        self.write_costs(&summary.fleet, records)?;
        let notes = self.notes(&summary);
        let Meter { history, slowdowns, kinds_seen, .. } = self;
        Ok(Report {
            summary,
            notes,
            warnings: Vec::new(),
            history,
            slowdowns,
            kinds_seen,
            validation: None,
            work: WorkCounts::default(),
            origins: Origins::default(),
            reasons: None,
        })
    }
}

fn ratio(part: i128, whole: i128) -> Option<f64> {
    (whole != 0).then(|| part as f64 / whole as f64)
}

/// The place of a percentile among `count` sorted values, counted from 1.
fn nearest_rank(count: u64, percent: u64) -> u64 {
    (count * percent).div_ceil(100)
}

/// A percentile of times that are given with how often each occurred.
fn percentile_of_counts(counts: &BTreeMap<Millis, u64>, percent: u64) -> Option<Millis> {
    let (rank, mut seen) = (nearest_rank(counts.values().sum(), percent), 0);
    counts.iter().find_map(|(&time, count)| {
        seen += count;
        (seen >= rank).then_some(time)
    })
}
