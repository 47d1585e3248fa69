//! What the cluster's configuration gives an application or an operator's order that says nothing itself.

use super::ids::PartitionId;
use super::kind::{Kind, MapReduceSpec};
use super::resource::Resource;
use super::time::Millis;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// For an AM container with no label of its own. It beats the application's label.
    pub am_partition: Option<PartitionId>,
    pub am_max_attempts: Option<u32>,
    /// The most attempts that any application gets.
    pub am_global_max_attempts: Option<u32>,
    /// `None` waits for ever.
    pub drain_timeout: Option<Millis>,
    pub mapreduce: MapReduceDefaults,
}

impl Defaults {
    /// `None` for any other kind of application.
    pub fn of_mapreduce(&self, kind: &Kind) -> Option<&MapReduceDefaults> {
        matches!(kind, Kind::MapReduce(_)).then_some(&self.mapreduce)
    }
}

/// What `mapred-site.xml` says of every MapReduce job.
#[derive(Clone, Debug, Default)]
pub struct MapReduceDefaults {
    pub spec: MapReduceSpec,
    /// A trace's times include what speculation did for its jobs, so they do not speculate unless they are told to.
    pub spec_for_traces: MapReduceSpec,
    pub am: Option<Resource>,
    pub am_partition: Option<PartitionId>,
    pub max_attempts: Option<u32>,
    pub recover: Option<bool>,
    pub queue: Option<Arc<str>>,
    pub priority: Option<i32>,
    pub partition: Option<PartitionId>,
    /// The size of a map, and of a reduce.
    pub task_sizes: [Resource; 2],
    pub task_partitions: [Option<PartitionId>; 2],
    /// The size of the reduces that are made from a trace's bytes, which are larger unless the scenario sizes all reduces.
    pub estimated_reduce_size: Resource,
}
