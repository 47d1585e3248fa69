//! The order in which a parent offers a node to its children.

use super::CapacityScheduler;
use super::allocator::Offer;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::{Amount, ChildOrdering};
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::rm::state::{Cluster, java_order};
use std::cmp::Ordering;

/// What a parent sorts its children by.
pub(super) struct Sibling {
    pub id: QueueId,
    /// Whether the queue has no access to the partition, and whether it has no guarantee there.
    comes_late: (bool, bool),
    utilization: f32,
    priority: i32,
    absolute_amount: Resource,
    /// Before Hadoop 3.4.2, sizes decide only between two queues that both have one.
    needs_both_amounts: bool,
    absolute_capacity: f32,
    seniority: usize,
}

impl Sibling {
    fn compare(&self, other: &Sibling) -> Ordering {
        let by_need = || by_need((self.utilization, self.priority), (other.utilization, other.priority));
        let by_size = || {
            let (lacks, other_lacks) = (self.absolute_amount.is_zero(), other.absolute_amount.is_zero());
            if lacks && other_lacks || self.needs_both_amounts && lacks != other_lacks {
                other.absolute_capacity.total_cmp(&self.absolute_capacity)
            } else {
                other.absolute_amount.cmp(&self.absolute_amount)
            }
        };
        self.comes_late.cmp(&other.comes_late).then_with(by_need).then_with(by_size)
    }
}

/// Orders pairs of utilization and priority: priority decides between two that are on one side of their guarantee.
/// Hadoop: `PriorityUtilizationQueueOrderingPolicy#compare`.
pub fn by_need(a: (f32, i32), b: (f32, i32)) -> Ordering {
    (a.0 >= 1.0).cmp(&(b.0 >= 1.0)).then(b.1.cmp(&a.1)).then(a.0.total_cmp(&b.0))
}

/// A parent's order at the last offer, so that the next has to place only the children that have changed.
#[derive(Default)]
pub(super) struct Order {
    pub siblings: Vec<Sibling>,
    /// The partition, whether on loan, and its size. `None` if the order cannot be mended.
    pub holds_for: Option<(PartitionId, bool, Resource)>,
    /// The children whose usage or demand has changed.
    pub moved: Vec<QueueId>,
}

impl CapacityScheduler {
    /// The children that want something: the least served first, those with no guarantee last.
    /// Hadoop: `PriorityUtilizationQueueOrderingPolicy#getAssignmentIterator`.
    pub(super) fn children_in_order(&self, cluster: &Cluster, offer: &Offer, parent: QueueId) -> Vec<Sibling> {
        let wanting = self.queues[parent].occupied_children.values().filter(|&&id| self.wants(offer, id));
        let mut children: Vec<Sibling> = wanting.map(|&id| self.sibling(cluster, offer, parent, id)).collect();
        java_order::sort(&mut children, Sibling::compare);
        children
    }

    /// Makes the parent's `order` what [`Self::children_in_order`] would give.
    pub(super) fn mend_order(&mut self, cluster: &Cluster, offer: &Offer, parent: QueueId) {
        let basis = (offer.partition, offer.is_loan, cluster.partition_totals[offer.partition]);
        let holds = self.queues[parent].order.holds_for == Some(basis);
        while let Some(child) = self.queues[parent].order.moved.pop() {
            self.queues[child].has_moved = false;
            if holds {
                let sibling = self.wants(offer, child).then(|| self.sibling(cluster, offer, parent, child));
                place(&mut self.queues[parent].order.siblings, child, sibling);
            }
        }
        if !holds {
            // Among queues with and without absolute amounts, the older comparison is not transitive.
            let family = &self.queues[parent].refresh.families[offer.partition];
            let is_mixed = self.setup.hadoop < Release::V3_4 && family.mixes_amounts();
            self.queues[parent].order.siblings = self.children_in_order(cluster, offer, parent);
            self.queues[parent].order.holds_for = (!is_mixed).then_some(basis);
        }
        debug_assert!({
            let afresh = self.children_in_order(cluster, offer, parent);
            afresh.iter().map(|it| it.id).eq(self.queues[parent].order.siblings.iter().map(|it| it.id))
        });
    }

    fn absolute_amount(&self, id: QueueId, partition: PartitionId) -> Resource {
        match self.setup.queues[id].shares[partition].capacity {
            Amount::Absolute(amount) => amount,
            _ => Resource::ZERO,
        }
    }

    fn sibling(&self, cluster: &Cluster, offer: &Offer, parent: QueueId, id: QueueId) -> Sibling {
        let (calculator, minimum) = (cluster.calculator_of(offer.partition), self.setup.scheduler.minimum_allocation);
        let has_priorities = self.setup.queues[parent].child_ordering == ChildOrdering::PriorityUtilization;
        let (part, settings) = (&self.queues[id].parts[offer.partition], &self.setup.queues[id]);
        let unguaranteed = part.share.absolute_capacity == 0.0;
        let whole = if unguaranteed { calculator.total() } else { calculator.max(part.share.guaranteed, minimum) };
        Sibling {
            id,
            comes_late: (!settings.shares[offer.partition].accessible, unguaranteed),
            utilization: calculator.divide(part.usage.used, whole),
            priority: if has_priorities { settings.priority } else { 0 },
            absolute_amount: self.absolute_amount(id, offer.partition),
            needs_both_amounts: self.setup.hadoop < Release::V3_4,
            absolute_capacity: part.share.absolute_capacity,
            seniority: self.queues[id].seniority,
        }
    }
}

/// A queue moves little at a time, so only the siblings that it passes are shifted.
fn place(siblings: &mut Vec<Sibling>, id: QueueId, sibling: Option<Sibling>) {
    let before = siblings.iter().position(|other| other.id == id);
    let Some(sibling) = sibling else {
        if let Some(before) = before {
            siblings.remove(before);
        }
        return;
    };
    let is_ahead = |other: &Sibling| other.compare(&sibling).then(other.seniority.cmp(&sibling.seniority)).is_lt();
    let Some(mut at) = before else { return siblings.insert(siblings.partition_point(is_ahead), sibling) };
    while at > 0 && !is_ahead(&siblings[at - 1]) {
        siblings.swap(at, at - 1);
        at -= 1;
    }
    while siblings.get(at + 1).is_some_and(is_ahead) {
        siblings.swap(at, at + 1);
        at += 1;
    }
    siblings[at] = sibling;
}
