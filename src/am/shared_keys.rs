//! The requests of an AM that sends no request ids, so that those of one priority have one key.

use super::Context;
use super::asks::Request;
use crate::model::fact::Incident;
use crate::model::ids::PartitionId;
use crate::model::protocol::{Ask, Grant, Location, RequestKey};
use crate::model::resource::Resource;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The requests with one key and size, which have one count for each place.
/// Hadoop: `RemoteRequestsTable#addResourceRequest`.
#[derive(Default)]
struct Pool {
    key: RequestKey,
    size: Resource,
    container_size: Resource,
    /// The last request's.
    partition: Option<PartitionId>,
    /// For each place, the sum of the counts, and the `relax_locality` of the first request that names it.
    places: BTreeMap<Location, (u64, bool)>,
    first_request: usize,
    /// The requests that want a container, and those for which the RM has a count.
    wanting: BTreeSet<usize>,
    outstanding: BTreeSet<usize>,
    /// The RM has dropped the pool's count for that of another size, which the AM cannot know.
    is_overwritten: bool,
}

pub struct SharedKeys {
    /// In order of key and size.
    pools: Vec<Pool>,
    /// By request.
    pool_of: Vec<usize>,
    /// The pools that were sent in the heartbeat that is being answered, in order.
    just_sent: Vec<usize>,
}

impl SharedKeys {
    pub fn new(requests: &[Request]) -> SharedKeys {
        let (mut pools, mut pool_of) = (Vec::<Pool>::new(), vec![0; requests.len()]);
        for (index, request) in requests.iter().enumerate().sorted_by_key(|(_, request)| (request.key, request.size)) {
            let Request { key, size, container_size, .. } = *request;
            if pools.last().is_none_or(|pool| (pool.key, pool.size) != (key, size)) {
                pools.push(Pool { key, size, container_size, first_request: index, ..Pool::default() });
            }
            pool_of[index] = pools.len() - 1;
            let pool = &mut pools[pool_of[index]];
            pool.partition = request.partition;
            for &(location, relax_locality) in &request.locations {
                pool.places.entry(location).or_insert((0, relax_locality));
            }
        }
        SharedKeys { pools, pool_of, just_sent: Vec::new() }
    }

    fn pools_with(&self, key: RequestKey) -> Range<usize> {
        self.pools.partition_point(|pool| pool.key < key)..self.pools.partition_point(|pool| pool.key <= key)
    }

    /// Must follow each change to a request's counts.
    pub fn follow(&mut self, index: usize, request: &Request, was_outstanding: u64) {
        let pool = &mut self.pools[self.pool_of[index]];
        for (set, count) in [(&mut pool.wanting, request.wanted), (&mut pool.outstanding, request.outstanding)] {
            if count > 0 {
                set.insert(index);
            } else {
                set.remove(&index);
            }
        }
        for (location, _) in &request.locations {
            let (count, _) = pool.places.get_mut(location).expect("a place of the pool");
            *count = *count + request.outstanding - was_outstanding;
        }
    }

    /// Adds the asks of the pools that these requests are in. Hadoop's client sends the smallest size first.
    /// Hadoop: `ResourceRequest.ResourceRequestComparator#compare`.
    pub fn send(&mut self, requests: &[usize], asks: &mut Vec<Ask>, context: &mut Context) {
        self.just_sent = requests.iter().map(|&index| self.pool_of[index]).sorted().dedup().collect();
        for &index in &self.just_sent {
            let pool = &mut self.pools[index];
            pool.is_overwritten = false;
            for (&location, &(count, relax_locality)) in &pool.places {
                let partition = pool.partition.filter(|_| location == Location::Any);
                asks.push(Ask { key: pool.key, location, size: pool.size, count, relax_locality, partition });
            }
        }
        asks.sort_by_key(|ask| (ask.key, ask.location, ask.size));
        self.note_overwritten(context);
    }

    /// Of the asks with one key and place, the RM keeps the last, which is the largest.
    /// Hadoop: `AppSchedulingInfo#internalAddResourceRequests`.
    fn note_overwritten(&mut self, context: &mut Context) {
        let sent = self.just_sent.iter().map(|&index| (self.pools[index].key, self.pools[index].size));
        let survivors: BTreeMap<RequestKey, Resource> = sent.collect();
        let mut incidents = BTreeMap::new();
        for (key, by) in survivors {
            let with_key = self.pools_with(key);
            for pool in self.pools[with_key].iter_mut().filter(|pool| pool.size != by && !pool.is_overwritten) {
                pool.is_overwritten = true;
                for &request in &pool.outstanding {
                    incidents.insert(request, Incident::AskOverwritten { priority: key.priority, lost: pool.size, by });
                }
            }
        }
        incidents.into_values().for_each(|incident| context.note(incident));
    }

    pub fn has_just_sent(&self, request: usize) -> bool {
        self.just_sent.binary_search(&self.pool_of[request]).is_ok()
    }

    /// The request that a container answers, preferring one of its size, and then one that is still wanted.
    pub fn matching(&self, grant: &Grant) -> Option<usize> {
        let rank = |pool: &Pool| {
            let request = pool.wanting.first().copied().unwrap_or(pool.first_request);
            (pool.container_size != grant.size, pool.wanting.is_empty(), request)
        };
        self.pools[self.pools_with(grant.key)].iter().map(rank).min().map(|(_, _, request)| request)
    }
}
