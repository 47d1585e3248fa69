//! The IO that containers do on nodes whose bandwidth is limited.

use crate::model::ids::{ContainerId, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Disks {
    /// Each container's IO, in bytes a second.
    rates: FxHashMap<NodeId, BTreeMap<ContainerId, u64>>,
    /// Nodes whose containers do not know the new pace yet.
    changed: BTreeSet<NodeId>,
    /// Nodes whose rates have changed since their last heartbeat.
    unreported: FxHashSet<NodeId>,
}

impl Disks {
    pub fn change(&mut self, node: NodeId, container: ContainerId, change: i64) {
        let rates = self.rates.entry(node).or_default();
        let rate = rates.remove(&container).unwrap_or(0).saturating_add_signed(change);
        if rate > 0 {
            rates.insert(container, rate);
        }
        self.changed.insert(node);
        self.unreported.insert(node);
    }

    pub fn next_changed(&mut self) -> Option<NodeId> {
        self.changed.pop_first()
    }

    pub fn rates(&self, node: NodeId) -> Vec<(ContainerId, u64)> {
        self.rates.get(&node).into_iter().flatten().map(|(&container, &rate)| (container, rate)).collect()
    }

    /// The rates for a heartbeat, if they have changed since the last.
    pub fn report(&mut self, node: NodeId) -> Option<Vec<(ContainerId, u64)>> {
        self.unreported.remove(&node).then(|| self.rates(node))
    }
}
