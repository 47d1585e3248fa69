//! Everything in a scenario but its applications and expectations.

use super::field::Field;
use super::queues::Queues;
use super::{cluster, constraints, defaults, events, labels, placement, preemption, scheduler};
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup, Timing};
use crate::model::time::{HOUR, MINUTE, SECOND, spell};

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
        stall_after: scenario.get("stall_after").period(HOUR)?,
        sample_interval: output.get("sample_interval").period(10 * SECOND)?,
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
        defaults: Default::default(),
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
    setup.defaults = defaults::read(scenario, &setup)?;
    events::read(scenario, &mut setup)?;
    labels::warn_of_empty_defaults(scenario, &setup)?;
    cluster::survey(&mut setup);
    if setup.preemption.points.relieve_io && setup.nodes.iter().all(|node| node.io_bytes_per_second.is_none()) {
        scenario.get("preemption").get("relieve_io").warn("no node has an `io_bandwidth`, so none is ever overloaded");
    }
    Ok(setup)
}

fn timing(table: &Field) -> Result<Timing> {
    const HEARTBEATS: [&str; 3] = ["node_heartbeat", "am_heartbeat", "task_heartbeat"];
    const DELAYS: [&str; 6] =
        ["node_heartbeat_jitter", "latency", "launch", "am_start", "sleep_delay_before_sigkill", "liveness_expiry"];
    table.allow(&[&HEARTBEATS[..], &DELAYS].concat())?;
    let node_heartbeat = table.get("node_heartbeat").period(SECOND)?;
    let jitter = table.get("node_heartbeat_jitter");
    let node_heartbeat_jitter = jitter.time()?.unwrap_or(node_heartbeat / 10);
    if node_heartbeat_jitter > node_heartbeat {
        let interval = spell(node_heartbeat);
        return Err(jitter.error(format!("it can be at most `node_heartbeat` ({interval}); a number means seconds")));
    }
    let timing = Timing {
        node_heartbeat,
        node_heartbeat_jitter,
        am_heartbeat: table.get("am_heartbeat").period(SECOND)?,
        task_heartbeat: table.get("task_heartbeat").period(3 * SECOND)?,
        latency: table.get("latency").delay(1)?,
        launch: table.get("launch").delay(SECOND)?,
        am_start: table.get("am_start").delay(5 * SECOND)?,
        sleep_delay_before_sigkill: table.get("sleep_delay_before_sigkill").delay(250)?,
        liveness_expiry: table.get("liveness_expiry").period(10 * MINUTE)?,
    };
    // Hadoop: `ResourceManager#validateConfigs`.
    if timing.liveness_expiry < timing.node_heartbeat {
        let culprit = table.get("liveness_expiry");
        culprit.warn("Hadoop would refuse to start, since it is shorter than `node_heartbeat`");
    }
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
