//! A map that gathers what scattered rows say about each key.

use super::Records;
use super::sorter::Runs;
use crate::model::error::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::Hash;

/// A key starts afresh once its value has gone to disk, so its value may come in parts.
pub struct Groups<K, V> {
    runs: Runs<(K, V)>,
    latest: IndexMap<K, V, FxBuildHasher>,
    latest_bytes: usize,
    budget_bytes: usize,
}

impl<K, V> Groups<K, V>
where
    K: Hash + Ord + Serialize + DeserializeOwned + 'static,
    V: Serialize + DeserializeOwned + 'static,
{
    pub fn new(budget_bytes: usize) -> Groups<K, V> {
        Groups { runs: Runs::new(|a, b| a.0.cmp(&b.0)), latest: IndexMap::default(), latest_bytes: 0, budget_bytes }
    }

    /// The latest part of the key's value, to which the caller is about to add `added_bytes`.
    pub fn part(&mut self, key: K, added_bytes: usize, new: impl FnOnce() -> V) -> Result<&mut V> {
        if self.latest_bytes > self.budget_bytes {
            self.runs.add(&mut self.latest.drain(..).collect())?;
            self.latest_bytes = 0;
        }
        self.latest_bytes += added_bytes;
        Ok(self.latest.entry(key).or_insert_with(|| {
            // The map's own table, and a name or two, take about as much again.
            self.latest_bytes += 2 * size_of::<(K, V)>();
            new()
        }))
    }

    /// In order of the keys. `join` adds a later part of a value to the earlier ones.
    pub fn joined(self, join: fn(&mut V, V)) -> Result<Records<(K, V)>> {
        let parts = self.runs.merge_with(self.latest.into_iter().collect())?;
        Ok(Box::new(parts.coalesce(move |earlier, later| match (earlier, later) {
            (Ok((key, mut value)), Ok((later_key, part))) if key == later_key => {
                join(&mut value, part);
                Ok(Ok((key, value)))
            }
            apart => Err(apart),
        })))
    }
}
