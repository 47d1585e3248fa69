//! The AM limits: which waiting applications may start.

use super::CapacityScheduler;
use crate::model::ids::QueueId;
use crate::model::protocol::Decision;
use crate::rm::cluster::Cluster;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl CapacityScheduler {
    /// Activates, in order, each waiting application whose AM fits its queue's and its user's limit.
    pub(super) fn activate(&mut self, cluster: &mut Cluster, queue: QueueId) {
        let (limits, calculator) = (self.limits(cluster, queue), cluster.calculator);
        let leaf = self.queues[queue].leaf_mut();
        let am_limit = limits.am_limit(leaf.reach);
        let user_am_limit = limits.user_am_limit(am_limit, leaf.users.sharing_am_limit());

        // Usage only grows during a pass, so a line whose first application fails is done.
        let mut lines: BinaryHeap<_> = leaf.lines().map(Reverse).collect();
        while let Some(Reverse((rank, line @ (user, am_size)))) = lines.pop() {
            let fits = calculator.fits(leaf.am_used + am_size, am_limit)
                && calculator.fits(leaf.users[user].am_used + am_size, user_am_limit);
            if fits || !calculator.any_positive(leaf.am_used) {
                lines.extend(leaf.activate(rank, line).map(|next| Reverse((next, line))));
                cluster.decisions.push(Decision::Activated { app: rank.app });
                cluster.wakeups.books_changed();
            }
        }
    }
}
