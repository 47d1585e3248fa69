//! Which node, and which request, an answer names.

use super::*;

#[test]
fn the_first_of_the_roomiest_nodes_is_named_with_the_first_request() {
    let waiter = app("waiter", 10, "", &["memory = '6G', priority = 1", "memory = '4G', priority = 2"]);
    let sets = [FAIR, NO_RESERVATIONS];
    let case =
        Case::new("nodes = [{ count = 3, memory = '8G' }]", &[holder(0, 7), holder(1, 5), holder(2, 5), waiter], &sets);
    case.waits("waiter").assert(LATE, "no-room", &["6144 asked > 3072 MB free on node-1"]);
}

#[test]
fn an_idle_node_of_another_partition_is_no_room() {
    let cluster = "nodes = [{ memory = '8G' }, { memory = '4G' }, { memory = '8G', label = 'gpu' }]";
    let apps = [holder(0, 8), holder(1, 2), app("waiter", 10, "", &["memory = '3G'"])];
    Case::new(cluster, &apps, &[]).waits("waiter").assert(LATE, "no-room", &["3072 asked > 2048 MB free on node-1"]);
}

#[test]
fn a_soft_constraint_is_nearer_to_a_container_than_a_hard_one() {
    let tagged = |tag, node| format!("tags = ['{tag}'], nodes = ['node-{node}'], relax_locality = false");
    let shy =
        "constraints = [{ tag = 'db', scope = 'node', max = 0 }, { tag = 'web', scope = 'node', max = 0, weight = 1 }]";
    let apps = [app("job", 0, "", &[&tagged("db", 0), &tagged("web", 1)]), app("shy", 10, "", &[shy])];
    let waits = Case::new("nodes = [{ count = 2, memory = '8G' }]", &apps, &[]).waits("shy");
    waits.assert_some("constraint", "free on node-1, but it held out for");
}

#[test]
fn a_node_in_the_right_rack_is_taken_after_the_shorter_delay() {
    let apps = [holder(0, 8), app("near", 10, "", &["nodes = ['node-0']"])];
    let sets = ["scheduler.node_locality_delay=3", "scheduler.rack_locality_additional_delay=4"];
    let waits = Case::new("nodes = [{ count = 8, racks = 1, memory = '8G' }]", &apps, &sets).waits("near");
    waits.assert_some("locality-delay", "of 3 offers");
}

/// The waiter holds 6 of the 8 GB, and later wants this many more. A rival in a needier queue runs a task of 2 GB
/// every 20 s.
fn beside_a_rival(memory_gb: u32, kind: &str) -> Waits {
    let cluster = "nodes = [{ memory = '8G' }]
        queues = { a = { capacity = 10, user_limit_factor = 10 }, b = { capacity = 90 } }";
    let later = format!("memory = '{memory_gb}G', priority = 2, think_time = 10");
    let apps = [
        app("waiter", 0, "queue = 'a'", &["memory = '6G', priority = 1", &later]),
        app("rival", 3, "queue = 'b'", &["tasks = 9, memory = '2G'"]),
    ];
    Case::new(cluster, &apps, &[kind, GLOBAL, "apps.1.stages.0.duration=20"]).waits("waiter")
}

#[test]
fn under_global_scheduling_an_application_is_behind_the_one_that_took_its_room() {
    for kind in ["scheduler.kind=capacity", FAIR] {
        beside_a_rival(2, kind).assert(LATE, "applications-ahead", &["went to rival"]);
    }
}

#[test]
fn under_global_scheduling_an_application_is_not_behind_one_whose_room_was_too_small_for_it() {
    for kind in ["scheduler.kind=capacity", FAIR] {
        beside_a_rival(3, kind).assert_never("applications-ahead");
    }
}

#[test]
fn a_retry_that_will_only_earn_another_reservation_is_no_wait_for_a_heartbeat() {
    let apps = [holder(0, 3), holder(1, 3), holder(2, 3), app("large", 5, "", &["memory = '6G'"])];
    let sets = [GLOBAL, "scheduler.reservations_continue_look_all_nodes=false"];
    let waits = Case::new("nodes = [{ count = 3, memory = '8G' }]", &apps, &sets).waits("large");
    waits.assert([6.0, 60.0], "own-reservation", &["6144 asked > 5120 MB free"]);
}

#[test]
fn a_soft_constraint_is_nearer_to_a_container_than_a_limit() {
    // In Hadoop 3.3 only the last check finds that 5 + 5 vcores pass the queue's 8, and only on the empty node.
    let cluster = "hadoop = '3.3'
        nodes = [{ count = 2, memory = '16G', vcores = 16 }]
        scheduler.calculator = 'dominant'
        scheduler.maximum_allocation = { memory = '16G', vcores = 16 }
        scheduler.reservations_continue_look_all_nodes = false
        queues = { q = { capacity = 25, maximum_capacity = 25 }, r.capacity = 75 }";
    let apart =
        "tasks = 2, vcores = 5, tags = ['x'], constraints = [{ tag = 'x', scope = 'node', max = 1, weight = 1 }]";
    let waits = Case::new(cluster, &[app("job", 0, "queue = 'q'", &[apart])], &[]).waits("job");
    waits.assert_some("constraint", "but it held out for");
    waits.assert_some("queue-maximum", "5 used + 5 asked > 8 vcores");
}
