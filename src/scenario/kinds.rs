//! An application's `kind`, and the table of that name.

use super::cluster;
use super::field::{Field, MOST_OF_A_COUNT};
use crate::model::error::Result;
use crate::model::kind::{ElasticSpec, Kind, MapReduceSpec, SparkSpec};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::{MINUTE, Millis, SECOND};
use std::sync::Arc;

const MOST_REPLICAS: u32 = 32;
const MOST_SLOTS: i64 = 10_000;
const MAX_TASK_ATTEMPTS: u32 = 1000;

pub const MAPREDUCE_KEYS: [&str; 10] = [
    "replication",
    "slow_start",
    "ramp_up_limit",
    "shuffle_fraction",
    "preempt_reducers",
    "preemption_limit",
    "preempt_delay",
    "unconditional_preempt_delay",
    "map_max_attempts",
    "reduce_max_attempts",
];

pub fn read(app: &Field, setup: &Setup, default: &str) -> Result<Kind> {
    let names = ["batch", "mapreduce", "spark", "service", "elastic"].map(|name| (name, name));
    let name = app.get("kind").choice(&names)?.unwrap_or(default);
    for other in
        ["mapreduce", "spark", "elastic"].into_iter().filter(|&other| other != name && app.get(other).is_given())
    {
        app.get(other).warn(format!("this has no effect without kind = \"{other}\""));
    }
    Ok(match name {
        "mapreduce" => {
            app.get(name).allow(&MAPREDUCE_KEYS)?;
            Kind::MapReduce(mapreduce(&app.get(name), setup.defaults.mapreduce.spec)?)
        }
        "spark" => Kind::Spark(spark(&app.get(name), setup)?),
        "service" => Kind::Service,
        "elastic" => Kind::Elastic(Arc::new(elastic(&app.get(name), setup)?)),
        _ => Kind::Batch,
    })
}

/// Reads the [`MAPREDUCE_KEYS`] of a table that may have others.
pub fn mapreduce(table: &Field, usual: MapReduceSpec) -> Result<MapReduceSpec> {
    let attempts =
        |key, stage: usize| Ok(table.get(key).whole(1..=MAX_TASK_ATTEMPTS)?.or(usual.max_task_attempts[stage]));
    let fraction = |key, default| Ok(table.get(key).number(0.0..=1.0)?.unwrap_or(default));
    Ok(MapReduceSpec {
        replication: table.get("replication").whole(0..=MOST_REPLICAS)?.map_or(usual.replication, |n| n as usize),
        slow_start: fraction("slow_start", usual.slow_start)?,
        ramp_up_limit: fraction("ramp_up_limit", usual.ramp_up_limit)?,
        shuffle_fraction: fraction("shuffle_fraction", usual.shuffle_fraction)?,
        preempt_reducers: table.get("preempt_reducers").flag()?.unwrap_or(usual.preempt_reducers),
        preemption_limit: fraction("preemption_limit", usual.preemption_limit)?,
        preempt_delay: table.get("preempt_delay").time()?.unwrap_or(usual.preempt_delay),
        unconditional_preempt_delay: (table.get("unconditional_preempt_delay").unless_minus_one(Field::time)?)
            .unwrap_or(usual.unconditional_preempt_delay),
        max_task_attempts: [attempts("map_max_attempts", 0)?, attempts("reduce_max_attempts", 1)?],
    })
}

fn spark(table: &Field, setup: &Setup) -> Result<SparkSpec> {
    table.allow(&[
        "executor",
        "executors",
        "min_executors",
        "max_executors",
        "initial_executors",
        "scheduler_backlog_timeout",
        "executor_idle_timeout",
        "executor_allocation_ratio",
        "shuffle_service",
    ])?;
    let count = |key, least| table.get(key).whole(least..=u64::from(MOST_OF_A_COUNT));
    let fixed = count("executors", 1)?;
    for key in ["min_executors", "max_executors", "initial_executors"] {
        if fixed.is_some() && count(key, 0)?.is_some() {
            table.get(key).warn("it has no effect, since `executors` turns dynamic allocation off");
        }
    }
    let min_executors = fixed.or(count("min_executors", 0)?).unwrap_or(0);
    let max_executors = fixed.or(count("max_executors", 1)?).unwrap_or(MOST_OF_A_COUNT.into());
    if min_executors > max_executors {
        return Err(table.get("min_executors").error(format!("it is above `max_executors`, {max_executors}")));
    }
    let executor = cluster::request_table(&table.get("executor"), setup, Resource::new(4096, 4))?;
    if executor.vcores() > MOST_SLOTS {
        return Err(table.get("executor").get("vcores").error(format!("an executor may have at most {MOST_SLOTS}")));
    }
    Ok(SparkSpec {
        executor,
        min_executors,
        max_executors,
        initial_executors: count("initial_executors", 0)?.unwrap_or(0).clamp(min_executors, max_executors),
        backlog_timeout: table.get("scheduler_backlog_timeout").some_time()?.unwrap_or(SECOND),
        idle_timeout: table.get("executor_idle_timeout").time()?.unwrap_or(MINUTE),
        allocation_ratio: table.get("executor_allocation_ratio").number(0.001..=1.0)?.unwrap_or(1.0),
        shuffle_service: table.get("shuffle_service").flag()?.unwrap_or(false),
    })
}

fn elastic(table: &Field, setup: &Setup) -> Result<ElasticSpec> {
    table.allow(&["load", "repeat", "duration", "unit", "back_off"])?;
    let unit = table.get("unit");
    unit.allow(&["memory", "vcores"])?;
    let size = cluster::amounts(&unit, &setup.resource_names, Resource::new(1024, 1))?;
    if size.memory_mb() == 0 || size.vcores() == 0 {
        return Err(unit.error("it needs at least 1 MB and 1 vcore"));
    }
    let load = load(&table.get("load"), setup)?;
    if load.iter().any(|(_, load)| load.vcores() > 0) {
        cluster::check_request(&unit, setup, Resource::new(0, size.vcores()))?;
    }
    let repeat = table.get("repeat").some_time()?;
    if load.last().zip(repeat).is_some_and(|(&(last, _), period)| last >= period) {
        return Err(table.get("repeat").error("it must be longer than the time of the load's last step"));
    }
    let back_off = table.get("back_off").time()?.unwrap_or(MINUTE);
    Ok(ElasticSpec { load, repeat, duration: duration(&table.get("duration"), setup)?, unit: size, back_off })
}

/// A step changes only the resources that it names, so the two curves are independent.
fn load(list: &Field, setup: &Setup) -> Result<Vec<(Millis, Resource)>> {
    let mut steps = Vec::new();
    for step in list.list()? {
        step.allow(&["at", "memory", "vcores"])?;
        steps.push((step.get("at").time()?.unwrap_or(0), step));
    }
    steps.sort_by_key(|&(at, _)| at);
    let mut level = Resource::ZERO;
    let mut load = Vec::new();
    for (at, step) in steps {
        level = cluster::amounts(&step, &setup.resource_names, level)?;
        load.push((at, level));
    }
    if load.is_empty() { Err(list.missing("load = [{ at = \"0s\", memory = \"4G\", vcores = 2 }]")) } else { Ok(load) }
}

/// How long something long-running lasts; `None` is for ever.
pub fn duration(field: &Field, setup: &Setup) -> Result<Option<Millis>> {
    match field.time()? {
        None if setup.until.is_none() => {
            Err(field.error("without this it never ends; give it, or the scenario's `until`"))
        }
        duration => Ok(duration),
    }
}
