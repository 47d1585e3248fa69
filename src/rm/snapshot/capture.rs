//! Writes a scheduler's books as a snapshot.

use super::format::{
    App, Container, Containers, FORMAT_VERSION, InQueue, Labelled, Queue, Request, Reservations, Settings, Snapshot,
    User,
};
use crate::model::ids::{AppId, PartitionId};
use crate::model::protocol::{Ask, Location};
use crate::model::settings::{Dampers, Setup};
use crate::model::time::Millis;
use crate::rm::capacity::preemption::input::{Contender, Contenders, MonitorInput, PartitionView};
use crate::rm::policy::{AppView, Holding, QueueView};
use rustc_hash::FxHashMap;

impl Snapshot {
    pub fn of(now: Millis, books: &dyn MonitorInput, setup: &Setup) -> Snapshot {
        let nodes = books.occupied_nodes().into_iter();
        let dead: Vec<Holding> =
            nodes.flat_map(|node| node.containers).filter(|holding| holding.detail.is_dead).collect();
        let partition = |(partition, view): (PartitionId, PartitionView)| {
            let nodes = books.nodes().into_iter().filter(|node| node.partition == partition);
            let mut queues: Vec<&QueueView> = view.queues.iter().collect();
            queues.retain(|queue| queue.is_leaf || queue.detail.created > 0 || !setup.queues[queue.id].is_dynamic);
            queues.sort_by_key(|queue| queue.detail.created);
            let labelled = Labelled {
                total: view.total,
                nodes: nodes.map(|node| (node.id.to_string(), node.capacity)).collect(),
                queues: queues.into_iter().map(|view| queue(view, partition, books, &dead)).collect(),
            };
            (view.label.to_string(), labelled)
        };
        let mut partitions = setup.partition_ids().zip(books.partitions()).map(partition);
        let (_, Labelled { nodes, queues, .. }) = partitions.next().expect("the unlabelled partition");
        Snapshot {
            format_version: Some(FORMAT_VERSION),
            time_ms: now,
            settings: settings(setup),
            cluster_total: books.calculator().total(),
            minimum_allocation: Some(books.minimum_allocation()),
            nodes,
            queues,
            labels: partitions.collect(),
            ..Snapshot::default()
        }
    }
}

pub(super) fn settings(setup: &Setup) -> Settings {
    let Dampers { total_preemption_per_round, max_ignored_over_capacity, natural_termination_factor } =
        setup.preemption.dampers;
    let selectors = setup.preemption.selectors;
    Settings {
        calculator: setup.scheduler.calculator,
        total_preemption_per_round,
        natural_termination_factor,
        max_ignored_over_capacity,
        max_wait_before_kill_ms: setup.preemption.max_wait_before_kill,
        observe_only: setup.preemption.observe_only,
        minimum_allocation: None,
        conservative_drf: selectors.conservative_drf,
        select_based_on_reserved_containers: selectors.select_based_on_reserved_containers,
        additional_res_balance_based_on_reserved_containers: selectors
            .additional_res_balance_based_on_reserved_containers,
        balance_after_satisfied: selectors.balancing.is_some(),
        reserved_container_delay_ms: selectors.queue_priority.map(|settings| settings.reserved_container_delay),
        allow_move_reservation: selectors.queue_priority.is_some_and(|settings| settings.allow_move_reservation),
        intra_queue: selectors.intra_queue.map(InQueue::from),
        offers_by_guarantee_alone: selectors.offers_by_guarantee_alone,
    }
}

fn queue(view: &QueueView, partition: PartitionId, books: &dyn MonitorInput, dead: &[Holding]) -> Queue {
    let contenders = if view.is_leaf { books.contenders(view.id, partition) } else { Contenders::default() };
    let activated: FxHashMap<AppId, AppView> = books.apps(view.id).into_iter().map(|app| (app.id, app)).collect();
    let app = |it: &Contender| {
        // Requests and history are not kept by partition, so they are listed once.
        let is_first = partition == PartitionId::UNLABELLED;
        let app = App {
            user: contenders.users[it.user].name.to_string(),
            priority: it.priority,
            pending: it.pending,
            am: Some(it.am),
            waiting: !activated.contains_key(&it.id),
            requests: requests(books.waiting(it.id).iter().filter(|ask| is_first && ask.location == Location::Any)),
            history: if is_first { books.history(it.id).to_vec() } else { Vec::new() },
            ..App::holding(it.id, books.holdings(it.id).filter(|holding| holding.detail.partition == partition))
        };
        activated.get(&it.id).into_iter().fold(app, App::described_by)
    };
    let dead = dead.iter().filter(|holding| (holding.queue, holding.detail.partition) == (view.id, partition));
    let users = contenders.users.iter();
    Queue {
        fair_ordering: contenders.has_fair_ordering,
        users: users.map(|user| (user.name.to_string(), User { limit: user.limit, am_used: user.am_used })).collect(),
        apps: contenders.apps.iter().map(app).collect(),
        killed: dead.map(|holding| (holding.app.0, container(holding))).collect(),
        ..Queue::of(view)
    }
}

impl Queue {
    /// Without its applications.
    pub(super) fn of(view: &QueueView) -> Queue {
        Queue {
            path: view.path.to_string(),
            guaranteed: view.guaranteed,
            max: Some(view.maximum),
            used: view.used,
            pending: view.pending,
            reserved: view.detail.reserved,
            pending_unreserved: Some(view.pending_unreserved),
            killable: view.detail.killable,
            absolute_capacity: Some(view.absolute_capacity),
            priority: view.detail.priority,
            preemption_disabled: view.preemption_disabled,
            intra_queue_preemption_disabled: view.detail.intra_queue_preemption_disabled,
            max_am_percent: Some(view.max_am_percent),
            in_order: true,
            ..Queue::default()
        }
    }
}

impl App {
    pub(super) fn holding(id: AppId, holdings: impl Iterator<Item = Holding>) -> App {
        let (reservations, containers): (Vec<Holding>, Vec<Holding>) = holdings.partition(Holding::is_reservation);
        App {
            id: id.0,
            containers: Containers::List(containers.iter().rev().map(container).collect()),
            reservations: reservations.iter().map(reservation).collect(),
            ..App::default()
        }
    }

    pub(super) fn described_by(self, view: &AppView) -> App {
        App {
            user: view.user.to_string(),
            name: view.name.to_string(),
            kind: view.kind.to_string(),
            priority: view.priority,
            submitted_ms: view.submitted,
            deadline_ms: view.deadline,
            progress: view.progress,
            ..self
        }
    }
}

pub(super) fn requests<'a>(asks: impl Iterator<Item = &'a Ask>) -> Vec<Request> {
    asks.map(|ask| Request { count: ask.count, size: ask.size, priority: ask.key.priority }).collect()
}

fn container(holding: &Holding) -> Container {
    Container {
        id: holding.id.container().map(|container| container.0),
        size: holding.size,
        node: holding.node.map(|node| node.to_string()),
        is_am: holding.is_am,
        request_priority: holding.priority,
        request_id: holding.detail.request_id,
        // The FairScheduler's rounds leave it out, and the order of the list then stands for it.
        sequence: Some(holding.detail.sequence).filter(|&sequence| sequence > 0),
        since_ms: holding.since,
        warned_ms: holding.warned,
        borrows: holding.detail.asked != holding.detail.partition,
        killable: holding.detail.is_killable,
    }
}

fn reservation(holding: &Holding) -> Reservations {
    let Container { size, node, sequence, since_ms, borrows, .. } = container(holding);
    Reservations { count: 1, size, node, sequence, since_ms, borrows, pinned: !holding.detail.may_move }
}
