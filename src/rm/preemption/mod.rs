//! Preemption: how much each queue owes, who pays, and the warning before the kill.

mod capture;
pub mod claim;
pub mod decide;
pub(super) mod frozen;
pub mod history;
mod ideal;
pub(super) mod leaf_order;
pub mod message;
pub mod monitor;
mod picks;
mod review;
mod selection;
mod selectors;
pub mod snapshot;
pub mod state;
pub mod view;
pub mod wire;
