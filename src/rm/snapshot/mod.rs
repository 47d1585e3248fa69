//! A preemption round to and from a file: what `run --snapshot-at` writes and `yarnsim decide` reads.

mod capture;
mod decide;
mod fair_round;
mod format;
mod frozen;

pub use decide::{Decided, DecidedVictim, decide};
pub use format::Snapshot;
#[cfg(test)]
pub(super) use frozen::FrozenInput;
