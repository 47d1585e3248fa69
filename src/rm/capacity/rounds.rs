//! Runs the preemption monitor on the scheduler's books, and carries out what it decides.

use super::CapacityScheduler;
use super::users::LimitKind;
use crate::model::error::Result;
use crate::model::ids::{ContainerId, NodeId};
use crate::model::protocol::{Decision, Grant, KillCause, follow};
use crate::rm::cluster::Cluster;
use crate::rm::preemption::view::{HoldingId, Treatment, VictimPolicy};
use crate::rm::scheduler::Scheduler;
use std::sync::Arc;

impl CapacityScheduler {
    pub(super) fn preemption_round(&mut self, cluster: &mut Cluster, policy: &mut dyn VictimPolicy) -> Result<()> {
        self.prepare_round(cluster);
        let mut monitor = self.monitor.take().expect("one round at a time");
        let outcome = monitor.round(cluster.now, &self.books(cluster), policy, &cluster.order);
        cluster.wakeups.hints.monitor_matters = monitor.is_busy();
        self.monitor = Some(monitor);
        let mut outcome = outcome?;
        self.notes.iter_mut().for_each(|notes| notes.note_round(&outcome.queues));

        cluster.decisions.extend(outcome.damper_changed.map(Decision::HeldBack));
        for (partition, leaf) in outcome.consulted {
            self.consult_user_limit(cluster, leaf, partition, LimitKind::AllUsers);
        }
        outcome.moves.iter().for_each(|&(from, to)| cluster.move_reservation(from, to));
        let mut cancelled = Vec::new();
        for victim in outcome.warned {
            match victim.holding {
                // Two selectors can come to the same one.
                HoldingId::Reservation(node) if cancelled.contains(&node) => {}
                HoldingId::Reservation(node) => {
                    let moved = outcome.moves.iter().find(|(from, _)| from.0 == node);
                    let now_on = moved.map_or(NodeId(node), |&(_, to)| to);
                    match victim.treatment == Treatment::Delayed && self.setup.preemption.selectors.lazy {
                        true => self.flag_reservation(cluster, now_on),
                        false => self.cancel_reservation(cluster, now_on),
                    }
                    cancelled.push(node);
                }
                HoldingId::Container(container) => cluster.warn(container, victim.reason, victim.wait),
            }
        }
        follow(&cluster.order.kills, &mut outcome.killed, |&container| container);
        for container in outcome.killed {
            match self.setup.preemption.selectors.lazy {
                true => self.flag(cluster, container),
                false if cluster.containers[&container].was_reserved && outcome.recalled.contains(&container) => {
                    self.miss(cluster, container)
                }
                false => self.kill(cluster, container, KillCause::Preempted),
            }
        }
        Ok(())
    }

    /// Brings up to date what Hadoop's monitor refreshes by looking at it.
    fn prepare_round(&mut self, cluster: &Cluster) {
        let setup = Arc::clone(&self.setup);
        for id in setup.leaves() {
            if self.queues[id].leaf().has_activated() {
                for partition in setup.partition_ids() {
                    self.consult_user_limit(cluster, id, partition, LimitKind::Active);
                }
            }
            if !setup.queues[id].disable_preemption {
                self.queues[id].leaf_mut().rerank(&cluster.apps);
            }
        }
    }

    /// Hadoop remembers such a loan as the reservation that it began as. It cancels that, if there is one like it on
    /// the node, and the container lives on.
    fn miss(&mut self, cluster: &mut Cluster, container: ContainerId) {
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
            cluster.wakeups.books_changed();
        }
    }

    /// Hadoop keeps no account of what is killable in a dynamic queue, and counts again what is flagged again.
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
