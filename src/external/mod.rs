//! Policies and engines that run as another process, and the comparison of our engine with one.

mod child;
mod engine;
pub mod lockstep;
mod policy;
pub mod recording;

pub use engine::ExternalEngine;
pub use policy::ExternalPolicy;

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("messages are plain data")
}
