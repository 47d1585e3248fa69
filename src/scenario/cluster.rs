//! The nodes, and the resources that they offer.

use super::field::Field;
use super::keys::{Keys, NODE, SIZE};
use super::{labels, suggest};
use crate::model::error::Result;
use crate::model::fleet::{NodeGroup, NodeSpec};
use crate::model::ids::{NodeId, PartitionId, RackId};
use crate::model::limits::MAX_NODES;
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::settings::{CalculatorKind, SchedulerKind, Setup};
use crate::model::units::looks_like_gigabytes;
use std::collections::BTreeSet;
use std::ops::Range;

/// Memory and vcores come before the extras.
pub const FIRST_EXTRA: usize = 2;

/// The tables of `[[nodes]]`, and those of the nodes that events bring.
pub fn groups<'a>(scenario: &Field<'a>) -> Result<Vec<Field<'a>>> {
    let (at_the_start, events) = (scenario.get("nodes").list()?, scenario.get("events").list()?);
    Ok(at_the_start.into_iter().chain(events.iter().map(|event| event.get("join"))).collect())
}

/// Memory, vcores and the extra resources. Applications add none, so a scenario has the same without them.
pub fn resource_names(scenario: &Field) -> Result<Vec<String>> {
    let scheduler = scenario.get("scheduler");
    let mut owners = groups(scenario)?;
    owners.extend([scheduler.get("minimum_allocation"), scheduler.get("maximum_allocation")]);
    let mut extras = BTreeSet::new();
    for owner in owners {
        for (name, amount) in owner.get("resources").dotted_entries()? {
            if ["memory", "memory-mb", "vcores"].contains(&name.as_str()) {
                return Err(amount.error("`memory` and `vcores` go beside `resources`, not in it"));
            }
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
            if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_allowed) {
                return Err(amount.error("a resource's name is a letter, then letters, digits or any of - _ . /"));
            }
            extras.insert(name);
            if extras.len() > DIMENSIONS - FIRST_EXTRA {
                return Err(amount.error(format!("there may be at most {} extra resources", DIMENSIONS - FIRST_EXTRA)));
            }
        }
    }
    Ok(["memory".into(), "vcores".into()].into_iter().chain(extras).collect())
}

/// Reads `memory`, `vcores` and `resources` from a table that may have other keys.
pub fn amounts(table: &Field, names: &[String], default: Resource) -> Result<Resource> {
    let mut size = default;
    size.0[0] = SIZE.memory.read_or(table, default.memory_mb())?;
    size.0[1] = SIZE.vcores.read_or(table, default.vcores())?;
    let extras = &names[FIRST_EXTRA..];
    for (name, amount) in table.get("resources").dotted_entries()? {
        let Some(index) = extras.iter().position(|extra| *extra == name) else {
            let otherwise = "add it to the `resources` of some [[nodes]]";
            let advice = suggest::advice_or(&name, extras.iter().map(String::as_str), otherwise);
            return Err(amount.error(format!("no node has this resource; {advice}")));
        };
        size.0[FIRST_EXTRA + index] = SIZE.vcores.given_in(&amount)?.unwrap_or(default.0[FIRST_EXTRA + index]);
    }
    Ok(size)
}

/// Reads a table that holds a size and nothing else.
pub fn size(table: &Field, names: &[String], default: Resource) -> Result<Resource> {
    SIZE.allow(table)?;
    amounts(table, names, default)
}

/// Refuses a container of nothing, and warns of one that costs nothing.
pub fn check_request(table: &Field, setup: &Setup, size: Resource) -> Result<Resource> {
    if setup.scheduler.normalize(size, setup.scheduler.maximum_allocation).is_zero() {
        return Err(table.error("a container cannot be zero in every resource; give it some memory or a vcore"));
    }
    if setup.scheduler.allow_zero && size.memory_mb() == 0 && setup.scheduler.calculator == CalculatorKind::Memory {
        let remark = "the memory calculator counts only memory, so any number of containers with none fit on a node";
        table.warn(format!("{remark}; set scheduler.calculator to \"dominant\""));
    }
    let memory = table.get("memory");
    let is_rounded_up = size.memory_mb() < setup.scheduler.minimum_allocation.memory_mb();
    if let Some(number) = memory.bare_number().filter(|&number| is_rounded_up && looks_like_gigabytes(number)) {
        memory.warn(format!("a number means MB; for GB, write \"{number}G\""));
    }
    Ok(size)
}

/// Reads a table that holds the size of a container and nothing else.
pub fn request_table(table: &Field, setup: &Setup, default: Resource) -> Result<Resource> {
    check_request(table, setup, size(table, &setup.resource_names, default)?)
}

/// Adds a group that has `count` nodes, and neither scales nor is reclaimed. Its keys are already checked.
pub fn add_group(group: &Field, count: u32, setup: &mut Setup) -> Result<()> {
    let partition = match setup.scheduler.kind {
        SchedulerKind::Capacity => labels::read(&group.get("label"), &setup.partitions)?.unwrap_or_default(),
        SchedulerKind::Fair => PartitionId::UNLABELLED,
    };
    if setup.nodes.len() + count as usize > MAX_NODES as usize {
        return Err(group.get("count").error(format!("the groups may have at most {MAX_NODES} nodes in all")));
    }
    let racks = racks(group)?;
    let capacity = amounts(group, &setup.resource_names, Resource::new(NODE.memory.default(), NODE.vcores.default()))?;
    let (own, least) = (capacity.memory_mb(), setup.scheduler.minimum_allocation.memory_mb());
    if own == 0 {
        return Err(group.get("memory").error("a node needs some memory"));
    }
    if own < least {
        group.get("memory").warn(format!("{own} MB is below the minimum allocation of {least} MB, so nothing fits"));
    }
    let (index, io_bytes_per_second) = (setup.groups.len(), NODE.io_bandwidth.given(group)?);
    let (rack, joins_late) = (RackId(racks.start), false);
    setup.groups.push(NodeGroup {
        name: NODE.name.read_or(group, format!("nodes.{index}"))?.into(),
        node: NodeSpec { rack, capacity, io_bytes_per_second, partition, group: index as u32, joins_late },
        nodes: Vec::new(),
        price: NODE.price.given(group)?,
        start_up: 0,
        scaling: None,
        spot: None,
    });
    (0..count).for_each(|_| add_node(index, &racks, false, setup));
    Ok(())
}

pub fn racks(group: &Field) -> Result<Range<u32>> {
    let first = NODE.first_rack.read(group)?;
    Ok(first..first + NODE.racks.read(group)?)
}

/// Adds the group's next node, in the next of its racks.
pub fn add_node(group: usize, racks: &Range<u32>, joins_late: bool, setup: &mut Setup) {
    let group = &mut setup.groups[group];
    let rack = RackId(racks.start + (group.nodes.len() % racks.len()) as u32);
    group.nodes.push(NodeId(setup.nodes.len() as u32));
    setup.nodes.push(NodeSpec { rack, joins_late, ..group.node });
}

fn rack_count(nodes: &[NodeSpec]) -> u32 {
    nodes.iter().map(|node| node.rack.0 + 1).max().unwrap_or(0)
}

/// The number in a name such as `node-3`.
pub fn place(field: &Field, kind: &str, count: u32) -> Result<u32> {
    let name = field.name()?.unwrap_or_default().trim().to_lowercase();
    let number = name.strip_prefix(kind).and_then(|rest| rest.strip_prefix('-')?.parse().ok());
    let unknown = || field.error(format!("there is no such {kind}; they are {kind}-0 to {kind}-{}", count.max(1) - 1));
    number.filter(|&number| number < count).ok_or_else(unknown)
}

/// Works out the largest container and each rack's nodes, once all nodes are known.
pub fn index_nodes(setup: &mut Setup) {
    let largest_node = setup.nodes.iter().map(|node| node.capacity).reduce(Resource::each_max);
    let maximum = setup.scheduler.maximum_allocation;
    setup.largest_container = maximum.each_min(largest_node.unwrap_or(maximum));
    let mut present: Vec<NodeId> = setup.node_ids().filter(|&node| !setup.nodes[node].joins_late).collect();
    present.sort_by_key(|&node| setup.nodes[node].rack);
    let start_of = |rack: u32| present.partition_point(|&node| setup.nodes[node].rack.0 < rack);
    setup.racks = (0..rack_count(&setup.nodes)).map(|rack| start_of(rack)..start_of(rack + 1)).collect();
    setup.data_nodes = present;
}
