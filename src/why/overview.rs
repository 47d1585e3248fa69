//! The run's biggest causes of waiting.

use super::causes::{Cause, Causes};
use super::replay::Follow;
use super::trials::Trials;
use super::waits::Waits;
use super::wording::{SAMPLED, count, percent, rounded};
use super::world::World;
use crate::escape::printable;
use crate::meter::Meter;
use crate::model::fact::Fact;
use crate::model::protocol::{self, Decision, Message};
use crate::model::time::Millis;
use serde::Serialize;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub const CAUSES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Follower {
    waits: Waits,
    causes: Causes,
    apps: u64,
    rejected: u64,
    first_rejected: Option<Arc<str>>,
}

impl Follow for Follower {
    fn answered(&mut self, world: &mut World, _: &Message, answer: &protocol::Answer) {
        self.waits.answered(world, answer);
    }

    fn fact(&mut self, world: &World, fact: &Fact) {
        match *fact {
            Fact::Decided(Decision::Accepted { app, queue }) => {
                self.apps += 1;
                self.waits.follow(world, app, queue);
            }
            Fact::Decided(Decision::Rejected { app, .. }) => {
                self.rejected += 1;
                self.first_rejected.get_or_insert_with(|| Arc::clone(&world.app(app).name));
            }
            _ => self.waits.fact(world, fact),
        }
    }

    fn rest(&mut self, world: &mut World, _: &Meter, time: Range<Millis>) {
        self.waits.rest(world, &time);
        self.waits.ended.drain(..).for_each(|spell| self.causes.add(&spell));
    }
}

#[derive(Serialize)]
pub struct Answer {
    apps: u64,
    rejected: u64,
    #[serde(rename = "waited_s", serialize_with = "super::in_seconds")]
    waited: Millis,
    is_sampled: bool,
    causes: Vec<Cause>,
    #[serde(skip)]
    next_questions: Vec<String>,
    #[serde(skip)]
    rejection: Option<String>,
}

impl Follower {
    pub fn answer(self, world: &World, trials: &Trials) -> Answer {
        let causes = self.causes.biggest(CAUSES_SHOWN, world, trials);
        Answer {
            apps: self.apps,
            rejected: self.rejected,
            waited: self.causes.time(),
            is_sampled: self.waits.is_sampled(),
            next_questions: causes.iter().map(|cause| trials.question("app", &cause.worst_app)).collect(),
            rejection: self.first_rejected.map(|name| trials.question("app", &name)),
            causes,
        }
    }
}

/// A numbered list, each with the question to ask next.
pub fn write_causes(f: &mut fmt::Formatter, causes: &[Cause], next_questions: &[String]) -> fmt::Result {
    for (place, (cause, question)) in (1..).zip(causes.iter().zip(next_questions)) {
        let (apps, reason) = (count(cause.apps as u64, "application"), &cause.reason);
        let (time, share) = (rounded(cause.waited), percent(cause.share));
        let queues = if cause.queues > 1 { format!("{} queues, most of all ", cause.queues) } else { String::new() };
        writeln!(f, "\n{place}. {time} ({share}) {}: {apps} in {queues}{}", reason.title, cause.queue)?;
        writeln!(f, "   {} at {}: {}", printable(&cause.example_app), rounded(cause.example_at), reason.detail)?;
        reason.write_advice(f, "   ")?;
        writeln!(f, "   worst hit: {question}")?;
        cause.about_preemption.iter().try_for_each(|question| writeln!(f, "   preemption: {question}"))?;
    }
    Ok(())
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.waited {
            0 => writeln!(f, "No application waited.")?,
            _ => writeln!(
                f,
                "{} waited {} in all. The biggest causes:",
                count(self.apps, "application"),
                rounded(self.waited)
            )?,
        }
        write_causes(f, &self.causes, &self.next_questions)?;
        if self.is_sampled {
            writeln!(f, "\n{SAMPLED}")?;
        }
        self.rejection.iter().try_for_each(|question| {
            writeln!(f, "\nRejected without a wait: {}. The first: {question}", count(self.rejected, "application"))
        })
    }
}
