//! A stable merge sort, whose sorted runs wait on disk.

use super::scratch::Scratch;
use super::{Record, Records};
use crate::model::error::Result;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Ordering;
use std::ops::Range;

/// Each run that is being merged has a block in memory, so more runs than this are merged in several passes.
pub(super) const MAX_MERGED_RUNS: usize = 64;

type Order<T> = fn(&T, &T) -> Ordering;

pub struct Sorter<T> {
    runs: Runs<T>,
    latest: Vec<T>,
    latest_bytes: usize,
    budget_bytes: usize,
}

impl<T: Record> Sorter<T> {
    pub fn new(order: Order<T>, budget_bytes: usize) -> Sorter<T> {
        Sorter { runs: Runs::new(order), latest: Vec::new(), latest_bytes: 0, budget_bytes }
    }

    pub fn push(&mut self, record: T) -> Result<()> {
        self.latest_bytes += record.bytes();
        self.latest.push(record);
        if self.latest_bytes > self.budget_bytes {
            self.runs.add(&mut self.latest)?;
            self.latest_bytes = 0;
        }
        Ok(())
    }

    /// Equal records keep the order in which they were pushed.
    pub fn sorted(self) -> Result<Records<T>> {
        self.runs.merge_with(self.latest)
    }
}

pub(super) struct Runs<T> {
    order: Order<T>,
    file: Option<Scratch>,
    parts: Vec<Range<u64>>,
}

impl<T: Serialize + DeserializeOwned + 'static> Runs<T> {
    pub fn new(order: Order<T>) -> Runs<T> {
        Runs { order, file: None, parts: Vec::new() }
    }

    /// Leaves `records` empty.
    pub fn add(&mut self, records: &mut Vec<T>) -> Result<()> {
        records.sort_by(self.order);
        let file = self.file.take().map_or_else(Scratch::create, Ok)?;
        self.parts.push(self.file.insert(file).append(records.drain(..).map(Ok))?);
        Ok(())
    }

    /// `latest` is a last run, which never goes to disk.
    pub fn merge_with(self, mut latest: Vec<T>) -> Result<Records<T>> {
        let Runs { order, file, mut parts } = self;
        latest.sort_by(order);
        let latest: Records<T> = Box::new(latest.into_iter().map(Ok));
        let Some(mut file) = file else { return Ok(latest) };
        while parts.len() > MAX_MERGED_RUNS {
            let mut next_file = Scratch::create()?;
            let merged = |some: &[Range<u64>]| merge(some.iter().map(|part| file.read(part.clone())), order);
            parts = parts.chunks(MAX_MERGED_RUNS).map(|some| next_file.append(merged(some))).collect::<Result<_>>()?;
            file = next_file;
        }
        Ok(merge(parts.into_iter().map(|part| file.read(part)).chain([latest]), order))
    }
}

/// Ties go to the earlier run, and an error comes as soon as it is met.
fn merge<T: 'static>(runs: impl Iterator<Item = Records<T>>, order: Order<T>) -> Records<T> {
    let numbered = runs.enumerate().map(|(number, run)| run.map_ok(move |record| (record, number)));
    let merged = numbered.kmerge_by(move |a: &Result<(T, usize)>, b: &Result<(T, usize)>| match (a, b) {
        (Ok(a), Ok(b)) => order(&a.0, &b.0).then(a.1.cmp(&b.1)).is_lt(),
        _ => a.is_err(),
    });
    Box::new(merged.map_ok(|(record, _)| record))
}
