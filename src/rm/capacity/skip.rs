//! What the CapacityScheduler remembers so that offers and heartbeats can be skipped. No decision depends on it.
//!
//! A queue that has refused an offer is not asked again until something changes in or below it. The first refusal has
//! had every effect that a second would. None is kept if all heartbeats are delivered, so that mode checks this one.

use super::CapacityScheduler;
use super::allocator::{Offer, Refusal, Search, ignores_retries};
use super::users::LimitKind;
use crate::model::ids::{NodeId, QueueId};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::rm::state::{Cluster, Offered, UseFor};
use std::cmp::Reverse;

#[derive(Clone, Copy)]
pub(super) struct CachedRefusal {
    /// What the queue's parent had left for it.
    spare: Resource,
    refusal: Refusal,
}

/// Hadoop refreshes a stale user limit when an AM next reads it, and the AM limit can notice when that was. So the
/// AMs of such a leaf must not be skipped.
#[derive(Default)]
pub(super) struct StaleLimits {
    /// Leaves whose limit went stale during this message.
    new: Vec<QueueId>,
    /// Leaves whose limit was stale before, and in which an AM has called during this message.
    consulted: Vec<QueueId>,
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
        let can_count = cluster.beats.as_ref().is_some_and(|beats| !beats.may_be_missed);
        if can_count { Offered::ReservationWaits(ignores_retries) } else { Offered::Inconclusive }
    }

    /// The room of the node on offer, if cached refusals apply to it.
    pub(super) fn room_on_offer(&self, cluster: &Cluster, offer: &Offer) -> Option<i64> {
        let applies = cluster.beats.is_some() && self.notes.is_none() && self.setup.partitions.len() == 1;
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
        for queue in self.setup.up_from(leaf) {
            self.queues[queue].last_refusal = None;
        }
    }

    pub(super) fn note_stale_limit(&mut self, leaf: QueueId) {
        // At 100 percent the count of users, which is refreshed with the limit, has no effect.
        if self.setup.queues[leaf].minimum_user_limit_percent < 100.0 {
            self.stale_limits.new.push(leaf);
        }
    }

    pub(super) fn note_am_heartbeat(&mut self, leaf: QueueId, now: Millis) {
        if self.queues[leaf].leaf().watched_until.is_some_and(|until| now <= until) {
            self.stale_limits.consulted.push(leaf);
        }
    }

    /// An AM refreshes only the limits that it reads, so each AM has its turn, for one period at most.
    pub(super) fn list_stale_leaves(&mut self, now: Millis, leaves: &mut Vec<QueueId>) {
        while let Some(queue) = self.stale_limits.new.pop() {
            self.queues[queue].leaf_mut().watched_until = Some(now + self.setup.timing.am_heartbeat);
            self.stale_limits.consulted.push(queue);
        }
        while let Some(queue) = self.stale_limits.consulted.pop() {
            let leaf = self.queues[queue].leaf_mut();
            if self.setup.partition_ids().any(|partition| leaf.users.limit(partition, LimitKind::Active).is_none()) {
                leaves.push(queue);
            } else {
                leaf.watched_until = None;
            }
        }
    }
}
