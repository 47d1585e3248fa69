//! Loads settings alone, even without a scenario, nodes or traces: all of them for `lint`, and a policy's for `decide`.

use super::document::Item;
use super::field::Field;
use super::names::AppNames;
use super::warnings::Warnings;
use super::{Overrides, apps, check_sections, preemption, read_file, settings, syntax};
use crate::model::error::{Error, Result};
use crate::model::job::AppSpec;
use crate::model::settings::{PreemptionSettings, SchedulerKind, Setup};
use std::path::Path;

#[derive(Debug, Default)]
pub struct Inspection {
    /// `None` if there is an error. It has no dynamic queues, and may have no nodes.
    pub setup: Option<Setup>,
    /// The first of each `[[apps]]` entry.
    pub apps: Vec<AppSpec>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Inspection {
    pub fn of(scenario: Option<&Path>, overrides: &Overrides, policy_names: &[&str]) -> Inspection {
        let warnings = Warnings::default();
        let read = || {
            let document = document(scenario, overrides, &warnings)?;
            let root = Field::root(&document, &warnings);
            check_sections(&root)?;
            let setup = settings::setup(&root, policy_names, &[])?;
            let entries = apps::read(&root.get("apps"), &setup, &mut AppNames::default())?;
            let apps = entries.into_iter().filter_map(|entry| entry.into_apps(setup.seed).next()).collect();
            Ok(Inspection { setup: Some(setup), apps, ..Inspection::default() })
        };
        let failed = |error: Error| Inspection { errors: vec![error.to_string()], ..Inspection::default() };
        let inspection = read().unwrap_or_else(failed);
        Inspection { warnings: warnings.all(), ..inspection }
    }
}

/// The policy and its own settings from the command line alone, for a round on a snapshot.
pub fn policy_alone(overrides: &Overrides, policy_names: &[&str]) -> Result<PreemptionSettings> {
    let warnings = Warnings::default();
    let document = document(None, overrides, &warnings)?;
    let root = Field::root(&document, &warnings);
    root.allow(&["preemption"])?;
    root.get("preemption").allow(&["policy", "params", "command_folder", "command_timeout"])?;
    preemption::read(&root.get("preemption"), SchedulerKind::Capacity, policy_names)
}

/// The scenario at `path`, or an empty one, with the overrides applied.
fn document(path: Option<&Path>, overrides: &Overrides, warnings: &Warnings) -> Result<Item> {
    let text = path.map(|path| read_file(path, "a scenario")).transpose()?.map(|(text, _)| text).unwrap_or_default();
    let mut document = syntax::parse_file(path.unwrap_or(Path::new("defaults")), &text)?;
    overrides.apply(&mut document, overrides.base_of(path.unwrap_or(Path::new(""))), warnings)?;
    Ok(document)
}
