//! One row of a table, and the values in its cells.

use super::table::Table;
use super::{rounding, rows};
use crate::input::{NOT_TEXT, Place, SAVE_AS_UTF8, quote};
use crate::model::time::Millis;
use std::borrow::Cow;
use std::fmt::Display;
use std::rc::Rc;

/// Late enough for any date, and small enough to be exact in milliseconds.
const MAX_SECONDS: f64 = 1e11;
/// How pandas, R and databases write an empty cell among numbers.
const MISSING: [&str; 6] = ["nan", "na", "n/a", "#n/a", "null", "\\n"];

pub struct Row {
    pub table: &'static Table,
    pub positions: Rc<[Option<usize>]>,
    pub cells: Vec<String>,
    /// Empty if the file has no header.
    pub header: Rc<[String]>,
    /// Rises with each file, and with each header in a file that was joined from several.
    pub part: u32,
    /// The comments in the format's own style since the row before.
    pub comments: Vec<String>,
    pub place: Place,
}

impl Row {
    fn position(&self, column: &str) -> Option<usize> {
        self.positions[self.table.index(column)]
    }

    pub fn has_column(&self, column: &str) -> bool {
        self.position(column).is_some()
    }

    /// The cell in a column. Empty if the file lacks the column.
    pub fn text(&self, column: &str) -> &str {
        self.position(column).and_then(|position| self.cells.get(position)).map_or("", |cell| cell)
    }

    /// What the header calls the column.
    pub fn heading(&self, column: &str) -> &str {
        self.position(column).and_then(|position| self.header.get(position)).map_or("", |cell| cell)
    }

    /// The heading and the text of each cell that is filled, in a column that the format does not have.
    pub fn ignored_cells(&self) -> impl Iterator<Item = (&str, &str)> {
        let cells = self.header.iter().zip(&self.cells).enumerate();
        let ignored =
            cells.filter(|(position, (_, cell))| !cell.is_empty() && !self.positions.contains(&Some(*position)));
        ignored.map(|(_, (heading, cell))| (heading.as_str(), cell.as_str()))
    }

    pub fn complain(&self, column: &str, cause: impl Display) -> String {
        let position = self.position(column).unwrap_or_default() + 1;
        format!("column {position} ({column}) is {}; {cause}", quote(self.text(column)))
    }

    pub fn name(&self, column: &str) -> Result<Option<&str>, String> {
        match self.text(column) {
            name if name.contains(NOT_TEXT) => Err(self.complain(column, SAVE_AS_UTF8)),
            name if name.contains(char::is_control) => Err(self.complain(column, "a name has no control characters")),
            name => Ok(Some(name).filter(|name| !name.is_empty())),
        }
    }

    /// For a cell that holds an amount, perhaps with a decimal comma. `None` if it is empty.
    pub fn parse<T, E: Display>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, String> {
        let text = self.text(column);
        if text.is_empty() || MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            return Ok(None);
        }
        let text = match text.split_once(',') {
            _ if is_grouped(text, ',') => return Err(self.complain(column, AMBIGUOUS_MARK)),
            Some((whole, _)) if whole.bytes().all(|c| c.is_ascii_digit() || c == b':') => text.replace(',', ".").into(),
            _ => Cow::from(text),
        };
        parse(&text).map(Some).map_err(|cause| self.complain(column, cause))
    }

    pub fn number(&self, column: &str) -> Result<Option<f64>, String> {
        self.parse(column, |text| {
            text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")
        })
    }

    pub fn whole(&self, column: &str) -> Result<Option<u64>, String> {
        self.parse(column, |text| {
            if is_grouped(text, '.') {
                return Err(AMBIGUOUS_MARK);
            }
            rows::whole_number(text).ok_or("expected a whole number, 0 or more")
        })
    }

    pub fn amount(&self, column: &str) -> Result<Option<f64>, String> {
        match self.number(column)? {
            Some(number) if number < 0.0 => Err(self.complain(column, "it cannot be negative")),
            number => Ok(number),
        }
    }

    pub fn seconds(&self, column: &str) -> Result<Option<Millis>, String> {
        match self.amount(column)? {
            Some(seconds) if seconds > MAX_SECONDS => Err(self.complain(column, "expected seconds")),
            Some(_) if rounding::has_rounded_a_date(&self.text(column).replace(',', "."), 1000.0) => {
                Err(self.complain(column, rounding::ADVICE))
            }
            seconds => Ok(seconds.map(|seconds| (seconds * 1000.0).round() as Millis)),
        }
    }

    /// For a column that has no fractions of a second, where a point can only have grouped thousands.
    pub fn whole_seconds(&self, column: &str) -> Result<Option<Millis>, String> {
        self.whole(column).and_then(|_| self.seconds(column))
    }

    /// For a unit so small that a point before three digits is likelier to have grouped thousands.
    pub fn fine_amount(&self, column: &str) -> Result<Option<f64>, String> {
        if is_grouped(self.text(column), '.') {
            return Err(self.complain(column, AMBIGUOUS_MARK));
        }
        self.amount(column)
    }

    /// Refuses an empty cell.
    pub fn need<'a, T>(
        &'a self,
        column: &str,
        read: impl FnOnce(&'a Row, &str) -> Result<Option<T>, String>,
    ) -> Result<T, String> {
        read(self, column)?.ok_or_else(|| self.complain(column, "it needs a value"))
    }
}

pub const AMBIGUOUS_MARK: &str = "the mark could be a decimal point or could group thousands; write a plain number";

/// As in `1,024`, but not `0,125`, `1,5` or `1,200E+03`.
pub fn is_grouped(text: &str, mark: char) -> bool {
    text.split_once(mark).is_some_and(|(first, rest)| {
        let is_start = (1..=3).contains(&first.len()) && !first.starts_with('0') && first.parse::<u32>().is_ok();
        let has_exponent = rest.contains(['e', 'E']) && rest.parse::<f64>().is_ok();
        is_start && !has_exponent && rest.bytes().take_while(u8::is_ascii_digit).count() == 3
    })
}
