//! Where a run's task times came from, which decides how far its job times can be trusted.

use serde::{Deserialize, Serialize};

/// Counts of applications.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Origins {
    /// The scenario's `[[apps]]` state the times.
    pub stated: u64,
    /// A workload model drew them.
    pub modelled: u64,
    /// A trace or a history recorded them.
    pub recorded: u64,
    /// A trace has only the bytes that the job moved.
    pub from_bytes: u64,
    /// A trace or a history has only the job's length and its memory-seconds.
    pub from_totals: u64,
}
