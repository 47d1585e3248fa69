//! Stages whose tasks start together and stop together, as a layer over [`Tasks`]. YARN has no gangs, so the AM
//! holds containers without launching them until it has enough.

use super::changed::Changed;
use super::preemption::Candidate;
use super::tasks::{TaskSource, Tasks};
use super::{ByStage, Command, Context, Work, closing_outcome};
use crate::model::draw::DrawKey;
use crate::model::fact::{Cause, Fact, Incident, Outcome};
use crate::model::ids::ContainerId;
use crate::model::job::{AppSpec, MAX_GANG_DOUBLINGS, OnPreempt};
use crate::model::protocol::Grant;
use crate::model::resource::Resource;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

#[derive(Default)]
struct Gang {
    /// Containers that wait, unlaunched, for the rest.
    gathered: BTreeMap<ContainerId, Grant>,
    /// Containers that were killed as they waited, which the AM has yet to hear.
    unheard: BTreeSet<ContainerId>,
    gives_up_at: Option<Millis>,
    /// The end of the back-off after a timeout. The gang asks for nothing until then.
    returns_at: Option<Millis>,
    /// How often the gang has timed out since it last started.
    timeouts: u32,
    /// Why a running member was lost. The others are stopped for the same cause.
    broken_by: Option<Cause>,
}

/// The work must have a request for each stage.
pub struct Gangs<S> {
    spec: Arc<AppSpec>,
    tasks: Tasks<S>,
    /// By stage.
    gangs: BTreeMap<usize, Gang>,
    /// The stage of each container that is in a gang's `gathered`, and of each that was put in its `unheard`.
    gathered_for: FxHashMap<ContainerId, usize>,
    unheard_for: FxHashMap<ContainerId, usize>,
    /// Each time that was set as a gang's `gives_up_at` or `returns_at`, with the stage.
    alarms: BTreeSet<(Millis, usize)>,
    /// The stages that have changed since the master last asked, and since the end of the last heartbeat.
    changed: Changed,
    unreviewed: Changed,
}

fn note_never_launched(container: ContainerId, outcome: Outcome, context: &mut Context) {
    context.facts.push(Fact::Stopped { container, started: None, outcome, attempt: None });
}

impl<S: TaskSource> Gangs<S> {
    pub fn new(spec: &Arc<AppSpec>, tasks: Tasks<S>) -> Gangs<S> {
        let stages = (0..spec.stages.len()).filter(|&stage| spec.stages[stage].is_gang);
        Gangs {
            spec: Arc::clone(spec),
            tasks,
            gangs: stages.map(|stage| (stage, Gang::default())).collect(),
            gathered_for: FxHashMap::default(),
            unheard_for: FxHashMap::default(),
            alarms: BTreeSet::new(),
            changed: Changed::all(spec.stages.len()),
            unreviewed: Changed::all(spec.stages.len()),
        }
    }

    fn mark(&mut self, stage: usize) {
        self.changed.mark(stage);
        self.unreviewed.mark(stage);
    }

    fn follow_tasks(&mut self) {
        let stages = self.tasks.take_changed().unwrap_or_else(|| (0..self.spec.stages.len()).collect());
        stages.into_iter().for_each(|stage| self.mark(stage));
    }

    /// The stage must be a gang.
    fn edit(&mut self, stage: usize) -> &mut Gang {
        self.mark(stage);
        self.gangs.get_mut(&stage).expect("a gang")
    }

    /// Removes a container from those that wait, and returns its stage. `None` if it was not waiting.
    fn stop_waiting(&mut self, container: ContainerId) -> Option<usize> {
        let stage = self.gathered_for.remove(&container)?;
        self.edit(stage).gathered.remove(&container);
        Some(stage)
    }

    fn take_gathered(&mut self, stage: usize) -> BTreeMap<ContainerId, Grant> {
        let gathered = take(&mut self.edit(stage).gathered);
        for container in gathered.keys() {
            self.gathered_for.remove(container);
        }
        gathered
    }

    /// Stops what is left of a broken gang, and starts a gang that is complete.
    fn review(&mut self, stage: usize, context: &mut Context) {
        let Some(gang) = self.gangs.get(&stage).filter(|_| self.tasks.wanted(stage) > 0) else { return };
        // A task without a container means that the gang is broken, if any of it still runs.
        if self.tasks.count(stage).assigned > 0 {
            for member in self.tasks.staying(stage) {
                self.tasks.release(member, gang.broken_by.unwrap_or(Cause::Failure), Outcome::Lost, context);
            }
        }
        if self.tasks.count(stage).assigned == 0 && gang.gathered.len() as u64 == self.tasks.wanted(stage) {
            self.take_gathered(stage).values().for_each(|grant| self.tasks.start(stage, grant, context));
            *self.edit(stage) = Gang::default();
        }
    }

    fn gang_stage_of(&self, container: ContainerId) -> Option<usize> {
        self.tasks.stage_of(container).filter(|stage| self.gangs.contains_key(stage))
    }

    fn time_out(&mut self, stage: usize, timeout: Millis, context: &mut Context) {
        for container in self.take_gathered(stage).into_keys() {
            note_never_launched(container, Outcome::Unneeded, context);
            context.outbox.releases.push(container);
        }
        // The back-off is random and doubles, so that gangs that timed out together do not return together.
        let key = DrawKey::new(context.setup.seed, &["gang", &self.spec.name, &self.spec.stages[stage].name]);
        let gang = self.edit(stage);
        let longest = timeout << gang.timeouts.min(MAX_GANG_DOUBLINGS);
        let returns_at = context.now + 1 + key.item(context.now).below(longest);
        gang.timeouts = gang.timeouts.saturating_add(1);
        // A container that was on its way can start another timeout during a back-off.
        if gang.returns_at.replace(returns_at).is_some() {
            context.note(Incident::GangReturned);
        }
        self.alarms.insert((returns_at, stage));
        context.commands.push(Command::Alarm(returns_at));
        context.note(Incident::GangTimedOut);
    }
}

impl<S: TaskSource> Work for Gangs<S> {
    fn wanted(&self, stage: usize) -> u64 {
        match self.gangs.get(&stage) {
            Some(gang) if gang.returns_at.is_some() => 0,
            Some(gang) => self.tasks.wanted(stage).saturating_sub((gang.gathered.len() + gang.unheard.len()) as u64),
            None => self.tasks.wanted(stage),
        }
    }

    fn ready(&self, stage: usize) -> u64 {
        match self.gangs.get(&stage) {
            Some(gang) if gang.returns_at.is_some() => 0,
            Some(gang) => self.tasks.ready(stage).saturating_sub(gang.gathered.len() as u64),
            None => self.tasks.ready(stage),
        }
    }

    fn take_changed(&mut self) -> Option<ByStage<usize>> {
        self.follow_tasks();
        Some(self.changed.take())
    }

    fn start(&mut self, stage: usize, grant: &Grant, context: &mut Context) {
        let Some(gang) = self.gangs.get_mut(&stage) else { return self.tasks.start(stage, grant, context) };
        gang.gathered.insert(grant.container, *grant);
        let gives_up_at = self.spec.master.gang_timeout.map(|timeout| context.now + timeout);
        context.move_alarm(&mut gang.gives_up_at, gives_up_at);
        if let Some(at) = gives_up_at {
            self.alarms.insert((at, stage));
        }
        self.gathered_for.insert(grant.container, stage);
        self.mark(stage);
    }

    fn learn_of_end(&mut self, container: ContainerId, context: &mut Context) {
        if !self.unheard_for.remove(&container).is_some_and(|stage| self.edit(stage).unheard.remove(&container)) {
            self.tasks.learn_of_end(container, context);
        }
    }

    fn end_heartbeat(&mut self, headroom: Resource, context: &mut Context) {
        self.follow_tasks();
        for stage in self.unreviewed.take() {
            self.review(stage, context);
        }
        self.tasks.end_heartbeat(headroom, context);
    }

    fn set_held(&mut self, is_held: bool, context: &mut Context) {
        self.tasks.set_held(is_held, context);
    }

    fn candidates(&self, now: Millis) -> Vec<Candidate> {
        let waiting = self.gathered_for.iter().map(|(container, stage)| &self.gangs[stage].gathered[container]);
        waiting.map(|grant| Candidate::with_nothing_to_lose(grant, None)).chain(self.tasks.candidates(now)).collect()
    }

    fn give_up(&mut self, container: ContainerId, answer: OnPreempt, context: &mut Context) {
        if self.stop_waiting(container).is_some() {
            note_never_launched(container, Outcome::Released, context);
            context.outbox.releases.push(container);
        } else if let Some(stage) = self.gang_stage_of(container) {
            if answer != OnPreempt::Finish {
                self.tasks.staying(stage).into_iter().for_each(|member| self.tasks.give_up(member, answer, context));
            }
        } else if self.tasks.stage_of(container).is_some() {
            self.tasks.give_up(container, answer, context);
        }
    }

    fn result(&self) -> Option<Result<(), String>> {
        self.tasks.result()
    }

    fn progress(&self) -> f64 {
        self.tasks.progress()
    }

    fn holds_nothing(&self) -> bool {
        self.tasks.holds_nothing() && self.gathered_for.is_empty()
    }

    fn on_timer(&mut self, container: ContainerId, context: &mut Context) {
        self.tasks.on_timer(container, context);
    }

    fn on_alarm(&mut self, context: &mut Context) {
        let now = context.now;
        let mut timed_out = Vec::new();
        while let Some(&(_, stage)) = self.alarms.first().filter(|&&(at, _)| at <= now) {
            self.alarms.pop_first();
            let gang = self.edit(stage);
            if gang.returns_at.take_if(|at| *at == now).is_some() {
                context.note(Incident::GangReturned);
            }
            if gang.gives_up_at.take_if(|at| *at == now).is_some() && !gang.gathered.is_empty() {
                timed_out.extend(self.spec.master.gang_timeout.map(|timeout| (stage, timeout)));
            }
        }
        timed_out.into_iter().for_each(|(stage, timeout)| self.time_out(stage, timeout, context));
    }

    fn on_crowding(&mut self, container: ContainerId, crowding: f64, context: &mut Context) {
        self.tasks.on_crowding(container, crowding, context);
    }

    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context) {
        if let Some(stage) = self.stop_waiting(container) {
            self.edit(stage).unheard.insert(container);
            self.unheard_for.insert(container, stage);
            return note_never_launched(container, Outcome::Lost, context);
        }
        if let Some(gang) = self.gang_stage_of(container).and_then(|stage| self.gangs.get_mut(&stage)) {
            gang.broken_by.get_or_insert(cause);
        }
        self.tasks.on_killed(container, cause, context);
    }

    fn on_am_lost(&mut self, cause: Cause, context: &mut Context) {
        self.gangs.values_mut().for_each(|gang| gang.unheard.clear());
        self.unheard_for.clear();
        self.changed.mark_all();
        self.tasks.on_am_lost(cause, context);
    }

    fn running_since(&self) -> Option<Millis> {
        self.tasks.running_since()
    }

    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context) {
        for container in self.gangs.values_mut().flat_map(|gang| take(&mut gang.gathered).into_keys()) {
            note_never_launched(container, closing_outcome(lost_to), context);
        }
        self.gathered_for.clear();
        self.changed.mark_all();
        self.tasks.close(lost_to, context);
    }
}
