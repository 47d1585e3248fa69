//! The ResourceManager, and what the facts say about the applications, containers and nodes around it.

use crate::model::fact::{Fact, NodeChange};
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Decision, Grant, KillCause};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::rm::ResourceManager;
use crate::rm::diagnostics::{Obstacle, Standing};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Who an application is, for as long as an answer may mention it.
pub struct Identity {
    pub name: Arc<str>,
    pub user: Arc<str>,
    /// `None` if it was rejected.
    pub queue: Option<QueueId>,
}

/// What every follower needs to know.
pub struct World {
    pub now: Millis,
    pub manager: ResourceManager,
    /// The whole scenario's settings, as events have changed them.
    pub setup: Arc<Setup>,
    identities: Vec<Identity>,
    /// Of the applications that have not ended.
    pub specs: FxHashMap<AppId, Arc<AppSpec>>,
    /// The containers that hold a node's space.
    pub containers: FxHashMap<ContainerId, Grant>,
    /// The containers whose work has ended, and that still hold their space.
    stopped: FxHashSet<ContainerId>,
    /// The nodes that have failed without the ResourceManager knowing.
    pub failed: BTreeSet<NodeId>,
    /// The highest number of a node that has joined, plus one.
    pub nodes_seen: u32,
    /// The nodes that are starting, or leaving through a scale-down or a spot notice.
    pub changing: BTreeMap<NodeId, NodeChange>,
    pub is_audited: bool,
}

impl World {
    pub fn new(setup: &Arc<Setup>, manager: ResourceManager) -> World {
        let (identities, specs, containers, stopped, failed, changing) = Default::default();
        World {
            now: 0,
            manager,
            setup: Arc::clone(setup),
            identities,
            specs,
            containers,
            stopped,
            failed,
            changing,
            nodes_seen: 0,
            is_audited: false,
        }
    }

    pub fn app(&self, app: AppId) -> &Identity {
        &self.identities[app.0 as usize - 1]
    }

    /// A standing for each of the scenario's queues, or none before the first round.
    pub fn standings(&self) -> Vec<Standing> {
        let mut standings = self.manager.standings();
        if !standings.is_empty() {
            standings.resize(self.setup.queues.len(), Standing::default());
        }
        standings
    }

    pub fn obstacle(&mut self, app: AppId) -> Option<Obstacle> {
        self.manager.obstacle(app, &self.failed)
    }

    pub fn is_reclaimed(&self, node: NodeId) -> bool {
        self.changing.get(&node) == Some(&NodeChange::Reclaimed)
    }

    /// A group with nodes that have been ordered and have yet to join, in this partition or in any.
    pub fn starting_group(&self, partition: Option<PartitionId>) -> Option<usize> {
        let starting = self.changing.iter().filter(|(_, change)| **change == NodeChange::Ordered);
        let mut specs = starting.map(|(&node, _)| &self.setup.nodes[node]);
        specs.find(|spec| partition.is_none_or(|partition| spec.partition == partition)).map(|spec| spec.group as usize)
    }

    /// The container that this fact kills, if the summary counts that as a preemption.
    pub fn preempted_by(&self, fact: &Fact) -> Option<&Grant> {
        let &Fact::Decided(Decision::Killed { container, cause }) = fact else { return None };
        self.containers.get(&container).filter(|_| cause.is_preemption() && !self.stopped.contains(&container))
    }

    /// The container that this fact kills because a spot notice or a scale-down has run out, and which of the two.
    pub fn lost_with_node(&self, fact: &Fact) -> Option<(&Grant, NodeChange)> {
        let &Fact::Decided(Decision::Killed { container, cause: KillCause::Evicted | KillCause::NodeLost }) = fact
        else {
            return None;
        };
        let grant = self.containers.get(&container).filter(|grant| !self.failed.contains(&grant.node))?;
        let change = self.changing.get(&grant.node).filter(|_| !self.manager.has_node(grant.node))?;
        Some((grant, *change))
    }

    pub fn begin(&mut self, fact: &Fact) {
        match *fact {
            Fact::Submitted { app, ref spec } => {
                self.identities.push(Identity { name: spec.name.clone(), user: spec.user.clone(), queue: None });
                self.specs.insert(app, Arc::clone(spec));
            }
            Fact::Decided(Decision::Accepted { app, queue }) => self.identities[app.0 as usize - 1].queue = Some(queue),
            Fact::Decided(Decision::Allocated(grant)) => {
                self.containers.insert(grant.container, grant);
            }
            Fact::NodeJoined(node) | Fact::Node(node, NodeChange::Released) => {
                self.changing.remove(&node);
                self.nodes_seen = self.nodes_seen.max(node.0 + 1);
            }
            Fact::Node(node, change) if !self.is_reclaimed(node) => {
                self.changing.insert(node, change);
            }
            Fact::NodeFailed(node) => {
                self.failed.insert(node);
            }
            Fact::NodeLost(node) | Fact::Decided(Decision::Decommissioned { node }) => {
                self.failed.remove(&node);
            }
            _ => {}
        }
    }

    pub fn end(&mut self, fact: &Fact) {
        match fact {
            Fact::Stopped { container, .. } if self.containers.contains_key(container) => {
                self.stopped.insert(*container);
            }
            Fact::Freed(container) => {
                self.containers.remove(container);
                self.stopped.remove(container);
            }
            Fact::AppEnded { app, .. } => {
                self.specs.remove(app);
            }
            _ => {}
        }
    }
}
