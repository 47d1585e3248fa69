//! `least-waste`: puts a price on preempting each task, and takes the cheapest whose space the waiting requests can use.
//! Cheap kills run ahead of Hadoop's pace, and the waiting that this saves is spent on holding dear kills back.
//! The work that this saves pays for the cheap kills.
//!
//! A queue's debt is what it has to give back. Amounts are weights, as [`Round::weight`] gives them.

mod accounts;
mod candidates;
mod debt;
mod forecast;
mod needs;
mod response;
mod selection;
mod settings;
mod shadow;
mod steps;
#[cfg(test)]
mod tests;

use super::hadoop::take_ams;
use crate::model::error::Result;
use crate::model::ids::QueueId;
use crate::policy::{Claim, Params, Round, Victim, VictimPolicy};
use accounts::Accounts;
use candidates::Candidates;
use debt::DebtHistory;
pub use forecast::{Exit, Forecast, Forecaster, seconds_until_kill};
use needs::Need;
use response::FromHistory;
use selection::VictimGroup;
use settings::Settings;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use steps::{Scales, Steps, Unpaid};

pub struct LeastWaste(Planner);

impl LeastWaste {
    pub fn new(params: &Params) -> Result<LeastWaste> {
        Planner::new("least-waste", params).map(LeastWaste)
    }
}

impl VictimPolicy for LeastWaste {
    fn choose(&mut self, round: &Round) -> Result<Vec<Victim>> {
        Ok(self.0.choose(round, &FromHistory))
    }
}

/// The policy's rules and memory. The oracle shares them, and differs only in its forecasts.
pub struct Planner {
    settings: Settings,
    debts: BTreeMap<QueueId, DebtHistory>,
    accounts: Accounts,
}

impl Planner {
    pub fn new(policy: &str, params: &Params) -> Result<Planner> {
        Ok(Planner { settings: Settings::read(policy, params)?, debts: BTreeMap::new(), accounts: Accounts::default() })
    }

    pub fn choose(&mut self, round: &Round, forecaster: &impl Forecaster) -> Vec<Victim> {
        let mut needs = needs::of(round);
        round.claim_each_queue(|claim| self.collect(round, claim, &mut needs, forecaster))
    }

    fn collect<F: Forecaster>(&mut self, round: &Round, claim: &mut Claim, needs: &mut [Need], forecaster: &F) {
        let (queue, settings) = (claim.queue(), &self.settings);
        let mut candidates = Candidates::of(round, claim, settings, forecaster);
        let (history, excess) = (self.debts.entry(queue.id).or_default(), debt::excess(round, queue));
        if let Some(seconds) = history.observe(round, queue, candidates.turnover)
            && round.can_spare()
        {
            self.accounts.accrue(excess, history.shadow.behind.min(excess), settings.slack, seconds);
            let wanted = needs.iter().find(|need| need.count > 0).map_or(0, |need| round.weight(need.size));
            self.accounts.save(settings.waste_limit * history.shadow.play(round, queue, &candidates.tasks, wanted));
        }
        candidates.sort_by_price(settings.user_balance);
        if F::IS_EXACT {
            history.foresee(&candidates.tasks);
        }

        let whole_debt = round.weight(if round.can_spare() { queue.debt() } else { queue.target });
        let mut debt = whole_debt;
        for reservation in &candidates.reservations {
            if claim.take(reservation, "queue over its share: a reservation has no work to lose") {
                debt -= round.weight(reservation.size);
            }
        }
        if !candidates.has_tasks {
            // AMs that have been warned go first, and then the youngest.
            candidates.ams.sort_by_key(|am| Reverse((round.due(am.id).is_some(), am.since, am.app)));
            return take_ams(round, claim, &candidates.ams);
        }

        let ahead = if round.can_spare() { (debt.max(0) as f64 * settings.warn_ahead) as i64 } else { 0 };
        let wanted = debt.saturating_add(ahead);
        let (mut scales, mut steps) = (Scales { round, settings, history, accounts: self.accounts }, Steps::default());
        for VictimGroup { tasks, owed } in selection::cheapest(round, &candidates, needs, wanted) {
            if round.can_spare() {
                let paid = whole_debt - debt + wanted - owed;
                let behind = history.shadow.behind - paid;
                steps.weigh(&mut scales, tasks, Unpaid { debt: whole_debt - paid, excess: excess - paid, behind });
            } else {
                steps.warnings.extend(tasks);
            }
        }
        let takes_many_rounds = excess > 2 * round.weight(queue.target);
        let lost = steps.take(claim, &candidates.tasks, history, takes_many_rounds);
        self.accounts.spend(lost);
    }
}
