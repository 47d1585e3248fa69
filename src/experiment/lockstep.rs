//! One scenario or recording, compared between the built-in engine and another.

use super::{built_in_engine, migration};
use crate::external::ExternalEngine;
use crate::external::lockstep::{Comparison, Lockstep};
use crate::external::recording::{self, Recorder};
use crate::input::error_in;
use crate::model::error::{Error, Result};
use crate::model::protocol::{Answer, Message};
use crate::model::script::ScriptedEvent;
use crate::output::whole_file;
use crate::policies::Policies;
use crate::scenario::{Overrides, Scenario};
use crate::sim::{Mode, Simulation};
use std::path::Path;

/// A difference is a result, and anything else that ended the comparison is an error.
fn conclude(comparison: Comparison, ending: Result<()>) -> Result<Comparison> {
    if comparison.difference.is_some() { Ok(comparison) } else { ending.map(|()| comparison) }
}

/// `theirs` has been greeted with this scenario.
pub fn live(
    scenario: &Scenario,
    theirs: &mut ExternalEngine,
    policies: &Policies,
    record_in: Option<&Path>,
) -> Result<Comparison> {
    let setup = &scenario.setup;
    let mut comparison = Comparison::new(built_in_engine(setup, policies)?, setup);
    let path = record_in.map(|folder| folder.join(format!("{}{}", scenario.name, recording::SUFFIX)));
    if let Some(path) = &path
        && whole_file::would_replace_contents(path)
        && recording::open(path).is_err()
    {
        let path = path.display();
        return Err(Error::Input(format!("{path} is not an earlier recording; move it, or choose another --record")));
    }
    let has_dynamic_queues = setup.queues.iter().any(|queue| queue.is_dynamic);
    let mut resolved = scenario.resolved.clone();
    resolved["hadoop"] = setup.hadoop.to_string().into();
    let mut recorder = path.is_some().then(|| Recorder::new(resolved, has_dynamic_queues));
    let mut both = Lockstep { comparison: &mut comparison, theirs, recorder: recorder.as_mut() };
    let ending =
        Simulation::new(setup, scenario.apps()?, &mut both, super::deciders(setup, policies)?, Mode::default())
            .run(&mut |_, _| Ok(()));
    let comparison = conclude(comparison, ending.map(drop))?;
    if let Some((path, recorder)) = path.zip(recorder) {
        whole_file::write(&path, recorder.finish())?;
    }
    Ok(comparison)
}

/// `overrides` apply to the built-in engine alone, since the other's answers are already given.
pub fn recorded(path: &Path, overrides: &Overrides, policies: &Policies) -> Result<Comparison> {
    let (mut scenario, mut exchanges) = recording::open(path)?;
    migration::name_first_hadoop(&mut scenario);
    let setup =
        Scenario::parse(&path.with_extension("json"), &scenario.to_string(), overrides, &policies.names())?.setup;
    let mut comparison = Comparison::new(built_in_engine(&setup, policies)?, &setup);
    let ending = exchanges.try_for_each(|exchange| {
        let (time, mut message, theirs) = exchange?;
        if let Message::SetQueues { change, queues } = &mut message {
            *queues =
                setup.events.iter().filter_map(ScriptedEvent::new_queues).nth(*change).cloned().unwrap_or_default();
        }
        if !comparison.can_follow(&message) {
            return Err(error_in(
                path,
                format!("at {time} ms it names a node, an application or a `set` event that is not there"),
            ));
        }
        comparison.step(time, &message, &theirs, &mut Answer::default())
    });
    conclude(comparison, ending)
}
