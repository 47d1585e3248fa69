//! Warnings with a deadline of their own: those of an operator's commands, and of point preemption.

use super::cluster::Cluster;
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{DRAINING, Decision, Location};
use crate::model::time::Millis;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Drain,
    Shrink,
    RelieveIo,
    MoveToData,
}

impl Purpose {
    fn reason(self) -> &'static str {
        [DRAINING, "its application is shrinking", "its node has too much IO", "its data is elsewhere"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Order {
    pub deadline: Millis,
    /// The place of the request that stands for the container, unless the AM is given its id.
    pub asked_at: Option<Location>,
    /// The node on which a point decision counts on its task finding room.
    pub destination: Option<NodeId>,
}

#[derive(Default)]
pub struct Orders(BTreeMap<(ContainerId, Purpose), Order>);

impl Orders {
    pub fn about(&self, container: ContainerId) -> impl Iterator<Item = (Purpose, &Order)> {
        let all = self.0.range((container, Purpose::Drain)..=(container, Purpose::MoveToData));
        all.map(|(&(_, purpose), order)| (purpose, order))
    }

    /// Oldest container first.
    pub fn for_purpose(&self, purpose: Purpose) -> Vec<(ContainerId, Order)> {
        self.0.iter().filter(|(key, _)| key.1 == purpose).map(|(key, &order)| (key.0, order)).collect()
    }

    pub fn withdraw(&mut self, container: ContainerId, purpose: Purpose) {
        self.0.remove(&(container, purpose));
    }

    /// Drops the orders about a container that has ended, and returns their purposes.
    pub fn close(&mut self, container: ContainerId) -> Vec<Purpose> {
        let purposes: Vec<Purpose> = self.about(container).map(|(purpose, _)| purpose).collect();
        for &purpose in &purposes {
            self.withdraw(container, purpose);
        }
        purposes
    }
}

/// What nodes and AMs have reported, for point preemption.
#[derive(Default)]
pub struct PointReports {
    pub io_rates: BTreeMap<NodeId, Vec<(ContainerId, u64)>>,
    /// The nodes that have each container's data.
    pub far_from_data: BTreeMap<ContainerId, Vec<NodeId>>,
    pub cooling_until: BTreeMap<NodeId, Millis>,
}

impl Cluster {
    pub fn give_order(&mut self, container: ContainerId, purpose: Purpose, order: Order) {
        let grant = self.containers[&container].grant;
        // An AM cannot choose another container in place of its own.
        self.orders
            .0
            .insert((container, purpose), Order { asked_at: order.asked_at.filter(|_| !grant.is_am), ..order });
        self.apps[grant.app].news.ordered.push(container);
        self.changes.apps_with_news.push(grant.app);
        let (reason, wait) = (Some(purpose.reason().into()), Some(order.deadline - self.now));
        self.decisions.push(Decision::Warned { container, reason, wait });
    }

    /// A new AM has to hear what its predecessor was told about the containers that it inherits.
    pub fn repeat_orders(&mut self, app: AppId) {
        let (record, orders) = (&mut self.apps[app], &self.orders);
        let ordered = record.live.values().filter(|&&container| orders.about(container).next().is_some());
        record.news.ordered.extend(ordered);
    }
}
