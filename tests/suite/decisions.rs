//! The order of applications, the choice of node and an AM's answer, as policies of a user's own.

#[path = "../../examples/decisions.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod example;

use crate::harness::{Run, Sandbox, project_file};
use crate::random;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use yarnsim::policy::{AmAnswer, AppOrder, AppView, GiveUp, NodeChoice, OnPreempt, Placing, Policies, Warning};
use yarnsim::{Cancellation, ContainerId, Error, Millis, NodeId, Result};

const SCHEDULERS: [&str; 3] = ["scheduler.kind=capacity", "queues.default.ordering_policy=fair", "scheduler.kind=fair"];
const ALL_THREE: [&str; 3] =
    ["app_order.policy=shortest-first", "node_choice.policy=best-fit", "am_answer.policy=save-if-worth-it"];

/// `yarnsim run`, in this process and with these policies.
fn try_run(sandbox: Sandbox, file: &str, options: &[String], policies: &Policies) -> Result<Run> {
    let paths = ["run".into(), sandbox.path(file), "--json".into(), "--out".into(), sandbox.path("out")];
    let arguments = paths.into_iter().chain(options.iter().map(PathBuf::from));
    let (result, printed) = yarnsim::call(arguments, policies, &Cancellation::new());
    result.map(|_| Run { summary: serde_json::from_str(&printed.output).unwrap(), sandbox })
}

fn setting(sets: &[&str]) -> Vec<String> {
    sets.iter().map(|set| format!("--set={set}")).chain(["--audit".into()]).collect()
}

fn run_with(scenario: &str, sets: &[&str], policies: &Policies) -> Result<Run> {
    try_run(Sandbox::with("s.toml", scenario), "s.toml", &setting(sets), policies)
}

fn run(scenario: &str, sets: &[&str]) -> Run {
    run_with(scenario, sets, &example::policies()).unwrap()
}

fn column(run: &Run, table: &str, column: &str) -> Vec<String> {
    run.rows(table).iter().map(|row| row.text(column).into()).collect()
}

/// The cluster has a single slot, which `first` holds while the other three arrive, the longest first.
const ONE_SLOT: &str = r#"
    nodes = [{ memory = "1G" }]
    queues.default = { }
    apps = [
        { name = "first", am = "unmanaged", stages = [{ duration = "1m" }] },
        { name = "five", submit = "5s", am = "unmanaged", stages = [{ tasks = 5, duration = "1m" }] },
        { name = "three", submit = "10s", am = "unmanaged", stages = [{ tasks = 3, duration = "1m" }] },
        { name = "one", submit = "15s", am = "unmanaged", stages = [{ tasks = 1, duration = "1m" }] },
    ]
"#;

#[test]
fn shortest_first_finishes_jobs_in_order_of_size_under_every_scheduler() {
    for scheduler in SCHEDULERS {
        let room_for_ams = if scheduler == SCHEDULERS[2] { "until=1h" } else { "nodes.0.memory=4G" };
        let sets = [scheduler, room_for_ams, ALL_THREE[0]].into_iter().chain(four_gigabyte_tasks(scheduler));
        let run = run(ONE_SLOT, &sets.collect::<Vec<_>>());
        assert_eq!(column(&run, "apps", "app"), ["first", "one", "three", "five"], "{scheduler}");
    }
    assert_eq!(column(&run(ONE_SLOT, &[]), "apps", "app"), ["first", "five", "three", "one"]);
}

/// The CapacityScheduler charges each unmanaged AM 1 GB against its AM limit, so its one slot has to be larger.
fn four_gigabyte_tasks(scheduler: &str) -> Vec<&'static str> {
    let sizes = [
        "apps.0.stages.0.memory=4G",
        "apps.1.stages.0.memory=4G",
        "apps.2.stages.0.memory=4G",
        "apps.3.stages.0.memory=4G",
    ];
    let sets = sizes.into_iter().chain(["scheduler.maximum_am_resource_percent=1"]);
    sets.filter(|_| scheduler != SCHEDULERS[2]).collect()
}

struct Ranking<F>(F);

impl<F: FnMut(&AppView, Millis) -> f64> AppOrder for Ranking<F> {
    fn rank(&mut self, app: &AppView, now: Millis) -> Result<f64> {
        Ok(self.0(app, now))
    }
}

#[test]
fn the_order_also_decides_which_waiting_application_is_activated() {
    let latest_first = |app: &AppView, _| -(app.submitted as f64);
    let policies = Policies::default().with_app_order("latest", move |_| Ok(Ranking(latest_first)));
    let run = run_with(ONE_SLOT, &["app_order.policy=latest"], &policies).unwrap();
    assert_eq!(column(&run, "apps", "app"), ["first", "one", "three", "five"]);
}

#[test]
fn a_policy_sees_name_type_deadline_and_the_progress_of_the_last_heartbeat() {
    let scenario = r#"
        nodes = [{ memory = "1G" }]
        apps = [{ name = "etl", user = "ann", submit = "10s", deadline = "1h", am = "unmanaged", stages = [{ tasks = 4, duration = "1m" }] }]
    "#;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&seen);
    let policies = Policies::default().with_app_order("watch", move |_| {
        let kept = Arc::clone(&kept);
        Ok(Ranking(move |app: &AppView, _| {
            kept.lock().unwrap().push(app.clone());
            0.0
        }))
    });
    run_with(scenario, &["app_order.policy=watch"], &policies).unwrap();
    let seen = seen.lock().unwrap();
    let AppView { name, kind, user, queue, submitted, deadline, .. } = &seen[0];
    assert_eq!([&**name, kind, user, queue], ["etl", "batch", "ann", "root.default"]);
    assert_eq!((*submitted, *deadline), (10_000, Some(3_610_000)));
    // A task's end reaches the RM before the AM's next heartbeat does, so each end finds the progress before it.
    let at_ends = seen.iter().filter(|app| app.held.memory_mb() == 0).skip(2).map(|app| app.progress);
    assert_eq!(at_ends.collect::<Vec<f64>>(), [0.0, 0.25, 0.5, 0.75]);
}

/// Spread over both nodes, the four small tasks leave neither room for the large one.
const TWO_NODES: &str = r#"
    nodes = [{ count = 2, memory = "8G", vcores = 8 }]
    queues.default = { }
    apps = [
        { name = "small", am = "unmanaged", stages = [{ tasks = 4, memory = "2G", duration = "1h" }] },
        { name = "large", submit = "1m", am = "unmanaged", stages = [{ memory = "8G", duration = "1m" }] },
    ]
"#;

#[test]
fn best_fit_keeps_a_node_whole_under_both_schedulers() {
    for scheduler in ["scheduler.maximum_am_resource_percent=1", SCHEDULERS[2]] {
        let wait = |set| run(TWO_NODES, &[scheduler, set]).rows_where("apps", "app", "large")[0].number("wait_s");
        assert!(wait("scheduler.placement=global") > 3500.0, "{scheduler}");
        assert!(wait(ALL_THREE[1]) < 10.0, "{scheduler}");
    }
}

/// At 10 minutes `owed` asks for two of the four slots.
const WARNED: &str = r#"
    nodes = [{ memory = "4G" }]
    queues = { a = { capacity = 50, user_limit_factor = 2 }, b.capacity = 50 }
    preemption = { policy = "hadoop", total_preemption_per_round = 1, natural_termination_factor = 1 }
    apps = [
        { name = "hog", queue = "a", am = "unmanaged", stages = [{ tasks = 4, duration = "1h" }] },
        { name = "owed", queue = "b", submit = "10m", am = "unmanaged", stages = [{ tasks = 2, duration = "1m" }] },
    ]
"#;

#[test]
fn the_checkpoint_rule_saves_old_tasks_releases_young_ones_and_lets_short_ones_end() {
    let outcomes = |sets: &[&str]| column(&run(WARNED, sets), "preemptions", "outcome");
    assert_eq!(outcomes(&[]), ["killed", "killed"]);
    assert_eq!(outcomes(&[ALL_THREE[2]]), outcomes(&["apps.0.on_preempt=checkpoint"]));
    assert_eq!(outcomes(&[ALL_THREE[2], "apps.0.stages.0.duration=608s"]), ["finished", "finished"]);
    // Ten minutes of work are worth less than reading back a checkpoint for an hour.
    assert_eq!(outcomes(&[ALL_THREE[2], "apps.0.checkpoint.restore=1h"]), ["released", "released"]);
    let waste = |sets: &[&str]| run(WARNED, sets).figure("wasted_work_gb_s");
    assert!(waste(&[]) > 1200.0 && waste(&[ALL_THREE[2]]) < 120.0);
}

struct Nonsense(Vec<u64>);

impl NodeChoice for Nonsense {
    fn choose(&mut self, _: &Placing, _: Millis) -> Result<NodeId> {
        Ok(NodeId(9))
    }
}

impl AmAnswer for Nonsense {
    fn answer(&mut self, _: &Warning, _: Millis) -> Result<Vec<GiveUp>> {
        Ok(self.0.iter().map(|&number| GiveUp { container: ContainerId(number), by: OnPreempt::Release }).collect())
    }
}

#[test]
fn an_answer_that_makes_no_sense_ends_the_run_and_names_the_policy() {
    let policies = Policies::default()
        .with_app_order("nan", |_| Ok(Ranking(|_: &AppView, _| f64::NAN)))
        .with_node_choice("nowhere", |_| Ok(Nonsense(Vec::new())))
        .with_am_answer("stranger", |_| Ok(Nonsense(vec![77])))
        .with_am_answer("twice", |_| Ok(Nonsense(vec![1, 1])));
    for (scenario, set, complaint) in [
        (ONE_SLOT, "app_order.policy=nan", "app_order `nan` gave application 1 the rank NaN"),
        (TWO_NODES, "node_choice.policy=nowhere", "node_choice `nowhere` chose node-9 for application 1"),
        (WARNED, "am_answer.policy=stranger", "am_answer `stranger` gave up container 77"),
        (WARNED, "am_answer.policy=twice", "answered twice for container 1"),
    ] {
        let Err(Error::Fault(message)) = run_with(scenario, &[set], &policies) else { panic!("{set} was taken") };
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn mistakes_in_the_tables_are_refused() {
    let refused = |text: &str, options: &[&str], words: &[&str]| {
        let sandbox = Sandbox::with("s.toml", format!("{ONE_SLOT}\n{text}"));
        sandbox.yarnsim(&[&["run", "s.toml"], options].concat()).assert_fails(2, words);
    };
    refused("app_order.policy = 'sjf'", &[], &["s.toml:", "no policy \"sjf\"", "default or exec:COMMAND"]);
    refused("am_answer.polcy = 'x'", &[], &["polcy", "policy"]);
    refused("node_choice.policy = 'exec:sh x'", &[], &["--allow-exec"]);
    refused("node_choice.policy = 'x'\nscheduler.placement = 'planner'", &[], &["needs \"global\""]);
}

#[test]
fn why_names_the_policy_that_decided() {
    let why = |scenario: &str, set: &str, subject: &str| {
        let run = run(scenario, &[set]);
        let words = ["why".into(), subject.into(), run.sandbox.path("out")];
        let (result, printed) = yarnsim::call(words, &example::policies(), &Cancellation::new());
        result.map(|_| printed.output).unwrap()
    };
    let one_slot = format!("{ONE_SLOT}\nscheduler.kind = 'fair'");
    for (told, expected) in [
        (why(&one_slot, ALL_THREE[0], "--app=five"), "ahead of it in its queue (app_order.policy = shortest-first)"),
        (why(WARNED, ALL_THREE[2], "--container=4"), "the policy save-if-worth-it answers for it"),
    ] {
        assert!(told.contains(expected), "{told}");
    }
}

/// Answers in every way, for warned containers and others alike.
struct Erratic;

impl AmAnswer for Erratic {
    fn answer(&mut self, warning: &Warning, _: Millis) -> Result<Vec<GiveUp>> {
        let chosen = warning.containers.iter().filter(|held| held.is_warned || held.id.0 % 7 == 0);
        Ok(chosen.map(|held| GiveUp { container: held.id, by: OnPreempt::BY_NAME[held.id.0 as usize % 6].1 }).collect())
    }
}

fn tables(run: &Run) -> Vec<(PathBuf, Vec<u8>)> {
    let files = run.sandbox.contents("out").into_iter();
    files.filter(|(name, _)| name.extension().is_some_and(|ending| ending == "csv")).collect()
}

#[test]
fn on_random_scenarios_the_books_hold_and_skipping_heartbeats_changes_nothing() {
    // Progress and the time are in the rank, so that a question which is asked late, or not at all, shows.
    let restless = |app: &AppView, now: Millis| (app.progress * 7.0 + (now % 5) as f64) % 3.0 - 1.0;
    let policies = example::policies()
        .with_app_order("restless", move |_| Ok(Ranking(restless)))
        .with_am_answer("erratic", |_| Ok(Erratic));
    let families: [fn(u64) -> Value; 3] = [random::any, random::capacity::scenario, random::fair::any];
    let count = std::env::var("YARNSIM_RANDOM_SCENARIOS").map_or(20, |count| count.parse().unwrap());
    for (family, seed) in itertools::iproduct!(0..families.len(), 0..count) {
        let scenario = families[family](seed);
        let may_choose_nodes = seed % 2 == 0 && scenario["scheduler"]["placement"].is_null();
        let sets = ["app_order.policy=restless", "am_answer.policy=erratic", ALL_THREE[1]];
        let tables_with = |option: &str| {
            let options = [setting(&sets[..2 + usize::from(may_choose_nodes)]), vec![option.into()]].concat();
            let run = try_run(Sandbox::with("s.json", scenario.to_string()), "s.json", &options, &policies);
            tables(&run.unwrap_or_else(|error| panic!("family {family}, seed {seed}: {error}")))
        };
        assert!(tables_with("--count-work") == tables_with("--every-heartbeat"), "family {family}, seed {seed}");
    }
}

#[test]
#[cfg(unix)]
fn a_process_that_fails_costs_a_comparison_only_its_own_runs() {
    let sandbox = Sandbox::with("s.toml", ONE_SLOT);
    sandbox.write("bad.sh", r#"read -r line; echo '{"rank": "first"}'"#);
    let ran = sandbox.yarnsim(&["compare", "s.toml", "--app-orders", "default,exec:sh bad.sh", "--out", "out"]);
    ran.assert_fails(3, &["app_order `sh bad.sh` gave an answer that is not understood", "1 of 2 runs failed"]);
    let runs = std::fs::read_to_string(sandbox.path("out/runs.csv")).unwrap();
    assert!(runs.lines().nth(1).unwrap().starts_with("default,1,1,finished"), "{runs}");
}

#[test]
#[ignore = "needs Python"]
fn the_examples_as_a_process_write_the_same_tables_as_in_rust() {
    let scenario = std::fs::read_to_string(project_file("examples/mixed-jobs.toml")).unwrap();
    let process = format!("exec:python3 '{}'", project_file("examples/decisions.py"));
    let usual = tables(&run(&scenario, &["scheduler.placement=global"]));
    for set in ALL_THREE {
        let as_process = format!("{}={process}", set.split('=').next().unwrap());
        let in_rust = tables(&run(&scenario, &["scheduler.placement=global", set]));
        assert!(in_rust != usual, "{set} changes nothing");
        assert!(in_rust == tables(&run(&scenario, &["scheduler.placement=global", &as_process])), "{set}");
    }
}
