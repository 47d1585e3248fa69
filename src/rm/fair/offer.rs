//! A node's heartbeat: earmarks first, then its reservation, then the queue tree.

use super::allocator::Outcome;
use super::line::Group;
use super::{FairScheduler, less};
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::queue_tree::fair_shares;
use crate::rm::scheduler::Scheduler;
use crate::rm::state::Cluster;

#[derive(Clone, Copy)]
struct Offer {
    /// `None` offers every node at once.
    node: Option<NodeId>,
    /// The AM limit goes by what was free when the heartbeat began.
    cluster_free: Resource,
}

impl FairScheduler {
    /// Returns whether the node is reserved, and has too little room for its reservation.
    /// Hadoop: `FairScheduler#attemptScheduling`.
    pub(super) fn heartbeat(&mut self, cluster: &mut Cluster, node: NodeId) -> bool {
        let offer = Offer { node: Some(node), cluster_free: self.cluster_free(cluster) };
        let earmarks = self.standing_earmarks(cluster, node);
        // A request for nothing would fit even on a draining node.
        let record = &cluster.nodes[node];
        if !(if self.setup.scheduler.allow_zero { record.takes_containers() } else { record.is_scheduled() }) {
            return false;
        }
        for (app, mut owed) in earmarks {
            while !owed.is_zero() && self.am_may_start(cluster, app, offer.cluster_free) {
                let Outcome::Allocated(size) = self.offer_to_attempt(cluster, app, node) else { break };
                owed = less(owed, size);
            }
        }
        if let Some(reservation) = cluster.nodes[node].reservation {
            let (app, key) = (reservation.app, reservation.key);
            if self.is_eligible(cluster, app, key, node) && self.am_may_start(cluster, app, offer.cluster_free) {
                return self.retry_reservation(cluster, node, reservation);
            }
            self.cancel_reservation(cluster, node);
        }
        if cluster.open_nodes.is_some() || self.is_known_to_be_of_no_use(cluster, node) {
            return false;
        }
        let half = cluster.nodes[node].free.times(0.5);
        let (mut containers, mut assigned) = (0, Resource::ZERO);
        loop {
            self.refresh_lines(cluster);
            let Outcome::Allocated(size) = self.offer_to_queue(cluster, QueueId::ROOT, offer) else { break };
            (containers, assigned) = (containers + 1, assigned + size);
            let settings = &self.setup.scheduler.fair;
            let may_have_more = if settings.dynamic_max_assign {
                assigned.within(&half)
            } else {
                settings.max_assign.is_none_or(|most| most == 0 || containers < most)
            };
            if !(settings.assign_multiple && may_have_more) {
                break;
            }
        }
        false
    }

    pub(super) fn serve_the_line(&mut self, cluster: &mut Cluster) {
        while cluster.has_open_node(PartitionId::UNLABELLED) {
            self.refresh_lines(cluster);
            let offer = Offer { node: None, cluster_free: self.cluster_free(cluster) };
            if self.offer_to_queue(cluster, QueueId::ROOT, offer) == Outcome::Nothing {
                break;
            }
        }
    }

    fn might_take(&self, cluster: &Cluster, id: QueueId, offer: Offer) -> bool {
        self.queues[id].in_line > 0 && !offer.node.is_some_and(|node| self.has_no_use_for(cluster, id, node))
    }

    /// Hadoop: `FSParentQueue#assignContainer`.
    fn offer_to_queue(&mut self, cluster: &mut Cluster, id: QueueId, offer: Offer) -> Outcome {
        cluster.work.offers += u64::from(id == QueueId::ROOT);
        let queue = &self.queues[id];
        if !self.might_take(cluster, id, offer) || !queue.used.within(&queue.maximum) {
            return Outcome::Nothing;
        }
        cluster.work.queues_visited += 1;
        if queue.children.is_empty() {
            return self.offer_to_leaf(cluster, id, offer);
        }
        self.mend_order(cluster, id);
        if let Some(line) = self.irregular_line(cluster, id) {
            return first_taker(line.into_iter().map(|child| self.offer_to_queue(cluster, child, offer)));
        }
        first_taker((0..).map_while(|place| Some(self.offer_to_queue(cluster, self.child_in_line(id, place)?, offer))))
    }

    /// Hadoop: `FSLeafQueue#assignContainer`.
    fn offer_to_leaf(&mut self, cluster: &mut Cluster, id: QueueId, offer: Offer) -> Outcome {
        let (room, free) = (self.room_for_ams(id, offer.cluster_free), offer.node.map(|node| cluster.nodes[node].free));
        let line = std::mem::take(&mut self.queues[id].line);
        let could_act = |(group, room): (&Group, _)| {
            self.sizes_within_limits(id, group, room)
                .any(|size| free.is_none_or(|free| size.within(&free)) || self.could_use_full_node(cluster, id, size))
        };
        let groups = [(&line.started, None), (&line.awaiting_am, room)].map(could_act);
        let outcome = first_taker(self.walk(cluster, id, &line, groups).map(|app| match offer.node {
            _ if !am_fits(cluster, app, room) => Outcome::Nothing,
            Some(node) => self.offer_to_attempt(cluster, app, node),
            None => self.place_attempt(cluster, app),
        }));
        self.queues[id].line = line;
        outcome
    }

    /// `None` if there is no limit. Hadoop: `FSLeafQueue#canRunAppAM`.
    pub(super) fn room_for_ams(&self, id: QueueId, cluster_free: Resource) -> Option<Resource> {
        let (leaf, fraction) = (&self.queues[id], self.settings(id).max_am_share?);
        Some(fair_shares::am_limit(leaf.share, leaf.maximum, cluster_free, fraction) - leaf.used_by_ams)
    }

    pub(super) fn am_may_start(&self, cluster: &Cluster, app: AppId, cluster_free: Resource) -> bool {
        am_fits(cluster, app, self.room_for_ams(cluster.apps[app].queue, cluster_free))
    }
}

fn first_taker(mut outcomes: impl Iterator<Item = Outcome>) -> Outcome {
    outcomes.find(|&outcome| outcome != Outcome::Nothing).unwrap_or(Outcome::Nothing)
}

/// True too of an attempt that needs no container for its AM. Hadoop: `FSAppAttempt#isOverAMShareLimit`.
fn am_fits(cluster: &Cluster, app: AppId, room: Option<Resource>) -> bool {
    let record = &cluster.apps[app];
    !record.awaits_am_container || record.submission.am.zip(room).is_none_or(|(am, room)| am.within(&room))
}
