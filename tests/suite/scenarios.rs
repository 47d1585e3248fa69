//! What the comments of the shipped scenarios promise, beyond their own `[expect]`.

use crate::harness::{Sandbox, project_file, run, run_shipped};
use std::collections::BTreeSet;

#[test]
fn yarn_2069_reaches_its_three_end_states_through_heartbeats() {
    let held = |policy: &str| {
        let running = run_shipped("yarn-2069", &["--policy", policy]).rows_where("containers", "outcome", "running");
        ["V", "W", "X", "Y", "Z"].map(|user| 4 * running.iter().filter(|row| row.text("user") == user).count())
    };
    assert_eq!(held("target-user-limit"), [8, 8, 8, 24, 4]);
    assert_eq!(held("heaviest-user"), [8, 16, 16, 8, 4]);
    assert_eq!(held("user-balanced"), [12, 12, 12, 12, 4]);
}

#[test]
fn before_yarn_2022_the_newest_am_dies_and_starts_again() {
    let run = run_shipped("yarn-2022", &["--variant", "am-blind"]);
    assert_eq!(run.figure("am_preemptions"), 1.0);
    let attempts: Vec<f64> =
        run.rows("apps").iter().filter(|app| app.text("app") == "batch-2").map(|app| app.number("attempts")).collect();
    assert_eq!(attempts, [2.0]);
    assert_eq!(run.figure("apps_finished"), 4.0);
}

#[test]
fn three_answers_to_a_warning_run_side_by_side() {
    let run = run_shipped("two-queues", &[]);
    let count = |app: &str, outcome: &str| {
        run.rows_where("preemptions", "app", app).iter().filter(|row| row.text("outcome") == outcome).count()
    };
    assert!(count("stubborn", "killed") > 0 && count("stubborn", "released") == 0);
    assert!(count("yielding", "released") > 0 && count("saving", "released") > 0);
    assert_eq!(count("saving", "killed"), 0);
}

#[test]
fn a_warning_that_is_withdrawn_spares_its_container() {
    assert_eq!(run_shipped("yarn-45-spared", &[]).rows_where("preemptions", "outcome", "spared").len(), 10);
}

#[test]
fn the_summary_names_the_dead_zone() {
    let ran = Sandbox::new().yarnsim(&["run", &project_file("scenarios/dead-zone.toml")]);
    assert!(ran.stdout.contains("max_ignored_over_capacity"), "{}", ran.stdout);
}

#[test]
fn a_broken_expectation_is_exit_status_1_and_the_output_is_kept() {
    let sandbox = Sandbox::new();
    let ran = sandbox.yarnsim(&["run", &project_file("scenarios/yarn-2022.toml"), "--policy", "am-blind"]);
    ran.assert_fails(1, &["am_preemptions"]);
    assert!(sandbox.path("out/yarn-2022/manifest.json").exists());
}

#[test]
fn the_summary_names_a_container_that_is_over_the_budget() {
    let notes = run_shipped("large-container", &[]).summary["notes"].to_string();
    assert!(notes.contains("larger than the 4096 MB that a round may take"), "{notes}");
}

#[test]
fn selectors_for_a_reservation_kill_on_one_node_and_the_ordinary_one_on_many() {
    let nodes = |name: &str| {
        let kills = run_shipped(name, &[]).rows_where("preemptions", "outcome", "killed");
        kills.iter().map(|kill| kill.text("node").to_owned()).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(["yarn-4390", "yarn-5864", "scattered-kills"].map(nodes), [1, 1, 8]);
}

#[test]
fn a_user_of_twice_the_weight_holds_twice_as_much() {
    let run = run_shipped("user-weights", &[]);
    assert_eq!(["ann", "bob"].map(|user| run.rows_where("containers", "user", user).len()), [41, 21]);
}

#[test]
fn a_lifetime_ends_at_the_very_second() {
    let failed = run_shipped("lifetimes", &[]).rows_where("apps", "state", "failed");
    assert_eq!(failed.iter().map(|app| app.number("finish_s")).collect::<Vec<_>>(), [120.0, 300.0]);
}

#[test]
fn a_stall_that_a_lifetime_will_end_is_no_deadlock() {
    // The first AM leaves no room for its own task, nor for the second AM.
    let scenario = r#"
        stall_after = "10m"
        nodes = [{ memory = "8G" }]
        apps = [
            { am = { memory = "8G" }, lifetime = "3h", stages = [{ duration = "1m" }] },
            { submit = "1m", stages = [{ duration = "1m" }] },
        ]
    "#;
    let ended = run(scenario, &[]);
    assert_eq!((ended.summary["verdict"].as_str(), ended.figure("apps_finished")), (Some("finished"), 1.0));
    assert_eq!(run(scenario, &["apps.0.lifetime=null"]).summary["verdict"], "deadlock");
}

#[test]
fn labelled_maps_do_not_wait_for_their_blocks() {
    // Delay scheduling would pass over the one gpu node 20 times before it gave up on a block's own nodes.
    let scenario = r#"
        nodes = [{ count = 19 }, { memory = "8G", label = "gpu" }]
        queues.root.labels.gpu.capacity = 100
        queues.default = { capacity = 100, labels.gpu.capacity = 100 }
        apps = [{ kind = "mapreduce", am = "unmanaged", stages = [{ label = "gpu", duration = "1m" }] }]
    "#;
    let run = run(scenario, &[]);
    assert_eq!(run.rows("containers")[0].text("node"), "node-19");
    assert!(run.figure("wait_mean_s") < 3.0 && run.figure("node_local_fraction") == 0.0);
}

#[test]
fn a_trace_gives_arrivals_and_work_but_not_start_times() {
    let sandbox = || {
        let sandbox = Sandbox::with("jobs.tsv", "job0\t0\t0\t1000\t0\t0\njob1\t1\t1\t1000\t0\t0\n");
        sandbox.write("s.toml", "nodes = [{ count = 10 }]\nworkloads = [{ path = 'jobs.tsv' }]");
        sandbox
    };
    let second_job = |options: &[&str]| {
        let apps = sandbox().run("s.toml", options).rows("apps");
        let app = apps.iter().find(|app| app.text("app").ends_with("job1")).unwrap();
        (app.number("submit_s"), app.number("am_start_s"))
    };
    let (at_once, in_turn) = (second_job(&[]), second_job(&["--set", "scheduler.max_parallel_apps=1"]));
    assert_eq!((at_once.0, in_turn.0), (1.0, 1.0));
    assert!(in_turn.1 > at_once.1 + 5.0, "{at_once:?} {in_turn:?}");
}
