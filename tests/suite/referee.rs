//! The built-in engine against real Hadoop's answers, which `scripts/record-hadoop` has kept.

use crate::harness::{Ran, Sandbox, files_in, project_file};
use crate::random;

fn replay(options: &[&str]) -> Ran {
    let recordings = files_in(project_file("tests/recordings"));
    let recordings: Vec<&str> = recordings.iter().map(|path| path.to_str().unwrap()).collect();
    assert!(recordings.len() >= 20);
    Sandbox::new().yarnsim(&[&["lockstep"], &recordings[..], options].concat())
}

#[test]
fn every_recorded_answer_is_reproduced() {
    let ran = replay(&[]);
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_difference_is_shown_with_its_time_its_message_and_both_answers() {
    let ran = replay(&["--set", "preemption.max_ignored_over_capacity=0.01"]);
    assert_eq!(ran.status, 1);
    for part in ["DIFFERS", " ms), after ", "message:  {\"time\":", "built-in: {", "engine:   {", "\"warned\""] {
        assert!(ran.stdout.contains(part), "{part:?} is missing from: {}", ran.stdout);
    }
}

#[test]
#[ignore = "needs Java and Maven"]
fn live_hadoop_agrees_on_scenarios_that_were_not_recorded() {
    let sandbox = Sandbox::new();
    let names: Vec<String> = (1000..1030).map(|seed| format!("{seed}.json")).collect();
    (1000..).zip(&names).for_each(|(seed, name)| sandbox.write(name, random::released(seed).to_string()));
    let engine = format!("'{}'", project_file("scripts/hadoop/engine"));
    let mut arguments = vec!["lockstep", "--engine", &engine];
    arguments.extend(names.iter().map(String::as_str));
    let ran = sandbox.yarnsim(&arguments);
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    assert!(ran.stdout.contains("30 of 30 agree"), "{}", ran.stdout);
}
