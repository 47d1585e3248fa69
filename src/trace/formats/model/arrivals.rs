//! Submit times: a Poisson process whose rate follows the day, and some of whose points are bursts.

use super::file::Arrivals;
use crate::model::draw::{DrawKey, Draws};
use crate::model::time::{DAY, HOUR, Millis};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct SubmitTimes {
    length: f64,
    /// Jobs a millisecond, in each equal part of the day.
    rates: Vec<f64>,
    /// A point of the process is a lone job or the start of a burst.
    points_per_job: f64,
    burst_chance: f64,
    burst_jobs: f64,
    burst_millis: f64,
    /// The time of the latest point. Unrounded, so that rounding errors do not add up when gaps are short.
    time: f64,
    /// The parts of a day that have passed.
    part: usize,
    /// The jobs of the points so far, until no later point can come before them.
    due: BinaryHeap<Reverse<Millis>>,
    draws: Draws,
}

impl SubmitTimes {
    pub fn new(arrivals: &Arrivals, length: f64, rate_factor: f64, key: DrawKey) -> SubmitTimes {
        let weights: Vec<f64> =
            arrivals.daily.as_ref().map_or(vec![1.0], |daily| daily.get_ref().iter().map(|part| part.0).collect());
        let mean_weight = weights.iter().sum::<f64>() / weights.len() as f64;
        let rate = rate_factor * arrivals.per_hour.0 / HOUR as f64;
        let bursts = arrivals.bursts.as_ref().map(toml::Spanned::get_ref);
        let (share, burst_jobs, burst_millis) = bursts.map_or((0.0, 1.0, 0.0), |b| (b.share.0, b.jobs.0, b.within.0));
        let points_per_job = 1.0 - share + share / burst_jobs;
        SubmitTimes {
            length,
            rates: weights.iter().map(|weight| rate * (weight / mean_weight)).collect(),
            points_per_job,
            burst_chance: share / burst_jobs / points_per_job,
            burst_jobs,
            burst_millis,
            time: 0.0,
            part: 0,
            due: BinaryHeap::new(),
            draws: key.item(0),
        }
    }

    fn part_millis(&self) -> f64 {
        DAY as f64 / self.rates.len() as f64
    }

    pub fn expected_jobs(&self) -> f64 {
        let (days, rest) = ((self.length / DAY as f64).floor(), self.length % DAY as f64);
        let part = self.part_millis();
        let time_in = |index: usize| days * part + (rest - index as f64 * part).clamp(0.0, part);
        self.rates.iter().enumerate().map(|(index, rate)| rate * time_in(index)).sum()
    }

    /// Moves on to the next point, or to the end.
    fn step(&mut self) {
        let mut points_to_go = self.draws.exponential(1.0);
        while self.time < self.length {
            let rate = self.points_per_job * self.rates[self.part % self.rates.len()];
            let part_ends = (self.part + 1) as f64 * self.part_millis();
            let points_in_part = rate * (part_ends - self.time);
            if points_to_go < points_in_part {
                self.time += points_to_go / rate;
                return self.add_jobs();
            }
            points_to_go -= points_in_part;
            self.time = part_ends;
            self.part += 1;
        }
    }

    fn add_jobs(&mut self) {
        let is_burst = self.draws.fraction() < self.burst_chance;
        let (jobs, within) =
            if is_burst { (self.draws.geometric(self.burst_jobs), self.burst_millis) } else { (1, 0.0) };
        for _ in 0..jobs {
            let time = self.time + within * self.draws.fraction();
            if time < self.length {
                self.due.push(Reverse(time as Millis));
            }
        }
    }
}

impl Iterator for SubmitTimes {
    type Item = Millis;

    fn next(&mut self) -> Option<Millis> {
        while self.time < self.length && self.due.peek().is_none_or(|&Reverse(first)| first > self.time as Millis) {
            self.step();
        }
        self.due.pop().map(|Reverse(time)| time)
    }
}
