//! The formats of job traces. Each is a file here, with a [`JobReader`] and an entry in [`FORMATS`].

mod alibaba;
mod alibaba_gpu;
mod cells;
pub mod csv;
mod google;
pub mod history;
mod model;
pub mod node_lists;
pub mod reclaims;
mod recognition;
pub mod rounding;
mod rows;
mod rumen;
pub mod sls;
mod swf;
mod swim;
mod synth;
mod table;
#[cfg(test)]
pub mod testing;
pub mod yarn_apps;
mod yarn_nodes;

pub use recognition::recognise;

use super::job::{Size, TraceJob};
use super::report::Report;
use super::spill::BUDGET_BYTES;
use crate::model::error::{Error, Result};
use std::io;
use std::path::{Path, PathBuf};

/// Gives the next job in the order of the file, and counts every row that it reads in the report.
pub type JobReader = Box<dyn FnMut(&mut Report) -> Result<Option<TraceJob>>>;

/// For a [`Reading::Whole`] format, which makes all its jobs when it is opened.
fn reader_of(mut jobs: impl Iterator<Item = Result<TraceJob>> + 'static) -> JobReader {
    Box::new(move |_| jobs.next().transpose())
}

/// What a reader is opened on.
#[derive(Clone, Debug)]
pub struct Source {
    /// One file, or shards in order.
    pub paths: Vec<PathBuf>,
    pub skip_bad_rows: bool,
    /// For traces that give sizes as parts of a machine.
    pub machine: Size,
    /// `seed` and `rate_factor` are for formats that generate jobs.
    pub seed: u64,
    pub rate_factor: f64,
    /// The memory that each step of sorting may take before it turns to a temporary file.
    pub budget_bytes: usize,
}

impl Source {
    pub fn new(paths: Vec<PathBuf>) -> Source {
        Source {
            paths,
            skip_bad_rows: false,
            machine: Size::default(),
            seed: 1,
            rate_factor: 1.0,
            budget_bytes: BUDGET_BYTES,
        }
    }

    /// For generators, which have no shards.
    fn only_path(&self) -> Result<&Path> {
        if let [first, second, ..] = &self.paths[..] {
            let advice = format!("give {} its own [[workloads]] entry", second.display());
            return Err(Error::Input(format!("{} generates jobs by itself; {advice}", first.display())));
        }
        Ok(&self.paths[0])
    }
}

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// What such a file looks like, for when no job is found in one.
    pub layout: &'static str,
    /// Whether a file has this format, given its start, which may be cut anywhere.
    pub recognises: fn(&str) -> bool,
    pub open: fn(&Source, &mut Report) -> Result<JobReader>,
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Streamed,
    /// The reader has to see every row before its first job, so the jobs are kept rather than read again.
    Whole,
    /// The jobs are drawn from the seed, in order, and `rate_factor` multiplies their rate of arrival.
    Generated,
}

/// In the order in which they are tried. Files that none recognises are tried as SWIM.
pub const FORMATS: &[&Format] = &[
    &history::MIXED,
    &history::JHIST,
    &history::SPARK_EVENTS,
    &history::RM_LOG,
    &swf::FORMAT,
    &alibaba::FORMAT,
    &alibaba_gpu::FORMAT,
    &google::FORMAT,
    &sls::FORMAT,
    &rumen::FORMAT,
    &yarn_apps::FORMAT,
    &csv::FORMAT,
    &model::FORMAT,
    &synth::FORMAT,
    &swim::FORMAT,
];

/// `Err` holds the names that there are.
pub fn by_name(name: &str) -> Result<&'static Format, Vec<&'static str>> {
    let format = FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name));
    format.copied().ok_or_else(|| FORMATS.iter().map(|format| format.name).collect())
}

/// A closed pipe ends the writing, but is no error.
pub fn give_up_writing(error: &io::Error) -> Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Error::Input(format!("cannot write the trace: {error}"))),
    }
}
