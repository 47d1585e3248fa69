//! Random scenarios under the FairScheduler.

use serde_json::Value;

pub fn scenario(seed: u64) -> Value {
    super::released(seed)
}
