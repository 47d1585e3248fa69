//! The nodes that have room and are promised to nobody, in the order in which global scheduling tries them.

use crate::model::constraints::NodeOrder;
use crate::model::ids::{NodeId, PartitionId};
use std::collections::BTreeSet;

/// A node's partition, its rank there, and the node.
type Ranked = (PartitionId, i64, NodeId);

pub struct OpenNodes {
    pub order: NodeOrder,
    /// The best first, in each partition.
    ranked: BTreeSet<Ranked>,
    /// By node.
    entries: Vec<Option<Ranked>>,
}

impl OpenNodes {
    pub fn new(order: NodeOrder) -> OpenNodes {
        OpenNodes { order, ranked: BTreeSet::new(), entries: Vec::new() }
    }

    /// `free_mb` is `None` for a node that is not open.
    pub fn update(&mut self, node: NodeId, partition: PartitionId, free_mb: Option<i64>) {
        self.entries.resize(self.entries.len().max(node.0 as usize + 1), None);
        let entry = free_mb.map(|free_mb| (partition, self.order.rank(free_mb), node));
        if let Some(old) = std::mem::replace(&mut self.entries[node], entry) {
            self.ranked.remove(&old);
        }
        self.ranked.extend(entry);
    }

    pub fn entry_of(&self, node: NodeId) -> Option<Ranked> {
        self.entries.get(node.0 as usize).copied().flatten()
    }

    /// The best first.
    pub fn with_room(&self, partition: PartitionId, memory_mb: i64) -> impl DoubleEndedIterator<Item = NodeId> {
        let [first, last] = match self.order {
            NodeOrder::Spread => [i64::MIN, -memory_mb],
            NodeOrder::Pack => [memory_mb, i64::MAX],
        };
        self.ranked.range((partition, first, NodeId(0))..=(partition, last, NodeId(u32::MAX))).map(|entry| entry.2)
    }
}
