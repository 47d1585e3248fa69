//! The results as JUnit XML. It has no times, so that the same input gives the same bytes.

use super::{Checked, PassCounts};
use crate::escape::{markup, without_folders};

pub(super) const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>";
const SUITE_NAME: &str = r#"name="yarnsim check""#;
const CLOSING: &str = "</testsuites>";

fn text(text: &str) -> String {
    markup(&without_folders(text))
}

fn test_case(checked: &Checked) -> String {
    let (name, file) = (text(&checked.case.name_in_reports()), text(&checked.case.path_in_reports.to_string_lossy()));
    let opening = format!(r#"    <testcase name="{name}" classname="yarnsim" file="{file}""#);
    let mut lines = checked.problems_in_reports();
    let Some(first) = lines.first() else { return opening + "/>\n" };
    let message = text(first.lines().next().unwrap_or_default());
    lines.extend(checked.repeat.iter().map(|command| format!("repeat: {command}")));
    let (element, body) = (if checked.result.is_ok() { "failure" } else { "error" }, text(&lines.join("\n")));
    format!("{opening}>\n      <{element} message=\"{message}\">{body}</{element}>\n    </testcase>\n")
}

pub fn report(checked: &[Checked]) -> String {
    let PassCounts { failed, errors, .. } = PassCounts::of(checked);
    let suite = format!(r#"{SUITE_NAME} tests="{}" failures="{failed}" errors="{errors}""#, checked.len());
    let cases: String = checked.iter().map(test_case).collect();
    format!("{OPENING}\n<testsuites {suite}>\n  <testsuite {suite} skipped=\"0\">\n{cases}  </testsuite>\n{CLOSING}\n")
}

/// `lines` follow [`OPENING`].
pub(super) fn is_rest_of_report(lines: &[String]) -> bool {
    matches!(lines, [_, root, .., last] if root.starts_with(&format!("<testsuites {SUITE_NAME} ")) && last == CLOSING)
}
