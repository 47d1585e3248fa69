//! Everything in a scenario but its applications and expectations.

use super::field::Field;
use super::keys::{OUTPUT, ROOT, TIMING};
use super::queues::Queues;
use super::{cluster, constraints, defaults, events, labels, placement, preemption, scheduler};
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup, Timing};
use crate::model::time::spell;

/// `dynamic` has the paths of the leaves that the scheduler will create. The cluster may have no nodes.
pub fn setup(scenario: &Field, policy_names: &[&str], dynamic: &[String]) -> Result<Setup> {
    let resource_names = cluster::resource_names(scenario)?;
    let scheduler = scheduler::read(&scenario.get("scheduler"), &resource_names)?;
    let output = ROOT.output.open(scenario)?;
    let mut setup = Setup {
        seed: ROOT.seed.read(scenario)?,
        until: ROOT.until.given(scenario)?,
        warmup: ROOT.warmup.read(scenario)?,
        stall_after: ROOT.stall_after.read(scenario)?,
        sample_interval: OUTPUT.sample_interval.read(&output)?,
        nodes: Vec::new(),
        partitions: labels::partitions(scenario)?,
        placement: Default::default(),
        users: placement::users(&scenario.get("users"), scheduler.kind)?,
        data_nodes: Vec::new(),
        racks: Vec::new(),
        largest_container: Resource::ZERO,
        timing: timing(&ROOT.timing.open(scenario)?)?,
        queues: Vec::new(),
        constraints: constraints::operators(&scenario.get("constraints"))?,
        has_tags: false,
        services_by_group: Default::default(),
        preemption: preemption::read(&scenario.get("preemption"), scheduler.kind, policy_names)?,
        failures: events::failures(&ROOT.failures.open(scenario)?)?,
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
    for group in scenario.get("nodes").list()? {
        cluster::add_group(&group, &mut setup)?;
    }
    let mut queues = Queues::read(&scenario.get("queues"), &scenario.get("scheduler"), &setup)?;
    for path in dynamic {
        queues.add_dynamic(path)?;
    }
    let Queues { list, directory, .. } = queues;
    setup.placement = placement::read(&scenario.get("scheduler"), &list, directory)?;
    setup.queues = list;
    setup.defaults = defaults::read(scenario, &setup)?;
    events::read(scenario, &mut setup)?;
    labels::warn_of_empty_defaults(scenario, &setup)?;
    cluster::index_nodes(&mut setup);
    if setup.preemption.points.relieve_io && setup.nodes.iter().all(|node| node.io_bytes_per_second.is_none()) {
        scenario.get("preemption").get("relieve_io").warn("no node has an `io_bandwidth`, so none is ever overloaded");
    }
    Ok(setup)
}

fn timing(table: &Field) -> Result<Timing> {
    let node_heartbeat = TIMING.node_heartbeat.read(table)?;
    let jitter = TIMING.node_heartbeat_jitter.at(table);
    let node_heartbeat_jitter = TIMING.node_heartbeat_jitter.read_or(table, node_heartbeat / 10)?;
    if node_heartbeat_jitter > node_heartbeat {
        let interval = spell(node_heartbeat);
        return Err(jitter.error(format!("it can be at most `node_heartbeat` ({interval}); a number means seconds")));
    }
    let timing = Timing {
        node_heartbeat,
        node_heartbeat_jitter,
        am_heartbeat: TIMING.am_heartbeat.read(table)?,
        task_heartbeat: TIMING.task_heartbeat.read(table)?,
        latency: TIMING.latency.read(table)?,
        launch: TIMING.launch.read(table)?,
        am_start: TIMING.am_start.read(table)?,
        sleep_delay_before_sigkill: TIMING.sleep_delay_before_sigkill.read(table)?,
        liveness_expiry: TIMING.liveness_expiry.read(table)?,
    };
    // Hadoop: `ResourceManager#validateConfigs`.
    if timing.liveness_expiry < timing.node_heartbeat {
        let culprit = table.get("liveness_expiry");
        culprit.warn("Hadoop would refuse to start, since it is shorter than `node_heartbeat`");
    }
    let heartbeats = [timing.node_heartbeat, timing.am_heartbeat, timing.task_heartbeat];
    for (key, heartbeat) in ["node_heartbeat", "am_heartbeat", "task_heartbeat"].into_iter().zip(heartbeats) {
        if 2 * timing.latency >= heartbeat {
            let (latency, heartbeat) = (spell(timing.latency), spell(heartbeat));
            let rule = format!("twice `latency` ({latency}) must be less than `{key}` ({heartbeat})");
            let culprit = table.get(if table.get("latency").is_given() { "latency" } else { key });
            return Err(culprit.error(format!("a reply must arrive before the next heartbeat, so {rule}")));
        }
    }
    Ok(timing)
}
