//! Synthetic ApplicationMasters, together with the tasks that they run.
//!
//! A master holds both what is true of its tasks, which it reports as facts at once, and what the AM knows,
//! which it learns from the ResourceManager one heartbeat at a time.

mod answer;
mod asks;
mod batch;
mod task;

use crate::model::fact::{Cause, Fact};
use crate::model::ids::{AppId, ContainerId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Ask, Grant, PreemptionMessage};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::sync::Arc;

/// A master's view of the simulation during one call.
pub struct Context<'a> {
    pub now: Millis,
    pub app: AppId,
    pub setup: &'a Setup,
    pub facts: &'a mut Vec<Fact>,
    pub commands: &'a mut Vec<Command>,
}

impl Context<'_> {
    /// When the AM has the reply to the heartbeat that the RM handles now.
    fn reply_arrives(&self) -> Millis {
        self.now + self.setup.timing.latency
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
}

/// What an AM sends in one heartbeat.
#[derive(Default)]
pub struct Call {
    pub asks: Vec<Ask>,
    pub releases: Vec<ContainerId>,
}

/// What it hears back.
pub struct Heard<'a> {
    pub granted: &'a [Grant],
    pub completed: &'a [ContainerId],
    pub preemption: Option<&'a PreemptionMessage>,
}

/// One application's work, across all the attempts of its AM.
pub trait Master {
    /// The application has been accepted.
    fn begin(&mut self, context: &mut Context);

    fn call(&mut self) -> Call;

    fn hear(&mut self, heard: Heard, context: &mut Context);

    /// Whether its next heartbeat would say or do anything even if the RM has no news.
    fn has_news(&self) -> bool;

    /// Whether the AM knows that all its work is done.
    fn is_done(&self) -> bool;

    /// A timer that it set, which may no longer be wanted.
    fn on_timer(&mut self, container: ContainerId, context: &mut Context);

    /// The RM has ended a container. The work stops now; the AM hears later.
    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context);

    /// The AM is gone, and so are the containers that do not outlive it.
    fn on_am_lost(&mut self, cause: Cause, context: &mut Context);

    /// When the longest-running of its tasks was launched.
    fn running_since(&self) -> Option<Millis>;

    /// Accounts for what still runs: lost if the application is over, unresolved if only the run is.
    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context);
}

pub fn create(spec: Arc<AppSpec>, setup: &Setup) -> Box<dyn Master> {
    Box::new(batch::Batch::new(spec, setup))
}
