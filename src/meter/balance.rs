//! How evenly one leaf queue's holdings are spread among its users.
//!
//! Each user is due `min(demand, weight x level)`. The level moves little from one instant to the next, so it is
//! kept as a cursor, and a change costs the same among two users as among thousands.

use super::share::whole_mb;
use crate::model::bag::Bag;

/// One user's dominant shares.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub held: i64,
    pub demand: i64,
    /// At most 1.
    pub weight: f64,
}

impl Position {
    pub fn is_idle(self) -> bool {
        self.held == 0 && self.demand == 0
    }
}

/// The users who have one weight.
#[derive(Default)]
struct Peers {
    weight: f64,
    demands: CappedSum,
    /// Each user's `min(held, demand)`.
    served: CappedSum,
}

#[derive(Default)]
pub struct UserBalance {
    peers: Vec<Peers>,
    pub users: i64,
    pub held: i64,
    /// Eligible demand beyond what its user holds.
    pub unmet: i64,
    held_squared: i128,
}

impl UserBalance {
    pub fn replace(&mut self, before: Position, after: Position) {
        if before.weight == after.weight {
            self.replace_among_peers(before, after);
        } else {
            self.replace_among_peers(before, Position { weight: before.weight, ..Position::default() });
            self.replace_among_peers(Position::default(), after);
        }
        for (position @ Position { held, demand, .. }, sign) in [(before, -1), (after, 1)] {
            self.users += sign * i64::from(!position.is_idle());
            self.held += sign * held;
            self.unmet += sign * (demand - held).max(0);
            self.held_squared += i128::from(sign * held) * i128::from(held);
        }
    }

    /// A user of no weight is due nothing.
    fn replace_among_peers(&mut self, before: Position, after: Position) {
        if after.weight == 0.0 {
            return;
        }
        let index = self.peers.iter().position(|peers| peers.weight == after.weight).unwrap_or_else(|| {
            self.peers.push(Peers { weight: after.weight, ..Peers::default() });
            self.peers.len() - 1
        });
        self.peers[index].demands.replace(before.demand, after.demand);
        self.peers[index].served.replace(before.held.min(before.demand), after.held.min(after.demand));
    }

    /// Finds the level again, and returns what the users who are below their due are missing.
    pub fn settle(&mut self) -> i64 {
        match &mut self.peers[..] {
            [all] => all.demands.fill(self.held),
            _ => self.search_level(),
        }
        let missing = |peers: &mut Peers| {
            peers.served.move_cap(peers.demands.cap);
            peers.demands.sum() - peers.served.sum()
        };
        self.peers.iter_mut().map(missing).sum()
    }

    /// Leaves the caps at the highest level at which the dues add up to no more than is held.
    fn search_level(&mut self) {
        let all_met = |peers: &Peers| (peers.demands.largest() as f64 / peers.weight).ceil().min(1e18) as i64;
        let (mut fits, mut too_high) = (0, self.peers.iter().map(all_met).max().unwrap_or(0) + 1);
        while too_high - fits > 1 {
            let level = fits.midpoint(too_high);
            if self.due_at(level) <= self.held {
                fits = level;
            } else {
                too_high = level;
            }
        }
        self.due_at(fits);
    }

    fn due_at(&mut self, level: i64) -> i64 {
        let due = |peers: &mut Peers| {
            peers.demands.move_cap(whole_mb(level as f64 * peers.weight));
            peers.demands.sum()
        };
        self.peers.iter_mut().map(due).sum()
    }

    /// The most that a user of this weight is due.
    pub fn level(&self, weight: f64) -> i64 {
        self.peers.iter().find(|peers| peers.weight == weight).map_or(0, |peers| peers.demands.cap)
    }

    /// The population standard deviation of the holdings, if there are users to compare.
    pub fn stddev(&self) -> Option<f64> {
        let scaled_variance = i128::from(self.users) * self.held_squared - i128::from(self.held).pow(2);
        // The conversion from 64 bits gives the same float, and is much faster.
        let as_float = || i64::try_from(scaled_variance).map_or_else(|_| scaled_variance as f64, |small| small as f64);
        (self.users > 1).then(|| as_float().sqrt() / self.users as f64)
    }
}

/// The sum of `min(value, cap)` over a bag of positive values.
#[derive(Default)]
struct CappedSum {
    bag: Bag<i64>,
    cap: i64,
    /// How many distinct values are at most the cap.
    cursor: usize,
    sum_up_to_cap: i64,
    count_above_cap: i64,
}

impl CappedSum {
    fn sum(&self) -> i64 {
        self.sum_up_to_cap + self.count_above_cap * self.cap
    }

    fn largest(&self) -> i64 {
        self.bag.counts().last().map_or(0, |&(value, _)| value)
    }

    fn replace(&mut self, before: i64, after: i64) {
        for (value, change) in [(before, -1), (after, 1)] {
            if before == after || value == 0 {
                continue;
            }
            let distinct = self.bag.change(value, change);
            if value <= self.cap {
                self.cursor = self.cursor.saturating_add_signed(distinct);
                self.sum_up_to_cap += change * value;
            } else {
                self.count_above_cap += change;
            }
        }
    }

    fn move_cap(&mut self, cap: i64) {
        let counts = self.bag.counts();
        while let Some(&(value, count)) = counts.get(self.cursor).filter(|&&(value, _)| value <= cap) {
            self.sum_up_to_cap += value * count;
            self.count_above_cap -= count;
            self.cursor += 1;
        }
        while let Some(&(value, count)) = counts[..self.cursor].last().filter(|&&(value, _)| value > cap) {
            self.sum_up_to_cap -= value * count;
            self.count_above_cap += count;
            self.cursor -= 1;
        }
        self.cap = cap;
    }

    /// Moves the cap as high as it goes with a sum of at most `total`, or else above every value.
    fn fill(&mut self, total: i64) {
        while self.sum() > total {
            let below = self.bag.counts()[..self.cursor].iter().rfind(|&&(value, _)| value < self.cap);
            self.move_cap(below.map_or(0, |&(value, _)| value));
        }
        while self.count_above_cap > 0 && total - self.sum() >= self.count_above_cap {
            self.move_cap((total - self.sum_up_to_cap) / self.count_above_cap);
        }
    }
}
