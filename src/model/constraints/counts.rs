//! How many containers carry each tag, on each node, in each rack and in the cluster.

use super::{Cardinality, Namespace, Owner, Scope, Subject, Tag};
use crate::model::ids::{AppId, NodeId, RackId};
use crate::model::request::Location;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub node: NodeId,
    pub rack: RackId,
}

impl Spot {
    pub fn within(self, scope: Scope) -> Location {
        if scope == Scope::Node { Location::Node(self.node) } else { Location::Rack(self.rack) }
    }

    pub fn locations(self) -> [Location; 3] {
        [Location::Node(self.node), Location::Rack(self.rack), Location::Any]
    }
}

#[derive(Clone, Default)]
struct CountByApp {
    total: i64,
    by_app: FxHashMap<AppId, (Arc<Owner>, i64)>,
}

#[derive(Clone, Default)]
pub struct TagCounts(FxHashMap<Tag, FxHashMap<Location, CountByApp>>);

impl TagCounts {
    /// Containers have come to a node or, if `change` is negative, left it.
    pub fn add(&mut self, subject: &Subject, spot: Spot, change: i64) {
        let owner = &subject.owner;
        for tag in &subject.tags {
            // The meter's thread shares a tag's count of references, which makes a clone slow.
            if !self.0.contains_key(tag) {
                self.0.insert(Arc::clone(tag), FxHashMap::default());
            }
            let tallies = self.0.get_mut(tag).expect("a tag that has been added");
            for location in spot.locations() {
                let tally = tallies.entry(location).or_default();
                let (_, own) = tally.by_app.entry(owner.app).or_insert_with(|| (Arc::clone(owner), 0));
                (tally.total, *own) = (tally.total + change, *own + change);
                if *own == 0 {
                    tally.by_app.remove(&owner.app);
                }
                if tally.total == 0 {
                    tallies.remove(&location);
                }
            }
        }
    }

    /// The containers at a location that have the cardinality's tag, and are in its namespace.
    pub fn count(&self, Cardinality { tag, namespace, .. }: &Cardinality, asker: &Owner, location: Location) -> i64 {
        let Some(tally) = self.0.get(tag).and_then(|tallies| tallies.get(&location)) else { return 0 };
        let own = || tally.by_app.get(&asker.app).map_or(0, |&(_, count)| count);
        match namespace {
            Namespace::All => tally.total,
            Namespace::Own => own(),
            Namespace::Others => tally.total - own(),
            _ => tally.by_app.values().filter(|(other, _)| namespace.includes(asker, other)).map(|(_, n)| n).sum(),
        }
    }
}
