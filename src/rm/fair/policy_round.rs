//! A victim policy in place of the FairScheduler's own choice.
//!
//! There is a round for each starved attempt. A leaf's target is what the FairScheduler would have taken from it.

use super::FairScheduler;
use crate::model::calculator::Calculator;
use crate::model::error::Result;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::protocol::{Ask, Grant};
use crate::model::resource::Resource;
use crate::rm::policy::{
    AppView, Holding, HoldingId, NodeView, Openings, QueueView, Round, RoundInput, Terms, Victim, VictimPolicy,
};
use crate::rm::state::{Cluster, History, Reservation};
use std::sync::Arc;

/// Leaves out what is already marked, a protected AM, and whatever the starved attempt holds.
struct LiveInput<'a> {
    scheduler: &'a FairScheduler,
    cluster: &'a Cluster,
    starved: AppId,
}

impl FairScheduler {
    pub(super) fn ask_policy(
        &self,
        cluster: &Cluster,
        starved: AppId,
        own_choice: &[Grant],
        policy: &mut dyn VictimPolicy,
    ) -> Result<Vec<Victim>> {
        let books = LiveInput { scheduler: self, cluster, starved };
        let mut queues = books.queues();
        own_choice.iter().for_each(|victim| queues[cluster.apps[victim.app].queue].target += victim.size);
        let mut round = Round::new(cluster.now, &books, queues, cluster.calculator.total());
        round.leaves = self.leaves.clone();
        round.openings = Openings::new(cluster, [(vec![starved], self.starvation_of(starved))].into_iter());
        let grace = self.setup.preemption.max_wait_before_kill;
        round.terms = Terms { grace, starved: Some(starved), ..Terms::default() };
        let victims = round.check(&self.setup.preemption.policy, policy.choose(&round)?)?;
        Ok(victims.into_iter().map(|(victim, _)| victim).collect())
    }
}

impl LiveInput<'_> {
    fn queues(&self) -> Vec<QueueView> {
        let (setup, total) = (&self.scheduler.setup, self.cluster.calculator.total());
        let view = |id: QueueId| {
            let (queue, settings) = (&self.scheduler.queues[id], &setup.queues[id]);
            let pending = queue.running.iter().map(|&app| self.cluster.apps[app].pending()).sum();
            QueueView {
                id,
                path: Arc::clone(&settings.path),
                parent: settings.parent,
                is_leaf: settings.is_leaf(),
                guaranteed: settings.fair.min_resources,
                maximum: queue.maximum.each_min(total),
                used: queue.used,
                pending,
                preemption_disabled: settings.disable_preemption,
                ideal: queue.share,
                target: Resource::ZERO,
                pending_unreserved: pending,
                absolute_capacity: 0.0,
                max_am_percent: 0.0,
                excess: Resource::ZERO,
                detail: Default::default(),
            }
        };
        let mut queues: Vec<QueueView> = setup.queue_ids().map(view).collect();
        for reservation in self.cluster.nodes.iter().filter_map(|node| node.reservation) {
            setup.up_from(self.cluster.apps[reservation.app].queue).for_each(|id| queues[id].used += reservation.size);
        }
        queues
    }
}

impl RoundInput for LiveInput<'_> {
    fn calculator(&self) -> Calculator {
        self.cluster.calculator
    }

    fn minimum_allocation(&self) -> Resource {
        let settings = &self.scheduler.setup.scheduler;
        settings.minimum_allocation.each_max(settings.increment)
    }

    fn apps(&self, queue: QueueId) -> Vec<AppView> {
        let Some(leaf) = self.scheduler.queues.get(queue.0 as usize) else { return Vec::new() };
        let mut line = leaf.running.clone();
        line.retain(|&app| app != self.starved);
        self.scheduler.line_up_attempts(self.cluster, &mut line);
        let view = |id: AppId| {
            let app = &self.cluster.apps[id];
            let held = app.used + app.reserved - self.scheduler.attempts[id].marked_amount;
            AppView {
                id,
                user: Arc::clone(&app.submission.user),
                priority: 0,
                held,
                fair_share: Some(self.scheduler.attempts[id].share),
            }
        };
        line.into_iter().map(view).collect()
    }

    fn holdings(&self, app: AppId) -> Box<dyn Iterator<Item = Holding> + '_> {
        let Some(app) = self.cluster.apps.get(app) else { return Box::new(std::iter::empty()) };
        let reserved = app.reserved_nodes(&self.cluster.order).into_iter().map(|node| HoldingId::Reservation(node.0));
        let containers = app.live.values().rev().map(|&container| HoldingId::Container(container));
        Box::new(reserved.chain(containers).filter_map(|id| self.holding(id)))
    }

    fn holding(&self, id: HoldingId) -> Option<Holding> {
        let holding = match id {
            HoldingId::Container(container) => {
                let record = self.cluster.live_container(container)?;
                let is_protected = record.grant.is_am && !self.scheduler.settings(record.queue).am_preemption;
                if is_protected || self.scheduler.marks.get(container).is_some() {
                    return None;
                }
                let Grant { app, node, size, key, is_am, .. } = record.grant;
                Holding {
                    id,
                    app,
                    queue: record.queue,
                    node: Some(node),
                    size,
                    is_am,
                    priority: key.priority,
                    since: record.allocated,
                    warned: record.warned,
                    detail: Default::default(),
                }
            }
            HoldingId::Reservation(node) => {
                let Reservation { app, key, size, made, .. } = self.cluster.nodes.get(node as usize)?.reservation?;
                let (queue, node) = (self.cluster.apps[app].queue, Some(NodeId(node)));
                Holding {
                    id,
                    app,
                    queue,
                    node,
                    size,
                    is_am: false,
                    priority: key.priority,
                    since: made,
                    warned: None,
                    detail: Default::default(),
                }
            }
        };
        (holding.app != self.starved).then_some(holding)
    }

    fn waiting(&self, app: AppId) -> Vec<Ask> {
        self.cluster.apps.get(app).map_or_else(Vec::new, |app| app.requests.asks())
    }

    fn history(&self, app: AppId) -> &[History] {
        self.cluster.apps.get(app).map_or(&[], |app| &app.history)
    }

    fn nodes(&self) -> Vec<NodeView> {
        let view = |&id: &NodeId| {
            let node = &self.cluster.nodes[id];
            NodeView { id, rack: node.rack, capacity: node.capacity, free: node.free, partition: node.partition }
        };
        self.scheduler.nodes.all.iter().map(view).collect()
    }
}
