//! Everything in a scenario but its applications and expectations.

use super::cluster::{self, FIRST_EXTRA, MOST_OF_A_RESOURCE};
use super::field::Field;
use super::{events, queues};
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::model::settings::{
    CalculatorKind, Contract, Dampers, MixedSizes, NO_POLICY, Partition, PointDecisions, PreemptionSettings,
    SchedulerSettings, Setup, Timing,
};
use crate::model::time::{HOUR, MINUTE, Millis, SECOND, seconds, spell};

/// Hadoop reads its counts as Java's `int`.
pub const MOST_OF_A_COUNT: u32 = i32::MAX as u32;

pub fn setup(scenario: &Field, policy_names: &[&str]) -> Result<Setup> {
    let resource_names = cluster::resource_names(scenario)?;
    let scheduler = scheduler(&scenario.get("scheduler"), &resource_names)?;
    let output = scenario.get("output");
    output.allow(&["sample_interval"])?;
    let mut setup = Setup {
        seed: scenario.get("seed").whole(0..=u64::MAX)?.unwrap_or(1),
        until: scenario.get("until").time()?,
        stall_after: period(&scenario.get("stall_after"), HOUR)?,
        sample_interval: period(&output.get("sample_interval"), 10 * SECOND)?,
        nodes: cluster::nodes(&scenario.get("nodes"), &resource_names, &scheduler)?,
        partitions: vec![Partition::unlabelled()],
        placement: Default::default(),
        users: Default::default(),
        data_nodes: Vec::new(),
        racks: Vec::new(),
        largest_container: Resource::ZERO,
        timing: timing(&scenario.get("timing"))?,
        queues: queues::tree(&scenario.get("queues"), &scenario.get("scheduler"))?,
        preemption: preemption(&scenario.get("preemption"), policy_names)?,
        failures: events::failures(&scenario.get("failures"))?,
        events: Vec::new(),
        scheduler,
        resource_names,
    };
    events::read(scenario, &mut setup)?;
    cluster::survey(&mut setup);
    if setup.preemption.points.relieve_io && setup.nodes.iter().all(|node| node.io_bytes_per_second.is_none()) {
        scenario.get("preemption").get("relieve_io").warn("no node has an `io_bandwidth`, so none is ever overloaded");
    }
    Ok(setup)
}

/// A time that Hadoop's files give in milliseconds, so that a number copied from them is 1,000 times too long.
fn delay(field: &Field, default: Millis) -> Result<Millis> {
    let time = field.time()?.unwrap_or(default);
    if let Some(number) = field.bare_number().filter(|&number| number >= (60.0 * seconds(default)).max(100.0)) {
        field.warn(format!(
            "a number means seconds, so this is {}; for milliseconds, write \"{number}ms\"",
            spell(time)
        ));
    }
    Ok(time)
}

fn period(field: &Field, default: Millis) -> Result<Millis> {
    field.some_time()?;
    delay(field, default)
}

fn timing(table: &Field) -> Result<Timing> {
    const HEARTBEATS: [&str; 3] = ["node_heartbeat", "am_heartbeat", "task_heartbeat"];
    table.allow(
        &[&HEARTBEATS[..], &["latency", "launch", "am_start", "sleep_delay_before_sigkill", "liveness_expiry"]]
            .concat(),
    )?;
    let timing = Timing {
        node_heartbeat: period(&table.get("node_heartbeat"), SECOND)?,
        am_heartbeat: period(&table.get("am_heartbeat"), SECOND)?,
        task_heartbeat: period(&table.get("task_heartbeat"), 3 * SECOND)?,
        latency: delay(&table.get("latency"), 1)?,
        launch: delay(&table.get("launch"), SECOND)?,
        am_start: delay(&table.get("am_start"), 5 * SECOND)?,
        sleep_delay_before_sigkill: delay(&table.get("sleep_delay_before_sigkill"), 250)?,
        liveness_expiry: period(&table.get("liveness_expiry"), 10 * MINUTE)?,
    };
    for (key, heartbeat) in
        HEARTBEATS.into_iter().zip([timing.node_heartbeat, timing.am_heartbeat, timing.task_heartbeat])
    {
        if 2 * timing.latency >= heartbeat {
            let culprit = if table.get("latency").is_given() { "latency" } else { key };
            return Err(table.get(culprit).error(format!(
                "a reply must arrive before the next heartbeat, so twice `latency` ({}) must be less than `{key}` ({})",
                spell(timing.latency),
                spell(heartbeat)
            )));
        }
    }
    Ok(timing)
}

fn scheduler(table: &Field, names: &[String]) -> Result<SchedulerSettings> {
    table.allow(&[
        "kind",
        "calculator",
        "minimum_allocation",
        "maximum_allocation",
        "maximum_applications",
        "maximum_am_resource_percent",
        "max_application_priority",
        "node_locality_delay",
        "rack_locality_additional_delay",
        "rack_locality_full_reset",
        "multiple_assignments_enabled",
        "maximum_container_assignments",
        "maximum_offswitch_assignments",
        "reservations_continue_look_all_nodes",
        "increment",
        "allow_zero",
        "mixed_sizes",
        "most_bypasses",
        "placement",
    ])?;
    table.get("kind").choice(&[("capacity", ())], &["fair"])?;
    table.get("placement").choice(&[("node-centric", ())], &["global", "planner"])?;

    let calculators = [("memory", CalculatorKind::Memory), ("dominant", CalculatorKind::Dominant)];
    let calculator = table.get("calculator").choice(&calculators, &[])?.unwrap_or_default();
    if calculator == CalculatorKind::Memory && names.len() > FIRST_EXTRA {
        let extras = names[FIRST_EXTRA..].join(", ");
        table.get("calculator").warn(format!(
            "the memory calculator ignores {extras}, and Hadoop would refuse to start; set it to \"dominant\""
        ));
    }
    let (minimum_allocation, maximum_allocation) = allocation_bounds(table, names)?;
    let increment = cluster::size(&table.get("increment"), names, minimum_allocation)?;
    if increment.memory_mb() == 0 || increment.vcores() == 0 {
        return Err(table.get("increment").error("it needs at least 1 MB and 1 vcore"));
    }
    let count = |key, least| table.get(key).whole(least..=MOST_OF_A_COUNT);
    let optional_count = |key, least| table.get(key).unless_minus_one(|_| count(key, least));
    let is_on = |key| Ok(table.get(key).flag()?.unwrap_or(true));
    let fit_first = MixedSizes::FitFirst { most_bypasses: count("most_bypasses", 0)?.unwrap_or(10) };
    let ways = [("last-wins", MixedSizes::LastWins), ("separate", MixedSizes::Separate), ("fit-first", fit_first)];
    Ok(SchedulerSettings {
        kind: Default::default(),
        user_max_running_apps: None,
        fair: Default::default(),
        legacy_queue_mode: true,
        global_queue_max_application: None,
        calculator,
        minimum_allocation,
        maximum_allocation,
        increment,
        allow_zero: table.get("allow_zero").flag()?.unwrap_or(false),
        mixed_sizes: table.get("mixed_sizes").choice(&ways, &[])?.unwrap_or_default(),
        maximum_applications: count("maximum_applications", 0)?.unwrap_or(10_000),
        max_application_priority: table.get("max_application_priority").whole(0..=i32::MAX)?.unwrap_or(0),
        node_locality_delay: count("node_locality_delay", 0)?.unwrap_or(40),
        rack_locality_additional_delay: optional_count("rack_locality_additional_delay", 0)?.flatten(),
        rack_locality_full_reset: is_on("rack_locality_full_reset")?,
        multiple_assignments_enabled: is_on("multiple_assignments_enabled")?,
        maximum_container_assignments: optional_count("maximum_container_assignments", 1)?.unwrap_or(Some(100)),
        maximum_offswitch_assignments: count("maximum_offswitch_assignments", 1)?.unwrap_or(1),
        reservations_continue_look_all_nodes: is_on("reservations_continue_look_all_nodes")?,
    })
}

fn allocation_bounds(table: &Field, names: &[String]) -> Result<(Resource, Resource)> {
    let (least, most) = (table.get("minimum_allocation"), table.get("maximum_allocation"));
    let mut default_maximum = Resource::new(8192, 4);
    default_maximum.0[FIRST_EXTRA..names.len()].fill(MOST_OF_A_RESOURCE);
    let minimum = cluster::size(&least, names, Resource::new(1024, 1))?;
    let maximum = cluster::size(&most, names, default_maximum)?;
    if minimum.memory_mb() == 0 || minimum.vcores() == 0 {
        return Err(least.error("it needs at least 1 MB and 1 vcore; for requests with a zero, set `allow_zero`"));
    }
    if !minimum.within(&maximum) {
        let culprit = if most.is_given() { most } else { least };
        return Err(culprit.error(format!("the minimum {minimum} is above the maximum {maximum}; change either")));
    }
    Ok((minimum, maximum))
}

fn preemption(table: &Field, policy_names: &[&str]) -> Result<PreemptionSettings> {
    table.allow(&[
        "policy",
        "params",
        "contract",
        "monitoring_interval",
        "max_wait_before_kill",
        "total_preemption_per_round",
        "max_ignored_over_capacity",
        "natural_termination_factor",
        "observe_only",
        "move_to_data",
        "relieve_io",
        "io_cool_off",
    ])?;
    let policies: Vec<_> = [NO_POLICY].iter().chain(policy_names).map(|&name| (name, name)).collect();
    let contracts =
        [("negotiable", Contract::Negotiable), ("strict", Contract::Strict), ("additive", Contract::Additive)];
    let params = table.get("params").entries()?.into_iter().map(|(key, value)| Ok((key.into(), value.json()?)));
    let damper = |key, most, default| Ok(table.get(key).number(0.0..=most)?.unwrap_or(default));
    let usual = Dampers::default();
    let is_on = |key| Ok(table.get(key).flag()?.unwrap_or(false));
    let observe_only = is_on("observe_only")?;
    Ok(PreemptionSettings {
        policy: table.get("policy").choice(&policies, &["least-waste"])?.unwrap_or(NO_POLICY).into(),
        params: params.collect::<Result<_>>()?,
        contract: table.get("contract").choice(&contracts, &[])?.unwrap_or_default(),
        monitoring_interval: period(&table.get("monitoring_interval"), 3 * SECOND)?,
        max_wait_before_kill: delay(&table.get("max_wait_before_kill"), 15 * SECOND)?,
        dampers: Dampers {
            total_preemption_per_round: damper("total_preemption_per_round", 1.0, usual.total_preemption_per_round)?,
            max_ignored_over_capacity: damper("max_ignored_over_capacity", 100.0, usual.max_ignored_over_capacity)?,
            natural_termination_factor: damper("natural_termination_factor", 1.0, usual.natural_termination_factor)?,
        },
        selectors: Default::default(),
        observe_only,
        points: PointDecisions {
            move_to_data: is_on("move_to_data")? && !observe_only,
            relieve_io: is_on("relieve_io")? && !observe_only,
            io_cool_off: delay(&table.get("io_cool_off"), 30 * SECOND)?,
        },
    })
}
