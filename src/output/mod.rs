//! What a run leaves behind: a folder of tables and charts, and a summary for the terminal.

mod charts;
mod folder;
mod staging;
mod tables;
#[cfg(test)]
mod tests;
mod text;

pub use folder::RunFolder;
pub use text::summary_text;

use crate::meter::{Report, Summary};
use serde::Serialize;

/// The contents of `summary.json`.
pub fn summary_json(report: &Report) -> String {
    #[derive(Serialize)]
    struct WithNotes<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        notes: &'a [String],
    }
    let summary = WithNotes { summary: &report.summary, notes: &report.notes };
    serde_json::to_string_pretty(&summary).expect("every key is text") + "\n"
}

/// Keeps a name from steering a terminal or breaking an XML file.
fn printable(text: &str) -> String {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.chars().map(|c| if is_unfit(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// Three significant digits or the whole number, without trailing zeros.
fn round_number(value: f64) -> String {
    let mut decimals = 0;
    let mut scaled = value.abs();
    while scaled > 0.0 && scaled < 100.0 && decimals < 9 {
        (scaled, decimals) = (scaled * 10.0, decimals + 1);
    }
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}
