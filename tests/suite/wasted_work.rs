//! Worked examples of wasted work, from the scenario file to the summary.

use crate::harness::{assert_near, run};

/// Heartbeats of 1 ms leave a few thousandths of a GB-second between these runs and the ideal figures.
const TOLERANCE: f64 = 0.1;

const UNDAMPED: &str = r#"
    queues.low = { capacity = 0, maximum_applications = 1 }
    queues.high.capacity = 100
    scheduler.maximum_offswitch_assignments = 10
    [preemption]
    policy = "am-blind"
    monitoring_interval = "1s"
    total_preemption_per_round = 1.0
    natural_termination_factor = 1.0
    [timing]
    node_heartbeat = "1ms"
    am_heartbeat = "1ms"
    task_heartbeat = "1ms"
    latency = "0ms"
    launch = "2s"
    am_start = "10s"
"#;

/// A 4 GB task that needs 100 s after a 2 s launch is warned at 60 s of progress, with 15 s of grace.
fn waste_of_one_task(sets: &[&str]) -> f64 {
    let apps = r#"
        [[nodes]]
        count = 1
        memory = "4G"
        vcores = 4
        [[apps]]
        name = "victim"
        queue = "low"
        am = "unmanaged"
        checkpoint = { save = "5s", restore = "3s" }
        stages = [{ memory = "4G", duration = "100s" }]
        [[apps]]
        name = "claimant"
        queue = "high"
        submit = "61500ms"
        am = "unmanaged"
        stages = [{ memory = "4G", duration = "10s" }]
    "#;
    let run = run(&[UNDAMPED, apps].concat(), sets);
    assert_eq!(run.figure("ledger/useful"), 440.0);
    run.figure("wasted_work_gb_s")
}

#[test]
fn an_ignored_warning_loses_the_progress_and_the_launch() {
    assert_near(waste_of_one_task(&[]), 308.0, TOLERANCE);
}

#[test]
fn a_checkpoint_costs_the_save_the_restore_and_the_launch() {
    assert_near(waste_of_one_task(&["apps.0.on_preempt=checkpoint"]), 40.0, TOLERANCE);
}

#[test]
fn a_save_that_outlasts_the_grace_period_saves_nothing() {
    assert_near(waste_of_one_task(&["apps.0.on_preempt=checkpoint", "apps.0.checkpoint.save=20s"]), 308.0, TOLERANCE);
}

#[test]
fn a_task_that_finishes_inside_the_grace_period_wastes_nothing() {
    assert_eq!(waste_of_one_task(&["apps.1.submit=91500ms"]), 0.0);
}

#[test]
fn a_release_loses_the_progress_but_not_the_grace_period() {
    assert_near(waste_of_one_task(&["apps.0.on_preempt=release"]), 240.0 + 8.0, TOLERANCE);
}

/// A 2 GB AM dies with four 1 GB tasks 30 s in, and ten finished ones of 1 GB x 20 s.
fn waste_of_an_am(sets: &[&str]) -> f64 {
    // A priority below the AM's 0 makes the AM the first victim.
    let apps = r#"
        [[nodes]]
        count = 1
        memory = "6G"
        vcores = 6
        [[apps]]
        name = "victim"
        queue = "low"
        am = { memory = "2G", vcores = 1 }
        stages = [{ tasks = 10, duration = "20s" }, { tasks = 4, duration = "100s", priority = -1 }]
        [[apps]]
        name = "claimant"
        queue = "high"
        submit = "84500ms"
        am = "unmanaged"
        stages = [{ memory = "2G", duration = "10s" }]
    "#;
    let run = run(&[UNDAMPED, apps].concat(), &[sets, &["timing.launch=0s"]].concat());
    assert_eq!([run.figure("am_preemptions"), run.figure("containers_preempted")], [1.0, 1.0]);
    assert_eq!(run.figure("ledger/useful"), 620.0);
    run.figure("wasted_work_gb_s")
}

#[test]
fn a_preempted_am_takes_its_tasks_with_it() {
    assert_near(waste_of_an_am(&[]), 140.0, TOLERANCE);
}

#[test]
fn without_recovery_finished_work_is_redone() {
    assert_near(waste_of_an_am(&["apps.0.recover=false"]), 340.0, TOLERANCE);
}

#[test]
fn containers_that_outlive_their_am_lose_nothing() {
    assert_near(waste_of_an_am(&["apps.0.keep_containers=true"]), 20.0, TOLERANCE);
}
