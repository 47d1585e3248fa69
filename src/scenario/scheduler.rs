//! The `[scheduler]` section, but for its placement rules and its defaults for queues.

use super::cluster::{self, FIRST_EXTRA};
use super::field::Field;
use super::keys::{self, CAPACITY_SCHEDULER, FAIR_SCHEDULER, PLANNER, PLANNER_WEIGHTS, SCHEDULER};
use crate::model::constraints::{PlacementMode, PlacementSettings, PlannerSettings};
use crate::model::error::Result;
use crate::model::fair::FairSettings;
use crate::model::limits::MAX_OF_A_RESOURCE;
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::model::settings::{CalculatorKind, MixedSizes, SchedulerKind, SchedulerSettings};
use crate::model::time::Millis;

/// `chooses_nodes` says that the scenario has a `node_choice`.
pub fn read(table: &Field, names: &[String], hadoop: Release, chooses_nodes: bool) -> Result<SchedulerSettings> {
    let kind = SCHEDULER.kind.read(table)?;
    keys::allow_for(kind, &SCHEDULER, table)?;
    if table.get("conf").is_given() {
        return Err(table.get("conf").error("set this key on its own, as in scheduler.conf=PATH"));
    }

    let calculator = match (kind, SCHEDULER.calculator.given(table)?) {
        // With any other resource Hadoop starts only with this one: `CapacityScheduler#initResourceCalculator`.
        (SchedulerKind::Capacity, None) if names.len() > FIRST_EXTRA => CalculatorKind::Dominant,
        (SchedulerKind::Capacity, calculator) => calculator.unwrap_or_default(),
        (SchedulerKind::Fair, Some(CalculatorKind::Memory)) => {
            return Err(table.get("calculator").error("the FairScheduler checks every resource; remove the key"));
        }
        (SchedulerKind::Fair, _) => CalculatorKind::Dominant,
    };
    if calculator == CalculatorKind::Memory && names.len() > FIRST_EXTRA {
        let remark = format!("the memory calculator ignores {}", names[FIRST_EXTRA..].join(", "));
        table.get("calculator").warn(format!("{remark}, and Hadoop would refuse to start; set it to \"dominant\""));
    }
    let (minimum_allocation, maximum_allocation) = allocation_bounds(table, names, kind)?;
    let usual_increment =
        if kind == SchedulerKind::Fair { SCHEDULER.increment.default_size() } else { minimum_allocation };
    let increment = cluster::size(&table.get("increment"), names, usual_increment)?;
    if increment.memory_mb() == 0 || increment.vcores() == 0 {
        return Err(table.get("increment").error("it needs at least 1 MB and 1 vcore"));
    }
    let most_bypasses = SCHEDULER.most_bypasses.read(table)?;
    if kind == SchedulerKind::Fair && table.get("mixed_sizes").is_word("fit-first") {
        return Err(table.get("mixed_sizes").error("only the CapacityScheduler can do this"));
    }
    // The first offer already beats a delay of 0, so -1 differs only in what the additional delay is added to.
    let capacity = &CAPACITY_SCHEDULER;
    let node_delay = capacity.node_locality_delay.read(table)?;
    let additional_delay = capacity.rack_locality_additional_delay.read(table)?;
    let mut placement = placement(table, names, maximum_allocation)?;
    if chooses_nodes {
        if SCHEDULER.placement.given(table)?.is_some_and(|mode| mode != PlacementMode::Global) {
            return Err(table.get("placement").error("a `node_choice` needs \"global\"; remove this key"));
        }
        placement.mode = PlacementMode::Global;
    }
    // Hadoop: `CapacitySchedulerConfiguration#getScheduleAynschronously`.
    let is_asynchronous = capacity.schedule_asynchronously.read_or(table, hadoop >= Release::V3_5)?
        && kind == SchedulerKind::Capacity
        && placement.mode == PlacementMode::NodeCentric;
    Ok(SchedulerSettings {
        asynchronous_interval: Some(capacity.scheduling_interval.read(table)?.max(1)).filter(|_| is_asynchronous),
        kind,
        user_max_running_apps: match kind {
            SchedulerKind::Capacity => capacity.user_max_parallel_apps.read(table)?,
            SchedulerKind::Fair => FAIR_SCHEDULER.user_max_apps_default.read(table)?,
        },
        fair: fair(table)?,
        placement,
        legacy_queue_mode: capacity.legacy_queue_mode.read(table)?,
        global_queue_max_application: capacity.global_queue_max_application.read(table)?.filter(|&most| most > 0),
        calculator,
        minimum_allocation,
        maximum_allocation,
        increment,
        allow_zero: SCHEDULER.allow_zero.read(table)?,
        mixed_sizes: match SCHEDULER.mixed_sizes.read(table)? {
            MixedSizes::FitFirst { .. } => MixedSizes::FitFirst { most_bypasses },
            other => other,
        },
        maximum_applications: capacity.maximum_applications.read(table)?,
        max_application_priority: SCHEDULER.max_application_priority.read(table)?,
        node_locality_delay: node_delay.unwrap_or(0),
        rack_locality_additional_delay: additional_delay.map(|delay| delay.saturating_sub(node_delay.is_none().into())),
        rack_locality_full_reset: capacity.rack_locality_full_reset.read(table)?,
        multiple_assignments_enabled: capacity.multiple_assignments_enabled.read(table)?,
        maximum_container_assignments: capacity.maximum_container_assignments.read(table)?,
        maximum_offswitch_assignments: capacity.maximum_offswitch_assignments.read(table)?,
        reservations_continue_look_all_nodes: capacity.reservations_continue_look_all_nodes.read(table)?,
    })
}

fn allocation_bounds(table: &Field, names: &[String], kind: SchedulerKind) -> Result<(Resource, Resource)> {
    let (least, most) = (table.get("minimum_allocation"), table.get("maximum_allocation"));
    let mut default_maximum = SCHEDULER.maximum_allocation.default_size();
    default_maximum.0[FIRST_EXTRA..names.len()].fill(MAX_OF_A_RESOURCE);
    let minimum = cluster::size(&least, names, SCHEDULER.minimum_allocation.default_size())?;
    let maximum = cluster::size(&most, names, default_maximum)?;
    if kind == SchedulerKind::Capacity && (minimum.memory_mb() == 0 || minimum.vcores() == 0) {
        return Err(least.error("it needs at least 1 MB and 1 vcore; for requests with a zero, set `allow_zero`"));
    }
    if !minimum.within(&maximum) {
        let culprit = if most.is_given() { most } else { least };
        return Err(culprit.error(format!("the minimum {minimum} is above the maximum {maximum}; change either")));
    }
    Ok((minimum, maximum))
}

fn fair(table: &Field) -> Result<FairSettings> {
    let keys = &FAIR_SCHEDULER;
    Ok(FairSettings {
        update_interval: keys.update_interval.read(table)?,
        size_based_weight: keys.size_based_weight.read(table)?,
        assign_multiple: keys.assign_multiple.read(table)?,
        dynamic_max_assign: keys.dynamic_max_assign.read(table)?,
        max_assign: keys.max_assign.read(table)?.filter(|&most| most > 0),
        locality_threshold_node: keys.locality_threshold_node.read(table)?,
        locality_threshold_rack: keys.locality_threshold_rack.read(table)?,
        locality_delays: locality_delays(table)?,
        reservable_nodes: keys.reservable_nodes.read(table)?,
        reservation_threshold_increment_multiple: keys.reservation_threshold_increment_multiple.read(table)?,
        cluster_utilization_threshold: keys.cluster_utilization_threshold.read(table)?,
        wait_time_before_next_starvation_check: keys.wait_time_before_next_starvation_check.read(table)?,
    })
}

/// How containers are matched with nodes.
fn locality_delays(table: &Field) -> Result<Option<[Millis; 2]>> {
    let keys = &FAIR_SCHEDULER;
    let delays = [keys.locality_delay_node.given(table)?, keys.locality_delay_rack.given(table)?];
    for threshold in [&keys.locality_threshold_node, &keys.locality_threshold_rack] {
        if delays != [None, None] && threshold.read(table)?.is_some() {
            return Err(threshold.at(table).error("a `locality_delay_*` waits by time instead; set this to -1"));
        }
    }
    Ok((delays != [None, None]).then(|| delays.map(Option::unwrap_or_default)))
}

fn placement(table: &Field, names: &[String], maximum_allocation: Resource) -> Result<PlacementSettings> {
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
