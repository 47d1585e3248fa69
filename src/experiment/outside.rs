//! What of a scenario can be told to an outside engine, or to Hadoop.

use crate::external::ExternalEngine;
use crate::model::constraints::PlacementMode;
use crate::model::duty::Duty;
use crate::model::error::{Error, Result};
use crate::model::script::Action;
use crate::model::settings::{Contract, MixedSizes, SchedulerKind, Setup};
use crate::scenario::Scenario;

pub fn start(engine: &mut ExternalEngine, scenario: &Scenario) -> Result<()> {
    if let Some(feature) = needs_built_in_engine(&scenario.setup) {
        return Err(Error::Input(format!("{feature}, so only the built-in engine can run this; remove --engine")));
    }
    match greet(engine, scenario)? {
        Some(gap) => Err(Error::Input(format!("{gap}; use an engine that takes it, or remove --engine"))),
        None => Ok(()),
    }
}

/// Begins a run, and returns what the scenario needs and this engine lacks.
pub fn greet(engine: &mut ExternalEngine, scenario: &Scenario) -> Result<Option<String>> {
    let takes = engine.start(&scenario.setup, scenario.hadoop_files()?, &scenario.later_hadoop_files()?)?;
    let lacking = optional_messages(&scenario.setup).find(|(message, _)| !takes.iter().any(|taken| taken == message));
    Ok(lacking.map(|(message, user)| format!("{user} needs the message `{message}`, which the engine does not take")))
}

/// The optional messages that a run may send, each with what in the scenario sends it.
fn optional_messages(setup: &Setup) -> impl Iterator<Item = (&'static str, &'static str)> {
    let drains: &[&str] = &["decommission", "recommission"];
    let needs: [(bool, &[&str], _); 4] = [
        (has_event(setup, |action| matches!(action, Action::Drain { .. })), drains, "a `drain` event"),
        (setup.groups.iter().any(|group| group.spot.is_some()), drains, "a group of spot nodes"),
        (!setup.autoscalers.is_empty(), &["metrics", "decommission", "recommission"], "an autoscaler"),
        (has_event(setup, |action| matches!(action, Action::SetQueues(_))), &["set_queues"], "a `set` event"),
    ];
    let needed = needs.into_iter().filter(|&(is_used, ..)| is_used);
    needed.flat_map(|(_, messages, user)| messages.iter().map(move |&message| (message, user)))
}

fn has_event(setup: &Setup, is_it: fn(&Action) -> bool) -> bool {
    setup.events.iter().any(|event| is_it(&event.action))
}

/// Why the built-in engine cannot be compared with any other on this scenario.
pub fn why_not_comparable(setup: &Setup) -> Option<String> {
    beyond_hadoop(setup).or_else(|| needs_built_in_engine(setup))
}

/// Something in the scenario that the engine protocol cannot carry.
pub fn needs_built_in_engine(setup: &Setup) -> Option<String> {
    let scheduler = &setup.scheduler;
    let features = [
        (
            "a `drain` event that warns AMs, as all do without `by = \"waiting\"`",
            has_event(setup, |action| matches!(action, Action::Drain { notice: Some(_), .. })),
        ),
        (
            "spot nodes that warn AMs, as all do without `by = \"waiting\"`",
            setup.groups.iter().filter_map(|group| group.spot.as_ref()).any(|spot| spot.told.is_some()),
        ),
        ("a `shrink` event", has_event(setup, |action| matches!(action, Action::Shrink { .. }))),
        ("`move_to_data` or `relieve_io`", setup.preemption.points.are_on()),
        ("an `app_order`", setup.own_policy(Duty::AppOrder).is_some()),
        ("a `node_choice`", setup.own_policy(Duty::NodeChoice).is_some()),
        ("tags and constraints", setup.has_tags),
        ("global scheduling or the planner", scheduler.placement.mode != PlacementMode::NodeCentric),
        (
            "asynchronous scheduling, which `scheduler.schedule_asynchronously` turns off",
            scheduler.asynchronous_interval.is_some(),
        ),
        ("a `locality_delay_*`", scheduler.fair.locality_delays.is_some()),
        ("`allow_zero`", scheduler.allow_zero),
        ("`increment`", has_unreleased_increment(setup)),
        ("`fit-first`", matches!(scheduler.mixed_sizes, MixedSizes::FitFirst { .. })),
    ];
    let (name, _) = features.into_iter().find(|&(_, is_used)| is_used)?;
    Some(format!("the engine protocol cannot carry {name}"))
}

fn has_unreleased_increment(Setup { scheduler, .. }: &Setup) -> bool {
    scheduler.kind == SchedulerKind::Capacity && scheduler.increment != scheduler.minimum_allocation
}

/// A setting that Hadoop's XML cannot carry, because no release has it.
pub fn beyond_hadoop(setup: &Setup) -> Option<String> {
    let (preemption, is_capacity) = (&setup.preemption, setup.scheduler.kind == SchedulerKind::Capacity);
    if preemption.is_on() && preemption.policy != "hadoop" {
        Some(format!("released Hadoop has no policy {}", preemption.policy))
    } else if let Some(own) = setup.own_policies.iter().find(|own| own.duty != Duty::AmAnswer) {
        Some(format!("released Hadoop has no {} {}", own.duty.table(), own.name))
    } else if preemption.is_on() && is_capacity && preemption.contract != Contract::Negotiable {
        Some("the released CapacityScheduler has only the negotiable contract".into())
    } else if setup.scheduler.allow_zero || has_unreleased_increment(setup) {
        Some("released Hadoop has no `allow_zero`, and only its FairScheduler has an `increment`".into())
    } else if setup.has_tags || setup.scheduler.placement.mode != PlacementMode::NodeCentric {
        Some("Hadoop's files cannot carry tags, constraints or `placement`".into())
    } else if setup.scheduler.fair.locality_delays.is_some() {
        Some("released Hadoop waits for locality by time only under continuous scheduling".into())
    } else if preemption.points.are_on() || matches!(setup.scheduler.mixed_sizes, MixedSizes::FitFirst { .. }) {
        Some("released Hadoop has no `move_to_data`, `relieve_io` or `fit-first`".into())
    } else {
        None
    }
}
