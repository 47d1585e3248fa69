//! What a sweep keeps as it goes: its plan, and a file for each run that has ended.

use super::plan::{Command, FORMAT_VERSION, Plan, RunId};
use crate::comparison::{Comparison, Measured, Runs};
use crate::experiment::stored;
use crate::model::error::{Error, Result};
use crate::output::SweepFolder;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub const PLAN: &str = "sweep.json";
const RUNS: &str = "runs";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// Not bad input.
    pub is_fault: bool,
}

pub type Outcome = Result<Measured, Failure>;

#[derive(Serialize, Deserialize)]
struct Record {
    format_version: u32,
    /// The digest of the plan.
    sweep: String,
    run: RunId,
    outcome: Outcome,
}

fn file_name(run: RunId) -> String {
    format!("{RUNS}/variant-{}-seed-{}.json", run.variant, run.seed)
}

/// A sweep's folder, for reading.
pub struct Saved {
    pub dir: PathBuf,
    pub plan: Plan,
    digest: String,
}

impl Saved {
    fn new(dir: &Path, plan: Plan) -> Saved {
        Saved { dir: dir.into(), digest: plan.digest(), plan }
    }

    /// `None` if no sweep has started there.
    pub fn find(dir: &Path) -> Result<Option<Saved>> {
        let path = dir.join(PLAN);
        if !path.exists() {
            return Ok(None);
        }
        let plan: Plan = stored::read(&path, "the plan of a sweep", FORMAT_VERSION)?;
        plan.check_size().map_err(|error| Error::Input(format!("{}: {error}", path.display())))?;
        Ok(Some(Saved::new(dir, plan)))
    }

    pub fn has(&self, run: RunId) -> bool {
        self.dir.join(file_name(run)).exists()
    }

    pub fn outcome(&self, run: RunId) -> Result<Outcome> {
        let path = self.dir.join(file_name(run));
        let record: Record = stored::read(&path, "the result of a run", FORMAT_VERSION)?;
        if record.sweep != self.digest || record.run != run {
            return Err(Error::Input(format!("{} is the result of another run than its name says", path.display())));
        }
        Ok(record.outcome)
    }
}

/// A sweep's folder, for writing.
pub struct Store {
    pub saved: Saved,
    folder: SweepFolder,
}

pub struct Finished {
    /// A shard has none.
    pub comparison: Option<Comparison>,
    pub runs: usize,
    /// Each with the variant and the seed, in words.
    pub failures: Vec<(String, Failure)>,
}

impl Store {
    /// Keeps the runs that the same sweep left in `dir`, unless it is to start `fresh`.
    pub fn open(dir: &Path, plan: Plan, fresh: bool) -> Result<Store> {
        let earlier = Saved::find(dir)?;
        // One comparison follows another as one run does, so that a policy which has been rebuilt is run again.
        let is_superseded = |earlier: &&Saved| {
            fresh || [plan.command, earlier.plan.command] == [Command::Compare; 2] && SweepFolder::is_finished(dir)
        };
        let superseded = earlier.as_ref().filter(is_superseded);
        let kept = earlier.as_ref().filter(|_| superseded.is_none());
        if let Some(why) = kept.and_then(|earlier| obstacle(&plan, &earlier.plan)) {
            let advice = "choose another --out, or add --fresh to discard it";
            return Err(Error::Input(format!("{} holds a different sweep: {why}; {advice}", dir.display())));
        }
        let saved = Saved::new(dir, plan);
        if let Some(run) =
            earlier.is_none().then(|| saved.plan.runs()).into_iter().flatten().find(|&run| saved.has(run))
        {
            let path = dir.join(file_name(run));
            return Err(Error::Input(format!("{} has no {PLAN} to go with it; choose another --out", path.display())));
        }
        let folder = SweepFolder::create(dir)?;
        if earlier.as_ref().is_some_and(|earlier| superseded.is_some() || earlier.plan.seeds != saved.plan.seeds) {
            folder.remove_results()?;
        }
        superseded.iter().flat_map(|earlier| earlier.plan.runs()).try_for_each(|run| folder.remove(&file_name(run)))?;
        folder.save(PLAN, format!("{:#}\n", serde_json::json!(saved.plan)).as_bytes())?;
        Ok(Store { saved, folder })
    }

    pub fn save(&self, run: RunId, outcome: Outcome) -> Result<()> {
        let record = Record { format_version: FORMAT_VERSION, sweep: self.saved.digest.clone(), run, outcome };
        self.folder.save(&file_name(run), format!("{}\n", serde_json::json!(record)).as_bytes())
    }

    /// The results come from the files alone, so they cannot depend on who made those, or when.
    pub fn finish(self) -> Result<Finished> {
        let plan = &self.saved.plan;
        let keys = plan.axes.iter().map(|axis| axis.key.clone()).collect();
        let mut runs = Runs::new(keys, (0..plan.variant_count()).map(|variant| plan.values(variant)).collect());
        let mut failures = Vec::new();
        for run in plan.runs() {
            let outcome = self.saved.outcome(run)?;
            if let Err(failure) = &outcome {
                failures.push((format!("{}, seed {}", plan.describe(run.variant), run.seed), failure.clone()));
            }
            runs.push(run.variant, run.seed, outcome.map_err(|failure| failure.message));
        }
        let is_whole = plan.shard.is_none_or(|shard| shard.count == 1);
        let comparison = is_whole.then(|| Comparison::of(&plan.name, &runs));
        self.folder.finish(&runs, comparison.as_ref(), &serde_json::json!(plan))?;
        Ok(Finished { comparison, runs: runs.rows.len(), failures })
    }
}

/// A whole sweep may gain seeds. A shard may not, since its share of the runs would change.
fn obstacle(plan: &Plan, earlier: &Plan) -> Option<String> {
    let part = |plan: &Plan| plan.shard.map_or("the whole sweep".into(), |shard| format!("shard {shard}"));
    plan.mismatch(earlier).or_else(|| {
        if plan.shard != earlier.shard {
            Some(format!("it is {}, not {}", part(earlier), part(plan)))
        } else if plan.seeds < earlier.seeds || plan.seeds > earlier.seeds && plan.shard.is_some() {
            Some(format!("it has {} seeds, not {}", earlier.seeds, plan.seeds))
        } else {
            None
        }
    })
}
