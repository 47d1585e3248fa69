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

/// Gives what `simulate(&mut read)` would, errors included.
pub fn relay<T>(
    simulate: impl FnOnce(&mut Observer) -> Result<T>,
    mut read: impl FnMut(Millis, &Fact) -> Result<()> + Send,
) -> Result<T> {
    let (hand_over, full) = mpsc::sync_channel::<Vec<(Millis, Fact)>>(BATCHES_UNDER_WAY);
    let (hand_back, used) = mpsc::channel();
    let reading = move || -> Result<()> {
        for mut batch in full {
            batch.iter().try_for_each(|(now, fact)| read(*now, fact))?;
            batch.clear();
            let _ = hand_back.send(batch);
        }
        Ok(())
    };
    thread::scope(move |scope| {
        let reader = thread::Builder::new().name("meter".into()).spawn_scoped(scope, reading);
        let reader = reader.map_err(|error| Error::Fault(format!("cannot start a thread: {error}")))?;
        let mut batch = Vec::new();
        let ending = simulate(&mut |now, fact| {
            batch.push((now, fact));
            if batch.len() == FACTS_IN_A_BATCH {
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
