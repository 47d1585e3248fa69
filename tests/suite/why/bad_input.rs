//! Subjects and folders that are not there, and names that are not fit to print.

use super::*;
use crate::harness::Sandbox;
use crate::names;

#[test]
fn an_unknown_subject_lists_the_nearest() {
    let sandbox = shipped("yarn-2022").sandbox;
    let refuses = |subject: &[&str], words: &[&str]| {
        sandbox.yarnsim(&[&["why", "out"], subject].concat()).assert_fails(2, words);
    };
    refuses(&["--app", "urgnet"], &["no application", "the nearest: urgent"]);
    refuses(&["--app", "batch"], &["the nearest: batch-0, batch-1, batch-2"]);
    refuses(&["--queue", "owned"], &["no queue", "the nearest: root.owed"]);
    // 30 at first, 10 for the other queue, and 10 to run again.
    for container in ["51", "0", "abc", "99999999999999999999999"] {
        refuses(&["--container", container], &["no container", "its containers are 1 to 50"]);
    }
    refuses(&["--app", "urgent", "--queue", "owed"], &["cannot be used with"]);
}

#[test]
fn a_folder_that_is_not_a_run_says_so() {
    let sandbox = Sandbox::with("s.toml", crate::report::RECLAIM);
    sandbox.yarnsim(&["why", "."]).assert_fails(2, &["is not a run", "no manifest.json"]);
    sandbox.yarnsim(&["why", "s.toml"]).assert_fails(2, &["is not a run", "it is a file"]);
    sandbox.yarnsim(&["why", "absent"]).assert_fails(2, &["is not a run", "no such folder"]);
    sandbox
        .yarnsim(&["compare", "s.toml", "--policies", "none,hadoop", "--seeds", "2", "--out", "sweep", "--json"])
        .json();
    sandbox.yarnsim(&["why", "sweep"]).assert_fails(2, &["is not a run", "comparison"]);
    sandbox.write("manifest.json", "{");
    sandbox.yarnsim(&["why", "."]).assert_fails(2, &["manifest.json"]);
}

#[test]
fn a_run_that_does_not_repeat_is_pointed_out() {
    let sandbox = shipped("am-limit").sandbox;
    sandbox.write("out/summary.json", "{}");
    let ran = sandbox.yarnsim(&["why", "out", "--json"]);
    assert_eq!(ran.json()["repeats_the_run"], false);
    assert_has(&ran.stderr, &["did not give out/summary.json"]);
}

#[test]
fn names_do_not_steer_the_terminal_and_survive_in_commands() {
    let run = Sandbox::with("s.json", names::scenario()).run("s.json", &[]);
    let mut subjects = vec![format!("--queue={}", names::QUEUE), "--queue=-b".into(), "--audit".into()];
    subjects.extend(names::USERS.map(|user| format!("--app=-{user}")));
    subjects.push(format!("--container={}", run.rows("preemptions")[0].text("container")));
    let mut commands = std::collections::BTreeSet::new();
    for subject in subjects {
        let ran = run.sandbox.yarnsim(&["why", "out", &subject]);
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        names::assert_calm(&ran);
        names::assert_calm(&run.sandbox.yarnsim(&["why", "out", &subject, "--json"]));
        commands.extend(ran.stdout.lines().filter_map(|line| Some(line.split_once(": yarnsim ")?.1.to_owned())));
    }
    // `shlex` cannot read the form in which a shell is given control characters.
    commands.retain(|command| !command.contains("$'"));
    assert!(commands.len() >= 3, "{commands:?}");
    for command in commands {
        let words = shlex::split(&command).unwrap();
        let ran = run.sandbox.yarnsim(&Vec::from_iter(words.iter().map(String::as_str)));
        assert_eq!(ran.status, 0, "{command}: {}", ran.stderr);
    }
    for option in ["--app", "--queue", "--container"] {
        let ran = run.sandbox.yarnsim(&["why", "out", option, names::COMMANDS]);
        ran.assert_fails(2, &["the run has no"]);
        names::assert_calm(&ran);
    }
}
