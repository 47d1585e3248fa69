//! Writes a commented scenario to start from.

mod replay;
mod stress;

use super::keys::NODE;
use super::{Inspection, Overrides, Scenario};
use crate::escape::{is_unfit, json_without};
use crate::input;
use crate::model::error::{Error, Result};
use crate::model::ids::PartitionId;
use crate::model::queue::Amount;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::trace::formats::node_lists::{self, Kind, NodeList};
use crate::trace::profile::Profile;
use crate::trace::usage::GPU_NAMES;
use crate::trace::{self, Source, Trace};
use indexmap::IndexSet;
use replay::Replay;
use std::path::{Path, PathBuf};

const POLICIES: [&str; 1] = ["hadoop"];
const MIN_NODES: i64 = 10;

const HEAD: &str = "\
# Run this with `yarnsim run FILE`, and check it with `yarnsim lint FILE`. docs/reference/scenario-keys.md explains the keys.
seed = 1
";

const QUEUES: &str = r#"
[queues.prod]
capacity = 70          # percent of the cluster that it is guaranteed
user_limit_factor = 2  # at Hadoop's default of 1, a single user cannot borrow

[queues.adhoc]
capacity = 30
user_limit_factor = 4

[preemption]
policy = "hadoop"      # or none, user-balanced, ...
max_wait_before_kill = "15s"
"#;

const APPS: &str = r#"
# It borrows the whole cluster while prod is idle.
[[apps]]
name = "explore"
user = "ann"
queue = "adhoc"
on_preempt = "ignore"  # or release, checkpoint, ...
stages = [{ tasks = 400, memory = "2G", duration = "10m" }]

# It takes prod's guarantee back.
[[apps]]
name = "report"
user = "etl"
queue = "prod"
submit = "2m"
stages = [{ tasks = 100, memory = "2G", duration = { lognormal = { mean = "3m", sd = "1m" } } }]

# The run exits with status 1 if a figure of its summary is otherwise.
[expect]
verdict = "finished"
"#;

/// The text, and the warnings that loading it gives.
pub fn scenario(traces: &[PathBuf], skips_bad_rows: bool, confs: &[PathBuf]) -> Result<(String, Vec<String>)> {
    let (lists, traces) = node_lists::separate(traces);
    let replay = (!traces.is_empty()).then(|| replay(&traces, skips_bad_rows)).transpose()?;
    let settings = match &replay {
        _ if !confs.is_empty() => format!("\n[scheduler]\nconf = [{}]\n", quoted_paths(confs)?),
        Some(replay) => replay.settings(),
        None => QUEUES.into(),
    };
    let probe = Overrides { confs: confs.to_vec(), sets: vec!["nodes.0.count=1".into()], ..Overrides::default() };
    let Inspection { setup, errors, .. } = Inspection::of(None, &probe, &POLICIES);
    let setup = setup.ok_or_else(|| Error::Input(errors.join("\n")))?;
    let node = replay.as_ref().map_or(node_size(&setup), |replay| replay.node_size(node_size(&setup)));
    let (count, work) = match &replay {
        Some(replay) => (replay.node_count(node), replay.workload(confs.is_empty())),
        None if confs.is_empty() => (MIN_NODES, APPS.into()),
        None => {
            let count = nodes_for_queues(&setup, node);
            (count, stress::apps(&setup, node * count))
        }
    };
    let nodes = if lists.is_empty() {
        node_groups(&setup, node, count, replay.as_ref())
    } else {
        lists.iter().map(|list| listed_nodes(list, node, skips_bad_rows)).collect::<Result<_>>()?
    };
    let text = format!("{HEAD}{nodes}{settings}{work}");
    let warnings = match load(&text, &[]) {
        Ok(scenario) => scenario.warnings,
        // Only the user can say where a queue or a label belongs that their own files lack, and that takes a
        // scenario to say it in.
        Err(error) if replay.is_some() => {
            let mut warnings = load(&text, &["workloads.0.ignore=['queue', 'label', 'resources']"])?.warnings;
            warnings.push(format!("the scenario needs an edit before it runs: {error}"));
            warnings
        }
        Err(error) => return Err(error),
    };
    Ok((text, warnings))
}

fn replay(traces: &[PathBuf], skips_bad_rows: bool) -> Result<Replay> {
    let source = Source { skip_bad_rows: skips_bad_rows, ..Source::new(trace::all_shards(traces)?) };
    let path = if traces.len() == 1 { quoted_paths(traces)? } else { format!("[{}]", quoted_paths(traces)?) };
    Ok(Replay { profile: Profile::of(&Trace::scan(source, None)?)?, path, skips_bad_rows })
}

fn quoted_paths(paths: &[PathBuf]) -> Result<String> {
    Ok(paths.iter().map(|path| quoted_path(path)).collect::<Result<Vec<_>>>()?.join(", "))
}

fn load(text: &str, sets: &[&str]) -> Result<Scenario> {
    let overrides = Overrides { sets: sets.iter().map(|&set| set.into()).collect(), ..Overrides::default() };
    Scenario::parse(Path::new("the new scenario"), text, &overrides, &POLICIES)
}

fn quoted(text: &str) -> String {
    json_without(&serde_json::Value::from(text).to_string(), is_unfit)
}

/// In full, since nothing says where the scenario will be saved.
fn quoted_path(path: &Path) -> Result<String> {
    let path = std::fs::canonicalize(path).map_err(|error| input::unreadable(path, &error))?;
    path.to_str().map(quoted).ok_or_else(|| Error::Input(format!("{} is not UTF-8; rename it", path.display())))
}

/// The NodeManager's size where the configuration has one, and otherwise room for the largest container.
fn node_size(setup: &Setup) -> Resource {
    let (node, largest) = (setup.nodes[0].capacity, setup.scheduler.maximum_allocation);
    let unconfigured = [NODE.memory.default(), NODE.vcores.default()];
    let size = |index: usize, usual| {
        if node.0[index] == unconfigured[index] { largest.0[index].clamp(usual, 64 * usual) } else { node.0[index] }
    };
    Resource::new(size(0, 32 * 1024), size(1, 16))
}

fn node_groups(setup: &Setup, node: Resource, count: i64, replay: Option<&Replay>) -> String {
    let mut extras = Vec::new();
    if node.0[2] > 0 {
        extras.push(format!("gpu = {}", node.0[2]));
    }
    let mut labels: IndexSet<&str> = setup.partitions.iter().map(|partition| &*partition.label).collect();
    if let Some(Replay { profile, .. }) = replay {
        let others = profile.resource_names.iter().filter(|name| !GPU_NAMES.contains(&&***name));
        extras.extend(others.map(|name| format!("{} = {}", quoted(name), replay::GPUS_IN_A_NODE)));
        labels.extend(profile.labels.iter().map(|label| &**label));
    }
    let resources =
        if extras.is_empty() { String::new() } else { format!("resources = {{ {} }}\n", extras.join(", ")) };
    let group = |label: &str| {
        let size = format!("memory = \"{}M\"\nvcores = {}\n", node.memory_mb(), node.vcores());
        let label = if label.is_empty() { String::new() } else { format!("label = {}\n", quoted(label)) };
        format!("\n[[nodes]]\ncount = {count}\n{size}{resources}{label}")
    };
    let groups: String = labels.into_iter().map(group).collect();
    format!("\n# These nodes are a guess; put in your own.{groups}")
}

/// `usual` is for the nodes that the list gives no size.
fn listed_nodes(path: &Path, usual: Resource, skips_bad_rows: bool) -> Result<String> {
    let (list, _) = NodeList::read(path, None, skips_bad_rows)?;
    let mut text = format!("\n[[nodes]]\npath = {}\n", quoted_path(path)?);
    if list.kind == Kind::SlsTopology && list.unsized_nodes() > 0 {
        let (memory_mb, vcores) = (usual.memory_mb(), usual.vcores());
        text += &format!("memory = \"{memory_mb}M\"  # a guess, for the nodes that state no size\nvcores = {vcores}\n");
    }
    Ok(text + if skips_bad_rows { "skip_bad_rows = true\n" } else { "" })
}

/// Enough for the guarantees that are sizes.
fn nodes_for_queues(setup: &Setup, node: Resource) -> i64 {
    let promised = |partition: PartitionId| -> Resource {
        let capacities = setup.leaves().map(|leaf| setup.queues[leaf].shares[partition].capacity);
        let minimums = setup.leaves().map(|leaf| setup.queues[leaf].fair.min_resources);
        let size = |capacity| if let Amount::Absolute(size) = capacity { Some(size) } else { None };
        capacities.filter_map(size).chain(minimums).sum()
    };
    let most = setup.partition_ids().map(promised).fold(Resource::ZERO, Resource::each_max);
    let needed = |index: usize| (most.0[index] + node.0[index] - 1) / node.0[index].max(1);
    needed(0).max(needed(1)).clamp(MIN_NODES, 1000)
}
