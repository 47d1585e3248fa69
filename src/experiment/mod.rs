//! Assembles simulations from scenarios.

pub mod check;
pub mod diverge;
pub mod lint;
pub mod lockstep;
pub mod manifest;
pub mod run;
pub mod simulation;
pub mod stored;
pub mod sweep;

use crate::external::{ExternalEngine, ExternalPolicy};
use crate::model::constraints::PlacementMode;
use crate::model::error::{Error, Result};
use crate::model::script::Action;
use crate::model::settings::{Contract, MixedSizes, PreemptionSettings, SchedulerKind, Setup};
use crate::rm::ResourceManager;
use crate::rm::preemption::policies::Policies;
use crate::rm::preemption::view::VictimPolicy;
use crate::scenario::{Overrides, Scenario};
use std::path::Path;
use std::sync::Arc;

/// For a thread that makes a run: as much as `run` has on the main thread.
pub const STACK_SIZE: usize = 8 << 20;

pub fn load(path: &Path, overrides: &Overrides, policies: &Policies) -> Result<Scenario> {
    Scenario::load(path, overrides, &policies.names())
}

/// Starts the policy's process, if it has one.
pub fn create_policy(policies: &Policies, settings: &PreemptionSettings, seed: u64) -> Result<Box<dyn VictimPolicy>> {
    let name = &settings.policy;
    let mut policy = match &settings.command {
        Some(command) => Box::new(ExternalPolicy::spawn(command, settings)?),
        None => policies.create(name, &settings.params).unwrap_or_else(|| {
            Err(Error::Input(format!("there is no policy {name:?}; choose one of {}", policies.names().join(", "))))
        })?,
    };
    policy.seed(seed);
    Ok(policy)
}

/// Refuses settings that the policy would refuse, and starts no process.
pub fn check_policy(Setup { preemption, seed, .. }: &Setup, policies: &Policies) -> Result<()> {
    if preemption.is_on() && preemption.command.is_none() {
        create_policy(policies, preemption, *seed)?;
    }
    Ok(())
}

pub fn built_in_engine(setup: &Arc<Setup>, policies: &Policies) -> Result<ResourceManager> {
    let policy =
        setup.preemption.is_on().then(|| create_policy(policies, &setup.preemption, setup.seed)).transpose()?;
    Ok(ResourceManager::new(Arc::clone(setup), policy))
}

/// Turns a panic, which may be that of another crate's policy, into a fault.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Fault(format!("yarnsim or its policy panicked: {}", message.unwrap_or("see above"))))
    })
}

pub fn start_outside_engine(engine: &mut ExternalEngine, scenario: &Scenario) -> Result<()> {
    if let Some(feature) = needs_built_in_engine(&scenario.setup) {
        return Err(Error::Input(format!("{feature}, so only the built-in engine can run this; remove --engine")));
    }
    engine.start(&scenario.setup, scenario.hadoop_files()?)
}

/// Something in the scenario that the engine protocol cannot carry.
pub fn needs_built_in_engine(setup: &Setup) -> Option<String> {
    let scheduler = &setup.scheduler;
    let has_event = |is_it: fn(&Action) -> bool| setup.events.iter().any(|event| is_it(&event.action));
    let features = [
        ("a `drain` event", has_event(|action| matches!(action, Action::Drain { .. }))),
        ("a `shrink` event", has_event(|action| matches!(action, Action::Shrink { .. }))),
        ("a `set` event", has_event(|action| matches!(action, Action::SetQueues(_)))),
        ("`move_to_data` or `relieve_io`", setup.preemption.points.are_on()),
        ("tags and constraints", setup.has_tags),
        ("global scheduling or the planner", scheduler.placement.mode != PlacementMode::NodeCentric),
        ("`allow_zero`", scheduler.allow_zero),
        ("`increment`", has_unreleased_increment(setup)),
        ("`fit-first`", matches!(scheduler.mixed_sizes, MixedSizes::FitFirst { .. })),
    ];
    features
        .into_iter()
        .find(|&(_, is_used)| is_used)
        .map(|(name, _)| format!("the engine protocol cannot carry {name}"))
}

fn has_unreleased_increment(Setup { scheduler, .. }: &Setup) -> bool {
    scheduler.kind == SchedulerKind::Capacity && scheduler.increment != scheduler.minimum_allocation
}

/// A setting that Hadoop's XML cannot carry, because no release has it.
pub fn beyond_hadoop(setup: &Setup) -> Option<String> {
    let (preemption, is_capacity) = (&setup.preemption, setup.scheduler.kind == SchedulerKind::Capacity);
    if preemption.is_on() && preemption.policy != "hadoop" {
        Some(format!("released Hadoop has no policy {}", preemption.policy))
    } else if preemption.is_on() && is_capacity && preemption.contract != Contract::Negotiable {
        Some("the released CapacityScheduler has only the negotiable contract".into())
    } else if setup.scheduler.allow_zero || has_unreleased_increment(setup) {
        Some("released Hadoop has no `allow_zero`, and only its FairScheduler has an `increment`".into())
    } else if setup.has_tags || setup.scheduler.placement.mode != PlacementMode::NodeCentric {
        Some("Hadoop's files cannot carry tags, constraints or `placement`".into())
    } else if preemption.points.are_on() || matches!(setup.scheduler.mixed_sizes, MixedSizes::FitFirst { .. }) {
        Some("released Hadoop has no `move_to_data`, `relieve_io` or `fit-first`".into())
    } else {
        None
    }
}
