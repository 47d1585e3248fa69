//! SWIM traces: a row for each MapReduce job, with its submit time and the bytes that it moved.

use super::{Format, JobReader, Reading};
use crate::model::error::Result;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::job::{Style, TraceJob, Work};
use crate::trace::report::Report;
use crate::trace::text::{Lines, NOT_TEXT, Place, SAVE_AS_UTF8, quote};

pub const FORMAT: Format = Format {
    name: "swim",
    layout: LAYOUT,
    recognises: |_| true,
    open: |source| Ok(Box::new(SwimReader { lines: Lines::open(&source.paths)?, separator: None, headings: None })),
    reading: Reading::Streamed,
};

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

/// A space stands for any run of white space.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];

/// What a spreadsheet's last row is called, which would otherwise pass for one huge job.
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "subtotal", "sum"];

struct SwimReader {
    lines: Lines,
    /// Settled by the first job's row.
    separator: Option<u8>,
    /// How many lines were passed over, and the first of them.
    headings: Option<(u64, String)>,
}

impl SwimReader {
    /// `None` for a line that holds no job.
    fn job(&mut self, line: &str) -> Result<Option<TraceJob>, String> {
        if self.lines.place.line == 1 {
            self.separator = None;
        }
        // Joining files can leave a BOM at the start of any line.
        let line = line.trim_start_matches('\u{feff}');
        if line.contains('\0') {
            return Err(SAVE_AS_UTF8.into());
        }
        if line.chars().all(|c| c.is_whitespace() || ",;|\"\u{1a}".contains(c)) {
            return Ok(None);
        }
        let separator = self.separator.unwrap_or_else(|| likeliest_separator(line));
        let cells = split(line, separator);
        let is_comment = line.trim_start().starts_with('#');
        if !is_comment && line.matches('"').count() % 2 == 1 {
            return Err("a quote is not closed; keep each job on one line".into());
        }
        if is_comment || (self.separator.is_none() && !looks_like_job(&cells)) {
            if self.separator.is_none() {
                check_header(&cells)?;
            }
            self.headings.get_or_insert_with(|| (0, format!("line {}, {}", self.lines.place.line, quote(line)))).0 += 1;
            return Ok(None);
        }
        self.separator = Some(separator);
        parse_row(&cells, &self.lines.place).map(Some)
    }
}

impl JobReader for SwimReader {
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        while let Some(line) = self.lines.read()? {
            let Some(row) = self.job(&line).transpose() else { continue };
            report.rows_read += 1;
            match row {
                Ok(job) => return Ok(Some(job)),
                Err(complaint) => report.bad_row(&self.lines.place, complaint)?,
            }
        }
        report.assume("SWIM records only bytes, so tasks and their durations are modelled");
        report.remarks.extend(self.headings.take().map(|(count, first)| match count {
            1 => format!("skipped a heading or comment on {first}"),
            _ => format!("skipped {count} lines as headings or comments, from {first}"),
        }));
        Ok(None)
    }
}

fn split(line: &str, separator: u8) -> Vec<String> {
    let cells: Vec<String> = if line.contains('"') {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(line.as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        record.iter().map(|cell| cell.trim().trim_matches('"').into()).collect()
    } else if separator == b' ' {
        line.split_whitespace().map(String::from).collect()
    } else {
        line.split(char::from(separator)).map(|cell| cell.trim().into()).collect()
    };
    cells.into_iter().filter(|cell| separator != b' ' || !cell.is_empty()).collect()
}

fn likeliest_separator(line: &str) -> u8 {
    let cell_count = |separator: u8| split(line, separator).len();
    let gives_a_row = SEPARATORS.into_iter().find(|&separator| cell_count(separator) >= COLUMNS.len());
    gives_a_row.or_else(|| SEPARATORS.into_iter().find(|&separator| cell_count(separator) > 1)).unwrap_or(b'\t')
}

/// Tells even a damaged first row from a title or a header, so that it is refused rather than skipped.
fn looks_like_job(cells: &[String]) -> bool {
    // The header that pandas gives to unnamed columns.
    if cells.iter().enumerate().all(|(column, cell)| *cell == column.to_string()) {
        return false;
    }
    let is_number = |cell: &String| {
        cell.contains(|c: char| c.is_ascii_digit())
            && cell.replace([',', '.', ' ', '\u{a0}'], "").parse::<f64>().is_ok()
    };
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
    let is_header = named.len() >= 3 && cells.len() >= COLUMNS.len() && !cells[0].starts_with('#');
    match named.iter().find(|(place, column)| is_header && place != column && *place < COLUMNS.len()) {
        Some(&(place, _)) => {
            Err(format!("column {} is {}; reorder the columns, since {LAYOUT}", place + 1, quote(&cells[place])))
        }
        None => Ok(()),
    }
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
    if TOTALS.iter().any(|word| name.trim_end_matches(':').eq_ignore_ascii_case(word)) {
        return Err(format!("{} looks like a row of totals; remove it, or rename the job", quote(name)));
    }
    let submit = cells[1].parse::<f64>().map(|seconds| (seconds * 1000.0).round()).ok();
    let submit = (submit.filter(|millis| (0.0..=LONGEST_RUN as f64).contains(millis)))
        .ok_or_else(|| complain(1, "plain seconds since the trace began, from 0 to ten years"))?;
    // The gap repeats what the submit times say. Only its form is checked, which shows up shifted columns.
    if !cells[2].is_empty() && !cells[2].parse::<f64>().is_ok_and(f64::is_finite) {
        return Err(complain(2, "a plain number"));
    }
    let bytes = |column: usize| {
        whole_number(&cells[column])
            .ok_or_else(|| complain(column, "a whole number from 0 to 2^64, with no unit or grouping"))
    };
    if cells.get(COLUMNS.len()).is_some_and(|extra| extra.parse::<f64>().is_ok()) && name.parse::<f64>().is_ok() {
        return Err(format!("the row has a number too many; remove any column of row numbers, since {LAYOUT}"));
    }
    let work = Work::Bytes { input: bytes(3)?, shuffle: bytes(4)?, output: bytes(5)? };
    Ok(TraceJob { style: Style::MapReduce, ..TraceJob::new(place.clone(), name.clone(), submit as Millis, work) })
}

/// Also takes `1024.0` and `1.5E+12`, as spreadsheets write them.
fn whole_number(cell: &str) -> Option<u64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(number);
    cell.parse().ok().or_else(|| cell.parse().ok().filter(is_whole).map(|number: f64| number as u64))
}
