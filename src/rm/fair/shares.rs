//! The first half of an update: the snapshot of demand, and the instantaneous shares.

use super::FairScheduler;
use crate::model::fair::SchedulingPolicy;
use crate::model::ids::{AppId, QueueId};
use crate::model::resource::Resource;
use crate::queue_tree::fair_shares::{self, Member, UNLIMITED};
use crate::rm::state::Cluster;

/// What has changed since the last update.
#[derive(Default)]
pub struct Stale {
    /// Some may have ended.
    pub demands: Vec<AppId>,
    /// Since the lines were last used, which is more often.
    pub places: Vec<AppId>,
    pub shares: bool,
    pub nodes: bool,
}

impl FairScheduler {
    pub(super) fn refresh_shares(&mut self, cluster: &mut Cluster) {
        if self.stale.demands.is_empty() && !self.stale.shares {
            return;
        }
        cluster.changes.note_counters();
        while let Some(app) = self.stale.demands.pop() {
            let Some(attempt) = self.attempts.get_mut(app) else { continue };
            let demand = cluster.apps[app].used + cluster.apps[app].pending();
            self.queues[attempt.queue].wanted += demand - attempt.demand;
            attempt.demand = demand;
            attempt.demand_is_stale = false;
            self.misplace(app);
        }
        self.sum_demand(QueueId::ROOT);
        if std::mem::take(&mut self.stale.shares) {
            let is_active = |queue: QueueId| self.queues[queue].runnable > 0;
            let shares = fair_shares::shares(&self.setup, cluster.calculator.total(), &is_active);
            self.queues.iter_mut().zip(shares).for_each(|(queue, share)| queue.share = share);
        } else if !self.setup.scheduler.fair.size_based_weight {
            return;
        }
        self.queues.iter_mut().for_each(|queue| queue.outlook = None);
        (0..self.leaves.len()).for_each(|index| self.divide_leaf(self.leaves[index]));
    }

    /// Hadoop: `FSParentQueue#updateDemand`, `FSLeafQueue#updateDemand`.
    fn sum_demand(&mut self, id: QueueId) -> Resource {
        let children = 0..self.queues[id].children.len();
        let below: Resource = children.map(|index| self.sum_demand(self.queues[id].children[index])).sum();
        let queue = &mut self.queues[id];
        queue.demand = (queue.wanted + below).each_min(queue.maximum);
        queue.demand
    }

    /// Hadoop: `FSAppAttempt#getWeight`.
    pub(super) fn weight_of(&self, app: AppId) -> f32 {
        if !self.setup.scheduler.fair.size_based_weight {
            return 1.0;
        }
        (libm::log1p(self.attempts[app].demand.memory_mb() as f64) / std::f64::consts::LN_2) as f32
    }

    /// Hadoop: `FairSharePolicy#computeShares`, `FifoPolicy#computeShares`.
    fn divide_leaf(&mut self, id: QueueId) {
        let (leaf, policy) = (&self.queues[id], self.settings(id).scheduling_policy);
        let dimensions = 0..fair_shares::divided_dimensions(&self.setup, policy);
        if policy == SchedulingPolicy::Fifo {
            // An attempt that was the earliest until an older one became runnable keeps what it had.
            let earliest = leaf.running.iter().min_by_key(|&&app| self.attempts[app].start);
            if let Some(&app) = earliest {
                self.attempts[app].share = leaf.share;
            }
        } else if self.setup.scheduler.fair.size_based_weight {
            let member = |&app: &AppId| Member { weight: self.weight_of(app), minimum: 0, maximum: UNLIMITED };
            let members: Vec<Member> = leaf.running.iter().map(member).collect();
            for index in dimensions {
                for (&app, share) in leaf.running.iter().zip(fair_shares::divide(leaf.share.0[index], &members)) {
                    self.attempts[app].share.0[index] = share;
                }
            }
        } else if !leaf.running.is_empty() {
            let mut share = Resource::ZERO;
            dimensions.for_each(|i| share.0[i] = fair_shares::divide_equally(leaf.share.0[i], leaf.running.len()));
            leaf.running.iter().for_each(|&app| self.attempts[app].share = share);
        }
    }
}
