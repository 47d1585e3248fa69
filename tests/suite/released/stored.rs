//! The files that yarnsim 0.1.0 wrote. Each test has its own copy, in another folder than they were written in.

use super::RELEASE;
use crate::check::{assert_says, read};
use crate::compare::{succeed, table, typed};
use crate::harness::{Sandbox, project_file};
use serde_json::Value;

const SWEEP: &str = "sweep study.toml --vary policy=hadoop,none --seeds 2";

fn study() -> Sandbox {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .command("cp")
            .args(["-R", &project_file(&format!("{RELEASE}/study/.")), "."])
            .status()
            .unwrap()
            .success()
    );
    sandbox
}

fn json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&read(sandbox, name)).unwrap()
}

/// Today's table may have more columns.
#[track_caller]
fn assert_has_the_stored_cells(sandbox: &Sandbox, today: &str, stored: &str) {
    let (today, rows) = (table(sandbox, today), table(sandbox, stored));
    assert!(!rows.is_empty() && today.len() == rows.len(), "{stored}");
    for (today, row) in today.iter().zip(&rows) {
        for (column, cell) in row {
            assert_eq!(today.get(column), Some(cell), "{column} of {stored}");
        }
    }
}

#[test]
fn a_run_is_repeated_from_its_manifest_and_replaced_in_its_folder() {
    let sandbox = study();
    let ran = succeed(&sandbox, "run out/run/manifest.json --out again");
    assert!(!ran.stderr.contains("can no longer be read"), "{}", ran.stderr);
    for name in ["summary", "apps", "containers", "preemptions", "queues", "users"] {
        assert_has_the_stored_cells(&sandbox, &format!("again/{name}.csv"), &format!("out/run/{name}.csv"));
    }
    succeed(&sandbox, "run study.toml --out out/run");
    assert_eq!(json(&sandbox, "out/run/manifest.json")["yarnsim_version"], env!("CARGO_PKG_VERSION"));
    assert!(!sandbox.path("out/run/snapshot.json").exists());
}

/// 0.1.0 dealt out the jobs of a queue that the scenario lacks, and today that has to be asked for.
#[test]
fn a_run_whose_trace_names_an_unknown_queue_is_repeated() {
    let sandbox = Sandbox::with("jobs.csv", "app,submit,queue,duration\njob,0,retired,10\n");
    sandbox.write("s.toml", "nodes = [{}]\nworkloads = [{ path = 'jobs.csv', queue_map.retired = 'default' }]");
    succeed(&sandbox, "run s.toml --out out");
    let mut manifest = sandbox.manifest();
    manifest["scenario"]["workloads"][0].as_object_mut().unwrap().remove("queue_map");
    sandbox.write("out/manifest.json", manifest.to_string());
    typed(&sandbox, "run out --out again").assert_fails(2, &["retired"]);
    manifest["yarnsim_version"] = "0.1.0".into();
    sandbox.write("out/manifest.json", manifest.to_string());
    assert_eq!(typed(&sandbox, "run out --out again --json").json()["apps_finished"], 1);
}

#[test]
fn why_explains_a_run() {
    let sandbox = study();
    let killed = &table(&sandbox, "out/run/preemptions.csv")[0]["container"];
    for subject in ["", " --app report", " --queue prod", &format!(" --container {killed}")] {
        let answer = typed(&sandbox, &format!("why out/run --json{subject}")).json();
        assert_eq!(answer["repeats_the_run"], true, "{subject}");
    }
}

#[test]
fn a_baseline_opens_and_says_how_to_refresh_it() {
    let (sandbox, check) = (study(), "check . --baseline baseline.txt");
    std::fs::remove_file(sandbox.path("alone.toml")).unwrap();
    for name in ["decided.json", "converted.json"] {
        std::fs::remove_file(sandbox.path("out").join(name)).unwrap();
    }
    let ran = typed(&sandbox, &format!("{check} --set timing.node_heartbeat_jitter=0"));
    assert_says(&ran, 0, &["baseline figures", "1 passed, 0 failed\n"]);

    let moved = format!("{check} --set timing.launch=5s");
    let ran = typed(&sandbox, &moved);
    ran.assert_fails(1, &["yarnsim 0.1.0 wrote the baseline", "--update-baseline"]);
    assert!(!ran.stdout.contains("an entry for it"), "{}", ran.stdout);
    succeed(&sandbox, &format!("{moved} --update-baseline"));
    succeed(&sandbox, &moved);
}

#[test]
fn a_finished_sweep_and_its_shards_give_their_own_comparison() {
    let sandbox = study();
    let (before, printed) = (sandbox.contents("out"), read(&sandbox, "out/finished.txt"));
    let ran = succeed(&sandbox, &format!("{SWEEP} --out out/finished"));
    assert!(ran.stdout == printed && ran.stderr.contains("results of yarnsim 0.1.0"), "{}{}", ran.stdout, ran.stderr);
    for (folders, out) in [("out/finished", "whole"), ("out/shard-0 out/shard-1", "joined")] {
        assert_eq!(succeed(&sandbox, &format!("merge {folders} --out {out}")).stdout, printed);
        for name in ["runs.csv", "comparison.csv"] {
            assert_has_the_stored_cells(&sandbox, &format!("{out}/{name}"), &format!("out/finished/{name}"));
        }
        assert!(read(&sandbox, &format!("{out}/report.html")).contains("Simulated by yarnsim 0.1.0"));
    }
    let more_seeds = SWEEP.replace("--seeds 2", "--seeds 3");
    typed(&sandbox, &format!("{more_seeds} --out out/finished")).assert_fails(2, &["run by yarnsim 0.1.0"]);
    succeed(&sandbox, &format!("{SWEEP} --shard 1/2 --out new"));
    typed(&sandbox, "merge out/shard-0 new --out mixed").assert_fails(2, &["new is from another sweep"]);
    assert!(sandbox.contents("out") == before);

    succeed(&sandbox, &format!("{SWEEP} --out out/finished --fresh"));
    assert_eq!(json(&sandbox, "out/finished/sweep.json")["yarnsim_version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_half_finished_sweep_is_not_mixed_with_new_runs_and_stays_readable() {
    let sandbox = study();
    let before = sandbox.contents("out");
    let sweep = "sweep alone.toml --set apps.0.every=1m --vary apps.0.count=2,5000000 --seeds 2 --out out/unfinished";
    let words = ["yarnsim 0.1.0", "2 of 4 runs cannot be mixed", "`yarnsim merge out/unfinished --partial --out DIR`"];
    typed(&sandbox, sweep).assert_fails(2, &words);
    succeed(&sandbox, "merge out/unfinished --partial --out read");
    let runs = table(&sandbox, "read/runs.csv");
    let cells: Vec<_> = runs.iter().map(|run| [&run["apps.0.count"], &run["seed"], &run["apps_finished"]]).collect();
    assert_eq!(cells, [["2", "1", "2"], ["2", "2", "2"]]);
    assert!(sandbox.contents("out") == before);
}

#[test]
fn a_snapshot_gives_the_same_decision() {
    let sandbox = study();
    let (today, stored) =
        (typed(&sandbox, "decide out/run/snapshot.json --json").json(), json(&sandbox, "out/decided.json"));
    assert!(stored["marked_by_app"].as_object().unwrap().values().any(|marked| marked != 0));
    for (key, value) in stored.as_object().unwrap() {
        assert_eq!(today[key], *value, "{key}");
    }
}

#[test]
fn a_recording_agrees_to_its_end() {
    let sandbox = study();
    assert_says(&typed(&sandbox, "lockstep out/study.jsonl.gz"), 0, &["1 of 1 agree from start to end; 1 have kills"]);
}

#[test]
fn a_converted_trace_holds_the_same_work() {
    let sandbox = study();
    for trace in ["out/converted.csv", "out/converted.json"] {
        let facts = typed(&sandbox, &format!("trace info {trace} --json")).json();
        assert_eq!((&facts["jobs"], &facts["tasks"]), (&2.into(), &6.into()), "{facts:#}");
        let summary = typed(&sandbox, &format!("run study.toml --trace {trace} --json")).json();
        assert_eq!(summary["queues"]["root.prod"]["apps_finished"], 2);
    }
}

/// 0.1.0 had a MapReduce AM of 1 GB, which left room for a map here, and ignored the labels of Spark's stages.
#[test]
fn an_old_run_keeps_the_defaults_of_its_ams() {
    let stage = |label| serde_json::json!({"duration": 9, "label": label});
    let scenario = serde_json::json!({
        "nodes": [{"memory": "2G"}, {"label": "gpu"}],
        "apps": [
            {"kind": "mapreduce", "stages": [{"duration": 9}]},
            {"kind": "spark", "submit": "5m", "spark": {"executor": {"memory": "1G"}}, "stages": [stage("gpu"), stage("")]},
        ],
    });
    let manifest = serde_json::json!({
        "format_version": 1, "yarnsim_version": "0.1.0", "name": "old", "seed": 1, "inputs": [], "scenario": scenario,
    });
    let run = Sandbox::with("manifest.json", manifest.to_string()).run("manifest.json", &[]);
    assert_eq!(run.figure("apps_finished"), 2.0);
}
