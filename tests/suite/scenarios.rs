//! What the comments of the shipped scenarios promise, beyond their own `[expect]`.

use crate::harness::{Run, Sandbox, assert_near, project_file, run_shipped};

/// A shipped scenario with changes, which may break its expectations.
fn vary(name: &str, options: &[&str]) -> Run {
    let text = std::fs::read_to_string(project_file(&format!("scenarios/{name}.toml"))).unwrap();
    Sandbox::with("varied.toml", text.split("\n[expect]").next().unwrap()).run("varied.toml", options)
}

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
    let run = vary("yarn-2022", &["--policy", "am-blind"]);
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
fn saving_for_a_warning_that_is_withdrawn_costs_something() {
    assert_eq!(run_shipped("yarn-45-spared", &[]).rows_where("preemptions", "outcome", "spared").len(), 10);
    let run = vary("yarn-45-spared", &["--set", "apps.1.on_preempt=checkpoint"]);
    // Ten tasks of 1 GB each save for 5 s, restore for 3 s and launch again for 1 s.
    assert_near(run.figure("wasted_work_gb_s"), 90.0, 1e-9);
}

#[test]
fn the_summary_names_the_dead_zone() {
    let ran = Sandbox::new().yarnsim(&["run", &project_file("scenarios/dead-zone.toml")]);
    assert!(ran.stdout.contains("max_ignored_over_capacity"), "{}", ran.stdout);
    assert_eq!(vary("dead-zone", &["--set", "preemption.max_ignored_over_capacity=0"]).figure("apps_finished"), 1.0);
}

#[test]
fn the_suggested_settings_change_what_they_say() {
    let allocated = |name: &str, set: &str| vary(name, &["--set", set]).figure("containers_allocated");
    assert_eq!(allocated("user-limit-factor", "queues.large.user_limit_factor=2"), 100.0);
    assert_eq!(allocated("vcores-ignored", "scheduler.calculator=dominant"), 2.0);
}

#[test]
fn a_broken_expectation_is_exit_status_1_and_the_output_is_kept() {
    let sandbox = Sandbox::new();
    let ran = sandbox.yarnsim(&["run", &project_file("scenarios/yarn-2022.toml"), "--policy", "am-blind"]);
    ran.assert_fails(1, &["am_preemptions"]);
    assert!(sandbox.path("out/yarn-2022/manifest.json").exists());
}
