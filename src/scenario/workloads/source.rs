//! The keys that say which files a workload reads, and which of their jobs it replays when.

use super::clock::Window;
use crate::model::error::Result;
use crate::scenario::field::Field;
use crate::scenario::keys::{MACHINE, WORKLOAD};
use crate::trace::job::Size;
use crate::trace::{self, Format, Shaping, Source};
use std::path::Path;

/// `folder` is the scenario's.
pub fn read(table: &Field, folder: &Path, seed: u64) -> Result<(Source, Option<&'static Format>)> {
    let mut paths = Vec::new();
    for field in table.get("path").one_or_list()? {
        paths.extend(field.path(folder)?.map(|path| trace::shards(&path)).transpose()?.into_iter().flatten());
    }
    if paths.is_empty() {
        return Err(table.get("path").missing("path = \"day.tsv\", or with --trace FILE"));
    }
    let machine = WORKLOAD.machine.open(table)?;
    let (memory_mb, vcores) = (MACHINE.memory.given(&machine)?, MACHINE.vcores.given(&machine)?);
    let source = Source {
        skip_bad_rows: WORKLOAD.skip_bad_rows.read(table)?,
        machine: Size { memory_mb, vcores, gpus: 0 },
        seed,
        ..Source::new(paths)
    };
    Ok((source, WORKLOAD.format.given(table)?))
}

pub fn shaping(table: &Field, Window { from, to, start }: Window, seed: u64) -> Result<Shaping> {
    Ok(Shaping {
        from,
        to,
        sample: WORKLOAD.sample.read(table)?,
        seed,
        repeat: WORKLOAD.repeat.read(table)?,
        max_jobs: WORKLOAD.max_jobs.read(table)?,
        stretch: 1.0,
        start,
    })
}
