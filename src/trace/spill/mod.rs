//! Collections that move to a temporary file when they outgrow a budget, so that a trace of any size can be sorted.

mod groups;
mod scratch;
mod sorter;
mod spool;
#[cfg(test)]
mod tests;

pub use groups::Groups;
pub use sorter::Sorter;
pub use spool::Spool;

use crate::model::error::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What one collection may hold in memory. Most traces fit, and never touch the disk.
pub const BUDGET_BYTES: usize = 4 << 20;

pub trait Record: Serialize + DeserializeOwned + 'static {
    /// Roughly the memory that the record takes, with what it points to.
    fn bytes(&self) -> usize;
}

pub type Records<T> = Box<dyn Iterator<Item = Result<T>>>;
