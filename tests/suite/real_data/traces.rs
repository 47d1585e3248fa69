//! Every real job trace, from `init --trace` to a verdict with no edit.

use super::data_file;
use crate::harness::{Sandbox, assert_near, files_in};
use serde_json::{Deserializer, Value};

/// An unoptimised build leaves out the traces that are larger; `cargo test --release` runs them all.
const MAX_TASKS: f64 = if cfg!(debug_assertions) { 60_000.0 } else { f64::MAX };

/// The GB-seconds of the tasks in SLS's form, each rounded up to whole minimum allocations.
fn work(sls: &str, minimum_mb: f64) -> f64 {
    let jobs = Deserializer::from_str(sls).into_iter::<Value>().map(Result::unwrap);
    let work = |task: &Value| {
        let megabytes = (task["container.memory-mb"].as_f64().unwrap() / minimum_mb).ceil().max(1.0) * minimum_mb;
        let number = |key: &str| task[key].as_f64().unwrap();
        number("count") * (number("container.end.ms") - number("container.start.ms")) * megabytes / 1_024_000.0
    };
    jobs.map(|job| job["job.tasks"].as_array().into_iter().flatten().map(work).sum::<f64>()).sum()
}

#[test]
#[ignore = "needs outside data"]
fn every_trace_finishes_on_the_scenario_that_init_writes_for_it() {
    let no_jobs = ["LICENSE", "nodes", "machine_meta", "node_list", "scheduler-", "philly"];
    let mut replayed = 0;
    for path in files_in(data_file("data/traces")) {
        let (trace, name) = (path.to_str().unwrap(), path.file_name().unwrap().to_str().unwrap());
        if no_jobs.iter().any(|word| name.contains(word)) {
            continue;
        }
        let sandbox = Sandbox::new();
        let info = sandbox.yarnsim(&["trace", "info", trace, "--json"]).json();
        if info["tasks"].as_f64().unwrap() > MAX_TASKS {
            continue;
        }
        let scenario = sandbox.yarnsim(&["init", "--trace", trace]).stdout;
        let minimum_mb = if scenario.contains("minimum_allocation = { memory = \"256M\"") { 256.0 } else { 1024.0 };
        let expected = work(&sandbox.yarnsim(&["trace", "convert", trace, "--to", "sls"]).stdout, minimum_mb);
        sandbox.write("s.toml", scenario);
        let run = sandbox.run("s.toml", &["--summary-only"]);
        assert_eq!(
            (&run.summary["verdict"], &run.summary["apps_finished"]),
            (&"finished".into(), &info["jobs"]),
            "{name}"
        );
        if info["format"] == "yarn-apps" {
            let queues = run.summary["queues"].as_object().unwrap();
            let leaves = queues.iter().filter(|(path, _)| *path != "root");
            let recorded = info["gb_seconds"].as_f64().unwrap();
            assert_near(leaves.map(|(_, queue)| queue["used_gb_s"].as_f64().unwrap()).sum(), recorded, 0.05 * recorded);
        } else if info["kinds"]["service"].is_null() {
            // SLS's form gives a task of no length a millisecond.
            assert_near(run.figure("ledger/useful"), expected, 0.001 + expected * 1e-6);
        } else {
            // A service lasts a fixed time, which includes starting its replicas.
            assert!((0.9 * expected..expected).contains(&run.figure("ledger/useful")), "{name}");
        }
        replayed += 1;
    }
    assert!(replayed >= 18, "only {replayed} traces were replayed");
}

#[test]
#[ignore = "needs outside data"]
fn each_application_of_a_real_cluster_takes_its_recorded_time_and_memory_seconds_when_alone() {
    for experiment in ["preemption-off", "preemption-on", "preemption-on-again"] {
        let text = std::fs::read_to_string(data_file(&format!("cluster/{experiment}/history/apps.json"))).unwrap();
        let answer: Value = serde_json::from_str(&text).unwrap();
        for app in answer["apps"]["app"].as_array().unwrap() {
            let sandbox = Sandbox::with("app.json", app.to_string());
            sandbox.write("s.toml", sandbox.yarnsim(&["init", "--trace", "app.json"]).stdout);
            let run = sandbox.run("s.toml", &[]);
            let number = |key: &str| app[key].as_f64().unwrap();
            let seconds = (number("finishedTime") - number("launchTime")) / 1000.0;
            let gb_seconds = (number("memorySeconds") - number("preemptedMemorySeconds")) / 1024.0;
            let queue = app["queue"].as_str().unwrap();
            assert_near(run.rows("apps")[0].number("finish_s"), seconds, 0.05 * seconds);
            assert_near(run.figure(&format!("queues/{queue}/used_gb_s")), gb_seconds, 0.05 * gb_seconds);
        }
    }
}
