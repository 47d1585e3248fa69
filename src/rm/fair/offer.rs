//! A node's heartbeat: earmarks first, then its reservation, then the queue tree.

use super::placement::Outcome;
use super::{FairScheduler, less};
use crate::model::fair_shares;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::resource::Resource;
use crate::rm::cluster::Cluster;

#[derive(Clone, Copy)]
struct Offer {
    node: NodeId,
    /// The AM limit goes by what was free when the heartbeat began.
    cluster_free: Resource,
}

impl FairScheduler {
    pub(super) fn heartbeat(&mut self, cluster: &mut Cluster, node: NodeId) {
        let offer = Offer { node, cluster_free: self.cluster_free(cluster) };
        let earmarks = self.standing_earmarks(cluster, node);
        if !cluster.nodes[node].takes_containers() {
            return;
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
            cluster.unreserve(node);
        }
        let half = cluster.nodes[node].free.times(0.5);
        let (mut containers, mut assigned) = (0, Resource::ZERO);
        while let Outcome::Allocated(size) = self.offer_to_queue(cluster, QueueId::ROOT, offer) {
            (containers, assigned) = (containers + 1, assigned + size);
            let settings = &self.setup.scheduler.fair;
            let may_have_more = match settings.dynamic_max_assign {
                true => assigned.within(&half),
                false => settings.max_assign.is_none_or(|most| most == 0 || containers < most),
            };
            if !(settings.assign_multiple && may_have_more) {
                break;
            }
        }
    }

    fn offer_to_queue(&mut self, cluster: &mut Cluster, id: QueueId, offer: Offer) -> Outcome {
        let queue = &self.queues[id];
        if queue.asking == 0 || !queue.used.within(&queue.maximum) {
            return Outcome::Nothing;
        }
        let took = |outcome: &Outcome| *outcome != Outcome::Nothing;
        let outcome = if queue.children.is_empty() {
            let mut line: Vec<AppId> = self.candidates(cluster, id, offer.cluster_free).collect();
            self.line_up_attempts(cluster, id, &mut line);
            line.into_iter().map(|app| self.offer_to_attempt(cluster, app, offer.node)).find(took)
        } else {
            let line = self.children_in_line(cluster, id);
            line.into_iter().map(|child| self.offer_to_queue(cluster, child, offer)).find(took)
        };
        outcome.unwrap_or(Outcome::Nothing)
    }

    /// The attempts of a leaf that are offered nodes. One that has just begun to ask waits for the next update.
    pub(super) fn candidates(
        &self,
        cluster: &Cluster,
        leaf: QueueId,
        cluster_free: Resource,
    ) -> impl Iterator<Item = AppId> {
        let room = self.room_for_ams(leaf, cluster_free);
        let takes_part =
            move |&app: &AppId| am_fits(cluster, app, room) && self.attempts[app].demand != cluster.apps[app].used;
        self.queues[leaf].askers.iter().copied().filter(takes_part)
    }

    /// `None` if there is no limit.
    fn room_for_ams(&self, id: QueueId, cluster_free: Resource) -> Option<Resource> {
        let (leaf, fraction) = (&self.queues[id], self.settings(id).max_am_share?);
        Some(fair_shares::am_limit(leaf.share, leaf.maximum, cluster_free, fraction) - leaf.used_by_ams)
    }

    fn am_may_start(&self, cluster: &Cluster, app: AppId, cluster_free: Resource) -> bool {
        am_fits(cluster, app, self.room_for_ams(cluster.apps[app].queue, cluster_free))
    }
}

/// Also true of an attempt that needs no container for its AM.
fn am_fits(cluster: &Cluster, app: AppId, room: Option<Resource>) -> bool {
    let record = &cluster.apps[app];
    !record.awaits_am_container || record.submission.am.zip(room).is_none_or(|(am, room)| am.within(&room))
}
