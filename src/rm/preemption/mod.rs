//! Preemption: how much each queue owes, who pays, and the warning before the kill.

pub mod claim;
pub mod decide;
mod ideal;
pub(super) mod leaf_order;
pub mod message;
pub mod monitor;
pub mod policies;
pub mod snapshot;
pub mod view;
