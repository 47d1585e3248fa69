//! The ties that Hadoop breaks by the order of a hash table. In lockstep it reports them, and the RM follows.

use super::{Location, RequestKey, is_default};
use crate::model::ids::{AppId, ContainerId, NodeId, QueueId};
use serde::{Deserialize, Serialize};

/// The choices that Hadoop left to the order of a hash table while it handled one message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HashOrder {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<QueueId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reservations: Vec<NodeId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<ContainerId>,
    /// For each partition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub underserved: Vec<Vec<QueueId>>,
    /// For each selector.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub picked: Vec<Vec<Picked>>,
    #[serde(skip_serializing_if = "is_default")]
    pub fair: FairOrder,
    /// Taken from the answer's decisions.
    #[serde(skip)]
    pub kills: Vec<ContainerId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Picked {
    Container(ContainerId),
    Reservation(NodeId),
}

/// Puts the items that `order` lists first, in its order; the rest keep theirs.
pub fn follow<T, K: PartialEq>(order: &[K], items: &mut [T], key: impl Fn(&T) -> K) {
    if !order.is_empty() {
        items.sort_by_cached_key(|item| order.iter().position(|listed| *listed == key(item)).unwrap_or(order.len()));
    }
}

/// The choices that the FairScheduler left to a hash table while it handled one message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FairOrder {
    /// Held attempts as they became runnable, which settles ties in start time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runnable: Vec<AppId>,
    /// The rest is the order in which preemption looked at things.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub starved: Vec<AppId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<EntryName>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<ContainerId>,
}

/// An entry of a request table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntryName {
    pub app: AppId,
    #[serde(flatten)]
    pub key: RequestKey,
    pub location: Location,
}
