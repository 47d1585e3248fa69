//! Names that look like markup, formulas or a terminal's commands stay text wherever they go.

use crate::harness::{Ran, Sandbox, files_in};
use serde_json::json;

pub const QUEUE: &str = "<img src=x onerror=alert(1)>&amp;";
pub const USERS: [&str; 5] = ["=1+1", "@SUM(A1)", "</script><!--<script>alert(\"2\")", "＝2+2", "right\u{202e}to left"];
/// Clears a screen in two ways, and rings its bell.
pub const COMMANDS: &str = "\u{1b}[2J\u{9b}2J\u{7f}\u{7}";

/// Each user borrows, and has containers killed when the last application arrives.
pub fn scenario() -> String {
    let app = |name: String, user: &str, queue: &str, submit: &str| {
        let stage = json!({"name": "+stage", "tasks": 8, "memory": "1G", "duration": "2m"});
        json!({"name": name, "user": user, "queue": queue, "submit": submit, "stages": [stage]})
    };
    let borrowers = USERS.map(|user| app(format!("-{user}"), user, QUEUE, "0s"));
    let queue = json!({"capacity": 50, "user_limit_factor": 2, "maximum_am_resource_percent": 1});
    json!({
        "nodes": [{"count": 4, "memory": "8G", "vcores": 8}],
        "queues": {QUEUE: queue, "-b": queue},
        "preemption": {"policy": "hadoop"},
        "expect": {"verdict": "finished"},
        "apps": ([&borrowers[..], &[app("late".into(), "ann", "-b", "20s")]].concat()),
    })
    .to_string()
}

#[track_caller]
pub fn assert_calm(ran: &Ran) {
    let steers = |c: char| c.is_control() && c != '\n' || c == '\u{202e}';
    assert!(!ran.stdout.contains(steers) && !ran.stderr.contains(steers), "{:?} {:?}", ran.stdout, ran.stderr);
}

/// Returns every cell.
fn assert_no_formula(csv: &[u8]) -> Vec<String> {
    let records = csv::ReaderBuilder::new().has_headers(false).from_reader(csv).into_records();
    let cells: Vec<String> = records.flat_map(|row| Vec::from_iter(row.unwrap().iter().map(String::from))).collect();
    for cell in cells.iter().filter(|cell| cell.starts_with(['=', '+', '-', '@', '＝'])) {
        assert!(cell.parse().is_ok_and(f64::is_finite), "{cell:?} is a formula");
    }
    cells
}

/// Returns every cell of the tables, and all the text of the pictures.
fn assert_only_text(sandbox: &Sandbox) -> (Vec<String>, String) {
    let (mut cells, mut text) = (Vec::new(), String::new());
    for path in files_in(sandbox.path("out")) {
        match path.extension().unwrap().to_str().unwrap() {
            "csv" => cells.extend(assert_no_formula(&std::fs::read(path).unwrap())),
            "svg" => {
                let svg = std::fs::read_to_string(path).unwrap();
                let document = roxmltree::Document::parse(&svg).unwrap();
                text.extend(document.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()));
            }
            _ => {}
        }
    }
    (cells, text)
}

#[test]
fn a_run_keeps_names_as_text() {
    let run = Sandbox::with("s.json", scenario()).run("s.json", &[]);
    let (cells, pictures) = assert_only_text(&run.sandbox);
    for expected in ["'=1+1", "'-=1+1", "'＝2+2", "'+stage", USERS[2]] {
        assert!(cells.iter().any(|cell| cell == expected), "{expected}");
    }
    assert!(pictures.contains(QUEUE) && !run.rows("preemptions").is_empty());
}

#[test]
fn a_sweep_keeps_values_as_text_and_negative_numbers_as_numbers() {
    let sandbox = Sandbox::with("s.json", scenario());
    let sweep = ["sweep", "s.json", "--out", "out", "--json", "--vary", "apps.5.user==2+2,'-inf',<b>"];
    let sweep = [&sweep[..], &["--vary", "apps.5.stages.0.tasks=8,1"]].concat();
    let (first, files) = (sandbox.yarnsim(&sweep).json(), sandbox.contents("out"));
    let (cells, pictures) = assert_only_text(&sandbox);
    assert!(["'=2+2", "'-inf", "-7"].iter().all(|expected| cells.iter().any(|cell| cell == expected)));
    assert!(pictures.contains("<b> / 1"));

    assert_eq!(first["variants"][0]["values"][0], "=2+2");
    assert_eq!((sandbox.yarnsim(&sweep).json(), sandbox.contents("out")), (first, files));
}

#[test]
fn a_converted_trace_has_no_formula_and_replays_with_its_names() {
    let mut trace = csv::Writer::from_writer(Vec::new());
    trace.write_record(["app", "submit", "user", "duration"]).unwrap();
    USERS.iter().for_each(|user| trace.write_record([&format!("-{user}"), "0", user, "5s"]).unwrap());
    let sandbox = Sandbox::with("typed.csv", trace.into_inner().unwrap());
    assert_eq!(sandbox.yarnsim(&["trace", "convert", "typed.csv", "--out", "converted.csv"]).status, 0);
    assert_no_formula(&std::fs::read(sandbox.path("converted.csv")).unwrap());

    sandbox.write("s.toml", sandbox.yarnsim(&["init", "--trace", "converted.csv"]).stdout);
    let rows = sandbox.run("s.toml", &[]).rows("apps");
    let mut users: Vec<&str> = rows.iter().map(|row| row.text("user")).collect();
    users.sort_unstable();
    assert_eq!(users, ["'=1+1", "'@SUM(A1)", "'＝2+2", USERS[2], USERS[4]]);
}

#[test]
#[cfg(unix)]
fn no_command_passes_control_characters_to_the_terminal() {
    let (file, trace) = (&format!("s{COMMANDS}.json"), "t\u{202e}.csv");
    let sandbox = Sandbox::with(file, scenario());
    sandbox.write(trace, format!("app,submit,duration,own{COMMANDS}\na,0,5s,x\n"));
    sandbox.write("key.json", json!({COMMANDS: 1}).to_string());
    sandbox.write("syntax.toml", format!("seed = {COMMANDS}"));
    sandbox.write("row.csv", format!("app,submit,duration\na,{COMMANDS},5s\n"));
    let commands: [(&[&str], i32); 16] = [
        (&["run", file], 0),
        (&["check", file], 0),
        (&["lint", file], 0),
        (&["lint", "key.json", "--json"], 2),
        (&["compare", file, "--policies", "hadoop,none"], 0),
        (&["compare", file, "--policies", "hadoop,none", "--json"], 0),
        (&["lockstep", file, "--policy", "user-balanced"], 1),
        (&["trace", "info", trace], 0),
        (&["trace", "info", trace, "--json"], 0),
        (&["init", "--trace", trace], 0),
        (&["run", "key.json"], 2),
        (&["run", "syntax.toml"], 2),
        (&["run", COMMANDS], 2),
        (&["run", file, "--seed", COMMANDS], 2),
        (&["trace", "info", "row.csv"], 2),
        (&[COMMANDS], 2),
    ];
    for (arguments, status) in commands {
        let ran = sandbox.yarnsim(arguments);
        assert_eq!(ran.status, status, "{arguments:?}: {}", ran.stderr);
        assert_calm(&ran);
    }

    // What a program reads back has lost nothing.
    assert_eq!(sandbox.yarnsim(commands[5].0).json()["name"], format!("s{COMMANDS}"));
    sandbox.write("new.toml", sandbox.yarnsim(commands[9].0).stdout);
    assert_eq!(sandbox.run("new.toml", &[]).figure("apps_finished"), 1.0);
}
