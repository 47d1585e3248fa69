//! What the CapacityScheduler remembers so that offers and heartbeats can be skipped. No decision depends on it.
//!
//! A queue that has refused an offer is not asked again until something changes in or below it. The first refusal has
//! had every effect that a second would. None is kept if all heartbeats are delivered, so that mode checks this one.

use super::CapacityScheduler;
use super::allocator::{Offer, Refusal, Search, ignores_retries};
use crate::model::ids::{NodeId, QueueId};
use crate::model::resource::Resource;
use crate::rm::state::{Cluster, Offered, UseFor};
use std::cmp::Reverse;

#[derive(Clone, Copy)]
pub(super) struct CachedRefusal {
    /// What the queue's parent had left for it.
    spare: Resource,
    refusal: Refusal,
}

impl CapacityScheduler {
    /// What the root's refusal of a node says about the other nodes. `has_acted` says that the heartbeat changed something.
    pub(super) fn refused(&self, cluster: &Cluster, node: NodeId, refusal: Refusal, has_acted: bool) -> Offered {
        let holds_for_others = self.setup.partitions.len() == 1;
        if holds_for_others && refusal.room_needed_mb == i64::MAX {
            Offered::Refused(UseFor::NoNode)
        } else if holds_for_others && refusal.room_needed_mb > cluster.nodes[node].room_mb().max(0) {
            Offered::Refused(UseFor::NodesWithRoom(Reverse(refusal.room_needed_mb)))
        } else if has_acted {
            Offered::Inconclusive
        } else {
            Offered::Refused(UseFor::ANY_OPEN_NODE)
        }
    }

    /// Retries earn further reservations, so a node may sleep only if the clock tells how many it has missed.
    pub(super) fn reservation_waits(cluster: &Cluster) -> Offered {
        let can_count = cluster.beats.as_ref().is_some_and(|beats| beats.nodes_are_steady);
        if can_count { Offered::ReservationWaits(ignores_retries) } else { Offered::Inconclusive }
    }

    /// The room of the node on offer, if cached refusals apply to it.
    pub(super) fn room_on_offer(&self, cluster: &Cluster, offer: &Offer) -> Option<i64> {
        let applies = cluster.beats.is_some() && !self.notes_every_instant() && self.setup.partitions.len() == 1;
        offer.node.filter(|_| applies).map(|node| cluster.nodes[node].room_mb().max(0))
    }

    /// Gives what `search` would, without calling it if the child has refused an offer as good.
    #[inline]
    pub(super) fn unless_refused(
        &mut self,
        child: QueueId,
        (spare, room_mb): (Resource, Option<i64>),
        search: impl FnOnce(&mut CapacityScheduler) -> Search,
    ) -> Search {
        let Some(room_mb) = room_mb else { return search(self) };
        if let Some(cached) = &self.queues[child].last_refusal
            && room_mb < cached.refusal.room_needed_mb
            && spare == cached.spare
        {
            return Err(cached.refusal);
        }
        let search = search(self);
        self.queues[child].last_refusal = search.err().map(|refusal| CachedRefusal { spare, refusal });
        search
    }

    /// Something has changed that an offer to the leaf could notice.
    pub(super) fn note_leaf_changed(&mut self, leaf: QueueId) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            self.queues[id].last_refusal = None;
            next = self.queues[id].parent;
        }
    }
}
