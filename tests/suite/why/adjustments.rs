//! Waits that come of what the scheduler changed in a request, and advice that Hadoop would accept.

use super::*;
use crate::harness::run;

fn biggest_cause(run: &Run, app: &str) -> Value {
    ask(run, &["--app", app])["causes"][0].take()
}

const ROUNDED: &str = r#"
    nodes = [{ count = 4, memory = "8G", vcores = 16 }]
    apps = [{ name = "job", stages = [{ tasks = 24, memory = "1100M", duration = "10m" }] }]
"#;

/// 24 tasks of 1100 MB and an AM fit in 32 GB, so they need one wave of ten minutes. At 2048 MB they need two.
#[test]
fn a_rounded_request_is_named_with_the_step_that_rounds_it() {
    for (sets, property) in [
        (&[][..], "yarn.scheduler.minimum-allocation-mb"),
        (&["scheduler.kind=fair"], "yarn.scheduler.increment-allocation-mb"),
    ] {
        let run = run(ROUNDED, sets);
        assert!(run.figure("job_time_max_s") > 1200.0);
        let cause = biggest_cause(&run, "job");
        assert_has(cause["detail"].as_str().unwrap(), &["1100 MB was rounded up to 2048"]);
        assert_eq!(cause["property"], property);
        assert!(number(&follow_advice(&run, &cause)["job_time_max_s"]) < 660.0);
    }
}

#[test]
fn a_request_that_was_not_rounded_gets_no_such_remark() {
    let cause = biggest_cause(&run(ROUNDED, &["apps.0.stages.0.memory=2G"]), "job");
    assert_eq!(cause["rule"], "no-room");
    assert!(!cause.to_string().contains("round") && cause["property"].is_null(), "{cause}");
}

#[test]
fn a_rounded_am_is_named_beside_the_am_limit() {
    let scenario = r#"
        nodes = [{ count = 4, memory = "8G" }]
        apps = [{ name = "job", count = 3, am = { memory = "1100M" }, stages = [{ duration = "10m" }] }]
    "#;
    let cause = biggest_cause(&run(scenario, &[]), "job-2");
    assert_reason(&cause, "am-limit", &["1100 MB was rounded up to 2048", "minimum-allocation-mb"]);
}

#[test]
fn the_memory_calculator_is_suggested_only_where_hadoop_starts_with_it() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "64G", vcores = 4 }]
        scheduler.calculator = "dominant"
        queues.default = { capacity = 100, user_limit_factor = 10 }
        apps = [{ name = "job", stages = [{ tasks = 8, duration = "10m" }] }]
    "#;
    assert_has(&printed(&run(scenario, &[]), &["--app", "job"]), &["scheduler.calculator=memory"]);
    let gpus = "nodes.0.resources={ gpu = 2 }";
    for sets in [&[gpus][..], &[gpus, "apps.0.stages.0.resources={ gpu = 1 }"]] {
        let answer = printed(&run(scenario, sets), &["--app", "job"]);
        assert!(answer.contains("for a node with room") && !answer.contains("calculator"), "{answer}");
    }
}

/// Five waves of `routine` fill the node. With its priority, `urgent` takes the second.
#[test]
fn a_priority_that_was_cut_is_named() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "8G" }]
        apps = [
            { name = "routine", am = "unmanaged", priority = 1, stages = [{ tasks = 40, duration = "1m" }] },
            { name = "urgent", am = "unmanaged", priority = 9, submit = 10, stages = [{ tasks = 8, duration = "1m" }] },
        ]
        scheduler.maximum_am_resource_percent = 1
    "#;
    let cut = run(scenario, &[]);
    assert_has(&cut.summary["notes"].to_string(), &["was cut from 1 to 0", "max_application_priority"]);
    let cause = biggest_cause(&cut, "urgent");
    assert_reason(&cause, "applications-ahead", &["cut from 9 to 0", "routine, which asked for 1"]);
    assert_eq!(cause["property"], "yarn.cluster.max-application-priority");
    assert!(number(&follow_advice(&cut, &cause)["job_time_p50_s"]) < 140.0);

    // Between equal priorities the cut changes nothing.
    let equal = run(scenario, &["apps.0.priority=9"]);
    assert!(!printed(&equal, &["--app", "urgent"]).contains("priority"));
    assert!(!run(scenario, &["scheduler.max_application_priority=9"]).summary["notes"].to_string().contains("cut"));
}

#[test]
fn reduces_that_wait_for_reduces_are_not_said_to_wait_for_maps() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "8G" }]
        [[apps]]
        name = "job"
        kind = "mapreduce"
        stages = [{ tasks = 2, duration = "10s" }, { tasks = 9, memory = "2G", duration = "10m" }]
    "#;
    for way in ["scheduler.mixed_sizes=last-wins", "scheduler.mixed_sizes=separate"] {
        assert_eq!(biggest_cause(&run(scenario, &[way]), "job")["rule"], "no-room", "{way}");
    }
}

#[test]
fn a_larger_guarantee_is_advised_only_where_another_queue_has_one_to_give() {
    let scenario = r#"
        nodes = [{ memory = "4G" }]
        queues = { a = { capacity = 100, user_limit_factor = 2 }, b = { capacity = 0 } }
        apps = [{ queue = "a", stages = [{ tasks = 12, duration = "5m" }] }]
    "#;
    let report = |sets| std::fs::read_to_string(run(scenario, sets).sandbox.path("out/report.html")).unwrap();
    assert!(report(&[]).contains("Add nodes, or ask for smaller containers."));
    assert!(report(&["queues.a.capacity=90", "queues.b.capacity=10"]).contains("give root.a a larger guarantee."));
}
