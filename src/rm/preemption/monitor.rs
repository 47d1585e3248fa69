//! The proportional monitor: it asks the policy for victims, warns them, and kills those still chosen later.

use super::view::{Books, HoldingId, QueueView, Round, Victim, VictimPolicy};
use super::{ideal, leaf_order};
use crate::model::error::{Error, Result, ensure};
use crate::model::ids::{AppId, ContainerId};
use crate::model::protocol::{Damper, Grant, HashOrder};
use crate::model::resource::Resource;
use crate::model::settings::{Contract, PreemptionSettings};
use crate::model::time::{LONGEST_RUN, Millis};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

pub struct Mark {
    pub at: Millis,
    pub wait: Millis,
    pub app: AppId,
    pub size: Resource,
    /// The AM was asked for an amount, and may pay with any container.
    pub substitutable: bool,
}

pub struct Monitor {
    settings: PreemptionSettings,
    marks: BTreeMap<ContainerId, Mark>,
    /// What an AM has given back towards its marks that does not yet cover a whole one.
    credit: BTreeMap<AppId, Resource>,
    had_targets: bool,
    damper: Option<Damper>,
}

#[derive(Default)]
pub struct Outcome {
    pub queues: Vec<QueueView>,
    /// Containers chosen for the first time, and reservations to cancel.
    pub warned: Vec<Victim>,
    pub killed: Vec<ContainerId>,
    pub damper_changed: Option<Option<Damper>>,
}

impl Monitor {
    pub fn new(settings: PreemptionSettings) -> Monitor {
        Monitor { settings, marks: BTreeMap::new(), credit: BTreeMap::new(), had_targets: false, damper: None }
    }

    /// Whether the next round could do something even if the books do not change.
    pub fn is_busy(&self) -> bool {
        self.had_targets || !self.marks.is_empty()
    }

    pub fn round(
        &mut self,
        now: Millis,
        books: &dyn Books,
        policy: &mut dyn VictimPolicy,
        order: &HashOrder,
    ) -> Result<Outcome> {
        let calculator = books.calculator();
        let mut queues = books.queues();
        ideal::assign(&mut queues, calculator, &self.settings.dampers, &order.offers);
        let leaves = leaf_order::leaves(&queues);
        let budget = ideal::budget(calculator, &self.settings.dampers);
        let mut round = Round { now, books, queues, leaves, budget, standing: Vec::new() };

        let has_targets = |round: &Round| round.queues.iter().any(|queue| calculator.any_positive(queue.target));
        self.had_targets = has_targets(&round);
        let mut victims = self.standing_victims(&mut round);
        if has_targets(&round) {
            victims.extend(policy.choose(&round)?);
        }
        self.check(&victims, &round)?;

        let damper = victims.is_empty().then(|| self.explain(&round));
        let damper_changed = (std::mem::replace(&mut self.damper, damper) != damper).then_some(damper);
        let mut outcome = Outcome { queues: round.queues, damper_changed, ..Outcome::default() };
        if !self.settings.observe_only {
            victims.into_iter().for_each(|victim| self.warn_or_kill(now, victim, books, &mut outcome));
            let usual = self.settings.max_wait_before_kill;
            self.marks.retain(|_, mark| mark.at + 2 * mark.wait.max(usual) >= now);
            self.credit.retain(|&app, _| self.marks.values().any(|mark| mark.app == app));
        }
        Ok(outcome)
    }

    /// A strict contract names what will be taken, so earlier marks come first for as long as their queue owes.
    fn standing_victims(&self, round: &mut Round) -> Vec<Victim> {
        if self.settings.contract != Contract::Strict {
            return Vec::new();
        }
        let calculator = round.books.calculator();
        for holding in self.marks.keys().filter_map(|&container| round.books.holding(HoldingId::Container(container))) {
            let target = &mut round.queues[holding.queue].target;
            if calculator.overlap(*target, holding.size) && calculator.fits(holding.size, round.budget) {
                *target = (*target - holding.size).floored();
                round.budget -= holding.size;
                round.standing.push(holding);
            }
        }
        round.standing.iter().map(|holding| Victim::new(holding.id, "")).collect()
    }

    pub fn check(&self, victims: &[Victim], round: &Round) -> Result<()> {
        let policy = &self.settings.policy;
        let mut seen = FxHashSet::default();
        for &Victim { holding: id, wait, .. } in victims {
            let holding = round.books.holding(id);
            let holding =
                holding.ok_or_else(|| Error::Fault(format!("policy {policy} chose {id:?}, which does not exist")))?;
            let queue = &round.queues[holding.queue];
            ensure!(seen.insert(id), "policy {policy} chose {id:?} twice");
            ensure!(!queue.preemption_disabled, "policy {policy} chose {id:?} from {}, which is protected", queue.path);
            ensure!(
                wait.is_none_or(|wait| wait <= LONGEST_RUN),
                "policy {policy} gave {id:?} a wait of over ten years"
            );
        }
        Ok(())
    }

    fn warn_or_kill(&mut self, now: Millis, victim: Victim, books: &dyn Books, outcome: &mut Outcome) {
        let HoldingId::Container(container) = victim.holding else { return outcome.warned.push(victim) };
        match self.marks.get(&container) {
            Some(mark) if mark.at + mark.wait <= now => {
                self.marks.remove(&container);
                outcome.killed.push(container);
            }
            Some(_) => {}
            None => {
                let holding = books.holding(victim.holding).expect("victims have been checked");
                let wait = victim.wait.unwrap_or(self.settings.max_wait_before_kill);
                let substitutable = self.settings.contract == Contract::Additive && !holding.is_am;
                self.marks
                    .insert(container, Mark { at: now, wait, app: holding.app, size: holding.size, substitutable });
                outcome.warned.push(victim);
            }
        }
    }

    /// The main reason why a round took nothing.
    fn explain(&self, round: &Round) -> Damper {
        let calculator = round.books.calculator();
        let leaves = || round.queues.iter().filter(|queue| queue.is_leaf);
        if let Some(leaf) = leaves().find(|leaf| calculator.any_positive(leaf.target)) {
            let holdings = round.apps(leaf.id).into_iter().flat_map(|app| round.holdings(app.id));
            let mut tasks = holdings.filter(|holding| !holding.is_am).peekable();
            if tasks.peek().is_some() && tasks.all(|task| !calculator.fits(task.size, round.budget)) {
                return Damper::LargerThanBudget { queue: leaf.id, budget: round.budget };
            }
            return Damper::NothingChosen { queue: leaf.id };
        }
        for leaf in leaves().filter(|leaf| !leaf.preemption_disabled && calculator.any_positive(leaf.excess)) {
            let threshold = ideal::dead_zone(leaf, &self.settings.dampers);
            if !calculator.above(leaf.used, threshold) {
                return Damper::DeadZone { queue: leaf.id, threshold };
            }
        }
        let protected = leaves().find(|leaf| leaf.preemption_disabled && calculator.above(leaf.used, leaf.guaranteed));
        protected.map_or(Damper::NothingOwed, |leaf| Damper::Disabled { queue: leaf.id })
    }

    /// Under the additive contract, whatever an application gives back pays off the amount that it was asked for.
    pub fn container_ended(&mut self, grant: &Grant, given_back: bool) {
        let was_marked = self.marks.remove(&grant.container).is_some();
        if was_marked || !given_back || self.settings.contract != Contract::Additive {
            return;
        }
        let mut credit = self.credit.remove(&grant.app).unwrap_or_default() + grant.size;
        let mut still_owes = false;
        self.marks.retain(|_, mark| {
            let payable = mark.app == grant.app && mark.substitutable;
            let dimension = mark.size.leading_dimension();
            let paid = payable && mark.size.0[dimension] <= credit.0[dimension];
            if paid {
                credit -= mark.size;
            }
            still_owes |= payable && !paid;
            !paid
        });
        if still_owes {
            self.credit.insert(grant.app, credit);
        }
    }

    pub fn mark(&self, container: ContainerId) -> Option<&Mark> {
        self.marks.get(&container)
    }
}
