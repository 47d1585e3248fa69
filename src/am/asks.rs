//! Keeping the RM's counts in step with what the AM wants.

use super::changed::Changed;
use super::mapreduce::MAPS;
use super::shared_keys::SharedKeys;
use super::{ByStage, Context};
use crate::model::ids::PartitionId;
use crate::model::job::{AppSpec, Locality, StageSpec};
use crate::model::protocol::{Ask, Grant, Location, RequestKey};
use crate::model::resource::Resource;
use crate::model::settings::{MixedSizes, Setup};
use crate::model::tagging::Tagging;
use std::collections::BTreeMap;
use std::sync::Arc;

/// One sort of container that an application asks for.
pub struct RequestSpec {
    pub name: Arc<str>,
    pub priority: i32,
    pub size: Resource,
    pub locality: Locality,
    /// `None` leaves it to the application.
    pub partition: Option<PartitionId>,
}

impl RequestSpec {
    pub fn of(stage: &StageSpec) -> RequestSpec {
        let (name, locality) = (Arc::clone(&stage.name), stage.locality.clone());
        RequestSpec { name, priority: stage.priority, size: stage.size, locality, partition: stage.partition }
    }

    pub fn anywhere(name: &str, priority: i32, size: Resource) -> RequestSpec {
        RequestSpec { name: name.into(), priority, size, locality: Locality::default(), partition: None }
    }
}

/// A request, and what the RM has been told of it.
pub struct Request {
    pub name: Arc<str>,
    /// The size as the scheduler rounds it.
    pub container_size: Resource,
    /// `None` leaves it to the queue.
    pub partition: Option<PartitionId>,
    pub key: RequestKey,
    pub size: Resource,
    /// The places that the request names, each with its `relax_locality`.
    pub locations: Vec<(Location, bool)>,
    pub wanted: u64,
    /// The RM's count, as far as the AM can tell.
    pub outstanding: u64,
    /// The RM may have counts for nodes or racks. A grant lowers only those that it matches, so the AM has to clear
    /// the others. Hadoop: `AMRMClientImpl#removeContainerRequest`.
    has_place_counts: bool,
    /// The number of the last heartbeat that sent the count.
    sent_in: u64,
}

impl Request {
    /// A node implies its rack and `ANY`, and only those can refuse to relax.
    /// Hadoop: `AMRMClientImpl#addContainerRequest`.
    fn new(request_id: u32, spec: RequestSpec, app: &AppSpec, setup: &Setup) -> Request {
        let RequestSpec { name, priority, size, locality, partition } = spec;
        let partition = partition.or(app.partition);
        let locality = if is_labelled(partition) { Locality::default() } else { locality };
        let relax = !locality.strict;
        let mut locations = BTreeMap::new();
        for &node in &locality.nodes {
            locations.insert(Location::Node(node), true);
            locations.insert(Location::Rack(setup.nodes[node].rack), relax);
        }
        locations.extend(locality.racks.iter().map(|&rack| (Location::Rack(rack), true)));
        locations.insert(Location::Any, relax || locations.is_empty());
        Request {
            name,
            container_size: setup.container_size(size),
            partition,
            key: RequestKey { priority, request_id },
            size,
            locations: locations.into_iter().collect(),
            wanted: 0,
            outstanding: 0,
            has_place_counts: false,
            sent_in: 0,
        }
    }

    fn is_out_of_date(&self) -> bool {
        self.wanted != self.outstanding || (self.wanted == 0 && self.has_place_counts)
    }

    fn is_waiting(&self) -> bool {
        self.outstanding > 0 && self.wanted > 0
    }

    fn asks(&self) -> impl Iterator<Item = Ask> {
        let Request { key, size, outstanding: count, partition, .. } = *self;
        self.locations.iter().map(move |&(location, relax_locality)| {
            let partition = partition.filter(|_| location == Location::Any);
            Ask { key, location, size, count, relax_locality, partition }
        })
    }
}

/// A labelled request names no places here, since the RM takes a label only on `ANY`.
/// Hadoop: `SchedulerUtils#validateResourceRequest`.
fn is_labelled(partition: Option<PartitionId>) -> bool {
    partition.is_some_and(|partition| partition != PartitionId::UNLABELLED)
}

pub struct Asks {
    requests: ByStage<Request>,
    /// `None` unless the AM sends no request ids.
    shared_keys: Option<SharedKeys>,
    /// How many requests are out of date, and how many wait for a container.
    out_of_date: usize,
    waiting: usize,
    /// The requests that may have to be sent.
    unsent: Changed,
    heartbeats: u64,
}

impl Asks {
    pub fn new(specs: Vec<RequestSpec>, app: &AppSpec, setup: &Setup) -> Asks {
        let share_keys = setup.scheduler.mixed_sizes == MixedSizes::LastWins && !Tagging::applies_to(app, setup);
        let request = |(id, spec)| Request::new(if share_keys { 0 } else { id }, spec, app, setup);
        let requests: ByStage<Request> = (1..).zip(specs).map(request).collect();
        let (shared_keys, unsent) = (share_keys.then(|| SharedKeys::new(&requests)), Changed::all(requests.len()));
        Asks { requests, shared_keys, out_of_date: 0, waiting: 0, unsent, heartbeats: 0 }
    }

    pub fn request(&self, index: usize) -> &Request {
        &self.requests[index]
    }

    pub fn name_no_places(&self) -> bool {
        self.requests.iter().all(|request| request.locations == [(Location::Any, true)])
    }

    pub fn are_out_of_date(&self) -> bool {
        self.out_of_date > 0
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting > 0
    }

    /// Changes one request's counts, and keeps all that is derived from them in step.
    fn edit(&mut self, index: usize, change: impl FnOnce(&mut Request)) {
        let request = &mut self.requests[index];
        let was_outstanding = request.outstanding;
        self.out_of_date -= usize::from(request.is_out_of_date());
        self.waiting -= usize::from(request.is_waiting());
        change(request);
        self.waiting += usize::from(request.is_waiting());
        if request.is_out_of_date() {
            self.out_of_date += 1;
            self.unsent.mark(index);
        }
        if let Some(shared_keys) = &mut self.shared_keys {
            shared_keys.follow(index, request, was_outstanding);
        }
    }

    pub fn set_wanted(&mut self, index: usize, wanted: u64) {
        if self.requests[index].wanted != wanted {
            self.edit(index, |request| request.wanted = wanted);
        }
    }

    /// The asks of one heartbeat. `map_places` are the nodes and racks whose counts of waiting maps have changed.
    pub fn send(&mut self, map_places: Vec<(Location, u64)>, context: &mut Context) -> Vec<Ask> {
        self.heartbeats += 1;
        let mut asks = Vec::new();
        if !map_places.is_empty() && !is_labelled(self.requests[MAPS].partition) {
            let Request { key, size, .. } = self.requests[MAPS];
            let ask = |(location, count)| Ask { key, location, size, count, relax_locality: true, partition: None };
            asks.extend(map_places.into_iter().map(ask));
            self.unsent.mark(MAPS);
        }
        let mut sent = self.unsent.take();
        sent.retain(|&mut index| self.requests[index].is_out_of_date() || (index == MAPS && !asks.is_empty()));
        let heartbeat = self.heartbeats;
        for &index in &sent {
            self.edit(index, |request| {
                request.outstanding = request.wanted;
                request.has_place_counts = request.wanted > 0 && request.locations.len() > 1;
                request.sent_in = heartbeat;
            });
        }
        match &mut self.shared_keys {
            Some(shared_keys) => shared_keys.send(&sent, &mut asks, context),
            None => sent.iter().for_each(|&index| asks.extend(self.requests[index].asks())),
        }
        asks
    }

    /// The request that a container answers.
    pub fn matching(&self, grant: &Grant) -> Option<usize> {
        if let Some(shared_keys) = &self.shared_keys {
            return shared_keys.matching(grant);
        }
        let index = grant.key.request_id.checked_sub(1)? as usize;
        (self.requests.get(index)?.key == grant.key).then_some(index)
    }

    /// Follows the RM, which lowers its count at a grant. A count that was just sent has replaced the lowered one,
    /// and will bring a container too many.
    pub fn granted(&mut self, index: usize) {
        let was_just_sent = match &self.shared_keys {
            Some(shared_keys) => shared_keys.has_just_sent(index),
            None => self.requests[index].sent_in == self.heartbeats,
        };
        if !was_just_sent {
            self.edit(index, |request| request.outstanding = request.outstanding.saturating_sub(1));
        }
    }

    /// A new attempt starts with no requests.
    pub fn forget(&mut self) {
        for index in 0..self.requests.len() {
            self.edit(index, |request| {
                request.outstanding = 0;
                request.has_place_counts = false;
            });
        }
    }
}
