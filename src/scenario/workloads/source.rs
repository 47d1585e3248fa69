//! The keys that say which files a workload reads, and which of their jobs it replays when.

use super::clock::Window;
use crate::model::error::Result;
use crate::model::limits::MOST_OF_A_RESOURCE;
use crate::scenario::field::Field;
use crate::trace::job::Size;
use crate::trace::{self, Format, Shaping, Source, formats};
use std::path::Path;

pub const KEYS: [&str; 11] =
    ["path", "format", "skip_bad_rows", "machine", "from", "to", "sample", "repeat", "max_jobs", "load", "start"];

/// `folder` is the scenario's.
pub fn read(table: &Field, folder: &Path, seed: u64) -> Result<(Source, Option<&'static Format>)> {
    let mut paths = Vec::new();
    for field in table.get("path").one_or_list()? {
        paths.extend(field.path(folder)?.map(|path| trace::shards(&path)).transpose()?.into_iter().flatten());
    }
    if paths.is_empty() {
        return Err(table.get("path").missing("path = \"day.tsv\", or with --trace FILE"));
    }
    let machine = table.get("machine");
    machine.allow(&["memory", "vcores"])?;
    let (memory_mb, vcores) =
        (machine.get("memory").megabytes()?, machine.get("vcores").whole(1..=MOST_OF_A_RESOURCE)?);
    let source = Source {
        skip_bad_rows: table.get("skip_bad_rows").flag()?.unwrap_or(false),
        machine: Size { memory_mb, vcores, gpus: 0 },
        seed,
        ..Source::new(paths)
    };
    let names: Vec<(&str, &Format)> = formats::FORMATS.iter().map(|&format| (format.name, format)).collect();
    Ok((source, table.get("format").choice(&names)?))
}

pub fn shaping(table: &Field, Window { from, to, start }: Window, seed: u64) -> Result<Shaping> {
    Ok(Shaping {
        from,
        to,
        sample: table.get("sample").number(0.0..=1.0)?.unwrap_or(1.0),
        seed,
        repeat: table.get("repeat").whole(1..=1_000_000)?.unwrap_or(1),
        max_jobs: table.get("max_jobs").whole(0..=u64::MAX)?.unwrap_or(u64::MAX),
        stretch: 1.0,
        start,
    })
}
