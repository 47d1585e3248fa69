//! Everything in a scenario but its applications and expectations.

use super::field::Field;
use super::queues::Queues;
use super::{cluster, constraints, events, labels, placement, preemption, scheduler};
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup, Timing};
use crate::model::time::{HOUR, MINUTE, Millis, SECOND, seconds, spell};

/// Hadoop reads its counts as Java's `int`.
pub const MOST_OF_A_COUNT: u32 = i32::MAX as u32;

/// `dynamic` has the paths of the leaves that the scheduler will create. The cluster may have no nodes.
pub fn setup(scenario: &Field, policy_names: &[&str], dynamic: &[String]) -> Result<Setup> {
    let resource_names = cluster::resource_names(scenario)?;
    let scheduler = scheduler::read(&scenario.get("scheduler"), &resource_names)?;
    let output = scenario.get("output");
    output.allow(&["sample_interval"])?;
    let mut setup = Setup {
        seed: scenario.get("seed").whole(0..=u64::MAX)?.unwrap_or(1),
        until: scenario.get("until").time()?,
        warmup: scenario.get("warmup").time()?.unwrap_or(0),
        stall_after: period(&scenario.get("stall_after"), HOUR)?,
        sample_interval: period(&output.get("sample_interval"), 10 * SECOND)?,
        nodes: Vec::new(),
        partitions: labels::partitions(scenario)?,
        placement: Default::default(),
        users: placement::users(&scenario.get("users"), scheduler.kind)?,
        data_nodes: Vec::new(),
        racks: Vec::new(),
        largest_container: Resource::ZERO,
        timing: timing(&scenario.get("timing"))?,
        queues: Vec::new(),
        constraints: constraints::operators(&scenario.get("constraints"))?,
        has_tags: false,
        services_by_group: Default::default(),
        preemption: preemption::read(&scenario.get("preemption"), scheduler.kind, policy_names)?,
        failures: events::failures(&scenario.get("failures"))?,
        events: Vec::new(),
        scheduler,
        resource_names,
    };
    if setup.warmup > 0 && setup.until.is_some_and(|until| until <= setup.warmup) {
        return Err(scenario.get("warmup").error("it would leave nothing to measure; make it shorter than `until`"));
    }
    if setup.scheduler.kind == SchedulerKind::Fair && setup.partitions.len() > 1 {
        scenario.get("nodes").warn("the FairScheduler ignores labels");
        setup.partitions.truncate(1);
    }
    scenario.get("nodes").list()?.iter().try_for_each(|group| cluster::add_group(group, &mut setup))?;
    let mut queues = Queues::read(&scenario.get("queues"), &scenario.get("scheduler"), &setup)?;
    dynamic.iter().try_for_each(|path| queues.add_dynamic(path).map(drop))?;
    let Queues { list, directory, .. } = queues;
    setup.placement = placement::read(&scenario.get("scheduler"), &list, directory)?;
    setup.queues = list;
    events::read(scenario, &mut setup)?;
    labels::warn_of_empty_defaults(&scenario.get("queues"), &setup)?;
    cluster::survey(&mut setup);
    if setup.preemption.points.relieve_io && setup.nodes.iter().all(|node| node.io_bytes_per_second.is_none()) {
        scenario.get("preemption").get("relieve_io").warn("no node has an `io_bandwidth`, so none is ever overloaded");
    }
    Ok(setup)
}

/// A time that Hadoop's files give in milliseconds, so that a number copied from them is 1,000 times too long.
pub fn delay(field: &Field, default: Millis) -> Result<Millis> {
    let time = field.time()?.unwrap_or(default);
    if let Some(number) = field.bare_number().filter(|&number| number >= (60.0 * seconds(default)).max(100.0)) {
        field.warn(format!(
            "a number means seconds, so this is {}; for milliseconds, write \"{number}ms\"",
            spell(time)
        ));
    }
    Ok(time)
}

pub fn period(field: &Field, default: Millis) -> Result<Millis> {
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
