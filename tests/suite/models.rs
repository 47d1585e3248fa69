//! The shipped workload models, as a fresh clone uses them.

use crate::harness::{Sandbox, assert_near, project_file, run};

#[test]
fn each_model_finishes_in_the_scenario_that_init_writes() {
    for (name, jobs) in [("facebook-2009", 40), ("mixed", 100), ("gangs", 200)] {
        let sandbox = Sandbox::new();
        let written = sandbox.yarnsim(&["init", "--trace", &project_file(&format!("workloads/{name}.toml"))]);
        sandbox.write("s.toml", written.stdout);
        let run = sandbox.run("s.toml", &["--set", &format!("workloads.0.max_jobs={jobs}"), "--summary-only"]);
        assert_eq!(run.figure("apps_finished"), f64::from(jobs), "{name}");
    }
}

#[test]
fn load_draws_more_jobs_for_a_larger_cluster() {
    let model = "model = 1\nlength = '1h'\narrivals.per_hour = 200\n\
        classes = [{ unmanaged = true, stages = [{ duration = '6m' }] }]";
    let sandbox = Sandbox::with("model.toml", model);
    for nodes in [4, 16] {
        let path = serde_json::json!(sandbox.path("model.toml"));
        let scenario =
            format!("nodes = [{{ count = {nodes}, memory = '8G' }}]\nworkloads = [{{ path = {path}, load = 0.5 }}]");
        let apps = run(&scenario, &[]).rows("apps");
        let submits = || apps.iter().map(|app| app.number("submit_s"));
        let span = submits().fold(0.0, f64::max) - submits().fold(f64::MAX, f64::min);
        let load = apps.len() as f64 * 360.0 / span / f64::from(nodes * 8);
        assert!((load - 0.5).abs() < 1e-3 && (2400.0..5400.0).contains(&span), "{load} over {span} s");
    }
}

#[test]
fn generate_multiplies_the_rate_and_stops_at_max_jobs() {
    let model = "model = 1\nlength = '1h'\narrivals.per_hour = 100\nclasses = [{ stages = [{ duration = '1m' }] }]";
    let sandbox = Sandbox::with("model.toml", model);
    let generate = |options: &[&str]| sandbox.yarnsim(&[&["trace", "generate", "model.toml"], options].concat()).stdout;
    let (all, first) = (generate(&["--rate", "25"]), generate(&["--rate", "25", "--max-jobs", "7"]));
    // Three standard deviations of a Poisson count.
    assert_near((all.lines().count() - 1) as f64, 2500.0, 150.0);
    assert!(first.lines().eq(all.lines().take(1 + 7)));
}
