//! Stages whose tasks start together. The figures are worked out by hand.

use crate::harness::{assert_near, run};

#[test]
fn no_task_starts_before_the_last_has_a_container() {
    let scenario = r#"
        nodes = [{ memory = "4G", vcores = 4 }]
        scheduler.maximum_offswitch_assignments = 10
        apps = [
            { name = "first", am = "unmanaged", stages = [{ duration = "100s" }] },
            { name = "gang", submit = "10s", am = "unmanaged", stages = [{ tasks = 4, duration = "50s", gang = true }] },
        ]
    "#;
    let run = run(scenario, &["scheduler.maximum_am_resource_percent=1", "timing.node_heartbeat_jitter=0"]);
    let members = run.rows_where("containers", "app", "gang");
    let started = members[0].number("started_s");
    assert!(members.len() == 4 && members.iter().all(|member| member.number("started_s") == started));
    assert!(started > run.rows_where("containers", "app", "first")[0].number("ended_s"));
    assert_eq!(run.figure("ledger/useful"), 100.0 + 4.0 * 50.0);
    // Three members are allocated at 10 s and the last at 102.002 s, and the AM launches them after its next beat.
    // The first application's task waited one beat too.
    assert_near(run.figure("ledger/held_idle"), 3.0 * (103.001 - 10.0) + (103.001 - 102.002) + 1.001, 1e-6);
}

/// The owner wants one of the gang's four containers, which is warned at 60 s and killed at 75 s.
const CONTESTED: &str = r#"
    nodes = [{ memory = "4G", vcores = 4 }]
    scheduler.maximum_offswitch_assignments = 10
    queues = { borrower = { capacity = 50, user_limit_factor = 2 }, owner = { capacity = 50 } }
    preemption = { policy = "hadoop", total_preemption_per_round = 1.0, natural_termination_factor = 1.0 }
    apps = [
        { queue = "borrower", am = "unmanaged", stages = [{ tasks = 4, duration = "200s", gang = true }] },
        { queue = "owner", submit = "59s", am = "unmanaged", stages = [{ duration = "10s" }] },
    ]
"#;

#[test]
fn one_kill_costs_the_whole_gang_its_progress() {
    let run = run(CONTESTED, &[]);
    assert_eq!((run.figure("containers_preempted"), run.figure("ledger/useful")), (1.0, 810.0));
    // They start at 2 s, and the other three run on until the AM hears.
    assert_near(run.figure("ledger/lost_progress"), 4.0 * 73.0 + 1.5, 1.6);
    assert_eq!(run.figure("ledger/repeated_startup"), 4.0);
    assert_eq!(run.figure("wasted_by_cause_gb_s/kill"), run.figure("wasted_work_gb_s"));
}

#[test]
fn one_warning_makes_the_whole_gang_save() {
    let run = run(CONTESTED, &["apps.0.on_preempt=checkpoint"]);
    assert_eq!((run.figure("containers_preempted"), run.figure("ledger/useful")), (0.0, 810.0));
    assert_eq!((run.figure("ledger/checkpoint"), run.figure("ledger/lost_progress")), (4.0 * (5.0 + 3.0), 0.0));
}

#[test]
fn a_gang_larger_than_the_cluster_ends_in_a_verdict() {
    let scenario = r#"
        nodes = [{ memory = "4G", vcores = 4 }]
        apps = [{ stages = [{ tasks = 5, duration = "1s", gang = true }] }]
    "#;
    let run = run(scenario, &[]);
    assert_eq!((run.summary["verdict"].as_str(), run.figure("ledger/useful")), (Some("deadlock"), 0.0));
}

#[test]
fn a_back_off_longer_than_stall_after_is_no_deadlock() {
    let scenario = r#"
        nodes = [{ memory = "8G", vcores = 8 }]
        queues = { a = { capacity = 50, user_limit_factor = 2 }, b = { capacity = 50, user_limit_factor = 2 } }
        apps = [
            { queue = "a", am = "unmanaged", gang_timeout = "3h", stages = [{ tasks = 6, duration = 1, gang = true }] },
            { queue = "b", am = "unmanaged", gang_timeout = "3h", stages = [{ tasks = 6, duration = 1, gang = true }] },
        ]
    "#;
    let run = run(scenario, &[]);
    assert_eq!((run.summary["verdict"].as_str(), run.figure("gang_timeouts")), (Some("finished"), 2.0));
}
