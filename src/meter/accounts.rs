//! Numbers the pairs of a user and a leaf. A pair keeps its number for the whole run, so it takes as little as it can.

use crate::model::ids::QueueId;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::Arc;

/// A user in one queue; the same name in another queue is another account.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub queue: QueueId,
    /// Counts the accounts in the order in which they were opened.
    pub index: u32,
}

#[derive(Default)]
pub struct Accounts {
    users: IndexSet<Arc<str>, FxBuildHasher>,
    /// By the leaf, and the user's place in `users`.
    indices: FxHashMap<(QueueId, u32), u32>,
    /// By account.
    owners: Vec<u32>,
}

impl Accounts {
    /// Also says whether the account is new.
    pub fn open(&mut self, queue: QueueId, user: &Arc<str>) -> (Account, bool) {
        let (owner, next) = (self.users.insert_full(Arc::clone(user)).0 as u32, self.owners.len() as u32);
        let index = *self.indices.entry((queue, owner)).or_insert(next);
        if index == next {
            self.owners.push(owner);
        }
        (Account { queue, index }, index == next)
    }

    pub fn user(&self, account: Account) -> &str {
        &self.users[self.owners[account.index as usize] as usize]
    }
}
