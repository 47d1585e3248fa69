//! Assembles simulations from scenarios.

#[cfg(feature = "cli")]
pub mod check;
#[cfg(feature = "cli")]
pub mod copy;
pub mod diverge;
#[cfg(feature = "cli")]
pub mod lockstep;
#[cfg(feature = "cli")]
pub mod manifest;
#[cfg(feature = "cli")]
mod migration;
#[cfg(feature = "cli")]
mod moved_inputs;
pub mod outside;
pub mod relay;
#[cfg(feature = "cli")]
pub mod replay;
pub mod run;
pub mod simulation;
pub mod stored;
#[cfg(feature = "cli")]
pub mod sweep;

use crate::autoscale::{Dataproc, EmrManaged, Rules};
use crate::external::{ExternalDecider, ExternalPolicy};
use crate::model::autoscale::Autoscaler;
use crate::model::duty::Duty;
use crate::model::error::{Error, Result};
use crate::model::fleet::{Algorithm, AutoscalerSettings};
use crate::model::own_policies::{AmAnswer, AppOrder, NodeChoice, Own};
use crate::model::settings::{PreemptionSettings, Setup};
use crate::policies::{Policies, Registry};
use crate::rm::ResourceManager;
use crate::rm::policy::VictimPolicy;
use crate::scenario::{Overrides, Scenario};
use crate::sim::Deciders;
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

fn create_autoscaler(settings: &AutoscalerSettings, policies: &Policies) -> Result<Box<dyn Autoscaler>> {
    Ok(match &settings.algorithm {
        &Algorithm::Dataproc(settings) => Box::new(Dataproc::new(settings)),
        Algorithm::Rules(rules) => Box::new(Rules::new(rules)),
        &Algorithm::EmrManaged(settings) => Box::new(EmrManaged::new(settings)),
        Algorithm::Own { command: Some(command), params, .. } => {
            Box::new(ExternalDecider::autoscaler(command, params)?)
        }
        Algorithm::Own { name, params, .. } => {
            let unknown =
                |advice| Error::Input(format!("{}: there is no autoscaler {name:?}; {advice}", settings.origin));
            policies.autoscaler(name).map_err(unknown)?(params)?
        }
    })
}

/// `None` if the scenario leaves the decision alone. `boxed` makes a process into the duty's trait object.
fn create_own<P: ?Sized>(
    setup: &Setup,
    registry: &Registry<P>,
    boxed: fn(ExternalDecider) -> Box<P>,
    seed: fn(&mut P, u64),
) -> Result<Option<Own<P>>> {
    let Some(settings) = setup.own_policy(registry.duty) else { return Ok(None) };
    let mut policy = match &settings.command {
        Some(command) => boxed(ExternalDecider::for_duty(registry.duty, command, &settings.params)?),
        None => registry.create(settings)?,
    };
    seed(&mut policy, setup.seed);
    Ok(Some(Own { title: format!("{} `{}`", registry.duty.table(), settings.name), policy }))
}

/// Starts the process of each autoscaler or policy that has one.
pub fn deciders(setup: &Setup, policies: &Policies) -> Result<Deciders> {
    let autoscalers = setup.autoscalers.iter().map(|settings| create_autoscaler(settings, policies));
    Ok(Deciders {
        autoscalers: autoscalers.collect::<Result<_>>()?,
        am_answer: create_own(setup, &policies.am_answers, |process| Box::new(process), AmAnswer::seed)?,
    })
}

/// Refuses settings that a policy or an autoscaler would refuse, and starts no process.
pub fn check_policy(
    Setup { preemption, seed, autoscalers, own_policies, .. }: &Setup,
    policies: &Policies,
) -> Result<()> {
    for settings in autoscalers.iter().filter(|settings| settings.command().is_none()) {
        create_autoscaler(settings, policies)?;
    }
    for settings in own_policies.iter().filter(|settings| settings.command.is_none()) {
        match settings.duty {
            Duty::AppOrder => drop(policies.app_orders.create(settings)?),
            Duty::NodeChoice => drop(policies.node_choices.create(settings)?),
            Duty::AmAnswer => drop(policies.am_answers.create(settings)?),
        }
    }
    if preemption.is_on() && preemption.command.is_none() {
        create_policy(policies, preemption, *seed)?;
    }
    Ok(())
}

pub fn built_in_engine(setup: &Arc<Setup>, policies: &Policies) -> Result<ResourceManager> {
    let policy =
        setup.preemption.is_on().then(|| create_policy(policies, &setup.preemption, setup.seed)).transpose()?;
    let app_order = create_own(setup, &policies.app_orders, |process| Box::new(process), AppOrder::seed)?;
    let node_choice = create_own(setup, &policies.node_choices, |process| Box::new(process), NodeChoice::seed)?;
    Ok(ResourceManager::new(setup, policy).with_own(app_order, node_choice))
}

/// Turns a panic, which may be that of another crate's policy, into a fault.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Fault(format!("yarnsim or its policy panicked: {}", message.unwrap_or("see above"))))
    })
}
