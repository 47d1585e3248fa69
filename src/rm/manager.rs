//! Turns each message into calls on the scheduler and the preemption monitor.

use super::admin::Drain;
use super::capacity::CapacityScheduler;
use super::cluster::{App, Cluster, News};
use super::fair::FairScheduler;
use super::placement::planner::Planner;
use super::preemption::message;
use super::preemption::view::VictimPolicy;
use super::scheduler::Scheduler;
use crate::model::constraints::PlacementMode;
use crate::model::engine::{Engine, Hints};
use crate::model::error::Result;
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{
    Answer, Ask, Decision, Extension, HashOrder, JoiningNode, KillCause, Message, Reply, Submission, follow,
};
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};
use crate::model::time::Millis;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub struct ResourceManager {
    pub(super) setup: Arc<Setup>,
    pub(super) cluster: Cluster,
    pub(super) scheduler: Box<dyn Scheduler>,
    policy: Option<Box<dyn VictimPolicy>>,
    pub(super) planner: Option<Planner>,
    /// The epoch at which global scheduling last came to rest.
    placed_up_to: u64,
    pub(super) drains: BTreeMap<NodeId, Drain>,
    /// When each application with a lifetime reaches its end.
    pub(super) expiries: BTreeSet<(Millis, AppId)>,
}

impl ResourceManager {
    pub fn new(setup: Arc<Setup>, policy: Option<Box<dyn VictimPolicy>>) -> ResourceManager {
        let placement = setup.scheduler.placement;
        ResourceManager {
            planner: (placement.mode == PlacementMode::Planner).then(|| Planner::new(placement.planner)),
            placed_up_to: 0,
            cluster: Cluster::new(&setup),
            scheduler: match setup.scheduler.kind {
                SchedulerKind::Capacity => Box::new(CapacityScheduler::new(Arc::clone(&setup))),
                SchedulerKind::Fair => Box::new(FairScheduler::new(Arc::clone(&setup))),
            },
            policy,
            drains: BTreeMap::new(),
            expiries: BTreeSet::new(),
            setup,
        }
    }

    /// Breaks the next message's ties as Hadoop did.
    pub fn adopt(&mut self, order: HashOrder) {
        self.cluster.order = order;
    }

    /// The simulation's own messages always pass; a recording's may not.
    pub fn knows_subject_of(&self, message: &Message) -> bool {
        let is_live = |node: NodeId| self.cluster.nodes.get(node.0 as usize).map(|node| node.is_registered());
        match *message {
            Message::NodesJoined { ref nodes } => nodes.iter().all(|joining| {
                is_live(joining.node) == Some(false) && (joining.partition.0 as usize) < self.setup.partitions.len()
            }),
            Message::NodeLost { node } | Message::NodeHeartbeat { node, .. } => is_live(node) == Some(true),
            Message::Register { app } | Message::Allocate { app, .. } | Message::Unregister { app } => {
                self.cluster.apps.get(app).is_some()
            }
            Message::Submit(_) | Message::Monitor | Message::Timer | Message::BuiltInOnly(_) => true,
        }
    }

    fn submit(&mut self, submission: &Submission) {
        let app = submission.app;
        match self.scheduler.admit(&mut self.cluster, submission) {
            Ok((queue, submission)) => {
                self.cluster.decisions.push(Decision::Accepted { app, queue });
                if let Some(lifetime) = submission.lifetime {
                    self.expiries.insert((self.cluster.now + lifetime, app));
                    self.cluster.timers.push(self.cluster.now + lifetime);
                }
                self.cluster.apps.insert(app, App::new(submission, queue));
                self.start_attempts(&[app]);
            }
            Err(reason) => self.cluster.decisions.push(Decision::Rejected { app, reason }),
        }
        self.planner.iter_mut().for_each(|planner| planner.submitted(&mut self.cluster, &self.setup, submission));
    }

    fn node_heartbeat(&mut self, node: NodeId, started: &[ContainerId], exited: &[ContainerId]) {
        for container in started {
            if let Some(record) = self.cluster.containers.get_mut(container) {
                record.reported_running = true;
            }
        }
        for &container in exited {
            if self.cluster.live_container(container).is_some() {
                self.scheduler.end_container(&mut self.cluster, container, None);
            }
            self.cluster.free(container);
        }
        let first = self.cluster.decisions.len();
        self.cluster.wake(node);
        self.scheduler.offer(&mut self.cluster, node);
        self.collect_ams(first);
    }

    /// The placements that wait for no heartbeat.
    fn place_unprompted(&mut self) {
        if let Some(planner) = &mut self.planner {
            planner.advance(&mut self.cluster, self.scheduler.as_mut(), &self.setup);
        } else if self.cluster.open_nodes.is_some() && self.placed_up_to != self.cluster.wakeups.epoch() {
            let first = self.cluster.decisions.len();
            self.scheduler.place_all(&mut self.cluster);
            self.collect_ams(first);
            self.placed_up_to = self.cluster.wakeups.epoch();
        }
    }

    /// The RM collects an AM container as an AM would, and is told the headroom too.
    fn collect_ams(&mut self, first: usize) {
        for decision in &self.cluster.decisions[first..] {
            if let Decision::Allocated(grant) = decision
                && grant.is_am
            {
                self.scheduler.headroom(&self.cluster, grant.app);
            }
        }
    }

    pub(super) fn drop_reservation(&mut self, node: NodeId) {
        if self.cluster.nodes[node].reservation.is_some() {
            self.scheduler.cancel_reservation(&mut self.cluster, node);
        }
    }

    fn add_nodes(&mut self, nodes: &[JoiningNode]) {
        // The CapacityScheduler activates after each node, so a small AM can pass a larger one that waits.
        let is_stepwise =
            self.setup.scheduler.kind == SchedulerKind::Capacity && self.cluster.apps.iter().next().is_some();
        for node in nodes {
            self.cluster.add_node(node);
            if is_stepwise {
                self.follow_resize();
            }
        }
    }

    pub(super) fn remove_node(&mut self, node: NodeId, cause: KillCause) {
        let mut containers = self.cluster.containers_on(node);
        follow(&self.cluster.order.kills, &mut containers, |&container| container);
        for container in containers {
            self.kill(container, cause);
            self.cluster.free(container);
        }
        self.drop_reservation(node);
        self.drains.remove(&node);
        self.cluster.remove_node(node);
    }

    fn follow_resize(&mut self) {
        if std::mem::take(&mut self.cluster.was_resized) {
            self.scheduler.cluster_resized(&mut self.cluster);
        }
    }

    fn allocate(&mut self, app: AppId, asks: &[Ask], releases: &[ContainerId]) -> Reply {
        let normalized = asks.iter().map(|ask| self.scheduler.normalize(&self.cluster, app, ask));
        let asks = match normalized.collect::<Result<Vec<Ask>, String>>() {
            Ok(asks) => asks,
            Err(reason) => return Reply { refused: Some(reason), ..Reply::default() },
        };
        // Word of a release goes through Hadoop's event queue, and so misses this reply.
        let completed = std::mem::take(&mut self.cluster.apps[app].news.completed);
        for &container in releases {
            self.kill(container, KillCause::Released);
        }
        if !asks.is_empty() && !self.planner.as_mut().is_some_and(|planner| planner.intercept(app, &asks)) {
            let began = self.cluster.apps[app].requests.update(&asks);
            self.scheduler.demand_changed(&mut self.cluster, app, began);
        }

        self.scheduler.repeat_warnings(&mut self.cluster, app);
        let news = &mut self.cluster.apps[app].news;
        let mut told = News { completed: std::mem::take(&mut news.completed), ..News::default() };
        std::mem::swap(news, &mut told);
        let mut allocated = std::mem::take(&mut told.allocated);
        allocated.retain(|container| match self.cluster.containers.get_mut(container) {
            Some(record) => record.taken.take().is_some(),
            None => false,
        });
        Reply {
            preemption: message::compose(&told, &self.cluster, self.scheduler.as_ref(), &self.setup),
            allocated,
            completed,
            headroom: self.scheduler.headroom(&self.cluster, app),
            refused: None,
        }
    }

    fn extend(&mut self, extension: &Extension) {
        match *extension {
            Extension::Drain { ref nodes, place, deadline, notice } => self.drain(nodes, place, deadline, notice),
            Extension::Recommission(node) => self.recommission(node),
            Extension::Shrink { app, memory_mb, deadline, notice } => self.shrink(app, memory_mb, deadline, notice),
            Extension::Silent(node) => {
                self.drop_reservation(node);
                self.cluster.set_silent(node);
            }
            Extension::Deadline => self.enforce_deadlines(),
            Extension::SetQueues(ref queues) => {
                self.setup = Arc::new(self.setup.with_queues(queues));
                self.scheduler.reconfigure(&mut self.cluster, Arc::clone(&self.setup));
            }
            Extension::IoReport { node, ref rates } => drop(self.cluster.points.io_rates.insert(node, rates.clone())),
            Extension::FarFromData { container, ref nodes } => {
                self.cluster
                    .points
                    .far_from_data
                    .extend(self.cluster.live_container(container).map(|_| (container, nodes.clone())));
            }
        }
        self.cluster.wakeups.hints.monitor_matters = true;
    }
}

impl Engine for ResourceManager {
    fn handle(&mut self, now: Millis, message: &Message, answer: &mut Answer) -> Result<()> {
        self.cluster.now = now;
        match message {
            Message::NodesJoined { nodes } => self.add_nodes(nodes),
            &Message::NodeLost { node } => self.remove_node(node, KillCause::NodeLost),
            Message::Submit(submission) => self.submit(submission),
            Message::NodeHeartbeat { node, started, exited } => self.node_heartbeat(*node, started, exited),
            &Message::Register { app } => self.repeat_orders(app),
            Message::Allocate { app, asks, releases } => answer.reply = self.allocate(*app, asks, releases),
            &Message::Unregister { app } => self.unregister(app),
            Message::Monitor => {
                self.cluster.wakeups.hints.monitor_matters = false;
                self.scheduler.monitor(&mut self.cluster, self.policy.as_mut().map(|policy| policy.as_mut() as _))?;
                if self.setup.preemption.points.are_on() && self.decide_points() {
                    self.cluster.wakeups.hints.monitor_matters = true;
                }
            }
            Message::Timer => {
                self.expire_apps();
                self.scheduler.timer(&mut self.cluster);
            }
            Message::BuiltInOnly(extension) => self.extend(extension),
        }
        self.follow_resize();
        self.end_attempts();
        self.remove_drained_nodes();
        self.follow_resize();
        self.scheduler.settle(&mut self.cluster, self.policy.as_mut().map(|policy| policy.as_mut() as _))?;
        self.place_unprompted();
        // A lazy kill on behalf of such a placement may have taken an AM.
        while !self.cluster.ended_ams.is_empty() {
            self.end_attempts();
            self.place_unprompted();
        }
        self.scheduler.finish_hints(&mut self.cluster);
        if self.cluster.open_nodes.is_some() {
            let hints = &mut self.cluster.wakeups.hints;
            (hints.least_useful_mb, hints.all_offers_matter) = (None, false);
        }
        std::mem::swap(&mut answer.timers, &mut self.cluster.timers);
        std::mem::swap(&mut answer.decisions, &mut self.cluster.decisions);
        Ok(())
    }

    fn hints(&mut self) -> Option<&mut Hints> {
        Some(&mut self.cluster.wakeups.hints)
    }

    fn audit(&self, allocated: &[Resource]) -> Result<()> {
        self.cluster.audit(allocated)?;
        self.scheduler.audit(&self.cluster)
    }

    fn snapshot(&self, now: Millis) -> Option<serde_json::Value> {
        serde_json::to_value(self.scheduler.snapshot(&self.cluster, now)?).ok()
    }
}
