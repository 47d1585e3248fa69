//! Resource arithmetic under the two calculators.
//!
//! The float widths and the directions of rounding are Hadoop's. One MB either way can decide a container.

use super::resource::{DIMENSIONS, Resource, round_up};
use std::cmp::Ordering;

/// Compares amounts by memory alone, or by their shares of a total, largest share first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calculator {
    dimensions: usize,
    total: Resource,
}

impl Calculator {
    /// One dimension gives the memory calculator, and more the dominant one.
    pub fn new(dimensions: usize, total: Resource) -> Calculator {
        Calculator { dimensions, total }
    }

    pub fn total(&self) -> Resource {
        self.total
    }

    /// The same calculator, taking shares of another total.
    pub fn within(&self, total: Resource) -> Calculator {
        Calculator { total, ..*self }
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn memory_only(&self) -> bool {
        self.dimensions == 1
    }

    /// Builds an amount from its scheduled dimensions, leaving the others 0.
    #[inline]
    pub fn build(&self, amount: impl Fn(usize) -> i64) -> Resource {
        if self.memory_only() { Resource::new(amount(0), 0) } else { self.build_each(amount) }
    }

    #[inline(never)]
    fn build_each(&self, amount: impl Fn(usize) -> i64) -> Resource {
        Resource(std::array::from_fn(|i| if i < self.dimensions { amount(i) } else { 0 }))
    }

    /// Hadoop: `DominantResourceCalculator#fitsIn`.
    #[inline]
    pub fn fits(&self, size: Resource, room: Resource) -> bool {
        size.memory_mb() <= room.memory_mb() && (1..self.dimensions).all(|i| size.0[i] <= room.0[i])
    }

    #[inline]
    pub fn any_positive(&self, amount: Resource) -> bool {
        (0..self.dimensions).any(|i| amount.0[i] > 0)
    }

    pub fn all_positive(&self, amount: Resource) -> bool {
        (0..self.dimensions).all(|i| amount.0[i] > 0)
    }

    /// Whether both have something of one scheduled resource.
    pub fn overlap(&self, a: Resource, b: Resource) -> bool {
        self.any_positive(a.each_min(b))
    }

    /// Largest first; a resource that the total lacks counts as the smallest share of all.
    fn shares(&self, amount: Resource) -> [f64; DIMENSIONS] {
        let mut shares = [f64::MIN; DIMENSIONS];
        for i in (0..self.dimensions).filter(|&i| self.total.0[i] != 0) {
            shares[i] = amount.0[i] as f64 / self.total.0[i] as f64;
        }
        shares[..self.dimensions].sort_unstable_by(|a, b| b.total_cmp(a));
        shares
    }

    /// Hadoop: `DominantResourceCalculator#compare`.
    #[inline]
    pub fn compare(&self, a: Resource, b: Resource) -> Ordering {
        if self.memory_only() { a.memory_mb().cmp(&b.memory_mb()) } else { self.compare_shares(a, b) }
    }

    #[inline(never)]
    fn compare_shares(&self, a: Resource, b: Resource) -> Ordering {
        if self.total.is_zero() {
            self.any_positive(a - b).cmp(&self.any_positive(b - a))
        } else {
            self.shares(a).partial_cmp(&self.shares(b)).expect("shares are finite")
        }
    }

    #[inline]
    pub fn above(&self, a: Resource, b: Resource) -> bool {
        self.compare(a, b).is_gt()
    }

    /// One whole operand, `a` on a tie.
    #[inline]
    pub fn min(&self, a: Resource, b: Resource) -> Resource {
        if self.above(a, b) { b } else { a }
    }

    /// One whole operand, `a` on a tie.
    #[inline]
    pub fn max(&self, a: Resource, b: Resource) -> Resource {
        if self.above(b, a) { b } else { a }
    }

    /// The largest share of `a` over the largest share of `b`. Hadoop: `DominantResourceCalculator#divide`.
    #[inline]
    pub fn divide(&self, a: Resource, b: Resource) -> f32 {
        if self.memory_only() {
            return self.ratio(a, b);
        }
        (self.shares(a)[0].max(0.0) / self.shares(b)[0].max(0.0)) as f32
    }

    /// The largest quotient of one resource of `a` by the same resource of `b`.
    /// Hadoop: `DominantResourceCalculator#ratio`.
    #[inline]
    pub fn ratio(&self, a: Resource, b: Resource) -> f32 {
        // `max` passes over the NaN of 0 / 0.
        let quotient = |i: usize| a.0[i] as f32 / b.0[i] as f32;
        (1..self.dimensions).map(quotient).fold(quotient(0).max(0.0), f32::max)
    }

    #[inline]
    pub fn round_up(&self, amount: Resource, step: Resource) -> Resource {
        self.build(|i| round_up(amount.0[i], step.0[i]))
    }

    #[inline]
    pub fn round_down(&self, amount: Resource, step: Resource) -> Resource {
        self.build(|i| amount.0[i] - amount.0[i].checked_rem(step.0[i]).unwrap_or(0))
    }

    /// To the nearest MB under the memory calculator; upwards, through a 32-bit float, under the dominant one.
    #[inline]
    pub fn scale(&self, amount: Resource, factor: f64) -> Resource {
        self.build(|i| {
            let product = amount.0[i] as f64 * factor;
            if self.memory_only() { (product + 0.5) as i64 } else { (product as f32).ceil() as i64 }
        })
    }

    /// Like [`Calculator::scale`], with a factor for each resource and no narrowing.
    pub fn scale_each(&self, amount: Resource, factor: impl Fn(usize) -> f32) -> Resource {
        self.build(|i| {
            let product = amount.0[i] as f64 * f64::from(factor(i));
            if self.memory_only() { (product + 0.5) as i64 } else { product.ceil() as i64 }
        })
    }
}
