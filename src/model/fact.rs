//! What happened. The meter, the audit and the verdict all read this one stream.

use super::ids::{AppId, ContainerId, NodeId, PartitionId};
use super::job::{AppSpec, Distance};
use super::protocol::Decision;
use super::queue::QueueSettings;
use super::resource::{Resource, ResourceTime};
use super::time::Millis;
use serde::Serialize;
use std::sync::Arc;

/// Every fact is copied to the meter's thread, so what is large and rare is boxed.
#[derive(Clone, Debug)]
pub enum Fact {
    /// All of its capacity is on offer, for the first time or again.
    NodeJoined(NodeId),
    /// Its capacity shrinks to what it holds.
    NodeDraining(NodeId),
    /// The node has stopped, and the ResourceManager does not know yet.
    NodeFailed(NodeId),
    /// The ResourceManager has given up on it. `Decision::Decommissioned` is the other way to leave.
    NodeLost(NodeId),
    /// About a node of an autoscaled or spot group.
    Node(NodeId, NodeChange),
    Resized(Box<Resized>),
    QueuesChanged(Arc<[QueueSettings]>),
    /// An operator has limited what the application may hold.
    Capped {
        app: AppId,
        memory_mb: i64,
    },
    Submitted {
        app: AppId,
        spec: Arc<AppSpec>,
    },
    /// From the ResourceManager.
    Decided(Decision),
    AmRegistered(AppId),
    /// The number of tasks that could run but have no container has changed, whoever knows it yet.
    Ready {
        app: AppId,
        /// The place of the request among its AM's. Several can have one `request_id`.
        request: usize,
        request_id: u32,
        size: Resource,
        /// `None` is the default of the application's queue.
        partition: Option<PartitionId>,
        change: i64,
    },
    /// The AM has the container, and has given it to a stage or has no use for it.
    Acquired {
        container: ContainerId,
        stage: Option<Arc<str>>,
    },
    /// Some of a container's time, accounted for once it is known what came of it.
    Spent {
        container: ContainerId,
        share: Resource,
        time: Millis,
        on: Effort,
    },
    /// The part of the `Spent` just before that lay in the warm-up.
    SpentInWarmup {
        container: ContainerId,
        share: Resource,
        time: Millis,
        on: Effort,
    },
    /// The container does no more work; `started` is when it first did any.
    Stopped {
        container: ContainerId,
        started: Option<Millis>,
        outcome: Outcome,
        /// `None` unless the container was for one task.
        attempt: Option<TaskAttempt>,
    },
    /// The container's process has ended of its own accord.
    Exited(ContainerId),
    /// The node's books have the container's space back.
    Freed(ContainerId),
    /// All of the application's provisional work is gone.
    OutputLost {
        app: AppId,
        cause: Cause,
    },
    /// Some of the application's provisional work is gone.
    WorkLost {
        app: AppId,
        amount: Box<ResourceTime>,
        cause: Cause,
    },
    /// All that a long-running application went without, told when it ends or the run does.
    Unserved {
        app: AppId,
        total: Box<Unserved>,
        /// The part of it that lay in the warm-up.
        in_warmup: Box<Unserved>,
    },
    Noted(AppId, Incident),
    AppEnded {
        app: AppId,
        state: AppState,
        reason: Option<String>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct TaskAttempt {
    /// The task's place in its stage, from 0.
    pub task: u64,
    /// From 1.
    pub number: u32,
    /// `None` if the task has no data to be near.
    pub distance: Option<Distance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeChange {
    /// The node is paid for from now on, and joins once it has started.
    Ordered,
    /// A scale-down has chosen the node.
    GivenUp,
    /// The cloud has given notice that it takes the node back.
    Reclaimed,
    /// The node has left or its order is cancelled, and it is no longer paid for.
    Released,
}

/// An autoscaler has changed the size of a group.
#[derive(Clone, Debug)]
pub struct Resized {
    pub group: usize,
    pub from: u32,
    pub to: u32,
    pub reason: String,
}

/// How long replicas were down, and the load that was not met.
#[derive(Clone, Copy, Debug, Default, derive_more::AddAssign, derive_more::SubAssign)]
pub struct Unserved {
    pub replica_time: u128,
    pub load: ResourceTime,
}

/// Something that only the AM knows, and that is worth counting.
#[derive(Clone, Copy, Debug)]
pub enum Incident {
    /// A task that has data somewhere was started.
    Placed(Distance),
    TaskFailed,
    /// A second attempt was asked for, beside a slow one.
    TaskSpeculated,
    /// For the sake of the application's own maps.
    ReducerGivenUp,
    /// A gang gave back the containers that it had gathered.
    GangTimedOut,
    /// Its back-off is over.
    GangReturned,
    /// A request was replaced by one of another size with the same key.
    AskOverwritten {
        priority: i32,
        lost: Resource,
        by: Resource,
    },
}

/// What a container's time went into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Launching, or the time lost to running slowly.
    Overhead,
    /// Progress that nothing can take away.
    Durable,
    /// Progress that is safe only once the application has finished.
    Provisional,
    /// Progress of a task that is still running when the run ends.
    Unresolved,
    Wasted(Waste, Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waste {
    LostProgress,
    Redone,
    Checkpoint,
    RepeatedStartup,
}

/// What brought a loss about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Kill,
    /// The AM's own answer to a warning.
    Release,
    /// The AM's container was preempted.
    Cascade,
    /// Nothing to do with preemption, so not counted as wasted.
    Failure,
    /// The AM stopped a reducer to make room for its own maps, which is neither preemption nor a failure.
    GivenUp,
}

/// How a container ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    Preempted,
    /// In answer to a warning.
    Released,
    /// Given up for the application's own reasons.
    Unneeded,
    Lost,
    Running,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AppState {
    Finished,
    Failed,
    Rejected,
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Finished,
    TimeLimit,
    Deadlock,
    Livelock,
}
