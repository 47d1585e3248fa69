//! An attempt's outstanding requests, by key and location. Hadoop: `AppSchedulingInfo`, `LocalityAppPlacementAllocator`.

use super::reserved_nodes::SleepingNodes;
use crate::model::constraints::Spot;
use crate::model::ids::{ByPartition, NodeId, PartitionId, RackId};
use crate::model::protocol::{Ask, Location, RequestKey};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub size: Resource,
    pub count: u64,
    pub relax_locality: bool,
}

/// How close to what was asked for a container is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Node,
    Rack,
    OffSwitch,
}

impl Level {
    /// The entries that a grant at this level counts against.
    fn locations(self, node: NodeId, rack: RackId) -> impl Iterator<Item = Location> {
        [Location::Node(node), Location::Rack(rack), Location::Any].into_iter().skip(self as usize)
    }
}

/// What a grant took from the table, kept until the AM has the container.
#[derive(Clone, Copy, Debug)]
pub struct Taken {
    level: Level,
    relax_locality: [bool; 3],
    partition: PartitionId,
}

/// All that an offer can change without placing anything. `why` puts these back after it has rehearsed an offer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    /// Offers seen since the last local grant.
    pub opportunities: u32,
    /// Offers seen since the last placement on a node without a label.
    pub missed_unlabelled: u32,
    /// How far from what was asked for the FairScheduler has come to accept a node.
    pub allowed_level: Option<Level>,
    /// Under a locality delay by time, the first offer since its last grant or change of level.
    pub waits_since: Option<Millis>,
    /// Failed retries since a reservation was last made or dropped.
    pub retries: u32,
    /// Smaller requests that have gone first since its last grant.
    pub bypasses: u32,
    /// Offers turned down since it last got a container that broke no soft constraint.
    pub soft_misses: u32,
}

/// The requests of one key. Its counters outlive its entries.
#[derive(Debug, Default)]
pub struct KeyRequests {
    pub key: RequestKey,
    pub partition: PartitionId,
    any: Option<Entry>,
    located: FxHashMap<Location, Entry>,
    pub counters: Counters,
    /// Only [`RequestTable::reserve`] and [`RequestTable::unreserve`] may change how many there are.
    pub reservations: Vec<NodeId>,
    pub(super) sleeping: SleepingNodes,
    /// Tasks that were preempted to be nearer their data, each of which waits for an offer from every node.
    pub moving: u32,
}

impl KeyRequests {
    /// The entry at a location, if it wants anything.
    pub fn wanted_at(&self, location: Location) -> Option<&Entry> {
        let entry = if location == Location::Any { self.any.as_ref() } else { self.located.get(&location) };
        entry.filter(|entry| entry.count > 0)
    }

    /// The entry for any node, if it wants anything and may go anywhere.
    pub fn relaxed_any(&self) -> Option<&Entry> {
        self.wanted_at(Location::Any).filter(|any| any.relax_locality)
    }

    /// Whether the entry at a location, even one that the AM has set to 0, lets a container go there or further.
    pub fn relaxes_at(&self, location: Location) -> bool {
        let entry = if location == Location::Any { self.any.as_ref() } else { self.located.get(&location) };
        entry.is_none_or(|entry| entry.relax_locality)
    }

    /// The closest entry that a container there would answer, if locality allows it.
    pub fn level_at(&self, Spot { node, rack }: Spot) -> Option<Level> {
        match self.wanted_at(Location::Rack(rack)) {
            Some(_) if self.wanted_at(Location::Node(node)).is_some() => Some(Level::Node),
            Some(on_rack) => on_rack.relax_locality.then_some(Level::Rack),
            None => self.relaxed_any().and(Some(Level::OffSwitch)),
        }
    }

    /// All that Hadoop's table would hold, in no order.
    pub fn entries(&self) -> impl Iterator<Item = (Location, Entry)> {
        let located = self.located.iter().map(|(&location, &entry)| (location, entry));
        located.chain(self.wanted_at(Location::Any).map(|&any| (Location::Any, any)))
    }

    /// The number of containers really wanted.
    pub fn demand(&self) -> u64 {
        self.any.map_or(0, |any| any.count)
    }

    /// Node and rack entries, those that the AM has set to 0 included.
    pub fn located_entries(&self) -> usize {
        self.located.len()
    }

    fn wanted(&self) -> Option<Wanted> {
        self.wanted_at(Location::Any).map(|any| Wanted { size: any.size, partition: self.partition, count: any.count })
    }

    fn is_idle(&self) -> bool {
        self.demand() == 0 && self.located.is_empty() && self.reservations.is_empty()
    }

    fn set(&mut self, location: Location, entry: Option<Entry>) {
        if location == Location::Any {
            self.any = entry;
        } else if let Some(entry) = entry {
            self.located.insert(location, entry);
        } else {
            self.located.remove(&location);
        }
    }
}

/// So many containers of one size in one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Wanted {
    size: Resource,
    partition: PartitionId,
    count: u64,
}

/// What all the keys want, in order of size and partition.
#[derive(Debug, Default, PartialEq)]
struct Totals(SmallVec<[Wanted; 1]>);

impl Totals {
    fn position(&self, wanted: &Wanted) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(wanted.size, wanted.partition), |total| (total.size, total.partition))
    }

    fn add(&mut self, wanted: Wanted) {
        match self.position(&wanted) {
            Ok(index) => self.0[index].count += wanted.count,
            Err(index) => self.0.insert(index, wanted),
        }
    }

    fn subtract(&mut self, wanted: Wanted) {
        let index = self.position(&wanted).expect("a size that was added");
        self.0[index].count -= wanted.count;
        if self.0[index].count == 0 {
            self.0.remove(index);
        }
    }
}

/// An application may have a key for each of thousands of stages, so an offer meets only the keys that are in use.
#[derive(Debug, Default)]
pub struct RequestTable {
    /// The keys that want a container, name a place or hold a reservation, in order. The first is usually served first.
    in_use: VecDeque<KeyRequests>,
    /// The other keys, which are kept for their counters.
    idle: BTreeMap<RequestKey, Box<KeyRequests>>,
    /// The keys that hold a reservation, in order.
    reserving: SmallVec<[RequestKey; 2]>,
    totals: Totals,
    pending: Resource,
    /// Every partition that the attempt has ever asked for.
    partitions: ByPartition<PartitionId>,
}

impl RequestTable {
    pub fn pending(&self) -> Resource {
        self.pending
    }

    pub fn partitions(&self) -> &[PartitionId] {
        &self.partitions
    }

    pub fn pending_in(&self, partition: PartitionId) -> Resource {
        let totals = self.totals.0.iter().filter(|total| total.partition == partition);
        totals.map(|total| total.size * total.count as i64).sum()
    }

    /// The sizes that are wanted, in order. A size comes once for each partition that it is wanted in.
    pub fn sizes(&self) -> impl Iterator<Item = Resource> {
        self.totals.0.iter().map(|total| total.size)
    }

    /// What is pending in one partition or in all, leaving out what does not fit in this much memory.
    pub fn pending_within(&self, partition: Option<PartitionId>, mut room_mb: i64) -> Resource {
        let fitting = |requests: &KeyRequests| {
            let Entry { size, count, .. } = *requests.wanted_at(Location::Any)?;
            let most = room_mb.max(0).checked_div(size.memory_mb()).filter(|_| requests.key != RequestKey::AM);
            let amount = size * most.map_or(count as i64, |most| most.min(count as i64));
            room_mb -= amount.memory_mb();
            partition.is_none_or(|partition| partition == requests.partition).then_some(amount)
        };
        self.in_use.iter().filter_map(fitting).sum()
    }

    /// The keys that are in use, in order.
    pub fn keys(&self) -> &VecDeque<KeyRequests> {
        &self.in_use
    }

    pub fn keys_mut(&mut self) -> &mut [KeyRequests] {
        self.in_use.make_contiguous()
    }

    /// The keys that hold a reservation, in order.
    pub fn reserving(&self) -> impl Iterator<Item = &KeyRequests> {
        self.reserving.iter().map(|&key| self.key(key).expect("a key with a reservation is in use"))
    }

    fn position(&self, key: RequestKey) -> Result<usize, usize> {
        self.in_use.binary_search_by_key(&key, |requests| requests.key)
    }

    /// `None` unless the key is in use.
    pub fn key(&self, key: RequestKey) -> Option<&KeyRequests> {
        self.position(key).ok().map(|index| &self.in_use[index])
    }

    pub fn key_mut(&mut self, key: RequestKey) -> &mut KeyRequests {
        match self.position(key) {
            Ok(index) => &mut self.in_use[index],
            Err(_) => self.idle.entry(key).or_insert_with(|| Box::new(KeyRequests { key, ..KeyRequests::default() })),
        }
    }

    /// Changes one key, and keeps the rest of the table in step. Returns whether the key began to want containers.
    fn edit(&mut self, key: RequestKey, change: impl FnOnce(&mut KeyRequests)) -> bool {
        let index = self.position(key).unwrap_or_else(|index| {
            let requests = self.idle.remove(&key).map_or(KeyRequests { key, ..KeyRequests::default() }, |idle| *idle);
            self.in_use.insert(index, requests);
            index
        });
        let requests = &mut self.in_use[index];
        let before = requests.wanted();
        change(requests);
        let after = requests.wanted();
        if requests.is_idle() {
            self.idle.insert(key, Box::new(self.in_use.remove(index).expect("the key that has changed")));
        }
        if before != after {
            if let Some(wanted) = before {
                self.pending -= wanted.size * wanted.count as i64;
                self.totals.subtract(wanted);
            }
            if let Some(wanted) = after {
                self.pending += wanted.size * wanted.count as i64;
                self.totals.add(wanted);
            }
        }
        before.is_none() && after.is_some()
    }

    pub(super) fn reserve(&mut self, key: RequestKey, node: NodeId) {
        self.edit(key, |requests| requests.reservations.push(node));
        if let Err(index) = self.reserving.binary_search(&key) {
            self.reserving.insert(index, key);
        }
    }

    pub(super) fn unreserve(&mut self, key: RequestKey, node: NodeId) {
        self.edit(key, |requests| requests.reservations.retain(|&reserved| reserved != node));
        if self.key(key).is_none_or(|requests| requests.reservations.is_empty()) {
            self.reserving.retain(|other| *other != key);
        }
    }

    /// For the audit: whether all that is derived from the keys agrees with them.
    pub(super) fn is_in_step(&self) -> bool {
        let mut totals = Totals::default();
        self.in_use.iter().filter_map(KeyRequests::wanted).for_each(|wanted| totals.add(wanted));
        let reserving = self.in_use.iter().filter(|requests| !requests.reservations.is_empty());
        totals == self.totals
            && self.pending == totals.0.iter().map(|total| total.size * total.count as i64).sum()
            && reserving.map(|requests| &requests.key).eq(&self.reserving)
            && !self.in_use.iter().any(KeyRequests::is_idle)
            && self.idle.values().all(|requests| requests.is_idle())
    }

    /// Applies one call's asks. Returns whether any key began to want containers.
    /// Hadoop: `LocalityAppPlacementAllocator#updatePendingAsk`.
    pub fn update(&mut self, asks: &[Ask]) -> bool {
        let mut began = false;
        // Only an ask for any node changes what a key wants, so the asks for places before it are applied with it.
        for of_key in asks.chunk_by(|a, b| a.key == b.key && a.location != Location::Any) {
            began |= self.edit(of_key[0].key, |requests| {
                for &Ask { location, size, count, relax_locality, partition, .. } in of_key {
                    requests.set(location, Some(Entry { size, count, relax_locality }));
                    if location == Location::Any {
                        requests.partition = partition.unwrap_or_default();
                    }
                }
            });
        }
        // Cancelling the total cancels the locations too, even those of the same call.
        for ask in asks.iter().filter(|ask| ask.location == Location::Any) {
            let requests = self.key_mut(ask.key);
            let partition = requests.partition;
            if requests.demand() == 0 && !requests.located.is_empty() {
                self.edit(ask.key, |requests| requests.located.clear());
            }
            if !self.partitions.contains(&partition) {
                self.partitions.push(partition);
            }
        }
        began
    }

    /// Counts a grant against the entries that it satisfies. Hadoop: `LocalityAppPlacementAllocator#allocate`.
    pub fn take(&mut self, key: RequestKey, level: Level, node: NodeId, rack: RackId) -> Taken {
        let mut taken = Taken { level, relax_locality: [true; 3], partition: PartitionId::UNLABELLED };
        self.edit(key, |requests| {
            taken.partition = requests.partition;
            requests.moving = requests.moving.saturating_sub(1);
            requests.counters.bypasses = 0;
            for (index, location) in level.locations(node, rack).enumerate() {
                let entry = *requests.wanted_at(location).expect("a grant answers an entry at each level");
                taken.relax_locality[index] = entry.relax_locality;
                requests.set(location, (entry.count > 1).then_some(Entry { count: entry.count - 1, ..entry }));
            }
        });
        taken
    }

    /// Undoes [`RequestTable::take`]. Returns whether the key began to want containers.
    /// Hadoop: `AbstractYarnScheduler#recoverResourceRequestForContainer`.
    pub fn restore(&mut self, key: RequestKey, taken: Taken, size: Resource, node: NodeId, rack: RackId) -> bool {
        self.edit(key, |requests| {
            requests.partition = taken.partition;
            for (location, relax_locality) in taken.level.locations(node, rack).zip(taken.relax_locality) {
                let count = requests.wanted_at(location).map_or(0, |entry| entry.count) + 1;
                requests.set(location, Some(Entry { size, count, relax_locality }));
            }
        })
    }

    /// Every entry that wants something, in order of key and location.
    pub fn asks(&self) -> Vec<Ask> {
        let mut asks = Vec::new();
        for requests in self.in_use.iter().filter(|requests| requests.demand() > 0) {
            for &location in requests.located.keys().chain(&[Location::Any]) {
                if let Some(&Entry { size, count, relax_locality }) = requests.wanted_at(location) {
                    let partition = (location == Location::Any).then_some(requests.partition);
                    asks.push(Ask { key: requests.key, location, size, count, relax_locality, partition });
                }
            }
        }
        asks.sort_by_key(|ask| (ask.key, ask.location));
        asks
    }
}
