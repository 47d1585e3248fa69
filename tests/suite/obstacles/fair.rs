//! The FairScheduler's own obstacles.

use super::*;

#[test]
fn a_locality_threshold_is_a_part_of_the_nodes() {
    let waits = |racks: u32, [node, rack]: [f64; 2]| {
        let cluster = format!(
            "nodes = [{{ count = 8, racks = {racks}, memory = '8G' }}]
            scheduler.locality_threshold_node = {node}
            scheduler.locality_threshold_rack = {rack}"
        );
        Case::new(&cluster, &[holder(0, 8), app("near", 10, "", &["nodes = ['node-0']"])], &[FAIR]).waits("near")
    };
    waits(1, [0.75, 0.125]).assert_some("locality-delay", "of 6 offers");
    // Alone in its rack, the full node leaves nothing but the second delay to wait out.
    waits(8, [0.0, 0.625]).assert_some("locality-delay", "of 5 offers");
}

#[test]
fn a_maximum_is_shown_with_the_request_that_it_refuses() {
    let cluster = "nodes = [{ count = 2, memory = '8G' }]
        queues = { default = {}, q.max_resources = { memory = '3G', vcores = 8 } }";
    let stages =
        ["memory = '1G', priority = 1, nodes = ['node-0'], relax_locality = false", "memory = '4G', priority = 2"];
    let waits = Case::new(cluster, &[holder(0, 8), app("waiter", 10, "queue = 'q'", &stages)], &[FAIR]).waits("waiter");
    waits.assert(LATE, "queue-maximum", &["in root.q, 0 used + 4096 asked > 3072 MB"]);
}

#[test]
fn a_reservation_that_can_no_longer_be_served_keeps_nobody_waiting() {
    for placement in [NODE_CENTRIC, GLOBAL] {
        let cluster = "nodes = [{ memory = '8G' }]
            queues = { default = {}, b = {} }
            events = [{ at = 40, set = 'queues.b.max_resources=25%' }]";
        let apps = [
            holder(0, 3),
            app("large", 5, "queue = 'b'", &["memory = '6G'"]),
            app("small", 10, "", &["memory = '1G'"]),
        ];
        let waits = Case::new(cluster, &apps, &[FAIR, placement]).waits("small");
        waits.assert([30.0, 40.0], "reserved-node", &["of large"]);
        waits.assert([40.0, 40.001], "node-heartbeat", &[]);
    }
}

/// Queue a holds 6 of the 8 GB, and b holds 1 GB and wants 3 more. Preemption warns two tasks, to kill them 40 s later.
fn clearing(placement: &str) -> Case {
    let cluster = "nodes = [{ memory = '8G' }]
        scheduler.cluster_utilization_threshold = 0
        preemption = { policy = 'hadoop', max_wait_before_kill = 40 }
        queues.a = {}
        queues.b = { fair_share_preemption_timeout = 1, fair_share_preemption_threshold = 1 }";
    let apps = [
        app("hog", 0, "queue = 'a'", &["tasks = 6, memory = '1G'"]),
        app("starved", 8, "queue = 'b'", &["memory = '1G', priority = 1", "memory = '3G', priority = 2"]),
        app("small", 25, "queue = 'a'", &["memory = '1G'"]),
    ];
    Case::new(cluster, &apps, &[FAIR, NO_RESERVATIONS, placement])
}

#[test]
fn an_earmark_closes_a_node_only_under_global_scheduling() {
    let phrases = ["preemption had cleared it", "of starved"];
    clearing(GLOBAL).waits("small").assert([30.0, 45.0], "reserved-node", &phrases);
    let waits = clearing(NODE_CENTRIC).waits("small");
    waits.assert_some("node-heartbeat", "node-0 had room");
    waits.assert_never("reserved-node");
}

#[test]
fn a_starved_queue_wants_its_demand_less_what_it_holds() {
    let case = clearing(GLOBAL);
    // The fifth and the sixth container are the hog's newest.
    let findings = case.why("--container", "5")["findings"].to_string();
    assert!(findings.contains("root.b held 1024 MB of a fair share of 4096 MB and wanted <3072 MB"), "{findings}");
}

#[test]
fn a_node_that_an_application_has_reserved_is_not_said_to_be_kept_for_another() {
    let stages = ["memory = '6G', priority = 2", "memory = '1G', priority = 1, think_time = 10"];
    let apps = [holder(0, 3), app("large", 5, "queue = 'b'", &stages)];
    let waits = Case::new("nodes = [{ memory = '8G' }]", &apps, &[FAIR]).waits("large");
    waits.assert(LATE, "own-reservation", &["6144 asked > 5120 MB free on node-0"]);
}
