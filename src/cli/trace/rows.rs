//! What `yarnsim trace info` says of any file's rows.

use crate::trace::report::Report;
use itertools::Itertools;
use serde_json::{Value, json};

/// Adds the figures about rows at the end of `facts`, which is an object.
pub fn add_to_json(mut facts: Value, report: &Report) -> Value {
    facts["rows_read"] = json!(report.rows_read);
    facts["rows_kept"] = json!(report.rows_kept());
    facts["skipped"] = json!(report.skipped_rows());
    facts["assumptions"] = json!(report.assumptions);
    facts["remarks"] = json!(report.remarks);
    facts
}

/// The format and the rows, then `facts`, the lines of `details`, and what was skipped or assumed.
pub fn describe(format: &str, report: &Report, facts: &[(&str, String)], details: Vec<String>) -> String {
    let first =
        [("format", format.into()), ("rows", format!("{} read, {} kept", report.rows_read, report.rows_kept()))];
    let facts = first.iter().chain(facts).map(|(name, value)| format!("{name:<18}{value}"));
    let findings = report.sentences();
    let gap = (!findings.is_empty()).then(String::new);
    facts.chain(details).chain(gap).chain(findings).join("\n")
}
