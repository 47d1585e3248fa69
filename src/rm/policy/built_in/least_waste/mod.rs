//! `least-waste`: puts a price on each task's space, buys the cheapest that the waiting requests can use, and holds
//! back a kill that costs more than the wait it would end.

mod arrears;
mod habit;
mod knobs;
mod needs;
mod offers;
mod plan;

use crate::model::error::Result;
use crate::model::ids::QueueId;
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::policy::{Claim, Holding, Params, Round, Victim, VictimPolicy};
use arrears::Arrears;
use knobs::Knobs;
use needs::Need;
use offers::{Offer, Stock, Way};
use plan::Lot;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct LeastWaste {
    knobs: Knobs,
    arrears: BTreeMap<QueueId, Arrears>,
}

/// What one queue's round is to do. The target may not reach to all of it, so it is done in this order.
#[derive(Default)]
struct Steps<'a> {
    kills: Vec<&'a Offer>,
    warnings: Vec<&'a Offer>,
    /// The weight of the tasks that will be killed unless something cheaper turns up.
    at_stake: i64,
    /// Marks that are not yet due. Choosing them only keeps them from the later selectors.
    standing: Vec<&'a Offer>,
}

impl VictimPolicy for LeastWaste {
    fn choose(&mut self, round: &Round) -> Result<Vec<Victim>> {
        let mut needs = needs::of(round);
        Ok(round.claim_each_queue(|claim| self.collect(round, claim, &mut needs)))
    }
}

impl LeastWaste {
    pub fn new(params: &Params) -> Result<LeastWaste> {
        Ok(LeastWaste { knobs: Knobs::read(params)?, arrears: BTreeMap::new() })
    }

    fn collect(&mut self, round: &Round, claim: &mut Claim, needs: &mut [Need]) {
        let (queue, knobs) = (claim.queue(), self.knobs);
        let stock = Stock::of(round, claim, &knobs);
        let arrears = self.arrears.entry(queue.id).or_default();
        arrears.observe(round, queue, stock.turnover);

        let mut debt = round.weight(if round.can_spare() { queue.debt() } else { queue.target });
        for reservation in &stock.reservations {
            if claim.take(reservation, "queue over its share: a reservation has no work to lose") {
                debt -= round.weight(reservation.size);
            }
        }
        if !stock.has_tasks {
            return take_ams(round, claim, stock.ams);
        }

        let ahead = if round.can_spare() { (debt.max(0) as f64 * knobs.warn_ahead) as i64 } else { 0 };
        let mut steps = Steps::default();
        for Lot { offers, owed } in plan::cheapest(round, &stock, needs, debt.saturating_add(ahead)) {
            match round.can_spare() {
                true => steps.weigh(round, &knobs, arrears, offers, owed - ahead),
                false => steps.warnings.extend(offers),
            }
        }
        for offer in &steps.kills {
            if claim.take(&offer.holding, offer.reason()) {
                arrears.note_kill(offer.weight);
            }
        }
        steps.warnings.iter().for_each(|offer| _ = claim.take(&offer.holding, offer.reason()));
        steps.probe(claim, &stock);
        steps.standing.iter().for_each(|offer| _ = claim.take(&offer.holding, offer.reason()));
    }
}

impl<'a> Steps<'a> {
    /// `owed` is what the cheaper lots leave of the debt. With nothing left, this one is only warned ahead.
    fn weigh(&mut self, round: &Round, knobs: &Knobs, arrears: &Arrears, lot: Vec<&'a Offer>, owed: i64) {
        let weight: i64 = lot.iter().map(|offer| offer.weight).sum();
        let loss: f64 = lot.iter().map(|offer| offer.weight as f64 * offer.loss).sum();
        let is_overdue = arrears.age(round) >= knobs.longest_hold;
        let is_needed = owed > 0 && (is_overdue || arrears.time_to_shed(owed) >= seconds(round.grace()));
        let gain = knobs.urgency * weight as f64 * arrears.likely_wait(round, owed);
        let is_worth_it = owed > 0 && (is_overdue || loss <= gain);
        let is_ready = is_worth_it && lot.iter().all(|offer| offer.way != Way::Kill || offer.is_due(round));
        for offer in lot {
            if offer.way == Way::Kill && is_needed {
                self.at_stake += offer.weight;
            }
            let should_warn = match offer.way {
                Way::Kill => is_needed || offer.is_deaf,
                Way::Leave => is_needed || (offer.is_deaf && owed > 0),
                Way::Release => is_needed && is_worth_it,
            };
            match offer.due {
                None if should_warn => self.warnings.push(offer),
                Some(_) if !offer.is_due(round) => self.standing.push(offer),
                Some(_) if is_ready && offer.way == Way::Kill => self.kills.push(offer),
                _ => {}
            }
        }
    }

    /// Warns one task of each kind that has never been warned. An AM that answers is cheaper than any kill.
    fn probe(&mut self, claim: &mut Claim, stock: &Stock) {
        let kind = |offer: &Offer| (offer.holding.app, offer.holding.priority);
        let warned: FxHashSet<_> = self.warnings.iter().map(|offer| kind(offer)).collect();
        for probe in stock.offers.iter().filter(|offer| offer.is_probe && offer.due.is_none()) {
            if self.at_stake >= probe.weight && !warned.contains(&kind(probe)) {
                claim.take(&probe.holding, "queue over its share: to learn whether its AM answers");
                self.at_stake -= probe.weight;
            }
        }
    }
}

/// The marked and then the youngest first, and as in Hadoop only down to the queue's AM share.
fn take_ams(round: &Round, claim: &mut Claim, mut ams: Vec<Holding>) {
    let mut held: Resource = ams.iter().map(|am| am.size).sum();
    ams.sort_by_key(|am| Reverse((round.due(am.id).is_some(), am.since, am.app)));
    for am in ams {
        let is_above_floor = round.compare(held, claim.queue().am_floor()).is_gt();
        if is_above_floor && claim.take(&am, "queue over its share: no task left to take") {
            held -= am.size;
        }
    }
}

fn seconds(time: Millis) -> f64 {
    time as f64 / 1000.0
}
