//! An application's `kind`, and the table of that name.

use super::cluster;
use super::field::Field;
use super::keys::{ELASTIC, ELASTIC_UNIT, Keys, LOAD_STEP, MAPREDUCE, MASTER, SPARK};
use crate::model::error::Result;
use crate::model::kind::{ElasticSpec, Kind, MapReduceSpec, SparkSpec};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::sync::Arc;

/// The most vcores of a Spark executor, each of which is a slot for a task.
const MAX_SLOTS: i64 = 10_000;

pub fn read(app: &Field, setup: &Setup, default: &'static str) -> Result<Kind> {
    let name = MASTER.kind.read_or(app, default)?;
    for other in ["mapreduce", "spark", "elastic"] {
        if other != name && app.get(other).is_given() {
            app.get(other).warn(format!("this has no effect without kind = \"{other}\""));
        }
    }
    Ok(match name {
        "mapreduce" => Kind::MapReduce(mapreduce(&MASTER.mapreduce.open(app)?, setup.defaults.mapreduce.spec)?),
        "spark" => Kind::Spark(spark(&MASTER.spark.open(app)?, setup)?),
        "service" => Kind::Service,
        "elastic" => Kind::Elastic(Arc::new(elastic(&MASTER.elastic.open(app)?, setup)?)),
        _ => Kind::Batch,
    })
}

/// Reads the keys of [`MAPREDUCE`] from a table that may have others.
pub fn mapreduce(table: &Field, usual: MapReduceSpec) -> Result<MapReduceSpec> {
    let (keys, longest_delay) = (&MAPREDUCE, &MAPREDUCE.unconditional_preempt_delay);
    Ok(MapReduceSpec {
        replication: keys.replication.given(table)?.map_or(usual.replication, |copies| copies as usize),
        slow_start: keys.slow_start.read_or(table, usual.slow_start)?,
        ramp_up_limit: keys.ramp_up_limit.read_or(table, usual.ramp_up_limit)?,
        shuffle_fraction: keys.shuffle_fraction.read_or(table, usual.shuffle_fraction)?,
        preempt_reducers: keys.preempt_reducers.read_or(table, usual.preempt_reducers)?,
        preemption_limit: keys.preemption_limit.read_or(table, usual.preemption_limit)?,
        preempt_delay: keys.preempt_delay.read_or(table, usual.preempt_delay)?,
        unconditional_preempt_delay: longest_delay.read_or(table, usual.unconditional_preempt_delay)?,
        max_task_attempts: [
            keys.map_max_attempts.given(table)?.or(usual.max_task_attempts[0]),
            keys.reduce_max_attempts.given(table)?.or(usual.max_task_attempts[1]),
        ],
    })
}

fn spark(table: &Field, setup: &Setup) -> Result<SparkSpec> {
    let fixed = SPARK.executors.given(table)?;
    for key in [&SPARK.min_executors, &SPARK.max_executors, &SPARK.initial_executors] {
        let field = key.at(table);
        if fixed.is_some() && SPARK.min_executors.given_in(&field)?.is_some() {
            field.warn("it has no effect, since `executors` turns dynamic allocation off");
        }
    }
    let min_executors = u64::from(fixed.unwrap_or(SPARK.min_executors.read(table)?));
    let max_executors = u64::from(fixed.unwrap_or(SPARK.max_executors.read(table)?));
    if min_executors > max_executors {
        return Err(table.get("min_executors").error(format!("it is above `max_executors`, {max_executors}")));
    }
    let executor = cluster::request_table(&table.get("executor"), setup, SPARK.executor.default_size())?;
    if executor.vcores() > MAX_SLOTS {
        return Err(table.get("executor").get("vcores").error(format!("an executor may have at most {MAX_SLOTS}")));
    }
    Ok(SparkSpec {
        executor,
        min_executors,
        max_executors,
        initial_executors: u64::from(SPARK.initial_executors.read_or(table, 0)?).clamp(min_executors, max_executors),
        backlog_timeout: SPARK.scheduler_backlog_timeout.read(table)?,
        idle_timeout: SPARK.executor_idle_timeout.read(table)?,
        allocation_ratio: SPARK.executor_allocation_ratio.read(table)?,
        shuffle_service: SPARK.shuffle_service.read(table)?,
    })
}

fn elastic(table: &Field, setup: &Setup) -> Result<ElasticSpec> {
    let unit = ELASTIC.unit.open(table)?;
    let size = Resource::new(ELASTIC_UNIT.memory.read(&unit)?, ELASTIC_UNIT.vcores.read(&unit)?);
    if size.memory_mb() == 0 || size.vcores() == 0 {
        return Err(unit.error("it needs at least 1 MB and 1 vcore"));
    }
    let load = load(&table.get("load"), setup)?;
    if load.iter().any(|(_, load)| load.vcores() > 0) {
        cluster::check_request(&unit, setup, Resource::new(0, size.vcores()))?;
    }
    let repeat = ELASTIC.repeat.given(table)?;
    if load.last().zip(repeat).is_some_and(|(&(last, _), period)| last >= period) {
        return Err(table.get("repeat").error("it must be longer than the time of the load's last step"));
    }
    let back_off = ELASTIC.back_off.read(table)?;
    Ok(ElasticSpec { load, repeat, duration: duration(&table.get("duration"), setup)?, unit: size, back_off })
}

/// A step changes only the resources that it names, so the two curves are independent.
fn load(list: &Field, setup: &Setup) -> Result<Vec<(Millis, Resource)>> {
    let mut steps = Vec::new();
    for step in list.list()? {
        LOAD_STEP.allow(&step)?;
        steps.push((LOAD_STEP.at.read(&step)?, step));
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
    if !field.is_given() && setup.until.is_none() {
        return Err(field.error("without this it never ends; give it, or the scenario's `until`"));
    }
    field.time()
}
