//! What a scenario has to show: some figures, a fault, or a difference from another engine.

use crate::experiment::check::{BadEnds, against_expectations};
use crate::experiment::run::{self, Mismatch};
use crate::experiment::{self, lockstep, outside};
use crate::external::ExternalEngine;
use crate::meter::{NoRecords, Report};
use crate::model::error::{Error, Result};
use crate::policies::Policies;
use crate::scenario::{self, Expectation, Overrides, Scenario, figures};
use crate::sim::Mode;
use crate::tune::{in_plain_numbers, split_condition};
use itertools::Itertools;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

/// A candidate is given up once its run is this many times as long as the best one's, as when it has lost its `until`.
const LONGEST_RUN_FACTOR: u64 = 4;
const EVENTS_ALWAYS_ALLOWED: u64 = 200_000;
/// A fault is the same one if its message starts with this many of the same words.
const WORDS_OF_A_FAULT: usize = 8;

pub struct Symptom<'a> {
    policies: &'a Policies,
    /// The `[expect]` of the result.
    conditions: Map<String, Value>,
    /// The fault that the scenario ends in under the audit.
    pub fault: Option<String>,
    referee: Option<Referee<'a>>,
    /// How long the scenario's own run was.
    pub(super) events: u64,
}

/// An engine is slow to start, so one process serves every run.
struct Referee<'a> {
    command: (&'a str, Duration),
    process: Mutex<Option<ExternalEngine>>,
}

/// Without names and numbers, which change as the scenario shrinks.
fn gist(fault: &str) -> Vec<&str> {
    let words =
        fault.split([' ', ',', ':', '\n']).filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic));
    words.take(WORDS_OF_A_FAULT).collect()
}

impl<'a> Symptom<'a> {
    /// Runs the scenario, and refuses a symptom that it does not show.
    pub fn of(
        scenario: &Scenario,
        kept: &[String],
        keeps_fault: bool,
        engine: Option<(&'a str, Duration)>,
        policies: &'a Policies,
    ) -> Result<Symptom<'a>> {
        let known = figures(&json!(run::empty_report(scenario)?.summary));
        let read = |text: &String| {
            let ((typed, written), origin) = (split_condition(text), format!("--keep {text}"));
            Expectation::of_argument(typed.trim(), if written.is_empty() { "" } else { "0" }, &origin)?;
            let key = scenario::full_key(&scenario::plain_key(typed), &origin, &known)?;
            let condition = Expectation::of_argument(&key, &in_plain_numbers(written, &key), &origin)?;
            // A condition that cannot apply to its figure is refused before the run.
            condition.broken_by(&known)?;
            Ok::<_, Error>(condition)
        };
        let conditions: Vec<Expectation> = kept.iter().map(read).try_collect()?;
        if let Some(key) = conditions.iter().map(|condition| &condition.key).duplicates().next() {
            return Err(Error::Input(format!("`{key}` is kept twice; give one range, as in '{key}=1..5'")));
        }
        let referee = engine.map(|command| Referee { command, process: Mutex::new(None) });
        let mut symptom = Symptom { policies, conditions: Map::new(), fault: None, referee, events: 0 };
        let (ran, events) = symptom.run(scenario, keeps_fault, u64::MAX);
        symptom.events = events;
        let report = match ran {
            Err(Error::Fault(fault)) if keeps_fault => return Ok(Symptom { fault: Some(fault), ..symptom }),
            Ok(_) if keeps_fault => return Err(Error::Input("the run has no fault, even under the audit".into())),
            other => other?,
        };
        let summary = figures(&json!(report.summary));
        for condition in &conditions {
            if let Some(figure) = condition.broken_by(&summary)? {
                let figure = scenario::spell_figure(figure);
                return Err(condition.origin.error(format!("the scenario does not show this; its figure is {figure}")));
            }
            let written =
                condition.written.strip_prefix('=').filter(|rest| !rest.starts_with('=')).unwrap_or(&condition.written);
            symptom.conditions.insert(condition.key.clone(), written.into());
        }
        if symptom.referee.is_some() && !symptom.differs(scenario)? {
            return Err(Error::Input("the two engines agree on this scenario from start to end".into()));
        }
        Ok(symptom)
    }

    pub(super) fn expectations(&self) -> Value {
        if self.conditions.is_empty() { Value::Null } else { self.conditions.clone().into() }
    }

    /// Adds to the document's `[expect]` what `check` fails on unless it is expected: a stall, or applications that
    /// failed or were rejected.
    pub(super) fn expect_bad_ends(&self, document: &mut Value) -> Result<()> {
        if self.conditions.is_empty() {
            return Ok(());
        }
        let scenario = self.load(document)?;
        let mut bad_ends = BadEnds::new(&scenario);
        let report = run::run(&scenario, self.policies, Mode::default(), &mut bad_ends)?;
        let summary = json!(report.summary);
        for Mismatch { figure, .. } in against_expectations(&scenario, &report, &bad_ends)? {
            if let Some(value) = summary.get(&figure) {
                document["expect"][&figure] = value.clone();
            }
        }
        Ok(())
    }

    pub(super) fn runs_at_once(&self) -> usize {
        if self.referee.is_some() { 1 } else { rayon::current_num_threads() }
    }

    pub(super) fn load(&self, document: &Value) -> Result<Scenario> {
        // A command in the document was allowed when the user's own scenario was loaded.
        let overrides = Overrides { allow_exec: true, ..Overrides::default() };
        Scenario::parse(Path::new("simplified.json"), &document.to_string(), &overrides, &self.policies.names())
    }

    /// The events of the document's run, if it loads and shows the symptom. `usual_events` are those of the best so far.
    pub(super) fn is_shown_by(&self, document: &Value, usual_events: u64) -> Option<u64> {
        let scenario = self.load(document).ok()?;
        let most_events = usual_events * LONGEST_RUN_FACTOR + EVENTS_ALWAYS_ALLOWED;
        let (ran, events) = self.run(&scenario, self.fault.is_some(), most_events);
        let is_shown = match (ran, &self.fault) {
            (Err(Error::Fault(found)), Some(fault)) => gist(&found) == gist(fault),
            (Ok(report), None) => run::unmet_expectations(&scenario, &report).is_ok_and(|unmet| unmet.is_empty()),
            _ => false,
        };
        (is_shown && (self.referee.is_none() || self.differs(&scenario).unwrap_or(false))).then_some(events)
    }

    fn run(&self, scenario: &Scenario, audit: bool, most_events: u64) -> (Result<Report>, u64) {
        let (mode, mut events) = (Mode { audit, ..Mode::default() }, 0);
        let ran = experiment::without_panic(|| {
            run::run_watched(scenario, self.policies, mode, &mut NoRecords, |_, _| {
                events += 1;
                if events > most_events { Err(Error::Input("the run is too long".into())) } else { Ok(()) }
            })
        });
        (ran, events)
    }

    fn differs(&self, scenario: &Scenario) -> Result<bool> {
        let Some(Referee { command: (line, timeout), process }) = &self.referee else { return Ok(false) };
        let mut process = process.lock().expect("no holder panics");
        let refuse = |gap: String| Err(Error::Input(format!("{gap}, so the engines cannot be compared")));
        if let Some(gap) = outside::why_not_comparable(&scenario.setup) {
            return refuse(gap);
        }
        // An engine that has failed is not put back.
        let mut engine = process.take().map_or_else(|| ExternalEngine::spawn(line, *timeout), Ok)?;
        let differs = match outside::greet(&mut engine, scenario)? {
            Some(gap) => refuse(gap),
            None => Ok(lockstep::live(scenario, &mut engine, self.policies, None)?.difference.is_some()),
        };
        *process = Some(engine);
        differs
    }
}
