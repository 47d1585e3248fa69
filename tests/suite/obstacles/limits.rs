//! The CapacityScheduler's limits, and which of them is named beside a reservation.

use super::*;

/// Each node has 5 GB free, and queue q may hold 8 GB. The application `large` reserves a node for 6 GB.
fn reserving(tasks: u32, events: &str) -> Waits {
    let cluster = format!(
        "nodes = [{{ count = 2, memory = '8G' }}]
        queues.h = {{ capacity = 75 }}
        queues.q = {{ capacity = 25, maximum_capacity = 50, user_limit_factor = 10 }}
        events = [{events}]"
    );
    let apps = [
        app("holder", 0, "queue = 'h'", &["tasks = 2, memory = '3G'"]),
        app("large", 5, "queue = 'q'", &[&format!("tasks = {tasks}, memory = '6G'")]),
    ];
    Case::new(&cluster, &apps, &[]).waits("large")
}

#[test]
fn a_maximum_is_named_only_for_what_has_not_been_reserved() {
    reserving(1, "").assert(LATE, "own-reservation", &["6144 asked > 5120 MB free"]);
    reserving(2, "").assert(LATE, "queue-maximum", &["in root.q, 6144 used + 6144 asked > 8192 MB"]);
}

#[test]
fn a_queue_that_its_reservation_fills_can_trade_that_for_a_new_node() {
    // A quarter of 24 GB is the 6 GB that are reserved.
    let events = "{ at = 40, join = { count = 1, memory = '8G' } }, { at = 40, set = 'queues.q.maximum_capacity=25' }";
    reserving(1, events).assert_some("node-heartbeat", "node-2 had room");
}

#[test]
fn users_who_split_a_queue_are_held_by_their_share_and_not_by_the_factor() {
    let cluster = "nodes = [{ memory = '15G' }, { memory = '1G' }]
        queues.default = { capacity = 100, minimum_user_limit_percent = 50 }";
    // A request for more than its node has keeps bob active.
    let apps = [
        app("stuck", 0, "user = 'bob'", &["memory = '2G', nodes = ['node-1'], relax_locality = false"]),
        app("greedy", 5, "user = 'ann'", &["tasks = 16, memory = '1G'"]),
    ];
    let waits = Case::new(cluster, &apps, &[]).waits("greedy");
    waits.assert(LATE, "user-limit", &["ann held 9216 > 8192 MB, one share among 2 active users"]);
}

#[test]
fn without_a_factor_a_light_user_is_held_by_a_share_of_the_whole_queue() {
    let cluster = "nodes = [{ memory = '8G' }]
        queues.default = { capacity = 100, user_limit_factor = -1, user_weights.ann = 0.5 }";
    let waits = Case::new(cluster, &[app("job", 0, "user = 'ann'", &["tasks = 8, memory = '1G'"])], &[]).waits("job");
    waits.assert(LATE, "user-limit", &["ann held 5120 > 4096 MB, one share", "x the user's weight, 0.5"]);
}

#[test]
fn a_cap_is_named_only_once_the_application_is_at_it() {
    let cluster = "nodes = [{ memory = '4G' }]\nevents = [{ at = 0, shrink = 'capped', to = '3G' }]";
    let waits = |sets| Case::new(cluster, &[app("capped", 1, "", &["tasks = 9, memory = '1G'"])], sets).waits("capped");
    waits(&[]).assert(LATE, "operator-cap", &["3072 used + 1024 asked > 3072 MB"]);
    waits(&["events.0.to=5G"]).assert(LATE, "no-room", &["1024 asked > 0 MB free"]);
}

#[test]
fn a_request_in_another_partition_can_take_up_the_room_under_a_cap() {
    let cluster = "nodes = [{ memory = '4G' }, { memory = '4G', label = 'gpu' }]
        queues.root.labels.gpu.capacity = 100
        queues.default = { capacity = 100, labels.gpu.capacity = 100 }
        events = [{ at = 0, shrink = 'capped', to = '4G' }]";
    let stages =
        ["memory = '1G', priority = 1", "memory = '3G', label = 'gpu', priority = 2", "memory = '2G', priority = 3"];
    let apps = [app("holder", 0, "", &["memory = '4G', label = 'gpu'"]), app("capped", 5, "", &stages)];
    let waits = Case::new(cluster, &apps, &["queues.default.user_limit_factor=2"]).waits("capped");
    // The application holds 1 GB, and waits for 3 GB on the full labelled node.
    waits.assert(LATE, "operator-cap", &["4096 used + 2048 asked > 4096 MB"]);
}

#[test]
fn a_user_is_not_behind_its_own_holdings() {
    let cluster = "nodes = [{ memory = '8G' }]\nqueues.default = { capacity = 100, minimum_user_limit_percent = 50 }";
    // Only ann asks, so the whole queue is her limit, though she holds more than half.
    let apps = [
        app("content", 0, "user = 'bob'", &["memory = '1G'"]),
        app("greedy", 5, "user = 'ann'", &["tasks = 9, memory = '1G'"]),
    ];
    let answer = Case::new(cluster, &apps, &[]).why("--queue", "default");
    assert_eq!(answer["not_starved"][0]["rule"], "at-guarantee", "{answer:#}");
}

/// Hadoop: `UsersManager#computeUserLimit`.
#[test]
fn the_factor_multiplies_the_minimum_allocation_where_the_guarantee_is_less() {
    for (release, capacity) in [("3.3", 0), ("3.4", 5)] {
        let cluster = format!(
            "hadoop = '{release}'
            nodes = [{{ memory = '8G' }}]
            queues.a.capacity = {}
            queues.z = {{ capacity = {capacity}, maximum_applications = 10, user_limit_factor = 3 }}",
            100 - capacity
        );
        let waits = Case::new(&cluster, &[app("job", 0, "queue = 'z'", &["tasks = 8"])], &[]).waits("job");
        waits.assert(LATE, "user-limit", &["held 4096 > 3072 MB, which is 3 x the minimum allocation of 1024 MB"]);
    }
}
