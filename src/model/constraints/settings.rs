//! How containers are matched with nodes.

use crate::model::resource::Resource;
use crate::model::time::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlacementMode {
    /// A node calls in, and is offered to the queues.
    #[default]
    NodeCentric,
    /// YARN-5139: the next application in line chooses among all the nodes.
    Global,
    /// YARN-4902: services are planned together. All else is node-centric.
    Planner,
}

/// Which of two nodes that suit equally well is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeOrder {
    #[default]
    Spread,
    Pack,
}

impl NodeOrder {
    /// The lowest is the best.
    pub fn rank(self, free_mb: i64) -> i64 {
        if self == NodeOrder::Spread { -free_mb } else { free_mb }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PlacementSettings {
    pub mode: PlacementMode,
    pub node_order: NodeOrder,
    /// How many offers a request turns down for the sake of a soft constraint.
    pub soft_constraint_delay: u32,
    pub fragmented_below: Resource,
    pub planner: PlannerSettings,
}

impl PlacementSettings {
    /// What a node needs free for that space to be of general use. An empty node always has it.
    pub fn ample(&self, capacity: Resource) -> Resource {
        self.fragmented_below.each_min(capacity)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlannerMethod {
    #[default]
    IntegerProgram,
    PopularTags,
    FewestCandidates,
}

#[derive(Clone, Copy, Debug)]
pub struct PlannerSettings {
    pub method: PlannerMethod,
    pub interval: Millis,
    /// How long a batch waits, once its interval is over, for its AMs to ask.
    pub am_wait: Millis,
    /// From the planner's look at the cluster to the scheduler's.
    pub solve_time: Millis,
    /// After so many plans without a place, an application is left to the scheduler.
    pub retry_attempts: u32,
    /// The most nodes that the solver's search tree may have.
    pub node_limit: u64,
    pub placed_weight: f64,
    pub violation_weight: f64,
    pub fragmentation_weight: f64,
}
