//! The `[scheduler]` section, but for its placement rules and its defaults for queues.

use super::cluster::{self, FIRST_EXTRA};
use super::constraints::modes;
use super::field::{Field, MOST_OF_A_COUNT};
use super::keys;
use crate::model::error::Result;
use crate::model::fair::FairSettings;
use crate::model::limits::MOST_OF_A_RESOURCE;
use crate::model::resource::Resource;
use crate::model::settings::{CalculatorKind, MixedSizes, SchedulerKind, SchedulerSettings};

pub fn read(table: &Field, names: &[String]) -> Result<SchedulerSettings> {
    let kind = keys::kind(table)?;
    keys::SCHEDULER.allow(table, kind)?;
    if table.get("conf").is_given() {
        return Err(table.get("conf").error("set this key on its own, as in scheduler.conf=PATH"));
    }

    let calculators = [("memory", CalculatorKind::Memory), ("dominant", CalculatorKind::Dominant)];
    let calculator = match (kind, table.get("calculator").choice(&calculators)?) {
        // With any other resource Hadoop starts only with this one: `CapacityScheduler#initResourceCalculator`.
        (SchedulerKind::Capacity, None) if names.len() > FIRST_EXTRA => CalculatorKind::Dominant,
        (SchedulerKind::Capacity, calculator) => calculator.unwrap_or_default(),
        (SchedulerKind::Fair, Some(CalculatorKind::Memory)) => {
            return Err(table.get("calculator").error("the FairScheduler checks every resource; remove the key"));
        }
        (SchedulerKind::Fair, _) => CalculatorKind::Dominant,
    };
    if calculator == CalculatorKind::Memory && names.len() > FIRST_EXTRA {
        let extras = names[FIRST_EXTRA..].join(", ");
        table.get("calculator").warn(format!(
            "the memory calculator ignores {extras}, and Hadoop would refuse to start; set it to \"dominant\""
        ));
    }
    let (minimum_allocation, maximum_allocation) = allocation_bounds(table, names, kind)?;
    let usual_increment = if kind == SchedulerKind::Fair { Resource::new(1024, 1) } else { minimum_allocation };
    let increment = cluster::size(&table.get("increment"), names, usual_increment)?;
    if increment.memory_mb() == 0 || increment.vcores() == 0 {
        return Err(table.get("increment").error("it needs at least 1 MB and 1 vcore"));
    }
    let count = |key, least| table.get(key).whole(least..=MOST_OF_A_COUNT);
    let optional_count = |key, least| table.get(key).unless_minus_one(|_| count(key, least));
    let is_on = |key| Ok(table.get(key).flag()?.unwrap_or(true));
    let fit_first = MixedSizes::FitFirst { most_bypasses: count("most_bypasses", 0)?.unwrap_or(10) };
    let ways = [("last-wins", MixedSizes::LastWins), ("separate", MixedSizes::Separate), ("fit-first", fit_first)];
    if kind == SchedulerKind::Fair && table.get("mixed_sizes").is_word("fit-first") {
        return Err(table.get("mixed_sizes").error("only the CapacityScheduler can do this"));
    }
    // The first offer already beats a delay of 0, so -1 differs only in what the additional delay is added to.
    let node_delay = optional_count("node_locality_delay", 0)?.unwrap_or(Some(40));
    let additional_delay = optional_count("rack_locality_additional_delay", 0)?.flatten();
    Ok(SchedulerSettings {
        kind,
        user_max_running_apps: table
            .get("user_max_parallel_apps")
            .or(table.get("user_max_apps_default"))
            .count_or_none()?,
        fair: fair(table)?,
        placement: modes::read(table, names, maximum_allocation)?,
        legacy_queue_mode: is_on("legacy_queue_mode")?,
        global_queue_max_application: table
            .get("global_queue_max_application")
            .count_or_none()?
            .filter(|&most| most > 0),
        calculator,
        minimum_allocation,
        maximum_allocation,
        increment,
        allow_zero: table.get("allow_zero").flag()?.unwrap_or(false),
        mixed_sizes: table.get("mixed_sizes").choice(&ways)?.unwrap_or_default(),
        maximum_applications: count("maximum_applications", 0)?.unwrap_or(10_000),
        max_application_priority: table.get("max_application_priority").whole(0..=i32::MAX)?.unwrap_or(0),
        node_locality_delay: node_delay.unwrap_or(0),
        rack_locality_additional_delay: additional_delay.map(|delay| delay.saturating_sub(node_delay.is_none().into())),
        rack_locality_full_reset: is_on("rack_locality_full_reset")?,
        multiple_assignments_enabled: is_on("multiple_assignments_enabled")?,
        maximum_container_assignments: optional_count("maximum_container_assignments", 1)?.unwrap_or(Some(100)),
        maximum_offswitch_assignments: count("maximum_offswitch_assignments", 1)?.unwrap_or(1),
        reservations_continue_look_all_nodes: is_on("reservations_continue_look_all_nodes")?,
    })
}

fn allocation_bounds(table: &Field, names: &[String], kind: SchedulerKind) -> Result<(Resource, Resource)> {
    let (least, most) = (table.get("minimum_allocation"), table.get("maximum_allocation"));
    let mut default_maximum = Resource::new(8192, 4);
    default_maximum.0[FIRST_EXTRA..names.len()].fill(MOST_OF_A_RESOURCE);
    let minimum = cluster::size(&least, names, Resource::new(1024, 1))?;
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
    let usual = FairSettings::default();
    let flag = |key, default| Ok(table.get(key).flag()?.unwrap_or(default));
    let number = |key, default| Ok(table.get(key).number(0.0..=1e6)?.unwrap_or(default));
    let fraction = |key, default| Ok(table.get(key).unbounded_fraction()?.unwrap_or(default));
    let threshold = |key| Ok(table.get(key).unless_minus_one(Field::unbounded_fraction)?.flatten());
    let cool_down = table.get("wait_time_before_next_starvation_check");
    Ok(FairSettings {
        update_interval: table.get("update_interval").period(usual.update_interval)?,
        size_based_weight: flag("size_based_weight", usual.size_based_weight)?,
        assign_multiple: flag("assign_multiple", usual.assign_multiple)?,
        dynamic_max_assign: flag("dynamic_max_assign", usual.dynamic_max_assign)?,
        max_assign: table.get("max_assign").count_or_none()?.filter(|&most| most > 0),
        locality_threshold_node: threshold("locality_threshold_node")?,
        locality_threshold_rack: threshold("locality_threshold_rack")?,
        reservable_nodes: fraction("reservable_nodes", usual.reservable_nodes)?,
        reservation_threshold_increment_multiple: number(
            "reservation_threshold_increment_multiple",
            usual.reservation_threshold_increment_multiple,
        )?,
        cluster_utilization_threshold: fraction("cluster_utilization_threshold", usual.cluster_utilization_threshold)?,
        wait_time_before_next_starvation_check: cool_down.delay(usual.wait_time_before_next_starvation_check)?,
    })
}
