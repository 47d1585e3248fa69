//! The formats of job traces. Each is a file here, with a [`JobReader`] and an entry in [`FORMATS`].

mod alibaba;
mod alibaba_gpu;
mod cells;
pub mod csv;
mod google;
mod model;
pub mod node_lists;
pub mod rounding;
mod rows;
mod rumen;
pub mod sls;
pub mod strangers;
mod swf;
mod swim;
mod synth;
mod table;
#[cfg(test)]
mod testing;
mod yarn_apps;

use super::job::{Size, TraceJob};
use super::report::Report;
use crate::input::{NOT_TEXT, START_BYTES};
use crate::model::error::{Error, Result};
use std::io;
use std::path::{Path, PathBuf};

pub trait JobReader {
    /// The jobs in the order of the file. Every row that it reads, it counts in `report`.
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>>;
}

/// What a reader is opened on.
#[derive(Clone, Debug)]
pub struct Source {
    /// One file, or shards in order.
    pub paths: Vec<PathBuf>,
    pub skip_bad_rows: bool,
    /// For traces that give sizes as parts of a machine.
    pub machine: Size,
    /// These two are for workload models.
    pub seed: u64,
    pub rate_factor: f64,
}

impl Source {
    pub fn new(paths: Vec<PathBuf>) -> Source {
        Source { paths, skip_bad_rows: false, machine: Size::default(), seed: 1, rate_factor: 1.0 }
    }

    /// For generators, which have no shards.
    fn only_path(&self) -> Result<&Path> {
        match &self.paths[..] {
            [path] => Ok(path),
            paths => Err(Error::Input(format!(
                "{} generates jobs by itself; give {} its own [[workloads]] entry",
                paths[0].display(),
                paths[1].display()
            ))),
        }
    }
}

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// What such a file looks like, for when no job is found in one.
    pub layout: &'static str,
    /// Given the start of the first file, cut anywhere.
    pub recognises: fn(&str) -> bool,
    pub open: fn(&Source) -> Result<Box<dyn JobReader>>,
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

/// In the order in which they are tried. The last takes whatever the others do not.
pub const FORMATS: &[&Format] = &[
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

/// A reader that has gone away is no error.
fn give_up_writing(error: &io::Error) -> Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Error::Input(format!("cannot write the trace: {error}"))),
    }
}

/// Given the start of a file that no format claims as its own, and that would therefore be read as SWIM.
pub fn is_unknown(start: &str) -> bool {
    // The reader has its own messages for a file that is empty, is not text, or has an endless line.
    let is_endless = start.len() as u64 >= START_BYTES && !start.contains(['\r', '\n']);
    !start.trim().is_empty() && !start.contains(NOT_TEXT) && !is_endless && !swim::resembles(start)
}

pub fn recognise(start: &str) -> &'static Format {
    FORMATS.iter().find(|format| (format.recognises)(start)).unwrap_or(&&swim::FORMAT)
}
