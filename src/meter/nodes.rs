//! The nodes' own books: the side of the ledger that knows nothing of what containers do.

use super::ledger::{Class, Ledger};
use crate::model::ids::{NodeId, PartitionId};
use crate::model::resource::{Resource, ResourceTime};
use crate::model::settings::Setup;
use crate::model::time::Millis;

#[derive(Clone, Copy, Default)]
struct Node {
    partition: PartitionId,
    /// `None` while it is absent or draining, when its capacity is what it holds.
    offered: Option<Resource>,
    allocated: Resource,
    reserved: Resource,
    /// Until it is empty.
    draining_since: Option<Millis>,
}

impl Node {
    fn capacity(&self) -> Resource {
        self.offered.unwrap_or(self.allocated)
    }

    /// Negative in a resource that the scheduler ignores, and while a lazy kill's victim is on its way out.
    fn unallocated(&self) -> Resource {
        self.capacity() - self.allocated
    }

    fn reserved_idle(&self) -> Resource {
        self.unallocated().floored().each_min(self.reserved)
    }
}

/// An amount and its integral over time.
#[derive(Default)]
struct Stock {
    amount: Resource,
    since: Millis,
    integral: ResourceTime,
}

impl Stock {
    fn add(&mut self, now: Millis, change: Resource) {
        if !change.is_zero() {
            (self.integral, self.since) = (self.until(now), now);
            self.amount += change;
        }
    }

    fn until(&self, now: Millis) -> ResourceTime {
        let mut integral = self.integral;
        integral += ResourceTime::of(self.amount, now - self.since);
        integral
    }
}

pub struct Nodes {
    nodes: Vec<Node>,
    /// By partition.
    pub capacities: Vec<Resource>,
    capacity: Stock,
    free: Stock,
    reserved_idle: Stock,
    /// The longest that a draining node took to be empty.
    pub longest_drain: Option<Millis>,
}

impl Nodes {
    pub fn new(setup: &Setup) -> Nodes {
        let (capacity, free, reserved_idle) = Default::default();
        let nodes = setup.nodes.iter().map(|node| Node { partition: node.partition, ..Node::default() });
        let capacities = vec![Resource::ZERO; setup.partitions.len()];
        Nodes { nodes: nodes.collect(), capacities, capacity, free, reserved_idle, longest_drain: None }
    }

    pub fn partition(&self, node: NodeId) -> PartitionId {
        self.nodes[node].partition
    }

    pub fn join(&mut self, now: Millis, node: NodeId, capacity: Resource) {
        self.change(now, node, |node| (node.offered, node.draining_since) = (Some(capacity), None));
    }

    pub fn drain(&mut self, now: Millis, node: NodeId) {
        self.change(now, node, |node| (node.offered, node.draining_since) = (None, node.draining_since.or(Some(now))));
    }

    pub fn leave(&mut self, now: Millis, node: NodeId) {
        self.change(now, node, |node| node.offered = None);
    }

    pub fn allocate(&mut self, now: Millis, node: NodeId, size: Resource) {
        self.change(now, node, |node| node.allocated += size);
    }

    pub fn free(&mut self, now: Millis, node: NodeId, size: Resource) {
        self.change(now, node, |node| node.allocated -= size);
    }

    /// Replaces the node's reservation; zero cancels it.
    pub fn reserve(&mut self, now: Millis, node: NodeId, size: Resource) {
        self.change(now, node, |node| node.reserved = size);
    }

    fn change(&mut self, now: Millis, node: NodeId, change: impl FnOnce(&mut Node)) {
        let node = &mut self.nodes[node];
        let before = *node;
        change(node);
        let newly_idle = node.reserved_idle() - before.reserved_idle();
        self.reserved_idle.add(now, newly_idle);
        self.free.add(now, node.unallocated() - before.unallocated() - newly_idle);
        if node.offered != before.offered || node.offered.is_none() {
            self.capacity.add(now, node.capacity() - before.capacity());
            self.capacities[node.partition] += node.capacity() - before.capacity();
        }
        if let Some(since) = node.draining_since.take_if(|_| node.allocated.is_zero()) {
            self.longest_drain = self.longest_drain.max(Some(now - since));
        }
    }

    /// Books the space that nobody held, and returns the integral of the capacity.
    pub fn close(&mut self, end: Millis, ledger: &mut Ledger) -> ResourceTime {
        let still_draining = self.nodes.iter().filter_map(|node| Some(end - node.draining_since?));
        self.longest_drain = self.longest_drain.max(still_draining.max());
        self.book(end, ledger)
    }

    /// The same, in the course of the run.
    pub fn book(&self, end: Millis, ledger: &mut Ledger) -> ResourceTime {
        ledger.add(Class::Free, self.free.until(end));
        ledger.add(Class::ReservedIdle, self.reserved_idle.until(end));
        self.capacity.until(end)
    }
}
