//! A leaf queue's limits on its users and AMs, as pure formulas.

use crate::model::calculator::Calculator;
use crate::model::ids::PartitionId;
use crate::model::queue::QueueSettings;
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::queue_tree::shares::QueueShare;

/// What the limits of one leaf depend on, apart from its usage.
#[derive(Clone, Copy)]
pub struct Limits {
    pub hadoop: Release,
    pub calculator: Calculator,
    pub minimum: Resource,
    pub guaranteed: Resource,
    pub maximum: Resource,
    pub minimum_user_limit_percent: f32,
    pub user_limit_factor: Option<f32>,
    pub maximum_am_resource_percent: f32,
}

/// How a leaf's users stand.
pub struct UserLoad {
    /// The sum of each user's largest share of the cluster.
    pub share_of_cluster: f32,
    pub used_by_active: Resource,
    pub active_weight: f32,
}

/// The user limit of a user of this weight, given that of a user of weight 1.
#[inline]
pub(super) fn weigh(calculator: &Calculator, minimum: Resource, limit: Resource, weight: f32) -> Resource {
    if weight == 1.0 { limit } else { calculator.round_down(limit.times(weight.into()), minimum) }
}

/// How far a leaf could grow, given the limit that its parent passed down.
/// Hadoop: `AbstractLeafQueue#updateCurrentResourceLimits`.
#[inline]
pub(super) fn reach(calculator: &Calculator, minimum: Resource, maximum: Resource, passed_down: Resource) -> Resource {
    calculator.min(calculator.round_down(maximum, minimum), passed_down)
}

impl Limits {
    /// `calculator` and `share` are those of the partition.
    pub fn new(
        setup: &Setup,
        queue: &QueueSettings,
        partition: PartitionId,
        calculator: Calculator,
        share: &QueueShare,
    ) -> Limits {
        Limits {
            hadoop: setup.hadoop,
            calculator,
            minimum: setup.scheduler.minimum_allocation,
            guaranteed: share.guaranteed,
            maximum: share.maximum,
            minimum_user_limit_percent: queue.minimum_user_limit_percent as f32,
            user_limit_factor: queue.user_limit_factor.map(|factor| factor as f32),
            maximum_am_resource_percent: queue.shares[partition].maximum_am_resource_percent as f32,
        }
    }

    fn scale_up(&self, amount: Resource, factor: f32) -> Resource {
        self.calculator.round_up(self.calculator.scale(amount, factor.into()), self.minimum)
    }

    /// The user limit: a user who already holds more than this gets no further container, whatever its size.
    /// Hadoop: `UsersManager#getComputedResourceLimitForActiveUsers`.
    pub fn user_limit(&self, load: &UserLoad, weight: f32) -> Resource {
        self.weigh(self.share_out(load, load.used_by_active + self.minimum, self.ceiling()), weight)
    }

    /// The limit of a user of weight 1 who borrows a non-exclusive partition.
    pub(super) fn borrowing_limit(&self, load: &UserLoad) -> Resource {
        self.share_out(load, load.used_by_active + self.minimum, self.calculator.total())
    }

    /// The limit of a user of weight 1, if every user who has an application were to want it.
    /// Hadoop: `UsersManager#getComputedResourceLimitForAllUsers`.
    pub(super) fn all_users_limit(&self, load: &UserLoad, present_weight: f32) -> Resource {
        let all_users = UserLoad { active_weight: present_weight, ..*load };
        self.share_out(&all_users, self.current_capacity(load), self.ceiling())
    }

    pub(super) fn weigh(&self, limit: Resource, weight: f32) -> Resource {
        weigh(&self.calculator, self.minimum, limit, weight)
    }

    /// The guarantee, or once the leaf holds that much, what it holds and one more minimum allocation.
    fn current_capacity(&self, load: &UserLoad) -> Resource {
        let guaranteed = self.calculator.max(self.guaranteed, self.minimum);
        let consumed = self.scale_up(self.calculator.total(), load.share_of_cluster);
        if self.calculator.above(guaranteed, consumed) { guaranteed } else { consumed + self.minimum }
    }

    /// `user_limit_factor` times the guarantee, which no user limit exceeds. Since Hadoop 3.4, a leaf with no
    /// guarantee has its maximum here.
    pub(super) fn ceiling(&self) -> Resource {
        match self.user_limit_factor.zip(self.base_of_factor()) {
            Some((factor, base)) => base.times(factor.into()),
            None => self.calculator.round_down(self.maximum, self.minimum),
        }
    }

    /// What `user_limit_factor` multiplies, if it applies.
    pub(super) fn base_of_factor(&self) -> Option<Resource> {
        let applies = self.user_limit_factor.is_some() && (!self.guaranteed.is_zero() || self.hadoop == Release::V3_3);
        applies.then(|| self.calculator.max(self.guaranteed, self.minimum))
    }

    /// An even share of `shared` among the active users, but at least `minimum_user_limit_percent` of the current
    /// capacity, and at most `ceiling`. It is rounded up to the minimum allocation.
    /// Hadoop: `UsersManager#computeUserLimit`.
    fn share_out(&self, load: &UserLoad, shared: Resource, ceiling: Resource) -> Resource {
        let calculator = &self.calculator;
        let even = match load.active_weight {
            0.0 => Resource::ZERO,
            users => calculator.build(|i| (shared.0[i] as f32 / users).ceil() as i64),
        };
        let (capacity, percent) = (self.current_capacity(load), f64::from(self.minimum_user_limit_percent));
        let floor = calculator.build(|i| ((capacity.0[i] as f64 * percent) as i64 + 99) / 100);
        calculator.round_up(calculator.min(calculator.max(even, floor), ceiling), self.minimum)
    }

    pub fn reach(&self, passed_down: Resource) -> Resource {
        reach(&self.calculator, self.minimum, self.maximum, passed_down)
    }

    /// Hadoop: `AbstractLeafQueue#calculateAndGetAMResourceLimitPerPartition`.
    pub fn am_limit(&self, reach: Resource) -> Resource {
        let base = if self.calculator.fits(self.guaranteed, reach) { reach } else { self.guaranteed };
        self.scale_up(base, self.maximum_am_resource_percent)
    }

    /// Hadoop: `AbstractLeafQueue#getUserAMResourceLimitPerPartition`.
    pub fn user_am_limit(&self, am_limit: Resource, users: u32, weight: f32) -> Resource {
        let share = ((self.minimum_user_limit_percent / 100.0).max(1.0 / users.max(1) as f32) * weight).min(1.0);
        let percent = self.maximum_am_resource_percent;
        let fraction = self.user_limit_factor.map_or(percent, |factor| percent * share * factor);
        self.calculator.min(self.scale_up(self.guaranteed, fraction), am_limit)
    }

    /// What an AM is told that it could still get. Hadoop: `AbstractLeafQueue#getHeadroom`.
    pub fn headroom(&self, user_room: Resource, queue_room: Resource, cluster_free: Resource) -> Resource {
        let room = self.calculator.round_down(user_room.each_min(queue_room).partly_floored(), self.minimum);
        self.calculator.build(|i| self.calculator.min(cluster_free, room).0[i])
    }
}
