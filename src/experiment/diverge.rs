//! Runs one scenario under two policies side by side, up to the first instant at which they preempt differently.
//!
//! The comparison is of what the ResourceManager does, not of what the policies return. So it also works for `none`
//! and for the FairScheduler's own choice, where no policy is asked.

use super::{STACK_SIZE, built_in_engine, without_panic};
use crate::model::error::{Error, Result};
use crate::model::fact::Fact;
use crate::model::ids::{AppId, ContainerId, NodeId, QueueId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Decision, Grant};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::policies::Policies;
use crate::rm::policy::HoldingId;
use crate::scenario::Scenario;
use crate::sim::{Mode, Simulation};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Warn {
        wait: Millis,
    },
    Kill,
    /// A reservation ends, whoever ended it.
    Unreserve,
}

pub struct Step {
    pub action: Action,
    pub holding: HoldingId,
    pub app: Arc<AppSpec>,
    pub queue: Arc<str>,
    pub node: NodeId,
    pub size: Resource,
    pub is_am: bool,
    pub age: Millis,
    pub reason: Option<String>,
}

impl Step {
    /// What has to match between two policies. Their reasons may differ.
    pub fn key(&self) -> (Action, HoldingId) {
        (self.action, self.holding)
    }
}

struct Instant {
    time: Millis,
    steps: Vec<Step>,
}

pub struct Divergence {
    /// The rounds that warned or killed alike.
    pub rounds_alike: u64,
    /// When they first differ, and all that each did then.
    pub first: Option<(Millis, [Vec<Step>; 2])>,
}

/// Keeps what it takes to describe a victim.
#[derive(Default)]
struct Watcher {
    apps: FxHashMap<AppId, (Arc<AppSpec>, QueueId)>,
    containers: FxHashMap<ContainerId, (Grant, Millis)>,
    reservations: FxHashMap<NodeId, (AppId, Resource, Millis)>,
}

impl Watcher {
    fn observe(&mut self, setup: &Setup, now: Millis, fact: &Fact) -> Option<Step> {
        match *fact {
            Fact::Submitted { app, ref spec } => _ = self.apps.insert(app, (Arc::clone(spec), QueueId::ROOT)),
            Fact::AppEnded { app, .. } => _ = self.apps.remove(&app),
            Fact::Freed(container) => _ = self.containers.remove(&container),
            Fact::Decided(ref decision) => return self.follow(setup, now, decision),
            _ => {}
        }
        None
    }

    fn follow(&mut self, setup: &Setup, now: Millis, decision: &Decision) -> Option<Step> {
        let step = |action, holding, app, node, size, since: Millis| {
            let (app, queue) = self.apps.get(&app)?;
            let (app, queue) = (Arc::clone(app), Arc::clone(&setup.queues[*queue].path));
            Some(Step { action, holding, app, queue, node, size, is_am: false, age: now - since, reason: None })
        };
        let on_container = |action, container, reason| {
            let &(Grant { app, node, size, is_am, .. }, since) = self.containers.get(&container)?;
            Some(Step { is_am, reason, ..step(action, HoldingId::Container(container), app, node, size, since)? })
        };
        match *decision {
            Decision::Warned { container, ref reason, wait } => {
                let wait = wait.unwrap_or(setup.preemption.max_wait_before_kill);
                return on_container(Action::Warn { wait }, container, reason.clone());
            }
            Decision::Killed { container, cause } if cause.is_preemption() => {
                return on_container(Action::Kill, container, None);
            }
            Decision::Unreserved { node } => {
                let (app, size, since) = self.reservations.remove(&node)?;
                return step(Action::Unreserve, HoldingId::Reservation(node.0), app, node, size, since);
            }
            Decision::Accepted { app, queue } => self.apps.get_mut(&app)?.1 = queue,
            Decision::Allocated(grant) => _ = self.containers.insert(grant.container, (grant, now)),
            Decision::Reserved { app, node, size } => _ = self.reservations.insert(node, (app, size, now)),
            _ => {}
        }
        None
    }
}

/// Sends each instant at which something was preempted, until nobody listens.
fn watch(scenario: &Scenario, policies: &Policies, listener: &SyncSender<Result<Instant>>) -> Result<()> {
    let (setup, mut watcher) = (&scenario.setup, Watcher::default());
    let send = |Instant { time, mut steps }| {
        steps.sort_by_key(Step::key);
        let is_heard = steps.is_empty() || listener.send(Ok(Instant { time, steps })).is_ok();
        if is_heard { Ok(()) } else { Err(Error::Fault("the comparison is over".into())) }
    };
    let mut current = Instant { time: 0, steps: Vec::new() };
    let mut engine = built_in_engine(setup, policies)?;
    let ending =
        Simulation::new(setup, scenario.apps()?, &mut engine, super::deciders(setup, policies)?, Mode::default()).run(
            &mut |now, facts| {
                if now != current.time {
                    send(std::mem::replace(&mut current, Instant { time: now, steps: Vec::new() }))?;
                }
                facts.iter().for_each(|fact| current.steps.extend(watcher.observe(setup, now, fact)));
                Ok(())
            },
        );
    send(current).and(ending.map(drop))
}

fn compare(runs: [Receiver<Result<Instant>>; 2]) -> Result<Divergence> {
    let mut rounds_alike = 0;
    loop {
        let next = [runs[0].recv().ok().transpose()?, runs[1].recv().ok().transpose()?];
        let Some(time) = next.iter().flatten().map(|instant| instant.time).min() else {
            return Ok(Divergence { rounds_alike, first: None });
        };
        let steps = next.map(|next| next.filter(|next| next.time == time).map_or(Vec::new(), |next| next.steps));
        if !steps[0].iter().map(Step::key).eq(steps[1].iter().map(Step::key)) {
            return Ok(Divergence { rounds_alike, first: Some((time, steps)) });
        }
        rounds_alike += u64::from(steps[0].iter().any(|step| step.action != Action::Unreserve));
    }
}

/// The scenarios differ in nothing but their policy.
pub fn first_difference(scenarios: &[Scenario; 2], policies: &Policies) -> Result<Divergence> {
    std::thread::scope(|scope| {
        let [one, other] = scenarios.each_ref().map(|scenario| {
            let (listener, instants) = sync_channel(16);
            let run = move || {
                if let Err(error) = without_panic(|| watch(scenario, policies, &listener)) {
                    let _ = listener.send(Err(error));
                }
            };
            let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, run);
            thread.map(|_| instants).map_err(|error| Error::Fault(format!("cannot start a thread: {error}")))
        });
        compare([one?, other?])
    })
}
