//! A ResourceManager in another process.
#![cfg(unix)]

use crate::harness::{Ran, Sandbox, assert_near, project_file};
use std::time::Duration;

const SCENARIO: &str = r#"
    nodes = [{ count = 1, memory = "2G", vcores = 2 }]
    apps = [{ name = "job", am = "unmanaged", stages = [{ duration = "10s" }] }]
"#;

const GREETING: &str = r#"read start; echo '{"protocol": 1}'; read nodes; echo '{}'; read submit"#;

/// Runs an engine that starts well, and does `then` when the application is submitted.
fn with_engine(then: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    sandbox.write("engine.sh", format!("{GREETING}\n{then}\n"));
    let ran = sandbox.yarnsim(&["run", "s.toml", "--engine", "sh engine.sh", "--engine-timeout", "2s"]);
    assert!(!sandbox.path("out/s/manifest.json").exists());
    (sandbox, ran)
}

fn answering(decisions: &str) -> Ran {
    with_engine(&format!(r#"echo '{{"decisions": [{decisions}]}}'; read more"#)).1
}

#[test]
fn an_engine_that_dies_is_reported_with_its_last_words() {
    with_engine("echo 'out of cheese' >&2; exit 7").1.assert_fails(3, &["7", "out of cheese", "\"submit\""]);
}

#[test]
fn nonsense_is_quoted() {
    with_engine("echo 'hello there'; read more").1.assert_fails(3, &["hello there", "\"submit\""]);
    answering(r#"{"type": "promoted"}"#).assert_fails(3, &["promoted"]);
}

#[test]
fn impossible_decisions_are_refused() {
    let admitted = r#"{"type": "accepted", "app": 1, "queue": 1}, {"type": "activated", "app": 1}"#;
    let grant = |node: u32, memory: u32| {
        let place =
            format!(r#""node": {node}, "size": [{memory}, 1], "priority": 20, "request_id": 1, "is_am": false"#);
        answering(&format!(r#"{admitted}, {{"type": "allocated", "container": 1, "app": 1, {place}}}"#))
    };
    grant(5, 1024).assert_fails(3, &["no node-5"]);
    grant(0, 4096).assert_fails(3, &["over-commits", "4096"]);
    answering(r#"{"type": "killed", "container": 9, "cause": "preempted"}"#).assert_fails(3, &["never allocated"]);
    answering(r#"{"type": "accepted", "app": 1, "queue": 0}"#).assert_fails(3, &["not a leaf"]);
    answering(r#"{"type": "decommissioned", "node": 0}"#).assert_fails(3, &["node-0 is not draining"]);
}

#[test]
fn a_scenario_is_refused_or_skipped_if_the_engine_lacks_a_message_that_it_needs() {
    let needs = [
        (r#"events=[{ at = 5, drain = "node-0", by = "waiting" }]"#, "[]", "`decommission`"),
        (r#"events=[{ at = 5, set = { "queues.default.user_limit_factor" = 2 } }]"#, r#"["metrics"]"#, "`set_queues`"),
        (r#"nodes.0.spot={ mean_lifetime = "1h", by = "waiting" }"#, r#"["decommission"]"#, "`recommission`"),
        (
            r#"nodes.0.autoscale={ policy = "emr-managed", max = 2 }"#,
            r#"["decommission", "recommission"]"#,
            "`metrics`",
        ),
    ];
    for (set, takes, lacking) in needs {
        let sandbox = Sandbox::with("s.toml", format!("queues.default = {{}}\n{SCENARIO}"));
        sandbox.write("engine.sh", format!(r#"read start; echo '{{"protocol": 1, "takes": {takes}}}'; read more"#));
        let command = |name| sandbox.yarnsim(&[name, "s.toml", "--engine", "sh engine.sh", "--set", set]);
        command("run").assert_fails(2, &[lacking, "does not take"]);
        let printed = command("lockstep").stdout;
        assert!(printed.starts_with("skipped") && printed.contains(lacking), "{printed}");
    }
}

#[test]
fn a_node_may_not_leave_with_a_live_container() {
    let grant =
        r#""container": 1, "app": 1, "node": 0, "size": [1024, 1], "priority": 20, "request_id": 1, "is_am": false"#;
    let engine = format!(
        r#"read start; echo '{{"protocol": 1, "takes": ["decommission", "recommission"]}}'
        while read -r message; do case $message in
            *'"submit"'*) echo '{{"decisions": [{{"type": "accepted", "app": 1, "queue": 1}},' \
                '{{"type": "activated", "app": 1}}, {{"type": "allocated", {grant}}}]}}' ;;
            *'"decommission"'*) echo '{{"decisions": [{{"type": "decommissioned", "node": 0}}]}}' ;;
            *) echo '{{}}' ;;
        esac; done"#
    );
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    sandbox.write("engine.sh", engine);
    let drain = r#"events=[{ at = 2, drain = "node-0", by = "waiting" }]"#;
    let ran = sandbox.yarnsim(&["run", "s.toml", "--engine", "sh engine.sh", "--set", drain]);
    ran.assert_fails(3, &["node-0 left before"]);
}

#[test]
fn a_silent_engine_is_stopped_with_all_that_it_started() {
    let (sandbox, ran) = with_engine("while :; do echo alive >> pulse; sleep 0.05; done & wait");
    ran.assert_fails(3, &["no answer", "\"submit\""]);
    let pulse = || std::fs::read(sandbox.path("pulse")).unwrap();
    let at_the_end = pulse();
    std::thread::sleep(Duration::from_millis(400));
    assert_eq!(pulse(), at_the_end);
}

#[test]
#[ignore = "needs Python"]
fn the_fifo_example_runs_jobs_in_order_of_arrival() {
    let scenario = r#"
        nodes = [{ count = 1, memory = "4G", vcores = 4 }]
        [[apps]]
        name = "job"
        count = 3
        every = "10s"
        stages = [{ tasks = 6, duration = "100s" }]
    "#;
    let engine = format!("python3 '{}'", project_file("examples/fifo_engine.py"));
    let run = Sandbox::with("s.toml", scenario).run("s.toml", &["--engine", &engine]);
    assert_eq!((run.figure("apps_finished"), run.figure("ledger/useful")), (3.0, 1800.0));
    // A wave takes 104 s. Three tasks fit beside one AM, and two while the last job's AM waits for its turn.
    for ((index, waves), app) in (1..).zip([2, 2 + 3, 2 + 3 + 2]).zip(run.rows("apps")) {
        assert_eq!(app.text("app"), format!("job-{}", index - 1));
        assert_near(app.number("finish_s"), 104.0 * f64::from(waves), 20.0);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_sweep_on_an_engine_gives_the_figures_of_single_runs_on_it() {
    let scenario = r#"
        nodes = [{ memory = "2G" }]
        apps = [{ count = 3, am = "unmanaged", stages = [{ tasks = 4, duration = { uniform = ["10s", "50s"] } }] }]
    "#;
    let sandbox = Sandbox::with("s.toml", scenario);
    let engine = format!("--engine=python3 '{}'", project_file("examples/fifo_engine.py"));
    let sweep = |options: &[&str]| {
        sandbox.yarnsim(&[&["sweep", "s.toml", "--vary=nodes.0.count=1,3", "--json"], options].concat())
    };
    let swept = sweep(&[&engine]).json();
    for (variant, count) in [1, 3].into_iter().enumerate() {
        let set = format!("--set=nodes.0.count={count}");
        let end = |options: &[&str]| {
            sandbox.yarnsim(&[&["run", "s.toml", "--json", "--out=one", &set], options].concat()).json()["job_time_mean_s"].take()
        };
        assert_eq!(swept["variants"][variant]["metrics"]["job_time_mean_s"]["mean"]["value"], end(&[&engine]));
        assert_ne!(end(&[&engine]), end(&[]));
    }
    sweep(&[]).assert_fails(2, &["its options are --engine"]);
}

#[test]
fn policies_that_an_engine_is_never_told_of_are_not_compared_on_it() {
    let sandbox = Sandbox::with("s.toml", crate::policies::SCENARIO);
    let ran = sandbox.yarnsim(&["compare", "s.toml", "--policies=hadoop,least-waste", "--engine=unused"]);
    ran.assert_fails(2, &["no policy least-waste; remove --engine"]);
}
