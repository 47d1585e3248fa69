//! Copies a command's results to another folder.

use super::sweep::PLAN;
use crate::input::{error_in, unreadable};
use crate::model::error::{Error, Result};
use crate::output::{MANIFEST, Staging, listed_files, sweep_folder, tuning};
use std::fs::{self, File};
use std::path::Path;

/// Copies what a finished `run`, `replay`, `compare`, `sweep` or `tune` wrote, without the runs that it could resume
/// from. As with `--out`, the copy is whole or absent, and replaces earlier results but no other file.
pub fn copy_results(from: &Path, to: &Path) -> Result<()> {
    let lists = [MANIFEST, sweep_folder::FINISHED, tuning::TUNING].map(|list| (list, listed_files(from, list)));
    let Some((list, names)) = lists.into_iter().find(|(_, names)| !names.is_empty()) else {
        return Err(Error::Input(format!("{} holds no finished results", from.display())));
    };
    if to.canonicalize().is_ok_and(|to| from.canonicalize().is_ok_and(|from| from == to)) {
        return Ok(());
    }
    if list == sweep_folder::FINISHED && to.join(PLAN).exists() {
        return Err(Error::Input(format!("{} holds the runs of another sweep; choose another folder", to.display())));
    }
    let mut copy = Staging::new(to, list)?;
    for name in names.iter().filter(|&name| name != list) {
        let mut source = File::open(from.join(name)).map_err(|error| unreadable(&from.join(name), &error))?;
        copy.add_with(name, |mut file| std::io::copy(&mut source, &mut file).map(drop))?;
    }
    let text = fs::read(from.join(list)).map_err(|error| unreadable(&from.join(list), &error))?;
    copy.publish_with(serde_json::from_slice(&text).map_err(|error| error_in(&from.join(list), error))?)
}
