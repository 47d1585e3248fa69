//! What the configuration promises each queue of one partition. The sums are the meter's own, in exact fractions,
//! so that a scheduler's rounding is judged and not repeated.
//!
//! A new queue changes the terms of all its siblings, of which there may be one for each user. So a parent keeps only
//! sums over its children, and a queue's terms are worked out when they are asked for.

use super::filling::{self, Claim, Stake};
use super::share::{Scale, Share, dominant};
use crate::model::fair::{MaxResources, SchedulingPolicy};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::{Amount, AutoCreate};
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::settings::{SchedulerKind, Setup};
use crate::queue_tree::shares::configured_children;
use indexmap::IndexMap;
use std::array::from_fn;
use std::sync::Arc;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Terms {
    /// As a dominant share.
    pub guarantee: i64,
    pub guarantee_mb: i64,
    pub maximum: Share,
    pub stake: Stake,
}

/// Of each resource of the partition.
type Fractions = [f64; DIMENSIONS];

/// Capacities that add up to their parent's on paper may pass it by this much.
const ROUNDING: f64 = 1e-4;

/// A queue's terms, and under the CapacityScheduler the fractions behind them.
#[derive(Clone, Copy, Default, PartialEq)]
struct Promise {
    terms: Terms,
    guarantee: Fractions,
    most: Fractions,
}

/// What a FairScheduler queue claims of its parent's guarantee: its most in MB, its weight as bits, and its minimum.
type FairClaim = (i64, u64, i64);

/// Sums over the first children of one parent.
#[derive(Default)]
struct Family {
    /// The parent's promise that they are for.
    parent: Promise,
    counted: usize,
    absolutes: Resource,
    percents: f64,
    weights: f64,
    /// What a managed parent has left, and what it has given each child.
    left: f64,
    given: Vec<Fractions>,
    /// How many children make each claim, and the MB that each of them is guaranteed.
    claims: IndexMap<FairClaim, (i64, i64)>,
}

#[derive(Default)]
struct Queue {
    /// The children that exist: the configured ones, then the dynamic ones, oldest first.
    children: Vec<QueueId>,
    /// The queue's place among its parent's children. `None` until it exists.
    place: Option<usize>,
    promise: Promise,
    /// The version that `promise` is for.
    version: u64,
    family: Option<Box<Family>>,
}

pub struct TermsByQueue {
    setup: Arc<Setup>,
    partition: PartitionId,
    pub scale: Scale,
    queues: Vec<Queue>,
    /// Rises whenever any queue's terms may have changed.
    version: u64,
}

impl TermsByQueue {
    pub fn new(setup: Arc<Setup>, partition: PartitionId, scale: Scale) -> TermsByQueue {
        let queue = |id| Queue { children: configured_children(&setup, id), ..Queue::default() };
        let mut queues: Vec<Queue> = setup.queue_ids().map(queue).collect();
        for parent in setup.queue_ids() {
            for (place, child) in queues[parent].children.clone().into_iter().enumerate() {
                queues[child].place = Some(place);
            }
        }
        TermsByQueue { setup, partition, scale, queues, version: 1 }
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn reconfigure(&mut self, setup: Arc<Setup>, scale: Scale) {
        (self.setup, self.scale) = (setup, scale);
        self.queues.iter_mut().for_each(|queue| queue.family = None);
        self.version += 1;
    }

    /// Creates the queue and its ancestors, where they do not exist.
    pub fn create(&mut self, id: QueueId) {
        if let Some(parent) = self.setup.queues[id].parent.filter(|_| self.queues[id].place.is_none()) {
            self.create(parent);
            self.queues[id].place = Some(self.queues[parent].children.len());
            self.queues[parent].children.push(id);
            self.version += 1;
        }
    }

    /// A dynamic queue has nothing until it exists.
    pub fn of(&mut self, id: QueueId) -> Terms {
        self.promise(id).terms
    }

    fn promise(&mut self, id: QueueId) -> Promise {
        if self.queues[id].version != self.version {
            let is_fair = self.setup.scheduler.kind == SchedulerKind::Fair;
            self.queues[id].promise = match (self.setup.queues[id].parent, self.queues[id].place) {
                (None, _) if is_fair => self.fair_root(),
                (None, _) => self.of_fractions([1.0; DIMENSIONS], [1.0; DIMENSIONS]),
                (Some(_), None) => Promise::default(),
                (Some(parent), Some(place)) => {
                    let family = self.family(parent);
                    let promise = if is_fair {
                        self.by_fair_share(&family, parent, id)
                    } else {
                        self.by_capacity(&family, place, id)
                    };
                    self.queues[parent].family = Some(family);
                    promise
                }
            };
            self.queues[id].version = self.version;
        }
        self.queues[id].promise
    }

    /// Takes out the parent's sums, with every child counted.
    fn family(&mut self, id: QueueId) -> Box<Family> {
        let parent = self.promise(id);
        let kept = self.queues[id].family.take().filter(|family| family.parent == parent);
        let mut family =
            kept.unwrap_or_else(|| Box::new(Family { parent, left: parent.guarantee[0], ..Family::default() }));
        let children = &self.queues[id].children;
        let new = &children[std::mem::replace(&mut family.counted, children.len())..];
        if self.setup.scheduler.kind == SchedulerKind::Fair {
            for &child in new {
                family.claims.entry(fair_claim(&self.fair_terms(&parent.terms, id, child))).or_default().0 += 1;
            }
            if !new.is_empty() {
                family.divide_guarantee();
            }
        } else if matches!(self.setup.queues[id].auto_create, AutoCreate::Managed { .. }) {
            new.iter().for_each(|&child| family.give_if_left(self.capacity_of(child), self.scale));
        } else {
            new.iter().for_each(|&child| family.count(self.capacity_of(child)));
        }
        family
    }

    fn capacity_of(&self, id: QueueId) -> Amount {
        let share = self.setup.queues[id].shares[self.partition];
        if share.accessible { share.capacity } else { Amount::Percent(0.0) }
    }

    fn by_capacity(&self, family: &Family, place: usize, id: QueueId) -> Promise {
        let (share, parents_most) = (self.setup.queues[id].shares[self.partition], family.parent.most);
        let most = match share.maximum_capacity {
            // Any queue may borrow all of a partition that is idle and not exclusive.
            _ if !self.setup.partitions[self.partition].exclusive => parents_most,
            _ if !share.accessible => [0.0; DIMENSIONS],
            Amount::Absolute(most) => {
                let own = self.scale.fractions(most);
                from_fn(|i| if most.0[i] == 0 { parents_most[i] } else { own[i].min(parents_most[i]) })
            }
            Amount::Percent(percent) => parents_most.map(|most| most * percent / 100.0),
            Amount::Weight(_) => parents_most,
        };
        let given = family.given.get(place).copied();
        self.of_fractions(given.unwrap_or_else(|| family.side_by_side(self.capacity_of(id), self.scale)), most)
    }

    fn of_fractions(&self, guarantee: Fractions, most: Fractions) -> Promise {
        let scale = self.scale;
        let present = (0..scale.dimensions).filter(|&i| scale.cluster.0[i] > 0);
        let weight = present.map(|i| guarantee[i]).fold(guarantee[0], f64::max);
        let terms = Terms {
            guarantee: scale.part(weight),
            guarantee_mb: scale.part(guarantee[0]),
            maximum: Resource(most.map(|most| scale.part(most))),
            stake: Stake { weight, ..Stake::default() },
        };
        Promise { terms, guarantee, most }
    }

    fn fair_maximum(&self, id: QueueId) -> Share {
        let (settings, scale) = (&self.setup.queues[id].fair, self.scale);
        let most = match settings.max_resources {
            MaxResources::Percent(percent) => percent.map(|percent| percent / 100.0),
            MaxResources::Amounts(amounts) => {
                scale.fractions(Resource(from_fn(|i| amounts[i].unwrap_or(scale.cluster.0[i]))))
            }
        };
        let least = scale.fractions(settings.min_resources);
        Resource(from_fn(|i| scale.part(most[i].max(least[i]).min(1.0))))
    }

    fn fair_root(&self) -> Promise {
        let maximum = self.fair_maximum(QueueId::ROOT);
        let guarantee = maximum.memory_mb();
        let terms = Terms { guarantee, guarantee_mb: guarantee, maximum, stake: Stake::default() };
        Promise { terms, ..Promise::default() }
    }

    /// All but the guarantee.
    fn fair_terms(&self, of_parent: &Terms, parent: QueueId, id: QueueId) -> Terms {
        let by_memory = self.setup.queues[parent].fair.scheduling_policy != SchedulingPolicy::Drf;
        let settings = &self.setup.queues[id].fair;
        let least = self.scale.share(settings.min_resources);
        let minimum = if by_memory { least.memory_mb() } else { dominant(least) };
        let stake = Stake { weight: settings.weight, minimum, by_memory };
        Terms { maximum: self.fair_maximum(id).each_min(of_parent.maximum), stake, ..Terms::default() }
    }

    fn by_fair_share(&self, family: &Family, parent: QueueId, id: QueueId) -> Promise {
        let terms = self.fair_terms(&family.parent.terms, parent, id);
        let (_, guarantee) = family.claims[&fair_claim(&terms)];
        Promise { terms: Terms { guarantee, guarantee_mb: guarantee, ..terms }, ..Promise::default() }
    }
}

/// A weight of 0 has a claim to its minimum and no more.
fn fair_claim(&Terms { maximum, stake, .. }: &Terms) -> FairClaim {
    let most = if stake.weight > 0.0 { maximum.memory_mb() } else { maximum.memory_mb().min(stake.minimum) };
    (most, stake.weight.to_bits(), stake.minimum)
}

impl Family {
    fn count(&mut self, capacity: Amount) {
        match capacity {
            Amount::Absolute(amount) => self.absolutes += amount,
            Amount::Percent(percent) => self.percents += percent,
            Amount::Weight(weight) => self.weights += weight,
        }
    }

    /// Absolute amounts come first, and shrink alike if they must. Percentages are of what they leave, and weights
    /// share the rest.
    fn side_by_side(&self, capacity: Amount, scale: Scale) -> Fractions {
        let (whole, promised) = (self.parent.guarantee, scale.fractions(self.absolutes));
        let left: Fractions = from_fn(|i| (whole[i] - promised[i]).max(0.0));
        match capacity {
            Amount::Absolute(amount) => {
                let own = scale.fractions(amount);
                from_fn(|i| if promised[i] > whole[i] { own[i] * whole[i] / promised[i] } else { own[i] })
            }
            Amount::Percent(percent) => left.map(|left| left * percent / 100.0),
            Amount::Weight(0.0) => [0.0; DIMENSIONS],
            Amount::Weight(weight) => {
                left.map(|left| left * (1.0 - self.percents / 100.0).max(0.0) * weight / self.weights)
            }
        }
    }

    /// Below a managed parent, a leaf has its whole capacity if that much is left, and otherwise none.
    fn give_if_left(&mut self, capacity: Amount, scale: Scale) {
        let mut alone = Family { parent: self.parent, ..Family::default() };
        alone.count(capacity);
        let own = alone.side_by_side(capacity, scale);
        let given = if own[0] > self.left + ROUNDING { [0.0; DIMENSIONS] } else { own };
        self.left -= given[0];
        self.given.push(given);
    }

    /// A FairScheduler queue is guaranteed what it would be entitled to if every queue wanted all that it may have.
    /// Queues with equal claims fare alike, so they make one claim together.
    fn divide_guarantee(&mut self) {
        let together = |(index, (&(most, weight, minimum), &(queues, _))): (u32, (&FairClaim, &(i64, i64)))| {
            let stake = Stake {
                weight: f64::from_bits(weight) * queues as f64,
                minimum: minimum.min(most) * queues,
                by_memory: true,
            };
            (most > 0).then(|| Claim::new(QueueId(index), Resource::new(most * queues, 0), stake))
        };
        let mut claims: Vec<Claim> = (0..).zip(&self.claims).filter_map(together).collect();
        claims.sort_by(Claim::order);
        filling::divide(Resource::new(self.parent.terms.guarantee, 0), 1, &mut claims);
        for claim in claims {
            let (queues, guarantee) = &mut self.claims[claim.queue.0 as usize];
            *guarantee = claim.granted.memory_mb() / *queues;
        }
    }
}
