//! The scheduler's state as the preemption monitor reads it.

use super::CapacityScheduler;
use super::leaf::Stage;
use super::preemption::input::{Contender, Contenders, ContendingUser, MonitorInput, OccupiedNode, PartitionView};
use super::users::{LimitKind, UserSlot};
use crate::model::calculator::Calculator;
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Ask, follow};
use crate::model::queue::{ChildOrdering, OrderingPolicy};
use crate::model::resource::Resource;
use crate::queue_tree::shares::QueueShare;
use crate::rm::policy::{AppView, Holding, HoldingId, NodeView, QueueDetail, QueueView, RoundInput};
use crate::rm::state::{Cluster, Container, History};
use indexmap::IndexMap;
use std::sync::Arc;

pub struct LiveInput<'a> {
    scheduler: &'a CapacityScheduler,
    cluster: &'a Cluster,
}

impl CapacityScheduler {
    pub fn monitor_input<'a>(&'a self, cluster: &'a Cluster) -> LiveInput<'a> {
        LiveInput { scheduler: self, cluster }
    }
}

impl LiveInput<'_> {
    /// A leaf's demand within its user limit, with and without what is reserved.
    fn demand(&self, id: QueueId, partition: PartitionId) -> [Resource; 2] {
        let queue = &self.scheduler.queues[id];
        match queue.leaf.as_ref().filter(|_| !queue.parts[partition].usage.pending.is_zero()) {
            Some(leaf) => leaf.users.demand_within(partition, &self.scheduler.user_limit(self.cluster, id, partition)),
            None => [Resource::ZERO; 2],
        }
    }

    /// Hadoop: `ProportionalCapacityPreemptionPolicy#cloneQueues`.
    fn view(&self, id: QueueId, partition: PartitionId, share: &QueueShare) -> QueueView {
        let setup = &self.scheduler.setup;
        let (queue, settings) = (&self.scheduler.queues[id], &setup.queues[id]);
        let (part, [pending, pending_unreserved]) = (&queue.parts[partition], self.demand(id, partition));
        let is_unbounded = share.maximum.is_zero() && !setup.partitions[partition].exclusive;
        let has_priority = |parent: QueueId| setup.queues[parent].child_ordering == ChildOrdering::PriorityUtilization;
        QueueView {
            id,
            path: Arc::clone(&settings.path),
            parent: settings.parent,
            is_leaf: queue.leaf.is_some() && self.scheduler.exists(id),
            guaranteed: share.guaranteed,
            maximum: if is_unbounded { self.cluster.partition_totals[partition] } else { share.maximum },
            used: part.usage.used,
            pending,
            pending_unreserved,
            preemption_disabled: settings.disable_preemption,
            absolute_capacity: share.absolute_capacity,
            max_am_percent: settings.unlabelled().maximum_am_resource_percent as f32,
            detail: QueueDetail {
                reserved: part.usage.reserved,
                killable: part.killable,
                priority: if settings.parent.is_some_and(has_priority) { settings.priority } else { 0 },
                created: queue.created.unwrap_or(0),
                intra_queue_preemption_disabled: settings.disable_intra_queue_preemption || settings.disable_preemption,
                ..QueueDetail::default()
            },
            ..QueueView::default()
        }
    }
}

impl RoundInput for LiveInput<'_> {
    fn calculator(&self) -> Calculator {
        self.cluster.calculator
    }

    fn minimum_allocation(&self) -> Resource {
        self.scheduler.setup.scheduler.minimum_allocation
    }

    fn apps(&self, queue: QueueId) -> Vec<AppView> {
        let leaf = self.scheduler.queues.get(queue.0 as usize).and_then(|queue| queue.leaf.as_ref());
        leaf.into_iter().flat_map(|leaf| leaf.activated()).map(|app| self.cluster.app_view(app)).collect()
    }

    fn holdings(&self, app: AppId) -> Box<dyn Iterator<Item = Holding> + '_> {
        Box::new(self.cluster.holding_ids(app).filter_map(|id| self.holding(id)))
    }

    fn holding(&self, id: HoldingId) -> Option<Holding> {
        let mut holding = self.cluster.holding(id)?;
        holding.detail.is_killable =
            matches!(id, HoldingId::Container(it) if self.scheduler.killable.contains_key(&it));
        Some(holding)
    }

    fn waiting(&self, app: AppId) -> Vec<Ask> {
        self.cluster.apps.get(app).map_or_else(Vec::new, |app| app.requests.asks())
    }

    fn history(&self, app: AppId) -> &[History] {
        self.cluster.apps.get(app).map_or(&[], |app| &app.history)
    }

    fn tagged_cluster(&self) -> Option<&Cluster> {
        self.cluster.has_tags.then_some(self.cluster)
    }

    fn nodes(&self) -> Vec<NodeView> {
        let live = self.cluster.node_ids().filter(|&node| !self.cluster.nodes[node].capacity.is_zero());
        live.map(|node| self.cluster.node_view(node)).collect()
    }
}

impl MonitorInput for LiveInput<'_> {
    fn partitions(&self) -> Vec<PartitionView> {
        let setup = &self.scheduler.setup;
        let view = |partition: PartitionId| PartitionView {
            label: Arc::clone(&setup.partitions[partition].label),
            total: self.cluster.partition_totals[partition],
            queues: setup
                .queue_ids()
                .zip(self.scheduler.current_shares(partition))
                .map(|(id, share)| self.view(id, partition, &share))
                .collect(),
        };
        setup.partition_ids().map(view).collect()
    }

    fn labels(&self) -> Vec<(&str, Resource)> {
        let labels = self.scheduler.setup.partitions.iter().map(|partition| &*partition.label);
        labels.zip(self.cluster.partition_totals.iter().copied()).collect()
    }

    fn queue_count(&self) -> usize {
        self.scheduler.setup.queues.len()
    }

    fn occupied_queues(&self) -> Vec<QueueId> {
        self.scheduler.occupied_queues()
    }

    fn queue(&self, id: QueueId, partition: PartitionId) -> QueueView {
        self.view(id, partition, &self.scheduler.queues[id].parts[partition].share)
    }

    fn tree_version(&self) -> u64 {
        self.scheduler.tree_version
    }

    fn wants_queues_back(&self) -> bool {
        self.scheduler.notes_every_instant()
    }

    fn occupied_nodes(&self) -> Vec<OccupiedNode> {
        if self.scheduler.queues[QueueId::ROOT].parts.iter().all(|part| part.usage.reserved.is_zero()) {
            return Vec::new();
        }
        let occupied = |id: NodeId| {
            let (node, reservation) = (&self.cluster.nodes[id], self.cluster.reservation_holding(id));
            OccupiedNode { id, partition: node.partition, free: node.free, reservation, containers: Vec::new() }
        };
        let mut nodes: Vec<OccupiedNode> = self.cluster.node_ids().map(occupied).collect();
        let mut records: Vec<&Container> = self.cluster.containers.values().collect();
        records.sort_unstable_by_key(|record| record.grant.container);
        follow(&self.cluster.order.containers, &mut records, |record| record.grant.container);
        for record in records {
            let (mut holding, grant) = (self.cluster.container_holding(record), record.grant);
            holding.detail.is_killable =
                self.cluster.nodes[grant.node].killable.contains(&(grant.container, grant.size));
            nodes[grant.node].containers.push(holding);
        }
        nodes.retain(|node| self.cluster.nodes[node.id].is_scheduled());
        nodes
    }

    /// Hadoop: `FifoIntraQueuePreemptionPlugin#createTempAppForResCalculation`.
    fn contenders(&self, id: QueueId, partition: PartitionId) -> Contenders {
        let (leaf, limits) = (self.scheduler.queues[id].leaf(), self.scheduler.limits(self.cluster, id, partition));
        let limit = self.scheduler.peek_user_limit(self.cluster, id, partition, LimitKind::AllUsers);
        let mut apps: Vec<AppId> = leaf.activated().chain(leaf.waiting.apps()).collect();
        let has_fair_ordering = self.scheduler.setup.queues[id].ordering_policy != OrderingPolicy::Fifo;
        apps.sort_by_cached_key(|&app| match leaf.member(app) {
            member if has_fair_ordering && member.stage == Stage::Waiting => {
                member.rank.unmeasured(member.attempt_started)
            }
            member => member.rank,
        });
        let mut users: IndexMap<UserSlot, ContendingUser> = IndexMap::new();
        let contender = |id: AppId| {
            let (member, record) = (leaf.member(id), &self.cluster.apps[id]);
            let entry = users.entry(member.line.user);
            let user = entry.index();
            entry.or_insert_with(|| {
                let (weight, usage) = (leaf.user_of(id).weight, &leaf.user_of(id).usage[partition]);
                let name = Arc::clone(&record.submission.user);
                ContendingUser { name, used: usage.used, am_used: usage.am_used, limit: limits.weigh(limit, weight) }
            });
            let has_am = !record.awaits_am_container && member.line.am_partition == partition;
            let (usage, priority) = (&member.usage[partition], record.submission.priority.unwrap_or(0));
            let am = if has_am { member.line.am_size } else { Resource::ZERO };
            Contender { id, user, priority, used: usage.used, am, pending: usage.pending }
        };
        let apps = apps.into_iter().map(contender).collect();
        Contenders { has_fair_ordering, apps, users: users.into_values().collect() }
    }
}
