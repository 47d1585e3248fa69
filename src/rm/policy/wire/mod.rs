//! A round and the choice in it as plain data, for a policy in another process (`docs/reference/policy-protocol.md`).
//!
//! The views are taken apart field by field, so that nothing can be added for Rust policies alone by mistake.

mod changes;

pub use changes::{Changes, Extent};

use super::view::{AppView, Holding, HoldingId, NodeView, QueueView, RequestView, Round, Victim};
use crate::model::error::Result;
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId, RackId};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::rm::state::History;
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use std::sync::Arc;

/// A resource, and the length that all of the round's have.
#[derive(Clone, Copy, PartialEq)]
struct Amount(Resource, usize);

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.amounts()[..self.1].serialize(serializer)
    }
}

/// What every question has in full.
#[derive(Serialize)]
pub struct RoundData {
    time_ms: Millis,
    cluster_total: Amount,
    dimensions: usize,
    conservative_drf: bool,
    minimum_allocation: Amount,
    budget: Amount,
    grace_ms: Millis,
    interval_ms: Millis,
    can_spare: bool,
    starved: Option<StarvedData>,
    claims: Vec<ClaimData>,
}

#[derive(Serialize)]
pub struct ClusterData {
    queues: Vec<QueueData>,
    nodes: Vec<NodeData>,
}

/// The FairScheduler leaves it out of its queue's applications.
#[derive(Serialize)]
struct StarvedData {
    id: AppId,
    waiting: Vec<RequestData>,
    history: Vec<History>,
}

#[derive(Serialize)]
struct ClaimData {
    queue: QueueId,
    owed: Vec<Amount>,
    loans: Vec<HoldingData>,
}

#[derive(Serialize)]
struct QueueData {
    #[serde(flatten)]
    summary: QueueSummary,
    apps: Vec<AppData>,
}

#[derive(Clone, PartialEq, Serialize)]
struct QueueSummary {
    id: QueueId,
    path: Arc<str>,
    parent: Option<QueueId>,
    is_leaf: bool,
    guaranteed: Amount,
    maximum: Amount,
    used: Amount,
    pending: Amount,
    preemption_disabled: bool,
    ideal: Amount,
    target: Amount,
    debt: Amount,
    am_floor: Amount,
}

#[derive(Serialize)]
struct AppData {
    #[serde(flatten)]
    summary: AppSummary,
    holdings: Vec<HoldingData>,
    waiting: Vec<RequestData>,
    history: Vec<History>,
}

#[derive(Clone, PartialEq, Serialize)]
struct AppSummary {
    id: AppId,
    name: Arc<str>,
    #[serde(rename = "type")]
    kind: Arc<str>,
    user: Arc<str>,
    priority: i32,
    submitted_ms: Millis,
    deadline_ms: Option<Millis>,
    progress: f64,
    held: Amount,
    pending: Amount,
    fair_share: Option<Amount>,
}

#[derive(Clone, PartialEq, Serialize)]
struct HoldingData {
    #[serde(serialize_with = "as_text")]
    id: HoldingId,
    node: Option<NodeId>,
    partition: PartitionId,
    size: Amount,
    is_am: bool,
    is_reservation: bool,
    priority: i32,
    since_ms: Millis,
    warned_ms: Option<Millis>,
    due_ms: Option<Millis>,
}

fn as_text<S: Serializer>(id: &HoldingId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}

#[derive(Clone, PartialEq, Serialize)]
struct RequestData {
    priority: i32,
    size: Amount,
    count: u64,
    nodes: Vec<NodeId>,
    racks: Vec<RackId>,
    anywhere: bool,
}

#[derive(Clone, PartialEq, Serialize)]
struct NodeData {
    id: NodeId,
    rack: RackId,
    capacity: Amount,
    free: Amount,
}

struct Describer<'a> {
    round: &'a Round<'a>,
    length: usize,
}

impl<'a> Describer<'a> {
    fn of(round: &'a Round) -> Describer<'a> {
        let calculator = round.books.calculator();
        Describer { round, length: calculator.total().dimensions().max(calculator.dimensions()) }
    }

    fn amount(&self, resource: Resource) -> Amount {
        Amount(resource, self.length)
    }

    fn claim(&self, (queue, owed): (&QueueView, Vec<Resource>)) -> ClaimData {
        ClaimData {
            queue: queue.id,
            loans: self.round.loans(queue.id, &owed).into_iter().map(|loan| self.holding(loan)).collect(),
            owed: owed.into_iter().map(|owed| self.amount(owed)).collect(),
        }
    }

    fn queue(&self, queue: &QueueView) -> QueueData {
        QueueData { summary: self.summary(queue), apps: self.apps(queue) }
    }

    fn summary(&self, queue: &QueueView) -> QueueSummary {
        let &QueueView {
            id,
            ref path,
            parent,
            is_leaf,
            guaranteed,
            maximum,
            used,
            pending,
            preemption_disabled,
            ideal,
            target,
            pending_unreserved: _,
            absolute_capacity: _,
            max_am_percent: _,
            excess: _,
            detail: _,
        } = queue;
        QueueSummary {
            id,
            path: Arc::clone(path),
            parent,
            is_leaf,
            guaranteed: self.amount(guaranteed),
            maximum: self.amount(maximum),
            used: self.amount(used),
            pending: self.amount(pending),
            preemption_disabled,
            ideal: self.amount(ideal),
            target: self.amount(target),
            debt: self.amount(queue.debt()),
            am_floor: self.amount(queue.am_floor()),
        }
    }

    fn apps(&self, queue: &QueueView) -> Vec<AppData> {
        let apps = if queue.is_leaf { self.round.apps(queue.id) } else { Vec::new() };
        apps.into_iter().map(|app| self.app(app)).collect()
    }

    fn app(&self, app: AppView) -> AppData {
        let AppView {
            id,
            name,
            kind,
            user,
            queue: _,
            priority,
            submitted,
            deadline,
            progress,
            held,
            pending,
            fair_share,
        } = app;
        AppData {
            summary: AppSummary {
                id,
                name,
                kind,
                user,
                priority,
                submitted_ms: submitted,
                deadline_ms: deadline,
                progress,
                held: self.amount(held),
                pending: self.amount(pending),
                fair_share: fair_share.map(|share| self.amount(share)),
            },
            holdings: self.round.each_holding(id).map(|holding| self.holding(holding)).collect(),
            waiting: self.waiting(id),
            history: self.round.history(id).to_vec(),
        }
    }

    fn holding(&self, holding: Holding) -> HoldingData {
        let Holding { id, app: _, queue: _, node, size, is_am, priority, since, warned, detail } = holding;
        HoldingData {
            id,
            node,
            partition: detail.partition,
            size: self.amount(size),
            is_am,
            is_reservation: holding.is_reservation(),
            priority,
            since_ms: since,
            warned_ms: warned,
            due_ms: self.round.due(id),
        }
    }

    fn starved(&self, id: AppId) -> StarvedData {
        StarvedData { id, waiting: self.waiting(id), history: self.round.history(id).to_vec() }
    }

    fn waiting(&self, app: AppId) -> Vec<RequestData> {
        self.round.waiting(app).into_iter().map(|request| self.request(request)).collect()
    }

    fn request(&self, RequestView { priority, size, count, nodes, racks, anywhere }: RequestView) -> RequestData {
        RequestData { priority, size: self.amount(size), count, nodes, racks, anywhere }
    }

    fn nodes(&self) -> Vec<NodeData> {
        self.round.nodes().into_iter().map(|node| self.node(node)).collect()
    }

    fn node(&self, NodeView { id, rack, capacity, free, .. }: NodeView) -> NodeData {
        NodeData { id, rack, capacity: self.amount(capacity), free: self.amount(free) }
    }
}

impl Round<'_> {
    pub(crate) fn data(&self) -> RoundData {
        let (calculator, describer) = (self.books.calculator(), Describer::of(self));
        RoundData {
            time_ms: self.now,
            cluster_total: describer.amount(calculator.total()),
            dimensions: calculator.dimensions(),
            conservative_drf: self.conservative_drf,
            minimum_allocation: describer.amount(self.minimum_allocation()),
            budget: describer.amount(self.budget),
            grace_ms: self.grace(),
            interval_ms: self.interval(),
            can_spare: self.can_spare(),
            starved: self.starved().map(|app| describer.starved(app)),
            claims: self.owing().map(|claim| describer.claim(claim)).collect(),
        }
    }

    pub(crate) fn cluster_data(&self) -> ClusterData {
        let describer = Describer::of(self);
        ClusterData {
            queues: self.queues.iter().map(|queue| describer.queue(queue)).collect(),
            nodes: describer.nodes(),
        }
    }

    /// Takes candidates in their order until each queue has paid. Even those that are not needed must be allowed.
    pub(crate) fn take_as_needed(&self, policy: &str, candidates: Vec<Victim>) -> Result<Vec<Victim>> {
        let mut by_queue: FxHashMap<QueueId, Vec<(String, Holding)>> = FxHashMap::default();
        let mut waits: FxHashMap<HoldingId, Millis> = FxHashMap::default();
        for (candidate, holding) in self.check(policy, candidates)? {
            waits.extend(candidate.wait.map(|wait| (holding.id, wait)));
            by_queue.entry(holding.queue).or_default().push((candidate.reason, holding));
        }
        let mut victims = self.claim_each_queue(|claim| {
            for (reason, holding) in by_queue.get(&claim.queue().id).into_iter().flatten() {
                claim.take(holding, reason);
            }
        });
        victims.iter_mut().for_each(|victim| victim.wait = waits.get(&victim.holding).copied());
        Ok(victims)
    }
}
