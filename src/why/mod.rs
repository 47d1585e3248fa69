//! Repeats a run to answer one question about it: why something waited, was killed or was not preempted.
//! `gather` samples the same reasons during an ordinary run, for its report.

mod app;
mod budget;
mod causes;
mod container;
mod gather;
mod holds;
mod lines;
mod overview;
mod priorities;
mod queue;
mod replay;
mod spell;
mod subjects;
mod tap;
mod time_spent;
mod totals;
mod trials;
mod waiter;
mod waits;
mod wording;
mod world;

pub use gather::run_with_reasons;
pub use totals::{WaitingTotal, waiting_totals};
pub use trials::Trials;

use crate::meter::Report;
use crate::model::error::Result;
use crate::model::time::{Millis, seconds};
use crate::rm::ResourceManager;
use crate::scenario::Scenario;
use crate::sim::Deciders;
use replay::replay;
use serde::{Serialize, Serializer};

/// Of the JSON form of an answer.
pub const FORMAT_VERSION: u32 = 1;

/// Subjects are named as the user typed them.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    Run,
    App(&'a str),
    Container(&'a str),
    Queue(&'a str),
}

#[derive(Serialize, derive_more::Display)]
#[serde(untagged)]
pub enum Answer {
    Run(overview::Answer),
    App(app::Answer),
    Container(container::Answer),
    Queue(queue::Answer),
}

/// Also returns the report of the repeated run. With `audit`, each reason is checked against what the scheduler does.
pub fn ask(
    question: Question,
    scenario: &Scenario,
    deciders: (ResourceManager, Deciders),
    trials: &Trials,
    audit: bool,
) -> Result<(Answer, Report)> {
    match question {
        Question::Run => {
            let (follower, world, report) = replay(scenario, deciders, overview::Follower::default(), audit)?;
            Ok((Answer::Run(follower.answer(&world, trials)), report))
        }
        Question::App(name) => {
            let spec = subjects::app(scenario, name)?;
            let (follower, world, report) = replay(scenario, deciders, app::Follower::new(spec), audit)?;
            Ok((Answer::App(follower.answer(&world, trials)), report))
        }
        Question::Container(name) => {
            let follower = container::Follower::new(subjects::container(name));
            let (follower, world, report) = replay(scenario, deciders, follower, audit)?;
            Ok((Answer::Container(follower.answer(name, &world, trials)?), report))
        }
        Question::Queue(name) => {
            let follower = queue::Follower::new(&scenario.setup, subjects::queue(&scenario.setup, name)?);
            let (follower, world, report) = replay(scenario, deciders, follower, audit)?;
            Ok((Answer::Queue(follower.answer(&world, trials)), report))
        }
    }
}

fn in_seconds<S: Serializer>(time: &Millis, serializer: S) -> Result<S::Ok, S::Error> {
    seconds(*time).serialize(serializer)
}
