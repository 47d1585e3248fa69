//! The `[mapreduce]` section, and the keys of `[scheduler]` that are defaults for applications and drains.

use super::field::Field;
use super::keys::{DEFAULT_CONTAINER, MAPREDUCE_SITE, ROOT, SCHEDULER};
use super::queues::QueueNames;
use super::{cluster, kinds, labels, suggest};
use crate::model::defaults::{Defaults, MapReduceDefaults};
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::kind::MapReduceSpec;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::trace::TaskModel;
use std::sync::Arc;

const LABEL_KEYS: [&str; 4] = ["label", "am_label", "map_label", "reduce_label"];

/// `setup` has its queues and partitions.
pub fn read(scenario: &Field, setup: &Setup) -> Result<Defaults> {
    let scheduler = scenario.get("scheduler");
    let am_max_attempts = SCHEDULER.am_max_attempts.given(&scheduler)?;
    let drain_timeout = SCHEDULER.graceful_decommission_timeout.read(&scheduler)?;
    Ok(Defaults {
        am_partition: am_partition(&scheduler.get("am_default_node_label_expression"), setup)?,
        am_max_attempts,
        am_global_max_attempts: SCHEDULER.am_global_max_attempts.given(&scheduler)?.or(am_max_attempts),
        drain_timeout,
        mapreduce: mapreduce(&ROOT.mapreduce.open(scenario)?, setup)?,
    })
}

fn am_partition(field: &Field, setup: &Setup) -> Result<Option<PartitionId>> {
    let Some(partition) = labels::of_am(field, setup)? else { return Ok(None) };
    let leaves = setup.leaves().map(|leaf| &setup.queues[leaf]);
    let closed: Vec<&str> = leaves.filter(|leaf| !leaf.shares[partition].accessible).map(|leaf| &*leaf.path).collect();
    if !closed.is_empty() {
        let closed = suggest::list(&closed);
        field.warn(format!("applications are rejected in the queues with no access to this label: {closed}"));
    }
    Ok(Some(partition))
}

/// The keys that name a label, which no node need have.
pub fn label_fields<'a>(scenario: &Field<'a>) -> Vec<Field<'a>> {
    let section = scenario.get("mapreduce");
    let mut fields = LABEL_KEYS.map(|key| section.get(key)).to_vec();
    fields.push(scenario.get("scheduler").get("am_default_node_label_expression"));
    fields
}

/// The AM of a job when nothing gives it a size. It is cut down where a queue or the first nodes would refuse it.
pub fn mapreduce_am(setup: &Setup) -> Resource {
    let usual = MAPREDUCE_SITE.am.default_size();
    let largest_node = setup.data_nodes.iter().map(|&node| setup.nodes[node].capacity).max();
    let of_queues = setup.leaves().filter_map(|leaf| setup.queues[leaf].maximum_allocation);
    let limits = of_queues.chain(largest_node).chain([setup.largest_container]).map(|limit| limit.memory_mb());
    Resource::new(limits.fold(usual.memory_mb(), i64::min).max(DEFAULT_CONTAINER.memory_mb()), usual.vcores())
}

fn mapreduce(table: &Field, setup: &Setup) -> Result<MapReduceDefaults> {
    let size = |key, usual| {
        let field = table.get(key);
        let size = cluster::size(&field, &setup.resource_names, usual)?;
        if field.is_given() { cluster::check_request(&field, setup, size) } else { Ok(size) }
    };
    let label = |key| labels::requested(&table.get(key), setup);
    Ok(MapReduceDefaults {
        spec: kinds::mapreduce(table, MapReduceSpec::default())?,
        spec_for_traces: kinds::mapreduce(table, MapReduceSpec { speculative: [false; 2], ..Default::default() })?,
        am: table.get("am").is_given().then_some(size("am", MAPREDUCE_SITE.am.default_size())?),
        am_partition: labels::of_am(&table.get("am_label"), setup)?,
        max_attempts: MAPREDUCE_SITE.max_attempts.given(table)?,
        recover: MAPREDUCE_SITE.recover.given(table)?,
        queue: queue(&table.get("queue"), setup)?,
        priority: MAPREDUCE_SITE.priority.given(table)?,
        partition: label("label")?,
        task_sizes: [size("map", DEFAULT_CONTAINER)?, size("reduce", DEFAULT_CONTAINER)?],
        task_partitions: [label("map_label")?, label("reduce_label")?],
        estimated_reduce_size: size("reduce", TaskModel::default().reduce_size)?,
    })
}

/// A queue that does not exist is no error, since a cluster starts with it and every job may name another.
fn queue(field: &Field, setup: &Setup) -> Result<Option<Arc<str>>> {
    let Some(name) = field.name()? else { return Ok(None) };
    let Ok(path) = QueueNames(setup).resolve(&name, field) else {
        field.warn("no single queue has this name, so a MapReduce job that names no other is rejected");
        return Ok(Some(name.into()));
    };
    Ok(Some(path))
}
