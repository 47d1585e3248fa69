//! The queues as the monitor sees them, kept from round to round.
//!
//! A queue without applications has no part in the ideal assignment. Its view is brought up to date only when something
//! may read it, so a round in which nothing is owed costs nothing for such queues.

use super::input::MonitorInput;
use crate::model::ids::{PartitionId, QueueId};
use crate::rm::policy::{QueueView, leaf_order};

#[derive(Default)]
pub struct QueueViews {
    /// The views of each partition, by queue. A round takes them out, and puts them back.
    pub partitions: Vec<Vec<QueueView>>,
    /// The root, and the queues that have an application in or below them, in order.
    pub occupied: Vec<QueueId>,
    /// The version of the tree that the other queues' views and `turns` are for.
    complete_for: Option<u64>,
    /// By queue: a leaf's place in the order in which leaves pay.
    turns: Vec<usize>,
}

impl QueueViews {
    /// Renews the views of the queues that are occupied, or were in the last round.
    pub fn follow(&mut self, books: &dyn MonitorInput) {
        let earlier = std::mem::replace(&mut self.occupied, books.occupied_queues());
        let vacated = earlier.into_iter().filter(|id| self.occupied.binary_search(id).is_err());
        let renewed: Vec<QueueId> = vacated.chain(self.occupied.iter().copied()).collect();
        self.partitions.resize_with(books.labels().len(), Vec::new);
        for (partition, views) in (0..).map(PartitionId).zip(&mut self.partitions) {
            views.resize_with(books.queue_count(), QueueView::default);
            renewed.iter().for_each(|&id| views[id] = books.queue(id, partition));
        }
    }

    /// Brings up to date the idle queues among `partitions`, which a round has taken out.
    pub fn complete<'a>(&mut self, books: &dyn MonitorInput, partitions: impl Iterator<Item = &'a mut Vec<QueueView>>) {
        if self.complete_for.replace(books.tree_version()) == self.complete_for {
            return;
        }
        let current = books.partitions();
        self.turns = vec![0; books.queue_count()];
        (0..).zip(leaf_order::leaves(&current[0].queues)).for_each(|(turn, leaf)| self.turns[leaf] = turn);
        for (views, current) in partitions.zip(current) {
            let idle =
                (0..).map(QueueId).zip(current.queues).filter(|(id, _)| self.occupied.binary_search(id).is_err());
            idle.for_each(|(id, view)| views[id] = view);
        }
    }

    /// The leaves that have a target, in the order in which they pay. The views must be complete if there is any.
    pub fn owing(&self, queues: &[QueueView]) -> Vec<QueueId> {
        let owes = |id: &QueueId| queues.get(id.0 as usize).is_some_and(|it| it.is_leaf && !it.target.is_zero());
        let mut owing: Vec<QueueId> = self.occupied.iter().copied().filter(owes).collect();
        owing.sort_unstable_by_key(|&leaf| self.turns[leaf]);
        owing
    }
}
