//! The warning that stands against a container between its choice and its kill.

use crate::model::ids::AppId;
use crate::model::resource::Resource;
use crate::model::time::Millis;

pub struct Mark {
    pub at: Millis,
    pub wait: Millis,
    /// The policy set the wait, so no selector's takes its place.
    pub is_own_wait: bool,
    pub app: AppId,
    pub size: Resource,
    /// The AM was asked for an amount, and may pay with any container.
    pub substitutable: bool,
}

impl Mark {
    /// The time from which the container may be killed.
    pub fn due(&self, selectors_wait: Option<Millis>) -> Millis {
        self.at + selectors_wait.filter(|_| !self.is_own_wait).unwrap_or(self.wait)
    }
}
