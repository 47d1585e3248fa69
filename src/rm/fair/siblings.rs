//! The order in which a parent offers a node to its children, kept so that an offer ranks only those that have changed.

use super::FairScheduler;
use super::order::{SortKey, line_up};
use crate::model::fair::SchedulingPolicy;
use crate::model::ids::QueueId;
use crate::rm::state::Cluster;
use std::cmp::Ordering;
use std::mem::replace;

#[derive(Default)]
pub struct Order {
    /// The children that have an attempt in line, in order unless some rank is undefined.
    line: Vec<Sibling>,
    undefined: usize,
    pub has_weightless_child: bool,
    /// The children whose place may have changed.
    moved: Vec<QueueId>,
    /// Whether this queue is among those of its parent.
    has_moved: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Sibling {
    id: QueueId,
    key: SortKey,
    is_undefined: bool,
}

impl FairScheduler {
    /// The usage or the demand of the queue has changed, or whether it has an attempt in line.
    pub(super) fn note_moved(&mut self, mut child: QueueId) {
        while let Some(parent) = self.setup.queues[child].parent {
            if !replace(&mut self.queues[child].order.has_moved, true) {
                self.queues[parent].order.moved.push(child);
            }
            child = parent;
        }
    }

    fn by_name(&self, a: QueueId, b: QueueId) -> Ordering {
        self.setup.queues[a].path.cmp(&self.setup.queues[b].path)
    }

    fn sibling(&self, cluster: &Cluster, parent: QueueId, id: QueueId) -> Option<Sibling> {
        let rank = (self.queues[id].in_line > 0).then(|| self.rank_of_child(cluster, parent, id))?;
        Some(Sibling { id, key: rank.sort_key(), is_undefined: rank.is_undefined() })
    }

    fn is_ahead(&self, a: &Sibling, b: &Sibling) -> bool {
        a.key.cmp(&b.key).then_with(|| self.by_name(a.id, b.id)).is_lt()
    }

    pub(super) fn mend_order(&mut self, cluster: &Cluster, parent: QueueId) {
        while let Some(child) = self.queues[parent].order.moved.pop() {
            self.queues[child].order.has_moved = false;
            let order = &mut self.queues[parent].order;
            if let Some(place) = order.line.iter().position(|sibling| sibling.id == child) {
                order.undefined -= usize::from(order.line.remove(place).is_undefined);
            }
            if let Some(sibling) = self.sibling(cluster, parent, child) {
                let place = self.queues[parent].order.line.partition_point(|other| self.is_ahead(other, &sibling));
                let order = &mut self.queues[parent].order;
                order.line.insert(place, sibling);
                order.undefined += usize::from(sibling.is_undefined);
            }
        }
    }

    /// The child at this place among those with an attempt in line. The order must have been mended.
    pub(super) fn child_in_line(&self, parent: QueueId, place: usize) -> Option<QueueId> {
        self.queues[parent].order.line.get(place).map(|sibling| sibling.id)
    }

    /// The children in the order of offers, if that is not the kept one. Under DRF a ratio can be undefined, and the
    /// order then depends on every child. An idle queue without weight has such a ratio.
    pub(super) fn irregular_line(&self, cluster: &Cluster, parent: QueueId) -> Option<Vec<QueueId>> {
        let queue = &self.queues[parent];
        let all_count =
            queue.order.has_weightless_child && self.settings(parent).scheduling_policy == SchedulingPolicy::Drf;
        if !all_count && queue.order.undefined == 0 {
            return None;
        }
        let mut line =
            if all_count { queue.children.clone() } else { queue.order.line.iter().map(|it| it.id).collect() };
        line.sort_unstable_by_key(|&child| self.queues[child].seniority);
        line_up(&mut line, |child| self.rank_of_child(cluster, parent, child), |a, b| self.by_name(a, b));
        Some(line)
    }

    /// For the audit: whether each child that has not moved since is where it belongs.
    pub(super) fn has_children_in_order(&self, cluster: &Cluster, parent: QueueId) -> bool {
        let (queue, is_settled) = (&self.queues[parent], |id: QueueId| !self.queues[id].order.has_moved);
        let settled = queue.children.iter().filter(|&&child| is_settled(child));
        let mut afresh: Vec<Sibling> = settled.filter_map(|&child| self.sibling(cluster, parent, child)).collect();
        afresh.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| self.by_name(a.id, b.id)));
        queue.order.line.iter().filter(|sibling| is_settled(sibling.id)).eq(&afresh)
    }
}
