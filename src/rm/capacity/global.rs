//! Placements that no heartbeat has offered: global scheduling, and the planner's.

use super::CapacityScheduler;
use super::allocator::{Allowance, Offer, Proposal, Refusal, Rules, Search};
use super::leaf::Stage;
use crate::model::ids::{AppId, PartitionId};
use crate::model::protocol::Location;
use crate::model::settings::{MixedSizes, Setup};
use crate::rm::multi_node::global::Seeker;
use crate::rm::state::{Cluster, Placement};

impl CapacityScheduler {
    pub(super) fn serve_the_line(&mut self, cluster: &mut Cluster) {
        // What goes to one partition can be what a constraint in another waits for.
        let mut last_start = cluster.changes.version();
        while self.setup.partition_ids().any(|partition| self.serve_next(cluster, partition)) {
            last_start = cluster.changes.version();
        }
        self.renew_blocks(cluster, last_start);
    }

    /// Hadoop: `CapacityScheduler#allocateContainersOnMultiNodes`.
    fn serve_next(&mut self, cluster: &mut Cluster, partition: PartitionId) -> bool {
        let mut offer = Offer::new(None, partition);
        let Some(Ok(mut found)) = cluster.has_open_node(partition).then(|| self.search(cluster, &mut offer)) else {
            return false;
        };
        if !found.reserves && found.kills == 0 {
            found.placement = cluster.redirect(found.placement);
        }
        self.commit(cluster, &offer, found)
    }

    pub(super) fn commit_planned(&mut self, cluster: &mut Cluster, placement: Placement) -> bool {
        let (record, partition) = (&cluster.apps[placement.app], cluster.nodes[placement.node].partition);
        let offer = Offer::new(Some(placement.node), partition);
        self.queues[record.queue].leaf().member(placement.app).stage == Stage::Activated
            && record.own_limits(record.reserved).allow(placement.size)
            && self.commit(cluster, &offer, Proposal { placement, reserves: false, gives_up: None, kills: 0 })
    }
}

/// The application's first request that has somewhere to go. Having seen every node, it waits for no better one.
pub fn search_everywhere(
    setup: &Setup,
    cluster: &Cluster,
    (app, may_kill): (AppId, bool),
    allowance: Allowance,
    offer: &Offer,
) -> Search {
    let record = &cluster.apps[app];
    for requests in record.requests.keys().iter().filter(|requests| requests.partition == offer.asked()) {
        let Some(size) = requests.wanted_at(Location::Any).map(|any| any.size) else { continue };
        // An AM never borrows.
        if !record.own_limits(record.reserved).allow(size) || (record.awaits_am_container && offer.is_loan) {
            continue;
        }
        if !cluster.calculator.fits(size, allowance.room + allowance.tradable) {
            return Err(Refusal::OF_ANY_NODE.blocked(allowance.room));
        }
        let seeker = Seeker { cluster, app, requests, size, partition: offer.partition };
        let Some(placement) = seeker.best().or_else(|| seeker.roomiest()) else { continue };
        let rules = Rules::new(setup, cluster, placement.node, app, may_kill);
        if !setup.scheduler.reservations_continue_look_all_nodes && !rules.wants_another(requests, size) {
            continue;
        }
        match rules.allocate_or_reserve(requests, placement, allowance) {
            Some(proposal) => return Ok(proposal),
            None if matches!(setup.scheduler.mixed_sizes, MixedSizes::FitFirst { .. }) => {}
            None => break,
        }
    }
    Err(Refusal::OF_ANY_NODE)
}
