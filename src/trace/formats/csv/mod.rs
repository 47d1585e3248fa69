//! Our own form, which can be typed in a spreadsheet: a row for each stage.

mod app;
pub(super) mod days;
mod sums;
mod survey;
#[cfg(test)]
mod tests;
pub(super) mod times;
mod write;

pub use times::unix_time;
pub use write::write;

use super::cells::Row;
use super::table::{Table, TableReader, simplified};
use super::{Format, JobReader, Reading, Source, rows};
use crate::input::{Place, quote};
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::{DAY, Millis};
use crate::trace::job::TraceJob;
use crate::trace::report::Report;
use app::App;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use sums::{Amounts, Sums};
use survey::Survey;
use times::{Clock, DateOrder};

pub const FORMAT: Format = Format { name: "csv", layout: TABLE.layout, recognises, open, reading: Reading::Streamed };

const VERSION: u64 = 1;

/// What a column is called that holds the day to which a time of day belongs.
const DAY_HEADINGS: [&str; 6] = ["day", "date", "weekday", "dayofweek", "submitdate", "submitday"];

/// The writer gives every column but the last.
const TABLE: Table = Table {
    layout: "a CSV trace has a header with app, submit and duration, and then a row for each stage",
    columns: &[
        &["app", "application", "app name", "job", "job name"],
        &["submit", "submit_s", "submit time", "submitted"],
        &["user"],
        &["queue"],
        &["stage"],
        &["tasks"],
        &["memory", "memory_mb", "mem"],
        &["vcores", "cores", "cpu", "cpus"],
        &["duration", "duration_s"],
        &["after"],
        &["gpus", "gpu"],
        &["gang"],
        &["kind"],
        &["priority"],
        &["am"],
        &["am_memory"],
        &["am_vcores"],
        &["am_gpus"],
        &["stage_priority"],
        &["state_size"],
        &["rack_local_slowdown"],
        &["off_rack_slowdown"],
        &["instance"],
        &["node_label"],
        &["am_node_label"],
        &["slow_start"],
        &["ramp_up_limit"],
        &["preemption_limit"],
        &["version"],
    ],
    required: &["app", "submit", "duration"],
    width: None,
    comment: None,
};

/// Two of the three required columns are enough, so that the third can be asked for. A SWIM header has a job and a
/// submit time too.
fn recognises(start: &str) -> bool {
    TABLE.any_first_line(start, |cells| {
        let has = |column| TABLE.has_columns(cells, &[column]);
        let says_app = cells.iter().any(|cell| cell.eq_ignore_ascii_case("app"));
        (has("duration") && (has("app") || has("submit"))) || (says_app && has("submit")) || is_headless_row(cells)
    })
}

/// In a SWIM trace a number stands where the user does.
fn is_headless_row(cells: &[String]) -> bool {
    let cell = |column| cells.get(TABLE.index(column)).map_or("", String::as_str);
    times::submit(cell("submit"), Some(DateOrder::DayFirst)).is_ok()
        && times::duration(cell("duration")).is_ok()
        && !rows::looks_like_number(cell("user"))
}

/// A leading apostrophe marks text, as in a spreadsheet. JSON after it keeps spaces at the ends of a name.
fn name(row: &Row, column: &str) -> Result<Option<Arc<str>>, String> {
    let unmarked = |rest: &str| serde_json::from_str(rest).unwrap_or_else(|_| rest.into());
    Ok(row.name(column)?.map(|cell| cell.strip_prefix('\'').map_or_else(|| cell.into(), unmarked)))
}

/// What tells one application from another: its name, its submit time and its `instance`.
type Key = (Arc<str>, Millis, String);

/// Gathers rows into applications.
#[derive(Default)]
struct Apps {
    survey: Survey,
    clock: Option<Clock>,
    /// The applications that may get more rows, and which of them each name and the last row meant.
    open: IndexMap<Key, App>,
    latest_by_name: FxHashMap<Arc<str>, usize>,
    latest: Option<usize>,
    complete: VecDeque<App>,
    /// What a row of totals might add up: all rows so far, those of this part of the input, or the last run of one
    /// application's rows.
    of_all: Sums,
    of_part: Sums,
    of_app: Sums,
    part: u32,
    /// The latest row, if it has a name and yet holds the sums or the means of those above. Only the last row is
    /// refused for that, since among many rows one may do so by chance.
    summing_row: Option<Place>,
    /// The first text in a column of days.
    first_day: Option<String>,
}

fn open(source: &Source, _: &mut Report) -> Result<JobReader> {
    let mut apps = Apps { survey: survey::survey(source)?, ..Apps::default() };
    let mut table = TABLE.read(&source.paths)?;
    Ok(Box::new(move |report| apps.next_job(&mut table, report)))
}

impl Apps {
    fn submit(&mut self, row: &Row, report: &mut Report) -> Result<Option<Millis>, String> {
        let Some((submit, clock)) = row.parse("submit", |text| times::submit(text, self.survey.date_order))? else {
            return Ok(None);
        };
        if self.clock.is_none() {
            if times::could_be_a_date(row.text("submit")) {
                let advice = "write a date as 2024-03-01 09:30, or put an s after a number of seconds";
                return Err(row.complain("submit", format!("that could be a date or a number; {advice}")));
            }
            if let Some(assumption) = clock.assumption() {
                report.assume(assumption);
            }
            report.epoch = clock.epoch();
            report.starts_at_first_job = clock != Clock::SinceStart;
        }
        if clock == Clock::SinceStart && submit < DAY && row.text("submit").contains(':') {
            self.refuse_another_day(row)?;
        }
        let first = *self.clock.get_or_insert(clock);
        if first != clock {
            let cause = format!("that is {}, but the first row has {}; use one kind", clock.name(), first.name());
            return Err(row.complain("submit", cause));
        }
        Ok(Some(submit))
    }

    /// Times of day count from one midnight, so a column of days beside them would be lost.
    fn refuse_another_day(&mut self, row: &Row) -> Result<(), String> {
        let mut days = row.ignored_cells().filter(|(heading, _)| DAY_HEADINGS.contains(&simplified(heading).as_str()));
        let Some((heading, day)) = days.next() else { return Ok(()) };
        if self.first_day.get_or_insert_with(|| day.into()) == day {
            return Ok(());
        }
        let advice = "put the date in `submit`, as in 2024-03-01 09:30";
        Err(format!("the column {} is not read, so all rows would come on one day; {advice}", quote(heading)))
    }

    /// Gives the row's amounts, unless it is a row of totals.
    fn refuse_totals(&mut self, row: &Row) -> Result<Amounts, String> {
        rows::refuse_totals(row.text("app"))?;
        if std::mem::replace(&mut self.part, row.part) != row.part {
            self.of_part = Sums::default();
        }
        let amounts = Amounts::of(row);
        let names_a_stage = !row.text("stage").is_empty() && rows::refuse_totals(row.text("stage")).is_ok();
        let could_be_totals = row.text("app").is_empty() && row.text("after").is_empty() && !names_a_stage;
        if could_be_totals && [&self.of_all, &self.of_part, &self.of_app].iter().any(|sums| sums.are_in(amounts)) {
            let doubt = "this looks like a row of totals, since it has the sums of the rows above";
            return Err(format!("{doubt}; remove it, or fill in `app`"));
        }
        let is_summing = self.of_all.are_all_in(amounts) || self.of_part.are_all_in(amounts);
        self.summing_row = (is_summing && !row.text("app").is_empty()).then(|| row.place.clone());
        Ok(amounts)
    }

    fn add(&mut self, row: &Row, report: &mut Report) -> Result<(), String> {
        // Rows that leave `app` empty must not join the application above a bad row.
        let above = self.latest.take();
        if row.whole("version")?.is_some_and(|version| version != VERSION) {
            return Err(row.complain("version", format!("this yarnsim reads version {VERSION}")));
        }
        let amounts = self.refuse_totals(row)?;
        let key_at = |open: &IndexMap<Key, App>, index: usize| open.get_index(index).map(|(key, _)| key.clone());
        let key = match (name(row, "app")?, self.submit(row, report)?) {
            (Some(app), Some(submit)) => (app, submit, row.text("instance").into()),
            (Some(app), None) => (self.latest_by_name.get(&app).and_then(|&index| key_at(&self.open, index)))
                .ok_or_else(|| row.complain("submit", format!("the first row of {} needs a time", quote(&app))))?,
            (None, submit) => (above.and_then(|index| key_at(&self.open, index)))
                .filter(|key| submit.is_none_or(|submit| submit == key.1))
                .ok_or_else(|| row.complain("app", "the first row of an application needs its name"))?,
        };
        if self.survey.is_sorted && self.open.first().is_some_and(|(first, _)| first.1 != key.1) {
            self.close();
        }
        let is_apart = above.and_then(|index| self.open.get_index(index)).is_none_or(|(last, _)| *last != key);
        if is_apart {
            self.of_app = Sums::default();
        }
        let index = match self.open.get_full_mut(&key) {
            Some((index, _, app)) => app.add(row, is_apart).map(|()| index)?,
            None => self.open.insert_full(key.clone(), App::new(row, key.0.to_string(), key.1)?).0,
        };
        let lists_durations = || matches!(row.parse("duration", times::duration), Ok(Some(TaskDuration::Listed(_))));
        if row.has_column("tasks") && row.whole("tasks")?.is_none() && !lists_durations() {
            report.assume("a row with no number under `tasks` has one task");
        }
        for sums in [&mut self.of_all, &mut self.of_part, &mut self.of_app] {
            sums.add(amounts);
        }
        self.latest = Some(index);
        self.latest_by_name.insert(key.0, index);
        Ok(())
    }

    fn close(&mut self) {
        self.complete.extend(self.open.drain(..).map(|(_, app)| app));
        self.latest_by_name.clear();
    }

    fn next_job(&mut self, table: &mut TableReader, report: &mut Report) -> Result<Option<TraceJob>> {
        loop {
            if self.complete.is_empty() {
                let completes = |row: &Row, report: &mut Report| {
                    self.add(row, report).map(|()| (!self.complete.is_empty()).then_some(()))
                };
                if table.next(report, completes)?.is_none() {
                    if let Some(place) = self.summing_row.take() {
                        let doubt =
                            "this looks like a row of totals, since it has the sums or the means of the rows above";
                        return Err(place.error(format!("{doubt}; remove it, or move it up if it is an application")));
                    }
                    self.close();
                }
            }
            let Some(app) = self.complete.pop_front() else { return Ok(None) };
            if let Some(job) = app.finish(report)? {
                return Ok(Some(job));
            }
        }
    }
}
