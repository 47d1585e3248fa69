//! The price of each task's space: the seconds of work that it would lose, plus the urgency times the seconds until
//! it is free.

use super::habit::{self, Habit};
use super::knobs::Knobs;
use super::seconds;
use crate::model::ids::AppId;
use crate::model::time::Millis;
use crate::policy::{Claim, Holding, HoldingId, Round};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// The time that a task takes to leave is lost, and restoring it is taken to cost half as much again.
const LOSS_FOR_LEAVING: f64 = 1.5;

/// How a task's space is expected to come free.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Kill,
    /// It exits by itself after a warning, with its work saved or done.
    Leave,
    /// Its AM gives it up at the warning, which therefore costs as much as a kill.
    Release,
}

pub struct Offer {
    pub holding: Holding,
    pub weight: i64,
    pub due: Option<Millis>,
    pub way: Way,
    /// Seconds of work.
    pub loss: f64,
    pub price: f64,
    /// It is the youngest of a kind of task that has never been warned.
    pub is_probe: bool,
    /// No kind of its application's tasks reacts to a warning. An AM may answer for one kind with another.
    pub is_deaf: bool,
    user: usize,
}

impl Offer {
    fn new(round: &Round, holding: Holding, user: usize, habit: Habit, urgency: f64) -> Offer {
        let (due, since) = (round.due(holding.id), |time| seconds(round.now().saturating_sub(time)));
        let until_kill = seconds(due.map_or(round.grace(), |due| due.saturating_sub(round.now())));
        let priced = |way, loss: f64, delay: f64| (way, loss, loss + urgency * delay);
        let kill = priced(Way::Kill, since(holding.since) + until_kill, until_kill);
        let (way, loss, price) = match habit {
            Habit::Releases if due.is_none() => priced(Way::Release, since(holding.since), 0.0),
            Habit::LeavesAfter(usual) if round.can_spare() || usual < until_kill => {
                let leave = match holding.warned {
                    // The longer it has stayed, the longer it is expected to.
                    Some(at) => priced(Way::Leave, 0.0, (usual - since(at)).max(since(at) / 2.0)),
                    None => priced(Way::Leave, LOSS_FOR_LEAVING * usual, usual),
                };
                if leave.2 < kill.2 { leave } else { kill }
            }
            _ => kill,
        };
        let weight = round.weight(holding.size);
        Offer { holding, weight, due, way, loss, price, is_probe: false, is_deaf: false, user }
    }

    pub fn is_due(&self, round: &Round) -> bool {
        self.due.is_some_and(|due| due <= round.now())
    }

    pub fn reason(&self) -> &'static str {
        match self.way {
            Way::Leave => "queue over its share: such tasks have left when warned",
            Way::Kill | Way::Release => "queue over its share: least work to lose",
        }
    }
}

/// What one queue could give.
#[derive(Default)]
pub struct Stock {
    pub reservations: Vec<Holding>,
    /// The tasks that the round may take, the cheapest first.
    pub offers: Vec<Offer>,
    pub has_tasks: bool,
    pub ams: Vec<Holding>,
    /// The weight of offers that should finish each second.
    pub turnover: f64,
    /// The MB that each application holds above its fair share, where it has one.
    pub surplus: FxHashMap<AppId, i64>,
}

impl Stock {
    pub fn of(round: &Round, claim: &Claim, knobs: &Knobs) -> Stock {
        let (mut stock, mut held_by_user) = (Stock::default(), IndexMap::new());
        for app in round.apps(claim.queue().id).into_iter().rev() {
            stock.surplus.extend(app.fair_share.map(|share| (app.id, (app.held - share).memory_mb())));
            let entry = held_by_user.entry(app.user);
            let user = entry.index();
            *entry.or_insert(0) += round.weight(app.held);
            let mut tasks = round.holdings(app.id);
            stock.reservations.extend(tasks.extract_if(.., |holding| matches!(holding.id, HoldingId::Reservation(_))));
            stock.ams.extend(tasks.extract_if(.., |holding| holding.is_am));
            stock.has_tasks |= !tasks.is_empty();
            tasks.retain(|task| claim.would_count(task));
            stock.add_tasks(round, &tasks, user, knobs.urgency);
        }
        stock.sort();
        stock.favour_light_users(held_by_user.into_values().collect(), knobs.user_balance);
        stock
    }

    /// They are one application's.
    fn add_tasks(&mut self, round: &Round, tasks: &[Holding], user: usize, urgency: f64) {
        let (first_of_app, mut is_deaf) = (self.offers.len(), true);
        for alike in tasks.chunk_by(|a, b| a.priority == b.priority) {
            let history = round.history(alike[0].app).iter().find(|history| history.priority == alike[0].priority);
            let history = history.copied().unwrap_or_default();
            let (habit, first) = (Habit::of(round, &history, alike), self.offers.len());
            self.offers.extend(alike.iter().map(|&task| Offer::new(round, task, user, habit, urgency)));
            if let Some(youngest) = self.offers[first..].iter_mut().min_by_key(|offer| Reverse(offer.holding.since)) {
                youngest.is_probe = habit == Habit::Untried;
            }
            self.turnover += habit::turnover(round, &history, alike);
            is_deaf &= habit.is_deaf(round);
        }
        self.offers[first_of_app..].iter_mut().for_each(|offer| offer.is_deaf = is_deaf);
    }

    /// Ties are left in Hadoop's order.
    fn sort(&mut self) {
        // A price is never negative, so its bits are in its order.
        self.offers.sort_by_cached_key(|offer| (offer.price.to_bits(), Reverse(offer.holding.since)));
    }

    /// A task is dearer the less its user would hold without their cheaper ones.
    fn favour_light_users(&mut self, mut held: Vec<i64>, balance: f64) {
        let most = held.iter().copied().max().unwrap_or(0).max(1) as f64;
        for offer in &mut self.offers {
            offer.price *= 1.0 + balance * (1.0 - held[offer.user] as f64 / most);
            held[offer.user] -= offer.weight;
        }
        self.sort();
    }
}
