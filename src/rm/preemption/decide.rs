//! Preemption rounds on a snapshot, with no clock and no scheduler.

use super::monitor::{Monitor, Outcome};
use super::snapshot::{self, Containers, FORMAT_VERSION, Snapshot};
use super::view::{AppView, Books, Holding, HoldingId, NodeView, QueueView, VictimPolicy};
use crate::model::calculator::Calculator;
use crate::model::error::{Error, Result};
use crate::model::ids::{AppId, ContainerId, NodeId, QueueId, RackId};
use crate::model::protocol::{Ask, HashOrder};
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::settings::CalculatorKind;
use crate::model::time::LONGEST_RUN;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::repeat_n;

const MOST_HOLDINGS: u64 = 5_000_000;

/// A checked snapshot.
pub struct FrozenBooks {
    calculator: Calculator,
    minimum: Resource,
    queues: Vec<QueueView>,
    apps_by_queue: Vec<Vec<AppView>>,
    /// A holding's number is its index.
    holdings: Vec<Holding>,
    by_app: BTreeMap<AppId, Vec<Holding>>,
    nodes: IndexMap<String, Resource>,
}

/// Who is left with what. An amount is a number of MB, or a list under the dominant calculator.
#[derive(Serialize)]
pub struct Decided {
    pub marked_by_app: BTreeMap<u32, u32>,
    pub marked_by_node: IndexMap<String, u32>,
    pub left_by_user: BTreeMap<String, Value>,
    pub ideal_by_queue: IndexMap<String, Value>,
}

pub fn decide(snapshot: &Snapshot, name: &str, policy: &mut dyn VictimPolicy) -> Result<Decided> {
    let books = FrozenBooks::new(snapshot).map_err(Error::Input)?;
    let mut monitor = Monitor::new(snapshot.settings.for_policy(name));
    Ok(books.describe(&monitor.round(snapshot.time_ms, &books, policy, &HashOrder::default())?))
}

fn check(snapshot: &Snapshot) -> Result<(), String> {
    let settings = &snapshot.settings;
    if snapshot.format_version.is_some_and(|version| version != FORMAT_VERSION) {
        return Err(format!("format_version: this yarnsim reads version {FORMAT_VERSION} only"));
    }
    if settings.select_based_on_reserved_containers
        || settings.balance_after_satisfied
        || settings.intra_queue.is_some()
    {
        return Err(
            "settings: the reservation, balancing and in-queue selectors are not modelled; turn them off".into()
        );
    }
    let fractions = [settings.total_preemption_per_round, settings.natural_termination_factor];
    if fractions.iter().any(|value| !(0.0..=1.0).contains(value))
        || !(0.0..=1e3).contains(&settings.max_ignored_over_capacity)
    {
        return Err("settings: the dampers are fractions, such as 0.1".into());
    }
    if snapshot.time_ms.max(settings.max_wait_before_kill_ms) > LONGEST_RUN {
        return Err("a time is past the limit of ten years".into());
    }
    let (mut holdings, mut amount) = (0, 0.0);
    let mut count = |count: u32, size: Resource| {
        holdings += u64::from(count);
        amount += f64::from(count) * size.0.iter().sum::<i64>() as f64;
    };
    for app in snapshot.queues.iter().flat_map(|queue| &queue.apps) {
        match &app.containers {
            &Containers::Count(containers) => count(containers, app.container_size),
            Containers::List(list) => list.iter().for_each(|container| count(1, container.size)),
        }
        app.reservations.iter().for_each(|group| count(group.count, group.size));
    }
    if holdings > MOST_HOLDINGS || amount > 1e18 || snapshot.queues.len() > 10_000 {
        return Err(format!("a snapshot has at most 10000 queues, {MOST_HOLDINGS} containers and 10^18 MB"));
    }
    Ok(())
}

impl FrozenBooks {
    pub fn new(snapshot: &Snapshot) -> Result<FrozenBooks, String> {
        check(snapshot)?;
        let total = snapshot.cluster_total;
        let dimensions = if snapshot.settings.calculator == CalculatorKind::Memory { 1 } else { DIMENSIONS };
        let mut books = FrozenBooks {
            calculator: Calculator::new(dimensions, total),
            minimum: snapshot
                .minimum_allocation
                .or(snapshot.settings.minimum_allocation)
                .unwrap_or(Resource::new(1, 1)),
            queues: Vec::new(),
            apps_by_queue: Vec::new(),
            holdings: Vec::new(),
            by_app: BTreeMap::new(),
            nodes: snapshot.nodes.clone(),
        };
        let mut queues: Vec<&snapshot::Queue> = snapshot.queues.iter().collect();
        queues.sort_by_key(|queue| queue.path.matches('.').count());
        if queues.first().is_none_or(|first| first.path != "root") {
            return Err("queues: there is no queue with the path `root`; add it".into());
        }
        queues.iter().try_for_each(|queue| books.add_queue(queue))?;
        for (queue, apps) in books.queues.iter_mut().zip(&books.apps_by_queue).filter(|(queue, _)| !queue.is_leaf) {
            if !apps.is_empty() {
                return Err(format!("queues: {} has children, so move its applications to a leaf", queue.path));
            }
            (queue.pending, queue.pending_unreserved) = (Resource::ZERO, Resource::ZERO);
        }
        Ok(books)
    }

    fn add_queue(&mut self, queue: &snapshot::Queue) -> Result<(), String> {
        let (id, path, total) = (QueueId(self.queues.len() as u32), &queue.path, self.calculator.total());
        let find = |path: &str| self.queues.iter().find(|queue| &*queue.path == path).map(|queue| queue.id);
        let parent = path.rsplit_once('.').and_then(|(parent, _)| find(parent));
        if find(path).is_some() || (parent.is_none() && id != QueueId::ROOT) {
            return Err(format!("queues: {path:?} is listed twice, or its parent is not listed"));
        }
        if let Some(parent) = parent {
            self.queues[parent].is_leaf = false;
        }
        self.queues.push(QueueView {
            id,
            path: path.as_str().into(),
            parent,
            is_leaf: true,
            guaranteed: queue.guaranteed,
            maximum: queue.max.unwrap_or(total),
            used: queue.used,
            pending: queue.pending,
            pending_unreserved: queue.pending_unreserved.unwrap_or((queue.pending - queue.reserved).floored()),
            preemption_disabled: queue.preemption_disabled,
            absolute_capacity: queue.guaranteed.memory_mb() as f32 / total.memory_mb().max(1) as f32,
            max_am_percent: queue.max_am_percent.unwrap_or(0.1),
            ideal: Resource::ZERO,
            excess: Resource::ZERO,
            target: Resource::ZERO,
        });
        let mut apps = queue.apps.iter().map(|app| self.add_app(app, id)).collect::<Result<Vec<_>, _>>()?;
        if !queue.in_order {
            apps.sort_by_key(|app| (Reverse(app.priority), app.id));
        }
        self.apps_by_queue.push(apps);
        Ok(())
    }

    fn add_app(&mut self, app: &snapshot::App, queue: QueueId) -> Result<AppView, String> {
        let id = AppId(app.id);
        let containers = match &app.containers {
            Containers::List(list) => list.clone(),
            &Containers::Count(count) if count > 0 && app.container_size.is_zero() => {
                return Err(format!("{id} has containers, so give it a container_size"));
            }
            &Containers::Count(count) => {
                let mut nodes = app.placement.iter().flat_map(|place| repeat_n(&place.node, place.containers as usize));
                let container = |index: u32| snapshot::Container {
                    size: app.container_size,
                    node: nodes.next().cloned(),
                    is_am: index == 0 && app.first_is_am,
                    ..snapshot::Container::default()
                };
                (0..count).map(container).collect()
            }
        };
        let first = self.holdings.len();
        for container in &containers {
            self.add_holding(HoldingId::Container(ContainerId(self.holdings.len() as u64)), id, queue, container);
        }
        let mut holdings = self.holdings.split_off(first);
        self.holdings.extend(&holdings);
        holdings.sort_by_key(|holding| Reverse((holding.priority, holding.id)));
        let first_reservation = self.holdings.len();
        for group in app.reservations.iter().flat_map(|group| repeat_n(group, group.count as usize)) {
            let reservation = snapshot::Container { size: group.size, node: group.node.clone(), ..Default::default() };
            self.add_holding(HoldingId::Reservation(self.holdings.len() as u32), id, queue, &reservation);
        }
        let holdings = [&self.holdings[first_reservation..], &holdings].concat();
        let held = holdings.iter().map(|holding| holding.size).sum();
        match self.by_app.insert(id, holdings) {
            Some(_) => Err(format!("{id} is listed twice; give each its own id")),
            None => Ok(AppView { id, user: app.user.as_str().into(), priority: app.priority, held }),
        }
    }

    fn add_holding(&mut self, id: HoldingId, app: AppId, queue: QueueId, container: &snapshot::Container) {
        let node = container.node.clone().map(|name| {
            let entry = self.nodes.entry(name);
            let node = NodeId(entry.index() as u32);
            entry.or_default();
            node
        });
        let &snapshot::Container { size, is_am, request_priority: priority, since_ms: since, .. } = container;
        self.holdings.push(Holding { id, app, queue, node, size, is_am, priority, since });
    }

    fn describe(&self, outcome: &Outcome) -> Decided {
        let amount = |amount: Resource| match self.calculator.dimensions() {
            1 => json!(amount.memory_mb()),
            _ => json!(amount),
        };
        let mut marked_by_app: BTreeMap<u32, u32> = self.by_app.keys().map(|app| (app.0, 0)).collect();
        let mut marked_by_node: IndexMap<String, u32> = self.nodes.keys().map(|name| (name.clone(), 0)).collect();
        let mut taken: BTreeMap<AppId, Resource> = BTreeMap::new();
        for holding in outcome.warned.iter().filter_map(|victim| self.holding(victim.holding)) {
            *marked_by_app.entry(holding.app.0).or_default() += 1;
            holding.node.inspect(|node| marked_by_node[node.0 as usize] += 1);
            *taken.entry(holding.app).or_default() += holding.size;
        }
        let mut left: BTreeMap<String, Resource> = BTreeMap::new();
        for app in self.apps_by_queue.iter().flatten() {
            *left.entry(app.user.to_string()).or_default() += app.held - taken.remove(&app.id).unwrap_or_default();
        }
        Decided {
            marked_by_app,
            marked_by_node,
            left_by_user: left.into_iter().map(|(user, left)| (user, amount(left))).collect(),
            ideal_by_queue: outcome.queues.iter().map(|queue| (queue.path.to_string(), amount(queue.ideal))).collect(),
        }
    }
}

impl Books for FrozenBooks {
    fn calculator(&self) -> Calculator {
        self.calculator
    }

    fn minimum_allocation(&self) -> Resource {
        self.minimum
    }

    fn queues(&self) -> Vec<QueueView> {
        self.queues.clone()
    }

    fn apps(&self, queue: QueueId) -> Vec<AppView> {
        self.apps_by_queue.get(queue.0 as usize).cloned().unwrap_or_default()
    }

    fn holdings(&self, app: AppId) -> Vec<Holding> {
        self.by_app.get(&app).cloned().unwrap_or_default()
    }

    fn holding(&self, id: HoldingId) -> Option<Holding> {
        let index = match id {
            HoldingId::Container(container) => container.0 as usize,
            HoldingId::Reservation(number) => number as usize,
        };
        self.holdings.get(index).copied().filter(|holding| holding.id == id)
    }

    fn waiting(&self, _: AppId) -> Vec<Ask> {
        Vec::new()
    }

    fn nodes(&self) -> Vec<NodeView> {
        let view = |(id, &capacity)| NodeView { id: NodeId(id), rack: RackId(0), capacity, free: capacity };
        let mut nodes: Vec<NodeView> = (0..).zip(self.nodes.values()).map(view).collect();
        for holding in self.holdings.iter().filter(|holding| matches!(holding.id, HoldingId::Container(_))) {
            holding.node.inspect(|&node| nodes[node].free -= holding.size);
        }
        nodes
    }
}
