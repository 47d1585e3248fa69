//! Runs scenarios against their `[expect]` and a baseline. Whatever cannot be checked is a failure.

mod baseline;
mod find;
mod judge;
pub mod junit;
pub mod markdown;

pub use baseline::Baseline;
pub use find::{Case, find, has_scenario_ending};
pub use judge::Finding;

use super::{built_in_engine, run, without_panic};
use crate::interrupt;
use crate::model::error::{Error, Result};
use crate::rm::preemption::policies::Policies;
use crate::scenario::{self, Figures, Overrides};
use crate::sim::Mode;
use judge::Rejections;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::PathBuf;

pub struct Checker<'a> {
    /// Each case brings its own variant.
    pub overrides: Overrides,
    pub policies: &'a Policies,
    pub audit: bool,
    pub baseline: Option<&'a Baseline>,
    /// The figures are to become the baseline, not to be compared with it.
    pub is_updating: bool,
    /// The command that repeats a case.
    pub repeat: &'a (dyn Fn(&Case) -> String + Sync),
}

/// A case that ran to its end.
#[derive(Default)]
pub struct Judged {
    pub expectations: usize,
    /// How many figures were compared with the baseline.
    pub compared: usize,
    pub findings: Vec<Finding>,
    /// What a baseline keeps of the run.
    figures: Figures,
}

pub struct Checked {
    pub case: Case,
    pub result: Result<Judged>,
    /// `None` if there is nothing to run.
    pub repeat: Option<String>,
    pub warnings: Vec<String>,
    /// The other files that the scenario reads.
    inputs: Vec<PathBuf>,
}

impl Checked {
    fn without_run(case: Case, result: Result<Judged>) -> Checked {
        Checked { case, result, repeat: None, warnings: Vec::new(), inputs: Vec::new() }
    }

    pub fn has_passed(&self) -> bool {
        self.result.as_ref().is_ok_and(|judged| judged.findings.is_empty())
    }

    /// What is wrong, one thing each.
    pub fn problems(&self) -> Vec<String> {
        match &self.result {
            Ok(judged) => judged.findings.iter().map(Finding::to_string).collect(),
            Err(error) => vec![error.to_string()],
        }
    }
}

impl Judged {
    /// What it was held to.
    pub fn extent(&self) -> String {
        let expectations = count(self.expectations, "expectation");
        match self.compared {
            0 => expectations,
            compared => format!("{expectations}, {}", count(compared, "baseline figure")),
        }
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
}

impl Tally {
    pub fn of(checked: &[Checked]) -> Tally {
        let passed = checked.iter().filter(|checked| checked.has_passed()).count();
        let errors = checked.iter().filter(|checked| checked.result.is_err()).count();
        Tally { passed, failed: checked.len() - passed - errors, errors }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        if self.errors > 0 { write!(f, ", {} could not be checked", self.errors) } else { Ok(()) }
    }
}

impl Checker<'_> {
    /// On the current thread pool, with results in the order of the cases. Those that Ctrl-C cuts short are left out.
    pub fn check_all(&self, cases: Vec<(Case, Result<()>)>, on_done: impl Fn() + Sync) -> Vec<Checked> {
        let check = |(case, found): (Case, Result<()>)| {
            interrupt::check().ok()?;
            let checked = match found {
                Ok(()) => self.check(case),
                Err(error) => Checked::without_run(case, Err(error)),
            };
            on_done();
            Some(checked).filter(|checked| checked.result.is_ok() || !interrupt::is_requested())
        };
        let mut all: Vec<Checked> = cases.into_par_iter().with_max_len(1).filter_map(check).collect();
        // A trace or a workload model may lie beside the scenario that reads it.
        let inputs: BTreeSet<PathBuf> =
            all.iter_mut().flat_map(|checked| std::mem::take(&mut checked.inputs)).collect();
        let is_input =
            |case: &Case| case.is_from_folder && case.path.canonicalize().is_ok_and(|path| inputs.contains(&path));
        all.retain(|checked| checked.result.is_ok() || !is_input(&checked.case));
        all
    }

    fn check(&self, case: Case) -> Checked {
        let (mut warnings, mut inputs) = (Vec::new(), Vec::new());
        let result = without_panic(|| {
            let overrides = Overrides { variant: case.variant.clone(), ..self.overrides.clone() };
            let mut scenario = super::load(&case.path, &overrides, self.policies)?;
            warnings = std::mem::take(&mut scenario.warnings);
            inputs.extend(scenario.inputs[1..].iter().filter_map(|input| input.path.canonicalize().ok()));
            self.run(&case, &scenario)
        });
        Checked { repeat: Some((self.repeat)(&case)), case, result, warnings, inputs }
    }

    fn run(&self, case: &Case, scenario: &scenario::Scenario) -> Result<Judged> {
        let nothing_to_check = |advice: &str| Error::Input(format!("{case}: there is nothing to check; {advice}"));
        let expectations = scenario.expectations.len();
        if expectations == 0 && self.baseline.is_none() {
            let section = if case.variant.is_some() { "give the variant an `expect`" } else { "add [expect]" };
            return Err(nothing_to_check(&format!("{section}, or use --baseline")));
        }
        run::check_expectation_keys(scenario)?;
        let mut engine = built_in_engine(&scenario.setup, self.policies)?;
        let (mode, mut rejections) = (Mode { audit: self.audit, ..Mode::default() }, Rejections::default());
        let report = run::run(scenario, &mut engine, mode, run::Metering::InTurn, &mut rejections, |_| {})?.report;

        let all = scenario::figures(&serde_json::json!(report.summary));
        let findings = judge::against_expectations(scenario, &all, &rejections)?;
        let figures = baseline::kept(&all, &scenario.tolerance);
        if expectations == 0 && figures.is_empty() {
            return Err(nothing_to_check("[tolerance] allows any value of every figure"));
        }
        let mut judged = Judged { expectations, compared: 0, findings, figures };
        if let Some(baseline) = self.baseline.filter(|_| !self.is_updating) {
            baseline.compare(case, &all, &scenario.tolerance, &mut judged);
        }
        Ok(judged)
    }
}
