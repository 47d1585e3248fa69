//! Runs the reader of a simulation's facts on a second thread.

use crate::model::error::{Error, Result};
use crate::model::fact::Fact;
use crate::model::time::Millis;
use crate::sim::Observer;
use std::sync::mpsc;
use std::{panic, thread};

/// A batch is large enough that handing it over costs nothing, and small enough to stay in the cache.
const FACTS_IN_A_BATCH: usize = 1024;
const BATCHES_UNDER_WAY: usize = 16;

#[derive(Default)]
struct Batch {
    facts: Vec<Fact>,
    /// The time of each event, and how many facts it had.
    events: Vec<(Millis, usize)>,
}

/// Gives what `simulate(&mut read)` would, errors included.
pub fn relay<T>(
    simulate: impl FnOnce(&mut Observer) -> Result<T>,
    mut read: impl FnMut(Millis, &Fact) -> Result<()> + Send,
) -> Result<T> {
    let (hand_over, full) = mpsc::sync_channel::<Batch>(BATCHES_UNDER_WAY);
    let (hand_back, used) = mpsc::channel();
    let reading = move || -> Result<()> {
        for mut batch in full {
            let mut facts = batch.facts.iter();
            for (now, count) in batch.events.drain(..) {
                facts.by_ref().take(count).try_for_each(|fact| read(now, fact))?;
            }
            batch.facts.clear();
            let _ = hand_back.send(batch);
        }
        Ok(())
    };
    thread::scope(move |scope| {
        let reader = thread::Builder::new().name("meter".into()).spawn_scoped(scope, reading);
        let reader = reader.map_err(|error| Error::Fault(format!("cannot start a thread: {error}")))?;
        let mut batch = Batch::default();
        let ending = simulate(&mut |now, facts| {
            batch.events.push((now, facts.len()));
            batch.facts.append(facts);
            if batch.facts.len() >= FACTS_IN_A_BATCH {
                let full = std::mem::replace(&mut batch, used.try_recv().unwrap_or_default());
                hand_over.send(full).map_err(|_| Error::Fault("the meter has stopped".into()))?;
            }
            Ok(())
        });
        let _ = hand_over.send(batch);
        drop(hand_over);
        // The reader's error is about an earlier moment than any of the simulation's.
        reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
        ending
    })
}
