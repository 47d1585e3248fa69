//! One application's state, as the facts give it, and what it waits for.
//!
//! An application waits while it has no AM, or has a task that could run and no container for it.

use super::spell::{Passing, Spell, Wait};
use super::world::World;
use crate::model::fact::{Fact, Incident};
use crate::model::ids::{AppId, ContainerId, QueueId};
use crate::model::job::AppSpec;
use crate::model::kind::Kind;
use crate::model::protocol::{Decision, Grant};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::rm::diagnostics::Obstacle;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// An AM hears of a loss in one heartbeat, may give something back in the next, and asks in the third.
const HEARTBEATS_TO_ASK: Millis = 3;

/// The place of a MapReduce job's reduces among its stages, and among its requests.
const REDUCES: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Am {
    Absent,
    Starting,
    Running,
}

pub struct Waiter {
    pub spec: Arc<AppSpec>,
    pub queue: QueueId,
    pub am: Am,
    /// Tasks that have no container: in all, and by the place of their request among the AM's.
    ready: i64,
    ready_by_request: BTreeMap<usize, i64>,
    uncollected: BTreeSet<ContainerId>,
    stranded: BTreeMap<ContainerId, Grant>,
    /// The containers in which tasks run, and which of them are reducers.
    tasks: u64,
    is_reducer: FxHashMap<ContainerId, bool>,
    reducers: (u64, Resource),
    has_lost_an_ask: bool,
    has_lost_a_node: bool,
    gangs_backing_off: u32,
    /// The containers that it has been allocated in this instant.
    pub granted: u64,
    pub passing: Option<Passing>,
    /// What the scheduler last said, which stands in when asking again cannot be afforded.
    pub obstacle: Option<Obstacle>,
    pub spell: Option<Spell>,
}

/// The application whose [`Waiter`] has to learn of this fact. A failed node and an ending are for the caller.
pub fn app_concerned(world: &World, fact: &Fact) -> Option<AppId> {
    match fact {
        Fact::AmRegistered(app)
        | Fact::Ready { app, .. }
        | Fact::Noted(app, Incident::AskOverwritten { .. } | Incident::GangTimedOut | Incident::GangReturned)
        | Fact::Decided(Decision::Activated { app } | Decision::Allocated(Grant { app, .. })) => Some(*app),
        Fact::Acquired { container, .. }
        | Fact::Stopped { container, .. }
        | Fact::Freed(container)
        | Fact::Decided(Decision::Killed { container, .. }) => world.containers.get(container).map(|grant| grant.app),
        _ => None,
    }
}

impl Waiter {
    pub fn new(world: &World, app: AppId, queue: QueueId) -> Waiter {
        let spec = Arc::clone(&world.specs[&app]);
        Waiter {
            am: if spec.master.container.is_some() { Am::Absent } else { Am::Running },
            spec,
            queue,
            ready: 0,
            ready_by_request: BTreeMap::new(),
            uncollected: BTreeSet::new(),
            stranded: BTreeMap::new(),
            tasks: 0,
            is_reducer: FxHashMap::default(),
            reducers: (0, Resource::ZERO),
            has_lost_an_ask: false,
            has_lost_a_node: false,
            gangs_backing_off: 0,
            granted: 0,
            passing: None,
            obstacle: None,
            spell: None,
        }
    }

    /// The node of this container has failed.
    pub fn strand(&mut self, grant: &Grant) {
        self.stranded.insert(grant.container, *grant);
    }

    /// Whether [`Waiter::wait`] would give a reason. The facts alone decide that.
    pub fn is_waiting(&self) -> bool {
        self.am != Am::Running
            || self.ready > 0
            || (self.gangs_backing_off > 0 && self.spec.master.gang_timeout.is_some())
            || self.stranded.values().any(|grant| grant.is_am)
    }

    /// A spell that begins now.
    pub fn spell_of(&self, world: &World, app: AppId, wait: Wait) -> Spell {
        Spell {
            app,
            queue: self.queue,
            time: world.now..world.now,
            wait,
            wants_many: self.am == Am::Running && self.ready - self.uncollected.len() as i64 > 1,
            spec: Arc::clone(&self.spec),
            sizes_asked: self.sizes_asked(),
            overtaking: None,
            containers: 0,
            setup: Arc::clone(&world.setup),
        }
    }

    /// What a wait for the AM to ask amounts to, once it has lasted this long.
    pub fn after_asking_for(&self, time: Millis, setup: &Setup) -> Wait {
        let heartbeat = setup.timing.am_intervals(&self.spec.master.kind)[1] + setup.timing.latency;
        if time > HEARTBEATS_TO_ASK * heartbeat { Wait::NotAsking(self.why_it_might_not_ask()) } else { Wait::Asking }
    }

    fn is_reduce(&self, stage: &str) -> bool {
        matches!(self.spec.master.kind, Kind::MapReduce(_))
            && self.spec.stages.get(REDUCES).is_some_and(|it| *it.name == *stage)
    }

    fn sizes_asked(&self) -> Vec<Resource> {
        if self.am != Am::Running {
            return self.spec.master.container.into_iter().collect();
        }
        let size = |&request: &usize| match &self.spec.master.kind {
            Kind::Spark(spark) => Some(spark.executor),
            // A job's last request is for the maps that have failed.
            Kind::MapReduce(_) if request == self.spec.stages.len() => Some(self.spec.stages[0].size),
            _ => self.spec.stages.get(request).map(|stage| stage.size),
        };
        self.ready_by_request.keys().filter_map(size).collect()
    }

    pub fn learn(&mut self, world: &World, fact: &Fact) {
        match *fact {
            Fact::AmRegistered(_) => self.am = Am::Running,
            Fact::Decided(Decision::Activated { .. }) => self.obstacle = None,
            Fact::Ready { request, change, .. } => {
                self.ready += change;
                let ready = self.ready_by_request.entry(request).or_default();
                *ready += change;
                if *ready == 0 {
                    self.ready_by_request.remove(&request);
                }
            }
            Fact::Noted(_, Incident::GangTimedOut) => self.gangs_backing_off += 1,
            Fact::Noted(_, Incident::GangReturned) => self.gangs_backing_off -= 1,
            Fact::Noted(_, Incident::AskOverwritten { .. }) => self.has_lost_an_ask = true,
            Fact::Decided(Decision::Allocated(grant)) => {
                self.granted += 1;
                if world.failed.contains(&grant.node) {
                    self.stranded.insert(grant.container, grant);
                }
                if grant.is_am { self.am = Am::Starting } else { _ = self.uncollected.insert(grant.container) }
            }
            Fact::Acquired { container, ref stage } => {
                self.uncollected.remove(&container);
                if let Some(is_reducer) = stage.as_ref().map(|stage| self.is_reduce(stage)) {
                    self.is_reducer.insert(container, is_reducer);
                    self.count_task(is_reducer, world.containers[&container].size, 1);
                }
            }
            Fact::Stopped { container, .. } => {
                if let Some(is_reducer) = self.is_reducer.remove(&container) {
                    self.count_task(is_reducer, world.containers[&container].size, -1);
                }
            }
            Fact::Decided(Decision::Killed { container, .. }) => {
                self.uncollected.remove(&container);
                self.has_lost_a_node |= self.stranded.remove(&container).is_some();
                if world.containers[&container].is_am {
                    self.am = Am::Absent;
                }
            }
            Fact::Freed(container) => {
                self.stranded.remove(&container);
            }
            _ => {}
        }
    }

    fn count_task(&mut self, is_reducer: bool, size: Resource, change: i64) {
        self.tasks = self.tasks.saturating_add_signed(change);
        if is_reducer {
            self.reducers = (self.reducers.0.saturating_add_signed(change), self.reducers.1 + size * change);
        }
    }

    pub fn wait(&mut self, world: &mut World, app: AppId, may_ask: bool) -> Option<Wait> {
        let stranded = |grant: &Grant| Wait::Stranded { node: grant.node, is_am: grant.is_am };
        let known = self.obstacle.take().filter(|_| !may_ask);
        let wait = match self.am {
            _ if self.stranded.values().any(|grant| grant.is_am) => {
                self.stranded.values().find(|it| it.is_am).map(stranded)
            }
            Am::Starting => Some(Wait::AmStart),
            Am::Running if self.ready <= 0 => {
                let timeout = self.spec.master.gang_timeout.filter(|_| self.gangs_backing_off > 0);
                timeout.map(|timeout| Wait::GangBackOff { timeout })
            }
            Am::Running if self.uncollected.len() as i64 >= self.ready => Some(Wait::Collecting),
            Am::Absent | Am::Running => Some(match known.or_else(|| world.obstacle(app)) {
                Some(obstacle) => return Some(self.weigh(obstacle, world)),
                None if !self.uncollected.is_empty() => Wait::Collecting,
                None => self.stranded.values().next().map_or(Wait::Asking, stranded),
            }),
        };
        self.passing = None;
        wait
    }

    pub fn weigh(&mut self, obstacle: Obstacle, world: &World) -> Wait {
        self.obstacle = Some(obstacle.clone());
        let starting = match &obstacle {
            &Obstacle::NoNodes(partition) => world.starting_group(Some(partition)),
            Obstacle::NoRoom { fit, .. } | Obstacle::OwnReservation(fit) | Obstacle::Reserved { fit, .. } => {
                world.starting_group(Some(world.setup.nodes[fit.node].partition))
            }
            Obstacle::Booked { .. } => world.starting_group(None),
            _ => None,
        };
        if let Some(group) = starting {
            return Wait::NodesStarting(group);
        }
        let (reducers, held) = self.reducers;
        if let (Kind::MapReduce(settings), Some(asked)) = (&self.spec.master.kind, obstacle.room_wanted())
            && reducers > 0
            && reducers == self.tasks
            && self.ready_by_request.keys().any(|&request| request != REDUCES)
            && asked.memory_mb() <= held.memory_mb()
        {
            return Wait::OwnReducers { held, may_give_up: settings.preempt_reducers };
        }
        self.passing = self.passing.filter(|_| obstacle.is_lack_of_room());
        self.passing.map_or(Wait::Scheduler(obstacle), Wait::Behind)
    }

    fn why_it_might_not_ask(&self) -> &'static str {
        match self.spec.master.kind {
            _ if self.has_lost_an_ask => {
                "a request of another size has overwritten one of its own (scheduler.mixed_sizes)"
            }
            Kind::Spark(_) => "Spark asks for executors step by step (scheduler_backlog_timeout)",
            Kind::MapReduce(_) if self.has_lost_a_node => {
                "it was trying to stop a task on a failed node (lost_node_wait)"
            }
            Kind::Tez(_) => "Tez asks again only when it hears that a container has ended",
            Kind::Elastic(_) => "an elastic application backs off after a preemption (back_off)",
            _ => "it was saving its work, or moving to another container",
        }
    }
}
