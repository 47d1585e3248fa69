//! CSV that pandas, R and a spreadsheet all read as it was meant.

use crate::meter::{Cell, Summary};
use serde_json::{Value, json};
use std::fmt::Write as _;
use std::io::{self, Write};

const BUFFER_BYTES: usize = 1 << 16;

pub struct TableWriter<W: Write> {
    csv: csv::Writer<W>,
    /// Reused for every cell.
    text: String,
}

impl<W: Write> TableWriter<W> {
    pub fn new(sink: W) -> TableWriter<W> {
        TableWriter {
            csv: csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_writer(sink),
            text: String::new(),
        }
    }

    pub fn write<'a>(&mut self, row: impl IntoIterator<Item = Cell<'a>>) -> io::Result<()> {
        for cell in row {
            self.text.clear();
            if matches!(cell, Cell::Text(text) if looks_like_a_formula(text)) {
                self.text.push('\'');
            }
            write!(self.text, "{cell}").expect("a string takes anything");
            self.csv.write_field(&self.text)?;
        }
        Ok(self.csv.write_record(None::<&[u8]>)?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.csv.flush()
    }
}

fn looks_like_a_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// One row, whose columns are the keys that `[expect]` takes.
pub fn write_summary(summary: &Summary, sink: impl Write) -> io::Result<()> {
    let (summary, mut columns) = (json!(summary), Vec::new());
    flatten("", &summary, &mut columns);
    let mut table = TableWriter::new(sink);
    table.write(columns.iter().map(|(key, _)| Cell::Text(key)))?;
    table.write(columns.iter().map(|&(_, cell)| cell))?;
    table.flush()
}

fn flatten<'a>(key: &str, value: &'a Value, columns: &mut Vec<(String, Cell<'a>)>) {
    let cell = match value {
        Value::Object(members) => {
            let dot = if key.is_empty() { "" } else { "." };
            return members.iter().for_each(|(name, member)| flatten(&format!("{key}{dot}{name}"), member, columns));
        }
        Value::Null | Value::Array(_) => Cell::Empty,
        Value::Bool(flag) => Cell::Flag(*flag),
        Value::String(text) => Cell::Text(text),
        Value::Number(number) => Cell::or_empty(number.as_f64(), Cell::Real),
    };
    columns.push((key.into(), cell));
}
