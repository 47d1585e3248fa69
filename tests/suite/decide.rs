//! One preemption round on a snapshot.

use crate::harness::{Sandbox, run_shipped};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A full cluster in which queue `a` holds everything and `b` is owed `owed`. The first application is the oldest.
pub fn snapshot(apps: &[(&str, Vec<Value>)], owed: i64, max_am_percent: f64) -> Value {
    let total: i64 = apps.iter().flat_map(|(_, containers)| containers).map(|c| c["size"].as_i64().unwrap()).sum();
    let apps: Vec<Value> =
        (1..).zip(apps).map(|(id, (user, list))| json!({"id": id, "user": user, "containers": list})).collect();
    json!({
        "settings": {"total_preemption_per_round": 1, "natural_termination_factor": 1, "max_ignored_over_capacity": 0},
        "cluster_total": total,
        "queues": [
            {"path": "root", "guaranteed": total, "used": total},
            {"path": "root.a", "guaranteed": total - owed, "used": total, "max_am_percent": max_am_percent, "apps": apps},
            {"path": "root.b", "guaranteed": owed, "used": 0, "pending": owed},
        ],
    })
}

pub fn tasks(count: usize, size: i64) -> Vec<Value> {
    vec![json!({"size": size}); count]
}

pub fn am_and_tasks(am: i64, count: usize, size: i64) -> Vec<Value> {
    [vec![json!({"size": am, "is_am": true})], tasks(count, size)].concat()
}

pub fn decide(snapshot: &Value, policy: &str) -> Value {
    let sandbox = Sandbox::with("snapshot.json", snapshot.to_string());
    sandbox.yarnsim(&["decide", "snapshot.json", "--policy", policy, "--json"]).json()
}

#[test]
fn yarn_2069_has_three_end_states() {
    let apps = [("Z", tasks(1, 4)), ("Y", tasks(6, 4)), ("X", tasks(4, 4)), ("W", tasks(4, 4)), ("V", tasks(4, 4))];
    let left = |policy| decide(&snapshot(&apps, 23, 0.1), policy)["left_by_user"].clone();
    assert_eq!(left("target-user-limit"), json!({"V": 8, "W": 8, "X": 8, "Y": 24, "Z": 4}));
    assert_eq!(left("heaviest-user"), json!({"V": 8, "W": 16, "X": 16, "Y": 8, "Z": 4}));
    assert_eq!(left("user-balanced"), json!({"V": 12, "W": 12, "X": 12, "Y": 12, "Z": 4}));
}

/// Every user starts with 1,000 or a little more in containers of 1 to 8, and the queue has to give up 90%.
/// Imbalance is the gap between those left with most and with least, as a mean over a few draws.
#[test]
fn only_user_balanced_keeps_the_imbalance_within_one_container() {
    const LARGEST: i64 = 8;
    let imbalances = |users: usize, policy: &str| -> Vec<i64> {
        let imbalance = |seed: u64| {
            let mut random = Pcg64Mcg::seed_from_u64(seed);
            let names: Vec<String> = (0..users).map(|user| format!("user-{user}")).collect();
            let mut total = 0;
            let mut holding = || {
                let (mut held, mut containers) = (0, Vec::new());
                while held < 1000 {
                    let size = random.random_range(1..=LARGEST);
                    held += size;
                    containers.push(json!({"size": size}));
                }
                total += held;
                containers
            };
            let apps: Vec<_> = names.iter().map(|name| (name.as_str(), holding())).collect();
            let decided = decide(&snapshot(&apps, total - 100 * users as i64, 0.1), policy);
            let left = decided["left_by_user"].as_object().unwrap().values().map(|left| left.as_i64().unwrap());
            left.clone().max().unwrap() - left.min().unwrap()
        };
        (0..3).map(imbalance).collect()
    };
    for users in [5, 50, 500] {
        let gaps = imbalances(users, "user-balanced");
        assert!(gaps.iter().all(|&gap| gap <= LARGEST), "{users} users: {gaps:?}");
    }
    for policy in ["target-user-limit", "heaviest-user"] {
        let [few, more, many] = [5, 50, 500].map(|users| imbalances(users, policy).iter().sum::<i64>() / 3);
        assert!(more > 4 * few && many > 4 * more && more > 4 * LARGEST, "{policy}: {few}, {more}, {many}");
    }
}

#[test]
fn user_balanced_takes_every_task_before_any_am() {
    let apps = [("light", am_and_tasks(1000, 2, 1000)), ("heavy", am_and_tasks(9000, 1, 1000))];
    let left = &decide(&snapshot(&apps, 3000, 0.0), "user-balanced")["left_by_user"];
    assert_eq!(left, &json!({"heavy": 9000, "light": 1000}));
}

fn only_ams() -> Vec<(&'static str, Vec<Value>)> {
    ["old", "old", "old", "old", "old", "old", "new", "new"].map(|user| (user, am_and_tasks(2, 0, 0))).to_vec()
}

#[test]
fn user_balanced_balances_ams_too() {
    let left = |policy| decide(&snapshot(&only_ams(), 8, 0.1), policy)["left_by_user"].clone();
    assert_eq!(left("user-balanced"), json!({"new": 4, "old": 4}));
    assert_eq!(left("hadoop"), json!({"new": 0, "old": 8}));
}

#[test]
fn ams_are_taken_only_down_to_the_queues_am_share() {
    // The queue owes 8 of its AMs' 16, but its guarantee of 8 x 1.5 protects 12.
    let mut state = snapshot(&only_ams(), 8, 1.5);
    for (policy, left) in [("user-balanced", json!({"new": 4, "old": 8})), ("hadoop", json!({"new": 0, "old": 12}))] {
        assert_eq!(decide(&state, policy)["left_by_user"], left, "{policy}");
    }
    state["queues"][1]["max_am_percent"] = json!(2.0);
    assert_eq!(decide(&state, "user-balanced")["left_by_user"], json!({"new": 4, "old": 12}));
    assert_eq!(decide(&state, "am-blind")["left_by_user"], json!({"new": 0, "old": 8}));
}

#[test]
fn a_snapshot_of_a_run_gives_the_round_that_the_run_makes_next() {
    let run = run_shipped("yarn-2069", &["--snapshot-at", "119s"]);
    let decided = run.sandbox.yarnsim(&["decide", "out/snapshot.json", "--policy", "user-balanced", "--json"]).json();
    for (user, gigabytes) in [("V", 12), ("W", 12), ("X", 12), ("Y", 12), ("Z", 4)] {
        assert_eq!(decided["left_by_user"][user], gigabytes * 1024, "{user}");
    }
}

#[test]
fn decide_names_its_victims_by_their_numbers_in_the_run() {
    let run = run_shipped("yarn-2069", &["--snapshot-at", "119s", "--policy", "random"]);
    let warnings = run.rows("preemptions");
    let first = warnings.iter().map(|row| row.number("warned_s")).fold(f64::MAX, f64::min);
    let warned = warnings.iter().filter(|row| row.number("warned_s") == first);
    let warned: BTreeMap<u64, &str> = warned.map(|row| (row.number("container") as u64, row.text("node"))).collect();
    let decide = |options: &[&str]| {
        run.sandbox.yarnsim(&[&["decide", "out/snapshot.json", "--policy", "random"], options].concat())
    };
    let decided = decide(&["--json"]).json();
    let victims = decided["victims"].as_array().unwrap().iter();
    let chosen: BTreeMap<u64, &str> =
        victims.map(|it| (it["container"].as_u64().unwrap(), it["node"].as_str().unwrap())).collect();
    assert_eq!(chosen, warned);
    let (number, node) = warned.first_key_value().unwrap();
    let printed = decide(&[]).stdout;
    assert!(
        printed.lines().any(|line| line.contains(&format!("container {number} ")) && line.contains(node)),
        "{printed}"
    );
}

#[test]
fn a_snapshot_carries_what_each_selector_and_label_needs() {
    for scenario in ["yarn-4390", "yarn-5864", "yarn-2113", "labels-shared"] {
        let warnings = run_shipped(scenario, &[]).rows("preemptions");
        let first = warnings.iter().map(|row| row.number("warned_s")).fold(f64::MAX, f64::min);
        let mut expected = BTreeMap::new();
        for row in warnings.iter().filter(|row| row.number("warned_s") == first) {
            *expected.entry(row.text("node").to_string()).or_insert(0) += 1;
        }
        // A warning changes no books, so the snapshot that follows the round is also the state that it saw.
        let run = run_shipped(scenario, &["--snapshot-at", &first.to_string()]);
        let mut marked =
            run.sandbox.yarnsim(&["decide", "out/snapshot.json", "--json"]).json()["marked_by_node"].take();
        marked.as_object_mut().unwrap().retain(|_, count| *count != 0);
        assert_eq!((marked, expected.is_empty()), (json!(expected), false), "{scenario}");
    }
}

#[test]
fn a_broken_snapshot_is_refused_with_its_place() {
    let refusal = |text: String| Sandbox::with("s.json", text).yarnsim(&["decide", "s.json"]);
    let good = snapshot(&only_ams(), 8, 0.1).to_string();
    refusal(good.replace("\"pending\"", "\"pendign\"")).assert_fails(2, &["s.json", "queues[2]", "pendign", "line 1"]);
    refusal(good.replace("root.b", "root.x.b")).assert_fails(2, &["root.x.b", "parent"]);
    refusal(good.replace("\"used\":0", "\"used\":-1")).assert_fails(2, &["queues[2].used"]);
    refusal(String::new()).assert_fails(2, &["s.json"]);
}

#[test]
fn no_user_is_cut_below_the_target_limit() {
    // Two users keep 5120 of their 8192, so the newest stops at 2560 although the queue still owes as much again.
    let apps = [("old", tasks(8, 512)), ("new", tasks(8, 512))];
    let left = &decide(&snapshot(&apps, 3072, 0.1), "target-user-limit")["left_by_user"];
    assert_eq!(left, &json!({"new": 2560, "old": 2560}));
}

#[test]
fn a_snapshot_with_too_many_containers_is_refused() {
    let mut state = snapshot(&[("user", tasks(2, 1))], 1, 0.1);
    state["queues"][1]["apps"][0] = json!({"id": 1, "user": "user", "containers": 5_000_001, "container_size": 1});
    let ran = Sandbox::with("snapshot.json", state.to_string()).yarnsim(&["decide", "snapshot.json"]);
    ran.assert_fails(2, &["5000000 containers"]);
}

#[test]
fn the_target_limit_applies_to_ams_down_to_the_queues_am_share() {
    // The limit is 4 for each user. A share of 1.5 protects 12 of the AMs' 16.
    for policy in ["target-user-limit", "heaviest-user"] {
        let left = |share| decide(&snapshot(&only_ams(), 8, share), policy)["left_by_user"].clone();
        assert_eq!([0.1, 1.5].map(left), [json!({"new": 4, "old": 4}), json!({"new": 4, "old": 8})], "{policy}");
    }
}

#[test]
fn a_baseline_takes_ams_in_hadoops_order() {
    assert_eq!(decide(&snapshot(&only_ams(), 8, 0.1), "youngest-first")["left_by_user"], json!({"new": 0, "old": 8}));
}

#[test]
fn user_balanced_takes_no_am_while_a_task_is_too_large_for_the_round() {
    let apps = [("worker", am_and_tasks(2048, 1, 12_288)), ("idle", am_and_tasks(2048, 0, 0))];
    let mut state = snapshot(&apps, 8192, 0.0);
    state["settings"]["total_preemption_per_round"] = json!(0.25);
    assert_eq!(decide(&state, "user-balanced")["victims"], json!([]));
}
