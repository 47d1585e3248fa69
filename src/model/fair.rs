//! The FairScheduler's settings, and what it alone adds to the protocol.

use super::ids::{AppId, ContainerId, NodeId, QueueId};
use super::protocol::{Location, RequestKey};
use super::resource::{DIMENSIONS, Resource};
use super::settings::Setup;
use super::time::Millis;
use serde::{Deserialize, Serialize};

/// Its `preemption` switch and `waitTimeBeforeKill` are the scenario's `preemption.policy` and
/// `preemption.max_wait_before_kill`.
#[derive(Clone, Debug, PartialEq)]
pub struct FairSettings {
    pub update_interval: Millis,
    pub size_based_weight: bool,
    pub assign_multiple: bool,
    pub dynamic_max_assign: bool,
    pub max_assign: Option<u32>,
    /// Fractions of the nodes. Without both, nothing waits for locality.
    pub locality_threshold_node: Option<f64>,
    pub locality_threshold_rack: Option<f64>,
    pub reservable_nodes: f64,
    pub reservation_threshold_increment_multiple: f64,
    pub cluster_utilization_threshold: f64,
    pub wait_time_before_next_starvation_check: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FairQueue {
    pub weight: f64,
    pub min_resources: Resource,
    pub max_resources: MaxResources,
    pub max_running_apps: Option<u32>,
    /// `None` turns the check off.
    pub max_am_share: Option<f64>,
    pub scheduling_policy: SchedulingPolicy,
    /// `None` is never.
    pub min_share_preemption_timeout: Option<Millis>,
    pub fair_share_preemption_timeout: Option<Millis>,
    pub fair_share_preemption_threshold: f64,
    pub am_preemption: bool,
}

impl Default for FairQueue {
    fn default() -> FairQueue {
        FairQueue {
            weight: 1.0,
            min_resources: Resource::ZERO,
            max_resources: MaxResources::Amounts([None; DIMENSIONS]),
            max_running_apps: None,
            max_am_share: Some(0.5),
            scheduling_policy: SchedulingPolicy::Fair,
            min_share_preemption_timeout: None,
            fair_share_preemption_timeout: None,
            fair_share_preemption_threshold: 0.5,
            am_preemption: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxResources {
    /// `None` is unlimited.
    Amounts([Option<i64>; DIMENSIONS]),
    /// Of the cluster, not of the parent.
    Percent([f64; DIMENSIONS]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchedulingPolicy {
    #[default]
    Fair,
    Drf,
    Fifo,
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

/// The rule that kept the FairScheduler from preempting. A later one is closer to a kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FairDamper {
    BelowUtilizationThreshold,
    NobodyStarved,
    AboveShareThreshold { queue: QueueId },
    NoTimeout { queue: QueueId },
    TimeoutRunning { queue: QueueId },
    LessThanAContainer { queue: QueueId },
    RoomExists { queue: QueueId },
    NoVictims { queue: QueueId },
    Constrained { queue: QueueId },
}

impl FairDamper {
    pub fn explain(self, setup: &Setup) -> String {
        let path = |queue: QueueId| &setup.queues[queue].path;
        match self {
            FairDamper::BelowUtilizationThreshold => format!(
                "the cluster was not above its utilization threshold (lower scheduler.cluster_utilization_threshold \
                 from {})",
                setup.scheduler.fair.cluster_utilization_threshold
            ),
            FairDamper::NobodyStarved => "no runnable application was below its fair share, and no leaf below its \
                 minimum; a share is not capped by demand, so what one queue leaves unused is owed to nobody"
                .into(),
            FairDamper::AboveShareThreshold { queue } => format!(
                "the applications of {} had all that they wanted of {} of their fair share (raise its \
                 fair_share_preemption_threshold)",
                path(queue),
                setup.queues[queue].fair.fair_share_preemption_threshold
            ),
            FairDamper::NoTimeout { queue } => format!(
                "{} has no timeout for the share that it lacked (set its fair_share_preemption_timeout or \
                 min_share_preemption_timeout)",
                path(queue)
            ),
            FairDamper::TimeoutRunning { queue } => format!(
                "{} had not been below its share for as long as its timeout (lower its \
                 fair_share_preemption_timeout or min_share_preemption_timeout)",
                path(queue)
            ),
            FairDamper::LessThanAContainer { queue } => format!(
                "an application of {} was short of less than one of its containers (raise its \
                 fair_share_preemption_threshold, or ask for smaller containers)",
                path(queue)
            ),
            FairDamper::RoomExists { queue } => format!(
                "a node already had room for what {} wanted, so something else kept it waiting (see max_am_share, \
                 max_resources and the locality thresholds)",
                path(queue)
            ),
            FairDamper::Constrained { queue } => {
                format!("no node could be cleared for {} where its placement constraints let it go", path(queue))
            }
            FairDamper::NoVictims { queue } => format!(
                "no node could be cleared for {}: the holders would have fallen below their own fair share, or were \
                 protected by allow_preemption_from or am_preemption",
                path(queue)
            ),
        }
    }
}
