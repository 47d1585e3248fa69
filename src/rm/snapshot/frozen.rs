//! A checked snapshot, as books that a round can read.

use super::format::{self, Containers, Snapshot};
use crate::model::calculator::Calculator;
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId, RackId};
use crate::model::protocol::{Ask, Location, RequestKey};
use crate::model::resource::Resource;
use crate::model::settings::CalculatorKind;
use crate::rm::capacity::preemption::input::{
    Contender, Contenders, ContendingUser, MonitorInput, OccupiedNode, PartitionView,
};
use crate::rm::policy::{AppView, Holding, HoldingDetail, HoldingId, NodeView, QueueDetail, QueueView, RoundInput};
use crate::rm::state::History;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;

#[derive(Default)]
pub struct FrozenInput {
    calculator: Calculator,
    minimum: Resource,
    partitions: Vec<PartitionView>,
    contenders: BTreeMap<(PartitionId, QueueId), Contenders>,
    /// The activated ones.
    apps_by_queue: Vec<Vec<AppView>>,
    holdings: Vec<Holding>,
    index_of: FxHashMap<HoldingId, usize>,
    /// By node, where the snapshot says.
    free: IndexMap<String, Resource>,
    pub(super) by_app: BTreeMap<AppId, Vec<Holding>>,
    asks: BTreeMap<AppId, Vec<Ask>>,
    histories: BTreeMap<AppId, Vec<History>>,
    pub(super) nodes: IndexMap<String, (Resource, PartitionId)>,
}

/// Where in the snapshot something is listed.
type Place = (PartitionId, QueueId);

impl FrozenInput {
    pub fn new(snapshot: &Snapshot) -> Result<FrozenInput, String> {
        snapshot.check()?;
        let settings = &snapshot.settings;
        let dimensions =
            if settings.calculator == CalculatorKind::Memory { 1 } else { snapshot.cluster_total.dimensions() };
        let minimum = snapshot.minimum_allocation.or(settings.minimum_allocation);
        let minimum = minimum.or(settings.intra_queue.as_ref().and_then(|settings| settings.minimum_allocation));
        let mut books = FrozenInput {
            calculator: Calculator::new(dimensions, snapshot.cluster_total),
            minimum: minimum.unwrap_or(Resource::new(1, 1)),
            apps_by_queue: vec![Vec::new(); snapshot.queues.len()],
            free: snapshot.fair_round.as_ref().map(|round| round.free.clone()).unwrap_or_default(),
            ..FrozenInput::default()
        };
        let unlabelled = snapshot.cluster_total - snapshot.labels.values().map(|labelled| labelled.total).sum();
        books.add_partition("", unlabelled.floored(), &snapshot.nodes, &snapshot.queues)?;
        for (label, labelled) in &snapshot.labels {
            books.add_partition(label, labelled.total, &labelled.nodes, &labelled.queues)?;
        }
        for holdings in books.by_app.values_mut() {
            let age = |holding: &Holding| (holding.priority, holding.detail.request_id, holding.detail.sequence);
            holdings.sort_by_key(|holding| (!holding.is_reservation()).then(|| Reverse(age(holding))));
        }
        for (index, holding) in books.holdings.iter().enumerate() {
            if books.index_of.insert(holding.id, index).is_some() {
                return Err(format!("{} is listed twice; give each container its own id, or none", holding.id));
            }
        }
        for app in books.apps_by_queue.iter_mut().flatten().filter(|app| app.held.is_zero()) {
            app.held = books.by_app[&app.id].iter().map(|holding| holding.size).sum();
        }
        Ok(books)
    }

    fn add_partition(
        &mut self,
        label: &str,
        total: Resource,
        nodes: &IndexMap<String, Resource>,
        queues: &[format::Queue],
    ) -> Result<(), String> {
        let partition = PartitionId(self.partitions.len() as u32);
        self.nodes.extend(nodes.iter().map(|(name, &capacity)| (name.clone(), (capacity, partition))));
        let mut queues: Vec<&format::Queue> = queues.iter().collect();
        queues.sort_by_key(|queue| queue.path.matches('.').count());
        let views = tree(&queues, total)?;
        let paths = |queues: &[QueueView]| queues.iter().map(|queue| queue.path.to_string()).collect::<Vec<String>>();
        if self.partitions.first().is_some_and(|unlabelled| paths(&unlabelled.queues) != paths(&views)) {
            return Err(format!("labels: {label:?} must list the same queues as `queues`, in the same order"));
        }
        let mut seen = BTreeSet::new();
        for (queue, view) in queues.into_iter().zip(&views) {
            if let Some(twice) = queue.apps.iter().find(|app| !seen.insert(app.id)) {
                return Err(format!("{} is listed twice; give each its own id", AppId(twice.id)));
            }
            self.add_apps((partition, view.id), queue, view.maximum)?;
        }
        self.partitions.push(PartitionView { label: label.into(), total, queues: views });
        Ok(())
    }

    fn add_apps(
        &mut self,
        place @ (partition, id): Place,
        queue: &format::Queue,
        maximum: Resource,
    ) -> Result<(), String> {
        let mut apps: Vec<&format::App> = queue.apps.iter().collect();
        if !queue.in_order {
            apps.sort_by_key(|app| (Reverse(app.priority), app.id));
        }
        let (mut users, mut contenders) = (IndexMap::<&str, ContendingUser>::new(), Vec::new());
        for app in apps {
            let holdings = self.add_holdings(place, app)?;
            let sum = |counts: fn(&&Holding) -> bool| holdings.iter().filter(counts).map(|holding| holding.size).sum();
            let am = app.am.unwrap_or_else(|| sum(|holding| holding.is_am));
            let (entry, given) = (users.entry(&app.user), queue.users.get(&app.user));
            let (user, priority) = (entry.index(), app.priority);
            let limit = given.map(|user| user.limit).or(queue.user_limit).unwrap_or(maximum);
            let name = app.user.as_str().into();
            let books = entry.or_insert(ContendingUser { name, used: Resource::ZERO, am_used: Resource::ZERO, limit });
            books.used += sum(|_| true);
            books.am_used = given.map_or(books.am_used + am, |user| user.am_used);
            let used = sum(|holding| !holding.is_reservation());
            contenders.push(Contender { id: AppId(app.id), user, priority, used, am, pending: app.pending });
            if partition == PartitionId::UNLABELLED && !app.waiting {
                self.apps_by_queue[id].push(AppView {
                    id: AppId(app.id),
                    name: app.name.as_str().into(),
                    kind: app.kind.as_str().into(),
                    user: app.user.as_str().into(),
                    queue: queue.path.as_str().into(),
                    priority,
                    submitted: app.submitted_ms,
                    deadline: app.deadline_ms,
                    progress: app.progress,
                    held: app.held.unwrap_or_default(),
                    pending: app.pending,
                    fair_share: app.fair_share,
                });
            }
            self.by_app.entry(AppId(app.id)).or_default().extend(holdings);
            self.asks.entry(AppId(app.id)).or_default().extend((0..).zip(&app.requests).map(ask));
            self.histories.entry(AppId(app.id)).or_default().extend(&app.history);
        }
        for (app, container) in &queue.killed {
            self.add_holding(place, AppId(*app), container, false).detail.is_dead = true;
        }
        let users = users.into_values().collect();
        self.contenders.insert(place, Contenders { has_fair_ordering: queue.fair_ordering, apps: contenders, users });
        Ok(())
    }

    fn add_holdings(&mut self, place: Place, app: &format::App) -> Result<Vec<Holding>, String> {
        let (id, first) = (AppId(app.id), self.holdings.len());
        match &app.containers {
            Containers::List(list) => {
                list.iter().for_each(|container| _ = self.add_holding(place, id, container, false))
            }
            &Containers::Count(count) if count > 0 && app.container_size.is_zero() => {
                return Err(format!("{id} has containers, so give it a container_size"));
            }
            &Containers::Count(count) => {
                let mut nodes = app.placement.iter().flat_map(|place| repeat_n(&place.node, place.containers as usize));
                for index in 0..count {
                    let (size, node, is_am) =
                        (app.container_size, nodes.next().cloned(), index == 0 && app.first_is_am);
                    self.add_holding(place, id, &format::Container { size, node, is_am, ..Default::default() }, false);
                }
            }
        }
        for group in app.reservations.iter().flat_map(|group| repeat_n(group, group.count as usize)) {
            let &format::Reservations { size, sequence, since_ms, borrows, .. } = group;
            let listed =
                format::Container { size, node: group.node.clone(), sequence, since_ms, borrows, ..Default::default() };
            self.add_holding(place, id, &listed, true).detail.may_move = !group.pinned;
        }
        Ok(self.holdings[first..].to_vec())
    }

    fn add_holding(
        &mut self,
        (partition, queue): Place,
        app: AppId,
        listed: &format::Container,
        is_reservation: bool,
    ) -> &mut Holding {
        let number = self.holdings.len();
        let node = listed.node.clone().map(|name| {
            let entry = self.nodes.entry(name);
            let node = NodeId(entry.index() as u32);
            entry.or_insert((Resource::ZERO, partition));
            node
        });
        let id = if is_reservation {
            HoldingId::Reservation(number as u32)
        } else {
            HoldingId::Container(ContainerId(listed.id.unwrap_or(number as u64)))
        };
        let detail = HoldingDetail {
            partition,
            asked: if listed.borrows { PartitionId::UNLABELLED } else { partition },
            request_id: listed.request_id,
            sequence: listed.sequence.unwrap_or(number as u64),
            is_killable: listed.killable,
            ..HoldingDetail::default()
        };
        let &format::Container { size, is_am, request_priority: priority, since_ms: since, warned_ms: warned, .. } =
            listed;
        self.holdings.push(Holding { id, app, queue, node, size, is_am, priority, since, warned, detail });
        &mut self.holdings[number]
    }

    pub(super) fn every_app(&self) -> impl Iterator<Item = &AppView> {
        self.apps_by_queue.iter().flatten()
    }
}

fn ask((request_id, &format::Request { count, size, priority }): (u32, &format::Request)) -> Ask {
    let key = RequestKey { priority, request_id };
    Ask { key, location: Location::Any, size, count, relax_locality: true, partition: None }
}

/// `listed` has parents before their children.
fn tree(listed: &[&format::Queue], total: Resource) -> Result<Vec<QueueView>, String> {
    if listed.first().is_none_or(|first| first.path != "root") {
        return Err("queues: there is no queue with the path `root`; add it".into());
    }
    let (mut ids, mut queues) = (BTreeMap::new(), Vec::<QueueView>::new());
    for (id, queue) in (0..).map(QueueId).zip(listed) {
        let path = queue.path.as_str();
        let parent: Option<QueueId> = path.rsplit_once('.').and_then(|(parent, _)| ids.get(parent).copied());
        if ids.insert(path, id).is_some() || (parent.is_none() && id != QueueId::ROOT) {
            return Err(format!("queues: {path:?} is listed twice, or its parent is not listed"));
        }
        if let Some(parent) = parent {
            let view = &mut queues[parent];
            if !listed[parent.0 as usize].apps.is_empty() {
                return Err(format!("queues: {} has children, so move its applications to a leaf", view.path));
            }
            (view.is_leaf, view.pending, view.pending_unreserved) = (false, Resource::ZERO, Resource::ZERO);
        }
        let by_memory = queue.guaranteed.memory_mb() as f32 / total.memory_mb().max(1) as f32;
        queues.push(QueueView {
            id,
            path: path.into(),
            parent,
            is_leaf: true,
            guaranteed: queue.guaranteed,
            maximum: queue.max.unwrap_or(total),
            used: queue.used,
            pending: queue.pending,
            pending_unreserved: queue.pending_unreserved.unwrap_or((queue.pending - queue.reserved).floored()),
            preemption_disabled: queue.preemption_disabled,
            absolute_capacity: queue.absolute_capacity.unwrap_or(by_memory),
            max_am_percent: queue.max_am_percent.unwrap_or(0.1),
            detail: QueueDetail {
                reserved: queue.reserved,
                killable: queue.killable,
                priority: queue.priority,
                intra_queue_preemption_disabled: queue.intra_queue_preemption_disabled || queue.preemption_disabled,
                ..QueueDetail::default()
            },
            ..QueueView::default()
        });
    }
    Ok(queues)
}

impl RoundInput for FrozenInput {
    fn calculator(&self) -> Calculator {
        self.calculator
    }

    fn minimum_allocation(&self) -> Resource {
        self.minimum
    }

    fn apps(&self, queue: QueueId) -> Vec<AppView> {
        self.apps_by_queue.get(queue.0 as usize).cloned().unwrap_or_default()
    }

    fn holdings(&self, app: AppId) -> Box<dyn Iterator<Item = Holding> + '_> {
        Box::new(self.by_app.get(&app).into_iter().flatten().copied())
    }

    fn holding(&self, id: HoldingId) -> Option<Holding> {
        self.index_of.get(&id).map(|&index| self.holdings[index]).filter(|holding| !holding.detail.is_dead)
    }

    fn waiting(&self, app: AppId) -> Vec<Ask> {
        self.asks.get(&app).cloned().unwrap_or_default()
    }

    fn history(&self, app: AppId) -> &[History] {
        self.histories.get(&app).map_or(&[], Vec::as_slice)
    }

    fn nodes(&self) -> Vec<NodeView> {
        let view = |(node, (name, &(capacity, _))): (OccupiedNode, (&String, &(Resource, PartitionId)))| NodeView {
            id: node.id,
            partition: node.partition,
            rack: RackId(0),
            capacity,
            free: self.free.get(name).copied().unwrap_or(node.free),
        };
        self.occupied_nodes().into_iter().zip(&self.nodes).map(view).collect()
    }
}

impl MonitorInput for FrozenInput {
    fn partitions(&self) -> Vec<PartitionView> {
        self.partitions.clone()
    }

    fn labels(&self) -> Vec<(&str, Resource)> {
        self.partitions.iter().map(|partition| (&*partition.label, partition.total)).collect()
    }

    fn queue_count(&self) -> usize {
        self.partitions[0].queues.len()
    }

    fn occupied_queues(&self) -> Vec<QueueId> {
        (0..).map(QueueId).take(self.queue_count()).collect()
    }

    fn queue(&self, id: QueueId, partition: PartitionId) -> QueueView {
        self.partitions[partition].queues[id].clone()
    }

    fn tree_version(&self) -> u64 {
        0
    }

    fn wants_queues_back(&self) -> bool {
        true
    }

    fn occupied_nodes(&self) -> Vec<OccupiedNode> {
        let empty =
            |(id, &(free, partition))| OccupiedNode { id, partition, free, reservation: None, containers: Vec::new() };
        let mut nodes: Vec<OccupiedNode> = (0..).map(NodeId).zip(self.nodes.values()).map(empty).collect();
        for (node, &holding) in self.holdings.iter().filter_map(|holding| Some((holding.node?, holding))) {
            if holding.is_reservation() {
                nodes[node].reservation = Some(holding);
            } else {
                nodes[node].free -= holding.size;
                nodes[node].containers.push(holding);
            }
        }
        nodes
    }

    fn contenders(&self, leaf: QueueId, partition: PartitionId) -> Contenders {
        self.contenders.get(&(partition, leaf)).cloned().unwrap_or_default()
    }
}
