//! Keeps the result of each run in a file of its own. The search is a function of those results, so a tuning resumes
//! by starting again, and finds that its runs are already made.

use crate::experiment::stored;
use crate::experiment::sweep::EXECUTABLE;
use crate::model::error::{Error, Result};
use crate::output::whole_file;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

const FORMAT_VERSION: u32 = 1;
const FOLDER: &str = "trials";
/// The files hold JSON, under an ending that `check` does not take for a scenario's.
const ENDING: &str = "run";
const NAME_DIGITS: usize = 32;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format_version: u32,
    /// The hash of the executable that made the run, and so of the policies that are compiled into it.
    executable: Option<String>,
    result: T,
}

pub struct Store {
    folder: PathBuf,
    /// The user vouches that no policy has changed since the stored runs were made.
    pub trusts_policies: bool,
    /// The stored runs are passed over, and so made again.
    is_fresh: bool,
}

impl Store {
    pub fn new(out: &Path, trusts_policies: bool, is_fresh: bool) -> Store {
        Store { folder: out.join(FOLDER), trusts_policies, is_fresh }
    }

    /// `question` is all that decides the result.
    fn path(&self, question: &Value) -> PathBuf {
        let digest = format!("{:x}", Sha256::digest(json!([env!("CARGO_PKG_VERSION"), question]).to_string()));
        self.folder.join(&digest[..NAME_DIGITS]).with_extension(ENDING)
    }

    /// What a command imports or reads is unknown, so its runs are kept only on trust. A damaged file counts as none.
    pub fn find<T: DeserializeOwned>(&self, question: &Value, may_change: bool) -> Option<T> {
        let is_this_program = |executable: &Option<String>| executable.is_some() && *executable == *EXECUTABLE;
        let record: Record<T> = stored::read(&self.path(question), "the result of a run", FORMAT_VERSION).ok()?;
        let is_unchanged = self.trusts_policies || is_this_program(&record.executable) && !may_change;
        (is_unchanged && !self.is_fresh).then_some(record.result)
    }

    pub fn save(&self, question: &Value, result: &impl Serialize) -> Result<()> {
        let failed = |error| Error::Input(format!("cannot create {}: {error}", self.folder.display()));
        std::fs::create_dir_all(&self.folder).map_err(failed)?;
        let record = Record { format_version: FORMAT_VERSION, executable: EXECUTABLE.clone(), result };
        whole_file::write(&self.path(question), format!("{}\n", json!(record)))
    }
}
