//! Offers every node of a partition to one application, in rehearsal, and keeps the refusal nearest to a container.

use super::{Fit, Obstacle};
use crate::model::ids::{AppId, NodeId, PartitionId};
use crate::model::protocol::{Location, RequestKey};
use crate::model::resource::Resource;
use crate::rm::state::{Cluster, KeyRequests, Rule};
use std::collections::BTreeSet;

/// Runs a part of an offer that may count, but allocates nothing, and leaves no trace of it.
pub fn rehearse<T>(cluster: &mut Cluster, app: AppId, offer: impl FnOnce(&mut Cluster) -> T) -> T {
    let counters: Vec<_> = cluster.apps[app].requests.keys().iter().map(|requests| requests.counters).collect();
    let changes = std::mem::take(&mut cluster.changes);
    let result = offer(cluster);
    cluster.changes = changes;
    for (requests, counters) in cluster.apps[app].requests.keys_mut().iter_mut().zip(counters) {
        requests.counters = counters;
    }
    result
}

/// The keys that want a container in a partition, in order, with their sizes.
pub fn wanted(cluster: &Cluster, app: AppId, asked: PartitionId) -> Vec<(RequestKey, Resource)> {
    let keys = cluster.apps[app].requests.keys().iter().filter(|requests| requests.partition == asked);
    keys.filter_map(|requests| Some((requests.key, requests.wanted_at(Location::Any)?.size))).collect()
}

/// What an application makes of a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Reaction {
    Takes(RequestKey),
    Refuses(RequestKey, Rule),
}

impl Reaction {
    /// Whether global scheduling could put one of these requests on a node.
    pub fn fits_unprompted(cluster: &Cluster, app: AppId, wanted: &[(RequestKey, Resource)], node: NodeId) -> bool {
        wanted.iter().any(|&(key, size)| {
            cluster.calculator.fits(size, cluster.nodes[node].free)
                && cluster.level_on(app, requests_of(cluster, app, key), node).is_some()
        })
    }

    /// Why global scheduling passes over a node for a key.
    pub fn unprompted(cluster: &Cluster, app: AppId, key: RequestKey, node: NodeId) -> Reaction {
        let requests = requests_of(cluster, app, key);
        match cluster.level_on(app, requests, node) {
            Some(_) => Reaction::Refuses(key, Rule::NoRoom),
            None if requests.level_at(cluster.spot(node)).is_none() => Reaction::Refuses(key, Rule::Pinned),
            None => Reaction::Refuses(key, Rule::Constraint),
        }
    }
}

fn requests_of(cluster: &Cluster, app: AppId, key: RequestKey) -> &KeyRequests {
    cluster.apps[app].requests.key(key).expect("a key that was offered")
}

/// What was met on a node, the nearest to a container first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    LocalityDelay,
    LoanDelay,
    SoftConstraint,
    Failed,
    Promised,
    /// The node would do for a later key, which has to wait for this one.
    TooLarge,
    HardConstraint,
    Pinned,
}

/// Another application's claim on a node.
pub struct Promise {
    pub to: AppId,
    pub size: Resource,
    pub is_earmark: bool,
}

impl Promise {
    pub fn of_reservation(cluster: &mut Cluster, node: NodeId) -> Option<Promise> {
        cluster.nodes[node].reservation.map(|it| Promise { to: it.app, size: it.size, is_earmark: false })
    }
}

pub struct Survey<'a> {
    pub app: AppId,
    pub partition: PartitionId,
    /// Not empty.
    pub wanted: &'a [(RequestKey, Resource)],
    pub failed: &'a BTreeSet<NodeId>,
    /// What would keep the node from this application if it called in now.
    pub promise: &'a dyn Fn(&mut Cluster, NodeId) -> Option<Promise>,
    /// How many offers the key lets pass before it takes this node.
    pub delay: &'a dyn Fn(&Cluster, &KeyRequests, NodeId) -> u32,
}

impl Survey<'_> {
    fn nodes<'c>(&self, cluster: &'c Cluster) -> impl Iterator<Item = NodeId> + use<'c> {
        let partition = self.partition;
        let nodes = (0..).map(NodeId).zip(&cluster.nodes);
        nodes.filter(move |(_, node)| node.partition == partition && node.takes_containers()).map(|(id, _)| id)
    }

    pub fn fit(&self, cluster: &Cluster, key: RequestKey, node: NodeId) -> Fit {
        let (key, asked) = *self.wanted.iter().find(|wanted| wanted.0 == key).unwrap_or(&self.wanted[0]);
        Fit { key, asked, node, free: cluster.nodes[node].free }
    }

    /// The first of the nodes that it has reserved in the partition, or the first that passes a test.
    pub fn own_reservation(
        &self,
        cluster: &mut Cluster,
        mut is_ready: impl FnMut(&mut Cluster, RequestKey, NodeId) -> bool,
    ) -> Option<Obstacle> {
        let mut first = None;
        for &(key, _) in self.wanted {
            for node in requests_of(cluster, self.app, key).reservations.clone() {
                let Some(reservation) = cluster.nodes[node].reservation else { continue };
                let fit = Fit { asked: reservation.size, ..self.fit(cluster, key, node) };
                if self.failed.contains(&node) {
                    first.get_or_insert(Obstacle::FailedNode(node));
                } else if rehearse(cluster, self.app, |cluster| is_ready(cluster, key, node)) {
                    return Some(Obstacle::NodeHeartbeat(fit));
                } else {
                    first.get_or_insert(Obstacle::OwnReservation(fit));
                }
            }
        }
        first
    }

    /// Whether the application has reserved a node for every container that it wants.
    pub fn has_reserved_all(&self, cluster: &Cluster) -> bool {
        let mut keys = self.wanted.iter().map(|&(key, _)| requests_of(cluster, self.app, key));
        keys.all(|requests| requests.reservations.len() as u64 >= requests.demand())
    }

    /// `react` is called for the nodes with room for some request. `Err` is a key that a limit refuses there.
    pub fn run(
        &self,
        cluster: &mut Cluster,
        mut react: impl FnMut(&mut Cluster, NodeId) -> Reaction,
    ) -> Result<Obstacle, RequestKey> {
        let (mut nearest, mut limited) = (None::<(Finding, Fit)>, None);
        // Where requests of several sizes share a key, the entry for a node or a rack can be the smallest.
        let entries = self.wanted.iter().flat_map(|&(key, _)| requests_of(cluster, self.app, key).entries());
        let sizes: BTreeSet<Resource> =
            entries.filter(|(_, entry)| entry.count > 0).map(|(_, entry)| entry.size).collect();
        for node in cluster.node_ids() {
            let (record, fits) = (&cluster.nodes[node], |size, room| cluster.calculator.fits(size, room));
            let room = record.free_or_killable();
            if record.partition != self.partition
                || !sizes.iter().any(|&size| fits(size, room))
                || !record.takes_containers()
                || record.reservation.is_some_and(|reservation| reservation.app == self.app)
            {
                continue;
            }
            let reaction = rehearse(cluster, self.app, |cluster| react(cluster, node));
            let (Reaction::Takes(key) | Reaction::Refuses(key, _)) = reaction;
            let (fit, is_promised) = (self.fit(cluster, key, node), (self.promise)(cluster, node).is_some());
            let finding = match reaction {
                Reaction::Refuses(_, Rule::Limit) => {
                    limited.get_or_insert(key);
                    continue;
                }
                Reaction::Refuses(..) if !cluster.calculator.fits(fit.asked, room) => Finding::TooLarge,
                Reaction::Refuses(_, Rule::Pinned) => Finding::Pinned,
                Reaction::Refuses(_, Rule::Constraint) if !cluster.may_go(self.app, key, node) => {
                    Finding::HardConstraint
                }
                _ if self.failed.contains(&node) => Finding::Failed,
                _ if is_promised => Finding::Promised,
                Reaction::Takes(_) => return Ok(Obstacle::NodeHeartbeat(fit)),
                Reaction::Refuses(_, Rule::NoRoom) => Finding::TooLarge,
                Reaction::Refuses(_, Rule::Constraint) => Finding::SoftConstraint,
                Reaction::Refuses(_, Rule::LocalityDelay) => Finding::LocalityDelay,
                Reaction::Refuses(_, Rule::LoanDelay) => Finding::LoanDelay,
            };
            if nearest.is_none_or(|(best, _)| finding < best) {
                nearest = Some((finding, fit));
            }
        }
        match (nearest, limited) {
            (Some((finding, fit)), None) => Ok(self.describe(cluster, finding, fit)),
            (Some((finding, fit)), _) if finding <= Finding::SoftConstraint => Ok(self.describe(cluster, finding, fit)),
            (_, Some(key)) => Err(key),
            (None, None) => Ok(self.no_room(cluster, self.wanted[0].0)),
        }
    }

    /// Of the nodes that pass a test, the one that lacks the least part of the request.
    fn roomiest(&self, cluster: &Cluster, key: RequestKey, passes: impl Fn(NodeId) -> bool) -> Option<Fit> {
        let (fits, mut best) = (self.nodes(cluster).map(|node| self.fit(cluster, key, node)), None::<(f32, Fit)>);
        for fit in fits {
            let lack = cluster.calculator.ratio(fit.asked - fit.free, fit.asked);
            if best.is_none_or(|(least, _)| lack < least) && passes(fit.node) {
                best = Some((lack, fit));
            }
        }
        best.map(|(_, fit)| fit)
    }

    fn no_room(&self, cluster: &Cluster, key: RequestKey) -> Obstacle {
        let (held, requests) = (cluster.apps[self.app].used, requests_of(cluster, self.app, key));
        let is_allowed = |node: NodeId| requests.level_at(cluster.spot(node)).is_some();
        let could_hold =
            |node: NodeId| cluster.calculator.fits(self.fit(cluster, key, node).asked, cluster.nodes[node].capacity);
        match self.roomiest(cluster, key, |node| is_allowed(node) && could_hold(node)) {
            Some(fit) => Obstacle::NoRoom { fit, held },
            None if self.nodes(cluster).any(could_hold) => {
                Obstacle::Pinned { wanted: self.roomiest(cluster, key, is_allowed), elsewhere: None }
            }
            None => self
                .roomiest(cluster, key, |_| true)
                .map_or(Obstacle::NoNodes(self.partition), |fit| Obstacle::NoRoom { fit, held }),
        }
    }

    fn describe(&self, cluster: &mut Cluster, finding: Finding, fit: Fit) -> Obstacle {
        let promise = (finding == Finding::Promised).then(|| (self.promise)(cluster, fit.node)).flatten();
        let cluster = &*cluster;
        let (requests, spot) = (requests_of(cluster, self.app, fit.key), cluster.spot(fit.node));
        let described = match finding {
            Finding::LocalityDelay => {
                let delay = (self.delay)(cluster, requests, fit.node);
                let is_on_rack = requests.wanted_at(Location::Rack(spot.rack)).is_some();
                Some(Obstacle::LocalityDelay { fit, missed: requests.counters.opportunities, delay, is_on_rack })
            }
            Finding::LoanDelay => Some(Obstacle::LoanDelay {
                fit,
                missed: requests.counters.missed_unlabelled,
                delay: cluster.live_nodes,
            }),
            Finding::Failed => Some(Obstacle::FailedNode(fit.node)),
            Finding::Promised => {
                promise.map(|Promise { to: by, size, is_earmark }| Obstacle::Reserved { fit, by, size, is_earmark })
            }
            Finding::TooLarge => None,
            Finding::SoftConstraint | Finding::HardConstraint => {
                cluster.subject(self.app, fit.key).and_then(|subject| {
                    let mut constraints = subject.constraints.iter().map(|constraint| &**constraint);
                    let soft = || constraints.find(|soft| !subject.satisfies(&soft.rule, &[&cluster.tags], spot));
                    let constraint = subject.barred_by(&[&cluster.tags], spot).or_else(soft)?.clone();
                    Some(Obstacle::Constraint { fit, constraint })
                })
            }
            Finding::Pinned => {
                let wanted = self.roomiest(cluster, fit.key, |node| requests.level_at(cluster.spot(node)).is_some());
                Some(Obstacle::Pinned { wanted, elsewhere: Some(fit.node) })
            }
        };
        described.unwrap_or_else(|| self.no_room(cluster, fit.key))
    }
}
