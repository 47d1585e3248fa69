//! Shows each autoscaler the cluster, and carries out what it decides.

use super::Simulation;
use super::agenda::Event;
use super::fleet::{Member, Phase};
use crate::model::autoscale::{ClusterMetrics, GroupView, Metrics, Observation, Resize};
use crate::model::error::{Error, Result};
use crate::model::fact::{Fact, NodeChange, Resized};
use crate::model::ids::{NodeId, PartitionId};
use crate::model::protocol::{Location, Message};
use crate::nm::Health;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::sync::Arc;

impl Simulation<'_> {
    pub(super) fn autoscale(&mut self, index: usize) -> Result<()> {
        let settings = &self.setup.autoscalers[index];
        self.agenda.schedule(self.now + settings.interval, Event::Autoscale(index));
        self.send(&Message::Metrics)?;
        let metrics = self.answer.metrics.take().filter(|all| all.partitions.len() == self.setup.partitions.len());
        let complaint = "it gave no `metrics`, with an entry for each partition";
        let metrics = metrics.ok_or_else(|| Error::Fault(self.engine.blame(complaint.into())))?;
        let cluster = self.observe(index, &self.with_borrowers(*metrics));
        for resize in self.deciders.autoscalers[index].decide(&cluster)? {
            let Some(group) = cluster.groups.get(resize.group).filter(|group| group.is_own) else {
                let Resize { group, .. } = resize;
                return Err(Error::Fault(format!(
                    "{}: the autoscaler resized group {group}, which is not its own",
                    settings.origin
                )));
            };
            self.resize(Resize { size: resize.size.clamp(group.min, group.max), ..resize }, index)?;
        }
        Ok(())
    }

    /// Requests without a label run on a shared label's nodes too. If no other group grows for them, they count there.
    fn with_borrowers(&self, mut all: ClusterMetrics) -> ClusterMetrics {
        let scaled = self.setup.groups.iter().filter(|group| group.scaling.is_some()).map(|group| group.node.partition);
        let mut lenders = scaled.clone().filter(|&partition| !self.setup.partitions[partition].exclusive);
        if let Some(lender) = lenders.next().filter(|_| !scaled.clone().contains(&PartitionId::UNLABELLED)) {
            let Metrics { pending, pending_containers, .. } = all.partitions[PartitionId::UNLABELLED];
            all.partitions[lender].pending += pending;
            all.partitions[lender].pending_containers += pending_containers;
        }
        all
    }

    fn members_where(&self, group: usize, is_wanted: impl Fn(&Member) -> bool) -> Vec<NodeId> {
        let members = self.fleet.groups[group].members.iter();
        members.filter(|(_, member)| is_wanted(member)).map(|(&node, _)| node).collect()
    }

    fn size_of(&self, index: usize) -> u32 {
        let group = &self.setup.groups[index];
        if group.is_elastic() {
            self.fleet.groups[index].members.values().filter(|member| member.phase != Phase::Leaving).count() as u32
        } else {
            group.nodes.iter().filter(|&&node| self.nodes.health(node) != Health::Absent).count() as u32
        }
    }

    fn observe(&self, autoscaler: usize, metrics: &ClusterMetrics) -> Observation {
        let setup = self.setup;
        let is_own = |index: usize| setup.groups[index].scaling.is_some_and(|it| it.autoscaler == autoscaler);
        let view = |index: usize| {
            let (group, state, size) = (&setup.groups[index], &self.fleet.groups[index], self.size_of(index));
            let count = |phase| state.members.values().filter(|member| member.phase == phase).count() as u32;
            GroupView {
                name: Arc::clone(&group.name),
                is_own: is_own(index),
                is_primary: group.scaling.map_or(index == 0, |scaling| scaling.is_primary),
                is_spot: group.spot.is_some(),
                label: Arc::clone(&setup.partitions[group.node.partition].label),
                node: group.node.capacity,
                price: group.price,
                weight: group.scaling.map_or(1, |scaling| scaling.weight),
                min: group.scaling.map_or(size, |scaling| scaling.min),
                max: group.scaling.map_or(size, |scaling| scaling.max),
                size,
                starting: count(Phase::Starting) + count(Phase::Replacing),
                leaving: count(Phase::Leaving),
                is_resizing: count(Phase::Starting) + count(Phase::Leaving) > 0,
                resized_at: state.resized_at,
                metrics: metrics.partitions[group.node.partition],
            }
        };
        let own = (0..setup.groups.len()).filter(|&index| is_own(index));
        let partitions = own.map(|index| setup.groups[index].node.partition).unique();
        Observation {
            now: self.now,
            metrics: partitions.map(|partition| metrics.partitions[partition]).sum(),
            apps_pending: metrics.apps_pending,
            apps_running: metrics.apps_running,
            counts_vcores: setup.scheduled_dimensions() > 1,
            groups: (0..setup.groups.len()).map(view).collect(),
        }
    }

    fn resize(&mut self, resize: Resize, autoscaler: usize) -> Result<()> {
        let (group, from) = (resize.group, self.size_of(resize.group));
        let is_growth = resize.size > from;
        let mut nodes =
            if is_growth { self.next_to_come(group, resize.size - from) } else { self.next_to_go(&resize, from) };
        nodes.truncate(resize.size.abs_diff(from) as usize);
        if nodes.is_empty() {
            return Ok(());
        }
        let to = if is_growth { from + nodes.len() as u32 } else { from - nodes.len() as u32 };
        self.fleet.groups[group].resized_at = self.now;
        self.facts.push(Fact::Resized(Box::new(Resized { group, from, to, reason: resize.reason })));
        if is_growth {
            return nodes.into_iter().try_for_each(|node| self.take_on(node));
        }
        nodes.retain(|&node| self.give_up(node));
        let timeout = self.setup.autoscalers[autoscaler].graceful_timeout;
        if nodes.is_empty() { Ok(()) } else { self.drain(nodes, Location::Any, timeout, None) }
    }

    /// Whether the cloud or an event has the node leave, whatever the autoscaler wants.
    fn must_go(&self, node: NodeId, member: &Member) -> bool {
        member.is_reclaimed || self.script.is_held_out(node)
    }

    /// The leaving nodes that can stay, then the free numbers, then the other leaving nodes, which are then replaced.
    fn next_to_come(&self, group: usize, most: u32) -> Vec<NodeId> {
        let leaving = |must_go: bool| {
            let members = self.fleet.groups[group].members.iter();
            members
                .filter(move |&(&node, it)| it.phase == Phase::Leaving && self.must_go(node, it) == must_go)
                .map(|(&node, _)| node)
        };
        let is_free = |node: &NodeId| !self.fleet.groups[group].members.contains_key(node);
        let free = self.setup.groups[group].nodes.iter().copied().filter(is_free);
        leaving(false).chain(free).chain(leaving(true)).take(most as usize).collect()
    }

    fn take_on(&mut self, node: NodeId) -> Result<()> {
        let Some(member) = self.member(node) else {
            self.order_node(node, Phase::Starting);
            return Ok(());
        };
        member.phase = Phase::Running;
        let member = *member;
        if self.must_go(node, &member) { Ok(()) } else { self.recommission(node) }
    }

    /// Nodes that are yet to start or are going anyway, then those with the fewest containers, the last first.
    fn next_to_go(&self, resize: &Resize, size: u32) -> Vec<NodeId> {
        if resize.size == size {
            return Vec::new();
        }
        let (mut containers, mut spared) = (FxHashMap::<NodeId, u32>::default(), FxHashSet::default());
        for grant in self.nodes.grants() {
            *containers.entry(grant.node).or_default() += 1;
            spared.extend((grant.is_am && resize.spares_ams).then_some(grant.node));
        }
        if resize.spares_shuffle {
            spared.extend(self.apps.iter().flat_map(|(_, app)| app.master.work.nodes_with_needed_shuffle()));
        }
        let mut nodes = self.members_where(resize.group, |member| member.phase != Phase::Leaving);
        let stays = |node: NodeId| self.nodes.health(node) != Health::Absent && !self.script.is_draining(node);
        nodes.retain(|node| !(stays(*node) && spared.contains(node)));
        nodes.sort_by_key(|&node| (stays(node), containers.get(&node).copied(), Reverse(node)));
        nodes
    }

    /// Returns whether the node has yet to be drained.
    fn give_up(&mut self, node: NodeId) -> bool {
        let Some(member) = self.member(node) else { return false };
        if std::mem::replace(&mut member.phase, Phase::Leaving) != Phase::Running {
            self.release(node);
            return false;
        }
        self.facts.push(Fact::Node(node, NodeChange::GivenUp));
        !self.script.is_draining(node)
    }
}
