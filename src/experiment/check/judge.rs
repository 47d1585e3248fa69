//! What counts as a failure of a run, apart from a baseline.

use crate::experiment::run::{Unmet, unmet_expectations};
use crate::meter::{Cell, Records, Report, Table};
use crate::model::error::Result;
use crate::model::queue_mapping::full_path;
use crate::scenario::{Scenario, spell_figure};
use indexmap::IndexMap;
use std::fmt;

const BY_DEFAULT: &str = "by default";

/// The states in `apps.csv` that fail a check, each with the figure by which `[expect]` can allow it.
const BAD_ENDS: [(&str, &str); 2] = [("rejected", "apps_rejected"), ("failed", "apps_failed")];

pub struct Mismatch {
    /// The line, the baseline or the rule that says what was expected.
    pub source: String,
    pub figure: String,
    pub actual: String,
    pub expected: String,
}

impl Mismatch {
    fn by_default(figure: &str, actual: String, expected: String) -> Mismatch {
        Mismatch { source: BY_DEFAULT.into(), figure: figure.into(), actual, expected }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {} is {}, expected {}", self.source, self.figure, self.actual, self.expected)
    }
}

/// The rejected and the failed applications that `[expect]` does not mention. Unlike the summary, it counts those of
/// the warm-up too.
pub struct BadEnds<'a> {
    scenario: &'a Scenario,
    /// By figure: how many, and the first with its reason.
    unexpected: IndexMap<&'static str, (u64, String)>,
}

impl<'a> BadEnds<'a> {
    pub fn new(scenario: &'a Scenario) -> BadEnds<'a> {
        BadEnds { scenario, unexpected: IndexMap::new() }
    }

    /// An expectation about one queue says nothing of the applications in others.
    fn is_mentioned(&self, figure: &str, queue: &str) -> bool {
        self.scenario.expectations.iter().any(|expectation| {
            let about = expectation.key.strip_prefix("queues.").and_then(|key| key.rsplit_once('.'));
            match about {
                Some((path, name)) => name == figure && format!("{queue}.").starts_with(&(full_path(path) + ".")),
                None => expectation.key == figure,
            }
        })
    }
}

impl Records for BadEnds<'_> {
    fn write(&mut self, table: Table, row: &[Cell]) -> Result<()> {
        if table != Table::Apps {
            return Ok(());
        }
        let text = |name| match table.columns().zip(row).find(|(column, _)| *column == name) {
            Some((_, Cell::Text(text))) => *text,
            _ => "",
        };
        if let Some((_, figure)) = BAD_ENDS.into_iter().find(|(state, _)| *state == text("state"))
            && !self.is_mentioned(figure, text("queue"))
        {
            let first = || (0, format!("{}: {}", text("app"), text("reason")));
            self.unexpected.entry(figure).or_insert_with(first).0 += 1;
        }
        Ok(())
    }

    fn wants_details(&self) -> bool {
        false
    }
}

pub fn against_expectations(scenario: &Scenario, report: &Report, bad_ends: &BadEnds) -> Result<Vec<Mismatch>> {
    let mismatch = |Unmet { expectation, actual }| Mismatch {
        source: expectation.origin.to_string(),
        figure: expectation.key.clone(),
        actual,
        expected: expectation.written.clone(),
    };
    let mut mismatches: Vec<Mismatch> = unmet_expectations(scenario, report)?.into_iter().map(mismatch).collect();

    let verdict = spell_figure(&serde_json::json!(report.summary.verdict));
    let is_stall = ["deadlock", "livelock"].contains(&verdict.as_str());
    let is_reported = mismatches.iter().any(|mismatch| mismatch.figure == "verdict");
    let is_expected = scenario.expectations.iter().any(|one| one.key == "verdict" && one.asks_for(&verdict));
    if is_stall && !is_reported && !is_expected {
        let expected = format!("no stall, unless [expect] has verdict = \"{verdict}\"");
        mismatches.push(Mismatch::by_default("verdict", verdict, expected));
    }
    for (figure, (count, first)) in &bad_ends.unexpected {
        let actual = format!("{count} (the first: {first})");
        mismatches.push(Mismatch::by_default(figure, actual, format!("0, unless [expect] has {figure}")));
    }
    for typo in &scenario.likely_typos {
        let expected = "a name that Hadoop reads".into();
        mismatches.push(Mismatch::by_default("a Hadoop property", format!("misspelt ({typo})"), expected));
    }
    Ok(mismatches)
}
