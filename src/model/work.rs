//! How many steps a run took. Unlike its time, these counts are the same on every machine.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, Serialize, derive_more::Add)]
pub struct WorkCounts {
    /// Of every kind, the next three included.
    pub events: u64,
    pub node_heartbeats: u64,
    pub am_heartbeats: u64,
    pub monitor_rounds: u64,
    pub facts: u64,
    /// Descents of the queue tree.
    pub offers: u64,
    pub queues_visited: u64,
    pub applications_visited: u64,
}
