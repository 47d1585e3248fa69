//! An operator's drains and shrinks.

use crate::harness::{Sandbox, project_file, run};

const DRAIN: &str = r#"
    nodes = [{ count = 8, racks = 2, memory = "16G" }]
    queues.default.maximum_am_resource_percent = 0.5
    events = [{ at = "5m", drain = "rack-1", timeout = "2m" }]
    [[apps]]
    name = "job"
    count = 3
    on_preempt = "checkpoint"
    stages = [{ tasks = 12, duration = "20m", state = "1G" }, { tasks = 3, duration = "10m" }]
"#;

#[test]
fn a_drained_rack_of_checkpointing_applications_is_empty_by_the_deadline_with_no_progress_lost() {
    for kind in ["batch", "mapreduce"] {
        for by in ["containers", "request"] {
            let run = run(DRAIN, &[&format!("apps.0.kind={kind}"), &format!("events.0.by={by}")]);
            assert_eq!(run.figure("apps_finished"), 3.0, "{kind} by {by}");
            for class in ["lost_progress", "redone", "failure_loss"] {
                assert_eq!(run.figure(&format!("ledger/{class}")), 0.0, "{class} of {kind} by {by}");
            }
            let in_rack = run.rows_where("containers", "rack", "rack-1");
            assert!(in_rack.len() >= 10);
            assert!(in_rack.iter().all(|container| container.number("ended_s") <= 420.0), "{kind} by {by}");
        }
    }
}

#[test]
fn an_outside_engine_is_not_given_orders_that_it_cannot_hear() {
    let ran = Sandbox::new().yarnsim(&["run", &project_file("scenarios/drain-rack.toml"), "--engine", "true"]);
    ran.assert_fails(2, &["drain"]);
}
