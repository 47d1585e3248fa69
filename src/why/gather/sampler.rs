//! Asks the scheduler about each waiting application now and then. A reason stands until the next look.
//!
//! The facts say exactly when an application waits. Looks are due at times that follow from the facts alone.

use super::allowance::Allowance;
use super::story::Story;
use crate::model::error::Result;
use crate::model::fact::Fact;
use crate::model::ids::{AppId, AppMap, QueueId};
use crate::model::protocol::{Answer, Decision, Message};
use crate::model::time::{MINUTE, Millis, SECOND};
use crate::rm::diagnostics::Obstacle;
use crate::sim::Observer;
use crate::why::holds::{Hold, Need, Rounds, need_of};
use crate::why::priorities::LastServed;
use crate::why::spell::{Passing, Spell, Wait, grants_in};
use crate::why::tap::Listen;
use crate::why::waiter::{Am, Waiter, app_concerned};
use crate::why::wording::{rule_of, why_this_queue};
use crate::why::world::World;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Sender;

/// The waiting between two looks is this part of the application's waiting so far, within these bounds. The least is
/// not a whole second, so that the looks do not keep step with the heartbeats.
const STRIDE_DIVISOR: Millis = 32;
pub const STRIDES: Range<Millis> = 830..20 * SECOND;
/// Once the cluster has been still for this long, a reason that is not about to pass needs no further look.
const SETTLING_TIME: Millis = 10 * SECOND;
/// While looks are in arrears, a reason that has not changed is looked at after this part of the waiting, at most this long.
const THRIFTY_DIVISOR: Millis = 8;
const LONGEST_THRIFTY_STRIDE: Millis = 2 * MINUTE;
/// How long a reason that is about to pass stands without another look or a container.
pub const PASSING_LIFETIME: Millis = STRIDES.end + 5 * SECOND;
/// After a look has found a lack of room, so many grants are checked for having passed the application over.
const GRANTS_CHECKED: u8 = 3;

/// What held preemption back for a leaf at one time, and the wait for which it was wanted.
pub struct HoldSample {
    pub time: Millis,
    pub hold: Hold,
    pub spell: Arc<Spell>,
}

/// A sample is sent before any fact of a later time, and a story before the end of its application.
pub enum Sample {
    Hold(Box<HoldSample>),
    Story(Box<Story>),
}

struct Followed {
    waiter: Waiter,
    story: Story,
    /// From the last look, unless the application has been activated or its AM has come or gone since then.
    reason: Option<Arc<Spell>>,
    /// If the reason is about to pass, when it ceases to explain the wait.
    expires: Option<Millis>,
    /// The start of the present wait, or of the part of it that the story does not have yet.
    waiting_since: Option<Millis>,
    /// The next look is due when the story has this much waiting.
    due_after: Millis,
    /// The time of its entry among the looks. Any other entry is out of date.
    planned: Option<Millis>,
    /// The first of an unbroken series of looks that found the AM not asking.
    asking_since: Option<Millis>,
}

impl Followed {
    fn write_up_to(&mut self, now: Millis) {
        if let Some(expiry) = self.expires.take_if(|expiry| *expiry < now) {
            self.write_up_to(self.waiting_since.map_or(expiry, |since| since.max(expiry)));
            self.reason = None;
        }
        if let Some(since) = &mut self.waiting_since {
            self.story.add(std::mem::replace(since, now)..now, self.reason.as_ref());
        }
    }

    fn turn_to(&mut self, now: Millis, reason: Option<Arc<Spell>>) {
        self.write_up_to(now);
        self.story.turn_to(reason.as_ref());
        self.reason = reason;
        self.expires = None;
    }

    fn need(&self) -> Need {
        self.reason.as_deref().filter(|_| self.waiting_since.is_some()).map_or(Need::None, need_of)
    }
}

/// Whether the reason can give way to another with no fact to show for it.
pub fn is_passing(wait: &Wait) -> bool {
    use Obstacle::{LoanDelay, LocalityDelay, NodeHeartbeat, Planner, Update};
    match wait {
        Wait::Scheduler(obstacle) => {
            matches!(obstacle, NodeHeartbeat(_) | Update | LocalityDelay { .. } | LoanDelay { .. } | Planner(_))
        }
        _ => matches!(wait, Wait::Asking | Wait::NotAsking(_) | Wait::Collecting),
    }
}

pub struct Sampler<'a, 'b> {
    observer: &'a mut Observer<'b>,
    keeper: Sender<Sample>,
    apps: AppMap<Followed>,
    looks: BinaryHeap<Reverse<(Millis, AppId)>>,
    allowance: Allowance,
    /// When something last happened that could change a reason, and the applications that need no look until then.
    last_change: Millis,
    asleep: Vec<AppId>,
    /// The applications that lack only room and have not been passed over, with the grants still to be checked.
    next_in_line: Vec<(AppId, u8)>,
    last_served: LastServed,
    rounds: Rounds,
    standings_last_until: Millis,
    /// For each leaf, the application whose wait decides what holds preemption back.
    neediest: FxHashMap<QueueId, AppId>,
    warnings: Vec<(Millis, String)>,
}

impl<'a, 'b> Sampler<'a, 'b> {
    /// `observer` is handed every fact.
    pub fn new(observer: &'a mut Observer<'b>, keeper: Sender<Sample>) -> Self {
        Sampler {
            observer,
            keeper,
            apps: AppMap::default(),
            looks: BinaryHeap::new(),
            allowance: Allowance::default(),
            last_change: 0,
            asleep: Vec::new(),
            next_in_line: Vec::new(),
            last_served: LastServed::default(),
            rounds: Rounds::default(),
            standings_last_until: 0,
            neediest: FxHashMap::default(),
            warnings: Vec::new(),
        }
    }

    /// Ends the stories of the unfinished applications. Returns the reasons for some of the warnings.
    pub fn finish(mut self, world: &World) -> Vec<(Millis, String)> {
        for app in self.apps.ids() {
            self.end_story(app, world.now);
        }
        self.warnings
    }

    fn end_story(&mut self, app: AppId, now: Millis) {
        if let Some(mut followed) = self.apps.remove(app) {
            followed.turn_to(now, None);
            followed.story.life.end = now;
            self.send(Sample::Story(Box::new(followed.story)));
        }
    }

    fn send(&self, sample: Sample) {
        self.keeper.send(sample).expect("the keeper outlives the simulation");
    }

    fn follow(&mut self, world: &World, app: AppId, queue: QueueId) {
        let waiter = Waiter::new(world, app, queue);
        let story = Story::new(&waiter.spec, queue, world.now);
        let followed = Followed {
            waiter,
            story,
            reason: None,
            expires: None,
            waiting_since: None,
            due_after: 0,
            planned: None,
            asking_since: None,
        };
        self.apps.insert(app, followed);
        self.allowance.earn_for_app();
        self.change(world, app, true, |_| {});
    }

    /// Lets the application's waiter learn something, and then begins or ends its wait.
    fn change(&mut self, world: &World, app: AppId, voids_reason: bool, learn: impl FnOnce(&mut Waiter)) {
        let (now, Some(followed)) = (world.now, self.apps.get_mut(app)) else { return };
        let am = followed.waiter.am;
        learn(&mut followed.waiter);
        let (is_waiting, is_new_phase) = (followed.waiter.is_waiting(), voids_reason || am != followed.waiter.am);
        if is_new_phase {
            let is_starting = followed.waiter.am == Am::Starting;
            followed.turn_to(now, is_starting.then(|| Arc::new(followed.waiter.spell_of(world, app, Wait::AmStart))));
            followed.due_after = followed.story.waited + if is_starting { STRIDES.end } else { 0 };
            followed.asking_since = None;
        } else if is_waiting == followed.waiting_since.is_some() {
            return;
        }
        followed.write_up_to(now);
        followed.waiting_since = is_waiting.then_some(now);
        self.plan_look(app, now);
    }

    /// An entry that is too early does no harm, since it is planned anew when its time comes.
    fn plan_look(&mut self, app: AppId, now: Millis) {
        let Some(followed) = self.apps.get_mut(app) else { return };
        let Some(since) = followed.waiting_since else { return };
        let due = now.max(since + followed.due_after.saturating_sub(followed.story.waited));
        if followed.planned.is_none_or(|planned| due < planned) {
            followed.planned = Some(due);
            self.looks.push(Reverse((due, app)));
        }
    }

    fn note_change(&mut self, now: Millis) {
        self.last_change = now;
        while let Some(app) = self.asleep.pop() {
            self.plan_look(app, now);
        }
    }

    fn look_at(&mut self, world: &mut World, app: AppId) {
        let (now, followed) = (world.now, &mut self.apps[app]);
        let is_late = followed.planned.take() < Some(now);
        followed.write_up_to(now);
        if followed.waiting_since.is_none() || followed.story.waited < followed.due_after {
            return self.plan_look(app, now);
        }
        let mut wait = followed.waiter.wait(world, app, true).expect("an application that waits has a reason");
        self.allowance.pay_for_look(&wait, world);
        let was_served = std::mem::take(&mut followed.waiter.granted) > 0;
        // A heartbeat comes soon, so an application that was not served since its last look may be blocked.
        if let Some(Obstacle::NodeHeartbeat(fit)) = followed.waiter.obstacle
            && !was_served
            && followed.reason.is_some()
        {
            self.allowance.pay_for_suspects(world);
            if let Some(obstacle) = world.manager.block_on(app, fit.node, &world.failed) {
                wait = followed.waiter.weigh(obstacle, world);
                self.allowance.pay_for_look(&wait, world);
            }
        }
        followed.asking_since =
            (wait == Wait::Asking).then(|| followed.asking_since.filter(|_| !was_served).unwrap_or(now));
        if let Some(since) = followed.asking_since {
            wait = followed.waiter.after_asking_for(now - since, &world.setup);
        }
        if matches!(&wait, Wait::Scheduler(obstacle) if obstacle.is_lack_of_room()) {
            self.next_in_line.push((app, GRANTS_CHECKED));
        }
        let (is_passing, waited) = (is_passing(&wait), followed.story.waited);
        let is_steady = followed.reason.as_deref().is_some_and(|it| rule_of(&it.wait) == rule_of(&wait)) && !is_passing;
        let thrifty = if is_late && is_steady { (waited / THRIFTY_DIVISOR).min(LONGEST_THRIFTY_STRIDE) } else { 0 };
        followed.due_after = waited + (waited / STRIDE_DIVISOR).clamp(STRIDES.start, STRIDES.end).max(thrifty);
        self.adopt(world, app, wait);
        self.apps[app].expires = is_passing.then_some(now + PASSING_LIFETIME);
        let may_sleep = now >= self.last_change + SETTLING_TIME && !is_passing;
        self.sample_hold(world, app);
        if may_sleep { self.asleep.push(app) } else { self.plan_look(app, now) }
    }

    fn adopt(&mut self, world: &World, app: AppId, wait: Wait) {
        let followed = &mut self.apps[app];
        let earlier = followed.reason.as_ref();
        let since = earlier.map_or(world.now, |spell| spell.time.start);
        let overtaking = self.last_served.overtaking(&followed.waiter.spec, followed.waiter.queue, since, &world.setup);
        let goes_on = |spell: &Arc<Spell>| {
            spell.wait == wait
                && Arc::ptr_eq(&spell.setup, &world.setup)
                && spell.overtaking.is_some() == overtaking.is_some()
        };
        if !earlier.is_some_and(goes_on) {
            let spell = Spell { overtaking, ..followed.waiter.spell_of(world, app, wait) };
            followed.turn_to(world.now, Some(Arc::new(spell)));
        }
    }

    /// Only the meter knows whether the leaf is starved, so the hold is worked out as if it were.
    fn sample_hold(&mut self, world: &World, app: AppId) {
        let followed = &self.apps[app];
        let (leaf, spell) = (followed.waiter.queue, followed.reason.clone().expect("the reason of this look"));
        let neediest = self.neediest.entry(leaf).or_insert(app);
        if self.apps.get(*neediest).is_some_and(|other| other.need() > followed.need()) {
            return;
        }
        *neediest = app;
        if followed.need() == Need::Room && world.setup.preemption.is_on() && world.now >= self.standings_last_until {
            self.rounds.read_standings(world);
            self.allowance.pay_for_standings(world);
            self.standings_last_until = world.now + world.setup.preemption.monitoring_interval;
        }
        let hold = self.rounds.hold(world, leaf, Some(&spell), true);
        self.send(Sample::Hold(Box::new(HoldSample { time: world.now, hold, spell })));
    }

    fn check_for_passings(&mut self, world: &mut World, answer: &Answer) {
        let grants = grants_in(answer);
        if grants.is_empty() {
            return;
        }
        let mut in_line = std::mem::take(&mut self.next_in_line);
        // An application that was looked at again comes twice, and its latest entry counts.
        in_line.sort_unstable_by_key(|&(app, checks_left)| (app, Reverse(checks_left)));
        in_line.dedup_by_key(|(app, _)| *app);
        for (app, checks_left) in in_line {
            let Some(followed) = self.apps.get_mut(app).filter(|it| it.waiting_since.is_some()) else { continue };
            let lacks_room = |spell: &Spell| matches!(&spell.wait, Wait::Scheduler(it) if it.is_lack_of_room());
            if !followed.reason.as_deref().is_some_and(lacks_room) {
                continue;
            }
            self.allowance.pay_for_passing();
            followed.waiter.passing = Passing::find(world, app, followed.waiter.queue, &grants);
            match followed.waiter.passing {
                Some(passing) => self.adopt(world, app, Wait::Behind(passing)),
                None if checks_left > 1 => self.next_in_line.push((app, checks_left - 1)),
                None => {}
            }
        }
    }

    /// A warning is explained at most once a minute, and ever more rarely as the run goes on.
    fn explain_warnings(&mut self, world: &World, answer: &Answer) {
        for decision in &answer.decisions {
            let Decision::Warned { container, .. } = *decision else { continue };
            if self.warnings.last().is_some_and(|&(last, _)| world.now < last + MINUTE + last / STRIDE_DIVISOR) {
                return;
            }
            if let Some(grant) = world.containers.get(&container).filter(|_| !world.manager.is_under_orders(container))
                && let Some(reason) = world.app(grant.app).queue.and_then(|leaf| why_this_queue(world, grant, leaf))
            {
                self.warnings.push((world.now, reason));
            }
        }
    }
}

impl Listen for Sampler<'_, '_> {
    fn answered(&mut self, world: &mut World, _: &Message, answer: &Answer) {
        if answer.decisions.is_empty() {
            return;
        }
        if self.rounds.note_decisions(world, answer) {
            self.standings_last_until = 0;
        }
        self.explain_warnings(world, answer);
        if !self.next_in_line.is_empty() {
            self.check_for_passings(world, answer);
        }
    }

    fn fact(&mut self, world: &World, fact: &Fact) -> Result<()> {
        match *fact {
            Fact::Spent { .. } | Fact::SpentInWarmup { .. } | Fact::Exited(_) => return Ok(()),
            Fact::Decided(Decision::Accepted { app, queue }) => self.follow(world, app, queue),
            Fact::AppEnded { app, .. } => self.end_story(app, world.now),
            Fact::NodeFailed(node) => {
                for grant in world.containers.values().filter(|grant| grant.node == node) {
                    self.change(world, grant.app, false, |waiter| waiter.strand(grant));
                }
            }
            Fact::Decided(Decision::Allocated(grant)) => {
                self.allowance.earn_for_container();
                let expiry = self.apps.get_mut(grant.app).and_then(|followed| followed.expires.as_mut());
                if let Some(expiry) = expiry.filter(|expiry| **expiry >= world.now) {
                    *expiry = world.now + PASSING_LIFETIME;
                }
                self.change(world, grant.app, false, |waiter| {
                    waiter.passing = None;
                    waiter.learn(world, fact);
                });
            }
            _ => {
                if let Some(app) = app_concerned(world, fact) {
                    let is_activation = matches!(fact, Fact::Decided(Decision::Activated { .. }));
                    self.change(world, app, is_activation, |waiter| waiter.learn(world, fact));
                }
            }
        }
        self.last_served.follow(world, fact);
        self.note_change(world.now);
        Ok(())
    }

    fn heard(&mut self, now: Millis, facts: &mut Vec<Fact>) -> Result<()> {
        (self.observer)(now, facts)
    }

    fn rest(&mut self, world: &mut World, time: Range<Millis>) -> Result<()> {
        while let Some(&Reverse((due, app))) = self.looks.peek() {
            // A look that had to wait for a container's earnings would otherwise always find a node with room.
            let earliest = world.now.max(self.allowance.clear_from());
            let at = if earliest > due { earliest.next_multiple_of(STRIDES.start) } else { due };
            if at >= time.end {
                break;
            }
            self.looks.pop();
            if self.apps.get(app).is_some_and(|followed| followed.planned == Some(due)) {
                world.now = at;
                self.look_at(world, app);
            }
        }
        Ok(())
    }
}
