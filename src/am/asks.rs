//! Keeping the RM's counts in step with what the AM wants.

use super::{ByStage, Context, Work};
use crate::model::constraints::Tagging;
use crate::model::fact::Incident;
use crate::model::ids::PartitionId;
use crate::model::job::{AppSpec, Locality, StageSpec};
use crate::model::protocol::{Ask, Grant, Location, RequestKey};
use crate::model::resource::Resource;
use crate::model::settings::{MixedSizes, Setup};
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
}

pub struct Request {
    pub name: Arc<str>,
    /// As the scheduler rounds it.
    pub container_size: Resource,
    /// `None` leaves it to the queue.
    pub partition: Option<PartitionId>,
    pub key: RequestKey,
    size: Resource,
    /// With whether each relaxes locality.
    locations: Vec<(Location, bool)>,
    /// The RM's count, as far as the AM can tell.
    outstanding: u64,
    /// Grants lower only the entries that they match, so the others have to be cleared.
    has_leftovers: bool,
    /// Sent in the call that is being answered.
    just_sent: bool,
    /// The RM has dropped it for another size, which the AM cannot know.
    is_overwritten: bool,
}

impl Request {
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
            has_leftovers: false,
            just_sent: false,
            is_overwritten: false,
        }
    }

    fn is_out_of_date(&self, wanted: u64) -> bool {
        wanted != self.outstanding || (wanted == 0 && self.has_leftovers)
    }
}

/// Hadoop's client lets a request name a label or places, never both.
fn is_labelled(partition: Option<PartitionId>) -> bool {
    partition.is_some_and(|partition| partition != PartitionId::UNLABELLED)
}

pub struct Asks {
    pub requests: ByStage<Request>,
    /// Without request ids, requests of one priority have one key.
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

    /// The asks of one heartbeat. Without `work`, everything is cancelled.
    pub fn send(&mut self, mut work: Option<&mut dyn Work>, context: &mut Context) -> Vec<Ask> {
        let mut asks = Vec::new();
        for (index, request) in self.requests.iter_mut().enumerate() {
            let wanted = work.as_ref().map_or(0, |work| work.wanted(index));
            let mut places = work.as_mut().map_or_else(Vec::new, |work| work.changed_places(index));
            if is_labelled(request.partition) {
                places.clear();
            }
            request.just_sent = request.is_out_of_date(wanted) || !places.is_empty();
            request.outstanding = wanted;
            let Request { key, size, .. } = *request;
            asks.extend(places.into_iter().map(|(location, count)| Ask {
                key,
                location,
                size,
                count,
                relax_locality: true,
                partition: None,
            }));
        }
        if self.share_keys {
            self.send_equals_together();
        }
        for request in self.requests.iter_mut().filter(|request| request.just_sent) {
            let Request { key, size, outstanding: count, partition, .. } = *request;
            let ask = |&(location, relax_locality)| {
                let partition = partition.filter(|_| location == Location::Any);
                Ask { key, location, size, count, relax_locality, partition }
            };
            asks.extend(request.locations.iter().map(ask));
            (request.has_leftovers, request.is_overwritten) = (count > 0 && request.locations.len() > 1, false);
        }
        if self.share_keys {
            add_up_by_size(&mut asks);
            self.note_overwritten(&asks, context);
        }
        asks
    }

    /// Requests with the same key and size have one count.
    fn send_equals_together(&mut self) {
        let sent: Vec<_> = self.requests.iter().filter(|sent| sent.just_sent).map(|r| (r.key, r.size)).collect();
        self.requests.iter_mut().for_each(|request| request.just_sent = sent.contains(&(request.key, request.size)));
    }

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

    /// A count that was just sent has overwritten this grant's decrement, and will bring a surplus.
    pub fn granted(&mut self, index: usize) {
        let request = &mut self.requests[index];
        if !request.just_sent {
            request.outstanding = request.outstanding.saturating_sub(1);
        }
    }

    /// A new attempt starts with no requests.
    pub fn forget(&mut self) {
        self.requests.iter_mut().for_each(|request| (request.outstanding, request.has_leftovers) = (0, false));
    }
}

/// Hadoop's client keeps a count for each size and sends the smallest first, so the largest survives.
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
