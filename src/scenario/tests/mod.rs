mod applications;
mod cached;
mod fuzz;
mod queues;
mod refusals;
mod settings;

use super::{Overrides, Scenario};
use crate::model::error::Result;
use crate::model::job::AppSpec;
use std::path::{Path, PathBuf};

const CLUSTER: &str = "\n[[nodes]]\n";

const QUEUES: &str = "queues = { prod.capacity = 70, adhoc.capacity = 30 }\n";

fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `text` is followed by a cluster of one node, unless it has its own.
fn try_load(text: &str, sets: &[&str]) -> Result<Scenario> {
    let overrides = Overrides { sets: sets.iter().map(|&set| set.into()).collect(), ..Overrides::default() };
    let cluster = if text.contains("nodes = [{") { "" } else { CLUSTER };
    Scenario::parse(Path::new("s.toml"), &format!("{text}{cluster}"), &overrides, &["hadoop"])
}

fn load(text: &str, sets: &[&str]) -> Scenario {
    try_load(text, sets).unwrap()
}

fn apps(scenario: &Scenario) -> Vec<AppSpec> {
    scenario.apps().unwrap().map(Result::unwrap).collect()
}
