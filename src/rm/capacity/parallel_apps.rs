//! `max-parallel-apps`: how many attempts of a queue or a user may be waiting or running at once.

use crate::model::ids::{AppId, QueueId};
use crate::model::settings::Setup;
use crate::rm::diagnostics::AppLimit;
use crate::rm::state::{HeldAttempts, Owner};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct ParallelApps {
    in_queue: FxHashMap<QueueId, u32>,
    of_user: FxHashMap<Arc<str>, u32>,
    parked: HeldAttempts,
}

impl ParallelApps {
    /// Hadoop: `CSMaxRunningAppsEnforcer#checkRunnabilityWithUpdate`.
    pub fn limit_reached(&self, setup: &Setup, (queue, user): &Owner) -> Option<AppLimit> {
        self.limit_of_user(setup, user).or_else(|| self.limit_of_queues(setup, *queue))
    }

    fn limit_of_user(&self, setup: &Setup, user: &str) -> Option<AppLimit> {
        AppLimit::reached(None, self.of_user.get(user).copied().unwrap_or(0), setup.running_apps_of(user))
    }

    fn limit_of_queues(&self, setup: &Setup, leaf: QueueId) -> Option<AppLimit> {
        let of_queue =
            |id| AppLimit::reached(Some(id), *self.in_queue.get(&id).unwrap_or(&0), setup.queues[id].max_parallel_apps);
        setup.up_from(leaf).find_map(of_queue)
    }

    fn count(&mut self, setup: &Setup, (queue, user): Owner, change: i32) {
        let add = |count: &mut u32| *count = count.saturating_add_signed(change);
        add(self.of_user.entry(user).or_default());
        setup.up_from(queue).for_each(|queue| add(self.in_queue.entry(queue).or_default()));
    }

    /// Says whether the attempt may go on. If not, it is parked.
    pub fn arrive(&mut self, setup: &Setup, owner: Owner, app: AppId) -> bool {
        let may_run = self.limit_reached(setup, &owner).is_none();
        if may_run {
            self.count(setup, owner, 1);
        } else {
            self.parked.hold(owner, app);
        }
        may_run
    }

    pub fn leave(&mut self, setup: &Setup, owner: Owner, app: AppId) {
        if !self.parked.release(owner.clone(), app) {
            self.count(setup, owner, -1);
        }
    }

    /// Lets in the parked attempt that has waited longest, of those that there is now room for.
    /// Hadoop: `CSMaxRunningAppsEnforcer#updateAppsRunnability`.
    pub fn admit_next(&mut self, setup: &Setup) -> Option<AppId> {
        let (owner, app) = self.parked.oldest_with_room(
            |leaf| self.limit_of_queues(setup, leaf).is_none(),
            |user| self.limit_of_user(setup, user).is_none(),
        )?;
        self.parked.release(owner.clone(), app);
        self.count(setup, owner, 1);
        Some(app)
    }
}
