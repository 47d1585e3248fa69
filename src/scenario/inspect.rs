//! Loads what `lint` needs: the settings, even without a scenario, nodes or traces.

use super::field::Field;
use super::names::AppNames;
use super::queues::QueueNames;
use super::warnings::Warnings;
use super::{Overrides, apps, check_sections, read_file, settings, syntax};
use crate::model::error::Result;
use crate::model::job::AppSpec;
use crate::model::settings::Setup;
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
        let inspection = match read(scenario, overrides, policy_names, &warnings) {
            Ok((setup, apps)) => Inspection { setup: Some(setup), apps, ..Inspection::default() },
            Err(error) => Inspection { errors: vec![error.to_string()], ..Inspection::default() },
        };
        Inspection { warnings: warnings.all(), ..inspection }
    }
}

fn read(
    path: Option<&Path>,
    overrides: &Overrides,
    policy_names: &[&str],
    warnings: &Warnings,
) -> Result<(Setup, Vec<AppSpec>)> {
    let text = path.map(|path| read_file(path, "a scenario")).transpose()?.map(|(text, _)| text).unwrap_or_default();
    let mut document = syntax::parse_file(path.unwrap_or(Path::new("defaults")), &text)?;
    overrides.apply(&mut document, path.and_then(Path::parent).unwrap_or(Path::new("")), warnings)?;
    let root = Field::root(&document, warnings);
    check_sections(&root)?;
    let setup = settings::setup(&root, policy_names, &[])?;
    let entries = apps::read(&root.get("apps"), &setup, &QueueNames(&setup), &mut AppNames::default())?;
    let apps = entries.into_iter().filter_map(|entry| entry.into_apps(setup.seed).next()).collect();
    Ok((setup, apps))
}
