//! A queue's starved episodes, and what held preemption back in each.

use super::budget::Ration;
use super::causes::{Cause, Causes, WORTH_A_TRIAL};
use super::holds::{Hold, Need, Rounds, need_of};
use super::overview::{CAUSES_SHOWN, write_causes};
use super::replay::Follow;
use super::time_spent::TimeByKind;
use super::trials::Trials;
use super::waits::Waits;
use super::wording::{self, Reason, count, exact, rounded};
use super::world::World;
use crate::meter::Meter;
use crate::model::fact::Fact;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::protocol::{self, Decision, Message};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

const MAX_EPISODES_SHOWN: usize = 10;

#[derive(Default)]
struct Holds {
    /// Each example is a hold, with its leaf and the settings of the time.
    by_kind: TimeByKind<&'static str, (Hold, QueueId, Arc<Setup>)>,
    /// The last to be added, and how long it has lasted.
    latest: Option<(Hold, Millis)>,
}

impl Holds {
    fn add(&mut self, hold: &Hold, time: Millis, leaf: QueueId, setup: &Arc<Setup>) {
        if time > 0 {
            let (_, lasted) = match &mut self.latest {
                Some(latest) if latest.0 == *hold => latest,
                other => other.insert((hold.clone(), 0)),
            };
            *lasted += time;
            self.by_kind.extend(hold.name_and_title().0, time, *lasted, || (hold.clone(), leaf, Arc::clone(setup)));
        }
    }
}

/// Containers, counted from the start of the run.
#[derive(Clone, Copy, Default)]
struct Counts {
    warned: u64,
    killed: u64,
}

struct OpenEpisode {
    from: Millis,
    held_mb: i64,
    guarantee_mb: i64,
    before: Counts,
    /// The time of the first round after its applications came to lack room.
    first_round: Option<Millis>,
    holds: Holds,
}

struct ClosedEpisode {
    place: (QueueId, PartitionId),
    opened: OpenEpisode,
    to: Millis,
    ending: &'static str,
    held_mb: i64,
    after: Counts,
}

/// What held preemption back for a leaf at the last look. A finding stands until the next look, which counts its time.
struct Finding {
    since: Millis,
    hold: Hold,
    is_starved: bool,
    lacks_room: bool,
    setup: Arc<Setup>,
}

#[derive(Default)]
struct BusyLeaf {
    apps: u64,
    /// `None` if the leaf was not starved, and none of its applications waited for room or on a limit.
    finding: Option<Finding>,
}

#[derive(Default)]
pub struct Follower {
    queue: QueueId,
    leaves: FxHashSet<QueueId>,
    /// The leaves that have applications or an open episode. No other can wait or starve.
    busy_leaves: BTreeMap<QueueId, BusyLeaf>,
    ration: Ration,
    /// Where the turns go on, when the busy leaves are too many to look at in one instant.
    next_turn: QueueId,
    waits: Waits,
    causes: Causes,
    rounds: Rounds,
    /// In the whole cluster, and in the queue.
    all: Counts,
    own: Counts,
    /// `all`, before this instant.
    earlier: Counts,
    first_killed: Option<u64>,
    open: BTreeMap<(QueueId, PartitionId), OpenEpisode>,
    closed: Vec<ClosedEpisode>,
    brief: u64,
    while_starved: Holds,
    otherwise: Holds,
}

impl Follower {
    pub fn new(setup: &Setup, queue: QueueId) -> Follower {
        let leaves = setup.leaves().filter(|&leaf| setup.up_from(leaf).any(|above| above == queue)).collect();
        Follower { queue, leaves, ..Follower::default() }
    }

    /// Returns whether the leaf is starved in any partition.
    fn follow_episodes(&mut self, setup: &Setup, meter: &Meter, leaf: QueueId, time: &Range<Millis>) -> bool {
        let mut is_starved = false;
        for partition in setup.partition_ids() {
            let (place, now, standing) = ((leaf, partition), time.start, meter.starvation(leaf, partition));
            let (held_mb, guarantee_mb) = (standing.held_mb, standing.guarantee_mb);
            if standing.is_starved {
                let opened = || OpenEpisode {
                    from: now,
                    held_mb,
                    guarantee_mb,
                    before: self.earlier,
                    first_round: None,
                    holds: Holds::default(),
                };
                self.open.entry(place).or_insert_with(opened);
                is_starved = true;
            }
            if standing.is_starved && !time.is_empty() {
                continue;
            }
            let way_out = if standing.last_allocation == Some(now) { "reclaimed" } else { "withdrawn" };
            let ending = if standing.is_starved { "never" } else { way_out };
            let Some(opened) = self.open.remove(&place) else { continue };
            // As in the summary: any request waits for a heartbeat or two.
            if now - opened.from > setup.preemption.monitoring_interval || standing.is_starved {
                for (rule, total) in opened.holds.by_kind.iter() {
                    self.while_starved.by_kind.add(rule, total.time, || total.example.clone());
                }
                self.closed.push(ClosedEpisode { place, opened, to: now, ending, held_mb, after: self.all });
            } else {
                self.brief += 1;
            }
        }
        is_starved
    }

    /// The leaves to which something has happened, and as many others as the ration allows, in order.
    fn due_for_a_look(&mut self, meter: &Meter, time: &Range<Millis>) -> Vec<QueueId> {
        let (busy, first) = (&self.busy_leaves, self.next_turn);
        let turns = if time.is_empty() { busy.len() } else { self.ration.take(busy.len(), time.end - time.start) };
        if turns == busy.len() {
            self.rounds.forget_top_borrowers();
            return busy.keys().copied().collect();
        }
        let mut in_turn = busy.range(first..).chain(busy.range(..first)).map(|(&leaf, _)| leaf);
        let mut due = in_turn.by_ref().take(turns).collect_vec();
        self.next_turn = in_turn.next().expect("a leaf whose turn has not come");
        if self.next_turn < first {
            self.rounds.forget_top_borrowers();
        }
        let with_new_spells =
            self.waits.ended.iter().map(|spell| spell.queue).chain(self.waits.begun_in.iter().copied());
        due.extend(meter.changed_leaves().chain(with_new_spells).filter(|leaf| busy.contains_key(leaf)));
        due.sort_unstable();
        due.dedup();
        due
    }

    /// Counts the time since the last look at a busy leaf, and finds what holds preemption back for it now.
    fn look_at(&mut self, world: &World, meter: &Meter, leaf: QueueId, time: &Range<Millis>) {
        if let Some(finding) = self.busy_leaves.get_mut(&leaf).and_then(|busy| busy.finding.take()) {
            self.count_time(leaf, &finding, time.start);
        }
        let is_starved = self.follow_episodes(&world.setup, meter, leaf, time);
        let (busy, neediest) = (self.busy_leaves.get_mut(&leaf).expect("a busy leaf"), self.waits.neediest(leaf));
        if is_starved || neediest.is_some() {
            busy.finding = Some(Finding {
                since: time.start,
                hold: self.rounds.hold(world, leaf, neediest, is_starved),
                is_starved,
                lacks_room: neediest.is_some_and(|spell| need_of(spell) == Need::Room),
                setup: Arc::clone(&world.setup),
            });
        } else if busy.apps == 0 {
            self.busy_leaves.remove(&leaf);
        }
    }

    fn count_time(&mut self, leaf: QueueId, finding: &Finding, now: Millis) {
        let &Finding { since, ref hold, is_starved, lacks_room, ref setup } = finding;
        if !is_starved {
            return self.otherwise.add(hold, now - since, leaf, setup);
        }
        let interval = setup.monitor_interval().filter(|_| lacks_room && setup.preemption.is_on());
        for (_, episode) in self.open.range_mut((leaf, PartitionId(0))..=(leaf, PartitionId(u32::MAX))) {
            let first_round = interval.map(|it| *episode.first_round.get_or_insert(since.next_multiple_of(it)));
            let seen = first_round.map_or(since, |at| at.clamp(since, now));
            episode.holds.add(&Hold::NextRound, seen - since, leaf, setup);
            episode.holds.add(hold, now - seen, leaf, setup);
        }
    }

    /// For the audit: whether the open episodes are the meter's, in the leaves that were passed over too.
    fn has_episodes_in_step(&self, setup: &Setup, meter: &Meter) -> bool {
        let mut places = self.busy_leaves.keys().flat_map(|&leaf| setup.partition_ids().map(move |it| (leaf, it)));
        places.all(|place| meter.starvation(place.0, place.1).is_starved == self.open.contains_key(&place))
    }
}

impl Follow for Follower {
    fn answered(&mut self, world: &mut World, message: &Message, answer: &protocol::Answer) {
        self.waits.answered(world, answer);
        self.rounds.answered(world, message, answer);
    }

    fn fact(&mut self, world: &World, fact: &Fact) {
        let is_own =
            |container| world.app(world.containers[&container].app).queue.is_some_and(|it| self.leaves.contains(&it));
        match *fact {
            Fact::Decided(Decision::Accepted { app, queue }) if self.leaves.contains(&queue) => {
                self.busy_leaves.entry(queue).or_default().apps += 1;
                self.waits.follow(world, app, queue)
            }
            Fact::AppEnded { app, .. } => {
                if let Some(busy) = world.app(app).queue.and_then(|leaf| self.busy_leaves.get_mut(&leaf)) {
                    busy.apps -= 1;
                }
            }
            Fact::Decided(Decision::Warned { container, .. }) => {
                self.own.warned += u64::from(is_own(container));
                self.all.warned += 1;
            }
            Fact::Decided(Decision::Killed { container, .. }) if world.preempted_by(fact).is_some() => {
                self.own.killed += u64::from(is_own(container));
                self.first_killed = self.first_killed.or(is_own(container).then_some(container.0));
                self.all.killed += 1;
            }
            _ => {}
        }
        self.waits.fact(world, fact);
    }

    fn rest(&mut self, world: &mut World, meter: &Meter, time: Range<Millis>) {
        self.waits.rest(world, &time);
        for leaf in self.due_for_a_look(meter, &time) {
            self.look_at(world, meter, leaf, &time);
        }
        let is_audited = world.is_audited && !time.is_empty();
        assert!(!is_audited || self.has_episodes_in_step(&world.setup, meter), "the open episodes are the meter's");
        self.waits.ended.drain(..).for_each(|spell| self.causes.add(&spell));
        self.earlier = self.all;
    }
}

#[derive(Serialize)]
struct Held {
    #[serde(rename = "time_s", serialize_with = "super::in_seconds")]
    time: Millis,
    #[serde(flatten)]
    reason: Reason,
}

#[derive(Serialize)]
struct Episode {
    queue: Arc<str>,
    label: Arc<str>,
    #[serde(rename = "from_s", serialize_with = "super::in_seconds")]
    from: Millis,
    #[serde(rename = "to_s", serialize_with = "super::in_seconds")]
    to: Millis,
    ending: &'static str,
    guarantee_mb: i64,
    held_at_start_mb: i64,
    held_at_end_mb: i64,
    /// In the whole cluster.
    warned: u64,
    killed: u64,
    dampers: Vec<Held>,
}

#[derive(Serialize)]
pub struct Answer {
    queue: Arc<str>,
    #[serde(rename = "starved_s", serialize_with = "super::in_seconds")]
    starved: Millis,
    /// Over all the episodes.
    dampers: Vec<Held>,
    episodes: Vec<Episode>,
    brief_episodes: u64,
    /// While its applications waited for room or on a limit, and it was not starved.
    not_starved: Vec<Held>,
    is_sampled: bool,
    causes: Vec<Cause>,
    /// Its own containers.
    warned: u64,
    killed: u64,
    #[serde(skip)]
    next_questions: Vec<String>,
    #[serde(skip)]
    about_a_kill: Option<String>,
}

/// The longest first. One that is a small part of `whole` gets no command.
fn worded(holds: &Holds, trials: Option<&Trials>, whole: Millis) -> Vec<Held> {
    let held = holds.by_kind.longest_first().into_iter().map(|(_, total)| {
        let (hold, leaf, setup) = &total.example;
        let is_worth_a_trial = total.time as f64 >= WORTH_A_TRIAL * whole as f64;
        Held {
            time: total.time,
            reason: wording::of_hold(hold, *leaf, setup).finish(trials.filter(|_| is_worth_a_trial)),
        }
    });
    held.collect()
}

impl Follower {
    pub fn answer(mut self, world: &World, trials: &Trials) -> Answer {
        let (setup, mut causes) = (&world.setup, self.causes.biggest(CAUSES_SHOWN, world, trials));
        causes.retain(|cause| cause.share >= WORTH_A_TRIAL);
        causes.iter_mut().for_each(|cause| cause.about_preemption = None);
        let whole = self.while_starved.by_kind.time() + self.otherwise.by_kind.time();
        self.closed.sort_by_key(|episode| (episode.opened.from, episode.place));
        let episode =
            |ClosedEpisode { place: (leaf, partition), opened, to, ending, held_mb, after }: ClosedEpisode| Episode {
                queue: Arc::clone(&setup.queues[leaf].path),
                label: Arc::clone(&setup.partitions[partition].label),
                from: opened.from,
                to,
                ending,
                guarantee_mb: opened.guarantee_mb,
                held_at_start_mb: opened.held_mb,
                held_at_end_mb: held_mb,
                warned: after.warned - opened.before.warned,
                killed: after.killed - opened.before.killed,
                dampers: worded(&opened.holds, None, whole),
            };
        Answer {
            queue: Arc::clone(&setup.queues[self.queue].path),
            starved: self.while_starved.by_kind.time(),
            dampers: worded(&self.while_starved, Some(trials), self.while_starved.by_kind.time()),
            episodes: self.closed.into_iter().map(episode).collect(),
            brief_episodes: self.brief,
            not_starved: worded(&self.otherwise, Some(trials), whole),
            is_sampled: self.waits.is_sampled() || self.ration.has_run_out,
            warned: self.own.warned,
            killed: self.own.killed,
            next_questions: causes.iter().map(|cause| trials.question("app", &cause.worst_app)).collect(),
            about_a_kill: self.first_killed.map(|first| trials.question("container", &first.to_string())),
            causes,
        }
    }
}

fn write_holds(f: &mut fmt::Formatter, holds: &[Held], indent: &str) -> fmt::Result {
    for Held { time, reason } in holds {
        writeln!(f, "{indent}{} {}: {}", rounded(*time), reason.title, reason.detail)?;
        reason.write_advice(f, &format!("{indent}  "))?;
    }
    Ok(())
}

impl Answer {
    fn write_episodes(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let longest = self.episodes.iter().sorted_by_key(|episode| Reverse(episode.to - episode.from));
        let shown = longest.take(MAX_EPISODES_SHOWN).sorted_by_key(|episode| episode.from).collect_vec();
        if shown.len() < self.episodes.len() {
            writeln!(f, "\nThe {} longest; --json lists them all:", shown.len())?;
        }
        for episode in shown {
            let Episode { queue, label, guarantee_mb, held_at_start_mb, held_at_end_mb, warned, killed, .. } = episode;
            let place = if label.is_empty() { queue.to_string() } else { format!("{queue} on {label} nodes") };
            let ending = match episode.ending {
                "never" => "the end of the run",
                "reclaimed" => "it had what it wanted of its guarantee",
                _ => "its demand went away",
            };
            writeln!(
                f,
                "\n{place}, from {} for {}, until {ending}:",
                exact(episode.from),
                rounded(episode.to - episode.from)
            )?;
            write!(f, "  it went from {held_at_start_mb} to {held_at_end_mb} of {guarantee_mb} MB; ")?;
            writeln!(f, "the cluster saw {} and {}", count(*warned, "warning"), count(*killed, "kill"))?;
            // The causes of a lone episode have been listed already.
            if let ([_, _, ..], [longest, others @ ..]) = (&self.episodes[..], &episode.dampers[..]) {
                write_holds(f, std::slice::from_ref(longest), "  ")?;
                let others = others.iter().map(|held| format!("{} {}", rounded(held.time), held.reason.title));
                if let Some(all) = others.reduce(|all, next| all + ", " + &next) {
                    writeln!(f, "  also {all}")?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (queue, episodes) = (&self.queue, count(self.episodes.len() as u64, "episode"));
        match (self.episodes.len(), self.brief_episodes) {
            (0, 0) => writeln!(
                f,
                "{queue} was never starved: no request waited that would have fitted inside its guarantee."
            )?,
            (0, _) => writeln!(f, "{queue} was never starved for longer than preemption.monitoring_interval.")?,
            _ => writeln!(f, "{queue} was starved for {}, in {episodes}:", rounded(self.starved))?,
        }
        write_holds(f, &self.dampers, "  ")?;
        self.write_episodes(f)?;
        if !self.not_starved.is_empty() {
            writeln!(f, "\nWhile it was not starved, its applications still waited:")?;
            write_holds(f, &self.not_starved, "  ")?;
        }
        if !self.causes.is_empty() {
            writeln!(f, "\nThe biggest causes of their waiting:")?;
            write_causes(f, &self.causes, &self.next_questions)?;
        }
        if self.is_sampled {
            writeln!(f, "\n{}", wording::SAMPLED)?;
        }
        write!(f, "\nIts own containers had {} and {}.", count(self.warned, "warning"), count(self.killed, "kill"))?;
        self.about_a_kill.iter().try_for_each(|question| write!(f, " The first kill: {question}"))
    }
}
