//! Works out which heartbeats can change anything. Nothing here takes part in a decision.

use crate::model::engine::{Hints, NodeInterest};
use crate::model::ids::NodeId;

#[derive(Clone, Default)]
struct Watched {
    interest: NodeInterest,
    /// The epoch in which an offer of this node last changed nothing.
    quiet_in: u64,
}

pub struct Wakeups {
    pub hints: Hints,
    nodes: Vec<Watched>,
    open_nodes: usize,
    /// Rises with every change that an offer could notice.
    epoch: u64,
    quiet_nodes: usize,
}

impl Wakeups {
    pub fn new(nodes: usize) -> Wakeups {
        let nodes = vec![Watched::default(); nodes];
        Wakeups { hints: Hints::default(), nodes, open_nodes: 0, epoch: 1, quiet_nodes: 0 }
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Something that only the allocator reads has changed.
    pub fn offers_changed(&mut self) {
        self.epoch += 1;
        self.quiet_nodes = 0;
        self.hints.offers_matter = true;
    }

    /// Usage, demand or capacity has changed.
    pub fn books_changed(&mut self) {
        self.offers_changed();
        self.hints.monitor_matters = true;
    }

    pub fn set_interest(&mut self, node: NodeId, interest: NodeInterest) {
        let before = std::mem::replace(&mut self.nodes[node].interest, interest);
        if before != interest {
            self.open_nodes += usize::from(interest == NodeInterest::Open);
            self.open_nodes -= usize::from(before == NodeInterest::Open);
            self.hints.nodes.push((node, interest));
        }
    }

    /// An offer failed before anything looked at the node, so any other would fail in the same way.
    pub fn no_offer_can_succeed(&mut self) {
        self.hints.offers_matter = false;
    }

    /// An offer of this open node changed nothing. Once that is true of them all, offers can stop.
    pub fn offer_changed_nothing(&mut self, node: NodeId) {
        if std::mem::replace(&mut self.nodes[node].quiet_in, self.epoch) != self.epoch {
            self.quiet_nodes += 1;
        }
        if self.quiet_nodes >= self.open_nodes {
            self.hints.offers_matter = false;
        }
    }
}
