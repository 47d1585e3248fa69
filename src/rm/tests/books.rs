//! The state that both schedulers share, without either of them.

use super::driver::{APP, ask, books, gb, key};
use crate::model::ids::{NodeId, PartitionId, RackId};
use crate::model::protocol::{Ask, HashOrder, Location};
use crate::model::resource::Resource;
use crate::rm::state::{Cluster, DrainKind, Level, Placement, RequestTable, holds_out, java_order, note_end};

const NODE: Location = Location::Node(NodeId(0));
const RACK: Location = Location::Rack(RackId(0));

pub fn placement(stage: u32, node: u32, gigabytes: i64) -> Placement {
    Placement { app: APP, key: key(stage), node: NodeId(node), size: gb(gigabytes), level: Level::OffSwitch }
}

/// The application holds 3 GB on node 0, and has reserved 2 GB on node 1.
fn with_a_container_and_a_reservation() -> Cluster {
    let mut cluster = books("nodes = [{ count = 4 }, { label = 'x' }]");
    cluster.update_requests(APP, &[ask(1, 1, 3), ask(2, 2, 2)]);
    cluster.allocate(placement(1, 0, 3), None);
    cluster.reserve(placement(2, 1, 2));
    cluster
}

#[test]
fn a_cap_leaves_the_requests_that_fit_in_order_of_key() {
    let (mut cluster, labelled) = (with_a_container_and_a_reservation(), PartitionId(1));
    cluster.update_requests(APP, &[Ask { partition: Some(labelled), ..ask(3, 5, 1) }]);
    cluster.set_cap(APP, 10 * 1024);
    // Of the 7 GB that are left, two containers of 2 GB leave 3 GB for the five of 1 GB.
    let app = &cluster.apps[APP];
    assert_eq!([app.pending_in(PartitionId::UNLABELLED), app.pending_in(labelled)], [gb(2) * 2, gb(1) * 3]);
    assert_eq!(app.pending(), gb(2) * 2 + gb(1) * 3);
}

#[test]
fn a_reservation_counts_against_a_cap_and_as_held() {
    let mut cluster = with_a_container_and_a_reservation();
    cluster.set_cap(APP, 10 * 1024);
    let limits = cluster.apps[APP].own_limits(gb(2));
    assert_eq!([5120, 5121].map(|memory_mb| limits.allow(Resource::new(memory_mb, 1))), [true, false]);
    assert_eq!(cluster.app_view(APP).held, gb(3) + gb(2));
}

#[test]
fn a_moved_reservation_leaves_the_keys_others_where_they_are() {
    let mut cluster = with_a_container_and_a_reservation();
    cluster.reserve(placement(2, 2, 2));
    cluster.move_reservation(NodeId(1), NodeId(3));
    assert_eq!(cluster.apps[APP].reserved_nodes(&HashOrder::default()), [NodeId(3), NodeId(2)]);
}

#[test]
fn the_audit_notices_a_key_that_has_changed_behind_the_totals() {
    let mut cluster = with_a_container_and_a_reservation();
    assert!(cluster.audit(&[gb(3)]).is_ok());
    cluster.apps[APP].requests.key_mut(key(2)).partition = PartitionId(1);
    assert!(cluster.audit(&[gb(3)]).is_err());
}

#[test]
fn a_node_is_open_only_with_room_and_without_a_reservation_or_an_earmark() {
    let mut cluster = books("nodes = [{ count = 4 }]\nscheduler.placement = 'global'");
    cluster.update_requests(APP, &[ask(1, 2, 8)]);
    cluster.allocate(placement(1, 0, 8), None);
    cluster.reserve(placement(1, 1, 8));
    cluster.set_earmarked(NodeId(2), true);
    let open: Vec<NodeId> = cluster.open_nodes.unwrap().with_room(PartitionId::UNLABELLED, 0).collect();
    assert_eq!(open, [NodeId(3)]);
}

#[test]
fn only_hadoops_own_drain_lowers_the_largest_request() {
    for (kind, largest_gb) in [(DrainKind::Waiting, 4), (DrainKind::Announced, 8)] {
        let mut cluster = books("nodes = [{ memory = '8G' }, { memory = '4G' }]");
        cluster.set_drain(NodeId(0), Some(kind));
        cluster.set_capacity(NodeId(0), gb(1));
        assert_eq!(cluster.largest_node.memory_mb(), largest_gb * 1024);
    }
}

#[test]
fn a_request_turns_down_as_many_offers_as_the_soft_delay_and_no_more() {
    let mut cluster = books(
        "nodes = [{}]\n[[apps]]\nkind = 'service'
        stages = [{ tags = 'db' }, { constraints = [{ tag = 'db', scope = 'node', min = 1, weight = 1 }] }]",
    );
    let (subject, spot) = (cluster.subject(APP, key(2)).unwrap().clone(), cluster.spot(NodeId(0)));
    let requests = cluster.apps[APP].requests.key_mut(key(2));
    for (misses, declines) in [(2, true), (3, false)] {
        requests.counters.soft_misses = misses;
        assert_eq!(holds_out(&subject, requests, &cluster.tags, spot, 3), declines);
    }
}

#[test]
fn each_priority_has_one_history() {
    let mut histories = Vec::new();
    for (priority, age) in [(20, 700), (10, 50), (20, 300)] {
        note_end(&mut histories, priority, age, None, None);
    }
    let finished: Vec<_> = histories.iter().map(|it| (it.priority, it.finished, it.finished_age_ms)).collect();
    assert_eq!(finished, [(20, 2, 700 + 300), (10, 1, 50)]);
}

#[test]
fn a_hash_set_doubles_its_sixteen_buckets_for_the_thirteenth_name() {
    // A letter's hash is its code, and 113 for q is 1 in 16 buckets but 17 in 32.
    let names = ["q", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m"];
    for (count, order) in [(12, "qbcdefghijkl"), (13, "bcdefghijklmq")] {
        let mut set = names[..count].to_vec();
        java_order::as_hash_set(&mut set, |name| name);
        assert_eq!(set.concat(), order);
    }
}

fn table(asks: &[Ask]) -> RequestTable {
    let mut table = RequestTable::default();
    table.update(asks);
    table
}

#[test]
fn a_table_lists_the_entries_of_the_keys_that_want_a_container() {
    let (on_node, any) = (Ask { location: NODE, ..ask(2, 1, 2) }, ask(2, 3, 2));
    let table = table(&[Ask { location: RACK, ..ask(1, 4, 1) }, on_node, any]);
    assert_eq!(table.asks(), [on_node, Ask { partition: Some(PartitionId::UNLABELLED), ..any }]);
}

#[test]
fn a_key_that_is_cancelled_and_renewed_in_one_call_begins_to_want_again() {
    assert!(!table(&[ask(1, 2, 1)]).update(&[ask(1, 3, 1)]));
    assert!(table(&[ask(1, 2, 1)]).update(&[ask(1, 0, 1), ask(1, 3, 1)]));
}

#[test]
fn each_entry_relaxes_locality_for_itself() {
    let table = table(&[Ask { location: RACK, ..ask(1, 1, 1) }, Ask { relax_locality: false, ..ask(1, 1, 1) }]);
    assert_eq!([NODE, RACK, Location::Any].map(|at| table.key(key(1)).unwrap().relaxes_at(at)), [true, true, false]);
}

#[test]
fn a_grant_removes_the_entries_that_it_uses_up() {
    let mut table = table(
        &[(NODE, 1), (RACK, 2), (Location::Any, 2)].map(|(location, count)| Ask { location, ..ask(1, count, 1) }),
    );
    table.take(key(1), Level::Node, NodeId(0), RackId(0));
    assert_eq!(table.key(key(1)).unwrap().located_entries(), 1);
}
