//! Reads what a sweep has kept: its plan, and a file for each run that has ended.

use super::plan::{FORMAT_VERSION, RunId, SweepPlan};
use crate::comparison::{Comparison, Measured, Runs};
use crate::experiment::stored;
use crate::model::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub const PLAN: &str = "sweep.json";
const RUNS: &str = "runs";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// The cause was a fault, and not bad input.
    pub is_fault: bool,
}

pub type RunResult = Result<Measured, Failure>;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub format_version: u32,
    /// The digest of the plan.
    pub sweep: String,
    /// The hash of the executable that made the run, and so of the policies that are compiled into it.
    pub executable: Option<String>,
    pub run: RunId,
    pub outcome: RunResult,
}

pub fn file_name(run: RunId) -> String {
    format!("{RUNS}/variant-{}-seed-{}.json", run.variant, run.seed)
}

/// Whether the file is a sweep's plan, or the result of one of its runs.
pub fn is_stored(file: &Path) -> bool {
    let is_in_runs =
        || Path::new(".").join(file).with_file_name("").canonicalize().is_ok_and(|dir| dir.ends_with(RUNS));
    file.ends_with(PLAN) && read_plan(file).is_ok() || is_in_runs() && read_record(file).is_ok()
}

fn read_plan(path: &Path) -> Result<SweepPlan> {
    stored::read(path, "the plan of a sweep", FORMAT_VERSION)
}

fn read_record(path: &Path) -> Result<Record> {
    stored::read(path, "the result of a run", FORMAT_VERSION)
}

/// A sweep's folder, for reading.
pub struct Saved {
    pub dir: PathBuf,
    pub plan: SweepPlan,
    pub digest: String,
}

impl Saved {
    pub fn new(dir: &Path, plan: SweepPlan) -> Saved {
        Saved { dir: dir.into(), digest: plan.digest(), plan }
    }

    /// `None` if no sweep has started there.
    pub fn find(dir: &Path) -> Result<Option<Saved>> {
        let path = dir.join(PLAN);
        if !path.exists() {
            return Ok(None);
        }
        let plan = read_plan(&path)?;
        plan.check_size().map_err(|error| crate::input::error_in(&path, error))?;
        Ok(Some(Saved::new(dir, plan)))
    }

    pub fn has(&self, run: RunId) -> bool {
        self.dir.join(file_name(run)).exists()
    }

    /// The plan's runs that have ended.
    pub fn ended_runs(&self) -> Vec<RunId> {
        self.plan.runs().into_iter().filter(|&run| self.has(run)).collect()
    }

    pub fn record(&self, run: RunId) -> Result<Record> {
        let path = self.dir.join(file_name(run));
        let record = read_record(&path)?;
        if record.sweep != self.digest || record.run != run {
            return Err(Error::Input(format!("{} is the result of another run than its name says", path.display())));
        }
        Ok(record)
    }
}

/// What a sweep's runs came to.
pub struct Results {
    pub runs: Runs,
    /// `None` unless the runs are all those of a sweep.
    pub comparison: Option<Comparison>,
    /// Each with the variant and the seed, in words.
    pub failures: Vec<(String, Failure)>,
}

impl Results {
    /// The results come from the files alone, so they cannot depend on who made those, or when.
    pub fn read(plan: &SweepPlan, ended: &[RunId], record: impl Fn(RunId) -> Result<Record>) -> Result<Results> {
        let keys = plan.axes.iter().map(|axis| axis.key.clone()).collect();
        let mut runs = Runs::new(keys, (0..plan.variant_count()).map(|variant| plan.values(variant)).collect());
        let mut failures = Vec::new();
        for &run in ended {
            let outcome = record(run)?.outcome;
            if let Err(failure) = &outcome {
                failures.push((format!("{}, seed {}", plan.describe(run.variant), run.seed), failure.clone()));
            }
            runs.push(run.variant, run.seed, outcome.map_err(|failure| failure.message));
        }
        let is_whole = plan.part().count == 1 && ended.len() == plan.runs().len();
        let comparison = is_whole.then(|| Comparison::of(&plan.name, &runs));
        Ok(Results { runs, comparison, failures })
    }
}
