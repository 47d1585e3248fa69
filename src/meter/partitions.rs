//! Each partition is a cluster of its own, with its own guarantees. A container counts where its node is, and a
//! request where its label points.

use super::fairness::Fairness;
use super::gauges::Integrals;
use super::reclaim::Episodes;
use super::timeline::Levels;
use crate::model::accounts::{Account, Accounts};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use itertools::Itertools;
use std::sync::Arc;

/// Each leaf, with each partition in which it can have a container.
pub fn usable_parts(setup: &Setup) -> impl Iterator<Item = (QueueId, PartitionId)> {
    let parts = setup.leaves().flat_map(|leaf| setup.partition_ids().map(move |partition| (leaf, partition)));
    parts.filter(|&(leaf, partition)| {
        setup.queues[leaf].shares[partition].accessible || !setup.partitions[partition].exclusive
    })
}

/// What to call a queue's part of a partition.
pub fn caption(queue: QueueId, partition: PartitionId, setup: &Setup) -> Arc<str> {
    caption_of(&setup.queues[queue].path, &setup.partitions[partition].label).into()
}

pub fn caption_of(path: &str, label: &str) -> String {
    if label.is_empty() { path.into() } else { format!("{path} on {label} nodes") }
}

pub struct Partitions {
    /// By partition.
    pub books: Vec<Fairness>,
    pub accounts: Accounts,
}

impl Partitions {
    pub fn new(setup: &Arc<Setup>) -> Partitions {
        let books = setup.partition_ids().map(|partition| Fairness::new(Arc::clone(setup), partition)).collect();
        Partitions { books, accounts: Accounts::default() }
    }

    pub fn reconfigure(&mut self, setup: &Arc<Setup>) {
        self.books.iter_mut().for_each(|books| books.reconfigure(Arc::clone(setup)));
    }

    /// Opens the account if it is new. The first account in or below a dynamic queue creates that queue.
    pub fn account(&mut self, queue: QueueId, user: &Arc<str>) -> Account {
        let (account, is_new) = self.accounts.open(queue, user);
        if is_new {
            self.books.iter_mut().for_each(|books| books.terms.create(queue));
        }
        account
    }

    pub fn guarantee_mb(&mut self, queue: QueueId) -> i64 {
        self.books.iter_mut().map(|books| books.terms.of(queue).guarantee_mb).sum()
    }

    /// A leaf's sums over the partitions.
    pub fn totals(&self, leaf: QueueId, now: Millis) -> (Integrals, Episodes) {
        let (mut integrals, mut episodes) = (Integrals::default(), Episodes::default());
        for books in &self.books {
            integrals += books.leaves[leaf].gauges.until(now);
            episodes.include(&books.leaves[leaf].episodes);
        }
        (integrals, episodes)
    }

    pub fn queue_levels(&self, leaf: QueueId) -> Levels {
        self.books.iter().map(|books| books.queue_levels(leaf)).sum()
    }

    /// The users who hold or want something, in order.
    pub fn user_levels(&self) -> impl Iterator<Item = (Account, Levels)> {
        let busy = self.books.iter().flat_map(Fairness::busy_users).sorted().dedup();
        busy.map(|account| (account, self.books.iter().map(|books| books.user_levels(account)).sum()))
    }
}
