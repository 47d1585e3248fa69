//! One run of one scenario, metered.

use super::relay::relay;
use crate::escape::without_folders;
use crate::meter::{Meter, NoRecords, Origins, Records, Report};
use crate::model::engine::Engine;
use crate::model::error::Result;
use crate::model::fact::{Fact, Verdict};
use crate::model::time::Millis;
use crate::policies::Policies;
use crate::scenario::{Expectation, Figures, Input, Scenario, figures, spell_figure};
use crate::sim::{Ending, Mode, Simulation};
use serde_json::{Value, json};
use std::sync::Arc;

/// Runs and meters on this thread, for runs that go side by side and so have no core to spare.
pub fn run(scenario: &Scenario, policies: &Policies, mode: Mode, records: &mut dyn Records) -> Result<Report> {
    run_watched(scenario, policies, mode, records, |_, _| Ok(()))
}

/// The same, and `watch` sees the meter after each batch of facts. An error from `watch` ends the run.
pub fn run_watched(
    scenario: &Scenario,
    policies: &Policies,
    mode: Mode,
    records: &mut dyn Records,
    mut watch: impl FnMut(&Meter, &[Fact]) -> Result<()>,
) -> Result<Report> {
    let mut engine = super::built_in_engine(&scenario.setup, policies)?;
    let mut meter = Meter::new(Arc::clone(&scenario.setup));
    let deciders = super::deciders(&scenario.setup, policies)?;
    let simulation = Simulation::new(&scenario.setup, scenario.apps()?, &mut engine, deciders, mode);
    let ending = simulation.run(&mut |now, facts| {
        facts.iter().try_for_each(|fact| meter.observe(now, fact, records))?;
        watch(&meter, facts)
    })?;
    report(scenario, meter, &ending, records)
}

/// Runs on this thread, and meters on a second. `on_app_ended` is told the simulated time whenever an application ends.
/// Returns the report, and the snapshot if one was taken.
pub fn run_on_two_threads(
    scenario: &Scenario,
    policies: &Policies,
    engine: &mut dyn Engine,
    mode: Mode,
    records: &mut (dyn Records + Send),
    mut on_app_ended: impl FnMut(Millis) + Send,
) -> Result<(Report, Option<Value>)> {
    let mut meter = Meter::new(Arc::clone(&scenario.setup));
    let deciders = super::deciders(&scenario.setup, policies)?;
    let simulation = Simulation::new(&scenario.setup, scenario.apps()?, engine, deciders, mode);
    let read = |now: Millis, fact: &Fact| {
        if let Fact::AppEnded { .. } = fact {
            on_app_ended(now);
        }
        meter.observe(now, fact, records)
    };
    let ending = relay(|observer| simulation.run(observer), read)?;
    Ok((report(scenario, meter, &ending, records)?, ending.snapshot))
}

pub fn report(scenario: &Scenario, meter: Meter, ending: &Ending, records: &mut dyn Records) -> Result<Report> {
    let mut report = meter.finish(ending.time, ending.verdict, records)?;
    report.warnings = warnings_to_publish(scenario);
    report.work = ending.work;
    report.origins = origins(scenario);
    Ok(report)
}

pub fn origins(scenario: &Scenario) -> Origins {
    let mut origins = Origins { stated: scenario.app_count, ..Origins::default() };
    for (totals, is_recorded) in scenario.workload_totals() {
        origins.stated -= totals.jobs;
        origins.from_bytes += totals.jobs_from_bytes;
        origins.from_totals += totals.jobs_from_totals;
        let with_times = if is_recorded { &mut origins.recorded } else { &mut origins.modelled };
        *with_times += totals.jobs - totals.jobs_from_bytes - totals.jobs_from_totals;
    }
    origins
}

/// Results are sent to others, and are the same from any folder, so in them a file goes by its name alone.
pub fn warnings_to_publish(scenario: &Scenario) -> Vec<String> {
    let shorten = |warning: &String| {
        let mut text = without_folders(warning);
        for Input { path, .. } in &scenario.inputs {
            if let Some(name) = path.file_name() {
                text = text.replace(&*path.to_string_lossy(), &name.to_string_lossy());
            }
        }
        text
    };
    scenario.warnings.iter().map(shorten).collect()
}

/// A figure that is not as it was expected to be.
#[derive(derive_more::Display)]
#[display("{source}: {figure} is {actual}, expected {expected}")]
pub struct Mismatch {
    /// The line, the baseline or the rule that says what was expected.
    pub source: String,
    pub figure: String,
    /// The figure's value, or why it has none.
    pub actual: String,
    pub expected: String,
}

/// The expectations that the run broke, or that had nothing to measure.
pub fn unmet_expectations(scenario: &Scenario, report: &Report) -> Result<Vec<Mismatch>> {
    if scenario.expectations.is_empty() {
        return Ok(Vec::new());
    }
    let figures = figures(&json!(report.summary));
    let mut unmet = Vec::new();
    for expectation in &scenario.expectations {
        let key = expectation.full_key(&figures)?;
        let lack = report.why_unmeasured(&key, expectation.asks_for_zero()).filter(|_| !expectation.asks_for("null"));
        let actual = match (expectation.broken_by(&figures)?, lack) {
            (_, Some(lack)) => format!("unmeasured (nothing to measure: {lack})"),
            (Some(Value::Null), None) => "null (nothing to measure)".into(),
            (Some(figure), None) => spell_figure(figure),
            (None, None) => match hidden_wait(expectation, &key, &figures, report)? {
                Some(wait) => format!(
                    "unmeasured (requests that are larger than their queue's guarantee waited {wait} s, which is no \
                     episode of starvation; expect `wait_max_s` or `job_time_max_s`)"
                ),
                None => continue,
            },
        };
        let Expectation { origin, key, written, .. } = expectation;
        unmet.push(Mismatch { source: origin.to_string(), figure: key.clone(), actual, expected: written.clone() });
    }
    Ok(unmet)
}

/// A wait that the figure leaves out, and that would break the expectation if the figure counted it.
fn hidden_wait(expectation: &Expectation, key: &str, figures: &Figures, report: &Report) -> Result<Option<f64>> {
    let is_longer = |wait: &f64| figures[key].as_f64().is_some_and(|figure| *wait > figure);
    let Some(wait) = report.wait_left_out(key).filter(is_longer) else { return Ok(None) };
    let with_wait = Figures::from([(key.into(), json!(wait))]);
    Ok((!expectation.asks_for_zero() && expectation.broken_by(&with_wait)?.is_some()).then_some(wait))
}

/// A line for each expectation that is not met.
pub fn broken_expectations(scenario: &Scenario, report: &Report) -> Result<Vec<String>> {
    Ok(unmet_expectations(scenario, report)?.iter().map(Mismatch::to_string).collect())
}

/// Refuses an expectation about a figure that no summary has, before time is spent on the run.
pub fn check_expectation_keys(scenario: &Scenario) -> Result<()> {
    if scenario.expectations.is_empty() && !scenario.tolerance.has_rules() {
        return Ok(());
    }
    let empty = empty_report(scenario)?;
    scenario.tolerance.check_keys(&figures(&json!(empty.summary)))?;
    unmet_expectations(scenario, &empty)?;
    Ok(())
}

/// The report of a run in which nothing happened, which has every figure that the scenario's runs will have.
pub fn empty_report(scenario: &Scenario) -> Result<Report> {
    Meter::new(Arc::clone(&scenario.setup)).finish(0, Verdict::Finished, &mut NoRecords)
}
