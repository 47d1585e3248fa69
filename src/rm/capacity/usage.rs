//! Keeps the queues' and users' books in step with the applications, and reads limits from them.

use super::leaf::Leaf;
use super::rank::Rank;
use super::unmet_demand::UserLimit;
use super::users::LimitKind;
use super::{CapacityScheduler, Usage};
use crate::model::error::{Result, ensure};
use crate::model::ids::{AppId, PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::rm::state::Cluster;

impl CapacityScheduler {
    /// `began` says that some key went from wanting nothing to wanting something.
    pub(super) fn follow_demand(&mut self, cluster: &mut Cluster, app: AppId, began: bool) {
        self.count_demand(cluster, app);
        let record = &cluster.apps[app];
        self.note_leaf_changed(record.queue);
        if began || record.requests.pending().is_zero() {
            self.edit_users(cluster, record.queue, |leaf| leaf.set_asking(app, began));
        }
        cluster.changes.note_books();
    }

    /// Brings the queues' pending amounts up to date with an application's requests and reservations. If only the
    /// requests have changed, the caller tells the leaf.
    pub(super) fn count_demand(&mut self, cluster: &Cluster, app: AppId) {
        let record = &cluster.apps[app];
        for partition in self.setup.partition_ids() {
            let change = self.queues[record.queue].leaf_mut().set_demand(app, partition, record.pending_in(partition));
            if !change.is_zero() {
                self.change_usage(record.queue, partition, |usage| usage.pending += change);
            }
        }
    }

    /// Adds containers and reservations to the books of an application, its user and its queues.
    /// Hadoop: `AbstractLeafQueue#allocateResource`, `AbstractLeafQueue#releaseResource`.
    pub(super) fn charge(&mut self, cluster: &Cluster, app: AppId, partition: PartitionId, change: [Resource; 2]) {
        let (queue, [used, reserved]) = (cluster.apps[app].queue, change);
        self.edit_users(cluster, queue, |leaf| leaf.charge(app, partition, change, &cluster.calculator_of(partition)));
        let held = used + reserved;
        self.change_usage(queue, partition, |usage| {
            usage.used += held;
            usage.reserved += reserved;
        });
    }

    /// Changes the books of a leaf and of each of its ancestors.
    fn change_usage(&mut self, leaf: QueueId, partition: PartitionId, change: impl Fn(&mut Usage)) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            let queue = &mut self.queues[id];
            change(&mut queue.parts[partition].usage);
            queue.last_refusal = None;
            next = queue.parent;
            if let Some(parent) = next.filter(|_| !std::mem::replace(&mut queue.has_moved, true)) {
                self.queues[parent].order.moved.push(id);
            }
        }
    }

    /// Makes a change that may leave the leaf's user limits stale, and that alters no count of applications.
    pub(super) fn edit_leaf(&mut self, cluster: &Cluster, queue: QueueId, change: impl FnOnce(&mut Leaf)) {
        self.edit_users(cluster, queue, change);
        self.note_leaf_changed(queue);
    }

    fn edit_users(&mut self, cluster: &Cluster, queue: QueueId, change: impl FnOnce(&mut Leaf)) {
        if self.queues[queue].leaf().users.would_recount() {
            self.replay_skipped_calls(cluster, queue);
        }
        let leaf = self.queues[queue].leaf_mut();
        let edits = leaf.users.edits();
        change(leaf);
        if let Some(beats) = cluster.beats.as_ref().filter(|_| leaf.users.edits() != edits) {
            leaf.calls_replayed = beats.am_turn;
        }
    }

    /// Once an offer has reached an application, its AM's heartbeats read the user limit.
    pub(super) fn visit_up_to(&mut self, cluster: &Cluster, queue: QueueId, last: Rank) {
        if self.queues[queue].leaf().has_unvisited_up_to(last) {
            self.replay_skipped_calls(cluster, queue);
            self.queues[queue].leaf_mut().visit_up_to(last);
        }
    }

    /// The limit of a user of weight 1 as it stands, changing nothing.
    pub(super) fn peek_user_limit(
        &self,
        cluster: &Cluster,
        queue: QueueId,
        partition: PartitionId,
        kind: LimitKind,
    ) -> Resource {
        let users = &self.queues[queue].leaf().users;
        users.limit(partition, kind).unwrap_or_else(|| {
            let (limits, load) = (self.limits(cluster, queue, partition), users.load(partition));
            match kind {
                LimitKind::Active => limits.user_limit(&load, 1.0),
                LimitKind::Borrowing => limits.borrowing_limit(&load),
                LimitKind::AllUsers => limits.all_users_limit(&load, users.present_weight()),
            }
        })
    }

    pub(super) fn user_limit(&self, cluster: &Cluster, queue: QueueId, partition: PartitionId) -> UserLimit {
        let unweighted = self.peek_user_limit(cluster, queue, partition, LimitKind::Active);
        UserLimit { calculator: cluster.calculator, minimum: self.setup.scheduler.minimum_allocation, unweighted }
    }

    /// The limit of a user of weight 1, which is then kept. Hadoop recomputes it on demand,
    /// and recounts the users for the AM limit only then.
    pub(super) fn consult_user_limit(
        &mut self,
        cluster: &Cluster,
        queue: QueueId,
        partition: PartitionId,
        kind: LimitKind,
    ) -> Resource {
        if let Some(limit) = self.queues[queue].leaf().users.limit(partition, kind) {
            return limit;
        }
        let limit = self.peek_user_limit(cluster, queue, partition, kind);
        self.queues[queue].leaf_mut().users.refresh(partition, kind, limit);
        limit
    }

    /// Summed over the partitions that the attempt has asked for. Zero until an offer has reached it.
    /// Hadoop: `CapacityHeadroomProvider#getHeadroom`.
    pub(super) fn headroom_of(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        let record = &cluster.apps[app];
        if !self.queues[record.queue].leaf().was_visited(app) {
            return Resource::ZERO;
        }
        let mut headroom: Resource = match record.requests.partitions() {
            [] => self.headroom_in(cluster, app, PartitionId::UNLABELLED),
            asked => asked.iter().map(|&partition| self.headroom_in(cluster, app, partition)).sum(),
        };
        // The other resources can be negative.
        headroom.0[0] = headroom.memory_mb().max(0);
        headroom
    }

    fn headroom_in(&mut self, cluster: &Cluster, app: AppId, partition: PartitionId) -> Resource {
        let (record, id) = (&cluster.apps[app], cluster.apps[app].queue);
        let limit = self.consult_user_limit(cluster, id, partition, LimitKind::Active);
        let (limits, part, leaf) =
            (self.limits(cluster, id, partition), &self.queues[id].parts[partition], self.queues[id].leaf());
        let user = leaf.user_of(app);
        let mut user_room = limits.weigh(limit, user.weight) - user.usage[partition].used;
        if let Some(cap) = record.cap_mb {
            user_room.0[0] = user_room.memory_mb().min(cap - record.used.memory_mb());
        }
        let reach = if partition == PartitionId::UNLABELLED { leaf.reach } else { part.share.maximum };
        let free = cluster.partition_totals[partition] - self.queues[QueueId::ROOT].parts[partition].usage.used;
        limits.headroom(user_room, reach - part.usage.used, free)
    }

    pub(super) fn recount(&self, cluster: &Cluster) -> Result<()> {
        let mut counted = vec![vec![Usage::default(); self.setup.partitions.len()]; self.queues.len()];
        let mut add = |leaf: QueueId, partition: PartitionId, change: &dyn Fn(&mut Usage)| {
            self.setup.up_from(leaf).for_each(|queue| change(&mut counted[queue][partition]));
        };
        for record in cluster.containers.values().filter(|record| !record.killed) {
            add(record.queue, cluster.nodes[record.grant.node].partition, &|usage| usage.used += record.grant.size);
        }
        for (node, reservation) in cluster.nodes.iter().filter_map(|node| Some((node, node.reservation?))) {
            let (queue, size) = (cluster.apps[reservation.app].queue, reservation.size);
            add(queue, node.partition, &|usage| {
                (usage.used, usage.reserved) = (usage.used + size, usage.reserved + size)
            });
        }
        for (_, app) in cluster.apps.iter() {
            for &partition in app.requests.partitions() {
                add(app.queue, partition, &|usage| usage.pending += app.pending_in(partition));
            }
        }
        for ((queue, settings), counted) in self.queues.iter().zip(&self.setup.queues).zip(counted) {
            let (path, booked) = (&settings.path, queue.parts.iter().map(|part| part.usage).collect::<Vec<Usage>>());
            ensure!(booked == counted, "{path} has {counted:?}, but its books say {booked:?}");
            queue.leaf.iter().try_for_each(|leaf| leaf.audit(&cluster.apps))?;
        }
        let occupied = self.setup.queue_ids().filter(|&id| id == QueueId::ROOT || self.queues[id].applications > 0);
        ensure!(occupied.eq(self.occupied_queues()), "the queues with applications are not those that are listed");
        for partition in self.setup.partition_ids() {
            for (queue, share) in self.queues.iter().zip(self.current_shares(partition)) {
                let booked = queue.parts[partition].share;
                ensure!(queue.applications == 0 || booked == share, "a queue has {booked:?}, and is due {share:?}");
            }
        }
        Ok(())
    }
}
