//! What a leaf's users want within their limits, which every preemption round asks.
//!
//! A user who is far below the limit counts with all that they want, however the limit moves. Such users are kept as
//! one sum, so a round looks only at those who are near the limit or whose books have changed.

use super::limits::weigh;
use super::users::{User, UserSlot, UserUsage, Users};
use crate::model::calculator::Calculator;
use crate::model::ids::PartitionId;
use crate::model::resource::Resource;

/// A user joins the sum if the limit could fall by this factor and still not bind them.
const MARGIN: i64 = 2;

/// The limit of a user of weight 1, with what it takes to weigh it.
pub struct UserLimit {
    pub calculator: Calculator,
    pub minimum: Resource,
    pub unweighted: Resource,
}

/// Where a user's demand is counted.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tally {
    /// The user wants nothing.
    #[default]
    Nowhere,
    Summed,
    /// With the user's place in the list.
    Listed(u32),
}

#[derive(Clone, Default)]
pub struct UnmetDemand {
    /// With and without what is reserved.
    sum: [Resource; 2],
    /// No user in the sum holds and wants more than this together.
    largest_summed: Resource,
    /// `None` is a user who has left.
    listed: Vec<Option<UserSlot>>,
    /// The places in `listed` of the users who have left.
    vacant: Vec<u32>,
}

impl UnmetDemand {
    /// Comes before any change to the user's usage, demand or weight.
    pub fn touch(&mut self, slot: UserSlot, usage: &mut UserUsage) {
        if matches!(usage.tally, Tally::Listed(_)) {
            return;
        }
        if usage.tally == Tally::Summed {
            self.sum = [self.sum[0] - usage.pending, self.sum[1] - usage.pending_unreserved];
        }
        let place = self.vacant.pop().unwrap_or_else(|| {
            self.listed.push(None);
            self.listed.len() as u32 - 1
        });
        self.listed[place as usize] = Some(slot);
        usage.tally = Tally::Listed(place);
    }

    /// The user, who wants nothing, is leaving.
    pub fn forget(&mut self, usage: &UserUsage) {
        if let Tally::Listed(place) = usage.tally {
            self.listed[place as usize] = None;
            self.vacant.push(place);
        }
    }

    fn sum_holds(&self, limit: &UserLimit) -> bool {
        limit.calculator.fits(self.largest_summed, limit.unweighted)
    }

    pub fn within(&self, users: &Users, partition: PartitionId, limit: &UserLimit) -> [Resource; 2] {
        let add = |[pending, unreserved]: [Resource; 2], user: &User| {
            let usage = &user.usage[partition];
            let room = (weigh(&limit.calculator, limit.minimum, limit.unweighted, user.weight) - usage.used).floored();
            [pending + room.each_min(usage.pending), unreserved + room.each_min(usage.pending_unreserved)]
        };
        if self.sum_holds(limit) {
            // A limit has nothing of a resource that is not scheduled.
            let sum = self.sum.map(|sum| limit.calculator.build(|i| sum.0[i]));
            self.listed.iter().flatten().map(|&slot| &users[slot]).fold(sum, add)
        } else {
            users.iter().map(|(_, user)| user).fold(Default::default(), add)
        }
    }

    /// Moves into the sum the users whom the limit is far from binding.
    pub fn tidy(&mut self, users: &mut Users, partition: PartitionId, limit: &UserLimit) {
        if !self.sum_holds(limit) {
            *self =
                UnmetDemand { listed: users.iter().map(|(slot, _)| Some(slot)).collect(), ..UnmetDemand::default() };
        }
        self.vacant.clear();
        let mut place = 0;
        self.listed.retain(|&slot| {
            let Some(slot) = slot else { return false };
            let User { usage, weight, .. } = &mut users[slot];
            let usage = &mut usage[partition];
            let whole = usage.used + usage.pending;
            usage.tally = if usage.pending.is_zero() {
                Tally::Nowhere
            } else if *weight == 1.0 && limit.calculator.fits(whole * MARGIN, limit.unweighted) {
                self.sum = [self.sum[0] + usage.pending, self.sum[1] + usage.pending_unreserved];
                self.largest_summed = self.largest_summed.each_max(whole);
                Tally::Summed
            } else {
                place += 1;
                Tally::Listed(place - 1)
            };
            matches!(usage.tally, Tally::Listed(_))
        });
    }

    /// For the audit: whether every user is counted where their books say.
    pub fn is_in_step(&self, users: &Users, partition: PartitionId) -> bool {
        let mut sum = [Resource::ZERO; 2];
        let is_counted = |(slot, user): (UserSlot, &User)| {
            let usage = &user.usage[partition];
            match usage.tally {
                Tally::Nowhere => usage.pending.is_zero(),
                Tally::Listed(place) => self.listed[place as usize] == Some(slot),
                Tally::Summed => {
                    sum = [sum[0] + usage.pending, sum[1] + usage.pending_unreserved];
                    user.weight == 1.0 && (usage.used + usage.pending).within(&self.largest_summed)
                }
            }
        };
        users.iter().all(is_counted) && sum == self.sum
    }
}
