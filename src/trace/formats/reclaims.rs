//! The times at which a cloud took spot nodes back: a time on each row, and perhaps a number of nodes.

use super::csv::days::{self, Numbers};
use super::csv::times::{self, Clock, DateOrders};
use super::rows::{Layout, LineKind, Rows, whole_number};
use super::table::simplified;
use crate::input::{Place, error_in, quote};
use crate::model::error::Result;
use crate::model::limits::MAX_NODES;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::report::Report;
use itertools::Itertools;
use std::path::Path;

const MAX_ROWS: usize = 100_000;
const TIME_NAMES: [&str; 6] = ["time", "times", "timeseconds", "at", "timestamp", "datetime"];
const COUNT_NAMES: [&str; 5] = ["nodes", "count", "instances", "nodecount", "instancecount"];
const LAYOUT: &str = "the columns are `time` and `nodes`";

pub struct Reclaim {
    pub place: Place,
    pub at: Millis,
    pub nodes: u32,
}

struct Columns {
    /// The cells that make up the time, since a date and its time of day may be two. `None` if all do.
    time: Option<Vec<usize>>,
    nodes: Option<usize>,
    /// A heading such as `time_s` says that plain numbers are seconds.
    are_seconds: bool,
}

impl Columns {
    fn time(&self, cells: &[String]) -> String {
        let is_part = |&(index, _): &(usize, &String)| self.time.as_ref().is_none_or(|parts| parts.contains(&index));
        cells.iter().enumerate().filter(is_part).map(|(_, cell)| cell).join(" ").trim().into()
    }
}

impl Layout for Columns {
    fn fewest_cells(&self) -> usize {
        2
    }

    fn line_kind(&mut self, cells: &[String], separator: u8, report: &mut Report) -> Result<LineKind, String> {
        if cells.first().is_some_and(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-')) {
            if separator == b' ' && whole_number(&cells[cells.len() - 1]).is_none() {
                (self.time, self.nodes) = (None, None);
            }
            return Ok(LineKind::Row);
        }
        // A lone heading such as `Time (seconds)` has been split at its space.
        let whole = [cells.join(" ")];
        let is_one_heading = separator == b' ' && TIME_NAMES.contains(&simplified(&whole[0]).as_str());
        let cells = if is_one_heading { &whole } else { cells };
        let called = |names: &[&str]| cells.iter().position(|cell| names.contains(&simplified(cell).as_str()));
        let (time, nodes) =
            (Vec::from_iter(called(&["date"]).into_iter().chain(called(&TIME_NAMES))), called(&COUNT_NAMES));
        let others = cells.iter().enumerate().filter(|(index, _)| !time.contains(index) && nodes != Some(*index));
        let mut others = others.map(|(_, cell)| cell).filter(|cell| !cell.is_empty()).peekable();
        // The words of a title are cells too.
        if separator == b' ' && others.peek().is_some() && !cells[1..].iter().all(|cell| cell.starts_with(['(', '['])) {
            return Ok(LineKind::Title);
        }
        if time.is_empty() || separator == b' ' && others.peek().is_some() {
            let is_header = nodes.is_some()
                || cells.iter().any(|cell| simplified(cell).starts_with("time") && cell.split(' ').count() <= 2);
            return if is_header {
                Err(format!("{LAYOUT}, and units go in the cells, as in 10m"))
            } else {
                Ok(LineKind::Title)
            };
        }
        report.remarks.extend(others.map(|cell| format!("ignored the column {}", quote(cell))));
        let unit = called(&["times", "timeseconds"]).filter(|&index| !cells[index].eq_ignore_ascii_case("times"));
        *self = Columns { time: (cells.len() > 1).then_some(time), nodes, are_seconds: unit.is_some() };
        Ok(LineKind::Header)
    }
}

/// `start` is the date at which the run starts, for a file of dates. Rows from before it are left out.
pub fn read(path: &Path, start: Option<&str>) -> Result<(Vec<Reclaim>, Report)> {
    let (mut rows, mut report) = (Rows::open(&[path.into()])?, Report::default());
    let mut columns = Columns { time: Some(vec![0]), nodes: Some(1), are_seconds: false };
    let (mut written, mut orders) = (Vec::new(), DateOrders::default());
    while let Some(cells) = rows.next(&mut columns, &mut report)? {
        let time = columns.time(&cells);
        let nodes = match columns.nodes.and_then(|index| cells.get(index)).filter(|count| !count.is_empty()) {
            None => 1,
            Some(count) => whole_number(count)
                .filter(|&nodes| nodes <= MAX_NODES.into())
                .ok_or_else(|| rows.lines.error(format!("{} is not a number of nodes; {LAYOUT}", quote(count))))?,
        };
        if written.len() == MAX_ROWS {
            return Err(rows.lines.error(format!("there may be at most {MAX_ROWS} times")));
        }
        orders.add(&time);
        written.push((rows.lines.place.clone(), time, nodes as u32));
    }
    let Some((first_place, first_time, _)) = written.first() else {
        return Err(error_in(path, format!("there are no times here; {LAYOUT}")));
    };
    if start.is_none() && !columns.are_seconds && look_like_days(written.iter().map(|(_, time, _)| time)) {
        let advice = "format them as dates or times, or for seconds call the column time_s";
        return Err(first_place.error(format!("{}: {}; {advice}", quote(first_time), days::CAUSE)));
    }
    let mut reclaims = Vec::new();
    for (place, time, nodes) in written {
        let at = since_start(&time, &orders, start).map_err(|why| place.error(format!("{}: {why}", quote(&time))))?;
        match at {
            Some(at) => reclaims.push(Reclaim { place, at, nodes }),
            None => report.assume("a time before `start` is left out"),
        }
    }
    Ok((reclaims, report))
}

fn look_like_days<'a>(times: impl Iterator<Item = &'a String>) -> bool {
    let mut numbers = Numbers::default();
    for time in times {
        let Ok(number) = time.replace(',', ".").parse() else { return false };
        numbers.add(number, time);
    }
    numbers.look_like_dates() || numbers.look_like_parts_of_a_day()
}

fn since_start(text: &str, orders: &DateOrders, start: Option<&str>) -> Result<Option<Millis>, String> {
    let (time, clock) = times::submit(text, orders.settled())?;
    if clock == Clock::SinceStart && start.is_some() {
        return Err("this is no date, but `spot.start` is given; save the dates as text, or remove that key".into());
    } else if clock == Clock::SinceStart {
        return if text.matches(':').count() == 1 { times::length(text).map(Some) } else { Ok(Some(time)) };
    }
    let start = start.ok_or("this is a date, so give the date at which the run starts as `spot.start`")?;
    let start = times::unix_time(start).ok_or("`spot.start` is no date; write it as 2024-03-01 09:00")??;
    let since = time as i64 + clock.epoch().unwrap_or(0) - start;
    if since > LONGEST_RUN as i64 {
        Err("this is over ten years after `spot.start`".into())
    } else {
        Ok(since.try_into().ok())
    }
}
