//! Changes to a document: those of the command line, of a variant and of an event.

use super::Input;
use super::document::{Content, Entries, Item, Origin};
use super::field::Field;
use super::hadoop::import;
use super::hadoop::own_files::OwnFile;
use super::hadoop::sources::ConfFile;
use super::hadoop::sources::{self, Role};
use super::hadoop::vendors;
use super::keys::{self, Keys, QUEUE_TABLES, SCHEDULER, VARIANT};
use super::warnings::Warnings;
use super::{command, fleet, listed_nodes, spelling, suggest, syntax};
use crate::file_cache;
use crate::model::error::{Error, Result};
use crate::model::limits::MAX_QUEUES;
use crate::model::queue_mapping::full_path;
use crate::model::settings::SchedulerKind;
use crate::trace::formats::node_lists;
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// Room for the deepest queue's path, and a bound on recursion.
const MAX_KEY_PARTS: usize = 80;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub policy: Option<String>,
    pub seed: Option<u64>,
    pub variant: Option<String>,
    /// Hadoop configuration files, or folders of them.
    pub confs: Vec<PathBuf>,
    /// Each is `KEY=VALUE`.
    pub sets: Vec<String>,
    /// The shards that replace those of the first workload, or make one. Lists of nodes among them replace the cluster.
    pub traces: Vec<PathBuf>,
    pub skip_bad_rows: bool,
    /// Whether a file may name a command to run. The command line always may.
    pub allow_exec: bool,
    /// Where relative paths start, if not in the scenario's folder.
    pub base: Option<PathBuf>,
}

/// The files about nodes, the configuration's and the policy's; and then what each file of the configuration is.
type FilesRead = (Vec<Input>, Vec<OwnFile>);

impl Overrides {
    /// The options as they were typed, except for the seed and those that name files.
    pub fn options(&self) -> Vec<String> {
        let Overrides { policy, variant, sets, skip_bad_rows, .. } = self;
        let named = [("--policy", policy.as_slice()), ("--variant", variant.as_slice()), ("--set", sets)];
        let named =
            named.into_iter().flat_map(|(option, values)| values.iter().map(move |one| format!("{option} {one}")));
        named.chain(skip_bad_rows.then(|| "--skip-bad-rows".into())).collect()
    }

    pub(super) fn base_of<'a>(&'a self, scenario: &'a Path) -> &'a Path {
        self.base.as_deref().or(scenario.parent()).unwrap_or(Path::new(""))
    }

    /// Also brings queues and expectations into their one spelling, so that a change finds what it replaces.
    /// `folder` is the scenario's.
    pub(super) fn apply(&self, document: &mut Item, folder: &Path, warnings: &Warnings) -> Result<FilesRead> {
        self.apply_over(Vec::new(), document, folder, warnings)
    }

    /// The same, with the `recorded` configuration of a history beneath any other.
    pub(super) fn apply_over(
        &self,
        recorded: Vec<ConfFile>,
        document: &mut Item,
        folder: &Path,
        warnings: &Warnings,
    ) -> Result<FilesRead> {
        spelling::normalize(document)?;
        let kind = |document: &Item| SCHEDULER.kind.read(&Field::root(document, warnings).get("scheduler")).ok();
        let mut variant = take_variant(document, self.variant.as_deref())?;
        let parse = |text: &String| parse_assignment(text, &Origin::Argument(format!("--set {text}").into()));
        let mut sets = self.sets.iter().map(parse).collect::<Result<Vec<_>>>()?;
        // Whatever comes before a configuration is the scenario's own, and gives way to it.
        let is_early =
            |(key, _): &mut (String, Item)| key == "scheduler.conf" || key.split('.').next() == Some("nodes");
        let mut early: Vec<_> = variant.extract_if(.., |change| !self.confs.is_empty() || is_early(change)).collect();
        early.extend(sets.extract_if(.., is_early));
        let written_for = kind(document);
        let (node_lists, shards) = node_lists::separate(&self.traces);
        put_node_lists(document, &node_lists)?;
        early.into_iter().try_for_each(|(key, value)| set(document, &key, value))?;
        let mut inputs = listed_nodes::expand(document, folder, self.skip_bad_rows, warnings)?;
        inputs.extend(fleet::files::expand(document, folder, warnings)?);
        let forced = variant.iter().chain(&sets).rfind(|(key, _)| key == "scheduler.kind");
        let root = Field::root(document, warnings);
        let forced = forced.map(|(key, value)| SCHEDULER.kind.read_in(&root.in_place_of(key, value))).transpose()?;
        let (configuration, own_files) = self.configure(recorded, document, folder, forced, warnings)?;
        inputs.extend(configuration);
        variant.into_iter().try_for_each(|(key, value)| set(document, &key, value))?;
        self.put_traces(document, &shards)?;
        sets.into_iter().try_for_each(|(key, value)| set(document, &key, value))?;
        if let Some(seed) = self.seed {
            let origin = Origin::Argument(format!("--seed {seed}").into());
            put(document, &["seed"], Item::new(Content::Integer(seed.into()), &origin))?;
        }
        if let Some(policy) = &self.policy {
            let origin = Origin::Argument(format!("--policy {policy}").into());
            put(document, &["preemption", "policy"], Item::new(Content::Text(policy.clone()), &origin))?;
        }
        if let Some(kind) = kind(document).filter(|&kind| Some(kind) != written_for) {
            keys::remove_foreign(document, kind, warnings);
        }
        super::release::adapt(document, warnings)?;
        inputs.extend(command::resolve(document, folder, self.allow_exec, warnings)?);
        Ok((inputs, own_files))
    }

    fn put_traces(&self, document: &mut Item, shards: &[PathBuf]) -> Result<()> {
        let mut shards = shards.iter().map(|shard| trace_path(shard)).collect::<Result<Vec<Item>>>()?;
        if let Some(origin) = shards.first().map(|first| first.origin.clone()) {
            let path = if shards.len() == 1 { shards.remove(0) } else { Item::new(Content::List(shards), &origin) };
            put(document, &["workloads", "0", "path"], path)?;
        }
        let workloads = Field::root(document, &Warnings::default()).get("workloads").list()?.len();
        for index in (0..workloads).filter(|_| self.skip_bad_rows) {
            let flag = Item::new(Content::Flag(true), &Origin::Argument("--skip-bad-rows".into()));
            put(document, &["workloads", &index.to_string(), "skip_bad_rows"], flag)?;
        }
        Ok(())
    }

    /// Applies `scheduler.conf` and `--conf`. A file of the second replaces those of the first that play its part.
    fn configure(
        &self,
        recorded: Vec<ConfFile>,
        document: &mut Item,
        folder: &Path,
        forced: Option<SchedulerKind>,
        warnings: &Warnings,
    ) -> Result<FilesRead> {
        let (mut given, mut has_site_folder) = (Vec::new(), false);
        for path in &self.confs {
            let files = sources::read(path, warnings)?;
            has_site_folder |= file_cache::is_dir(path) && files.iter().any(|file| file.role == Role::Site);
            given.extend(files);
        }
        let mut all = Vec::new();
        for field in Field::root(document, warnings).get("scheduler").get("conf").one_or_list()? {
            let path = field.path(folder)?.unwrap_or_default();
            all.extend(sources::read(&path, warnings)?);
        }
        document.get_mut("scheduler").and_then(|table| table.remove("conf"));
        let is_replaced = |role: Role| {
            if role.is_scheduler_file() {
                given.iter().any(|other| other.role.is_scheduler_file())
            } else {
                has_site_folder || given.iter().any(|other| other.role == role)
            }
        };
        all.retain(|own| !is_replaced(own.role));
        let is_only_its_own = recorded.is_empty() && self.confs.is_empty();
        all.extend(recorded.into_iter().chain(given));
        for remark in all.iter().flat_map(|file| &file.remarks) {
            warnings.add(remark.clone());
        }
        let own_files = all.iter().map(OwnFile::of).collect();
        vendors::defaults::lay_beneath(&mut all, &Field::root(document, warnings), forced, warnings)?;
        // `--conf` is meant to overrule the scenario, but a scenario should not contradict itself.
        let mut replaced = |own: &Item, new: &Item| {
            if is_only_its_own {
                warnings.add(format!("{}: `scheduler.conf` replaces this with what {} says", own.origin, new.origin));
            }
        };
        let inputs = import::apply(document, all, forced, warnings, &mut replaced)?;
        spelling::normalize(document)?;
        // A vendor's file plays several parts, and is still one input.
        Ok((inputs.into_iter().unique_by(|input| input.path.clone()).collect(), own_files))
    }
}

fn trace_path(trace: &Path) -> Result<Item> {
    let origin = Origin::Argument(format!("--trace {}", trace.display()).into());
    let path = trace.to_str().ok_or_else(|| origin.error("the path is not UTF-8; rename the file"))?;
    Ok(Item::new(Content::Text(path.into()), &origin))
}

fn put_node_lists(document: &mut Item, lists: &[PathBuf]) -> Result<()> {
    if !lists.is_empty() {
        document.remove("nodes");
    }
    let mut lists = lists.iter().enumerate();
    lists.try_for_each(|(index, list)| put(document, &["nodes", &index.to_string(), "path"], trace_path(list)?))
}

/// Takes the variants out of the document, and returns the changes of the one that is chosen.
fn take_variant(document: &mut Item, chosen: Option<&str>) -> Result<Vec<(String, Item)>> {
    let (warnings, mut names, mut changes) = (Warnings::default(), Vec::new(), None);
    for (name, variant) in Field::root(document, &warnings).get("variants").entries()? {
        let assigned = changes_of_variant(&variant)?;
        if Some(name) == chosen {
            changes = Some((variant.get("expect").to_item(), assigned));
        }
        names.push(name.to_string());
    }
    document.remove("variants");
    let Some(chosen) = chosen else { return Ok(Vec::new()) };
    let (expect, assigned) = changes.ok_or_else(|| {
        let known = names.iter().map(String::as_str);
        let advice = if names.is_empty() { "it has none".into() } else { suggest::advice(chosen, known) };
        Error::Input(format!("--variant {chosen}: the scenario has no such variant; {advice}"))
    })?;
    Ok([("expect".into(), expect)].into_iter().chain(assigned).collect())
}

pub(super) fn changes_of_variant(variant: &Field) -> Result<Vec<(String, Item)>> {
    VARIANT.allow(variant)?;
    assignments(&variant.get("set"))
}

/// Reads `{ KEY = VALUE, ... }`, `"KEY=VALUE"`, or a list of either.
pub fn assignments(changes: &Field) -> Result<Vec<(String, Item)>> {
    let mut assignments = Vec::new();
    for change in changes.one_or_list()? {
        match change.content() {
            Some(Content::Text(text)) => assignments.push(parse_assignment(text, change.origin)?),
            _ => assignments.extend(change.dotted_entries()?.into_iter().map(|(key, value)| (key, value.to_item()))),
        }
    }
    match assignments.iter().find(|(key, _)| !is_well_formed(key)) {
        Some((key, value)) => Err(value.origin.error(format!("`{key}` is not a key, such as nodes.0.count"))),
        None => Ok(assignments),
    }
}

/// A dotted key as it was typed, less the blanks and quotes around its parts.
pub fn plain_key(key: &str) -> String {
    key.split('.').map(|part| part.trim().trim_matches(['"', '\''])).collect::<Vec<_>>().join(".")
}

fn is_well_formed(key: &str) -> bool {
    key.split('.').all(|part| !part.is_empty()) && key.split('.').count() <= MAX_KEY_PARTS
}

fn parse_assignment(assignment: &str, origin: &Origin) -> Result<(String, Item)> {
    let malformed = || origin.error("write KEY=VALUE, such as nodes.0.count=50");
    let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
    let key = plain_key(key);
    if is_well_formed(&key) { Ok((key, syntax::parse_value(value.trim(), origin)?)) } else { Err(malformed()) }
}

/// `parts` are those of a key below `queues`.
pub fn set_in_queues(queues: &mut Item, parts: &[&str], value: Item) -> Result<()> {
    let origin = value.origin.clone();
    // A queue may be named like a key, and then it comes first.
    let is_queue =
        |end: usize| queues.entries().is_some_and(|known| known.contains_key(&full_path(&parts[..=end].join("."))));
    let is_table_key = |&end: &usize| QUEUE_TABLES.contains(&parts[end]) && !is_queue(end);
    if let Some(key) = (1..parts.len().saturating_sub(1)).find(is_table_key) {
        set_in_queues(queues, &parts[..key], Item::empty_table(&origin))?;
        return put(&mut queues.make_table(&origin)[&full_path(&parts[..key].join("."))], &parts[key..], value);
    }
    let (path, key) = parts.split_at(parts.len().saturating_sub(1));
    let (path, key) = (path.join("."), key.concat());
    let parts = if path.is_empty() { vec![key.as_str()] } else { vec![path.as_str(), key.as_str()] };
    let wrap = |inner, &part: &&str| Item::new(Content::Table(Entries::from([(part.into(), inner)])), &origin);
    for (path, changes) in spelling::queues_by_path(&parts.iter().rev().fold(value, wrap))? {
        let queue = queues.make_table(&origin).entry(path).or_insert(Item::empty_table(&origin));
        queue.make_table(&origin).extend(changes.entries().cloned().unwrap_or_default());
    }
    Ok(())
}

fn set(document: &mut Item, key: &str, value: Item) -> Result<()> {
    let (parts, origin) = (key.split('.').collect::<Vec<_>>(), value.origin.clone());
    let is_table = value.entries().is_some();
    match parts[..] {
        ["queues", _, ..] => {
            let queues = document.make_table(&origin).entry("queues".into()).or_insert(Item::empty_table(&origin));
            set_in_queues(queues, &parts[1..], value)?;
        }
        [section @ ("expect" | "tolerance"), _, ..] => put(document, &[section, &parts[1..].join(".")], value)?,
        _ => put(document, &parts, value)?,
    }
    // Only a table can bring another spelling. Any change can bring one queue too many, which `normalize` refuses.
    let queue_count = document.get_mut("queues").and_then(|queues| queues.entries()).map_or(0, Entries::len);
    if is_table || queue_count > MAX_QUEUES + 1 { spelling::normalize(document) } else { Ok(()) }
}

/// Creates the tables and list entries that are missing on the way.
pub(super) fn put(mut place: &mut Item, parts: &[&str], value: Item) -> Result<()> {
    let origin = &value.origin;
    let vacant = || Item::new(Content::Null, origin);
    for (depth, &part) in parts.iter().enumerate() {
        let index = part.parse::<usize>().ok();
        if matches!(place.content, Content::Null) && index.is_some() {
            place.content = Content::List(Vec::new());
        }
        place = match place {
            Item { content: Content::List(items), .. } => {
                let length = items.len();
                let index = index.filter(|&index| index <= length).ok_or_else(|| {
                    let list = parts[..depth].join(".");
                    origin.error(format!("`{list}` is a list of {length}; name an entry from 0, as in `{list}.0`"))
                })?;
                if index == length {
                    items.push(vacant());
                }
                &mut items[index]
            }
            other => other.make_table(origin).entry(part.into()).or_insert_with(vacant),
        };
    }
    *place = value;
    Ok(())
}
