//! Placement constraints, judged from `containers.csv` alone.

use crate::harness::{Row, Run, Sandbox, assert_near, run, run_shipped};
use crate::random;
use serde_json::Value;
use std::collections::BTreeMap;

fn carries(row: &Row, tag: &Value) -> bool {
    row.text("tags").split(' ').any(|own| tag == own)
}

/// `earlier` are the containers allocated before `new`. One that ended in the same instant may count or not.
fn holds(rule: &Value, new: &Row, earlier: &[Row]) -> bool {
    if let Some(rules) = rule["and"].as_array() {
        return rules.iter().all(|rule| holds(rule, new, earlier));
    } else if let Some(rules) = rule["or"].as_array() {
        return rules.iter().any(|rule| holds(rule, new, earlier));
    }
    let same = |row: &Row, column: &str| row.text(column) == new.text(column);
    let counts = |row: &&Row| {
        carries(row, &rule["tag"])
            && match rule["namespace"].as_str().unwrap() {
                "self" => same(row, "app"),
                "not-self" => !same(row, "app"),
                "user" => same(row, "user"),
                _ => true,
            }
    };
    let (now, scope) = (new.number("allocated_s"), rule["scope"].as_str().unwrap());
    let ended = |row: &Row| row.text("ended_s").parse().unwrap_or(f64::INFINITY);
    let count = |is_here: bool, is_sure: bool| {
        let is_there = |row: &&Row| ended(row) > now || (!is_sure && ended(row) == now);
        earlier.iter().filter(counts).filter(is_there).filter(|row| same(row, scope) == is_here).count() as u64
    };
    let is_first_of_its_kind = counts(&new) && count(false, true) == 0;
    rule["max"].as_u64().is_none_or(|max| count(true, true) + u64::from(counts(&new)) <= max)
        && rule["min"].as_u64().is_none_or(|min| count(true, false) >= min || is_first_of_its_kind)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn no_hard_constraint_is_broken_in_random_scenarios() {
    let (mut checked, mut broken_soft, mut plans) = (BTreeMap::<String, u32>::new(), 0, 0.0);
    for seed in 0..std::env::var("YARNSIM_RANDOM_SCENARIOS").map_or(150, |count| count.parse().unwrap()) {
        let scenario = random::tags::scenario(seed);
        let ran = Sandbox::with("random.json", scenario.to_string()).run("random.json", &[]);
        let mut rows = ran.rows("containers");
        rows.sort_by_key(|row| row.number("container") as u64);
        let tables: Vec<&Value> =
            list(&scenario["apps"]).iter().flat_map(|app| list(&app["stages"]).iter().chain([app])).collect();
        let mut broken_here = 0;
        for (index, row) in rows.iter().enumerate() {
            let own =
                tables.iter().filter(|table| carries(row, &table["tags"][0])).flat_map(|it| list(&it["constraints"]));
            for constraint in own.chain(list(&scenario["constraints"]).iter().filter(|it| carries(row, &it["subject"])))
            {
                let is_met = holds(constraint, row, &rows[..index]);
                assert!(is_met || constraint["weight"].is_number(), "seed {seed}: {row:?} breaks {constraint}");
                broken_here += u32::from(!is_met);
                *checked.entry(scenario["scheduler"]["placement"].to_string()).or_default() += 1;
            }
        }
        // Ties are read in the container's favour here, so the run may have counted more.
        assert!(f64::from(broken_here) <= ran.figure("constraint_violations"), "seed {seed}");
        (broken_soft, plans) = (broken_soft + broken_here, plans + ran.figure("plans_made"));
    }
    println!("checked {checked:?}; {broken_soft} soft ones were broken");
    assert!(checked.len() == 3 && checked.values().all(|&count| count > 500), "{checked:?}");
    assert!(broken_soft > 50 && plans > 20.0, "{broken_soft} soft violations, {plans} plans");
}

/// How many containers with the tag each node or rack got, in order of its name.
fn spread(run: &Run, tag: &str, scope: &str) -> Vec<u32> {
    let mut counts = BTreeMap::<String, u32>::new();
    for row in run.rows("containers").iter().filter(|row| carries(row, &tag.into())) {
        *counts.entry(row.text(scope).into()).or_default() += 1;
    }
    counts.into_values().collect()
}

fn in_every_mode(test: impl Fn(&[&str])) {
    for kind in ["scheduler.kind=capacity", "scheduler.kind=fair"] {
        for mode in ["node-centric", "global", "planner"] {
            test(&[kind, &format!("scheduler.placement={mode}")]);
        }
    }
}

/// Four nodes of 8 GB in two racks.
fn service(stages: &str) -> String {
    format!(
        "until = '2m'\nnodes = [{{ count = 4, racks = 2, memory = '8G', vcores = 8 }}]
        [[apps]]\nname = 'a'\nkind = 'service'\nam = 'unmanaged'\n{stages}"
    )
}

#[test]
fn three_applications_have_five_servers_in_a_rack_between_them() {
    in_every_mode(|sets| {
        let options: Vec<&str> = sets.iter().flat_map(|set| ["--set", set]).collect();
        assert_eq!(spread(&run_shipped("yarn-4902-hbase-per-rack", &options), "hbase", "rack"), [5, 5], "{sets:?}");
    });
}

#[test]
fn a_spec_counts_as_hadoop_does() {
    // A maximum of 1 admits two, where a table's admits one; and affinity to its own tag cannot start.
    let placed = |constraint: &str| {
        let stages = format!("stages = [{{ tasks = 20, tags = ['db'], constraints = [{constraint}] }}]");
        spread(&run(&service(&stages), &[]), "db", "node")
    };
    assert_eq!(placed("'CARDINALITY,NODE,db,0,1'"), [2, 2, 2, 2]);
    assert_eq!(placed("{ tag = 'db', scope = 'node', max = 1 }"), [1, 1, 1, 1]);
    assert_eq!(placed("'IN,NODE,db'"), [0; 0]);
    assert_eq!(placed("{ tag = 'db', scope = 'node', min = 1 }"), [8]);
}

#[test]
fn a_whole_spec_makes_a_stage_for_each_tag() {
    in_every_mode(|sets| {
        let ran = run(&service("placement_spec = 'web(4),IN,NODE,db:db(2),NOTIN,RACK,db'\nstages = [{}]"), sets);
        assert_eq!(spread(&ran, "db", "rack"), [1, 1], "{sets:?}");
        let (db, web) = (ran.rows_where("containers", "tags", "db"), ran.rows_where("containers", "tags", "web"));
        assert_eq!(web.len(), 4, "{sets:?}");
        assert!(web.iter().all(|web| db.iter().any(|db| db.text("node") == web.text("node"))), "{sets:?}");
    });
}

#[test]
fn a_soft_constraint_is_broken_only_when_it_has_to_be() {
    in_every_mode(|sets| {
        let stages = "stages = [{ tasks = 6, tags = 'db', constraints = [{ tag = 'db', scope = 'node', max = 1, weight = 2.5 }] }]";
        let ran = run(&service(stages), sets);
        // Six containers on four nodes.
        assert_eq!(spread(&ran, "db", "node").len(), 4, "{sets:?}");
        assert_eq!([ran.figure("constraint_violations"), ran.figure("constraint_violation_weight")], [2.0, 5.0]);
    });
}

#[test]
fn a_constraint_that_cannot_be_met_is_the_reason_for_the_wait() {
    let scenario = "nodes = [{ count = 2 }]
        apps = [{ name = 'a', stages = [{ tasks = 3, duration = 5, constraints = [{ tag = 'db', scope = 'rack', min = 1 }] }] }]";
    in_every_mode(|sets| {
        let ran = run(scenario, sets);
        assert_eq!((&ran.summary["verdict"], ran.figure("containers_unplaced")), (&"deadlock".into(), 3.0));
        let reason =
            "3 of its containers waited on the constraint \"at least 1 db in the rack\", which ruled out every node";
        assert_eq!(ran.rows("apps")[0].text("reason"), reason);
    });
}

#[test]
fn global_scheduling_spreads_or_packs_without_waiting_for_a_heartbeat() {
    // The FairScheduler learns of new demand at its next update.
    for (kind, latency) in [("scheduler.kind=capacity", 0.0), ("scheduler.kind=fair", 0.5)] {
        let placed = |order: &str| {
            let sets = [kind, "scheduler.placement=global", order, "timing.node_heartbeat=1m"];
            run(&service("stages = [{ tasks = 8, memory = '2G', tags = 'db' }]"), &sets)
        };
        let (spread_out, packed) = (placed("scheduler.node_order=spread"), placed("scheduler.node_order=pack"));
        assert_eq!((spread(&spread_out, "db", "node"), spread(&packed, "db", "node")), (vec![2; 4], vec![4; 2]));
        assert_eq!(packed.figure("placement_latency_max_s"), latency);
        // Each node has 4 GB left, less than the maximum allocation; or two are empty.
        let fragments = 16.0 * (120.0 - latency);
        assert_near(spread_out.figure("fragmentation"), fragments / (fragments + 32.0 * latency), 1e-12);
        assert_eq!(packed.figure("fragmentation"), 0.0);
    }
}

#[test]
fn limits_hold_in_every_mode() {
    for mode in ["scheduler.placement=global", "scheduler.placement=planner"] {
        let held = |sets: &[&str]| {
            let scenario = service("queue = 'q'\nstages = [{ tasks = 30, tags = 'db' }]");
            run(&scenario, &[&[mode], sets].concat()).figure("containers_allocated")
        };
        let shares = ["queues.q.capacity=25", "queues.other.capacity=75"];
        // A quarter of 32 GB, which a user may pass by one container; and a maximum of half.
        assert_eq!(held(&shares), 9.0);
        assert_eq!(
            held(&[&shares[..], &["queues.q.user_limit_factor=4", "queues.q.maximum_capacity=50"]].concat()),
            16.0
        );
        assert_eq!(held(&["scheduler.kind=fair", "queues.q.max_resources={ memory = '5G', vcores = 9 }"]), 5.0);
    }
}

#[test]
fn global_scheduling_passes_over_a_node_that_has_gone_silent() {
    let scenario = service("submit = 10\nstages = [{ tasks = 4, tags = 'db' }]\n[[events]]\nat = 5\nfail = 'node-0'");
    assert!(run(&scenario, &["scheduler.placement=global"]).rows_where("containers", "node", "node-0").is_empty());
}

#[test]
fn a_plan_is_refused_if_its_space_has_gone() {
    let scenario = service(
        "stages = [{ tasks = 4, memory = '8G' }]
        [[apps]]\nam = 'unmanaged'\nsubmit = 11\nstages = [{ duration = 8 }]",
    );
    // The plan of 10 s arrives at 15 s, when a task is in the way. The next is made at 25 s.
    let ran = run(&scenario, &["scheduler.placement=planner", "scheduler.planner.solve_time=5s"]);
    assert_eq!(["plans_made", "plans_refused", "placement_latency_max_s"].map(|key| ran.figure(key)), [2.0, 1.0, 30.0]);
}

#[test]
fn a_group_is_planned_when_its_last_member_has_come() {
    let scenario = service(
        "group = 'g'\nstages = [{ tasks = 2, constraints = [{ tag = 'db', scope = 'node', min = 1, namespace = 'group' }] }]
        [[apps]]\nkind = 'service'\nam = 'unmanaged'\ngroup = 'g'\nsubmit = 50\nstages = [{ tags = 'db' }]",
    );
    let ran = run(&scenario, &["scheduler.placement=planner"]);
    assert_eq!((ran.figure("plans_made"), ran.rows("containers").len()), (1.0, 3));
    // 50 s, the interval, and the time to solve.
    ran.rows("containers").iter().for_each(|row| assert_near(row.number("allocated_s"), 60.2, 1e-9));
}

#[test]
fn only_containers_where_the_request_may_go_are_killed() {
    let fair = ["--variant", "fair"];
    for options in [&[][..], &["--policy", "user-balanced"], &fair, &[fair[0], fair[1], "--policy", "user-balanced"]] {
        let ran = run_shipped("yarn-4902-preemption", options);
        let anchor = ran.rows_where("containers", "tags", "db").remove(0);
        let killed = ran.rows_where("containers", "outcome", "preempted");
        assert!(killed.len() == 2 && killed.iter().all(|row| row.text("rack") == anchor.text("rack")), "{killed:#?}");
        assert_eq!(spread(&ran, "web", "node"), [1, 1], "{options:?}");
    }
}

#[test]
fn in_queue_preemption_takes_nothing_for_a_request_that_can_go_nowhere() {
    let scenario = "until = '5m'\nnodes = [{ count = 4, memory = '8G', vcores = 8 }]
        queues.default = { capacity = 100, minimum_user_limit_percent = 50 }
        preemption = { policy = 'hadoop', intra_queue.enabled = true }
        [[apps]]\nuser = 'ann'\nstages = [{ tasks = 99, duration = '1h', tags = 'noisy' }]
        [[apps]]\nuser = 'bob'\nsubmit = 60\nam = 'unmanaged'\nstages = [{ tasks = 4, duration = '1h' }]";
    assert!(run(scenario, &[]).figure("containers_preempted") >= 4.0);
    let shy = "apps.1.constraints=[{ tag = 'noisy', scope = 'rack', max = 0 }]";
    assert_eq!(run(scenario, &[shy]).figure("containers_warned"), 0.0);
}

#[test]
fn a_heuristic_does_not_strand_the_replica_that_it_placed_as_the_first_of_its_kind() {
    // The first replica goes to the empty rack. Beside `b` the second would be allowed, but the first then would not.
    let scenario = r#"
        until = "2m"
        nodes = [{ count = 2, racks = 2, memory = "8G" }]
        scheduler = { placement = "planner", fragmented_below = { memory = "1G" } }
        [[apps]]
        kind = "service"
        am = "unmanaged"
        stages = [{ tags = ["b"] }]
        [[apps]]
        name = "pair"
        kind = "service"
        am = "unmanaged"
        submit = "30s"
        [[apps.stages]]
        tasks = 2
        memory = "2G"
        tags = ["a"]
        constraints = [{ or = [{ tag = "a", scope = "rack", min = 1 }, { tag = "b", scope = "rack", min = 1 }] }]
    "#;
    for method in ["popular-tags", "fewest-candidates"] {
        let run = run(scenario, &[&format!("scheduler.planner.method={method}")]);
        let pair = run.rows_where("containers", "app", "pair");
        assert_eq!(run.figure("plans_refused"), 0.0, "{method}");
        assert!(pair.len() == 2 && pair.iter().all(|row| row.number("allocated_s") < 42.0), "{method}: {pair:?}");
    }
}
