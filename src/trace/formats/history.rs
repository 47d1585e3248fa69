//! A cluster's history as a trace. Its formats differ only in their names, since they can be mixed and are joined.

use super::{Format, JobReader, Reading, Source, reader_of};
use crate::model::error::Result;
use crate::trace::history::demand;
use crate::trace::history::files::{self, Kind};
use crate::trace::report::Report;
use std::path::PathBuf;

macro_rules! format_of {
    ($name:literal, $kind:ident) => {
        Format {
            name: $name,
            layout: files::LAYOUT,
            recognises: |start| Kind::of(start) == Some(Kind::$kind),
            open: |source, report| open(source, Kind::$kind, report),
            reading: Reading::Whole,
        }
    };
}

pub const RM_LOG: Format = format_of!("rm-log", RmLog);
pub const SPARK_EVENTS: Format = format_of!("spark-events", SparkEvents);
pub const JHIST: Format = format_of!("jhist", Jhist);
/// yarnsim's own form, and any mix of the others.
pub const MIXED: Format = format_of!("history", Stored);

pub fn is_one(format: &Format) -> bool {
    format.layout == files::LAYOUT
}

/// The format of the files, if they are a history.
pub fn of_files(paths: &[PathBuf]) -> Option<&'static Format> {
    let mut kinds: Vec<Kind> = paths.iter().filter_map(|path| Kind::of_file(path)).collect();
    kinds.dedup();
    match kinds[..] {
        [Kind::RmLog] => Some(&RM_LOG),
        [Kind::SparkEvents] => Some(&SPARK_EVENTS),
        [Kind::Jhist] => Some(&JHIST),
        [Kind::Stored] | [_, _, ..] => Some(&MIXED),
        _ => None,
    }
}

/// A format that the user has named applies if no file tells its own.
fn open(source: &Source, named: Kind, report: &mut Report) -> Result<JobReader> {
    let is_untold = source.paths.iter().all(|path| Kind::of_file(path).is_none());
    let history = files::read(&source.paths, is_untold.then_some(named), report)?;
    report.count_from_first_date();
    Ok(reader_of(demand::jobs(&history, report).into_iter().map(|(_, job)| Ok(job))))
}
