//! Variants times seeds, on many threads. `compare` is a sweep with one axis.

pub mod axis;
mod merge;
mod plan;
mod store;
mod work;

pub use axis::Axis;
pub use merge::merge;
pub use plan::{Command, Shard};
pub use store::{Finished, PLAN, Store};

use super::manifest::{InputFile, input_files};
use super::run;
use crate::comparison::{Measured, count_slowdowns};
use crate::interrupt;
use crate::meter::NoRecords;
use crate::model::error::{Error, Result};
use crate::rm::preemption::policies::Policies;
use crate::scenario::{self, Overrides, Scenario};
use crate::sim::Mode;
use indexmap::{IndexMap, IndexSet};
use plan::{Plan, RunId};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::Path;
use store::{Failure, Outcome};

pub struct Request<'a> {
    pub command: Command,
    pub scenario: &'a Path,
    pub overrides: Overrides,
    pub axes: Vec<Axis>,
    pub seeds: u64,
    pub shard: Option<Shard>,
    pub policies: &'a Policies,
}

/// A sweep whose variants are known to load.
pub struct Sweep<'a> {
    request: Request<'a>,
    pub plan: Plan,
    pub warnings: IndexSet<String>,
    /// The hash that each file had then.
    hashes: IndexMap<String, String>,
}

impl Request<'_> {
    fn check(&self) -> Result<()> {
        for (index, axis) in self.axes.iter().enumerate() {
            if self.axes[..index].iter().any(|earlier| earlier.subject() == axis.subject()) {
                return Err(Error::Input(format!("`{}` is varied twice; give all its values in one list", axis.key)));
            }
            if let Some(option) = axis.rival(&self.overrides) {
                return Err(Error::Input(format!("`{}` is varied, so remove {option}", axis.key)));
            }
        }
        if self.scenario.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            let path = self.scenario.display();
            return Err(Error::Input(format!(
                "{path} is read for every run, so it cannot be a pipe; save it as a file"
            )));
        }
        Ok(())
    }

    fn options(&self) -> Vec<String> {
        let Overrides { policy, variant, sets, skip_bad_rows, .. } = &self.overrides;
        let named = [("--policy", policy.as_slice()), ("--variant", variant.as_slice()), ("--set", sets)];
        let named =
            named.into_iter().flat_map(|(option, values)| values.iter().map(move |one| format!("{option} {one}")));
        named.chain(skip_bad_rows.then(|| "--skip-bad-rows".into())).collect()
    }
}

impl<'a> Sweep<'a> {
    /// Loads the variants, on the current thread pool, so that a mistake in any is found before a run starts.
    pub fn prepare(request: Request<'a>) -> Result<Sweep<'a>> {
        request.check()?;
        let plan = Plan {
            format_version: plan::FORMAT_VERSION,
            yarnsim_version: env!("CARGO_PKG_VERSION").into(),
            command: request.command,
            name: scenario::name(request.scenario, request.overrides.variant.as_deref()),
            axes: request.axes.clone(),
            options: request.options(),
            inputs: Vec::new(),
            first_seed: 0,
            seeds: request.seeds,
            shard: request.shard,
        };
        plan.check_size()?;
        let mut sweep = Sweep { request, plan, warnings: IndexSet::new(), hashes: IndexMap::new() };

        // Between them these have every value of every axis, and so every input. A shard need not load all the rest.
        let is_probe = |variant| sweep.plan.choices(variant).iter().filter(|&&choice| choice > 0).count() <= 1;
        let probes: BTreeSet<usize> = (0..sweep.plan.variant_count()).filter(|&variant| is_probe(variant)).collect();
        let variants: BTreeSet<usize> = sweep.plan.runs().iter().map(|run| run.variant).chain(probes.clone()).collect();
        let variants = Vec::from_iter(variants);
        let mut inputs = IndexSet::new();
        for batch in variants.chunks(rayon::current_num_threads() * 4) {
            let tried: Vec<_> = batch.par_iter().map(|&variant| sweep.try_out(variant)).collect();
            for (variant, tried) in batch.iter().zip(tried) {
                let (seed, files, warnings) = tried?;
                if *variant == 0 {
                    sweep.plan.first_seed = seed;
                }
                sweep.warnings.extend(warnings);
                sweep.hashes.extend(files.iter().map(|file| (file.path.clone(), file.sha256.clone())));
                inputs.extend(files.into_iter().filter(|_| probes.contains(variant)));
            }
        }
        sweep.plan.inputs = inputs.into_iter().collect();
        sweep.plan.check_size()?;
        Ok(sweep)
    }

    /// The variant's seed, inputs and warnings.
    fn try_out(&self, variant: usize) -> Result<(u64, Vec<InputFile>, Vec<String>)> {
        let blamed = |error: Error| Error::Input(format!("with {}: {error}", self.plan.describe(variant)));
        let scenario = self.load(variant, self.request.overrides.seed).map_err(blamed)?;
        super::check_policy(&scenario.setup, self.request.policies).map_err(blamed)?;
        Ok((scenario.setup.seed, input_files(&scenario), scenario.warnings))
    }

    fn load(&self, variant: usize, seed: Option<u64>) -> Result<Scenario> {
        let mut overrides = Overrides { seed, ..self.request.overrides.clone() };
        self.plan.settings(variant).for_each(|(axis, value)| axis.apply(value, &mut overrides));
        let policies = self.request.policies;
        // The parameters are meant for those of the compared policies that take any.
        let mut compared =
            self.plan.axes.iter().filter(|axis| axis.subject() == axis::POLICY).flat_map(|axis| &axis.values);
        if overrides.policy.as_ref().is_some_and(|own| !policies.takes_settings(own))
            && compared.any(|other| policies.takes_settings(&axis::unquoted(other)))
        {
            overrides.sets.push("preemption.params={}".into());
        }
        super::load(self.request.scenario, &overrides, policies)
    }

    /// The runs that have no result in the store yet, or have failed. `on_damage` is told of a file that is unfit.
    pub fn remaining(&self, store: &Store, on_damage: impl Fn(Error)) -> Vec<RunId> {
        let is_done = |run| store.saved.has(run) && matches!(store.saved.outcome(run).map_err(&on_damage), Ok(Ok(_)));
        self.plan.runs().into_iter().filter(|&run| !is_done(run)).collect()
    }

    /// Makes the runs on the current thread pool, and saves each as it ends. Only Ctrl-C or a failure to save stops it.
    pub fn run(&self, runs: &[RunId], store: &Store, on_saved: impl Fn() + Sync) -> Result<()> {
        runs.iter().par_bridge().try_for_each(|&run| {
            interrupt::check()?;
            let outcome = self.outcome(run);
            if outcome.is_err() {
                interrupt::check()?;
            }
            store.save(run, outcome).map(|()| on_saved())
        })
    }

    fn outcome(&self, run: RunId) -> Outcome {
        let measured = super::without_panic(|| self.measure(run));
        measured.map_err(|error| Failure { message: error.to_string(), is_fault: !matches!(error, Error::Input(_)) })
    }

    fn measure(&self, RunId { variant, seed }: RunId) -> Result<Measured> {
        let scenario = self.load(variant, Some(seed))?;
        if let Some(file) = input_files(&scenario).iter().find(|file| self.hashes.get(&file.path) != Some(&file.sha256))
        {
            return Err(Error::Input(format!("{} has changed since the sweep started", file.path)));
        }
        let (work, drawn) = work::survey(&scenario)?;
        let mut engine = super::built_in_engine(&scenario.setup, self.request.policies)?;
        let report =
            run::run(&scenario, &mut engine, Mode::default(), run::Metering::InTurn, &mut NoRecords, |_| {})?.report;
        Ok(Measured {
            summary: scenario::figures(&serde_json::json!(report.summary)),
            slowdowns: count_slowdowns(&report.slowdowns),
            work,
            drawn,
        })
    }
}
