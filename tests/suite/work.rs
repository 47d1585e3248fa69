//! `--count-work`, and the heartbeats that are spared.

use crate::harness::Sandbox;
use serde_json::Value;

fn work(scenario: &str, options: &[&str]) -> Value {
    let sandbox = Sandbox::with("s.toml", scenario);
    let ran =
        sandbox.yarnsim(&[&["run", "s.toml", "--out", "out", "--summary-only", "--count-work"], options].concat());
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    serde_json::from_slice(&std::fs::read(sandbox.path("out/work.json")).unwrap()).unwrap()
}

#[test]
fn every_heartbeat_and_round_is_counted() {
    let scenario = r#"
        until = "10s"
        nodes = [{ count = 2 }]
        timing = { node_heartbeat_jitter = 0 }
        preemption = { policy = "hadoop" }
        apps = [{ am = "unmanaged", stages = [{ duration = "1h" }] }]
    "#;
    // The first node and the AM beat at 0, 1, ... 10 s, the second node in between, and the monitor at 3, 6 and 9 s.
    let counts = work(scenario, &["--every-heartbeat"]);
    assert_eq!(["node_heartbeats", "am_heartbeats", "monitor_rounds"].map(|name| &counts[name]), [21, 11, 3]);
}

#[test]
fn a_task_costs_two_heartbeats_of_its_node_and_its_end_seldom_one_of_its_am() {
    // Each node is asked once for a task, and once says that the task has ended. Each end makes the user limit stale.
    let scenario = r#"
        nodes = [{ count = 300, memory = "1G" }]
        queues = { default = { capacity = 100, minimum_user_limit_percent = 25 } }
        apps = [{ am = "unmanaged", stages = [{ tasks = 300, memory = "1G", duration = { exponential = "1h" } }] }]
    "#;
    let counts = work(scenario, &[]);
    let [nodes, ams] = ["node_heartbeats", "am_heartbeats"].map(|name| counts[name].as_u64().unwrap());
    assert!(nodes <= 2 * 300 && ams < 300 / 10, "{counts}");
}
