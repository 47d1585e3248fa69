//! Joins the samples to the meter's rows, and keeps only those of the worst applications and episodes.

use super::sampler::{HoldSample, PASSING_LIFETIME, STRIDES, Sample, is_passing};
use super::story::Story;
use crate::meter::{Cell, Meter, Records, Row, Table};
use crate::model::error::Result;
use crate::model::ids::QueueId;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::scenario::Scenario;
use crate::why::holds::Hold;
use crate::why::spell::Spell;
use crate::why::time_spent::TimeByKind;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

/// How many applications are kept by each of [`MEASURES`].
const APPS_KEPT: usize = 200;
/// On reaching so many samples in one episode, every second one is dropped.
const MAX_HOLDS: usize = 64;

pub struct EndedApp {
    pub story: Box<Story>,
    pub has_ended: bool,
    pub slowdown: Option<f64>,
}

/// The ways in which an application can be among the worst: by slowdown, by its waiting, by its time, and by the time
/// that it had waited when the run ended without it.
const MEASURES: [fn(&EndedApp) -> u64; 4] = [
    |app| (1e6 * app.slowdown.unwrap_or(0.0)) as u64,
    |app| app.story.waited,
    |app| app.story.life.end - app.story.life.start,
    |app| if app.has_ended { 0 } else { app.story.waited },
];

/// The places of the worst applications by each measure. The earlier wins a tie.
pub fn worst_by_each_measure(apps: &[EndedApp], count: usize) -> BTreeSet<usize> {
    let worst = |measure: &fn(&EndedApp) -> u64| {
        let ranked = apps.iter().map(measure).zip(0..).filter(|&(value, _)| value > 0);
        ranked.k_smallest_by_key(count, |&(value, place)| (Reverse(value), place)).map(|(_, place)| place).collect_vec()
    };
    MEASURES.iter().flat_map(worst).collect()
}

/// The application that waited longest under a rule.
pub struct WorstHit {
    pub spell: Arc<Spell>,
    pub waited: Millis,
    pub stretch: Range<Millis>,
}

pub struct Episode {
    pub time: Range<Millis>,
    /// The hold that lasted longest, and for how long.
    pub hold: Hold,
    pub spell: Arc<Spell>,
    pub held_for: Millis,
}

#[derive(Default)]
pub struct Kept {
    pub apps: Vec<EndedApp>,
    /// The waiting of all applications, and how many waited under each rule.
    pub by_rule: TimeByKind<&'static str, WorstHit>,
    pub apps_by_rule: FxHashMap<&'static str, u64>,
    /// The longest of each leaf.
    pub episodes: BTreeMap<QueueId, Episode>,
    /// By state, the first application that failed or was rejected, with the reason given.
    pub endings: IndexMap<String, (Arc<str>, String)>,
}

pub struct Keeper<'a> {
    records: &'a mut (dyn Records + Send),
    setup: Arc<Setup>,
    leaves: FxHashMap<Arc<str>, QueueId>,
    samples: Receiver<Sample>,
    /// What has been received ahead of the meter. How far ahead that is varies, so nothing here is used early.
    early_holds: VecDeque<Box<HoldSample>>,
    stories: FxHashMap<Arc<str>, VecDeque<Box<Story>>>,
    now: Millis,
    /// By leaf, the samples of its open episode, after the last one before that.
    holds: FxHashMap<QueueId, Vec<HoldSample>>,
    kept: Kept,
}

impl<'a> Keeper<'a> {
    pub fn new(scenario: &Scenario, records: &'a mut (dyn Records + Send), samples: Receiver<Sample>) -> Keeper<'a> {
        let setup = Arc::clone(&scenario.setup);
        let leaves = setup.leaves().map(|leaf| (Arc::clone(&setup.queues[leaf].path), leaf)).collect();
        let (early_holds, stories, holds, kept) = Default::default();
        Keeper { records, setup, leaves, samples, early_holds, stories, now: 0, holds, kept }
    }

    pub fn into_kept(mut self) -> Kept {
        self.drop_ordinary_apps();
        self.kept
    }

    fn receive(&mut self) {
        for sample in self.samples.try_iter() {
            match sample {
                Sample::Hold(hold) => self.early_holds.push_back(hold),
                Sample::Story(story) => self.stories.entry(Arc::clone(&story.spec.name)).or_default().push_back(story),
            }
        }
    }

    /// The meter has begun the instant `now`, and so says who was starved just before it.
    pub fn catch_up(&mut self, now: Millis, meter: &Meter) {
        if std::mem::replace(&mut self.now, now) == now {
            return;
        }
        self.receive();
        while self.early_holds.front().is_some_and(|sample| sample.time < now) {
            let sample = self.early_holds.pop_front().expect("the front");
            let leaf = sample.spell.queue;
            let is_starved = self.setup.partition_ids().any(|partition| meter.starvation(leaf, partition).is_starved);
            let holds = self.holds.entry(leaf).or_default();
            if !is_starved {
                holds.clear();
            }
            add_hold(holds, *sample);
        }
    }

    /// Comes after the last fact, and before the meter closes the open episodes.
    pub fn take_last_holds(&mut self) {
        self.receive();
        for sample in self.early_holds.drain(..) {
            add_hold(self.holds.entry(sample.spell.queue).or_default(), *sample);
        }
    }

    fn add_episode(&mut self, row: Row) -> Option<()> {
        let (leaf, start) = (*self.leaves.get(row.word("queue"))?, row.time("start_s")?);
        let time = start..start + row.time("length_s")?;
        if self.kept.episodes.get(&leaf).is_some_and(|it| it.time.end - it.time.start >= time.end - time.start) {
            return None;
        }
        let holds = self.holds.get(&leaf)?;
        let [first, end] = [time.start, time.end].map(|at| holds.partition_point(|sample| sample.time < at));
        // A sample from just before the episode serves only if the episode has none.
        let within = &holds[first.min(end.checked_sub(1)?)..end];
        if within[0].time + STRIDES.end < time.start {
            return None;
        }
        let mut by_rule = TimeByKind::default();
        for (index, sample) in within.iter().enumerate() {
            let from = if index == 0 { time.start } else { sample.time };
            let to = within.get(index + 1).map_or(time.end, |next| next.time);
            let longest = if is_passing(&sample.spell.wait) { PASSING_LIFETIME } else { Millis::MAX };
            by_rule.add(sample.hold.name_and_title().0, longest.min(to - from), || sample);
        }
        // A passing reason that covers only a corner of the episode would name the wrong setting.
        if 2 * by_rule.time() < time.end - time.start {
            return None;
        }
        let (_, total) = by_rule.longest_first()[0];
        let (hold, spell) = (total.example.hold.clone(), Arc::clone(&total.example.spell));
        self.kept.episodes.insert(leaf, Episode { time, hold, spell, held_for: total.time });
        Some(())
    }

    fn add_app(&mut self, row: Row) {
        let [name, state] = ["app", "state"].map(|column| row.word(column));
        if matches!(state, "failed" | "rejected") && !self.kept.endings.contains_key(state) {
            self.kept.endings.insert(state.into(), (name.into(), row.word("reason").into()));
        }
        self.receive();
        // An application that no queue accepted has no story.
        let Some(namesakes) = self.stories.get_mut(name) else { return };
        let is_its = |story: &Story| Some(story.life.start) == row.time("submit_s");
        let story = namesakes.iter().position(|story| is_its(story)).and_then(|place| namesakes.remove(place));
        if namesakes.is_empty() {
            self.stories.remove(name);
        }
        let Some(story) = story else { return };
        for (&rule, total) in story.by_rule.iter() {
            let Some(spell) = &total.example else { continue };
            let worst_hit = || {
                let own = story.stretches.iter().filter(|stretch| stretch.rule == rule);
                let stretch = own.max_by_key(|stretch| stretch.waited).map_or(&story.life, |it| &it.time).clone();
                WorstHit { spell: Arc::clone(spell), waited: total.time, stretch }
            };
            self.kept.by_rule.add(rule, total.time, worst_hit);
            *self.kept.apps_by_rule.entry(rule).or_default() += 1;
        }
        self.kept.apps.push(EndedApp { story, has_ended: state != "unfinished", slowdown: row.number("slowdown") });
        if self.kept.apps.len() >= 2 * MEASURES.len() * APPS_KEPT {
            self.drop_ordinary_apps();
        }
    }

    fn drop_ordinary_apps(&mut self) {
        let (worst, mut places) = (worst_by_each_measure(&self.kept.apps, APPS_KEPT), 0..);
        self.kept.apps.retain(|_| places.next().is_some_and(|place| worst.contains(&place)));
    }
}

fn add_hold(holds: &mut Vec<HoldSample>, sample: HoldSample) {
    if holds.len() >= MAX_HOLDS {
        thin_out(holds);
    }
    holds.push(sample);
}

/// Keeps samples that are about evenly spaced in time, so that early ones do not grow ever rarer.
fn thin_out(holds: &mut Vec<HoldSample>) {
    let gap = (holds[holds.len() - 1].time - holds[1].time) / (MAX_HOLDS as Millis / 2) + 1;
    holds.dedup_by_key(|sample| sample.time / gap);
}

impl Records for Keeper<'_> {
    fn write(&mut self, table: Table, cells: &[Cell]) -> Result<()> {
        match table {
            Table::Apps => self.add_app(Row { table, cells }),
            Table::Episodes => _ = self.add_episode(Row { table, cells }),
            _ => {}
        }
        self.records.write(table, cells)
    }

    fn wants_details(&self) -> bool {
        self.records.wants_details()
    }
}
