//! The CapacityScheduler: its queue tree, and what it does with each of the ResourceManager's calls.
//!
//! An offer goes down the tree in `offer`, meets an application in `allocator`, and is carried out in `commit`.
//! The user limit and the AM limits are formulas in `limits`.

mod activation;
mod admission;
mod allocator;
mod asynchronous;
mod commit;
mod diagnostics;
mod global;
mod leaf;
pub mod limits;
mod monitor_input;
mod monitor_outcome;
mod offer;
mod parallel_apps;
pub mod preemption;
mod rank;
mod siblings;
mod skip;
mod skipped_calls;
mod tree;
mod unmet_demand;
mod usage;
mod users;
mod waiting;

use super::policy::{Mark, VictimPolicy};
use super::scheduler::{Admitted, Scheduler};
use super::state::{Cluster, Offered, Placement, QueueConfiguration, UseFor};
use crate::model::accounts::Accounts;
use crate::model::error::Result;
use crate::model::ids::{AppId, ByPartition, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Ask, Grant, Location, Submission};
use crate::model::queue::OrderingPolicy;
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::queue_tree::shares::QueueShare;
use leaf::Leaf;
use parallel_apps::ParallelApps;
use preemption::monitor::Monitor;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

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
    parent: Option<QueueId>,
    parts: ByPartition<Part>,
    /// The children that exist, oldest first.
    children: Vec<QueueId>,
    /// The children that have an application in or below them, by seniority.
    occupied_children: BTreeMap<usize, QueueId>,
    refresh: tree::Refresh,
    /// Its place among the dynamic queues, counted from 1, once it has been created.
    created: Option<u32>,
    applications: u32,
    order: siblings::Order,
    /// Whether its usage or demand has changed since its parent's order was last mended.
    has_moved: bool,
    /// Its place among its parent's children.
    seniority: usize,
    last_refusal: Option<skip::CachedRefusal>,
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
    refreshes: u64,
    /// Rises whenever a queue is added, or a share may have changed.
    tree_version: u64,
    accounts: Accounts,
    parallel: ParallelApps,
    /// Taken out for the length of a round.
    monitor: Option<Monitor>,
    /// The live containers in the queues' `killable`, with their places in Hadoop's order of ids.
    killable: BTreeMap<ContainerId, (AppId, u64)>,
    /// The same for reservations, which stay flagged when they are fulfilled.
    killable_reservations: BTreeSet<(AppId, u64)>,
    /// Kept only under asynchronous scheduling.
    thread: Option<asynchronous::Thread>,
    /// Kept only while someone asks why.
    notes: Option<Box<diagnostics::Notes>>,
}

impl CapacityScheduler {
    pub fn new(setup: Arc<Setup>) -> CapacityScheduler {
        CapacityScheduler {
            queues: Queue::all(&setup),
            refreshes: 0,
            tree_version: 0,
            created: Vec::new(),
            accounts: Accounts::default(),
            parallel: ParallelApps::default(),
            monitor: Some(Monitor::new(setup.preemption.clone())),
            killable: BTreeMap::new(),
            killable_reservations: BTreeSet::new(),
            thread: setup.scheduler.asynchronous_interval.map(asynchronous::Thread::new),
            notes: None,
            setup,
        }
    }

    /// Hadoop: `AbstractLeafQueue#addApplicationAttempt`.
    fn let_in(&mut self, cluster: &mut Cluster, app: AppId) {
        let queue = cluster.apps[app].queue;
        self.replay_skipped_calls(cluster, queue);
        self.queues[queue].leaf_mut().join_line(app);
        cluster.changes.in_books = true;
        // Only here does Hadoop wait for the cluster to have a node.
        if cluster.live_nodes > 0 {
            self.activate(cluster, queue);
        }
    }

    fn let_in_parked(&mut self, cluster: &mut Cluster) {
        while let Some(app) = self.parallel.admit_next(&self.setup) {
            cluster.has_let_in_a_parked_attempt = true;
            self.let_in(cluster, app);
        }
    }
}

impl Scheduler for CapacityScheduler {
    fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    fn admit(&mut self, cluster: &mut Cluster, queues: &QueueConfiguration, submission: &Submission) -> Admitted {
        let leaf = queues.place(&mut self.setup, submission, &|queue| self.queues[queue].created.is_some())?;
        self.make_books_for(leaf);
        self.take_in(cluster, leaf, submission)
    }

    fn normalize(&self, cluster: &Cluster, app: AppId, ask: &Ask) -> Result<Ask, String> {
        let record = &cluster.apps[app];
        let size = cluster.container_size(&self.setup, record.queue, ask.size)?;
        let labels = [ask.partition, record.submission.partition];
        let partition =
            (ask.location == Location::Any).then(|| self.partition_for(record.queue, labels)).transpose()?;
        Ok(Ask { size, partition, ..*ask })
    }

    /// Hadoop: `CapacityScheduler#addApplicationAttempt`.
    fn add_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        let (queue, submission) = (cluster.apps[app].queue, &cluster.apps[app].submission);
        let am = match submission.am {
            Some(size) => (size, self.setup.partition_of_request(queue, submission.am_labels())),
            // Hadoop charges an unmanaged AM one minimum allocation, though it has no container.
            None => (self.setup.scheduler.minimum_allocation, PartitionId::UNLABELLED),
        };
        let (account, _) = self.accounts.open(queue, &submission.user);
        self.queues[queue].leaf_mut().add_attempt(&cluster.apps[app], account, am, cluster.now);
        if self.parallel.arrive(&self.setup, (queue, Arc::clone(&submission.user)), app) {
            self.let_in(cluster, app);
        }
    }

    /// Hadoop: `AbstractLeafQueue#removeApplicationAttempt`.
    fn remove_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        self.count_demand(cluster, app);
        let (queue, user) = (cluster.apps[app].queue, Arc::clone(&cluster.apps[app].submission.user));
        self.note_leaf_changed(queue);
        self.replay_skipped_calls(cluster, queue);
        self.queues[queue].leaf_mut().remove_attempt(app);
        cluster.changes.note_books();
        self.activate(cluster, queue);
        self.parallel.leave(&self.setup, (queue, user), app);
        self.let_in_parked(cluster);
    }

    fn remove_app(&mut self, cluster: &mut Cluster, app: AppId) {
        let queue = cluster.apps[app].queue;
        self.edit_leaf(cluster, queue, |leaf| leaf.remove_app(app));
        self.count_application(queue, -1);
    }

    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, began: bool) {
        self.follow_partitions(cluster, app);
        self.follow_demand(cluster, app, began);
        let record = &cluster.apps[app];
        if self.setup.queues[record.queue].ordering_policy == OrderingPolicy::FairBySize && !record.awaits_am_container
        {
            self.queues[record.queue].leaf_mut().expect_new_rank(app);
        }
    }

    /// Hadoop: `AbstractLeafQueue#completedContainer`.
    fn container_ended(&mut self, cluster: &mut Cluster, grant: &Grant, began_asking: bool, given_back: bool) {
        if let Some(monitor) = &mut self.monitor {
            monitor.container_ended(grant, given_back);
        }
        let partition = cluster.nodes[grant.node].partition;
        if self.killable.remove(&grant.container).is_some() {
            self.up_from(cluster.apps[grant.app].queue, |queue| queue.parts[partition].killable -= grant.size);
        }
        self.charge(cluster, grant.app, partition, [Resource::ZERO - grant.size, Resource::ZERO]);
        if began_asking {
            self.follow_demand(cluster, grant.app, true);
        } else {
            self.count_demand(cluster, grant.app);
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

    /// Hadoop: `CapacityScheduler#allocateContainerOnSingleNode`.
    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) -> Offered {
        match cluster.nodes[node].reservation {
            _ if self.thread.is_some() => Offered::Inconclusive,
            Some(reservation) => self.retry_reservation(cluster, node, reservation),
            None if cluster.open_nodes.is_none() => self.offer_node(cluster, node),
            None => Offered::Inconclusive,
        }
    }

    fn place_all(&mut self, cluster: &mut Cluster) {
        if self.thread.is_some() { self.pass_until_settled(cluster) } else { self.serve_the_line(cluster) }
    }

    fn timer(&mut self, cluster: &mut Cluster) {
        self.count_retries(cluster);
    }

    fn place(&mut self, cluster: &mut Cluster, placement: Placement) -> bool {
        self.commit_planned(cluster, placement)
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        self.headroom_of(cluster, app)
    }

    fn cluster_resized(&mut self, cluster: &mut Cluster) {
        self.refresh_from(cluster, QueueId::ROOT);
    }

    /// A second pass can activate more, as the first has recounted the active users.
    /// Hadoop: `CapacityScheduler#updateNodeLabelsAndQueueResource`.
    fn labels_updated(&mut self, cluster: &mut Cluster, came: Option<NodeId>) {
        if let Some(node) = came.filter(|&node| cluster.nodes[node].reservation.is_some()) {
            self.cancel_reservation(cluster, node);
        }
        self.cluster_resized(cluster);
    }

    /// Hadoop: `CapacityScheduler#reinitialize`.
    fn reconfigure(&mut self, cluster: &mut Cluster, setup: Setup) {
        for id in setup.leaves() {
            self.replay_skipped_calls(cluster, id);
            self.queues[id].leaf_mut().reconfigure(&setup.queues[id], &cluster.apps);
        }
        self.queues.iter_mut().for_each(|queue| queue.refresh.families.clear());
        self.setup = Arc::new(setup);
        // Hadoop 3.3 first activates as if each leaf could reach the whole cluster: `LeafQueue#reinitialize`.
        if self.setup.hadoop == Release::V3_3 {
            for id in Arc::clone(&self.setup).leaves() {
                self.queues[id].leaf_mut().reach = cluster.calculator.total();
                self.activate(cluster, id);
            }
        }
        self.cluster_resized(cluster);
        self.let_in_parked(cluster);
    }

    fn monitor(&mut self, cluster: &mut Cluster, policy: Option<&mut dyn VictimPolicy>) -> Result<bool> {
        policy.map_or(Ok(false), |policy| self.preemption_round(cluster, policy))
    }

    fn mark(&self, container: ContainerId) -> Option<&Mark> {
        self.monitor.as_ref()?.mark(container)
    }

    fn follow_own_ranks(&mut self, cluster: &mut Cluster) {
        while let Some(app) = cluster.own.reranked.pop() {
            if let Some(record) = cluster.apps.get(app) {
                self.queues[record.queue].leaf_mut().follow_own_rank(app, record.own_rank);
                self.note_leaf_changed(record.queue);
            }
        }
    }

    fn outlook(&mut self, _: &Cluster) -> UseFor {
        let is_asked = self.queues[QueueId::ROOT].parts.iter().any(|part| !part.usage.pending.is_zero());
        if is_asked { UseFor::ANY_OPEN_NODE } else { UseFor::NoNode }
    }

    fn audit(&self, cluster: &Cluster) -> Result<()> {
        self.recount(cluster)
    }
}
