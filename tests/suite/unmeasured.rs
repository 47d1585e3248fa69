//! An expectation that had nothing to measure is not met.

use crate::harness::Sandbox;

const TWO_QUEUES: &str = r#"
    nodes = [{ count = 1 }]
    queues = { prod = { capacity = 10 }, adhoc = { capacity = 90, user_limit_factor = 2 } }
    apps = [{ queue = "adhoc", am = "unmanaged", stages = [{ tasks = 8, duration = "2h" }] }]
"#;

/// The guarantee of `prod` is 0.8 GB, so this task never fits inside it.
const TOO_LARGE_FOR_PROD: &str =
    "apps.1={ queue = 'prod', submit = '1m', am = 'unmanaged', stages = [{ duration = 10 }] }";

const WITH_DEADLINE: &str =
    "apps.1={ queue = 'prod', am = 'unmanaged', deadline = '1d', stages = [{ duration = 10 }] }";

/// The guarantee of `prod` is then 1.6 GB, and 7 GB are free.
const TWO_NODES: &str = "nodes=[{ count = 2 }]";
const WITH_AM: &str = "apps.1={ queue = 'prod', submit = '1m', stages = [{ memory = '8G', duration = 10 }] }";

/// What `check` and `run` say, if both fail.
fn complaint(expectation: &str, sets: &[&str]) -> Option<String> {
    let mut scenario: toml::Table = format!("{TWO_QUEUES}\n[expect]\n{expectation}").parse().unwrap();
    for set in sets {
        let (key, value) = set.split_once('=').unwrap();
        let value = format!("value = {value}").parse::<toml::Table>().unwrap().remove("value").unwrap();
        match key {
            "apps.1" => scenario["apps"].as_array_mut().unwrap().push(value),
            "apps.0.submit" => drop(scenario["apps"][0].as_table_mut().unwrap().insert("submit".into(), value)),
            _ => drop(scenario.insert(key.into(), value)),
        }
    }
    let sandbox = Sandbox::with("s.toml", scenario.to_string());
    let (checked, ran) = (sandbox.yarnsim(&["check", "s.toml"]), sandbox.yarnsim(&["run", "s.toml", "--summary-only"]));
    assert!(checked.status == ran.status && ran.status <= 1, "{}{}{}", checked.stdout, checked.stderr, ran.stderr);
    (checked.status == 1).then_some(checked.stdout)
}

#[test]
fn an_expectation_with_nothing_to_measure_fails_and_says_why() {
    for (expectation, sets, why) in [
        ("containers_preempted = 0", &["warmup='3h'"][..], "ended within its warm-up"),
        ("containers_preempted = 0", &["until='10m'", "apps.0.submit='1h'"], "no application was submitted"),
        ("verdict = '!= deadlock'", &["apps=[]"], "no application was submitted"),
        ("apps_failed = 0", &["warmup='1h'"], "no application after the warm-up"),
        ("queues.prod.reclaim_max_s = '<= 60'", &[], "root.prod had no application"),
        ("queues.prod.containers_preempted = 0", &[], "root.prod had no application"),
        ("queues.prod.backlog_max = '< 5'", &[], "root.prod had no application"),
        ("queues.prod.reclaim_max_s = '<= 60'", &[TOO_LARGE_FOR_PROD], "root.prod had no episode"),
        ("queues.prod.episodes_never = 0", &[TOO_LARGE_FOR_PROD], "root.prod had no episode"),
        // The AM fits the guarantee and waits for a heartbeat, which is an episode. Its task then waits for hours.
        ("queues.prod.reclaim_max_s = '<= 60'", &[TWO_NODES, WITH_AM], "larger than their queue's guarantee"),
        ("reclaim_max_s = '<= 60'", &[TOO_LARGE_FOR_PROD], "larger than their queue's guarantee"),
        ("deadlines_missed = 0", &[], "the run had no deadline"),
        ("queues.adhoc.deadlines_missed = 0", &[WITH_DEADLINE], "root.adhoc had no deadline"),
        ("downtime_s = '< 30'", &[], "no service"),
        ("node_local_fraction = '> 0.5'", &[], "nothing to measure"),
    ] {
        let complaint = complaint(expectation, sets).unwrap_or_else(|| panic!("{expectation} passed with {sets:?}"));
        let key = expectation.split(' ').next().unwrap();
        assert!(complaint.contains(key) && complaint.contains(why), "{expectation}: {complaint}");
    }
}

#[test]
fn an_expectation_can_state_that_there_is_nothing() {
    for (expectation, sets) in [
        ("queues.prod.containers_allocated = 0", &[][..]),
        ("queues.prod.wait_max_s = 'null'", &[]),
        ("queues.prod.reclaim_max_s = 0", &[TOO_LARGE_FOR_PROD]),
        ("reclaim_max_s = '<= 10000'", &[TOO_LARGE_FOR_PROD]),
        ("deadlines_missed = 0", &[WITH_DEADLINE]),
        ("apps_submitted = 0", &["apps=[]"]),
        ("containers_preempted = 0", &[]),
        // The application was submitted in the warm-up, and its containers run after it.
        ("containers_preempted = 0", &["warmup='1h'"]),
    ] {
        assert_eq!(complaint(expectation, sets), None, "{expectation}");
    }
}

#[test]
fn a_baseline_is_not_made_of_a_run_that_measured_nothing() {
    for (setting, why) in [("until = '1m'", "no application was submitted"), ("warmup = '3h'", "within its warm-up")] {
        let scenario =
            format!("{setting}\nnodes = [{{}}]\napps = [{{ submit = '1h', stages = [{{ duration = 9 }}] }}]");
        let ran =
            Sandbox::with("s.toml", scenario).yarnsim(&["check", "s.toml", "--baseline=b.txt", "--update-baseline"]);
        assert!(ran.status == 2 && (ran.stdout + &ran.stderr).contains(why), "{setting}");
    }
}
