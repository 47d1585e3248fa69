//! Choosing inside one queue for a given amount, which is all that most policies need.

use super::view::{Holding, HoldingId, QueueView, Round, Victim};
use crate::model::resource::Resource;

/// What one leaf still owes, and what the round may still take.
pub struct Claim<'a> {
    round: &'a Round<'a>,
    queue: &'a QueueView,
    owed: Resource,
    budget: &'a mut Resource,
    victims: &'a mut Vec<Victim>,
}

impl Round<'_> {
    /// Calls `choose` for each leaf that has a target, and returns all that it took.
    pub fn claim_each_queue(&self, mut choose: impl FnMut(&mut Claim)) -> Vec<Victim> {
        let (mut budget, mut victims) = (self.budget, Vec::new());
        for &leaf in &self.leaves {
            let queue = &self.queues[leaf];
            let mut claim =
                Claim { round: self, queue, owed: queue.target, budget: &mut budget, victims: &mut victims };
            if claim.more_needed() {
                choose(&mut claim);
            }
        }
        victims
    }
}

impl<'a> Claim<'a> {
    pub fn queue(&self) -> &'a QueueView {
        self.queue
    }

    pub fn more_needed(&self) -> bool {
        self.round.books.calculator().any_positive(self.owed)
    }

    /// Takes a holding if it lowers what is owed and fits the round's budget, and says whether it did.
    ///
    /// The last one may overshoot. As in Hadoop, a reservation is cancelled even if it does not count.
    pub fn take(&mut self, holding: &Holding, reason: &str) -> bool {
        let calculator = self.round.books.calculator();
        let counts = calculator.overlap(self.owed, holding.size) && calculator.fits(holding.size, *self.budget);
        if counts || (self.more_needed() && matches!(holding.id, HoldingId::Reservation(_))) {
            self.victims.push(Victim::new(holding.id, reason));
        }
        if counts {
            self.owed -= holding.size;
            *self.budget -= holding.size;
        }
        counts
    }
}
