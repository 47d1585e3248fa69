//! One container's life: its warnings, its end, what was lost, and who got its space.

mod answer;
mod space;

pub use answer::Answer;

use super::replay::Follow;
use super::wording::{self, Amounts, Draft};
use super::world::World;
use crate::escape::printable;
use crate::meter::{Cell, Table};
use crate::model::duty::Duty;
use crate::model::fact::{Effort, Fact, Incident, NodeChange, Outcome};
use crate::model::ids::{AppId, ContainerId, QueueId};
use crate::model::job::{AppSpec, OnPreempt};
use crate::model::protocol::{self, Decision, Grant, KillCause, Message, PreemptionMessage, WarningSource};
use crate::model::resource::ResourceTime;
use crate::model::settings::Setup;
use crate::model::time::{Millis, spell};
use serde::Serialize;
use space::Space;
use std::collections::VecDeque;
use std::sync::Arc;

const MAX_NAMED: usize = 5;

#[derive(Serialize)]
struct Event {
    #[serde(rename = "at_s", serialize_with = "crate::why::in_seconds")]
    at: Millis,
    event: &'static str,
    detail: String,
}

/// A warning that has yet to end in a kill or to lapse.
struct Warning {
    source: WarningSource,
    /// After this it has lapsed, as in `preemptions.csv`.
    deadline: Millis,
    is_heard: bool,
    /// The round that gave it went after an amount from the container's queue.
    had_target: bool,
}

/// What is known of the container once it has been allocated.
#[derive(Default)]
struct Life {
    grant: Grant,
    /// `None` if its application had already ended.
    spec: Option<Arc<AppSpec>>,
    queue: QueueId,
    allocated: Millis,
    /// Of the warnings that stand, the one whose time is up first.
    warning: Option<Warning>,
    /// The source and the deadline of each that has been given.
    warnings_given: Vec<(WarningSource, Millis)>,
    outcome: Option<Outcome>,
    /// Why its node left, if a spot notice or a scale-down ended it.
    lost_with: Option<NodeChange>,
    /// The ResourceManager no longer counts it.
    has_ended: bool,
    /// The rounds that went after its queue and left it alone, and why the last did.
    passed_over: (u64, Option<Draft>),
    why_chosen: Vec<Draft>,
    /// The containers that its AM gave up while it stood warned.
    substitutes: u64,
    /// The containers that ended with it, if it is an AM.
    dependants: u64,
    /// By `Waste`.
    wasted: [ResourceTime; 4],
    wasted_gb_s: f64,
    space: Space,
}

#[derive(Default)]
pub struct Follower {
    id: Option<ContainerId>,
    life: Option<Life>,
    events: Vec<Event>,
    last_allocated: u64,
    last_preempted: VecDeque<u64>,
    /// These two are about the container's own application.
    last_fallen_am: Option<ContainerId>,
    last_reducer_given_up: Option<Millis>,
}

impl Follower {
    pub fn new(id: Option<ContainerId>) -> Follower {
        Follower { id, ..Follower::default() }
    }

    fn follow_others(&mut self, world: &World, fact: &Fact) {
        let is_own = |app: AppId| self.life.as_ref().is_some_and(|life| life.grant.app == app);
        match *fact {
            Fact::Decided(Decision::Allocated(grant)) => {
                self.last_allocated = grant.container.0;
                self.last_fallen_am = self.last_fallen_am.filter(|_| !(grant.is_am && is_own(grant.app)));
                if Some(grant.container) == self.id {
                    let size = Amounts(&world.setup).all(grant.size);
                    note(&mut self.events, world, "allocated", format!("allocated {size} on {}", grant.node));
                    self.life = Some(Life::new(world, grant));
                }
            }
            Fact::Decided(Decision::Killed { container, cause }) if cause.is_preemption() => {
                let grant = world.containers[&container];
                self.last_fallen_am = (grant.is_am && is_own(grant.app)).then_some(container).or(self.last_fallen_am);
                self.last_preempted.push_back(container.0);
                self.last_preempted.drain(..self.last_preempted.len().saturating_sub(MAX_NAMED));
            }
            Fact::Noted(app, Incident::ReducerGivenUp) if is_own(app) => self.last_reducer_given_up = Some(world.now),
            _ => {}
        }
    }
}

fn note(events: &mut Vec<Event>, world: &World, event: &'static str, detail: impl Into<String>) {
    events.push(Event { at: world.now, event, detail: printable(&detail.into()) });
}

impl Life {
    fn new(world: &World, grant: Grant) -> Life {
        Life {
            grant,
            spec: world.specs.get(&grant.app).cloned(),
            queue: world.app(grant.app).queue.expect("an application with a container"),
            allocated: world.now,
            space: Space::new(grant),
            ..Life::default()
        }
    }

    fn on_preempt(&self) -> OnPreempt {
        self.spec.as_ref().map_or(OnPreempt::Ignore, |spec| spec.master.on_preempt)
    }

    fn warn(&mut self, world: &World, answer: &protocol::Answer, reason: &str, wait: Option<Millis>) -> String {
        let (settings, standings) = (&world.setup.preemption, world.standings());
        let source = WarningSource::of(Some(reason), wait);
        let wait = wait.unwrap_or(settings.max_wait_before_kill);
        let deadline = world.now + wait + settings.monitoring_interval;
        self.warnings_given.push((source, deadline));
        let detail = format!("warned, with {} of grace: {reason}", spell(wait));
        if self.warning.as_ref().is_some_and(|standing| standing.deadline <= deadline) {
            return detail;
        }
        let had_target = standings.get(self.queue.0 as usize).is_some_and(|standing| !standing.target.is_zero());
        self.warning = Some(Warning { source, deadline, is_heard: false, had_target });
        let warned = answer.decisions.iter().filter_map(|decision| match decision {
            Decision::Warned { container, .. } => world.containers.get(container),
            _ => None,
        });
        let warned: Vec<&Grant> = warned.collect();
        self.why_chosen = wording::of_choice(world, &self.grant, reason, &warned, world.now - self.allocated);
        detail
    }

    fn is_warned_by(&self, source: WarningSource, now: Millis) -> bool {
        self.warnings_given.iter().any(|&(other, deadline)| other == source && now <= deadline)
    }

    fn lapse(&mut self, now: Millis) -> Option<Event> {
        let at = self.warning.take_if(|warning| now > warning.deadline && !self.has_ended)?.deadline;
        Some(Event { at, event: "spared", detail: "spared: the warning had lapsed without a kill".into() })
    }

    fn hear(&mut self, message: &PreemptionMessage, setup: &Setup) -> Option<String> {
        let container = &self.grant.container;
        let how = match (message.strict.contains(container), message.suggested.contains(container)) {
            (true, _) => "that this container would be taken",
            (_, true) => "that it owed this container, or as much of any other",
            _ if !message.requests.is_empty() => "that it owed an amount, with no container named",
            _ => return None,
        };
        self.warning.as_mut().filter(|warning| !warning.is_heard)?.is_heard = true;
        if let Some(own) = setup.own_policy(Duty::AmAnswer) {
            return Some(format!("its AM heard {how}; the policy {} answers for it", printable(&own.name)));
        }
        let answer = match self.on_preempt() {
            OnPreempt::Ignore => "ignore that",
            OnPreempt::Release => "give containers up at once",
            OnPreempt::Checkpoint => "save work and then give containers up",
            OnPreempt::Promote => "commit work and then give containers up",
            OnPreempt::Migrate => "move work and then give containers up",
            OnPreempt::Finish => "let tasks finish if they can in time, and give up the others",
        };
        Some(format!("its AM heard {how}; its answer is to {answer} (on_preempt = {})", self.on_preempt().name()))
    }

    /// Called after a round that has not warned the container.
    fn follow_round(&mut self, world: &World) -> Option<String> {
        let standing = *world.standings().get(self.queue.0 as usize)?;
        let path = &world.setup.queues[self.queue].path;
        match &mut self.warning {
            Some(warning) if warning.had_target && standing.target.is_zero() && !self.has_ended => {
                warning.had_target = false;
                Some(format!("the monitor no longer wanted anything from {path}"))
            }
            None if !standing.target.is_zero() && !self.has_ended => {
                let immunity = world.manager.immunity(&self.grant, standing.target);
                let why = wording::of_passing_over(world, &self.grant, standing.target, immunity);
                self.passed_over = (self.passed_over.0 + 1, Some(why));
                None
            }
            _ => None,
        }
    }
}

impl Follow for Follower {
    fn answered(&mut self, world: &mut World, message: &Message, answer: &protocol::Answer) {
        let Some(life) = self.life.as_mut().filter(|life| !life.has_ended) else { return };
        let id = life.grant.container;
        self.events.extend(life.lapse(world.now));
        for decision in &answer.decisions {
            match decision {
                Decision::Warned { container, reason, wait }
                    if *container == id
                        && !life.is_warned_by(WarningSource::of(reason.as_deref(), *wait), world.now) =>
                {
                    let detail = life.warn(world, answer, reason.as_deref().unwrap_or("no reason was given"), *wait);
                    return note(&mut self.events, world, "warned", detail);
                }
                Decision::Killed { container, .. } if *container == id => return,
                _ => {}
            }
        }
        let (event, detail) = match (message, &answer.reply.preemption) {
            (Message::Allocate { app, .. }, Some(told)) if *app == life.grant.app => {
                ("heard", life.hear(told, &world.setup))
            }
            (Message::Monitor, _) => ("unwanted", life.follow_round(world)),
            _ => return,
        };
        if let Some(detail) = detail {
            note(&mut self.events, world, event, detail);
        }
    }

    fn fact(&mut self, world: &World, fact: &Fact) {
        self.follow_others(world, fact);
        let Some(life) = &mut self.life else { return };
        let (Grant { container: id, app, node, is_am, .. }, events) = (life.grant, &mut self.events);
        let sibling = |container: ContainerId| world.containers.get(&container).filter(|grant| grant.app == app);
        match *fact {
            Fact::Acquired { container, ref stage } if container == id => {
                let detail = stage.as_ref().map_or("and had no use for it".into(), |stage| format!("for {stage}"));
                note(events, world, "acquired", format!("its AM collected it, {detail}"));
            }
            Fact::Spent { container, share, time, on: Effort::Wasted(waste, _) } if container == id => {
                life.wasted[waste as usize] += ResourceTime::of(share, time);
            }
            Fact::NodeJoined(joined) if joined == node && life.is_warned_by(WarningSource::Drain, world.now) => {
                life.warnings_given.retain(|&(source, _)| source != WarningSource::Drain);
                life.warning.take_if(|warning| warning.source == WarningSource::Drain);
                note(events, world, "drain-ended", format!("the drain of {node} was called off"));
            }
            Fact::Node(changed, change) if changed == node && !life.has_ended => match change {
                NodeChange::Reclaimed => {
                    // The ResourceManager's answer, with its warning, is seen before the facts that led to it.
                    let warning = events.pop_if(|last| last.at == world.now && last.event == "warned");
                    note(events, world, "spot-notice", format!("the cloud gave notice that it takes {node} back"));
                    events.extend(warning);
                }
                NodeChange::GivenUp => note(events, world, "scale-down", format!("a scale-down began to drain {node}")),
                NodeChange::Ordered | NodeChange::Released => {}
            },
            Fact::NodeFailed(failed) if failed == node && !life.has_ended => {
                note(events, world, "node-failed", format!("{node} failed, unknown to the ResourceManager"));
            }
            Fact::Stopped { container, outcome, .. } if container == id && life.outcome.is_none() => {
                life.outcome = Some(outcome);
                let (event, detail) = match outcome {
                    Outcome::Finished => ("finished", "its work was done"),
                    Outcome::Released => ("given-up", "its AM gave it up in answer to a warning"),
                    Outcome::Unneeded if self.last_reducer_given_up == Some(world.now) => {
                        ("given-up", "its AM gave up this reducer to make room for maps")
                    }
                    Outcome::Unneeded => ("given-up", "its AM gave it up, for reasons of its own"),
                    Outcome::Lost => ("lost", "its work was lost"),
                    Outcome::Preempted | Outcome::Running => return,
                };
                note(events, world, event, detail);
            }
            Fact::Stopped { container, outcome: Outcome::Released, .. } if sibling(container).is_some() => {
                life.substitutes +=
                    u64::from(life.warning.as_ref().is_some_and(|it| it.is_heard) && life.outcome.is_none());
            }
            Fact::Exited(container) if container == id => {
                (life.has_ended, life.outcome) = (true, life.outcome.or(Some(Outcome::Finished)));
                if events.last().is_none_or(|last| last.at < world.now) {
                    note(events, world, "exited", "its process ended");
                }
            }
            Fact::Decided(Decision::Killed { container, cause }) if container == id => {
                life.lost_with = world.lost_with_node(fact).map(|(_, change)| change);
                let (outcome, event, detail) = match (cause, self.last_fallen_am) {
                    _ if life.lost_with.is_some() => {
                        let outcome = if cause.is_preemption() { Outcome::Preempted } else { Outcome::Lost };
                        (outcome, "killed", format!("killed as {node} left"))
                    }
                    (KillCause::Preempted | KillCause::Evicted, _) if life.outcome.is_some() => {
                        (Outcome::Preempted, "killed", "killed by preemption, after its work had ended".into())
                    }
                    (KillCause::Preempted | KillCause::Evicted, _) => {
                        (Outcome::Preempted, "killed", "killed by preemption".into())
                    }
                    (KillCause::Released, _) => {
                        (Outcome::Released, "released", "the ResourceManager heard that it was given up".into())
                    }
                    (KillCause::NodeLost, _) => {
                        (Outcome::Lost, "killed", format!("the ResourceManager gave up on {node}"))
                    }
                    (KillCause::AttemptEnded, Some(am)) => {
                        (Outcome::Lost, "killed", format!("killed with its AM, {am}, which was preempted"))
                    }
                    (KillCause::AttemptEnded, None) => {
                        (Outcome::Lost, "killed", "killed because its application's attempt had ended".into())
                    }
                };
                // A mark can outlast its deadline.
                let last_warned = events.iter().rposition(|it| it.event == "warned").filter(|_| cause.is_preemption());
                let after = last_warned.map_or_else(Vec::new, |last| events.split_off(last));
                events.extend(after.into_iter().filter(|it| it.event != "spared"));
                (life.has_ended, life.outcome) = (true, life.outcome.or(Some(outcome)));
                note(events, world, event, detail);
            }
            Fact::Decided(Decision::Killed { container, cause: KillCause::AttemptEnded })
                if is_am && life.has_ended =>
            {
                life.dependants +=
                    u64::from(sibling(container).is_some() && events.last().is_some_and(|last| last.at == world.now));
            }
            Fact::Freed(container) if container == id && life.lost_with.is_none() => {
                note(events, world, "freed", format!("{node} had the space back"))
            }
            _ => {}
        }
        life.space.follow(world, fact);
    }

    fn preemption(&mut self, row: &[Cell]) {
        let cell = |name: &str| row[Table::Preemptions.columns().position(|it| it == name).expect("a column")];
        if let (Some(life), Cell::Whole(container), Cell::Real(wasted)) =
            (&mut self.life, cell("container"), cell("wasted_gb_s"))
            && container as u64 == life.grant.container.0
        {
            life.wasted_gb_s += wasted;
        }
    }
}
