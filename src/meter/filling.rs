//! Weighted progressive filling: max-min fairness in dominant shares.

use super::share::{Share, dominant, scaled, whole_mb};
use crate::model::ids::QueueId;
use crate::model::resource::{DIMENSIONS, Resource};
use std::array::from_fn;

type Amounts = [f64; DIMENSIONS];

/// What a queue counts for beside its siblings.
#[derive(Clone, Copy, Default)]
pub struct Stake {
    /// A queue of weight 0 gets only what the others leave.
    pub weight: f64,
    /// What the queue gets whatever its weight, if it wants that much.
    pub minimum: i64,
    /// Siblings are compared by their memory, and not by their dominant shares.
    pub by_memory: bool,
}

impl Stake {
    fn has_weight(&self) -> bool {
        self.weight > 0.0
    }

    fn size_of(&self, share: Share) -> i64 {
        if self.by_memory && share.memory_mb() > 0 { share.memory_mb() } else { dominant(share) }
    }
}

pub struct Claim {
    pub queue: QueueId,
    pub granted: Share,
    demand: Share,
    stake: Stake,
    /// The level at which the whole demand is met.
    met_at: f64,
    /// What the claim takes of each resource for each unit that the level rises.
    pace: Amounts,
    is_growing: bool,
}

impl Claim {
    /// `demand` is not zero.
    pub fn new(queue: QueueId, demand: Share, stake: Stake) -> Claim {
        let weight = if stake.has_weight() { stake.weight } else { 1.0 };
        let largest = stake.size_of(demand) as f64;
        let pace = demand.0.map(|amount| if amount == 0 { 0.0 } else { amount as f64 / largest * weight });
        Claim { queue, granted: Resource::ZERO, demand, stake, met_at: largest / weight, pace, is_growing: true }
    }

    /// The part of its demand that is inside its minimum.
    fn floor(&self) -> Share {
        let size = self.stake.size_of(self.demand);
        scaled(self.demand, self.stake.minimum.min(size), size)
    }
}

/// Sets what each claim is granted.
pub fn divide(mut supply: Share, dimensions: usize, claims: &mut [Claim]) {
    if claims.iter().all(|claim| claim.stake.minimum == 0) {
        return by_weight(supply, dimensions, claims.iter_mut().collect());
    }
    if !claims.iter().map(Claim::floor).sum::<Share>().within(&supply) {
        return by_minimum(supply, dimensions, claims);
    }
    // Lifting one claim to its minimum lowers the others, which may then fall below theirs.
    let mut open: Vec<&mut Claim> = claims.iter_mut().collect();
    loop {
        by_weight(supply, dimensions, open.iter_mut().map(|claim| &mut **claim).collect());
        let is_short = |claim: &mut &mut Claim| dominant(claim.granted) < dominant(claim.floor());
        let lifted: Vec<&mut Claim> = open.extract_if(.., is_short).collect();
        if lifted.is_empty() {
            return;
        }
        for claim in lifted {
            claim.granted = claim.floor();
            supply -= claim.granted;
        }
    }
}

/// The minimums do not all fit, so they shrink alike. Claims without one have what that leaves.
fn by_minimum(supply: Share, dimensions: usize, claims: &mut [Claim]) {
    for claim in claims.iter_mut() {
        let floor = claim.floor();
        let stake = Stake { weight: claim.stake.size_of(floor) as f64, ..claim.stake };
        *claim = Claim::new(claim.queue, if floor.is_zero() { claim.demand } else { floor }, stake);
    }
    by_weight(supply, dimensions, claims.iter_mut().collect());
}

fn by_weight(supply: Share, dimensions: usize, mut order: Vec<&mut Claim>) {
    for claim in order.iter_mut() {
        claim.is_growing = true;
    }
    order.sort_by(|a, b| b.stake.has_weight().cmp(&a.stake.has_weight()).then(a.met_at.total_cmp(&b.met_at)));
    let weighted = order.partition_point(|claim| claim.stake.has_weight());
    let (first, second) = order.split_at_mut(weighted);
    let mut left = supply.0.map(|amount| amount as f64);
    for tier in [first, second] {
        while tier.iter().any(|claim| claim.is_growing) {
            fill_until_exhausted(&mut left[..dimensions], tier);
        }
    }
}

/// Raises the level until a resource runs out, which stops the claims that need it, or every demand is met.
fn fill_until_exhausted(left: &mut [f64], claims: &mut [&mut Claim]) {
    // Summed from the back, so that no sum is the rounding error left by a subtraction.
    let mut paces_from = vec![[0.0; DIMENSIONS]; claims.len() + 1];
    for (index, claim) in claims.iter().enumerate().rev() {
        let later = paces_from[index + 1];
        paces_from[index] = if claim.is_growing { from_fn(|i| later[i] + claim.pace[i]) } else { later };
    }
    for (index, pace) in paces_from[..claims.len()].iter().enumerate() {
        if !claims[index].is_growing {
            continue;
        }
        let limits = (0..left.len()).filter(|&i| pace[i] > 0.0).map(|i| (left[i].max(0.0) / pace[i], i));
        let (level, scarce) = limits.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a claim demands something");
        if claims[index].met_at <= level {
            stop_at(f64::INFINITY, claims[index], left);
            continue;
        }
        let stopped = claims[index..].iter_mut().filter(|claim| claim.is_growing && claim.pace[scarce] > 0.0);
        for claim in stopped {
            stop_at(level, claim, left);
        }
        return;
    }
}

fn stop_at(level: f64, claim: &mut Claim, left: &mut [f64]) {
    claim.is_growing = false;
    for (i, left) in left.iter_mut().enumerate() {
        let taken = if level < claim.met_at { level * claim.pace[i] } else { claim.demand.0[i] as f64 };
        claim.granted.0[i] = whole_mb(taken).min(claim.demand.0[i]);
        *left -= taken;
    }
}
