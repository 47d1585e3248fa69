//! A request for containers.

use super::ids::{NodeId, PartitionId, RackId};
use super::resource::Resource;
use serde::{Deserialize, Serialize};

/// Requests are served in the order of their keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestKey {
    pub priority: i32,
    pub request_id: u32,
}

impl RequestKey {
    pub const AM: RequestKey = RequestKey { priority: 0, request_id: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    Node(NodeId),
    Rack(RackId),
    Any,
}

impl Location {
    pub fn covers(self, node: NodeId, rack: RackId) -> bool {
        [Location::Any, Location::Node(node), Location::Rack(rack)].contains(&self)
    }
}

/// A ResourceRequest. It replaces the earlier one with its key and location.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    #[serde(flatten)]
    pub key: RequestKey,
    pub location: Location,
    pub size: Resource,
    pub count: u64,
    pub relax_locality: bool,
    /// Only at `Location::Any`. `None` leaves it to the application, and then to its queue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<PartitionId>,
}
