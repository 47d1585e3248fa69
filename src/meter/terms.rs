//! What the configuration promises each queue of one partition. The sums are the meter's own, in exact fractions,
//! so that a scheduler's rounding is judged and not repeated.

use super::filling::{self, Claim, Stake};
use super::share::{Scale, Share, dominant};
use crate::model::fair::{MaxResources, SchedulingPolicy};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::{Amount, AutoCreate};
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::settings::{SchedulerKind, Setup};
use crate::queue_tree::shares::children;
use std::array::from_fn;

#[derive(Clone, Copy, Default)]
pub struct Terms {
    /// As a dominant share.
    pub guarantee: i64,
    pub guarantee_mb: i64,
    pub maximum: Share,
    pub stake: Stake,
}

/// By queue. `created` lists the dynamic queues that exist, oldest first; the others have nothing.
pub fn of_queues(setup: &Setup, partition: PartitionId, scale: Scale, created: &[QueueId]) -> Vec<Terms> {
    match setup.scheduler.kind {
        SchedulerKind::Capacity => by_capacities(setup, partition, scale, created),
        SchedulerKind::Fair => by_fair_shares(setup, scale, created),
    }
}

/// Each parent, from the root down, with those of its children that exist.
fn families(setup: &Setup, created: &[QueueId]) -> impl Iterator<Item = (QueueId, Vec<QueueId>)> {
    let parents = setup.queue_ids().filter(|&queue| !setup.queues[queue].children.is_empty());
    parents.map(move |parent| (parent, children(setup, parent, created)))
}

/// Of each resource of the partition.
type Fractions = [f64; DIMENSIONS];

/// Capacities that add up to their parent's on paper may pass it by this much.
const ROUNDING: f64 = 1e-4;

fn by_capacities(setup: &Setup, partition: PartitionId, scale: Scale, created: &[QueueId]) -> Vec<Terms> {
    let mut fractions: Vec<(Fractions, Fractions)> = vec![Default::default(); setup.queues.len()];
    fractions[QueueId::ROOT] = ([1.0; DIMENSIONS], [1.0; DIMENSIONS]);
    for (parent, children) in families(setup, created) {
        let (whole, parents_most) = fractions[parent];
        let is_managed = matches!(setup.queues[parent].auto_create, AutoCreate::Managed { .. });
        let shares = || children.iter().map(|&child| setup.queues[child].shares[partition]);
        let capacities: Vec<Amount> =
            shares().map(|share| if share.accessible { share.capacity } else { Amount::Percent(0.0) }).collect();
        let divide = if is_managed { first_come } else { side_by_side };
        for ((&child, share), guarantee) in children.iter().zip(shares()).zip(divide(whole, &capacities, scale)) {
            let most = match share.maximum_capacity {
                // Any queue may borrow all of a partition that is idle and not exclusive.
                _ if !setup.partitions[partition].exclusive => parents_most,
                _ if !share.accessible => [0.0; DIMENSIONS],
                Amount::Absolute(most) => {
                    let own = scale.fractions(most);
                    from_fn(|i| if most.0[i] == 0 { parents_most[i] } else { own[i].min(parents_most[i]) })
                }
                Amount::Percent(percent) => parents_most.map(|most| most * percent / 100.0),
                Amount::Weight(_) => parents_most,
            };
            fractions[child] = (guarantee, most);
        }
    }
    let terms = |(guarantee, most): (Fractions, Fractions)| {
        let present = (0..scale.dimensions).filter(|&i| scale.cluster.0[i] > 0);
        let weight = present.map(|i| guarantee[i]).fold(guarantee[0], f64::max);
        Terms {
            guarantee: scale.part(weight),
            guarantee_mb: scale.part(guarantee[0]),
            maximum: Resource(most.map(|most| scale.part(most))),
            stake: Stake { weight, ..Stake::default() },
        }
    };
    fractions.into_iter().map(terms).collect()
}

/// Absolute amounts come first, and shrink alike if they must. Percentages are of what they leave, and weights
/// share the rest.
fn side_by_side(whole: Fractions, capacities: &[Amount], scale: Scale) -> Vec<Fractions> {
    let (mut absolutes, mut percents, mut weights) = (Resource::ZERO, 0.0, 0.0);
    for &capacity in capacities {
        match capacity {
            Amount::Absolute(amount) => absolutes += amount,
            Amount::Percent(percent) => percents += percent,
            Amount::Weight(weight) => weights += weight,
        }
    }
    let promised = scale.fractions(absolutes);
    let left: Fractions = from_fn(|i| (whole[i] - promised[i]).max(0.0));
    let part = |&capacity: &Amount| match capacity {
        Amount::Absolute(amount) => {
            let own = scale.fractions(amount);
            from_fn(|i| if promised[i] > whole[i] { own[i] * whole[i] / promised[i] } else { own[i] })
        }
        Amount::Percent(percent) => left.map(|left| left * percent / 100.0),
        Amount::Weight(0.0) => [0.0; DIMENSIONS],
        Amount::Weight(weight) => left.map(|left| left * (1.0 - percents / 100.0).max(0.0) * weight / weights),
    };
    capacities.iter().map(part).collect()
}

/// Below a managed parent, a leaf has its whole capacity if that much is left, and otherwise none.
fn first_come(whole: Fractions, capacities: &[Amount], scale: Scale) -> Vec<Fractions> {
    let mut left = whole[0];
    let part = |&capacity: &Amount| {
        let own = side_by_side(whole, &[capacity], scale)[0];
        if own[0] > left + ROUNDING {
            return [0.0; DIMENSIONS];
        }
        left -= own[0];
        own
    };
    capacities.iter().map(part).collect()
}

/// A guarantee is what the queue would be entitled to if every queue wanted all that it may have.
fn by_fair_shares(setup: &Setup, scale: Scale, created: &[QueueId]) -> Vec<Terms> {
    let maximum = |queue: QueueId| {
        let settings = &setup.queues[queue].fair;
        let most = match settings.max_resources {
            MaxResources::Percent(percent) => percent.map(|percent| percent / 100.0),
            MaxResources::Amounts(amounts) => {
                scale.fractions(Resource(from_fn(|i| amounts[i].unwrap_or(scale.cluster.0[i]))))
            }
        };
        let least = scale.fractions(settings.min_resources);
        Resource(from_fn(|i| scale.part(most[i].max(least[i]).min(1.0))))
    };
    let mut terms = vec![Terms::default(); setup.queues.len()];
    let whole = maximum(QueueId::ROOT);
    let guarantee = whole.memory_mb();
    terms[QueueId::ROOT] = Terms { guarantee, guarantee_mb: guarantee, maximum: whole, stake: Stake::default() };
    for (parent, children) in families(setup, created) {
        let by_memory = setup.queues[parent].fair.scheduling_policy != SchedulingPolicy::Drf;
        let mut claims = Vec::new();
        for child in children {
            let settings = &setup.queues[child].fair;
            let least = scale.share(settings.min_resources);
            let minimum = if by_memory { least.memory_mb() } else { dominant(least) };
            let stake = Stake { weight: settings.weight, minimum, by_memory };
            let maximum = maximum(child).each_min(terms[parent].maximum);
            terms[child] = Terms { maximum, stake, ..Terms::default() };
            // A weight of 0 has a claim to its minimum and no more.
            let most = if stake.weight > 0.0 { maximum.memory_mb() } else { maximum.memory_mb().min(minimum) };
            if most > 0 {
                claims.push(Claim::new(child, Resource::new(most, 0), stake));
            }
        }
        filling::divide(Resource::new(terms[parent].guarantee, 0), 1, &mut claims);
        for claim in claims {
            terms[claim.queue].guarantee = claim.granted.memory_mb();
            terms[claim.queue].guarantee_mb = claim.granted.memory_mb();
        }
    }
    terms
}
