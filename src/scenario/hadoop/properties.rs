//! The Hadoop properties that are modelled. Most are declared with their keys, and gathered here into groups.

use super::forms::Form::{self, Words};
use crate::scenario::keys::{self, Keys, Shape};
use itertools::Itertools;
use std::sync::OnceLock;

/// Hadoop's name, the scenario's key, and how the value is written.
pub type Property = (&'static str, &'static str, Form);

/// Properties whose names start alike.
pub struct Group {
    pub prefix: &'static str,
    /// The table from which the properties' keys start.
    table: &'static dyn Keys,
    properties: OnceLock<Vec<Property>>,
}

impl Group {
    const fn new(prefix: &'static str, table: &'static dyn Keys) -> Group {
        Group { prefix, table, properties: OnceLock::new() }
    }

    pub fn properties(&self) -> &[Property] {
        self.properties.get_or_init(|| {
            let found = self.declared_in(self.table, "").into_iter().sorted_by_key(|&(place, _)| place);
            found.map(|(_, property)| property).collect()
        })
    }

    /// The group's properties in `table` and the tables inside it, each with its place.
    fn declared_in(&self, table: &'static dyn Keys, path: &str) -> Vec<(u32, Property)> {
        let mut found = Vec::new();
        for key in table.declarations() {
            let path = format!("{path}{}", key.name);
            for &(_, place, (name, rest, form)) in key.properties.iter().filter(|own| std::ptr::eq(own.0, self)) {
                found.push((place, (name, &*format!("{path}{rest}").leak(), form)));
            }
            // A queue's templates are queues again.
            if let [Shape::Table(inner)] = key.shapes[..]
                && !std::ptr::addr_eq(inner, table)
            {
                found.extend(self.declared_in(inner, &format!("{path}.")));
            }
        }
        found
    }
}

/// The properties for either scheduler.
pub static SITE: Group = Group::new("yarn.", &keys::ROOT);
/// The ResourceManager's own property, which only the CapacityScheduler heeds.
pub static AM_LABEL: Group = Group::new("yarn.", &keys::ROOT);
pub static MAPREDUCE: Group = Group::new("", &keys::ROOT);
pub static NODE: Group = Group::new("yarn.nodemanager.resource.", &keys::NODE);
pub static CAPACITY: Group = Group::new(CAPACITY_PREFIX, &keys::ROOT);
pub static QUEUE_PRIORITY: Group =
    Group::new("yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.", &keys::ROOT);
pub static PREEMPTION: Group = Group::new("yarn.resourcemanager.monitor.capacity.preemption.", &keys::ROOT);
pub static FAIR: Group = Group::new("yarn.scheduler.", &keys::ROOT);

/// The groups whose names have no queue in them.
pub static GLOBAL_GROUPS: [&Group; 8] =
    [&SITE, &AM_LABEL, &MAPREDUCE, &NODE, &CAPACITY, &QUEUE_PRIORITY, &PREEMPTION, &FAIR];

/// In this prefix, `QUEUE` stands for a queue's path.
pub const QUEUE_PREFIX: &str = "yarn.scheduler.capacity.QUEUE.";
/// These may also follow a queue's path and `accessible-node-labels.LABEL`.
pub static SHARE: Group = Group::new(QUEUE_PREFIX, &keys::QUEUE);
pub static QUEUE: Group = Group::new(QUEUE_PREFIX, &keys::QUEUE);
pub static MANAGED_PARENT: Group = Group::new(QUEUE_PREFIX, &keys::QUEUE);
pub static FLEXIBLE_PARENT: Group = Group::new(QUEUE_PREFIX, &keys::QUEUE);
pub static QUEUE_GROUPS: [&Group; 4] = [&SHARE, &QUEUE, &MANAGED_PARENT, &FLEXIBLE_PARENT];

/// The fields of a JSON mapping rule.
pub static MAPPING_RULE: Group = Group::new("", &keys::MAPPING_RULE);
/// The elements of `<allocations>`.
pub static ALLOCATIONS: Group = Group::new("", &keys::SCHEDULER);
/// The elements of `<queue>`.
pub static FAIR_QUEUE: Group = Group::new("", &keys::QUEUE);

pub const CAPACITY_PREFIX: &str = "yarn.scheduler.capacity.";
pub const FAIR_PREFIX: &str = "yarn.scheduler.fair.";
pub const SCHEDULER_CLASS: &str = "yarn.resourcemanager.scheduler.class";
pub const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor.enable";
pub const MONITOR_POLICIES: &str = "yarn.resourcemanager.scheduler.monitor.policies";
pub const FAIR_PREEMPTION: &str = "yarn.scheduler.fair.preemption";
pub const AM_PREEMPTION: &str = "yarn.scheduler.fair.am.preemption";
pub const APPLICATION_MAPPINGS: &str = "yarn.scheduler.queue-placement-rules.app-name";
pub const RESOURCE_TYPES: &str = "yarn.resource-types";
pub const NODE_LABELS: &str = "yarn.node-labels.enabled";
pub const EMR_AM_LABEL: &str = "yarn.node-labels.am.default-node-label-expression";
pub const NODE_RESOURCE_PREFIX: &str = "yarn.nodemanager.resource-type.";
pub const HEAP_RATIO: &str = "mapreduce.job.heap.memory-mb.ratio";
pub const CHILD_JAVA_OPTIONS: &str = "mapred.child.java.opts";
pub const MANAGED: &str = "auto-create-child-queue.enabled";
pub const FLEXIBLE: &str = "auto-queue-creation-v2.enabled";

/// The properties that are read one by one, outside any group.
pub const SINGLES: [&str; 16] = [
    SCHEDULER_CLASS,
    MONITOR,
    MONITOR_POLICIES,
    FAIR_PREEMPTION,
    APPLICATION_MAPPINGS,
    RESOURCE_TYPES,
    NODE_LABELS,
    EMR_AM_LABEL,
    HEAP_RATIO,
    CHILD_JAVA_OPTIONS,
    "mapreduce.map.java.opts",
    "mapreduce.reduce.java.opts",
    "yarn.scheduler.fair.allocation.file",
    "yarn.scheduler.capacity.mapping-rule-format",
    "yarn.scheduler.capacity.mapping-rule-json",
    "yarn.scheduler.capacity.mapping-rule-json-file",
];

/// The key of each of a MapReduce job's containers, and the start of the names that give its amount of any resource.
pub const MAPREDUCE_CONTAINERS: [(&str, &str); 3] = [
    ("am", "yarn.app.mapreduce.am.resource."),
    ("map", "mapreduce.map.resource."),
    ("reduce", "mapreduce.reduce.resource."),
];

/// The ends of the properties that bound a resource, with their keys. Only the FairScheduler has the last.
pub const BOUNDS: [(&str, &str); 3] = [
    ("minimum-allocation", "minimum_allocation"),
    ("maximum-allocation", "maximum_allocation"),
    ("increment-allocation", "increment"),
];

pub const CALCULATORS: Form = Words(&[
    ("org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator", "memory"),
    ("org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", "dominant"),
]);

pub const ORDERINGS: Form = Words(&[
    ("fifo", "fifo"),
    ("fair", "fair"),
    ("utilization", "utilization"),
    ("priority-utilization", "priority-utilization"),
    ("org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FifoOrderingPolicy", "fifo"),
    ("org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FairOrderingPolicy", "fair"),
]);

pub const MANAGED_TEMPLATE: &str = "leaf-queue-template.";

/// The template for dynamic leaves and parents alike.
pub const ANY_TEMPLATE: &str = "auto-queue-creation-v2.template.";

/// The scenario's key, and the start of the names.
pub const FLEXIBLE_TEMPLATES: [(&str, &str); 2] = [
    ("leaf_template", "auto-queue-creation-v2.leaf-template."),
    ("parent_template", "auto-queue-creation-v2.parent-template."),
];
