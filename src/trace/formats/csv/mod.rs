//! Our own form, which can be typed in a spreadsheet: a row for each stage.

mod app;
#[cfg(test)]
mod tests;
mod times;
mod write;

pub use write::write;

use super::cells::Row;
use super::table::{Table, TableReader};
use super::{Format, JobReader, Reading, Source, rows};
use crate::input::quote;
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::Millis;
use crate::model::units::looks_like_gigabytes;
use crate::trace::job::TraceJob;
use crate::trace::report::Report;
use app::App;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use times::{Clock, DateOrder};

pub const FORMAT: Format =
    Format { name: "csv", layout: TABLE.layout, recognises, open: CsvReader::open, reading: Reading::Streamed };

const VERSION: u64 = 1;

/// What a spreadsheet's dates from 2009 to 2050 come to, if they lose their format and are read as seconds.
const DAY_NUMBERS: std::ops::Range<Millis> = 40_000_000..55_000_000;

/// The writer gives all but the last.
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
        &["version"],
    ],
    required: &["app", "submit", "duration"],
    width: None,
    comment: None,
};

/// Two of the three are enough, so that the third can be asked for. A SWIM header has a job and a submit time too.
fn recognises(start: &str) -> bool {
    TABLE.opens(start, |cells| {
        let has = |column| TABLE.names(cells, &[column]);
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
fn name(row: &Row, column: &str) -> Result<Option<String>, String> {
    let unmarked = |rest: &str| serde_json::from_str(rest).unwrap_or_else(|_| rest.into());
    Ok(row.name(column)?.map(|cell| cell.strip_prefix('\'').map_or_else(|| cell.into(), unmarked)))
}

/// What tells one application from another: its name, its submit time and its `instance`.
type Key = (String, Millis, String);

struct CsvReader {
    table: TableReader,
    apps: Apps,
}

/// Gathers rows into applications.
struct Apps {
    date_order: Option<DateOrder>,
    /// If so, an application is complete once a later one starts. If not, its rows may be anywhere.
    is_sorted: bool,
    clock: Option<Clock>,
    /// The applications that may get more rows, and which of them each name and the last row meant.
    open: IndexMap<Key, App>,
    latest_by_name: FxHashMap<String, usize>,
    latest: Option<usize>,
    complete: VecDeque<App>,
}

impl CsvReader {
    /// Looks through the submit times first. The real pass will complain of what is wrong with them.
    fn open(source: &Source) -> Result<Box<dyn JobReader>> {
        let (mut date_order, mut is_sorted) = (None, true);
        let (mut last_app, mut last_submit) = (String::new(), 0);
        let mut unheard = Report { skips_bad_rows: true, ..Report::default() };
        let _ = TABLE.read(&source.paths)?.for_each(&mut unheard, |row, _| {
            date_order = date_order.or_else(|| DateOrder::shown_by(row.text("submit")));
            let app = row.text("app");
            match row.parse("submit", |text| times::submit(text, date_order)) {
                Ok(Some((submit, _))) => is_sorted &= std::mem::replace(&mut last_submit, submit) <= submit,
                Ok(None) => is_sorted &= app.is_empty() || app == last_app,
                Err(_) => is_sorted = false,
            }
            if !app.is_empty() {
                app.clone_into(&mut last_app);
            }
            Ok(())
        });
        let (open, latest_by_name, complete) = Default::default();
        let table = TABLE.read(&source.paths)?;
        let apps = Apps { date_order, is_sorted, clock: None, open, latest_by_name, latest: None, complete };
        Ok(Box::new(CsvReader { table, apps }))
    }
}

impl Apps {
    fn submit(&mut self, row: &Row, report: &mut Report) -> Result<Option<Millis>, String> {
        let Some((submit, clock)) = row.parse("submit", |text| times::submit(text, self.date_order))? else {
            return Ok(None);
        };
        if self.clock.is_none() {
            if times::could_be_a_date(row.text("submit")) {
                let advice = "write a date as 2024-03-01 09:30, or put an s after a number of seconds";
                return Err(row.complain("submit", format!("that could be a date or a number; {advice}")));
            }
            clock.assumption().inspect(|assumption| report.assume(assumption));
            if clock == Clock::SinceStart && DAY_NUMBERS.contains(&submit) && !row.text("submit").contains(':') {
                report.assume("submit times are seconds; if they are a spreadsheet's days, format them as dates");
            }
            report.starts_at_first_job = clock != Clock::SinceStart;
        }
        match *self.clock.get_or_insert(clock) {
            first if first == clock => Ok(Some(submit)),
            first => {
                let cause = format!("that is {}, but the first row has {}; use one kind", clock.name(), first.name());
                Err(row.complain("submit", cause))
            }
        }
    }

    fn add(&mut self, row: &Row, report: &mut Report) -> Result<(), String> {
        // Rows that leave `app` empty must not join the application above a bad row.
        let above = self.latest.take();
        if row.whole("version")?.is_some_and(|version| version != VERSION) {
            return Err(row.complain("version", format!("this yarnsim reads version {VERSION}")));
        }
        rows::refuse_totals(row.text("app"))?;
        let key_at = |open: &IndexMap<Key, App>, index: usize| open.get_index(index).map(|(key, _)| key.clone());
        let key = match (name(row, "app")?, self.submit(row, report)?) {
            (Some(app), Some(submit)) => (app, submit, row.text("instance").into()),
            (Some(app), None) => (self.latest_by_name.get(&app).and_then(|&index| key_at(&self.open, index)))
                .ok_or_else(|| row.complain("submit", format!("the first row of {} needs a time", quote(&app))))?,
            (None, submit) => (above.and_then(|index| key_at(&self.open, index)))
                .filter(|key| submit.is_none_or(|submit| submit == key.1))
                .ok_or_else(|| row.complain("app", "the first row of an application needs its name"))?,
        };
        if self.is_sorted && self.open.first().is_some_and(|(first, _)| first.1 != key.1) {
            self.close();
        }
        let index = match self.open.get_full_mut(&key) {
            Some((index, _, app)) => app.add(row).map(|()| index)?,
            None => self.open.insert_full(key.clone(), App::new(row, key.0.clone(), key.1)?).0,
        };
        for column in ["memory", "am_memory"] {
            if row.number(column).is_ok_and(|number| number.is_some_and(looks_like_gigabytes)) {
                report.assume("a memory without a unit is in MB, however small; for GB, write 4G and not 4");
            }
        }
        let lists_durations = || matches!(row.parse("duration", times::duration), Ok(Some(TaskDuration::Listed(_))));
        if row.has_column("tasks") && row.whole("tasks")?.is_none() && !lists_durations() {
            report.assume("a row with no number under `tasks` has one task");
        }
        self.latest = Some(index);
        self.latest_by_name.insert(key.0, index);
        Ok(())
    }

    fn close(&mut self) {
        self.complete.extend(self.open.drain(..).map(|(_, app)| app));
        self.latest_by_name.clear();
    }
}

impl JobReader for CsvReader {
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        let CsvReader { table, apps } = self;
        loop {
            if apps.complete.is_empty() {
                let completes = |row: &Row, report: &mut Report| {
                    apps.add(row, report).map(|()| (!apps.complete.is_empty()).then_some(()))
                };
                if table.next(report, completes)?.is_none() {
                    apps.close();
                }
            }
            let Some(app) = apps.complete.pop_front() else { return Ok(None) };
            if let Some(job) = app.finish(report)? {
                return Ok(Some(job));
            }
        }
    }
}
