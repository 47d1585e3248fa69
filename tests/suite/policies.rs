//! Policies in another process, and `diverge`.
#![cfg(unix)]

use crate::harness::{Ran, Sandbox};
use itertools::Itertools;
use serde_json::{Value, json};

/// `hog` holds all four GB as containers 1 to 4. From 10 s on, `owed` waits for its half.
pub const SCENARIO: &str = r#"
    seed = 7
    until = "2m"
    nodes = [{ memory = "4G" }]
    queues = { a = { capacity = 50, user_limit_factor = 2 }, b.capacity = 50 }
    apps = [
        { name = "hog", user = "ann", queue = "a", am = "unmanaged", stages = [{ tasks = 4, duration = "1h" }] },
        { name = "owed", queue = "b", submit = "10s", am = "unmanaged", stages = [{ tasks = 2, duration = "1h" }] },
    ]
    preemption = { total_preemption_per_round = 1, natural_termination_factor = 1 }
"#;

const FAIR: &str = r#"
    until = "2m"
    nodes = [{ memory = "4G" }]
    scheduler = { kind = "fair", default_fair_share_preemption_timeout = "5s", default_fair_share_preemption_threshold = 1 }
    queues = { a = {}, b = {} }
    apps = [
        { name = "hog", queue = "a", am = "unmanaged", stages = [{ tasks = 4, duration = "1h" }] },
        { name = "owed", queue = "b", submit = "10s", am = "unmanaged", stages = [{ tasks = 2, duration = "1h" }] },
    ]
"#;

pub const POLICY: [&str; 2] = ["--policy", "exec:sh policy.sh"];

/// A policy that keeps each question, and offers these choices for as long as the first is among the holdings.
fn choosing(scenario: &str, key: &str, choices: Value) -> Sandbox {
    let sandbox = Sandbox::with("s.toml", scenario);
    let (first, answer) = (choices[0]["id"].clone(), json!({key: choices}));
    let script = format!(
        r#"while read -r line; do
            printf '%s\n' "$line" >> questions
            case "$line" in *'{first}'*) echo '{answer}';; *) echo '{{"victims": []}}';; esac
        done"#
    );
    sandbox.write("policy.sh", script);
    sandbox
}

fn in_order(containers: &[u32]) -> Value {
    containers.iter().map(|number| json!({"id": format!("container-{number}")})).collect()
}

fn questions(sandbox: &Sandbox) -> Vec<Value> {
    let text = std::fs::read_to_string(sandbox.path("questions")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn killed(run: &crate::harness::Run) -> Vec<f64> {
    let rows = run.rows_where("preemptions", "outcome", "killed");
    rows.iter().map(|row| row.number("container")).sorted_by(f64::total_cmp).collect()
}

fn with_script(script: &str, options: &[&str]) -> Ran {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    sandbox.write("policy.sh", script);
    sandbox.yarnsim(&[&["run", "s.toml"], &POLICY[..], options].concat())
}

#[test]
fn candidates_are_taken_in_order_until_the_queue_has_paid() {
    let options = [&POLICY[..], &["--set", "preemption.params.depth=3"]].concat();
    let run = choosing(SCENARIO, "candidates", in_order(&[2, 3, 1, 4])).run("s.toml", &options);
    assert_eq!(killed(&run), [2.0, 3.0]);

    // Rounds come every 3 s. The first with a debt warns, and the one 15 s later kills.
    let asked = questions(&run.sandbox);
    assert_eq!(asked.iter().map(|round| round["round"].clone()).collect::<Vec<_>>(), [1, 2, 3, 4, 5, 6]);
    let first = &asked[0];
    assert_eq!([&first["protocol"], &first["seed"], &first["params"]], [&json!(1), &json!(7), &json!({"depth": 3})]);
    assert_eq!(first["claims"][0]["owed"][0][0], 2048);
    let (hog, owed) = (&first["queues"][1]["apps"][0], &first["queues"][2]["apps"][0]);
    assert_eq!((&hog["user"], &hog["holdings"][0]["id"]), (&json!("ann"), &json!("container-4")));
    assert_eq!((&owed["waiting"][0]["count"], &first["nodes"][0]["free"][0]), (&json!(2), &json!(0)));
    let marked = &asked[1]["queues"][1]["apps"][0]["holdings"][1];
    assert_eq!((&marked["warned_ms"], &marked["due_ms"]), (&first["time_ms"], &asked[5]["time_ms"]));
}

#[test]
fn a_policy_that_asks_for_changes_is_not_told_again_what_it_knows() {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    let answer = json!({"victims": in_order(&[3]), "send": "changes"});
    sandbox.write(
        "policy.sh",
        format!(r#"while read -r line; do printf '%s\n' "$line" >> questions; echo '{answer}'; done"#),
    );
    let asked = questions(&sandbox.run("s.toml", &[&POLICY[..], &["--set", "until=22s"]].concat()).sandbox);
    assert!(asked[0]["changes"].is_null() && asked[1]["queues"].is_null() && asked[1]["nodes"].is_null());

    let mut warned = asked[0]["queues"][1]["apps"][0]["holdings"][1].clone();
    warned["warned_ms"] = asked[0]["time_ms"].clone();
    warned["due_ms"] = json!(asked[0]["time_ms"].as_u64().unwrap() + 15_000);
    let hog = &asked[1]["changes"]["leaves"][0]["apps"][0];
    assert_eq!(hog["holdings"], json!([{"at": 1, "remove": 1, "insert": [warned]}]));
    assert_eq!(asked[2]["changes"], json!({"queues": [], "leaves": [], "nodes": []}));
}

#[test]
fn a_policy_that_asks_for_changes_hears_of_a_new_node_with_its_memory_and_vcores() {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    let answer = json!({"victims": [], "send": "changes"});
    sandbox.write(
        "policy.sh",
        format!(r#"while read -r line; do printf '%s\n' "$line" >> questions; echo '{answer}'; done"#),
    );
    let sets = ["--set", "until=22s", "--set", "events=[{ at = '13s', join = { memory = '1G', vcores = 3 } }]"];
    let asked = questions(&sandbox.run("s.toml", &[&POLICY[..], &sets].concat()).sandbox);
    let splice = &asked[1]["changes"]["nodes"][0];
    assert_eq!((&splice["at"], &splice["insert"][0]["capacity"]), (&json!(1), &json!([1024, 3])));
}

#[test]
fn a_victim_may_be_given_a_wait_of_ten_years() {
    let victim = json!({"id": "container-1", "wait_ms": 3653_u64 * 24 * 3600 * 1000});
    let run =
        choosing(SCENARIO, "victims", json!([victim])).run("s.toml", &[&POLICY[..], &["--set", "until=40s"]].concat());
    assert_eq!((run.figure("containers_warned"), run.figure("containers_preempted")), (1.0, 0.0));
}

#[test]
fn a_policy_cannot_tell_how_long_a_task_has_left() {
    let asked = |duration: &str| {
        let set = format!("apps.0.stages.0.duration={duration}");
        let sandbox = choosing(SCENARIO, "candidates", in_order(&[1, 2]));
        questions(&sandbox.run("s.toml", &[&POLICY[..], &["--set", &set]].concat()).sandbox)
    };
    assert_eq!(asked("5m"), asked("9h"));
}

#[test]
fn victims_are_taken_whatever_is_owed_and_wait_as_long_as_the_policy_says() {
    let victim = |number| json!({"id": format!("container-{number}"), "wait_ms": 6000, "reason": "mine"});
    for scenario in [SCENARIO, FAIR] {
        let run = choosing(scenario, "victims", json!([victim(1), victim(2), victim(3)])).run("s.toml", &POLICY);
        assert_eq!(killed(&run), [1.0, 2.0, 3.0]);
        for row in run.rows("preemptions") {
            assert_eq!((row.number("ended_s") - row.number("warned_s")).round(), 6.0);
            assert_eq!(row.text("reason"), "mine");
        }
    }
}

#[test]
fn a_policys_own_wait_outlasts_that_of_balancing() {
    // `b` is above its guarantee of 1 GB from 10 s on, so only balancing can give it a second one.
    let sets = [
        "queues={ a = { capacity = 25, user_limit_factor = 4 }, b = { capacity = 25, user_limit_factor = 4 }, c.capacity = 50 }",
        "preemption.balancing={ enabled = true, max_wait_before_kill = '6s' }",
        "apps.0.stages.0.tasks=3",
    ];
    let options: Vec<&str> = sets.iter().flat_map(|set| ["--set", set]).chain(POLICY).collect();
    let waited = |choice: Value| {
        let row = &choosing(SCENARIO, "candidates", json!([choice])).run("s.toml", &options).rows("preemptions")[0];
        assert!(row.text("reason").contains("to balance"), "{row:?}");
        (row.number("ended_s") - row.number("warned_s")).round()
    };
    assert_eq!(waited(json!({"id": "container-1"})), 6.0);
    assert_eq!(waited(json!({"id": "container-1", "wait_ms": 45_000})), 45.0);
}

#[test]
fn decide_asks_a_command_too() {
    let sandbox = choosing(SCENARIO, "victims", in_order(&[1, 2, 3]));
    let sandbox = sandbox.run("s.toml", &["--snapshot-at", "20s"]).sandbox;
    let options = ["--json", "--seed", "9", "--set", "preemption.params.depth=3"];
    let decided = sandbox.yarnsim(&[&["decide", "out/snapshot.json"], &POLICY[..], &options].concat()).json();
    assert_eq!(decided["left_by_user"]["ann"], 1024);
    let asked = &questions(&sandbox)[0];
    assert_eq!((&asked["seed"], &asked["params"]["depth"]), (&json!(9), &json!(3)));
    sandbox.yarnsim(&["decide", "out/snapshot.json", "--set", "preemption.lazy=true"]).assert_fails(2, &["lazy"]);
}

#[test]
fn a_policy_that_dies_or_hangs_is_a_fault() {
    let died = with_script("read line; echo 'out of cheese' >&2; exit 7", &[]);
    died.assert_fails(3, &["exit status: 7", "policy: out of cheese", "round 1"]);
    let hung =
        with_script("while :; do echo busy >&2; sleep 0.1; done", &["--set", "preemption.command_timeout=300ms"]);
    hung.assert_fails(3, &["no answer", "command_timeout"]);
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    sandbox.yarnsim(&["run", "s.toml", "--policy", "exec:./missing"]).assert_fails(3, &["cannot start", "missing"]);
    sandbox.yarnsim(&["run", "s.toml", "--policy", "exec:"]).assert_fails(2, &["empty"]);
}

#[test]
fn an_answer_that_is_not_allowed_is_a_fault() {
    let answering =
        |answer: &str, options: &[&str]| with_script(&format!("while read l; do echo '{answer}'; done"), options);
    for (answer, reason) in [
        ("thinking...", "standard error"),
        ("{}", "neither"),
        (r#"{"victim": []}"#, "unknown field"),
        (r#"{"victims": [], "send": "less"}"#, "`claimed_changes`"),
        (r#"{"victims": []} {}"#, "trailing"),
        (r#"{"victims": [], "protocol": 2}"#, "protocol 2"),
        (r#"{"victims": [], "round": 1}"#, "answered round 1"),
        (r#"{"victims": [{"id": "7"}]}"#, "no holding's id"),
        (r#"{"victims": [{"id": "container-99"}]}"#, "container-99, which does not exist"),
        (r#"{"candidates": [{"id": "reservation-99"}]}"#, "reservation-99, which does not exist"),
        (r#"{"victims": [{"id": "container-1"}], "candidates": [{"id": "container-1"}]}"#, "twice"),
        (r#"{"victims": [{"id": "container-1", "wait_ms": -1}]}"#, "victims[0].wait_ms"),
        (r#"{"victims": [{"id": "container-1", "wait_ms": 18446744073709551615}]}"#, "ten years"),
    ] {
        answering(answer, &[]).assert_fails(3, &[reason, answer]);
    }
    // Container 1 is now the only one of a protected queue.
    let queues = "queues={a={capacity=25,user_limit_factor=4},b.capacity=50,c={capacity=25,disable_preemption=true}}";
    let sets = ["--set", queues, "--set", "apps.2={queue='c',am='unmanaged',stages=[{duration='1h'}]}"];
    let options = [&sets[..], &["--set", "apps.0.submit=3s"]].concat();
    answering(r#"{"victims": [{"id": "container-1"}]}"#, &options).assert_fails(3, &["root.c, which is protected"]);
}

#[test]
fn a_file_names_a_command_only_with_allow_exec() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("theirs")).unwrap();
    let named = SCENARIO.replace("preemption = {", "preemption = { policy = 'EXEC:sh p.sh',");
    sandbox.write("theirs/s.toml", named + "expect.containers_preempted = 0");
    sandbox.write("theirs/v.toml", format!("{SCENARIO}variants.v.set = 'preemption.policy=exec:sh p.sh'"));
    sandbox.write("theirs/p.sh", r#"touch ran; while read line; do echo '{"victims": []}'; done"#);

    sandbox.yarnsim(&["run", "theirs/s.toml"]).assert_fails(2, &["s.toml:10", "--allow-exec"]);
    sandbox.yarnsim(&["check", "theirs/s.toml"]).assert_fails(2, &["--allow-exec"]);
    sandbox.yarnsim(&["run", "theirs/v.toml", "--variant", "v"]).assert_fails(2, &["--allow-exec"]);
    assert_eq!(sandbox.yarnsim(&["run", "theirs/s.toml", "--policy", "none"]).status, 0);
    assert_eq!(sandbox.yarnsim(&["lint", "theirs/s.toml", "--allow-exec"]).status, 0);
    assert!(!sandbox.path("theirs/ran").exists() && !sandbox.path("ran").exists());

    // A file's command runs in the file's folder, and a typed one in the working directory.
    assert_eq!(sandbox.yarnsim(&["run", "theirs/s.toml", "--allow-exec"]).status, 0);
    assert!(sandbox.path("theirs/ran").exists() && !sandbox.path("ran").exists());
    let typed = ["run", "theirs/s.toml", "--set", "preemption.policy=exec:sh theirs/p.sh"];
    assert_eq!(sandbox.yarnsim(&typed).status, 0);
    assert!(sandbox.path("ran").exists());

    let repeat = ["run", "out/s/manifest.json", "--out", "again", "--allow-exec"];
    sandbox.yarnsim(&repeat[..4]).assert_fails(2, &["--allow-exec"]);
    assert_eq!(sandbox.yarnsim(&repeat).status, 0);
    sandbox.write("theirs/p.sh", "exit 1");
    sandbox.yarnsim(&repeat).assert_fails(2, &["p.sh has changed"]);
}

#[test]
fn diverge_shows_the_first_round_that_differs_and_what_each_chose() {
    // Hadoop takes the newest two.
    let sandbox = choosing(SCENARIO, "candidates", in_order(&[4, 1]));
    let ran = sandbox.yarnsim(&["diverge", "s.toml", "hadoop", POLICY[1], "--json", "--set", "preemption.params.x=1"]);
    assert_eq!(ran.status, 1, "{}", ran.stderr);
    let found: Value = serde_json::from_str(&ran.stdout).unwrap();
    let chosen = |side: usize| -> Value {
        let choices = found["policies"][side]["choices"].as_array().unwrap();
        choices.iter().map(|choice| json!([choice["id"], choice["app"], choice["is_shared"]])).collect()
    };
    assert_eq!((&found["time_s"], &found["rounds_alike"]), (&json!(12.0), &json!(0)));
    assert_eq!(chosen(0), json!([["container-3", "hog", false], ["container-4", "hog", true]]));
    assert_eq!(chosen(1), json!([["container-1", "hog", false], ["container-4", "hog", true]]));

    let same = choosing(SCENARIO, "candidates", in_order(&[3, 4])).yarnsim(&["diverge", "s.toml", "hadoop", POLICY[1]]);
    assert!(
        same.status == 0 && same.stdout.contains("never differ. Rounds that warned or killed: 2"),
        "{}",
        same.stdout
    );
    let fair = Sandbox::with("s.toml", FAIR).yarnsim(&["diverge", "s.toml", "none", "hadoop"]);
    assert!(
        fair.stdout.contains("Only none:\n  nothing") && fair.stdout.contains("warns container-4"),
        "{}",
        fair.stdout
    );
}
