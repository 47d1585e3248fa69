//! What the ResourceManager hears and answers. The JSON forms are those of `docs/reference/engine-protocol.md`.

mod damper;
mod hash_order;

pub use super::request::{Ask, Location, RequestKey};
pub use damper::{Damper, FairDamper};
pub use hash_order::{EntryName, HashOrder, Picked, follow};

use super::autoscale::ClusterMetrics;
use super::constraints::Subject;
use super::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId, RackId};
use super::queue::QueueSettings;
use super::resource::Resource;
use super::script::Notice;
use super::tagging::Tagging;
use super::time::Millis;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    NodesJoined {
        nodes: Vec<JoiningNode>,
    },
    NodeLost {
        node: NodeId,
    },
    Submit(Submission),
    NodeHeartbeat {
        node: NodeId,
        started: Vec<ContainerId>,
        exited: Vec<ContainerId>,
    },
    Register {
        app: AppId,
    },
    Allocate {
        app: AppId,
        asks: Vec<Ask>,
        releases: Vec<ContainerId>,
    },
    Unregister {
        app: AppId,
    },
    Monitor,
    /// A time that an answer asked for has come.
    Timer,
    /// An autoscaler reads the metrics.
    Metrics,
    /// Hadoop's graceful decommission, of which no AM is warned.
    Decommission {
        nodes: Vec<NodeId>,
        timeout: Option<Millis>,
    },
    Recommission {
        node: NodeId,
    },
    SetQueues {
        /// Counts the run's changes from 0. A recording keeps only this number, and an outside engine also gets XML.
        change: usize,
        #[serde(skip)]
        queues: Arc<[QueueSettings]>,
    },
    #[serde(skip)]
    BuiltInOnly(Extension),
}

/// Messages that the engine protocol does not carry.
#[derive(Clone, Debug, PartialEq)]
pub enum Extension {
    /// A drain of which the AMs are warned.
    Drain {
        nodes: Vec<NodeId>,
        place: Location,
        deadline: Option<Millis>,
        notice: Notice,
    },
    /// The node has missed two heartbeats.
    Silent(NodeId),
    Shrink {
        app: AppId,
        memory_mb: i64,
        deadline: Millis,
        notice: Notice,
    },
    /// The time of some `Drain` or `Shrink` is up.
    Deadline,
    /// With a node's heartbeat: the bytes a second of each container that does any IO.
    IoReport {
        node: NodeId,
        rates: Vec<(ContainerId, u64)>,
    },
    /// With an AM's heartbeat: a container would run faster on one of these nodes.
    FarFromData {
        container: ContainerId,
        nodes: Vec<NodeId>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JoiningNode {
    pub node: NodeId,
    pub rack: RackId,
    pub capacity: Resource,
    #[serde(default, skip_serializing_if = "is_default")]
    pub partition: PartitionId,
    /// Only the built-in engine is told.
    #[serde(skip)]
    pub io_bytes_per_second: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub app: AppId,
    pub user: Arc<str>,
    /// For mappings that look at it.
    #[serde(default)]
    pub name: Arc<str>,
    /// The one asked for, which a mapping or a placement rule may overrule.
    pub queue: Arc<str>,
    /// `None` leaves it to the queue, and so for the next two.
    pub priority: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<PartitionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifetime: Option<Millis>,
    pub am: Option<Resource>,
    /// `None` leaves the AM container's partition to the application.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub am_partition: Option<PartitionId>,
    pub max_attempts: u32,
    pub keep_containers: bool,
    #[serde(skip)]
    pub tagging: Option<Arc<Tagging>>,
    /// A promise never to ask for a node or a rack. It decides nothing, and lets more heartbeats be skipped.
    #[serde(skip)]
    pub names_no_places: bool,
    /// The application's type and its deadline on the clock, which only a user's policy reads.
    #[serde(skip)]
    pub kind: Arc<str>,
    #[serde(skip)]
    pub deadline: Option<Millis>,
}

impl Submission {
    /// What the AM container asks for, first choice first. Hadoop: `RMAppManager#validateAndCreateResourceRequest`.
    pub fn am_labels(&self) -> [Option<PartitionId>; 2] {
        [self.am_partition, self.partition]
    }

    pub fn subject(&self, key: RequestKey) -> Option<&Arc<Subject>> {
        self.tagging.as_ref()?.subject(key.request_id)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    #[serde(skip_serializing_if = "is_default")]
    pub reply: Reply,
    #[serde(skip_serializing_if = "is_default")]
    pub order: HashOrder,
    /// Later times at which the engine wants a `Message::Timer`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timers: Vec<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Box<ClusterMetrics>>,
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Decision {
    Accepted {
        app: AppId,
        queue: QueueId,
    },
    Rejected {
        app: AppId,
        reason: String,
    },
    Activated {
        app: AppId,
    },
    Failed {
        app: AppId,
        /// Without a reason, its AM was lost and no attempt remains.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Allocated(Grant),
    Reserved {
        app: AppId,
        node: NodeId,
        size: Resource,
    },
    Unreserved {
        node: NodeId,
    },
    Warned {
        container: ContainerId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        wait: Option<Millis>,
    },
    Killed {
        container: ContainerId,
        cause: KillCause,
    },
    /// A draining node has left the cluster.
    Decommissioned {
        node: NodeId,
    },
    /// Why the monitor's rounds take nothing, from now on; `None` once they do.
    #[serde(skip)]
    HeldBack(Option<Damper>),
    /// With how far from the best the plan may be, if the solver ran.
    #[serde(skip)]
    Planned {
        gap: Option<f64>,
    },
    #[serde(skip)]
    PlanRefused {
        app: AppId,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub container: ContainerId,
    pub app: AppId,
    pub node: NodeId,
    pub size: Resource,
    #[serde(flatten)]
    pub key: RequestKey,
    pub is_am: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KillCause {
    Preempted,
    Released,
    AttemptEnded,
    NodeLost,
    /// Preempted for another reason than another queue's share.
    #[serde(skip)]
    Evicted,
}

impl KillCause {
    pub fn is_preemption(self) -> bool {
        matches!(self, KillCause::Preempted | KillCause::Evicted)
    }
}

/// The reply to an AM's heartbeat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allocated: Vec<ContainerId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub completed: Vec<ContainerId>,
    #[serde(skip_serializing_if = "Resource::is_zero", deserialize_with = "Resource::deserialize_signed")]
    pub headroom: Resource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption: Option<PreemptionMessage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

/// The AM owes `strict`, and also either `suggested` or `requests`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PreemptionMessage {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strict: Vec<ContainerId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suggested: Vec<ContainerId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<PreemptionRequest>,
    /// The first kill's time, if some grace period is not `max_wait_before_kill`. Hadoop never says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreemptionRequest {
    pub location: Location,
    pub size: Resource,
    pub count: u32,
}

/// The reason with which a drain warns the containers on its nodes.
pub const DRAINING: &str = "its node is draining";

/// A container can stand under one warning from each of these at a time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarningSource {
    /// Preemption, with its usual grace period.
    Monitor,
    Drain,
    /// Any other warning that has a wait of its own.
    Other,
}

impl WarningSource {
    pub fn of(reason: Option<&str>, wait: Option<Millis>) -> WarningSource {
        match (reason, wait) {
            (_, None) => WarningSource::Monitor,
            (Some(DRAINING), _) => WarningSource::Drain,
            _ => WarningSource::Other,
        }
    }
}
