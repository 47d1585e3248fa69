//! Keeps a trace that is given twice from being replayed twice.

use super::job::TraceJob;
use crate::input;
use crate::model::error::Result;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::{Path, PathBuf};

/// Shards that differ within this many bytes are not compared any further.
const START_BYTES: usize = 4096;

/// Leaves out each file that has the text of an earlier one, and gives a remark about them.
pub fn remove_copied_files(paths: &mut Vec<PathBuf>) -> Result<Option<String>> {
    if paths.len() < 2 {
        return Ok(None);
    }
    let starts = paths.iter().map(|path| digest(path, START_BYTES)).collect::<Result<Vec<_>>>()?;
    let mut counts: FxHashMap<&[u8], usize> = FxHashMap::default();
    for start in &starts {
        *counts.entry(start).or_default() += 1;
    }
    let mut originals: FxHashMap<Vec<u8>, PathBuf> = FxHashMap::default();
    let mut copies = Vec::new();
    for (path, start) in std::mem::take(paths).into_iter().zip(&starts) {
        if counts[&start[..]] > 1 {
            let whole = digest(&path, usize::MAX)?;
            if let Some(original) = originals.get(&whole) {
                copies.push(format!("left out {}, a copy of {}", path.display(), original.display()));
                continue;
            }
            originals.insert(whole, path.clone());
        }
        paths.push(path);
    }
    Ok(match &copies[..] {
        [] => None,
        [only] => Some(only.clone()),
        [first, others @ ..] => Some(format!("{first}, and {} more copies", others.len())),
    })
}

/// Equal for two lists of files that hold the same texts, in any order.
pub fn digests(paths: &[PathBuf]) -> Result<BTreeSet<Vec<u8>>> {
    paths.iter().map(|path| digest(path, usize::MAX)).collect()
}

/// A hash of the first `limit` bytes of text, however the file is compressed and encoded. Empty lines do not count.
fn digest(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut reader = input::open(path)?;
    let (mut hash, mut length, mut follows_line_end) = (Sha256::new(), 0, false);
    while length < limit {
        crate::interrupt::check()?;
        let buffer = match reader.fill_buf() {
            Ok([]) => break,
            Ok(buffer) => buffer,
            // A damaged file is a copy of nothing, and its reader will say where the damage is.
            Err(_) => return Ok(path.as_os_str().as_encoded_bytes().into()),
        };
        let mut text = Vec::with_capacity(buffer.len());
        for &byte in buffer {
            match byte {
                b'\n' => {}
                _ if follows_line_end => text.extend([b'\n', byte]),
                _ => text.push(byte),
            }
            follows_line_end = byte == b'\n';
        }
        text.truncate(limit - length);
        hash.update(&text);
        length += text.len();
        let consumed = buffer.len();
        reader.consume(consumed);
    }
    Ok(hash.finalize().to_vec())
}

/// Finds the jobs that another file has too, as exports that overlap do.
#[derive(Default)]
pub struct CopiedJobs {
    submit: Millis,
    /// Among the jobs that were submitted at that time.
    first_by_name: FxHashMap<String, TraceJob>,
}

impl CopiedJobs {
    /// The jobs come in order of time.
    pub fn is_copy(&mut self, job: &TraceJob) -> bool {
        if std::mem::replace(&mut self.submit, job.submit) != job.submit {
            self.first_by_name.clear();
        }
        let first = self.first_by_name.entry(job.name.clone()).or_insert_with(|| job.clone());
        first.place.file != job.place.file && *first == TraceJob { place: first.place.clone(), ..job.clone() }
    }
}
