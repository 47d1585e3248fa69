//! What the CapacityScheduler's monitor reads beyond what a victim policy may.

use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::rm::policy::{Holding, QueueView, RoundInput};
use std::sync::Arc;

pub trait MonitorInput: RoundInput {
    /// The unlabelled one first.
    fn partitions(&self) -> Vec<PartitionView>;
    /// Each partition's label and size.
    fn labels(&self) -> Vec<(&str, Resource)>;
    fn queue_count(&self) -> usize;
    /// The root, and at least the queues that have an application in or below them, in order.
    fn occupied_queues(&self) -> Vec<QueueId>;
    /// The view of one of those, or of one that has been since [`MonitorInput::tree_version`] last changed.
    fn queue(&self, id: QueueId, partition: PartitionId) -> QueueView;
    /// Changes whenever the view of an idle queue may have.
    fn tree_version(&self) -> u64;
    /// Whether the outcome of a round is to have a copy of its queues.
    fn wants_queues_back(&self) -> bool;
    /// Every node, or none if no node is reserved.
    fn occupied_nodes(&self) -> Vec<OccupiedNode>;
    fn contenders(&self, leaf: QueueId, partition: PartitionId) -> Contenders;
}

#[derive(Clone)]
pub struct PartitionView {
    pub label: Arc<str>,
    pub total: Resource,
    /// Parents before children, with demand for leaves only and no ideals yet.
    pub queues: Vec<QueueView>,
}

pub struct OccupiedNode {
    pub id: NodeId,
    pub partition: PartitionId,
    pub free: Resource,
    pub reservation: Option<Holding>,
    /// With those that have been killed and still hold their space.
    pub containers: Vec<Holding>,
}

/// A leaf's applications and users in one partition, for in-queue preemption.
#[derive(Clone, Default)]
pub struct Contenders {
    pub has_fair_ordering: bool,
    /// In scheduling order, with those that wait for activation.
    pub apps: Vec<Contender>,
    pub users: Vec<ContendingUser>,
}

#[derive(Clone, Copy)]
pub struct Contender {
    pub id: AppId,
    /// An index into the users.
    pub user: usize,
    pub priority: i32,
    /// Reservations left out.
    pub used: Resource,
    /// The part of that which is its AM.
    pub am: Resource,
    pub pending: Resource,
}

#[derive(Clone)]
pub struct ContendingUser {
    pub name: Arc<str>,
    /// Reservations included.
    pub used: Resource,
    /// What counts against its AM limit, whether or not those AMs run yet.
    pub am_used: Resource,
    /// Its user limit if every user with an application were active.
    pub limit: Resource,
}
