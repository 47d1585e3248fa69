//! The nodes' own books: the side of the ledger that knows nothing of what containers do.

use super::gauges::Integral;
use super::ledger::{Class, Ledger};
use crate::model::calculator::Calculator;
use crate::model::constraints::PlacementSettings;
use crate::model::fleet::NodeSpec;
use crate::model::ids::{NodeId, PartitionId};
use crate::model::resource::{DIMENSIONS, Resource, ResourceTime};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use itertools::Itertools;

#[derive(Clone, Copy, Default)]
struct Node {
    partition: PartitionId,
    /// `None` while the node is absent or draining. Its capacity is then what it holds.
    offered: Option<Resource>,
    allocated: Resource,
    reserved: Resource,
    /// Cleared once the node is empty.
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

    fn free_mb(&self) -> i64 {
        self.unallocated().memory_mb().max(0)
    }

    /// All the free memory if it is too little for general use, and otherwise none.
    fn fragment_mb(&self, calculator: &Calculator, settings: &PlacementSettings) -> i64 {
        if calculator.fits(settings.ample(self.capacity()), self.unallocated()) { 0 } else { self.free_mb() }
    }

    fn reserved_idle(&self) -> Resource {
        if self.reserved.is_zero() { Resource::ZERO } else { self.unallocated().floored().each_min(self.reserved) }
    }
}

/// An amount of each resource, and its integral over time.
#[derive(Default)]
struct Stock([Integral; DIMENSIONS]);

impl Stock {
    fn add(&mut self, now: Millis, change: Resource) {
        for (integral, change) in self.0.iter_mut().zip(change.0).filter(|&(_, change)| change != 0) {
            integral.add(now, change);
        }
    }

    fn until(&self, now: Millis) -> ResourceTime {
        ResourceTime(self.0.map(|integral| integral.until(now)))
    }
}

pub struct Nodes {
    calculator: Calculator,
    placement: PlacementSettings,
    /// Free memory, and the part of it that lies in fragments.
    free_mb: Integral,
    fragments_mb: Integral,
    /// By id, as far as the highest that has joined.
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
        Nodes {
            calculator: Calculator::new(setup.scheduled_dimensions(), Resource::ZERO),
            placement: setup.scheduler.placement,
            free_mb: Integral::default(),
            fragments_mb: Integral::default(),
            nodes: Vec::new(),
            capacities: vec![Resource::ZERO; setup.partitions.len()],
            capacity: Stock::default(),
            free: Stock::default(),
            reserved_idle: Stock::default(),
            longest_drain: None,
        }
    }

    pub fn partition(&self, node: NodeId) -> PartitionId {
        self.nodes[node].partition
    }

    pub fn is_draining(&self, node: NodeId) -> bool {
        self.nodes.get(node.0 as usize).is_some_and(|node| node.draining_since.is_some())
    }

    pub fn join(&mut self, now: Millis, node: NodeId, &NodeSpec { capacity, partition, .. }: &NodeSpec) {
        self.nodes.resize_with(self.nodes.len().max(node.0 as usize + 1), Node::default);
        (self.nodes[node].partition, self.nodes[node].draining_since) = (partition, None);
        self.change(now, node, |node| node.offered = Some(capacity));
    }

    pub fn drain(&mut self, now: Millis, node: NodeId) {
        self.nodes[node].draining_since.get_or_insert(now);
        self.leave(now, node);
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
        let fragment_mb = |node: &Node| node.fragment_mb(&self.calculator, &self.placement);
        self.fragments_mb.add(now, fragment_mb(node) - fragment_mb(&before));
        self.free_mb.add(now, node.free_mb() - before.free_mb());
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

    pub fn fragmentation(&self, now: Millis) -> Option<f64> {
        super::ratio(self.fragments_mb.until(now), self.free_mb.until(now))
    }

    pub fn restart_figures(&mut self, now: Millis) {
        self.longest_drain = None;
        self.free_mb.restart(now);
        self.fragments_mb.restart(now);
    }

    /// The nodes that are large enough for a container, and those of them that have room for it.
    pub fn able_to_hold(&self, size: Resource) -> (Vec<NodeId>, Vec<NodeId>) {
        let with = |room: fn(&Node) -> Resource| {
            let fits = |node: &Node| node.offered.is_some() && self.calculator.fits(size, room(node));
            self.nodes.iter().positions(fits).map(|index| NodeId(index as u32)).collect()
        };
        (with(Node::capacity), with(Node::unallocated))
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
