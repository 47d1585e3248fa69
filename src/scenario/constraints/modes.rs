//! The keys of `[scheduler]` that say how containers are matched with nodes.

use crate::model::constraints::{NodeOrder, PlacementMode, PlacementSettings, PlannerMethod, PlannerSettings};
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::model::time::SECOND;
use crate::scenario::cluster;
use crate::scenario::field::Field;

pub fn read(table: &Field, names: &[String], maximum_allocation: Resource) -> Result<PlacementSettings> {
    let modes = [
        ("node-centric", PlacementMode::NodeCentric),
        ("global", PlacementMode::Global),
        ("planner", PlacementMode::Planner),
    ];
    let orders = [("spread", NodeOrder::Spread), ("pack", NodeOrder::Pack)];
    let largest = Resource::new(maximum_allocation.memory_mb(), maximum_allocation.vcores());
    Ok(PlacementSettings {
        mode: table.get("placement").choice(&modes)?.unwrap_or_default(),
        node_order: table.get("node_order").choice(&orders)?.unwrap_or_default(),
        soft_constraint_delay: table.get("soft_constraint_delay").count()?.unwrap_or(40),
        fragmented_below: cluster::size(&table.get("fragmented_below"), names, largest)?,
        planner: planner(&table.get("planner"))?,
    })
}

fn planner(table: &Field) -> Result<PlannerSettings> {
    table.allow(&["method", "interval", "am_wait", "solve_time", "retry_attempts", "node_limit", "weights"])?;
    let methods = [
        ("ilp", PlannerMethod::IntegerProgram),
        ("popular-tags", PlannerMethod::PopularTags),
        ("fewest-candidates", PlannerMethod::FewestCandidates),
    ];
    let weights = table.get("weights");
    weights.allow(&["placed", "violations", "fragmentation"])?;
    let weight = |key, default| Ok(weights.get(key).number(0.0..=1000.0)?.unwrap_or(default));
    Ok(PlannerSettings {
        method: table.get("method").choice(&methods)?.unwrap_or_default(),
        interval: table.get("interval").period(10 * SECOND)?,
        am_wait: table.get("am_wait").delay(30 * SECOND)?,
        solve_time: table.get("solve_time").delay(200)?,
        retry_attempts: table.get("retry_attempts").whole(1..=1000)?.unwrap_or(3),
        node_limit: table.get("node_limit").whole(1..=1_000_000)?.unwrap_or(200),
        placed_weight: weight("placed", 1.0)?,
        violation_weight: weight("violations", 0.5)?,
        fragmentation_weight: weight("fragmentation", 0.25)?,
    })
}
