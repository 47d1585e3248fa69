//! Checked settings: everything about a run but its applications.

use super::command::PolicyCommand;
use super::constraints::{Constraint, PlacementSettings};
use super::defaults::Defaults;
use super::duty::{Duty, OwnPolicySettings};
use super::fair::FairSettings;
use super::fleet::{AutoscalerSettings, NodeGroup, NodeSpec};
use super::ids::{NodeId, PartitionId, QueueId};
use super::queue::QueueSettings;
use super::queue_mapping::PlacementRules;
use super::release::Release;
use super::resource::{DIMENSIONS, Resource, round_up};
use super::script::{Action, Failures, ScriptedEvent};
use super::selectors::Selectors;
use super::time::Millis;
use super::timing::Timing;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Setup {
    pub hadoop: Release,
    pub seed: u64,
    pub until: Option<Millis>,
    /// The summary leaves out what happens before this time.
    pub warmup: Millis,
    pub stall_after: Millis,
    pub sample_interval: Millis,
    /// `memory`, `vcores`, then the extras.
    pub resource_names: Vec<String>,
    /// Every node that the cluster can come to have.
    pub nodes: Vec<NodeSpec>,
    /// The groups of `[[nodes]]`, and then those that events bring.
    pub groups: Vec<NodeGroup>,
    pub autoscalers: Vec<AutoscalerSettings>,
    /// The partition without a label is first.
    pub partitions: Vec<Partition>,
    /// The nodes that are there from the start, in order of rack. Blocks are stored on them.
    pub data_nodes: Vec<NodeId>,
    /// For each rack, its part of `data_nodes`.
    pub racks: Vec<Range<usize>>,
    /// The maximum allocation, or less where no node has that much.
    pub largest_container: Resource,
    pub timing: Timing,
    pub scheduler: SchedulerSettings,
    /// Root first, and parents before their children.
    pub queues: Vec<QueueSettings>,
    pub placement: PlacementRules,
    /// The users about whom the scenario says anything.
    pub users: BTreeMap<Arc<str>, UserSettings>,
    /// The operator's constraints, which bind every application.
    pub constraints: Vec<Arc<Constraint>>,
    /// Some application has a tag or a constraint.
    pub has_tags: bool,
    /// How many services each group has.
    pub services_by_group: BTreeMap<Arc<str>, u64>,
    pub preemption: PreemptionSettings,
    pub own_policies: Vec<OwnPolicySettings>,
    pub failures: Failures,
    pub defaults: Defaults,
    /// In order of time.
    pub events: Arc<Vec<ScriptedEvent>>,
}

impl Setup {
    pub fn with_queues(&self, queues: &[QueueSettings]) -> Setup {
        Setup { queues: queues.to_vec(), ..self.clone() }
    }

    pub fn nodes_can_leave(&self) -> bool {
        let removes = |event: &ScriptedEvent| matches!(event.action, Action::Fail(_) | Action::Drain { .. });
        self.failures.node_uptime.is_some() || self.events.iter().any(removes) || self.is_elastic()
    }

    /// Whether any group is autoscaled or on spot nodes.
    pub fn is_elastic(&self) -> bool {
        self.groups.iter().any(NodeGroup::is_elastic)
    }

    /// The nodes at the start, and those that an autoscaler may add.
    pub fn nodes_within_reach(&self) -> impl Iterator<Item = &NodeSpec> {
        self.nodes.iter().filter(|node| !node.joins_late || self.groups[node.group as usize].scaling.is_some())
    }

    pub fn is_priced(&self) -> bool {
        self.groups.iter().any(|group| group.price.is_some())
    }

    pub fn own_policy(&self, duty: Duty) -> Option<&OwnPolicySettings> {
        self.own_policies.iter().find(|settings| settings.duty == duty)
    }

    /// Whether any policy or autoscaler is another process.
    pub fn runs_a_command(&self) -> bool {
        self.preemption.command.is_some()
            || self.own_policies.iter().any(|it| it.command.is_some())
            || self.autoscalers.iter().any(|it| it.command().is_some())
    }

    pub fn max_nodes(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.max_nodes()).map(NodeId)
    }

    pub fn queue_ids(&self) -> impl DoubleEndedIterator<Item = QueueId> + use<> {
        (0..self.queues.len() as u32).map(QueueId)
    }

    pub fn partition_ids(&self) -> impl DoubleEndedIterator<Item = PartitionId> + use<> {
        (0..self.partitions.len() as u32).map(PartitionId)
    }

    /// The queue, then each of its ancestors.
    pub fn up_from(&self, queue: QueueId) -> impl Iterator<Item = QueueId> {
        std::iter::successors(Some(queue), |&queue| self.queues[queue].parent)
    }

    /// Where a request goes, given its own label and its application's. The FairScheduler knows no labels.
    pub fn partition_of_request(&self, queue: QueueId, labels: [Option<PartitionId>; 2]) -> PartitionId {
        match self.scheduler.kind {
            SchedulerKind::Capacity => labels[0].or(labels[1]).unwrap_or(self.queues[queue].default_partition),
            SchedulerKind::Fair => PartitionId::UNLABELLED,
        }
    }

    /// How many applications of a user may run at once: `max-parallel-apps`, or `maxRunningApps`.
    pub fn running_apps_of(&self, user: &str) -> Option<u32> {
        self.users.get(user).and_then(|user| user.max_running_apps).or(self.scheduler.user_max_running_apps)
    }

    /// The period of `Message::Monitor`, if there is any.
    pub fn monitor_interval(&self) -> Option<Millis> {
        let preemption = &self.preemption;
        match self.scheduler.kind {
            SchedulerKind::Fair => Some(self.scheduler.fair.update_interval),
            SchedulerKind::Capacity => {
                (preemption.is_on() || preemption.points.are_on()).then_some(preemption.monitoring_interval)
            }
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = QueueId> {
        self.queue_ids().filter(|&queue| self.queues[queue].is_leaf())
    }

    /// The size of the container that a request gets. One that is too large keeps its size.
    pub fn container_size(&self, asked: Resource) -> Resource {
        self.scheduler.normalize(asked, asked.each_max(self.largest_container))
    }

    /// How many resources, from the first, the scheduler takes into account.
    pub fn scheduled_dimensions(&self) -> usize {
        match self.scheduler.calculator {
            CalculatorKind::Memory => 1,
            CalculatorKind::Dominant => self.resource_names.len().min(DIMENSIONS),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Partition {
    /// Empty for the nodes that have none.
    pub label: Arc<str>,
    /// If not, requests without a label may borrow its idle nodes.
    pub exclusive: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserSettings {
    /// The primary one first.
    pub groups: Vec<Arc<str>>,
    pub max_running_apps: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CalculatorKind {
    #[default]
    Memory,
    Dominant,
}

/// What becomes of an application's requests for different sizes at one priority (YARN-314).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MixedSizes {
    /// They share a key, so one replaces the other.
    LastWins,
    #[default]
    Separate,
    /// Separate, and a request that does not fit lets one that does go first, this many times.
    FitFirst { most_bypasses: u32 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SchedulerKind {
    #[default]
    Capacity,
    Fair,
}

#[derive(Clone, Debug)]
pub struct SchedulerSettings {
    pub kind: SchedulerKind,
    /// The FairScheduler checks every resource, so its calculator is the dominant one.
    pub calculator: CalculatorKind,
    pub minimum_allocation: Resource,
    pub maximum_allocation: Resource,
    pub increment: Resource,
    /// A request may have no memory, or no vcores (YARN-789).
    pub allow_zero: bool,
    pub mixed_sizes: MixedSizes,
    pub placement: PlacementSettings,
    /// For users who have no limit of their own.
    pub user_max_running_apps: Option<u32>,
    pub fair: FairSettings,

    // The rest is the CapacityScheduler's.
    /// If not, siblings may have different forms of capacity.
    pub legacy_queue_mode: bool,
    pub maximum_applications: u32,
    /// For leaves that have no limit of their own, in place of their part of `maximum_applications`.
    pub global_queue_max_application: Option<u32>,
    pub max_application_priority: i32,
    pub node_locality_delay: u32,
    pub rack_locality_additional_delay: Option<u32>,
    pub rack_locality_full_reset: bool,
    pub multiple_assignments_enabled: bool,
    pub maximum_container_assignments: Option<u32>,
    pub maximum_offswitch_assignments: u32,
    pub reservations_continue_look_all_nodes: bool,
    /// Under asynchronous scheduling, the pause between two passes over the nodes.
    pub asynchronous_interval: Option<Millis>,
}

impl SchedulerSettings {
    /// The size of the container that a valid request gets. Hadoop: `DominantResourceCalculator#normalize`.
    pub fn normalize(&self, asked: Resource, maximum: Resource) -> Resource {
        let raise = |amount: i64, least: i64| if self.allow_zero && amount == 0 { 0 } else { amount.max(least) };
        let rounded = asked.zip(self.minimum_allocation, raise).zip(self.increment, round_up).each_min(maximum);
        match self.calculator {
            CalculatorKind::Memory if rounded.memory_mb() > 0 => {
                Resource::new(rounded.memory_mb(), rounded.vcores().min(1))
            }
            CalculatorKind::Memory | CalculatorKind::Dominant => rounded,
        }
    }

    /// The cgroup CPU shares and the MB to which a node holds a container. The floors keep alive the process of a
    /// container that has none of either.
    pub fn enforced(&self, size: Resource) -> (i64, i64) {
        let (least_shares, least_mb) = if self.allow_zero { (10, 2) } else { (0, 0) };
        ((size.vcores() * 1024).max(least_shares), size.memory_mb().max(least_mb))
    }
}

/// What a preemption message asks of an AM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contract {
    /// The marked containers, or as much of anything else.
    #[default]
    Negotiable,
    /// The marked containers and no others.
    Strict,
    /// YARN-45 as proposed: named containers and an amount, both owed.
    Additive,
}

/// The name under which preemption is off.
pub const NO_POLICY: &str = "none";
pub const ORACLE: &str = "oracle";
/// Stands wherever the oracle's figures do.
pub const ORACLE_LABEL: &str =
    "the oracle sees when each task will end and how each AM will answer, so no real cluster could run it";

#[derive(Clone, Debug)]
pub struct PreemptionSettings {
    pub policy: String,
    pub params: serde_json::Map<String, serde_json::Value>,
    /// For a policy in another process.
    pub command: Option<PolicyCommand>,
    pub contract: Contract,
    pub monitoring_interval: Millis,
    pub max_wait_before_kill: Millis,
    pub dampers: Dampers,
    pub selectors: Selectors,
    pub observe_only: bool,
    pub points: PointDecisions,
}

/// Reasons to preempt one container that have nothing to do with shares.
#[derive(Clone, Copy, Debug, Default)]
pub struct PointDecisions {
    pub move_to_data: bool,
    pub relieve_io: bool,
    /// How long a relieved node takes no new container, so that the task does not come straight back.
    pub io_cool_off: Millis,
}

impl PointDecisions {
    pub fn are_on(&self) -> bool {
        self.move_to_data || self.relieve_io
    }
}

impl PreemptionSettings {
    pub fn is_on(&self) -> bool {
        self.policy != NO_POLICY
    }
}

/// What keeps a round from reclaiming everything at once.
#[derive(Clone, Copy, Debug)]
pub struct Dampers {
    pub total_preemption_per_round: f64,
    pub max_ignored_over_capacity: f64,
    pub natural_termination_factor: f64,
}

impl Dampers {
    /// The most that one round may take.
    pub fn budget(&self, cluster: Resource) -> Resource {
        cluster.times(f64::from(self.total_preemption_per_round as f32))
    }

    /// The edge of the dead zone: a leaf that holds no more than this is left alone.
    /// Hadoop: `PreemptableResourceCalculator#calculateResToObtainByPartitionForLeafQueues`.
    pub fn dead_zone(&self, guaranteed: Resource) -> Resource {
        guaranteed.times(1.0 + self.max_ignored_over_capacity)
    }
}

impl Default for Dampers {
    fn default() -> Dampers {
        Dampers { total_preemption_per_round: 0.1, max_ignored_over_capacity: 0.1, natural_termination_factor: 0.2 }
    }
}
