//! An application's stages, put in an order in which they can run.

use super::document::Content;
use super::field::Field;
use super::keys::{DEFAULT_CONTAINER, DISTRIBUTION, Keys, LOGNORMAL, STAGE};
use super::{cluster, constraints, kinds, labels, suggest};
use crate::model::error::Result;
use crate::model::ids::{NodeId, RackId};
use crate::model::job::{Locality, Slowdown, StageSpec, TaskDuration};
use crate::model::kind::{Kind, MAP_PRIORITY, REDUCE_PRIORITY};
use crate::model::limits::{MAX_REMEMBERED_TASKS, MAX_TASKS};
use crate::model::order::in_running_order;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::trace::job::Style;
use indexmap::IndexSet;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The keys that mean nothing in some kinds of application, and why.
fn unused_keys(kind: &Kind, index: usize) -> (&'static [&'static str], &'static str) {
    const PLACES: [&str; 5] = ["nodes", "racks", "relax_locality", "rack_local_slowdown", "off_rack_slowdown"];
    match kind {
        Kind::MapReduce(_) if index == 0 => (&PLACES[..3], "a map's places are those of its block"),
        Kind::MapReduce(_) => (&PLACES, "a reduce runs anywhere"),
        Kind::Spark(_) => (
            &["memory", "vcores", "resources", "priority", PLACES[0], PLACES[1], PLACES[2], PLACES[3], PLACES[4]],
            "a Spark task takes one slot of any executor; see `spark.executor`",
        ),
        Kind::Tez(_) => (&PLACES, "a Tez task runs anywhere"),
        Kind::Service => {
            (&["after", "state", "io", PLACES[3], PLACES[4]], "a service's replicas start at once, and have no pace")
        }
        Kind::Batch | Kind::Elastic(_) => (&[], ""),
    }
}

pub fn read(list: &Field, kind: &Kind, setup: &Setup) -> Result<Vec<StageSpec>> {
    let tables = list.list()?;
    match (kind, &tables[..]) {
        (Kind::Elastic(_), []) => {}
        (Kind::Elastic(_), _) => return Err(list.error("an elastic application has no stages; give `elastic.load`")),
        (Kind::MapReduce(_), [_, _, more, ..]) => return Err(more.error("MapReduce has two stages, maps and reduces")),
        (_, []) => return Err(list.missing("[[apps.stages]] with `tasks` and `duration`")),
        _ => {}
    }
    let style = if matches!(kind, Kind::MapReduce(_)) { Style::MapReduce } else { Style::Batch };
    let mut names = IndexSet::new();
    for (index, table) in tables.iter().enumerate() {
        if !names.insert(STAGE.name.given(table)?.unwrap_or_else(|| style.stage_name(index))) {
            return Err(table.get("name").error("another stage of this application has that name; rename one"));
        }
    }
    let stages = tables.iter().enumerate().map(|(index, table)| stage(table, index, &names, kind, setup));
    in_running_order(stages.collect::<Result<Vec<_>>>()?, |stage| &mut stage.after).map_err(|stuck| {
        let stuck_names: Vec<&str> = stuck.iter().map(|&index| names[index].as_str()).collect();
        tables[stuck[0]].get("after").error(format!(
            "a cycle keeps these stages from starting: {}. A stage without `after` waits for the one above it; \
             `after = []` starts it at once",
            suggest::list(&stuck_names)
        ))
    })
}

fn stage(table: &Field, index: usize, names: &IndexSet<String>, kind: &Kind, setup: &Setup) -> Result<StageSpec> {
    STAGE.allow(table)?;
    let tagged = constraints::tagged(table)?.map(Arc::new);
    if tagged.is_some() && matches!(kind, Kind::Spark(_) | Kind::Tez(_)) {
        let what = if matches!(kind, Kind::Tez(_)) { "a container" } else { "an executor" };
        return Err(table.error(format!("{what} runs every stage; move `tags` and `constraints` to the application")));
    }
    let (unused, why) = unused_keys(kind, index);
    let can_pause = matches!(kind, Kind::Batch | Kind::Spark(_) | Kind::Tez(_));
    if !can_pause {
        table.warn_of_keys(&["think_time"], "this has an effect only in the kinds batch, spark and tez");
    }
    table.warn_of_keys(unused, &format!("this has no effect, since {why}"));
    let earlier_stage = |field: &Field| {
        let name = field.name()?.unwrap_or_default();
        let advice = || suggest::advice(&name, names.iter().map(String::as_str));
        names.get_index_of(&name).ok_or_else(|| field.error(format!("there is no such stage; {}", advice())))
    };
    let mut after: BTreeSet<usize> = table.get("after").list()?.iter().map(earlier_stage).collect::<Result<_>>()?;
    if index > 0 && !table.get("after").is_given() {
        after.insert(index - 1);
    }
    let is_mapreduce = matches!(kind, Kind::MapReduce(_));
    if is_mapreduce && !after.iter().copied().eq(0..index) {
        return Err(table.get("after").error("in MapReduce the second stage follows the first; remove the key"));
    }
    let is_gang = STAGE.gang.read(table)?;
    if is_gang && !matches!(kind, Kind::Batch) {
        return Err(table.get("gang").error("only a batch application can have a gang; remove the key, or `kind`"));
    }
    let most_tasks = if matches!(kind, Kind::Batch) { MAX_TASKS } else { MAX_REMEMBERED_TASKS };
    let site = setup.defaults.of_mapreduce(kind);
    let usual_size = site.map_or(DEFAULT_CONTAINER, |site| site.task_sizes[index]);
    let size = cluster::amounts(table, &setup.resource_names, usual_size)?;
    let usual_priority = if is_mapreduce && index == 1 { REDUCE_PRIORITY } else { MAP_PRIORITY };
    let locality = locality(table, if is_mapreduce { Slowdown::OF_MAPS } else { Slowdown::default() }, setup)?;
    let (tasks, listed) = (table.get("tasks").whole(1..=most_tasks)?, listed_durations(&table.get("duration"), kind)?);
    if let Some(listed) = listed.as_ref().filter(|listed| tasks.is_some_and(|tasks| tasks != listed.len() as u64)) {
        return Err(table
            .get("tasks")
            .error(format!("`duration` lists {} times; give one for each task", listed.len())));
    }
    Ok(StageSpec {
        name: names[index].as_str().into(),
        tasks: tasks.or(listed.as_ref().map(|listed| listed.len() as u64)).unwrap_or(STAGE.tasks.default()),
        size: cluster::check_request(table, setup, size)?,
        duration: match (listed, table.get("duration")) {
            (Some(listed), _) => TaskDuration::Listed(listed),
            (_, field) if matches!(kind, Kind::Service) && !field.is_table() => {
                kinds::duration(&field, setup)?.map_or(TaskDuration::Endless, TaskDuration::Fixed)
            }
            (_, field) => duration(&field)?,
        },
        priority: STAGE.priority.read_or(table, usual_priority)?,
        after: after.into_iter().collect(),
        locality: if is_mapreduce { Locality { slowdown: locality.slowdown, ..Locality::default() } } else { locality },
        state_bytes: STAGE.state.read(table)?.round() as u64,
        is_gang,
        think_time: if can_pause { STAGE.think_time.read(table)? } else { 0 },
        tagged,
        io_bytes_per_second: STAGE.io.read(table)?.round() as u64,
        partition: labels::requested(&table.get("label"), setup)?.or(site.and_then(|site| site.task_partitions[index])),
    })
}

/// `None` if the field is not a list.
fn listed_durations(field: &Field, kind: &Kind) -> Result<Option<Arc<[Millis]>>> {
    let Some(Content::List(times)) = field.content() else { return Ok(None) };
    if times.is_empty() || times.len() as u64 > MAX_REMEMBERED_TASKS || matches!(kind, Kind::Service) {
        let most = MAX_REMEMBERED_TASKS;
        return Err(field.error(format!("a list has from 1 to {most} times, and a service's replicas share one time")));
    }
    field
        .list()?
        .iter()
        .map(|time| time.time()?.ok_or_else(|| time.missing("\"60s\"")))
        .collect::<Result<_>>()
        .map(Some)
}

pub fn duration(field: &Field) -> Result<TaskDuration> {
    let time = |field: &Field| field.time()?.ok_or_else(|| field.missing("\"60s\""));
    if !field.is_table() {
        return time(field).map(TaskDuration::Fixed);
    }
    DISTRIBUTION.allow(field)?;
    match &field.entries()?[..] {
        [("exponential", mean)] => Ok(TaskDuration::Exponential { mean: time(mean)? }),
        [("lognormal", shape)] => {
            LOGNORMAL.allow(shape)?;
            Ok(TaskDuration::Lognormal { mean: time(&shape.get("mean"))?, sd: time(&shape.get("sd"))? })
        }
        [(_, bounds)] => match bounds.list()?.iter().map(time).collect::<Result<Vec<_>>>()?[..] {
            [least, most] if least <= most => Ok(TaskDuration::Uniform { least, most }),
            _ => Err(bounds.error("expected two times, the shorter first, as in [\"1m\", \"2m\"]")),
        },
        _ => Err(field.error("give exactly one of exponential, lognormal and uniform")),
    }
}

fn locality(table: &Field, usual: Slowdown, setup: &Setup) -> Result<Locality> {
    let places = |key, kind, count: usize| -> Result<IndexSet<u32>> {
        table.get(key).list()?.iter().map(|field| cluster::place(field, kind, count as u32)).collect()
    };
    let locality = Locality {
        nodes: places("nodes", "node", setup.nodes.len())?.into_iter().map(NodeId).collect(),
        racks: places("racks", "rack", setup.racks.len())?.into_iter().map(RackId).collect(),
        slowdown: Slowdown {
            same_rack: STAGE.rack_local_slowdown.read_or(table, usual.same_rack)?,
            off_rack: STAGE.off_rack_slowdown.read_or(table, usual.off_rack)?,
        },
        strict: !STAGE.relax_locality.read(table)?,
    };
    if locality.strict && locality.nodes.is_empty() && locality.racks.is_empty() {
        return Err(table.get("relax_locality").error("the tasks could run nowhere; give `nodes` or `racks` too"));
    }
    if locality.strict && locality.nodes.is_empty() && setup.scheduler.node_locality_delay > 0 {
        let remark = "as in Hadoop, a request for racks alone is then never served";
        table.get("relax_locality").warn(format!("{remark}; set scheduler.node_locality_delay to 0"));
    }
    Ok(locality)
}
