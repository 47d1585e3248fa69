//! The scheduler's state as the preemption monitor reads it.

use super::CapacityScheduler;
use crate::model::calculator::Calculator;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::protocol::Ask;
use crate::model::resource::Resource;
use crate::rm::cluster::{Cluster, Container};
use crate::rm::preemption::view::{AppView, Books, Holding, HoldingId, NodeView, QueueView};
use std::sync::Arc;

pub struct LiveBooks<'a> {
    scheduler: &'a CapacityScheduler,
    cluster: &'a Cluster,
}

impl CapacityScheduler {
    /// Brings up to date what Hadoop's monitor refreshes by looking at it.
    pub fn prepare_round(&mut self, cluster: &Cluster) {
        let setup = Arc::clone(&self.setup);
        for id in setup.leaves() {
            if self.queues[id].leaf().has_activated() {
                self.consult_user_limit(cluster, id);
            }
            if !setup.queues[id].disable_preemption {
                self.queues[id].leaf_mut().rerank(&cluster.apps);
            }
        }
    }

    pub fn books<'a>(&'a self, cluster: &'a Cluster) -> LiveBooks<'a> {
        LiveBooks { scheduler: self, cluster }
    }
}

impl LiveBooks<'_> {
    /// A leaf's demand within its user limit, with and without what is reserved.
    fn demand(&self, id: QueueId) -> (Resource, Resource) {
        let queue = &self.scheduler.queues[id];
        let mut demand = (Resource::ZERO, Resource::ZERO);
        if let Some(leaf) = queue.leaf.as_ref().filter(|_| !queue.usage.pending.is_zero()) {
            let limit = self.scheduler.peek_user_limit(self.cluster, id);
            for (_, user) in leaf.heads() {
                let user = &leaf.users[user];
                let room = (limit - user.used).floored();
                demand.0 += room.each_min(user.pending);
                demand.1 += room.each_min(user.pending_unreserved);
            }
        }
        demand
    }

    fn reservation(&self, node: NodeId) -> Option<Holding> {
        let reservation = self.cluster.nodes.get(node.0 as usize)?.reservation?;
        Some(Holding {
            id: HoldingId::Reservation(node.0),
            app: reservation.app,
            queue: self.cluster.apps[reservation.app].queue,
            node: Some(node),
            size: reservation.size,
            is_am: false,
            priority: reservation.key.priority,
            since: reservation.made,
        })
    }

    fn container(&self, Container { grant, allocated, .. }: &Container) -> Holding {
        Holding {
            id: HoldingId::Container(grant.container),
            app: grant.app,
            queue: self.cluster.apps[grant.app].queue,
            node: Some(grant.node),
            size: grant.size,
            is_am: grant.is_am,
            priority: grant.key.priority,
            since: *allocated,
        }
    }
}

impl Books for LiveBooks<'_> {
    fn calculator(&self) -> Calculator {
        self.cluster.calculator
    }

    fn minimum_allocation(&self) -> Resource {
        self.scheduler.setup.scheduler.minimum_allocation
    }

    fn queues(&self) -> Vec<QueueView> {
        let setup = &self.scheduler.setup;
        let view = |id: QueueId| {
            let (queue, settings) = (&self.scheduler.queues[id], &setup.queues[id]);
            let (pending, pending_unreserved) = self.demand(id);
            QueueView {
                id,
                path: Arc::clone(&settings.path),
                parent: settings.parent,
                is_leaf: queue.leaf.is_some(),
                guaranteed: queue.guaranteed,
                maximum: queue.maximum,
                used: queue.usage.used,
                pending,
                pending_unreserved,
                preemption_disabled: settings.disable_preemption,
                absolute_capacity: queue.absolute_capacity,
                max_am_percent: settings.unlabelled().maximum_am_resource_percent as f32,
                ideal: Resource::ZERO,
                excess: Resource::ZERO,
                target: Resource::ZERO,
            }
        };
        setup.queue_ids().map(view).collect()
    }

    fn apps(&self, queue: QueueId) -> Vec<AppView> {
        let leaf = self.scheduler.queues.get(queue.0 as usize).and_then(|queue| queue.leaf.as_ref());
        let view = |id: AppId| {
            let app = &self.cluster.apps[id];
            let user = Arc::clone(&app.submission.user);
            AppView { id, user, priority: app.submission.priority.unwrap_or(0), held: app.used + app.reserved }
        };
        leaf.into_iter().flat_map(|leaf| leaf.activated()).map(view).collect()
    }

    fn holdings(&self, app: AppId) -> Vec<Holding> {
        let Some(app) = self.cluster.apps.get(app) else { return Vec::new() };
        let reserved = app.reserved_nodes(&self.cluster.order).into_iter().filter_map(|node| self.reservation(node));
        reserved.chain(app.live.values().rev().map(|id| self.container(&self.cluster.containers[id]))).collect()
    }

    fn holding(&self, id: HoldingId) -> Option<Holding> {
        match id {
            HoldingId::Container(container) => Some(self.container(self.cluster.live_container(container)?)),
            HoldingId::Reservation(node) => self.reservation(NodeId(node)),
        }
    }

    fn waiting(&self, app: AppId) -> Vec<Ask> {
        self.cluster.apps.get(app).map_or_else(Vec::new, |app| app.requests.asks())
    }

    fn nodes(&self) -> Vec<NodeView> {
        let live = (0..).zip(&self.cluster.nodes).filter(|(_, node)| !node.capacity.is_zero());
        live.map(|(id, node)| NodeView { id: NodeId(id), rack: node.rack, capacity: node.capacity, free: node.free })
            .collect()
    }
}
