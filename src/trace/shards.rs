//! The files that make up one trace.

use crate::file_cache;
use crate::input;
use crate::model::error::{Error, Result};
use std::path::{Path, PathBuf};

pub fn all_shards(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(paths.iter().map(|path| shards(path)).collect::<Result<Vec<_>>>()?.concat())
}

/// A file stands for itself, and a folder for the files in it, in order of name and number.
pub fn shards(path: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |error| input::unreadable(path, &error);
    let kind = file_cache::metadata(path).map_err(unreadable)?;
    if !kind.is_dir() {
        let complaint = format!("{} is read more than once, so it must be a file, not a pipe", path.display());
        return if kind.is_file() { Ok(vec![path.into()]) } else { Err(Error::Input(complaint)) };
    }
    let entries = file_cache::list(path).map_err(unreadable)?;
    let mut names: Vec<String> =
        entries.iter().filter_map(|entry| Some(entry.file_name()?.to_string_lossy().into())).collect();
    names.retain(|name| !name.starts_with(['.', '_']) && file_cache::is_file(&path.join(name)));
    // So that part-10 comes after part-9.
    names.sort_by_cached_key(|name| (name.replace(|c: char| c.is_ascii_digit(), ""), name.len(), name.clone()));
    if names.is_empty() {
        return Err(Error::Input(format!("the folder {} has no files in it", path.display())));
    }
    Ok(names.iter().map(|name| path.join(name)).collect())
}
