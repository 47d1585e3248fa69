//! The keys that fill in what a trace does not say about its tasks.

use crate::model::error::Result;
use crate::model::limits::MOST_TASKS;
use crate::model::settings::Setup;
use crate::scenario::field::Field;
use crate::scenario::{cluster, stages};
use crate::trace::TaskModel;
use crate::trace::job::Style;
use crate::trace::usage::{Cluster, GPU_NAMES};

pub const KEYS: [&str; 12] = [
    "block_size",
    "map_throughput",
    "reduce_throughput",
    "task_overhead",
    "bytes_per_reduce",
    "max_reduces",
    "variation",
    "rack_local_slowdown",
    "off_rack_slowdown",
    "map",
    "reduce",
    "task",
];

pub fn read(table: &Field, setup: &Setup) -> Result<TaskModel> {
    let usual = TaskModel::default();
    let bytes = |key, usual: u64| Ok(table.get(key).some_bytes()?.unwrap_or(usual));
    let mapreduce_size =
        |stage: usize| cluster::request_table(&table.get("task"), setup, setup.defaults.mapreduce.task_sizes[stage]);
    Ok(TaskModel {
        block_bytes: bytes("block_size", usual.block_bytes)?,
        map_bytes_per_second: bytes("map_throughput", usual.map_bytes_per_second)?,
        reduce_bytes_per_second: bytes("reduce_throughput", usual.reduce_bytes_per_second)?,
        bytes_per_reduce: bytes("bytes_per_reduce", usual.bytes_per_reduce)?,
        max_reduces: table.get("max_reduces").whole(1..=MOST_TASKS)?.unwrap_or(usual.max_reduces),
        slowdown: stages::slowdown(table, usual.slowdown)?,
        overhead: table.get("task_overhead").time()?.unwrap_or(usual.overhead),
        variation: table.get("variation").number(0.0..=100.0)?.unwrap_or(usual.variation),
        mapreduce_task_sizes: [mapreduce_size(0)?, mapreduce_size(1)?],
        style: table.get("kind").choice(&Style::BY_NAME[..3])?,
        map_size: cluster::request_table(&table.get("map"), setup, setup.defaults.mapreduce.task_sizes[0])?,
        reduce_size: cluster::request_table(
            &table.get("reduce"),
            setup,
            setup.defaults.mapreduce.estimated_reduce_size,
        )?,
        task_size: cluster::request_table(&table.get("task"), setup, usual.task_size)?,
        gpu_index: setup.resource_names.iter().position(|name| GPU_NAMES.contains(&name.as_str())),
        cluster: Cluster::of(setup),
    })
}
