//! The ResourceManager: a state machine with no clock, files, threads or randomness.
//!
//! The RM knows only what a real one could know, and decides as Hadoop 3.4 does, rounding and all. Start at `manager`,
//! which receives the messages. `docs/internals/architecture.md` says what each folder does and may import.

mod capacity;
pub mod diagnostics;
mod fair;
mod manager;
mod multi_node;
pub mod policy;
mod scheduler;
mod skip;
pub mod snapshot;
mod state;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod vectors;

pub use capacity::limits::{Limits, UserLoad};
pub use manager::ResourceManager;
pub use state::History;
