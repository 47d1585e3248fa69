//! `compare`, and what `sweep` shares with it: the figures, the charts and the refusals.

use crate::harness::{Ran, Sandbox, assert_near};
use serde_json::json;
use std::collections::BTreeMap;

/// `prod` takes back what `adhoc` has borrowed.
pub const CONTENDED: &str = r#"
nodes = [{ count = 2, memory = "8G", vcores = 8 }]
queues = { prod = { capacity = 60 }, adhoc = { capacity = 40, user_limit_factor = 3 } }
preemption = { policy = "hadoop", natural_termination_factor = 1.0 }

[[apps]]
name = "scan"
queue = "adhoc"
stages = [{ tasks = 20, duration = { uniform = ["4m", "6m"] } }]

[[apps]]
name = "report"
queue = "prod"
submit = "40s"
stages = [{ tasks = 8, duration = { uniform = ["20s", "60s"] } }]
"#;

/// Runs a command whose words have `|` between them where they hold spaces, and otherwise spaces.
pub fn typed(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.yarnsim(&line.split(if line.contains('|') { '|' } else { ' ' }).collect::<Vec<_>>())
}

#[track_caller]
pub fn succeed(sandbox: &Sandbox, line: &str) -> Ran {
    let ran = typed(sandbox, line);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran
}

pub fn table(sandbox: &Sandbox, name: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(sandbox.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_rows_are_those_of_single_runs_and_the_interval_follows_from_them() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    succeed(&sandbox, "run s.toml --policy none --seed 8");
    let printed = succeed(&sandbox, "compare s.toml --policies hadoop,none --seed 7 --seeds 4").stdout;
    let runs = table(&sandbox, "out/s/runs.csv");
    assert_eq!((runs.len(), &*runs[5]["preemption.policy"], &*runs[5]["seed"]), (8, "none", "8"));
    table(&sandbox, "out/s/summary.csv")[0].iter().for_each(|(key, value)| assert_eq!(&runs[5][key], value, "{key}"));

    let time = |run: usize| runs[run]["job_time_mean_s"].parse::<f64>().unwrap();
    let differences = [0, 1, 2, 3].map(|seed| time(4 + seed) - time(seed));
    let mean = differences.iter().sum::<f64>() / 4.0;
    let deviation = (differences.iter().map(|one| (one - mean).powi(2)).sum::<f64>() / 3.0).sqrt();
    let rows = table(&sandbox, "out/s/comparison.csv");
    let row = rows.iter().rfind(|row| row["metric"] == "job_time_mean_s").unwrap();
    assert!(deviation > 0.1);
    assert_near(row["difference_low"].parse().unwrap(), mean - 3.182446 * deviation / 2.0, 1e-4);

    for words in ["4 seeds (7 to 10)", "task durations", "each variant met the same work", "95% interval"] {
        assert!(printed.contains(words), "{printed}");
    }
    assert!(printed.lines().any(|line| line.contains("root.prod") && line.ends_with("  loses")), "{printed}");
    let files = sandbox.contents("out/s/charts");
    for chart in ["intervals", "slowdown", "pareto"] {
        let file = |ending| &files[std::path::Path::new(&format!("{chart}.{ending}"))];
        assert!(file("png").starts_with(b"\x89PNG"));
        assert!(["svg", "csv"].iter().all(|ending| String::from_utf8_lossy(file(ending)).contains("hadoop")));
    }
}

#[test]
fn one_seed_gives_no_interval_and_the_next_comparison_replaces_it() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    let printed = succeed(&sandbox, "compare s.toml --policies hadoop,none,am-blind").stdout;
    assert!(printed.contains("no interval") && !printed.contains("better") && !printed.contains("loses"), "{printed}");
    assert!(table(&sandbox, "out/s/comparison.csv").iter().all(|row| row["difference_low"].is_empty()));

    let again = typed(&sandbox, "compare s.toml --policies none,none --json").json();
    assert_eq!(again["variants"][1]["metrics"]["fairness_deviation"]["difference"]["finding"], "identical");
    assert_eq!(sandbox.contents("out/s/runs").len(), 2);
}

#[test]
fn placement_figures_are_shown_only_where_there_is_something_to_place() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.toml", CONTENDED);
    sandbox.write("tagged.toml", format!("{CONTENDED}tags = [\"report\"]\n"));
    for (name, is_shown) in [("plain", false), ("tagged", true)] {
        let printed = succeed(&sandbox, &format!("compare {name}.toml --policies hadoop,none --out {name}")).stdout;
        let drawn = table(&sandbox, &format!("{name}/charts/intervals.csv"));
        for metric in ["constraint_violations", "placement_latency_mean_s", "containers_unplaced", "fragmentation"] {
            assert_eq!(printed.contains(metric), is_shown, "{metric} in {printed}");
            assert_eq!(drawn.iter().any(|row| row["metric"] == metric), is_shown, "{metric} of {name}");
        }
    }
}

#[test]
fn configurations_are_compared() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    succeed(&sandbox, "export s.toml --out on");
    succeed(&sandbox, "export s.toml --policy none --out off");
    succeed(&sandbox, "compare s.toml --confs on,off");
    let runs = table(&sandbox, "out/s/runs.csv");
    let kills: Vec<_> = runs.iter().map(|run| (&*run["conf"], run["containers_preempted"] != "0")).collect();
    assert_eq!(kills, [("on", true), ("off", false)]);
}

#[test]
fn it_says_what_varied_and_values_may_hold_commas_or_markup() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    let line = "sweep|s.toml|--seeds|2|--json|--set|apps.0.stages.0.duration=5m|--vary|apps.0.user='=<a>,&',b\
                |--vary|apps.1.stages=[{ tasks = 2, duration = 9 }, { tasks = 1, duration = 9 }],[{ tasks = 1, duration = 9 }]";
    let comparison = typed(&sandbox, line).json();
    assert_eq!(comparison["varied_between_seeds"], json!(["the order of the nodes' heartbeats"]));
    let work = ["the number and size of tasks", "task durations", "the applications' queues and users"];
    assert_eq!(comparison["varied_between_variants"], json!(work));
    let runs = table(&sandbox, "out/s/runs.csv");
    assert_eq!((runs.len(), &*runs[2]["apps.0.user"]), (8, "'=<a>,&"));
    assert_eq!(runs[2]["apps.1.stages"], "[{ tasks = 1, duration = 9 }]");
    let chart = std::fs::read_to_string(sandbox.path("out/s/charts/pareto.svg")).unwrap();
    assert!(chart.contains("=&lt;a&gt;,&amp;"));
}

#[test]
fn mistakes_are_refused_before_any_run() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    let absurd: String = (0..60).map(|key| format!(" --vary k{key}=1,2,3,4,5,6,7,8,9")).collect();
    for (line, words) in [
        ("sweep s.toml --vary nodes.0.cuont=1,2", "cuont"),
        ("sweep s.toml --vary nodes.0.count=1,2,many", "many"),
        ("sweep s.toml --vary nodes.0.count=", "the list is empty"),
        ("sweep s.toml --vary nodes.0.count=1,,2", "extra comma"),
        ("sweep s.toml --vary nodes.0.count", "KEY=A,B"),
        ("sweep s.toml --vary nodes=[{count=1},2", "not closed"),
        ("sweep s.toml --vary preemption.params.x=1,2", "has no settings"),
        ("sweep s.toml --vary seed=1,2", "--seeds"),
        ("sweep s.toml --vary policy=none --vary preemption.policy=hadoop", "twice"),
        ("sweep s.toml --vary policy=none --shard 3/3", "the last is 2/3"),
        ("sweep s.toml --vary policy=none --seeds 0", "--seeds"),
        ("sweep s.toml --vary policy=none --jobs 0", "--jobs"),
        ("sweep s.toml --vary policy=none,hadoop --seeds 18446744073709551615", "1 to 100000"),
        ("sweep s.toml --vary policy=none --seed 18446744073709551615 --seeds 2", "largest seed"),
        (&format!("sweep s.toml{absurd}"), "10000 variants"),
        ("compare s.toml --policies hadoop,hadop", "hadop"),
        ("compare s.toml --policies hadoop", "at least two"),
        ("compare s.toml --policies hadoop,none --policy none", "remove --policy"),
        ("compare s.toml --confs here,there", "here"),
        ("compare s.toml", "--policies"),
    ] {
        typed(&sandbox, line).assert_fails(2, &[words]);
        assert!(!sandbox.path("out").exists(), "{line}");
    }
    sandbox.write("runs.csv", "mine");
    typed(&sandbox, "compare s.toml --policies hadoop,none --out . --fresh").assert_fails(2, &["runs.csv"]);
    assert_eq!(sandbox.contents(".").len(), 2);
}

#[test]
fn a_sweep_says_once_that_priorities_are_cut() {
    let sandbox = Sandbox::with("s.toml", CONTENDED);
    let ran = succeed(&sandbox, "sweep s.toml --vary apps.0.priority=1,2 --seeds 2 --out cut");
    assert_eq!(ran.stderr.matches("priorities above 0 are cut").count(), 1, "{}", ran.stderr);
    assert!(std::fs::read_to_string(sandbox.path("cut/report.html")).unwrap().contains("priorities above 0 are cut"));
    let raised =
        "sweep s.toml --vary apps.0.priority=1,2 --set scheduler.max_application_priority=2 --seeds 2 --out kept";
    assert!(!succeed(&sandbox, raised).stderr.contains("are cut"));
}
