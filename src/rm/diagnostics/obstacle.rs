//! The rules that keep a request waiting, each with its numbers.

use crate::model::constraints::Constraint;
use crate::model::ids::{AppId, NodeId, PartitionId, QueueId};
use crate::model::protocol::RequestKey;
use crate::model::resource::Resource;

/// `used` + `asked` is above `limit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sum {
    pub used: Resource,
    pub asked: Resource,
    pub limit: Resource,
}

/// A limit on running applications that has been reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AppLimit {
    /// `None` if the limit is the user's.
    pub queue: Option<QueueId>,
    pub running: u32,
    pub most: u32,
}

impl AppLimit {
    pub fn reached(queue: Option<QueueId>, running: u32, most: Option<u32>) -> Option<AppLimit> {
        most.filter(|&most| running >= most).map(|most| AppLimit { queue, running, most })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlannerWait {
    Group,
    Batch { failed_plans: u32 },
    Solver,
}

/// The term that sets a user's limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UserLimitTerm {
    /// The factor multiplies the guarantee, or the minimum allocation if that is larger.
    Factor { base: Resource, is_guarantee: bool },
    /// The queue is shared among users of this weight in all.
    Share { active_weight: f32 },
}

/// A request and a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    pub key: RequestKey,
    pub asked: Resource,
    pub node: NodeId,
    pub free: Resource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    RunningApps(AppLimit),
    /// `whole` is the least that the AMs' fraction is taken of.
    AmLimit {
        queue: QueueId,
        partition: PartitionId,
        sum: Sum,
        whole: Resource,
    },
    UserAmLimit {
        queue: QueueId,
        partition: PartitionId,
        sum: Sum,
    },
    UserLimit {
        queue: QueueId,
        used: Resource,
        limit: Resource,
        weight: f32,
        term: UserLimitTerm,
    },
    QueueMaximum {
        queue: QueueId,
        partition: PartitionId,
        sum: Sum,
    },
    OperatorCap(Sum),
    /// Nodes have room, but by the queues' books, which count reservations, the partition is full.
    Booked {
        sum: Sum,
        reserved: Resource,
    },
    NoNodes(PartitionId),
    /// The node is the one that comes nearest to having room.
    NoRoom {
        fit: Fit,
        held: Resource,
    },
    OwnReservation(Fit),
    /// The node has room, and is promised to another application.
    Reserved {
        fit: Fit,
        by: AppId,
        size: Resource,
        is_earmark: bool,
    },
    /// `wanted` is a node that it may go to, and `elsewhere` one with room. Without that, all of the former are too small.
    Pinned {
        wanted: Option<Fit>,
        elsewhere: Option<NodeId>,
    },
    Constraint {
        fit: Fit,
        constraint: Constraint,
    },
    LocalityDelay {
        fit: Fit,
        missed: u32,
        delay: u32,
        is_on_rack: bool,
    },
    LoanDelay {
        fit: Fit,
        missed: u32,
        delay: u32,
    },
    /// Offers end at an application before it, which cannot use them. `room` is what that one's queue has left.
    Blocked {
        by: AppId,
        asked: Resource,
        room: Option<Resource>,
    },
    Planner(PlannerWait),
    /// The FairScheduler has yet to notice the request.
    Update,
    /// The application would take the node, which has failed without the ResourceManager knowing.
    FailedNode(NodeId),
    /// The application would take the node if the node sent a heartbeat now.
    NodeHeartbeat(Fit),
}

impl Obstacle {
    /// Whether room, and being first in line for it, is all that the request lacks.
    pub fn is_lack_of_room(&self) -> bool {
        use Obstacle::*;
        matches!(self, NoRoom { .. } | OwnReservation(_) | Reserved { .. } | Booked { .. } | NodeHeartbeat(_))
    }

    /// The size of a request that waits for containers to end.
    pub fn room_wanted(&self) -> Option<Resource> {
        match self {
            Obstacle::NoRoom { fit, .. } | Obstacle::OwnReservation(fit) => Some(fit.asked),
            Obstacle::QueueMaximum { sum, .. } | Obstacle::Booked { sum, .. } => Some(sum.asked),
            _ => None,
        }
    }

    /// Of the obstacles on several nodes or partitions, the one with the least distance is nearest to a container.
    pub(in crate::rm) fn distance(&self) -> u8 {
        match self {
            Obstacle::NodeHeartbeat(_) => 0,
            Obstacle::LocalityDelay { .. } | Obstacle::LoanDelay { .. } => 1,
            Obstacle::Constraint { constraint, .. } if constraint.weight.is_some() => 1,
            _ => 2,
        }
    }
}
