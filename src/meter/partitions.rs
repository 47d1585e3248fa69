//! Each partition is a cluster of its own, with its own guarantees. A container counts where its node is, and a
//! request where its label points.

use super::fairness::{Account, Fairness};
use super::gauges::Integrals;
use super::reclaim::Episodes;
use super::timeline::Levels;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use itertools::Itertools;
use rustc_hash::FxHashMap;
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
    match &*setup.partitions[partition].label {
        "" => Arc::clone(&setup.queues[queue].path),
        label => format!("{} on {label} nodes", setup.queues[queue].path).into(),
    }
}

pub struct Partitions {
    setup: Arc<Setup>,
    /// By partition.
    pub books: Vec<Fairness>,
    accounts: FxHashMap<(QueueId, Arc<str>), Account>,
    /// The dynamic queues that have had an application in or below them, oldest first.
    created: Vec<QueueId>,
}

impl Partitions {
    pub fn new(setup: Arc<Setup>) -> Partitions {
        let books = setup.partition_ids().map(|partition| Fairness::new(Arc::clone(&setup), partition)).collect();
        Partitions { setup, books, accounts: FxHashMap::default(), created: Vec::new() }
    }

    pub fn reconfigure(&mut self, setup: Arc<Setup>) {
        for books in &mut self.books {
            books.reconfigure(Arc::clone(&setup), &self.created);
        }
        self.setup = setup;
    }

    /// Opens the account if it is new. The first account in or below a dynamic queue creates that queue.
    pub fn account(&mut self, queue: QueueId, user: &Arc<str>) -> Account {
        let key = (queue, Arc::clone(user));
        if let Some(&account) = self.accounts.get(&key) {
            return account;
        }
        let is_new = |queue: &QueueId| self.setup.queues[*queue].is_dynamic && !self.created.contains(queue);
        let new_queues: Vec<QueueId> = self.setup.up_from(queue).filter(is_new).collect();
        if !new_queues.is_empty() {
            self.created.extend(new_queues);
            self.reconfigure(Arc::clone(&self.setup));
        }
        let account = Account { queue, index: self.accounts.len() };
        self.accounts.insert(key, account);
        for books in &mut self.books {
            books.open(user);
        }
        account
    }

    pub fn guarantee_mb(&self, queue: QueueId) -> i64 {
        self.books.iter().map(|books| books.entitlements.of(queue).terms.guarantee_mb).sum()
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

    /// Every leaf, in order.
    pub fn queue_levels(&self) -> impl Iterator<Item = (QueueId, Levels)> {
        self.setup.leaves().map(|leaf| (leaf, self.books.iter().map(|books| books.queue_levels(leaf)).sum()))
    }

    /// The users who hold or want something, in order.
    pub fn user_levels(&self) -> impl Iterator<Item = (Account, Levels)> {
        let busy = self.books.iter().flat_map(Fairness::busy_users).sorted().dedup();
        busy.map(|account| (account, self.books.iter().map(|books| books.user_levels(account)).sum()))
    }
}
