//! Real clusters' configuration files, against what `data/SOURCES.md` says of each.

use super::data_file;
use crate::conf::run_starter;
use crate::harness::{Sandbox, assert_near, files_in};
use crate::verdicts::hadoops_refusal;
use serde_json::Value;

/// The files that an older release started with, and a part of the line that the complaint has to name.
const OF_OLDER_RELEASES: [(&str, &str); 4] = [
    ("capacity/ddimatos-nested-acls.xml", "root.Applications.ordering-policy"),
    ("capacity/skmathew-ambari-hdp22.xml", "root.accessible-node-labels.default."),
    ("capacity/zhengxle.xml", "root.ordering-policy"),
    ("fair/alayton-cloudera.xml", "<rule name=\"default\"/>"),
];

/// The file, a part of our complaint, and a part of Hadoop 3.4.1's.
const REFUSED: [(&str, &str, &str); 5] = [
    ("capacity/ddimatos-nested-acls.xml", "root.Applications.ordering_policy", "ordering policy=fifo"),
    ("capacity/redbad-emr-labels-fragment.xml", "root.queues` is missing", "missing child queue names for root"),
    ("capacity/skmathew-ambari-hdp22.xml", "for label default add up to 0", "for label=default"),
    ("capacity/zhengxle.xml", "root.ordering_policy", "ordering policy=fair"),
    ("fair/alayton-cloudera.xml", "never reached", "can never be reached"),
];

/// By their paths below `configs`.
fn files() -> Vec<String> {
    let names = |folder: &str| {
        let files = files_in(data_file(&format!("data/configs/{folder}")));
        files.iter().map(|file| format!("{folder}/{}", file.file_name().unwrap().display())).collect::<Vec<_>>()
    };
    ["capacity", "fair", "yarn-site", "scheduler-conf-json"].into_iter().flat_map(names).collect()
}

fn path(file: &str) -> String {
    data_file(&format!("data/configs/{file}"))
}

fn refusal(file: &str) -> Option<(&'static str, &'static str)> {
    REFUSED.iter().find(|(refused, ..)| *refused == file).map(|&(_, ours, theirs)| (ours, theirs))
}

/// Each leaf, with its percent of the cluster where that is given.
fn listed_leaves(file: &str) -> Vec<(String, Option<f64>)> {
    let sources = std::fs::read_to_string(data_file("data/SOURCES.md")).unwrap();
    let row = sources.lines().find(|row| row.starts_with(&format!("| configs/{file} "))).unwrap();
    let Some((_, list)) = row.split_once("| leaves").and_then(|(_, rest)| rest.split_once(": ")) else {
        return Vec::new();
    };
    let leaf = |entry: &str| {
        let (path, percent) = entry.split_once(' ').unwrap_or((entry, ""));
        (path.to_string(), percent.parse().ok())
    };
    list.trim_end_matches([' ', '|']).split(". ").next().unwrap().split(", ").map(leaf).collect()
}

#[test]
#[ignore = "needs outside data"]
fn every_file_loads_with_its_leaves_or_is_refused_like_in_hadoop() {
    let (files, mut compared) = (files(), 0);
    assert_eq!(files.len(), 31);
    for file in &files {
        let ran = Sandbox::new().yarnsim(&["lint", "--conf", &path(file), "--json"]);
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        if let Some((complaint, _)) = refusal(file) {
            assert!(ran.status == 2 && report["errors"][0].as_str().unwrap().contains(complaint), "{file}: {report}");
            continue;
        }
        assert_eq!(ran.status, 0, "{file}: {report}");
        let leaves: Vec<_> =
            report["queues"].as_object().unwrap().iter().filter(|(_, queue)| queue["leaf"] == true).collect();
        let listed = listed_leaves(file);
        let count = if file.ends_with("large-generated.json") { 360 } else { listed.len().max(1) };
        assert_eq!(leaves.len(), count, "{file}");
        for (leaf, percent) in listed {
            let (_, queue) = leaves.iter().find(|(path, _)| **path == leaf).unwrap_or_else(|| panic!("{file}: {leaf}"));
            percent
                .into_iter()
                .for_each(|percent| assert_near(queue["absolute_capacity"].as_f64().unwrap(), percent, 0.001));
            compared += 1;
        }
    }
    assert!(compared > 80, "{compared}");
}

#[test]
#[ignore = "needs outside data"]
fn a_file_from_an_older_release_is_refused_with_the_line_to_change() {
    for (file, words) in OF_OLDER_RELEASES {
        let (ran, path) = (Sandbox::new().yarnsim(&["lint", "--conf", &path(file), "--json"]), path(file));
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        let error = report["errors"][0].as_str().unwrap();
        assert!(error.contains("Hadoop 3.4 refuses") && error.contains("older release"), "{error}");
        let line: usize = error[path.len()..].split(':').nth(1).unwrap().parse().unwrap();
        assert!(std::fs::read_to_string(&path).unwrap().lines().nth(line - 1).unwrap().contains(words), "{error}");
    }
}

#[test]
#[ignore = "needs outside data"]
fn no_real_file_fails_a_check_for_a_typo() {
    for file in files().iter().filter(|file| refusal(file).is_none()) {
        let sandbox = Sandbox::with("s.toml", Sandbox::new().yarnsim(&["init", "--conf", &path(file)]).stdout);
        let ran = sandbox.yarnsim(&["check", "s.toml"]);
        assert!(!ran.stdout.contains("did you mean"), "{file}: {}", ran.stdout);
    }
}

#[test]
#[ignore = "needs outside data"]
fn the_starter_scenario_of_every_file_finishes() {
    for file in files().iter().filter(|file| refusal(file).is_none()) {
        let summary = run_starter(&Sandbox::new(), &["--conf", &path(file)]);
        assert!(summary["verdict"] == "finished" && summary["apps_finished"].as_u64() > Some(0), "{file}");
    }
}

#[test]
#[ignore = "needs outside data, Java and Maven"]
fn live_hadoop_refuses_the_same_files() {
    let mut accepted = Vec::new();
    for file in files() {
        let Some(kind) = ["capacity", "fair"].into_iter().find(|kind| file.starts_with(kind)) else { continue };
        let text = std::fs::read_to_string(path(&file)).unwrap();
        match refusal(&file) {
            Some((_, complaint)) => assert!(hadoops_refusal(&[(kind, &text)]).unwrap().contains(complaint), "{file}"),
            None => accepted.push((kind, text)),
        }
    }
    assert_eq!(hadoops_refusal(&accepted.iter().map(|(kind, text)| (*kind, &**text)).collect::<Vec<_>>()), None);
}
