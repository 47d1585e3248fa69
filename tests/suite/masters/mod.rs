//! AMs against the rules of the real ones. Each expected value is worked out from the rule that the test names.

mod followers;
mod mapreduce;
mod recorded_spark;
mod spark;
mod tez;

use crate::harness::{Run, Sandbox, assert_near, run};

/// One column of the containers of a stage, in rising order.
fn of_stage(run: &Run, stage: &str, column: &str) -> Vec<f64> {
    let mut values: Vec<f64> =
        run.rows_where("containers", "stage", stage).iter().map(|row| row.number(column)).collect();
    values.sort_by(f64::total_cmp);
    values
}

fn of_app(run: &Run, app: &str, column: &str) -> f64 {
    run.rows_where("apps", "app", app)[0].number(column)
}

fn of_am(run: &Run, column: &str) -> f64 {
    run.rows_where("containers", "is_am", "true")[0].number(column)
}

#[test]
fn an_ams_own_long_waits_are_no_deadlock() {
    let scenario =
        "stall_after = '1m'\nnodes = [{ memory = '5G' }]\napps = [{ count = 2, stages = [{ duration = 9 }] }]";
    let cases: [&[&str]; 4] = [
        &["timing.am_start=1h"],
        &["timing.am_exit=1h"],
        &["apps.0.kind=spark", "apps.0.spark={executors=9,max_registered_wait='1h'}"],
        &[
            "apps.0={kind='mapreduce',am='unmanaged',mapreduce={lost_node_wait='3h'},stages=[{duration=99}]}",
            "events=[{at=9,fail='node-0'},{at=10,join={}}]",
        ],
    ];
    cases.iter().for_each(|sets| assert_eq!(run(scenario, sets).summary["verdict"], "finished", "{sets:?}"));
}

#[test]
fn a_comparison_says_that_the_seed_drew_the_ams_times() {
    let scenario =
        "nodes = [{}]\ntiming.tez.launch.exponential = 2\napps = [{ kind = 'tez', stages = [{ duration = 9 }] }]";
    let ran =
        Sandbox::with("test.toml", scenario).yarnsim(&["compare", "test.toml", "--policies=hadoop,none", "--seeds=2"]);
    assert!(ran.stdout.contains("start-up and exit times; how long Tez"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn each_stage_of_a_service_ends_its_duration_after_the_am_has_registered() {
    let stages = [("a", 300), ("b", 100), ("c", 200), ("d", 100)];
    let listed = stages.map(|(name, duration)| format!("{{ name = '{name}', tasks = 2, duration = {duration} }}"));
    let app = format!("{{ name = 'db', kind = 'service', stages = [{}] }}", listed.join(", "));
    let run = run(&format!("nodes = [{{ memory = '16G' }}]\napps = [{app}]"), &[]);
    for (name, duration) in stages {
        let (ends, due) = (of_stage(&run, name, "ended_s"), of_app(&run, "db", "am_start_s") + f64::from(duration));
        assert!(ends.len() == 2 && ends.iter().all(|end| (end - due).abs() < 1.1), "{name}: {ends:?} for {due}");
    }
}

/// `RMAppImpl` ignores a kill in the state `FINISHING`.
#[test]
fn a_lifetime_that_ends_while_the_am_exits_does_nothing() {
    let scenario = "nodes = [{}]\ntiming.am_exit = '1m'\napps = [{ name = 'job', stages = [{ duration = 9 }] }]";
    let [free, limited] = [&[][..], &["apps.0.lifetime='40s'"]].map(|sets| run(scenario, sets));
    assert!(of_am(&free, "ended_s") > 60.0);
    assert_eq!(of_am(&limited, "ended_s"), of_am(&free, "ended_s"));
}

/// `MRAppMaster` and Tez's AM unregister a failed job. Spark's `ApplicationMaster#run` does so only in its last attempt.
#[test]
fn only_spark_gives_a_failed_job_a_second_attempt() {
    let scenario =
        "nodes = [{ memory = '16G' }]\nfailures.task_probability = 1\napps = [{ stages = [{ duration = 10 }] }]";
    for (kind, attempts) in [("batch", 1), ("mapreduce", 1), ("tez", 1), ("spark", 2)] {
        let run = run(scenario, &[&format!("apps.0.kind={kind}")]);
        assert_eq!((run.figure("apps_failed"), run.rows_where("containers", "is_am", "true").len()), (1.0, attempts));
    }
}

/// A node is drained at 100 s, with 200 s of notice, under a task of 1,000 s. Another node has joined.
const ONE_DRAIN: &str = r#"
nodes = [{ memory = "4G" }]
events = [{ at = 90, join = { memory = "4G" } }, { at = 100, drain = "node-0", timeout = 200 }]
apps = [{ stages = [{ duration = 1000 }] }]
"#;

#[test]
fn an_am_that_has_to_move_keeps_its_own_answer_for_its_tasks() {
    let lost = |answer: &str| run(ONE_DRAIN, &[&format!("apps.0.on_preempt={answer}")]).figure("ledger/lost_progress");
    // The AM and the task take under 10 s to start.
    assert_near(lost("release"), 95.0, 5.0);
    assert_eq!([lost("checkpoint"), lost("migrate")], [0.0, 0.0]);
}

#[test]
fn an_executor_is_left_to_finish_only_if_its_tasks_end_in_time() {
    let drained_in = |duration: u32| {
        let app =
            format!("apps.0={{kind='spark',am='unmanaged',on_preempt='finish',stages=[{{duration={duration}}}]}}");
        let run = run(ONE_DRAIN, &[&app, "events.1.by=request"]);
        assert_eq!(run.figure("containers_preempted"), 0.0);
        run.figure("drain_max_s")
    };
    assert_near(drained_in(1000), 5.0, 5.0);
    assert_near(drained_in(200), 110.0, 10.0);
}
