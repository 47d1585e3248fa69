//! When each workload's window opens and closes. Traces that record dates share one clock.

use super::source::Opened;
use crate::model::error::Result;
use crate::model::time::{DAY, LONGEST_RUN, Millis, spell};
use crate::scenario::document::Content;
use crate::scenario::field::Field;
use crate::scenario::keys::WORKLOAD;
use crate::trace::formats::csv::unix_time;
use crate::trace::{Shaping, Trace};

/// A workload that begins later than this has probably nothing to do with the first.
const LONGEST_UNREMARKED_DELAY: Millis = 7 * DAY;

/// `from` and `to` are on the trace's own clock, and may lie before its start.
#[derive(Clone, Copy)]
pub struct Window {
    pub from: i64,
    pub to: Option<i64>,
    /// When `from` is, in the run.
    pub start: Millis,
}

impl Window {
    /// Adds the workload's other keys that say which jobs are replayed.
    pub fn shaping(self, table: &Field, seed: u64) -> Result<Shaping> {
        let Window { from, to, start } = self;
        let (sample, repeat) = (WORKLOAD.sample.read(table)?, WORKLOAD.repeat.read(table)?);
        Ok(Shaping { from, to, start, sample, seed, repeat, max_jobs: WORKLOAD.max_jobs.read(table)?, stretch: 1.0 })
    }
}

/// One for each workload.
pub fn windows(workloads: &[Opened]) -> Result<Vec<Window>> {
    let first_date = workloads.iter().filter_map(|one| one.trace.start_date).min();
    let mut windows = Vec::new();
    for Opened { table, trace, .. } in workloads {
        // How much later than the shared clock this trace's own clock starts. A `start` keeps a trace on its own.
        let lag = trace.start_date.zip(first_date).filter(|_| !table.get("start").is_given());
        let lag = lag.map_or(0, |(own, first)| own - first);
        let from = instant(&table.get("from"), trace, lag)?.unwrap_or(0);
        let to = instant(&table.get("to"), trace, lag)?;
        let opens = if table.get("from").is_given() { from } else { -lag };
        if to.is_some_and(|to| to <= opens) {
            return Err(table.get("to").error("the window must end after `from`, or after the first job"));
        }
        windows.push(Window { from, to, start: WORKLOAD.start.read(table)? });
    }
    let opening_date = |trace: &Trace, window: &Window| Some(trace.start_date? + window.from);
    let openings = workloads.iter().zip(&windows).filter_map(|(one, window)| opening_date(&one.trace, window));
    let Some(first_opening) = openings.min() else { return Ok(windows) };
    for (Opened { table, trace, .. }, window) in workloads.iter().zip(&mut windows) {
        let Some(opening) = opening_date(trace, window).filter(|_| !table.get("start").is_given()) else { continue };
        window.start = opening.abs_diff(first_opening);
        let advice = "to replay it from the start of the run, give it `start = 0`";
        if window.start > LONGEST_RUN {
            return Err(table.error(format!("by its dates it begins over ten years after another workload; {advice}")));
        } else if window.start > LONGEST_UNREMARKED_DELAY {
            let delay = spell(window.start / DAY * DAY);
            table.warn(format!("by its dates it begins {delay} after another workload; {advice}"));
        }
    }
    Ok(windows)
}

/// A time on the shared clock or a date, as a time on the trace's own clock.
fn instant(field: &Field, trace: &Trace, lag: i64) -> Result<Option<i64>> {
    let text = if let Some(Content::Text(text)) = field.content() { Some(text) } else { None };
    let Some(date) = text.and_then(|text| unix_time(text)) else {
        return Ok(field.time()?.map(|time| time as i64 - lag));
    };
    let date = date.map_err(|cause| field.error(cause))?;
    match trace.start_date {
        Some(start) => Ok(Some(date - start)),
        None => Err(field.error("this trace records no dates; give a time since its start, such as \"1h\"")),
    }
}
