//! What a scheduler makes of a policy's choice: whether it is allowed, and why there was none.

use super::view::{Holding, HoldingId, Round, Victim};
use crate::model::error::{Error, Result, ensure};
use crate::model::ids::QueueId;
use crate::model::protocol::Damper;
use crate::model::settings::Dampers;
use crate::model::time::LONGEST_RUN;
use rustc_hash::FxHashSet;

impl Round<'_> {
    /// Looks up each victim of the policy with this name, and drops those whose space nothing waiting may use.
    pub(crate) fn check(&self, policy: &str, victims: Vec<Victim>) -> Result<Vec<(Victim, Holding)>> {
        let mut seen: FxHashSet<HoldingId> = self.standing.iter().map(|holding| holding.id).collect();
        let check = |victim @ Victim { holding: id, wait, .. }: Victim| {
            let holding = self.books.holding(id);
            let holding = holding.ok_or_else(|| {
                Error::Fault(format!("policy {policy} chose {id}, which does not exist or is not on offer"))
            })?;
            let queue = &self.queues[holding.queue];
            ensure!(seen.insert(id), "policy {policy} chose {id} twice");
            ensure!(!queue.preemption_disabled, "policy {policy} chose {id} from {}, which is protected", queue.path);
            ensure!(wait.is_none_or(|wait| wait <= LONGEST_RUN), "policy {policy} gave {id} a wait of over ten years");
            Ok((victim, holding))
        };
        let mut victims = victims.into_iter().map(check).collect::<Result<Vec<_>>>()?;
        if let Some(mut openings) = self.openings.clone() {
            victims.retain(|(_, holding)| openings.admit(holding));
        }
        Ok(victims)
    }

    /// The main reason why the round took nothing. `occupied` has at least the queues that hold something.
    pub(in crate::rm) fn explain(&self, occupied: &[QueueId], dampers: &Dampers) -> Damper {
        let calculator = self.books.calculator();
        let leaves = || occupied.iter().map(|&id| &self.queues[id]).filter(|queue| queue.is_leaf);
        if let Some(leaf) = leaves().find(|leaf| calculator.any_positive(leaf.target)) {
            let holdings = self.apps(leaf.id).into_iter().flat_map(|app| self.each_holding(app.id));
            let mut tasks = holdings.filter(|holding| !holding.is_am).peekable();
            if tasks.peek().is_some() && tasks.all(|task| !calculator.fits(task.size, self.budget)) {
                return Damper::LargerThanBudget { queue: leaf.id, budget: self.budget };
            }
            if self.openings.as_ref().is_some_and(|openings| openings.are_all_constrained()) {
                return Damper::Constrained { queue: leaf.id };
            }
            return Damper::NothingChosen { queue: leaf.id };
        }
        for leaf in leaves().filter(|leaf| !leaf.preemption_disabled && calculator.any_positive(leaf.excess)) {
            let threshold = dampers.dead_zone(leaf.guaranteed);
            if !calculator.above(leaf.used, threshold) {
                return Damper::DeadZone { queue: leaf.id, threshold };
            }
        }
        let protected = leaves().find(|leaf| leaf.preemption_disabled && calculator.above(leaf.used, leaf.guaranteed));
        protected.map_or(Damper::NothingOwed, |leaf| Damper::Disabled { queue: leaf.id })
    }
}
