//! From the paths on the command line to the runs that they stand for.

use crate::input::{start_of, unreadable};
use crate::model::error::{Error, Result};
use crate::output::{MANIFEST, PARTIAL_LIST};
use crate::scenario::Scenario;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// Between a file and its variant, in reports and in a baseline.
pub(super) const VARIANT: &str = " --variant ";

/// A scenario, or one of its variants.
pub struct Case {
    pub path: PathBuf,
    pub variant: Option<String>,
    pub(super) is_from_folder: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.variant.iter().try_for_each(|variant| write!(f, "{VARIANT}{variant}"))
    }
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Whether yarnsim wrote the folder, as the command that repeats a failure does.
fn is_output(entry: &DirEntry) -> bool {
    [MANIFEST, PARTIAL_LIST, "sweep.json"]
        .map(|name| entry.path().join(name))
        .iter()
        .any(|marker| marker.is_file() && start_of(marker).is_ok_and(|start| start.contains("\"yarnsim_version\"")))
}

pub fn has_scenario_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml") || ending.eq_ignore_ascii_case("json"))
}

/// In order of their names, with whatever could not be read.
fn files_below(folder: &Path) -> Vec<(PathBuf, Result<()>)> {
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
    let file = |entry: walkdir::Result<DirEntry>| match entry {
        Ok(entry) if entry.file_type().is_file() && has_scenario_ending(entry.path()) => {
            Some((entry.into_path(), Ok(())))
        }
        Ok(_) => None,
        // What a link leads back to is being walked already.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => Some((error.path().unwrap_or(folder).into(), Err(Error::Input(error.to_string())))),
    };
    walk.filter_entry(|entry| !is_hidden(entry) && !is_output(entry)).filter_map(file).collect()
}

/// The scenario itself and each variant, or else the one that is asked for.
fn variants_of(file: &Path, only: Option<&str>, is_from_folder: bool) -> Vec<Option<String>> {
    // Loading a file that cannot be read says why.
    match (Scenario::variants(file), only) {
        (Ok(names), Some(only)) if is_from_folder && !names.iter().any(|name| name == only) => Vec::new(),
        (_, Some(only)) => vec![Some(only.into())],
        (names, None) => [None].into_iter().chain(names.into_iter().flatten().map(Some)).collect(),
    }
}

/// Each case once, or with the reason why it cannot be run. A path that leads to no scenario is such a case.
pub fn find(paths: &[PathBuf], only_variant: Option<&str>, baseline: Option<&Path>) -> Vec<(Case, Result<()>)> {
    let baseline = baseline.and_then(|path| path.canonicalize().ok());
    let (mut cases, mut seen) = (Vec::new(), BTreeSet::new());
    for path in paths {
        let is_from_folder = path.is_dir();
        let case = |path: &Path, variant| Case { path: path.into(), variant, is_from_folder };
        let files = if is_from_folder { files_below(path) } else { vec![(path.clone(), Ok(()))] };
        let mut is_empty = true;
        for (file, found) in files {
            match found.and_then(|()| file.canonicalize().map_err(|error| unreadable(&file, &error))) {
                Ok(real) if Some(&real) == baseline.as_ref() => {}
                Ok(_) => {
                    let variants = variants_of(&file, only_variant, is_from_folder);
                    is_empty &= variants.is_empty();
                    if seen.insert(located(&file)) {
                        cases.extend(variants.into_iter().map(|variant| (case(&file, variant), Ok(()))));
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
    cases
}

/// The file's name in the real path of its folder. A link is a scenario of its own, since paths in it start there.
pub(super) fn located(file: &Path) -> PathBuf {
    let folder = Path::new(".").join(file.parent().unwrap_or(file)).canonicalize();
    folder.map_or_else(|_| file.into(), |folder| folder.join(file.file_name().unwrap_or_default()))
}
