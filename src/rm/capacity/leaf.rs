//! The applications of a leaf queue, and the order in which they are served.

use super::users::{User, UserSlot, Users};
use crate::model::calculator::Calculator;
use crate::model::error::{Result, ensure};
use crate::model::ids::{AppId, AppMap};
use crate::model::protocol::Submission;
use crate::model::queue::OrderingPolicy;
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::rm::cluster::App;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

/// An application's place in line; the lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Minus the priority under FIFO, the memory used under fair ordering.
    first: i64,
    attempt_started: Millis,
    wants_nothing: bool,
    pub app: AppId,
}

impl Rank {
    fn by_priority(app: AppId, priority: i32) -> Rank {
        Rank { first: -i64::from(priority), attempt_started: 0, wants_nothing: false, app }
    }
}

struct Member {
    user: UserSlot,
    am_size: Resource,
    attempt_started: Millis,
    rank: Rank,
    activated: bool,
    /// Whether it makes its user active. This outlives an attempt.
    asking: bool,
    pending: Resource,
    pending_unreserved: Resource,
}

/// Applications that wait for activation and would all pass or fail its checks alike.
pub type Line = (UserSlot, Resource);

pub struct Leaf {
    pub users: Users,
    /// The limit that the last offer to reach an application brought down the tree.
    pub reach: Resource,
    pub am_used: Resource,
    ordering: OrderingPolicy,
    members: FxHashMap<AppId, Member>,
    waiting: BTreeMap<Line, BTreeSet<Rank>>,
    activated: BTreeSet<Rank>,
    /// The first candidate of each user, so that an offer passes over a blocked user in one step.
    heads: BTreeMap<Rank, UserSlot>,
    /// Activated, and not yet reached by an offer.
    unvisited: BTreeSet<Rank>,
    /// Fair ranks that are out of date. Hadoop catches up only when it next walks the order.
    to_rerank: Vec<AppId>,
}

impl Leaf {
    pub fn new(ordering: OrderingPolicy) -> Leaf {
        Leaf {
            users: Users::default(),
            reach: Resource::ZERO,
            am_used: Resource::ZERO,
            ordering,
            members: FxHashMap::default(),
            waiting: BTreeMap::new(),
            activated: BTreeSet::new(),
            heads: BTreeMap::new(),
            unvisited: BTreeSet::new(),
            to_rerank: Vec::new(),
        }
    }

    fn member(&mut self, app: AppId) -> &mut Member {
        self.members.get_mut(&app).expect("an application of this leaf")
    }

    pub fn user_of(&self, app: AppId) -> &User {
        &self.users[self.members[&app].user]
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

    pub fn add_attempt(&mut self, submission: &Submission, am_size: Resource, now: Millis) {
        let (app, user) = (submission.app, self.users.slot(&submission.user));
        let rank = Rank::by_priority(app, submission.priority.unwrap_or(0));
        let asking = self.members.get(&app).is_some_and(|earlier| earlier.asking);
        let (pending, pending_unreserved) = (Resource::ZERO, Resource::ZERO);
        let member =
            Member { user, am_size, attempt_started: now, rank, activated: false, asking, pending, pending_unreserved };
        self.members.insert(app, member);
        self.waiting.entry((user, am_size)).or_default().insert(rank);
        self.users.count_apps(user, 1, 0);
    }

    pub fn remove_attempt(&mut self, app: AppId) {
        let &mut Member { user, am_size, rank, activated, .. } = self.member(app);
        if activated {
            self.activated.remove(&rank);
            self.unvisited.remove(&rank);
            self.to_rerank.retain(|&other| other != app);
            self.am_used -= am_size;
            self.users[user].am_used -= am_size;
            self.users.count_apps(user, 0, -1);
        } else {
            self.leave_line((user, am_size), rank);
            self.users.count_apps(user, -1, 0);
        }
    }

    pub fn remove_app(&mut self, app: AppId) {
        self.set_asking(app, false);
        self.members.remove(&app);
    }

    /// Each line with the rank of its first application.
    pub fn lines(&self) -> impl Iterator<Item = (Rank, Line)> {
        self.waiting.iter().filter_map(|(&line, ranks)| Some((*ranks.first()?, line)))
    }

    /// Returns the line's new first.
    fn leave_line(&mut self, line: Line, rank: Rank) -> Option<Rank> {
        let ranks = self.waiting.get_mut(&line)?;
        ranks.remove(&rank);
        let first = ranks.first().copied();
        if first.is_none() {
            self.waiting.remove(&line);
        }
        first
    }

    /// Activates a waiting application, and returns the next in its line.
    pub fn activate(&mut self, waiting: Rank, line @ (user, am_size): Line) -> Option<Rank> {
        let fair = self.ordering == OrderingPolicy::Fair;
        let member = self.member(waiting.app);
        member.activated = true;
        if fair {
            member.rank = Rank { first: 0, attempt_started: member.attempt_started, wants_nothing: true, ..waiting };
        }
        let &mut Member { rank, pending, pending_unreserved, .. } = member;
        self.activated.insert(rank);
        self.unvisited.insert(rank);
        self.am_used += am_size;
        self.users.count_apps(user, -1, 1);
        let books = &mut self.users[user];
        books.am_used += am_size;
        books.pending += pending;
        books.pending_unreserved += pending_unreserved;
        self.set_candidate(user, rank, !pending.is_zero());
        self.leave_line(line, waiting)
    }

    /// Returns the change in what the application wants.
    pub fn set_demand(&mut self, app: AppId, pending: Resource, reserved: Resource) -> Resource {
        let member = self.member(app);
        let unreserved = (pending - reserved).floored();
        let before = std::mem::replace(&mut member.pending, pending);
        let unreserved_before = std::mem::replace(&mut member.pending_unreserved, unreserved);
        if let &mut Member { activated: true, user, rank, .. } = member {
            self.users[user].pending += pending - before;
            self.users[user].pending_unreserved += unreserved - unreserved_before;
            if before.is_zero() != pending.is_zero() {
                self.set_candidate(user, rank, !pending.is_zero());
            }
        }
        pending - before
    }

    /// An application that begins to ask while its user has none activated does not count, then or later.
    pub fn set_asking(&mut self, app: AppId, asking: bool) {
        let user = self.members[&app].user;
        if (!asking || self.users[user].has_activated())
            && std::mem::replace(&mut self.member(app).asking, asking) != asking
        {
            self.users.count_asking(user, asking);
        }
    }

    pub fn charge(&mut self, app: AppId, change: Resource, calculator: &Calculator) {
        let &mut Member { user, activated, .. } = self.member(app);
        self.users.charge(user, change, calculator);
        if activated && self.ordering == OrderingPolicy::Fair && !self.to_rerank.contains(&app) {
            self.to_rerank.push(app);
        }
    }

    fn set_candidate(&mut self, user: UserSlot, rank: Rank, is_candidate: bool) {
        let candidates = &mut self.users[user].candidates;
        if let Some(head) = candidates.first() {
            self.heads.remove(head);
        }
        let _ = if is_candidate { candidates.insert(rank) } else { candidates.remove(&rank) };
        if let Some(&head) = candidates.first() {
            self.heads.insert(head, user);
        }
    }

    pub fn set_ordering(&mut self, ordering: OrderingPolicy, apps: &AppMap<App>) {
        if std::mem::replace(&mut self.ordering, ordering) != ordering {
            self.to_rerank = self.activated().collect();
            self.rerank(apps);
        }
    }

    pub fn rerank(&mut self, apps: &AppMap<App>) {
        while let Some(app) = self.to_rerank.pop() {
            let (used, ordering) = (apps[app].used.memory_mb(), self.ordering);
            let member = self.member(app);
            let (old, user, is_candidate) = (member.rank, member.user, !member.pending.is_zero());
            let (attempt_started, wants_nothing) = (member.attempt_started, used + member.pending.memory_mb() == 0);
            let new = match ordering {
                OrderingPolicy::Fifo => Rank::by_priority(app, apps[app].submission.priority.unwrap_or(0)),
                _ => Rank { first: used, attempt_started, wants_nothing, app },
            };
            member.rank = new;
            self.activated.remove(&old);
            self.activated.insert(new);
            if self.unvisited.remove(&old) {
                self.unvisited.insert(new);
            }
            if is_candidate {
                self.set_candidate(user, old, false);
                self.set_candidate(user, new, true);
            }
        }
    }

    /// The first candidate of each user, in order.
    pub fn heads(&self) -> impl Iterator<Item = (Rank, UserSlot)> {
        self.heads.iter().map(|(&rank, &user)| (rank, user))
    }

    pub fn next_candidate_of(&self, user: UserSlot, after: Rank) -> Option<Rank> {
        self.users[user].candidates.range((Bound::Excluded(after), Bound::Unbounded)).next().copied()
    }

    /// Notes that an offer reached the applications as far as `last`, or all of them.
    pub fn visit_up_to(&mut self, last: Option<Rank>) {
        while self.unvisited.first().is_some_and(|&first| last.is_none_or(|last| first <= last)) {
            self.unvisited.pop_first();
        }
    }

    pub fn was_visited(&self, app: AppId) -> bool {
        self.members.get(&app).is_some_and(|member| member.activated && !self.unvisited.contains(&member.rank))
    }

    pub fn audit(&self, apps: &AppMap<App>) -> Result<()> {
        let mut counted: BTreeMap<UserSlot, [Resource; 3]> = BTreeMap::new();
        for (&id, member) in &self.members {
            let [used, am_used, pending] = counted.entry(member.user).or_default();
            *used += apps[id].used + apps[id].reserved;
            if member.activated {
                *am_used += member.am_size;
                *pending += apps[id].pending();
            }
        }
        for (slot, user) in self.users.iter() {
            let (counted, booked) =
                (counted.remove(&slot).unwrap_or_default(), [user.used, user.am_used, user.pending]);
            ensure!(counted == booked, "a user's usage, AMs and demand are {counted:?}, but its books say {booked:?}");
        }
        Ok(())
    }
}
