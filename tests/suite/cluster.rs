//! The simulation against the records of a running cluster, in the way of `scripts/cluster/compare.py`.

use crate::harness::{Sandbox, files_in, project_file};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::path::Path;

const SEEDS: u32 = 15;

type Row = BTreeMap<String, String>;

#[derive(Default)]
struct Outcome {
    job_times: BTreeMap<String, f64>,
    gb_s: f64,
    kills: f64,
}

fn rows(path: &Path) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

/// A record and a run's folder differ only in the names of a job's two times.
fn read(folder: &Path, [submitted, ended]: [&str; 2]) -> Outcome {
    let between = |row: &Row, from: &str, to: &str| row[to].parse::<f64>().unwrap() - row[from].parse::<f64>().unwrap();
    let job_time = |app: &Row| (app["app"].clone(), between(app, submitted, ended));
    let gb_s = |row: &Row| between(row, "allocated_s", "ended_s") * row["memory_mb"].parse::<f64>().unwrap() / 1024.0;
    let containers = rows(&folder.join("containers.csv"));
    Outcome {
        job_times: rows(&folder.join("apps.csv")).iter().map(job_time).collect(),
        gb_s: containers.iter().map(gb_s).sum(),
        kills: containers.iter().filter(|row| row["outcome"] == "preempted").count() as f64,
    }
}

fn simulate(scenario: &Path, seed: u32) -> Outcome {
    let machine = std::fs::read(project_file("tests/cluster/machine.json")).unwrap();
    let (machine, seed): (Vec<String>, _) = (serde_json::from_slice(&machine).unwrap(), seed.to_string());
    let options = machine.iter().flat_map(|setting| ["--set", setting]).chain(["--seed", &seed]).collect_vec();
    let run = Sandbox::new().run(scenario.to_str().unwrap(), &options);
    read(&run.sandbox.path("out"), ["submit_s", "finish_s"])
}

fn mean(outcomes: &[Outcome], figure: impl Fn(&Outcome) -> f64) -> f64 {
    outcomes.iter().map(figure).sum::<f64>() / outcomes.len() as f64
}

fn percentile(values: impl IntoIterator<Item = f64>, fraction: f64) -> f64 {
    let values = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    values[(fraction * values.len() as f64).ceil() as usize - 1]
}

#[test]
fn the_simulation_is_close_to_the_running_cluster() {
    let records = files_in(project_file("tests/cluster")).into_iter().filter(|file| file.ends_with("apps.csv"));
    let by_scenario =
        records.map(|file| (file.ancestors().nth(2).unwrap().join("scenario.toml"), file)).into_group_map();
    assert!(by_scenario.len() >= 12);
    let (mut errors, mut held_out, mut gb_s, mut kills) = (Vec::new(), Vec::new(), [0.0; 2], [0.0; 2]);
    for (scenario, records) in &by_scenario {
        let real =
            records.iter().map(|file| read(file.parent().unwrap(), ["submitted_s", "unregistered_s"])).collect_vec();
        let simulated = (1..=SEEDS).map(|seed| simulate(scenario, seed)).collect_vec();
        for job in real[0].job_times.keys() {
            let time = percentile(simulated.iter().map(|run| run.job_times[job]), 0.5);
            let error = (time / mean(&real, |run| run.job_times[job]) - 1.0).abs();
            errors.push(error);
            held_out.extend(
                scenario
                    .parent()
                    .unwrap()
                    .file_name()
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .starts_with("held-out")
                    .then_some(error),
            );
        }
        for (side, outcomes) in [real, simulated].iter().enumerate() {
            gb_s[side] += mean(outcomes, |run| run.gb_s);
            kills[side] += mean(outcomes, |run| run.kills);
        }
    }
    assert!(percentile(errors.clone(), 0.5) <= 0.05 && percentile(errors.clone(), 0.9) <= 0.15, "{errors:?}");
    assert!(percentile(held_out.clone(), 0.5) <= 0.05 && percentile(held_out.clone(), 0.9) <= 0.15, "{held_out:?}");
    assert!((gb_s[1] / gb_s[0] - 1.0).abs() <= 0.05, "GB-s: {gb_s:?}");
    assert!((kills[1] / kills[0] - 1.0).abs() <= 0.15, "kills: {kills:?}");
}
