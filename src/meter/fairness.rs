//! One partition's holdings and demands, by user and by queue. Facts only mark what has changed; `settle` does the
//! sums, once in an instant.

use super::balance::Position;
use super::entitlement::Entitlements;
use super::leaf::{Condition, Leaf};
use super::reclaim::EpisodeEnd;
use super::share::{Scale, Share, capped, dominant, whole_mb};
use super::terms;
use super::timeline::Levels;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};
use crate::model::time::Millis;
use std::collections::BTreeSet;
use std::mem::{replace, take};
use std::sync::Arc;

/// A user in one queue; the same name in another queue is another account.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub queue: QueueId,
    pub index: usize,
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
    partition: PartitionId,
    /// The dynamic queues that exist, oldest first.
    created: Vec<QueueId>,
    scale: Scale,
    pub entitlements: Entitlements,
    /// By queue; a parent's stays empty.
    pub leaves: Vec<Leaf>,
    /// The sum of the leaves' conditions.
    pub condition: Condition,
    /// By account.
    users: Vec<User>,
    busy_users: BTreeSet<Account>,
    changed_users: Vec<Account>,
    changed_leaves: Vec<QueueId>,
    was_reconfigured: bool,
}

impl Fairness {
    pub fn new(setup: Arc<Setup>, partition: PartitionId) -> Fairness {
        Fairness {
            partition,
            created: Vec::new(),
            scale: Scale { cluster: Resource::ZERO, dimensions: setup.scheduled_dimensions() },
            entitlements: Entitlements::new(&setup),
            leaves: setup.queue_ids().map(|_| Leaf::default()).collect(),
            condition: Condition::default(),
            users: Vec::new(),
            busy_users: BTreeSet::new(),
            changed_users: Vec::new(),
            changed_leaves: Vec::new(),
            was_reconfigured: false,
            setup,
        }
    }

    pub fn reconfigure(&mut self, setup: Arc<Setup>, created: &[QueueId]) {
        self.setup = setup;
        self.created = created.to_vec();
        self.was_reconfigured = true;
    }

    pub fn user_name(&self, account: Account) -> &str {
        &self.users[account.index].name
    }

    /// Adds the next account.
    pub fn open(&mut self, user: &Arc<str>) {
        self.users.push(User { name: Arc::clone(user), ..User::default() });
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
            self.entitlements.set_terms(terms::of_queues(&self.setup, self.partition, self.scale, &self.created));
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
            self.condition -= leaf.condition;
            leaf.measure(now, self.scale, self.entitlements.of(queue));
            leaf.follow_episode(now, self.setup.preemption.monitoring_interval);
            self.condition += leaf.condition;
        }
        self.changed_leaves = leaves;
        has_changed
    }

    /// The most that a user may demand, and their weight as a part of the heaviest user's.
    fn limit_and_weight(&self, account: Account) -> (i64, f64) {
        if self.setup.scheduler.kind == SchedulerKind::Fair {
            return (i64::MAX, 1.0);
        }
        let settings = &self.setup.queues[account.queue];
        let weight = settings.user_weights.get(&self.users[account.index].name).copied().unwrap_or(1.0);
        let guarantee = self.entitlements.of(account.queue).terms.guarantee;
        let limit = match settings.user_limit_factor {
            Some(factor) if guarantee > 0 => whole_mb(guarantee as f64 * factor * weight),
            _ if weight == 0.0 => 0,
            _ => i64::MAX,
        };
        (limit, weight / settings.user_weights.values().copied().fold(1.0, f64::max))
    }

    fn settle_user(&mut self, account: Account) {
        let (limit, weight) = self.limit_and_weight(account);
        let (user, leaf) = (&mut self.users[account.index], &mut self.leaves[account.queue]);
        let demand = capped(self.scale.share(user.held + user.waiting), limit);
        let position = Position { held: dominant(self.scale.share(user.held)), demand: dominant(demand), weight };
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
            leaf.end_outsized_wait(end);
            if let Some(since) = leaf.starved_since {
                leaf.episodes.add(end - since, EpisodeEnd::Never, self.setup.preemption.monitoring_interval);
            }
        }
    }

    /// How far a leaf will be above its entitlement once its ended containers are gone.
    pub fn surplus_mb(&self, leaf: QueueId) -> i64 {
        let Leaf { held, leaving_mb, .. } = &self.leaves[leaf];
        held.memory_mb() - leaving_mb - self.entitlements.of(leaf).entitled.memory_mb()
    }

    pub fn queue_levels(&self, leaf: QueueId) -> Levels {
        let standing = self.entitlements.of(leaf);
        Levels::of(self.leaves[leaf].held, standing.demand, standing.entitled)
    }

    /// The users who hold or want something.
    pub fn busy_users(&self) -> impl Iterator<Item = Account> {
        self.busy_users.iter().copied()
    }

    pub fn user_levels(&self, account: Account) -> Levels {
        let user = &self.users[account.index];
        let due = capped(user.demand, self.leaves[account.queue].balance.level(user.position.weight));
        Levels::of(user.held, user.demand, due)
    }
}
