//! `yarnsim run DIR/manifest.json`

use crate::compare::{CONTENDED, succeed, typed};
use crate::harness::{Ran, Sandbox};
use serde_json::{Value, json};
use std::fs;

const TRACE: &str = "job0\t0\t0\t300000000\t1000\t1000\njob1\t20\t20\t900000000\t50000000\t1000\n";
const NODES: &str = r#"{"rack": "r", "nodes": [{"node": "a", "memory": 16384, "vcores": 8}, {"node": "b"}]}"#;

/// With every kind of input, and a run of them all in `first`.
fn after_a_run() -> Sandbox {
    let more = "[[workloads]]\npath = 'absent.tsv'\nqueues = { prod = 1, adhoc = 1 }\n[variants.late]\nset = 'apps.1.submit=1m'";
    let sandbox = Sandbox::with("s.toml", format!("{CONTENDED}{more}"));
    sandbox.write("plain.toml", CONTENDED);
    sandbox.write("jobs.tsv", TRACE);
    sandbox.write("nodes.json", NODES);
    succeed(&sandbox, "export plain.toml --set queues.prod.user_limit_factor=2 --out etc");
    succeed(
        &sandbox,
        "run s.toml --out first --conf etc --trace jobs.tsv --trace nodes.json --variant late --seed 5 \
         --policy user-balanced --set timing.launch=2s --snapshot-at 70s",
    );
    sandbox
}

fn tells_of_a_change(ran: &Ran) -> bool {
    ran.stderr.contains("has changed") || ran.stderr.contains("can no longer be read")
}

fn edit_manifest(sandbox: &Sandbox, key: &str, value: Value) {
    let mut manifest: Value = serde_json::from_slice(&fs::read(sandbox.path("first/manifest.json")).unwrap()).unwrap();
    manifest[key] = value;
    sandbox.write("edited.json", format!("\u{feff}{manifest:#}").replace('\n', "\r\n"));
}

#[test]
fn every_file_is_repeated_from_any_folder() {
    let (sandbox, elsewhere) = (after_a_run(), Sandbox::new());
    let ran = elsewhere.yarnsim(&["run", sandbox.path("first/manifest.json").to_str().unwrap()]);
    assert_eq!((ran.status, tells_of_a_change(&ran)), (0, false), "{}", ran.stderr);
    assert!(sandbox.path("first/snapshot.json").exists());
    assert!(elsewhere.contents("out/s-late") == sandbox.contents("first"));
    let other = typed(&sandbox, "run first --policy none --json").json();
    assert_eq!((&other["containers_preempted"], &other["apps_finished"]), (&json!(0), &json!(4)));
}

#[test]
fn changed_settings_are_named_and_do_not_change_the_repeat() {
    let sandbox = after_a_run();
    sandbox.write("s.toml", "");
    sandbox.write("etc/capacity-scheduler.xml", "");
    fs::remove_file(sandbox.path("nodes.json")).unwrap();
    let words = ["s.toml has changed", "capacity-scheduler.xml has changed", "nodes.json, an input of the run, can no"];
    typed(&sandbox, "run first/manifest.json --out second").assert_fails(0, &words);
    assert!(sandbox.contents("second") == sandbox.contents("first"));
}

#[test]
fn a_changed_trace_is_refused_and_a_moved_one_can_be_named() {
    let sandbox = after_a_run();
    for text in [&TRACE.replace("20\t20", "30\t30"), "no trace"] {
        sandbox.write("jobs.tsv", text);
        typed(&sandbox, "run first --out second").assert_fails(2, &["jobs.tsv has changed"]);
    }
    fs::remove_file(sandbox.path("jobs.tsv")).unwrap();
    typed(&sandbox, "run first --out second")
        .assert_fails(2, &["jobs.tsv, an input of the run, can no longer be read"]);
    sandbox.write("moved.tsv", TRACE);
    assert!(!tells_of_a_change(&succeed(&sandbox, "run first --out second --trace moved.tsv")));
    let containers = |dir: &str| fs::read(sandbox.path(dir).join("containers.csv")).unwrap();
    assert!(containers("second") == containers("first"));
}

#[test]
fn a_manifest_is_not_trusted_blindly() {
    let sandbox = after_a_run();
    for (key, value, status, words) in [
        ("format_version", json!(2), 2, "format_version is 2"),
        ("name", json!("../up"), 2, "not that of a scenario"),
        ("inputs", json!(3), 2, "not the manifest of a run"),
        ("engine", json!("touch ran"), 2, "--allow-exec"),
        ("scenario", json!({"preemption": {"policy": "exec:touch ran"}}), 2, "--allow-exec"),
        ("yarnsim_version", json!("0.0.1"), 0, "yarnsim 0.0.1 made the run"),
    ] {
        edit_manifest(&sandbox, key, value);
        typed(&sandbox, "run edited.json").assert_fails(status, &[words]);
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_run_that_was_moved_with_its_inputs_is_repeated() {
    let (sandbox, elsewhere) = (after_a_run(), Sandbox::new());
    fs::create_dir(elsewhere.path("kept")).unwrap();
    for name in ["first", "etc", "s.toml", "jobs.tsv", "nodes.json"] {
        fs::rename(sandbox.path(name), elsewhere.path("kept").join(name)).unwrap();
    }
    assert!(!tells_of_a_change(&succeed(&elsewhere, "run kept/first --out second")));
    let containers = |dir: &str| fs::read(elsewhere.path(dir).join("containers.csv")).unwrap();
    assert!(containers("second") == containers("kept/first"));
    elsewhere.write("kept/jobs.tsv", TRACE.replace("20\t20", "30\t30"));
    typed(&elsewhere, "run kept/first --out third").assert_fails(2, &["jobs.tsv, an input of the run, can no longer"]);
}
