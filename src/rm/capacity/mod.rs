//! The CapacityScheduler: its queue tree, and what it does with each of the ResourceManager's calls.

mod accounts;
mod activation;
mod admission;
mod books;
mod commit;
mod global;
mod leaf;
pub mod limits;
mod offer;
mod parallel;
mod placement;
mod rank;
mod refusals;
mod rounds;
mod siblings;
mod tree;
mod users;
mod witness;

use super::cluster::{Cluster, Placement};
use super::preemption::monitor::{Mark, Monitor};
use super::preemption::snapshot::Snapshot;
use super::preemption::view::VictimPolicy;
use super::scheduler::Scheduler;
use crate::model::error::Result;
use crate::model::ids::{AppId, ByPartition, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Ask, Grant, Location, Submission};
use crate::model::queue::OrderingPolicy;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::shares::QueueShare;
use crate::model::time::Millis;
use leaf::{Leaf, Stage};
use parallel::ParallelApps;
pub(super) use siblings::by_need;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use users::LimitKind;

/// A queue's books for one partition of the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Usage {
    /// Reservations included.
    used: Resource,
    reserved: Resource,
    pending: Resource,
}

#[derive(Clone, Default)]
struct Part {
    share: QueueShare,
    usage: Usage,
    /// What lazy preemption has flagged here or below.
    killable: Resource,
}

#[derive(Default)]
struct Queue {
    parts: ByPartition<Part>,
    /// Those that exist, oldest first.
    children: Vec<QueueId>,
    /// Its place among the dynamic queues, counted from 1, once it has been created.
    created: Option<u32>,
    applications: u32,
    order: siblings::Order,
    /// Since its parent's order was last mended.
    has_moved: bool,
    /// Its place among its parent's children.
    seniority: usize,
    refusal: Option<refusals::Refusal>,
    leaf: Option<Box<Leaf>>,
}

impl Queue {
    fn leaf(&self) -> &Leaf {
        self.leaf.as_ref().expect("applications run in leaves")
    }

    fn leaf_mut(&mut self) -> &mut Leaf {
        self.leaf.as_mut().expect("applications run in leaves")
    }
}

pub struct CapacityScheduler {
    setup: Arc<Setup>,
    queues: Vec<Queue>,
    /// The dynamic queues that exist, oldest first.
    created: Vec<QueueId>,
    parallel: ParallelApps,
    /// Taken out for the length of a round.
    monitor: Option<Monitor>,
    /// The live containers in the queues' `killable`, with their places in Hadoop's order of ids.
    killable: BTreeMap<ContainerId, (AppId, u64)>,
    /// The same for reservations, which stay flagged when they are fulfilled.
    killable_reservations: BTreeSet<(AppId, u64)>,
    /// Leaves whose user limit went stale during this message, where that can be noticed.
    stale_leaves: Vec<QueueId>,
    /// Those whose limit was stale before, and in which an AM has called during this message.
    consulted_leaves: Vec<QueueId>,
    /// So the retries that a sleeping node has missed follow from the time.
    no_beat_is_lost: bool,
    /// Kept only while someone asks why.
    notes: Option<Box<witness::Notes>>,
}

impl CapacityScheduler {
    pub fn new(setup: Arc<Setup>) -> CapacityScheduler {
        let mut scheduler = CapacityScheduler {
            queues: tree::grow(&setup),
            created: Vec::new(),
            parallel: ParallelApps::new(&setup),
            monitor: Some(Monitor::new(setup.preemption.clone())),
            killable: BTreeMap::new(),
            killable_reservations: BTreeSet::new(),
            stale_leaves: Vec::new(),
            consulted_leaves: Vec::new(),
            no_beat_is_lost: !setup.nodes_can_leave(),
            notes: None,
            setup,
        };
        scheduler.read_shares(&vec![Resource::ZERO; scheduler.setup.partitions.len()]);
        scheduler
    }

    fn let_in(&mut self, cluster: &mut Cluster, app: AppId) {
        let record = &cluster.apps[app];
        let queue = record.queue;
        self.queues[queue].leaf_mut().join_line(&record.submission);
        cluster.wakeups.hints.monitor_matters = true;
        // Only here does Hadoop wait for the cluster to have a node.
        if cluster.live_nodes > 0 {
            self.activate(cluster, queue);
        }
    }

    fn let_in_parked(&mut self, cluster: &mut Cluster) {
        while let Some(app) = self.parallel.admit_next(&self.setup) {
            self.let_in(cluster, app);
        }
    }
}

impl Scheduler for CapacityScheduler {
    fn admit(&mut self, cluster: &mut Cluster, submission: &Submission) -> Result<(QueueId, Submission), String> {
        self.take_in(cluster, submission)
    }

    fn normalize(&self, cluster: &Cluster, app: AppId, ask: &Ask) -> Result<Ask, String> {
        let record = &cluster.apps[app];
        let size = cluster.container_size(&self.setup, record.queue, ask.size)?;
        let labels = [ask.partition, record.submission.partition];
        let partition =
            (ask.location == Location::Any).then(|| self.partition_for(record.queue, labels)).transpose()?;
        Ok(Ask { size, partition, ..*ask })
    }

    fn add_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        let (queue, submission) = (cluster.apps[app].queue, &cluster.apps[app].submission);
        let am = match submission.am {
            Some(size) => (size, self.setup.partition_of_request(queue, submission.am_labels())),
            // Hadoop charges an unmanaged AM one minimum allocation, though it has no container.
            None => (self.setup.scheduler.minimum_allocation, PartitionId::UNLABELLED),
        };
        self.queues[queue].leaf_mut().add_attempt(submission, am, cluster.now);
        if self.parallel.arrive(&self.setup, (queue, Arc::clone(&submission.user)), app) {
            self.let_in(cluster, app);
        }
    }

    fn remove_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        self.count_demand(cluster, app);
        let (queue, user) = (cluster.apps[app].queue, Arc::clone(&cluster.apps[app].submission.user));
        let leaf = self.queues[queue].leaf_mut();
        let was_parked = leaf.member(app).stage == Stage::Parked;
        leaf.remove_attempt(app);
        cluster.wakeups.books_changed();
        self.activate(cluster, queue);
        self.parallel.leave(&self.setup, (queue, user), app, was_parked);
        self.let_in_parked(cluster);
    }

    fn remove_app(&mut self, cluster: &mut Cluster, app: AppId) {
        let queue = cluster.apps[app].queue;
        self.edit_leaf(queue, |leaf| leaf.remove_app(app));
        self.up_from(queue, |queue| queue.applications -= 1);
    }

    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, began: bool) {
        self.follow_demand(cluster, app, began);
        let record = &cluster.apps[app];
        if self.setup.queues[record.queue].ordering_policy == OrderingPolicy::FairBySize && !record.awaits_am_container
        {
            self.queues[record.queue].leaf_mut().expect_new_rank(app);
        }
    }

    fn container_ended(&mut self, cluster: &mut Cluster, grant: &Grant, began_asking: bool, given_back: bool) {
        self.monitor.iter_mut().for_each(|monitor| monitor.container_ended(grant, given_back));
        let partition = cluster.nodes[grant.node].partition;
        if self.killable.remove(&grant.container).is_some() {
            self.up_from(cluster.apps[grant.app].queue, |queue| queue.parts[partition].killable -= grant.size);
        }
        self.charge(cluster, grant.app, partition, [Resource::ZERO - grant.size, Resource::ZERO]);
        self.count_demand(cluster, grant.app);
        if began_asking {
            self.follow_demand(cluster, grant.app, true);
        }
    }

    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        let (reservation, partition) = (cluster.unreserve(node), cluster.nodes[node].partition);
        if self.killable_reservations.remove(&(reservation.app, reservation.sequence)) {
            self.up_from(cluster.apps[reservation.app].queue, |queue| {
                queue.parts[partition].killable -= reservation.size
            });
        }
        self.charge(cluster, reservation.app, partition, [Resource::ZERO, Resource::ZERO - reservation.size]);
        self.count_demand(cluster, reservation.app);
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        match cluster.nodes[node].reservation {
            Some(reservation) => self.retry_reservation(cluster, node, reservation),
            None if cluster.open_nodes.is_none() => self.offer_node(cluster, node),
            None => {}
        }
    }

    fn place_all(&mut self, cluster: &mut Cluster) {
        self.serve_the_line(cluster);
    }

    fn place(&mut self, cluster: &mut Cluster, placement: Placement) -> bool {
        self.commit_planned(cluster, placement)
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        let queue = cluster.apps[app].queue;
        let is_watched = self.queues[queue].leaf().watched_until.is_some_and(|until| cluster.now <= until);
        self.consulted_leaves.extend(is_watched.then_some(queue));
        self.headroom_of(cluster, app)
    }

    fn cluster_resized(&mut self, cluster: &mut Cluster) {
        self.refresh_from(cluster, QueueId::ROOT);
    }

    fn reconfigure(&mut self, cluster: &mut Cluster, setup: Arc<Setup>) {
        setup.leaves().for_each(|id| self.queues[id].leaf_mut().reconfigure(&setup.queues[id], &cluster.apps));
        self.setup = setup;
        self.cluster_resized(cluster);
        self.let_in_parked(cluster);
    }

    fn monitor(&mut self, cluster: &mut Cluster, policy: Option<&mut dyn VictimPolicy>) -> Result<()> {
        policy.map_or(Ok(()), |policy| self.preemption_round(cluster, policy))
    }

    fn mark(&self, container: ContainerId) -> Option<&Mark> {
        self.monitor.as_ref()?.mark(container)
    }

    fn finish_hints(&mut self, cluster: &mut Cluster) {
        if self.queues[QueueId::ROOT].parts.iter().all(|part| part.usage.pending.is_zero()) {
            cluster.wakeups.no_offer_can_succeed();
        }
        // Whichever AM calls first refreshes a stale limit, which a later activation can notice. An AM refreshes only
        // those that it reads, so each has its turn, for one period at most.
        while let Some(queue) = self.stale_leaves.pop() {
            self.queues[queue].leaf_mut().watched_until = Some(cluster.now + self.setup.timing.am_heartbeat);
            self.consulted_leaves.push(queue);
        }
        while let Some(queue) = self.consulted_leaves.pop() {
            let leaf = self.queues[queue].leaf_mut();
            match self.setup.partition_ids().any(|partition| leaf.users.limit(partition, LimitKind::Active).is_none()) {
                true => cluster.wakeups.hints.leaves.push(queue),
                false => leaf.watched_until = None,
            }
        }
    }

    fn audit(&self, cluster: &Cluster) -> Result<()> {
        self.recount(cluster)
    }

    fn snapshot(&self, cluster: &Cluster, now: Millis) -> Option<Snapshot> {
        Some(Snapshot::of(now, &self.books(cluster), &self.setup))
    }
}
