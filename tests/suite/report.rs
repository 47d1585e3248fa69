//! What `report.html` says. `browser` tests how it behaves.

use crate::harness::{Sandbox, run, run_shipped};
use crate::names;
use serde_json::Value;

/// Ann fills the node with four tasks. After 100 s Bob wants his half, which costs her two of them.
pub const RECLAIM: &str = r#"
nodes = [{ count = 1, memory = "8G", vcores = 8 }]
queues = { a = { capacity = 50, user_limit_factor = 2 }, b = { capacity = 50 } }
preemption = { policy = "hadoop", natural_termination_factor = 1.0, total_preemption_per_round = 1.0 }
apps = [
  { name = "long", user = "ann", queue = "a", am = "unmanaged", stages = [{ tasks = 4, memory = "2G", duration = "200s" }] },
  { name = "late", user = "bob", queue = "b", am = "unmanaged", submit = "100s", stages = [{ tasks = 2, memory = "2G", duration = "20s" }] },
]
"#;

pub fn page(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.path("out/report.html")).unwrap()
}

#[track_caller]
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap_or_else(|| panic!("there is no {start}")).1.split_once(end).unwrap().0
}

#[track_caller]
fn assert_says(page: &str, phrases: &[&str]) {
    let opening = between(page, "<main>", "data-chart");
    phrases.iter().for_each(|phrase| assert!(opening.contains(phrase), "{phrase:?} is missing from {opening}"));
}

pub fn chart(page: &str, kind: &str) -> Value {
    serde_json::from_str(between(page, &format!("data-chart=\"{kind}\">"), "</script>")).unwrap()
}

pub fn table(page: &str, section: &str) -> Vec<Vec<String>> {
    let body = between(between(page, &format!("id=\"{section}\""), "</section>"), "<tbody>", "</tbody>");
    let body = format!("<tbody>{body}</tbody>");
    let cells = |row: roxmltree::Node| row.children().map(|cell| cell.text().unwrap_or_default().into()).collect();
    roxmltree::Document::parse(&body).unwrap().descendants().filter(|node| node.has_tag_name("tr")).map(cells).collect()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn the_report_tells_the_story_of_a_reclaim() {
    let page = page(&run(RECLAIM, &[]).sandbox);
    let findings = ["root.b was starved for", "mostly through killed tasks"];
    assert_says(&page, &["It finished at", "Its 2 applications succeeded", "among 2 killed containers"]);
    assert_says(&page, &findings);

    let users = table(&page, "users");
    // The name, then the containers, warnings and kills.
    assert_eq!([&users[0][..1], &users[0][6..]].concat(), ["ann", "6", "2", "2"]);
    assert_eq!([&users[1][..1], &users[1][6..]].concat(), ["bob", "2", "0", "0"]);
    assert!(page.contains("preemption.natural_termination_factor") && page.contains("Apache License"));
    assert!(!page.contains(&*std::env::temp_dir().join(".tmp").to_string_lossy()));
}

#[test]
fn the_findings_name_returned_kills_and_a_deadlock() {
    let returned = run_shipped("returned-kills", &[]);
    let [kills, back] = ["containers_preempted", "returned_kills"].map(|key| returned.figure(key));
    assert_says(&page(&returned.sandbox), &[&format!("Of {kills} kills, {back} gave")]);
    assert_says(
        &page(&run_shipped("gang-deadlock", &["--variant", "no-timeout"]).sandbox),
        &["verdict serious", "ended in a deadlock"],
    );
}

/// The meter integrates each queue's use, and the report adds up the containers' rows.
#[test]
fn the_timelines_the_nodes_and_the_users_add_up_to_the_summary() {
    let run = run_shipped("two-queues", &["--set", "until=10m", "--set", "expect={}"]);
    let (page, used_gb_s) = (page(&run.sandbox), run.figure("used_gb_s"));
    let (timelines, nodes) = (chart(&page, "timelines"), chart(&page, "nodes"));
    let integral = |chart: &Value, lines: &str, values: &str| -> f64 {
        let edges = numbers(&chart["edges"]);
        let line = |line: &Value| -> f64 {
            numbers(&line[values]).iter().zip(edges.windows(2)).map(|(value, ends)| value * (ends[1] - ends[0])).sum()
        };
        chart[lines].as_array().unwrap().iter().map(line).sum()
    };
    let held = table(&page, "users").iter().map(|row| row[1].replace(',', "").parse::<f64>().unwrap()).sum();
    // A node has 16 GB, and is drawn in whole percents.
    let sums =
        [(integral(&timelines, "queues", "used"), 1e-4), (0.16 * integral(&nodes, "rows", "held"), 5e-3), (held, 1e-4)];
    sums.iter().for_each(|(sum, error)| assert!((sum / used_gb_s - 1.0).abs() < *error, "{sum} is not {used_gb_s}"));

    let kills = nodes["rows"].as_array().unwrap().iter().flat_map(|row| numbers(&row["marks"][1])).sum::<f64>();
    assert!(kills > 0.0 && kills == run.figure("containers_preempted"));
}

#[test]
fn many_users_and_applications_leave_a_small_page_with_the_slowest() {
    // Each runs alone. The first takes longest, and one near the start is slowed by waiting behind it.
    let row = |app: u32| format!("job{app},{},user{app},{}\n", 1000 + 30 * app, 1 + app % 7);
    let trace = "app,submit,user,duration\nlongest,0,ann,600\nbehind,1,bob,1\n".to_string()
        + &(0..1500).map(row).collect::<String>();
    let sandbox = Sandbox::with("t.csv", trace);
    let nodes = "nodes = [{ count = 1, memory = '8G', vcores = 8 }]";
    sandbox.write("s.toml", format!("{nodes}\nqueues.default.capacity = 100\nworkloads = [{{ path = 't.csv' }}]"));
    let page = page(&sandbox.run("s.toml", &[]).sandbox);
    let apps = table(&page, "slowest-applications");
    assert_eq!((apps.len(), apps[0][0].as_str()), (200, "behind"));
    assert!(apps.iter().any(|row| row[0] == "longest"));
    assert!(table(&page, "users").len() == 500 && page.contains("Rows left out: 1,002.") && page.len() < 1_600_000);
}

#[test]
fn names_are_text_in_the_page() {
    let page = page(&Sandbox::with("<b>.json", names::scenario()).run("<b>.json", &[]).sandbox);
    let own = page.split_once("<footer>").unwrap().0;
    assert!(["<img", "<script>", "<!--", "<b>", "\u{202e}"].iter().all(|markup| !own.contains(markup)));
    assert!(table(&page, "users").iter().any(|row| row[0] == names::USERS[2]));
    assert_eq!(chart(&page, "timelines")["queues"][1]["name"], format!("root.{}", names::QUEUE));
}

pub const COMPARE: [&str; 8] = ["compare", "s.toml", "--policies", "none,hadoop", "--seeds", "3", "--out", "out"];

#[test]
fn a_comparison_says_who_gains_and_what_it_costs() {
    let sandbox = Sandbox::with("s.toml", RECLAIM);
    assert_eq!(sandbox.yarnsim(&COMPARE).status, 0);
    let page = page(&sandbox);
    assert_says(&page, &["containers killed from 0 to 2", "root.a sees its mean job time rise", "It helps root.b"]);
    let variants = between(&page, "id=\"variants\"", "</section>");
    for phrase in ["containers killed (+2)", "helps root.b", "both helps and hurts root.a", "wasted no work"] {
        assert!(variants.contains(phrase), "{phrase:?} is missing from {variants}");
    }
}

#[test]
fn in_a_shared_folder_the_report_is_that_of_the_last_to_write_one() {
    let sandbox = Sandbox::with("s.toml", RECLAIM);
    let (full, brief) =
        (&["run", "s.toml", "--out", "out"][..], &["run", "s.toml", "--out", "out", "--summary-only"][..]);
    for (command, phrase) in [(full, "The run"), (&COMPARE, "Who loses"), (brief, "Who loses"), (full, "The run")] {
        assert_eq!(sandbox.yarnsim(command).status, 0);
        assert_says(&page(&sandbox), &[phrase]);
    }
    assert_eq!(sandbox.yarnsim(brief).status, 0);
    assert!(!sandbox.path("out/report.html").exists());
    sandbox.write("out/report.html", "mine");
    sandbox.yarnsim(full).assert_fails(2, &["report.html is not from an earlier run"]);
}
