//! Joins shards into the folder that one sweep would have left.

use super::plan::{Plan, Shard};
use super::store::{Finished, PLAN, Saved, Store};
use crate::model::error::{Error, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MOST_NAMED: usize = 20;

pub fn merge(dirs: &[PathBuf], out: &Path, fresh: bool) -> Result<Finished> {
    let open = |dir: &PathBuf| {
        let complaint = || Error::Input(format!("{} is not the folder of a shard: it has no {PLAN}", dir.display()));
        Saved::find(dir)?.ok_or_else(complaint)
    };
    let shards = dirs.iter().map(open).collect::<Result<Vec<_>>>()?;
    let mut problems = problems(&shards);
    if !problems.is_empty() {
        if problems.len() > MOST_NAMED {
            let more = problems.split_off(MOST_NAMED).len();
            problems.push(format!("and {more} more"));
        }
        return Err(Error::Input(format!("these shards do not make one sweep:\n  {}", problems.join("\n  "))));
    }
    let is_out = |dir: &&PathBuf| dir.canonicalize().is_ok_and(|dir| out.canonicalize().is_ok_and(|out| out == dir));
    if let Some(dir) = dirs.iter().find(is_out) {
        return Err(Error::Input(format!("{} is one of the shards; choose another --out", dir.display())));
    }
    let store = Store::open(out, Plan { shard: None, ..shards[0].plan.clone() }, fresh)?;
    for shard in &shards {
        shard.plan.runs().into_iter().try_for_each(|run| store.save(run, shard.outcome(run)?))?;
    }
    store.finish()
}

fn part(saved: &Saved) -> Shard {
    saved.plan.shard.unwrap_or(Shard { index: 0, count: 1 })
}

fn problems(shards: &[Saved]) -> Vec<String> {
    let (first, mut problems, mut seen) = (&shards[0], Vec::new(), BTreeMap::new());
    let count = part(first).count;
    for shard in shards {
        let (dir, own) = (shard.dir.display(), part(shard));
        let seeds = (shard.plan.seeds != first.plan.seeds)
            .then(|| format!("it has {} seeds, not {}", shard.plan.seeds, first.plan.seeds));
        let split = (own.count != count).then(|| format!("it is shard {own}, not one of {count}"));
        if let Some(why) = first.plan.mismatch(&shard.plan).or(seeds).or(split) {
            problems.push(format!("{dir} is from another sweep than {}: {why}", first.dir.display()));
        } else if let Some(other) = seen.insert(own.index, &shard.dir) {
            problems.push(format!("{} and {dir} overlap: both are shard {own}", other.display()));
        } else {
            let runs = shard.plan.runs();
            let lacking = runs.iter().filter(|&&run| !shard.has(run)).count();
            let advice = format!("run the sweep again with --shard {own}");
            problems
                .extend((lacking > 0).then(|| format!("{dir} lacks {lacking} of its {} runs; {advice}", runs.len())));
        }
    }
    let missing = (0..count).filter(|index| !seen.contains_key(index));
    problems.extend(missing.map(|index| format!("shard {} is missing", Shard { index, count })));
    problems
}
