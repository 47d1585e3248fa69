//! The books of a leaf queue's users.

use super::leaf::Rank;
use super::limits::UserLoad;
use crate::model::calculator::Calculator;
use crate::model::resource::Resource;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UserSlot(usize);

#[derive(Default)]
pub struct User {
    /// Reservations included.
    pub used: Resource,
    pub am_used: Resource,
    /// What its activated applications want.
    pub pending: Resource,
    /// The same, less what each has reserved.
    pub pending_unreserved: Resource,
    /// Its activated applications that want something.
    pub candidates: BTreeSet<Rank>,
    share_of_cluster: f32,
    waiting_apps: u32,
    activated_apps: u32,
    asking_apps: u32,
    /// Whether the user limit is shared with this user.
    active: bool,
}

impl User {
    fn only_waits(&self) -> bool {
        self.waiting_apps > 0 && self.activated_apps == 0
    }

    pub fn has_activated(&self) -> bool {
        self.activated_apps > 0
    }
}

#[derive(Default)]
pub struct Users {
    users: IndexMap<Arc<str>, User, FxBuildHasher>,
    /// A running sum of 32-bit floats: Hadoop's user limit inherits its drift.
    share_of_cluster: f32,
    used_by_active: Resource,
    active: u32,
    asking: u32,
    only_waiting: u32,
    /// `only_waiting` as it was when the limit was last computed.
    only_waiting_seen: u32,
    /// `None` while stale.
    limit: Option<Resource>,
}

impl Users {
    pub fn slot(&mut self, name: &Arc<str>) -> UserSlot {
        let entry = self.users.entry(Arc::clone(name));
        let slot = UserSlot(entry.index());
        entry.or_default();
        slot
    }

    pub fn iter(&self) -> impl Iterator<Item = (UserSlot, &User)> {
        self.users.values().enumerate().map(|(index, user)| (UserSlot(index), user))
    }

    pub fn applications_of(&self, name: &str) -> u32 {
        self.users.get(name).map_or(0, |user| user.waiting_apps + user.activated_apps)
    }

    pub fn load(&self) -> UserLoad {
        let (share_of_cluster, used_by_active) = (self.share_of_cluster, self.used_by_active);
        UserLoad { share_of_cluster, used_by_active, active_weight: self.active as f32 }
    }

    pub fn limit(&self) -> Option<Resource> {
        self.limit
    }

    /// Stores a limit that was stale.
    pub fn refresh(&mut self, limit: Resource) {
        if self.limit.replace(limit).is_none() {
            self.only_waiting_seen = self.only_waiting;
        }
    }

    /// The number of users among whom the AM limit is shared.
    pub fn sharing_am_limit(&self) -> u32 {
        self.asking + self.only_waiting_seen
    }

    pub fn charge(&mut self, slot: UserSlot, change: Resource, calculator: &Calculator) {
        let user = &mut self.users[slot.0];
        user.used += change;
        if user.active {
            self.used_by_active += change;
        }
        let share = calculator.ratio(user.used, calculator.total());
        self.share_of_cluster += share - std::mem::replace(&mut user.share_of_cluster, share);
        self.limit = None;
    }

    /// Starts the running sum afresh, for a cluster of another size.
    pub fn recount_shares(&mut self, calculator: &Calculator) {
        self.share_of_cluster = 0.0;
        for user in self.users.values_mut() {
            user.share_of_cluster = calculator.ratio(user.used, calculator.total());
            self.share_of_cluster += user.share_of_cluster;
        }
        self.limit = None;
    }

    pub fn count_apps(&mut self, slot: UserSlot, waiting: i32, activated: i32) {
        let user = &mut self.users[slot.0];
        self.only_waiting -= u32::from(user.only_waits());
        user.waiting_apps = user.waiting_apps.saturating_add_signed(waiting);
        user.activated_apps = user.activated_apps.saturating_add_signed(activated);
        self.only_waiting += u32::from(user.only_waits());
        // Between two attempts of its only application, Hadoop forgets that a user was active.
        if user.waiting_apps + user.activated_apps == 0 {
            self.set_active(slot, false);
        }
    }

    pub fn count_asking(&mut self, slot: UserSlot, asking: bool) {
        let user = &mut self.users[slot.0];
        user.asking_apps = if asking { user.asking_apps + 1 } else { user.asking_apps - 1 };
        if user.asking_apps == u32::from(asking) {
            self.asking = if asking { self.asking + 1 } else { self.asking - 1 };
            self.set_active(slot, asking);
            self.limit = None;
        }
    }

    fn set_active(&mut self, slot: UserSlot, active: bool) {
        let user = &mut self.users[slot.0];
        match (std::mem::replace(&mut user.active, active), active) {
            (false, true) => (self.active, self.used_by_active) = (self.active + 1, self.used_by_active + user.used),
            (true, false) => (self.active, self.used_by_active) = (self.active - 1, self.used_by_active - user.used),
            _ => {}
        }
    }
}

impl Index<UserSlot> for Users {
    type Output = User;
    fn index(&self, slot: UserSlot) -> &User {
        &self.users[slot.0]
    }
}

impl IndexMut<UserSlot> for Users {
    fn index_mut(&mut self, slot: UserSlot) -> &mut User {
        &mut self.users[slot.0]
    }
}
