//! Weighted progressive filling: max-min fairness in dominant shares.

use super::share::{Share, dominant, whole_mb};
use crate::model::ids::QueueId;
use crate::model::resource::{DIMENSIONS, Resource};
use std::array::from_fn;

type Amounts = [f64; DIMENSIONS];

pub struct Claim {
    pub queue: QueueId,
    pub granted: Share,
    demand: Share,
    has_guarantee: bool,
    /// The level at which the whole demand is met.
    met_at: f64,
    /// What it takes of each resource for each unit that the level rises.
    pace: Amounts,
    is_growing: bool,
}

impl Claim {
    /// `demand` is not zero. A `weight` of zero gets only what the others leave.
    pub fn new(queue: QueueId, demand: Share, weight: f64) -> Claim {
        let has_guarantee = weight > 0.0;
        let (weight, largest) = (if has_guarantee { weight } else { 1.0 }, dominant(demand) as f64);
        let pace = demand.0.map(|amount| if amount == 0 { 0.0 } else { amount as f64 / largest * weight });
        Claim {
            queue,
            granted: Resource::ZERO,
            demand,
            has_guarantee,
            met_at: largest / weight,
            pace,
            is_growing: true,
        }
    }
}

/// Sets what each claim is granted.
pub fn divide(supply: Share, dimensions: usize, claims: &mut [Claim]) {
    let mut order: Vec<&mut Claim> = claims.iter_mut().collect();
    order.sort_by(|a, b| b.has_guarantee.cmp(&a.has_guarantee).then(a.met_at.total_cmp(&b.met_at)));
    let guaranteed = order.partition_point(|claim| claim.has_guarantee);
    let (first, second) = order.split_at_mut(guaranteed);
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
        return stopped.for_each(|claim| stop_at(level, claim, left));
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
