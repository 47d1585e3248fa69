//! Reads a scenario into checked settings and a stream of applications.
//!
//! The text becomes a document whose values know their lines, the command line's changes are applied to it, and a
//! module for each section reads it through [`field::Field`]. Each key is declared once, in [`keys`].

mod apps;
mod arrivals;
mod cluster;
mod command;
mod constraints;
mod defaults;
mod document;
mod events;
mod expect;
mod field;
mod fleet;
mod followers;
pub mod from_history;
mod hadoop;
mod inspect;
mod keys;
mod kinds;
mod labels;
mod listed_nodes;
mod master;
mod names;
mod overrides;
mod own_policies;
mod parts;
mod placement;
mod preemption;
mod present;
mod queues;
mod release;
#[cfg(feature = "cli")]
mod renaming;
mod scheduler;
mod settings;
mod sibling_capacities;
mod spark;
mod spelling;
mod stages;
pub mod starter;
mod suggest;
mod syntax;
mod tags;
mod timing;
mod tolerance;
mod variants;
mod warnings;
mod workloads;
#[cfg(feature = "cli")]
mod written_out;

pub use expect::{Expectation, Figures, figures, full_key, spell_figure};
pub use hadoop::changes::Change;
pub use hadoop::naming::HadoopName;
pub use hadoop::own_files::{WrittenFile, WrittenFiles};
pub use inspect::{Inspection, policy_alone};
pub use keys::SCHEMA;
pub use overrides::{Overrides, plain_key};
pub use parts::{EARLY_FRACTION, Part};
pub use present::declared_default;
pub use queues::BELOW_THE_GUARANTEE;
#[cfg(feature = "cli")]
pub use renaming::replace_names;
pub use sibling_capacities::{SiblingPercents, is_a_capacity, sibling_capacities};
pub use suggest::likeness;
pub use tolerance::{Margin, Tolerance};
pub use variants::Variants;

use crate::file_cache;
use crate::input;
use crate::model::error::Result;
use crate::model::limits::{MAX_QUEUES, MAX_TASKS};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use apps::AppEntry;
use arrivals::Apps;
use document::Item;
use field::Field;
use hadoop::own_files::OwnFile;
use indexmap::IndexMap;
use itertools::Itertools;
use keys::{FORMAT_VERSION, Keys, ROOT};
use names::AppNames;
use queues::dynamic;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use warnings::Warnings;
use workloads::Workload;

const MAX_FILE_MB: u64 = 64;

#[derive(Debug)]
pub struct Scenario {
    /// The file's stem, and the variant's name.
    pub name: String,
    pub setup: Arc<Setup>,
    pub expectations: Vec<Expectation>,
    pub tolerance: Tolerance,
    pub warnings: Vec<String>,
    /// The warnings that are about a misspelt Hadoop property.
    pub likely_typos: Vec<String>,
    /// The scenario with its overrides, as JSON that loads from any folder.
    pub resolved: Value,
    /// The scenario's own file, then its lists of nodes, its configuration files, its policy's and its traces.
    pub inputs: Vec<Input>,
    pub app_count: u64,
    /// Of the workloads' jobs, only those of these times are submitted. `app_count` counts the others too.
    submit_times: Range<Millis>,
    own_files: Vec<OwnFile>,
    /// The document, without its applications.
    settings: Item,
    entries: Vec<AppEntry>,
    workloads: Vec<Arc<Workload>>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    pub sha256: String,
}

impl Scenario {
    pub fn load(path: &Path, overrides: &Overrides, policy_names: &[&str]) -> Result<Scenario> {
        let (text, input) = read_file(path, "a scenario")?;
        Scenario::of_document(syntax::parse_file(path, &text)?, input, overrides, policy_names)
    }

    /// `path` gives the name, the syntax and the folder that traces are found from.
    pub fn parse(path: &Path, text: &str, overrides: &Overrides, policy_names: &[&str]) -> Result<Scenario> {
        let own_file = Input { path: path.into(), sha256: format!("{:x}", Sha256::digest(text)) };
        Scenario::of_document(syntax::parse_file(path, text)?, own_file, overrides, policy_names)
    }

    fn of_document(
        mut document: Item,
        own_file: Input,
        overrides: &Overrides,
        policy_names: &[&str],
    ) -> Result<Scenario> {
        let path = &own_file.path;
        let warnings = Warnings::default();
        let folder = overrides.base_of(path);
        let (configuration, own_files) = overrides.apply(&mut document, folder, &warnings)?;
        let root = Field::root(&document, &warnings);
        check_sections(&root)?;
        let mut setup = settings::setup(&root, policy_names, &[]).map_err(|error| warnings.with_likely_cause(error))?;
        if setup.nodes.is_empty() {
            let advice = "add [[nodes]] with a `count` of at least 1";
            return Err(root.get("nodes").error(format!("the cluster has no nodes; {advice}")));
        }
        let expectations = expect::read(&root.get("expect"))?;
        let tolerance = Tolerance::read(&root.get("tolerance"))?;

        let mut names = AppNames::default();
        let entries = apps::read(&root.get("apps"), &setup, &mut names)?;
        let workloads = workloads::read(&root.get("workloads"), folder, &setup, &mut names)?;
        let tasks = entries.iter().map(AppEntry::tasks).chain(workloads.iter().map(|workload| workload.totals.tasks));
        if tasks.fold(0, u64::saturating_add) > MAX_TASKS {
            let advice = "replay a part, with `to`, `sample` or `max_jobs`";
            return Err(root.get("workloads").error(format!("a run may have at most {MAX_TASKS} tasks; {advice}")));
        }
        events::check_app_names(&root, &names)?;
        let app_count = entries.iter().map(AppEntry::count).chain(workloads.iter().map(|w| w.totals.jobs)).sum();
        if app_count == 0 {
            let advice = "add [[apps]] or [[workloads]], or give --trace";
            warnings.add(format!("{}: there are no applications; {advice}", path.display()));
        }
        if dynamic::are_possible(&setup) {
            // Further copies could differ only in their names, and a queue for each of those is already too many.
            let apps = arrivals(&entries, MAX_QUEUES + 1, &workloads, 0..Millis::MAX, setup.seed)?;
            setup = settings::setup(&root, policy_names, &dynamic::leaves(&root, &setup, apps)?)?;
        }
        tags::complete(&mut setup, &root, &entries, &workloads, &names);

        let traces = workloads.iter().flat_map(|workload| workload.inputs.clone());
        let resolved = resolved(&root, setup.seed, &workloads)?;
        document.remove("apps");
        Ok(Scenario {
            name: name(path, overrides.variant.as_deref()),
            resolved,
            settings: document,
            inputs: [own_file].into_iter().chain(configuration).chain(traces).collect(),
            setup: Arc::new(setup),
            warnings: warnings.all(),
            likely_typos: warnings.likely_typos(),
            expectations,
            tolerance,
            app_count,
            submit_times: 0..Millis::MAX,
            own_files,
            entries,
            workloads,
        })
    }

    /// Each key of a file that lists several values for a sweep to go through, with those values.
    pub fn ranges(path: &Path) -> Result<Vec<(String, Vec<String>)>> {
        let (document, warnings) = (syntax::parse_file(path, &read_file(path, "a scenario")?.0)?, Warnings::default());
        let mut ranges = Vec::new();
        for (index, workload) in Field::root(&document, &warnings).get("workloads").list()?.iter().enumerate() {
            let paces: Vec<String> = workload.get("totals").one_or_list()?.iter().map(Field::text).collect();
            ranges.extend((paces.len() > 1).then(|| (format!("workloads.{index}.totals"), paces)));
        }
        Ok(ranges)
    }

    /// Every application in order of submit time. Ties keep the order of the file, `[[apps]]` before traces.
    /// Those that follow others come first.
    pub fn apps(&self) -> Result<Apps> {
        arrivals(&self.entries, usize::MAX, &self.workloads, self.submit_times.clone(), self.setup.seed)
    }

    /// The totals of each workload, and whether its jobs were recorded rather than drawn from a model.
    pub fn workload_totals(&self) -> impl Iterator<Item = (&crate::trace::Totals, bool)> {
        self.workloads.iter().map(|workload| (&workload.totals, workload.is_recorded()))
    }

    /// The place in `[[apps]]` of the entry that makes this application.
    pub fn entry_of(&self, app: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.makes(app))
    }

    /// The text of each file that configures Hadoop's ResourceManager like this, by its name.
    pub fn hadoop_files(&self) -> Result<IndexMap<&'static str, String>> {
        hadoop::export::for_resource_manager(&Field::root(&self.settings, &Warnings::default()), &self.setup)
    }

    /// The same, with the settings of NodeManagers and MapReduce jobs too.
    pub fn hadoop_cluster_files(&self) -> Result<IndexMap<&'static str, String>> {
        hadoop::export::for_cluster(&Field::root(&self.settings, &Warnings::default()), &self.setup)
    }
}

/// Of the workloads' jobs, only those that are submitted within `times` come.
fn arrivals(
    entries: &[AppEntry],
    max_copies: usize,
    workloads: &[Arc<Workload>],
    times: Range<Millis>,
    seed: u64,
) -> Result<Apps> {
    // A run must know of every follower before anything can end.
    let written = entries
        .iter()
        .sorted_by_key(|entry| entry.needs.is_none())
        .map(|entry| Ok(Box::new(entry.clone().into_apps(seed).take(max_copies).map(Ok)) as Apps));
    let replayed = workloads.iter().map(|workload| {
        let (Range { start, end }, apps) = (times.clone(), Arc::clone(workload).apps());
        let apps = apps.skip_while(move |app| app.as_ref().is_ok_and(|app| app.submit < start));
        Ok(Box::new(apps.take_while(move |app| !app.as_ref().is_ok_and(|app| app.submit >= end))) as Apps)
    });
    Ok(arrivals::merge(written.chain(replayed).collect::<Result<_>>()?))
}

/// `what` is the kind of file, for the complaint that it is too large.
fn read_file(path: &Path, what: &str) -> Result<(String, Input)> {
    file_cache::remember(path, || {
        let bytes = input::read_whole(path, what, MAX_FILE_MB)?;
        let text = hadoop::xml::decode_as_declared(&bytes).map_or_else(|| input::decode(path, &bytes), Ok)?;
        Ok((text, Input { path: path.into(), sha256: format!("{:x}", Sha256::digest(&bytes)) }))
    })
}

pub fn name(path: &Path, variant: Option<&str>) -> String {
    let stem = path.file_stem().map_or("scenario".into(), |stem| stem.to_string_lossy());
    // The name is also that of the output folder.
    let safe = |variant: &str| variant.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    variant.map_or_else(|| stem.to_string(), |variant| format!("{stem}-{}", safe(variant)))
}

fn check_sections(root: &Field) -> Result<()> {
    // First, because another version's keys would otherwise be reported as mistyped.
    let version = root.get("version");
    if version.is_given() && version.bare_number() != Some(FORMAT_VERSION.into()) {
        return Err(version.error(format!("this yarnsim reads version {FORMAT_VERSION}")));
    }
    ROOT.allow(root)
}

fn resolved(root: &Field, seed: u64, workloads: &[Arc<Workload>]) -> Result<Value> {
    let mut resolved = json!({"version": FORMAT_VERSION, "seed": seed});
    for (key, section) in root.entries()?.into_iter().filter(|(key, _)| !["version", "seed"].contains(key)) {
        resolved[key] = section.json()?;
    }
    for (index, workload) in workloads.iter().enumerate() {
        let absolute = |path: &Path| file_cache::canonicalize(path).map_err(|error| input::unreadable(path, &error));
        let paths = workload.inputs.iter().map(|input| Ok(absolute(&input.path)?.to_string_lossy().into()));
        let mut paths = paths.collect::<Result<Vec<Value>>>()?;
        resolved["workloads"][index]["path"] = if paths.len() == 1 { paths.remove(0) } else { paths.into() };
    }
    Ok(resolved)
}

#[cfg(test)]
mod tests;
