//! A preemption round's input as a file: what `yarnsim decide` reads and `run --snapshot-at` writes.

use super::view::{Books, HoldingId};
use crate::model::resource::Resource;
use crate::model::settings::{CalculatorKind, Contract, Dampers, PreemptionSettings, Setup};
use crate::model::time::{Millis, SECOND};
use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;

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
    #[serde(default, skip_serializing, rename = "name")]
    _name: IgnoredAny,
    #[serde(default, skip_serializing, rename = "origin")]
    _origin: IgnoredAny,
    #[serde(default, skip_serializing, rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default, skip_serializing, rename = "expect")]
    _expect: IgnoredAny,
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
    #[serde(skip_serializing)]
    pub select_based_on_reserved_containers: bool,
    #[serde(skip_serializing)]
    pub balance_after_satisfied: bool,
    #[serde(skip_serializing)]
    pub intra_queue: Option<IgnoredAny>,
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
            balance_after_satisfied: false,
            intra_queue: None,
        }
    }
}

impl Settings {
    pub fn for_policy(&self, policy: &str) -> PreemptionSettings {
        let &Settings { total_preemption_per_round, natural_termination_factor, max_ignored_over_capacity, .. } = self;
        PreemptionSettings {
            policy: policy.into(),
            params: serde_json::Map::new(),
            contract: Contract::Negotiable,
            monitoring_interval: 0,
            max_wait_before_kill: self.max_wait_before_kill_ms,
            dampers: Dampers { total_preemption_per_round, max_ignored_over_capacity, natural_termination_factor },
            observe_only: self.observe_only,
            selectors: Default::default(),
            points: Default::default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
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
    #[serde(default, skip_serializing, rename = "user_limit")]
    _user_limit: IgnoredAny,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    pub id: u32,
    pub user: String,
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
    #[serde(default, skip_serializing, rename = "pending")]
    _pending: IgnoredAny,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a count, or a list of containers, each with a size")]
pub enum Containers {
    Count(u32),
    /// Oldest first.
    List(Vec<Container>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    pub size: Resource,
    pub node: Option<String>,
    #[serde(default)]
    pub is_am: bool,
    #[serde(default)]
    pub request_priority: i32,
    #[serde(default)]
    pub since_ms: Millis,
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
}

impl Snapshot {
    pub fn of(now: Millis, books: &dyn Books, setup: &Setup) -> Snapshot {
        let Dampers { total_preemption_per_round, max_ignored_over_capacity, natural_termination_factor } =
            setup.preemption.dampers;
        let queues = books.queues().into_iter().map(|queue| Queue {
            path: queue.path.to_string(),
            guaranteed: queue.guaranteed,
            max: Some(queue.maximum),
            used: queue.used,
            pending: queue.pending,
            reserved: Resource::ZERO,
            pending_unreserved: Some(queue.pending_unreserved),
            preemption_disabled: queue.preemption_disabled,
            max_am_percent: Some(queue.max_am_percent),
            in_order: true,
            apps: books.apps(queue.id).iter().map(|app| App::of(app, books)).collect(),
            _user_limit: IgnoredAny,
        });
        Snapshot {
            format_version: Some(FORMAT_VERSION),
            time_ms: now,
            settings: Settings {
                calculator: setup.scheduler.calculator,
                total_preemption_per_round,
                natural_termination_factor,
                max_ignored_over_capacity,
                max_wait_before_kill_ms: setup.preemption.max_wait_before_kill,
                observe_only: setup.preemption.observe_only,
                ..Settings::default()
            },
            cluster_total: books.calculator().total(),
            minimum_allocation: Some(books.minimum_allocation()),
            nodes: books.nodes().iter().map(|node| (node.id.to_string(), node.capacity)).collect(),
            queues: queues.collect(),
            ..Snapshot::default()
        }
    }
}

impl App {
    fn of(app: &super::view::AppView, books: &dyn Books) -> App {
        let (mut containers, mut reservations) = (Vec::new(), Vec::new());
        for holding in books.holdings(app.id) {
            let (size, node) = (holding.size, holding.node.map(|node| node.to_string()));
            match holding.id {
                HoldingId::Reservation(_) => reservations.push(Reservations { count: 1, size, node }),
                HoldingId::Container(_) => {
                    let (is_am, request_priority, since_ms) = (holding.is_am, holding.priority, holding.since);
                    containers.push(Container { size, node, is_am, request_priority, since_ms });
                }
            }
        }
        containers.reverse();
        App {
            id: app.id.0,
            user: app.user.to_string(),
            priority: app.priority,
            containers: Containers::List(containers),
            container_size: Resource::ZERO,
            first_is_am: false,
            placement: Vec::new(),
            reservations,
            _pending: IgnoredAny,
        }
    }
}
