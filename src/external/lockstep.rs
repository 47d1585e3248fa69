//! Gives the built-in engine the messages that another engine got, and compares their answers.

use super::engine::Timed;
use super::recording::Recorder;
use super::to_json;
use crate::model::engine::Engine;
use crate::model::error::{Error, Result};
use crate::model::protocol::{Answer, Decision, HashOrder, KillCause, Message};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::{Millis, spell};
use crate::rm::ResourceManager;
use itertools::Itertools;

/// How much has been found to agree.
#[derive(Clone, Copy, Default)]
pub struct Agreed {
    pub messages: u64,
    pub allocations: u64,
    pub reservations: u64,
    pub warnings: u64,
    pub kills: u64,
}

pub struct Comparison {
    ours: ResourceManager,
    scheduled_dimensions: usize,
    pub agreed: Agreed,
    /// The first difference: the time, the message and both answers.
    pub difference: Option<String>,
}

impl Comparison {
    pub fn new(ours: ResourceManager, setup: &Setup) -> Comparison {
        let scheduled_dimensions = setup.scheduled_dimensions();
        Comparison { ours, scheduled_dimensions, agreed: Agreed::default(), difference: None }
    }

    /// An answer without what has no meaning in Hadoop: the order within a set, our words for a warning,
    /// headroom in a resource that is not scheduled, and metrics that it miscounts.
    fn comparable(&self, answer: &Answer) -> String {
        let mut decisions: Vec<Decision> = Vec::new();
        for decision in &answer.decisions {
            decisions.push(match *decision {
                Decision::HeldBack(_) => continue,
                Decision::Warned { container, wait, .. } => Decision::Warned { container, reason: None, wait },
                Decision::Rejected { app, .. } => Decision::Rejected { app, reason: String::new() },
                Decision::Failed { app, .. } => Decision::Failed { app, reason: None },
                _ => decision.clone(),
            });
        }
        decisions.sort_by_cached_key(to_json);
        let mut reply = answer.reply.clone();
        reply.completed.sort();
        reply.headroom.0[self.scheduled_dimensions..].fill(0);
        reply.refused.iter_mut().for_each(String::clear);
        if let Some(message) = &mut reply.preemption {
            message.strict.sort();
            message.suggested.sort();
        }
        let timers = answer.timers.iter().cloned().sorted().dedup().collect();
        let mut metrics = answer.metrics.clone();
        metrics.iter_mut().for_each(|metrics| self.ours.clear_what_hadoop_miscounts(metrics));
        to_json(&Answer { decisions, reply, order: HashOrder::default(), timers, metrics })
    }

    pub fn can_follow(&self, message: &Message) -> bool {
        self.ours.knows_subject_of(message)
    }

    /// Fills `answer` with ours. Fails, and keeps the difference, unless it is the same as `theirs`.
    pub fn step(&mut self, time: Millis, message: &Message, theirs: &Answer, answer: &mut Answer) -> Result<()> {
        let killed = |decision: &Decision| match *decision {
            Decision::Killed { container, .. } => Some(container),
            _ => None,
        };
        let kills = theirs.decisions.iter().filter_map(killed).collect();
        self.ours.adopt(HashOrder { kills, ..theirs.order.clone() });
        self.ours.handle(time, message, answer)?;
        if let Some(hints) = self.ours.hints() {
            hints.nodes.clear();
            hints.apps.clear();
            hints.apps_with_ends.clear();
        }
        if answer != theirs && self.comparable(answer) != self.comparable(theirs) {
            let difference = format!(
                "at {} ({time} ms), after {} messages\n  message:  {}\n  built-in: {}\n  engine:   {}",
                spell(time),
                self.agreed.messages,
                to_json(&Timed { time, message }),
                self.comparable(answer),
                self.comparable(theirs),
            );
            return Err(Error::Fault(self.difference.insert(difference).clone()));
        }
        self.agreed.messages += 1;
        for decision in &theirs.decisions {
            match decision {
                Decision::Allocated(_) => self.agreed.allocations += 1,
                Decision::Reserved { .. } => self.agreed.reservations += 1,
                Decision::Warned { .. } => self.agreed.warnings += 1,
                Decision::Killed { cause: KillCause::Preempted, .. } => self.agreed.kills += 1,
                _ => {}
            }
        }
        Ok(())
    }
}

/// The engine that a simulation drives in lockstep: it asks the other engine and then ours.
pub struct Lockstep<'a> {
    pub comparison: &'a mut Comparison,
    pub theirs: &'a mut dyn Engine,
    pub recorder: Option<&'a mut Recorder>,
}

impl Engine for Lockstep<'_> {
    fn handle(&mut self, now: Millis, message: &Message, answer: &mut Answer) -> Result<()> {
        let mut theirs = Answer::default();
        self.theirs.handle(now, message, &mut theirs)?;
        if let Some(recorder) = &mut self.recorder {
            recorder.record(now, message, &theirs);
        }
        self.comparison.step(now, message, &theirs, answer)
    }

    fn audit(&self, allocated: &[Resource]) -> Result<()> {
        self.comparison.ours.audit(allocated)
    }
}
