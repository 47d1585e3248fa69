//! One application's whole wait, cut into intervals.

use super::causes::{Cause, Causes, Kind, kind_of};
use super::replay::Follow;
use super::spell::Spell;
use super::time_spent::{TimeByKind, Total};
use super::trials::Trials;
use super::waits::Waits;
use super::wording::{self, Reason, count, exact, percent, rounded};
use super::world::World;
use crate::escape::printable;
use crate::meter::Meter;
use crate::model::fact::{AppState, Fact, Incident, NodeChange};
use crate::model::ids::{AppId, ContainerId};
use crate::model::job::AppSpec;
use crate::model::kind::Kind as AppKind;
use crate::model::protocol::{self, Decision, Message};
use crate::model::time::{Millis, seconds};
use serde::Serialize;
use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// The rest are added up where they fall.
const MAX_INTERVALS_SHOWN: usize = 12;

const MAX_OTHERS_NAMED: usize = 5;

/// Spells that follow one another under one rule.
struct Stretch {
    kind: Kind,
    time: Range<Millis>,
    containers: u64,
    total: Total<Spell>,
}

pub struct Follower {
    spec: AppSpec,
    app: Option<AppId>,
    waits: Waits,
    causes: Causes,
    stretches: Vec<Stretch>,
    ending: Option<(Millis, AppState, Option<String>)>,
    reducers_given_up: u64,
    /// The containers that died in a scale-down, and with a spot node.
    lost_with_nodes: [Vec<protocol::Grant>; 2],
    preempted: Vec<ContainerId>,
    launched: Vec<Arc<str>>,
}

impl Follower {
    pub fn new(spec: AppSpec) -> Follower {
        let (waits, causes, stretches, preempted, launched) = Default::default();
        Follower {
            spec,
            app: None,
            waits,
            causes,
            stretches,
            ending: None,
            reducers_given_up: 0,
            lost_with_nodes: Default::default(),
            preempted,
            launched,
        }
    }
}

fn launcher_of(spec: &AppSpec) -> Option<&Arc<str>> {
    spec.prerequisites.as_ref()?.launched_by.as_ref()
}

impl Follow for Follower {
    fn answered(&mut self, world: &mut World, _: &Message, answer: &protocol::Answer) {
        self.waits.answered(world, answer);
    }

    fn fact(&mut self, world: &World, fact: &Fact) {
        let is_own = |app: AppId| Some(app) == self.app;
        match *fact {
            Fact::Submitted { app, ref spec } if spec.name == self.spec.name => {
                (self.app, self.spec.submit) = (self.app.or(Some(app)), spec.submit)
            }
            Fact::Submitted { ref spec, .. } if launcher_of(spec) == Some(&self.spec.name) => {
                self.launched.push(Arc::clone(&spec.name))
            }
            Fact::Decided(Decision::Accepted { app, queue }) if is_own(app) => self.waits.follow(world, app, queue),
            Fact::AppEnded { app, state, ref reason } if is_own(app) => {
                self.ending = Some((world.now, state, reason.clone()))
            }
            Fact::Noted(app, Incident::ReducerGivenUp) if is_own(app) => self.reducers_given_up += 1,
            _ => match world.lost_with_node(fact).filter(|(grant, _)| is_own(grant.app)) {
                Some((grant, change)) => {
                    self.lost_with_nodes[usize::from(change == NodeChange::Reclaimed)].push(*grant)
                }
                None => {
                    let own = world.preempted_by(fact).filter(|grant| is_own(grant.app));
                    self.preempted.extend(own.map(|grant| grant.container));
                }
            },
        }
        self.waits.fact(world, fact);
    }

    fn rest(&mut self, world: &mut World, _: &Meter, time: Range<Millis>) {
        self.waits.rest(world, &time);
        for spell in self.waits.ended.drain(..) {
            self.causes.add(&spell);
            let (kind, time, containers) = (kind_of(&spell), spell.time.clone(), spell.containers);
            match self.stretches.last_mut().filter(|last| (last.kind, last.time.end) == (kind, time.start)) {
                Some(last) => {
                    (last.time.end, last.containers) = (time.end, last.containers + containers);
                    last.total.add(time.end - time.start, || spell);
                }
                None => self.stretches.push(Stretch {
                    kind,
                    containers,
                    total: Total::new(time.end - time.start, spell),
                    time,
                }),
            }
        }
    }
}

#[derive(Serialize)]
struct Interval {
    #[serde(rename = "from_s", serialize_with = "super::in_seconds")]
    from: Millis,
    #[serde(rename = "to_s", serialize_with = "super::in_seconds")]
    to: Millis,
    /// The containers that the application was allocated in this time, or as it ended.
    containers: u64,
    #[serde(flatten)]
    reason: Reason,
}

#[derive(Serialize)]
pub struct Answer {
    app: Arc<str>,
    user: Arc<str>,
    queue: Arc<str>,
    #[serde(rename = "submit_s", serialize_with = "super::in_seconds")]
    submit: Millis,
    /// `None` if the run ended before it was submitted.
    state: Option<AppState>,
    /// Its own end, or the run's.
    #[serde(rename = "end_s", serialize_with = "super::in_seconds")]
    end: Millis,
    ended_by: Option<Reason>,
    #[serde(rename = "waited_s", serialize_with = "super::in_seconds")]
    waited: Millis,
    is_sampled: bool,
    causes: Vec<Cause>,
    intervals: Vec<Interval>,
    notes: Vec<String>,
    #[serde(skip)]
    follows_others: bool,
}

impl Follower {
    pub fn answer(self, world: &World, trials: &Trials) -> Answer {
        let (setup, leaf) = (&world.setup, self.app.and_then(|app| world.app(app).queue));
        let queue = Arc::clone(leaf.map_or(&self.spec.queue, |leaf| &setup.queues[leaf].path));
        let (end, state, reason) = self.ending.unwrap_or((world.now, AppState::Unfinished, None));
        let causes = self.causes.biggest(usize::MAX, world, trials);
        let interval = |Stretch { time, containers, total, .. }: Stretch| {
            let reason = wording::of_wait(&total.example, world, trials.scenario).finish(None);
            Interval { from: time.start, to: time.end, containers, reason }
        };

        let mut notes = Vec::from_iter(self.waits.is_sampled().then(|| wording::SAMPLED.to_owned()));
        if let Some(needs) = &self.spec.prerequisites {
            let mut about =
                |what: &str, other: &str| notes.push(format!("{what} {other}: {}", trials.question("app", other)));
            needs.after.iter().take(MAX_OTHERS_NAMED).for_each(|other| about("It follows", other));
            needs.launched_by.iter().for_each(|other| about("Its launcher is", other));
        }
        for child in self.launched.iter().take(MAX_OTHERS_NAMED) {
            notes
                .push(format!("It held its containers while it waited for {child}: {}", trials.question("app", child)));
        }
        let idle = self.spec.stages.iter().map(|stage| stage.think_time).sum::<u64>() + self.spec.master.wrap_up;
        if idle > 0 {
            let who = if matches!(self.spec.master.kind, AppKind::Tez(_)) { "As a Tez session, it" } else { "It" };
            notes.push(format!("{who} holds its AM through {} of think_time, which is no wait.", rounded(idle)));
        }
        if self.reducers_given_up > 0 {
            notes.push(format!(
                "Its AM gave up {} to make room for its maps.",
                count(self.reducers_given_up, "reducer")
            ));
        }
        if let Some(first) = self.preempted.first() {
            let question = trials.question("container", &first.0.to_string());
            notes.push(format!(
                "It lost {} to preemption. The first: {question}",
                count(self.preempted.len() as u64, "container")
            ));
        }
        for (lost, how) in self.lost_with_nodes.iter().zip(["in a scale-down", "with a spot node"]) {
            let Some(example) = lost.iter().find(|grant| grant.is_am).or(lost.first()) else { continue };
            let which = if example.is_am { "One was its AM" } else { "The first" };
            let question = trials.question("container", &example.container.0.to_string());
            notes
                .push(format!("It had {} that died {how}. {which}: {question}", count(lost.len() as u64, "container")));
        }
        let about_preemption = causes.first().and_then(|cause| cause.about_preemption.as_ref());
        notes.extend(about_preemption.map(|question| format!("What preemption did about it: {question}")));
        Answer {
            follows_others: self.spec.prerequisites.is_some(),
            ended_by: reason.map(|reason| wording::of_ending(&reason, setup).finish(Some(trials))),
            app: self.spec.name,
            user: self.spec.user,
            queue,
            submit: self.spec.submit,
            state: self.app.map(|_| state),
            end,
            waited: self.causes.time(),
            is_sampled: self.waits.is_sampled(),
            causes,
            intervals: self.stretches.into_iter().map(interval).collect(),
            notes,
        }
    }
}

impl Answer {
    /// Each has a start, a length and a text.
    fn lines(&self) -> Vec<(Millis, Millis, String)> {
        let length = |interval: &Interval| interval.to - interval.from;
        let mut longest: Vec<&Interval> = self.intervals.iter().collect();
        longest.sort_by_key(|interval| Reverse(length(interval)));
        longest.truncate(MAX_INTERVALS_SHOWN);
        let is_shown = |interval: &Interval| longest.iter().any(|shown| shown.from == interval.from);
        let line = |intervals: &[Interval]| {
            let text = match intervals {
                [Interval { reason, .. }] => format!("{}: {}", reason.title, reason.detail),
                _ => {
                    let mut titles = TimeByKind::default();
                    intervals.iter().for_each(|interval| titles.add(interval.reason.title, length(interval), || ()));
                    format!("in {} shorter intervals, most of all {}", intervals.len(), titles.longest_first()[0].0)
                }
            };
            let got = match intervals.iter().map(|interval| interval.containers).sum() {
                0 => String::new(),
                containers => format!("; it got {}", count(containers, "container")),
            };
            (intervals[0].from, intervals.iter().map(length).sum(), text + &got)
        };
        self.intervals.chunk_by(|a, b| !is_shown(a) && !is_shown(b)).map(line).collect()
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Answer { app, user, queue, .. } = self;
        let (submit, end) = (exact(self.submit), exact(self.end));
        write!(f, "{} ", printable(&format!("{app} (user {user}, queue {queue})")))?;
        match self.state {
            None if self.follows_others => {
                writeln!(f, "was still waiting to be submitted when the run ended at {end}.")?;
                return self.notes.iter().try_for_each(|note| write!(f, "\n{}", printable(note)));
            }
            None => return writeln!(f, "was due at {submit}, but the run ended at {end}."),
            Some(AppState::Finished) => write!(f, "was submitted at {submit} and finished at {end}")?,
            Some(AppState::Failed) => write!(f, "was submitted at {submit} and failed at {end}")?,
            Some(AppState::Rejected) => write!(f, "was submitted at {submit} and rejected at {end}")?,
            Some(AppState::Unfinished) => {
                write!(f, "was submitted at {submit} and unfinished when the run ended at {end}")?
            }
        }
        match &self.ended_by {
            Some(reason) => writeln!(f, ": {}", reason.detail).and_then(|()| reason.write_advice(f, "  "))?,
            None => writeln!(f, ".")?,
        }
        if self.waited == 0 {
            writeln!(f, "It never waited.")?;
        } else {
            let share = seconds(self.waited) / seconds(self.end - self.submit);
            writeln!(
                f,
                "For {}, {} of that time, it lacked its AM or a container for a task.\n",
                rounded(self.waited),
                percent(share)
            )?;
        }
        for Cause { waited, reason, .. } in &self.causes {
            writeln!(f, "waited {} {}: {}", rounded(*waited), reason.title, reason.detail)?;
            reason.write_advice(f, "  ")?;
        }
        let lines = self.lines();
        let width = |time: fn(&(Millis, Millis, String)) -> Millis| {
            lines.iter().map(|line| exact(time(line)).len()).fold(6, usize::max)
        };
        let (first, second) = (width(|line| line.0), width(|line| line.1));
        if !lines.is_empty() {
            writeln!(f, "\n{:>first$}  {:>second$}", "from", "waited")?;
        }
        for (from, length, text) in &lines {
            writeln!(f, "{:>first$}  {:>second$}  {text}", exact(*from), exact(*length))?;
        }
        if lines.len() < self.intervals.len() {
            write!(f, "\n--json lists all {} intervals.", self.intervals.len())?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{}", printable(note)))
    }
}
