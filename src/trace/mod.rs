//! Workload traces. A format is a file here with a [`JobReader`], and a variant of [`Format`].

mod swim;
mod tasks;
pub mod text;

pub use tasks::TaskModel;

use crate::model::error::{Error, Result};
use crate::model::time::Millis;
use sha2::{Digest, Sha256};
use std::fs::File;
use std::path::{Path, PathBuf};
use text::Lines;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Swim,
}

impl Format {
    pub const BY_NAME: [(&str, Format); 1] = [("swim", Format::Swim)];

    fn open(self, path: &Path) -> Result<Box<dyn JobReader>> {
        match self {
            Format::Swim => Ok(Box::new(swim::SwimReader::new(Lines::open(path)?))),
        }
    }
}

trait JobReader {
    /// The jobs in the order of the file.
    fn next_job(&mut self) -> Result<Option<TraceJob>>;
    /// What has been passed over so far, in words.
    fn skipped(&self) -> Option<String>;
    /// What a file of this format looks like, in words.
    fn layout(&self) -> String;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceJob {
    pub line: u64,
    pub name: String,
    pub submit: Millis,
    pub input_bytes: u64,
    pub shuffle_bytes: u64,
    pub output_bytes: u64,
}

/// A file whose every row has been checked.
#[derive(Debug)]
pub struct Trace {
    pub path: PathBuf,
    pub sha256: String,
    pub job_count: u64,
    /// What the user should know about how it was read.
    pub remarks: Vec<String>,
    format: Format,
    is_sorted: bool,
}

impl Trace {
    /// Reads the whole file, so that a broken row stops a run before it starts. `check` may refuse a job.
    pub fn scan(path: &Path, format: Format, mut check: impl FnMut(&TraceJob) -> Result<(), String>) -> Result<Trace> {
        let mut reader = format.open(path)?;
        let (mut job_count, mut latest, mut first_unsorted) = (0, 0, None);
        while let Some(job) = reader.next_job()? {
            check(&job).map_err(|complaint| text::error_at(path, job.line, complaint))?;
            if job.submit < latest {
                first_unsorted.get_or_insert(job.line);
            }
            latest = job.submit;
            job_count += 1;
        }
        if job_count == 0 {
            let skipped = reader.skipped().map(|skipped| format!(" ({skipped})")).unwrap_or_default();
            return Err(Error::Input(format!("{}: found no jobs{skipped}; {}", path.display(), reader.layout())));
        }
        let sorting = first_unsorted.map(|line| format!("line {line} is out of order, so the jobs are sorted by time"));
        Ok(Trace {
            path: path.into(),
            sha256: sha256(path)?,
            job_count,
            remarks: reader.skipped().into_iter().chain(sorting).collect(),
            format,
            is_sorted: first_unsorted.is_none(),
        })
    }

    /// In order of submit time. Only an unsorted file is held in memory.
    pub fn jobs(&self) -> Result<Box<dyn Iterator<Item = Result<TraceJob>>>> {
        let mut reader = self.format.open(&self.path)?;
        let (path, is_sorted, mut latest) = (self.path.clone(), self.is_sorted, 0);
        let jobs = (0..self.job_count).map(move |_| match reader.next_job()? {
            Some(job) if job.submit >= latest || !is_sorted => {
                latest = job.submit;
                Ok(job)
            }
            _ => Err(Error::Input(format!("{} changed during the run; run again", path.display()))),
        });
        if is_sorted {
            return Ok(Box::new(jobs));
        }
        let mut jobs = jobs.collect::<Result<Vec<_>>>()?;
        // Many jobs share a second, and only their numbers recall the order that they had before the rows were moved.
        jobs.sort_by_key(|job| (job.submit, serial_number(&job.name)));
        Ok(Box::new(jobs.into_iter().map(Ok)))
    }
}

/// The number that ends a name such as `job12`.
fn serial_number(name: &str) -> Option<u64> {
    name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse().ok()
}

fn sha256(path: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    File::open(path)
        .and_then(|mut file| std::io::copy(&mut file, &mut hash))
        .map_err(|error| text::unreadable(path, &error))?;
    Ok(format!("{:x}", hash.finalize()))
}

#[cfg(test)]
mod tests;
