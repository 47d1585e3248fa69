//! Keeping the RM's counts in step with what the AM wants.

use super::{ByStage, Context, Work};
use crate::model::fact::Incident;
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
    size: Resource,
    /// The places that the request names, each with its `relax_locality`.
    locations: Vec<(Location, bool)>,
    /// The RM's count, as far as the AM can tell.
    outstanding: u64,
    /// The RM may have counts for nodes or racks. A grant lowers only those that it matches, so the AM has to clear
    /// the others. Hadoop: `AMRMClientImpl#removeContainerRequest`.
    has_place_counts: bool,
    /// The count was sent in the heartbeat that is being answered.
    just_sent: bool,
    /// The RM has dropped the request for another size, which the AM cannot know.
    is_overwritten: bool,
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
            outstanding: 0,
            has_place_counts: false,
            just_sent: false,
            is_overwritten: false,
        }
    }

    fn is_out_of_date(&self, wanted: u64) -> bool {
        wanted != self.outstanding || (wanted == 0 && self.has_place_counts)
    }
}

/// A labelled request names no places here, since the RM takes a label only on `ANY`.
/// Hadoop: `SchedulerUtils#validateResourceRequest`.
fn is_labelled(partition: Option<PartitionId>) -> bool {
    partition.is_some_and(|partition| partition != PartitionId::UNLABELLED)
}

pub struct Asks {
    pub requests: ByStage<Request>,
    /// The AM sends no request ids, so its requests of one priority have one key.
    share_keys: bool,
}

impl Asks {
    pub fn new(specs: Vec<RequestSpec>, app: &AppSpec, setup: &Setup) -> Asks {
        let share_keys = setup.scheduler.mixed_sizes == MixedSizes::LastWins && !Tagging::applies_to(app, setup);
        let request = |(id, spec)| Request::new(if share_keys { 0 } else { id }, spec, app, setup);
        Asks { requests: (1..).zip(specs).map(request).collect(), share_keys }
    }

    pub fn name_no_places(&self) -> bool {
        self.requests.iter().all(|request| request.locations == [(Location::Any, true)])
    }

    pub fn are_out_of_date(&self, wanted: impl Fn(usize) -> u64) -> bool {
        self.requests.iter().enumerate().any(|(index, request)| request.is_out_of_date(wanted(index)))
    }

    pub fn is_waiting(&self, wanted: impl Fn(usize) -> u64) -> bool {
        self.requests.iter().enumerate().any(|(index, request)| request.outstanding > 0 && wanted(index) > 0)
    }

    /// The asks of one heartbeat. Without `work`, everything is cancelled.
    pub fn send(&mut self, mut work: Option<&mut dyn Work>, context: &mut Context) -> Vec<Ask> {
        let mut asks = Vec::new();
        for (index, request) in self.requests.iter_mut().enumerate() {
            let wanted = work.as_ref().map_or(0, |work| work.wanted(index));
            let maps = work.as_mut().and_then(|work| work.waiting_by_block(index));
            let mut places = maps.map_or_else(Vec::new, |maps| maps.take_changes());
            if is_labelled(request.partition) {
                places.clear();
            }
            request.just_sent = request.is_out_of_date(wanted) || !places.is_empty();
            request.outstanding = wanted;
            let Request { key, size, .. } = *request;
            for (location, count) in places {
                asks.push(Ask { key, location, size, count, relax_locality: true, partition: None });
            }
        }
        if self.share_keys {
            self.send_equals_together();
        }
        for request in self.requests.iter_mut().filter(|request| request.just_sent) {
            let Request { key, size, outstanding: count, partition, .. } = *request;
            for &(location, relax_locality) in &request.locations {
                let partition = partition.filter(|_| location == Location::Any);
                asks.push(Ask { key, location, size, count, relax_locality, partition });
            }
            request.has_place_counts = count > 0 && request.locations.len() > 1;
            request.is_overwritten = false;
        }
        if self.share_keys {
            add_up_by_size(&mut asks);
            self.note_overwritten(&asks, context);
        }
        asks
    }

    /// Requests with the same key and size have one count. Hadoop: `RemoteRequestsTable#addResourceRequest`.
    fn send_equals_together(&mut self) {
        let sent: Vec<_> = self.requests.iter().filter(|sent| sent.just_sent).map(|r| (r.key, r.size)).collect();
        self.requests.iter_mut().for_each(|request| request.just_sent = sent.contains(&(request.key, request.size)));
    }

    /// Of the asks with one key and place, the RM keeps the last.
    /// Hadoop: `AppSchedulingInfo#internalAddResourceRequests`.
    fn note_overwritten(&mut self, asks: &[Ask], context: &mut Context) {
        for request in self.requests.iter_mut().filter(|request| request.outstanding > 0) {
            let survivor = asks.iter().rfind(|ask| ask.key == request.key && ask.location == Location::Any);
            if let Some(&Ask { size: by, .. }) = survivor.filter(|ask| ask.size != request.size)
                && !std::mem::replace(&mut request.is_overwritten, true)
            {
                context.note(Incident::AskOverwritten { priority: request.key.priority, lost: request.size, by });
            }
        }
    }

    /// The request that a container answers, preferring one of its size that is still wanted.
    pub fn matching(&self, grant: &Grant, wanted: impl Fn(usize) -> u64) -> Option<usize> {
        let with_key = self.requests.iter().enumerate().filter(|(_, request)| request.key == grant.key);
        let best = with_key.min_by_key(|&(index, request)| (request.container_size != grant.size, wanted(index) == 0));
        best.map(|(index, _)| index)
    }

    /// Follows the RM, which lowers its count at a grant. A count that was just sent has replaced the lowered one,
    /// and will bring a container too many.
    pub fn granted(&mut self, index: usize) {
        let request = &mut self.requests[index];
        if !request.just_sent {
            request.outstanding = request.outstanding.saturating_sub(1);
        }
    }

    /// A new attempt starts with no requests.
    pub fn forget(&mut self) {
        for request in &mut self.requests {
            request.outstanding = 0;
            request.has_place_counts = false;
        }
    }
}

/// Hadoop's client keeps a count for each size and sends the smallest first, so the largest survives.
/// Hadoop: `ResourceRequest.ResourceRequestComparator#compare`.
fn add_up_by_size(asks: &mut Vec<Ask>) {
    let identity = |ask: &Ask| (ask.key, ask.location, ask.size);
    asks.sort_by_key(identity);
    asks.dedup_by(|later, earlier| {
        let is_same = identity(later) == identity(earlier);
        if is_same {
            *earlier = Ask { count: earlier.count + later.count, partition: later.partition, ..*earlier };
        }
        is_same
    });
}
