//! How much each queue should hold, and how much of the difference one round goes after.

use super::view::QueueView;
use crate::model::calculator::Calculator;
use crate::model::ids::QueueId;
use crate::model::protocol::follow;
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::settings::Dampers;

/// Fills in every queue's demand, `ideal`, `excess` and `target`. `offer_order` breaks ties.
pub fn assign(queues: &mut Vec<QueueView>, calculator: Calculator, dampers: &Dampers, offer_order: &[QueueId]) {
    let mut children: Vec<Vec<QueueId>> = vec![Vec::new(); queues.len()];
    for queue in queues.iter() {
        if let Some(parent) = queue.parent {
            children[parent].push(queue.id);
        }
    }
    let locked = sum_upwards(queues, calculator);
    queues[QueueId::ROOT].ideal = queues[QueueId::ROOT].guaranteed;
    let budget = budget(calculator, dampers);
    for (parent, siblings) in children.iter().enumerate().filter(|(_, siblings)| !siblings.is_empty()) {
        let calculator = calculator.within(queues[parent].ideal);
        let offer_order = offer_order.iter().copied().filter(|queue| siblings.contains(queue)).collect();
        Division { queues, locked: &locked, calculator, offer_order }.divide(siblings, budget);
    }
    for leaf in queues.iter_mut().filter(|queue| queue.is_leaf && !queue.preemption_disabled) {
        let past_dead_zone = calculator.above(leaf.used, dead_zone(leaf, dampers));
        if past_dead_zone && calculator.above(leaf.excess, Resource::ZERO) {
            leaf.target = calculator.scale(leaf.excess, dampers.natural_termination_factor);
        }
    }
}

pub fn budget(calculator: Calculator, dampers: &Dampers) -> Resource {
    calculator.total().times(f64::from(dampers.total_preemption_per_round as f32))
}

/// A leaf that holds no more than this is left alone.
pub fn dead_zone(leaf: &QueueView, dampers: &Dampers) -> Resource {
    leaf.guaranteed.times(1.0 + dampers.max_ignored_over_capacity)
}

/// Gives parents their children's demand. Returns what each queue holds above its guarantee and cannot lose.
fn sum_upwards(queues: &mut [QueueView], calculator: Calculator) -> Vec<Resource> {
    let mut locked = vec![Resource::ZERO; queues.len()];
    let mut loose_below = vec![Resource::ZERO; queues.len()];
    for index in (0..queues.len()).rev() {
        let queue = &queues[index];
        let over = calculator.max(queue.used - queue.guaranteed, Resource::ZERO);
        let loose = match (queue.is_leaf, queue.preemption_disabled) {
            (true, true) => Resource::ZERO,
            (true, false) => over,
            (false, _) => calculator.min(loose_below[index], over),
        };
        if calculator.above(over, loose) || queue.is_leaf {
            locked[index] = over - loose;
        }
        if let &QueueView { parent: Some(parent), pending, pending_unreserved, .. } = queue {
            loose_below[parent] += loose;
            let parent = &mut queues[parent.0 as usize];
            parent.pending += pending;
            parent.pending_unreserved += pending_unreserved;
        }
    }
    locked
}

/// The division of one parent's ideal, which is the calculator's total, among its children.
struct Division<'a> {
    queues: &'a mut Vec<QueueView>,
    locked: &'a Vec<Resource>,
    calculator: Calculator,
    /// The offers that Hadoop made here and that are still to come.
    offer_order: Vec<QueueId>,
}

impl Division<'_> {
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
            if calculator.above(queue.used, keeps) {
                queue.excess = (queue.used - keeps).times(scaling.into());
            }
        }
    }

    /// Hands out `pool`, always to the queues furthest below their guarantee.
    ///
    /// Returns what Hadoop believes is left, which is the pool after the first offer.
    fn fill(&mut self, siblings: &[QueueId], mut pool: Resource, equally: bool) -> Resource {
        let calculator = self.calculator;
        let mut waiting = Vec::new();
        for &id in siblings {
            let queue = &mut self.queues[id];
            queue.ideal = match calculator.above(queue.used, queue.guaranteed) {
                true => queue.guaranteed.each_min(queue.used) + self.locked[id],
                false => queue.used,
            };
            pool -= queue.ideal;
            if calculator.above(queue.used + queue.pending, queue.ideal) {
                waiting.push(id);
            }
        }

        let mut believed_left = None;
        while !waiting.is_empty() && calculator.above(pool, Resource::ZERO) {
            let weights = Weights::among(waiting.iter().map(|&id| &self.queues[id]), equally);
            let served = |id: QueueId| match equally {
                true => 0.0,
                false => calculator.divide(self.queues[id].ideal, self.queues[id].guaranteed),
            };
            let least = waiting.iter().map(|&id| served(id)).min_by(f32::total_cmp).expect("a waiting queue");
            let mut neediest: Vec<QueueId> =
                waiting.extract_if(.., |id| served(*id).total_cmp(&least).is_eq()).collect();
            follow(&self.offer_order, &mut neediest, |&id| id);

            let start = pool;
            for id in neediest {
                if !calculator.any_positive(pool) {
                    break;
                }
                self.offer_order.drain(..self.offer_order.len().min(1));
                let queue = &mut self.queues[id];
                let offer = calculator.scale_each(start, |resource| weights.of(queue, resource)).each_min(pool);
                let accepted = accept(queue, offer, &calculator);
                queue.ideal += accepted;
                if calculator.above(accepted, Resource::ZERO) {
                    waiting.push(id);
                }
                believed_left.get_or_insert(pool - accepted);
                pool = (pool - accepted).floored();
            }
        }
        believed_left.unwrap_or(pool)
    }
}

/// How much of an offer a queue can use. Preemption never lifts a leaf above its guarantee.
fn accept(queue: &QueueView, offer: Resource, calculator: &Calculator) -> Resource {
    let wanted = queue.used + queue.pending_unreserved - queue.ideal;
    let mut accepted = (queue.maximum - queue.ideal).floored().each_min(calculator.min(offer, wanted));
    if queue.is_leaf {
        let room = calculator.max(queue.used, queue.guaranteed) - queue.ideal;
        accepted = calculator.min(accepted, calculator.max(room, Resource::ZERO));
    }
    accepted.floored().each_min(offer)
}

/// Each waiting queue's part in an offer.
struct Weights {
    queues: usize,
    equally: bool,
    guaranteed: Resource,
    absolute_capacity: f32,
    /// Where some guarantee has rounded down to nothing, the configured capacities stand in (YARN-11073).
    by_capacity: [bool; DIMENSIONS],
}

impl Weights {
    fn among<'a>(waiting: impl ExactSizeIterator<Item = &'a QueueView> + Clone, equally: bool) -> Weights {
        let rounded_away =
            |resource: usize| waiting.clone().any(|q| q.guaranteed.0[resource] == 0 && q.absolute_capacity != 0.0);
        Weights {
            queues: waiting.len(),
            equally,
            guaranteed: waiting.clone().map(|queue| queue.guaranteed).sum(),
            absolute_capacity: waiting.clone().map(|queue| queue.absolute_capacity).sum(),
            by_capacity: std::array::from_fn(rounded_away),
        }
    }

    fn of(&self, queue: &QueueView, resource: usize) -> f32 {
        if self.equally || self.guaranteed.0[resource] == 0 || self.absolute_capacity == 0.0 {
            1.0 / self.queues as f32
        } else if self.by_capacity[resource] {
            queue.absolute_capacity / self.absolute_capacity
        } else {
            queue.guaranteed.0[resource] as f32 / self.guaranteed.0[resource] as f32
        }
    }
}
