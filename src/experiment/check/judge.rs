//! What counts as a failure of a run, apart from a baseline.

use crate::experiment::run::{Mismatch, unmet_expectations};
use crate::meter::{Cell, Records, Report, Row, Table};
use crate::model::error::Result;
use crate::model::queue_mapping::full_path;
use crate::scenario::{Scenario, spell_figure};
use indexmap::IndexMap;

/// The states in `apps.csv` that fail a check, each with the figure by which `[expect]` can allow it.
const BAD_ENDS: [(&str, &str); 2] = [("rejected", "apps_rejected"), ("failed", "apps_failed")];

fn by_default(figure: &str, actual: String, expected: String) -> Mismatch {
    Mismatch { source: "by default".into(), figure: figure.into(), actual, expected }
}

/// The rejected and the failed applications that `[expect]` does not mention. Those of the warm-up count too,
/// though the summary leaves them out.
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
    fn write(&mut self, table: Table, cells: &[Cell]) -> Result<()> {
        let row = Row { table, cells };
        if table == Table::Apps
            && let Some((_, figure)) = BAD_ENDS.into_iter().find(|(state, _)| *state == row.word("state"))
            && !self.is_mentioned(figure, row.word("queue"))
        {
            let first = || (0, format!("{}: {}", row.word("app"), row.word("reason")));
            self.unexpected.entry(figure).or_insert_with(first).0 += 1;
        }
        Ok(())
    }

    fn wants_details(&self) -> bool {
        false
    }
}

pub fn against_expectations(scenario: &Scenario, report: &Report, bad_ends: &BadEnds) -> Result<Vec<Mismatch>> {
    let mut mismatches = unmet_expectations(scenario, report)?;

    let verdict = spell_figure(&serde_json::json!(report.summary.verdict));
    let is_stall = ["deadlock", "livelock"].contains(&verdict.as_str());
    let is_reported = mismatches.iter().any(|mismatch| mismatch.figure == "verdict");
    let is_expected = scenario.expectations.iter().any(|one| one.key == "verdict" && one.asks_for(&verdict));
    if is_stall && !is_reported && !is_expected {
        let expected = format!("no stall, unless [expect] has verdict = \"{verdict}\"");
        mismatches.push(by_default("verdict", verdict, expected));
    }
    for (figure, (count, first)) in &bad_ends.unexpected {
        let actual = format!("{count} (the first: {first})");
        mismatches.push(by_default(figure, actual, format!("0, unless [expect] has {figure}")));
    }
    for typo in &scenario.likely_typos {
        let expected = "a name that Hadoop reads".into();
        mismatches.push(by_default("a Hadoop property", format!("misspelt ({typo})"), expected));
    }
    Ok(mismatches)
}
