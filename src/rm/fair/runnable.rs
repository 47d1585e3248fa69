//! `maxRunningApps`: which attempts may be served at all.

use super::FairScheduler;
use crate::model::ids::{AppId, QueueId};
use crate::model::protocol::{Decision, follow};
use crate::rm::diagnostics::AppLimit;
use crate::rm::state::Cluster;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Admission {
    runnable_by_user: FxHashMap<Arc<str>, u32>,
    /// Attempts that are not runnable, oldest first.
    held: Vec<AppId>,
}

impl FairScheduler {
    /// Hadoop: `MaxRunningAppsEnforcer#canAppBeRunnable`.
    pub(super) fn limit_reached(&self, user: &str, leaf: QueueId) -> Option<AppLimit> {
        let of_queue = |id| AppLimit::reached(Some(id), self.queues[id].runnable, self.settings(id).max_running_apps);
        self.setup.up_from(leaf).find_map(of_queue).or_else(|| {
            let most = self.setup.running_apps_of(user)?;
            AppLimit::reached(None, self.admission.runnable_by_user.get(user).copied().unwrap_or(0), Some(most))
        })
    }

    fn is_at_limit(&self, user: &str, leaf: QueueId) -> bool {
        self.limit_reached(user, leaf).is_some()
    }

    fn try_to_run(&mut self, cluster: &mut Cluster, app: AppId) -> bool {
        let (user, queue) = (&cluster.apps[app].submission.user, cluster.apps[app].queue);
        if self.is_at_limit(user, queue) {
            return false;
        }
        *self.admission.runnable_by_user.entry(Arc::clone(user)).or_default() += 1;
        self.up_from(queue, |queue| queue.runnable += 1);
        self.queues[queue].running.push(app);
        self.attempts[app].is_runnable = true;
        self.stale.shares = true;
        self.touch(app);
        cluster.decisions.push(Decision::Activated { app });
        true
    }

    pub(super) fn run_or_hold(&mut self, cluster: &mut Cluster, app: AppId) {
        if !self.try_to_run(cluster, app) {
            self.admission.held.push(app);
        }
    }

    /// Lets through every held attempt that now qualifies, oldest first.
    /// Hadoop: `MaxRunningAppsEnforcer#updateAppsRunnability`.
    pub(super) fn run_held(&mut self, cluster: &mut Cluster) {
        let mut held = std::mem::take(&mut self.admission.held);
        if !cluster.order.fair.runnable.is_empty() {
            follow(&cluster.order.fair.runnable, &mut held, |&app| app);
            held.sort_by_key(|&app| self.attempts[app].start);
        }
        held.retain(|&app| !self.try_to_run(cluster, app));
        self.admission.held = held;
    }

    /// An attempt has ended. Hadoop: `MaxRunningAppsEnforcer#updateRunnabilityOnAppRemoval`.
    pub(super) fn make_way(&mut self, cluster: &mut Cluster, app: AppId, was_runnable: bool) {
        if !was_runnable {
            return self.admission.held.retain(|&held| held != app);
        }
        let (user, queue) = (&cluster.apps[app].submission.user, cluster.apps[app].queue);
        let was_at_limit = self.is_at_limit(user, queue);
        *self.admission.runnable_by_user.get_mut(user).expect("a runnable attempt's user") -= 1;
        self.up_from(queue, |queue| queue.runnable -= 1);
        self.queues[queue].running.retain(|&running| running != app);
        self.stale.shares = true;
        if was_at_limit {
            self.run_held(cluster);
        }
    }
}
