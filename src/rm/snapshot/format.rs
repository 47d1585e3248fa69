//! The file's format.

use crate::model::limits::MAX_QUEUES;
use crate::model::protocol::is_default;
use crate::model::resource::Resource;
use crate::model::selectors::{BALANCING_WAIT, IntraQueue, IntraQueueOrder, QueuePriority, Selectors};
use crate::model::settings::{CalculatorKind, Contract, Dampers, PreemptionSettings};
use crate::model::time::{LONGEST_RUN, Millis, SECOND};
use crate::rm::state::History;
use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;
const MAX_HOLDINGS: u64 = 5_000_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub format_version: Option<u32>,
    #[serde(default)]
    pub time_ms: Millis,
    #[serde(default)]
    pub settings: Settings,
    pub cluster_total: Resource,
    pub minimum_allocation: Option<Resource>,
    #[serde(default)]
    pub nodes: IndexMap<String, Resource>,
    pub queues: Vec<Queue>,
    /// With any, `nodes` and `queues` are about the nodes that have no label.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub labels: IndexMap<String, Labelled>,
    /// With this, the snapshot is of a round of the FairScheduler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fair_round: Option<FairRound>,
    #[serde(default, skip_serializing, rename = "name")]
    pub(super) _name: IgnoredAny,
    #[serde(default, skip_serializing, rename = "origin")]
    pub(super) _origin: IgnoredAny,
    #[serde(default, skip_serializing, rename = "kind")]
    pub(super) _kind: IgnoredAny,
    #[serde(default, skip_serializing, rename = "expect")]
    pub(super) _expect: IgnoredAny,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FairRound {
    pub starved: u32,
    /// The containers that the FairScheduler would take, and why.
    pub own_choice: Vec<u64>,
    #[serde(default)]
    pub reason: String,
    /// By queue. The leaves are in the order in which they pay.
    #[serde(default)]
    pub fair_shares: IndexMap<String, Resource>,
    /// By node. The round lists no container that it may not take, so this does not follow from the lists.
    #[serde(default)]
    pub free: IndexMap<String, Resource>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labelled {
    pub total: Resource,
    #[serde(default)]
    pub nodes: IndexMap<String, Resource>,
    pub queues: Vec<Queue>,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InQueue {
    pub order: IntraQueueOrder,
    pub max_allowable_limit: f64,
    pub minimum_threshold: f64,
    pub conservative_drf: bool,
    #[serde(skip_serializing)]
    pub minimum_allocation: Option<Resource>,
}

impl From<IntraQueue> for InQueue {
    fn from(IntraQueue { minimum_threshold, max_allowable_limit, order, conservative_drf }: IntraQueue) -> InQueue {
        InQueue { order, max_allowable_limit, minimum_threshold, conservative_drf, minimum_allocation: None }
    }
}

impl Default for InQueue {
    fn default() -> InQueue {
        IntraQueue::default().into()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub calculator: CalculatorKind,
    pub total_preemption_per_round: f64,
    pub natural_termination_factor: f64,
    pub max_ignored_over_capacity: f64,
    pub max_wait_before_kill_ms: Millis,
    pub observe_only: bool,
    #[serde(skip_serializing)]
    pub minimum_allocation: Option<Resource>,
    pub conservative_drf: bool,
    pub select_based_on_reserved_containers: bool,
    pub additional_res_balance_based_on_reserved_containers: bool,
    pub balance_after_satisfied: bool,
    /// Turns the queue-priority selector on.
    pub reserved_container_delay_ms: Option<Millis>,
    pub allow_move_reservation: bool,
    pub intra_queue: Option<InQueue>,
    /// Hadoop 3.3's ideal assignment.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub offers_by_guarantee_alone: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        let dampers = Dampers::default();
        Settings {
            calculator: CalculatorKind::Memory,
            total_preemption_per_round: dampers.total_preemption_per_round,
            natural_termination_factor: dampers.natural_termination_factor,
            max_ignored_over_capacity: dampers.max_ignored_over_capacity,
            max_wait_before_kill_ms: 15 * SECOND,
            observe_only: false,
            minimum_allocation: None,
            select_based_on_reserved_containers: false,
            conservative_drf: false,
            additional_res_balance_based_on_reserved_containers: false,
            balance_after_satisfied: false,
            reserved_container_delay_ms: None,
            allow_move_reservation: false,
            intra_queue: None,
            offers_by_guarantee_alone: false,
        }
    }
}

impl Settings {
    fn selectors(&self) -> Selectors {
        let allow_move_reservation = self.allow_move_reservation;
        let queue_priority =
            |reserved_container_delay| QueuePriority { reserved_container_delay, allow_move_reservation };
        let intra_queue = |&InQueue { order, max_allowable_limit, minimum_threshold, conservative_drf, .. }| {
            IntraQueue { minimum_threshold, max_allowable_limit, order, conservative_drf }
        };
        Selectors {
            conservative_drf: self.conservative_drf,
            select_based_on_reserved_containers: self.select_based_on_reserved_containers,
            additional_res_balance_based_on_reserved_containers: self
                .additional_res_balance_based_on_reserved_containers,
            balancing: self.balance_after_satisfied.then_some(BALANCING_WAIT),
            queue_priority: self.reserved_container_delay_ms.map(queue_priority),
            intra_queue: self.intra_queue.as_ref().map(intra_queue),
            lazy: false,
            offers_by_guarantee_alone: self.offers_by_guarantee_alone,
        }
    }

    pub fn for_policy(&self, policy: &str) -> PreemptionSettings {
        let &Settings { total_preemption_per_round, natural_termination_factor, max_ignored_over_capacity, .. } = self;
        PreemptionSettings {
            policy: policy.into(),
            params: serde_json::Map::new(),
            command: None,
            contract: Contract::Negotiable,
            monitoring_interval: 0,
            max_wait_before_kill: self.max_wait_before_kill_ms,
            dampers: Dampers { total_preemption_per_round, max_ignored_over_capacity, natural_termination_factor },
            observe_only: self.observe_only,
            selectors: self.selectors(),
            points: Default::default(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Queue {
    pub path: String,
    pub guaranteed: Resource,
    pub max: Option<Resource>,
    pub used: Resource,
    #[serde(default)]
    pub pending: Resource,
    #[serde(default)]
    pub reserved: Resource,
    pub pending_unreserved: Option<Resource>,
    #[serde(default)]
    pub preemption_disabled: bool,
    pub max_am_percent: Option<f32>,
    /// The applications are listed in scheduling order, not to be sorted by priority and id.
    #[serde(default)]
    pub in_order: bool,
    #[serde(default)]
    pub apps: Vec<App>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub killable: Resource,
    pub absolute_capacity: Option<f32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: i32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub intra_queue_preemption_disabled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fair_ordering: bool,
    /// For those who are not in `users`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_limit: Option<Resource>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub users: IndexMap<String, User>,
    /// Containers that still hold their node's space, each with its application.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub killed: Vec<(u32, Container)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub limit: Resource,
    pub am_used: Resource,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    pub id: u32,
    pub user: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default", rename = "type")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub submitted_ms: Millis,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline_ms: Option<Millis>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: f64,
    /// If not the sum of what is listed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: Option<Resource>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fair_share: Option<Resource>,
    #[serde(default)]
    pub priority: i32,
    pub containers: Containers,
    #[serde(default, skip_serializing)]
    pub container_size: Resource,
    #[serde(default, skip_serializing)]
    pub first_is_am: bool,
    #[serde(default, skip_serializing)]
    pub placement: Vec<Placement>,
    #[serde(default)]
    pub reservations: Vec<Reservations>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pending: Resource,
    pub am: Option<Resource>,
    /// The application has not been activated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting: bool,
    /// The next to be served first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<History>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub count: u64,
    pub size: Resource,
    #[serde(default)]
    pub priority: i32,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a count, or a list of containers, each with a size")]
pub enum Containers {
    Count(u32),
    /// Oldest first.
    List(Vec<Container>),
}

impl Default for Containers {
    fn default() -> Containers {
        Containers::Count(0)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    /// The container's number in the run. Without one, a container is numbered by its place in the snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<u64>,
    pub size: Resource,
    pub node: Option<String>,
    #[serde(default)]
    pub is_am: bool,
    #[serde(default)]
    pub request_priority: i32,
    #[serde(default)]
    pub since_ms: Millis,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warned_ms: Option<Millis>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub request_id: u32,
    pub sequence: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub borrows: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub killable: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placement {
    pub node: String,
    pub containers: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reservations {
    pub count: u32,
    pub size: Resource,
    pub node: Option<String>,
    #[serde(default)]
    pub since_ms: Millis,
    pub sequence: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub borrows: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pinned: bool,
}

impl Snapshot {
    pub(super) fn check(&self) -> Result<(), String> {
        let settings = &self.settings;
        if self.format_version.is_some_and(|version| version != FORMAT_VERSION) {
            return Err(format!("format_version: this yarnsim reads version {FORMAT_VERSION} only"));
        }
        let in_queue = settings.intra_queue.iter().flat_map(|own| [own.max_allowable_limit, own.minimum_threshold]);
        if in_queue
            .chain([settings.total_preemption_per_round, settings.natural_termination_factor])
            .any(|value| !(0.0..=1.0).contains(&value))
            || !(0.0..=1e3).contains(&settings.max_ignored_over_capacity)
        {
            return Err("settings: the dampers and in-queue limits are fractions, such as 0.1".into());
        }
        if self.time_ms.max(settings.max_wait_before_kill_ms).max(settings.reserved_container_delay_ms.unwrap_or(0))
            > LONGEST_RUN
        {
            return Err("a time is past the limit of ten years".into());
        }
        let (mut holdings, mut amount) = (0, 0.0);
        let mut count = |count: u32, size: Resource| {
            holdings += u64::from(count);
            amount += f64::from(count) * size.0.iter().sum::<i64>() as f64;
        };
        let queues = || self.queues.iter().chain(self.labels.values().flat_map(|labelled| &labelled.queues));
        queues().flat_map(|queue| &queue.killed).for_each(|(_, container)| count(1, container.size));
        for app in queues().flat_map(|queue| &queue.apps) {
            match &app.containers {
                &Containers::Count(containers) => count(containers, app.container_size),
                Containers::List(list) => list.iter().for_each(|container| count(1, container.size)),
            }
            app.reservations.iter().for_each(|group| count(group.count, group.size));
            if !(0.0..=1.0).contains(&app.progress) || app.submitted_ms > LONGEST_RUN {
                return Err(format!("application {}: `progress` is from 0 to 1, and a time at most ten years", app.id));
            }
        }
        if holdings > MAX_HOLDINGS || amount > 1e18 || queues().count() > MAX_QUEUES {
            return Err(format!("a snapshot has at most 10000 queues, {MAX_HOLDINGS} containers and 10^18 MB"));
        }
        Ok(())
    }
}
