//! A victim policy in place of the FairScheduler's own choice.
//!
//! There is a round for each starved attempt. A leaf's target is what the FairScheduler would have taken from it.

use super::FairScheduler;
use crate::model::calculator::Calculator;
use crate::model::error::Result;
use crate::model::ids::{AppId, QueueId};
use crate::model::protocol::{Ask, Grant};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::rm::policy::{
    AppView, Holding, HoldingId, NodeView, Openings, QueueView, Round, RoundInput, Terms, Victim, VictimPolicy,
};
use crate::rm::state::{Cluster, History};
use std::sync::Arc;

/// Makes a snapshot of a round, given the FairScheduler's own choice and the starved application.
pub type Capture = fn(&Round, &[Victim], &AppView, &Setup) -> Option<serde_json::Value>;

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
        let ask = |round: &Round| round.check(&self.setup.preemption.policy, policy.choose(round)?);
        Ok(self.with_round(cluster, starved, own_choice, ask)?.into_iter().map(|(victim, _)| victim).collect())
    }

    pub(super) fn with_round<T>(
        &self,
        cluster: &Cluster,
        starved: AppId,
        own_choice: &[Grant],
        work: impl FnOnce(&Round) -> T,
    ) -> T {
        let books = LiveInput { scheduler: self, cluster, starved };
        let mut queues = books.queues();
        own_choice.iter().for_each(|victim| queues[cluster.apps[victim.app].queue].target += victim.size);
        let mut round = Round::new(cluster.now, &books, queues, self.leaves.clone(), cluster.calculator.total());
        round.openings = Openings::new(cluster, [(vec![starved], self.starvation_of(starved))].into_iter());
        let grace = self.setup.preemption.max_wait_before_kill;
        round.terms = Terms { grace, starved: Some(starved), ..Terms::default() };
        work(&round)
    }
}

impl LiveInput<'_> {
    fn queues(&self) -> Vec<QueueView> {
        let (setup, total) = (&self.scheduler.setup, self.cluster.calculator.total());
        let view = |id: QueueId| {
            let (queue, settings) = (&self.scheduler.queues[id], &setup.queues[id]);
            let pending = queue.running.values().map(|&app| self.cluster.apps[app].pending()).sum();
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
                pending_unreserved: pending,
                ..QueueView::default()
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
        let mut line: Vec<AppId> = leaf.running.values().copied().collect();
        line.retain(|&app| app != self.starved);
        self.scheduler.line_up_attempts(self.cluster, &mut line);
        let view = |id: AppId| {
            let (app, attempt) = (self.cluster.app_view(id), &self.scheduler.attempts[id]);
            AppView { held: app.held - attempt.marked_amount, fair_share: Some(self.scheduler.share_of(id)), ..app }
        };
        line.into_iter().map(view).collect()
    }

    fn holdings(&self, app: AppId) -> Box<dyn Iterator<Item = Holding> + '_> {
        Box::new(self.cluster.holding_ids(app).filter_map(|id| self.holding(id)))
    }

    fn holding(&self, id: HoldingId) -> Option<Holding> {
        let holding = self.cluster.holding(id)?;
        let is_protected = holding.is_am && !self.scheduler.settings(holding.queue).am_preemption;
        let is_marked = matches!(id, HoldingId::Container(container) if self.scheduler.marks.get(container).is_some());
        let is_candidate = !is_protected && !is_marked && holding.app != self.starved;
        is_candidate.then_some(Holding { detail: Default::default(), ..holding })
    }

    fn waiting(&self, app: AppId) -> Vec<Ask> {
        self.cluster.apps.get(app).map_or_else(Vec::new, |app| app.requests.asks())
    }

    fn history(&self, app: AppId) -> &[History] {
        self.cluster.apps.get(app).map_or(&[], |app| &app.history)
    }

    fn nodes(&self) -> Vec<NodeView> {
        self.scheduler.nodes.all.iter().map(|&node| self.cluster.node_view(node)).collect()
    }
}
