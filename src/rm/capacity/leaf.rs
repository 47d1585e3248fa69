//! The applications of a leaf queue, and the order in which they are served.

use super::rank::{Measure, Rank};
use super::users::{User, UserSlot, Users};
use super::waiting::{Line, WaitingLines};
use crate::model::accounts::Account;
use crate::model::calculator::Calculator;
use crate::model::engine::AmTurn;
use crate::model::error::{Result, ensure};
use crate::model::ids::{AppId, AppMap, ByPartition, PartitionId};
use crate::model::queue::{OrderingPolicy, QueueSettings};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::rm::state::App;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Past `max_parallel_apps`, or between attempts.
    Parked,
    /// Waiting for the AM limits to let it start.
    Waiting,
    Activated,
}

/// An application's books for one partition.
#[derive(Clone, Copy, Default)]
pub struct AppUsage {
    /// Reservations left out.
    pub used: Resource,
    pub reserved: Resource,
    pub pending: Resource,
    pending_unreserved: Resource,
}

pub struct Member {
    pub line: Line,
    pub attempt_started: Millis,
    pub rank: Rank,
    measure: Measure,
    pub stage: Stage,
    pub usage: ByPartition<AppUsage>,
    /// The partitions that the attempt has asked for.
    pub partitions: ByPartition<PartitionId>,
    /// Whether the application makes its user active. This outlives an attempt.
    asking: bool,
}

impl Member {
    pub fn reads_limit_of(&self, partition: PartitionId) -> bool {
        if self.partitions.is_empty() {
            partition == PartitionId::UNLABELLED
        } else {
            self.partitions.contains(&partition)
        }
    }
}

#[derive(Default)]
pub struct Leaf {
    pub users: Users,
    /// The limit that the last offer to reach an application brought down the tree.
    pub reach: Resource,
    pub am_used: Vec<Resource>,
    /// The AMs' heartbeats before this have had their effect on the user limits.
    pub calls_replayed: AmTurn,
    pub waiting: WaitingLines,
    ordering: OrderingPolicy,
    members: FxHashMap<AppId, Member>,
    activated: BTreeSet<Rank>,
    /// For each partition, the first candidate of each user, so that an offer passes over a blocked user in one step.
    heads: ByPartition<BTreeMap<Rank, UserSlot>>,
    /// Activated, and not yet reached by an offer.
    unvisited: BTreeSet<Rank>,
    /// Fair ranks that are out of date. Hadoop catches up only when it next walks the order.
    to_rerank: Vec<AppId>,
}

impl Leaf {
    pub fn new(settings: &QueueSettings, partitions: usize) -> Leaf {
        let mut users = Users::new(partitions);
        users.set_weights(&settings.user_weights);
        Leaf {
            users,
            am_used: vec![Resource::ZERO; partitions],
            ordering: settings.ordering_policy,
            heads: smallvec![BTreeMap::new(); partitions],
            ..Leaf::default()
        }
    }

    pub fn reconfigure(&mut self, settings: &QueueSettings, apps: &AppMap<App>) {
        self.users.set_weights(&settings.user_weights);
        // Every leaf gets a new policy, which measures an application only at its next change.
        // Hadoop: `AbstractLeafQueue#setOrderingPolicy`.
        self.to_rerank.clear();
        if std::mem::replace(&mut self.ordering, settings.ordering_policy) != self.ordering {
            self.activated().collect::<Vec<AppId>>().into_iter().for_each(|app| self.move_in_line(app, apps));
        }
    }

    pub fn member(&self, app: AppId) -> &Member {
        &self.members[&app]
    }

    pub fn member_mut(&mut self, app: AppId) -> &mut Member {
        self.members.get_mut(&app).expect("an application of this leaf")
    }

    pub fn user_of(&self, app: AppId) -> &User {
        &self.users[self.member(app).line.user]
    }

    pub fn has_activated(&self) -> bool {
        !self.activated.is_empty()
    }

    pub fn ranks(&self) -> impl Iterator<Item = Rank> {
        self.activated.iter().copied()
    }

    /// In scheduling order.
    pub fn activated(&self) -> impl Iterator<Item = AppId> {
        self.ranks().map(|rank| rank.app)
    }

    /// The attempt is parked until [`Leaf::join_line`].
    pub fn add_attempt(
        &mut self,
        record: &App,
        account: Account,
        (am_size, am_partition): (Resource, PartitionId),
        now: Millis,
    ) {
        let (app, user) = (record.submission.app, self.users.enter(account, &record.submission.user));
        let rank = Rank::by_priority(record);
        let (asking, usage) = match self.members.remove(&app) {
            Some(earlier) => (earlier.asking, earlier.usage),
            None => {
                self.users.add_member(user);
                (false, smallvec![AppUsage::default(); self.heads.len()])
            }
        };
        let line = Line { user, am_size, am_partition };
        let measure = Measure::default();
        let (stage, partitions) = (Stage::Parked, ByPartition::new());
        self.members
            .insert(app, Member { line, attempt_started: now, rank, measure, stage, usage, partitions, asking });
    }

    pub fn join_line(&mut self, app: AppId) {
        let member = self.member_mut(app);
        member.stage = Stage::Waiting;
        let &mut Member { line, rank, .. } = member;
        self.waiting.join(line, rank);
        self.users.make_present(line.user);
        self.users.count_apps(line.user, 1, 0);
    }

    pub fn remove_attempt(&mut self, app: AppId) {
        let &Member { line: line @ Line { user, am_size, am_partition }, rank, .. } = self.member(app);
        match std::mem::replace(&mut self.member_mut(app).stage, Stage::Parked) {
            Stage::Activated => {
                self.activated.remove(&rank);
                self.unvisited.remove(&rank);
                self.to_rerank.retain(|&other| other != app);
                self.am_used[am_partition] -= am_size;
                self.users[user].usage[am_partition].am_used -= am_size;
                self.users.count_apps(user, 0, -1);
            }
            Stage::Waiting => {
                self.waiting.leave(line, rank);
                self.users.count_apps(user, -1, 0);
            }
            Stage::Parked => {}
        }
        self.users.leave_if_idle(user);
    }

    pub fn remove_app(&mut self, app: AppId) {
        self.set_asking(app, false);
        if let Some(member) = self.members.remove(&app) {
            self.users.remove_member(member.line.user);
        }
    }

    pub fn activate(&mut self, waiting: Rank, line @ Line { user, am_size, am_partition }: Line) {
        let (app, is_fair) = (waiting.app, self.ordering != OrderingPolicy::Fifo);
        let member = self.member_mut(app);
        member.stage = Stage::Activated;
        member.measure = Measure::default();
        if is_fair {
            member.rank = member.rank.unmeasured(member.attempt_started);
        }
        let rank = member.rank;
        self.activated.insert(rank);
        self.unvisited.insert(rank);
        self.am_used[am_partition] += am_size;
        self.users.count_apps(user, -1, 1);
        self.users[user].usage[am_partition].am_used += am_size;
        for partition in self.partitions() {
            let AppUsage { pending, pending_unreserved, .. } = self.member(app).usage[partition];
            self.users.add_demand(user, partition, [pending, pending_unreserved]);
            self.set_candidate(user, partition, rank, !pending.is_zero());
        }
        self.waiting.leave(line, waiting);
    }

    fn partitions(&self) -> impl Iterator<Item = PartitionId> + use<> {
        (0..self.heads.len() as u32).map(PartitionId)
    }

    /// Returns the change in what the application wants.
    pub fn set_demand(&mut self, app: AppId, partition: PartitionId, pending: Resource) -> Resource {
        let member = self.member_mut(app);
        let usage = &mut member.usage[partition];
        let unreserved = (pending - usage.reserved).floored();
        if usage.pending == pending && usage.pending_unreserved == unreserved {
            return Resource::ZERO;
        }
        let before = std::mem::replace(&mut usage.pending, pending);
        let unreserved_before = std::mem::replace(&mut usage.pending_unreserved, unreserved);
        if let &mut Member { stage: Stage::Activated, line: Line { user, .. }, rank, .. } = member {
            self.users.add_demand(user, partition, [pending - before, unreserved - unreserved_before]);
            if before.is_zero() != pending.is_zero() {
                self.set_candidate(user, partition, rank, !pending.is_zero());
            }
        }
        pending - before
    }

    /// An application that begins to ask while its user has none activated does not count, then or later.
    /// Hadoop: `UsersManager#activateApplication`.
    pub fn set_asking(&mut self, app: AppId, asking: bool) {
        let user = self.member(app).line.user;
        if (!asking || self.users[user].has_activated())
            && std::mem::replace(&mut self.member_mut(app).asking, asking) != asking
        {
            self.users.count_asking(user, asking);
        }
    }

    /// `calculator` is the partition's.
    pub fn charge(
        &mut self,
        app: AppId,
        partition: PartitionId,
        [used, reserved]: [Resource; 2],
        calculator: &Calculator,
    ) {
        let member = self.member_mut(app);
        member.usage[partition].used += used;
        member.usage[partition].reserved += reserved;
        let user = member.line.user;
        // A reservation that is fulfilled is no news to the user's books, or to the order.
        if !(used + reserved).is_zero() || used.is_zero() {
            self.users.charge(user, partition, used + reserved, calculator);
            self.expect_new_rank(app);
        }
    }

    pub fn expect_new_rank(&mut self, app: AppId) {
        if self.ordering != OrderingPolicy::Fifo
            && self.member(app).stage == Stage::Activated
            && !self.to_rerank.contains(&app)
        {
            self.to_rerank.push(app);
        }
    }

    fn set_candidate(&mut self, user: UserSlot, partition: PartitionId, rank: Rank, is_candidate: bool) {
        let (candidates, heads) = (&mut self.users[user].usage[partition].candidates, &mut self.heads[partition]);
        if let Some(head) = candidates.first() {
            heads.remove(head);
        }
        if is_candidate {
            candidates.insert(rank);
        } else {
            candidates.remove(&rank);
        }
        if let Some(&head) = candidates.first() {
            heads.insert(head, user);
        }
    }

    /// Hadoop: `AbstractComparatorOrderingPolicy#reorderScheduleEntities`.
    pub fn rerank(&mut self, apps: &AppMap<App>) {
        while let Some(app) = self.to_rerank.pop() {
            self.member_mut(app).measure = Measure::of(&apps[app]);
            self.move_in_line(app, apps);
        }
    }

    fn move_in_line(&mut self, app: AppId, apps: &AppMap<App>) {
        let &Member { measure, attempt_started, .. } = self.member(app);
        self.move_activated(Rank::of(app, &apps[app], measure, attempt_started, self.ordering));
    }

    /// The user's `app_order` moves an application at once, whatever stage it is at.
    pub fn follow_own_rank(&mut self, app: AppId, own: i64) {
        let Some(&Member { rank: old, line, stage, .. }) = self.members.get(&app) else { return };
        let new = old.with_own(own);
        match stage {
            Stage::Activated => self.move_activated(new),
            Stage::Waiting => {
                self.waiting.leave(line, old);
                self.waiting.join(line, new);
            }
            Stage::Parked => {}
        }
        self.member_mut(app).rank = new;
    }

    fn move_activated(&mut self, new @ Rank { app, .. }: Rank) {
        let member = self.member_mut(app);
        let (old, user) = (std::mem::replace(&mut member.rank, new), member.line.user);
        self.activated.remove(&old);
        self.activated.insert(new);
        if self.unvisited.remove(&old) {
            self.unvisited.insert(new);
        }
        for partition in self.partitions() {
            if !self.member(app).usage[partition].pending.is_zero() {
                self.set_candidate(user, partition, old, false);
                self.set_candidate(user, partition, new, true);
            }
        }
    }

    /// The rank that the next offer will go by, which is not yet the member's if it awaits [`Leaf::rerank`].
    pub fn next_rank(&self, app: AppId, apps: &AppMap<App>) -> Rank {
        let &Member { rank, attempt_started, .. } = self.member(app);
        if self.to_rerank.contains(&app) {
            Rank::of(app, &apps[app], Measure::of(&apps[app]), attempt_started, self.ordering)
        } else {
            rank
        }
    }

    /// The first candidate of each user, in order.
    pub fn heads(&self, partition: PartitionId) -> impl Iterator<Item = (Rank, UserSlot)> {
        self.heads[partition].iter().map(|(&rank, &user)| (rank, user))
    }

    pub fn next_candidate_of(&self, user: UserSlot, partition: PartitionId, after: Rank) -> Option<Rank> {
        self.users[user].usage[partition].candidates.range((Bound::Excluded(after), Bound::Unbounded)).next().copied()
    }

    pub fn has_unvisited_up_to(&self, last: Rank) -> bool {
        self.unvisited.first().is_some_and(|&first| first <= last)
    }

    /// Notes that an offer reached the applications as far as `last`.
    pub fn visit_up_to(&mut self, last: Rank) {
        while self.has_unvisited_up_to(last) {
            self.unvisited.pop_first();
        }
    }

    pub fn was_visited(&self, app: AppId) -> bool {
        let is_visited = |member: &Member| member.stage == Stage::Activated && !self.unvisited.contains(&member.rank);
        self.members.get(&app).is_some_and(is_visited)
    }

    pub fn audit(&self, apps: &AppMap<App>) -> Result<()> {
        let mut counted: BTreeMap<(UserSlot, PartitionId), [Resource; 3]> = BTreeMap::new();
        for (&id, member) in &self.members {
            let held: Resource = member.usage.iter().map(|usage| usage.used + usage.reserved).sum();
            ensure!(held == apps[id].used + apps[id].reserved, "{id} does not hold the {held} in its leaf's books");
            for (partition, usage) in self.partitions().zip(&member.usage) {
                let [used, am_used, pending] = counted.entry((member.line.user, partition)).or_default();
                *used += usage.used + usage.reserved;
                if member.stage == Stage::Activated {
                    *am_used += member.line.am_size * i64::from(member.line.am_partition == partition);
                    *pending += apps[id].pending_in(partition);
                }
            }
        }
        for (slot, user) in self.users.iter() {
            for (partition, usage) in self.partitions().zip(&user.usage) {
                let counted = counted.remove(&(slot, partition)).unwrap_or_default();
                let booked = [usage.used, usage.am_used, usage.pending];
                ensure!(
                    counted == booked,
                    "a user's usage, AMs and demand are {counted:?}, but its books say {booked:?}"
                );
            }
        }
        let is_in_step = self.partitions().all(|partition| self.users.has_demand_in_step(partition));
        ensure!(is_in_step, "the sum of a leaf's demand does not agree with its users' books");
        Ok(())
    }
}
