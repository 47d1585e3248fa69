//! An application's stages, put in an order in which they can run.

use super::field::Field;
use super::{cluster, suggest};
use crate::model::error::Result;
use crate::model::ids::{NodeId, RackId};
use crate::model::job::{DEFAULT_STAGE_PRIORITY, Locality, MOST_TASKS, StageSpec, TaskDuration};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use indexmap::IndexSet;
use std::collections::BTreeSet;

pub fn read(list: &Field, setup: &Setup) -> Result<Vec<StageSpec>> {
    let tables = list.list()?;
    if tables.is_empty() {
        return Err(list.missing("[[apps.stages]] with `tasks` and `duration`"));
    }
    let mut names = IndexSet::new();
    for (index, table) in tables.iter().enumerate() {
        if !names.insert(table.get("name").name()?.unwrap_or_else(|| format!("stage-{index}"))) {
            return Err(table.get("name").error("another stage of this application has that name; rename one"));
        }
    }
    let stages = tables.iter().enumerate().map(|(index, table)| stage(table, index, &names, setup));
    in_running_order(stages.collect::<Result<_>>()?).map_err(|stuck| {
        let stuck_names: Vec<&str> = stuck.iter().map(|&index| names[index].as_str()).collect();
        tables[stuck[0]].get("after").error(format!(
            "a cycle keeps these stages from starting: {}. A stage without `after` waits for the one above it; \
             `after = []` starts it at once",
            suggest::list(&stuck_names)
        ))
    })
}

fn stage(table: &Field, index: usize, names: &IndexSet<String>, setup: &Setup) -> Result<StageSpec> {
    table.allow(&[
        "name",
        "tasks",
        "memory",
        "vcores",
        "resources",
        "duration",
        "priority",
        "after",
        "nodes",
        "racks",
        "relax_locality",
        "tags",
        "constraints",
        "label",
    ])?;
    ["tags", "constraints", "label"].into_iter().try_for_each(|key| table.get(key).unsupported())?;
    let earlier_stage = |field: &Field| {
        let name = field.name()?.unwrap_or_default();
        names.get_index_of(&name).ok_or_else(|| {
            field.error(format!("there is no such stage; {}", suggest::advice(&name, names.iter().map(String::as_str))))
        })
    };
    let after: BTreeSet<usize> = match table.get("after") {
        after if after.is_given() => after.list()?.iter().map(earlier_stage).collect::<Result<_>>()?,
        _ => index.checked_sub(1).into_iter().collect(),
    };
    Ok(StageSpec {
        name: names[index].as_str().into(),
        tasks: table.get("tasks").whole(1..=MOST_TASKS)?.unwrap_or(1),
        size: cluster::amounts(table, &setup.resource_names, Resource::new(1024, 1))?,
        duration: duration(&table.get("duration"))?,
        priority: table.get("priority").whole(i32::MIN..=i32::MAX)?.unwrap_or(DEFAULT_STAGE_PRIORITY),
        after: after.into_iter().collect(),
        locality: locality(table, setup)?,
    })
}

fn duration(field: &Field) -> Result<TaskDuration> {
    let time = |field: &Field| field.time()?.ok_or_else(|| field.missing("\"60s\""));
    if !field.is_table() {
        return time(field).map(TaskDuration::Fixed);
    }
    field.allow(&["exponential", "lognormal", "uniform"])?;
    match &field.entries()?[..] {
        [("exponential", mean)] => Ok(TaskDuration::Exponential { mean: time(mean)? }),
        [("lognormal", shape)] => {
            shape.allow(&["mean", "sd"])?;
            Ok(TaskDuration::Lognormal { mean: time(&shape.get("mean"))?, sd: time(&shape.get("sd"))? })
        }
        [(_, bounds)] => match bounds.list()?.iter().map(time).collect::<Result<Vec<_>>>()?[..] {
            [least, most] if least <= most => Ok(TaskDuration::Uniform { least, most }),
            _ => Err(bounds.error("expected two times, the shorter first, as in [\"1m\", \"2m\"]")),
        },
        _ => Err(field.error("give exactly one of exponential, lognormal and uniform")),
    }
}

fn locality(table: &Field, setup: &Setup) -> Result<Locality> {
    let rack_count = || setup.nodes.iter().map(|node| node.rack.0 + 1).max().unwrap_or(0);
    let locality = Locality {
        nodes: places(&table.get("nodes"), "node", || setup.nodes.len() as u32)?.into_iter().map(NodeId).collect(),
        racks: places(&table.get("racks"), "rack", rack_count)?.into_iter().map(RackId).collect(),
        strict: !table.get("relax_locality").flag()?.unwrap_or(true),
    };
    if locality.strict && locality.nodes.is_empty() && locality.racks.is_empty() {
        return Err(table.get("relax_locality").error("the tasks could run nowhere; give `nodes` or `racks` too"));
    }
    Ok(locality)
}

/// The numbers in a list such as `["node-3", "node-7"]`.
fn places(list: &Field, kind: &str, count: impl Fn() -> u32) -> Result<IndexSet<u32>> {
    let count = if list.is_given() { count() } else { 0 };
    let place = |field: &Field| {
        let name = field.name()?.unwrap_or_default();
        let number = name.strip_prefix(kind).and_then(|rest| rest.strip_prefix('-')?.parse().ok());
        (number.filter(|&number| number < count))
            .ok_or_else(|| field.error(format!("there is no such {kind}; they are {kind}-0 to {kind}-{}", count - 1)))
    };
    list.list()?.iter().map(place).collect()
}

/// Keeps the written order where `after` allows it. Fails with the stages that can never start.
fn in_running_order(stages: Vec<StageSpec>) -> Result<Vec<StageSpec>, Vec<usize>> {
    let mut unmet: Vec<usize> = stages.iter().map(|stage| stage.after.len()).collect();
    let mut followers = vec![Vec::new(); stages.len()];
    for (index, stage) in stages.iter().enumerate() {
        stage.after.iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut ready: BTreeSet<usize> = (0..stages.len()).filter(|&index| unmet[index] == 0).collect();
    let mut new_index = vec![0; stages.len()];
    let mut ordered = Vec::new();
    while let Some(index) = ready.pop_first() {
        new_index[index] = ordered.len();
        let after = stages[index].after.iter().map(|&earlier| new_index[earlier]).collect();
        ordered.push(StageSpec { after, ..stages[index].clone() });
        for &follower in &followers[index] {
            unmet[follower] -= 1;
            if unmet[follower] == 0 {
                ready.insert(follower);
            }
        }
    }
    if ordered.len() == stages.len() { Ok(ordered) } else { Err((0..stages.len()).filter(|&i| unmet[i] > 0).collect()) }
}
