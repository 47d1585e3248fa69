//! The limits on a scenario that several readers enforce. `docs/reference/limits.md` lists them all.

pub const MAX_NODES: u32 = 1_000_000;
pub const MAX_QUEUES: usize = 10_000;
pub const DEEPEST_QUEUE: usize = 64;

/// The most tasks in one stage, and in a whole run.
pub const MAX_TASKS: u64 = 1_000_000_000;

/// MapReduce and Spark remember something about every task, so their stages are smaller than a batch's may be.
pub const MAX_REMEMBERED_TASKS: u64 = 10_000_000;

/// Small enough that the most tasks, each of this size, add up within 64 bits.
pub const MAX_OF_A_RESOURCE: i64 = 1 << 30;
