//! The `[mapreduce]` section, and the keys of `[scheduler]` that are defaults for applications and drains.

use super::field::{Field, MOST_OF_A_COUNT};
use super::queues::QueueNames;
use super::{cluster, kinds, labels, suggest};
use crate::model::defaults::{Defaults, MapReduceDefaults};
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::job::AppSpec;
use crate::model::kind::{Kind, MapReduceSpec};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::HOUR;
use crate::trace::{TaskModel, TraceJob};
use std::sync::Arc;

/// Of an AM or a task that is given no size.
pub const USUAL_CONTAINER: Resource = Resource::new(1024, 1);

/// Of an AM, in Hadoop's ResourceManager and in MapReduce alike.
pub const USUAL_ATTEMPTS: u32 = 2;

const LABEL_KEYS: [&str; 4] = ["label", "am_label", "map_label", "reduce_label"];

/// `setup` has its queues and partitions.
pub fn read(scenario: &Field, setup: &Setup) -> Result<Defaults> {
    let scheduler = scenario.get("scheduler");
    let attempts = |key| scheduler.get(key).whole(1..=MOST_OF_A_COUNT);
    let am_max_attempts = attempts("am_max_attempts")?;
    let drain_timeout = scheduler.get("graceful_decommission_timeout").unless_minus_one(Field::whole_seconds)?;
    Ok(Defaults {
        am_partition: am_partition(&scheduler.get("am_default_node_label_expression"), setup)?,
        am_max_attempts,
        am_global_max_attempts: attempts("am_global_max_attempts")?.or(am_max_attempts),
        drain_timeout: drain_timeout.unwrap_or(Some(HOUR)),
        mapreduce: mapreduce(&scenario.get("mapreduce"), setup)?,
    })
}

fn am_partition(field: &Field, setup: &Setup) -> Result<Option<PartitionId>> {
    let Some(partition) = labels::of_am(field, setup)? else { return Ok(None) };
    let leaves = setup.leaves().map(|leaf| &setup.queues[leaf]);
    let closed: Vec<&str> = leaves.filter(|leaf| !leaf.shares[partition].accessible).map(|leaf| &*leaf.path).collect();
    if !closed.is_empty() {
        field.warn(format!(
            "applications are rejected in the queues with no access to this label: {}",
            suggest::list(&closed)
        ));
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

fn mapreduce(table: &Field, setup: &Setup) -> Result<MapReduceDefaults> {
    let of_the_job = ["am", "map", "reduce", "queue", "priority", "max_attempts", "recover"];
    table.allow(&[&of_the_job[..], &LABEL_KEYS, &kinds::MAPREDUCE_KEYS].concat())?;
    let size = |key, usual| {
        let field = table.get(key);
        let size = cluster::size(&field, &setup.resource_names, usual)?;
        if field.is_given() { cluster::check_request(&field, setup, size) } else { Ok(size) }
    };
    let label = |key| labels::requested(&table.get(key), setup);
    Ok(MapReduceDefaults {
        spec: kinds::mapreduce(table, MapReduceSpec::default())?,
        am: table.get("am").is_given().then_some(size("am", USUAL_CONTAINER)?),
        am_partition: labels::of_am(&table.get("am_label"), setup)?,
        max_attempts: table.get("max_attempts").whole(1..=MOST_OF_A_COUNT)?,
        recover: table.get("recover").flag()?,
        queue: queue(&table.get("queue"), setup)?,
        priority: table.get("priority").whole(i32::MIN..=i32::MAX)?,
        partition: label("label")?,
        task_sizes: [size("map", USUAL_CONTAINER)?, size("reduce", USUAL_CONTAINER)?],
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

/// What the `[mapreduce]` section gives a workload's jobs beyond their AMs and their sizes.
#[derive(Debug)]
pub struct SiteDefaults(MapReduceDefaults);

impl SiteDefaults {
    pub fn new(workload: &Field, setup: &Setup) -> SiteDefaults {
        let mut defaults = setup.defaults.mapreduce.clone();
        if workload.get("queues").is_given() || workload.get("queue_map").get("*").is_given() {
            defaults.queue = None;
        }
        SiteDefaults(defaults)
    }

    /// Fills in what neither the trace nor the workload says of `app`, which was made from `job`.
    pub fn complete(&self, mut app: AppSpec, job: &TraceJob) -> AppSpec {
        if !matches!(app.master.kind, Kind::MapReduce(_)) {
            return app;
        }
        let site = &self.0;
        if let (None, Some(queue)) = (&job.queue, &site.queue) {
            app.queue = Arc::clone(queue);
        }
        app.priority = app.priority.or(site.priority);
        app.partition = app.partition.or(site.partition);
        for (stage, partition) in app.stages.iter_mut().zip(site.task_partitions) {
            stage.partition = stage.partition.or(partition);
        }
        app
    }
}
