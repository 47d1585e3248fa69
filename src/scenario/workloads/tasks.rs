//! The keys that fill in what a trace does not say about its tasks.

use crate::model::error::Result;
use crate::model::job::Slowdown;
use crate::model::settings::Setup;
use crate::scenario::cluster;
use crate::scenario::field::Field;
use crate::scenario::keys::TRACE_TASKS;
use crate::trace::TaskModel;
use crate::trace::job::Style;
use crate::trace::usage::{Cluster, GPU_NAMES};

pub fn read(table: &Field, setup: &Setup) -> Result<TaskModel> {
    let site = &setup.defaults.mapreduce;
    let mapreduce_size = |stage: usize| cluster::request_table(&table.get("task"), setup, site.task_sizes[stage]);
    Ok(TaskModel {
        block_bytes: TRACE_TASKS.block_size.read(table)?,
        map_bytes_per_second: TRACE_TASKS.map_throughput.read(table)?,
        reduce_bytes_per_second: TRACE_TASKS.reduce_throughput.read(table)?,
        bytes_per_reduce: TRACE_TASKS.bytes_per_reduce.read(table)?,
        max_reduces: TRACE_TASKS.max_reduces.read(table)?,
        slowdown: Slowdown {
            same_rack: TRACE_TASKS.rack_local_slowdown.read(table)?,
            off_rack: TRACE_TASKS.off_rack_slowdown.read(table)?,
        },
        overhead: TRACE_TASKS.task_overhead.read(table)?,
        variation: TRACE_TASKS.variation.read(table)?,
        mapreduce_task_sizes: [mapreduce_size(0)?, mapreduce_size(1)?],
        style: table.get("kind").choice(&Style::BY_NAME[..3])?,
        map_size: cluster::request_table(&table.get("map"), setup, site.task_sizes[0])?,
        reduce_size: cluster::request_table(&table.get("reduce"), setup, site.estimated_reduce_size)?,
        task_size: cluster::request_table(&table.get("task"), setup, TRACE_TASKS.task.default_size())?,
        gpu_index: setup.resource_names.iter().position(|name| GPU_NAMES.contains(&name.as_str())),
        cluster: Cluster::of(setup),
    })
}
