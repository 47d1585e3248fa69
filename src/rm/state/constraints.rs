//! Whether locality and placement constraints let a container go to a node.

use super::cluster::Cluster;
use super::requests::{KeyRequests, Level};
use crate::model::constraints::{Spot, Subject, TagCounts};
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::RequestKey;
use std::sync::Arc;

impl Cluster {
    pub fn spot(&self, node: NodeId) -> Spot {
        Spot { node, rack: self.nodes[node].rack }
    }

    pub fn subject(&self, app: AppId, key: RequestKey) -> Option<&Arc<Subject>> {
        self.apps[app].submission.subject(key)
    }

    /// Whether the request's hard constraints hold on the node. Hadoop: `PlacementConstraintsUtil#canSatisfyConstraints`.
    pub fn may_go(&self, app: AppId, key: RequestKey, node: NodeId) -> bool {
        self.subject(app, key).is_none_or(|subject| subject.may_go(&[&self.tags], self.spot(node)))
    }

    /// How close the node is to what was asked for, if locality and the hard constraints allow it at all.
    pub fn level_on(&self, app: AppId, requests: &KeyRequests, node: NodeId) -> Option<Level> {
        requests.level_at(self.spot(node)).filter(|_| self.may_go(app, requests.key, node))
    }
}

/// Whether a request that is offered a node holds out for one that breaks no soft constraint.
pub fn holds_out(subject: &Subject, requests: &KeyRequests, tags: &TagCounts, spot: Spot, delay: u32) -> bool {
    requests.counters.soft_misses < delay && subject.violations(tags, spot).next().is_some()
}
