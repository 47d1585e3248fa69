//! The FairScheduler's own choice of victims: for each container that is wanted, room on one node.

use super::{FairScheduler, less};
use crate::model::constraints::{Subject, TagCounts};
use crate::model::error::Result;
use crate::model::ids::{AppId, ContainerId, NodeId, RackId};
use crate::model::protocol::{Damper, EntryName, FairDamper, Grant, Location, RequestKey, follow};
use crate::model::resource::Resource;
use crate::rm::policy::{FAIR_OWN_POLICY, HoldingId, Victim, VictimPolicy};
use crate::rm::state::{Cluster, Entry};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// The places that have been counted for one priority and size. Entries that overlap them are for the same tasks.
#[derive(Default)]
struct Counted {
    racks_by_node: FxHashSet<RackId>,
    racks: FxHashSet<RackId>,
    any: bool,
}

/// The victims chosen so far for one starved attempt.
#[derive(Default)]
struct Chosen {
    victims: Vec<Grant>,
    ids: FxHashSet<ContainerId>,
    by_app: FxHashMap<AppId, Resource>,
    by_node: FxHashMap<NodeId, Resource>,
    /// The request that room is being made for, and the containers that it has been made for.
    subject: Option<Arc<Subject>>,
    pencilled: TagCounts,
}

fn ams_among(victims: &[Grant]) -> usize {
    victims.iter().filter(|victim| victim.is_am).count()
}

impl FairScheduler {
    /// Returns why nothing was marked, if nothing was. Hadoop: `FSPreemptionThread#identifyContainersToPreempt`.
    pub(super) fn preempt_for(
        &mut self,
        cluster: &mut Cluster,
        app: AppId,
        policy: &mut dyn VictimPolicy,
    ) -> Result<Option<Damper>> {
        let (queue, wanted) = (self.attempts[app].queue, self.starved_entries(cluster, app));
        let mut chosen = Chosen::default();
        let mut damper =
            if wanted.is_empty() { FairDamper::LessThanAContainer { queue } } else { FairDamper::NoVictims { queue } };
        for (key, location, entry) in wanted {
            chosen.subject = cluster.subject(app, key).filter(|subject| subject.has_hard_constraints()).cloned();
            let nodes = self.nodes_at(cluster, location);
            for _ in 0..entry.count {
                let Some(victims) = self.best_victims(cluster, &chosen, &nodes, location, entry) else {
                    if chosen.subject.is_some() && !nodes.iter().all(|&node| cluster.may_go(app, key, node)) {
                        damper = FairDamper::Constrained { queue };
                    }
                    break;
                };
                if victims.is_empty() {
                    damper = FairDamper::RoomExists { queue };
                    break;
                }
                if let Some(subject) = cluster.subject(app, key) {
                    chosen.pencilled.add(subject, cluster.spot(victims[0].node), 1);
                }
                for victim in victims {
                    *chosen.by_app.entry(victim.app).or_default() += victim.size;
                    *chosen.by_node.entry(victim.node).or_default() += victim.size;
                    chosen.ids.insert(victim.container);
                    chosen.victims.push(victim);
                }
            }
        }
        let Some(first) = chosen.victims.first() else { return Ok(Some(Damper::Fair(damper))) };
        let share = if self.attempts[app].fair_share_starvation.is_zero() { "minimum" } else { "fair" };
        let reason =
            format!("above its fair share, while {} is below its {share} share", self.setup.queues[queue].path);
        let mut victims: Vec<Victim> =
            chosen.victims.iter().map(|victim| Victim::new(HoldingId::Container(victim.container), &reason)).collect();
        if let Some(capture) = self.capture.take() {
            let starved = cluster.app_view(app);
            self.captured =
                self.with_round(cluster, app, &chosen.victims, |round| capture(round, &victims, &starved, &self.setup));
        }
        if self.setup.preemption.policy != FAIR_OWN_POLICY {
            victims = self.ask_policy(cluster, app, &chosen.victims, policy)?;
        }
        let damper = victims.is_empty().then(|| Damper::NothingChosen { queue: cluster.apps[first.app].queue });
        for victim in victims {
            self.mark_for(cluster, app, victim);
        }
        Ok(damper)
    }

    /// The entries that an attempt's starvation pays for, each cut to as many whole containers as it does.
    /// Hadoop: `FSAppAttempt#getStarvedResourceRequests`.
    fn starved_entries(&self, cluster: &Cluster, app: AppId) -> Vec<(RequestKey, Location, Entry)> {
        let mut entries: Vec<(EntryName, Entry)> = Vec::new();
        for requests in cluster.apps[app].requests.keys() {
            let key = requests.key;
            entries.extend(requests.entries().map(|(location, entry)| (EntryName { app, key, location }, entry)));
        }
        entries.sort_by_key(|(name, _)| (name.key, name.location));
        follow(&cluster.order.fair.entries, &mut entries, |&(name, _)| name);

        let mut counted: FxHashMap<(i32, Resource), Counted> = FxHashMap::default();
        let (mut starvation, mut wanted) = (self.starvation_of(app), Vec::new());
        for (EntryName { key, location, .. }, mut entry) in entries {
            if starvation.is_zero() {
                break;
            }
            let affordable = (starvation.memory_mb() as f32 / entry.size.memory_mb() as f32) as u64;
            let counted = counted.entry((key.priority, entry.size)).or_default();
            if !self.count_place(cluster, counted, location) || affordable == 0 {
                continue;
            }
            if affordable < entry.count {
                // Hadoop's shortened copy forgets the flag.
                (entry.count, entry.relax_locality) = (affordable, true);
            }
            starvation = less(starvation, entry.size * entry.count as i64);
            if entry.count > 0 {
                wanted.push((key, location, entry));
            }
        }
        wanted
    }

    /// Returns whether the place is in the cluster, and overlaps no other kind of place that was counted.
    /// Hadoop: `VisitedResourceRequestTracker#visit`.
    fn count_place(&self, cluster: &Cluster, counted: &mut Counted, location: Location) -> bool {
        let (rack, own, other) = match location {
            Location::Any => {
                counted.any |= counted.racks.is_empty() && counted.racks_by_node.is_empty();
                return counted.any;
            }
            Location::Rack(rack) if !self.nodes.on_rack(rack).is_empty() => {
                (rack, &mut counted.racks, &counted.racks_by_node)
            }
            Location::Node(node) if cluster.nodes.get(node.0 as usize).is_some_and(|node| node.is_registered()) => {
                (cluster.nodes[node].rack, &mut counted.racks_by_node, &counted.racks)
            }
            Location::Rack(_) | Location::Node(_) => return false,
        };
        let counts = !counted.any && !other.contains(&rack);
        if counts {
            own.insert(rack);
        }
        counts
    }

    fn nodes_at(&self, cluster: &Cluster, location: Location) -> Vec<NodeId> {
        match location {
            Location::Node(node) => vec![node],
            Location::Rack(rack) => self.nodes.on_rack(rack).to_vec(),
            Location::Any => {
                let mut nodes = self.nodes.all.clone();
                follow(&cluster.order.fair.nodes, &mut nodes, |&node| node);
                nodes
            }
        }
    }

    /// Locality is given up if that spares an AM.
    fn best_victims(
        &self,
        cluster: &Cluster,
        chosen: &Chosen,
        nodes: &[NodeId],
        location: Location,
        entry: Entry,
    ) -> Option<Vec<Grant>> {
        let near = self.fewest_ams(cluster, chosen, nodes, entry.size)?;
        if !entry.relax_locality || location == Location::Any || ams_among(&near) == 0 {
            return Some(near);
        }
        let mut others = self.nodes_at(cluster, Location::Any);
        others.retain(|&node| !location.covers(node, cluster.nodes[node].rack));
        let far = self.fewest_ams(cluster, chosen, &others, entry.size);
        Some(far.filter(|far| ams_among(far) < ams_among(&near)).unwrap_or(near))
    }

    /// Hadoop: `FSPreemptionThread#identifyContainersToPreemptForOneContainer`.
    fn fewest_ams(&self, cluster: &Cluster, chosen: &Chosen, nodes: &[NodeId], size: Resource) -> Option<Vec<Grant>> {
        let mut best: Option<Vec<Grant>> = None;
        for victims in nodes.iter().filter_map(|&node| self.make_room(cluster, chosen, node, size)) {
            if ams_among(&victims) == 0 {
                return Some(victims);
            }
            if best.as_ref().is_none_or(|best| ams_among(&victims) < ams_among(best)) {
                best = Some(victims);
            }
        }
        best
    }

    /// The containers whose loss would leave room on the node, which may be none.
    /// Hadoop: `FSPreemptionThread#identifyContainersToPreemptOnNode`.
    fn make_room(&self, cluster: &Cluster, chosen: &Chosen, id: NodeId, size: Resource) -> Option<Vec<Grant>> {
        let node = Some(&cluster.nodes[id]).filter(|node| node.is_scheduled())?;
        if chosen.subject.as_ref().is_some_and(|it| !it.may_go(&[&cluster.tags, &chosen.pencilled], cluster.spot(id))) {
            return None;
        }
        let promised = node.reservation.map_or(Resource::ZERO, |reservation| reservation.size)
            + self.marks.earmarked_on(id)
            + chosen.by_node.get(&id).copied().unwrap_or_default();
        let is_unmarked =
            |container: &&ContainerId| self.marks.get(**container).is_none() && !chosen.ids.contains(container);
        let unmarked = self.nodes.containers[id].iter().rev().filter(is_unmarked);
        let mut records: Vec<_> = unmarked.filter_map(|container| cluster.containers.get(container)).collect();
        records.sort_by_key(|record| record.grant.is_am);
        follow(&cluster.order.fair.containers, &mut records, |record| record.grant.container);

        let (mut room, mut victims) = (less(node.free, promised), Vec::<Grant>::new());
        for record in records.into_iter().filter(|record| self.attempts.get(record.grant.app).is_some()) {
            let grant = record.grant;
            let taken_here: Resource = victims.iter().filter(|v| v.app == grant.app).map(|v| v.size).sum();
            let taken = taken_here + chosen.by_app.get(&grant.app).copied().unwrap_or_default();
            let is_needed =
                chosen.subject.as_ref().zip(record.subject.as_ref()).is_some_and(|(heir, it)| heir.needs(it));
            if !record.killed
                && !is_needed
                && self.is_preemptable(&grant)
                && self.can_spare(cluster, grant.app, taken + grant.size)
            {
                victims.push(grant);
                room += grant.size;
            }
            if size.within(&room) {
                return Some(victims);
            }
        }
        None
    }

    pub(super) fn is_preemptable(&self, grant: &Grant) -> bool {
        let leaf = &self.setup.queues[self.attempts[grant.app].queue];
        !leaf.disable_preemption && (!grant.is_am || leaf.fair.am_preemption)
    }

    /// No attempt is taken below its whole fair share, whatever the threshold of starvation is.
    /// Hadoop: `FSAppAttempt#canContainerBePreempted`.
    fn can_spare(&self, cluster: &Cluster, app: AppId, amount: Resource) -> bool {
        let attempt = &self.attempts[app];
        !self.is_below(
            cluster,
            attempt.queue,
            cluster.apps[app].used - attempt.marked_amount - amount,
            self.share_of(app),
        )
    }
}
