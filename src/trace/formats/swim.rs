//! SWIM traces: a row for each MapReduce job, with its submit time and the bytes that it moved.

use super::rows::{self, Layout, LineKind, Rows};
use super::{Format, JobReader, Reading, Source};
use crate::input::{LINE_ENDS, NOT_TEXT, Place, SAVE_AS_UTF8, quote};
use crate::model::error::Result;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::job::{Style, TraceJob, Work};
use crate::trace::report::Report;

/// SWIM has no mark of its own. [`resembles`] is asked instead, once every other format has declined.
pub const FORMAT: Format =
    Format { name: "swim", layout: LAYOUT, recognises: |_| false, open, reading: Reading::Streamed };

const LAYOUT: &str = "a SWIM row is: job name, submit seconds, gap seconds, input bytes, shuffle bytes, output bytes";

/// Each column's name, and words by which a header would call it. Any further columns hold paths, and are ignored.
const COLUMNS: [(&str, &[&str]); 6] = [
    ("job name", &[]),
    ("submit seconds", &["submit"]),
    ("gap seconds", &["gap", "inter"]),
    ("input bytes", &["input"]),
    ("shuffle bytes", &["shuffle"]),
    ("output bytes", &["output"]),
];

struct SwimLayout;

impl Layout for SwimLayout {
    fn fewest_cells(&self) -> usize {
        COLUMNS.len()
    }

    fn line_kind(&mut self, cells: &[String], _: u8, _: &mut Report) -> Result<LineKind, String> {
        if looks_like_job(cells) { Ok(LineKind::Row) } else { check_header(cells).map(|()| LineKind::Title) }
    }
}

fn open(source: &Source, _: &mut Report) -> Result<JobReader> {
    let mut rows = Rows::open(&source.paths)?;
    Ok(Box::new(move |report| {
        while let Some(cells) = rows.next(&mut SwimLayout, report)? {
            match parse_row(&cells, &rows.lines.place) {
                Ok(job) => return Ok(Some(job)),
                Err(complaint) => report.bad_row(&rows.lines.place, complaint)?,
            }
        }
        report.assume("SWIM records only bytes, so tasks and their durations are modelled");
        Ok(None)
    }))
}

/// Whether a file has a row like SWIM's, and nothing to show that it is some other table. Under a header that does
/// not speak of a shuffle, it takes SWIM's names of jobs, or gaps that agree with the submit times.
pub fn resembles(start: &str) -> bool {
    let lines = start.split(LINE_ENDS).filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let lines: Vec<Vec<String>> =
        lines.map(|line| rows::split(line, rows::likeliest_separator(line, COLUMNS.len()))).collect();
    if start.to_lowercase().contains("shuffle") {
        return true;
    }
    let Some(first) = lines.iter().position(|cells| looks_like_job(cells)) else { return false };
    let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
    let has_header = lines[..first]
        .iter()
        .any(|cells| cells.len() == lines[first].len() && filled(cells) > 2 && !rows::is_numbering(cells));
    let jobs = &lines[first..];
    let number = |cells: &[String], column: usize| cells.get(column)?.parse::<f64>().ok();
    let gap_agrees =
        |pair: &[Vec<String>]| Some((number(&pair[1], 1)? - number(&pair[0], 1)? - number(&pair[1], 2)?).abs() < 1.0);
    let agreeing = jobs.windows(2).filter(|pair| gap_agrees(pair) == Some(true)).count();
    let is_swim_name = jobs[0][0].strip_prefix("job").is_some_and(|number| number.parse::<u64>().is_ok());
    let says_bytes = lines[..first].iter().flatten().any(|cell| cell.to_lowercase().contains("input"));
    !has_header || (jobs[0].len() >= COLUMNS.len() && (says_bytes || is_swim_name || 2 * agreeing >= jobs.len()))
}

/// Tells even a damaged first row from a title or a header, so that it is refused rather than skipped.
fn looks_like_job(cells: &[String]) -> bool {
    if rows::is_numbering(cells) {
        return false;
    }
    let is_number = |cell: &String| rows::looks_like_number(cell);
    let has_job_name =
        cells.first().is_some_and(|name| crate::trace::serial_number(name).is_some() && !name.contains(' '));
    (cells.len() >= COLUMNS.len() - 1 && cells.iter().filter(|cell| is_number(cell)).count() >= 3)
        || (has_job_name && cells.get(1).is_some_and(is_number))
}

/// Columns are read by position, so a header that shows another order would mean a silent misreading.
fn check_header(cells: &[String]) -> Result<(), String> {
    let column_named = |cell: &String| {
        let cell = cell.to_lowercase();
        let mut named = (0..COLUMNS.len()).filter(|&column| COLUMNS[column].1.iter().any(|word| cell.contains(word)));
        named.next().filter(|_| named.next().is_none() && !cell.contains("path"))
    };
    let named: Vec<(usize, usize)> =
        (0..).zip(cells).filter_map(|(place, cell)| Some((place, column_named(cell)?))).collect();
    let is_header = named.len() >= 3 && cells.len() >= COLUMNS.len();
    let misplaced = named.iter().find(|(place, column)| is_header && place != column && *place < COLUMNS.len());
    let Some(&(place, _)) = misplaced else { return Ok(()) };
    Err(format!("column {} is {}; reorder the columns, since {LAYOUT}", place + 1, quote(&cells[place])))
}

fn parse_row(cells: &[String], place: &Place) -> Result<TraceJob, String> {
    if cells.len() < COLUMNS.len() {
        let found = quote(&cells.join(" "));
        return Err(format!("{found} has {} of {} columns; {LAYOUT}", cells.len(), COLUMNS.len()));
    }
    let complain = |column: usize, expected: &str| {
        format!("column {} ({}) is {}; expected {expected}", column + 1, COLUMNS[column].0, quote(&cells[column]))
    };
    let name = &cells[0];
    if name.contains(NOT_TEXT) {
        return Err(SAVE_AS_UTF8.into());
    }
    if name.is_empty() || name.contains(char::is_control) {
        return Err(complain(0, "a name, with no control characters and no empty column before it"));
    }
    rows::refuse_totals(name)?;
    let submit = cells[1].parse::<f64>().map(|seconds| (seconds * 1000.0).round()).ok();
    let submit = (submit.filter(|millis| (0.0..=LONGEST_RUN as f64).contains(millis)))
        .ok_or_else(|| complain(1, "plain seconds since the trace began, from 0 to ten years"))?;
    // The gap repeats what the submit times say. Only its form is checked, which shows up shifted columns.
    if !cells[2].is_empty() && !cells[2].parse::<f64>().is_ok_and(f64::is_finite) {
        return Err(complain(2, "a plain number"));
    }
    let bytes = |column: usize| {
        rows::whole_number(&cells[column])
            .ok_or_else(|| complain(column, "a whole number from 0 to 2^64, with no unit or grouping"))
    };
    if cells.get(COLUMNS.len()).is_some_and(|extra| extra.parse::<f64>().is_ok()) && name.parse::<f64>().is_ok() {
        return Err(format!("the row has a number too many; remove any column of row numbers, since {LAYOUT}"));
    }
    let work = Work::Bytes { input: bytes(3)?, shuffle: bytes(4)?, output: bytes(5)? };
    Ok(TraceJob { style: Style::MapReduce, ..TraceJob::new(place.clone(), name.clone(), submit as Millis, work) })
}
