//! `max-parallel-apps`: how many attempts of a queue or a user may be waiting or running at once.

use crate::model::ids::{AppId, QueueId};
use crate::model::settings::Setup;
use crate::rm::diagnostics::AppLimit;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Attempts of one user in one leaf pass or wait alike.
type Owner = (QueueId, Arc<str>);

#[derive(Default)]
pub struct ParallelApps {
    in_queue: FxHashMap<QueueId, u32>,
    of_user: FxHashMap<Arc<str>, u32>,
    /// By order of arrival.
    parked: BTreeMap<Owner, BTreeMap<u64, AppId>>,
    arrivals: u64,
}

impl ParallelApps {
    /// Hadoop: `CSMaxRunningAppsEnforcer#checkRunnabilityWithUpdate`.
    pub fn limit_reached(&self, setup: &Setup, (queue, user): &Owner) -> Option<AppLimit> {
        let of_queue =
            |id| AppLimit::reached(Some(id), *self.in_queue.get(&id).unwrap_or(&0), setup.queues[id].max_parallel_apps);
        AppLimit::reached(None, self.of_user.get(user).copied().unwrap_or(0), setup.running_apps_of(user))
            .or_else(|| setup.up_from(*queue).find_map(of_queue))
    }

    fn has_room(&self, setup: &Setup, owner: &Owner) -> bool {
        self.limit_reached(setup, owner).is_none()
    }

    fn count(&mut self, setup: &Setup, (queue, user): Owner, change: i32) {
        let add = |count: &mut u32| *count = count.saturating_add_signed(change);
        add(self.of_user.entry(user).or_default());
        setup.up_from(queue).for_each(|queue| add(self.in_queue.entry(queue).or_default()));
    }

    /// Says whether the attempt may go on. If not, it is parked.
    pub fn arrive(&mut self, setup: &Setup, owner: Owner, app: AppId) -> bool {
        let may_run = self.has_room(setup, &owner);
        if may_run {
            self.count(setup, owner, 1);
        } else {
            self.arrivals += 1;
            self.parked.entry(owner).or_default().insert(self.arrivals, app);
        }
        may_run
    }

    pub fn leave(&mut self, setup: &Setup, owner: Owner, app: AppId, was_parked: bool) {
        match self.parked.get_mut(&owner) {
            Some(line) if was_parked => line.retain(|_, &mut other| other != app),
            _ => self.count(setup, owner, -1),
        }
    }

    /// Lets in the parked attempt that has waited longest, of those that there is now room for.
    /// Hadoop: `CSMaxRunningAppsEnforcer#updateAppsRunnability`.
    pub fn admit_next(&mut self, setup: &Setup) -> Option<AppId> {
        self.parked.retain(|_, line| !line.is_empty());
        let with_room = self.parked.iter().filter(|(owner, _)| self.has_room(setup, owner));
        let owner = with_room.min_by_key(|(_, line)| line.keys().next())?.0.clone();
        let (_, app) = self.parked.get_mut(&owner)?.pop_first()?;
        self.count(setup, owner, 1);
        Some(app)
    }
}
