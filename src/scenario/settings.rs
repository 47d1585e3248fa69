//! Everything in a scenario but its applications and expectations.

use super::field::Field;
use super::keys::{OUTPUT, ROOT};
use super::queues::Queues;
use super::{cluster, constraints, defaults, events, fleet, labels, placement, preemption, release, scheduler, timing};
use crate::model::duty::Duty;
use crate::model::error::Result;
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};

/// `dynamic` has the paths of the leaves that the scheduler will create. The cluster may have no nodes.
pub fn setup(scenario: &Field, policy_names: &[&str], dynamic: &[String]) -> Result<Setup> {
    let resource_names = cluster::resource_names(scenario)?;
    let hadoop = ROOT.hadoop.read(scenario)?;
    scenario.warnings().refuse_outdated(hadoop)?;
    let own_policies = super::own_policies::read(scenario)?;
    let chooses_nodes = own_policies.iter().any(|policy| policy.duty == Duty::NodeChoice);
    let scheduler = scheduler::read(&scenario.get("scheduler"), &resource_names, hadoop, chooses_nodes)?;
    let output = ROOT.output.open(scenario)?;
    let mut setup = Setup {
        hadoop,
        seed: ROOT.seed.read(scenario)?,
        until: ROOT.until.given(scenario)?,
        warmup: ROOT.warmup.read(scenario)?,
        stall_after: ROOT.stall_after.read(scenario)?,
        sample_interval: OUTPUT.sample_interval.read(&output)?,
        nodes: Vec::new(),
        groups: Vec::new(),
        autoscalers: Vec::new(),
        partitions: labels::partitions(scenario)?,
        placement: Default::default(),
        users: placement::users(&scenario.get("users"), scheduler.kind)?,
        data_nodes: Vec::new(),
        racks: Vec::new(),
        largest_container: Resource::ZERO,
        timing: timing::read(&ROOT.timing.open(scenario)?)?,
        queues: Vec::new(),
        constraints: constraints::operators(&scenario.get("constraints"))?,
        has_tags: false,
        services_by_group: Default::default(),
        preemption: preemption::read(&scenario.get("preemption"), scheduler.kind, policy_names)?,
        own_policies,
        failures: events::failures(&ROOT.failures.open(scenario)?)?,
        defaults: Default::default(),
        events: Default::default(),
        scheduler,
        resource_names,
    };
    setup.preemption.selectors.offers_by_guarantee_alone = hadoop == Release::V3_3;
    if setup.warmup > 0 && setup.until.is_some_and(|until| until <= setup.warmup) {
        return Err(scenario.get("warmup").error("it would leave nothing to measure; make it shorter than `until`"));
    }
    if setup.scheduler.kind == SchedulerKind::Fair && setup.partitions.len() > 1 {
        scenario.get("nodes").warn("the FairScheduler ignores labels");
        setup.partitions.truncate(1);
    }
    fleet::add_groups(scenario, &mut setup)?;
    let mut queues = Queues::read(&scenario.get("queues"), &scenario.get("scheduler"), &setup)?;
    for path in dynamic {
        queues.add_dynamic(path)?;
    }
    let Queues { list, directory, .. } = queues;
    setup.placement = placement::read(&scenario.get("scheduler"), &list, directory)?;
    setup.queues = list;
    release::check(scenario, &setup)?;
    setup.defaults = defaults::read(scenario, &setup)?;
    fleet::add_autoscalers(scenario, &mut setup)?;
    events::read(scenario, &mut setup)?;
    fleet::warn_of_missing_prices(scenario, &setup)?;
    labels::warn_of_empty_defaults(scenario, &setup)?;
    cluster::index_nodes(&mut setup);
    if setup.preemption.points.relieve_io && setup.nodes.iter().all(|node| node.io_bytes_per_second.is_none()) {
        scenario.get("preemption").get("relieve_io").warn("no node has an `io_bandwidth`, so none is ever overloaded");
    }
    Ok(setup)
}
