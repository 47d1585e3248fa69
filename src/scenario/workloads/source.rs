//! Opens the files that a workload names.

use crate::input;
use crate::model::error::Result;
use crate::model::settings::Setup;
use crate::scenario::Input;
use crate::scenario::field::Field;
use crate::scenario::keys::{Keys, MACHINE, WORKLOAD};
use crate::trace::job::Size;
use crate::trace::{self, Reading, Source, Trace, copies};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A workload's table, with the trace that it names.
pub struct Opened<'a> {
    pub table: Field<'a>,
    pub trace: Arc<Trace>,
    pub inputs: Vec<Input>,
}

impl<'a> Opened<'a> {
    /// `folder` is the scenario's.
    pub fn new(table: Field<'a>, folder: &Path, setup: &Setup) -> Result<Opened<'a>> {
        WORKLOAD.allow(&table)?;
        let kind = table.get("kind");
        if kind.is_word("service") || kind.is_word("elastic") {
            return Err(kind.error("a trace's jobs are work to be done; choose mapreduce, batch or spark"));
        }
        let mut paths = Vec::new();
        for field in table.get("path").one_or_list()? {
            paths.extend(trace::shards(&field.path(folder)?.unwrap_or_default())?);
        }
        if paths.is_empty() {
            return Err(table.get("path").missing("path = \"day.tsv\", or with --trace FILE"));
        }
        let machine = WORKLOAD.machine.open(&table)?;
        let machine =
            Size { memory_mb: MACHINE.memory.given(&machine)?, vcores: MACHINE.vcores.given(&machine)?, gpus: 0 };
        let (skip_bad_rows, format) = (WORKLOAD.skip_bad_rows.read(&table)?, WORKLOAD.format.given(&table)?);
        let input = |path: &PathBuf| Ok(Input { path: path.clone(), sha256: input::sha256(path)? });
        let inputs = paths.iter().map(input).collect::<Result<_>>()?;
        let source = Source { skip_bad_rows, machine, seed: setup.seed, ..Source::new(paths) };
        Ok(Opened { trace: Trace::scan_or_recall(source, format)?, table, inputs })
    }
}

/// A trace may be replayed twice on purpose, but then something tells the two workloads apart.
pub fn refuse_a_copy(workloads: &[Opened]) -> Result<()> {
    let settings = |table: &Field| -> Result<Vec<_>> {
        let entries = table.dotted_entries()?.into_iter().filter(|(key, _)| key != "path");
        entries.map(|(key, field)| Ok((key, field.json()?))).collect()
    };
    let recorded = (0..workloads.len()).filter(|&index| workloads[index].trace.format.reading != Reading::Generated);
    // The cheap tests come first, so that a trace is seldom read again.
    let alike = with_a_twin(recorded, |index| Ok(workloads[index].trace.job_count))?;
    let outline = |index: usize| Ok((workloads[index].trace.job_count, settings(&workloads[index].table)?));
    let mut originals = FxHashMap::default();
    for later in with_a_twin(alike, outline)? {
        let Opened { table, trace, .. } = &workloads[later];
        if let Some(earlier) = originals.insert((outline(later)?, copies::digests(&trace.source.paths)?), later) {
            let fault = format!("workload {earlier} has the same trace and settings, so every job would run twice");
            let advice = "remove one, or add `start = 0` to one if that is meant";
            return Err(table.get("path").error(format!("{fault}; {advice}")));
        }
    }
    Ok(())
}

/// The indices whose key another has too.
fn with_a_twin<K: Hash + Eq>(
    indices: impl IntoIterator<Item = usize>,
    key: impl Fn(usize) -> Result<K>,
) -> Result<Vec<usize>> {
    let keyed = indices.into_iter().map(|index| Ok((index, key(index)?))).collect::<Result<Vec<_>>>()?;
    let counts = keyed.iter().counts_by(|(_, key)| key);
    Ok(keyed.iter().filter(|(_, key)| counts[key] > 1).map(|(index, _)| *index).collect())
}
