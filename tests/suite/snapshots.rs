//! The snapshot file: what a run writes into it, what its missing keys stand for, and its limits.

use crate::decide::{am_and_tasks, decide, snapshot, tasks};
use crate::harness::{Ran, Run, Sandbox, assert_near, run_shipped};
use serde_json::{Value, json};

const GB: i64 = 1024;
const TEN_YEARS_MS: u64 = 3653 * 24 * 3600 * 1000;

/// `hog` holds all four GB. From 10 s on, `owed` waits for its half, and would like it on the one node.
const CONTENDED: &str = r#"
    until = "40s"
    nodes = [{ memory = "4G" }]
    queues = { a = { capacity = 50, user_limit_factor = 2 }, b.capacity = 50 }
    preemption = { policy = "hadoop", total_preemption_per_round = 1, natural_termination_factor = 1 }
    apps = [
        { queue = "a", am = "unmanaged", stages = [{ tasks = 4, duration = "1h" }] },
        { queue = "b", submit = 10, am = "unmanaged", stages = [{ tasks = 2, duration = "1h", nodes = ["node-0"] }] },
    ]
"#;

fn written_by(run: &Run) -> Value {
    serde_json::from_slice(&std::fs::read(run.sandbox.path("out/snapshot.json")).unwrap()).unwrap()
}

fn contended_at(time: &str, sets: &[&str]) -> Value {
    let options: Vec<&str> = sets.iter().flat_map(|set| ["--set", set]).chain(["--snapshot-at", time]).collect();
    written_by(&Sandbox::with("s.toml", CONTENDED).run("s.toml", &options))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn queue<'a>(partition: &'a Value, path: &str) -> &'a Value {
    list(&partition["queues"]).iter().find(|queue| queue["path"] == path).unwrap()
}

#[test]
fn a_request_with_preferred_places_is_listed_once() {
    let fair = [
        "scheduler={ kind = 'fair', default_fair_share_preemption_timeout = '5s' }",
        "queues={ a = {}, b = {} }",
        "preemption={ policy = 'hadoop' }",
    ];
    for sets in [&[][..], &fair] {
        let state = contended_at("12s", sets);
        let requests = list(&queue(&state, "root.b")["apps"][0]["requests"]);
        assert_eq!(Vec::from_iter(requests.iter().map(|request| &request["count"])), [2], "{sets:?}");
    }
}

#[test]
fn a_killed_container_is_listed_in_its_own_queue_until_its_node_reports() {
    // Only a round with a reservation looks at nodes. The one kill that is needed comes at 27 s, and takes 10 s.
    let sets = [
        "apps.0.stages.0.tasks=3",
        "apps.1.stages=[{ memory = '2G', duration = '1h' }]",
        "preemption.select_based_on_reserved_containers=true",
        "timing.sleep_delay_before_sigkill=10s",
    ];
    let state = contended_at("32s", &sets);
    assert_eq!(["root", "root.a", "root.b"].map(|path| list(&queue(&state, path)["killed"]).len()), [0, 1, 0]);
}

#[test]
fn only_the_containers_on_a_label_that_they_did_not_ask_for_borrow() {
    let state = written_by(&run_shipped("labels-shared", &["--snapshot-at", "2m"]));
    let borrowing = |partition: &Value| {
        let containers = list(&queue(partition, "root.batch")["apps"][0]["containers"]);
        (containers.iter().filter(|container| container["borrows"] == true).count(), containers.len())
    };
    assert_eq!([&state, &state["labels"]["gpu"]].map(borrowing), [(0, 60), (40, 40)]);
}

#[test]
fn a_dynamic_queue_is_listed_only_if_it_has_been_created() {
    // An AM that no node could hold is refused before its queue is created.
    let sets = [
        "queues={ a.capacity = 50, b = { capacity = 50, auto_create = 'flexible' } }",
        "apps.0.queue=root.b.refused.x",
        "apps.0.am={ memory = '64G' }",
        "apps.1.queue=root.b.team.y",
    ];
    let state = contended_at("20s", &sets);
    let paths = Vec::from_iter(list(&state["queues"]).iter().map(|queue| &queue["path"]));
    assert_eq!(paths, ["root", "root.a", "root.b", "root.b.team", "root.b.team.y"]);
}

#[test]
fn what_is_reserved_does_not_count_as_pending_too() {
    let mut state = snapshot(&[("ann", tasks(16, GB))], 8 * GB, 0.1);
    for (key, gb) in [("used", 2), ("reserved", 2), ("pending", 5)] {
        state["queues"][2][key] = json!(gb * GB);
    }
    let ideal = decide(&state, "hadoop")["ideal_by_queue"]["root.b"].as_f64().unwrap();
    assert_near(ideal, ((2 + 5 - 2) * GB) as f64, 1.0);
}

#[test]
fn a_queues_absolute_capacity_is_by_default_its_part_of_the_memory() {
    // The guarantee of `b` has no vcore, so vcores are offered by the capacities.
    let ideals = |capacity: Value| {
        let all = [16 * GB, 16];
        let state = json!({
            "settings": {"calculator": "dominant", "balance_after_satisfied": true},
            "cluster_total": all,
            "queues": [
                {"path": "root", "guaranteed": all, "used": 0},
                {"path": "root.a", "guaranteed": [12 * GB, 12], "used": 0, "pending": all, "absolute_capacity": 0.75},
                {"path": "root.b", "guaranteed": [4 * GB, 0], "used": 0, "pending": all, "absolute_capacity": capacity},
            ],
        });
        decide(&state, "hadoop")["ideal_by_queue"].take()
    };
    assert_eq!(ideals(Value::Null), ideals(json!(0.25)));
    assert_ne!(ideals(Value::Null), ideals(json!(4096)));
}

/// Ann's AM and tasks fill the only queue, in which Bob waits for his user limit of 8 GB.
fn one_user_above_the_limit() -> Value {
    let apps = json!([
        {"id": 1, "user": "ann", "containers": am_and_tasks(2 * GB, 14, GB)},
        {"id": 2, "user": "bob", "containers": 0, "pending": 8 * GB},
    ]);
    let all = 16 * GB;
    json!({
        "settings": {"total_preemption_per_round": 1, "intra_queue": {"max_allowable_limit": 1}},
        "cluster_total": all,
        "queues": [
            {"path": "root", "guaranteed": all, "used": all},
            {"path": "root.a", "guaranteed": all, "used": all, "pending": 8 * GB, "user_limit": 8 * GB, "apps": apps},
        ],
    })
}

#[test]
fn a_users_containers_and_ams_are_added_up_from_the_applications() {
    // In-queue preemption stops one container above the limit.
    assert_eq!(decide(&one_user_above_the_limit(), "hadoop")["left_by_user"]["ann"], 9 * GB);
}

#[test]
fn either_protection_of_a_queue_stops_preemption_inside_it() {
    for key in ["preemption_disabled", "intra_queue_preemption_disabled"] {
        let mut state = one_user_above_the_limit();
        state["queues"][1][key] = json!(true);
        assert_eq!(decide(&state, "hadoop")["victims"], json!([]), "{key}");
    }
}

/// Decides on a small snapshot in which the object at `pointer` has these keys too.
fn changed(pointer: &str, keys: Value) -> Ran {
    let mut state = snapshot(&[("ann", tasks(2, GB))], GB, 0.1);
    state.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    Sandbox::with("s.json", state.to_string()).yarnsim(&["decide", "s.json"])
}

const APP: &str = "/queues/1/apps/0";

#[test]
fn a_fraction_out_of_its_range_is_refused() {
    changed("/settings", json!({"natural_termination_factor": 1.5})).assert_fails(2, &["fractions"]);
    changed("/settings", json!({"max_ignored_over_capacity": 1001})).assert_fails(2, &["fractions"]);
    changed(APP, json!({"progress": 1.5})).assert_fails(2, &["application 1", "`progress`"]);
}

#[test]
fn each_time_may_be_ten_years_and_no_more() {
    for (pointer, key) in [
        ("", "time_ms"),
        ("/settings", "max_wait_before_kill_ms"),
        ("/settings", "reserved_container_delay_ms"),
        (APP, "submitted_ms"),
    ] {
        assert_eq!(changed(pointer, json!({key: TEN_YEARS_MS})).status, 0, "{key}");
        changed(pointer, json!({key: TEN_YEARS_MS + 1})).assert_fails(2, &["ten years"]);
    }
}

#[test]
fn the_containers_may_add_up_to_the_limit_of_memory_and_no_more() {
    let containers = |count: u32| changed(APP, json!({"containers": count, "container_size": 10_i64.pow(18) / 4000}));
    assert_eq!(containers(4000).status, 0);
    containers(4001).assert_fails(2, &["10^18 MB"]);
}

#[test]
fn a_snapshot_at_the_limit_of_containers_or_queues_passes_on_to_the_next_check() {
    changed(APP, json!({"containers": 5_000_000})).assert_fails(2, &["give it a container_size"]);
    let queues =
        |count| changed("", json!({"queues": vec![json!({"path": "root", "guaranteed": 0, "used": 0}); count]}));
    queues(10_000).assert_fails(2, &["listed twice"]);
    queues(10_001).assert_fails(2, &["at most 10000 queues"]);
}
