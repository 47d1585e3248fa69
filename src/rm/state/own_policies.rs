//! Asks the user's policies for the order of applications and the choice of node.

use super::Cluster;
use crate::model::error::Error;
use crate::model::ids::{AppId, NodeId};
use crate::model::own_policies::{AppOrder, NodeChoice, Own};
use crate::model::views::{AppView, NodeView};
use std::sync::Arc;

#[derive(Default)]
pub struct OwnPolicies {
    pub app_order: Option<Own<dyn AppOrder>>,
    pub node_choice: Option<Own<dyn NodeChoice>>,
    /// The applications whose `own_rank` the scheduler has yet to follow.
    pub reranked: Vec<AppId>,
    /// A policy's failure, which ends the run after the current message.
    pub fault: Option<Error>,
}

impl OwnPolicies {
    pub fn fail(&mut self, fault: Error) {
        (self.app_order, self.node_choice, self.fault) = (None, None, Some(fault));
    }
}

impl Cluster {
    pub fn app_view(&self, id: AppId) -> AppView {
        let app = &self.apps[id];
        AppView {
            id,
            name: Arc::clone(&app.submission.name),
            kind: Arc::clone(&app.submission.kind),
            user: Arc::clone(&app.submission.user),
            queue: Arc::clone(&app.queue_path),
            priority: app.submission.priority.unwrap_or(0),
            submitted: app.submitted,
            deadline: app.submission.deadline,
            progress: app.progress.at(self.now),
            held: app.used + app.reserved,
            pending: app.pending(),
            fair_share: None,
        }
    }

    pub fn node_view(&self, id: NodeId) -> NodeView {
        let node = &self.nodes[id];
        NodeView { id, rack: node.rack, capacity: node.capacity, free: node.free, partition: node.partition }
    }

    #[inline]
    pub(super) fn rerank(&mut self, app: AppId) {
        if self.own.app_order.is_some() {
            self.ask_for_rank(app);
        }
    }

    fn ask_for_rank(&mut self, app: AppId) {
        let view = self.app_view(app);
        match self.own.app_order.as_mut().map(|order| order.rank(&view, self.now)) {
            Some(Ok(rank)) if rank != self.apps[app].own_rank => {
                self.apps[app].own_rank = rank;
                self.own.reranked.push(app);
            }
            Some(Err(fault)) => self.own.fail(fault),
            Some(Ok(_)) | None => {}
        }
    }
}
