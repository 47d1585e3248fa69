//! A list that keeps its order, and can be read many times.

use super::scratch::Scratch;
use super::{Record, Records};
use crate::model::error::Result;
use std::sync::Arc;

#[derive(Debug)]
pub struct Spool<T> {
    earlier: Option<Scratch>,
    latest: Vec<T>,
    latest_bytes: usize,
    budget_bytes: usize,
    count: u64,
}

impl<T: Record> Spool<T> {
    pub fn new(budget_bytes: usize) -> Spool<T> {
        Spool { earlier: None, latest: Vec::new(), latest_bytes: 0, budget_bytes, count: 0 }
    }

    pub fn of(records: impl Iterator<Item = Result<T>>, budget_bytes: usize) -> Result<Spool<T>> {
        let mut spool = Spool::new(budget_bytes);
        for record in records {
            spool.push(record?)?;
        }
        Ok(spool)
    }

    pub fn push(&mut self, record: T) -> Result<()> {
        self.latest_bytes += record.bytes();
        self.latest.push(record);
        self.count += 1;
        if self.latest_bytes > self.budget_bytes {
            let file = self.earlier.take().map_or_else(Scratch::create, Ok)?;
            self.earlier.insert(file).append(self.latest.drain(..).map(Ok))?;
            self.latest_bytes = 0;
        }
        Ok(())
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    fn earlier_records(&self) -> impl Iterator<Item = Result<T>> + use<T> {
        self.earlier.as_ref().map(Scratch::read_all).into_iter().flatten()
    }

    pub fn into_records(self) -> Records<T> {
        Box::new(self.earlier_records().chain(self.latest.into_iter().map(Ok)))
    }

    pub fn records(self: Arc<Self>) -> Records<T>
    where
        T: Clone,
    {
        let earlier = self.earlier_records();
        Box::new(earlier.chain((0..self.latest.len()).map(move |index| Ok(self.latest[index].clone()))))
    }
}
