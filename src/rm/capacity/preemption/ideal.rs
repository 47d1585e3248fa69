//! How much each queue should hold, and how much of the difference one round goes after.

use super::waiting::Waiting;
use crate::model::calculator::Calculator;
use crate::model::ids::QueueId;
use crate::model::protocol::follow;
use crate::model::resource::Resource;
use crate::model::settings::Dampers;
use crate::rm::policy::QueueView;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;

/// What a selector asks of the assignment.
#[derive(Clone, Copy)]
pub struct Goal {
    /// Reserved requests count as demand, and the termination factor does not apply.
    pub is_gross: bool,
    /// A leaf may be lifted above its guarantee.
    pub balances: bool,
}

/// For each parent, the offers that Hadoop made to its children and that are still to come.
pub struct OfferOrder(BTreeMap<Option<QueueId>, Vec<QueueId>>);

impl OfferOrder {
    pub fn new(offers: &[QueueId], queues: &[QueueView]) -> OfferOrder {
        let mut by_parent: BTreeMap<_, Vec<QueueId>> = BTreeMap::new();
        for queue in offers.iter().filter_map(|queue| queues.get(queue.0 as usize)) {
            by_parent.entry(queue.parent).or_default().push(queue.id);
        }
        OfferOrder(by_parent)
    }
}

/// One partition's queues. Each selector's assignment starts from what the last one left, as in Hadoop.
pub struct Assignment {
    pub calculator: Calculator,
    pub queues: Vec<QueueView>,
    /// The queues that have wanted more than they started with, in the order in which they were first served.
    pub underserved: IndexSet<QueueId, FxBuildHasher>,
    /// The occupied queues below the root, each with its parent, in order of that parent.
    occupied: Vec<(QueueId, QueueId)>,
    by_guarantee_alone: bool,
}

impl Assignment {
    /// `occupied` is in order. Any other queue holds and wants nothing, and so has an ideal of nothing.
    pub fn new(
        mut queues: Vec<QueueView>,
        occupied: &[QueueId],
        calculator: Calculator,
        by_guarantee_alone: bool,
    ) -> Assignment {
        sum_upwards(&mut queues, occupied, calculator);
        queues[QueueId::ROOT].ideal = queues[QueueId::ROOT].guaranteed;
        let mut occupied: Vec<_> = occupied.iter().filter_map(|&id| Some((queues[id].parent?, id))).collect();
        occupied.sort_unstable();
        Assignment { calculator, queues, underserved: IndexSet::default(), occupied, by_guarantee_alone }
    }

    /// Fills in every queue's `ideal` and `excess`.
    /// Hadoop: `PreemptableResourceCalculator#recursivelyComputeIdealAssignment`.
    pub fn divide(&mut self, goal: Goal, budget: Resource, offers: &mut OfferOrder) {
        let by_guarantee_alone = self.by_guarantee_alone;
        let Assignment { calculator, queues, underserved, occupied, .. } = self;
        for family in occupied.chunk_by(|a, b| a.0 == b.0) {
            let (parent, siblings) = (family[0].0, family.iter().map(|&(_, id)| id).collect::<Vec<QueueId>>());
            let (calculator, mut unknown) = (calculator.within(queues[parent].ideal), Vec::new());
            let offer_order = offers.0.get_mut(&Some(parent)).unwrap_or(&mut unknown);
            Division { queues, underserved, calculator, goal, offer_order, by_guarantee_alone }
                .divide(&siblings, budget);
        }
    }

    pub fn has_targets(&self) -> bool {
        self.occupied.iter().any(|&(_, id)| !self.queues[id].target.is_zero())
    }

    /// A leaf owes nothing while it is in its dead zone, which is up to `max_ignored_over_capacity` above its
    /// guarantee. Beyond it, a round goes after `natural_termination_factor` of the whole excess, since the rest may
    /// end by itself. `calculator` is the whole cluster's.
    /// Hadoop: `PreemptableResourceCalculator#calculateResToObtainByPartitionForLeafQueues`.
    pub fn set_targets(&mut self, goal: Goal, calculator: Calculator, dampers: &Dampers) {
        for &(_, id) in &self.occupied {
            let leaf = &mut self.queues[id];
            if !leaf.is_leaf || leaf.preemption_disabled {
                continue;
            }
            let owes = calculator.above(leaf.excess, Resource::ZERO)
                && calculator.above(leaf.used, dampers.dead_zone(leaf.guaranteed));
            leaf.target = match (owes, goal.is_gross) {
                (false, _) => Resource::ZERO,
                (true, true) => leaf.excess,
                (true, false) => calculator.scale(leaf.excess, dampers.natural_termination_factor),
            };
        }
    }
}

/// Gives parents their children's demand, and works out what each queue holds above its guarantee and cannot lose.
/// Hadoop: `TempQueuePerPartition#updatePreemptableExtras`.
fn sum_upwards(queues: &mut [QueueView], occupied: &[QueueId], calculator: Calculator) {
    for &id in occupied.iter().rev() {
        let queue = &mut queues[id.0 as usize];
        let over = calculator.max(queue.used - queue.guaranteed, Resource::ZERO);
        let loose = match (queue.is_leaf, queue.preemption_disabled) {
            (true, true) => Resource::ZERO,
            (true, false) => over,
            (false, _) => calculator.min(queue.detail.loose_below, over),
        };
        if calculator.above(over, loose) || queue.is_leaf {
            queue.detail.locked = over - loose;
        }
        if let &mut QueueView { parent: Some(parent), pending, pending_unreserved, .. } = queue {
            let parent = &mut queues[parent.0 as usize];
            parent.detail.loose_below += loose;
            parent.pending += pending;
            parent.pending_unreserved += pending_unreserved;
        }
    }
}

/// The division of one parent's ideal, which is the calculator's total, among its children.
struct Division<'a> {
    queues: &'a mut Vec<QueueView>,
    underserved: &'a mut IndexSet<QueueId, FxBuildHasher>,
    calculator: Calculator,
    goal: Goal,
    offer_order: &'a mut Vec<QueueId>,
    by_guarantee_alone: bool,
}

impl Division<'_> {
    /// Hadoop: `PreemptableResourceCalculator#computeIdealResourceDistribution`.
    fn divide(&mut self, siblings: &[QueueId], budget: Resource) {
        let calculator = self.calculator;
        let (guaranteed, unguaranteed): (Vec<QueueId>, Vec<QueueId>) =
            siblings.iter().partition(|&&queue| calculator.above(self.queues[queue].guaranteed, Resource::ZERO));
        let left = self.fill(&guaranteed, calculator.total(), false);
        if calculator.above(left, Resource::ZERO) {
            self.fill(&unguaranteed, left, true);
        }

        let over_ideal =
            siblings.iter().map(|&queue| &self.queues[queue]).filter(|q| calculator.above(q.used, q.ideal));
        let needed: Resource = over_ideal.map(|queue| queue.used - queue.ideal).sum();
        let scaling = if calculator.above(needed, budget) { calculator.divide(budget, needed) } else { 1.0 };
        for &queue in siblings {
            let queue = &mut self.queues[queue];
            let keeps = calculator.max(calculator.min(queue.used + queue.pending, queue.guaranteed), queue.ideal);
            let holds = queue.used - queue.detail.killable;
            queue.excess =
                if calculator.above(holds, keeps) { (holds - keeps).times(scaling.into()) } else { Resource::ZERO };
        }
    }

    /// Hands out `pool`, always to the queues furthest below their guarantee.
    ///
    /// Returns what Hadoop believes is left, which is the pool after the first offer.
    /// Hadoop: `AbstractPreemptableResourceCalculator#computeFixpointAllocation`.
    fn fill(&mut self, siblings: &[QueueId], mut pool: Resource, equally: bool) -> Resource {
        let calculator = self.calculator;
        let mut waiting = Waiting::new(equally);
        for &id in siblings {
            let queue = &mut self.queues[id];
            let is_over = calculator.above(queue.used, queue.guaranteed);
            queue.ideal =
                if is_over { queue.guaranteed.each_min(queue.used) + queue.detail.locked } else { queue.used };
            pool -= queue.ideal;
            if calculator.above(queue.used + queue.pending, queue.ideal) {
                waiting.push(queue, &calculator);
            }
        }

        let (mut believed_left, mut neediest) = (None, Vec::new());
        while !waiting.is_empty() && calculator.above(pool, Resource::ZERO) {
            let weights = waiting.weights(self.queues, &calculator, self.by_guarantee_alone);
            waiting.take_neediest(self.queues, &mut neediest);
            follow(self.offer_order, &mut neediest, |&id| id);

            self.underserved.extend(&neediest);
            let start = pool;
            for id in neediest.drain(..) {
                if !calculator.any_positive(pool) {
                    break;
                }
                self.offer_order.drain(..self.offer_order.len().min(1));
                let queue = &mut self.queues[id];
                let offer = calculator.scale_each(start, |resource| weights.of(queue, resource)).each_min(pool);
                let accepted = accept(queue, offer, &calculator, self.goal);
                queue.ideal += accepted;
                if calculator.above(accepted, Resource::ZERO) {
                    waiting.push(queue, &calculator);
                }
                believed_left.get_or_insert(pool - accepted);
                pool = (pool - accepted).floored();
            }
        }
        self.underserved.extend(waiting.by_arrival());
        believed_left.unwrap_or(pool)
    }
}

/// How much of an offer a queue can use. Unless it balances, preemption never lifts a leaf above its guarantee.
/// Hadoop: `TempQueuePerPartition#offer`.
fn accept(queue: &QueueView, offer: Resource, calculator: &Calculator, goal: Goal) -> Resource {
    let wanted = queue.used + if goal.is_gross { queue.pending } else { queue.pending_unreserved } - queue.ideal;
    let mut accepted = (queue.maximum - queue.ideal).floored().each_min(calculator.min(offer, wanted));
    if queue.is_leaf && !goal.balances {
        let room = calculator.max(queue.used, queue.guaranteed) - queue.ideal;
        accepted = calculator.min(accepted, calculator.max(room, Resource::ZERO));
    }
    accepted.floored().each_min(offer)
}
