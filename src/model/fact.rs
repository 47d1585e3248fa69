//! What happened. The meter, the audit and the verdict all read this one stream.

use super::ids::{AppId, ContainerId, NodeId};
use super::job::AppSpec;
use super::protocol::Decision;
use super::resource::Resource;
use super::time::Millis;
use serde::Serialize;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Fact {
    NodeJoined(NodeId),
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
        size: Resource,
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
    /// The container does no more work; `started` is when it first did any.
    Stopped {
        container: ContainerId,
        started: Option<Millis>,
        outcome: Outcome,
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
    AppEnded {
        app: AppId,
        state: AppState,
        reason: Option<String>,
    },
}

/// What a container's time went into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Launch,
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
}

/// How a container ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finished,
    Preempted,
    Released,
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
