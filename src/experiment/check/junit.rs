//! The results as JUnit XML. It has no times, so that the same input gives the same bytes.

use super::{Checked, Tally};
use crate::escape::markup;

fn test_case(checked: &Checked) -> String {
    let (name, file) = (markup(&checked.case.to_string()), markup(&checked.case.path.display().to_string()));
    let opening = format!(r#"    <testcase name="{name}" classname="yarnsim" file="{file}""#);
    let mut lines = checked.problems();
    let Some(first) = lines.first() else { return opening + "/>\n" };
    let message = markup(first.lines().next().unwrap_or_default());
    lines.extend(checked.repeat.iter().map(|command| format!("repeat: {command}")));
    let (element, body) = (if checked.result.is_ok() { "failure" } else { "error" }, markup(&lines.join("\n")));
    format!("{opening}>\n      <{element} message=\"{message}\">{body}</{element}>\n    </testcase>\n")
}

pub fn report(checked: &[Checked]) -> String {
    let Tally { failed, errors, .. } = Tally::of(checked);
    let suite = format!(r#"name="yarnsim check" tests="{}" failures="{failed}" errors="{errors}""#, checked.len());
    let cases: String = checked.iter().map(test_case).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites {suite}>\n  <testsuite {suite} skipped=\"0\">\n{cases}  </testsuite>\n</testsuites>\n"
    )
}
