//! The queues that exist, and what each is guaranteed as the cluster and the tree change.
//!
//! Hadoop refreshes every queue below a change. Here a queue without applications is passed over, and catches up when
//! one is submitted to it, so a change costs nothing for the idle queues. No decision can tell the difference.

use super::leaf::Leaf;
use super::limits::{self, Limits};
use super::rank::Rank;
use super::users::LimitKind;
use super::{CapacityScheduler, Part, Queue};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::queue_tree::shares::{self, Family, QueueShare};
use crate::rm::state::Cluster;

/// What a queue's latest refresh has left for its children.
#[derive(Default)]
pub(super) struct Refresh {
    /// Counts the refreshes of all queues from 1. A child with a lower number than its parent's has yet to catch up.
    number: u64,
    /// By partition.
    pub families: Vec<Family>,
    spare: Resource,
}

impl Queue {
    pub(super) fn new(setup: &Setup, id: QueueId) -> Queue {
        let (settings, partitions) = (&setup.queues[id], setup.partitions.len());
        Queue {
            parent: settings.parent,
            parts: smallvec::smallvec![Part::default(); partitions],
            children: shares::configured_children(setup, id),
            leaf: settings.is_leaf().then(|| Box::new(Leaf::new(settings, partitions))),
            ..Queue::default()
        }
    }

    /// The books of the declared queues.
    pub(super) fn all(setup: &Setup) -> Vec<Queue> {
        let mut queues: Vec<Queue> = setup.queue_ids().map(|id| Queue::new(setup, id)).collect();
        for parent in setup.queue_ids() {
            for (seniority, child) in queues[parent].children.clone().into_iter().enumerate() {
                queues[child].seniority = seniority;
            }
        }
        queues
    }
}

impl CapacityScheduler {
    /// Opens the books of a leaf that placement has just added, and of any parents that came with it.
    pub(super) fn make_books_for(&mut self, leaf: QueueId) {
        let new = self.setup.queue_ids().skip(self.queues.len());
        self.queues.extend(new.map(|id| Queue::new(&self.setup, id)));
        if !self.exists(leaf) {
            self.queues[leaf] = Queue::new(&self.setup, leaf);
            self.tree_version += 1;
        }
    }

    pub(super) fn exists(&self, queue: QueueId) -> bool {
        !self.setup.queues[queue].is_dynamic || self.queues[queue].created.is_some()
    }

    /// Creates the queue, and first any ancestor that does not exist. Leaves the queue up to date in any case.
    /// Hadoop: `CapacitySchedulerQueueManager#createQueue`.
    pub(super) fn create(&mut self, cluster: &mut Cluster, queue: QueueId) {
        if let Some(parent) = self.setup.queues[queue].parent.filter(|_| !self.exists(queue)) {
            self.create(cluster, parent);
            self.created.push(queue);
            // The books of a parent may have been opened while its id was still unused.
            self.queues[queue].parent = Some(parent);
            self.queues[queue].created = Some(self.created.len() as u32);
            self.queues[queue].seniority = self.queues[parent].children.len();
            self.queues[parent].children.push(queue);
            for (family, &share) in
                self.queues[parent].refresh.families.iter_mut().zip(&self.setup.queues[queue].shares)
            {
                family.add(share);
            }
            let grandparent = self.setup.queues[parent].parent.filter(|_| !self.setup.scheduler.legacy_queue_mode);
            self.refresh_from(cluster, grandparent.unwrap_or(parent));
        }
        self.catch_up(cluster, queue);
    }

    fn catch_up(&mut self, cluster: &mut Cluster, id: QueueId) {
        match self.setup.queues[id].parent {
            Some(parent) => {
                self.catch_up(cluster, parent);
                if self.queues[id].refresh.number < self.queues[parent].refresh.number {
                    self.refresh_child(cluster, parent, id);
                }
            }
            None if self.queues[id].refresh.number == 0 => self.refresh_from(cluster, id),
            None => {}
        }
    }

    /// An application has entered the leaf, which is up to date, or has left it.
    pub(super) fn count_application(&mut self, leaf: QueueId, change: i32) {
        for id in self.setup.up_from(leaf) {
            let queue = &mut self.queues[id];
            let was_occupied = queue.applications > 0;
            queue.applications = queue.applications.saturating_add_signed(change);
            queue.last_refusal = None;
            let (is_occupied, seniority) = (queue.applications > 0, queue.seniority);
            if let Some(parent) = self.setup.queues[id].parent.filter(|_| is_occupied != was_occupied) {
                let occupied = &mut self.queues[parent].occupied_children;
                if is_occupied {
                    occupied.insert(seniority, id);
                } else {
                    occupied.remove(&seniority);
                }
            }
        }
    }

    /// The root, and the queues that have an application in or below them, in order.
    pub(super) fn occupied_queues(&self) -> Vec<QueueId> {
        let (mut occupied, mut next) = (vec![QueueId::ROOT], 0);
        while let Some(&id) = occupied.get(next) {
            occupied.extend(self.queues[id].occupied_children.values());
            next += 1;
        }
        occupied.sort_unstable();
        occupied
    }

    /// Every queue's share as it stands, which an idle queue's books may not have.
    pub(super) fn current_shares(&self, partition: PartitionId) -> Vec<QueueShare> {
        let total = self.queues[QueueId::ROOT].parts[partition].share.guaranteed;
        shares::shares(&self.setup, partition, total, &self.created)
    }

    /// Works out the shares below `top` again, and lets the leaves act on them.
    pub(super) fn refresh_from(&mut self, cluster: &mut Cluster, top: QueueId) {
        for (partition, &total) in self.setup.partition_ids().zip(&cluster.partition_totals) {
            self.queues[QueueId::ROOT].parts[partition].share = shares::share_of_root(&self.setup, partition, total);
        }
        self.tree_version += 1;
        self.refresh(cluster, top, cluster.calculator.total());
        self.note_leaf_changed(top);
        cluster.changes.note_books();
    }

    fn refresh_child(&mut self, cluster: &mut Cluster, parent: QueueId, id: QueueId) {
        for partition in self.setup.partition_ids() {
            let share = self.queues[parent].refresh.families[partition].share(self.queues[id].seniority);
            self.queues[id].parts[partition].share = share;
        }
        let limit = self.limit_for_child(cluster, PartitionId::UNLABELLED, self.queues[parent].refresh.spare, id);
        self.refresh(cluster, id, limit);
    }

    fn refresh(&mut self, cluster: &mut Cluster, id: QueueId, limit: Resource) {
        self.refreshes += 1;
        let queue = &mut self.queues[id];
        queue.refresh.number = self.refreshes;
        queue.order.holds_for = None;
        queue.last_refusal = None;
        if queue.leaf.is_some() {
            self.refresh_leaf(cluster, id, limit)
        } else {
            self.refresh_parent(cluster, id, limit)
        }
    }

    /// Hadoop: `AbstractParentQueue#updateClusterResource`.
    fn refresh_parent(&mut self, cluster: &mut Cluster, id: QueueId, limit: Resource) {
        let (queue, unlabelled) = (&self.queues[id], PartitionId::UNLABELLED);
        let spare = self.spare(cluster, unlabelled, id, self.limit_of_parent(cluster, &queue.parts[unlabelled], limit));
        let mut kept = std::mem::take(&mut self.queues[id].refresh.families).into_iter();
        let family = |partition: PartitionId| {
            let (queue, total) = (&self.queues[id], cluster.partition_totals[partition]);
            let share = queue.parts[partition].share;
            let kept = kept.next().filter(|family| family.divides(share, total));
            kept.unwrap_or_else(|| Family::new(&self.setup, (id, share), &queue.children, (partition, total)))
        };
        self.queues[id].refresh.families = self.setup.partition_ids().map(family).collect();
        self.queues[id].refresh.spare = spare;
        for child in self.queues[id].occupied_children.values().copied().collect::<Vec<QueueId>>() {
            self.refresh_child(cluster, id, child);
        }
    }

    /// Hadoop: `AbstractLeafQueue#updateClusterResource`.
    fn refresh_leaf(&mut self, cluster: &mut Cluster, id: QueueId, limit: Resource) {
        self.queues[id].leaf_mut().reach = self.reach(cluster, id, limit);
        self.replay_skipped_calls(cluster, id);
        for partition in self.setup.partition_ids() {
            self.edit_leaf(cluster, id, |leaf| leaf.users.recount_shares(partition, &cluster.calculator_of(partition)));
        }
        self.activate(cluster, id);
        if self.queues[id].leaf().has_activated() {
            self.consult_user_limit(cluster, id, PartitionId::UNLABELLED, LimitKind::Active);
            self.visit_up_to(cluster, id, Rank::LAST);
        }
    }

    /// What a parent that may grow to `bound` has left for a child.
    #[inline]
    pub(super) fn spare(&self, cluster: &Cluster, partition: PartitionId, id: QueueId, bound: Resource) -> Resource {
        let part = &self.queues[id].parts[partition];
        cluster.calculator.build(|i| bound.0[i] - part.usage.used.0[i] + part.killable.0[i])
    }

    /// What a child may grow to with what its parent has left. Hadoop: `AbstractParentQueue#getResourceLimitsOfChild`.
    #[inline]
    pub(super) fn limit_for_child(
        &self,
        cluster: &Cluster,
        partition: PartitionId,
        spare: Resource,
        child: QueueId,
    ) -> Resource {
        let (calculator, minimum) = (&cluster.calculator, self.setup.scheduler.minimum_allocation);
        let part = &self.queues[child].parts[partition];
        let mut limit = spare + part.usage.used;
        if self.setup.hadoop == Release::V3_3 {
            limit = calculator.min(limit, calculator.round_down(part.share.maximum, minimum));
        }
        calculator.round_down(limit, minimum)
    }

    /// The most that a parent shares among its children. Hadoop 3.3 has applied its maximum one level up.
    #[inline]
    pub(super) fn limit_of_parent(&self, cluster: &Cluster, part: &Part, limit: Resource) -> Resource {
        if self.setup.hadoop == Release::V3_3 { limit } else { cluster.calculator.min(limit, part.share.maximum) }
    }

    /// Hadoop keeps one reach for a leaf, whichever partition the limit came down for.
    #[inline]
    pub(super) fn reach(&self, cluster: &Cluster, leaf: QueueId, passed_down: Resource) -> Resource {
        let maximum = self.queues[leaf].parts[PartitionId::UNLABELLED].share.maximum;
        limits::reach(&cluster.calculator, self.setup.scheduler.minimum_allocation, maximum, passed_down)
    }

    /// The user limit of a user of this weight.
    #[inline]
    pub(super) fn weigh(&self, cluster: &Cluster, limit: Resource, weight: f32) -> Resource {
        limits::weigh(&cluster.calculator, self.setup.scheduler.minimum_allocation, limit, weight)
    }

    pub(super) fn limits(&self, cluster: &Cluster, queue: QueueId, partition: PartitionId) -> Limits {
        let (settings, share) = (&self.setup.queues[queue], &self.queues[queue].parts[partition].share);
        Limits::new(&self.setup, settings, partition, cluster.calculator_of(partition), share)
    }

    /// Calls `change` on the queue and each of its ancestors.
    pub(super) fn up_from(&mut self, queue: QueueId, change: impl Fn(&mut Queue)) {
        for id in self.setup.up_from(queue) {
            change(&mut self.queues[id]);
            self.queues[id].last_refusal = None;
        }
    }
}
