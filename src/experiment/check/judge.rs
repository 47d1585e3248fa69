//! What counts as a failure of a run, apart from a baseline.

use crate::meter::{Cell, Records, Table};
use crate::model::error::Result;
use crate::scenario::{Figures, Scenario, spell_figure};
use std::fmt;

pub struct Finding {
    /// The line, the baseline or the rule that says what was expected.
    pub source: String,
    pub figure: String,
    pub actual: String,
    pub expected: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {} is {}, expected {}", self.source, self.figure, self.actual, self.expected)
    }
}

/// Counts those of the warm-up too, which the summary leaves out.
#[derive(Default)]
pub struct Rejections {
    count: u64,
    first: Option<String>,
}

impl Records for Rejections {
    fn write(&mut self, table: Table, row: &[Cell]) -> Result<()> {
        let cell = |name| table.header().split(',').zip(row).find(|(column, _)| *column == name).map(|(_, cell)| cell);
        if table == Table::Apps && matches!(cell("state"), Some(Cell::Text("rejected"))) {
            self.count += 1;
            self.first = self.first.take().or_else(|| Some(format!("{}: {}", cell("app")?, cell("reason")?)));
        }
        Ok(())
    }

    fn wants_timelines(&self) -> bool {
        false
    }
}

pub fn against_expectations(scenario: &Scenario, figures: &Figures, rejections: &Rejections) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for expectation in &scenario.expectations {
        findings.extend(expectation.broken_by(figures)?.map(|actual| Finding {
            source: expectation.origin.to_string(),
            figure: expectation.key.clone(),
            actual: spell_figure(actual),
            expected: expectation.written.clone(),
        }));
    }
    let about = |key: &'static str| scenario.expectations.iter().filter(move |expectation| expectation.key == key);
    let by_default = |figure: &str, actual, expected| Finding {
        source: "by default".into(),
        figure: figure.into(),
        actual,
        expected,
    };

    let verdict = spell_figure(&figures["verdict"]);
    let is_stall = ["deadlock", "livelock"].contains(&verdict.as_str());
    let is_reported = findings.iter().any(|finding| finding.figure == "verdict");
    if is_stall && !is_reported && !about("verdict").any(|expectation| expectation.asks_for(&verdict)) {
        let expected = format!("no stall, unless [expect] has verdict = \"{verdict}\"");
        findings.push(by_default("verdict", verdict, expected));
    }
    if let Some(first) = rejections.first.as_ref().filter(|_| about("apps_rejected").next().is_none()) {
        let actual = format!("{} (the first: {first})", rejections.count);
        findings.push(by_default("apps_rejected", actual, "0, unless [expect] has apps_rejected".into()));
    }
    Ok(findings)
}
