//! Where a job's blocks are, and its waiting maps by the places of their blocks.

use super::backlog::Task;
use crate::model::draw::DrawKey;
use crate::model::ids::NodeId;
use crate::model::job::{AppSpec, Distance, Durations};
use crate::model::protocol::Location;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::{BTreeMap, VecDeque};

/// The order in which maps began to wait. A map's first ticket is its index, and a retry gets a new one.
type Ticket = u32;

/// The nodes with one block. There are usually three.
pub type Copies = SmallVec<[NodeId; 4]>;

/// The maps that wait with a block on one node or rack.
#[derive(Default)]
struct MapsAtPlace {
    waiting: u64,
    /// Oldest first. Maps that have started elsewhere stay in the line until they reach its front.
    line: VecDeque<Ticket>,
    has_changed: bool,
}

pub struct WaitingMaps {
    blocks: DrawKey,
    replication: usize,
    durations: Durations,
    /// By ticket.
    is_waiting: Vec<bool>,
    oldest: Ticket,
    count: u64,
    /// The maps that wait to run again, each with the time at which it began to wait.
    retries: BTreeMap<Ticket, (Task, Millis)>,
    places: FxHashMap<Location, MapsAtPlace>,
    /// The places whose counts the RM has yet to be told.
    changed: Vec<Location>,
}

impl WaitingMaps {
    pub fn new(app: &AppSpec, replication: usize, setup: &Setup) -> WaitingMaps {
        let stage = &app.stages[0];
        let mut maps = WaitingMaps {
            blocks: DrawKey::new(setup.seed, &["block", &app.name, &stage.name]),
            replication,
            durations: Durations::new(setup.seed, app, stage),
            is_waiting: Vec::new(),
            oldest: 0,
            count: 0,
            retries: BTreeMap::new(),
            places: FxHashMap::default(),
            changed: Vec::new(),
        };
        (0..stage.tasks).for_each(|index| maps.enqueue(index, setup));
        maps
    }

    pub fn len(&self) -> u64 {
        self.count
    }

    /// The nodes with a map's block: one anywhere, the next two together in another rack, and any more anywhere.
    /// Hadoop: `BlockPlacementPolicyDefault#chooseTargetInOrder`.
    pub fn copies_of(&self, index: u64, setup: &Setup) -> Copies {
        let (all, mut draws) = (&setup.data_nodes, self.blocks.item(index));
        let mut copies = Copies::new();
        while copies.len() < self.replication.min(all.len()) {
            // The nodes are in order of rack, so a rack is a range, and the other racks are the rest of the circle.
            let rack = copies.last().map_or(0..0, |&last| setup.racks[setup.nodes[last].rack].clone());
            let (from, length) = match copies.len() {
                1 if rack.len() < all.len() => (rack.end, all.len() - rack.len()),
                2 if rack.len() > 1 + usize::from(rack.len() == all.len()) => (rack.start, rack.len()),
                _ => (0, all.len()),
            };
            let node = all[(from + draws.below(length as u64) as usize) % all.len()];
            if !copies.contains(&node) {
                copies.push(node);
            }
        }
        copies
    }

    /// Changes each node and rack that has a copy of a map's block.
    fn change_places(&mut self, copies: &[NodeId], setup: &Setup, change: impl Fn(&mut MapsAtPlace)) {
        let mut change_at = |location: Location| {
            let place = self.places.entry(location).or_default();
            change(place);
            if !std::mem::replace(&mut place.has_changed, true) {
                self.changed.push(location);
            }
        };
        for (position, &node) in copies.iter().enumerate() {
            let rack = setup.nodes[node].rack;
            change_at(Location::Node(node));
            if copies[..position].iter().all(|&earlier| setup.nodes[earlier].rack != rack) {
                change_at(Location::Rack(rack));
            }
        }
    }

    fn enqueue(&mut self, index: u64, setup: &Setup) {
        let ticket = self.is_waiting.len() as Ticket;
        self.is_waiting.push(true);
        self.count += 1;
        self.change_places(&self.copies_of(index, setup), setup, |place| {
            place.waiting += 1;
            place.line.push_back(ticket);
        });
    }

    pub fn put_back(&mut self, task: Task, now: Millis, setup: &Setup) {
        self.retries.insert(self.is_waiting.len() as Ticket, (task, now));
        self.enqueue(task.index, setup);
    }

    /// Takes out the retries of one map.
    pub fn withdraw(&mut self, index: u64, setup: &Setup) {
        let tickets: Vec<Ticket> = self.retries.iter().filter(|(_, it)| it.0.index == index).map(|it| *it.0).collect();
        for ticket in tickets {
            self.retries.remove(&ticket);
            self.is_waiting[ticket as usize] = false;
            self.count -= 1;
            self.change_places(&self.copies_of(index, setup), setup, |place| place.waiting -= 1);
        }
    }

    /// How close to its block the best map for a container on this node would be.
    pub fn best_distance(&self, node: NodeId, setup: &Setup) -> Distance {
        let has_any = |location: Location| self.places.get(&location).is_some_and(|place| place.waiting > 0);
        if has_any(Location::Node(node)) {
            Distance::Local
        } else if has_any(Location::Rack(setup.nodes[node].rack)) {
            Distance::SameRack
        } else {
            Distance::OffRack
        }
    }

    /// The oldest of the maps whose blocks are closest to the node, and the nodes with its block. One must be waiting.
    /// Hadoop: `RMContainerAllocator.ScheduledRequests#assignMapsWithLocality`.
    pub fn take(&mut self, node: NodeId, setup: &Setup) -> (Task, Copies) {
        let mut first_at = |location: Location| {
            let line = &mut self.places.get_mut(&location)?.line;
            std::iter::from_fn(|| line.pop_front()).find(|&ticket| self.is_waiting[ticket as usize])
        };
        let near = first_at(Location::Node(node)).or_else(|| first_at(Location::Rack(setup.nodes[node].rack)));
        while !self.is_waiting[self.oldest as usize] {
            self.oldest += 1;
        }
        let ticket = near.unwrap_or(self.oldest);
        self.is_waiting[ticket as usize] = false;
        self.count -= 1;
        let task =
            self.retries.remove(&ticket).map_or_else(|| Task::fresh(ticket.into(), &self.durations), |retry| retry.0);
        let copies = self.copies_of(task.index, setup);
        self.change_places(&copies, setup, |place| place.waiting -= 1);
        (task, copies)
    }

    /// How many maps have waited since before `time`, which is after the AM first asked.
    pub fn waiting_since_before(&self, time: Millis) -> u64 {
        self.count - self.retries.values().rev().take_while(|&&(_, since)| since >= time).count() as u64
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// The new count of each node and rack that has changed since the last call.
    pub fn take_changes(&mut self) -> Vec<(Location, u64)> {
        let count = |location: Location| {
            let place = self.places.get_mut(&location).expect("a place that has changed");
            place.has_changed = false;
            (location, place.waiting)
        };
        self.changed.drain(..).map(count).collect()
    }

    /// Has every count sent again, for a new attempt of the AM.
    pub fn mark_all_changed(&mut self) {
        self.places.retain(|_, place| place.waiting > 0);
        self.places.values_mut().for_each(|place| place.has_changed = true);
        self.changed = self.places.keys().copied().collect();
        self.changed.sort();
    }
}
