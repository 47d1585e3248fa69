//! Works out which nodes' heartbeats can change anything. Nothing here takes part in a decision.
//!
//! Even a full node's can: it may be reserved, and it counts as an offer for delay scheduling.

use super::FairScheduler;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::settings::{MixedSizes, Setup};
use crate::rm::cluster::Cluster;
use crate::rm::requests::KeyRequests;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UseFor {
    NoNode,
    NodesWithRoom,
    AnyNode,
}

/// The offers that have changed nothing since the last change.
pub struct Sweep {
    epoch: u64,
    /// For each node, the epoch of its latest.
    idle_in: Vec<u64>,
    nodes_left: u32,
}

impl Sweep {
    pub fn new(setup: &Setup) -> Sweep {
        Sweep { epoch: 0, idle_in: vec![0; setup.nodes.len()], nodes_left: 0 }
    }
}

impl FairScheduler {
    pub(super) fn note_idle_offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        let epoch = cluster.wakeups.epoch();
        if std::mem::replace(&mut self.sweep.epoch, epoch) != epoch {
            let outlook = self.outlook(cluster, QueueId::ROOT);
            self.sweep.nodes_left = if outlook == UseFor::AnyNode { cluster.live_nodes } else { 0 };
            if outlook == UseFor::NoNode {
                cluster.wakeups.no_offer_can_succeed();
            }
        }
        if std::mem::replace(&mut self.sweep.idle_in[node], epoch) != epoch {
            self.sweep.nodes_left = self.sweep.nodes_left.saturating_sub(1);
        }
        if cluster.nodes[node].reservation.is_none() && !self.marks.is_earmarked(node) && cluster.has_room(node) {
            cluster.wakeups.offer_changed_nothing(node);
        }
    }

    pub(super) fn hint_offers(&self, cluster: &mut Cluster) {
        let is_asked = self.queues[QueueId::ROOT].asking > 0 && cluster.live_nodes > 0;
        if !is_asked {
            cluster.wakeups.no_offer_can_succeed();
        }
        let is_swept = self.sweep.epoch == cluster.wakeups.epoch() && self.sweep.nodes_left == 0;
        cluster.wakeups.hints.all_offers_matter = is_asked && !is_swept;
    }

    fn outlook(&self, cluster: &Cluster, id: QueueId) -> UseFor {
        let queue = &self.queues[id];
        if queue.asking == 0 {
            return UseFor::NoNode;
        }
        let of_attempts = self.candidates(cluster, id, self.cluster_free(cluster)).flat_map(|app| {
            cluster.apps[app].requests.keys().iter().map(move |requests| self.outlook_of_key(cluster, app, requests))
        });
        let of_children = queue.children.iter().map(|&child| self.outlook(cluster, child));
        of_attempts.chain(of_children).max().unwrap_or(UseFor::NoNode)
    }

    fn outlook_of_key(&self, cluster: &Cluster, app: AppId, requests: &KeyRequests) -> UseFor {
        let Some(size) = self.permitted_size(cluster, app, requests) else { return UseFor::NoNode };
        // The limit on reservations is by rack for a rack's entry, and there is none for a node's.
        let is_located = requests.located_entries() > 0;
        let has_limit_left = is_located || self.is_under_reservation_limit(cluster, app, None);
        let sizes_may_differ = is_located && self.setup.scheduler.mixed_sizes == MixedSizes::LastWins;
        let could_reserve = sizes_may_differ || (has_limit_left && self.may_reserve(cluster, app, size));
        if could_reserve || self.counts_offers(cluster, requests) { UseFor::AnyNode } else { UseFor::NodesWithRoom }
    }
}
