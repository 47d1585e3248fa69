//! `yarnsim lint`. Every figure is worked out beside its test, mostly on 100 GB.

use crate::harness::{Ran, Sandbox, project_file, run};
use serde_json::{Value, json};

const NODES: &str = "nodes = [{ count = 10, memory = '10G', vcores = 10 }]\n";
const HALVES: &str = "queues = { a = { capacity = 50 }, b = { capacity = 50 } }\nscheduler.user_limit_factor = 2\n";
const PREEMPTING: &str = "preemption.policy = 'hadoop'\n";

fn lint(scenario: &str, options: &[&str]) -> Ran {
    Sandbox::with("s.toml", scenario).yarnsim(&[&["lint", "s.toml"], options].concat())
}

fn report(parts: &[&str], sets: &[&str]) -> Value {
    lint(&parts.concat(), &sets.iter().flat_map(|set| ["--set", set]).chain(["--json"]).collect::<Vec<_>>()).json()
}

/// Each warning has to hold its phrase, and there may be no other.
#[track_caller]
fn assert_warns(report: &Value, phrases: &[&str]) {
    let warnings: Vec<&str> =
        report["warnings"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
    let all_match = warnings.iter().zip(phrases).all(|(warning, phrase)| warning.contains(phrase));
    assert!(all_match && warnings.len() == phrases.len(), "{warnings:#?} should be {phrases:#?}");
}

#[test]
fn the_tree_has_each_queues_limits() {
    let queues = "[queues]
        a = { capacity = 40, maximum_capacity = 80 }
        'a.x' = { capacity = 50, maximum_capacity = 50, user_limit_factor = 1.5, maximum_am_resource_percent = 0.2 }
        'a.y' = { capacity = 50 }
        b = { capacity = 60, state = 'stopped' }";
    // Half of 40 GB, half of 80 GB, 20 GB x 1.5, 40 GB x 0.2, and 20 GB x 0.2 x 1.5.
    let expected = json!({
        "absolute_capacity": 20.0, "guarantee_gb": 20.0, "cap_gb": 40.0, "one_user_gb": 30.0, "am_limit_gb": 8.0,
        "user_am_limit_gb": 6.0, "leaf": true, "creates_queues": false,
    });
    assert_eq!(report(&[NODES, queues], &[])["queues"]["root.a.x"], expected);
    let row = |nodes: &str| {
        let printed = lint(&format!("{nodes}{queues}"), &[]).stdout;
        printed
            .lines()
            .find(|line| line.starts_with("    x "))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(row(NODES), "x 20 GB (20%) 40 GB 30 GB 8 GB 6 GB");
    assert_eq!(row(""), "x 20% 40% 30% 8% 6%");
}

#[test]
fn absolute_capacities_need_no_nodes_and_shrink_on_too_few() {
    let queues = "scheduler.user_limit_factor = -1
        queues.a.capacity = { memory = '50G', vcores = 50 }
        queues.b.capacity = { memory = '150G', vcores = 150 }";
    let (alone, on_nodes) = (report(&[queues], &[]), report(&[NODES, queues], &[]));
    assert_eq!(
        (&alone["queues"]["root.a"]["guarantee_gb"], &alone["queues"]["root.a"]["absolute_capacity"]),
        (&json!(50.0), &json!(25.0))
    );
    assert_eq!(on_nodes["queues"]["root.a"]["guarantee_gb"], 25.0);
    assert_warns(&on_nodes, &["add up to 200 GB, but it has 100 GB"]);
}

#[test]
fn each_partition_has_its_own_figures() {
    let queues =
        &Sandbox::new().yarnsim(&["lint", &project_file("scenarios/labels-exclusive.toml"), "--json"]).json()["queues"];
    assert_eq!(queues["root.training"]["guarantee_gb"], 30.0);
    assert_eq!(queues["root.training"]["labels"]["gpu"]["guarantee_gb"], 40.0);
    assert_eq!(queues["root.batch"]["labels"], Value::Null);
}

#[test]
fn what_hadoop_refuses_is_an_error_in_both_forms() {
    let scenario = "queues = { a = { capacity = 60 }, b = { capacity = 50 } }";
    lint(scenario, &[]).assert_fails(2, &["s.toml:1", "110"]);
    let ran = lint(scenario, &["--json"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.status, report["errors"].as_array().unwrap().len(), &report["queues"]), (2, 1, &json!({})));
    Sandbox::new().yarnsim(&["lint"]).assert_fails(2, &["SCENARIO"]);
}

#[test]
fn a_guarantee_inside_the_others_dead_zone_is_unreclaimable() {
    let queues = "queues = { large = { capacity = 95 }, small = { capacity = 5 } }\nscheduler.user_limit_factor = 20\n";
    let phrase = "95 GB x (1 + max_ignored_over_capacity 0.1) = 104.5 GB, and so can keep all 100 GB";
    assert_warns(&report(&[NODES, queues, PREEMPTING], &[]), &[phrase]);
    assert_warns(&report(&[queues, PREEMPTING], &[]), &["95% x (1 + max_ignored_over_capacity 0.1) = 104.5%"]);
    // 95 x 1.05 is below 100, and a queue that stops at 95 cannot hold the other's 5.
    for change in ["preemption.max_ignored_over_capacity=0.05", "queues.large.maximum_capacity=95", "preemption=null"] {
        assert_warns(&report(&[NODES, queues, PREEMPTING], &[change]), &[]);
    }
}

#[test]
fn a_user_limit_factor_can_put_the_maximum_out_of_reach() {
    let warned = report(&[NODES, HALVES], &["queues.a.user_limit_factor=1.2"]);
    assert_warns(&warned, &["50 GB x user-limit-factor 1.2 = 60 GB, even on an idle cluster. It takes a factor of 2,"]);
    assert_warns(&report(&[NODES, HALVES], &["queues.a.user_limit_factor=1.2", "queues.a.maximum_capacity=60"]), &[]);
}

#[test]
fn an_am_limit_below_one_am_runs_one_application_at_a_time() {
    let apps =
        "apps = [{ name = 'big', count = 2, queue = 'a', am = { memory = '6G' }, stages = [{ duration = '10m' }] }]";
    let (scenario, low) = ([NODES, HALVES, apps], "queues.a.user_limit_factor=1");
    let phrase = "takes 6 GB, and a user's AM limit is 5 GB (the guarantee of 50 GB x maximum-am-resource-percent 0.1,";
    assert_warns(&report(&scenario, &[low]), &[phrase, "cannot reach"]);
    assert!(run(&scenario.concat(), &[low]).figure("end_time_s") > 1200.0);
    assert_warns(&report(&scenario, &[]), &[]);
    // Without applications a MapReduce AM stands in: 1536 MB, rounded up.
    assert_warns(
        &report(&[NODES, HALVES], &["queues.b.maximum_am_resource_percent=0.01"]),
        &["takes 2 GB, and a user's AM limit is 1 GB"],
    );
}

#[test]
fn a_container_can_be_larger_than_a_rounds_budget() {
    let printed = Sandbox::new().yarnsim(&["lint", &project_file("scenarios/large-container.toml")]).stderr;
    let phrase = "a container of 8 GB (of large, in root.borrower) is never preempted: a round's budget is 40 GB x \
                  total_preemption_per_round 0.1 = 4 GB. It takes a total_preemption_per_round of 0.2";
    assert!(printed.contains(phrase), "{printed}");
    let scenario = [NODES, HALVES, PREEMPTING];
    assert_warns(&report(&scenario, &["preemption.total_preemption_per_round=0.05"]), &["8 GB (the largest allowed)"]);
    let few_cores = ["scheduler.calculator=dominant", "nodes.0.vcores=2"];
    assert_warns(
        &report(&[NODES, HALVES, PREEMPTING], &[few_cores[0], few_cores[1], "nodes.0.count=9"]),
        &["of 2 vcores (the largest allowed)"],
    );
}

#[test]
fn preemption_that_is_on_may_be_unable_to_act() {
    assert_warns(&report(&[NODES, HALVES, PREEMPTING], &[]), &[]);
    for (sets, why) in [
        (&["preemption.observe_only=true"][..], "never act: observe_only"),
        (&["preemption.natural_termination_factor=0"], "never act: natural_termination_factor is 0"),
        (&["preemption.total_preemption_per_round=0.005"], "0.005 = 511 MB, and the smallest container takes 1 GB"),
        (&["queues.root.disable_preemption=true"], "never act: every leaf has disable_preemption"),
        (&["queues=null"], "never act: root.default is the only leaf"),
        (
            &["queues.a.maximum_capacity=55", "queues.b.maximum_capacity=50"],
            "capped at 55 GB and left alone up to 50 GB x",
        ),
        (&["queues.a.disable_preemption=true"], "cannot reclaim the 50 GB that it can borrow"),
        (
            &["preemption.balancing.enabled=true"],
            "waits 5m, and a mark is forgotten after 2 x max_wait_before_kill 15s = 30s",
        ),
        (&["preemption.queue_priority.enabled=true"], "queue-priority preemption is on but can never act"),
        (&["preemption.intra_queue={enabled=true, max_allowable_limit=0}"], "max-allowable-limit is 0"),
        (&["preemption.lazy=true", "preemption.policy=none"], "preemption is off"),
    ] {
        assert_warns(&report(&[NODES, HALVES, PREEMPTING], sets), &[why]);
    }
}

const FAIR: &str = "scheduler.kind = 'fair'\nqueues = { a = { weight = 1 }, b = { weight = 3 } }\n";

#[test]
fn a_fair_queues_guarantee_is_its_steady_share() {
    let figures = |sets: &[&str]| {
        let queue = &report(&[NODES, FAIR], sets)["queues"]["root.a"];
        ["guarantee_gb", "cap_gb", "am_limit_gb"].map(|key| queue[key].as_f64().unwrap())
    };
    assert_eq!(figures(&[]), [25.0, 100.0, 12.5]);
    assert_eq!(figures(&["queues.a.min_resources={memory='40G'}", "queues.a.max_resources='50%'"]), [40.0, 50.0, 20.0]);
    assert_eq!(
        report(&[FAIR], &["queues.b.max_resources={memory='1G'}"])["queues"]["root.a"]["absolute_capacity"],
        25.0
    );
}

#[test]
fn the_fair_scheduler_has_surprises_of_its_own() {
    let (on, timeout) = ("preemption.policy=hadoop", "scheduler.default_fair_share_preemption_timeout=30s");
    assert_warns(&report(&[NODES, FAIR], &[on, timeout]), &[]);
    for (sets, why) in [
        (&[on][..], "by default both timeouts are never"),
        (&[timeout], "preemption is off"),
        (&[on, timeout, "scheduler.cluster_utilization_threshold=1"], "never above"),
        (&[on, timeout, "queues.root.allow_preemption_from=false"], "allowPreemptionFrom is false"),
        (
            &[on, timeout, "queues.a={max_resources='40%', x={weight=1}, y={weight=1}}"],
            "may hold 40% of it, and preemption starts above",
        ),
        (
            &[on, timeout, "queues.a.fair_share_preemption_threshold=0.03125"],
            "25 GB x fairSharePreemptionThreshold 0.03125 = 800 MB",
        ),
        (&["queues.a.min_resources={memory='60G'}", "queues.b.min_resources={memory='60G'}"], "add up to 120 GB"),
        (&["queues.a.max_resources={memory='90G', vcores=0}"], "allow 0 vcores"),
        (
            &["queues.a.max_resources={memory='3G'}"],
            "job: that takes 2 GB, and the AM limit is its share of 3 GB x maxAMShare 0.5 = 1.5 GB",
        ),
        (
            &["queues.a.max_am_share=0.0625"],
            "while every queue is busy: that takes 2 GB, and the AM limit is its share of 25 GB",
        ),
    ] {
        assert_warns(&report(&[NODES, FAIR], sets), &[why]);
    }
}

#[test]
fn one_cause_in_many_queues_is_printed_once() {
    let queues: String = (0..10).map(|queue| format!("queues.q{queue}.capacity = 10\n")).collect();
    assert_eq!(report(&[&queues], &[])["warnings"].as_array().unwrap().len(), 10);
    let printed = lint(&queues, &[]).stderr;
    assert_eq!(printed.matches("warning:").count(), 1);
    assert!(printed.contains("Likewise root.q1, root.q2, root.q3 and 6 more"), "{printed}");
}

#[test]
fn a_leaf_too_small_for_one_application_is_named() {
    // 10,000 x 0.005% is half an application.
    let queues = "queues = { a = { capacity = 99.995 }, b = { capacity = 0.005 } }\nscheduler.user_limit_factor = -1\n";
    assert_warns(&report(&[NODES, queues], &[]), &["root.b rejects every application: maximum-applications 10000 x"]);
    let app = "apps = [{ queue = 'b', stages = [{ duration = 1 }] }]";
    assert_eq!(run(&[NODES, queues, app].concat(), &[]).figure("apps_rejected"), 1.0);
}
