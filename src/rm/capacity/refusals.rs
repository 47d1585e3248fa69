//! Remembers that a queue turned an offer down, so that a busy cluster does not ask every leaf after every change.
//!
//! The first refusal has had every effect that a second would. None is kept if all heartbeats are delivered, so that
//! mode checks this one.

use super::CapacityScheduler;
use super::placement::{Offer, Search};
use crate::model::ids::QueueId;
use crate::model::resource::Resource;
use crate::rm::cluster::Cluster;
use std::mem::replace;

/// It stands until something changes in or below the queue.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    /// What its parent had left for it.
    spare: Resource,
    /// A node with this much room might fare better.
    least_useful_mb: i64,
    /// What it kept from its later siblings, if it was blocked.
    withheld: Option<Resource>,
}

impl CapacityScheduler {
    /// The room of the node on offer, if refusals apply to it.
    pub(super) fn room_on_offer(&self, cluster: &Cluster, offer: &Offer) -> Option<i64> {
        let applies = cluster.wakeups.hints.beats.is_some() && self.notes.is_none() && self.setup.partitions.len() == 1;
        offer.node.filter(|_| applies).map(|node| cluster.nodes[node].room_mb().max(0))
    }

    /// Gives what `search` would, without calling it if the child has turned down an offer as good.
    #[inline]
    pub(super) fn unless_refused(
        &mut self,
        offer: &mut Offer,
        child: QueueId,
        (spare, room_mb): (Resource, Option<i64>),
        search: impl FnOnce(&mut CapacityScheduler, &mut Offer) -> Search,
    ) -> Search {
        let Some(room_mb) = room_mb else { return search(self, offer) };
        if let Some(refusal) = &self.queues[child].refusal
            && room_mb < refusal.least_useful_mb
            && spare == refusal.spare
        {
            offer.least_useful_mb = offer.least_useful_mb.min(refusal.least_useful_mb);
            return refusal.withheld.map_or(Search::Nothing, |room| Search::Blocked { room });
        }
        let elsewhere = replace(&mut offer.least_useful_mb, i64::MAX);
        let (search, least_useful_mb) = (search(self, offer), offer.least_useful_mb);
        offer.least_useful_mb = least_useful_mb.min(elsewhere);
        self.queues[child].refusal = match search {
            Search::Found(_) => None,
            Search::Blocked { room } => Some(Refusal { spare, least_useful_mb, withheld: Some(room) }),
            Search::Nothing => Some(Refusal { spare, least_useful_mb, withheld: None }),
        };
        search
    }

    /// Something has changed that an offer to the leaf could notice.
    pub(super) fn forget_refusals(&mut self, leaf: QueueId) {
        self.setup.up_from(leaf).for_each(|queue| self.queues[queue].refusal = None);
    }
}
