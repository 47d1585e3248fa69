//! Works out which heartbeats can change anything, so that the simulation may skip the rest.
//!
//! Nothing here takes part in a decision. It reads two things: the changes that the state has announced, and the
//! refusals that offers end in. After a change, any node with room may matter. Each refusal then says which nodes would
//! fare no better, and once none would, heartbeats stop until the next change.

use super::state::{Cluster, Offered, UseFor};
use crate::model::engine::{Hints, NodeInterest};
use crate::model::ids::NodeId;
use std::cmp::Reverse;

#[derive(Clone, Default)]
struct Watched {
    interest: NodeInterest,
    /// The version of the state in which the node was last refused.
    refused_in: Option<u64>,
}

/// Of the open nodes, or of the full ones.
#[derive(Default)]
struct Count {
    nodes: usize,
    /// How many of them have been refused since the last change.
    refused: usize,
}

#[derive(Default)]
pub struct Wakeups {
    pub hints: Hints,
    nodes: Vec<Watched>,
    open: Count,
    full: Count,
    /// The version of the state that the hints are for.
    version: u64,
    /// What the last refusal in that version said.
    use_for: Option<UseFor>,
}

/// A sleeping node is left out. A promised one has every heartbeat, since each is a turn for some application.
fn interest_in(cluster: &Cluster, id: NodeId) -> NodeInterest {
    let node = &cluster.nodes[id];
    if node.is_asleep() || cluster.unprompted.is_some() {
        NodeInterest::Never
    } else if node.is_promised() {
        NodeInterest::Always
    } else if cluster.has_room(id) {
        NodeInterest::Open { room_mb: node.room_mb() }
    } else if node.is_registered() {
        NodeInterest::Full
    } else {
        NodeInterest::Never
    }
}

impl Wakeups {
    fn count_of(&mut self, interest: NodeInterest) -> Option<&mut Count> {
        match interest {
            NodeInterest::Open { .. } => Some(&mut self.open),
            NodeInterest::Full => Some(&mut self.full),
            NodeInterest::Never | NodeInterest::Always => None,
        }
    }

    /// A change makes every earlier refusal worthless.
    fn follow_changes(&mut self, cluster: &mut Cluster) {
        if self.version != cluster.changes.version() {
            self.version = cluster.changes.version();
            self.open.refused = 0;
            self.full.refused = 0;
            self.use_for = None;
            self.hints.least_useful_mb = Some(0);
        }
        self.nodes.resize_with(cluster.nodes.len(), Watched::default);
        while let Some(node) = cluster.changes.nodes.pop() {
            let interest = interest_in(cluster, node);
            let before = std::mem::replace(&mut self.nodes[node].interest, interest);
            if before == interest {
                continue;
            }
            if let Some(count) = self.count_of(before) {
                count.nodes -= 1;
            }
            if let Some(count) = self.count_of(interest) {
                count.nodes += 1;
            }
            self.hints.nodes.push_back((node, interest));
        }
    }

    pub fn note_offer(&mut self, cluster: &mut Cluster, node: NodeId, offered: Offered) {
        match offered {
            Offered::Inconclusive => {}
            Offered::ReservationWaits(is_settled) => cluster.try_to_sleep(node, is_settled),
            Offered::Refused(use_for) => {
                self.follow_changes(cluster);
                self.note_refusal(node, use_for);
            }
        }
    }

    fn note_refusal(&mut self, node: NodeId, use_for: UseFor) {
        self.use_for = Some(use_for);
        let needed_mb = match use_for {
            UseFor::NoNode => {
                self.hints.least_useful_mb = None;
                return;
            }
            UseFor::NodesWithRoom(Reverse(needed_mb)) => needed_mb,
            UseFor::AnyNode => 0,
        };
        let Watched { interest, refused_in } = &mut self.nodes[node];
        let least_useful_mb = &mut self.hints.least_useful_mb;
        // There are two ways to be done with the open nodes. A refusal that more room would have avoided raises the
        // threshold. Any other refusal starts a count, which has to reach every open node, so the threshold stays at 0.
        let is_counting = self.open.refused > 0;
        if !is_counting {
            *least_useful_mb = least_useful_mb.map(|least| least.max(needed_mb));
        }
        match *interest {
            NodeInterest::Full if refused_in.replace(self.version) != Some(self.version) => self.full.refused += 1,
            NodeInterest::Open { room_mb } if is_counting || room_mb.max(0) >= needed_mb => {
                self.open.refused += usize::from(refused_in.replace(self.version) != Some(self.version));
                let is_any_left = self.open.refused < self.open.nodes;
                *least_useful_mb = (least_useful_mb.is_some() && is_any_left).then_some(0);
            }
            _ => {}
        }
    }

    /// Completes the hints at the end of a message. `widest` is the most that the scheduler could have a use for.
    pub fn finish(&mut self, cluster: &mut Cluster, widest: UseFor) {
        self.follow_changes(cluster);
        self.hints.monitor_matters |= std::mem::take(&mut cluster.changes.in_books);
        // The simulation has emptied the hints' lists.
        std::mem::swap(&mut self.hints.apps, &mut cluster.changes.apps_with_news);
        std::mem::swap(&mut self.hints.apps_with_ends, &mut cluster.changes.apps_with_ends);
        let widest = if cluster.waits_for_no_heartbeat() { UseFor::NoNode } else { widest };
        if widest == UseFor::NoNode {
            self.hints.least_useful_mb = None;
        }
        let may_use_full_node = |use_for| use_for == UseFor::AnyNode && self.full.refused < self.full.nodes;
        self.hints.all_offers_matter = widest == UseFor::AnyNode && self.use_for.is_none_or(may_use_full_node);
    }
}
