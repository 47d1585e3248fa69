//! Choosing among all the nodes, rather than waiting for one to send a heartbeat.

pub mod global;
pub mod planner;
