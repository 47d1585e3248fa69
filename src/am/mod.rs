//! Synthetic ApplicationMasters, together with the tasks that they run.
//!
//! [`Master`] speaks the protocol, which is the same for every kind of application, and a [`Work`] for each kind
//! says what to ask for and what to run. A `Work` holds both what is true of its tasks, which it reports as facts
//! at once, and what the AM knows, which it learns from the ResourceManager one heartbeat at a time.

mod answer;
mod asks;
mod attempt;
mod backlog;
mod batch;
mod blocks;
mod elastic;
mod executor;
mod gang;
mod holdings;
mod lineage;
mod mapreduce;
mod master;
mod ramp;
mod service;
mod spark;
mod tasks;

pub use master::{Heard, Master};

use crate::model::fact::{Cause, Effort, Fact, Incident};
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::job::{Distance, OnPreempt};
use crate::model::protocol::{Grant, Location};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use answer::Offering;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Most applications have a stage or two, whose values are then found without following a pointer.
type ByStage<T> = smallvec::SmallVec<[T; 2]>;

/// A master's view of the simulation during one call.
pub struct Context<'a> {
    pub now: Millis,
    pub app: AppId,
    pub setup: &'a Setup,
    pub facts: &'a mut Vec<Fact>,
    pub commands: &'a mut Vec<Command>,
    /// What goes with the AM's next heartbeat.
    pub outbox: Outbox,
}

#[derive(Default)]
pub struct Outbox {
    pub releases: Vec<ContainerId>,
    pub far_from_data: Vec<(ContainerId, Vec<NodeId>)>,
}

impl Outbox {
    fn is_empty(&self) -> bool {
        self.releases.is_empty() && self.far_from_data.is_empty()
    }
}

impl Context<'_> {
    /// When the AM has the reply to the heartbeat that the RM handles now.
    fn reply_arrives(&self) -> Millis {
        self.now + self.setup.timing.latency
    }

    /// When a task has what that reply says.
    fn task_hears(&self) -> Millis {
        self.reply_arrives() + self.setup.timing.task_heartbeat
    }

    fn set_timer(&mut self, container: ContainerId, at: Millis) {
        self.commands.push(Command::Timer { container, at });
    }

    /// Accounts for as much of a period as has passed.
    fn spend(&mut self, container: ContainerId, share: Resource, period: Range<Millis>, on: Effort) {
        let until = |end: Millis| period.end.min(end).saturating_sub(period.start);
        self.spend_time(container, share, [until(self.now), until(self.now.min(self.setup.warmup))], on);
    }

    /// Accounts for a time that may have had breaks in it, given with the part of it that lay in the warm-up.
    fn spend_time(&mut self, container: ContainerId, share: Resource, [time, early]: [Millis; 2], on: Effort) {
        self.facts.extend((time > 0).then_some(Fact::Spent { container, share, time, on }));
        self.facts.extend((early > 0).then_some(Fact::SpentInWarmup { container, share, time: early, on }));
    }

    fn note(&mut self, incident: Incident) {
        self.facts.push(Fact::Noted(self.app, incident));
    }
}

pub enum Command {
    Launch(ContainerId),
    /// The container's process ends now.
    Exit(ContainerId),
    Timer {
        container: ContainerId,
        at: Millis,
    },
    Alarm(Millis),
    /// The container's IO rises or falls by this many bytes a second.
    Io {
        container: ContainerId,
        node: NodeId,
        change: i64,
    },
}

/// One application's work, across all the attempts of its AM. A `request` is an index into the requests that the
/// kind declared when it was made.
pub trait Work {
    /// The application has been accepted.
    fn begin(&mut self, _context: &mut Context) {}

    /// How many containers the AM wants, by what it knows.
    fn wanted(&self, request: usize) -> u64;

    /// How many could be put to use, whoever knows it yet.
    fn ready(&self, request: usize) -> u64;

    /// The counts for nodes and racks that have changed, where each task has places of its own.
    fn changed_places(&mut self, _request: usize) -> Vec<(Location, u64)> {
        Vec::new()
    }

    /// How close to its data the best task for a container on this node would be.
    fn best_distance(&self, _request: usize, _node: NodeId, _setup: &Setup) -> Distance {
        Distance::Local
    }

    /// Puts a wanted container to use.
    fn start(&mut self, request: usize, grant: &Grant, context: &mut Context);

    /// The RM says that a container has ended.
    fn learn_of_end(&mut self, container: ContainerId, context: &mut Context);

    /// Ends a heartbeat.
    fn think(&mut self, headroom: Resource, context: &mut Context);

    /// Whether its next heartbeat could change anything even if neither side has news.
    fn is_restless(&self) -> bool {
        false
    }

    /// The containers that are not already on their way out.
    fn offerings(&self, now: Millis) -> Vec<Offering>;

    fn give_up(&mut self, container: ContainerId, answer: OnPreempt, context: &mut Context);

    /// Once the AM knows that the work is over: nothing, or why it failed.
    fn result(&self) -> Option<Result<(), String>>;

    fn holds_nothing(&self) -> bool;

    /// A timer that it set, which may no longer be wanted.
    fn on_timer(&mut self, container: ContainerId, context: &mut Context);

    /// The same, for the application as a whole.
    fn on_alarm(&mut self, _context: &mut Context) {}

    /// The container's node is this many times oversubscribed in IO.
    fn on_crowding(&mut self, _container: ContainerId, _crowding: f64, _context: &mut Context) {}

    /// The RM has ended a container, or its node has failed. The work stops now; the AM hears later.
    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context);

    /// A node has left, and the output on it is gone for this cause, or was copied in time.
    fn on_node_gone(&mut self, _node: NodeId, _lost_to: Option<Cause>, _context: &mut Context) {}

    /// The AM is gone, and so are the containers that do not outlive it.
    fn on_am_lost(&mut self, cause: Cause, context: &mut Context);

    /// The earliest time since which it has been getting somewhere without a break.
    fn running_since(&self) -> Option<Millis>;

    /// Accounts for what still runs: lost if the application is over, unresolved if only the run is.
    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context);
}

fn in_order<T>(containers: &FxHashMap<ContainerId, T>) -> Vec<ContainerId> {
    let mut containers: Vec<ContainerId> = containers.keys().copied().collect();
    containers.sort();
    containers
}
