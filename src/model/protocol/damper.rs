//! The rules that keep preemption from taking anything.

use crate::model::ids::QueueId;
use crate::model::resource::Resource;

/// The rule that kept a preemption round from taking anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damper {
    /// The queue is over its share, but not above `threshold`.
    DeadZone {
        queue: QueueId,
        threshold: Resource,
    },
    Disabled {
        queue: QueueId,
    },
    /// Every task of the queue is larger than what a round may take.
    LargerThanBudget {
        queue: QueueId,
        budget: Resource,
    },
    /// The queue owes something, and the policy chose nothing there.
    NothingChosen {
        queue: QueueId,
    },
    /// The queue owes something, but holds nothing where the waiting requests may go.
    Constrained {
        queue: QueueId,
    },
    /// By the monitor's books no queue holds what another is owed.
    NothingOwed,
    Fair(FairDamper),
}

/// The rule that kept the FairScheduler from preempting. A later one is closer to a kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FairDamper {
    BelowUtilizationThreshold,
    NobodyStarved,
    AboveShareThreshold { queue: QueueId },
    NoTimeout { queue: QueueId },
    TimeoutRunning { queue: QueueId },
    LessThanAContainer { queue: QueueId },
    RoomExists { queue: QueueId },
    NoVictims { queue: QueueId },
    Constrained { queue: QueueId },
}
