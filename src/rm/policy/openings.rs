//! Where a kill would make room that some waiting request may use.

use super::view::{Holding, HoldingId};
use crate::model::constraints::{Subject, TagCounts};
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::Location;
use crate::model::resource::Resource;
use crate::rm::state::{Cluster, KeyRequests};
use rustc_hash::FxHashMap;

/// A request with a hard constraint.
#[derive(Clone)]
struct Waiting<'a> {
    subject: &'a Subject,
    requests: &'a KeyRequests,
    size: Resource,
    count: u64,
}

/// As victims are admitted, containers are pencilled in on their nodes, so that room is made for no more than may come.
#[derive(Clone)]
pub struct Openings<'a> {
    cluster: &'a Cluster,
    /// What requests without hard constraints can still use.
    anywhere: Resource,
    waiting: Vec<Waiting<'a>>,
    pencilled: TagCounts,
    /// What is left on a node after those containers and its victims. Negative while more victims are needed.
    room: FxHashMap<NodeId, Resource>,
}

impl<'a> Openings<'a> {
    /// `takers` are applications, with how much they are to gain together. `None` if no hard constraint is involved.
    pub fn new(cluster: &'a Cluster, takers: impl Iterator<Item = (Vec<AppId>, Resource)>) -> Option<Openings<'a>> {
        let (mut anywhere, mut waiting) = (Resource::ZERO, Vec::new());
        for (apps, gain) in takers {
            let mut unconstrained = Resource::ZERO;
            for (app, requests) in
                apps.into_iter().flat_map(|app| cluster.apps[app].requests.keys().iter().map(move |key| (app, key)))
            {
                let Some(&any) = requests.wanted_at(Location::Any) else { continue };
                match cluster.subject(app, requests.key).filter(|subject| subject.has_hard_constraints()) {
                    Some(subject) if cluster.calculator.any_positive(any.size) => {
                        waiting.push(Waiting { subject, requests, size: any.size, count: any.count })
                    }
                    _ => unconstrained += any.size * any.count as i64,
                }
            }
            anywhere += unconstrained.each_min(gain.floored());
        }
        let (pencilled, room) = Default::default();
        (!waiting.is_empty()).then_some(Openings { cluster, anywhere, waiting, pencilled, room })
    }

    pub fn are_all_constrained(&self) -> bool {
        !self.cluster.calculator.any_positive(self.anywhere)
    }

    /// The first waiting request that may go where the holding is, and does not ask to be near it.
    fn heir(&self, holding: &Holding, id: NodeId) -> Option<usize> {
        let (cluster, node, spot) = (self.cluster, &self.cluster.nodes[id], self.cluster.spot(id));
        let victim = match holding.id {
            HoldingId::Container(container) => cluster.containers[&container].subject.as_deref(),
            HoldingId::Reservation(_) => None,
        };
        self.waiting.iter().position(|Waiting { subject, requests, size, count }| {
            *count > 0
                && node.takes_containers()
                && requests.partition == node.partition
                && cluster.calculator.fits(*size, node.capacity)
                && requests.level_at(spot).is_some()
                && subject.may_go(&[&cluster.tags, &self.pencilled], spot)
                && victim.is_none_or(|victim| !subject.needs(victim))
        })
    }

    /// Whether the holding would be of use as the round's first victim.
    pub fn could_use(&self, holding: &Holding) -> bool {
        !self.are_all_constrained() || holding.node.is_some_and(|node| self.heir(holding, node).is_some())
    }

    /// Whether the holding is of use after those admitted before it.
    pub fn admit(&mut self, holding: &Holding) -> bool {
        let (Some(node), calculator) = (holding.node, self.cluster.calculator) else { return true };
        let mut room = self.room.get(&node).copied().unwrap_or(self.cluster.nodes[node].free);
        while calculator.fits(Resource::ZERO, room)
            && let Some(heir) = self.heir(holding, node)
        {
            let Waiting { subject, size, count, .. } = &mut self.waiting[heir];
            self.pencilled.add(subject, self.cluster.spot(node), 1);
            (*count, room) = (*count - 1, room - *size);
        }
        let makes_room = !calculator.fits(Resource::ZERO, room);
        self.room.insert(node, if makes_room { room + holding.size } else { room });
        let serves_the_rest = !makes_room && !self.are_all_constrained();
        if serves_the_rest {
            self.anywhere -= holding.size;
        }
        makes_room || serves_the_rest
    }
}
