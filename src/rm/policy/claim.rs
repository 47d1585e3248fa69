//! Choosing inside one queue for a given amount, which is all that most policies need.

use super::view::{Holding, HoldingId, QueueView, Round, Treatment, Victim};
use crate::model::calculator::Calculator;
use crate::model::ids::QueueId;
use crate::model::resource::Resource;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// What one leaf still owes, and what the round may still take.
pub struct Claim<'a> {
    round: &'a Round<'a>,
    queue: &'a QueueView,
    /// By partition.
    owed: Vec<Resource>,
    budget: &'a mut Resource,
    victims: &'a mut Vec<Victim>,
    recalled: FxHashSet<HoldingId>,
}

impl Round<'_> {
    /// Calls `choose` for each leaf that has a target, and returns all that it took.
    ///
    /// What the leaf has borrowed of a non-exclusive partition goes before the policy is asked.
    /// Hadoop: `FifoCandidatesSelector#selectCandidates`.
    pub fn claim_each_queue(&self, mut choose: impl FnMut(&mut Claim)) -> Vec<Victim> {
        let (mut budget, mut victims) = (self.budget, Vec::new());
        for (queue, owed) in self.owing() {
            let recalled = FxHashSet::default();
            let mut claim = Claim { round: self, queue, owed, budget: &mut budget, victims: &mut victims, recalled };
            claim.recall_loans();
            if claim.more_needed() {
                choose(&mut claim);
            }
        }
        victims
    }

    /// The leaves that have a target, in the order in which they pay, and what each owes by partition.
    pub(super) fn owing(&self) -> impl Iterator<Item = (&QueueView, Vec<Resource>)> {
        self.leaves.iter().map(|&leaf| &self.queues[leaf]).filter(|queue| !queue.target.is_zero()).map(|queue| {
            let by_partition = &queue.detail.target_by_partition;
            (queue, if by_partition.is_empty() { vec![queue.target] } else { by_partition.clone() })
        })
    }

    /// What a leaf has borrowed of non-exclusive partitions, in the order in which it is recalled.
    pub(super) fn loans(&self, leaf: QueueId, owed: &[Resource]) -> Vec<Holding> {
        if owed[1..].iter().all(Resource::is_zero) {
            return Vec::new();
        }
        let mut loans: Vec<Holding> = self.books.apps(leaf).iter().flat_map(|app| self.unpicked(app.id)).collect();
        loans.retain(|holding| holding.detail.asked != holding.detail.partition);
        loans.sort_by_key(|holding| (holding.detail.partition, Reverse((holding.app, holding.detail.sequence))));
        loans
    }
}

/// Whether taking `size` counts towards `owed`. Under conservative DRF, only while some of every resource is owed.
/// Hadoop: `CapacitySchedulerPreemptionUtils#tryPreemptContainerAndDeductResToObtain`.
pub(in crate::rm) fn pays(
    calculator: &Calculator,
    size: Resource,
    owed: Resource,
    budget: Resource,
    is_conservative: bool,
) -> bool {
    let helps = if is_conservative { calculator.all_positive(owed) } else { calculator.overlap(owed, size) };
    helps && calculator.fits(size, budget)
}

impl<'a> Claim<'a> {
    pub fn queue(&self) -> &'a QueueView {
        self.queue
    }

    pub fn more_needed(&self) -> bool {
        let calculator = self.round.books.calculator();
        self.owed.iter().any(|&owed| calculator.any_positive(owed))
    }

    /// Whether taking a holding now would lower what is owed, and fit the round's budget.
    pub fn would_count(&self, holding: &Holding) -> bool {
        let (calculator, owed) = (self.round.books.calculator(), self.owed[holding.detail.partition]);
        !self.recalled.contains(&holding.id)
            && pays(&calculator, holding.size, owed, *self.budget, self.round.conservative_drf)
    }

    /// Takes a holding if it lowers what is owed and fits the round's budget, and says whether it did.
    ///
    /// The last one may overshoot. As in Hadoop, a reservation is cancelled even if it does not count.
    pub fn take(&mut self, holding: &Holding, reason: &str) -> bool {
        if self.recalled.contains(&holding.id) {
            return false;
        }
        let (was_needed, counts) = (self.more_needed(), self.spend(holding));
        if counts || (was_needed && holding.is_reservation()) {
            let treatment = if counts { Treatment::Usual } else { Treatment::Uncounted };
            self.victims.push(Victim { treatment, ..Victim::new(holding.id, reason) });
        }
        counts
    }

    fn spend(&mut self, holding: &Holding) -> bool {
        let (calculator, owed) = (self.round.books.calculator(), &mut self.owed[holding.detail.partition]);
        let counts = pays(&calculator, holding.size, *owed, *self.budget, self.round.conservative_drf);
        if counts {
            *owed -= holding.size;
            *self.budget -= holding.size;
        }
        counts
    }

    fn recall_loans(&mut self) {
        for loan in self.round.loans(self.queue.id, &self.owed) {
            if self.spend(&loan) {
                self.recalled.insert(loan.id);
                let victim = Victim::new(loan.id, "queue over its share: borrows a labelled node");
                self.victims.push(Victim { treatment: Treatment::Delayed, ..victim });
            }
        }
    }
}
