//! A leaf queue's levels, each integrated exactly from one change to the next.

use crate::model::time::Millis;
use std::array::from_fn;
use std::ops::{AddAssign, Index, SubAssign};

/// In dominant shares, unless the name says otherwise.
#[derive(Clone, Copy)]
pub enum Gauge {
    UsedMb,
    EntitledMb,
    Entitled,
    BelowEntitlement,
    /// The part of the demand that is inside the guarantee.
    Guaranteed,
    BelowGuarantee,
    HeldByUsers,
    UsersBelowDue,
    /// In units of [`STDDEV_STEPS_PER_MB`].
    UserStddev,
    /// 1 while the queue has users to compare.
    HasSeveralUsers,
}

const GAUGES: usize = Gauge::HasSeveralUsers as usize + 1;

/// A standard deviation is not a whole number of MB, but its integral should not depend on the order of a sum.
pub const STDDEV_STEPS_PER_MB: f64 = 65536.0;

/// A level, and its integral over time.
#[derive(Clone, Copy, Default)]
pub struct Integral {
    level: i64,
    /// Each change of the level times its time, added up.
    moments: i128,
}

impl Integral {
    pub fn add(&mut self, now: Millis, change: i64) {
        self.level += change;
        self.moments += i128::from(change) * i128::from(now as i64);
    }

    pub fn level(&self) -> i64 {
        self.level
    }

    pub fn until(&self, now: Millis) -> i128 {
        i128::from(self.level) * i128::from(now) - self.moments
    }

    /// Forgets the time before `now`.
    pub fn restart(&mut self, now: Millis) {
        self.moments = i128::from(self.level) * i128::from(now);
    }
}

#[derive(Default)]
pub struct Gauges([Integral; GAUGES]);

impl Gauges {
    pub fn set(&mut self, gauge: Gauge, now: Millis, level: i64) {
        let integral = &mut self.0[gauge as usize];
        integral.add(now, level - integral.level);
    }

    pub fn until(&self, now: Millis) -> Integrals {
        Integrals(self.0.map(|integral| integral.until(now)))
    }
}

/// Each gauge multiplied by time, since the start of the run.
#[derive(Clone, Copy, Default)]
pub struct Integrals([i128; GAUGES]);

impl Integrals {
    pub fn ratio(&self, part: Gauge, whole: Gauge) -> Option<f64> {
        super::ratio(self[part], self[whole])
    }
}

impl Index<Gauge> for Integrals {
    type Output = i128;
    fn index(&self, gauge: Gauge) -> &i128 {
        &self.0[gauge as usize]
    }
}

impl AddAssign for Integrals {
    fn add_assign(&mut self, other: Integrals) {
        self.0 = from_fn(|gauge| self.0[gauge] + other.0[gauge]);
    }
}

impl SubAssign for Integrals {
    fn sub_assign(&mut self, other: Integrals) {
        self.0 = from_fn(|gauge| self.0[gauge] - other.0[gauge]);
    }
}
