//! The ResourceManager: a state machine with no clock, files, threads or randomness.
//!
//! It knows only what a real one could know, and decides as Hadoop 3.4 does, rounding and all.

mod admin;
mod attempts;
mod capacity;
mod cluster;
mod fair;
mod java_order;
mod manager;
mod orders;
mod placement;
mod points;
pub mod policy;
pub mod preemption;
mod requests;
mod scheduler;
mod sleepers;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod vectors;
mod wakeups;
pub mod witness;

pub use capacity::limits::{Limits, UserLoad};
pub use manager::ResourceManager;
