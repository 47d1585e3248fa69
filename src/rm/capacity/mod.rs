//! The CapacityScheduler: its queue tree, and the books that it keeps there.

mod activation;
mod books;
mod leaf;
pub mod limits;
mod offer;
mod placement;
mod users;

use super::cluster::Cluster;
use super::preemption::{
    monitor::{Mark, Monitor},
    snapshot::Snapshot,
    view::{HoldingId, VictimPolicy},
};
use super::scheduler::Scheduler;
use crate::model::error::{Result, ensure};
use crate::model::ids::{AppId, ContainerId, NodeId, QueueId};
use crate::model::protocol::{Ask, Decision, Grant, KillCause, Submission, follow};
use crate::model::queue::QueueSettings;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::{placement::place, time::Millis};
use leaf::Leaf;
use limits::Limits;
use std::sync::Arc;

/// A queue's books for one partition of the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Usage {
    /// Reservations included.
    used: Resource,
    reserved: Resource,
    pending: Resource,
}

#[derive(Default)]
struct Queue {
    /// Fractions of the cluster.
    absolute_capacity: f32,
    absolute_maximum: f32,
    guaranteed: Resource,
    maximum: Resource,
    usage: Usage,
    applications: u32,
    leaf: Option<Box<Leaf>>,
}

impl Queue {
    fn leaf(&self) -> &Leaf {
        self.leaf.as_ref().expect("applications run in leaves")
    }

    fn leaf_mut(&mut self) -> &mut Leaf {
        self.leaf.as_mut().expect("applications run in leaves")
    }
}

pub struct CapacityScheduler {
    setup: Arc<Setup>,
    queues: Vec<Queue>,
    monitor: Monitor,
    /// Leaves whose user limit went stale during this message, where that can be noticed.
    stale_leaves: Vec<QueueId>,
}

impl CapacityScheduler {
    pub fn new(setup: Arc<Setup>) -> CapacityScheduler {
        let queue = |settings: &QueueSettings| {
            let leaf = settings.is_leaf().then(|| Box::new(Leaf::new(settings.ordering_policy)));
            Queue { leaf, ..Queue::default() }
        };
        let queues = setup.queues.iter().map(queue).collect();
        let monitor = Monitor::new(setup.preemption.clone());
        let mut scheduler = CapacityScheduler { setup, queues, monitor, stale_leaves: Vec::new() };
        scheduler.read_capacities();
        scheduler
    }

    fn read_capacities(&mut self) {
        for (id, settings) in self.setup.queue_ids().zip(&self.setup.queues) {
            let parent = settings.parent.map(|parent| &self.queues[parent]);
            let (capacity, maximum) = parent.map_or((1.0, 1.0), |p| (p.absolute_capacity, p.absolute_maximum));
            self.queues[id].absolute_capacity = settings.unlabelled().capacity.percent() as f32 / 100.0 * capacity;
            self.queues[id].absolute_maximum =
                settings.unlabelled().maximum_capacity.percent() as f32 / 100.0 * maximum;
        }
    }

    fn limits(&self, cluster: &Cluster, queue: QueueId) -> Limits {
        let settings = &self.setup.queues[queue];
        Limits {
            calculator: cluster.calculator,
            minimum: self.setup.scheduler.minimum_allocation,
            guaranteed: self.queues[queue].guaranteed,
            maximum: self.queues[queue].maximum,
            minimum_user_limit_percent: settings.minimum_user_limit_percent as f32,
            user_limit_factor: settings.user_limit_factor.map(|factor| factor as f32),
            maximum_am_resource_percent: settings.unlabelled().maximum_am_resource_percent as f32,
        }
    }

    /// Calls `change` on the queue and each of its ancestors.
    fn up_from(&mut self, queue: QueueId, change: impl Fn(&mut Queue)) {
        let mut next = Some(queue);
        while let Some(queue) = next {
            change(&mut self.queues[queue]);
            next = self.setup.queues[queue].parent;
        }
    }

    /// Brings the queues' pending amounts up to date with an application's requests and reservations.
    fn count_demand(&mut self, cluster: &Cluster, app: AppId) {
        let record = &cluster.apps[app];
        let change = self.queues[record.queue].leaf_mut().set_demand(app, record.pending(), record.reserved);
        self.up_from(record.queue, |queue| queue.usage.pending += change);
    }

    /// Adds to the usage of an application's user and queues.
    fn charge(&mut self, cluster: &Cluster, app: AppId, change: Resource) {
        let queue = cluster.apps[app].queue;
        self.edit_leaf(queue, |leaf| leaf.charge(app, change, &cluster.calculator));
        self.up_from(queue, |queue| queue.usage.used += change);
    }

    /// Makes a change that may leave the leaf's user limit stale.
    fn edit_leaf(&mut self, queue: QueueId, change: impl FnOnce(&mut Leaf)) {
        let leaf = self.queues[queue].leaf_mut();
        let was_fresh = leaf.users.limit().is_some();
        change(leaf);
        // At 100 percent the count of users, which is refreshed with the limit, has no effect.
        if was_fresh && leaf.users.limit().is_none() && self.setup.queues[queue].minimum_user_limit_percent < 100.0 {
            self.stale_leaves.push(queue);
        }
    }

    /// The user limit as it stands, changing nothing.
    fn peek_user_limit(&self, cluster: &Cluster, queue: QueueId) -> Resource {
        let users = &self.queues[queue].leaf().users;
        users.limit().unwrap_or_else(|| self.limits(cluster, queue).user_limit(&users.load(), 1.0))
    }

    /// The user limit. Hadoop recomputes it on demand, and recounts the users for the AM limit only then.
    fn consult_user_limit(&mut self, cluster: &Cluster, queue: QueueId) -> Resource {
        let limit = self.peek_user_limit(cluster, queue);
        self.queues[queue].leaf_mut().users.refresh(limit);
        limit
    }
}

impl Scheduler for CapacityScheduler {
    fn reconfigure(&mut self, cluster: &mut Cluster, setup: Arc<Setup>) {
        for id in setup.leaves() {
            self.queues[id].leaf_mut().set_ordering(setup.queues[id].ordering_policy, &cluster.apps);
        }
        self.setup = setup;
        self.read_capacities();
        self.cluster_resized(cluster);
        cluster.wakeups.books_changed();
    }

    fn cluster_resized(&mut self, cluster: &mut Cluster) {
        let (calculator, total) = (cluster.calculator, cluster.calculator.total());
        let mut passed_down = vec![total; self.queues.len()];
        for id in self.setup.queue_ids() {
            let queue = &mut self.queues[id];
            queue.guaranteed = total.times(queue.absolute_capacity.into());
            queue.maximum = total.times(queue.absolute_maximum.into());
            if let Some(parent) = self.setup.queues[id].parent {
                let bound = calculator.min(passed_down[parent], self.queues[parent].maximum);
                passed_down[id] = self.limit_for_child(cluster, bound, parent, id);
            }
            if self.queues[id].leaf.is_some() {
                let reach = self.limits(cluster, id).reach(passed_down[id]);
                let leaf = self.queues[id].leaf_mut();
                leaf.reach = reach;
                leaf.users.recount_shares(&calculator);
                self.activate(cluster, id);
                if self.queues[id].leaf().has_activated() {
                    self.consult_user_limit(cluster, id);
                    self.queues[id].leaf_mut().visit_up_to(None);
                }
            }
        }
    }

    fn admit(&mut self, cluster: &mut Cluster, submission: &Submission) -> Result<(QueueId, Submission), String> {
        let (path, user) = (&submission.queue, &submission.user);
        let cluster_limit = self.setup.scheduler.maximum_applications;
        if self.queues[QueueId::ROOT].applications >= cluster_limit {
            return Err(format!("the cluster already has {cluster_limit} applications (maximum_applications)"));
        }
        let id = place(&self.setup, submission, &|_| true)?;
        let am = submission.am.map(|am| cluster.container_size(&self.setup, id, am)).transpose()?;
        let priority = Some(submission.priority.unwrap_or(0).min(self.setup.scheduler.max_application_priority));
        let (queue, settings) = (&self.queues[id], &self.setup.queues[id]);
        let leaf = queue.leaf.as_ref().ok_or_else(|| format!("{path} is a parent queue, not a leaf"))?;
        let limit = settings.maximum_applications.unwrap_or((cluster_limit as f32 * queue.absolute_capacity) as u32);
        if queue.applications >= limit {
            return Err(format!("{path} already has its limit of {limit} applications (maximum_applications)"));
        }
        let share = limit as f32 * (settings.minimum_user_limit_percent as f32 / 100.0);
        let user_limit = settings.user_limit_factor.map_or(limit, |factor| limit.min((share * factor as f32) as u32));
        if leaf.users.applications_of(user) >= user_limit {
            return Err(format!("{user} already has the {user_limit} applications that one user may have in {path}"));
        }
        self.up_from(id, |queue| queue.applications += 1);
        Ok((id, Submission { am, priority, ..submission.clone() }))
    }

    fn add_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        let record = &cluster.apps[app];
        // Hadoop charges an unmanaged AM one minimum allocation, though it has no container.
        let am_size = record.submission.am.unwrap_or(self.setup.scheduler.minimum_allocation);
        let queue = record.queue;
        self.queues[queue].leaf_mut().add_attempt(&record.submission, am_size, cluster.now);
        // Only here does Hadoop wait for the cluster to have a node.
        if cluster.live_nodes > 0 {
            self.activate(cluster, queue);
        }
    }

    fn remove_attempt(&mut self, cluster: &mut Cluster, app: AppId) {
        self.count_demand(cluster, app);
        let queue = cluster.apps[app].queue;
        self.queues[queue].leaf_mut().remove_attempt(app);
        cluster.wakeups.books_changed();
        self.activate(cluster, queue);
    }

    fn remove_app(&mut self, cluster: &mut Cluster, app: AppId) {
        let queue = cluster.apps[app].queue;
        self.edit_leaf(queue, |leaf| leaf.remove_app(app));
        self.up_from(queue, |queue| queue.applications -= 1);
    }

    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, began: bool) {
        self.count_demand(cluster, app);
        let record = &cluster.apps[app];
        if began || record.requests.pending().is_zero() {
            self.edit_leaf(record.queue, |leaf| leaf.set_asking(app, began));
        }
        cluster.wakeups.books_changed();
    }

    fn container_ended(&mut self, cluster: &mut Cluster, grant: &Grant, began_asking: bool, given_back: bool) {
        self.monitor.container_ended(grant, given_back);
        self.charge(cluster, grant.app, Resource::ZERO - grant.size);
        self.count_demand(cluster, grant.app);
        if began_asking {
            self.demand_changed(cluster, grant.app, true);
        }
    }

    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        let reservation = cluster.unreserve(node);
        self.up_from(cluster.apps[reservation.app].queue, |queue| queue.usage.reserved -= reservation.size);
        self.charge(cluster, reservation.app, Resource::ZERO - reservation.size);
        self.count_demand(cluster, reservation.app);
    }

    /// Zero until an offer has reached the attempt.
    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        let id = cluster.apps[app].queue;
        if !self.queues[id].leaf().was_visited(app) {
            return Resource::ZERO;
        }
        let limit = self.consult_user_limit(cluster, id);
        let (queue, leaf) = (&self.queues[id], self.queues[id].leaf());
        let cluster_free = cluster.calculator.total() - self.queues[QueueId::ROOT].usage.used;
        let mut user_room = limit - leaf.user_of(app).used;
        if let Some(cap) = cluster.apps[app].cap_mb {
            user_room.0[0] = user_room.memory_mb().min(cap - cluster.apps[app].used.memory_mb());
        }
        self.limits(cluster, id).headroom(user_room, leaf.reach - queue.usage.used, cluster_free)
    }

    fn finish_hints(&mut self, cluster: &mut Cluster) {
        if self.queues[QueueId::ROOT].usage.pending.is_zero() {
            cluster.wakeups.no_offer_can_succeed();
        }
        // Whichever AM calls first refreshes a stale limit, which a later activation can notice.
        for queue in self.stale_leaves.drain(..) {
            let leaf = self.queues[queue].leaf();
            if leaf.users.limit().is_none() {
                cluster.wakeups.hints.apps.extend(leaf.activated());
            }
        }
    }

    fn audit(&self, cluster: &Cluster) -> Result<()> {
        let mut counted = vec![Usage::default(); self.queues.len()];
        for (_, app) in cluster.apps.iter() {
            for queue in std::iter::successors(Some(app.queue), |&queue| self.setup.queues[queue].parent) {
                counted[queue].used += app.used + app.reserved;
                counted[queue].reserved += app.reserved;
                counted[queue].pending += app.pending();
            }
        }
        for ((queue, settings), counted) in self.queues.iter().zip(&self.setup.queues).zip(counted) {
            let (path, booked) = (&settings.path, queue.usage);
            ensure!(booked == counted, "{path} has {counted:?}, but its books say {booked:?}");
            if let Some(leaf) = &queue.leaf {
                leaf.audit(&cluster.apps)?;
            }
        }
        Ok(())
    }

    fn normalize(&self, cluster: &Cluster, app: AppId, ask: &Ask) -> Result<Ask, String> {
        Ok(Ask { size: cluster.container_size(&self.setup, cluster.apps[app].queue, ask.size)?, ..*ask })
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        self.offer_node(cluster, node);
    }

    fn monitor(&mut self, cluster: &mut Cluster, policy: Option<&mut dyn VictimPolicy>) -> Result<()> {
        let Some(policy) = policy else { return Ok(()) };
        self.prepare_round(cluster);
        let mut monitor = std::mem::replace(&mut self.monitor, Monitor::new(self.setup.preemption.clone()));
        let mut outcome = monitor.round(cluster.now, &self.books(cluster), policy, &cluster.order)?;
        self.monitor = monitor;
        cluster.wakeups.hints.monitor_matters = self.monitor.is_busy();
        cluster.decisions.extend(outcome.damper_changed.map(Decision::HeldBack));
        for victim in outcome.warned {
            match victim.holding {
                HoldingId::Reservation(node) => self.cancel_reservation(cluster, NodeId(node)),
                HoldingId::Container(container) => cluster.warn(container, victim.reason, victim.wait),
            }
        }
        follow(&cluster.order.kills, &mut outcome.killed, |&container| container);
        outcome.killed.into_iter().for_each(|container| self.kill(cluster, container, KillCause::Preempted));
        Ok(())
    }

    fn mark(&self, container: ContainerId) -> Option<&Mark> {
        self.monitor.mark(container)
    }

    fn snapshot(&self, cluster: &Cluster, now: Millis) -> Option<Snapshot> {
        Some(Snapshot::of(now, &self.books(cluster), &self.setup))
    }
}
