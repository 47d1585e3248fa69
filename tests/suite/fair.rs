//! The FairScheduler's preemption: when it acts, whom it takes, and what the summary says when it does not.

use crate::harness::{Run, Sandbox, run};

/// At 60 s, `late` finds all 20 GB held by two users' applications, and has a fair share of 10.
const CONTENTION: &str = r#"
    until = "5m"
    nodes = [{ count = 2, memory = "10G", vcores = 10 }]
    scheduler.kind = "fair"
    preemption.policy = "hadoop"
    queues.early = {}
    queues.late = { fair_share_preemption_timeout = "10s", fair_share_preemption_threshold = 1.0 }
    apps = [
        { name = "old", user = "ann", queue = "early", am = "unmanaged", stages = [{ tasks = 12, duration = "1d" }] },
        { name = "new", user = "bob", queue = "early", submit = 20, am = "unmanaged", stages = [{ tasks = 8, duration = "1d" }] },
        { name = "late", queue = "late", submit = 60, am = "unmanaged", stages = [{ tasks = 20, duration = "1d" }] },
    ]
"#;

fn killed_of(run: &Run, app: &str) -> usize {
    run.rows_where("preemptions", "app", app).iter().filter(|row| row.text("outcome") == "killed").count()
}

fn warning_times(run: &Run) -> Vec<f64> {
    let mut times: Vec<f64> = run.rows("preemptions").iter().map(|row| row.number("warned_s")).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    times
}

#[test]
fn each_application_is_cut_to_its_own_fair_share_after_the_timeout() {
    let run = run(CONTENTION, &[]);
    assert_eq!([killed_of(&run, "old"), killed_of(&run, "new")], [12 - 5, 8 - 5]);
    assert_eq!(warning_times(&run), [70.0]);
}

#[test]
fn a_victim_policy_takes_the_same_amount_by_its_own_rule() {
    // The application that holds most is last in line, and this policy takes all from there.
    let run = run(CONTENTION, &["preemption.policy=am-blind"]);
    assert_eq!([killed_of(&run, "old"), killed_of(&run, "new")], [10, 0]);
}

#[test]
fn a_kill_goes_ahead_though_the_starved_application_has_gone() {
    let run = run(CONTENTION, &["apps.2.lifetime=15s"]);
    assert_eq!((run.figure("apps_failed"), run.figure("containers_preempted")), (1.0, 10.0));
}

#[test]
fn min_share_starvation_is_the_demand_beyond_the_deficit_and_is_looked_at_every_25_seconds() {
    // It wants 10 and lacks 8, so 2 are taken. Then it wants 8 and lacks 6, and so on.
    let queue = "queues.late={ min_resources = { memory = '8G', vcores = 0 }, min_share_preemption_timeout = '10s' }";
    let run = run(CONTENTION, &[queue, "queues.late.fair_share_preemption_timeout=never", "apps.2.stages.0.tasks=10"]);
    let times = warning_times(&run);
    assert_eq!(times.iter().map(|time| time - times[0]).collect::<Vec<f64>>(), [0.0, 25.0, 50.0, 75.0]);
    assert_eq!(run.figure("containers_preempted"), 8.0);
}

#[test]
fn the_summary_says_why_nothing_was_preempted() {
    for (set, words) in [
        ("scheduler.cluster_utilization_threshold=1.0", "scheduler.cluster_utilization_threshold from 1"),
        ("queues.late.fair_share_preemption_timeout=never", "root.late has no timeout"),
        ("queues.late.fair_share_preemption_timeout=1h", "for as long as its timeout"),
        ("queues.late.fair_share_preemption_threshold=0.0", "raise its fair_share_preemption_threshold"),
        ("queues.late.fair_share_preemption_threshold=0.05", "less than one of its containers"),
        ("queues.early.allow_preemption_from=false", "no node could be cleared for root.late"),
    ] {
        let printed =
            Sandbox::with("s.toml", CONTENTION).yarnsim(&["run", "s.toml", "--summary-only", "--set", set]).stdout;
        assert!(printed.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{set}: {printed}");
    }
}

#[test]
fn decide_repeats_the_round_that_a_snapshot_was_taken_of() {
    for policy in ["hadoop", "youngest-first", "user-balanced", "random"] {
        let run = Sandbox::with("s.toml", CONTENTION).run("s.toml", &["--snapshot-at", "1m", "--policy", policy]);
        let first_round = run.rows_where("preemptions", "warned_s", &warning_times(&run)[0].to_string());
        let mut warned: Vec<f64> = first_round.iter().map(|row| row.number("container")).collect();
        let decided = run.sandbox.yarnsim(&["decide", "out/snapshot.json", "--policy", policy, "--json"]).json();
        let victims = decided["victims"].as_array().unwrap();
        let mut chosen: Vec<f64> = victims.iter().map(|victim| victim["container"].as_f64().unwrap()).collect();
        warned.sort_by(f64::total_cmp);
        chosen.sort_by(f64::total_cmp);
        assert_eq!((chosen.len(), chosen), (10, warned), "{policy}");
        assert_eq!(decided["ideal_by_queue"]["root.late"][0], 10 * 1024);
    }
    let too_late = Sandbox::with("s.toml", CONTENTION).yarnsim(&["run", "s.toml", "--snapshot-at", "4m"]);
    assert!(too_late.stderr.contains("no preemption round found victims from 4m on"), "{}", too_late.stderr);
}

/// The node with the data is taken for `busy`. One other node is on its rack, and two are on another.
#[test]
fn a_locality_delay_waits_by_time_for_the_node_and_then_for_the_rack() {
    let scenario = r#"
        nodes = [{ count = 4, racks = 2, memory = "1G" }]
        scheduler = { kind = "fair", locality_delay_node = "20s", locality_delay_rack = "30s" }
        apps = [
            { name = "busy", am = "unmanaged", stages = [{ duration = "1h", nodes = ["node-0"], relax_locality = false }] },
            { name = "near", submit = "1m", am = "unmanaged", stages = [{ tasks = 2, duration = "1h", nodes = ["node-0"] }] },
        ]
    "#;
    let grants = |options: &[&str]| {
        let run = Sandbox::with("s.toml", scenario).run("s.toml", options);
        let near = run.rows_where("containers", "app", "near");
        near.iter().map(|row| (row.text("rack").to_string(), row.number("allocated_s"))).collect::<Vec<_>>()
    };
    let [(own_rack, first), (other_rack, second)] = &grants(&[])[..] else { panic!("two tasks ran") };
    assert_eq!([own_rack, other_rack], ["rack-0", "rack-1"]);
    // Each wait begins with an offer and ends with one, and every node makes one in a second.
    assert!((80.0..83.0).contains(first) && (30.0..32.0).contains(&(second - first)), "{first} {second}");
    assert_eq!(grants(&["--every-heartbeat"]), grants(&[]));
    let why = run(scenario, &[]).sandbox.yarnsim(&["why", "out", "--app", "near", "--audit"]).stdout;
    assert!(why.contains("still waiting for a closer node (scheduler.locality_delay_"), "{why}");
    let both =
        Sandbox::with("s.toml", scenario).yarnsim(&["run", "s.toml", "--set", "scheduler.locality_threshold_node=1"]);
    both.assert_fails(2, &["waits by time instead"]);
}

#[test]
fn the_wait_for_the_rack_begins_when_that_for_the_node_is_over_and_not_at_the_next_offer() {
    // Only `node-1`, on the other rack, has room. Each node makes an offer every 10 s.
    let scenario = r#"
        nodes = [{ count = 2, racks = 2, memory = "1G" }]
        timing = { node_heartbeat = "10s", node_heartbeat_jitter = 0 }
        scheduler.kind = "fair"
        apps = [
            { am = "unmanaged", stages = [{ duration = "1h", nodes = ["node-0"], relax_locality = false }] },
            { name = "near", submit = "61s", am = "unmanaged", stages = [{ duration = "1h", nodes = ["node-0"] }] },
        ]
    "#;
    // The first offer is at 65 s, and the grant comes with the first one after both delays.
    for (node, rack, offers) in [(12, 8, 2), (12, 9, 3), (4, 6, 1), (10, 10, 2), (10, 11, 3), (3, 26, 3)] {
        let sets = [format!("scheduler.locality_delay_node={node}"), format!("scheduler.locality_delay_rack={rack}")];
        let near = run(scenario, &sets.each_ref().map(String::as_str)).rows_where("containers", "app", "near");
        assert_eq!(near[0].number("allocated_s").round(), f64::from(65 + 10 * offers), "{node} {rack}");
    }
}
