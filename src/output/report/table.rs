//! A table that the page's script can sort.

use super::wording::{self, amount};
use crate::escape::markup;

const MAX_ROWS: usize = 500;

pub enum Entry {
    Text(String),
    /// What it sorts by, and how it reads.
    Number(Option<f64>, String),
    /// A name beside the style that a chart gives it.
    Key(&'static str, &'static str),
}

impl Entry {
    pub fn name(text: &str) -> Entry {
        Entry::Text(wording::name(text))
    }

    pub fn number(value: impl Into<Option<f64>>, show: impl Fn(f64) -> String) -> Entry {
        let value = value.into();
        Entry::Number(value, value.map_or("-".into(), show))
    }

    pub fn count(count: u64) -> Entry {
        Entry::number(count as f64, amount)
    }

    fn html(&self) -> String {
        match self {
            Entry::Text(text) => format!("<td>{}</td>", markup(text)),
            Entry::Number(value, text) => {
                format!(
                    "<td data-value=\"{}\">{}</td>",
                    value.map(|value| value.to_string()).unwrap_or_default(),
                    markup(text)
                )
            }
            Entry::Key(style, text) => format!("<td class=\"key\"><span class=\"swatch {style}\"></span>{text}</td>"),
        }
    }
}

pub struct Table {
    columns: Vec<&'static str>,
    rows: Vec<Vec<Entry>>,
    left_out: usize,
}

impl Table {
    /// Only so many rows are kept, so those that matter most come first.
    pub fn new(columns: &[&'static str], rows: impl IntoIterator<Item = Vec<Entry>>) -> Table {
        let mut all = rows.into_iter();
        let rows = all.by_ref().take(MAX_ROWS).collect();
        Table { columns: columns.into(), rows, left_out: all.count() }
    }

    pub fn html(&self) -> String {
        let Some(first) = self.rows.first() else { return "<p class=\"hint\">There are none.</p>\n".into() };
        let heading = |(title, entry): (&&str, &Entry)| {
            let class = if matches!(entry, Entry::Number(..)) { " class=\"number\"" } else { "" };
            format!("<th scope=\"col\"{class}><button>{title}</button></th>")
        };
        let headings: String = self.columns.iter().zip(first).map(heading).collect();
        let row = |row: &Vec<Entry>| format!("<tr>{}</tr>\n", row.iter().map(Entry::html).collect::<String>());
        let rows: String = self.rows.iter().map(row).collect();
        let rest = match self.left_out {
            0 => String::new(),
            more => format!("<p class=\"hint\">Rows left out: {}. The CSV files have them.</p>\n", amount(more as f64)),
        };
        format!(
            "<div class=\"table\"><table><thead><tr>{headings}</tr></thead><tbody>\n{rows}</tbody></table></div>\n{rest}"
        )
    }
}
