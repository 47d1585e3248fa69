//! The FairScheduler: its queue tree, and the books that it keeps there.
//!
//! An offer goes down the tree in `offer`, and meets an attempt in `allocator`. An update works out `shares`, looks
//! for `starvation`, and chooses `victims`.

mod allocator;
mod diagnostics;
mod global;
mod line;
mod marks;
mod offer;
mod order;
mod policy_round;
mod runnable;
mod shares;
mod siblings;
mod skip;
mod starvation;
mod tree_set;
#[cfg(test)]
mod vectors;
mod victims;

use super::policy::{Mark, VictimPolicy};
use super::scheduler::{Admitted, Scheduler};
use super::state::{Cluster, Offered, Placement, QueueConfiguration, UseFor};
use crate::model::error::{Result, ensure};
use crate::model::fair::FairQueue;
use crate::model::ids::{AppId, AppMap, ContainerId, NodeId, QueueId};
use crate::model::protocol::{Ask, Grant, Submission};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::queue_tree::fair_shares;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

#[derive(Default)]
struct Queue {
    exists: bool,
    /// The children that exist, oldest first.
    children: Vec<QueueId>,
    /// The children that have a runnable attempt, or had at the last update.
    sharing: BTreeSet<QueueId>,
    order: siblings::Order,
    /// Counts the queues in the order of their creation.
    seniority: usize,
    maximum: Resource,
    /// Reservations are not included.
    used: Resource,
    /// The sum of its attempts' or its children's demands, before its own maximum applies.
    wanted: Resource,
    /// The demand and the share are those of the last update.
    demand: Resource,
    share: Resource,
    /// The runnable attempts in and below it, and those of them that are in line.
    runnable: u32,
    in_line: u32,
    /// Which nodes it had a use for, until something changes in or below it. `AnyNode` is never kept.
    outlook: Option<UseFor>,

    // The rest is a leaf's.
    /// Runnable attempts, in the order in which they became so.
    running: BTreeMap<u64, AppId>,
    /// The same attempts, by their start and then their key in `running`.
    by_start: BTreeMap<(Millis, u64), AppId>,
    /// The share of each attempt that has none of its own.
    equal_share: Resource,
    /// Attempts that are to have that share from the next update. Some may have ended.
    unshared: Vec<AppId>,
    attempts: u32,
    line: line::Line,
    /// Attempts that may have min-share starvation.
    credited: Vec<AppId>,
    used_by_ams: Resource,
    last_at_min_share: Millis,
}

#[derive(Default)]
struct Attempt {
    queue: QueueId,
    start: Millis,
    /// The attempt's key in its leaf's `running`, once it is runnable.
    runnable_turn: Option<u64>,
    /// What it held and wanted at the last update.
    demand: Resource,
    demand_is_stale: bool,
    listing: Option<line::Listing>,
    is_misplaced: bool,
    own_share: Option<Resource>,
    /// What its AM counts for in the leaf.
    am: Resource,
    last_at_fair_share: Millis,
    next_starvation_check: Millis,
    /// Each stands until an update looks at the attempt again, which it may never do.
    fair_share_starvation: Resource,
    min_share_starvation: Resource,
    marked: Vec<ContainerId>,
    marked_amount: Resource,
}

pub struct FairScheduler {
    setup: Arc<Setup>,
    queues: Vec<Queue>,
    /// The leaves that exist, oldest first.
    leaves: Vec<QueueId>,
    created: usize,
    attempts: AppMap<Attempt>,
    admission: runnable::Admission,
    stale: shares::Stale,
    watch: starvation::Watch,
    marks: marks::Marks,
    nodes: allocator::Nodes,
    /// The root's outlook, and the version of the state that it is for.
    last_outlook: Option<(u64, UseFor)>,
    /// If a snapshot is wanted of the next round, and the snapshot once it is made.
    pub capture: Option<policy_round::Capture>,
    pub captured: Option<serde_json::Value>,
}

/// Hadoop's subtraction "without going below zero", which floors only memory and vcores.
/// Hadoop: `Resources#subtractFromNonNegative`.
fn less(from: Resource, amount: Resource) -> Resource {
    (from - amount).partly_floored()
}

impl FairScheduler {
    pub fn new(setup: Arc<Setup>) -> FairScheduler {
        let mut scheduler = FairScheduler {
            queues: setup.queues.iter().map(|_| Queue::default()).collect(),
            leaves: Vec::new(),
            created: 0,
            attempts: AppMap::default(),
            admission: runnable::Admission::default(),
            stale: shares::Stale::default(),
            watch: starvation::Watch::default(),
            marks: marks::Marks::default(),
            nodes: allocator::Nodes::default(),
            last_outlook: None,
            capture: None,
            captured: None,
            setup: Arc::clone(&setup),
        };
        for id in tree_set::creation_order(&setup) {
            scheduler.create(id, 0, Resource::ZERO);
        }
        scheduler.start_afresh(Resource::ZERO);
        scheduler
    }

    /// Creates a queue and its ancestors, where they do not exist.
    fn create(&mut self, id: QueueId, now: Millis, total: Resource) {
        if std::mem::replace(&mut self.queues[id].exists, true) {
            return;
        }
        self.queues[id].last_at_min_share = now;
        self.queues[id].maximum = fair_shares::maximum(self.settings(id), total);
        if let Some(parent) = self.setup.queues[id].parent {
            self.create(parent, now, total);
            self.queues[parent].children.push(id);
            self.queues[parent].order.has_weightless_child |= self.settings(id).weight as f32 <= 0.0;
        }
        self.created += 1;
        self.queues[id].seniority = self.created;
        if self.setup.queues[id].is_leaf() {
            self.leaves.push(id);
        }
    }

    fn settings(&self, queue: QueueId) -> &FairQueue {
        &self.setup.queues[queue].fair
    }

    /// The cluster's total or the settings have changed.
    fn start_afresh(&mut self, total: Resource) {
        for id in self.setup.queue_ids() {
            let has_weightless_child =
                self.queues[id].children.iter().any(|&child| self.settings(child).weight as f32 <= 0.0);
            let queue = &mut self.queues[id];
            queue.maximum = fair_shares::maximum(&self.setup.queues[id].fair, total);
            queue.order.has_weightless_child = has_weightless_child;
            if queue.runnable > 0 || id == QueueId::ROOT {
                self.stale.divisions.insert(id);
            }
            if !queue.wanted.is_zero() {
                self.stale.sums.insert(id);
            }
            for app in queue.running.values().copied().collect::<Vec<AppId>>() {
                self.misplace(app);
                self.note_moved(id);
            }
        }
    }

    fn up_from(&mut self, queue: QueueId, change: impl Fn(&mut Queue)) {
        self.setup.up_from(queue).for_each(|queue| change(&mut self.queues[queue]));
    }

    /// What no container holds, by the queues' books.
    fn cluster_free(&self, cluster: &Cluster) -> Resource {
        cluster.calculator.total() - self.queues[QueueId::ROOT].used
    }

    /// Takes note that an attempt's usage or requests have changed.
    fn touch(&mut self, app: AppId) {
        if !std::mem::replace(&mut self.attempts[app].demand_is_stale, true) {
            self.stale.demands.push(app);
        }
        self.misplace(app);
    }

    fn check_against_maximum(&self, queue: QueueId, size: Resource) -> Result<(), String> {
        let is_barred = |index: &usize| size.0[*index] > 0 && self.queues[queue].maximum.0[*index] == 0;
        let Some(index) = (0..self.setup.resource_names.len()).find(is_barred) else { return Ok(()) };
        let (path, name) = (&self.setup.queues[queue].path, &self.setup.resource_names[index]);
        Err(format!("a request for {size} needs {name}, of which {path} may have none (max_resources)"))
    }
}

impl Scheduler for FairScheduler {
    fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    /// Hadoop: `FairScheduler#addApplication`.
    fn admit(&mut self, cluster: &mut Cluster, queues: &QueueConfiguration, submission: &Submission) -> Admitted {
        let queue = queues.place(&mut self.setup, submission, &|queue| self.queues[queue].exists)?;
        self.queues.resize_with(self.setup.queues.len(), Queue::default);
        // A queue that is yet to be created does not refuse a large AM. It cuts it down later.
        let limiting = if self.queues[queue].exists { queue } else { QueueId::ROOT };
        let am = submission.am.map(|am| cluster.container_size(&self.setup, limiting, am)).transpose()?;
        self.create(queue, cluster.now, cluster.calculator.total());
        cluster.changes.note_books();
        am.map_or(Ok(()), |am| self.check_against_maximum(queue, am))?;
        let am = am.map(|am| am.each_min(self.setup.queues[queue].maximum_allocation.unwrap_or(am)));
        Ok((queue, Submission { am, priority: Some(0), partition: None, am_partition: None, ..submission.clone() }))
    }

    /// Hadoop: `FairScheduler#validateResourceRequests`.
    fn normalize(&self, cluster: &Cluster, app: AppId, ask: &Ask) -> Result<Ask, String> {
        let queue = cluster.apps[app].queue;
        let size = cluster.container_size(&self.setup, queue, ask.size)?;
        self.check_against_maximum(queue, ask.size)?;
        Ok(Ask { size, partition: None, ..*ask })
    }

    /// Hadoop: `FairScheduler#addApplicationAttempt`.
    fn add_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        let (queue, now) = (cluster.apps[app].queue, cluster.now);
        let own_share = Some(Resource::ZERO);
        self.attempts
            .insert(app, Attempt { queue, start: now, last_at_fair_share: now, own_share, ..Attempt::default() });
        self.queues[queue].attempts += 1;
        self.watch_leaf(queue);
        self.run_or_hold(cluster, app);
        self.touch(app);
        cluster.changes.note_books();
    }

    fn remove_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        self.touch(app);
        self.relist(app, None);
        let attempt = self.attempts.remove(app).expect("an attempt");
        let leaf = &mut self.queues[attempt.queue];
        leaf.attempts -= 1;
        leaf.wanted -= attempt.demand;
        self.stale.sums.insert(attempt.queue);
        leaf.used_by_ams -= attempt.am;
        self.marks.orphan_earmarks(app);
        self.make_way(cluster, app, &attempt);
        cluster.changes.note_books();
    }

    fn remove_app(&mut self, _: &mut Cluster, _: AppId) {}

    fn demand_changed(&mut self, _: &mut Cluster, app: AppId, _: bool) {
        self.touch(app);
    }

    fn container_ended(&mut self, cluster: &mut Cluster, grant: &Grant, _: bool, _: bool) {
        self.up_from(cluster.apps[grant.app].queue, |queue| queue.used -= grant.size);
        self.note_moved(cluster.apps[grant.app].queue);
        self.unmark(grant);
        self.touch(grant.app);
    }

    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        let app = cluster.unreserve(node).app;
        self.note_leaf_changed(cluster.apps[app].queue);
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) -> Offered {
        let version = cluster.changes.version();
        let is_reservation_too_large = self.heartbeat(cluster, node);
        self.how_it_ended(cluster, node, is_reservation_too_large, cluster.changes.version() != version)
    }

    fn place_all(&mut self, cluster: &mut Cluster) {
        self.serve_the_line(cluster);
    }

    fn place(&mut self, cluster: &mut Cluster, placement: Placement) -> bool {
        self.commit_planned(cluster, placement)
    }

    /// An extra resource always has none. Hadoop: `FSAppAttempt#getHeadroom`.
    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        let record = &cluster.apps[app];
        let leaf = &self.queues[record.queue];
        let mut room = self.cluster_free(cluster).each_min(leaf.maximum - leaf.used);
        for index in 0..fair_shares::divided_dimensions(&self.setup, self.settings(record.queue).scheduling_policy) {
            room.0[index] = room.0[index].min(0.max(leaf.share.0[index] - leaf.used.0[index]));
        }
        let under_cap = record.cap_mb.map_or(i64::MAX, |cap| 0.max(cap - record.used.memory_mb()));
        Resource::new(room.memory_mb().min(under_cap), room.vcores())
    }

    fn cluster_resized(&mut self, cluster: &mut Cluster) {
        self.start_afresh(cluster.calculator.total());
        if self.nodes.follow(cluster) {
            self.marks.forget_lost_nodes(cluster);
            self.stale.nodes = true;
        }
    }

    fn reconfigure(&mut self, cluster: &mut Cluster, setup: Setup) {
        self.leaves.clone().into_iter().for_each(|leaf| self.unshare(leaf));
        self.setup = Arc::new(setup);
        // A maximum may now keep an attempt from a node that it has reserved.
        for node in cluster.node_ids() {
            cluster.wake(node);
        }
        self.start_afresh(cluster.calculator.total());
        self.run_held(cluster);
        cluster.changes.note_books();
    }

    /// Hadoop: `FairScheduler#update`.
    fn monitor(&mut self, cluster: &mut Cluster, policy: Option<&mut dyn VictimPolicy>) -> Result<bool> {
        self.refresh_shares(cluster);
        policy.map_or(Ok(false), |policy| self.check_starvation(cluster, policy))
    }

    /// A node that joins or leaves brings an update of its own.
    fn take_update_request(&mut self) -> bool {
        take(&mut self.stale.nodes)
    }

    /// Every reply lists every marked container. Hadoop: `FSAppAttempt#getPreemptionContainerIds`.
    fn repeat_warnings(&self, cluster: &mut Cluster, app: AppId) {
        let marked = &self.attempts[app].marked;
        cluster.apps[app].news.warned.extend(marked);
        if !marked.is_empty() {
            cluster.changes.apps_with_news.push(app);
        }
    }

    fn timer(&mut self, cluster: &mut Cluster) {
        self.kill_due(cluster);
    }

    fn mark(&self, container: ContainerId) -> Option<&Mark> {
        self.marks.get(container)
    }

    fn follow_own_ranks(&mut self, cluster: &mut Cluster) {
        while let Some(app) = cluster.own.reranked.pop() {
            if self.attempts.get(app).is_some() {
                self.misplace(app);
            }
        }
    }

    fn outlook(&mut self, cluster: &Cluster) -> UseFor {
        self.refresh_lines(cluster);
        let is_asked = self.queues[QueueId::ROOT].in_line > 0 && cluster.live_nodes > 0;
        if is_asked { UseFor::AnyNode } else { UseFor::NoNode }
    }

    fn audit(&self, cluster: &Cluster) -> Result<()> {
        let mut counted = vec![(Resource::ZERO, 0, 0); self.queues.len()];
        let mut by_ams = vec![Resource::ZERO; self.queues.len()];
        for (id, app) in cluster.apps.iter() {
            let attempt = &self.attempts[id];
            let asks = attempt.listing.is_some();
            ensure!(attempt.listing == self.listing(cluster, id), "{id} is not in its place in line");
            for queue in self.setup.up_from(app.queue) {
                let (used, runnable, asking) = counted[queue];
                counted[queue] =
                    (used + app.used, runnable + u32::from(attempt.runnable_turn.is_some()), asking + u32::from(asks));
            }
            let grants = app.live.values().map(|container| cluster.containers[container].grant);
            by_ams[app.queue] += grants.filter(|grant| grant.is_am).map(|am| am.size).sum();
            let marked: Resource = attempt.marked.iter().filter_map(|&id| self.mark(id)).map(|mark| mark.size).sum();
            ensure!(marked == attempt.marked_amount, "{id} has {marked} marked, not {}", attempt.marked_amount);
        }
        for id in self.setup.queue_ids() {
            let (queue, path) = (&self.queues[id], &self.setup.queues[id].path);
            let counted = (counted[id], by_ams[id]);
            let booked = ((queue.used, queue.runnable, queue.in_line), queue.used_by_ams);
            ensure!(booked == counted, "{path} has {counted:?}, but its books say {booked:?}");
            let by_start = queue.running.values().sorted_by_key(|&&app| self.attempts[app].start);
            ensure!(queue.by_start.values().eq(by_start), "the attempts of {path} are not in order of their start");
            ensure!(self.has_children_in_order(cluster, id), "the children of {path} are out of order");
        }
        if self.stale.divisions.is_empty() {
            let shares =
                fair_shares::shares(&self.setup, cluster.calculator.total(), &|id| self.queues[id].runnable > 0);
            ensure!(self.queues.iter().map(|queue| queue.share).eq(shares), "a queue's fair share is out of date");
        }
        Ok(())
    }
}
