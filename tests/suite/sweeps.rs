//! However a sweep is divided or interrupted, it ends in the same bytes.

use crate::compare::{CONTENDED, succeed, table, typed};
use crate::harness::Sandbox;
use std::fs;
use std::process::{Command, Stdio};

const SWEEP: &str = "sweep s.toml --vary policy=hadoop,none --vary preemption.max_wait_before_kill=5s,30s";

fn saved_runs(sandbox: &Sandbox, dir: &str) -> usize {
    fs::read_dir(sandbox.path(dir).join("runs")).map_or(0, Iterator::count)
}

#[test]
fn threads_a_kill_and_shards_change_nothing() {
    let (sandbox, sweep) = (Sandbox::with("s.toml", CONTENDED), format!("{SWEEP} --seeds 25"));
    let printed = succeed(&sandbox, &format!("{sweep} --jobs 1 --out one")).stdout;
    let expected = sandbox.contents("one");
    assert_eq!(table(&sandbox, "one/runs.csv").len(), 100);
    succeed(&sandbox, &format!("{sweep} --jobs 2 --out two"));
    assert!(sandbox.contents("two") == expected);

    let line = format!("{sweep} --jobs 2 --out killed");
    let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
    let mut child = command.args(line.split(' ')).current_dir(sandbox.path("")).stdout(Stdio::null()).spawn().unwrap();
    while saved_runs(&sandbox, "killed") < 3 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success() && !sandbox.path("killed/runs.csv").exists());
    let saved = crate::harness::files_in(sandbox.path("killed/runs"));
    let times = || saved.iter().map(|file| file.metadata().unwrap().modified().unwrap()).collect::<Vec<_>>();
    let before = times();
    assert!(succeed(&sandbox, &line).stderr.contains(&format!("{} of 100 runs are done", saved.len())));
    assert!(sandbox.contents("killed") == expected && times() == before);

    (0..3).for_each(|shard| drop(succeed(&sandbox, &format!("{sweep} --shard {shard}/3"))));
    assert_eq!([0, 1, 2].map(|shard| saved_runs(&sandbox, &format!("out/s/shard-{shard}"))), [34, 33, 33]);
    assert_eq!(succeed(&sandbox, "merge out/s/shard-2 out/s/shard-0 out/s/shard-1 --out merged").stdout, printed);
    assert!(sandbox.contents("merged") == expected);
}

#[test]
fn only_the_same_sweep_is_resumed() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    let sweep = |options: &str| typed(&sandbox, &format!("sweep s.toml --out o --vary policy=hadoop{options}"));
    assert_eq!(sweep(" --seeds 2").status, 0);
    sandbox.write("o/runs/variant-0-seed-2.json", "{\"format_ver");
    sandbox.write("o/runs/notes.txt", "mine");
    sweep(" --seeds 3").assert_fails(0, &["variant-0-seed-2.json", "made again", "1 of 3 runs are done"]);

    let before = sandbox.contents("o");
    sweep(",none --seeds 3").assert_fails(2, &["it varies policy=hadoop, not policy=hadoop,none", "--fresh"]);
    sweep(" --seeds 3 --set until=1h").assert_fails(2, &["--set until=1h"]);
    sweep(" --seeds 3 --seed 2").assert_fails(2, &["first seed is 1, not 2"]);
    sweep(" --seeds 3 --shard 0/2").assert_fails(2, &["not shard 0/2"]);
    sweep(" --seeds 2").assert_fails(2, &["3 seeds, not 2"]);
    typed(&sandbox, "compare s.toml --out o --policies hadoop,none").assert_fails(2, &["a different sweep"]);
    sandbox.write("s.toml", CONTENDED.replace("40s", "50s"));
    sweep(" --seeds 3").assert_fails(2, &["s.toml has changed"]);
    assert!(sandbox.contents("o") == before);

    assert_eq!(sweep(" --fresh").status, 0);
    assert_eq!((saved_runs(&sandbox, "o"), sandbox.path("o/runs/notes.txt").exists()), (2, true));
    sandbox.write("o/sweep.json", r#"{"format_version": 2}"#);
    sweep("").assert_fails(2, &["format_version is 2"]);
}

#[test]
fn merge_names_what_is_wrong_with_the_shards() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    for options in
        ["0/3 --out a", "1/3 --out b", "2/3 --out c", "1/3 --out again", "2/3 --out other --seed 5", "1/2 --out half"]
    {
        succeed(&sandbox, &format!("{SWEEP} --shard {options}"));
    }
    let merge = |dirs: &str| typed(&sandbox, &format!("merge {dirs} --out m"));
    merge("b").assert_fails(2, &["shard 0/3 is missing", "shard 2/3 is missing"]);
    merge("a b c again").assert_fails(2, &["b and again overlap"]);
    merge("a b other").assert_fails(2, &["other is from another sweep than a", "first seed is 5"]);
    merge("a half c").assert_fails(2, &["half is from another sweep", "shard 1/2"]);
    merge("a b nowhere").assert_fails(2, &["nowhere is not the folder of a shard"]);
    typed(&sandbox, "merge a b c --out ./b --fresh").assert_fails(2, &["b is one of the shards"]);
    fs::remove_file(sandbox.path("a/runs/variant-3-seed-1.json")).unwrap();
    merge("a b c").assert_fails(2, &["a lacks 1 of its 2 runs", "--shard 0/3"]);
    assert!(!sandbox.path("m").exists());
    fs::copy(sandbox.path("a/runs/variant-0-seed-1.json"), sandbox.path("a/runs/variant-3-seed-1.json")).unwrap();
    merge("a b c").assert_fails(2, &["variant-3-seed-1.json is the result of another run"]);
}

#[cfg(unix)]
#[test]
fn a_failed_run_loses_no_other_and_is_tried_again() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    sandbox.write("dies.sh", "echo started >> log; exit 1");
    let line = "sweep|s.toml|--vary|policy=exec:sh dies.sh,hadoop|--seeds|2|--out|o";
    let ran = typed(&sandbox, line);
    ran.assert_fails(3, &["policy=exec:sh dies.sh, seed 2", "2 of 4 runs failed"]);
    assert!(ran.stdout.contains("2 of 2 runs failed"), "{}", ran.stdout);
    let runs = table(&sandbox, "o/runs.csv");
    let outcomes: Vec<_> = runs.iter().map(|run| (&*run["verdict"], run["error"].is_empty())).collect();
    assert_eq!(outcomes, [("", false), ("", false), ("finished", true), ("finished", true)]);
    typed(&sandbox, line).assert_fails(3, &["2 of 4 runs are done"]);
    assert_eq!(fs::read_to_string(sandbox.path("log")).unwrap().lines().count(), 4);
}

#[cfg(unix)]
#[test]
fn an_input_that_changes_on_the_way_fails_the_later_runs() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    sandbox.write("edits.sh", "echo '# edited' >> s.toml");
    let ran = typed(&sandbox, "sweep|s.toml|--vary|policy=exec:sh edits.sh,hadoop|--jobs|1");
    ran.assert_fails(3, &["s.toml has changed since the sweep started"]);
}

#[test]
fn a_dry_run_counts_the_runs_and_writes_nothing() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    let printed = succeed(&sandbox, &format!("{SWEEP} --seeds 3 --dry-run")).stdout;
    assert!(printed.contains("4 x 3 = 12 runs"), "{printed}");
    assert!(!sandbox.path("out").exists());
}

/// Answers each round with the line in the file `answer`, which the command does not name.
#[cfg(unix)]
const INCLUDING_POLICY: &str = "echo started >> log; while read round; do cat answer; done";

#[cfg(unix)]
#[test]
fn the_runs_of_a_command_are_made_again_unless_the_user_vouches_for_it() {
    for command in ["sh policy.sh", "sh -c '. ./policy.sh'"] {
        let sandbox = Sandbox::with("s.toml", CONTENDED);
        sandbox.write("policy.sh", INCLUDING_POLICY);
        sandbox.write("answer", "{\"victims\": []}\n");
        let line = format!("sweep|s.toml|--vary|policy=hadoop,exec:{command}|--set|until=1m|--seeds|2|--out|o");
        let starts = || fs::read_to_string(sandbox.path("log")).unwrap().lines().count();
        succeed(&sandbox, &line);
        let first = sandbox.contents("o");
        typed(&sandbox, &line).assert_fails(0, &["2 of 4 runs are made again", "2 of 4 runs are done"]);
        assert!(starts() == 4 && sandbox.contents("o") == first);

        sandbox.write("answer", "changed\n");
        typed(&sandbox, &format!("{line}|--assume-unchanged")).assert_fails(0, &["4 of 4 runs are done"]);
        assert_eq!(starts(), 4);
        typed(&sandbox, &line).assert_fails(3, &["it answered: changed"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_runs_of_another_build_are_made_again() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    succeed(&sandbox, SWEEP);
    let copy = sandbox.shell(&format!("cp \"$(command -v yarnsim)\" copy && ./copy {SWEEP}"));
    copy.assert_fails(0, &["4 of 4 runs are done"]);
    let rebuilt = sandbox.shell(&format!("echo rebuilt >> copy && ./copy {SWEEP}"));
    rebuilt.assert_fails(0, &["4 of 4 runs are made again"]);
}

#[cfg(unix)]
#[test]
fn a_finished_comparison_stays_until_its_successor_is_complete() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    succeed(&sandbox, "compare s.toml --policies hadoop,none --seeds 2 --out o");
    let finished = sandbox.contents("o");
    for (policies, failed) in [("exec:./a,exec:./b", "2 of 2 runs failed"), ("hadoop,exec:./a", "1 of 2 runs failed")] {
        typed(&sandbox, &format!("compare s.toml --policies {policies} --out o"))
            .assert_fails(3, &[failed, "written to: o/unfinished-sweep", "the earlier ones in o stay"]);
        assert_eq!(table(&sandbox, "o/unfinished-sweep/runs.csv").len(), 2);
        let mut after = sandbox.contents("o");
        after.retain(|name, _| !name.starts_with("unfinished-sweep"));
        assert!(after == finished);
    }
    succeed(&sandbox, "compare s.toml --policies none,am-blind --out o");
    succeed(&sandbox, "compare s.toml --policies none,am-blind --out alone");
    assert!(sandbox.contents("o") == sandbox.contents("alone") && !sandbox.path("o/unfinished-sweep").exists());
}

#[test]
fn a_partial_merge_gives_the_runs_that_have_ended_and_replaces_no_comparison() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    succeed(&sandbox, &format!("{SWEEP} --out whole"));
    succeed(&sandbox, &format!("{SWEEP} --shard 1/2 --out half"));
    succeed(&sandbox, "merge half --partial --out read");
    let whole = table(&sandbox, "whole/runs.csv");
    assert_eq!(table(&sandbox, "read/runs.csv"), [whole[1].clone(), whole[3].clone()]);
    assert!(!sandbox.path("read/comparison.csv").exists());
    succeed(&sandbox, "merge half --partial --out whole");
    assert!(table(&sandbox, "whole/runs.csv") == whole && sandbox.path("whole/comparison.csv").exists());
}
