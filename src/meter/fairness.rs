//! Holdings and demands by user and by queue. Facts only mark what has changed; `settle` does the sums, once
//! in an instant.

use super::balance::Position;
use super::entitlement::Entitlements;
use super::leaf::{Condition, Leaf};
use super::reclaim::EpisodeEnd;
use super::share::{Scale, Share, capped, dominant, whole_mb};
use super::timeline::Levels;
use crate::model::ids::QueueId;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::mem::{replace, take};
use std::sync::Arc;

/// A user in one queue; the same name in another queue is another account.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub queue: QueueId,
    index: usize,
}

#[derive(Default)]
struct User {
    name: Arc<str>,
    held: Resource,
    waiting: Resource,
    /// Capped at the user's limit.
    demand: Share,
    position: Position,
    has_changed: bool,
}

pub struct Fairness {
    setup: Arc<Setup>,
    scale: Scale,
    pub entitlements: Entitlements,
    /// By queue; a parent's stays empty.
    pub leaves: Vec<Leaf>,
    /// Of all the leaves together.
    pub condition: Condition,
    users: Vec<User>,
    accounts: FxHashMap<(QueueId, Arc<str>), Account>,
    busy_users: BTreeSet<Account>,
    changed_users: Vec<Account>,
    changed_leaves: Vec<QueueId>,
    was_reconfigured: bool,
}

impl Fairness {
    pub fn new(setup: Arc<Setup>) -> Fairness {
        Fairness {
            scale: Scale { cluster: Resource::ZERO, dimensions: setup.scheduled_dimensions() },
            entitlements: Entitlements::new(&setup),
            leaves: setup.queue_ids().map(|_| Leaf::default()).collect(),
            condition: Condition::default(),
            users: Vec::new(),
            accounts: FxHashMap::default(),
            busy_users: BTreeSet::new(),
            changed_users: Vec::new(),
            changed_leaves: Vec::new(),
            was_reconfigured: false,
            setup,
        }
    }

    pub fn reconfigure(&mut self, setup: Arc<Setup>) {
        self.entitlements.read_capacities(&setup);
        (self.setup, self.was_reconfigured) = (setup, true);
    }

    pub fn account(&mut self, queue: QueueId, user: &Arc<str>) -> Account {
        *self.accounts.entry((queue, Arc::clone(user))).or_insert_with(|| {
            self.users.push(User { name: Arc::clone(user), ..User::default() });
            Account { queue, index: self.users.len() - 1 }
        })
    }

    pub fn user_name(&self, account: Account) -> &str {
        &self.users[account.index].name
    }

    pub fn change_waiting(&mut self, account: Account, size: Resource, change: i64) {
        self.changing(account).waiting += size * change;
        super::change_count(&mut self.leaves[account.queue].waiting, size, change);
    }

    pub fn allocate(&mut self, now: Millis, account: Account, size: Resource) {
        self.changing(account).held += size;
        let leaf = &mut self.leaves[account.queue];
        leaf.held += size;
        leaf.last_allocation = Some(now);
    }

    pub fn free(&mut self, account: Account, size: Resource) {
        self.changing(account).held -= size;
        self.leaves[account.queue].held -= size;
    }

    fn changing(&mut self, account: Account) -> &mut User {
        let user = &mut self.users[account.index];
        if !replace(&mut user.has_changed, true) {
            self.changed_users.push(account);
        }
        user
    }

    /// Ends an instant. Returns whether anything may have changed in it.
    pub fn settle(&mut self, now: Millis, cluster: Resource) -> bool {
        let mut leaves = take(&mut self.changed_leaves);
        let is_resized = replace(&mut self.scale.cluster, cluster) != cluster;
        if take(&mut self.was_reconfigured) || is_resized {
            self.entitlements.resize(self.scale);
            self.changed_users.extend(&self.busy_users);
            leaves.extend(self.setup.leaves());
        }
        while let Some(account) = self.changed_users.pop() {
            self.settle_user(account);
            leaves.push(account.queue);
        }
        leaves.sort_unstable();
        leaves.dedup();
        let has_changed = !leaves.is_empty();

        for &queue in &leaves {
            self.entitlements.set_demand(queue, self.leaves[queue].wanted);
        }
        if has_changed {
            self.entitlements.refresh(&mut |queue, standing| self.leaves[queue].measure_entitlement(now, standing));
        }
        for queue in leaves.drain(..) {
            let leaf = &mut self.leaves[queue];
            let before = leaf.condition;
            leaf.measure(now, self.scale, self.entitlements.of(queue));
            leaf.follow_episode(now, self.setup.preemption.monitoring_interval);
            self.condition.replace(before, leaf.condition);
        }
        self.changed_leaves = leaves;
        has_changed
    }

    fn settle_user(&mut self, account: Account) {
        let guarantee = self.entitlements.of(account.queue).guarantee;
        let factor = self.setup.queues[account.queue].user_limit_factor.filter(|_| guarantee > 0);
        let limit = factor.map_or(i64::MAX, |factor| whole_mb(guarantee as f64 * factor));

        let (user, leaf) = (&mut self.users[account.index], &mut self.leaves[account.queue]);
        let demand = capped(self.scale.share(user.held + user.waiting), limit);
        let position = Position { held: dominant(self.scale.share(user.held)), demand: dominant(demand) };
        leaf.wanted += demand - replace(&mut user.demand, demand);
        let before = replace(&mut user.position, position);
        leaf.balance.replace(before, position);
        user.has_changed = false;
        if position.is_idle() {
            self.busy_users.remove(&account);
        } else if before.is_idle() {
            self.busy_users.insert(account);
        }
    }

    /// Ends the episodes that are still open.
    pub fn close(&mut self, end: Millis) {
        for leaf in &mut self.leaves {
            if let Some(since) = leaf.starved_since {
                leaf.episodes.add(end - since, EpisodeEnd::Never, self.setup.preemption.monitoring_interval);
            }
        }
    }

    /// Every leaf, in order.
    pub fn queue_levels(&self) -> impl Iterator<Item = (QueueId, Levels)> {
        self.setup.leaves().map(|queue| {
            let standing = self.entitlements.of(queue);
            (queue, Levels::of(self.leaves[queue].held, standing.demand, standing.entitled))
        })
    }

    /// The users who hold or want something, in order.
    pub fn user_levels(&self) -> impl Iterator<Item = (Account, Levels)> {
        self.busy_users.iter().map(|&account| {
            let user = &self.users[account.index];
            let due = capped(user.demand, self.leaves[account.queue].balance.level());
            (account, Levels::of(user.held, user.demand, due))
        })
    }
}
