//! Works out which nodes the FairScheduler has a use for, so that offers can be skipped. No decision depends on it.
//!
//! Even a full node's offer can matter: the node may be reserved, and the offer counts for delay scheduling.

use super::FairScheduler;
use super::line::Group;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::resource::Resource;
use crate::model::settings::MixedSizes;
use crate::queue_tree::fair_shares::UNLIMITED;
use crate::rm::state::{Cluster, KeyRequests, Offered, UseFor};
use std::cmp::Reverse;

impl FairScheduler {
    /// What a node's heartbeat says about later ones. `has_acted` says that the heartbeat changed something.
    pub(super) fn how_it_ended(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        is_reservation_too_large: bool,
        has_acted: bool,
    ) -> Offered {
        if is_reservation_too_large && self.will_keep_reservation(cluster, node) {
            return Offered::ReservationWaits(|_| true);
        }
        if has_acted || cluster.open_nodes.is_some() {
            return Offered::Inconclusive;
        }
        let use_for = self.current_outlook(cluster).unwrap_or_else(|| {
            self.refresh_lines(cluster);
            self.outlook_of(cluster, QueueId::ROOT)
        });
        self.last_outlook = Some((cluster.changes.version(), use_for));
        Offered::Refused(use_for)
    }

    fn current_outlook(&self, cluster: &Cluster) -> Option<UseFor> {
        self.last_outlook.filter(|&(version, _)| version == cluster.changes.version()).map(|(_, use_for)| use_for)
    }

    /// Whether nothing elsewhere in the cluster could make a later heartbeat cancel the node's reservation.
    fn will_keep_reservation(&self, cluster: &Cluster, node: NodeId) -> bool {
        let Some(reservation) = cluster.nodes[node].reservation else { return false };
        let record = &cluster.apps[reservation.app];
        !record.awaits_am_container
            && record.cap_mb.is_none()
            && !self.marks.is_earmarked(node)
            && self.is_unlimited(record.queue)
    }

    fn is_unlimited(&self, leaf: QueueId) -> bool {
        let maximums = |queue: QueueId| &self.queues[queue].maximum.0[..self.setup.resource_names.len()];
        self.setup.up_from(leaf).flat_map(maximums).all(|&most| most == UNLIMITED)
    }

    /// Something has changed that could give the leaf a use for more nodes.
    pub(super) fn note_leaf_changed(&mut self, leaf: QueueId) {
        self.up_from(leaf, |queue| queue.outlook = None);
    }

    /// Whether offering the node to this queue would change nothing, going by an earlier outlook.
    pub(super) fn has_no_use_for(&self, cluster: &Cluster, id: QueueId, node: NodeId) -> bool {
        self.queues[id].outlook.is_some_and(|outlook| {
            !cluster.has_room(node) || outlook < UseFor::NodesWithRoom(Reverse(cluster.nodes[node].room_mb()))
        })
    }

    /// Whether offering the node to the queues would change nothing, going by earlier offers.
    pub(super) fn is_known_to_be_of_no_use(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.current_outlook(cluster).is_some_and(|use_for| use_for < UseFor::AnyNode)
            && !cluster.has_room(node)
            && !self.marks.is_earmarked(node)
    }

    /// The nodes that a queue has a use for. The answer is kept where nothing outside the queue can widen it, unless
    /// every heartbeat is delivered.
    fn outlook_of(&mut self, cluster: &Cluster, id: QueueId) -> UseFor {
        let queue = &self.queues[id];
        if let Some(known) = queue.outlook.or((queue.in_line == 0).then_some(UseFor::NoNode)) {
            return known;
        }
        let (mut widest, mut will_last) = (UseFor::NoNode, true);
        if queue.children.is_empty() {
            let of_ams =
                |free| self.outlook_of_group(cluster, id, &queue.line.awaiting_am, self.room_for_ams(id, free));
            widest = self.outlook_of_group(cluster, id, &queue.line.started, None);
            if widest < UseFor::AnyNode && queue.line.awaiting_am.members().next().is_some() {
                widest = widest.max(of_ams(self.cluster_free(cluster)));
                will_last = of_ams(cluster.calculator.total()) <= widest;
            }
            will_last &= cluster.beats.is_some() && self.is_unlimited(id);
        }
        self.mend_order(cluster, id);
        for place in 0.. {
            let Some(child) = self.child_in_line(id, place) else { break };
            widest = widest.max(self.outlook_of(cluster, child));
            if widest == UseFor::AnyNode {
                break;
            }
            will_last &= self.queues[child].outlook.is_some();
        }
        self.queues[id].outlook = (will_last && widest < UseFor::AnyNode).then_some(widest);
        widest
    }

    /// The sizes that a group asks for, less those that a maximum or `room` rules out.
    pub(super) fn sizes_within_limits(
        &self,
        leaf: QueueId,
        group: &Group,
        room: Option<Resource>,
    ) -> impl Iterator<Item = Resource> {
        let fits = move |size: &Resource| room.is_none_or(|room| size.within(&room));
        group.sizes().filter(fits).filter(move |&size| self.is_within_maximums(leaf, size))
    }

    /// Whether a key of this size in the leaf could be affected by the offer of a node on which it does not fit.
    pub(super) fn could_use_full_node(&self, cluster: &Cluster, leaf: QueueId, size: Resource) -> bool {
        self.waits_for_locality()
            || self.setup.preemption.points.move_to_data
            || self.setup.scheduler.mixed_sizes == MixedSizes::LastWins
            || self.is_below_minimum(size)
            || self.is_large_enough_to_reserve(cluster, leaf, size)
    }

    /// A size that a queue's maximum has cut below the minimum may fit on a node that counts as full.
    fn is_below_minimum(&self, size: Resource) -> bool {
        !self.setup.scheduler.minimum_allocation.within(&size)
    }

    fn outlook_of_group(&self, cluster: &Cluster, leaf: QueueId, group: &Group, room: Option<Resource>) -> UseFor {
        let Some(has_use_for_full) =
            self.sizes_within_limits(leaf, group, room).map(|size| self.could_use_full_node(cluster, leaf, size)).max()
        else {
            return UseFor::NoNode;
        };
        if has_use_for_full && group.members().any(|app| self.any_key_uses_full_node(cluster, app)) {
            return UseFor::AnyNode;
        }
        // A soft constraint counts the offer of a node that is too small.
        let smallest = self.sizes_within_limits(leaf, group, room).next().filter(|_| !cluster.has_tags);
        UseFor::NodesWithRoom(Reverse(smallest.map_or(i64::MIN, |size| size.memory_mb())))
    }

    /// Keys that name no place and count no offers differ only in size, and a wide DAG has many of each size.
    fn any_key_uses_full_node(&self, cluster: &Cluster, app: AppId) -> bool {
        let record = &cluster.apps[app];
        if !record.submission.names_no_places || self.waits_for_locality() {
            return record.requests.keys().iter().any(|key| self.uses_full_node(cluster, app, key));
        }
        let has_limit_left = self.is_under_reservation_limit(cluster, app, None);
        let mut sizes = record.requests.sizes().filter(|&size| self.permits(cluster, app, size));
        sizes.any(|size| self.is_below_minimum(size) || (has_limit_left && self.may_reserve(cluster, app, size)))
    }

    fn uses_full_node(&self, cluster: &Cluster, app: AppId, requests: &KeyRequests) -> bool {
        let Some(size) = self.permitted_size(cluster, app, requests) else { return false };
        // The limit on reservations is by rack for a rack's entry, and there is none for a node's.
        let is_located = requests.located_entries() > 0;
        let has_limit_left = is_located || self.is_under_reservation_limit(cluster, app, None);
        let sizes_may_differ = is_located && self.setup.scheduler.mixed_sizes == MixedSizes::LastWins;
        let could_reserve = sizes_may_differ || (has_limit_left && self.may_reserve(cluster, app, size));
        could_reserve || self.is_below_minimum(size) || self.counts_offers(cluster, requests)
    }
}
