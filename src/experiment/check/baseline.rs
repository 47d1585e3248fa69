//! The stored figures that `check --baseline` compares with: TOML, with a table for each scenario and variant.

use super::find::{Case, VARIANT, located, with_variant};
use super::{Checked, Judged, Mismatch};
use crate::input::{self, error_in};
use crate::meter::List;
use crate::model::error::Result;
use crate::scenario::{Figures, Margin, Tolerance, spell_figure};
use itertools::Itertools;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

const FORMAT_VERSION: i64 = 1;
const VERSION_KEY: &str = "baseline_version";
/// The yarnsim that last wrote the file. Baselines of 0.1.0 do not have this key.
const WRITER_KEY: &str = "yarnsim_version";
const FIRST_WRITER: &str = "0.1.0";
const THIS_WRITER: &str = env!("CARGO_PKG_VERSION");
const HEADING: &str = "# Written by `yarnsim check --update-baseline`. Paths start from this file's folder.";
const LARGEST_FILE_MB: u64 = 64;

/// The figures that a baseline holds of a run.
pub fn kept(all: &Figures, tolerance: &Tolerance) -> Figures {
    let leaves = all.iter().filter(|(_, value)| **value == true).filter_map(|(key, _)| key.strip_suffix(".leaf"));
    let of_each_leaf = List::LeafBaseline.figures();
    let of_leaves = leaves.flat_map(|leaf| of_each_leaf.iter().map(move |figure| format!("{leaf}.{}", figure.name)));
    let names = List::Baseline.figures().into_iter().map(|figure| figure.name.to_string()).chain(of_leaves);
    let mut kept: Figures = names.map(|name| (name.clone(), all[&name].clone())).collect();
    kept.extend(tolerance.beyond(&kept, all).into_iter().map(|name| (name.clone(), all[name].clone())));
    kept.retain(|name, _| tolerance.margin(name) != Margin::Any);
    kept
}

pub struct Baseline {
    path: PathBuf,
    /// The real path of its folder.
    folder: PathBuf,
    writer: String,
    runs: BTreeMap<String, Figures>,
}

/// The version that wrote the baseline, and its runs.
fn parse(path: &Path, text: &str) -> Result<(String, BTreeMap<String, Figures>)> {
    let problem = |what: String| error_in(path, what);
    let mut tables: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() as u64 + 1;
        input::error_at(path, line, format!("this is not a baseline: {}", error.message()))
    })?;
    let version = tables.remove(VERSION_KEY);
    let version = version.ok_or_else(|| problem(format!("this is not a baseline, since it has no `{VERSION_KEY}`")))?;
    if version.as_integer() != Some(FORMAT_VERSION) {
        return Err(problem(format!("this yarnsim reads baselines of version {FORMAT_VERSION}, not {version}")));
    }
    let writer = tables.remove(WRITER_KEY);
    let writer = writer.as_ref().and_then(toml::Value::as_str).unwrap_or(FIRST_WRITER).into();
    let run = |(name, table): (String, toml::Value)| {
        let table = table.as_table().ok_or_else(|| problem(format!("`{name}` is not a table of figures")))?;
        let mut figures = crate::scenario::figures(&serde_json::json!(table));
        for (key, figure) in &mut figures {
            match figure {
                Value::String(word) if word == "null" => *figure = Value::Null,
                // JSON has turned `nan` and `inf` into null.
                Value::Null | Value::Array(_) => return Err(problem(format!("`{key}` of {name} is not a figure"))),
                _ => {}
            }
        }
        Ok((name, figures))
    };
    Ok((writer, tables.into_iter().map(run).collect::<Result<_>>()?))
}

impl Baseline {
    /// A baseline that is about to be updated may be missing or empty. Any other file is refused, and so never overwritten.
    pub fn read(path: &Path, is_updating: bool) -> Result<Baseline> {
        let is_missing = path.try_exists().is_ok_and(|exists| !exists);
        let bytes = if is_missing { Vec::new() } else { input::read_whole(path, "a baseline", LARGEST_FILE_MB)? };
        let (writer, runs) = match (bytes.is_empty(), is_updating) {
            (false, _) => parse(path, &input::with_lf(&input::decode(path, &bytes)?))?,
            (true, true) => (THIS_WRITER.into(), BTreeMap::new()),
            (true, false) => {
                return Err(error_in(path, "the baseline is missing or empty; --update-baseline writes it"));
            }
        };
        Ok(Baseline { path: path.into(), folder: located(path).parent().unwrap_or(path).into(), writer, runs })
    }

    pub fn is_from_this_version(&self) -> bool {
        self.writer == THIS_WRITER
    }

    /// What to do about a figure that has moved.
    pub fn advice(&self) -> String {
        if self.is_from_this_version() {
            return "if the change is meant, refresh the baseline with --update-baseline".into();
        }
        let advice = "results move between versions; refresh it with --update-baseline";
        format!("yarnsim {} wrote the baseline, and {advice}", self.writer)
    }

    /// The name of the case's entry. It is the same from any working directory, in any checkout and on any platform.
    fn name(&self, case: &Case) -> String {
        let real = located(&case.path);
        let shared = real.components().zip(self.folder.components()).take_while(|(a, b)| a == b).count();
        let up = self.folder.components().skip(shared).map(|_| Component::ParentDir);
        let file = up.chain(real.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()).join("/");
        with_variant(file, &case.variant)
    }

    fn mismatch(&self, figure: &str, actual: &str, expected: String) -> Mismatch {
        Mismatch { source: self.path.display().to_string(), figure: figure.into(), actual: actual.into(), expected }
    }

    pub(super) fn compare(&self, case: &Case, all: &Figures, tolerance: &Tolerance, judged: &mut Judged) {
        let an_entry = || "an entry for it, which --update-baseline adds".to_string();
        let Some(stored) = self.runs.get(&self.name(case)) else {
            return judged.mismatches.push(self.mismatch("this run", "new", an_entry()));
        };
        for (name, was) in stored.iter().filter(|(name, _)| tolerance.margin(name) != Margin::Any) {
            let (margin, actual) = (tolerance.margin(name), all.get(name));
            judged.compared += 1;
            if !actual.is_some_and(|actual| margin.allows(was, actual)) {
                let expected = match margin {
                    Margin::Absolute(amount) if was.is_number() => format!("{was} +/- {amount}"),
                    Margin::Percent(percent) if was.is_number() => format!("{was} +/- {percent}%"),
                    _ => spell_figure(was),
                };
                judged.mismatches.push(self.mismatch(name, &actual.map_or("gone".into(), spell_figure), expected));
                judged.has_moved = true;
            }
        }
        // A rule for a group, such as `ledger`, also covers the figures that a later yarnsim adds to the group.
        let group = |name: &str| name.rsplit_once('.').map(|(group, _)| group.to_string());
        let came_with_upgrade = |name: &str| {
            !self.is_from_this_version() && !tolerance.names(name) && stored.keys().any(|old| group(old) == group(name))
        };
        let new = judged.figures.iter().filter(|(name, _)| !stored.contains_key(*name) && !came_with_upgrade(name));
        judged.mismatches.extend(new.map(|(name, actual)| self.mismatch(name, &spell_figure(actual), an_entry())));
    }

    /// The entries at or below `paths` whose scenario or variant is no longer there.
    pub fn orphans(&self, paths: &[PathBuf], checked: &[Checked]) -> Vec<String> {
        let real = |path: &PathBuf| if path.is_dir() { path.canonicalize().ok() } else { Some(located(path)) };
        let searched: Vec<PathBuf> = paths.iter().filter(|path| path.exists()).filter_map(real).collect();
        let found: BTreeSet<String> = checked.iter().map(|checked| self.name(&checked.case)).collect();
        // A file that does not load may still have its variants.
        let unread = checked.iter().filter(|checked| checked.result.is_err() && checked.case.variant.is_none());
        let unread: Vec<PathBuf> = unread.map(|checked| located(&checked.case.path)).collect();
        let is_orphan = |name: &&String| {
            let mut file = self.folder.clone();
            for part in name.split_once(VARIANT).map_or(name.as_str(), |(file, _)| file).split('/') {
                if part == ".." { _ = file.pop() } else { file.push(part) }
            }
            let is_below = |paths: &[PathBuf]| paths.iter().any(|path| file.starts_with(path));
            !found.contains(*name) && is_below(&searched) && !is_below(&unread)
        };
        self.runs.keys().filter(is_orphan).cloned().collect()
    }

    /// A scenario that is deleted or renamed by mistake would otherwise just stop being checked.
    pub fn failure_of_orphan(&self, name: &str) -> Checked {
        let mismatch = self.mismatch("this run", "gone", "it, until --update-baseline removes its entry".into());
        let (file, variant) =
            name.split_once(VARIANT).map_or((name, None), |(file, variant)| (file, Some(variant.into())));
        let path = self.path.with_file_name(file);
        let path_in_reports = if path.is_absolute() { file.into() } else { path.clone() };
        let case = Case { path, path_in_reports, variant, is_from_folder: false };
        Checked::without_run(case, Ok(Judged { mismatches: vec![mismatch], ..Judged::default() }))
    }

    /// Entries of runs that were not made, or did not reach their end, stay as they are. Returns how many changed.
    pub fn update(&mut self, checked: &[Checked], orphans: &[String]) -> usize {
        let mut changed = orphans.iter().filter_map(|name| self.runs.remove(name)).count();
        for Checked { case, result, .. } in checked {
            if let Ok(Judged { figures, .. }) = result {
                changed += usize::from(self.runs.insert(self.name(case), figures.clone()).as_ref() != Some(figures));
            }
        }
        changed
    }

    pub fn text(&self) -> String {
        let figure = |value: &Value| toml::Value::try_from(value).unwrap_or_else(|_| "null".into());
        let table = |figures: &Figures| figures.iter().map(|(name, value)| (name.clone(), figure(value))).collect();
        let runs = self.runs.iter().map(|(name, figures)| (name.clone(), toml::Value::Table(table(figures))));
        let versions = [(VERSION_KEY.into(), FORMAT_VERSION.into()), (WRITER_KEY.into(), THIS_WRITER.into())];
        let document: toml::Table = versions.into_iter().chain(runs).collect();
        format!("{HEADING}\n{document}")
    }
}
