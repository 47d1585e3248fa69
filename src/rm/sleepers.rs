//! Reserved nodes whose heartbeats are skipped, because each would fail to fulfil the reservation as the last did.
//!
//! All that such a heartbeat leaves behind is one more retry, and those are counted when the node wakes.

use super::cluster::Cluster;
use super::requests::KeyRequests;
use crate::model::engine::NodeInterest;
use crate::model::ids::{AppId, NodeId};
use crate::model::node_clock::BeatTime;
use crate::model::protocol::Location;
use crate::model::resource::Resource;

/// The sleeping nodes of one key.
#[derive(Debug, Default)]
pub struct Sleepers {
    count: u32,
    /// What the key asked for when they fell asleep.
    size: Resource,
    /// The regular heartbeat from which the key's retries count.
    retries_from: BeatTime,
}

/// The size of a key that would take any node.
fn unpinned_size(requests: &KeyRequests) -> Option<Resource> {
    requests.wanted_at(Location::Any).filter(|any| any.relax_locality).map(|any| any.size)
}

impl Cluster {
    /// A reservation has just failed. `is_settled` says of its key that the scheduler will go on retrying it.
    pub fn try_to_sleep(&mut self, id: NodeId, is_settled: impl Fn(&KeyRequests) -> bool) {
        let (node, beats) = (&mut self.nodes[id], &self.wakeups.hints.beats);
        let (Some(reservation), Some(beats)) = (node.reservation, beats) else { return };
        let (app, size) = (&mut self.apps[reservation.app], reservation.size);
        let has_nothing_else_to_wait_for = app.submission.names_no_places
            && app.submission.subject(reservation.key).is_none_or(|subject| subject.depends_on_its_node_alone())
            && node.killable.is_empty()
            && size.within(&node.capacity);
        let requests = app.requests.key_mut(reservation.key);
        if has_nothing_else_to_wait_for && unpinned_size(requests) == Some(size) && is_settled(requests) {
            (requests.sleepers.count, requests.sleepers.size) = (requests.sleepers.count + 1, size);
            node.asleep_since = Some(beats.under_way.end);
            self.wakeups.set_interest(id, NodeInterest::Never);
        }
    }

    /// Does nothing to a node that is awake.
    pub fn wake(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let Some(since) = node.asleep_since.take() else { return };
        let (reservation, beats) = node.reservation.zip(self.wakeups.hints.beats.as_ref()).expect("a sleeping node");
        let requests = self.apps[reservation.app].requests.key_mut(reservation.key);
        let missed = beats.count_since(id, since.max(requests.sleepers.retries_from));
        requests.retries = requests.retries.saturating_add(missed.try_into().unwrap_or(u32::MAX));
        requests.sleepers.count -= 1;
        self.wakeups.set_interest(id, NodeInterest::Always);
    }

    /// An application's requests or reservations have changed.
    pub fn review_sleepers(&mut self, app: AppId, is_settled: impl Fn(&KeyRequests) -> bool) {
        let is_disturbed = |requests: &&KeyRequests| {
            requests.sleepers.count > 0
                && !(unpinned_size(requests) == Some(requests.sleepers.size) && is_settled(requests))
        };
        while let Some(requests) = self.apps[app].requests.keys().iter().find(is_disturbed) {
            requests.reservations.clone().into_iter().for_each(|node| self.wake(node));
        }
    }
}

impl KeyRequests {
    /// Those that sleeping nodes have missed so far go too.
    pub fn forget_retries(&mut self, next_beat: BeatTime) {
        (self.retries, self.sleepers.retries_from) = (0, next_beat);
    }
}
