//! A policy or an autoscaler that is a command: whether it may run, where it runs, and which files it is made of.

use super::Input;
use super::document::{Content, Item};
use super::field::Field;
use super::keys::PREEMPTION;
use super::warnings::Warnings;
use crate::input;
use crate::model::command::{PolicyCommand, command_in};
use crate::model::duty::Duty;
use crate::model::error::Result;
use itertools::Itertools;
use std::path::Path;

/// Writes each command's folder into the document, so that a manifest repeats the run from anywhere.
/// `folder` is the scenario's. Returns the commands' programs and scripts.
pub fn resolve(document: &mut Item, folder: &Path, allow_exec: bool, warnings: &Warnings) -> Result<Vec<Input>> {
    let nodes = Field::root(document, warnings).get("nodes").list()?;
    let groups = nodes.iter().positions(|group| group.get("autoscale").is_given()).collect_vec();
    let tables = ["preemption"].into_iter().chain(Duty::ALL.map(Duty::table)).map(|table| (None, table));
    let mut inputs = Vec::new();
    for table in tables.chain(groups.into_iter().map(|group| (Some(group), "autoscale"))) {
        inputs.extend(resolve_table(document, table, folder, allow_exec, warnings)?);
    }
    Ok(inputs)
}

/// For a table of a group of nodes, or else of the scenario.
fn resolve_table(
    document: &mut Item,
    (group, table_name): (Option<usize>, &str),
    folder: &Path,
    allow_exec: bool,
    warnings: &Warnings,
) -> Result<Vec<Input>> {
    let root = Field::root(document, warnings);
    let table = match group {
        Some(group) => root.get("nodes").list()?[group].get(table_name),
        None => root.get(table_name),
    };
    let (policy, written) = (table.get("policy"), table.get("command_folder"));
    let (text, origin) = (policy.text(), policy.origin.clone());
    let Some(line) = command_in(&text) else { return Ok(Vec::new()) };
    if !origin.is_argument() && !allow_exec {
        return Err(policy.error("this would run a command; if you trust the file, add --allow-exec"));
    }
    let words = shlex::split(line).filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| policy.error("the command is empty, or a quote in it is not closed"))?;

    // A command from the command line ignores the file's `command_folder`.
    let folder = if origin.is_argument() && !written.origin.is_argument() {
        None
    } else {
        written.path(folder)?.or_else(|| (!origin.is_argument()).then(|| folder.into()))
    };
    let folder = Path::new(".").join(folder.unwrap_or_default());
    let folder = folder.canonicalize().map_err(|error| input::unreadable(&folder, &error))?;
    let name = folder.to_str().ok_or_else(|| policy.error("the name of its folder is not UTF-8; rename it"))?;
    if !folder.is_dir() {
        return Err(written.error("expected a folder"));
    }
    let key = format!("{}{table_name}.command_folder", group.map_or(String::new(), |group| format!("nodes.{group}.")));
    super::overrides::put(document, &key.split('.').collect_vec(), Item::new(Content::Text(name.into()), &origin))?;

    // Later words may name files that the policy writes.
    let program_and_script = words.iter().filter(|word| !word.starts_with('-')).take(2);
    let files = program_and_script.map(|word| folder.join(word)).filter(|path| path.is_file());
    files.map(|path| Ok(Input { sha256: input::sha256(&path)?, path })).collect()
}

/// Reads a table that has been through [`resolve`].
pub fn read(table: &Field) -> Result<Option<PolicyCommand>> {
    let timeout = PREEMPTION.command_timeout.read(table)?;
    let folder = table.get("command_folder").text().into();
    Ok(command_in(&table.get("policy").text()).map(|line| PolicyCommand { line: line.into(), folder, timeout }))
}
