//! A node's heartbeat: down the queue tree to an application.

use super::CapacityScheduler;
use super::global::search_everywhere;
use super::placement::{Allowance, Offer, Placer, Search};
use super::rank::Rank;
use super::users::User;
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::rm::cluster::Cluster;
use crate::rm::requests::Level;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl CapacityScheduler {
    pub(super) fn offer_node(&mut self, cluster: &mut Cluster, node: NodeId) {
        let (first_epoch, partition) = (cluster.wakeups.epoch(), cluster.nodes[node].partition);
        let (mut assigned, mut off_switch) = (0, 0);
        while cluster.has_room(node) {
            let epoch = cluster.wakeups.epoch();
            let mut offer = Offer::new(Some(node), partition);
            let Search::Found(proposal) = self.search(cluster, &mut offer) else {
                self.notes.iter_mut().for_each(|notes| notes.renew_blocks(epoch, cluster.wakeups.epoch()));
                match offer.least_useful_mb {
                    _ if self.setup.partitions.len() > 1 => break,
                    i64::MAX => return cluster.wakeups.no_offer_can_succeed(),
                    room_mb if room_mb > cluster.nodes[node].room_mb().max(0) => {
                        return cluster.wakeups.offers_need(node, room_mb);
                    }
                    _ => break,
                }
            };
            // A proposal that fails the last check still uses up one of the heartbeat's assignments.
            if !self.commit(cluster, &offer, proposal) {
                self.notes.iter_mut().for_each(|notes| notes.renew_blocks(epoch, cluster.wakeups.epoch()));
            }
            assigned += 1;
            off_switch += u32::from(proposal.placement.level == Level::OffSwitch);
            let settings = &self.setup.scheduler;
            if proposal.reserves
                || !settings.multiple_assignments_enabled
                || off_switch >= settings.maximum_offswitch_assignments
                || settings.maximum_container_assignments.is_some_and(|most| assigned >= most)
                || cluster.wakeups.epoch() == epoch
            {
                break;
            }
        }
        if cluster.wakeups.epoch() == first_epoch && cluster.has_room(node) {
            cluster.wakeups.offer_changed_nothing(node);
        }
    }

    /// The partition's own requests go before those that would borrow it.
    pub(super) fn search(&mut self, cluster: &mut Cluster, offer: &mut Offer) -> Search {
        let search = self.descend(cluster, offer, QueueId::ROOT, cluster.partition_totals[offer.partition]);
        if matches!(search, Search::Found(_)) || self.setup.partitions[offer.partition].exclusive {
            return search;
        }
        offer.is_loan = true;
        self.descend(cluster, offer, QueueId::ROOT, cluster.partition_totals[PartitionId::UNLABELLED])
    }

    /// A loan knows no limit but the partition's size.
    pub(super) fn bound(&self, cluster: &Cluster, offer: &Offer, id: QueueId, limit: Resource) -> Resource {
        match offer.is_loan {
            true => cluster.partition_totals[offer.partition],
            false => cluster.calculator.min(self.queues[id].parts[offer.partition].share.maximum, limit),
        }
    }

    /// Whether `used` is below `bound`, or would be without reservations that can be given up. A full queue
    /// still has room for a request that costs nothing.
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

    pub(super) fn wants(&self, offer: &Offer, id: QueueId) -> bool {
        !self.queues[id].parts[offer.asked()].usage.pending.is_zero()
            && (offer.is_loan || self.setup.queues[id].shares[offer.partition].accessible)
    }

    /// What the parent may grow to, unless it is full.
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
            .then(|| cluster.calculator.min(limit, part.share.maximum))
    }

    fn descend(&mut self, cluster: &mut Cluster, offer: &mut Offer, id: QueueId, limit: Resource) -> Search {
        let (calculator, queue) = (cluster.calculator, &self.queues[id]);
        if !self.wants(offer, id) {
            return Search::Nothing;
        }
        if queue.leaf.is_some() {
            return self.search_leaf(cluster, offer, id, limit);
        }
        let Some(bound) = self.enter_parent(cluster, offer, id, limit) else { return Search::Nothing };
        // Room that a blocked child could not use is kept from its later siblings, or it would starve.
        let mut withheld = None;
        self.mend_order(cluster, offer, id);
        let (mut spare, room_mb) =
            (self.spare(cluster, offer.partition, id, bound), self.room_on_offer(cluster, offer));
        for place in 0..self.queues[id].order.siblings.len() {
            let child = self.queues[id].order.siblings[place].id;
            let search = |scheduler: &mut CapacityScheduler, offer: &mut Offer| {
                let limit = scheduler.limit_for_child(cluster, offer.partition, spare, child);
                scheduler.descend(cluster, offer, child, limit)
            };
            match self.unless_refused(offer, child, (spare, room_mb), search) {
                Search::Nothing => {}
                Search::Blocked { room } => {
                    let room = calculator.max(room, Resource::ZERO);
                    *withheld.get_or_insert_default() += room;
                    spare -= calculator.build(|i| room.0[i]);
                }
                found => return found,
            }
        }
        withheld.map_or(Search::Nothing, |room| Search::Blocked { room })
    }

    /// `None` if an offer reaches none of the leaf's applications, and `Some(None)` if it may reach them all.
    pub(super) fn last_in_reach(
        &self,
        cluster: &Cluster,
        id: QueueId,
        used: Resource,
        bound: Resource,
    ) -> Option<Option<Rank>> {
        let leaf = self.queues[id].leaf();
        if cluster.calculator.above(bound, used) {
            return leaf.has_activated().then_some(None);
        }
        // A full queue is open only as long as each application in turn has a reservation to trade.
        if !self.is_below(cluster, used, bound, self.queues[id].parts[PartitionId::UNLABELLED].usage.reserved) {
            return None;
        }
        let can_trade = |rank: &Rank| self.is_below(cluster, used, bound, self.tradable(id, rank.app));
        leaf.ranks().take_while(can_trade).last().map(Some)
    }

    fn search_leaf(&mut self, cluster: &mut Cluster, offer: &mut Offer, id: QueueId, limit: Resource) -> Search {
        self.queues[id].leaf_mut().rerank(&cluster.apps);
        let used = self.queues[id].parts[offer.partition].usage.used;
        let bound = self.bound(cluster, offer, id, limit);

        let Some(last) = self.last_in_reach(cluster, id, used, bound) else { return Search::Nothing };

        let reach = self.reach(cluster, id, limit);
        if std::mem::replace(&mut self.queues[id].leaf_mut().reach, reach) != reach {
            cluster.wakeups.offers_changed();
        }
        let user_limit = self.consult_user_limit(cluster, id, offer.partition, offer.limit_kind());
        let (search, stopped_at) = self.search_apps(cluster, offer, id, (bound - used, user_limit), last);
        if let (Some(notes), &Search::Blocked { room }, Some(rank)) = (&mut self.notes, &search, stopped_at) {
            notes.note_block(cluster, offer, rank.app, room);
        }
        self.visit_up_to(id, stopped_at.or(last));
        search
    }

    /// Only a leaf that is below its guarantee may kill what lazy preemption has flagged.
    pub(super) fn may_kill(&self, cluster: &Cluster, leaf: QueueId, partition: PartitionId) -> bool {
        let part = &self.queues[leaf].parts[partition];
        self.setup.preemption.selectors.lazy && cluster.calculator.above(part.share.guaranteed, part.usage.used)
    }

    /// Whether giving up this much that is reserved would bring a user within the limit.
    fn is_cured(&self, cluster: &Cluster, user: &User, reserved: Resource, limit: Resource) -> bool {
        self.setup.scheduler.reservations_continue_look_all_nodes
            && !cluster.calculator.above(user.usage[PartitionId::UNLABELLED].used - reserved, limit)
    }

    /// `None` if the user's limit refuses the application.
    pub(super) fn allowance(
        &self,
        cluster: &Cluster,
        (id, partition): (QueueId, PartitionId),
        (user, app): (&User, AppId),
        (room, limit): (Resource, Resource),
    ) -> Option<Allowance> {
        let (used, may_trade) = (user.usage[partition].used, self.setup.scheduler.reservations_continue_look_all_nodes);
        let over_limit = cluster.calculator.above(used, limit);
        if over_limit && !self.is_cured(cluster, user, self.tradable(id, app), limit) {
            return None;
        }
        let over_user_limit = if over_limit { used - limit } else { Resource::ZERO };
        let tradable =
            if may_trade { self.queues[id].leaf().member(app).usage[partition].reserved } else { Resource::ZERO };
        Some(Allowance { room, tradable, over_user_limit })
    }

    /// Walks the leaf's candidates in order, as far as `last`. Also returns where it stopped early.
    fn search_apps(
        &self,
        cluster: &mut Cluster,
        offer: &mut Offer,
        id: QueueId,
        (room, unweighted_limit): (Resource, Resource),
        last: Option<Rank>,
    ) -> (Search, Option<Rank>) {
        let (calculator, queue, partition) = (cluster.calculator, &self.queues[id], offer.partition);
        let leaf = queue.leaf();
        let (limits, may_kill) = (self.limits(cluster, id, partition), self.may_kill(cluster, id, partition));
        let mut heads = leaf.heads(offer.asked()).peekable();
        let mut successors = BinaryHeap::new();
        loop {
            let head_is_next =
                successors.peek().is_none_or(|Reverse(next)| heads.peek().is_some_and(|head| head < next));
            let next = if head_is_next { heads.next() } else { successors.pop().map(|Reverse(next)| next) };
            let Some((rank, slot)) = next.filter(|&(rank, _)| last.is_none_or(|last| rank <= last)) else {
                return (Search::Nothing, None);
            };
            let user = &leaf.users[slot];
            let (used, limit) = (user.usage[partition].used, limits.weigh(unweighted_limit, user.weight));
            let reserved = queue.parts[PartitionId::UNLABELLED].usage.reserved;
            if calculator.above(used, limit) && !self.is_cured(cluster, user, reserved, limit) {
                continue;
            }
            if let Some(allowance) = self.allowance(cluster, (id, partition), (user, rank.app), (room, limit)) {
                let search = match offer.node {
                    Some(node) => Placer::new(&self.setup, cluster, node, rank.app, may_kill).search(allowance, offer),
                    None => search_everywhere(&self.setup, cluster, (rank.app, may_kill), allowance, offer),
                };
                if !matches!(search, Search::Nothing) {
                    return (search, Some(rank));
                }
            }
            successors.extend(leaf.next_candidate_of(slot, offer.asked(), rank).map(|next| Reverse((next, slot))));
        }
    }
}
