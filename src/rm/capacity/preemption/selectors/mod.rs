//! Hadoop's optional selectors. Each has its own rule for victims, which no victim policy replaces.

pub mod intra_queue;
pub mod queue_priority;
pub mod reservation;
