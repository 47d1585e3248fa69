//! Containers that are held for as long as they are wanted, for any [`Load`] that says how many that is.

use super::answer::Offering;
use super::{Command, Context, Work};
use crate::model::fact::{Cause, Effort, Fact, Outcome, Unserved, Waste};
use crate::model::ids::ContainerId;
use crate::model::job::OnPreempt;
use crate::model::protocol::Grant;
use crate::model::resource::{Resource, ResourceTime};
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The containers of one request.
#[derive(Clone, Copy, Default)]
pub struct Group {
    pub target: u64,
    /// Launching or up, and not being replaced.
    pub staying: u64,
    pub up: u64,
    /// The most that have been up at once.
    pub most_up: u64,
    /// Lost, which the AM has yet to hear.
    unheard: u64,
}

/// What a long-running application needs.
pub trait Load {
    /// The AM is up.
    fn on_registered(&mut self, _now: Millis) {}

    /// Brings the targets up to date, and returns when they next change.
    fn set_targets(&mut self, groups: &mut [Group], now: Millis) -> Option<Millis>;

    fn on_preempted(&mut self, _request: usize, _group: &Group, _now: Millis) {}

    /// The replicas that are down, and the load that is not met.
    fn shortage(&self, groups: &[Group]) -> (u64, Resource);

    /// When a group's containers are no longer wanted, if that is known.
    fn ends(&self, request: usize) -> Option<Millis>;
}

struct Holding {
    request: usize,
    grant: Grant,
    launched: Millis,
    up_from: Millis,
    is_up: bool,
    /// It serves until a new container is up.
    is_being_replaced: bool,
}

pub struct Holdings<L> {
    load: L,
    groups: Vec<Group>,
    held: BTreeMap<ContainerId, Holding>,
    unheard: FxHashMap<ContainerId, usize>,
    registered: Option<Millis>,
    alarm: Option<Millis>,
    /// When the shortage was last counted; `None` until the application is accepted.
    counted: Option<Millis>,
    unserved: Unserved,
    /// The same as it stood at the end of the warm-up, or stands until then.
    in_warmup: Unserved,
}

impl<L: Load> Holdings<L> {
    pub fn new(load: L, requests: usize) -> Holdings<L> {
        Holdings {
            load,
            groups: vec![Group::default(); requests],
            held: BTreeMap::new(),
            unheard: FxHashMap::default(),
            registered: None,
            alarm: None,
            counted: None,
            unserved: Unserved::default(),
            in_warmup: Unserved::default(),
        }
    }

    /// Comes before any change.
    fn count_shortage(&mut self, context: &Context) {
        let warmup = context.setup.warmup;
        if self.counted.is_some_and(|counted| counted < warmup) {
            self.count_shortage_until(context.now.min(warmup));
            self.in_warmup = self.unserved;
        }
        self.count_shortage_until(context.now);
    }

    fn count_shortage_until(&mut self, now: Millis) {
        let (time, (replicas, load)) =
            (now - self.counted.replace(now).unwrap_or(now), self.load.shortage(&self.groups));
        self.unserved.replica_time += u128::from(replicas) * u128::from(time);
        self.unserved.load += ResourceTime::of(load, time);
    }

    /// Follows the load, and stops what is no longer wanted: first what has been replaced, then the newest.
    fn follow_load(&mut self, context: &mut Context) {
        self.count_shortage(context);
        let next_change = self.load.set_targets(&mut self.groups, context.now);
        if std::mem::replace(&mut self.alarm, next_change) != next_change {
            context.commands.extend(next_change.map(Command::Alarm));
        }
        if self.groups.iter().all(|group| group.up.max(group.staying) <= group.target) {
            return;
        }
        for container in self.held.keys().rev().copied().collect::<Vec<_>>() {
            let Holding { request, is_being_replaced, .. } = self.held[&container];
            let group = self.groups[request];
            let is_over = self.load.ends(request).is_some_and(|ends| ends <= context.now);
            let (outcome, cause) = match is_being_replaced {
                _ if is_over => (Outcome::Finished, None),
                true if group.up > group.target => (Outcome::Released, Some(Cause::Release)),
                false if group.staying > group.target => (Outcome::Unneeded, None),
                _ => continue,
            };
            self.stop(container, outcome, cause, context);
            context.commands.push(Command::Exit(container));
        }
    }

    /// Returns its request.
    fn stop(
        &mut self,
        container: ContainerId,
        outcome: Outcome,
        lost_to: Option<Cause>,
        context: &mut Context,
    ) -> Option<usize> {
        let Holding { request, grant, launched, up_from, is_up, is_being_replaced } = self.held.remove(&container)?;
        let now = context.now;
        self.count_shortage(context);
        self.groups[request].up -= u64::from(is_up);
        self.groups[request].staying -= u64::from(!is_being_replaced);
        let launch = lost_to.map_or(Effort::Overhead, |cause| Effort::Wasted(Waste::RepeatedStartup, cause));
        context.spend(container, grant.size, launched..up_from, launch);
        context.spend(container, grant.size, up_from..now, Effort::Durable);
        context.facts.push(Fact::Stopped { container, started: is_up.then_some(up_from), outcome });
        Some(request)
    }

    fn back_off(&mut self, request: usize, context: &mut Context) {
        self.load.on_preempted(request, &self.groups[request], context.now);
        // Not now, or a container that is about to be given up could be stopped as surplus.
        context.commands.push(Command::Alarm(context.now));
    }
}

impl<L: Load> Work for Holdings<L> {
    fn begin(&mut self, context: &mut Context) {
        self.follow_load(context);
    }

    fn wanted(&self, request: usize) -> u64 {
        self.ready(request).saturating_sub(self.groups[request].unheard)
    }

    fn ready(&self, request: usize) -> u64 {
        self.groups[request].target.saturating_sub(self.groups[request].staying)
    }

    fn start(&mut self, request: usize, &grant: &Grant, context: &mut Context) {
        let launched = context.reply_arrives();
        let up_from = launched + context.setup.timing.launch;
        context.commands.push(Command::Launch(grant.container));
        context.set_timer(grant.container, up_from);
        let holding = Holding { request, grant, launched, up_from, is_up: false, is_being_replaced: false };
        self.held.insert(grant.container, holding);
        self.groups[request].staying += 1;
    }

    fn learn_of_end(&mut self, container: ContainerId, _context: &mut Context) {
        self.unheard.remove(&container).inspect(|&request| self.groups[request].unheard -= 1);
    }

    fn think(&mut self, _headroom: Resource, context: &mut Context) {
        if self.registered.is_none() {
            self.registered = Some(context.now);
            self.load.on_registered(context.now);
            self.follow_load(context);
        }
    }

    fn offerings(&self, _now: Millis) -> Vec<Offering> {
        let offering = |&Holding { request, grant: Grant { container, node, size, .. }, .. }: &Holding| Offering {
            container,
            node,
            size,
            at_risk: 0,
            ends: self.load.ends(request),
            runs_for_the_finish: false,
        };
        self.held.values().filter(|holding| !holding.is_being_replaced).map(offering).collect()
    }

    /// There is no progress to save, so all that helps is to have the replacement up first.
    fn give_up(&mut self, container: ContainerId, answer: OnPreempt, context: &mut Context) {
        match self.held.get_mut(&container) {
            Some(holding) if answer == OnPreempt::Migrate && holding.is_up => {
                holding.is_being_replaced = true;
                self.groups[holding.request].staying -= 1;
            }
            _ if answer == OnPreempt::Finish => {}
            _ => {
                let request = self.stop(container, Outcome::Released, Some(Cause::Release), context);
                request.inspect(|&request| self.back_off(request, context));
                context.outbox.releases.push(container);
            }
        }
    }

    fn result(&self) -> Option<Result<(), String>> {
        let is_over = |request: usize| self.load.ends(request).is_some_and(|ends| Some(ends) <= self.counted);
        (self.held.is_empty() && (0..self.groups.len()).all(is_over)).then_some(Ok(()))
    }

    fn holds_nothing(&self) -> bool {
        self.held.is_empty()
    }

    fn on_timer(&mut self, container: ContainerId, context: &mut Context) {
        self.count_shortage(context);
        if let Some(holding) = self.held.get_mut(&container) {
            holding.is_up = true;
            let group = &mut self.groups[holding.request];
            group.up += 1;
            group.most_up = group.most_up.max(group.up);
            self.follow_load(context);
        }
    }

    fn on_alarm(&mut self, context: &mut Context) {
        self.follow_load(context);
    }

    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context) {
        let was_staying = self.held.get(&container).is_some_and(|holding| !holding.is_being_replaced);
        let Some(request) = self.stop(container, Outcome::Lost, Some(cause), context) else { return };
        if was_staying {
            self.unheard.insert(container, request);
            self.groups[request].unheard += 1;
        }
        if cause == Cause::Kill {
            self.back_off(request, context);
        }
    }

    fn on_am_lost(&mut self, _cause: Cause, _context: &mut Context) {
        self.unheard.clear();
        self.groups.iter_mut().for_each(|group| group.unheard = 0);
        self.registered = None;
    }

    /// It ends by the clock, so while it has an AM it is never stuck.
    fn running_since(&self) -> Option<Millis> {
        self.registered
    }

    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context) {
        self.count_shortage(context);
        while let Some(&container) = self.held.keys().next() {
            self.stop(container, if lost_to.is_some() { Outcome::Lost } else { Outcome::Running }, lost_to, context);
        }
        let [total, in_warmup] = [self.unserved, self.in_warmup].map(Box::new);
        context.facts.push(Fact::Unserved { app: context.app, total, in_warmup });
    }
}
