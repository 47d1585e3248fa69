//! Spells of waiting, added up by their rule.

use super::spell::Spell;
use super::time_spent::{TimeByKind, Total};
use super::trials::Trials;
use super::wording::{self, Reason};
use super::world::World;
use crate::model::ids::{AppId, QueueId};
use crate::model::time::Millis;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::sync::Arc;

/// A command is suggested only for a cause of at least this part of the waiting.
pub const WORTH_A_TRIAL: f64 = 0.1;

/// The rules that preemption is there to lift.
const FOR_PREEMPTION: [&str; 5] = ["no-room", "own-reservation", "reserved-node", "applications-ahead", "booked"];

/// A rule, and the queue in which it bound.
pub type Kind = (&'static str, QueueId);

pub fn kind_of(spell: &Spell) -> Kind {
    let (rule, queue) = wording::rule_of(&spell.wait);
    (rule, queue.unwrap_or(spell.queue))
}

#[derive(Default)]
pub struct Causes {
    by_kind: TimeByKind<Kind, Spell>,
    by_app: FxHashMap<&'static str, FxHashMap<AppId, Millis>>,
}

#[derive(Serialize)]
pub struct Cause {
    #[serde(rename = "waited_s", serialize_with = "super::in_seconds")]
    pub waited: Millis,
    pub share: f64,
    /// Of the queues in which the rule bound, the one where it did so longest.
    pub queue: Arc<str>,
    pub queues: usize,
    pub apps: usize,
    /// The one that waited longest for this.
    pub worst_app: Arc<str>,
    /// The reason's numbers are those of this application at this time.
    pub example_app: Arc<str>,
    #[serde(rename = "example_at_s", serialize_with = "super::in_seconds")]
    pub example_at: Millis,
    #[serde(flatten)]
    pub reason: Reason,
    /// The question to ask, if preemption could have helped.
    #[serde(skip)]
    pub about_preemption: Option<String>,
}

impl Causes {
    pub fn add(&mut self, spell: &Spell) {
        let (kind, time) = (kind_of(spell), spell.time.end - spell.time.start);
        self.by_kind.add(kind, time, || spell.clone());
        *self.by_app.entry(kind.0).or_default().entry(spell.app).or_default() += time;
    }

    pub fn time(&self) -> Millis {
        self.by_kind.time()
    }

    /// One for each rule.
    pub fn biggest(&self, count: usize, world: &World, trials: &Trials) -> Vec<Cause> {
        let by_rule = self.by_kind.longest_first().into_iter().fold(IndexMap::new(), |mut by_rule, (kind, total)| {
            by_rule.entry(kind.0).or_insert_with(Vec::new).push((kind.1, total));
            by_rule
        });
        let time_of = |queues: &[(QueueId, &Total<Spell>)]| queues.iter().map(|queue| queue.1.time).sum::<Millis>();
        let causes = by_rule.sorted_by(|_, a, _, b| time_of(b).cmp(&time_of(a))).take(count).map(|(rule, queues)| {
            let (waited, (queue, Total { example: spell, .. }), by_app) =
                (time_of(&queues), queues[0], &self.by_app[rule]);
            let (share, setup) = (waited as f64 / self.time() as f64, &spell.setup);
            let worst =
                by_app.iter().min_by_key(|&(app, time)| (Reverse(time), app)).map_or(spell.app, |worst| *worst.0);
            let has_rivals = setup.preemption.is_on() || setup.leaves().nth(1).is_some();
            Cause {
                waited,
                share,
                queue: Arc::clone(&setup.queues[queue].path),
                queues: queues.len(),
                apps: by_app.len(),
                worst_app: Arc::clone(&world.app(worst).name),
                example_app: Arc::clone(&world.app(spell.app).name),
                example_at: spell.time.start,
                reason: wording::of_wait(spell, world, trials.scenario)
                    .finish((share >= WORTH_A_TRIAL).then_some(trials)),
                about_preemption: (has_rivals && FOR_PREEMPTION.contains(&rule))
                    .then(|| trials.question("queue", &setup.queues[queue].path)),
            }
        });
        causes.collect()
    }
}
