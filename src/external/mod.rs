//! Engines that run as another process, and the comparison of ours with one.

mod child;
mod engine;
pub mod lockstep;
pub mod recording;

pub use engine::ExternalEngine;
