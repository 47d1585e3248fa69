use super::{of_am, of_app, of_stage};
use crate::harness::{Sandbox, assert_near, run};
use serde_json::Value;

const ONE_JOB: &str = r#"
nodes = [{ memory = "16G" }]
scheduler.minimum_allocation.memory = "256M"
apps = [{ name = "job", kind = "mapreduce", stages = [{ tasks = 3, duration = "40s" }] }]
"#;

#[test]
fn the_am_has_hadoops_size_and_stays_after_it_has_unregistered() {
    let run = run(ONE_JOB, &[]);
    assert_eq!(of_am(&run, "memory_mb"), 1536.0);
    assert_near(of_am(&run, "ended_s") - of_app(&run, "job", "finish_s"), 6.1, 0.01);
}

#[test]
fn the_default_am_fits_the_largest_container() {
    let run = run(ONE_JOB, &["scheduler.maximum_allocation.memory=1G"]);
    assert_eq!((of_am(&run, "memory_mb"), run.figure("apps_finished")), (1024.0, 1.0));
}

#[test]
fn the_default_am_fits_the_nodes_that_are_there_at_the_start() {
    let run = run(ONE_JOB, &["nodes.0.memory=1G", "events=[{at='1m',join={memory='8G'}}]"]);
    assert_eq!((of_am(&run, "memory_mb"), run.figure("apps_finished")), (1024.0, 1.0));
}

#[test]
fn a_kinds_own_time_beats_the_general_one_which_beats_the_measured_one() {
    let start = |sets| of_app(&run(ONE_JOB, sets), "job", "am_start_s");
    let measured = start(&[]);
    assert_near(start(&["timing.am_start=12.7s"]) - measured, 10.0, 0.001);
    assert_near(start(&["timing.am_start=12.7s", "timing.mapreduce.am_start=3.7s"]) - measured, 1.0, 0.001);
    assert_eq!(start(&["timing.spark.am_start=1m"]), measured);
}

#[test]
fn launches_can_follow_a_distribution() {
    let run = run(ONE_JOB, &["timing.launch={uniform=[10,30]}", "apps.0.stages.0.tasks=12"]);
    let rows = run.rows_where("containers", "stage", "map");
    let launches: Vec<f64> = rows.iter().map(|row| row.number("started_s") - row.number("allocated_s")).collect();
    // The AM collects a container within one heartbeat.
    assert!(launches.iter().all(|launch| (10.0..31.1).contains(launch)), "{launches:?}");
    assert!(launches.iter().any(|&it| it < 18.0) && launches.iter().any(|&it| it > 23.0), "{launches:?}");
}

/// `RMContainerAllocator#scheduleReduces` returns at once when every reduce has been asked for.
#[test]
fn requests_for_reduces_stand_when_the_jobs_share_shrinks() {
    let scenario = r#"
        nodes = [{ count = 4, memory = "10G" }]
        queues = { low = { capacity = 25, user_limit_factor = 4 }, high = { capacity = 75 } }
        [[apps]]
        kind = "mapreduce"
        queue = "low"
        am = "unmanaged"
        mapreduce = { slow_start = 0.5, replication = 0, map_speculative = false }
        stages = [{ tasks = 400, duration = { uniform = ["50s", "70s"] } }, { tasks = 7, duration = "30s" }]
        [[apps]]
        queue = "high"
        submit = "310s"
        am = "unmanaged"
        stages = [{ tasks = 30, duration = "2h" }]
    "#;
    let reduces = of_stage(&run(scenario, &[]), "reduce", "allocated_s");
    // Every map of that time has ended within 70 s.
    assert!(reduces.len() == 7 && reduces[6] - reduces[0] < 70.0, "{reduces:?}");
}

const LOSES_A_NODE: &str = r#"
nodes = [{ count = 2, memory = "3G" }]
timing.liveness_expiry = "30s"
events = [{ at = "50s", fail = "node-1" }]
[[apps]]
kind = "mapreduce"
am = "unmanaged"
mapreduce = { slow_start = 1, map_speculative = false }
stages = [{ tasks = 6, duration = "30s" }, { tasks = 1, duration = "20m" }]
"#;

/// `JobImpl#actOnUnusableNode`, `RMContainerAllocator#PRIORITY_FAST_FAIL_MAP`.
#[test]
fn maps_whose_output_is_lost_are_asked_for_urgently() {
    let options = ["--snapshot-at", "100s", "--set", "apps.0.stages.1.memory=512M"];
    let run = Sandbox::with("test.toml", LOSES_A_NODE).run("test.toml", &options);
    let snapshot: Value =
        serde_json::from_slice(&std::fs::read(run.sandbox.path("out/snapshot.json")).unwrap()).unwrap();
    let queues = snapshot["queues"].as_array().unwrap().iter().filter_map(|queue| queue["apps"].as_array());
    let containers = queues.flatten().flat_map(|app| app["containers"].as_array().unwrap());
    let of_maps: Vec<&Value> =
        containers.map(|it| &it["request_priority"]).filter(|&priority| priority != 10).collect();
    assert!(!of_maps.is_empty() && of_maps.iter().all(|&priority| priority == 5), "{of_maps:?}");
}

/// The RM gives the node up at 90 s. The AM then tries for three minutes to stop the maps there.
#[test]
fn a_task_on_a_failed_node_is_asked_for_once_the_am_has_given_up_stopping_it() {
    let first_repeat = |sets: &[&str]| {
        let run = run(LOSES_A_NODE, &[&["apps.0.stages.0.duration=60s"], sets].concat());
        of_stage(&run, "map", "allocated_s")[6]
    };
    assert_near(first_repeat(&[]), 272.0, 2.0);
    assert_near(first_repeat(&["mapreduce.lost_node_wait=0"]), 92.0, 2.0);
    let comes_back = "events=[{at='50s',fail='node-1'},{at='2m',recover='node-1'}]";
    assert_near(first_repeat(&[comes_back]), 121.0, 2.0);
}

/// `TaskHeartbeatHandler#checkRunning` looks every 30 s for a task that has been silent for `mapreduce.task.timeout`,
/// unless that is 0 or less. The RM gives the node up at 800 s. In either case the AM then tries for 180 s to stop it.
#[test]
fn a_task_on_a_silent_node_times_out_before_the_node_expires() {
    let first_repeat = |name: &str, value: &str| {
        let sandbox = Sandbox::with("test.toml", LOSES_A_NODE.replace(r#"timing.liveness_expiry = "30s""#, ""));
        let property = format!("<property><name>{name}</name><value>{value}</value></property>");
        sandbox.write("mapred-site.xml", format!("<configuration>{property}</configuration>"));
        let options = ["--conf", "mapred-site.xml", "--set", "apps.0.stages.0.duration=60s"];
        of_stage(&sandbox.run("test.toml", &options), "map", "allocated_s")[6]
    };
    assert_near(first_repeat("mapreduce.map.maxattempts", "4"), 660.0 + 182.0, 2.0);
    assert_near(first_repeat("mapred.task.timeout", "120000"), 180.0 + 182.0, 2.0);
    for never in ["0", "-1"] {
        assert_near(first_repeat("mapreduce.task.timeout", never), 800.0 + 182.0, 2.0);
    }
}

/// `Task.TaskReporter#run` reports every 6 s from the task's start, and the reply carries the warning.
#[test]
fn each_task_hears_of_a_warning_at_its_own_next_report() {
    let scenario = r#"
        until = "4m"
        nodes = [{ memory = "14G" }]
        timing.launch = { uniform = ["1s", "20s"] }
        events = [{ at = "3m", shrink = "job", to = "2G", timeout = "50s" }]
        [[apps]]
        name = "job"
        kind = "mapreduce"
        on_preempt = "checkpoint"
        checkpoint.save = "2s"
        stages = [{ duration = "5s" }, { tasks = 12, duration = "1h" }]
    "#;
    let run = run(scenario, &[]);
    let reduces = run.rows_where("containers", "stage", "reduce");
    assert_eq!(reduces.len(), 12);
    for reduce in reduces {
        let heard = reduce.number("ended_s") - 2.0;
        assert!((180.0..187.1).contains(&heard), "{heard}");
        let reports = (heard - reduce.number("started_s")) / 6.0;
        assert_near(reports, reports.round(), 0.001);
    }
}

/// With this seed, no second attempt straggles too.
const STRAGGLERS: &str = r#"
seed = 3
nodes = [{ count = 4, memory = "16G" }]
failures = { straggler_probability = 0.1, straggler_slowdown = 20 }
apps = [{ name = "job", kind = "mapreduce", mapreduce = { replication = 0 }, stages = [{ tasks = 30, duration = "40s" }] }]
"#;

#[test]
fn a_straggler_gets_a_second_attempt_unless_speculation_is_off() {
    let (on, off) = (run(STRAGGLERS, &[]), run(STRAGGLERS, &["mapreduce.map_speculative=false"]));
    assert!(of_app(&off, "job", "finish_s") > 800.0 && off.figure("tasks_speculated") == 0.0);
    // One attempt is added every 15 s from the first finish, and each takes 40 s.
    let speculated = on.figure("tasks_speculated");
    assert!(speculated > 0.0 && of_app(&on, "job", "finish_s") < 100.0 + 15.0 * speculated, "{}", on.summary);
    assert_eq!([&on, &off].map(|run| run.figure("ledger/useful")), [30.0 * 40.0; 2]);
}

#[test]
fn a_traces_jobs_speculate_only_if_they_are_told_to() {
    let speculated = |options: &[&str]| {
        let sandbox = Sandbox::with("jobs.csv", "app,submit,kind,tasks,duration\njob,0,mapreduce,30,40\n");
        sandbox.write("test.toml", STRAGGLERS.replace("apps = [", "workloads = [{ path = 'jobs.csv' }]\n#"));
        sandbox.run("test.toml", options).figure("tasks_speculated")
    };
    assert_eq!(speculated(&[]), 0.0);
    assert!(speculated(&["--set", "mapreduce.map_speculative=true"]) > 0.0);
}

/// `Shuffle#run` ends only when every map's output is fetched. The reduce fetches from 48 s to 98 s. If it is cut off, the
/// map runs again when the RM gives the node up at 800 s, and the reduce makes way for it and starts afresh.
#[test]
fn a_reduce_that_has_yet_to_fetch_from_a_failed_node_waits_for_the_map_to_run_again() {
    let scenario = r#"
        nodes = [{ count = 2, memory = "2G" }]
        events = [{ at = "50s", fail = "node-1" }, { at = "5s", join = "node-1" }]
        [[apps]]
        name = "job"
        kind = "mapreduce"
        am = "unmanaged"
        mapreduce = { slow_start = 1, map_speculative = false, shuffle_fraction = 0.5 }
        stages = [{ tasks = 2, memory = "2G", duration = 30 }, { duration = 100 }]
    "#;
    let finish = |sets| of_app(&run(scenario, sets), "job", "finish_s");
    assert_near(finish(&[]), 800.0 + 32.0 + 102.0, 3.0);
    assert_near(finish(&["events.0.at=100s"]), 48.0 + 100.0, 2.0);
    assert_near(finish(&["failures.fetch_failures=false"]), 48.0 + 100.0, 2.0);
}

/// Only the first of two maps was on the node. The reduce has its output within a minute, and goes on when the second has finished.
#[test]
fn a_reduce_that_has_fetched_a_nodes_output_does_not_miss_it() {
    let scenario = r#"
        nodes = [{ memory = "2G" }, { memory = "5G" }]
        events = [{ at = "100s", fail = "node-0" }, { at = "5s", join = "node-1" }]
        [[apps]]
        name = "job"
        kind = "mapreduce"
        am = "unmanaged"
        mapreduce = { replication = 0, map_speculative = false, shuffle_fraction = 0.5 }
        stages = [{ memory = "2G", duration = [30, 200] }, { memory = "3G", duration = 100 }]
    "#;
    let run = run(scenario, &[]);
    assert_near(of_app(&run, "job", "finish_s"), of_stage(&run, "map", "ended_s")[1] + 75.0, 3.0);
}

/// The map's 100 GB-s are lost with its node, while the reduce runs. `JobImpl#actOnUnusableNode`.
#[test]
fn map_output_that_a_drain_takes_is_redone_work_only_if_the_am_was_told() {
    let scenario = r#"
        nodes = [{ memory = "1G" }]
        events = [{ at = 200, join = { memory = "1G", count = 2 } }, { at = 300, drain = "node-0", timeout = 30 }]
        [[apps]]
        kind = "mapreduce"
        am = "unmanaged"
        mapreduce.slow_start = 1
        stages = [{ duration = 100 }, { duration = 1000 }]
    "#;
    let [told, untold] = ["request", "waiting"].map(|by| run(scenario, &[&format!("events.1.by={by}")]));
    assert_eq!([told.figure("ledger/redone"), told.figure("ledger/failure_loss")], [100.0, 0.0]);
    assert!(untold.figure("ledger/redone") == 0.0 && untold.figure("ledger/failure_loss") >= 100.0);
}
