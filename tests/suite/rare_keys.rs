//! Keys that no shipped scenario sets do what the manual says.

use crate::harness::{Run, Sandbox, assert_near, run, run_shipped};

#[test]
fn a_swim_job_is_cut_into_tasks_by_the_task_model() {
    let scenario = r#"
        nodes = [{}]
        [[workloads]]
        path = "day.tsv"
        kind = "batch"
        am = "unmanaged"
        variation = 0
        block_size = "128M"
        map_throughput = "4M"
        reduce_throughput = "2M"
        task_overhead = "8s"
    "#;
    let sandbox = Sandbox::with("test.toml", scenario);
    sandbox.write("day.tsv", format!("job0\t0\t0\t{}\t{}\t{}\n", 256 << 20, 100 << 20, 20 << 20));
    let containers = sandbox.run("test.toml", &[]).rows("containers");
    let seconds: Vec<f64> =
        containers.iter().map(|row| (row.number("ended_s") - row.number("started_s")).round()).collect();
    assert_eq!(seconds, [8.0 + 128.0 / 4.0, 8.0 + 128.0 / 4.0, 8.0 + 120.0 / 2.0]);
}

/// The only task is killed for `high`, which starts 10 s later.
const ONE_KILL: &str = r#"
    nodes = [{ memory = "1G" }]
    queues = { low = { capacity = 0, maximum_applications = 1 }, high.capacity = 100 }
    preemption = { policy = "hadoop", total_preemption_per_round = 1, natural_termination_factor = 1 }
    apps = [
        { queue = "low", am = "unmanaged", stages = [{ duration = "5m" }] },
        { queue = "high", am = "unmanaged", submit = "10s", stages = [{ duration = "1m" }] },
    ]
"#;

#[test]
fn a_killed_container_holds_its_space_until_sigkill() {
    let held_for = |setting: &str| {
        let run = run(ONE_KILL, &["timing.sleep_delay_before_sigkill=20s", setting]);
        let killed = run.rows_where("preemptions", "outcome", "killed")[0].number("ended_s");
        run.rows_where("containers", "outcome", "preempted")[0].number("ended_s") - killed
    };
    // The node hears within a heartbeat.
    assert_near(held_for("timing.node_heartbeat_jitter=0"), 20.5, 0.51);
    // With jitter, a heartbeat can be late, and the process ends up to 250 ms before SIGKILL.
    (1..=5).for_each(|seed| assert_near(held_for(&format!("seed={seed}")), 20.5, 0.75));
}

#[cfg(unix)]
#[test]
fn a_policy_runs_in_its_command_folder() {
    let sandbox = Sandbox::with("test.toml", ONE_KILL);
    std::fs::create_dir(sandbox.path("elsewhere")).unwrap();
    sandbox.write("elsewhere/idle.sh", r#"touch ran; while read -r _; do echo '{"victims": []}'; done"#);
    let run =
        sandbox.run("test.toml", &["--policy", "exec:sh idle.sh", "--set", "preemption.command_folder=elsewhere"]);
    assert!(run.sandbox.path("elsewhere/ran").exists());
}

#[test]
fn a_reducer_fetches_its_shuffle_fraction_while_maps_run() {
    // The reducer runs beside the last of five maps, so it fetches four fifths of its 40 s early.
    let scenario = r#"
        nodes = [{ memory = "2G" }]
        [[apps]]
        kind = "mapreduce"
        am = "unmanaged"
        mapreduce = { replication = 0 }
        stages = [{ tasks = 5, duration = "100s" }, { duration = "80s" }]
    "#;
    let end =
        |fraction: f64| run(scenario, &[&format!("apps.0.mapreduce.shuffle_fraction={fraction}")]).figure("end_time_s");
    assert_near(end(0.0) - end(0.5), 32.0, 1.0);
}

#[test]
fn starved_maps_take_the_preemption_limit_of_their_job() {
    for (limit, reducers) in [(0.25, 1.0), (0.75, 3.0)] {
        let limit = format!("apps.0.mapreduce.preemption_limit={limit}");
        let maps = r#"apps.0.stages.0={ tasks = 4, memory = "2G", duration = "5m" }"#;
        let run = run_shipped("mapreduce-starved-maps", &["--set", &limit, "--set", maps, "--set", "expect=null"]);
        assert_eq!(run.figure("reducers_given_up"), reducers);
    }
}

#[test]
fn spark_grows_from_its_initial_executors_to_its_ratio() {
    // Forty tasks would fill ten executors. Six is the most, and the steps are 1 and then 2.
    let scenario = r#"
        nodes = [{ count = 10 }]
        [[apps]]
        kind = "spark"
        am = "unmanaged"
        spark = { initial_executors = 3, scheduler_backlog_timeout = "1m", executor_allocation_ratio = 0.6 }
        stages = [{ tasks = 40, duration = "10m" }]
    "#;
    let executors = run(scenario, &[]).rows("containers");
    let by = |time: f64| executors.iter().filter(|row| row.number("allocated_s") < time).count();
    assert_eq!([30.0, 90.0, 150.0, 500.0].map(by), [3, 4, 6, 6]);
}

#[test]
fn fit_first_with_no_bypasses_reserves_at_once() {
    let run = run_shipped("yarn-314-fit-first", &["--set", "scheduler.most_bypasses=0", "--set", "expect=null"]);
    // The tenant holds the rest of the node for ten minutes.
    assert!(run.rows_where("containers", "stage", "small").iter().all(|row| row.number("allocated_s") > 600.0));
    assert_eq!(run.rows_where("containers", "stage", "small").len(), 5);
}

#[test]
fn a_task_that_always_fails_is_tried_max_task_failures_times() {
    let scenario = r#"
        nodes = [{}]
        failures = { task_probability = 1, max_task_failures = 7 }
        apps = [{ am = "unmanaged", stages = [{ duration = "1m" }] }]
    "#;
    let run = run(scenario, &[]);
    assert_eq!((run.figure("containers_allocated"), run.figure("apps_failed")), (7.0, 1.0));
}

fn start_of_latecomer(run: &Run) -> f64 {
    run.rows_where("containers", "app", "latecomer")[0].number("allocated_s")
}

#[test]
fn a_relieved_node_takes_nothing_for_the_cool_off() {
    let latecomer = r#"apps.1={ name = "latecomer", submit = "70s", am = "unmanaged", stages = [{ duration = "1m", nodes = ["node-0"], relax_locality = false }] }"#;
    let start = |cool_off: &str| {
        let options = ["--set", latecomer, "--set", cool_off, "--set", "queues.default.maximum_am_resource_percent=1"];
        start_of_latecomer(&run_shipped("relieve-io", &options))
    };
    assert_near(start("preemption.io_cool_off=5m") - start("preemption.io_cool_off=2m"), 180.0, 1.0);
}

#[test]
fn a_namespace_counts_only_applications_with_its_tag() {
    let scenario = r#"
        nodes = [{}]
        queues.default.maximum_am_resource_percent = 1
        [[apps]]
        am = "unmanaged"
        stages = [{ duration = "5m", tags = ["db"] }]
        [[apps]]
        name = "latecomer"
        submit = "1m"
        am = "unmanaged"
        stages = [{ duration = "1m", constraints = [{ tag = "db", scope = "node", max = 0, namespace = "app-tag/live" }] }]
    "#;
    let start = |tag: &str| start_of_latecomer(&run(scenario, &[&format!("apps.0.application_tags=['{tag}']")]));
    assert_near(start("live"), 302.5, 2.5);
    assert_near(start("test"), 62.5, 2.5);
}

#[test]
fn a_soft_constraint_turns_down_its_delay_in_offers_or_one_for_each_node() {
    // No container has the tag, so every offer breaks the constraint. The four nodes make one every 250 ms.
    let scenario = r#"
        until = "1m"
        nodes = [{ count = 4 }]
        timing.node_heartbeat_jitter = 0
        [[apps]]
        am = "unmanaged"
        submit = "10100ms"
        stages = [{ duration = "1h", constraints = [{ tag = "own", scope = "node", min = 1, weight = 1 }] }]
        [[apps]]
        submit = "1h"
        stages = [{ duration = "1h", tags = ["own"] }]
    "#;
    for kind in ["scheduler.kind=capacity", "scheduler.kind=fair"] {
        let allocated = |delay: u32| {
            let sets = [kind, &format!("scheduler.soft_constraint_delay={delay}")];
            run(scenario, &sets).rows("containers")[0].number("allocated_s")
        };
        assert_eq!([2, 40].map(|delay| allocated(delay) - allocated(0)), [2.0 * 0.25, 4.0 * 0.25], "{kind}");
    }
}
