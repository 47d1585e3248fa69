//! Assembles simulations from scenarios.

pub mod lockstep;
pub mod run;

use crate::external::ExternalEngine;
use crate::model::error::{Error, Result};
use crate::model::settings::{Contract, Setup};
use crate::rm::ResourceManager;
use crate::rm::preemption::policies::{Params, Policies};
use crate::rm::preemption::view::VictimPolicy;
use crate::scenario::{Overrides, Scenario, hadoop_xml};
use std::path::Path;
use std::sync::Arc;

pub fn load(path: &Path, overrides: &Overrides, policies: &Policies) -> Result<Scenario> {
    Scenario::load(path, overrides, &policies.names())
}

pub fn create_policy(policies: &Policies, name: &str, params: &Params) -> Result<Box<dyn VictimPolicy>> {
    policies.create(name, params).unwrap_or_else(|| {
        Err(Error::Input(format!("there is no policy {name:?}; choose one of {}", policies.names().join(", "))))
    })
}

pub fn built_in_engine(setup: &Arc<Setup>, policies: &Policies) -> Result<ResourceManager> {
    let settings = &setup.preemption;
    let policy = settings.is_on().then(|| create_policy(policies, &settings.policy, &settings.params)).transpose()?;
    Ok(ResourceManager::new(Arc::clone(setup), policy))
}

pub fn start_outside_engine(engine: &mut ExternalEngine, setup: &Setup) -> Result<()> {
    engine.start(setup, hadoop_xml::files(setup))
}

/// A setting that Hadoop's XML cannot carry, because no release has it.
pub fn beyond_hadoop(setup: &Setup) -> Option<String> {
    let preemption = &setup.preemption;
    if preemption.is_on() && preemption.policy != "hadoop" {
        Some(format!("released Hadoop has no policy {}", preemption.policy))
    } else if preemption.is_on() && preemption.contract != Contract::Negotiable {
        Some("the released CapacityScheduler has only the negotiable contract".into())
    } else {
        None
    }
}
