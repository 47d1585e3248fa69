//! The nodes, and the resources that they offer.

use super::field::Field;
use super::suggest;
use super::units::MEGABYTE;
use crate::model::error::Result;
use crate::model::ids::RackId;
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::settings::NodeSpec;
use std::collections::BTreeSet;

const MOST_NODES: u32 = 1_000_000;

/// Small enough that the most tasks, each of this size, add up within 64 bits.
pub const MOST_OF_A_RESOURCE: i64 = 1 << 30;

/// Memory and vcores come before the extras.
pub const FIRST_EXTRA: usize = 2;

/// Applications do not add to the names, so a scenario has the same resources without them.
pub fn resource_names(scenario: &Field) -> Result<Vec<String>> {
    let scheduler = scenario.get("scheduler");
    let mut owners = scenario.get("nodes").list()?;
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
    if let Some(bytes) = table.get("memory").bytes()? {
        size.0[0] = (bytes / MEGABYTE).ceil() as i64;
    }
    size.0[1] = table.get("vcores").whole(0..=MOST_OF_A_RESOURCE)?.unwrap_or(default.vcores());
    let extras = &names[FIRST_EXTRA..];
    for (name, amount) in table.get("resources").dotted_entries()? {
        let index = extras.iter().position(|extra| *extra == name).ok_or_else(|| {
            amount.error(match suggest::nearest(&name, extras.iter().map(String::as_str)) {
                Some(nearest) => format!("no node has this resource; did you mean `{nearest}`?"),
                None => "no node has this resource; add it to the `resources` of some [[nodes]]".into(),
            })
        })?;
        size.0[FIRST_EXTRA + index] = amount.whole(0..=MOST_OF_A_RESOURCE)?.unwrap_or(default.0[FIRST_EXTRA + index]);
    }
    Ok(size)
}

/// Reads a table that holds a size and nothing else.
pub fn size(table: &Field, names: &[String], default: Resource) -> Result<Resource> {
    table.allow(&["memory", "vcores", "resources"])?;
    amounts(table, names, default)
}

pub fn nodes(groups: &Field, names: &[String], minimum_allocation: Resource) -> Result<Vec<NodeSpec>> {
    let mut nodes = Vec::new();
    for group in groups.list()? {
        group.allow(&["count", "racks", "memory", "vcores", "resources", "label"])?;
        group.get("label").unsupported()?;
        let count = group.get("count").whole(0..=MOST_NODES)?.unwrap_or(1);
        if nodes.len() + count as usize > MOST_NODES as usize {
            return Err(group.get("count").error(format!("the groups may have at most {MOST_NODES} nodes in all")));
        }
        let racks = group.get("racks").whole(1..=MOST_NODES)?.unwrap_or(1);
        let capacity = amounts(&group, names, Resource::new(8192, 8))?;
        if capacity.memory_mb() == 0 {
            return Err(group.get("memory").error("a node needs some memory"));
        }
        if capacity.memory_mb() < minimum_allocation.memory_mb() {
            let (own, least) = (capacity.memory_mb(), minimum_allocation.memory_mb());
            group
                .get("memory")
                .warn(format!("{own} MB is below the minimum allocation of {least} MB, so nothing fits"));
        }
        nodes.extend((0..count).map(|index| NodeSpec { rack: RackId(index % racks), capacity }));
    }
    if nodes.is_empty() {
        return Err(groups.error("the cluster has no nodes; add [[nodes]] with a `count` of at least 1"));
    }
    Ok(nodes)
}
