//! How long each leaf's applications waited on each rule, for a program to act on.

use super::causes::kind_of;
use super::replay::{Follow, replay};
use super::waits::Waits;
use super::wording::name_and_title;
use super::world::World;
use crate::meter::{Meter, Report};
use crate::model::error::Result;
use crate::model::fact::Fact;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::protocol::{Answer, Decision, Message};
use crate::model::time::Millis;
use crate::rm::ResourceManager;
use crate::scenario::Scenario;
use crate::sim::Deciders;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Serialize, Deserialize)]
pub struct WaitingTotal {
    pub rule: String,
    /// Words that follow a length of time.
    pub title: String,
    /// The path of the leaf whose applications waited.
    pub leaf: String,
    /// The path of the queue whose rule it was.
    pub bound_in: String,
    /// The partition that the applications asked for.
    pub partition: PartitionId,
    pub waited: Millis,
}

#[derive(Default)]
struct Follower {
    waits: Waits,
    totals: IndexMap<(&'static str, QueueId, QueueId, PartitionId), WaitingTotal>,
}

impl Follow for Follower {
    fn answered(&mut self, world: &mut World, _: &Message, answer: &Answer) {
        self.waits.answered(world, answer);
    }

    fn fact(&mut self, world: &World, fact: &Fact) {
        match *fact {
            Fact::Decided(Decision::Accepted { app, queue }) => self.waits.follow(world, app, queue),
            _ => self.waits.fact(world, fact),
        }
    }

    fn rest(&mut self, world: &mut World, _: &Meter, time: Range<Millis>) {
        self.waits.rest(world, &time);
        for spell in self.waits.ended.drain(..) {
            let (rule, bound_in) = kind_of(&spell);
            let labels = [spell.spec.stages.first().and_then(|stage| stage.partition), spell.spec.partition];
            let partition = spell.setup.partition_of_request(spell.queue, labels);
            let total = self.totals.entry((rule, spell.queue, bound_in, partition)).or_insert_with(|| {
                let [leaf, bound_in] = [spell.queue, bound_in].map(|queue| spell.setup.queues[queue].path.to_string());
                WaitingTotal {
                    rule: rule.into(),
                    title: name_and_title(&spell.wait).1.into(),
                    leaf,
                    bound_in,
                    partition,
                    waited: 0,
                }
            });
            total.waited += spell.time.end - spell.time.start;
        }
    }
}

/// Makes the run, and also returns its report.
pub fn waiting_totals(
    scenario: &Scenario,
    deciders: (ResourceManager, Deciders),
) -> Result<(Vec<WaitingTotal>, Report)> {
    let (follower, _, report) = replay(scenario, deciders, Follower::default(), false)?;
    Ok((follower.totals.into_values().collect(), report))
}
