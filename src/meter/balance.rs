//! How evenly one leaf queue's holdings are spread among its users.
//!
//! Each user is due `min(demand, level)`. The level moves little from one instant to the next, so it is
//! kept as a cursor, and a change costs the same among two users as among thousands.

use std::collections::BTreeMap;

/// One user's dominant shares.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub held: i64,
    pub demand: i64,
}

impl Position {
    pub fn is_idle(self) -> bool {
        self == Position::default()
    }
}

#[derive(Default)]
pub struct UserBalance {
    demands: CappedSum,
    /// Each user's `min(held, demand)`.
    served: CappedSum,
    pub users: i64,
    pub held: i64,
    /// Eligible demand beyond what its user holds.
    pub unmet: i64,
    held_squared: i128,
}

impl UserBalance {
    pub fn replace(&mut self, before: Position, after: Position) {
        self.demands.replace(before.demand, after.demand);
        self.served.replace(before.held.min(before.demand), after.held.min(after.demand));
        for (position @ Position { held, demand }, sign) in [(before, -1), (after, 1)] {
            self.users += sign * i64::from(!position.is_idle());
            self.held += sign * held;
            self.unmet += sign * (demand - held).max(0);
            self.held_squared += i128::from(sign * held) * i128::from(held);
        }
    }

    /// Finds the level again, and returns what the users who are below their due are missing.
    pub fn settle(&mut self) -> i64 {
        self.demands.fill(self.held);
        self.served.move_cap(self.demands.cap);
        self.demands.sum() - self.served.sum()
    }

    pub fn level(&self) -> i64 {
        self.demands.cap
    }

    /// The population standard deviation of the holdings, if there are users to compare.
    pub fn stddev(&self) -> Option<f64> {
        let scaled_variance = i128::from(self.users) * self.held_squared - i128::from(self.held).pow(2);
        (self.users > 1).then(|| (scaled_variance as f64).sqrt() / self.users as f64)
    }
}

/// The sum of `min(value, cap)` over a bag of positive values.
#[derive(Default)]
struct CappedSum {
    counts: BTreeMap<i64, i64>,
    cap: i64,
    sum_up_to_cap: i64,
    count_above_cap: i64,
}

impl CappedSum {
    fn sum(&self) -> i64 {
        self.sum_up_to_cap + self.count_above_cap * self.cap
    }

    fn replace(&mut self, before: i64, after: i64) {
        for (value, change) in [(before, -1), (after, 1)] {
            if before == after || value == 0 {
                continue;
            }
            super::change_count(&mut self.counts, value, change);
            if value <= self.cap {
                self.sum_up_to_cap += change * value;
            } else {
                self.count_above_cap += change;
            }
        }
    }

    fn move_cap(&mut self, cap: i64) {
        let sign = (cap - self.cap).signum();
        if sign == 0 {
            return;
        }
        for (value, count) in self.counts.range(self.cap.min(cap) + 1..=self.cap.max(cap)) {
            self.sum_up_to_cap += sign * value * count;
            self.count_above_cap -= sign * count;
        }
        self.cap = cap;
    }

    /// Moves the cap as high as it goes with a sum of at most `total`, or else above every value.
    fn fill(&mut self, total: i64) {
        while self.sum() > total {
            self.move_cap(self.counts.range(..self.cap).next_back().map_or(0, |(&value, _)| value));
        }
        while self.count_above_cap > 0 && total - self.sum() >= self.count_above_cap {
            self.move_cap((total - self.sum_up_to_cap) / self.count_above_cap);
        }
    }
}
