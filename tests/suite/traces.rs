//! Shaping a trace, saying whose its jobs are, and the `trace` commands. The figures are worked out by hand.

use crate::harness::{Run, Sandbox, assert_near};
use serde_json::json;

/// Five jobs of 4 GB for 100 s, at 0, 100, 200, 300 and 400 s.
const TRACE: &str = "app,submit,user,queue,priority,tasks,memory,duration
a,0,ann,etl,1,2,2G,100
b,100,bob,etl,2,2,2G,100
c,200,ann,web,1,2,2G,100
d,300,cat,prod,2,2,2G,100
e,400,,,,2,2G,100
";

const SCENARIO: &str = r#"
    nodes = [{ count = 2, memory = "10G" }]
    scheduler.max_application_priority = 9
    queues = { prod.capacity = 50, adhoc.capacity = 50 }
    workloads = [{ path = "t.csv", queues = { adhoc = 1 } }]
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("t.csv", TRACE);
    sandbox.write("s.toml", SCENARIO);
    sandbox
}

fn replay(keys: &[&str]) -> Run {
    let sets: Vec<String> = keys.iter().map(|key| format!("--set=workloads.0.{key}")).collect();
    sandbox().run("s.toml", &sets.iter().map(String::as_str).collect::<Vec<_>>())
}

/// In order of submission.
fn column(run: &Run, column: &str) -> Vec<String> {
    let mut rows = run.rows("apps");
    rows.sort_by(|a, b| a.number("submit_s").total_cmp(&b.number("submit_s")));
    rows.iter().map(|row| row.text(column).into()).collect()
}

fn submits(run: &Run) -> Vec<f64> {
    column(run, "submit_s").iter().map(|time| time.parse().unwrap()).collect()
}

#[test]
fn a_window_starts_at_zero_and_repeats() {
    let run = replay(&["from=50", "to=300", "repeat=2", "start=10"]);
    assert_eq!(column(&run, "app"), ["b", "c", "b#2", "c#2"]);
    assert_eq!(submits(&run), [60.0, 160.0, 310.0, 410.0]);
    // Without an end, the second round comes one mean gap after the last job.
    assert_eq!(submits(&replay(&["repeat=2", "max_jobs=7"]))[4..], [400.0, 500.0, 600.0]);
}

#[test]
fn arrivals_are_scaled_to_the_offered_load() {
    // 2,000 GB-s over 400 s on 20 GB is a load of 0.25.
    assert_eq!(submits(&replay(&["load=0.5"])), [0.0, 50.0, 100.0, 150.0, 200.0]);
    assert_eq!(submits(&replay(&["load=0.125"]))[4], 800.0);
    let one_job = ["run", "s.toml", "--set=workloads.0.load=0.5", "--set=workloads.0.max_jobs=1"];
    sandbox().yarnsim(&one_job).assert_fails(2, &["workloads.0.load", "at one time"]);
}

#[test]
fn a_sample_keeps_its_part_and_a_larger_one_keeps_the_same_jobs_too() {
    let rows: String = (0..2000).map(|job| format!("j{job},{},1\n", job * 10)).collect();
    let kept = |sample: &str| {
        let sandbox = sandbox();
        sandbox.write("t.csv", format!("app,submit,duration\n{rows}"));
        column(&sandbox.run("s.toml", &[&format!("--set=workloads.0.sample={sample}")]), "app")
    };
    let (few, more) = (kept("0.1"), kept("0.5"));
    // Four standard deviations.
    assert_near(few.len() as f64, 200.0, 54.0);
    assert_near(more.len() as f64, 1000.0, 90.0);
    assert!(few.iter().all(|job| more.contains(job)));
}

#[test]
fn owners_are_recorded_mapped_or_dealt_out() {
    let run = replay(&["queue_map.etl=prod", "user_map.bob=robert"]);
    assert_eq!(column(&run, "queue"), ["root.prod", "root.prod", "root.adhoc", "root.prod", "root.adhoc"]);
    assert_eq!(column(&run, "user"), ["ann", "robert", "ann", "cat", "user-0"]);
    let run = replay(&["ignore=['queue']", "user_map={ ann = 'ann', '*' = 'others' }"]);
    assert_eq!(column(&run, "queue"), ["root.adhoc"; 5]);
    assert_eq!(column(&run, "user"), ["ann", "others", "ann", "others", "others"]);

    let ran = sandbox().yarnsim(&["run", "s.toml", "--set=workloads.0.user_map.bbo=x"]);
    for warning in ["no queue \"etl\"", "web", "no replayed job has \"bbo\""] {
        assert!(ran.stderr.contains(warning), "{warning:?} is missing from: {}", ran.stderr);
    }
    sandbox().yarnsim(&["run", "s.toml", "--set=workloads.0.queue_map.etl=prdo"]).assert_fails(2, &["did you mean"]);
}

#[test]
fn a_mapped_priority_decides_who_goes_first() {
    let first_to_finish = |map: &str| {
        let sandbox =
            Sandbox::with("t.csv", "app,submit,priority,memory,duration\nhog,0,,8G,60\nlow,5,1,8G,60\nhigh,9,2,8G,60");
        let workload = format!("workloads = [{{ path = 't.csv', am = 'unmanaged', priority_map = {{ {map} }} }}]");
        let scheduler = "scheduler = { max_application_priority = 9, maximum_am_resource_percent = 1 }";
        sandbox.write("s.toml", format!("nodes = [{{}}]\n{scheduler}\n{workload}"));
        sandbox.run("s.toml", &[]).rows("apps")[1].text("app").to_string()
    };
    assert_eq!([first_to_finish(""), first_to_finish("1 = 5")], ["high", "low"]);
}

#[test]
fn info_adds_up_the_trace() {
    let info = sandbox().yarnsim(&["trace", "info", "t.csv", "--json"]).json();
    let expected = json!({
        "format": "csv", "jobs": 5, "tasks": 10, "users": 3, "queues": 3, "span_s": 400.0, "task_seconds": 1000.0,
        "gb_seconds": 2000.0, "offered_load": {"gb": 5.0, "vcores": 2.5, "gpus": 0.0}, "rows_read": 5, "skipped": {},
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&info[key], value, "{key}"));
    assert_eq!(info["percentiles"]["task_duration_s"]["p50"], 100.0);
    let arrivals: Vec<usize> = (0..24).filter(|&bin| info["arrivals"][bin] == 1).collect();
    assert_eq!(arrivals, [0, 5, 11, 17, 23]);
}

#[test]
fn a_malformed_row_stops_everything_unless_it_may_be_skipped() {
    let sandbox = sandbox();
    sandbox.write("t.csv", TRACE.replace("c,200", "c,soon"));
    for command in [&["run", "s.toml"][..], &["trace", "info", "t.csv"], &["init", "--trace", "t.csv"]] {
        sandbox.yarnsim(command).assert_fails(2, &["t.csv:4", "submit", "--skip-bad-rows"]);
        let ran = sandbox.yarnsim(&[command, &["--skip-bad-rows"]].concat());
        assert!(
            ran.status == 0 && (ran.stdout + &ran.stderr).contains("skipped 1 of 5 rows: malformed"),
            "{command:?}"
        );
    }
}

#[test]
fn shards_and_unsorted_rows_replay_as_one_sorted_file() {
    let lines: Vec<&str> = TRACE.lines().collect();
    let sandbox = sandbox();
    std::fs::create_dir(sandbox.path("parts")).unwrap();
    sandbox.write("parts/part-9.csv", lines[..3].join("\n"));
    sandbox.write("parts/part-10.csv", [lines[0], lines[3], lines[4], lines[5]].join("\n"));
    let summary = |traces: &[&str]| sandbox.yarnsim(&[&["run", "s.toml", "--json"], traces].concat());
    let (whole, folder) = (summary(&[]), summary(&["--trace", "parts"]));
    let reversed = summary(&["--trace", "parts/part-10.csv", "--trace", "parts/part-9.csv"]);
    assert_eq!([folder.results(), reversed.results()], [whole.results(), whole.results()]);
    assert_eq!([&folder, &reversed].map(|ran| ran.stderr.contains("out of order")), [false, true]);
}

#[test]
fn init_makes_the_queues_that_a_trace_names_whatever_they_are_called() {
    let trace = "app,submit,queue,memory,vcores,duration\na,0,root.x.y,100G,40,9\nb,1,x_y,,,9\nc,2,labels,,,9\nd,3,my \"q\",,,9";
    let sandbox = Sandbox::with("t.csv", trace.replace("my \"q\"", "\"my \"\"q\"\"\""));
    sandbox.write("s.toml", sandbox.yarnsim(&["init", "--trace", "t.csv"]).stdout);
    let run = sandbox.run("s.toml", &[]);
    assert_eq!(run.figure("apps_finished"), 4.0);
    assert_eq!(column(&run, "queue"), ["root.x_y", "root.x_y_", "root.labels_", "root.my__q_"]);
}

#[test]
fn convert_keeps_the_run_and_never_overwrites_unasked() {
    let sandbox = sandbox();
    sandbox.write("day.tsv", "job0\t5\t5\t900000000\t300000000\t7\njob1\t9\t4\t100\t0\t0\n");
    assert_eq!(sandbox.yarnsim(&["trace", "convert", "day.tsv", "--out", "day.csv"]).status, 0);
    let summary = |trace: &str| sandbox.yarnsim(&["run", "s.toml", "--json", "--trace", trace]).results();
    assert_eq!(summary("day.csv"), summary("day.tsv"));
    sandbox.yarnsim(&["trace", "convert", "day.tsv", "--out", "t.csv"]).assert_fails(2, &["t.csv exists", "--force"]);
    sandbox.yarnsim(&["trace", "generate", "t.csv"]).assert_fails(2, &["not a workload model"]);
}

#[test]
fn jobs_are_not_dealt_to_a_leaf_in_which_nothing_can_run() {
    let scenario = "nodes = [{ count = 2, memory = '8G', vcores = 8 }]
        scheduler.kind = 'fair'
        queues = { open = {}, shut = { weight = 100, max_resources = { memory = '8G', vcores = 0 } } }
        workloads = [{ path = 'jobs.csv' }]";
    let sandbox = Sandbox::with("s.toml", scenario);
    sandbox.write("jobs.csv", "app,submit,duration\na,0,1\nb,1,1\nc,2,1\n");
    assert_eq!(sandbox.run("s.toml", &[]).figure("queues/root.open/apps_finished"), 3.0);
}

#[test]
fn a_lost_count_of_tasks_is_reported() {
    let assumptions = |trace: &str| {
        Sandbox::with("t.csv", trace).yarnsim(&["trace", "info", "t.csv", "--json"]).json()["assumptions"].clone()
    };
    let holes = "app,submit,tasks,duration\na,0,NaN,1m\nb,1,,1m\nc,2,n/a,1m\nd,3,5,1m\ne,4,,list(1s 2s)\n";
    assert_eq!(assumptions(holes), json!({"a row with no number under `tasks` has one task": 3}));
    assert_eq!(assumptions("app,submit,duration\na,0,1m\n"), json!({}));
}

#[test]
fn names_that_differ_only_in_case_get_a_remark() {
    let trace = TRACE.replace("200,ann", "200,Ann").replace("bob,etl", "bob,ETL");
    let info = Sandbox::with("t.csv", trace).yarnsim(&["trace", "info", "t.csv", "--json"]).json();
    let remarks = json!([
        r#"t.csv:3: the queue "ETL" is not the same as "etl", since letter case counts"#,
        r#"t.csv:4: the user "Ann" is not the same as "ann", since letter case counts"#,
    ]);
    assert_eq!((&info["remarks"], &info["users"]), (&remarks, &json!(4)));
}

#[test]
fn a_json_list_below_other_text_is_named_as_the_cause() {
    let sandbox = Sandbox::with("t.json", "```json\n[\n  {\n    \"job.start.ms\": 0\n  }\n]\n```\n");
    sandbox.yarnsim(&["trace", "info", "t.json"]).assert_fails(2, &["JSON below other text", "before line 2"]);
}

#[test]
fn format_overrules_the_content() {
    let info = |format: &str| sandbox().yarnsim(&["trace", "info", "t.csv", "--json", "--format", format]);
    assert_eq!(info("csv").json()["jobs"], 5);
    info("swim").assert_fails(2, &["t.csv:2", "gap seconds"]);
    info("parquet").assert_fails(2, &["--format: choose one of"]);
}
