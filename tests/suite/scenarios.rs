//! What the comments of the shipped scenarios promise, beyond their own `[expect]`.

use crate::harness::{Sandbox, project_file, run_shipped};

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
