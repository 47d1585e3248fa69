//! Typed identifiers. Applications and containers have serial numbers, which are never reused.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($number:ty), $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(derive_more::Display)]
        #[display("{}{_0}", $prefix)]
        pub struct $name(pub $number);
    };
}

id!(/** A node, counted from 0 across the scenario's groups. */ NodeId(u32), "node-");
id!(/** A rack, counted from 0. */ RackId(u32), "rack-");
id!(/** A queue's place in the tree, parents before children. */ QueueId(u32), "queue ");
id!(/** The nodes with one label; 0 is those with none. */ PartitionId(u32), "partition ");
id!(/** An application, counted from 1 in order of submission. */ AppId(u32), "application ");
id!(/** A container, counted from 1 in order of allocation. */ ContainerId(u64), "container ");

impl PartitionId {
    pub const UNLABELLED: PartitionId = PartitionId(0);
}

impl QueueId {
    pub const ROOT: QueueId = QueueId(0);
}

macro_rules! indexes {
    ($list:ty: $($id:ty),+) => {$(
        impl<T> Index<$id> for $list {
            type Output = T;
            fn index(&self, id: $id) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> IndexMut<$id> for $list {
            fn index_mut(&mut self, id: $id) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    )+};
}
indexes!(Vec<T>: NodeId, PartitionId, QueueId, RackId);
indexes!(ByPartition<T>: PartitionId);

/// Most clusters have one partition, whose value is then found without following a pointer.
pub type ByPartition<T> = SmallVec<[T; 1]>;

/// A value for each live application. One that has ended costs a pointer, until all before it have ended too.
pub struct AppMap<T> {
    first: u32,
    slots: VecDeque<Option<Box<T>>>,
}

impl<T> Default for AppMap<T> {
    fn default() -> Self {
        AppMap { first: 0, slots: VecDeque::new() }
    }
}

impl<T> AppMap<T> {
    /// Past the end for an application before the first.
    fn slot(&self, app: AppId) -> usize {
        app.0.wrapping_sub(self.first) as usize
    }

    pub fn insert(&mut self, app: AppId, value: T) {
        if self.slots.is_empty() {
            self.first = app.0;
        }
        while app.0 < self.first {
            self.slots.push_front(None);
            self.first -= 1;
        }
        let slot = self.slot(app);
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, || None);
        }
        self.slots[slot] = Some(Box::new(value));
    }

    pub fn remove(&mut self, app: AppId) -> Option<T> {
        let slot = self.slot(app);
        let value = self.slots.get_mut(slot)?.take()?;
        while self.slots.front().is_some_and(Option::is_none) {
            self.slots.pop_front();
            self.first += 1;
        }
        Some(*value)
    }

    pub fn get(&self, app: AppId) -> Option<&T> {
        self.slots.get(self.slot(app))?.as_deref()
    }

    pub fn get_mut(&mut self, app: AppId) -> Option<&mut T> {
        let slot = self.slot(app);
        self.slots.get_mut(slot)?.as_deref_mut()
    }

    /// In order of submission.
    pub fn iter(&self) -> impl Iterator<Item = (AppId, &T)> {
        (self.first..).zip(&self.slots).filter_map(|(app, value)| Some((AppId(app), value.as_deref()?)))
    }

    pub fn ids(&self) -> Vec<AppId> {
        self.iter().map(|(app, _)| app).collect()
    }
}

impl<T> Index<AppId> for AppMap<T> {
    type Output = T;
    fn index(&self, app: AppId) -> &T {
        self.get(app).expect("a live application")
    }
}

impl<T> IndexMut<AppId> for AppMap<T> {
    fn index_mut(&mut self, app: AppId) -> &mut T {
        self.get_mut(app).expect("a live application")
    }
}
