//! Samples the reasons for waits during an ordinary run, for its report.
//!
//! The `sampler` questions the scheduler on the simulation's thread. The `keeper` sits on the meter's thread, which alone
//! knows slowdowns and starvation, and keeps what concerns the worst cases. `words` puts that into sentences at the end.

mod allowance;
mod keeper;
mod sampler;
mod story;
mod words;

use super::tap;
use super::world::World;
use crate::experiment::relay::relay;
use crate::experiment::{self, run};
use crate::meter::{Meter, NoRecords, Records, Report};
use crate::model::error::Result;
use crate::model::fact::Fact;
use crate::model::time::Millis;
use crate::policies::Policies;
use crate::rm::diagnostics::Noting;
use crate::scenario::Scenario;
use crate::sim::{Mode, Observer};
use keeper::Keeper;
use sampler::Sampler;
use serde_json::Value;
use std::sync::{Arc, mpsc};

/// As [`run::run_on_two_threads`] with the built-in engine, and the report has its reasons.
pub fn run_with_reasons(
    scenario: &Scenario,
    policies: &Policies,
    mode: Mode,
    records: &mut (dyn Records + Send),
    mut on_app_ended: impl FnMut(Millis) + Send,
) -> Result<(Report, Option<Value>)> {
    // A look can see a counter or a cached limit that skipping brings up to date only later. The report has to be the
    // same without skipping, so its reasons then come from a second run that skips.
    if mode.every_heartbeat {
        let (mut report, snapshot) = {
            let engine = &mut experiment::built_in_engine(&scenario.setup, policies)?;
            run::run_on_two_threads(scenario, policies, engine, mode, records, on_app_ended)?
        };
        report.reasons = run_with_reasons(scenario, policies, Mode::default(), &mut NoRecords, ignore_end)?.0.reasons;
        return Ok((report, snapshot));
    }
    let mut manager = experiment::built_in_engine(&scenario.setup, policies)?;
    manager.start_notes(Noting::ForSamples);
    let mut world = World::new(&scenario.setup, manager);
    let deciders = experiment::deciders(&scenario.setup, policies)?;
    let (sender, samples) = mpsc::channel();
    let (mut meter, mut keeper) = (Meter::new(Arc::clone(&scenario.setup)), Keeper::new(scenario, records, samples));

    let simulate = |observer: &mut Observer| {
        let mut sampler = Sampler::new(observer, sender);
        let ending = tap::simulate(scenario, (&mut world, deciders), mode, &mut sampler)?;
        Ok((ending, sampler.finish(&world)))
    };
    let read = |now: Millis, fact: &Fact| {
        if let Fact::AppEnded { .. } = fact {
            on_app_ended(now);
        }
        meter.observe(now, fact, &mut keeper)?;
        keeper.catch_up(now, &meter);
        Ok(())
    };
    let (ending, warnings) = relay(simulate, read)?;
    keeper.take_last_holds();
    let mut report = run::report(scenario, meter, &ending, &mut keeper)?;
    report.reasons = Some(words::reasons(keeper.into_kept(), warnings, &report.summary, &world, scenario));
    Ok((report, ending.snapshot))
}

fn ignore_end(_: Millis) {}
