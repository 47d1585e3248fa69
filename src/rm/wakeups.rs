//! Works out which heartbeats can change anything. Nothing here takes part in a decision.

use crate::model::engine::{Hints, NodeInterest};
use crate::model::ids::NodeId;
use crate::model::node_clock::BeatTime;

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
    full_nodes: usize,
    /// Rises with every change that an offer could notice.
    epoch: u64,
    /// Of the open ones, and of the full ones.
    quiet_nodes: usize,
    quiet_full_nodes: usize,
}

impl Wakeups {
    pub fn new(nodes: usize) -> Wakeups {
        let nodes = vec![Watched::default(); nodes];
        Wakeups {
            hints: Hints::default(),
            nodes,
            open_nodes: 0,
            full_nodes: 0,
            epoch: 1,
            quiet_nodes: 0,
            quiet_full_nodes: 0,
        }
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The first regular heartbeat of any node that is not over yet.
    pub fn next_beat(&self) -> BeatTime {
        self.hints.beats.as_ref().map_or(BeatTime::default(), |beats| beats.under_way.start)
    }

    /// Something that only the allocator reads has changed.
    pub fn offers_changed(&mut self) {
        self.epoch += 1;
        (self.quiet_nodes, self.quiet_full_nodes) = (0, 0);
        self.hints.least_useful_mb = Some(0);
    }

    /// Usage, demand or capacity has changed.
    pub fn books_changed(&mut self) {
        self.offers_changed();
        self.hints.monitor_matters = true;
    }

    pub fn set_interest(&mut self, node: NodeId, interest: NodeInterest) {
        let before = std::mem::replace(&mut self.nodes[node].interest, interest);
        if before != interest {
            self.open_nodes += usize::from(matches!(interest, NodeInterest::Open { .. }));
            self.open_nodes -= usize::from(matches!(before, NodeInterest::Open { .. }));
            self.full_nodes += usize::from(interest == NodeInterest::Full);
            self.full_nodes -= usize::from(before == NodeInterest::Full);
            self.hints.nodes.push_back((node, interest));
        }
    }

    /// An offer failed before anything looked at the node, so any other would fail in the same way.
    pub fn no_offer_can_succeed(&mut self) {
        self.hints.least_useful_mb = None;
    }

    /// An offer failed as that of any node with less than this much room would.
    pub fn offers_need(&mut self, node: NodeId, room_mb: i64) {
        // Once nodes are being counted off, the count has to reach them all.
        match self.quiet_nodes {
            0 => self.hints.least_useful_mb = self.hints.least_useful_mb.map(|least| least.max(room_mb)),
            _ => self.offer_changed_nothing(node),
        }
    }

    /// A node that is reserved or earmarked does not count: it has every heartbeat that could matter.
    pub fn full_offer_changed_nothing(&mut self, node: NodeId) {
        let node = &mut self.nodes[node];
        if node.interest == NodeInterest::Full && std::mem::replace(&mut node.quiet_in, self.epoch) != self.epoch {
            self.quiet_full_nodes += 1;
        }
    }

    pub fn all_full_nodes_are_quiet(&self) -> bool {
        self.quiet_full_nodes == self.full_nodes
    }

    /// An offer of this open node changed nothing. Once that is true of them all, offers can stop.
    pub fn offer_changed_nothing(&mut self, node: NodeId) {
        if std::mem::replace(&mut self.nodes[node].quiet_in, self.epoch) != self.epoch {
            self.quiet_nodes += 1;
        }
        self.hints.least_useful_mb = self.hints.least_useful_mb.and((self.quiet_nodes < self.open_nodes).then_some(0));
    }
}
