//! Policies, autoscalers and engines that run as another process, and the comparison of our engine with one.

mod child;
mod decider;
mod engine;
pub mod lockstep;
mod policy;
pub mod recording;

pub use decider::ExternalDecider;
pub use engine::ExternalEngine;
pub use policy::ExternalPolicy;

/// An error names the path to the value that is at fault.
pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string())?;
    json.end().map(|()| value).map_err(|error| error.to_string())
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("messages are plain data")
}
