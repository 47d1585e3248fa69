//! States a batch and the cluster's free space as a problem.

use super::problem::{Host, Part, Problem};
use super::{Planner, Unit};
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::{Ask, Location};
use crate::rm::scheduler::Scheduler;
use crate::rm::state::{Cluster, RequestTable};
use std::sync::Arc;

impl Planner {
    pub(super) fn problem<'a>(&self, cluster: &'a Cluster, scheduler: &dyn Scheduler, units: &[Unit]) -> Problem<'a> {
        let settings = scheduler.setup().scheduler.placement;
        let host = |id: NodeId| {
            let node = &cluster.nodes[id];
            Host { spot: cluster.spot(id), free: node.free, ample: settings.ample(node.capacity) }
        };
        let hosts: Vec<Host> = cluster.node_ids().filter(|&node| cluster.is_open(node)).map(host).collect();
        let mut parts = Vec::new();
        for (unit, &app) in (0..units.len()).flat_map(|unit| units[unit].apps.iter().map(move |app| (unit, app))) {
            let declared = declared(cluster, scheduler, app);
            for requests in self.held[&app].as_ref().unwrap_or(&declared).keys() {
                let Some(any) = requests.wanted_at(Location::Any) else { continue };
                let Some(subject) = cluster.subject(app, requests.key) else { continue };
                let suits = |&index: &usize| {
                    let Host { spot, free, .. } = hosts[index];
                    cluster.nodes[spot.node].partition == requests.partition
                        && cluster.calculator.fits(any.size, free)
                        && requests.level_at(spot).is_some()
                };
                let (subject, hosts) = (Arc::clone(subject), (0..hosts.len()).filter(suits).collect());
                parts.push(Part { unit, key: requests.key, subject, size: any.size, count: any.count as i64, hosts });
            }
        }
        let apps = units.iter().map(|unit| unit.apps.len()).collect();
        Problem::new(hosts, parts, apps, &cluster.tags, cluster.calculator, settings)
    }
}

/// What the application said at its submission, so that room is left for it even if its AM is late.
fn declared(cluster: &Cluster, scheduler: &dyn Scheduler, app: AppId) -> RequestTable {
    let replicas = cluster.apps[app].submission.tagging.iter().flat_map(|tagging| tagging.replicas.iter().flatten());
    let asks: Vec<Ask> = replicas.filter_map(|ask| scheduler.normalize(cluster, app, ask).ok()).collect();
    let mut table = RequestTable::default();
    table.update(&asks);
    table
}
