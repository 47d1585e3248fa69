//! `yarnsim lockstep`

use super::{AsExpected, EngineOptions, ScenarioOptions, create_folder, print};
use crate::experiment::{self, lockstep, outside};
use crate::external::lockstep::Agreed;
use crate::external::recording;
use crate::model::error::{Error, Result};
use crate::policies::Policies;
use crate::scenario;
use clap::Args;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// Scenarios, or recordings (.jsonl.gz), which need no engine
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    engine: EngineOptions,
    /// Keep the engine's answers in this folder, a recording for each scenario
    #[arg(long, value_name = "DIR", requires = "engine")]
    record: Option<PathBuf>,
    #[command(flatten)]
    changes: ScenarioOptions,
}

/// A recording is named after its scenario, so one would replace another's.
fn refuse_namesakes(files: &[PathBuf]) -> Result<()> {
    let mut by_name = BTreeMap::new();
    for path in files.iter().filter(|path| !path.to_string_lossy().ends_with(recording::SUFFIX)) {
        if let Some(other) = by_name.insert(scenario::name(path, None), path).filter(|&other| other != path) {
            let (other, path) = (other.display(), path.display());
            return Err(Error::Input(format!("{other} and {path} would have the same recording; rename one")));
        }
    }
    Ok(())
}

pub fn execute(arguments: &Arguments, policies: &Policies) -> Result<AsExpected> {
    if let Some(folder) = &arguments.record {
        refuse_namesakes(&arguments.files)?;
        create_folder(folder)?;
    }
    crate::interrupt::catch()?;
    let mut engine = arguments.engine.spawn()?;
    let (mut compared, mut agreeing, mut with_kills) = (0, 0, 0);
    for path in &arguments.files {
        crate::interrupt::check()?;
        let name = path.display().to_string();
        let comparison = if name.ends_with(recording::SUFFIX) {
            lockstep::recorded(path, &arguments.changes.overrides(), policies)?
        } else {
            let scenario = experiment::load(path, &arguments.changes.overrides(), policies)?;
            let skip = |gap: String| print(&format!("skipped  {name}: {gap}"));
            if let Some(gap) = outside::why_not_comparable(&scenario.setup) {
                skip(gap)?;
                continue;
            }
            let no_engine = || Error::Input(format!("{name} needs an engine to compare with: add --engine COMMAND"));
            let engine = engine.as_mut().ok_or_else(no_engine)?;
            if let Some(gap) = outside::greet(engine, &scenario)? {
                skip(gap)?;
                continue;
            }
            lockstep::live(&scenario, engine, policies, arguments.record.as_deref())?
        };
        let Agreed { messages, allocations, reservations, warnings, kills } = comparison.agreed;
        compared += 1;
        with_kills += u32::from(kills > 0);
        agreeing += u32::from(comparison.difference.is_none());
        print(&match comparison.difference {
            Some(difference) => format!("DIFFERS  {name} {difference}"),
            None => format!(
                "agrees   {name}: {messages} messages, {allocations} allocations, {reservations} reservations, \
                 {warnings} warnings, {kills} kills"
            ),
        })?;
    }
    print(&format!("{agreeing} of {compared} agree from start to end; {with_kills} have kills"))?;
    Ok(compared > 0 && agreeing == compared)
}
