//! Each step of a container's life waits for its own heartbeat. The times are worked out by hand, for nodes that
//! do not drift.

use crate::harness::{Row, run};

fn life(container: &Row) -> [&str; 3] {
    ["allocated_s", "started_s", "ended_s"].map(|column| container.text(column))
}

fn seconds(container: &Row) -> [f64; 3] {
    life(container).map(|time| time.parse().unwrap())
}

#[test]
fn a_task_is_allocated_acquired_started_and_freed_on_separate_beats() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "8G", vcores = 8 }]
        apps = [{ name = "job", submit = "500ms", stages = [{ duration = "10s" }] }]
    "#;
    let run = run(scenario, &["timing.am_start=5200ms", "timing.node_heartbeat_jitter=0"]);
    // The node beats on the second. The AM is allocated at 1, so it registers, asks and beats from 6.2.
    // The task is allocated at 7 and acquired at 7.2, launches for 1 s, and its end is reported at once.
    assert_eq!(seconds(&run.rows_where("containers", "is_am", "false")[0]), [7.0, 8.201, 18.202]);
    // The AM hears at 19.2, and unregisters one round trip later.
    assert_eq!(run.rows("apps")[0].number("finish_s"), 19.202);
    assert_eq!(run.rows_where("containers", "is_am", "true")[0].number("ended_s"), 19.203);
}

#[test]
fn a_kill_frees_the_node_only_when_the_node_reports_it() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "4G", vcores = 4 }]
        timing = { node_heartbeat = "10s", node_heartbeat_jitter = 0 }
        queues = { low = { capacity = 0, maximum_applications = 1 }, high = { capacity = 100 } }
        preemption = { policy = "hadoop", total_preemption_per_round = 1.0 }
        apps = [
            { name = "victim", queue = "low", am = "unmanaged", stages = [{ memory = "4G", duration = "5m" }] },
            { name = "claimant", queue = "high", submit = "59s", am = "unmanaged", stages = [{ duration = "1s" }] },
        ]
    "#;
    let run = run(scenario, &[]);
    // Warned at 60 and killed at 75. The node hears at 80, and SIGKILL follows 250 ms later.
    assert_eq!(run.rows("preemptions")[0].number("warned_s"), 60.0);
    assert_eq!(run.rows_where("containers", "outcome", "preempted")[0].number("ended_s"), 80.252);
    assert_eq!(run.rows_where("containers", "app", "claimant")[0].number("allocated_s"), 80.252);
}

#[test]
fn a_dag_runs_independent_stages_together_and_the_join_after_both() {
    let scenario = r#"
        nodes = [{ count = 2, memory = "8G", vcores = 8 }]
        [[apps]]
        name = "job"
        stages = [
            { name = "short", duration = "10s" },
            { name = "long", duration = "60s", after = [] },
            { name = "join", duration = "1s", after = ["short", "long"] },
        ]
    "#;
    let run = run(scenario, &[]);
    let [short, long, join] =
        ["short", "long", "join"].map(|stage| seconds(&run.rows_where("containers", "stage", stage)[0]));
    assert!(long[1] < short[2] && long[2] < join[0], "{short:?} {long:?} {join:?}");
}

#[test]
fn work_that_can_never_run_ends_in_a_verdict() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "4G", vcores = 4 }]
        apps = [{ name = "job", stages = [{ memory = "4G", duration = "10s" }] }]
    "#;
    assert_eq!(run(scenario, &[]).summary["verdict"], "deadlock");
}
