//! The attempts that a limit on running applications holds back, under either scheduler.

use crate::model::ids::{AppId, QueueId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Attempts of one user in one leaf pass or wait alike.
pub type Owner = (QueueId, Arc<str>);

/// Numbers the attempts in the order in which they were held.
type Arrival = u64;

#[derive(Default)]
pub struct HeldAttempts {
    lines: FxHashMap<Owner, BTreeMap<Arrival, AppId>>,
    /// For each leaf, the user of each line by its first arrival. A leaf at its limit is passed over in one step.
    heads: BTreeMap<QueueId, BTreeMap<Arrival, Arc<str>>>,
    arrivals: FxHashMap<AppId, Arrival>,
    last_arrival: Arrival,
}

impl HeldAttempts {
    pub fn hold(&mut self, owner: Owner, app: AppId) {
        self.last_arrival += 1;
        let arrival = self.last_arrival;
        self.arrivals.insert(app, arrival);
        self.edit(owner, |line| line.insert(arrival, app));
    }

    /// Says whether the attempt was held.
    pub fn release(&mut self, owner: Owner, app: AppId) -> bool {
        let Some(arrival) = self.arrivals.remove(&app) else { return false };
        self.edit(owner, |line| line.remove(&arrival));
        true
    }

    fn edit(&mut self, owner: Owner, change: impl FnOnce(&mut BTreeMap<Arrival, AppId>) -> Option<AppId>) {
        let (line, heads) = (self.lines.entry(owner.clone()).or_default(), self.heads.entry(owner.0).or_default());
        if let Some(first) = line.keys().next() {
            heads.remove(first);
        }
        change(line);
        if let Some(&first) = line.keys().next() {
            heads.insert(first, Arc::clone(&owner.1));
        } else {
            self.lines.remove(&owner);
        }
        if heads.is_empty() {
            self.heads.remove(&owner.0);
        }
    }

    /// The attempt that has been held longest, of those whose leaf and user both have room.
    pub fn oldest_with_room(
        &self,
        leaf_has_room: impl Fn(QueueId) -> bool,
        user_has_room: impl Fn(&str) -> bool,
    ) -> Option<(Owner, AppId)> {
        let open = self.heads.iter().filter(|&(&leaf, _)| leaf_has_room(leaf));
        let firsts =
            open.filter_map(|(&leaf, heads)| Some((heads.iter().find(|(_, user)| user_has_room(user))?, leaf)));
        let ((arrival, user), leaf) = firsts.min()?;
        let owner = (leaf, Arc::clone(user));
        let app = self.lines[&owner][arrival];
        Some((owner, app))
    }

    /// Releases every attempt, the oldest first.
    pub fn release_all(&mut self) -> Vec<AppId> {
        let by_arrival: BTreeMap<Arrival, AppId> = std::mem::take(self).lines.into_values().flatten().collect();
        by_arrival.into_values().collect()
    }
}
