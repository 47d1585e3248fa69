//! Takes one application through the checks of an offer, and says which stops it.
//!
//! An offer visits every queue that wants something, which is too slow to repeat for each waiting application. So only
//! the path to the application's own leaf is followed, through the functions of `offer` that a real offer calls.

use super::CapacityScheduler;
use super::allocator::{Allocator, Allowance, Barred, Offer, Proposal, Refusal, Rules, Search};
use super::commit::room_for_reservation;
use super::global::search_everywhere;
use super::leaf::Stage;
use super::users::LimitKind;
use super::waiting::{AmShape, Line};
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Location, RequestKey};
use crate::model::resource::Resource;
use crate::rm::diagnostics::{
    Diagnostics, HeavyUser, Noting, Obstacle, Promise, Reaction, Standing, Sum, Survey, UserLimitTerm, rehearse, wanted,
};
use crate::rm::policy::QueueView;
use crate::rm::state::{Cluster, KeyRequests, Level, Rule};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Each block costs a descent of the queue tree for every node that is rehearsed.
const MAX_EARLIER_BLOCKS: usize = 4;
/// Of each leaf, when blocks have to be found without notes.
const MAX_APPS_SUSPECTED: usize = 8;

/// An offer came to an application that could not use it, and kept it from those behind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Block {
    version: u64,
    app: AppId,
    leaf: QueueId,
    /// What its queue had left, which is withheld from later queues. `None` if its proposal failed the last check.
    room: Option<Resource>,
}

#[derive(Default)]
struct TurnedAway {
    lines: BTreeMap<Line, Obstacle>,
    /// For the lines that were not looked at one by one.
    shapes: BTreeMap<AmShape, Obstacle>,
}

#[derive(Default)]
pub struct Notes {
    noting: Noting,
    /// By each leaf's last pass of activation.
    turned_away: BTreeMap<QueueId, TurnedAway>,
    /// By the partition on offer, whether as a loan, and the leaf.
    blocks: BTreeMap<(PartitionId, bool, QueueId), Block>,
    standings: Vec<Standing>,
}

impl Notes {
    pub fn begin_activation(&mut self, queue: QueueId) {
        self.turned_away.remove(&queue);
    }

    pub fn turn_away(&mut self, queue: QueueId, line: Line, obstacle: Obstacle) {
        self.turned_away.entry(queue).or_default().lines.insert(line, obstacle);
    }

    pub fn turn_away_shape(&mut self, queue: QueueId, shape: AmShape, obstacle: Obstacle) {
        self.turned_away.entry(queue).or_default().shapes.insert(shape, obstacle);
    }

    pub fn note_block(&mut self, cluster: &Cluster, offer: &Offer, app: AppId, room: Option<Resource>) {
        if self.noting == Noting::ForSamples {
            return;
        }
        let leaf = cluster.apps[app].queue;
        let block = Block { version: cluster.changes.version(), app, leaf, room };
        self.blocks.insert((offer.partition, offer.is_loan, leaf), block);
    }

    pub fn note_round(&mut self, queues: &[QueueView]) {
        self.standings = queues.iter().map(standing_of).collect();
    }
}

fn standing_of(queue: &QueueView) -> Standing {
    let &QueueView { used, guaranteed, ideal, pending, pending_unreserved, excess, target, .. } = queue;
    Standing { used, reserved: queue.detail.reserved, guaranteed, ideal, pending, pending_unreserved, excess, target }
}

/// How far down the tree an offer gets.
#[derive(Clone, Copy)]
struct Descent {
    /// What the leaf has left. `None` if it or a queue above it is full.
    room: Option<Resource>,
    /// The last application before this one that keeps something from it, and whether it keeps the whole offer.
    blocker: Option<(Block, bool)>,
}

impl Descent {
    fn is_cut_off(&self) -> bool {
        matches!(self.blocker, Some((_, true)))
    }
}

/// The descents that one survey has made. A descent sorts the queues on its way, and is the same for every node.
#[derive(Default)]
struct Descents(BTreeMap<(AppId, Vec<Block>), Descent>);

impl Descents {
    fn of(&mut self, rehearsal: &Rehearsal, cluster: &Cluster, blocks: &[Block]) -> Descent {
        *self.0.entry((rehearsal.app, blocks.to_vec())).or_insert_with(|| rehearsal.descend(cluster, blocks))
    }
}

fn unlimited() -> Allowance {
    Allowance { room: Resource::ZERO.map(|_| i64::MAX / 4), tradable: Resource::ZERO, over_user_limit: Resource::ZERO }
}

/// One kind of offer, as it comes to one application.
#[derive(Clone, Copy)]
struct Rehearsal<'a> {
    scheduler: &'a CapacityScheduler,
    offer: Offer,
    app: AppId,
    /// The request that is said to be refused where no rule names one.
    first: RequestKey,
}

impl Rehearsal<'_> {
    fn blocks_noted(&self) -> impl Iterator<Item = Block> {
        let blocks = self.scheduler.notes.iter().flat_map(|notes| &notes.blocks);
        blocks
            .filter(|(place, _)| (place.0, place.1) == (self.offer.partition, self.offer.is_loan))
            .map(|(_, &block)| block)
    }

    /// The latest blocks from before the books last changed. Their applications are the likeliest to block again.
    fn earlier_blocks(&self, cluster: &Cluster) -> Vec<Block> {
        let still_asks = |block: &Block| {
            cluster.apps.get(block.app).is_some_and(|app| !app.pending_in(self.offer.asked()).is_zero())
                && self.scheduler.queues[block.leaf].leaf().member(block.app).stage == Stage::Activated
        };
        let outdated = self.blocks_noted().filter(|block| block.version != cluster.changes.version());
        let blocks = outdated.filter(still_asks).sorted_by_key(|block| Reverse(block.version));
        // What each keeps from the others has to be worked out again.
        blocks.take(MAX_EARLIER_BLOCKS).map(|block| Block { room: None, ..block }).collect()
    }

    /// For want of notes: the applications at the front of their leaves that ask for the largest containers.
    fn suspected_blocks(&self, cluster: &Cluster) -> Vec<Block> {
        let suspects = self.scheduler.occupied_leaves().into_iter().flat_map(|leaf| {
            let front = self.scheduler.queues[leaf].leaf().activated().take_while(|&app| app != self.app);
            let asking = front.filter(|&app| !cluster.apps[app].pending_in(self.offer.asked()).is_zero());
            asking.take(MAX_APPS_SUSPECTED).map(move |app| Block { version: 0, app, leaf, room: None })
        });
        let size = |block: &Block| wanted(cluster, block.app, self.offer.asked()).first().map(|wanted| wanted.1);
        suspects.sorted_by_cached_key(|block| Reverse(size(block))).take(MAX_EARLIER_BLOCKS).collect()
    }

    /// A block is what the offer of one node met. The application may let another node pass, and then blocks nobody.
    fn blocks_on(&self, cluster: &mut Cluster, node: NodeId, met: &[Block], descents: &mut Descents) -> Vec<Block> {
        let (mut blocks, mut index) = (met.to_vec(), 0);
        while let Some(&Block { app, room, .. }) = blocks.get(index) {
            // Once a block has gone, the queues after it have more room than was noted.
            let noted_room = room.filter(|_| blocks.len() == met.len());
            let blocker = Rehearsal { app, ..*self };
            let room = noted_room.or_else(|| descents.of(&blocker, cluster, &blocks).room);
            let allowance = blocker.allowance(cluster, room);
            let search = allowance.map(|it| rehearse(cluster, app, |cluster| blocker.search_node(cluster, node, it)));
            match search {
                Some(Err(Refusal { blocked_with: Some(room), .. })) => blocks[index].room = Some(room),
                Some(Ok(found)) if !self.passes_last_check(cluster, found) => blocks[index].room = None,
                _ => {
                    blocks.remove(index);
                    continue;
                }
            }
            index += 1;
        }
        blocks
    }

    /// What the application makes of a node past only those blocks that hold there.
    fn react_past(&self, cluster: &mut Cluster, node: NodeId, blocks: &[Block], descents: &mut Descents) -> Reaction {
        let holding = self.blocks_on(cluster, node, blocks, descents);
        let descent = descents.of(self, cluster, &holding);
        match self.allowance(cluster, descent.room).filter(|_| !descent.is_cut_off()) {
            Some(allowance) => self.react(cluster, node, allowance, true),
            None => Reaction::Refuses(self.first, Rule::Limit),
        }
    }

    /// `None` if its queue is full, or its user is above the limit.
    fn allowance(&self, cluster: &Cluster, room: Option<Resource>) -> Option<Allowance> {
        let (id, limit) = (cluster.apps[self.app].queue, self.user_limit(cluster).0);
        let user = (self.scheduler.queues[id].leaf().user_of(self.app), self.app);
        self.scheduler.allowance(cluster, (id, self.offer.partition), user, (room?, limit)).ok()
    }

    fn passes_last_check(&self, cluster: &Cluster, proposal: Proposal) -> bool {
        self.scheduler.last_check(cluster, &self.offer, proposal).is_some()
    }

    fn search_node(&self, cluster: &mut Cluster, node: NodeId, allowance: Allowance) -> Search {
        let may_kill = self.scheduler.may_kill(cluster, cluster.apps[self.app].queue, self.offer.partition);
        Allocator::new(&self.scheduler.setup, cluster, node, self.app, may_kill).search(allowance, &self.offer)
    }

    fn descend(&self, cluster: &Cluster, blocks: &[Block]) -> Descent {
        let Rehearsal { scheduler, ref offer, app, .. } = *self;

        let blocks_in = |queue: QueueId| {
            blocks.iter().copied().filter(move |block| scheduler.setup.up_from(block.leaf).any(|above| above == queue))
        };
        let (id, mut blocker) = (cluster.apps[app].queue, None::<(Block, bool)>);
        let path: Vec<QueueId> = scheduler.setup.up_from(id).collect();
        let mut limit = cluster.partition_totals[offer.asked()];
        for step in path.windows(2).rev() {
            let (child, parent) = (step[0], step[1]);
            let Some(mut bound) = scheduler.enter_parent(cluster, offer, parent, limit) else {
                return Descent { room: None, blocker };
            };
            if blocks_in(parent).next().is_some() {
                let earlier =
                    scheduler.children_in_order(cluster, offer, parent).into_iter().take_while(|it| it.id != child);
                for block in earlier.flat_map(|sibling| blocks_in(sibling.id)) {
                    let withheld = cluster.calculator.max(block.room.unwrap_or_default(), Resource::ZERO);
                    bound -= withheld;
                    if block.room.is_none() || (!withheld.is_zero() && blocker.is_none()) {
                        blocker = Some((block, block.room.is_none()));
                    }
                }
            }
            let spare = scheduler.spare(cluster, offer.partition, parent, bound);
            limit = scheduler.limit_for_child(cluster, offer.partition, spare, child);
        }
        let (leaf, used) = (scheduler.queues[id].leaf(), scheduler.queues[id].parts[offer.partition].usage.used);
        let (bound, rank) = (scheduler.bound(cluster, offer, id, limit), leaf.member(app).rank);
        let is_ahead = |block: &Block| leaf.next_rank(block.app, &cluster.apps) < leaf.next_rank(app, &cluster.apps);
        if let Some(block) = blocks_in(id).find(is_ahead) {
            blocker = Some((block, true));
        }
        let is_open = scheduler.last_in_reach(cluster, offer, id, bound).is_some_and(|last| rank <= last);
        Descent { room: is_open.then_some(bound - used), blocker }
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
        let has_factor = limits.user_limit_factor.is_some() && !limits.guaranteed.is_zero() && !offer.is_loan;
        let term = if has_factor && !limits.calculator.above(limits.ceiling(), unweighted) {
            UserLimitTerm::Factor { guaranteed: limits.guaranteed }
        } else {
            UserLimitTerm::Share { active_weight: leaf.users.load(partition).active_weight }
        };
        let (used, limit) = (user.usage[partition].used, limits.weigh(unweighted, user.weight));
        (limit, Obstacle::UserLimit { queue, used, limit, weight: user.weight, term })
    }

    /// `is_checked` says that what it proposes has to pass the last check too.
    fn react(&self, cluster: &mut Cluster, node: NodeId, allowance: Allowance, is_checked: bool) -> Reaction {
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
    fn obstacle(&self, cluster: &mut Cluster, failed: &BTreeSet<NodeId>) -> Obstacle {
        let blocks = self.blocks_noted().filter(|block| block.version == cluster.changes.version()).collect_vec();
        self.obstacle_past(cluster, failed, blocks)
    }

    fn obstacle_past(&self, cluster: &mut Cluster, failed: &BTreeSet<NodeId>, blocks: Vec<Block>) -> Obstacle {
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
        let Some(&(first, _)) = wanted.iter().find(|(_, size)| record.own_limits(record.reserved).allow(*size)) else {
            let limit = Resource::new(record.cap_mb.unwrap_or(0), 0);
            return reservation.unwrap_or(Obstacle::OperatorCap(Sum { used: record.used, asked: wanted[0].1, limit }));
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
                search.is_ok_and(|found| !found.reserves && self.passes_last_check(cluster, found))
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
        let blocked_in = |descent: Descent| {
            descent.blocker.map(|(Block { app: by, room, .. }, _)| {
                let asked = wanted(cluster, by, offer.asked()).first().map_or(Resource::ZERO, |wanted| wanted.1);
                Obstacle::Blocked { by, asked, room }
            })
        };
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

impl CapacityScheduler {
    pub(super) fn notes_every_instant(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.noting == Noting::ForEveryInstant)
    }

    /// From the views that the monitor keeps anyway, in which an idle queue's guarantee may be out of date.
    fn standings_of_last_round(&self) -> Vec<Standing> {
        let partitions = self.monitor.iter().flat_map(|monitor| monitor.last_views());
        let standings = partitions.map(|views| views.iter().map(standing_of).collect_vec());
        let add = |a: Vec<Standing>, b: Vec<Standing>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
        standings.reduce(add).unwrap_or_default()
    }

    /// A search that places nothing can still move a counter, which does not outdate the blocks that it met.
    pub(super) fn renew_blocks(&mut self, cluster: &Cluster, since: u64) {
        let blocks = self.notes.iter_mut().flat_map(|notes| notes.blocks.values_mut());
        blocks.filter(|block| block.version >= since).for_each(|block| block.version = cluster.changes.version());
    }

    /// One for each way in which a partition's nodes can come to an application.
    fn rehearsals(&self, cluster: &Cluster, app: AppId, partition: PartitionId) -> Vec<Rehearsal<'_>> {
        let may_borrow = !self.setup.partitions[partition].exclusive && !cluster.apps[app].awaits_am_container;
        let loan = may_borrow.then(|| Offer { is_loan: true, ..Offer::new(None, partition) });
        let first = |offer: Offer| wanted(cluster, app, offer.asked()).first().map(|&(key, _)| key);
        let offers = [Offer::new(None, partition)].into_iter().chain(loan);
        offers.filter_map(|offer| Some(Rehearsal { scheduler: self, offer, app, first: first(offer)? })).collect()
    }
}

impl Diagnostics for CapacityScheduler {
    fn start_notes(&mut self, noting: Noting) {
        self.notes = Some(Box::new(Notes { noting, ..Notes::default() }));
    }

    fn obstacle(&self, cluster: &mut Cluster, app: AppId, failed: &BTreeSet<NodeId>) -> Option<Obstacle> {
        let record = &cluster.apps[app];
        let member = self.queues[record.queue].leaf().member(app);
        match member.stage {
            Stage::Parked => {
                let owner = (record.queue, Arc::clone(&record.submission.user));
                self.parallel.limit_reached(&self.setup, &owner).map(Obstacle::RunningApps)
            }
            Stage::Waiting if cluster.live_nodes == 0 => Some(Obstacle::NoNodes(member.line.am_partition)),
            Stage::Waiting => {
                let TurnedAway { lines, shapes } = self.notes.as_ref()?.turned_away.get(&record.queue)?;
                lines.get(&member.line).or(shapes.get(&member.line.am_shape())).cloned()
            }
            Stage::Activated => {
                let rehearsals = self.setup.partition_ids().flat_map(|it| self.rehearsals(cluster, app, it));
                let loans_last = rehearsals.sorted_by_key(|rehearsal| rehearsal.offer.is_loan);
                loans_last.map(|rehearsal| rehearsal.obstacle(cluster, failed)).min_by_key(Obstacle::distance)
            }
        }
    }

    fn block_on(&self, cluster: &mut Cluster, app: AppId, node: NodeId, failed: &BTreeSet<NodeId>) -> Option<Obstacle> {
        let rehearsals = self.rehearsals(cluster, app, cluster.nodes[node].partition);
        let rehearsal = rehearsals.first().filter(|_| cluster.open_nodes.is_none())?;
        let blocks = rehearsal.blocks_on(cluster, node, &rehearsal.suspected_blocks(cluster), &mut Descents::default());
        (!blocks.is_empty()).then(|| rehearsal.obstacle_past(cluster, failed, blocks))
    }

    fn would_take(&self, cluster: &mut Cluster, app: AppId, node: NodeId) -> bool {
        self.rehearsals(cluster, app, cluster.nodes[node].partition).iter().any(|rehearsal| {
            if cluster.open_nodes.is_some() {
                return Reaction::fits_unprompted(cluster, app, &wanted(cluster, app, rehearsal.offer.asked()), node);
            }
            let react = |cluster: &mut _| rehearsal.react(cluster, node, unlimited(), false);
            matches!(rehearse(cluster, app, react), Reaction::Takes(_))
        })
    }

    fn heavy_user(&self, cluster: &Cluster, app: AppId, is_own: bool) -> Option<HeavyUser> {
        let record = cluster.apps.get(app)?;
        let (id, partition) =
            (record.queue, record.requests.partitions().first().copied().unwrap_or(PartitionId::UNLABELLED));
        let (leaf, limits) = (self.queues[id].leaf(), self.limits(cluster, id, partition));
        let unweighted = self.peek_user_limit(cluster, id, partition, LimitKind::AllUsers);
        let own = leaf.member(app).line.user;
        let users = leaf.users.iter().filter(|&(slot, user)| (slot == own) == is_own && user.has_activated());
        let loads = users.map(|(slot, user)| (user.usage[partition].used, limits.weigh(unweighted, user.weight), slot));
        let heavy = loads.filter(|&(used, limit, _)| cluster.calculator.above(used, limit));
        let (used, limit, slot) = heavy.max_by_key(|&(used, limit, _)| (used, limit))?;
        let theirs = leaf.activated().find(|&other| leaf.member(other).line.user == slot)?;
        Some(HeavyUser { name: Arc::clone(&cluster.apps[theirs].submission.user), used, limit })
    }

    fn occupied_leaves(&self) -> Vec<QueueId> {
        self.occupied_queues().into_iter().filter(|&id| self.queues[id].leaf.is_some()).collect()
    }

    fn standings(&self) -> Vec<Standing> {
        let noted = self.notes.as_ref().filter(|_| self.notes_every_instant());
        noted.map_or_else(|| self.standings_of_last_round(), |notes| notes.standings.clone())
    }

    fn holding(&self, queue: QueueId, partition: PartitionId) -> (Resource, Resource) {
        let (part, is_idle) = (&self.queues[queue].parts[partition], self.queues[queue].applications == 0);
        let share = if is_idle { self.current_shares(partition)[queue] } else { part.share };
        (part.usage.used, share.guaranteed)
    }
}
