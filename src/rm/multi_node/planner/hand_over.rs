//! A plan reaches the scheduler, which checks it against the cluster as it now is.

use super::{Plan, Planner, Step};
use crate::model::constraints::TagCounts;
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::Decision;
use crate::model::resource::Resource;
use crate::rm::scheduler::Scheduler;
use crate::rm::state::{Cluster, Placement};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

impl Planner {
    pub(super) fn hand_over(&mut self, cluster: &mut Cluster, scheduler: &mut dyn Scheduler, plan: Plan) {
        let Plan { mut units, is_placed, mut steps, .. } = plan;
        units.iter_mut().for_each(|unit| unit.apps.retain(|app| self.held.contains_key(app)));
        let has_asked = |apps: &[AppId]| apps.iter().all(|app| self.held[app].is_some());
        let mut stands: Vec<bool> =
            units.iter().zip(&is_placed).map(|(unit, &is_placed)| is_placed && has_asked(&unit.apps)).collect();
        // Others may have counted on a unit that falls.
        loop {
            steps.retain(|step| stands[step.unit] && self.held.contains_key(&step.app));
            let Some(unit) = first_out_of_date(cluster, &steps) else { break };
            stands[unit] = false;
        }

        let mut refused = BTreeSet::new();
        for ((mut unit, stands), was_placed) in units.into_iter().zip(stands).zip(is_placed) {
            refused.extend(unit.apps.iter().filter(|_| was_placed && !stands));
            unit.attempts += 1;
            if stands || unit.attempts >= self.settings.retry_attempts {
                unit.apps.into_iter().for_each(|app| self.release(cluster, scheduler, app));
            } else {
                self.enqueue(cluster, unit);
            }
        }
        // What a queue's or a user's limit refuses stays with the scheduler, as an ordinary request.
        for Step { app, key, size, node, .. } in steps {
            let requests = cluster.apps[app].requests.key(key);
            let Some(requests) = requests.filter(|requests| requests.demand() > 0) else { continue };
            let level = cluster.level_on(app, requests, node);
            if !level.is_some_and(|level| scheduler.place(cluster, Placement { app, key, node, size, level })) {
                refused.insert(app);
            }
        }
        cluster.decisions.extend(refused.into_iter().map(|app| Decision::PlanRefused { app }));
    }

    fn release(&mut self, cluster: &mut Cluster, scheduler: &mut dyn Scheduler, app: AppId) {
        if let Some(held) = self.held.remove(&app).flatten() {
            let began = cluster.update_requests(app, &held.asks());
            scheduler.demand_changed(cluster, app, began);
        }
    }
}

/// The unit of the first step that no longer fits, or that would break a hard constraint.
fn first_out_of_date(cluster: &Cluster, steps: &[Step]) -> Option<usize> {
    let (mut pencilled, mut taken) = (TagCounts::default(), FxHashMap::<NodeId, Resource>::default());
    let is_out_of_date = |&&Step { app, key, size, node, .. }: &&Step| {
        let (subject, spot) = (cluster.subject(app, key).expect("a service's request"), cluster.spot(node));
        let (may_go, taken) = (subject.may_go(&[&cluster.tags, &pencilled], spot), taken.entry(node).or_default());
        *taken += size;
        pencilled.add(subject, spot, 1);
        !(may_go && cluster.is_open(node) && cluster.calculator.fits(*taken, cluster.nodes[node].free))
    };
    steps.iter().find(is_out_of_date).map(|step| step.unit)
}
