//! A node's heartbeat: down the queue tree to an application.

use super::CapacityScheduler;
use super::allocator::{Allocator, Allowance, Barred, Offer, Refusal, Search};
use super::global::search_everywhere;
use super::rank::Rank;
use super::users::User;
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::rm::scheduler::Scheduler;
use crate::rm::state::{Cluster, Level, Offered, UseFor};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl CapacityScheduler {
    /// Offers the node again and again, as far as the limits on one heartbeat allow.
    /// Hadoop: `CapacityScheduler#allocateContainersToNode`, `CapacityScheduler#canAllocateMore`.
    pub(super) fn offer_node(&mut self, cluster: &mut Cluster, node: NodeId) -> Offered {
        let (first_version, partition) = (cluster.changes.version(), cluster.nodes[node].partition);
        let (mut assigned, mut off_switch) = (0, 0);
        while cluster.has_room(node) {
            let version = cluster.changes.version();
            let mut offer = Offer::new(Some(node), partition);
            let proposal = match self.search(cluster, &mut offer) {
                Ok(proposal) => proposal,
                Err(refusal) => {
                    self.renew_blocks(cluster, version);
                    return self.refused(cluster, node, refusal, cluster.changes.version() != first_version);
                }
            };
            // A proposal that fails the last check still uses up one of the heartbeat's assignments.
            if !self.commit(cluster, &offer, proposal) {
                self.renew_blocks(cluster, version);
            }
            assigned += 1;
            off_switch += u32::from(proposal.placement.level == Level::OffSwitch);
            let settings = &self.setup.scheduler;
            if proposal.reserves
                || settings.asynchronous_interval.is_some()
                || !settings.multiple_assignments_enabled
                || off_switch >= settings.maximum_offswitch_assignments
                || settings.maximum_container_assignments.is_some_and(|most| assigned >= most)
                || cluster.changes.version() == version
            {
                break;
            }
        }
        let was_idle = cluster.changes.version() == first_version && cluster.has_room(node);
        if was_idle { Offered::Refused(UseFor::ANY_OPEN_NODE) } else { Offered::Inconclusive }
    }

    /// The partition's own requests go before those that would borrow it.
    /// Hadoop: `CapacityScheduler#allocateOrReserveNewContainers`.
    pub(super) fn search(&mut self, cluster: &mut Cluster, offer: &mut Offer) -> Search {
        cluster.work.offers += 1;
        self.follow_own_ranks(cluster);
        let search = self.descend(cluster, offer, QueueId::ROOT, cluster.partition_totals[offer.partition]);
        if search.is_ok() || self.setup.partitions[offer.partition].exclusive {
            return search;
        }
        offer.is_loan = true;
        self.descend(cluster, offer, QueueId::ROOT, cluster.partition_totals[PartitionId::UNLABELLED])
    }

    /// The most that a queue may hold. While it borrows a labelled partition, its maximum there does not apply.
    /// Hadoop: `AbstractCSQueue#getCurrentLimitResource`.
    #[inline]
    pub(super) fn bound(&self, cluster: &Cluster, offer: &Offer, id: QueueId, limit: Resource) -> Resource {
        if offer.is_loan {
            return cluster.partition_totals[offer.partition];
        }
        cluster.calculator.min(self.queues[id].parts[offer.partition].share.maximum, limit)
    }

    /// Whether `used` is below `bound`, or would be without reservations that can be given up. A full queue
    /// still has room for a request that costs nothing. Hadoop: `AbstractCSQueue#canAssignToThisQueue`.
    #[inline]
    fn is_below(&self, cluster: &Cluster, used: Resource, bound: Resource, reserved: Resource) -> bool {
        let (calculator, settings) = (&cluster.calculator, &self.setup.scheduler);
        calculator.above(bound, used)
            || (settings.reservations_continue_look_all_nodes && calculator.above(bound, used - reserved))
            || (settings.allow_zero && !calculator.above(used, bound))
    }

    /// Whatever the node's partition, Hadoop tests limits against what is reserved on nodes without a label.
    fn tradable(&self, leaf: QueueId, app: AppId) -> Resource {
        self.queues[leaf].leaf().member(app).usage[PartitionId::UNLABELLED].reserved
    }

    /// Hadoop: `AbstractCSQueue#hasPendingResourceRequest`.
    #[inline]
    pub(super) fn wants(&self, offer: &Offer, id: QueueId) -> bool {
        let is_accessible =
            || offer.asked() == PartitionId::UNLABELLED || self.setup.queues[id].shares[offer.partition].accessible;
        !self.queues[id].parts[offer.asked()].usage.pending.is_zero() && is_accessible()
    }

    /// What the parent may grow to, unless it is full.
    #[inline]
    pub(super) fn enter_parent(
        &self,
        cluster: &Cluster,
        offer: &Offer,
        id: QueueId,
        limit: Resource,
    ) -> Option<Resource> {
        let parts = &self.queues[id].parts;
        let (part, reserved) = (&parts[offer.partition], parts[PartitionId::UNLABELLED].usage.reserved);
        self.is_below(cluster, part.usage.used - part.killable, self.bound(cluster, offer, id, limit), reserved)
            .then(|| self.limit_of_parent(cluster, part, limit))
    }

    /// Hadoop: `AbstractParentQueue#assignContainersToChildQueues`.
    fn descend(&mut self, cluster: &mut Cluster, offer: &Offer, id: QueueId, limit: Resource) -> Search {
        cluster.work.queues_visited += 1;
        let (calculator, queue) = (cluster.calculator, &self.queues[id]);
        if !self.wants(offer, id) {
            return Err(Refusal::OF_ANY_NODE);
        }
        if queue.leaf.is_some() {
            return self.search_leaf(cluster, offer, id, limit);
        }
        let Some(bound) = self.enter_parent(cluster, offer, id, limit) else { return Err(Refusal::OF_ANY_NODE) };
        let mut refusal = Refusal::OF_ANY_NODE;
        self.mend_order(cluster, offer, id);
        let (mut spare, room_mb) =
            (self.spare(cluster, offer.partition, id, bound), self.room_on_offer(cluster, offer));
        for place in 0..self.queues[id].order.siblings.len() {
            let child = self.queues[id].order.siblings[place].id;
            let search = |scheduler: &mut CapacityScheduler| {
                let limit = scheduler.limit_for_child(cluster, offer.partition, spare, child);
                scheduler.descend(cluster, offer, child, limit)
            };
            let of_child = match self.unless_refused(child, (spare, room_mb), search) {
                Ok(proposal) => return Ok(proposal),
                Err(of_child) => of_child,
            };
            refusal.retry_from(of_child.room_needed_mb);
            // Room that a blocked child could not use is kept from its later siblings, or it would starve.
            if let Some(room) = of_child.blocked_with {
                let room = calculator.max(room, Resource::ZERO);
                *refusal.blocked_with.get_or_insert_default() += room;
                spare -= calculator.build(|i| room.0[i]);
            }
        }
        Err(refusal)
    }

    /// The last rank that an offer reaches in the leaf, or `None` if it reaches no application.
    #[inline]
    pub(super) fn last_in_reach(&self, cluster: &Cluster, offer: &Offer, id: QueueId, bound: Resource) -> Option<Rank> {
        let (leaf, used) = (self.queues[id].leaf(), self.queues[id].parts[offer.partition].usage.used);
        if cluster.calculator.above(bound, used) {
            return leaf.has_activated().then_some(Rank::LAST);
        }
        // A full queue is open only as long as each application in turn has a reservation to trade.
        if !self.is_below(cluster, used, bound, self.queues[id].parts[PartitionId::UNLABELLED].usage.reserved) {
            return None;
        }
        let can_trade = |rank: &Rank| self.is_below(cluster, used, bound, self.tradable(id, rank.app));
        leaf.ranks().take_while(can_trade).last()
    }

    /// Hadoop: `AbstractLeafQueue#assignContainers`.
    fn search_leaf(&mut self, cluster: &mut Cluster, offer: &Offer, id: QueueId, limit: Resource) -> Search {
        self.queues[id].leaf_mut().rerank(&cluster.apps);
        let used = self.queues[id].parts[offer.partition].usage.used;
        let bound = self.bound(cluster, offer, id, limit);

        let Some(last) = self.last_in_reach(cluster, offer, id, bound) else { return Err(Refusal::OF_ANY_NODE) };

        let reach = self.reach(cluster, id, limit);
        if std::mem::replace(&mut self.queues[id].leaf_mut().reach, reach) != reach {
            cluster.changes.note_counters();
        }
        let user_limit = self.consult_user_limit(cluster, id, offer.partition, offer.limit_kind());
        let (search, stopped_at) = self.search_apps(cluster, offer, id, (bound - used, user_limit), last);
        if let (Some(notes), Err(Refusal { blocked_with: Some(room), .. }), Some(rank)) =
            (&mut self.notes, search, stopped_at)
        {
            notes.note_block(cluster, offer, rank.app, Some(room));
        }
        self.visit_up_to(cluster, id, stopped_at.unwrap_or(last));
        search
    }

    /// Only a leaf that is below its guarantee may kill what lazy preemption has flagged.
    /// Hadoop: `AbstractLeafQueue#setPreemptionAllowed`.
    #[inline]
    pub(super) fn may_kill(&self, cluster: &Cluster, leaf: QueueId, partition: PartitionId) -> bool {
        let part = &self.queues[leaf].parts[partition];
        self.setup.preemption.selectors.lazy && cluster.calculator.above(part.share.guaranteed, part.usage.used)
    }

    /// Whether giving up this much that is reserved would bring a user within the limit.
    fn trade_brings_within_limit(&self, cluster: &Cluster, user: &User, reserved: Resource, limit: Resource) -> bool {
        self.setup.scheduler.reservations_continue_look_all_nodes
            && !cluster.calculator.above(user.usage[PartitionId::UNLABELLED].used - reserved, limit)
    }

    /// The user limit as an offer applies it: a user who is at or below the limit gets a container of any size.
    /// Hadoop: `AbstractLeafQueue#canAssignToUser`.
    #[inline]
    pub(super) fn allowance(
        &self,
        cluster: &Cluster,
        (id, partition): (QueueId, PartitionId),
        (user, app): (&User, AppId),
        (room, limit): (Resource, Resource),
    ) -> Result<Allowance, Barred> {
        let (used, may_trade) = (user.usage[partition].used, self.setup.scheduler.reservations_continue_look_all_nodes);
        let over_limit = cluster.calculator.above(used, limit);
        if over_limit && !self.trade_brings_within_limit(cluster, user, self.tradable(id, app), limit) {
            return Err(Barred::ByUserLimit);
        }
        let over_user_limit = if over_limit { used - limit } else { Resource::ZERO };
        let tradable =
            if may_trade { self.queues[id].leaf().member(app).usage[partition].reserved } else { Resource::ZERO };
        Ok(Allowance { room, tradable, over_user_limit })
    }

    /// Walks the leaf's candidates in order, as far as `last`. Also returns where it stopped early.
    fn search_apps(
        &self,
        cluster: &mut Cluster,
        offer: &Offer,
        id: QueueId,
        (room, unweighted_limit): (Resource, Resource),
        last: Rank,
    ) -> (Search, Option<Rank>) {
        let (calculator, queue, partition) = (cluster.calculator, &self.queues[id], offer.partition);
        let leaf = queue.leaf();
        let may_kill = self.may_kill(cluster, id, partition);
        let mut heads = leaf.heads(offer.asked()).peekable();
        let (mut successors, mut refusal) = (BinaryHeap::new(), Refusal::OF_ANY_NODE);
        loop {
            let head_is_next =
                successors.peek().is_none_or(|Reverse(next)| heads.peek().is_some_and(|head| head < next));
            let next = if head_is_next { heads.next() } else { successors.pop().map(|Reverse(next)| next) };
            let Some((rank, slot)) = next.filter(|&(rank, _)| rank <= last) else {
                return (Err(refusal), None);
            };
            cluster.work.applications_visited += 1;
            let user = &leaf.users[slot];
            let (used, limit) = (user.usage[partition].used, self.weigh(cluster, unweighted_limit, user.weight));
            // If not even all of the queue's reservations would do, the user's later applications need no turn either.
            let reserved = queue.parts[PartitionId::UNLABELLED].usage.reserved;
            if calculator.above(used, limit) && !self.trade_brings_within_limit(cluster, user, reserved, limit) {
                continue;
            }
            if let Ok(allowance) = self.allowance(cluster, (id, partition), (user, rank.app), (room, limit)) {
                let search = match offer.node {
                    Some(node) => {
                        Allocator::new(&self.setup, cluster, node, rank.app, may_kill).search(allowance, offer)
                    }
                    None => search_everywhere(&self.setup, cluster, (rank.app, may_kill), allowance, offer),
                };
                let Err(of_app) = search else { return (search, Some(rank)) };
                refusal.retry_from(of_app.room_needed_mb);
                if let Some(room) = of_app.blocked_with {
                    return (Err(refusal.blocked(room)), Some(rank));
                }
            }
            successors.extend(leaf.next_candidate_of(slot, offer.asked(), rank).map(|next| Reverse((next, slot))));
        }
    }
}
