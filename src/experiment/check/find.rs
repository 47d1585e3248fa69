//! From the paths on the command line to the runs that they stand for.

use super::own_files::is_output;
use crate::input::unreadable;
use crate::model::error::{Error, Result};
use crate::scenario::Variants;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use walkdir::{DirEntry, WalkDir};

/// Between a file and its variant, in reports and in a baseline.
pub(super) const VARIANT: &str = " --variant ";

/// A scenario, or one of its variants.
#[derive(derive_more::Display)]
#[display("{}", with_variant(path.display(), variant))]
pub struct Case {
    pub path: PathBuf,
    /// Without the folders above an absolute path on the command line.
    pub(super) path_in_reports: PathBuf,
    pub variant: Option<String>,
    pub(super) is_from_folder: bool,
}

/// What a file's variant is called on the terminal, in reports and in a baseline.
pub(super) fn with_variant(file: impl fmt::Display, variant: &Option<String>) -> String {
    variant.as_ref().map_or_else(|| file.to_string(), |variant| format!("{file}{VARIANT}{variant}"))
}

impl Case {
    pub(super) fn name_in_reports(&self) -> String {
        with_variant(self.path_in_reports.display(), &self.variant)
    }
}

/// A case, or the reason why it cannot be run. The cases of one file share what was parsed from it.
pub type Found = (Case, Result<Option<Arc<Variants>>>);

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

pub fn has_scenario_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml") || ending.eq_ignore_ascii_case("json"))
}

fn is_candidate(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && has_scenario_ending(entry.path()) && !is_output(entry.path())
}

/// In order of their names, with whatever could not be read.
fn files_below(folder: &Path, hidden: &mut Vec<PathBuf>) -> Vec<(PathBuf, Result<()>)> {
    let mut walk = WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if is_hidden(&entry) => {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                let mut below = WalkDir::new(entry.path()).into_iter().flatten();
                if is_candidate(&entry) || below.any(|one| is_candidate(&one)) {
                    hidden.push(entry.into_path());
                }
            }
            Ok(entry) if is_candidate(&entry) => files.push((entry.into_path(), Ok(()))),
            Ok(_) => {}
            // A link that leads back up points at a folder that is being walked already.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => files.push((error.path().unwrap_or(folder).into(), Err(Error::Input(error.to_string())))),
        }
    }
    files
}

/// The scenario itself and each variant, or else the one that is asked for.
fn variants_of(file: Option<&Variants>, only: Option<&str>, is_from_folder: bool) -> Vec<Option<String>> {
    match (file.map(Variants::names), only) {
        (Some(mut names), Some(only)) if is_from_folder => {
            names.find(|name| *name == only).cloned().map(Some).into_iter().collect()
        }
        (_, Some(only)) => vec![Some(only.into())],
        (names, None) => [None].into_iter().chain(names.into_iter().flatten().cloned().map(Some)).collect(),
    }
}

/// Returns each case once. A path that leads to no scenario is a case that cannot be run. Also returns the hidden files
/// and folders that were passed over, although they are or hold something named like a scenario.
pub fn find(paths: &[PathBuf], only_variant: Option<&str>, baseline: Option<&Path>) -> (Vec<Found>, Vec<PathBuf>) {
    let baseline = baseline.and_then(|path| path.canonicalize().ok());
    let (mut cases, mut hidden) = (Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    for path in paths {
        let is_from_folder = path.is_dir();
        let folders_above = path.parent().filter(|_| path.is_absolute()).unwrap_or(Path::new(""));
        let case = |path: &Path, variant| {
            let path_in_reports = path.strip_prefix(folders_above).unwrap_or(path).into();
            Case { path: path.into(), path_in_reports, variant, is_from_folder }
        };
        let files = if is_from_folder { files_below(path, &mut hidden) } else { vec![(path.clone(), Ok(()))] };
        let mut is_empty = true;
        for (file, found) in files {
            match found.and_then(|()| file.canonicalize().map_err(|error| unreadable(&file, &error))) {
                Ok(real) if Some(&real) == baseline.as_ref() => {}
                Ok(_) => {
                    // Loading a file that cannot be read says why.
                    let parsed = Variants::read(&file).ok();
                    let variants = variants_of(parsed.as_ref(), only_variant, is_from_folder);
                    is_empty &= variants.is_empty();
                    if !variants.is_empty() && seen.insert(located(&file)) {
                        // A folder of large files would not fit in memory, so a lone case parses its file again.
                        let shared = parsed.filter(|_| variants.len() > 1).map(Arc::new);
                        cases.extend(variants.into_iter().map(|variant| (case(&file, variant), Ok(shared.clone()))));
                    }
                }
                Err(error) => {
                    is_empty = false;
                    cases.push((case(&file, None), Err(error)));
                }
            }
        }
        if is_empty {
            let wanted =
                only_variant.map_or("is a .toml or .json file".into(), |name| format!("needs the variant {name}"));
            let error = Error::Input(format!("{}: no scenario was found; one {wanted}", path.display()));
            cases.push((case(path, None), Err(error)));
        }
    }
    (cases, hidden)
}

/// The file's name in the real path of its folder. A link is a scenario of its own, since paths in it start there.
pub(super) fn located(file: &Path) -> PathBuf {
    let folder = Path::new(".").join(file.parent().unwrap_or(file)).canonicalize();
    folder.map_or_else(|_| file.into(), |folder| folder.join(file.file_name().unwrap_or_default()))
}
