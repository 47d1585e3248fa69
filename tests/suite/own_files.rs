//! A command replaces what an earlier one wrote, and never a file of the user's.

use crate::check::{JOB, read, with_files};
use crate::harness::Sandbox;

#[test]
fn a_report_replaces_only_an_earlier_report_or_an_empty_file() {
    let sandbox = with_files(&[("s.toml", JOB, "expect.apps_finished = 2"), ("empty", "", "")]);
    let check = |option: &str, file: &str| sandbox.yarnsim(&["check", "s.toml", option, file]);
    for (option, file) in [("--junit", "j.xml"), ("--markdown", "m.md"), ("--markdown", "empty")] {
        assert_eq!([check(option, file).status, check(option, file).status], [1, 1]);
        assert!(read(&sandbox, file).contains("yarnsim check"));
    }
    let other_tool = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"pytest\">\n</testsuites>\n";
    let annotated = read(&sandbox, "m.md") + "\nMy notes on this failure.\n";
    for text in ["app,submit,duration\njob,0,60\n", "<configuration/>", other_tool, &annotated] {
        sandbox.write("mine", text);
        for option in ["--junit", "--markdown"] {
            check(option, "mine").assert_fails(2, &["mine: this is not an earlier report"]);
            assert_eq!(read(&sandbox, "mine"), text);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_can_go_to_standard_output() {
    let sandbox = with_files(&[("s.toml", JOB, "expect.apps_finished = 1"), ("log", "earlier\n", "")]);
    assert_eq!(sandbox.shell("yarnsim check s.toml --markdown /dev/stdout >> log").status, 0);
    assert!(read(&sandbox, "log").starts_with("earlier\n") && read(&sandbox, "log").contains("### yarnsim check"));
}

#[test]
fn the_manifest_of_another_program_gives_away_no_file() {
    let sandbox = Sandbox::with("s.toml", JOB);
    sandbox.write("manifest.json", r#"{"files": ["manifest.json", "s.toml"]}"#);
    let before = sandbox.contents("");
    sandbox.yarnsim(&["run", "s.toml", "--out", "."]).assert_fails(2, &["manifest.json is not from an earlier run"]);
    assert_eq!(sandbox.contents(""), before);
}

#[cfg(unix)]
#[test]
fn a_recording_replaces_only_a_recording() {
    let sandbox = with_files(&[("s.toml", JOB, ""), ("other/s.toml", JOB, ""), ("kept/s.jsonl.gz", "mine", "")]);
    sandbox.write("engine.sh", r#"read start; echo '{"protocol": 1}'; while read message; do echo '{}'; done"#);
    let record =
        |files: &str| sandbox.shell(&format!("yarnsim lockstep {files} --engine 'sh engine.sh' --record kept"));
    record("s.toml").assert_fails(2, &["s.jsonl.gz is not an earlier recording"]);
    assert_eq!(read(&sandbox, "kept/s.jsonl.gz"), "mine");
    std::fs::remove_file(sandbox.path("kept/s.jsonl.gz")).unwrap();
    record("s.toml other/s.toml").assert_fails(2, &["would have the same recording"]);
    for _ in 0..2 {
        assert!(record("s.toml").stdout.contains("DIFFERS") && sandbox.path("kept/s.jsonl.gz").exists());
    }
}
