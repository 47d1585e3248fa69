//! An application with its current attempt, and its containers. Hadoop: `SchedulerApplicationAttempt`, `RMContainerImpl`.

use super::history::History;
use super::live::LiveContainers;
use super::requests::{RequestTable, Taken};
use crate::model::constraints::Subject;
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Grant, HashOrder, Submission, follow};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::model::views::ReportedProgress;
use std::sync::Arc;

pub struct Container {
    pub grant: Grant,
    pub queue: QueueId,
    /// The partition that was asked for, which is not the node's if it borrows.
    pub asked: PartitionId,
    pub allocated: Millis,
    /// When a preemption round first warned it.
    pub warned: Option<Millis>,
    /// The container's place by age within its attempt. A container that was reserved has its reservation's place.
    pub sequence: u64,
    pub was_reserved: bool,
    pub subject: Option<Arc<Subject>>,
    /// What to give back to the requests if the container dies before the AM has it.
    pub taken: Option<Taken>,
    pub reported_running: bool,
    /// Off the application's books, and on the node's until the node reports its end.
    pub killed: bool,
}

#[derive(Default)]
pub struct App {
    pub submission: Submission,
    pub queue: QueueId,
    pub queue_path: Arc<str>,
    pub submitted: Millis,
    /// Of the current attempt.
    pub progress: ReportedProgress,
    /// What the user's `app_order` last said, which counts before the queue's own order.
    pub own_rank: i64,
    /// Lost AMs that count towards `max_attempts`.
    pub failures: u32,
    pub unregistered: bool,
    /// The application's lifetime is over.
    pub expired: bool,
    pub requests: RequestTable,
    pub used: Resource,
    pub reserved: Resource,
    pub live: LiveContainers,
    pub next_sequence: u64,
    pub awaits_am_container: bool,
    /// Of the current attempt.
    pub has_had_a_container: bool,
    /// The most memory that an operator lets it hold.
    pub cap_mb: Option<i64>,
    pub news: News,
    pub history: Vec<History>,
}

/// Every way to a new container or reservation passes this gate, under either scheduler. An AM is exempt.
#[derive(Clone, Copy)]
pub struct OwnLimits {
    /// What an operator's cap leaves.
    room_mb: i64,
}

impl OwnLimits {
    pub fn allow(self, size: Resource) -> bool {
        size.memory_mb() <= self.room_mb
    }
}

/// What an AM will hear at its next heartbeat.
#[derive(Default)]
pub struct News {
    pub allocated: Vec<ContainerId>,
    pub completed: Vec<ContainerId>,
    pub warned: Vec<ContainerId>,
    pub ordered: Vec<ContainerId>,
}

impl App {
    /// What the application asks for, within its own limits. Preemption goes by this, and so kills nothing for a request
    /// that [`OwnLimits`] would refuse.
    pub fn pending(&self) -> Resource {
        self.cap_mb
            .map_or(self.requests.pending(), |cap| self.requests.pending_within(None, cap - self.used.memory_mb()))
    }

    pub fn pending_in(&self, partition: PartitionId) -> Resource {
        match *self.requests.partitions() {
            [only] if only == partition => self.pending(),
            ref asked if !asked.contains(&partition) => Resource::ZERO,
            _ if self.cap_mb.is_none() => self.requests.pending_in(partition),
            _ => self.requests.pending_within(Some(partition), self.cap_mb.unwrap_or(i64::MAX) - self.used.memory_mb()),
        }
    }

    /// The limits that bind the application itself. `reserved` is what counts as held beside its containers.
    pub fn own_limits(&self, reserved: Resource) -> OwnLimits {
        let cap_mb = self.cap_mb.filter(|_| !self.awaits_am_container);
        OwnLimits { room_mb: cap_mb.map_or(i64::MAX, |cap| (cap - (self.used + reserved).memory_mb()).max(0)) }
    }

    pub(super) fn take_sequence(&mut self) -> u64 {
        self.next_sequence += 1;
        self.next_sequence
    }

    pub fn reserved_nodes(&self, order: &HashOrder) -> Vec<NodeId> {
        let mut nodes: Vec<NodeId> = self.requests.reserving().flat_map(|key| &key.reservations).copied().collect();
        follow(&order.reservations, &mut nodes, |&node| node);
        nodes
    }
}

/// An AM container that has ended, and whose attempt has yet to.
pub struct EndedAm {
    pub app: AppId,
    /// Preemption and a lost node are not the application's fault.
    pub counts_as_failure: bool,
}
