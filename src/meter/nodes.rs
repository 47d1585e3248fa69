//! The nodes' own books: the side of the ledger that knows nothing of what containers do.

use super::ledger::{Class, Ledger};
use crate::model::ids::NodeId;
use crate::model::resource::{Resource, ResourceTime};
use crate::model::time::Millis;

#[derive(Clone, Copy, Default)]
struct Node {
    /// Negative in a resource that the scheduler ignores and has overbooked.
    unallocated: Resource,
    reserved: Resource,
}

impl Node {
    fn reserved_idle(&self) -> Resource {
        self.unallocated.floored().each_min(self.reserved)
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
    capacity: Stock,
    free: Stock,
    reserved_idle: Stock,
}

impl Nodes {
    pub fn new(count: usize) -> Nodes {
        let (capacity, free, reserved_idle) = Default::default();
        Nodes { nodes: vec![Node::default(); count], capacity, free, reserved_idle }
    }

    pub fn capacity(&self) -> Resource {
        self.capacity.amount
    }

    pub fn join(&mut self, now: Millis, node: NodeId, capacity: Resource) {
        self.capacity.add(now, capacity);
        self.free(now, node, capacity);
    }

    pub fn allocate(&mut self, now: Millis, node: NodeId, size: Resource) {
        self.change(now, node, |node| node.unallocated -= size);
    }

    pub fn free(&mut self, now: Millis, node: NodeId, size: Resource) {
        self.change(now, node, |node| node.unallocated += size);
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
        self.free.add(now, node.unallocated - before.unallocated - newly_idle);
    }

    /// Books the space that nobody held, and returns the integral of the capacity.
    pub fn close(&self, end: Millis, ledger: &mut Ledger) -> ResourceTime {
        ledger.add(Class::Free, self.free.until(end));
        ledger.add(Class::ReservedIdle, self.reserved_idle.until(end));
        self.capacity.until(end)
    }
}
