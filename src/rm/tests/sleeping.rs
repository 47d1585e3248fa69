//! When the retries of a reservation may be skipped, and how they are counted afterwards.

use super::books::placement;
use super::driver::{APP, ask, books, gb, key};
use crate::model::engine::Beats;
use crate::model::ids::{ContainerId, NodeId, RackId};
use crate::model::node_clock::{BeatTime, NodeClock};
use crate::model::protocol::{Ask, Location};
use crate::rm::state::Cluster;

const NODE: NodeId = NodeId(0);

/// The one node beats on every second.
fn advance(cluster: &mut Cluster, time: u64) {
    let (clock, now) = (NodeClock::new(0, 1, 1000, 0), BeatTime { time, turn: 0 });
    let (ams, am_turn) = Default::default();
    cluster.beats = Some(Box::new(Beats { clock, under_way: now..now, nodes_are_steady: true, ams, am_turn }));
}

/// The node is reserved for 3 GB at 0.5 s.
fn reserved(settings: &str) -> Cluster {
    let mut cluster = books(&format!("nodes = [{{}}]\n{settings}"));
    cluster.apps[APP].submission.names_no_places = true;
    advance(&mut cluster, 500);
    cluster.update_requests(APP, &[ask(1, 1, 3)]);
    cluster.reserve(placement(1, 0, 3));
    cluster
}

fn sleeps_after(change: impl FnOnce(&mut Cluster)) -> bool {
    let mut cluster = reserved("");
    change(&mut cluster);
    cluster.try_to_sleep(NODE, |requests| requests.demand() < 5);
    cluster.nodes[NODE].is_asleep()
}

#[test]
fn a_reserved_node_sleeps_only_if_nothing_but_its_own_room_could_alter_a_retry() {
    assert!(sleeps_after(|_| {}));
    assert!(!sleeps_after(|cluster| cluster.apps[APP].submission.names_no_places = false));
    assert!(!sleeps_after(|cluster| cluster.nodes[NODE].killable.push((ContainerId(1), gb(1)))));
    assert!(!sleeps_after(|cluster| cluster.set_capacity(NODE, gb(2))));
    assert!(!sleeps_after(|cluster| _ = cluster.update_requests(APP, &[ask(1, 1, 2)])));
    assert!(!sleeps_after(|cluster| _ = cluster.update_requests(APP, &[ask(1, 5, 3)])));
}

#[test]
fn a_sleeping_node_wakes_when_its_request_changes_size_or_is_no_longer_settled() {
    for (ask, sleeps_on) in [(ask(1, 2, 3), true), (ask(1, 1, 2), false), (ask(1, 5, 3), false)] {
        let mut cluster = reserved("");
        cluster.try_to_sleep(NODE, |requests| requests.demand() < 5);
        cluster.update_requests(APP, &[ask]);
        assert_eq!(cluster.nodes[NODE].is_asleep(), sleeps_on, "{ask:?}");
    }
}

#[test]
fn a_node_that_wakes_counts_a_retry_for_each_heartbeat_since_it_fell_asleep() {
    let mut cluster = reserved("");
    advance(&mut cluster, 3500);
    cluster.try_to_sleep(NODE, |_| true);
    advance(&mut cluster, 8500);
    cluster.wake(NODE);
    assert_eq!(cluster.apps[APP].requests.key_mut(key(1)).counters.retries, 5);
}

#[test]
fn the_thread_retries_a_reservation_whose_request_names_a_place_or_has_another_size() {
    let on_rack = Ask { location: Location::Rack(RackId(0)), ..ask(1, 1, 3) };
    for (ask, is_retried) in [(ask(1, 2, 3), false), (ask(1, 1, 2), true), (on_rack, true)] {
        let mut cluster = reserved("scheduler.schedule_asynchronously = true");
        cluster.unprompted.as_mut().unwrap().disturbed.clear();
        cluster.update_requests(APP, &[ask]);
        assert_eq!(cluster.unprompted.unwrap().disturbed.contains(&NODE), is_retried, "{ask:?}");
    }
}
