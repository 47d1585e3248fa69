//! A queue's settings, with everything that it inherits already filled in.

use super::fair::FairQueue;
use super::ids::{PartitionId, QueueId};
use super::resource::Resource;
use super::time::Millis;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct QueueSettings {
    pub path: Arc<str>,
    pub parent: Option<QueueId>,
    pub children: Vec<QueueId>,
    /// A parent even while it has no children.
    pub is_parent: bool,
    /// The scheduler creates it when the first application is placed in or below it.
    pub is_dynamic: bool,
    /// `None` leaves it to the scheduler's.
    pub maximum_allocation: Option<Resource>,
    /// Under the FairScheduler, the opposite of `allowPreemptionFrom`.
    pub disable_preemption: bool,
    pub fair: FairQueue,

    // The rest is the CapacityScheduler's.
    /// One for each partition.
    pub shares: Vec<PartitionShare>,
    /// The partition of a request that names none.
    pub default_partition: PartitionId,
    pub auto_create: AutoCreate,
    pub minimum_user_limit_percent: f64,
    /// `None` removes the cap.
    pub user_limit_factor: Option<f64>,
    /// A user who is not listed weighs 1.
    pub user_weights: BTreeMap<Arc<str>, f64>,
    /// `None` derives it from the capacity.
    pub maximum_applications: Option<u32>,
    pub max_parallel_apps: Option<u32>,
    pub ordering_policy: OrderingPolicy,
    pub child_ordering: ChildOrdering,
    /// Among its siblings; the larger wins.
    pub priority: i32,
    pub default_application_priority: i32,
    /// It, or an ancestor, takes no new applications.
    pub is_stopped: bool,
    pub maximum_application_lifetime: Option<Millis>,
    pub default_application_lifetime: Option<Millis>,
    pub disable_intra_queue_preemption: bool,
}

impl QueueSettings {
    /// With Hadoop's defaults, and all of its parent's part of the unlabelled partition.
    pub fn new(path: &str, parent: Option<QueueId>) -> QueueSettings {
        QueueSettings {
            path: path.into(),
            parent,
            children: Vec::new(),
            is_parent: false,
            is_dynamic: false,
            maximum_allocation: None,
            disable_preemption: false,
            fair: FairQueue::default(),
            shares: vec![PartitionShare::percent(100.0)],
            default_partition: PartitionId::UNLABELLED,
            auto_create: AutoCreate::Off,
            minimum_user_limit_percent: 100.0,
            user_limit_factor: Some(1.0),
            user_weights: BTreeMap::new(),
            maximum_applications: None,
            max_parallel_apps: None,
            ordering_policy: OrderingPolicy::Fifo,
            child_ordering: ChildOrdering::Utilization,
            priority: 0,
            default_application_priority: 0,
            is_stopped: false,
            maximum_application_lifetime: None,
            default_application_lifetime: None,
            disable_intra_queue_preemption: false,
        }
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty() && !self.is_parent
    }

    /// Its share of the nodes that have no label.
    pub fn unlabelled(&self) -> &PartitionShare {
        &self.shares[PartitionId::UNLABELLED]
    }
}

/// What a queue has of one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PartitionShare {
    pub accessible: bool,
    pub capacity: Amount,
    /// Never a weight. A resource that an absolute maximum leaves at 0 is not limited by it.
    pub maximum_capacity: Amount,
    pub maximum_am_resource_percent: f64,
}

impl PartitionShare {
    pub fn percent(capacity: f64) -> PartitionShare {
        PartitionShare {
            accessible: true,
            capacity: Amount::Percent(capacity),
            maximum_capacity: Amount::Percent(100.0),
            maximum_am_resource_percent: 0.1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    /// Of the parent's guarantee, or of its maximum.
    Percent(f64),
    Weight(f64),
    Absolute(Resource),
}

/// Whether queues are created below a parent on demand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AutoCreate {
    #[default]
    Off,
    /// `auto-create-child-queue`: a new leaf gets the template's capacity if that much is left, else none.
    Managed { fail_on_exceeding_parent_capacity: bool },
    /// `auto-queue-creation-v2`: new queues join their siblings' weights.
    Flexible,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OrderingPolicy {
    #[default]
    Fifo,
    Fair,
    /// Fair, with `enable-size-based-weight`.
    FairBySize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChildOrdering {
    #[default]
    Utilization,
    PriorityUtilization,
}
