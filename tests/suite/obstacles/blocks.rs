//! Requests that keep an offer from those behind them.

use super::*;

const ONE_NODE: &str = "nodes = [{ memory = '8G' }]";

/// 3 GB are left, which `large` cannot use and `small` could.
fn line(keys_of_large: &str) -> Vec<String> {
    vec![
        app("holder", 0, "", &["memory = '5G'"]),
        app("large", 5, keys_of_large, &["memory = '6G'"]),
        app("small", 10, "", &["memory = '1G'"]),
    ]
}

#[test]
fn a_request_beyond_its_queues_room_blocks_the_leaf_whatever_else_happens() {
    for placement in [NODE_CENTRIC, GLOBAL] {
        let apps = [line(""), vec![app("later", 40, "", &["memory = '2G'"])]].concat();
        let waits = Case::new(ONE_NODE, &apps, &[placement]).waits("small");
        waits.assert(LATE, "blocked", &["large came first", "6144 asked > 3072 MB left"]);
    }
}

#[test]
fn a_block_ends_with_its_application() {
    let waits = Case::new(ONE_NODE, &line("lifetime = 35"), &[]).waits("small");
    waits.assert([30.0, 39.9], "blocked", &["large came first"]);
    waits.assert_some("node-heartbeat", "node-0 had room");
}

#[test]
fn a_block_ends_when_a_new_node_gives_the_queue_room() {
    let cluster = format!("{ONE_NODE}\nevents = [{{ at = 40, join = {{ count = 1, memory = '8G' }} }}]");
    let waits = Case::new(&cluster, &line(""), &[]).waits("small");
    waits.assert([30.0, 40.0], "blocked", &["large came first"]);
    waits.assert([40.0, 40.001], "node-heartbeat", &[]);
}

/// Of idle queues the larger comes first, so the order is b, a, c. Queue c holds half of the 8 GB, and `first` keeps
/// the 2 GB below the maximum of b.
fn siblings(others: &[String], placement: &str) -> Case {
    let cluster = format!(
        "{ONE_NODE}
        queues.a = {{ capacity = 15, user_limit_factor = 10 }}
        queues.b = {{ capacity = 25, maximum_capacity = 25 }}
        queues.c = {{ capacity = 60, user_limit_factor = 10 }}"
    );
    let apps =
        [app("holder", 0, "queue = 'c'", &["memory = '4G'"]), app("first", 5, "queue = 'b'", &["memory = '3G'"])];
    Case::new(&cluster, &[&apps, others].concat(), &[placement])
}

#[test]
fn of_siblings_that_keep_room_in_turn_the_first_is_named() {
    let others = [
        app("second", 5, "queue = 'a'", &["memory = '3G'"]),
        app("small", 10, "queue = 'c'", &["memory = '1G'"]),
        app("later", 40, "queue = 'c'", &["memory = '1G'"]),
    ];
    let waits = siblings(&others, NODE_CENTRIC).waits("small");
    waits.assert(LATE, "blocked", &["first came first", "3072 asked > 2048 MB left"]);
}

#[test]
fn a_sibling_blocks_a_request_by_keeping_part_of_its_room() {
    for placement in [NODE_CENTRIC, GLOBAL] {
        let waits = siblings(&[app("second", 10, "queue = 'a'", &["memory = '3G'"])], placement).waits("second");
        // Global scheduling tries the request as soon as it arrives, and a node's offer comes within a second.
        let from = if placement == GLOBAL { 10.0 } else { 11.1 };
        waits.assert([from, 60.0], "blocked", &["first came first"]);
    }
}

#[test]
fn room_that_is_kept_from_a_parent_is_kept_from_its_idle_leaf() {
    let cluster = format!(
        "{ONE_NODE}
        queues.a = {{ capacity = 50, user_limit_factor = 10 }}
        queues.p.capacity = 50
        queues.'p.x' = {{ capacity = 50, user_limit_factor = 10 }}
        queues.'p.y' = {{ capacity = 50, user_limit_factor = 10 }}"
    );
    let apps = [
        app("holder", 0, "queue = 'y'", &["memory = '5G'"]),
        app("large", 5, "queue = 'a'", &["memory = '4G'"]),
        app("small", 10, "queue = 'x'", &["memory = '1G'"]),
    ];
    let waits = Case::new(&cluster, &apps, &[]).waits("small");
    waits.assert(LATE, "blocked", &["large came first", "4096 asked > 3072 MB left"]);
}

#[test]
fn a_request_is_not_blocked_by_itself_when_reservations_have_booked_the_cluster() {
    let apps = [holder(0, 3), app("large", 5, "", &["memory = '6G'"]), app("medium", 10, "", &["memory = '4G'"])];
    let waits = Case::new("nodes = [{ memory = '8G' }, { memory = '4G' }]", &apps, &[]).waits("medium");
    waits.assert(LATE, "booked", &["9216 used + 4096 asked > 12288 MB", "6144 MB"]);
}

/// The owner may have 8 of the node's 16 vcores, and its third task would make 9.
fn lent_node(sets: &[&str]) -> Case {
    let cluster = "nodes = [{ memory = '16G', vcores = 16, label = 'gpu' }]
        labels.gpu.exclusive = false
        scheduler.calculator = 'dominant'
        scheduler.reservations_continue_look_all_nodes = false
        queues.root.labels.gpu.capacity = 100
        queues.a = { capacity = 50, labels.gpu = { capacity = 50, maximum_capacity = 50 } }
        queues.b = { capacity = 25, labels.gpu.capacity = 25 }
        queues.c = { capacity = 25, labels.gpu.capacity = 25 }";
    let apps = [
        app("owner", 0, "queue = 'a'\nlabel = 'gpu'", &["tasks = 3, memory = '1G', vcores = 3"]),
        app("borrower", 10, "queue = 'b'", &["memory = '1G'"]),
        app("later", 40, "queue = 'c'\nlabel = 'gpu'", &["memory = '1G'"]),
    ];
    Case::new(cluster, &apps, sets)
}

#[test]
fn a_node_is_not_lent_while_its_owners_proposal_fails_the_last_check() {
    // Hadoop 3.3 compares dominant shares, so 3 vcores seem to fit in 6 GB and 2 vcores until the last check.
    let case = lent_node(&["hadoop='3.3'"]);
    case.waits("borrower").assert(LATE, "no-room", &["no node without a label"]);
    // A labelled request in a queue that comes before the owner's is served.
    let waits = case.waits("later");
    waits.assert_some("node-heartbeat", "node-0 had room");
    waits.assert_never("blocked");
}

#[test]
fn a_node_is_lent_past_an_owner_that_has_no_headroom() {
    let waits = lent_node(&[]).waits("borrower");
    waits.assert_some("node-heartbeat", "node-0 had room");
    waits.assert_never("blocked");
}
