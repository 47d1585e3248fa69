//! YARN-2009 and YARN-2113: preemption inside a leaf, for a user below the limit or an application of higher priority.

use crate::model::calculator::Calculator;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::model::selectors::{IntraQueue, IntraQueueOrder};
use crate::rm::capacity::preemption::ideal::Assignment;
use crate::rm::capacity::preemption::input::{Contender, Contenders, ContendingUser, MonitorInput};
use crate::rm::capacity::preemption::picks::Picks;
use crate::rm::policy::{Holding, Openings, QueueView, Victim, pays};
use crate::rm::state::java_order;
use std::cmp::Reverse;

pub struct Selector<'a> {
    pub settings: IntraQueue,
    pub calculator: Calculator,
    pub books: &'a dyn MonitorInput,
}

struct App {
    input: Contender,
    /// By the round's other selectors.
    picked: Resource,
    ideal: Resource,
    wants: Resource,
    spare: Resource,
    /// The part of its spare that another may have.
    gives: Resource,
}

struct User {
    input: ContendingUser,
    picked: Resource,
    ideal: Resource,
    has_given_all_above_limit: bool,
}

/// Who gives what in one leaf and partition.
struct LeafPlan {
    partition: PartitionId,
    leaf: QueueId,
    /// The most deserving first.
    apps: Vec<App>,
    users: Vec<User>,
}

impl Selector<'_> {
    /// `leaves` are those that wanted more in the ideal assignment, and `earlier` is what is picked already.
    /// Returns the leaves whose all-users limit it has read. Hadoop: `IntraQueueCandidatesSelector#selectCandidates`.
    pub fn select(
        &self,
        leaves: &[(PartitionId, QueueId)],
        partitions: &[Assignment],
        earlier: &[Holding],
        picks: &mut Picks,
    ) -> Vec<(PartitionId, QueueId)> {
        let plan = |&(partition, leaf): &(PartitionId, QueueId)| {
            let Assignment { calculator, queues, .. } = &partitions[partition.0 as usize];
            let queue = &queues[leaf];
            let utilization =
                calculator.divide(queue.used, calculator.max(queue.guaranteed, self.books.minimum_allocation()));
            let utilization = if calculator.any_positive(calculator.total()) { utilization } else { 0.0 };
            let contenders =
                (utilization >= self.settings.minimum_threshold as f32).then(|| self.books.contenders(leaf, partition));
            let mut plan = self.rank(partition, leaf, contenders.filter(|contenders| contenders.apps.len() > 1)?);
            self.assign_ideals(&mut plan, queue, earlier);
            self.find_spare(&mut plan, queue, picks.budget);
            self.match_up(&mut plan);
            // Every donor is let off all that was picked anywhere in the leaf.
            for holding in earlier.iter().filter(|it| (it.detail.partition, it.queue) == (partition, leaf)) {
                for app in plan.apps.iter_mut().filter(|app| calculator.above(app.gives, holding.size)) {
                    app.gives -= holding.size;
                }
            }
            Some(plan)
        };
        let plans: Vec<LeafPlan> = leaves.iter().filter_map(plan).collect();
        for plan in &plans {
            if !partitions[plan.partition.0 as usize].queues[plan.leaf].detail.intra_queue_preemption_disabled {
                self.take(plan, &plans, picks);
            }
        }
        plans.iter().map(|plan| (plan.partition, plan.leaf)).collect()
    }

    fn is_user_limit_first(&self) -> bool {
        self.settings.order == IntraQueueOrder::UserLimitFirst
    }

    fn is_positive(&self, amount: Resource) -> bool {
        self.calculator.above(amount, Resource::ZERO)
    }

    fn rank(&self, partition: PartitionId, leaf: QueueId, contenders: Contenders) -> LeafPlan {
        let Contenders { has_fair_ordering, apps, users } = contenders;
        let mut ranked: Vec<(usize, Contender)> = apps.into_iter().enumerate().collect();
        if has_fair_ordering && self.is_user_limit_first() {
            let tasks = |app: &Contender| users[app.user].used - users[app.user].am_used;
            java_order::sort(&mut ranked, |(a_place, a), (b_place, b)| {
                if a.user == b.user {
                    a_place.cmp(b_place)
                } else {
                    self.calculator.compare(tasks(a), tasks(b)).then(a.id.cmp(&b.id))
                }
            });
        } else {
            ranked.sort_by_key(|(_, app)| (Reverse(app.priority), app.id));
        }
        let none = Resource::ZERO;
        let app = |(_, input)| App { input, picked: none, ideal: none, wants: none, spare: none, gives: none };
        let user = |input| User { input, picked: none, ideal: none, has_given_all_above_limit: false };
        let (apps, users) = (ranked.into_iter().map(app).collect(), users.into_iter().map(user).collect());
        LeafPlan { partition, leaf, apps, users }
    }

    /// Deals out again what the leaf's tasks hold and will keep, best rank first, within each user's limit.
    /// Hadoop: `FifoIntraQueuePreemptionPlugin#calculateIdealAssignedResourcePerApp`.
    fn assign_ideals(&self, plan: &mut LeafPlan, queue: &QueueView, earlier: &[Holding]) {
        let calculator = &self.calculator;
        let mut pool = queue.used - queue.target - plan.users.iter().map(|user| user.input.am_used).sum();
        for app in &mut plan.apps {
            if !self.is_positive(pool) || (self.settings.conservative_drf && !calculator.all_positive(pool)) {
                return;
            }
            let user = &mut plan.users[app.input.user];
            let picked =
                earlier.iter().filter(|holding| (holding.app, holding.detail.asked) == (app.input.id, plan.partition));
            app.picked = picked.map(|holding| holding.size).sum();
            user.picked += app.picked;
            let (keeps, limit) = (app.input.used - app.input.am - app.picked, user.input.limit - user.input.am_used);
            if calculator.above(limit, user.ideal) {
                app.ideal = calculator.min(pool, calculator.min(keeps + app.input.pending, limit - user.ideal));
                user.ideal += app.ideal;
                if calculator.above(app.ideal, keeps) {
                    app.wants = app.ideal - keeps;
                }
                pool = (pool - app.ideal).partly_floored();
            }
        }
    }

    /// What each holds above its ideal, worst rank first, as far as the leaf's limit for one round goes.
    /// Hadoop: `FifoIntraQueuePreemptionPlugin#calculateToBePreemptedResourcePerApp`.
    fn find_spare(&self, plan: &mut LeafPlan, queue: &QueueView, budget: Resource) {
        let calculator = &self.calculator;
        let most = queue.guaranteed.times(f64::from(self.settings.max_allowable_limit as f32));
        let beyond_target = if calculator.above(most, queue.target) { most - queue.target } else { Resource::ZERO };
        let mut left = calculator.min(beyond_target, budget);
        let margin = if self.is_user_limit_first() { self.books.minimum_allocation() } else { Resource::ZERO };
        for app in plan.apps.iter_mut().rev().filter(|app| self.is_positive(app.input.used)) {
            if self.is_positive(left) {
                let above_ideal = (app.input.used - app.ideal - app.picked - app.input.am - margin).partly_floored();
                app.spare = calculator.min(calculator.max(above_ideal, Resource::ZERO), left);
                left = (left - app.spare).partly_floored();
            }
        }
    }

    /// Each that wants more draws on the spare of those that it may take from.
    /// Hadoop: `FifoIntraQueuePreemptionPlugin#validateOutSameAppPriorityFromDemand`.
    fn match_up(&self, LeafPlan { apps, users, .. }: &mut LeafPlan) {
        let calculator = &self.calculator;
        let donors: Vec<usize> = (0..apps.len()).rev().filter(|&donor| self.is_positive(apps[donor].spare)).collect();
        for taker in 0..apps.len() {
            let App { input: taker, mut wants, .. } = apps[taker];
            if !self.is_positive(wants) {
                continue;
            }
            for &donor in &donors {
                let donor = &mut apps[donor];
                let (user, is_same_user) = (&mut users[donor.input.user], donor.input.user == taker.user);
                let is_over_limit =
                    calculator.above(user.input.used - user.input.am_used, user.input.limit - user.input.am_used);
                let may_take = if is_same_user {
                    donor.input.priority < taker.priority
                } else {
                    is_over_limit || !self.is_user_limit_first()
                };
                if !may_take || wants.is_zero() || !calculator.above(donor.spare, donor.gives) {
                    continue;
                }
                let mut on_offer = donor.spare - donor.gives;
                if !is_same_user && donor.input.priority == taker.priority && is_over_limit {
                    let above_limit = user.input.used - user.picked - user.input.limit;
                    let above_limit = if user.has_given_all_above_limit { Resource::ZERO } else { above_limit };
                    if calculator.above(on_offer, above_limit) {
                        (on_offer, user.has_given_all_above_limit) = (above_limit, true);
                    }
                }
                if self.is_positive(on_offer) {
                    let drawn = calculator.min(wants, on_offer);
                    wants -= drawn;
                    donor.gives += drawn;
                }
            }
        }
    }

    /// The donors share one target, so the worst ranked may give more than its part.
    /// Hadoop: `IntraQueueCandidatesSelector#preemptFromLeastStarvedApp`.
    fn take(&self, plan: &LeafPlan, plans: &[LeafPlan], picks: &mut Picks) {
        let mut owed: Resource = plan.apps.iter().map(|app| app.gives).sum();
        let mut left: Vec<Resource> = plan.users.iter().map(|user| user.input.used).collect();
        let takers =
            plan.apps.iter().filter(|app| self.is_positive(app.wants)).map(|app| (vec![app.input.id], app.wants));
        let mut openings = self.books.tagged_cluster().and_then(|cluster| Openings::new(cluster, takers));
        let reason = match self.settings.order {
            IntraQueueOrder::UserLimitFirst => "inside its queue: its user is above the user limit",
            IntraQueueOrder::PriorityFirst => "inside its queue: an application of better rank is waiting",
        };
        for app in plan.apps.iter().rev().filter(|app| !app.gives.is_zero()) {
            let left = &mut left[app.input.user];
            for holding in self.books.holdings(app.input.id) {
                if holding.is_reservation() || holding.is_am || holding.detail.is_killable || picks.has(&holding) {
                    continue;
                }
                // Hadoop looks up the limit for the container's partition, whichever it is taking from.
                let limits =
                    plans.iter().find(|other| (other.partition, other.leaf) == (holding.detail.partition, plan.leaf));
                let is_at_limit = |other: &LeafPlan| {
                    !self.calculator.above(*left - holding.size, other.users[app.input.user].input.limit)
                };
                if self.is_user_limit_first() && limits.is_some_and(is_at_limit) {
                    break;
                }
                if holding.detail.partition == plan.partition
                    && pays(&self.calculator, holding.size, owed, picks.budget, self.settings.conservative_drf)
                    && openings.as_mut().is_none_or(|openings| openings.admit(&holding))
                {
                    owed -= holding.size;
                    *left -= holding.size;
                    picks.budget -= holding.size;
                    picks.add(holding, Victim::new(holding.id, reason), None);
                }
            }
        }
    }
}
