//! Runs the preemption monitor on the scheduler's books, and carries out what it decides.

use super::CapacityScheduler;
use super::users::LimitKind;
use crate::model::error::Result;
use crate::model::ids::{ContainerId, NodeId};
use crate::model::protocol::{Grant, KillCause, follow};
use crate::rm::policy::{HoldingId, Treatment, VictimPolicy};
use crate::rm::scheduler::Scheduler;
use crate::rm::state::Cluster;

impl CapacityScheduler {
    /// Returns whether the next round could do something even if the books do not change.
    pub(super) fn preemption_round(&mut self, cluster: &mut Cluster, policy: &mut dyn VictimPolicy) -> Result<bool> {
        self.prepare_round(cluster);
        let mut monitor = self.monitor.take().expect("one round at a time");
        let outcome = monitor.round(cluster.now, &self.monitor_input(cluster), policy, &cluster.order);
        let is_busy = monitor.is_busy();
        self.monitor = Some(monitor);
        let mut outcome = outcome?;
        if let Some(notes) = &mut self.notes {
            notes.note_round(&outcome.queues);
        }

        cluster.decisions.extend(outcome.held_back);
        for (partition, leaf) in outcome.consulted {
            self.consult_user_limit(cluster, leaf, partition, LimitKind::AllUsers);
        }
        for &(from, to) in &outcome.moves {
            cluster.move_reservation(from, to);
        }
        let mut cancelled = Vec::new();
        for victim in outcome.warned {
            match victim.holding {
                // Two selectors can come to the same one.
                HoldingId::Reservation(node) if cancelled.contains(&node) => {}
                HoldingId::Reservation(node) => {
                    let moved = outcome.moves.iter().find(|(from, _)| from.0 == node);
                    let now_on = moved.map_or(NodeId(node), |&(_, to)| to);
                    if victim.treatment == Treatment::Delayed && self.setup.preemption.selectors.lazy {
                        self.flag_reservation(cluster, now_on);
                    } else {
                        self.cancel_reservation(cluster, now_on);
                    }
                    cancelled.push(node);
                }
                HoldingId::Container(container) => cluster.warn(container, victim.reason, victim.wait),
            }
        }
        follow(&cluster.order.kills, &mut outcome.killed, |&container| container);
        for container in outcome.killed {
            if self.setup.preemption.selectors.lazy {
                self.flag(cluster, container);
            } else if cluster.containers[&container].was_reserved && outcome.recalled.contains(&container) {
                self.recall_reservation_instead(cluster, container);
            } else {
                self.kill(cluster, container, KillCause::Preempted);
            }
        }
        Ok(is_busy)
    }

    /// Brings up to date what Hadoop's monitor refreshes by looking at it.
    fn prepare_round(&mut self, cluster: &Cluster) {
        for id in self.occupied_queues() {
            let Some(leaf) = &self.queues[id].leaf else { continue };
            if leaf.has_activated() {
                for partition in self.setup.partition_ids() {
                    self.consult_user_limit(cluster, id, partition, LimitKind::Active);
                    let limit = self.user_limit(cluster, id, partition);
                    self.queues[id].leaf_mut().users.tidy_demand(partition, &limit);
                }
            }
            if !self.setup.queues[id].disable_preemption {
                self.queues[id].leaf_mut().rerank(&cluster.apps);
            }
        }
    }

    /// Hadoop remembers a borrowed container that was once reserved as that reservation. So it cancels a reservation
    /// like it on the node, if there is one, and the container lives on.
    fn recall_reservation_instead(&mut self, cluster: &mut Cluster, container: ContainerId) {
        let Grant { app, node, key, .. } = cluster.containers[&container].grant;
        if cluster.nodes[node].reservation.is_some_and(|other| (other.app, other.key) == (app, key)) {
            self.cancel_reservation(cluster, node);
        }
    }

    fn flag_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        let (reservation, partition) =
            (cluster.nodes[node].reservation.expect("a reserved node"), cluster.nodes[node].partition);
        let leaf = cluster.apps[reservation.app].queue;
        if !self.setup.queues[leaf].is_dynamic {
            self.killable_reservations.insert((reservation.app, reservation.sequence));
            self.up_from(leaf, |queue| queue.parts[partition].killable += reservation.size);
            cluster.changes.note_books();
        }
    }

    /// Hadoop keeps no account of what is killable in a dynamic queue, and counts again what is flagged again.
    /// Hadoop: `CapacityScheduler#markContainerForKillable`.
    fn flag(&mut self, cluster: &mut Cluster, container: ContainerId) {
        cluster.make_killable(container);
        let record = &cluster.containers[&container];
        if !self.setup.queues[record.queue].is_dynamic {
            let partition = cluster.nodes[record.grant.node].partition;
            self.killable.insert(container, (record.grant.app, record.sequence));
            self.up_from(record.queue, |queue| queue.parts[partition].killable += record.grant.size);
        }
    }
}
