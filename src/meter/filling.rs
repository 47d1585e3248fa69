//! Weighted progressive filling: max-min fairness in dominant shares.

use super::share::{Share, dominant, scaled, whole_mb};
use crate::model::ids::QueueId;
use crate::model::resource::{DIMENSIONS, Resource};
use std::borrow::BorrowMut;
use std::cmp::Ordering;

type Amounts = [f64; DIMENSIONS];

/// What a queue counts for beside its siblings.
#[derive(Clone, Copy, Default, PartialEq)]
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

#[derive(Clone)]
pub struct Claim {
    pub queue: QueueId,
    pub granted: Share,
    demand: Share,
    stake: Stake,
    /// The level at which the whole demand is met.
    met_at: f64,
    /// What the claim takes of each resource for each unit that the level rises.
    pace: Amounts,
    /// The same for this claim and all that follow it and still grow.
    pace_from_here: Amounts,
    is_growing: bool,
}

impl Claim {
    /// `demand` is not zero.
    pub fn new(queue: QueueId, demand: Share, stake: Stake) -> Claim {
        let weight = if stake.has_weight() { stake.weight } else { 1.0 };
        let largest = stake.size_of(demand) as f64;
        let pace = demand.0.map(|amount| if amount == 0 { 0.0 } else { amount as f64 / largest * weight });
        Claim {
            queue,
            granted: Resource::ZERO,
            demand,
            stake,
            met_at: largest / weight,
            pace,
            pace_from_here: pace,
            is_growing: true,
        }
    }

    /// The order in which claims are met: those with a weight first, and the smallest for its weight first.
    pub fn order(&self, other: &Claim) -> Ordering {
        let by_tier = other.stake.has_weight().cmp(&self.stake.has_weight());
        by_tier.then(self.met_at.total_cmp(&other.met_at)).then(self.queue.cmp(&other.queue))
    }

    /// The part of its demand that is inside its minimum.
    fn floor(&self) -> Share {
        let size = self.stake.size_of(self.demand);
        scaled(self.demand, self.stake.minimum.min(size), size)
    }
}

/// Sets what each claim is granted. The claims are in [`Claim::order`].
pub fn divide(mut supply: Share, dimensions: usize, claims: &mut [Claim]) {
    if claims.iter().all(|claim| claim.stake.minimum == 0) {
        return by_weight(supply, dimensions, claims);
    }
    if !claims.iter().map(Claim::floor).sum::<Share>().within(&supply) {
        return by_minimum(supply, dimensions, claims);
    }
    // Lifting one claim to its minimum lowers the others, which may then fall below theirs.
    let mut open: Vec<&mut Claim> = claims.iter_mut().collect();
    loop {
        by_weight(supply, dimensions, &mut open);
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
    let of_floor = |claim: &Claim| {
        let floor = claim.floor();
        let stake = Stake { weight: claim.stake.size_of(floor) as f64, ..claim.stake };
        Claim::new(claim.queue, if floor.is_zero() { claim.demand } else { floor }, stake)
    };
    let mut floors: Vec<Claim> = claims.iter().map(of_floor).collect();
    let mut in_order: Vec<&mut Claim> = floors.iter_mut().collect();
    in_order.sort_by(|a, b| a.order(b));
    by_weight(supply, dimensions, &mut in_order);
    claims.iter_mut().zip(floors).for_each(|(claim, floor)| claim.granted = floor.granted);
}

fn by_weight(supply: Share, dimensions: usize, claims: &mut [impl BorrowMut<Claim>]) {
    let weighted = claims.partition_point(|claim| claim.borrow().stake.has_weight());
    let (first, second) = claims.split_at_mut(weighted);
    let mut left = supply.0.map(|amount| amount as f64);
    for tier in [first, second] {
        tier.iter_mut().for_each(|claim| claim.borrow_mut().is_growing = true);
        while tier.iter().any(|claim| claim.borrow().is_growing) {
            // The filling is the meter's innermost loop, so it is unrolled for the usual numbers of resources.
            match dimensions {
                1 => fill_until_exhausted::<1>(&mut left, tier),
                2 => fill_until_exhausted::<2>(&mut left, tier),
                _ => fill_until_exhausted::<DIMENSIONS>(&mut left, tier),
            }
        }
    }
}

/// Raises the level until a resource runs out, which stops the claims that need it, or every demand is met.
fn fill_until_exhausted<const RESOURCES: usize>(left: &mut Amounts, claims: &mut [impl BorrowMut<Claim>]) {
    // Summed from the back, so that no sum is the rounding error left by a subtraction.
    let mut later = [0.0; RESOURCES];
    for claim in claims.iter_mut().rev().map(BorrowMut::borrow_mut).filter(|claim| claim.is_growing) {
        later = std::array::from_fn(|i| later[i] + claim.pace[i]);
        claim.pace_from_here[..RESOURCES].copy_from_slice(&later);
    }
    let mut exhausted: Option<(f64, usize)> = None;
    for claim in claims.iter_mut().map(BorrowMut::borrow_mut).filter(|claim| claim.is_growing) {
        if exhausted.is_none() {
            let pace = &claim.pace_from_here;
            let limits = (0..RESOURCES).filter(|&i| pace[i] > 0.0).map(|i| (left[i].max(0.0) / pace[i], i));
            exhausted = limits.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(level, _)| level < claim.met_at);
        }
        match exhausted {
            None => stop_at::<RESOURCES>(f64::INFINITY, claim, left),
            Some((level, scarce)) if claim.pace[scarce] > 0.0 => stop_at::<RESOURCES>(level, claim, left),
            Some(_) => {}
        }
    }
}

fn stop_at<const RESOURCES: usize>(level: f64, claim: &mut Claim, left: &mut Amounts) {
    claim.is_growing = false;
    for (i, left) in left[..RESOURCES].iter_mut().enumerate() {
        let taken = if level < claim.met_at { level * claim.pace[i] } else { claim.demand.0[i] as f64 };
        claim.granted.0[i] = whole_mb(taken).min(claim.demand.0[i]);
        *left -= taken;
    }
}
