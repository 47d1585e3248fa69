//! Reserved nodes that sleep, because each heartbeat would fail to fulfil the reservation as the last one did.
//!
//! All that such a heartbeat leaves behind is one more retry. `skip` puts a node to sleep. Any change to the node or to
//! its request wakes it, and counts the retries that it has missed.

use super::cluster::Cluster;
use super::requests::KeyRequests;
use crate::model::ids::{AppId, NodeId};
use crate::model::node_clock::BeatTime;
use crate::model::protocol::RequestKey;
use crate::model::resource::Resource;

/// The sleeping nodes of one key.
#[derive(Debug, Default)]
pub struct SleepingNodes {
    count: u32,
    /// What the key asked for when they fell asleep.
    size: Resource,
    /// What the scheduler needs of the key to go on retrying.
    is_settled: Option<fn(&KeyRequests) -> bool>,
    /// The regular heartbeat from which the key's retries count.
    retries_from: BeatTime,
}

fn takes_any_node(requests: &KeyRequests, size: Resource) -> bool {
    requests.relaxed_any().is_some_and(|any| any.size == size)
}

fn is_disturbed(requests: &KeyRequests) -> bool {
    let SleepingNodes { count, size, is_settled, .. } = requests.sleeping;
    count > 0 && !(takes_any_node(requests, size) && is_settled.is_some_and(|holds| holds(requests)))
}

impl Cluster {
    /// The node's reservation has just failed. The node stays awake if anything elsewhere could alter the next retry.
    pub fn try_to_sleep(&mut self, id: NodeId, is_settled: fn(&KeyRequests) -> bool) {
        let node = &mut self.nodes[id];
        let (Some(reservation), Some(beats)) = (node.reservation, &self.beats) else { return };
        let (app, size) = (&mut self.apps[reservation.app], reservation.size);
        let has_nothing_else_to_wait_for = app.submission.names_no_places
            && app.submission.subject(reservation.key).is_none_or(|subject| subject.depends_on_its_node_alone())
            && node.killable.is_empty()
            && size.within(&node.capacity);
        let requests = app.requests.key_mut(reservation.key);
        if has_nothing_else_to_wait_for && takes_any_node(requests, size) && is_settled(requests) {
            let count = requests.sleeping.count + 1;
            requests.sleeping = SleepingNodes { count, size, is_settled: Some(is_settled), ..requests.sleeping };
            node.asleep_since = Some(beats.under_way.end);
            self.changes.nodes.push(id);
        }
    }

    /// Does nothing to a node that is awake.
    pub fn wake(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let Some(since) = node.asleep_since.take() else { return };
        let (reservation, beats) = node.reservation.zip(self.beats.as_ref()).expect("a sleeping node");
        let requests = self.apps[reservation.app].requests.key_mut(reservation.key);
        let missed = beats.count_since(id, since.max(requests.sleeping.retries_from));
        requests.counters.retries = requests.counters.retries.saturating_add(missed.try_into().unwrap_or(u32::MAX));
        requests.sleeping.count -= 1;
        self.changes.nodes.push(id);
    }

    /// An application's requests or reservations have changed.
    pub(super) fn wake_disturbed(&mut self, app: AppId) {
        if let Some(unprompted) = &mut self.unprompted {
            for requests in self.apps[app].requests.reserving() {
                let is_as_reserved =
                    |&node: &NodeId| self.nodes[node].reservation.is_some_and(|it| takes_any_node(requests, it.size));
                if requests.located_entries() > 0 || !requests.reservations.first().is_some_and(is_as_reserved) {
                    unprompted.disturbed.extend(&requests.reservations);
                }
            }
        }
        let disturbed = self.apps[app].requests.reserving().filter(|requests| is_disturbed(requests));
        for node in disturbed.flat_map(|requests| &requests.reservations).copied().collect::<Vec<_>>() {
            self.wake(node);
        }
    }

    /// The retries that sleeping nodes have missed so far go too. Hadoop: `SchedulerApplicationAttempt#resetReReservations`.
    pub(super) fn forget_retries(&mut self, app: AppId, key: RequestKey) {
        let requests = self.apps[app].requests.key_mut(key);
        requests.counters.retries = 0;
        requests.sleeping.retries_from = self.beats.as_ref().map_or(BeatTime::default(), |beats| beats.under_way.start);
        if let Some(unprompted) = &mut self.unprompted {
            unprompted.recounting.push((app, key));
        }
    }
}
