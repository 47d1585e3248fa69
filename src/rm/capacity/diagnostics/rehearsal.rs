//! Takes one application through the checks of an offer, and says which stops it.
//!
//! An offer visits every queue that wants something, which is too slow to repeat for each waiting application. So only
//! the path to the application's own leaf is followed, through the functions of `offer` that a real offer calls.

use super::blocks::{Descent, Descents};
use super::notes::Block;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::protocol::{Location, RequestKey};
use crate::model::resource::Resource;
use crate::rm::capacity::CapacityScheduler;
use crate::rm::capacity::allocator::{Allocator, Allowance, Barred, Offer, Proposal, Refusal, Rules, Search};
use crate::rm::capacity::commit::room_for_reservation;
use crate::rm::capacity::global::search_everywhere;
use crate::rm::diagnostics::{Obstacle, Promise, Reaction, Sum, Survey, UserLimitTerm, wanted};
use crate::rm::state::{Cluster, KeyRequests, Level, Rule};
use itertools::Itertools;
use std::collections::BTreeSet;

pub fn unlimited() -> Allowance {
    Allowance { room: Resource::ZERO.map(|_| i64::MAX / 4), tradable: Resource::ZERO, over_user_limit: Resource::ZERO }
}

/// A kind of offer, as it comes to one application.
#[derive(Clone, Copy)]
pub(super) struct Rehearsal<'a> {
    pub scheduler: &'a CapacityScheduler,
    pub offer: Offer,
    pub app: AppId,
    /// The request that is said to be refused where no rule names one.
    pub first: RequestKey,
}

impl Rehearsal<'_> {
    /// `None` if its queue is full, or its user is above the limit.
    pub fn allowance(&self, cluster: &Cluster, room: Option<Resource>) -> Option<Allowance> {
        let (id, limit) = (cluster.apps[self.app].queue, self.user_limit(cluster).0);
        let user = (self.scheduler.queues[id].leaf().user_of(self.app), self.app);
        self.scheduler.allowance(cluster, (id, self.offer.partition), user, (room?, limit)).ok()
    }

    pub fn passes_last_check(&self, cluster: &Cluster, proposal: Proposal) -> bool {
        self.scheduler.last_check(cluster, &self.offer, proposal).is_some()
    }

    pub fn search_node(&self, cluster: &mut Cluster, node: NodeId, allowance: Allowance) -> Search {
        let may_kill = self.scheduler.may_kill(cluster, cluster.apps[self.app].queue, self.offer.partition);
        Allocator::new(&self.scheduler.setup, cluster, node, self.app, may_kill).search(allowance, &self.offer)
    }

    /// The lowest queue whose maximum, which is less than its parent's, leaves no room for this.
    fn maximum_in_the_way(&self, cluster: &Cluster, leaf: QueueId, asked: Resource) -> Option<Obstacle> {
        let (scheduler, partition, calculator) = (self.scheduler, self.offer.partition, cluster.calculator);
        scheduler.setup.up_from(leaf).filter(|_| !self.offer.is_loan).find_map(|queue| {
            let part = &scheduler.queues[queue].parts[partition];
            let sum = Sum { used: part.usage.used, asked, limit: part.share.maximum };
            let above = scheduler.queues[scheduler.setup.queues[queue].parent?].parts[partition].share.maximum;
            let is_capped = !calculator.fits(above, sum.limit);
            let is_full = !calculator.fits(sum.used + asked, sum.limit) || !calculator.above(sum.limit, sum.used);
            (is_capped && is_full).then_some(Obstacle::QueueMaximum { queue, partition, sum })
        })
    }

    fn user_limit(&self, cluster: &Cluster) -> (Resource, Obstacle) {
        let Rehearsal { scheduler, ref offer, app, .. } = *self;

        let (queue, partition) = (cluster.apps[app].queue, offer.partition);
        let (limits, leaf) = (scheduler.limits(cluster, queue, partition), scheduler.queues[queue].leaf());
        let (user, unweighted) =
            (leaf.user_of(app), scheduler.peek_user_limit(cluster, queue, partition, offer.limit_kind()));
        let term = match limits.base_of_factor().filter(|_| !offer.is_loan) {
            Some(base) if !limits.calculator.above(limits.ceiling(), unweighted) => {
                UserLimitTerm::Factor { base, is_guarantee: base == limits.guaranteed }
            }
            _ => UserLimitTerm::Share { active_weight: leaf.users.load(partition).active_weight },
        };
        let (used, limit) = (user.usage[partition].used, limits.weigh(unweighted, user.weight));
        (limit, Obstacle::UserLimit { queue, used, limit, weight: user.weight, term })
    }

    /// `is_checked` says that what it proposes has to pass the last check too.
    pub fn react(&self, cluster: &mut Cluster, node: NodeId, allowance: Allowance, is_checked: bool) -> Reaction {
        let here @ Rehearsal { scheduler, offer, app, first } =
            Rehearsal { offer: Offer { node: Some(node), ..self.offer }, ..*self };
        let may_kill = scheduler.may_kill(cluster, cluster.apps[app].queue, offer.partition);

        if !cluster.has_room(node) {
            return Reaction::Refuses(first, Rule::NoRoom);
        }
        let search = match cluster.open_nodes {
            None => here.search_node(cluster, node, allowance),
            Some(_) => match search_everywhere(&scheduler.setup, cluster, (app, may_kill), allowance, &offer) {
                Ok(proposal) if !proposal.reserves => Ok(proposal),
                Err(Refusal { blocked_with: Some(_), .. }) => return Reaction::Refuses(first, Rule::Limit),
                _ => return Reaction::unprompted(cluster, app, first, node),
            },
        };
        match search {
            Ok(proposal) if proposal.reserves => Reaction::Refuses(proposal.placement.key, Rule::NoRoom),
            Ok(proposal) if is_checked && !here.passes_last_check(cluster, proposal) => {
                Reaction::Refuses(proposal.placement.key, Rule::Limit)
            }
            Ok(proposal) => Reaction::Takes(proposal.placement.key),
            Err(Refusal { rule: Some((key, rule)), .. }) => Reaction::Refuses(key, rule),
            Err(_) => Reaction::Refuses(first, Rule::NoRoom),
        }
    }

    /// What keeps the application from a container through one kind of offer. A reservation that is about to be served
    /// comes first, then the application's own limits, and then whatever an offer would meet on its way down.
    pub fn obstacle(&self, cluster: &mut Cluster, failed: &BTreeSet<NodeId>) -> Obstacle {
        let blocks = self.blocks_noted().filter(|block| block.version == cluster.changes.version()).collect_vec();
        let obstacle = self.obstacle_past(cluster, failed, blocks.clone());
        let Obstacle::NodeHeartbeat(fit) = obstacle else { return obstacle };
        let Some(by) = self.owner_in_the_way(cluster, fit.node) else { return obstacle };
        let mut closed = failed.clone();
        closed.extend(cluster.node_ids().filter(|&node| self.owner_in_the_way(cluster, node).is_some()));
        match self.obstacle_past(cluster, &closed, blocks) {
            elsewhere if elsewhere.distance() < 2 => elsewhere,
            _ => self.blocked_by(cluster, by),
        }
    }

    fn blocked_by(&self, cluster: &Cluster, Block { app: by, room, .. }: Block) -> Obstacle {
        let asks = [self.offer.asked(), self.offer.partition].map(|partition| wanted(cluster, by, partition));
        Obstacle::Blocked { by, asked: asks.iter().flatten().next().map_or(Resource::ZERO, |wanted| wanted.1), room }
    }

    pub fn obstacle_past(&self, cluster: &mut Cluster, failed: &BTreeSet<NodeId>, blocks: Vec<Block>) -> Obstacle {
        let Rehearsal { scheduler, ref offer, app, .. } = *self;

        let (partition, wanted) = (offer.partition, wanted(cluster, app, offer.asked()));
        let delay = |cluster: &Cluster, requests: &KeyRequests, node: NodeId| {
            let is_on_rack = requests.wanted_at(Location::Rack(cluster.nodes[node].rack)).is_some();
            let rules = Rules::new(&scheduler.setup, cluster, node, app, false);
            let delays = [Level::Rack, Level::OffSwitch].map(|level| rules.delay_before(level, requests).unwrap_or(0));
            if is_on_rack { delays[0].min(delays[1]) } else { delays[1] }
        };
        let survey =
            Survey { app, partition, wanted: &wanted, failed, promise: &Promise::of_reservation, delay: &delay };
        let descent = self.descend(cluster, &blocks);
        let reservation = self.own_reservation(cluster, &survey, descent);
        if let Some(ready @ Obstacle::NodeHeartbeat(_)) = reservation {
            return ready;
        }
        let record = &cluster.apps[app];
        // Requests in other partitions that come first can take up all the room under a cap.
        let is_counted = record.cap_mb.is_none() || !record.pending_in(offer.asked()).is_zero();
        let is_allowed = |size| is_counted && record.own_limits(record.reserved).allow(size);
        let Some(&(first, _)) = wanted.iter().find(|wanted| is_allowed(wanted.1)) else {
            let used = if is_counted { record.used } else { record.used + record.pending() };
            let limit = Resource::new(record.cap_mb.unwrap_or(0), 0);
            return reservation.unwrap_or(Obstacle::OperatorCap(Sum { used, asked: wanted[0].1, limit }));
        };
        let obstacle =
            Rehearsal { first, ..*self }.on_the_way(cluster, &survey, blocks, descent, reservation.is_some());
        // An application that lacks only room is said to wait for the node that it has reserved.
        let yields = |obstacle: &Obstacle| matches!(obstacle, Obstacle::NoRoom { .. }) && reservation.is_some();
        obstacle.filter(|obstacle| !yields(obstacle)).or(reservation).expect("a reservation, or another obstacle")
    }

    /// A reserved node serves its reservation past every limit.
    fn own_reservation(&self, cluster: &mut Cluster, survey: &Survey, descent: Descent) -> Option<Obstacle> {
        let Rehearsal { scheduler, ref offer, app, .. } = *self;

        survey.own_reservation(cluster, |cluster, key, node| {
            let may_kill = scheduler.may_kill(cluster, cluster.apps[app].queue, cluster.nodes[node].partition);
            if let Some((_, kills)) = Allocator::new(&scheduler.setup, cluster, node, app, may_kill).retry(key) {
                return cluster.may_go(app, key, node) && room_for_reservation(cluster, node, kills).is_some();
            }
            // A failed retry can earn a container elsewhere, which global scheduling then places at once.
            let is_next = cluster.open_nodes.is_some() && !descent.is_cut_off();
            self.allowance(cluster, descent.room).filter(|_| is_next).is_some_and(|allowance| {
                let search = search_everywhere(&scheduler.setup, cluster, (app, may_kill), allowance, offer);
                search.is_ok_and(|found| {
                    !found.reserves
                        && self.passes_last_check(cluster, found)
                        && self.owner_in_the_way(cluster, found.placement.node).is_none()
                })
            })
        })
    }

    /// Rehearses the offer of every node. `None` if the application has reserved all that it asks for.
    fn on_the_way(
        &self,
        cluster: &mut Cluster,
        survey: &Survey,
        mut blocks: Vec<Block>,
        descent: Descent,
        has_reservation: bool,
    ) -> Option<Obstacle> {
        let Rehearsal { scheduler, ref offer, app, first } = *self;
        let (id, room, mut worst) = (cluster.apps[app].queue, descent.room, descent);
        if cluster.open_nodes.is_none() && scheduler.wants(offer, id) {
            blocks.extend(self.earlier_blocks(cluster));
            let mut descents = Descents::default();
            worst = descents.of(self, cluster, &blocks);
            if worst.blocker.is_some()
                && let Ok(ready @ Obstacle::NodeHeartbeat(_)) =
                    survey.run(cluster, |cluster, node| self.react_past(cluster, node, &blocks, &mut descents))
            {
                return Some(ready);
            }
        }
        let (limit, user_limit) = self.user_limit(cluster);
        let user = (scheduler.queues[id].leaf().user_of(app), app);
        let allowance = scheduler.allowance(cluster, (id, offer.partition), user, (room.unwrap_or_default(), limit));
        let barred_by = match allowance {
            Ok(allowance) => (!allowance.over_user_limit.is_zero()).then_some(user_limit),
            Err(Barred::ByUserLimit) => Some(user_limit),
        };
        let blocked_in = |descent: Descent| descent.blocker.map(|(block, _)| self.blocked_by(cluster, block));
        let (blocked, cut_off) = (blocked_in(descent), blocked_in(worst).filter(|_| worst.is_cut_off()));
        let run = |cluster: &mut Cluster, allowance, is_checked| {
            survey.run(cluster, |cluster, node| self.react(cluster, node, allowance, is_checked))
        };
        let found = match allowance {
            Ok(allowance) if room.is_some() && scheduler.wants(offer, id) => run(cluster, allowance, true),
            _ => Err(first),
        };
        Some(match found {
            Ok(ready @ Obstacle::NodeHeartbeat(_)) => cut_off.unwrap_or(ready),
            Ok(delayed) if delayed.distance() < 2 => delayed,
            _ if has_reservation && survey.has_reserved_all(cluster) => return None,
            Ok(no_room @ Obstacle::NoRoom { fit, .. }) => {
                self.maximum_in_the_way(cluster, id, fit.asked).or(barred_by).unwrap_or(no_room)
            }
            Ok(obstacle) => obstacle,
            Err(key) => {
                let size_of = |key| survey.wanted.iter().find(|wanted| wanted.0 == key).map(|wanted| wanted.1);
                let asked = size_of(key).or(size_of(first)).expect("the first request is wanted");
                let limit = self.maximum_in_the_way(cluster, id, asked).or(barred_by);
                // Otherwise the partition as a whole is short, of room or only by the books.
                limit.unwrap_or_else(|| match run(cluster, unlimited(), false) {
                    Ok(obstacle) if obstacle.distance() > 0 => obstacle,
                    _ => blocked.unwrap_or_else(|| {
                        let usage = scheduler.queues[QueueId::ROOT].parts[offer.partition].usage;
                        let sum = Sum { used: usage.used, asked, limit: cluster.partition_totals[offer.partition] };
                        Obstacle::Booked { sum, reserved: usage.reserved }
                    }),
                })
            }
        })
    }
}
