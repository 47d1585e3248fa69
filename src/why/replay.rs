//! Repeats a run on one thread, so that a follower can question both the ResourceManager and the meter.

use super::tap::{self, Listen};
use super::world::World;
use crate::meter::{Cell, Meter, Records, Report, Table};
use crate::model::error::Result;
use crate::model::fact::Fact;
use crate::model::protocol::{Answer, Message};
use crate::model::time::Millis;
use crate::rm::ResourceManager;
use crate::rm::diagnostics::Noting;
use crate::scenario::Scenario;
use crate::sim::{Deciders, Mode};
use std::ops::Range;
use std::sync::Arc;

pub trait Follow {
    /// The ResourceManager has just answered. The facts that follow from it come later.
    fn answered(&mut self, world: &mut World, message: &Message, answer: &Answer);

    fn fact(&mut self, world: &World, fact: &Fact);

    /// Nothing happens in this time. The last is empty, and starts at the end of the run.
    fn rest(&mut self, _world: &mut World, _meter: &Meter, _time: Range<Millis>) {}

    /// A row of `preemptions.csv`.
    fn preemption(&mut self, _row: &[Cell]) {}
}

struct Rows<'a, F>(&'a mut F);

impl<F: Follow> Records for Rows<'_, F> {
    fn write(&mut self, table: Table, row: &[Cell]) -> Result<()> {
        if table == Table::Preemptions {
            self.0.preemption(row);
        }
        Ok(())
    }

    fn wants_details(&self) -> bool {
        false
    }
}

struct Metered<F> {
    meter: Meter,
    follower: F,
}

impl<F: Follow> Listen for Metered<F> {
    fn answered(&mut self, world: &mut World, message: &Message, answer: &Answer) {
        self.follower.answered(world, message, answer);
    }

    fn fact(&mut self, world: &World, fact: &Fact) -> Result<()> {
        self.meter.observe(world.now, fact, &mut Rows(&mut self.follower))?;
        self.follower.fact(world, fact);
        Ok(())
    }

    fn rest(&mut self, world: &mut World, time: Range<Millis>) -> Result<()> {
        self.meter.settle(time.end, &mut Rows(&mut self.follower))?;
        self.follower.rest(world, &self.meter, time);
        Ok(())
    }
}

pub fn replay<F: Follow>(
    scenario: &Scenario,
    (mut manager, deciders): (ResourceManager, Deciders),
    follower: F,
    audit: bool,
) -> Result<(F, World, Report)> {
    manager.start_notes(Noting::ForEveryInstant);
    let mut world = World::new(&scenario.setup, manager);
    world.is_audited = audit;
    let mut listener = Metered { meter: Meter::new(Arc::clone(&scenario.setup)), follower };
    let ending = tap::simulate(scenario, (&mut world, deciders), Mode { audit, ..Mode::default() }, &mut listener)?;
    let Metered { meter, mut follower } = listener;
    let report = meter.finish(ending.time, ending.verdict, &mut Rows(&mut follower))?;
    Ok((follower, world, report))
}
