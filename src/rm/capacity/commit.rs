//! The last check of what an offer found, and carrying it out.

use super::CapacityScheduler;
use super::allocator::{Allocator, Offer, Proposal};
use crate::model::ids::{ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::KillCause;
use crate::model::resource::Resource;
use crate::rm::scheduler::Scheduler;
use crate::rm::state::{Cluster, Offered, Placement, Reservation};
use std::sync::Arc;

impl CapacityScheduler {
    /// Carries out a proposal, unless it would pass the user's limit or a queue's maximum. Says if it did.
    /// Hadoop: `CapacityScheduler#tryCommit`.
    pub(super) fn commit(&mut self, cluster: &mut Cluster, offer: &Offer, proposal: Proposal) -> bool {
        let Proposal { placement: placement @ Placement { app, size, .. }, reserves, gives_up, .. } = proposal;
        let (id, partition) = (cluster.apps[app].queue, offer.partition);
        let Some(victims) = self.last_check(cluster, offer, proposal) else {
            if let Some(notes) = &mut self.notes {
                notes.note_block(cluster, offer, app, None);
            }
            return false;
        };
        self.kill_for(cluster, id, victims);
        if let Some(node) = gives_up {
            self.cancel_reservation(cluster, node);
        }
        if reserves {
            cluster.reserve(placement);
            self.charge(cluster, app, partition, [Resource::ZERO, size]);
        } else {
            cluster.allocate(placement, None);
            self.charge(cluster, app, partition, [size, Resource::ZERO]);
        }
        self.follow_demand(cluster, app, false);
        if !self.killable.is_empty() {
            for parent in Arc::clone(&self.setup).up_from(id).skip(1) {
                self.enforce_maximum(cluster, parent, partition);
            }
        }
        true
    }

    /// Returns the containers to kill for a proposal that passes.
    /// Hadoop: `AbstractLeafQueue#accept`, `AbstractCSQueue#accept`.
    pub(super) fn last_check(&self, cluster: &Cluster, offer: &Offer, proposal: Proposal) -> Option<Vec<ContainerId>> {
        let Proposal { placement: Placement { app, node, size, .. }, gives_up, kills, .. } = proposal;
        let (calculator, id, partition) = (cluster.calculator, cluster.apps[app].queue, offer.partition);
        let (victims, killed) = victims(cluster, node, kills)?;
        let released =
            killed + gives_up.and_then(|node| cluster.nodes[node].reservation).map_or(Resource::ZERO, |r| r.size);
        let within_maximum = self.setup.up_from(id).map(|queue| &self.queues[queue].parts[partition]).all(|part| {
            let maximum = if offer.is_loan { cluster.partition_totals[partition] } else { part.share.maximum };
            calculator.fits(part.usage.used + size - released, maximum)
        });
        let user = self.queues[id].leaf().user_of(app);
        let limit = self.peek_user_limit(cluster, id, partition, offer.limit_kind());
        let limit = self.weigh(cluster, limit, user.weight);
        (within_maximum && !calculator.above(user.usage[partition].used - released, limit)).then_some(victims)
    }

    /// Hadoop counts on the space of the leaf's own victims too, but leaves them running.
    /// Hadoop: `AbstractLeafQueue#internalReleaseContainer`.
    fn kill_for(&mut self, cluster: &mut Cluster, leaf: QueueId, victims: Vec<ContainerId>) {
        for victim in victims {
            if cluster.containers[&victim].queue != leaf {
                self.kill(cluster, victim, KillCause::Preempted);
            }
        }
    }

    /// A parent that grew on the strength of its killable containers now kills them, oldest application first.
    /// Hadoop: `AbstractParentQueue#killContainersToEnforceMaxQueueCapacity`.
    fn enforce_maximum(&mut self, cluster: &mut Cluster, parent: QueueId, partition: PartitionId) {
        let is_over = |scheduler: &CapacityScheduler, cluster: &Cluster| {
            let part = &scheduler.queues[parent].parts[partition];
            cluster.calculator_of(partition).above(part.usage.used, part.share.maximum)
        };
        let part = &self.queues[parent].parts[partition];
        if !cluster.calculator.above(part.usage.used, part.share.maximum) {
            return;
        }
        let mut victims: Vec<ContainerId> = self.killable.keys().copied().collect();
        victims.retain(|victim| {
            let record = &cluster.containers[victim];
            cluster.nodes[record.grant.node].partition == partition
                && self.setup.up_from(record.queue).any(|queue| queue == parent)
        });
        victims.sort_by_key(|victim| self.killable[victim]);
        for victim in victims {
            if is_over(self, cluster) {
                self.kill(cluster, victim, KillCause::Preempted);
            }
        }
    }

    /// A reserved node serves its reservation and nothing else, past every queue and user limit.
    /// Hadoop: `CapacityScheduler#allocateFromReservedContainer`.
    pub(super) fn retry_reservation(
        &mut self,
        cluster: &mut Cluster,
        node: NodeId,
        reservation: Reservation,
    ) -> Offered {
        let Reservation { app, key, size, sequence, .. } = reservation;
        if cluster.apps[app].requests.key_mut(key).demand() == 0 || !cluster.may_go(app, key, node) {
            self.cancel_reservation(cluster, node);
            return Offered::Inconclusive;
        }
        let (id, partition) = (cluster.apps[app].queue, cluster.nodes[node].partition);
        let (may_kill, version) = (self.may_kill(cluster, id, partition), cluster.changes.version());
        let retried = Allocator::new(&self.setup, cluster, node, app, may_kill).retry(key);
        if cluster.changes.version() != version {
            self.note_leaf_changed(id);
        }
        let Some((placement, kills)) = retried else { return Self::reservation_waits(cluster) };
        if let Some(victims) = room_for_reservation(cluster, node, kills) {
            self.kill_for(cluster, id, victims);
            cluster.unreserve(node);
            cluster.allocate(Placement { size, ..placement }, Some(sequence));
            if self.killable_reservations.remove(&(app, sequence)) {
                self.killable.insert(cluster.apps[app].live.get(key, sequence), (app, sequence));
            }
            self.charge(cluster, app, partition, [size, Resource::ZERO - size]);
            self.follow_demand(cluster, app, false);
        }
        Offered::Inconclusive
    }
}

/// The containers to kill so that the node's reservation fits, if this many kills are enough.
///
/// The container was sized when it was reserved, even if the entry that it now answers has another size. Hadoop tests
/// only the entry's size and may overfill the node; here the reservation waits for room.
pub(super) fn room_for_reservation(cluster: &Cluster, node: NodeId, kills: usize) -> Option<Vec<ContainerId>> {
    let size = cluster.nodes[node].reservation?.size;
    let (victims, killed) = victims(cluster, node, kills)?;
    cluster.calculator.fits(size, cluster.nodes[node].free + killed).then_some(victims)
}

/// The node's first killable containers and their size. `None` if one is dead already, which fails the proposal.
fn victims(cluster: &Cluster, node: NodeId, count: usize) -> Option<(Vec<ContainerId>, Resource)> {
    if count == 0 {
        return Some((Vec::new(), Resource::ZERO));
    }
    let (victims, sizes): (Vec<ContainerId>, Vec<Resource>) =
        cluster.nodes[node].killable_in(&cluster.order).into_iter().take(count).unzip();
    let are_live = victims.iter().all(|&victim| cluster.live_container(victim).is_some());
    are_live.then(|| (victims, sizes.into_iter().sum()))
}
