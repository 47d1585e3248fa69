//! The results as Markdown for a pull request: failures in the open, and passes folded away.

use super::{Checked, Mismatch, PassCounts};
use crate::escape::{printable_lines, without_folders};
use itertools::Itertools;

pub(super) const OPENING: &str = "### yarnsim check: ";
const NOTE: &str = "Note: ";
const REPEAT_HEADING: &str = "To repeat them:";

/// A moved baseline breaks most figures of a run at once, and the first few tell the story.
const MAX_MISMATCHES: usize = 8;

fn backticks_for(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

/// Inside a code span nothing is markup, a link or a mention.
fn cell(text: &str) -> String {
    let text = printable_lines(&without_folders(text)).lines().map(str::trim).join(" ");
    // A table is split at its bars first, and renderers disagree on a backslash before an escaped one.
    let text = text.replace("\\|", "\\ |").replace('|', "\\|");
    let ticks = backticks_for(&text, 1);
    if ticks.len() == 1 { format!("`{text}`") } else { format!("{ticks} {text} {ticks}") }
}

fn table(header: &[&str], rows: &[String]) -> String {
    match rows {
        [] => String::new(),
        _ => format!("| {} |\n{}|\n{}\n", header.join(" | "), "|---".repeat(header.len()), rows.concat()),
    }
}

/// `advice` is about a baseline whose figures have moved.
pub fn report(checked: &[Checked], advice: Option<&str>) -> String {
    let (mut passes, mut failures, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for checked in checked {
        let name = cell(&checked.case.name_in_reports());
        match &checked.result {
            Ok(judged) if judged.mismatches.is_empty() => passes.push(format!("| {name} | {} |\n", judged.extent())),
            Ok(judged) => {
                for Mismatch { source, figure, actual, expected } in judged.mismatches.iter().take(MAX_MISMATCHES) {
                    let cells = [figure, actual, expected, source].map(|text| cell(text));
                    failures.push(format!("| {name} | {} |\n", cells.join(" | ")));
                }
                let rest = judged.mismatches.len().saturating_sub(MAX_MISMATCHES);
                if rest > 0 {
                    failures.push(format!("| {name} | and {rest} more | | | |\n"));
                }
            }
            Err(_) => errors.push(format!("| {name} | {} |\n", cell(&checked.problems_in_reports().concat()))),
        }
    }
    let mut text = format!("{OPENING}{}\n\n", PassCounts::of(checked));
    text += &table(&["Failed", "Figure", "Actual", "Expected", "Source"], &failures);
    if let Some(advice) = advice {
        text += &format!("{NOTE}{}\n\n", cell(advice));
    }
    text += &table(&["Not checked", "Why"], &errors);
    let failed = checked.iter().filter(|checked| !checked.has_passed());
    let commands = failed.filter_map(|checked| checked.repeat.as_deref()).join("\n");
    let commands = printable_lines(&without_folders(&commands));
    if !commands.is_empty() {
        let fence = backticks_for(&commands, 3);
        text += &format!("{REPEAT_HEADING}\n\n{fence}sh\n{commands}\n{fence}\n\n");
    }
    if !passes.is_empty() {
        let table = table(&["Passed", "Checked"], &passes);
        text += &format!("<details><summary>{} passed</summary>\n\n{table}</details>\n", passes.len());
    }
    text
}

/// `lines` follow [`OPENING`]. A page that starts with a pasted report has lines of other shapes too.
pub(super) fn is_rest_of_report(lines: &[String]) -> bool {
    let mut is_in_fence = false;
    lines.iter().skip(1).all(|line| {
        is_in_fence ^= line.starts_with("```");
        let starts = ["|", "```", NOTE, REPEAT_HEADING, "<details><summary>", "</details>"];
        is_in_fence || line.is_empty() || starts.iter().any(|start| line.starts_with(start))
    })
}
