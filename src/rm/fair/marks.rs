//! From the choice of a victim to its kill, and the earmark that keeps its space for the starved attempt.

use super::FairScheduler;
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{Grant, KillCause, follow};
use crate::model::resource::Resource;
use crate::rm::policy::{HoldingId, Mark, Victim};
use crate::rm::scheduler::Scheduler;
use crate::rm::state::Cluster;
use std::collections::BTreeMap;

struct Earmark {
    /// `None` once the attempt has ended. The earmark stands until the node's next heartbeat.
    app: Option<AppId>,
    amount: Resource,
}

#[derive(Default)]
pub struct Marks {
    marks: BTreeMap<ContainerId, Mark>,
    /// Oldest first. No list is empty.
    earmarks: BTreeMap<NodeId, Vec<Earmark>>,
}

impl Marks {
    pub fn get(&self, container: ContainerId) -> Option<&Mark> {
        self.marks.get(&container)
    }

    pub fn is_earmarked(&self, node: NodeId) -> bool {
        self.earmarks.contains_key(&node)
    }

    pub fn is_earmarked_for(&self, node: NodeId, app: AppId) -> bool {
        self.earmarks.get(&node).into_iter().flatten().any(|earmark| earmark.app == Some(app))
    }

    pub fn nodes_earmarked_for(&self, app: AppId) -> impl Iterator<Item = NodeId> {
        self.earmarks.keys().copied().filter(move |&node| self.is_earmarked_for(node, app))
    }

    /// Oldest first.
    pub fn earmarks_on(&self, node: NodeId) -> impl Iterator<Item = (AppId, Resource)> {
        self.earmarks.get(&node).into_iter().flatten().filter_map(|earmark| Some((earmark.app?, earmark.amount)))
    }

    pub fn earmarked_on(&self, node: NodeId) -> Resource {
        self.earmarks.get(&node).into_iter().flatten().map(|earmark| earmark.amount).sum()
    }

    pub fn orphan_earmarks(&mut self, app: AppId) {
        self.earmarks.values_mut().flatten().for_each(|earmark| earmark.app = earmark.app.filter(|&own| own != app));
    }

    pub fn forget_lost_nodes(&mut self, cluster: &mut Cluster) {
        let lost: Vec<NodeId> =
            self.earmarks.keys().copied().filter(|&id| !cluster.nodes[id].is_registered()).collect();
        lost.into_iter().for_each(|node| self.set_earmarks(cluster, node, Vec::new()));
    }

    fn set_earmarks(&mut self, cluster: &mut Cluster, node: NodeId, earmarks: Vec<Earmark>) {
        cluster.set_earmarked(node, !earmarks.is_empty());
        if earmarks.is_empty() {
            self.earmarks.remove(&node);
        } else {
            self.earmarks.insert(node, earmarks);
        }
    }

    /// Hadoop: `FSSchedulerNode#allocateContainer`.
    pub fn use_earmark(&mut self, cluster: &mut Cluster, grant: &Grant) {
        let Some(mut earmarks) = self.earmarks.remove(&grant.node) else { return };
        for earmark in earmarks.iter_mut().filter(|earmark| earmark.app == Some(grant.app)) {
            earmark.amount = (earmark.amount - grant.size).floored();
        }
        earmarks.retain(|earmark| !earmark.amount.is_zero());
        self.set_earmarks(cluster, grant.node, earmarks);
    }
}

impl FairScheduler {
    /// Hadoop: `FSPreemptionThread#preemptContainers`, `FSSchedulerNode#addContainersForPreemption`.
    pub(super) fn mark_for(&mut self, cluster: &mut Cluster, starved: AppId, victim: Victim) {
        let container = match victim.holding {
            HoldingId::Container(container) => container,
            HoldingId::Reservation(node) => return self.cancel_reservation(cluster, NodeId(node)),
        };
        let Grant { app, node, size, .. } = cluster.containers[&container].grant;
        let (at, wait) = (cluster.now, victim.wait.unwrap_or(self.setup.preemption.max_wait_before_kill));
        let mark = Mark { at, wait, is_own_wait: victim.wait.is_some(), app, size, substitutable: false };
        self.marks.marks.insert(container, mark);
        self.attempts[app].marked.push(container);
        self.attempts[app].marked_amount += size;
        cluster.warn(container, victim.reason, victim.wait);
        if !cluster.timers.contains(&(at + wait)) {
            cluster.timers.push(at + wait);
        }

        let mut earmarks = self.marks.earmarks.remove(&node).unwrap_or_default();
        match earmarks.iter_mut().find(|earmark| earmark.app == Some(starved)) {
            Some(earmark) => earmark.amount += size,
            None if size.is_zero() => {}
            None => earmarks.push(Earmark { app: Some(starved), amount: size }),
        }
        self.marks.set_earmarks(cluster, node, earmarks);
    }

    pub(super) fn unmark(&mut self, grant: &Grant) {
        let attempt = &mut self.attempts[grant.app];
        // A mark may date from an earlier attempt.
        if self.marks.marks.remove(&grant.container).is_some()
            && let Some(index) = attempt.marked.iter().position(|&marked| marked == grant.container)
        {
            attempt.marked.swap_remove(index);
            attempt.marked_amount -= grant.size;
        }
    }

    /// Kills each container whose wait is over, whether or not its space is still needed.
    pub(super) fn kill_due(&mut self, cluster: &mut Cluster) {
        let due = self.marks.marks.iter().filter(|(_, mark)| mark.at + mark.wait <= cluster.now);
        let mut due: Vec<ContainerId> = due.map(|(&container, _)| container).collect();
        follow(&cluster.order.kills, &mut due, |&container| container);
        due.into_iter().for_each(|container| self.kill(cluster, container, KillCause::Preempted));
    }

    pub(super) fn keeps_earmarks(&self, cluster: &Cluster, app: AppId) -> bool {
        self.is_starved(cluster, app) && !self.starvation_of(app).is_zero()
    }

    /// Drops a node's earmarks for attempts that are no longer starved, and returns the rest.
    /// Hadoop: `FSSchedulerNode#cleanupPreemptionList`.
    pub(super) fn standing_earmarks(&mut self, cluster: &mut Cluster, node: NodeId) -> Vec<(AppId, Resource)> {
        let Some(mut earmarks) = self.marks.earmarks.remove(&node) else { return Vec::new() };
        earmarks.retain(|earmark| earmark.app.is_some_and(|app| self.keeps_earmarks(cluster, app)));
        let standing = earmarks.iter().filter_map(|earmark| Some((earmark.app?, earmark.amount))).collect();
        self.marks.set_earmarks(cluster, node, earmarks);
        standing
    }
}
