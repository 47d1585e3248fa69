//! How long a queue has owed, and how fast it has been paying without kills.

use super::seconds;
use crate::model::time::Millis;
use crate::policy::{QueueView, Round};

/// The rate is that of about this many recent seconds.
const MEMORY: f64 = 30.0;
/// The guess that a new debt starts with counts as so many seconds of observation.
const GUESS: f64 = 10.0;

#[derive(Default)]
pub struct Arrears {
    since: Millis,
    last_round: Option<Millis>,
    /// The weight that the queue would hold now if nothing but the last round's kills had changed it.
    expected: i64,
    /// What it has shed by itself, net of what it has been given, and in how many seconds. Both fade.
    shed: f64,
    span: f64,
}

impl Arrears {
    /// `turnover` is a guess at the weight that finishes each second. A break of up to a grace period ends no debt.
    pub fn observe(&mut self, round: &Round, queue: &QueueView, turnover: f64) {
        let (now, used) = (round.now(), round.weight(queue.used));
        match self.last_round.map(|last| now - last).filter(|&gap| gap <= round.grace().max(round.interval())) {
            Some(0) => return,
            Some(gap) => {
                let kept = MEMORY / (MEMORY + seconds(gap));
                self.shed = self.shed * kept + (self.expected - used) as f64;
                self.span = self.span * kept + seconds(gap);
            }
            None => (self.since, self.shed, self.span) = (now, turnover * GUESS, GUESS),
        }
        (self.last_round, self.expected) = (Some(now), used);
    }

    pub fn note_kill(&mut self, weight: i64) {
        self.expected -= weight;
    }

    pub fn age(&self, round: &Round) -> Millis {
        round.now() - self.since
    }

    /// In seconds, at the recent rate.
    pub fn time_to_shed(&self, weight: i64) -> f64 {
        if self.shed > 0.0 { weight as f64 * self.span / self.shed } else { f64::INFINITY }
    }

    /// The seconds of waiting that a kill would end. Demand comes and goes, so a debt is not expected to last for
    /// longer than it already has.
    pub fn likely_wait(&self, round: &Round, weight: i64) -> f64 {
        self.time_to_shed(weight).min(seconds(self.age(round).max(round.grace())))
    }
}
