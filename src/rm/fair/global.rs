//! Placements that no heartbeat has offered: global scheduling, and the planner's.

use super::FairScheduler;
use super::allocator::Outcome;
use crate::model::ids::{AppId, PartitionId};
use crate::rm::multi_node::global::Seeker;
use crate::rm::state::{Cluster, Placement};

impl FairScheduler {
    /// The attempt's first request that has somewhere to go. Having seen every node, it waits for no better one.
    pub(super) fn seek(&self, cluster: &Cluster, app: AppId) -> Option<Placement> {
        cluster.apps[app].requests.keys().iter().find_map(|requests| {
            let size = self.permitted_size(cluster, app, requests)?;
            let seeker = Seeker { cluster, app, requests, size, partition: PartitionId::UNLABELLED };
            seeker.best().or_else(|| seeker.roomiest())
        })
    }

    pub(super) fn place_attempt(&mut self, cluster: &mut Cluster, app: AppId) -> Outcome {
        match self.seek(cluster, app) {
            Some(placement) if placement.size.within(&cluster.nodes[placement.node].free) => {
                let placement = cluster.redirect(placement);
                self.allocate(cluster, placement, None);
                Outcome::Allocated(placement.size)
            }
            Some(placement)
                if self.may_reserve(cluster, app, placement.size)
                    && self.is_under_reservation_limit(cluster, app, None) =>
            {
                cluster.reserve(placement);
                Outcome::Reserved
            }
            _ => Outcome::Nothing,
        }
    }

    pub(super) fn commit_planned(&mut self, cluster: &mut Cluster, placement: Placement) -> bool {
        let Placement { app, key, node, .. } = placement;
        let is_allowed = self.attempts[app].runnable_turn.is_some() && self.is_eligible(cluster, app, key, node);
        if is_allowed {
            self.allocate(cluster, placement, None);
        }
        is_allowed
    }
}
