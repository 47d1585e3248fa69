//! Joins shards into the folder that one sweep would have left.

use super::plan::{Shard, SweepPlan};
use super::saved::{PLAN, Saved};
use super::store::{FinishedSweep, SUCCESSOR, Store, has_successor};
use crate::model::error::{Error, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MAX_NAMED: usize = 20;

/// With `is_partial`, shards and runs may be missing.
pub fn merge(dirs: &[PathBuf], out: &Path, fresh: bool, is_partial: bool) -> Result<FinishedSweep> {
    let open = |dir: &PathBuf| {
        let complaint = || Error::Input(format!("{} is not the folder of a shard: it has no {PLAN}", dir.display()));
        Saved::find(dir)?.ok_or_else(complaint)
    };
    let shards = dirs.iter().map(open).collect::<Result<Vec<_>>>()?;
    let problems = first_few(problems(&shards, is_partial), MAX_NAMED);
    if !problems.is_empty() {
        return Err(Error::Input(format!("these shards do not make one sweep:\n  {}", problems.join("\n  "))));
    }
    let is_out = |dir: &&PathBuf| dir.canonicalize().is_ok_and(|dir| out.canonicalize().is_ok_and(|out| out == dir));
    if let Some(dir) = dirs.iter().find(is_out) {
        return Err(Error::Input(format!("{} is one of the shards; choose another --out", dir.display())));
    }
    let store = Store::open(out, SweepPlan { shard: None, ..shards[0].plan.clone() }, fresh)?;
    let mut ended = Vec::new();
    for shard in &shards {
        for run in shard.ended_runs() {
            let record = shard.record(run)?;
            store.save(run, record.executable, record.outcome)?;
            ended.push(run);
        }
    }
    ended.sort_by_key(|run| (run.variant, run.seed));
    store.finish(&ended)
}

/// At most so many lines, and then one that counts the rest.
pub fn first_few(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        let more = lines.split_off(most).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

fn problems(shards: &[Saved], is_partial: bool) -> Vec<String> {
    let (first, mut problems, mut seen) = (&shards[0], Vec::new(), BTreeMap::new());
    let count = first.plan.part().count;
    for shard in shards {
        let (dir, own) = (shard.dir.display(), shard.plan.part());
        let seeds = (shard.plan.seeds != first.plan.seeds)
            .then(|| format!("it has {} seeds, not {}", shard.plan.seeds, first.plan.seeds));
        let split = (own.count != count).then(|| format!("it is shard {own}, not one of {count}"));
        if let Some(why) = first.plan.mismatch(&shard.plan).or(seeds).or(split) {
            problems.push(format!("{dir} is from another sweep than {}: {why}", first.dir.display()));
        } else if let Some(other) = seen.insert(own.index, &shard.dir) {
            problems.push(format!("{} and {dir} overlap: both are shard {own}", other.display()));
        } else if !is_partial {
            let (all, advice) = (shard.plan.runs().len(), format!("run the sweep again with --shard {own}"));
            let lacking = all - shard.ended_runs().len();
            if lacking > 0 {
                problems.push(format!("{dir} lacks {lacking} of its {all} runs; {advice}, or add --partial"));
            } else if count > 1 && has_successor(&shard.dir) {
                // The shard's finished runs may be of an older policy than those of the other shards.
                problems.push(format!("{dir} is being made again, in {SUCCESSOR}; {advice}"));
            }
        }
    }
    let missing = (0..count).filter(|index| !is_partial && !seen.contains_key(index));
    problems.extend(missing.map(|index| format!("shard {} is missing", Shard { index, count })));
    problems
}
