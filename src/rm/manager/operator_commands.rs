//! An operator's commands: draining nodes and shrinking an application.

use super::ResourceManager;
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{Decision, KillCause, Location};
use crate::model::script::Notice;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::rm::state::{Order, Purpose};

#[derive(Clone, Copy)]
pub struct Drain {
    deadline: Option<Millis>,
    was_announced: bool,
}

fn order(deadline: Millis, notice: Notice, place: Location) -> Order {
    Order { deadline, asked_at: (notice == Notice::Request).then_some(place), destination: None }
}

impl ResourceManager {
    /// Without a notice this is Hadoop's graceful decommission, which only waits.
    /// Hadoop: `NodesListManager#refreshNodesGracefully`.
    pub(super) fn drain(
        &mut self,
        nodes: &[NodeId],
        place: Location,
        deadline: Option<Millis>,
        notice: Option<Notice>,
    ) {
        for &node in nodes {
            self.withdraw_drain(node);
            self.drains.insert(node, Drain { deadline, was_announced: notice.is_some() });
            self.drop_reservation(node);
            self.cluster.set_draining(node, true);
            let Some(notice) = notice else { continue };
            let order = order(deadline.unwrap_or(self.cluster.now + LONGEST_RUN), notice, place);
            for container in self.cluster.containers_on(node) {
                if self.cluster.live_container(container).is_some() {
                    self.cluster.give_order(container, Purpose::Drain, order);
                }
            }
        }
    }

    fn withdraw_drain(&mut self, node: NodeId) {
        if self.drains.remove(&node).is_some() {
            for container in self.cluster.containers_on(node) {
                self.cluster.orders.withdraw(container, Purpose::Drain);
            }
        }
    }

    pub(super) fn recommission(&mut self, node: NodeId) {
        self.withdraw_drain(node);
        self.cluster.set_draining(node, false);
    }

    /// A node leaves once nothing runs there, and nothing that ran there could still want its output.
    pub(super) fn remove_drained_nodes(&mut self) {
        if self.drains.is_empty() {
            return;
        }
        let done: Vec<NodeId> = self.drains.keys().copied().filter(|&node| self.cluster.is_done_with(node)).collect();
        for node in done {
            self.decommission(node, KillCause::NodeLost);
        }
    }

    fn decommission(&mut self, node: NodeId, cause: KillCause) {
        self.remove_node(node, cause);
        self.cluster.decisions.push(Decision::Decommissioned(node));
    }

    pub(super) fn shrink(&mut self, app: AppId, memory_mb: i64, deadline: Millis, notice: Notice) {
        for node in self.cluster.apps[app].reserved_nodes(&self.cluster.order) {
            self.drop_reservation(node);
        }
        self.cluster.set_cap(app, memory_mb);
        let record = &self.cluster.apps[app];
        let mut excess_mb = record.used.memory_mb() - memory_mb;
        for container in record.live.values().rev().copied().collect::<Vec<ContainerId>>() {
            self.cluster.orders.withdraw(container, Purpose::Shrink);
            let grant = self.cluster.containers[&container].grant;
            if excess_mb > 0 && !grant.is_am && grant.size.memory_mb() > 0 {
                excess_mb -= grant.size.memory_mb();
                self.cluster.give_order(container, Purpose::Shrink, order(deadline, notice, Location::Any));
            }
        }
        self.scheduler.demand_changed(&mut self.cluster, app, false);
    }

    pub(super) fn enforce_deadlines(&mut self) {
        let now = self.cluster.now;
        let orders = self.cluster.orders.for_purpose(Purpose::Shrink);
        for (container, _) in orders.into_iter().rev().filter(|(_, order)| order.deadline <= now) {
            self.cluster.orders.withdraw(container, Purpose::Shrink);
            let owner = &self.cluster.apps[self.cluster.containers[&container].grant.app];
            if owner.cap_mb.is_some_and(|cap| owner.used.memory_mb() > cap) {
                self.kill(container, KillCause::Evicted);
            }
        }
        for (node, drain) in self.drains.clone() {
            if drain.deadline.is_some_and(|deadline| deadline <= now) {
                self.decommission(node, if drain.was_announced { KillCause::Evicted } else { KillCause::NodeLost });
            }
        }
    }
}
