//! Asynchronous scheduling: a thread offers every node in turn, for one container each, and heartbeats only bring news.
//!
//! Hadoop sleeps a few milliseconds between two passes. Here the passes that follow a change take no time, and stop
//! once one has changed nothing. Only the retries that earn a further reservation are left to the clock.

use super::CapacityScheduler;
use super::allocator::Rules;
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::RequestKey;
use crate::model::time::Millis;
use crate::rm::state::{Cluster, Offered, Unprompted, UseFor};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Bound::{Excluded, Included, Unbounded};

/// A key waits out at most three delays in a row: for a loan, for a soft constraint and for locality.
const DELAYS_IN_A_ROW: u32 = 3;

pub(super) struct Thread {
    interval: Millis,
    /// When each key's reservations will have been retried often enough to earn it another.
    earns_at: BTreeMap<(AppId, RequestKey), Millis>,
}

impl Thread {
    pub(super) fn new(interval: Millis) -> Thread {
        Thread { interval, earns_at: BTreeMap::new() }
    }
}

/// Hadoop begins each pass at a random node. Multiples of the golden ratio spread the beginnings as evenly.
fn first_node(turn: u64, nodes: usize) -> NodeId {
    let fraction = turn.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    NodeId(((fraction * nodes as u64) >> 32) as u32)
}

fn unprompted(cluster: &mut Cluster) -> &mut Unprompted {
    cluster.unprompted.as_mut().expect("kept under asynchronous scheduling")
}

impl CapacityScheduler {
    fn thread(&mut self) -> &mut Thread {
        self.thread.as_mut().expect("kept under asynchronous scheduling")
    }

    /// Hadoop: `CapacityScheduler#schedule`.
    pub(super) fn pass_until_settled(&mut self, cluster: &mut Cluster) {
        let mut turn = cluster.now;
        // A proposal that always fails its last check resets a count of missed offers, which then never settles.
        let (mut fruitless, most_fruitless) = (0, DELAYS_IN_A_ROW * cluster.max_opportunities());
        while fruitless < most_fruitless && !cluster.nodes.is_empty() {
            let (version, decisions) = (cluster.changes.version(), cluster.decisions.len());
            self.retry_reservations(cluster);
            self.offer_open_nodes(cluster, first_node(turn, cluster.nodes.len()));
            turn += 1;
            if cluster.changes.version() == version {
                break;
            }
            fruitless = if cluster.decisions.len() == decisions { fruitless + 1 } else { 0 };
        }
        self.expect_retries(cluster);
    }

    fn retry_reservations(&mut self, cluster: &mut Cluster) {
        // Tags and lazy kills make a retry depend on other nodes.
        let retries_all = cluster.has_tags || self.setup.preemption.selectors.lazy;
        let disturbed = take(&mut unprompted(cluster).disturbed);
        for node in if retries_all { unprompted(cluster).reserved.clone() } else { disturbed } {
            if let Some(reservation) = cluster.nodes[node].reservation {
                self.retry_reservation(cluster, node, reservation);
            }
        }
    }

    /// Goes round from `first`, and passes over the nodes that a refusal has shown to be of no use.
    fn offer_open_nodes(&mut self, cluster: &mut Cluster, first: NodeId) {
        let mut least_useful_mb = 0;
        for (mut from, to) in [(Included(first), Unbounded), (Unbounded, Excluded(first))] {
            while let Some(&node) = unprompted(cluster).open.range((from, to)).next() {
                from = Excluded(node);
                if cluster.nodes[node].room_mb().max(0) < least_useful_mb {
                    continue;
                }
                least_useful_mb = match self.offer_node(cluster, node) {
                    Offered::Refused(UseFor::NoNode) => return,
                    Offered::Refused(UseFor::NodesWithRoom(Reverse(room_mb))) => room_mb,
                    _ => 0,
                };
            }
        }
    }

    fn expect_retries(&mut self, cluster: &mut Cluster) {
        for (app, key) in take(&mut unprompted(cluster).recounting) {
            let requests = cluster.apps.get(app).and_then(|app| app.requests.key(key));
            let passes = requests.and_then(|requests| {
                Rules::new(&self.setup, cluster, *requests.reservations.first()?, app, false).passes_to_earn(requests)
            });
            let Some(passes) = passes else {
                self.thread().earns_at.remove(&(app, key));
                continue;
            };
            let time = cluster.now + passes * self.thread().interval;
            self.thread().earns_at.insert((app, key), time);
            cluster.timers.push(time);
        }
    }

    /// Credits the keys whose time has come with the retries that the thread would have made.
    pub(super) fn count_retries(&mut self, cluster: &mut Cluster) {
        let Some(thread) = &mut self.thread else { return };
        let due: Vec<_> = thread.earns_at.iter().filter(|&(_, &at)| at <= cluster.now).map(|(&due, _)| due).collect();
        for (app, key) in due {
            self.thread().earns_at.remove(&(app, key));
            let Some(record) = cluster.apps.get_mut(app) else { continue };
            let (queue, requests) = (record.queue, record.requests.key_mut(key));
            if !requests.reservations.is_empty() {
                requests.counters.retries = u32::MAX;
                cluster.changes.note_counters();
                self.note_leaf_changed(queue);
            }
        }
    }
}
