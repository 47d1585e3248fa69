//! How the FairScheduler divides a cluster among its queues, and a leaf among its applications.

use crate::model::fair::{FairQueue, MaxResources, SchedulingPolicy};
use crate::model::ids::QueueId;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use std::array::from_fn;

/// The maximum of a resource that has none.
pub const UNLIMITED: i64 = i64::MAX;

/// One party to the division of one resource.
#[derive(Clone, Copy)]
pub struct Member {
    pub weight: f32,
    pub minimum: i64,
    pub maximum: i64,
}

impl Member {
    /// A share that does not depend on the others.
    fn fixed(&self) -> Option<i64> {
        if self.maximum <= 0 { Some(0) } else { (self.weight <= 0.0).then_some(self.minimum) }
    }

    fn share_at(&self, per_weight: f64) -> i64 {
        (f64::from(self.weight) * per_weight).max(self.minimum as f64).min(self.maximum as f64) as i64
    }
}

/// Hadoop stops the search for the amount per unit of weight after this many halvings.
const HALVINGS: u32 = 25;

/// Each member's share of `total`. Minimums are never scaled down, and rounding may take the sum past the total.
/// Hadoop: `ComputeFairShares#computeSharesInternal`.
pub fn divide(total: i64, members: &[Member]) -> Vec<i64> {
    let fixed = members.iter().filter_map(Member::fixed).fold(0, i64::saturating_add);
    let flexible = || members.iter().filter(|member| member.fixed().is_none());
    let target = (total - fixed).max(0).min(flexible().map(|member| member.maximum).fold(0, i64::saturating_add));
    let taken = |per_weight| flexible().map(|member| member.share_at(per_weight)).fold(0, i64::saturating_add);
    let per_weight = search(target, taken);
    members.iter().map(|member| member.fixed().unwrap_or_else(|| member.share_at(per_weight))).collect()
}

/// What [`divide`] gives each of some members, at least one, that have a weight of 1 and no bounds.
pub fn divide_equally(total: i64, members: usize) -> i64 {
    search(total, |per_weight| per_weight as i64 * members as i64) as i64
}

/// An amount per unit of weight at which the members take the target, or just over it.
/// Hadoop: `ComputeFairShares#resourceUsedWithWeightToResourceRatio`.
fn search(target: i64, taken: impl Fn(f64) -> i64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    while taken(high) < target {
        high *= 2.0;
    }
    for _ in 0..HALVINGS {
        let middle = (low + high) / 2.0;
        let taken = taken(middle);
        *(if taken < target { &mut low } else { &mut high }) = middle;
        if taken == target {
            break;
        }
    }
    high
}

/// How many resources, from the first, a policy divides. A member's share of the others is 0.
pub fn divided_dimensions(setup: &Setup, policy: SchedulingPolicy) -> usize {
    if policy == SchedulingPolicy::Drf { setup.resource_names.len() } else { 1 }
}

/// The share of each queue in a cluster of `total`. Those that do not take part have none.
///
/// The instantaneous shares are among the queues with a runnable application, and the steady ones among all.
/// Hadoop: `FSParentQueue#recomputeSteadyShares`, `FSParentQueue#updateInternal`.
pub fn shares(setup: &Setup, total: Resource, takes_part: &dyn Fn(QueueId) -> bool) -> Vec<Resource> {
    let mut shares = vec![Resource::ZERO; setup.queues.len()];
    shares[QueueId::ROOT] = total;
    for (id, parent) in setup.queue_ids().zip(&setup.queues) {
        let children: Vec<QueueId> = parent.children.iter().copied().filter(|&child| takes_part(child)).collect();
        let divided = shares_of_children(setup, (id, shares[id]), &children, total);
        children.into_iter().zip(divided).for_each(|(child, share)| shares[child] = share);
    }
    shares
}

/// How these children divide their parent's share.
pub fn shares_of_children(
    setup: &Setup,
    (parent, share): (QueueId, Resource),
    children: &[QueueId],
    total: Resource,
) -> Vec<Resource> {
    let mut shares = vec![Resource::ZERO; children.len()];
    if children.is_empty() {
        return shares;
    }
    for index in 0..divided_dimensions(setup, setup.queues[parent].fair.scheduling_policy) {
        let member = |&child: &QueueId| {
            let queue = &setup.queues[child].fair;
            let (minimum, maximum) = (queue.min_resources.0[index], maximum(queue, total).0[index]);
            Member { weight: queue.weight as f32, minimum, maximum }
        };
        let divided = divide(share.0[index], &children.iter().map(member).collect::<Vec<_>>());
        shares.iter_mut().zip(divided).for_each(|(share, amount)| share.0[index] = amount);
    }
    shares
}

/// A queue's own maximum in a cluster of `total`. It is never below its minimum. Hadoop: `FSQueue#getMaxShare`.
pub fn maximum(queue: &FairQueue, total: Resource) -> Resource {
    let configured = match queue.max_resources {
        MaxResources::Amounts(amounts) => amounts.map(|amount| amount.unwrap_or(UNLIMITED)),
        MaxResources::Percent(percent) => from_fn(|i| (total.0[i] as f64 * (percent[i] / 100.0)) as i64),
    };
    Resource(configured).each_max(queue.min_resources)
}

/// The most that the AMs of a leaf may hold. Where its share is 0, what the leaf could get stands in.
/// Hadoop: `FSLeafQueue#computeMaxAMResource`.
pub fn am_limit(share: Resource, maximum: Resource, cluster_free: Resource, max_am_share: f64) -> Resource {
    let base =
        share.zip(cluster_free.each_min(maximum), |share, obtainable| if share == 0 { obtainable } else { share });
    base.map(|amount| (amount as f64 * f64::from(max_am_share as f32)).ceil() as i64)
}
