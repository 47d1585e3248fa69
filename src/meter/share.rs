//! Shares of the cluster, in which unlike resources can be compared.
//!
//! A share is a [`Resource`] with each amount restated as the MB that make the same fraction of the cluster.
//! With the memory calculator it is plain memory.

use crate::model::resource::{DIMENSIONS, Resource};
use std::array::from_fn;

pub type Share = Resource;

#[derive(Clone, Copy)]
pub struct Scale {
    pub cluster: Resource,
    /// How many resources, from the first, the scheduler takes into account.
    pub dimensions: usize,
}

impl Scale {
    pub fn share(&self, amount: Resource) -> Share {
        let mut share = Resource::new(amount.memory_mb(), 0);
        for i in (1..self.dimensions).filter(|&i| self.cluster.0[i] > 0) {
            share.0[i] = rescale(amount.0[i], self.cluster.memory_mb(), self.cluster.0[i]);
        }
        share
    }

    /// 0 for a resource that the cluster lacks.
    pub fn fractions(&self, amount: Resource) -> [f64; DIMENSIONS] {
        from_fn(|i| if self.cluster.0[i] > 0 { amount.0[i] as f64 / self.cluster.0[i] as f64 } else { 0.0 })
    }

    /// The dominant share that is this fraction of the cluster.
    pub fn part(&self, fraction: f64) -> i64 {
        whole_mb(self.cluster.memory_mb() as f64 * fraction)
    }
}

pub fn dominant(share: Share) -> i64 {
    share.0.into_iter().fold(0, i64::max)
}

/// Shrinks a share, keeping its proportions, until its dominant part is at most `limit`.
pub fn capped(share: Share, limit: i64) -> Share {
    match dominant(share) {
        largest if largest > limit => scaled(share, limit, largest),
        _ => share,
    }
}

/// The same, with a limit for each resource.
pub fn fitted(share: Share, limit: Share) -> Share {
    let overshoot = |&a: &usize, &b: &usize| {
        (i128::from(share.0[a]) * i128::from(limit.0[b])).cmp(&(i128::from(share.0[b]) * i128::from(limit.0[a])))
    };
    match (0..DIMENSIONS).filter(|&i| share.0[i] > limit.0[i]).max_by(overshoot) {
        Some(tightest) => scaled(share, limit.0[tightest], share.0[tightest]),
        None => share,
    }
}

pub fn scaled(share: Share, numerator: i64, denominator: i64) -> Share {
    share.map(|amount| if amount == 0 { 0 } else { rescale(amount, numerator, denominator) })
}

/// Rounds down, except that floating point's 29.999999999999996 is 30.
pub fn whole_mb(amount: f64) -> i64 {
    (amount * (1.0 + 1e-12)) as i64
}

fn rescale(amount: i64, numerator: i64, denominator: i64) -> i64 {
    match amount.checked_mul(numerator) {
        Some(product) => product / denominator,
        None => (i128::from(amount) * i128::from(numerator) / i128::from(denominator)) as i64,
    }
}
