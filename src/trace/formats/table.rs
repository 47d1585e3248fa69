//! Tables whose columns have names: found by a header if there is one, and otherwise by position.

use super::cells::Row;
use super::rows::{self, Layout, LineKind, Rows};
use crate::input::{LINE_ENDS, quote};
use crate::model::error::Result;
use crate::trace::report::Report;
use std::path::PathBuf;
use std::rc::Rc;

const LINES_TO_RECOGNISE: usize = 40;

pub struct Table {
    /// What a row looks like, for messages.
    pub layout: &'static str,
    /// The columns in their usual order: each one's name, and then others by which a header may call it.
    pub columns: &'static [&'static [&'static str]],
    /// The columns that a header must have.
    pub required: &'static [&'static str],
    /// How many cells a row has without a header. `None` for a table that people type: they may misspell a name in
    /// its header, and with a header its rows may stop short.
    pub width: Option<usize>,
    /// What starts a comment in this format.
    pub comment: Option<char>,
}

/// A name without case, spaces and punctuation.
pub fn simplified(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Table {
    fn fewest_cells(&self) -> usize {
        self.width.unwrap_or(self.required.len())
    }

    pub fn index(&self, name: &str) -> usize {
        self.columns.iter().position(|names| names[0] == name).expect("readers ask for their own columns")
    }

    fn column_called(&self, cell: &str) -> Option<usize> {
        let cell = simplified(cell);
        self.columns.iter().position(|names| names.iter().any(|name| simplified(name) == cell))
    }

    /// Whether a header has all of these columns.
    pub fn has_columns(&self, cells: &[String], columns: &[&str]) -> bool {
        let named: Vec<usize> = cells.iter().filter_map(|cell| self.column_called(cell)).collect();
        columns.iter().all(|name| named.contains(&self.index(name)))
    }

    /// Whether the cells of one of a file's first lines pass the test.
    pub fn any_first_line(&self, start: &str, test: impl Fn(&[String]) -> bool) -> bool {
        let is_comment = |line: &str| line.starts_with(|c| c == '#' || Some(c) == self.comment);
        let lines = start.split(LINE_ENDS).filter(|line| !line.trim().is_empty() && !is_comment(line));
        let cells = |line| rows::split(line, rows::likeliest_separator(line, self.fewest_cells()));
        !start.trim_start().starts_with(['{', '[']) && lines.take(LINES_TO_RECOGNISE).any(|line| test(&cells(line)))
    }

    pub fn read(&'static self, paths: &[PathBuf]) -> Result<TableReader> {
        let positions = self.width.map(|_| (0..self.columns.len()).map(Some).collect());
        let columns = Columns { table: self, positions, header_width: None, comments: Vec::new() };
        Ok(TableReader { rows: Rows::open(paths)?, columns })
    }

    /// Gives every row to `read` before the real pass. Faults in rows are ignored, since that pass reports them.
    pub fn preview(&'static self, paths: &[PathBuf], mut read: impl FnMut(&Row) -> Result<(), String>) -> Result<()> {
        let mut discarded = Report { skips_bad_rows: true, ..Report::default() };
        let _ = self.read(paths)?.for_each(&mut discarded, |row, _| read(row));
        Ok(())
    }
}

struct Columns {
    table: &'static Table,
    /// Where each of the table's columns is in a row. A shard without a header keeps the positions of the one before.
    positions: Option<Rc<[Option<usize>]>>,
    header_width: Option<usize>,
    comments: Vec<String>,
}

impl Columns {
    fn read_header(&mut self, cells: &[String], report: &mut Report) -> Result<(), String> {
        let table = self.table;
        let mut positions = vec![None; table.columns.len()];
        for (position, cell) in cells.iter().enumerate() {
            match table.column_called(cell) {
                Some(column) if positions[column].replace(position).is_some() => {
                    return Err(format!("the header has two columns for `{}`; keep one", table.columns[column][0]));
                }
                None if table.width.is_none() && !cell.is_empty() => self.ignore_column(cell, report)?,
                _ => {}
            }
        }
        let is_usual = positions.iter().enumerate().all(|(column, position)| position.is_none_or(|at| at == column));
        if is_usual && table.width.is_some_and(|width| cells.len() >= width) {
            positions = (0..positions.len()).map(Some).collect();
        }
        if let Some(name) = table.required.iter().find(|name| positions[table.index(name)].is_none()) {
            return Err(format!("the header has no column `{name}`; {}", table.layout));
        }
        self.positions = Some(positions.into());
        self.header_width = Some(cells.len());
        Ok(())
    }

    /// A column of the user's own is harmless, but a misspelt one would lose its values.
    fn ignore_column(&self, cell: &str, report: &mut Report) -> Result<(), String> {
        let word: String = simplified(cell).chars().take(100).collect();
        let has_unit = |name: &str| cell.to_lowercase().split(['(', '[', '_', ' ']).next() == Some(name);
        let is_near = |name: &&str| {
            strsim::damerau_levenshtein(&word, &simplified(name)) <= name.len() / 4
                || (["submit", "duration", "memory"].contains(name) && has_unit(name))
        };
        if let Some(name) = self.table.columns.iter().map(|names| names[0]).find(is_near) {
            let advice = "Units go in the cells; a column of your own needs a name less like it";
            return Err(format!("there is no column {}; did you mean `{name}`? {advice}", quote(cell)));
        }
        let remark = format!("ignored the column {}", quote(cell));
        if !report.remarks.contains(&remark) {
            report.remarks.push(remark);
        }
        Ok(())
    }

    fn check_width(&self, cells: &[String]) -> Result<(), String> {
        let Table { layout, columns, width, .. } = self.table;
        let fewest = width.map_or(0, |width| self.header_width.unwrap_or(width).min(width));
        let most = self.header_width.unwrap_or(columns.len());
        if cells.len() < fewest {
            return Err(format!("{} has {} of {fewest} columns; {layout}", quote(&cells.join(" ")), cells.len()));
        }
        let Some(extra) = cells.iter().skip(most).find(|cell| !cell.is_empty()) else { return Ok(()) };
        let advice = "put quotes around a cell that holds the separator";
        Err(format!("{} lies beyond the last of {most} columns; {advice}", quote(extra)))
    }
}

impl Layout for Columns {
    fn fewest_cells(&self) -> usize {
        self.table.fewest_cells()
    }

    fn line_kind(&mut self, cells: &[String], separator: u8, report: &mut Report) -> Result<LineKind, String> {
        let count = |test: &dyn Fn(&str) -> bool| cells.iter().filter(|cell| test(cell)).count();
        let (named, numbers) =
            (count(&|cell| self.table.column_called(cell).is_some()), count(&rows::looks_like_number));
        // The words of a title are cells too.
        let is_enough = |found: usize| found >= 2 && (separator != b' ' || found * 2 > cells.len());
        if is_enough(named) && numbers == 0 {
            return self.read_header(cells, report).map(|()| LineKind::Header);
        }
        let is_row = match self.table.width {
            Some(_) => is_enough(numbers) && !rows::is_numbering(cells),
            None => is_enough(count(&|cell| cell.contains(|c: char| c.is_ascii_digit()))),
        };
        if is_row && self.positions.is_none() {
            let has_required = |name: &&str| cells.get(self.table.index(name)).is_some_and(|cell| !cell.is_empty());
            if separator == b' ' || !self.table.required.iter().all(has_required) {
                return Ok(LineKind::Title);
            }
            self.positions = Some((0..self.table.columns.len()).map(Some).collect());
        }
        Ok(if is_row { LineKind::Row } else { LineKind::Title })
    }

    fn takes_comment(&mut self, line: &str) -> bool {
        let comment = self.table.comment.and_then(|mark| line.trim_start_matches([' ', '\t', '"']).strip_prefix(mark));
        let Some(comment) = comment else { return false };
        self.comments.push(comment.into());
        true
    }
}

pub struct TableReader {
    rows: Rows,
    columns: Columns,
}

impl TableReader {
    /// Gives rows to `read` until it returns something. A row of which it complains counts as a bad row.
    pub fn next<T>(
        &mut self,
        report: &mut Report,
        mut read: impl FnMut(&Row, &mut Report) -> Result<Option<T>, String>,
    ) -> Result<Option<T>> {
        while let Some(cells) = self.rows.next(&mut self.columns, report)? {
            let row = Row {
                table: self.columns.table,
                positions: self.columns.positions.clone().unwrap_or_default(),
                comments: std::mem::take(&mut self.columns.comments),
                place: self.rows.lines.place.clone(),
                header: Rc::clone(&self.rows.header),
                part: self.rows.part,
                cells,
            };
            match self.columns.check_width(&row.cells).and_then(|()| read(&row, report)) {
                Ok(Some(item)) => return Ok(Some(item)),
                Ok(None) => {}
                Err(complaint) => report.bad_row(&row.place, complaint)?,
            }
        }
        Ok(None)
    }

    /// Gives every row to `read`.
    pub fn for_each(
        &mut self,
        report: &mut Report,
        mut read: impl FnMut(&Row, &mut Report) -> Result<(), String>,
    ) -> Result<()> {
        self.next(report, |row, report| read(row, report).map(|()| None::<()>)).map(drop)
    }
}

pub fn whole_vcores(cores: f64, report: &mut Report) -> i64 {
    if cores.fract() > 0.0 {
        report.assume("a fraction of a core is rounded up to a whole vcore");
    }
    cores.ceil() as i64
}
