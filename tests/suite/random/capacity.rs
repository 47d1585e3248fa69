//! Random scenarios that use the CapacityScheduler's optional features.

use serde_json::Value;

pub fn scenario(seed: u64) -> Value {
    super::released(seed)
}
