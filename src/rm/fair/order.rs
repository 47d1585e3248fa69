//! The scheduling policies: who is offered a node first, and what it is to be below a share.

use super::{FairScheduler, tree_set};
use crate::model::calculator::Calculator;
use crate::model::fair::SchedulingPolicy;
use crate::model::ids::{AppId, QueueId};
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::time::Millis;
use crate::queue_tree::fair_shares::divided_dimensions;
use crate::rm::state::Cluster;
use std::cmp::Ordering;

/// A queue or an attempt, as a policy sees it.
#[derive(Clone, Copy)]
pub struct Contender {
    pub used: Resource,
    pub demand_mb: i64,
    pub minimum: Resource,
    pub weight: f32,
    /// An attempt's start time, then its number.
    pub seniority: (Millis, u32),
}

/// A place in line. The fields count in order, and smaller goes first.
#[derive(Clone, Copy)]
pub struct Rank {
    /// From the user's `app_order`, or else 0.
    own: i64,
    class: Class,
    ratios: [f64; DIMENSIONS],
    seniority: (Millis, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    BelowMinimum,
    Ordinary,
    WithoutDemand,
}

/// A rank that has no undefined ratio, in a form that sorts alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey(i64, Class, [u64; DIMENSIONS], (Millis, u32));

/// Sorts members, the first to be offered a node first. `by_name` settles what their ranks do not.
pub fn line_up<T: Copy>(members: &mut [T], rank: impl Fn(T) -> Rank, by_name: impl Fn(T, T) -> Ordering) {
    if members.len() < 2 {
        return;
    }
    let mut line: Vec<(Rank, T)> = members.iter().map(|&member| (rank(member), member)).collect();
    let compare = |a: &(Rank, T), b: &(Rank, T)| a.0.compare(&b.0).then_with(|| by_name(a.1, b.1));
    if line.iter().any(|(rank, _)| rank.is_undefined()) {
        line = tree_set::sorted(line, &compare);
    } else {
        line.sort_unstable_by(compare);
    }
    members.iter_mut().zip(line).for_each(|(place, (_, member))| *place = member);
}

impl Rank {
    /// The calculator has the cluster's total, and as many dimensions as the policy divides.
    pub fn of(contender: &Contender, policy: SchedulingPolicy, calculator: &Calculator) -> Rank {
        let (class, ratios) = match policy {
            SchedulingPolicy::Fair => by_memory(contender),
            SchedulingPolicy::Drf => by_dominant_resource(contender, calculator),
            SchedulingPolicy::Fifo => (Class::Ordinary, [0.0; DIMENSIONS]),
        };
        Rank { own: 0, class, ratios, seniority: contender.seniority }
    }

    pub fn is_undefined(&self) -> bool {
        self.ratios.iter().any(|ratio| ratio.is_nan())
    }

    pub fn sort_key(&self) -> SortKey {
        // No ratio is negative, so their bits are in their order.
        SortKey(self.own, self.class, self.ratios.map(f64::to_bits), self.seniority)
    }

    /// An undefined ratio ties with any other.
    pub fn compare(&self, other: &Rank) -> Ordering {
        let differs = |(own, other): (&f64, &f64)| own.partial_cmp(other).filter(|order| order.is_ne());
        let by_ratios = || self.ratios.iter().zip(&other.ratios).find_map(differs).unwrap_or(Ordering::Equal);
        (self.own, self.class)
            .cmp(&(other.own, other.class))
            .then_with(by_ratios)
            .then(self.seniority.cmp(&other.seniority))
    }
}

/// Hadoop: `FairSharePolicy#getComparator`.
fn by_memory(contender: &Contender) -> (Class, [f64; DIMENSIONS]) {
    let (used, owed) = (contender.used.memory_mb(), contender.minimum.memory_mb().min(contender.demand_mb));
    let mut ratios = [0.0; DIMENSIONS];
    (ratios[1], ratios[2]) =
        if contender.weight > 0.0 { (0.0, used as f64 / f64::from(contender.weight)) } else { (1.0, used as f64) };
    if used < owed {
        ratios[0] = used as f64 / owed as f64;
        return (Class::BelowMinimum, ratios);
    }
    (if contender.demand_mb == 0 { Class::WithoutDemand } else { Class::Ordinary }, ratios)
}

/// Hadoop: `DominantResourceFairnessPolicy#getComparator`.
fn by_dominant_resource(contender: &Contender, calculator: &Calculator) -> (Class, [f64; DIMENSIONS]) {
    let (used, minimum, count) = (contender.used.0, contender.minimum.0, calculator.dimensions());
    // With extra resources Hadoop works in 32-bit floats.
    let divide = |a: f64, b: f64| if count == 2 { a / b } else { f64::from(a as f32 / b as f32) };
    let of_cluster = |index: usize| divide(used[index] as f64, calculator.total().0[index] as f64);
    let mut largest_first: [usize; DIMENSIONS] = std::array::from_fn(|index| index);
    for next in 1..count {
        let place = (0..next).find(|&place| of_cluster(next) > of_cluster(largest_first[place]));
        largest_first[place.unwrap_or(next)..=next].rotate_right(1);
    }
    let is_needy = used[largest_first[0]] < minimum[largest_first[0]];
    let mut ratios = [0.0; DIMENSIONS];
    for (ratio, &index) in ratios.iter_mut().zip(&largest_first[..count]) {
        *ratio = if is_needy {
            divide(used[index] as f64, minimum[index] as f64)
        } else {
            divide(of_cluster(index), contender.weight.into())
        };
    }
    (if is_needy { Class::BelowMinimum } else { Class::Ordinary }, ratios)
}

impl FairScheduler {
    /// The calculator of a queue's policy.
    pub(super) fn calculator_in(&self, cluster: &Cluster, queue: QueueId) -> Calculator {
        let dimensions = divided_dimensions(&self.setup, self.settings(queue).scheduling_policy);
        Calculator::new(dimensions, cluster.calculator.total())
    }

    /// By memory, or in a `drf` leaf by each side's largest part of the cluster.
    /// Hadoop: `FSAppAttempt#isUsageBelowShare`.
    pub(super) fn is_below(&self, cluster: &Cluster, leaf: QueueId, used: Resource, share: Resource) -> bool {
        let (calculator, total) = (self.calculator_in(cluster, leaf), cluster.calculator.total());
        if calculator.dimensions() == 1 || total.is_zero() {
            return calculator.above(share, used);
        }
        let largest_part = |amount: Resource| {
            let present = amount.0.into_iter().zip(total.0).filter(|&(_, total)| total != 0);
            present.map(|(amount, total)| amount as f64 / total as f64).fold(0.0, f64::max)
        };
        largest_part(used) < largest_part(share)
    }

    fn rank_in(&self, cluster: &Cluster, queue: QueueId, contender: Contender) -> Rank {
        Rank::of(&contender, self.settings(queue).scheduling_policy, &self.calculator_in(cluster, queue))
    }

    pub(super) fn rank_of_child(&self, cluster: &Cluster, parent: QueueId, child: QueueId) -> Rank {
        let (queue, settings) = (&self.queues[child], self.settings(child));
        let (used, demand_mb) = (queue.used, queue.demand.memory_mb());
        let (minimum, weight) = (settings.min_resources, settings.weight as f32);
        self.rank_in(cluster, parent, Contender { used, demand_mb, minimum, weight, seniority: (0, 0) })
    }

    pub(super) fn rank_of_attempt(&self, cluster: &Cluster, app: AppId) -> Rank {
        let (attempt, used, weight) = (&self.attempts[app], cluster.apps[app].used, self.weight_of(app));
        let (demand_mb, seniority) = (attempt.demand.memory_mb(), (attempt.start, app.0));
        let contender = Contender { used, demand_mb, minimum: Resource::ZERO, weight, seniority };
        Rank { own: cluster.apps[app].own_rank, ..self.rank_in(cluster, attempt.queue, contender) }
    }

    /// Sorts some of one leaf's attempts.
    pub(super) fn line_up_attempts(&self, cluster: &Cluster, apps: &mut [AppId]) {
        line_up(apps, |app| self.rank_of_attempt(cluster, app), |a, b| a.cmp(&b));
    }
}
