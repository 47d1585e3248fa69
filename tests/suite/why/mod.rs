//! `yarnsim why`. The numbers are worked out from each scenario, in which a GB is 1024 MB.

mod adjustments;
mod bad_input;
mod kills;
mod random;
mod rules;
mod starvation;
mod waits;

use crate::harness::{Run, run_shipped};
use serde_json::Value;

fn shipped(name: &str) -> Run {
    run_shipped(name, &[])
}

fn variant(name: &str, variant: &str) -> Run {
    run_shipped(name, &["--variant", variant])
}

/// The audited answer, from a run that watching has not changed.
#[track_caller]
fn ask(run: &Run, subject: &[&str]) -> Value {
    let answer = run.sandbox.yarnsim(&[&["why", "out", "--json", "--audit"], subject].concat()).json();
    assert_eq!(answer["repeats_the_run"], true, "{subject:?}");
    answer
}

#[track_caller]
fn printed(run: &Run, subject: &[&str]) -> String {
    let ran = run.sandbox.yarnsim(&[&["why", "out"], subject].concat());
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    ran.stdout
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is missing from: {text}"));
}

#[track_caller]
fn assert_reason(reason: &Value, rule: &str, phrases: &[&str]) {
    assert_eq!(reason["rule"], rule, "{reason:#}");
    assert_has(reason["detail"].as_str().unwrap(), phrases);
}

#[track_caller]
fn with_rule<'a>(reasons: &'a Value, rule: &str) -> &'a Value {
    list(reasons).iter().find(|reason| reason["rule"] == rule).unwrap_or_else(|| panic!("no {rule} in {reasons:#}"))
}

fn has_rule(reasons: &Value, rule: &str) -> bool {
    list(reasons).iter().any(|reason| reason["rule"] == rule)
}

/// Runs the command that a reason suggests, and returns the summary. The run is in `out-tried`.
#[track_caller]
fn follow_advice(run: &Run, reason: &Value) -> Value {
    let words = shlex::split(reason["command"].as_str().unwrap_or_else(|| panic!("no command in {reason:#}"))).unwrap();
    let arguments: Vec<&str> = words[1..].iter().map(String::as_str).chain(["--json"]).collect();
    run.sandbox.yarnsim(&arguments).json()
}
