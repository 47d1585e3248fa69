//! A node, as the scheduler sees it. Hadoop: `SchedulerNode`.

use crate::model::ids::{AppId, ContainerId, PartitionId, RackId};
use crate::model::node_clock::BeatTime;
use crate::model::protocol::{HashOrder, RequestKey, follow};
use crate::model::resource::Resource;
use crate::model::time::Millis;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DrainKind {
    /// Hadoop's graceful decommission. The schedulers take the node for a small one that is full.
    Waiting,
    /// The AMs have been warned, and the schedulers pass the node over.
    Announced,
}

#[derive(Clone, Default)]
pub struct Node {
    pub rack: RackId,
    pub partition: PartitionId,
    /// Zero while the node is not part of the cluster.
    pub registered: Resource,
    /// What the node registered with, except that a draining node has only what it holds.
    pub capacity: Resource,
    pub free: Resource,
    pub reservation: Option<Reservation>,
    /// The regular heartbeat from which the retries of its reservation have been skipped.
    pub(super) asleep_since: Option<BeatTime>,
    /// Containers that lazy preemption will kill when their space is wanted. They stay listed until it is free.
    pub killable: Vec<(ContainerId, Resource)>,
    pub(super) drain: Option<DrainKind>,
    /// The node has had too much IO, and takes nothing new for a while.
    pub(super) is_cooling: bool,
    /// The node has missed heartbeats, and is yet to expire.
    pub(super) is_silent: bool,
    /// The FairScheduler keeps some of its space for an application that it preempted for.
    pub(super) is_earmarked: bool,
    /// The applications that the node has reported, whose end a drain waits for. Some may have ended.
    pub(super) apps_run: Vec<AppId>,
    /// The node's `largest_request`, as the cluster has counted it.
    pub(super) counted_request: Resource,
    /// `None` if its disks are never the limit.
    pub io_bytes_per_second: Option<u64>,
}

impl Node {
    pub fn is_registered(&self) -> bool {
        !self.registered.is_zero()
    }

    /// Whether a reservation or an earmark gives some application the first turn at the node.
    pub fn is_promised(&self) -> bool {
        self.reservation.is_some() || self.is_earmarked
    }

    /// Whether its reservation is known to fail until something changes. See `reserved_nodes.rs`.
    pub fn is_asleep(&self) -> bool {
        self.asleep_since.is_some()
    }

    pub fn takes_containers(&self) -> bool {
        self.is_scheduled() && self.drain.is_none()
    }

    /// Whether the node can be reserved, or have room made on it by preemption.
    pub fn is_scheduled(&self) -> bool {
        self.is_registered() && self.drain != Some(DrainKind::Announced) && !self.is_cooling && !self.is_silent
    }

    /// The most that the node lets a request ask for. Hadoop: `ClusterNodeTracker#updateMaxResources`.
    pub(super) fn largest_request(&self) -> Resource {
        if self.drain == Some(DrainKind::Waiting) { self.capacity } else { self.registered }
    }

    /// A kill frees nothing on a draining node, which shrinks instead.
    fn of_use_if_killed(&self) -> &[(ContainerId, Resource)] {
        if self.drain.is_some() { &[] } else { &self.killable }
    }

    /// In the order in which Hadoop would kill them, if that is known.
    pub fn killable_in(&self, order: &HashOrder) -> Vec<(ContainerId, Resource)> {
        let mut killable = self.of_use_if_killed().to_vec();
        follow(&order.containers, &mut killable, |&(container, _)| container);
        killable
    }

    pub fn room_mb(&self) -> i64 {
        self.of_use_if_killed().iter().fold(self.free.memory_mb(), |room, (_, size)| room + size.memory_mb())
    }

    pub fn free_or_killable(&self) -> Resource {
        self.of_use_if_killed().iter().fold(self.free, |room, &(_, size)| room + size)
    }
}

#[derive(Clone, Copy)]
pub struct Reservation {
    pub app: AppId,
    pub key: RequestKey,
    pub size: Resource,
    pub sequence: u64,
    pub made: Millis,
    /// The partition that was asked for, which is not the node's if it borrows.
    pub asked: PartitionId,
    pub was_moved: bool,
}
