//! The keys of `[scheduler]` that say how containers are matched with nodes.

use crate::model::constraints::{PlacementSettings, PlannerSettings};
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::scenario::cluster;
use crate::scenario::field::Field;
use crate::scenario::keys::{PLANNER, PLANNER_WEIGHTS, SCHEDULER};

pub fn read(table: &Field, names: &[String], maximum_allocation: Resource) -> Result<PlacementSettings> {
    let largest = Resource::new(maximum_allocation.memory_mb(), maximum_allocation.vcores());
    Ok(PlacementSettings {
        mode: SCHEDULER.placement.read(table)?,
        node_order: SCHEDULER.node_order.read(table)?,
        soft_constraint_delay: SCHEDULER.soft_constraint_delay.read(table)?,
        fragmented_below: cluster::size(&table.get("fragmented_below"), names, largest)?,
        planner: planner(&SCHEDULER.planner.open(table)?)?,
    })
}

fn planner(table: &Field) -> Result<PlannerSettings> {
    let weights = PLANNER.weights.open(table)?;
    Ok(PlannerSettings {
        method: PLANNER.method.read(table)?,
        interval: PLANNER.interval.read(table)?,
        am_wait: PLANNER.am_wait.read(table)?,
        solve_time: PLANNER.solve_time.read(table)?,
        retry_attempts: PLANNER.retry_attempts.read(table)?,
        node_limit: PLANNER.node_limit.read(table)?,
        placed_weight: PLANNER_WEIGHTS.placed.read(&weights)?,
        violation_weight: PLANNER_WEIGHTS.violations.read(&weights)?,
        fragmentation_weight: PLANNER_WEIGHTS.fragmentation.read(&weights)?,
    })
}
