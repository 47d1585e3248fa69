//! Rows of cells, however a person or a spreadsheet saved them.

use crate::input::{Lines, SAVE_AS_UTF8, quote};
use crate::model::error::Result;
use crate::trace::report::Report;
use std::path::PathBuf;
use std::rc::Rc;

/// A space stands for any run of white space.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];

/// A first cell with this many words is a whole row, separated by spaces.
const WORDS_OF_A_ROW: usize = 6;

/// What a spreadsheet's last row is called, which would otherwise pass for one huge job.
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "subtotal", "sum"];

/// What a line is, before a file has settled into rows.
#[derive(PartialEq)]
pub enum Opening {
    Title,
    Header,
    Row,
}

/// What a format knows about the lines above its rows.
pub trait Layout {
    fn fewest_cells(&self) -> usize;

    /// Even a damaged row should be a `Row`, so that it is refused rather than passed over.
    fn opening(&mut self, cells: &[String], separator: u8, report: &mut Report) -> Result<Opening, String>;

    /// Whether the line is a comment of the format's own, which needs no remark.
    fn takes_comment(&mut self, _line: &str) -> bool {
        false
    }
}

pub struct Rows {
    pub lines: Lines,
    /// Settled in each file by its header or its first row.
    separator: Option<u8>,
    /// Files that were joined repeat it.
    pub header: Rc<[String]>,
    /// Rises with each file and each header.
    pub part: u32,
    /// How many lines were passed over, and the number of the first.
    headings: Option<(u64, u64)>,
}

impl Rows {
    pub fn open(paths: &[PathBuf]) -> Result<Rows> {
        Ok(Rows { lines: Lines::open(paths)?, separator: None, header: Rc::default(), part: 0, headings: None })
    }

    /// The cells of the next row, which it counts in `report`.
    pub fn next(&mut self, layout: &mut impl Layout, report: &mut Report) -> Result<Option<Vec<String>>> {
        while let Some(line) = self.lines.read()? {
            if self.lines.place.line == 1 {
                self.separator = None;
                self.part += 1;
            }
            // Joining files can leave a BOM at the start of any line.
            let line = line.trim_start_matches('\u{feff}');
            if line.chars().all(|c| c.is_whitespace() || ",;|\"\u{1a}".contains(c)) || layout.takes_comment(line) {
                continue;
            }
            let is_comment = line.trim_start().starts_with('#');
            let is_open = !is_comment && line.matches('"').count() % 2 == 1;
            if is_open || line.contains('\0') {
                let unclosed = "a quote is not closed; keep each row on one line";
                report.rows_read += 1;
                report.bad_row(&self.lines.place, if line.contains('\0') { SAVE_AS_UTF8 } else { unclosed })?;
                continue;
            }
            let separator = self.separator.unwrap_or_else(|| likeliest_separator(line, layout.fewest_cells()));
            let cells = split(line, separator);
            let opening = match self.separator {
                _ if is_comment => Opening::Title,
                Some(_) if cells[..] == self.header[..] => Opening::Header,
                Some(_) => Opening::Row,
                None => layout.opening(&cells, separator, report).map_err(|complaint| self.lines.error(complaint))?,
            };
            match opening {
                Opening::Title => {
                    self.headings.get_or_insert((0, self.lines.place.line)).0 += 1;
                }
                Opening::Header => {
                    self.separator = Some(separator);
                    self.header = cells.into();
                    self.part += 1;
                }
                Opening::Row => {
                    self.separator = Some(separator);
                    report.rows_read += 1;
                    return Ok(Some(cells));
                }
            }
        }
        report.remarks.extend(self.headings.take().map(|(count, first)| match count {
            1 => format!("skipped a heading or comment on line {first}"),
            _ => format!("skipped {count} lines as headings or comments, from line {first}"),
        }));
        Ok(None)
    }
}

pub fn split(line: &str, separator: u8) -> Vec<String> {
    let mut cells: Vec<String> = if line.contains('"') {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(line.as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        // Quotes that follow a space are still there.
        let unquoted = |cell: &str| Some(cell.strip_prefix(" \"")?.trim_end().strip_suffix('"')?.trim().into());
        record.iter().map(|cell| unquoted(cell).unwrap_or_else(|| cell.trim().into())).collect()
    } else if separator == b' ' {
        line.split_whitespace().map(String::from).collect()
    } else {
        line.split(char::from(separator)).map(|cell| cell.trim().into()).collect()
    };
    cells.retain(|cell| separator != b' ' || !cell.is_empty());
    cells
}

pub fn likeliest_separator(line: &str, fewest_cells: usize) -> u8 {
    let gives_a_row = |&separator: &u8| {
        let cells = split(line, separator);
        cells.len() >= fewest_cells && cells[0].split_whitespace().count() < WORDS_OF_A_ROW
    };
    let divides = |&separator: &u8| split(line, separator).len() > 1;
    SEPARATORS.into_iter().find(gives_a_row).or_else(|| SEPARATORS.into_iter().find(divides)).unwrap_or(b'\t')
}

/// In any country's spelling.
pub fn looks_like_number(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && cell.replace([',', '.', ' ', '\u{a0}'], "").parse::<f64>().is_ok()
}

/// The header that pandas gives to unnamed columns.
pub fn is_numbering(cells: &[String]) -> bool {
    cells.iter().enumerate().all(|(column, cell)| *cell == column.to_string())
}

pub fn refuse_totals(name: &str) -> Result<(), String> {
    if TOTALS.iter().any(|word| name.trim_end_matches(':').eq_ignore_ascii_case(word)) {
        return Err(format!("{} looks like a row of totals; remove it, or rename the job", quote(name)));
    }
    Ok(())
}

/// Also takes `1024.0` and `1.5E+12`, as spreadsheets write them.
pub fn whole_number(cell: &str) -> Option<u64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(number);
    cell.parse().ok().or_else(|| cell.parse().ok().filter(is_whole).map(|number: f64| number as u64))
}
