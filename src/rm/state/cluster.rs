//! The books that do not depend on the scheduler. Every change to them is announced in `changes`.

use super::orders::{Orders, PointReports};
use super::{
    App, Changes, Container, DrainKind, EndedAm, Level, Node, OpenNodes, OwnPolicies, Reservation, Unprompted,
};
use crate::model::bag::Bag;
use crate::model::calculator::Calculator;
use crate::model::constraints::{PlacementMode, Spot, TagCounts};
use crate::model::container_map::ContainerMap;
use crate::model::engine::Beats;
use crate::model::error::{Result, ensure};
use crate::model::ids::{AppId, AppMap, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Ask, Decision, Grant, HashOrder, JoiningNode, RequestKey, Submission};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::model::work::WorkCounts;
use std::sync::Arc;

/// A container or a reservation that the scheduler has settled on.
#[derive(Clone, Copy)]
pub struct Placement {
    pub app: AppId,
    pub key: RequestKey,
    pub node: NodeId,
    pub size: Resource,
    pub level: Level,
}

#[derive(Default)]
pub struct Cluster {
    pub now: Millis,
    pub calculator: Calculator,
    pub partition_totals: Vec<Resource>,
    /// By id, as far as the highest that has joined.
    pub nodes: Vec<Node>,
    /// The most nodes that the cluster may ever have. Counts of missed offers stop there, so that a heartbeat which
    /// would only raise them can be skipped. It takes part in no decision.
    pub max_nodes: u32,
    pub live_nodes: u32,
    /// The most of each resource that any one node has.
    pub largest_node: Resource,
    pub apps: AppMap<App>,
    pub containers: ContainerMap<Container>,
    /// Tags count for as long as their containers hold a node's space.
    pub tags: TagCounts,
    /// Whether any application so far has had a tag or a constraint.
    pub has_tags: bool,
    /// Kept only under global scheduling.
    pub open_nodes: Option<OpenNodes>,
    /// Kept only under asynchronous scheduling.
    pub unprompted: Option<Unprompted>,
    /// Made while handling the current message.
    pub decisions: Vec<Decision>,
    pub order: HashOrder,
    /// Later times at which the current message asks for a timer.
    pub timers: Vec<Millis>,
    /// AM containers that ended during this message. Their attempts end after it, as in Hadoop.
    pub ended_ams: Vec<EndedAm>,
    pub own: OwnPolicies,
    pub orders: Orders,
    pub points: PointReports,
    pub changes: Changes,
    pub work: WorkCounts,
    /// During a message, unless every heartbeat is delivered.
    pub beats: Option<Box<Beats>>,
    /// The total has changed during the current message.
    pub was_resized: bool,
    /// Whether the FairScheduler has ever put a reservation in the place of another, which Hadoop goes on counting.
    pub has_replaced_a_reservation: bool,
    /// Whether any attempt has waited behind `max_parallel_apps` and gone on, which Hadoop 3.3 counts twice.
    pub has_let_in_a_parked_attempt: bool,
    /// What each node lets a request ask for.
    largest_requests: Bag<Resource>,
    minimum_allocation: Resource,
    allow_zero: bool,
    last_container: u64,
}

impl Cluster {
    pub fn new(setup: &Setup) -> Cluster {
        let placement = &setup.scheduler.placement;
        Cluster {
            calculator: Calculator::new(setup.scheduled_dimensions(), Resource::ZERO),
            partition_totals: vec![Resource::ZERO; setup.partitions.len()],
            max_nodes: setup.max_nodes(),
            open_nodes: (placement.mode == PlacementMode::Global).then(|| OpenNodes::new(placement.node_order)),
            unprompted: setup.scheduler.asynchronous_interval.map(|_| Unprompted::default()),
            minimum_allocation: setup.scheduler.minimum_allocation,
            allow_zero: setup.scheduler.allow_zero,
            ..Cluster::default()
        }
    }

    /// A calculator that takes shares of this partition alone.
    pub fn calculator_of(&self, partition: PartitionId) -> Calculator {
        self.calculator.within(self.partition_totals[partition])
    }

    /// With those that have left, or have yet to join.
    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// No delay is longer than one offer from every node, so a count of missed offers stops just past that.
    pub fn max_opportunities(&self) -> u32 {
        self.max_nodes + 1
    }

    pub fn add_node(&mut self, &JoiningNode { node, rack, capacity, partition, io_bytes_per_second }: &JoiningNode) {
        self.nodes.resize_with(self.nodes.len().max(node.0 as usize + 1), Node::default);
        let earlier = std::mem::take(&mut self.nodes[node]);
        self.nodes[node] = Node { rack, partition, registered: capacity, io_bytes_per_second, ..earlier };
        self.live_nodes += 1;
        self.set_capacity(node, capacity);
    }

    /// The node is already empty.
    pub fn remove_node(&mut self, node: NodeId) {
        self.nodes[node].drain = None;
        self.nodes[node].registered = Resource::ZERO;
        self.nodes[node].is_silent = false;
        self.nodes[node].apps_run.clear();
        self.live_nodes -= 1;
        self.set_capacity(node, Resource::ZERO);
    }

    /// The node keeps its capacity until [`Cluster::set_capacity`].
    pub fn set_drain(&mut self, node: NodeId, drain: Option<DrainKind>) {
        self.nodes[node].drain = drain;
        self.follow_largest_request(node);
        self.node_changed(node);
    }

    /// Hadoop: `AbstractYarnScheduler#updateNodeResource`.
    pub fn set_capacity(&mut self, node: NodeId, capacity: Resource) {
        self.resize(node, capacity);
        self.follow_largest_request(node);
    }

    fn follow_largest_request(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let largest = node.largest_request();
        self.largest_requests.change(std::mem::replace(&mut node.counted_request, largest), -1);
        self.largest_requests.change(largest, 1);
        self.largest_node = self.largest_requests.values().copied().fold(Resource::ZERO, Resource::each_max);
    }

    fn resize(&mut self, id: NodeId, capacity: Resource) {
        let node = &mut self.nodes[id];
        let growth = capacity - node.capacity;
        node.capacity = capacity;
        node.free += growth;
        self.partition_totals[node.partition] += growth;
        self.calculator = self.calculator.within(self.calculator.total() + growth);
        self.was_resized = true;
        self.node_changed(id);
    }

    pub fn set_cooling(&mut self, node: NodeId, is_cooling: bool) {
        self.nodes[node].is_cooling = is_cooling;
        self.node_changed(node);
    }

    pub fn set_silent(&mut self, node: NodeId) {
        self.nodes[node].is_silent = true;
        self.node_changed(node);
    }

    pub fn set_earmarked(&mut self, node: NodeId, is_earmarked: bool) {
        if std::mem::replace(&mut self.nodes[node].is_earmarked, is_earmarked) != is_earmarked {
            self.node_changed(node);
        }
    }

    /// Whether every application that the node has reported has ended.
    /// Hadoop: `DecommissioningNodesWatcher#checkDecommissioningStatus`.
    pub fn has_outlived_its_apps(&mut self, node: NodeId) -> bool {
        let node = &mut self.nodes[node];
        while node.apps_run.pop_if(|&mut app| self.apps.get(app).is_none()).is_some() {}
        node.apps_run.is_empty()
    }

    /// In order of allocation, with those that have been killed and still hold their space.
    pub fn containers_on(&mut self, node: NodeId) -> Vec<ContainerId> {
        self.containers.on_node(node, |record| record.grant.node)
    }

    /// The size of the container that a request to this queue gets, or why Hadoop refuses it.
    /// Hadoop: `SchedulerUtils#validateResourceRequest`, `ClusterNodeTracker#getMaxAllowedAllocation`.
    pub fn container_size(&self, setup: &Setup, queue: QueueId, asked: Resource) -> Result<Resource, String> {
        let of_cluster = setup.scheduler.maximum_allocation;
        let configured = setup.queues[queue].maximum_allocation.map_or(of_cluster, |own| own.each_min(of_cluster));
        let maximum = match self.live_nodes {
            0 => configured,
            _ => configured.each_min(self.largest_node),
        };
        if asked.within(&maximum) {
            Ok(setup.scheduler.normalize(asked, maximum))
        } else if asked.within(&configured) {
            Err(format!("a request for {asked} is larger than any node, which have at most {maximum}"))
        } else {
            Err(format!("a request for {asked} is above the maximum allocation, {configured}"))
        }
    }

    /// Tells the container's AM, at its next heartbeat, that it is marked for preemption.
    pub fn warn(&mut self, container: ContainerId, reason: String, wait: Option<Millis>) {
        let record = self.containers.get_mut(&container).expect("a live container");
        record.warned.get_or_insert(self.now);
        let app = record.grant.app;
        self.apps[app].news.warned.push(container);
        self.changes.apps_with_news.push(app);
        self.decisions.push(Decision::Warned { container, reason: Some(reason), wait });
    }

    /// Whether any request could be placed on the node.
    pub fn has_room(&self, node: NodeId) -> bool {
        let record = &self.nodes[node];
        // Most nodes that are asked about are full.
        if record.room_mb() < self.minimum_allocation.memory_mb() && !self.allow_zero {
            return false;
        }
        let free = record.free_or_killable();
        let has_space = match self.calculator.dimensions() {
            _ if !self.allow_zero => self.calculator.fits(self.minimum_allocation, free),
            1 => true,
            _ => self.calculator.any_positive(free),
        };
        has_space && record.takes_containers()
    }

    /// Whether containers are placed as soon as anything changes, and not when nodes call in.
    pub fn waits_for_no_heartbeat(&self) -> bool {
        self.open_nodes.is_some() || self.unprompted.is_some()
    }

    /// Whether the node has room, and is promised to nobody.
    pub fn is_open(&self, node: NodeId) -> bool {
        !self.nodes[node].is_promised() && self.has_room(node)
    }

    fn node_changed(&mut self, node: NodeId) {
        self.wake(node);
        if self.open_nodes.is_some() {
            let Node { partition, free, .. } = self.nodes[node];
            let free_mb = self.is_open(node).then_some(free.memory_mb());
            if let Some(open_nodes) = &mut self.open_nodes {
                open_nodes.update(node, partition, free_mb);
            }
        }
        if self.unprompted.is_some() {
            let (is_open, is_reserved) = (self.is_open(node), self.nodes[node].reservation.is_some());
            if let Some(unprompted) = &mut self.unprompted {
                unprompted.note_node(node, is_open, is_reserved);
            }
        }
        self.changes.nodes.push(node);
        self.changes.note_books();
    }

    pub fn add_app(&mut self, submission: Submission, queue: QueueId, queue_path: Arc<str>) {
        self.has_tags |= submission.tagging.is_some();
        let app = submission.app;
        self.apps.insert(app, App { submission, queue, queue_path, submitted: self.now, ..App::default() });
        self.rerank(app);
    }

    /// Returns whether any key began to want containers.
    pub fn update_requests(&mut self, app: AppId, asks: &[Ask]) -> bool {
        let began = self.apps[app].requests.update(asks);
        self.rerank(app);
        self.wake_disturbed(app);
        self.changes.note_books();
        began
    }

    pub fn set_cap(&mut self, app: AppId, memory_mb: i64) {
        self.apps[app].cap_mb = Some(memory_mb);
        self.changes.note_books();
    }

    /// A container's node has reported it. Hadoop: `RMNodeImpl#handleContainerStatus`.
    pub fn note_report(&mut self, container: ContainerId, is_running: bool) {
        let Some(record) = self.containers.get_mut(&container) else { return };
        let Grant { node, app, .. } = record.grant;
        let was_reported = record.reported_running;
        record.reported_running |= is_running;
        // Only a drain reads which applications have run on a node.
        if was_reported || self.beats.as_ref().is_some_and(|beats| beats.nodes_are_steady) {
            return;
        }
        let apps_run = &mut self.nodes[node].apps_run;
        // Tidying only when the list is full keeps it short at a constant cost for each container.
        if apps_run.len() == apps_run.capacity() {
            apps_run.retain(|&app| self.apps.get(app).is_some());
            apps_run.sort_unstable();
            apps_run.dedup();
            apps_run.reserve(apps_run.len() + 8);
        }
        apps_run.push(app);
    }

    /// `sequence` is that of the reservation which this fulfils. Hadoop: `AppSchedulingInfo#allocate`.
    pub fn allocate(&mut self, Placement { app, key, node, size, level }: Placement, sequence: Option<u64>) {
        self.last_container += 1;
        let container = ContainerId(self.last_container);
        let owner = &mut self.apps[app];
        let is_am = std::mem::take(&mut owner.awaits_am_container);
        owner.has_had_a_container = true;
        let was_reserved = sequence.is_some();
        let sequence = sequence.unwrap_or_else(|| owner.take_sequence());
        let (queue, asked) = (owner.queue, owner.requests.key_mut(key).partition);
        let taken = owner.requests.take(key, level, node, self.nodes[node].rack);
        let subject = owner.submission.subject(key).cloned();
        if let Some(subject) = &subject {
            let spot = Spot { node, rack: self.nodes[node].rack };
            if subject.violations(&self.tags, spot).next().is_none() {
                owner.requests.key_mut(key).counters.soft_misses = 0;
            }
            self.tags.add(subject, spot, 1);
        }
        owner.used += size;
        owner.live.insert(key, sequence, container);
        if !is_am {
            owner.news.allocated.push(container);
            self.changes.apps_with_news.push(app);
        }
        let grant = Grant { container, app, node, size, key, is_am };
        let taken = (!is_am).then_some(taken);
        let record = Container {
            grant,
            queue,
            asked,
            allocated: self.now,
            warned: None,
            sequence,
            was_reserved,
            subject,
            taken,
            reported_running: false,
            killed: false,
        };
        self.containers.insert(container, record);
        self.nodes[node].free -= size;
        self.rerank(app);
        self.wake_disturbed(app);
        self.node_changed(node);
        self.decisions.push(Decision::Allocated(grant));
    }

    /// Hadoop: `SchedulerApplicationAttempt#reserve`.
    pub fn reserve(&mut self, Placement { app, key, node, size, .. }: Placement) {
        let owner = &mut self.apps[app];
        let sequence = owner.take_sequence();
        owner.reserved += size;
        owner.requests.reserve(key, node);
        let asked = owner.requests.key_mut(key).partition;
        self.forget_retries(app, key);
        self.nodes[node].reservation =
            Some(Reservation { app, key, size, sequence, made: self.now, asked, was_moved: false });
        self.wake_disturbed(app);
        self.node_changed(node);
        self.decisions.push(Decision::Reserved { app, node, size });
    }

    pub fn unreserve(&mut self, node: NodeId) -> Reservation {
        self.wake(node);
        let reservation = self.nodes[node].reservation.take().expect("a reserved node");
        let owner = &mut self.apps[reservation.app];
        owner.reserved -= reservation.size;
        owner.requests.unreserve(reservation.key, node);
        self.forget_retries(reservation.app, reservation.key);
        self.node_changed(node);
        self.decisions.push(Decision::Unreserved { node });
        reservation
    }

    /// Hadoop: `CapacityScheduler#moveReservedContainer`.
    pub fn move_reservation(&mut self, from: NodeId, to: NodeId) {
        self.wake(from);
        let reservation @ Reservation { app, key, size, .. } =
            self.nodes[from].reservation.take().expect("a reserved node");
        self.nodes[to].reservation = Some(Reservation { was_moved: true, ..reservation });
        let reserved = &mut self.apps[app].requests.key_mut(key).reservations;
        for node in reserved.iter_mut().filter(|node| **node == from) {
            *node = to;
        }
        self.node_changed(from);
        self.node_changed(to);
        self.decisions.extend([Decision::Unreserved { node: from }, Decision::Reserved { app, node: to, size }]);
    }

    /// Hadoop: `FiCaSchedulerNode#markContainerToKillable`.
    pub fn make_killable(&mut self, container: ContainerId) {
        let Grant { node, size, .. } = self.containers[&container].grant;
        if !self.nodes[node].killable.contains(&(container, size)) {
            self.nodes[node].killable.push((container, size));
        }
        self.node_changed(node);
    }

    pub fn live_container(&self, container: ContainerId) -> Option<&Container> {
        self.containers.get(&container).filter(|record| !record.killed)
    }

    /// Takes a live container off its application's books, and restores the request if the AM never had it.
    /// Returns whether that made a key want containers again.
    pub fn disown(&mut self, container: ContainerId) -> bool {
        let record = self.containers.get_mut(&container).expect("a live container");
        record.killed = true;
        let Grant { app, node, size, key, is_am, .. } = record.grant;
        let owner = &mut self.apps[app];
        owner.used -= size;
        owner.live.remove(key, record.sequence);
        if !is_am {
            owner.news.completed.push(container);
            self.changes.apps_with_ends.push(app);
        }
        let rack = self.nodes[node].rack;
        let began = record.taken.is_some_and(|taken| owner.requests.restore(key, taken, size, node, rack));
        self.rerank(app);
        self.wake_disturbed(app);
        self.changes.note_books();
        began
    }

    /// Gives a container's space back to its node.
    pub fn free(&mut self, container: ContainerId) {
        if let Some(Container { grant, subject, .. }) = self.containers.remove(&container) {
            if let Some(subject) = subject {
                self.tags.add(&subject, self.spot(grant.node), -1);
            }
            self.nodes[grant.node].free += grant.size;
            self.nodes[grant.node].killable.retain(|&(other, _)| other != container);
            self.node_changed(grant.node);
        }
    }

    pub fn audit(&self, allocated: &[Resource]) -> Result<()> {
        for (index, (node, &allocated)) in self.nodes.iter().zip(allocated).enumerate() {
            let booked = node.capacity - node.free;
            ensure!(booked == allocated, "node-{index} holds {allocated}, but the RM's books say {booked}");
        }
        ensure!(
            allocated.iter().skip(self.nodes.len()).all(Resource::is_zero),
            "a node that never joined holds something"
        );
        ensure!(self.containers.has_nodes_in_step(|record| record.grant.node), "a node's list lacks a container");
        for (id, app) in self.apps.iter() {
            let used: Resource = app.live.values().map(|container| self.containers[container].grant.size).sum();
            ensure!(used == app.used, "{id} holds {used}, but its books say {}", app.used);
            let nodes = app.reserved_nodes(&HashOrder::default());
            let reserved: Resource =
                nodes.iter().filter_map(|&node| self.nodes[node].reservation).map(|r| r.size).sum();
            ensure!(reserved == app.reserved, "{id} has reserved {reserved}, but its books say {}", app.reserved);
            ensure!(app.requests.is_in_step(), "the totals of {id}'s requests disagree with its keys");
        }
        Ok(())
    }
}
