//! The FairScheduler's settings.

use super::resource::{DIMENSIONS, Resource};
use super::time::Millis;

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
    /// In place of the thresholds, the times to wait for a node and then for a rack.
    pub locality_delays: Option<[Millis; 2]>,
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
