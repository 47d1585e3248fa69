//! What preemption is doing for a leaf whose applications wait, or what holds it back.

use super::spell::{Spell, Wait};
use super::wording::name_and_title;
use super::world::World;
use crate::model::ids::{ContainerId, QueueId};
use crate::model::protocol::{Answer, Damper, Decision, FairDamper, Message};
use crate::model::resource::Resource;
use crate::model::settings::SchedulerKind;
use crate::rm::diagnostics::{HeavyUser, Obstacle, Standing};
use itertools::Itertools;
use std::cell::OnceCell;

#[derive(Clone, PartialEq)]
pub enum Hold {
    /// Its applications wait only for heartbeats and the like.
    Unneeded,
    NextRound,
    Off,
    ObserveOnly,
    /// A limit refuses the demand, so no kill would help. The name and the title are the limit's.
    Limited((&'static str, &'static str)),
    /// Rounds take, but the request may not go where they free room.
    InVain,
    /// `borrower` is the leaf furthest above its guarantee, with what it holds and is guaranteed.
    AtGuarantee {
        held: Resource,
        guaranteed: Resource,
        borrower: Option<Holding>,
    },
    HeavyUser(HeavyUser),
    /// All that it wants is reserved, which the ordinary selector counts as served.
    Reserved {
        own: Standing,
        is_borrowed_from: bool,
    },
    /// `payer` is the leaf that the round goes after most.
    Taking {
        payer: Option<(QueueId, Standing)>,
        wanted: Resource,
        total: Resource,
        is_starved: bool,
    },
    /// `named` is the queue that the damper names, or else the root.
    Damped {
        damper: Damper,
        own: Standing,
        named: Box<Standing>,
        total: Resource,
    },
}

/// What the last round of the monitor found.
#[derive(Default)]
pub struct Rounds {
    standings: Vec<Standing>,
    damper: Option<Damper>,
    /// The leaf of the last container to be warned.
    last_payer: Option<QueueId>,
    /// The leaf that the round goes after most.
    main_payer: Option<QueueId>,
    /// Two of the leaves that the round found above their guarantee, so that one is another than the leaf in question.
    some_borrowers: Vec<QueueId>,
    /// The two leaves that are furthest above their guarantee, found when first asked for.
    top_borrowers: OnceCell<Vec<Holding>>,
}

/// A leaf, what it holds, and its guarantee.
type Holding = (QueueId, Resource, Resource);

/// How a wait bears on preemption.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    None,
    Limited,
    Room,
}

pub fn need_of(spell: &Spell) -> Need {
    match spell.wait {
        Wait::Behind(_) | Wait::OwnReducers { .. } | Wait::NodesStarting(_) => Need::Room,
        Wait::Scheduler(ref obstacle) => match *obstacle {
            // A sibling may hold what the leaf is owed.
            Obstacle::QueueMaximum { queue, .. } if queue != spell.queue => Need::Room,
            Obstacle::NoRoom { .. }
            | Obstacle::OwnReservation(_)
            | Obstacle::Reserved { .. }
            | Obstacle::Booked { .. } => Need::Room,
            Obstacle::Pinned { .. } | Obstacle::Blocked { .. } => Need::Room,
            Obstacle::Constraint { ref constraint, .. } if constraint.weight.is_none() => Need::Room,
            Obstacle::UserLimit { .. }
            | Obstacle::QueueMaximum { .. }
            | Obstacle::RunningApps(_)
            | Obstacle::AmLimit { .. }
            | Obstacle::UserAmLimit { .. }
            | Obstacle::OperatorCap(_) => Need::Limited,
            Obstacle::NoNodes(_) | Obstacle::FailedNode(_) | Obstacle::Constraint { .. } => Need::None,
            Obstacle::LocalityDelay { .. } | Obstacle::LoanDelay { .. } | Obstacle::Planner(_) => Need::None,
            Obstacle::Update | Obstacle::NodeHeartbeat(_) => Need::None,
        },
        _ => Need::None,
    }
}

fn named_by(damper: Damper) -> QueueId {
    match damper {
        Damper::DeadZone { queue, .. }
        | Damper::Disabled { queue }
        | Damper::LargerThanBudget { queue, .. }
        | Damper::NothingChosen { queue }
        | Damper::Constrained { queue }
        | Damper::Fair(
            FairDamper::AboveShareThreshold { queue }
            | FairDamper::NoTimeout { queue }
            | FairDamper::TimeoutRunning { queue }
            | FairDamper::LessThanAContainer { queue }
            | FairDamper::RoomExists { queue }
            | FairDamper::NoVictims { queue }
            | FairDamper::Constrained { queue },
        ) => queue,
        Damper::NothingOwed | Damper::Fair(FairDamper::BelowUtilizationThreshold | FairDamper::NobodyStarved) => {
            QueueId::ROOT
        }
    }
}

impl Rounds {
    pub fn answered(&mut self, world: &World, message: &Message, answer: &Answer) {
        if self.note_decisions(world, answer) || *message == Message::Monitor {
            self.read_standings(world);
        }
    }

    /// Returns whether the damper has changed.
    pub fn note_decisions(&mut self, world: &World, answer: &Answer) -> bool {
        let leaf_of = |container: ContainerId| world.app(world.containers.get(&container)?.app).queue;
        let mut has_changed = false;
        for decision in &answer.decisions {
            match *decision {
                Decision::HeldBack(damper) => (self.damper, has_changed) = (damper, true),
                Decision::Warned { container, .. } => self.last_payer = leaf_of(container),
                _ => {}
            }
        }
        has_changed
    }

    pub fn read_standings(&mut self, world: &World) {
        self.standings = world.standings();
        let leaves = || world.setup.leaves().filter_map(|leaf| Some((leaf, self.standings.get(leaf.0 as usize)?)));
        let owing = leaves().filter(|(_, standing)| !standing.target.is_zero());
        self.main_payer = owing.max_by_key(|(_, standing)| standing.target).map(|(leaf, _)| leaf);
        let borrowers = leaves().filter(|(_, standing)| !standing.used.within(&standing.guaranteed));
        self.some_borrowers = borrowers.map(|(leaf, _)| leaf).take(2).collect();
    }

    /// Finding the top borrowers takes a look at every occupied leaf, so the caller decides how often that is done.
    pub fn forget_top_borrowers(&mut self) {
        self.top_borrowers.take();
    }

    /// `neediest` is the leaf's spell with the greatest need.
    pub fn hold(&self, world: &World, leaf: QueueId, neediest: Option<&Spell>, is_starved: bool) -> Hold {
        let spell = match neediest.map(|spell| (spell, need_of(spell))) {
            Some((spell, Need::Room)) => spell,
            Some((spell, Need::Limited)) => return Hold::Limited(name_and_title(&spell.wait)),
            _ => return Hold::Unneeded,
        };
        let (setup, total) = (&world.setup, world.manager.total());
        let (settings, is_capacity) = (&setup.preemption, setup.scheduler.kind == SchedulerKind::Capacity);
        let own = self.standings.get(leaf.0 as usize).copied();
        let is_taking = own.is_some() && self.damper.is_none();
        let is_for_it = own.is_some_and(|own| !own.ideal.within(&own.used))
            || (settings.selectors.intra_queue.is_some() && self.last_payer == Some(leaf));
        if is_capacity && !is_starved && !(is_taking && is_for_it) {
            return world
                .manager
                .heavy_rival(spell.app)
                .map_or_else(|| self.at_guarantee(world, leaf), Hold::HeavyUser);
        }
        match (own, self.damper) {
            _ if !settings.is_on() => Hold::Off,
            (None, _) => Hold::NextRound,
            (Some(_), None) if settings.observe_only => Hold::ObserveOnly,
            (Some(_), None) if matches!(spell.wait, Wait::Scheduler(Obstacle::Pinned { .. })) => Hold::InVain,
            (Some(Standing { pending: wanted, .. }), None) => {
                let payer = self.main_payer.or(self.last_payer);
                Hold::Taking { payer: payer.map(|payer| (payer, self.standings[payer])), wanted, total, is_starved }
            }
            (Some(own), Some(_)) if !own.reserved.is_zero() && own.pending_unreserved.is_zero() => {
                Hold::Reserved { own, is_borrowed_from: self.some_borrowers.iter().any(|&other| other != leaf) }
            }
            (Some(own), Some(damper)) => {
                Hold::Damped { damper, own, named: Box::new(self.standings[named_by(damper)]), total }
            }
        }
    }

    fn at_guarantee(&self, world: &World, leaf: QueueId) -> Hold {
        let holding = |queue: QueueId| {
            let (held, guaranteed) = world.manager.holding_in_all(queue);
            (queue, held, guaranteed)
        };
        let over = |&(_, held, guaranteed): &Holding| (held - guaranteed).memory_mb();
        let top_borrowers = self.top_borrowers.get_or_init(|| {
            let borrowers =
                world.manager.occupied_leaves().into_iter().map(holding).filter(|holding| over(holding) > 0);
            borrowers.k_largest_by_key(2, |holding| (over(holding), holding.0)).collect()
        });
        let (_, held, guaranteed) = holding(leaf);
        Hold::AtGuarantee { held, guaranteed, borrower: top_borrowers.iter().find(|other| other.0 != leaf).copied() }
    }
}
