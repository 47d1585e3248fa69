//! The example policies, and others in Python on random scenarios.
#![cfg(unix)]

use crate::harness::{Run, Sandbox, project_file};
use crate::policies::{POLICY, SCENARIO};
use crate::random;
use itertools::Itertools;
use serde_json::Value;
use std::process::Command;

const FAMILIES: [fn(u64) -> Value; 3] = [random::any, random::capacity::scenario, random::fair::any];

/// A family's index, and a seed.
fn draws(usual_count: u64) -> impl Iterator<Item = (usize, u64)> {
    let count = std::env::var("YARNSIM_RANDOM_SCENARIOS").map_or(usual_count, |count| count.parse().unwrap());
    (0..FAMILIES.len()).flat_map(move |family| (0..count).map(move |seed| (family, seed)))
}

fn python(example: &str) -> String {
    format!("exec:python3 '{}'", project_file(&format!("examples/{example}.py")))
}

#[test]
#[ignore = "needs Python"]
fn the_python_copy_of_user_balanced_writes_the_same_files() {
    let (mut kills, mut am_kills, mut kinds) = (0.0, 0.0, std::collections::BTreeSet::new());
    for (family, seed) in draws(40) {
        let mut scenario = FAMILIES[family](seed);
        scenario["preemption"]["policy"] = "user-balanced".into();
        let sandbox = || Sandbox::with("s.json", scenario.to_string());
        let built_in = sandbox().run("s.json", &[]);
        let logging = sandbox();
        let command = python("user_balanced").replace("exec:", "tee questions | ");
        logging.write("policy.sh", command + " | tee answers");
        let copy = logging.run("s.json", &POLICY);

        let [ours, theirs] = [&built_in, &copy].map(|run| run.sandbox.contents("out"));
        for name in ours.keys().filter(|name| name.extension().is_some_and(|ending| ending == "csv")) {
            assert!(ours[name] == theirs[name], "family {family}, seed {seed}: {} differs", name.display());
        }
        kills += copy.figure("containers_preempted");
        am_kills += copy.figure("am_preemptions");
        let read = |name| std::fs::read_to_string(copy.sandbox.path(name)).unwrap();
        let said = read("questions") + &read("answers");
        kinds.extend(MET.into_iter().filter(|sign| said.contains(sign)));
    }
    println!("{kills} kills, {am_kills} of AMs");
    assert!(kills >= 1000.0 && am_kills >= 10.0, "{kills} kills, {am_kills} of AMs");
    assert_eq!(kinds, MET.into());
}

/// Both calculators, the FairScheduler, loans, and a reservation and an AM among the choices.
const MET: [&str; 6] = [
    r#""dimensions":1"#,
    r#""dimensions":2"#,
    r#""starved":{"#,
    r#""loans":[{"#,
    r#""id": "reservation-"#,
    "no task left",
];

/// Follows the questions with the example's `Cluster`, and keeps each as a whole one. It asks for each of its arguments
/// in turn.
const MIRROR: &str = r#"
import json, sys
from user_balanced import Cluster, Round, choose
cluster, sends = Cluster(), sys.argv[1:]
with open("views", "w") as views:
    for line in sys.stdin:
        question = json.loads(line)
        cluster.follow(question)
        had_changes = question.pop("changes", None) is not None
        print(json.dumps([had_changes, {**question, "queues": cluster.queues, "nodes": cluster.nodes}]), file=views)
        this = Round(question)
        for claim in question["claims"]:
            this.open(claim)
            choose(this, cluster.queues[claim["queue"]])
        print(json.dumps({"candidates": this.candidates, "send": sends[question["round"] % len(sends)]}), flush=True)
"#;

#[test]
#[ignore = "needs Python"]
fn changes_add_up_to_the_whole_questions_and_to_the_same_files() {
    let mut rounds_of_changes = [0; FAMILIES.len()];
    for (family, seed) in draws(12) {
        let mut scenario = FAMILIES[family](seed);
        scenario["preemption"]["policy"] = "user-balanced".into();
        scenario["until"] = "10m".into();
        let tables = |run: &Run| {
            let mut files = run.sandbox.contents("out");
            files.retain(|name, _| name.extension().is_some_and(|ending| ending == "csv"));
            files
        };
        let built_in = tables(&Sandbox::with("s.json", scenario.to_string()).run("s.json", &[]));
        let views = |sends: &[&str]| -> Vec<(bool, Value)> {
            let sandbox = Sandbox::with("s.json", scenario.to_string());
            sandbox.write("mirror.py", MIRROR);
            sandbox.write("user_balanced.py", std::fs::read(project_file("examples/user_balanced.py")).unwrap());
            let run = sandbox.run("s.json", &["--policy", &format!("exec:python3 mirror.py {}", sends.join(" "))]);
            assert!(tables(&run) == built_in, "family {family}, seed {seed}, {sends:?}");
            let views = std::fs::read_to_string(run.sandbox.path("views")).unwrap();
            views.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
        };
        let whole = views(&["whole"]);
        for sends in [&["changes"][..], &["claimed_changes"], &["claimed_changes", "changes", "changes", "whole"]] {
            for (index, ((had_changes, view), (_, expected))) in views(sends).iter().zip_eq(&whole).enumerate() {
                let sent = if index == 0 { "whole" } else { sends[index % sends.len()] };
                let at = format!("family {family}, seed {seed}, {sends:?}, round {}", index + 1);
                assert_eq!(*had_changes, sent != "whole", "{at}");
                assert!(sent == "claimed_changes" || view == expected, "{at}");
                for claim in expected["claims"].as_array().unwrap() {
                    let queue = claim["queue"].as_u64().unwrap() as usize;
                    assert_eq!(view["queues"][queue], expected["queues"][queue], "{at}");
                }
                rounds_of_changes[family] += u32::from(*had_changes);
            }
        }
    }
    assert!(rounds_of_changes.iter().all(|&rounds| rounds >= 50), "{rounds_of_changes:?}");
}

#[test]
#[ignore = "needs Python, and builds the example"]
fn another_crate_gets_the_whole_command_line() {
    let sandbox = Sandbox::with("s.toml", format!("{SCENARIO}expect.containers_preempted = 2"));
    let example = |arguments: &[&str]| {
        let cargo = ["run", "--quiet", "--example", "largest_first", "--"];
        let output =
            Command::new(env!("CARGO")).args(cargo).args(arguments).current_dir(project_file("")).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let [scenario, out] = ["s.toml", "out"].map(|name| sandbox.path(name).to_str().unwrap().to_owned());
    for command in ["run", "check", "compare", "sweep", "decide", "diverge"] {
        assert!(example(&[command, "--help"]).1.contains("largest-first"), "{command}");
    }
    assert_eq!(example(&["check", &scenario, "--policy", "largest-first"]).0, 0);
    let (status, printed) = example(&["check", &scenario, "--policy", "largest-first", "--set", "until=5s"]);
    assert!(status == 1 && printed.contains("largest_first run "), "{printed}");
    assert_eq!(example(&["compare", &scenario, "--policies", "hadoop,largest-first", "--out", &out]).0, 0);
    assert!(std::fs::read_to_string(sandbox.path("out/runs.csv")).unwrap().contains("\nlargest-first,"));
    let (status, printed) =
        example(&["diverge", "scenarios/two-queues.toml", "largest-first", &python("largest_first")]);
    assert!(status == 0 && printed.contains("never differ"), "{printed}");
}

/// It takes anything that it is shown, owed or not, and gives any wait.
const WILD: &str = r#"
import json, random, sys
for line in sys.stdin:
    question = json.loads(line)
    draw = random.Random(question["round"])
    apps = [app for queue in question["queues"] if not queue["preemption_disabled"] for app in queue["apps"]]
    choices = [{"id": h["id"], "wait_ms": draw.choice([0, 2500, 40000, None])} for app in apps for h in app["holdings"]]
    draw.shuffle(choices)
    print(json.dumps({"victims": choices[:draw.randrange(3)], "candidates": choices[3:]}), flush=True)
"#;

#[test]
#[ignore = "needs Python"]
fn no_allowed_choice_upsets_the_books_or_the_skipping_of_heartbeats() {
    let mut kills = 0.0;
    for (family, seed) in draws(20) {
        let run = |options: &[&str]| {
            let sandbox = Sandbox::with("s.json", FAMILIES[family](seed).to_string());
            sandbox.write("wild.py", WILD);
            sandbox.run(
                "s.json",
                &[&["--policy", "exec:python3 wild.py", "--set", "until=10m", "--summary-only"], options].concat(),
            )
        };
        let skipping = run(&[]);
        assert_eq!(skipping.summary, run(&["--every-heartbeat"]).summary, "family {family}, seed {seed}");
        kills += skipping.figure("containers_preempted");
    }
    assert!(kills >= 300.0, "{kills} kills");
}
