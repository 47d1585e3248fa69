//! What the AMs' skipped heartbeats would have done to a leaf.
//!
//! Hadoop refreshes a stale user limit when an AM next reads its headroom, and recounts the users for the AM limit only
//! then. Rather than have such a heartbeat delivered, the leaf asks the AMs' clocks whether there has been one, just
//! before a change that could tell.

use super::CapacityScheduler;
use super::users::LimitKind;
use crate::model::ids::{AppId, ByPartition, PartitionId, QueueId};
use crate::rm::state::Cluster;

impl CapacityScheduler {
    /// Refreshes the limits that an AM has read since they were last known to be stale.
    pub(super) fn replay_skipped_calls(&mut self, cluster: &Cluster, id: QueueId) {
        let Some(beats) = &cluster.beats else { return };
        let since = std::mem::replace(&mut self.queues[id].leaf_mut().calls_replayed, beats.am_turn);
        if since == beats.am_turn {
            return;
        }
        for partition in self.setup.partition_ids() {
            let leaf = self.queues[id].leaf();
            let has_read = |app: AppId| {
                beats.has_called_since(app, since)
                    && leaf.was_visited(app)
                    && leaf.member(app).reads_limit_of(partition)
            };
            if leaf.users.limit(partition, LimitKind::Active).is_none() && leaf.activated().any(has_read) {
                self.consult_user_limit(cluster, id, partition, LimitKind::Active);
            }
        }
    }

    /// From now on the application's AM reads the limits of all the partitions that it has asked for.
    pub(super) fn follow_partitions(&mut self, cluster: &Cluster, app: AppId) {
        let (queue, asked) = (cluster.apps[app].queue, cluster.apps[app].requests.partitions());
        if self.queues[queue].leaf().member(app).partitions[..] != *asked {
            self.replay_skipped_calls(cluster, queue);
            self.queues[queue].leaf_mut().member_mut(app).partitions = ByPartition::<PartitionId>::from_slice(asked);
        }
    }
}
