//! A node's heartbeat: down the queue tree to an application, and the commit of what was found there.

use super::CapacityScheduler;
use super::leaf::Rank;
use super::placement::{Allowance, Placer, Proposal, Search};
use crate::model::ids::{NodeId, QueueId};
use crate::model::resource::Resource;
use crate::rm::cluster::{Cluster, Placement};
use crate::rm::requests::Level;
use crate::rm::scheduler::Scheduler;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl CapacityScheduler {
    pub(super) fn offer_node(&mut self, cluster: &mut Cluster, node: NodeId) {
        if cluster.nodes[node].reservation.is_some() {
            return self.retry_reservation(cluster, node);
        }
        let first_epoch = cluster.wakeups.epoch();
        let (mut assigned, mut off_switch) = (0, 0);
        while cluster.has_room(node) {
            let epoch = cluster.wakeups.epoch();
            let mut node_examined = false;
            let total = cluster.calculator.total();
            let Search::Found(proposal) = self.descend(cluster, node, QueueId::ROOT, total, &mut node_examined) else {
                if !node_examined {
                    cluster.wakeups.no_offer_can_succeed();
                }
                break;
            };
            // A proposal that fails the last check still uses up one of the heartbeat's assignments.
            self.commit(cluster, proposal);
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

    /// What a child may grow to when its parent may grow to `bound`.
    pub(super) fn limit_for_child(
        &self,
        cluster: &Cluster,
        bound: Resource,
        parent: QueueId,
        child: QueueId,
    ) -> Resource {
        let limit = bound - self.queues[parent].usage.used + self.queues[child].usage.used;
        cluster.calculator.round_down(limit, self.setup.scheduler.minimum_allocation)
    }

    /// Whether a queue is below `bound`, or would be without reservations that can be given up. A full queue
    /// still has room for a request that costs nothing.
    fn is_below(&self, cluster: &Cluster, queue: QueueId, bound: Resource, reserved: Resource) -> bool {
        let (calculator, used) = (&cluster.calculator, self.queues[queue].usage.used);
        let settings = &self.setup.scheduler;
        calculator.above(bound, used)
            || (settings.reservations_continue_look_all_nodes && calculator.above(bound, used - reserved))
            || (settings.allow_zero && !calculator.above(used, bound))
    }

    fn descend(
        &mut self,
        cluster: &mut Cluster,
        node: NodeId,
        id: QueueId,
        limit: Resource,
        node_examined: &mut bool,
    ) -> Search {
        let (calculator, queue) = (cluster.calculator, &self.queues[id]);
        if queue.usage.pending.is_zero() {
            return Search::Nothing;
        }
        if queue.leaf.is_some() {
            return self.search_leaf(cluster, node, id, limit, node_examined);
        }
        if !self.is_below(cluster, id, calculator.min(queue.maximum, limit), queue.usage.reserved) {
            return Search::Nothing;
        }
        let bound = calculator.min(limit, queue.maximum);
        // Room that a blocked child could not use is kept from its later siblings, or it would starve.
        let mut withheld = None;
        for child in self.children_in_order(cluster, id) {
            let limit = self.limit_for_child(cluster, bound - withheld.unwrap_or_default(), id, child);
            match self.descend(cluster, node, child, limit, node_examined) {
                Search::Nothing => {}
                Search::Blocked { room } => *withheld.get_or_insert_default() += calculator.max(room, Resource::ZERO),
                found => return found,
            }
        }
        withheld.map_or(Search::Nothing, |room| Search::Blocked { room })
    }

    /// The children that want something: the least served first, those with no guarantee last.
    fn children_in_order(&self, cluster: &Cluster, parent: QueueId) -> impl Iterator<Item = QueueId> + use<> {
        let (calculator, minimum) = (&cluster.calculator, self.setup.scheduler.minimum_allocation);
        let mut children: Vec<(bool, f32, f32, QueueId)> = Vec::new();
        for &id in &self.setup.queues[parent].children {
            let queue = &self.queues[id];
            if !queue.usage.pending.is_zero() {
                let unguaranteed = queue.absolute_capacity == 0.0;
                let share = if unguaranteed { calculator.total() } else { calculator.max(queue.guaranteed, minimum) };
                children.push((unguaranteed, calculator.divide(queue.usage.used, share), queue.absolute_capacity, id));
            }
        }
        children.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(b.2.total_cmp(&a.2)));
        children.into_iter().map(|child| child.3)
    }

    fn search_leaf(
        &mut self,
        cluster: &mut Cluster,
        node: NodeId,
        id: QueueId,
        limit: Resource,
        node_examined: &mut bool,
    ) -> Search {
        self.queues[id].leaf_mut().rerank(&cluster.apps);
        let (calculator, queue) = (cluster.calculator, &self.queues[id]);
        let bound = calculator.min(queue.maximum, limit);
        let room = bound - queue.usage.used;

        // A full queue is open only as long as each application in turn has a reservation to trade.
        let mut last = None;
        if !calculator.above(bound, queue.usage.used) {
            let can_trade = |rank: &Rank| self.is_below(cluster, id, bound, cluster.apps[rank.app].reserved);
            last = queue.leaf().ranks().take_while(can_trade).last();
            if last.is_none() {
                return Search::Nothing;
            }
        } else if !queue.leaf().has_activated() {
            return Search::Nothing;
        }

        let reach = self.limits(cluster, id).reach(limit);
        if std::mem::replace(&mut self.queues[id].leaf_mut().reach, reach) != reach {
            cluster.wakeups.offers_changed();
        }
        let user_limit = self.consult_user_limit(cluster, id);
        let (search, stopped_at) = self.search_apps(cluster, node, id, (room, user_limit), last, node_examined);
        self.queues[id].leaf_mut().visit_up_to(stopped_at.or(last));
        search
    }

    /// Walks the leaf's candidates in order, as far as `last`. Also returns where it stopped early.
    fn search_apps(
        &self,
        cluster: &mut Cluster,
        node: NodeId,
        id: QueueId,
        (room, user_limit): (Resource, Resource),
        last: Option<Rank>,
        node_examined: &mut bool,
    ) -> (Search, Option<Rank>) {
        let (calculator, queue) = (cluster.calculator, &self.queues[id]);
        let (leaf, may_trade) = (queue.leaf(), self.setup.scheduler.reservations_continue_look_all_nodes);
        let mut heads = leaf.heads().peekable();
        let mut successors = BinaryHeap::new();
        loop {
            let head_is_next =
                successors.peek().is_none_or(|Reverse(next)| heads.peek().is_some_and(|head| head < next));
            let next = if head_is_next { heads.next() } else { successors.pop().map(|Reverse(next)| next) };
            let Some((rank, user)) = next.filter(|&(rank, _)| last.is_none_or(|last| rank <= last)) else {
                return (Search::Nothing, None);
            };
            let used = leaf.users[user].used;
            let over_limit = calculator.above(used, user_limit);
            let cured_by = |reserved: Resource| may_trade && !calculator.above(used - reserved, user_limit);
            if over_limit && !cured_by(queue.usage.reserved) {
                continue;
            }
            if !over_limit || cured_by(cluster.apps[rank.app].reserved) {
                let over_user_limit = if over_limit { used - user_limit } else { Resource::ZERO };
                let placer = Placer::new(&self.setup, cluster, node, rank.app);
                match placer.search(Allowance { room, over_user_limit }, node_examined) {
                    Search::Nothing => {}
                    search => return (search, Some(rank)),
                }
            }
            successors.extend(leaf.next_candidate_of(user, rank).map(|next| Reverse((next, user))));
        }
    }

    /// Carries out a proposal, unless it would pass the user's limit or a queue's maximum.
    fn commit(&mut self, cluster: &mut Cluster, Proposal { placement, reserves, gives_up }: Proposal) {
        let Placement { app, size, .. } = placement;
        let (calculator, id) = (cluster.calculator, cluster.apps[app].queue);
        let released = gives_up.and_then(|node| cluster.nodes[node].reservation).map_or(Resource::ZERO, |r| r.size);
        let user_used = self.queues[id].leaf().user_of(app).used;
        let within_maximum = std::iter::successors(Some(id), |&queue| self.setup.queues[queue].parent)
            .map(|queue| &self.queues[queue])
            .all(|queue| calculator.fits(queue.usage.used + size - released, queue.maximum));
        if !within_maximum || calculator.above(user_used - released, self.peek_user_limit(cluster, id)) {
            return;
        }
        if let Some(node) = gives_up {
            self.cancel_reservation(cluster, node);
        }
        if reserves {
            cluster.reserve(placement);
            self.up_from(id, |queue| queue.usage.reserved += size);
        } else {
            cluster.allocate(placement, None);
        }
        self.charge(cluster, app, size);
        self.demand_changed(cluster, app, false);
    }

    /// A reserved node serves its reservation and nothing else, past every queue and user limit.
    fn retry_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        let reservation = cluster.nodes[node].reservation.expect("a reserved node");
        let app = reservation.app;
        if cluster.apps[app].requests.key_mut(reservation.key).demand() == 0 {
            return self.cancel_reservation(cluster, node);
        }
        let Some(placement) = Placer::new(&self.setup, cluster, node, app).retry(reservation.key) else { return };
        // The container was sized when it was reserved, even if the entry that it now answers has another size.
        // Hadoop tests only the entry's size and may overfill the node; here the reservation waits for room.
        if cluster.calculator.fits(reservation.size, cluster.nodes[node].free) {
            cluster.unreserve(node);
            cluster.allocate(Placement { size: reservation.size, ..placement }, Some(reservation.sequence));
            self.up_from(cluster.apps[app].queue, |queue| queue.usage.reserved -= reservation.size);
            self.demand_changed(cluster, app, false);
        }
    }
}
