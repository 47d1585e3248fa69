//! Assembles simulations from scenarios.

#[cfg(feature = "cli")]
pub mod check;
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
use crate::external::{ExternalAutoscaler, ExternalPolicy};
use crate::model::autoscale::Autoscaler;
use crate::model::error::{Error, Result};
use crate::model::fleet::{Algorithm, AutoscalerSettings};
use crate::model::settings::{PreemptionSettings, Setup};
use crate::policies::Policies;
use crate::rm::ResourceManager;
use crate::rm::policy::VictimPolicy;
use crate::scenario::{Overrides, Scenario};
use crate::sim::Autoscalers;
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
        Algorithm::Own { command: Some(command), params, .. } => Box::new(ExternalAutoscaler::spawn(command, params)?),
        Algorithm::Own { name, params, .. } => {
            let unknown =
                |advice| Error::Input(format!("{}: there is no autoscaler {name:?}; {advice}", settings.origin));
            policies.autoscaler(name).map_err(unknown)?(params)?
        }
    })
}

/// Starts the processes of those that have one.
pub fn autoscalers(setup: &Setup, policies: &Policies) -> Result<Autoscalers> {
    setup.autoscalers.iter().map(|settings| create_autoscaler(settings, policies)).collect()
}

/// Refuses settings that the policy or an autoscaler would refuse, and starts no process.
pub fn check_policy(Setup { preemption, seed, autoscalers, .. }: &Setup, policies: &Policies) -> Result<()> {
    for settings in autoscalers.iter().filter(|settings| settings.command().is_none()) {
        create_autoscaler(settings, policies)?;
    }
    if preemption.is_on() && preemption.command.is_none() {
        create_policy(policies, preemption, *seed)?;
    }
    Ok(())
}

pub fn built_in_engine(setup: &Arc<Setup>, policies: &Policies) -> Result<ResourceManager> {
    let policy =
        setup.preemption.is_on().then(|| create_policy(policies, &setup.preemption, setup.seed)).transpose()?;
    Ok(ResourceManager::new(setup, policy))
}

/// Turns a panic, which may be that of another crate's policy, into a fault.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Fault(format!("yarnsim or its policy panicked: {}", message.unwrap_or("see above"))))
    })
}
