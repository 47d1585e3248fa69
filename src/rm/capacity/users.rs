//! The books of a leaf queue's users. Hadoop: `UsersManager`.

use super::limits::UserLoad;
use super::rank::Rank;
use crate::model::calculator::Calculator;
use crate::model::ids::{ByPartition, PartitionId};
use crate::model::resource::Resource;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::smallvec;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UserSlot(usize);

/// Hadoop keeps each of these user limits for each partition, and recomputes them apart.
#[derive(Clone, Copy, PartialEq)]
pub enum LimitKind {
    Active,
    /// For requests without a label on a non-exclusive partition.
    Borrowing,
    /// For in-queue preemption.
    AllUsers,
}

/// A user's books for one partition.
#[derive(Clone, Default)]
pub struct UserUsage {
    /// Reservations included.
    pub used: Resource,
    pub am_used: Resource,
    /// What its activated applications want.
    pub pending: Resource,
    /// The same, less what each has reserved.
    pub pending_unreserved: Resource,
    /// Its activated applications that want something.
    pub candidates: BTreeSet<Rank>,
    share_of_partition: f32,
}

#[derive(Default)]
pub struct User {
    pub usage: ByPartition<UserUsage>,
    pub weight: f32,
    waiting_apps: u32,
    activated_apps: u32,
    asking_apps: u32,
    /// Whether the user limit is shared with this user.
    active: bool,
    /// Whether the all-users limit is shared with it: from a submission until an attempt ends and leaves it with none.
    present: bool,
}

impl User {
    fn only_waits(&self) -> bool {
        self.waiting_apps > 0 && self.activated_apps == 0
    }

    pub fn has_activated(&self) -> bool {
        self.activated_apps > 0
    }

    pub fn applications(&self) -> u32 {
        self.waiting_apps + self.activated_apps
    }
}

#[derive(Clone, Default)]
struct Totals {
    /// A running sum of 32-bit floats: Hadoop's user limit inherits its drift.
    share_of_partition: f32,
    used_by_active: Resource,
    /// By kind, for a weight of 1; `None` while stale.
    limits: [Option<Resource>; 3],
}

#[derive(Default)]
pub struct Users {
    users: IndexMap<Arc<str>, User, FxBuildHasher>,
    weights: BTreeMap<Arc<str>, f64>,
    totals: ByPartition<Totals>,
    /// Wide enough to add and take away 32-bit weights exactly.
    active_weight: f64,
    present_weight: f64,
    asking: u32,
    only_waiting: u32,
    /// `only_waiting` as it was when a limit was last computed.
    only_waiting_seen: u32,
    has_fresh_limit: bool,
}

impl Users {
    pub fn new(partitions: usize) -> Users {
        Users { totals: smallvec![Totals::default(); partitions], ..Users::default() }
    }

    pub fn set_weights(&mut self, weights: &BTreeMap<Arc<str>, f64>) {
        self.weights = weights.clone();
        for (name, user) in &mut self.users {
            user.weight = weights.get(name).map_or(1.0, |&own| own as f32);
        }
        let sum = |counts: fn(&User) -> bool| -> f64 {
            self.users.values().filter(|user| counts(user)).map(|user| f64::from(user.weight)).sum()
        };
        (self.active_weight, self.present_weight) = (sum(|user| user.active), sum(|user| user.present));
    }

    /// The user has submitted something.
    pub fn enter(&mut self, name: &Arc<str>) -> UserSlot {
        let entry = self.users.entry(Arc::clone(name));
        let slot = UserSlot(entry.index());
        let user = entry.or_insert_with(|| User {
            usage: smallvec![UserUsage::default(); self.totals.len()],
            weight: self.weights.get(name).map_or(1.0, |&own| own as f32),
            ..User::default()
        });
        if !std::mem::replace(&mut user.present, true) {
            self.present_weight += f64::from(user.weight);
        }
        slot
    }

    /// One of the user's attempts has ended.
    pub fn leave_if_idle(&mut self, slot: UserSlot) {
        let user = &mut self.users[slot.0];
        if user.applications() == 0 {
            if std::mem::take(&mut user.present) {
                self.present_weight -= f64::from(user.weight);
            }
            // Between two attempts of its only application, Hadoop forgets that a user was active.
            self.set_active(slot, false);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (UserSlot, &User)> {
        self.users.values().enumerate().map(|(index, user)| (UserSlot(index), user))
    }

    pub fn load(&self, partition: PartitionId) -> UserLoad {
        let Totals { share_of_partition, used_by_active, .. } = self.totals[partition];
        UserLoad { share_of_cluster: share_of_partition, used_by_active, active_weight: self.active_weight as f32 }
    }

    pub fn present_weight(&self) -> f32 {
        self.present_weight as f32
    }

    pub fn limit(&self, partition: PartitionId, kind: LimitKind) -> Option<Resource> {
        self.totals[partition].limits[kind as usize]
    }

    pub fn has_fresh_limit(&self) -> bool {
        self.has_fresh_limit
    }

    /// Stores a limit that was stale.
    pub fn refresh(&mut self, partition: PartitionId, kind: LimitKind, limit: Resource) {
        if self.totals[partition].limits[kind as usize].replace(limit).is_none() {
            self.only_waiting_seen = self.only_waiting;
            self.has_fresh_limit = true;
        }
    }

    /// Hadoop: `UsersManager#userLimitNeedsRecompute`.
    fn forget_limits(&mut self) {
        if std::mem::take(&mut self.has_fresh_limit) {
            self.totals.iter_mut().for_each(|totals| totals.limits = [None; 3]);
        }
    }

    /// The number of users among whom the AM limit is shared. Hadoop: `UsersManager#getNumActiveUsers`.
    pub fn sharing_am_limit(&self) -> u32 {
        self.asking + self.only_waiting_seen
    }

    /// `calculator` is the partition's. Hadoop: `UsersManager#updateUserResourceUsage`.
    pub fn charge(&mut self, slot: UserSlot, partition: PartitionId, change: Resource, calculator: &Calculator) {
        let (user, totals) = (&mut self.users[slot.0], &mut self.totals[partition]);
        let usage = &mut user.usage[partition];
        usage.used += change;
        if user.active {
            totals.used_by_active += change;
        }
        let share = calculator.ratio(usage.used, calculator.total());
        totals.share_of_partition += share - std::mem::replace(&mut usage.share_of_partition, share);
        self.forget_limits();
    }

    /// Starts the running sum afresh, for a partition of another size. Hadoop: `UsersManager#updateUsageRatio`.
    pub fn recount_shares(&mut self, partition: PartitionId, calculator: &Calculator) {
        let totals = &mut self.totals[partition];
        totals.share_of_partition = 0.0;
        for usage in self.users.values_mut().map(|user| &mut user.usage[partition]) {
            usage.share_of_partition = calculator.ratio(usage.used, calculator.total());
            totals.share_of_partition += usage.share_of_partition;
        }
        self.forget_limits();
    }

    pub fn count_apps(&mut self, slot: UserSlot, waiting: i32, activated: i32) {
        let user = &mut self.users[slot.0];
        self.only_waiting -= u32::from(user.only_waits());
        user.waiting_apps = user.waiting_apps.saturating_add_signed(waiting);
        user.activated_apps = user.activated_apps.saturating_add_signed(activated);
        self.only_waiting += u32::from(user.only_waits());
    }

    pub fn count_asking(&mut self, slot: UserSlot, asking: bool) {
        let user = &mut self.users[slot.0];
        user.asking_apps = if asking { user.asking_apps + 1 } else { user.asking_apps - 1 };
        if user.asking_apps == u32::from(asking) {
            self.asking = if asking { self.asking + 1 } else { self.asking - 1 };
            self.set_active(slot, asking);
            self.forget_limits();
        }
    }

    fn set_active(&mut self, slot: UserSlot, active: bool) {
        let user = &mut self.users[slot.0];
        if std::mem::replace(&mut user.active, active) != active {
            let sign = if active { 1 } else { -1 };
            self.active_weight += sign as f64 * f64::from(user.weight);
            self.totals.iter_mut().zip(&user.usage).for_each(|(totals, own)| totals.used_by_active += own.used * sign);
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
