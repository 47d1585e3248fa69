//! The books that do not depend on the scheduler: nodes, applications and containers.

use super::attempts::EndedAm;
use super::orders::Orders;
use super::placement::global::OpenNodes;
use super::points::Points;
use super::preemption::history::History;
use super::requests::{Level, RequestTable, Taken};
use super::wakeups::Wakeups;
use crate::model::calculator::Calculator;
use crate::model::constraints::{PlacementMode, Spot, Subject, TagCounts};
use crate::model::container_map::ContainerMap;
use crate::model::engine::NodeInterest;
use crate::model::error::{Result, ensure};
use crate::model::ids::{AppId, AppMap, ContainerId, NodeId, PartitionId, QueueId, RackId};
use crate::model::node_clock::BeatTime;
use crate::model::protocol::{Decision, Grant, HashOrder, JoiningNode, RequestKey, Submission, follow};
use crate::model::resource::Resource;
use crate::model::script::Action;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Node {
    pub rack: RackId,
    pub partition: PartitionId,
    /// Zero while the node is not part of the cluster.
    registered: Resource,
    /// The same, except that a draining node has only what it holds.
    pub capacity: Resource,
    pub free: Resource,
    pub reservation: Option<Reservation>,
    /// The regular heartbeat from which the retries of its reservation have been skipped.
    pub(super) asleep_since: Option<BeatTime>,
    /// Containers that lazy preemption will kill when their space is wanted. They stay listed until it is free.
    pub killable: Vec<(ContainerId, Resource)>,
    is_draining: bool,
    /// It has had too much IO, and takes nothing new for a while.
    is_cooling: bool,
    /// It has missed heartbeats, and is yet to expire.
    is_silent: bool,
    /// The FairScheduler keeps some of its space for an application that it preempted for.
    is_earmarked: bool,
    /// Applications that have run here, if it is ever to be drained. Some may have ended.
    guests: Option<Vec<AppId>>,
}

impl Node {
    pub fn is_registered(&self) -> bool {
        !self.registered.is_zero()
    }

    pub fn takes_containers(&self) -> bool {
        self.is_registered() && !self.is_draining && !self.is_cooling && !self.is_silent
    }

    pub fn killable_in(&self, order: &HashOrder) -> Vec<(ContainerId, Resource)> {
        let mut killable = self.killable.clone();
        follow(&order.containers, &mut killable, |&(container, _)| container);
        killable
    }

    pub fn room_mb(&self) -> i64 {
        self.free_or_killable().memory_mb()
    }

    pub fn free_or_killable(&self) -> Resource {
        self.killable.iter().fold(self.free, |room, &(_, size)| room + size)
    }
}

#[derive(Clone, Copy)]
pub struct Reservation {
    pub app: AppId,
    pub key: RequestKey,
    pub size: Resource,
    pub sequence: u64,
    pub made: Millis,
    /// The partition that was asked for, which is not the node's if it borrows.
    pub asked: PartitionId,
    pub was_moved: bool,
}

pub struct Container {
    pub grant: Grant,
    pub queue: QueueId,
    /// The partition that was asked for, which is not the node's if it borrows.
    pub asked: PartitionId,
    pub allocated: Millis,
    /// When a preemption round first warned it.
    pub warned: Option<Millis>,
    /// Its place among the attempt's containers. One that was reserved has the place of its reservation.
    pub sequence: u64,
    pub was_reserved: bool,
    pub subject: Option<Arc<Subject>>,
    /// Until the AM has it, its death restores the request.
    pub taken: Option<Taken>,
    pub reported_running: bool,
    /// Off the application's books, and on the node's until the node reports its end.
    pub killed: bool,
}

pub struct App {
    pub submission: Submission,
    pub queue: QueueId,
    /// Lost AMs that count towards `max_attempts`.
    pub failures: u32,
    pub unregistered: bool,
    /// Its lifetime is over.
    pub expired: bool,
    pub requests: RequestTable,
    pub used: Resource,
    pub reserved: Resource,
    /// The last is the first victim.
    pub live: BTreeMap<(RequestKey, u64), ContainerId>,
    pub next_sequence: u64,
    pub awaits_am_container: bool,
    /// The most memory that an operator lets it hold.
    pub cap_mb: Option<i64>,
    pub news: News,
    pub history: Vec<History>,
}

/// What an AM will hear at its next heartbeat.
#[derive(Default)]
pub struct News {
    pub allocated: Vec<ContainerId>,
    pub completed: Vec<ContainerId>,
    pub warned: Vec<ContainerId>,
    pub ordered: Vec<ContainerId>,
}

impl App {
    pub fn new(submission: Submission, queue: QueueId) -> App {
        App {
            submission,
            queue,
            failures: 0,
            unregistered: false,
            expired: false,
            requests: RequestTable::default(),
            used: Resource::ZERO,
            reserved: Resource::ZERO,
            live: BTreeMap::new(),
            next_sequence: 0,
            awaits_am_container: false,
            cap_mb: None,
            news: News::default(),
            history: Vec::new(),
        }
    }

    /// What it wants and may have.
    pub fn pending(&self) -> Resource {
        self.cap_mb
            .map_or(self.requests.pending(), |cap| self.requests.pending_within(None, cap - self.used.memory_mb()))
    }

    pub fn pending_in(&self, partition: PartitionId) -> Resource {
        match *self.requests.partitions() {
            [only] if only == partition => self.pending(),
            ref asked if !asked.contains(&partition) => Resource::ZERO,
            _ => self.requests.pending_within(Some(partition), self.cap_mb.unwrap_or(i64::MAX) - self.used.memory_mb()),
        }
    }

    /// What an operator's cap leaves for more containers.
    pub fn room_under_cap_mb(&self) -> i64 {
        self.cap_mb.map_or(i64::MAX, |cap| (cap - (self.used + self.reserved).memory_mb()).max(0))
    }

    fn take_sequence(&mut self) -> u64 {
        self.next_sequence += 1;
        self.next_sequence
    }

    pub fn reserved_nodes(&self, order: &HashOrder) -> Vec<NodeId> {
        let mut nodes: Vec<NodeId> = self.requests.keys().iter().flat_map(|key| &key.reservations).copied().collect();
        follow(&order.reservations, &mut nodes, |&node| node);
        nodes
    }
}

/// A container or a reservation that the scheduler has settled on.
#[derive(Clone, Copy)]
pub struct Placement {
    pub app: AppId,
    pub key: RequestKey,
    pub node: NodeId,
    pub size: Resource,
    pub level: Level,
}

pub struct Cluster {
    pub now: Millis,
    pub calculator: Calculator,
    pub partition_totals: Vec<Resource>,
    pub nodes: Vec<Node>,
    pub live_nodes: u32,
    /// The most of each resource that any one node has.
    pub largest_node: Resource,
    pub apps: AppMap<App>,
    pub containers: ContainerMap<Container>,
    /// They count for as long as their containers hold a node's space.
    pub tags: TagCounts,
    /// Kept only under global scheduling.
    pub open_nodes: Option<OpenNodes>,
    /// Made while handling the current message.
    pub decisions: Vec<Decision>,
    pub order: HashOrder,
    /// Later times at which the current message asks for a timer.
    pub timers: Vec<Millis>,
    /// AM containers that ended during this message. Their attempts end after it, as in Hadoop.
    pub ended_ams: Vec<EndedAm>,
    pub orders: Orders,
    pub points: Points,
    pub wakeups: Wakeups,
    /// The total has changed during the current message.
    pub was_resized: bool,
    minimum_allocation: Resource,
    allow_zero: bool,
    last_container: u64,
}

impl Cluster {
    pub fn new(setup: &Setup) -> Cluster {
        let mut nodes = vec![Node::default(); setup.nodes.len()];
        for event in &setup.events {
            if let Action::Drain { nodes: drained, .. } = &event.action {
                drained.iter().for_each(|&node| nodes[node].guests = Some(Vec::new()));
            }
        }
        let placement = &setup.scheduler.placement;
        Cluster {
            now: 0,
            calculator: Calculator::new(setup.scheduled_dimensions(), Resource::ZERO),
            partition_totals: vec![Resource::ZERO; setup.partitions.len()],
            nodes,
            live_nodes: 0,
            largest_node: Resource::ZERO,
            apps: AppMap::default(),
            containers: ContainerMap::default(),
            tags: TagCounts::default(),
            open_nodes: (placement.mode == PlacementMode::Global)
                .then(|| OpenNodes::new(placement.node_order, setup.nodes.len())),
            decisions: Vec::new(),
            order: HashOrder::default(),
            timers: Vec::new(),
            ended_ams: Vec::new(),
            orders: Orders::default(),
            points: Points::default(),
            wakeups: Wakeups::new(setup.nodes.len()),
            was_resized: false,
            minimum_allocation: setup.scheduler.minimum_allocation,
            allow_zero: setup.scheduler.allow_zero,
            last_container: 0,
        }
    }

    /// It takes shares of that partition alone.
    pub fn calculator_of(&self, partition: PartitionId) -> Calculator {
        self.calculator.within(self.partition_totals[partition])
    }

    pub fn add_node(&mut self, &JoiningNode { node, rack, capacity, partition }: &JoiningNode) {
        self.nodes[node].partition = partition;
        (self.nodes[node].rack, self.nodes[node].registered) = (rack, capacity);
        self.live_nodes += 1;
        self.largest_node = self.largest_node.each_max(capacity);
        self.set_draining(node, false);
    }

    /// The node is already empty.
    pub fn remove_node(&mut self, node: NodeId) {
        (self.nodes[node].registered, self.nodes[node].is_silent) = (Resource::ZERO, false);
        self.nodes[node].guests.iter_mut().for_each(Vec::clear);
        self.live_nodes -= 1;
        self.largest_node = self.nodes.iter().fold(Resource::ZERO, |largest, node| largest.each_max(node.registered));
        self.set_draining(node, false);
    }

    /// Also brings the node's capacity and the cluster's total up to date.
    pub fn set_draining(&mut self, id: NodeId, is_draining: bool) {
        let node = &mut self.nodes[id];
        let growth = if is_draining { Resource::ZERO - node.free } else { node.registered - node.capacity };
        node.is_draining = is_draining;
        node.capacity += growth;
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

    /// Whether the node is empty, and every application that ran there has ended.
    pub fn is_done_with(&mut self, node: NodeId) -> bool {
        let node = &mut self.nodes[node];
        let guests = node.guests.get_or_insert_default();
        while guests.pop_if(|&mut app| self.apps.get(app).is_none()).is_some() {}
        guests.is_empty() && node.capacity == node.free
    }

    /// Those that have been killed included, in order of allocation.
    pub fn containers_on(&self, node: NodeId) -> Vec<ContainerId> {
        let on_node = self.containers.values().filter(|record| record.grant.node == node);
        let mut containers: Vec<ContainerId> = on_node.map(|record| record.grant.container).collect();
        containers.sort();
        containers
    }

    /// The size of the container that a request to this queue gets, or why Hadoop refuses it.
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
        self.wakeups.hints.apps.push(app);
        self.decisions.push(Decision::Warned { container, reason: Some(reason), wait });
    }

    /// Whether any request could be placed there.
    pub fn has_room(&self, node: NodeId) -> bool {
        let free = self.nodes[node].free_or_killable();
        let has_space = match self.calculator.dimensions() {
            _ if !self.allow_zero => self.calculator.fits(self.minimum_allocation, free),
            1 => true,
            _ => self.calculator.any_positive(free),
        };
        has_space && self.nodes[node].takes_containers()
    }

    /// Whether it has room, and is promised to nobody.
    pub fn is_open(&self, node: NodeId) -> bool {
        self.nodes[node].reservation.is_none() && !self.nodes[node].is_earmarked && self.has_room(node)
    }

    fn node_changed(&mut self, node: NodeId) {
        self.wake(node);
        let interest = match self.nodes[node].reservation {
            Some(_) => NodeInterest::Always,
            None if self.nodes[node].is_earmarked => NodeInterest::Always,
            None if self.has_room(node) => NodeInterest::Open { room_mb: self.nodes[node].room_mb() },
            None if self.nodes[node].is_registered() => NodeInterest::Full,
            None => NodeInterest::Never,
        };
        if let Some(open_nodes) = &mut self.open_nodes {
            let Node { partition, free, .. } = self.nodes[node];
            open_nodes.update(
                node,
                partition,
                matches!(interest, NodeInterest::Open { .. }).then_some(free.memory_mb()),
            );
        }
        self.wakeups.set_interest(node, interest);
        self.wakeups.books_changed();
    }

    /// `sequence` is that of the reservation which this fulfils.
    pub fn allocate(&mut self, Placement { app, key, node, size, level }: Placement, sequence: Option<u64>) {
        self.last_container += 1;
        let container = ContainerId(self.last_container);
        let owner = &mut self.apps[app];
        let is_am = std::mem::take(&mut owner.awaits_am_container);
        let was_reserved = sequence.is_some();
        let sequence = sequence.unwrap_or_else(|| owner.take_sequence());
        let (queue, asked) = (owner.queue, owner.requests.key_mut(key).partition);
        let taken = owner.requests.take(key, level, node, self.nodes[node].rack);
        let subject = owner.submission.subject(key).cloned();
        if let Some(subject) = &subject {
            let spot = Spot { node, rack: self.nodes[node].rack };
            if subject.violations(&self.tags, spot).next().is_none() {
                owner.requests.key_mut(key).soft_misses = 0;
            }
            self.tags.add(subject, spot, 1);
        }
        owner.used += size;
        owner.live.insert((key, sequence), container);
        if !is_am {
            owner.news.allocated.push(container);
            self.wakeups.hints.apps.push(app);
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
        if let Some(guests) = self.nodes[node].guests.as_mut().filter(|guests| guests.last() != Some(&app)) {
            guests.push(app);
        }
        self.node_changed(node);
        self.decisions.push(Decision::Allocated(grant));
    }

    pub fn reserve(&mut self, Placement { app, key, node, size, .. }: Placement) {
        let owner = &mut self.apps[app];
        let sequence = owner.take_sequence();
        owner.reserved += size;
        let requests = owner.requests.key_mut(key);
        requests.reservations.push(node);
        requests.forget_retries(self.wakeups.next_beat());
        self.nodes[node].reservation =
            Some(Reservation { app, key, size, sequence, made: self.now, asked: requests.partition, was_moved: false });
        self.node_changed(node);
        self.decisions.push(Decision::Reserved { app, node, size });
    }

    pub fn unreserve(&mut self, node: NodeId) -> Reservation {
        self.wake(node);
        let reservation = self.nodes[node].reservation.take().expect("a reserved node");
        let owner = &mut self.apps[reservation.app];
        owner.reserved -= reservation.size;
        let requests = owner.requests.key_mut(reservation.key);
        requests.reservations.retain(|&reserved| reserved != node);
        requests.forget_retries(self.wakeups.next_beat());
        self.node_changed(node);
        self.decisions.push(Decision::Unreserved { node });
        reservation
    }

    pub fn move_reservation(&mut self, from: NodeId, to: NodeId) {
        self.wake(from);
        let reservation @ Reservation { app, key, size, .. } =
            self.nodes[from].reservation.take().expect("a reserved node");
        self.nodes[to].reservation = Some(Reservation { was_moved: true, ..reservation });
        let reserved = &mut self.apps[app].requests.key_mut(key).reservations;
        reserved.iter_mut().filter(|node| **node == from).for_each(|node| *node = to);
        [from, to].into_iter().for_each(|node| self.node_changed(node));
        self.decisions.extend([Decision::Unreserved { node: from }, Decision::Reserved { app, node: to, size }]);
    }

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
        owner.live.remove(&(key, record.sequence));
        if !is_am {
            owner.news.completed.push(container);
            self.wakeups.hints.apps.push(app);
        }
        self.wakeups.books_changed();
        record.taken.is_some_and(|taken| owner.requests.restore(key, taken, size, node, self.nodes[node].rack))
    }

    /// Gives a container's space back to its node.
    pub fn free(&mut self, container: ContainerId) {
        if let Some(Container { grant, subject, .. }) = self.containers.remove(&container) {
            let spot = self.spot(grant.node);
            subject.inspect(|subject| self.tags.add(subject, spot, -1));
            self.nodes[grant.node].free += grant.size;
            self.nodes[grant.node].killable.retain(|&(other, _)| other != container);
            if self.nodes[grant.node].is_draining {
                self.set_draining(grant.node, true)
            } else {
                self.node_changed(grant.node)
            }
        }
    }

    pub fn audit(&self, allocated: &[Resource]) -> Result<()> {
        for (index, (node, &allocated)) in self.nodes.iter().zip(allocated).enumerate() {
            let booked = node.capacity - node.free;
            ensure!(booked == allocated, "node-{index} holds {allocated}, but the RM's books say {booked}");
        }
        for (id, app) in self.apps.iter() {
            let used: Resource = app.live.values().map(|container| self.containers[container].grant.size).sum();
            ensure!(used == app.used, "{id} holds {used}, but its books say {}", app.used);
            let nodes = app.reserved_nodes(&HashOrder::default());
            let reserved: Resource =
                nodes.iter().filter_map(|&node| self.nodes[node].reservation).map(|r| r.size).sum();
            ensure!(reserved == app.reserved, "{id} has reserved {reserved}, but its books say {}", app.reserved);
        }
        Ok(())
    }
}
