//! Adds up time by kind, and keeps the longest stretch of each kind as its example.

use crate::model::time::Millis;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use std::cmp::Reverse;
use std::hash::Hash;

pub struct Total<T> {
    pub time: Millis,
    pub example: T,
    longest: Millis,
}

impl<T> Total<T> {
    pub fn new(time: Millis, example: T) -> Total<T> {
        Total { time, example, longest: time }
    }

    pub fn add(&mut self, time: Millis, example: impl FnOnce() -> T) {
        self.extend(time, time, example);
    }

    fn extend(&mut self, time: Millis, stretch: Millis, example: impl FnOnce() -> T) {
        self.time += time;
        if stretch > self.longest {
            (self.longest, self.example) = (stretch, example());
        }
    }
}

/// In order of first appearance.
pub struct TimeByKind<K, T>(IndexMap<K, Total<T>, FxBuildHasher>);

impl<K, T> Default for TimeByKind<K, T> {
    fn default() -> Self {
        TimeByKind(IndexMap::default())
    }
}

impl<K: Hash + Eq, T> TimeByKind<K, T> {
    pub fn add(&mut self, kind: K, time: Millis, example: impl FnOnce() -> T) {
        self.extend(kind, time, time, example);
    }

    /// Adds the latest part of a stretch that has lasted this long.
    pub fn extend(&mut self, kind: K, time: Millis, stretch: Millis, example: impl FnOnce() -> T) {
        match self.0.get_mut(&kind) {
            Some(total) => total.extend(time, stretch, example),
            None => {
                self.0.insert(kind, Total::new(time, example()));
            }
        }
    }

    pub fn time(&self) -> Millis {
        self.0.values().map(|total| total.time).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &Total<T>)> {
        self.0.iter()
    }

    pub fn longest_first(&self) -> Vec<(&K, &Total<T>)> {
        self.iter().sorted_by_key(|(_, total)| Reverse(total.time)).collect()
    }
}
