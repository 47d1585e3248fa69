//! One run of one scenario, metered.

use super::relay::relay;
use crate::meter::{Meter, NoRecords, Records, Report};
use crate::model::engine::Engine;
use crate::model::error::Result;
use crate::model::fact::{Fact, Verdict};
use crate::model::time::Millis;
use crate::scenario::Scenario;
use crate::sim::{Mode, Simulation};
use serde_json::{Value, json};
use std::sync::Arc;

pub struct Finished {
    pub report: Report,
    pub snapshot: Option<Value>,
}

/// Where the meter runs, and writes its rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Metering {
    /// For runs that go side by side, and so have no core to spare.
    InTurn,
    OnSecondThread,
}

/// `on_app_ended` is told the simulated time whenever an application ends.
pub fn run(
    scenario: &Scenario,
    engine: &mut dyn Engine,
    mode: Mode,
    metering: Metering,
    records: &mut (dyn Records + Send),
    mut on_app_ended: impl FnMut(Millis) + Send,
) -> Result<Finished> {
    let mut meter = Meter::new(Arc::clone(&scenario.setup));
    let simulation = Simulation::new(&scenario.setup, scenario.apps()?, engine, mode);
    let mut read = |now: Millis, fact: &Fact| {
        if let Fact::AppEnded { .. } = fact {
            on_app_ended(now);
        }
        meter.observe(now, fact, records)
    };
    let ending = match metering {
        Metering::InTurn => simulation.run(&mut read),
        Metering::OnSecondThread => relay(|observer| simulation.run(observer), read),
    }?;
    Ok(Finished { report: meter.finish(ending.time, ending.verdict, records)?, snapshot: ending.snapshot })
}

/// A line for each expectation that the report breaks.
pub fn broken_expectations(scenario: &Scenario, report: &Report) -> Result<Vec<String>> {
    let summary = json!(report.summary);
    scenario.expectations.iter().filter_map(|expectation| expectation.check(&summary).transpose()).collect()
}

/// Refuses an expectation about a figure that no summary has, before time is spent on the run.
pub fn check_expectation_keys(scenario: &Scenario) -> Result<()> {
    let empty = Meter::new(Arc::clone(&scenario.setup)).finish(0, Verdict::Finished, &mut NoRecords)?;
    scenario.tolerance.check_keys(&crate::scenario::figures(&json!(empty.summary)))?;
    broken_expectations(scenario, &empty).map(drop)
}
