//! The preemption monitor: how much each queue owes, who pays, and the warning before the kill.
//!
//! Hadoop: `ProportionalCapacityPreemptionPolicy#containerBasedPreemptOrKill`.

mod ideal;
pub mod input;
pub mod monitor;
mod picks;
mod selection;
mod selectors;
mod views;
mod waiting;
