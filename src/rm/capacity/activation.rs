//! The AM limits: which waiting applications may start.

use super::CapacityScheduler;
use super::limits::Limits;
use super::waiting::Line;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::protocol::Decision;
use crate::model::resource::Resource;
use crate::rm::diagnostics::{Obstacle, Sum};
use crate::rm::scheduler::Scheduler;
use crate::rm::state::Cluster;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl CapacityScheduler {
    /// Activates, in order, each waiting application whose AM fits its queue's and its user's limit.
    /// Hadoop: `AbstractLeafQueue#activateApplications`.
    pub(super) fn activate(&mut self, cluster: &mut Cluster, queue: QueueId) {
        self.replay_skipped_calls(cluster, queue);
        self.follow_own_ranks(cluster);
        let calculator = cluster.calculator;
        // Hadoop works out a user's limit once in a pass, with the weight of the first user to need it.
        let mut user_am_limits = vec![None; self.setup.partitions.len()];

        if let Some(notes) = &mut self.notes {
            notes.begin_activation(queue);
        }

        // Usage only grows during a pass. So a line whose first application fails is done, and if it is the queue's
        // limit that it fails, so are all the lines with that shape of AM.
        let mut lines: BinaryHeap<_> = self.queues[queue].leaf().waiting.firsts().map(Reverse).collect();
        while let Some(Reverse((rank, line @ Line { user, am_size, am_partition }))) = lines.pop() {
            let limits = Limits { calculator, ..self.limits(cluster, queue, am_partition) };
            let leaf = self.queues[queue].leaf_mut();
            let (am_used, user) = (leaf.am_used[am_partition], &leaf.users[user]);
            let reach = if am_partition == PartitionId::UNLABELLED { leaf.reach } else { Resource::ZERO };
            let am_limit = limits.am_limit(reach);
            let is_exempt = !calculator.any_positive(am_used);
            if !is_exempt && !calculator.fits(am_used + am_size, am_limit) {
                if let Some(notes) = &mut self.notes {
                    let sum = Sum { used: am_used, asked: am_size, limit: am_limit };
                    let (partition, whole) = (am_partition, limits.guaranteed);
                    notes.turn_away_shape(queue, line.am_shape(), Obstacle::AmLimit { queue, partition, sum, whole });
                }
                continue;
            }
            let user_am_limit = *user_am_limits[am_partition]
                .get_or_insert_with(|| limits.user_am_limit(am_limit, leaf.users.sharing_am_limit(), user.weight));
            if is_exempt || calculator.fits(user.usage[am_partition].am_used + am_size, user_am_limit) {
                leaf.activate(rank, line);
                cluster.decisions.push(Decision::Activated { app: rank.app });
                cluster.changes.note_books();
                self.note_leaf_changed(queue);
            } else if let Some(notes) = &mut self.notes {
                let sum = Sum { used: user.usage[am_partition].am_used, asked: am_size, limit: user_am_limit };
                notes.turn_away(queue, line, Obstacle::UserAmLimit { queue, partition: am_partition, sum });
            } else if !calculator.fits(am_size, user_am_limit) {
                continue;
            }
            lines.extend(self.queues[queue].leaf().waiting.head_after(line.am_shape(), rank).map(Reverse));
        }
    }
}
