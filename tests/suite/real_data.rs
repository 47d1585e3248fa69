//! Checks on data that is not ours to ship. `YARNSIM_TEST_DATA` names its folder.

mod autoscaling;
mod configurations;
mod histories;
mod sls;
mod traces;
mod vendors;

use crate::decide::decide;
use crate::harness::{POLICIES, assert_near, project_file, run_shipped};
use serde_json::Value;

fn data_file(path: &str) -> String {
    format!("{}/{path}", std::env::var("YARNSIM_TEST_DATA").unwrap_or_else(|_| project_file("../shared")))
}

#[test]
#[ignore = "needs outside data"]
fn hadoops_preemption_rounds_are_reproduced() {
    let text = std::fs::read_to_string(data_file("yarn/capacity-vectors.json")).unwrap();
    let mut cases: Vec<Value> = serde_json::from_str(&text).unwrap();
    cases.retain(|case| case["kind"] == "preemption_round");
    assert_eq!(cases.len(), 54);
    for case in &cases {
        let decided = decide(case, "hadoop");
        for (table, expected) in case["expect"].as_object().unwrap() {
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&decided[table][key], value, "{}: {table} of {key}", case["name"]);
            }
        }
    }
}

#[test]
#[ignore = "needs outside data"]
fn the_facebook_day_runs_to_its_end_under_every_policy() {
    let trace = data_file("data/traces/swim/FB-2009_samples_24_times_1hr_0.tsv");
    let runs = POLICIES.map(|policy| {
        let files: &[&str] = if policy == POLICIES[0] { &[] } else { &["--summary-only"] };
        run_shipped("facebook-day", &[&["--trace", &trace, "--policy", policy], files].concat())
    });
    for (run, policy) in runs.iter().zip(POLICIES) {
        assert_eq!(run.figure("apps_finished"), 5894.0, "{policy}");
        assert_eq!(run.figure("ledger/useful"), runs[0].figure("ledger/useful"), "{policy}");
        let classes = run.summary["ledger"].as_object().unwrap().values();
        let booked: f64 = classes.map(|class| class.as_f64().unwrap()).sum();
        assert_near(booked, 48.0 * 16.0 * run.figure("end_time_s"), 0.01);
    }
    assert!(runs[0].figure("containers_preempted") >= 1000.0);
    let maps = runs[0].rows_where("containers", "stage", "map");
    assert_eq!(maps.iter().filter(|map| map.text("outcome") == "finished").count(), 406_005);
}

#[test]
#[ignore = "needs outside data"]
fn the_facebook_day_runs_to_its_end_under_the_fair_scheduler_and_repeats() {
    let trace = data_file("data/traces/swim/FB-2009_samples_24_times_1hr_0.tsv");
    let run = run_shipped("fair-facebook-day", &["--trace", &trace]);
    assert_eq!(run.figure("apps_finished"), 5894.0);
    assert!(run.figure("containers_preempted") >= 1000.0);
    let maps = run.rows_where("containers", "stage", "map");
    assert_eq!(maps.iter().filter(|map| map.text("outcome") == "finished").count(), 406_005);
    let again = run_shipped("fair-facebook-day", &["--trace", &trace, "--every-heartbeat"]);
    assert!(run.sandbox.contents("out") == again.sandbox.contents("out"));
}
