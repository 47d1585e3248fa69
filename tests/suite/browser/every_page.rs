//! What holds for every kind of page: it is drawn without an error, fits the screen, and is accessible.

use super::*;
use crate::harness::{project_file, run, run_shipped};
use crate::names;
use crate::report::{COMPARE, RECLAIM};
use serde_json::json;

/// `.ci/run` installs it.
const AXE: &str = "target/axe/node_modules/axe-core/axe.min.js";

/// What axe finds that is serious or critical.
fn barriers(page: &mut Chromium) -> Value {
    let advice = "npm install --prefix target/axe axe-core";
    let axe = std::fs::read_to_string(project_file(AXE)).expect(advice);
    page.call("Runtime.evaluate", json!({"expression": axe}));
    page.value(
        "(await axe.run({resultTypes: ['violations']})).violations.filter(({impact}) => ['serious', 'critical'].includes(impact))
            .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)",
    )
}

/// Looks at the page in light on the desktop, and in dark on the phone.
#[track_caller]
fn check(sandbox: &Sandbox, charts: usize) {
    let mut backgrounds = Vec::new();
    on_both_screens(sandbox, |page, screen| {
        let scheme = if screen == Screen::Phone { "dark" } else { "light" };
        page.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        backgrounds.push(page.value("getComputedStyle(document.body).backgroundColor"));
        assert!((3..=5).contains(&texts(page, ".findings > li").len()));
        assert_has(&texts(page, "h2").join(", "), &["Findings, How far to trust it"]);
        let dead_ends = "[...document.querySelectorAll('main a')].map(({hash}) => hash.match(/^#(at=)?([^&]*)/)[2])
            .filter((id) => !document.getElementById(id))";
        assert_eq!(page.value(dead_ends), json!([]));
        assert_eq!(texts(page, ".plot").len(), charts);
        for index in 0..charts {
            let plot = format!("document.querySelectorAll('.plot')[{index}]");
            page.point(&plot, [0.5, 0.5]);
            assert_eq!(page.value(&format!("{plot}.querySelector('canvas') !== null")), true, "chart {index}");
        }
        assert!(number(page, "document.documentElement.scrollWidth") <= screen.width());
        assert_eq!(barriers(page), json!([]));
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_run_with_awkward_names() {
    // Two queues, fairness, waste, kills, the nodes, the ledger, and the waits of the worst applications.
    let run = Sandbox::with("s.json", names::scenario()).run("s.json", &[]);
    let page = std::fs::read_to_string(run.sandbox.path("out/report.html")).unwrap();
    let waits = page.matches("<article").count();
    assert!(waits >= 3);
    check(&run.sandbox, 7 + waits);
}

#[test]
#[ignore = "needs Chromium"]
fn a_livelock() {
    // Two queues, fairness, waste, kills, the nodes, the waits of both applications, and the ledger.
    check(&run_shipped("returned-kills", &[]).sandbox, 9);
}

#[test]
#[ignore = "needs Chromium"]
fn runs_in_which_nothing_happens() {
    check(&run(RECLAIM, &["apps=[]"]).sandbox, 0);
    // The first queue, fairness, the nodes, its application's wait, and the ledger.
    check(&run(RECLAIM, &["until=1ms"]).sandbox, 5);
}

#[test]
#[ignore = "needs Chromium"]
fn an_elastic_cluster() {
    // The nodes and their memory, the queue, fairness, the map, the application's waits, and the ledger.
    check(&run_shipped("autoscale-held-up", &[]).sandbox, 7);
}

#[test]
#[ignore = "needs Chromium"]
fn a_replay() {
    let sandbox = Sandbox::new();
    sandbox.yarnsim(&["replay", &project_file("workloads/small-history"), "--out", "out", "--json"]).json();
    // Two queues against the record and on their own, job times, fairness, the nodes, three waits, and the ledger.
    check(&sandbox, 11);
}

#[test]
#[ignore = "needs Chromium"]
fn a_comparison() {
    let sandbox = Sandbox::with("s.toml", RECLAIM);
    assert_eq!(sandbox.yarnsim(&COMPARE).status, 0);
    let page = std::fs::read_to_string(sandbox.path("out/report.html")).unwrap();
    // Each figure that differs, the trade-off, slowdown and the ledger.
    check(&sandbox, page.matches("\"title\":").count() + 3);
}

#[test]
#[ignore = "needs Chromium"]
fn a_tuning_with_its_trials_and_its_front() {
    let sandbox = Sandbox::with("s.toml", crate::tune::WAVES);
    let goal = ["--minimize=nodes.0.count", "--minimize=job_time_max_s", "--vary=nodes.0.count=1..12"];
    let names = format!("--vary=apps.0.user=ann,'{}'", names::QUEUE);
    sandbox.yarnsim(&[&["tune", "s.toml", "--out", "out", "--json", &names], &goal[..]].concat()).json();
    // Three figures and the cost before and after, the front, and each objective by the run.
    check(&sandbox, 7);
}

/// The page's size depends on the nodes, the time and the queues, so a few large containers stand in for a day's millions.
#[test]
#[ignore = "needs Chromium"]
fn a_day_on_ten_thousand_nodes_is_under_five_megabytes() {
    let queue = |index| (format!("q{index}"), json!({"capacity": 0.5, "user_limit_factor": 10}));
    let stages = json!([{"tasks": 40, "memory": "64G", "duration": {"exponential": "6h"}}]);
    let app = |index: u32| {
        let (queue, submit) = (format!("q{index}"), format!("{}m", 3 * index));
        json!({"name": queue, "queue": queue, "submit": submit, "count": 2, "every": "8h", "stages": stages})
    };
    let scenario = json!({
        "until": "24h",
        "nodes": [{"count": 10_000, "memory": "64G", "vcores": 32}],
        "scheduler": {"maximum_allocation": {"memory": "64G"}},
        "queues": serde_json::Map::from_iter((0..200).map(queue)),
        "apps": Vec::from_iter((0..200).map(app)),
    });
    let sandbox = Sandbox::with("s.json", scenario.to_string());
    let summary = sandbox.yarnsim(&["run", "s.json", "--out", "out", "--json"]).json();
    assert!(summary["containers_allocated"].as_u64() > Some(16_000));
    assert!(sandbox.path("out/report.html").metadata().unwrap().len() < 5_000_000);
    on_both_screens(&sandbox, |page, _| {
        assert_eq!(span(page, "#node-map"), [0.0, 86_400.0]);
        assert_eq!(texts(page, "#queue-chart option").len(), 100);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_checks_themselves_can_fail() {
    let (run, mut browser) = (run(RECLAIM, &["apps=[]"]), Chromium::start());
    let page = browser.open(&run.sandbox.path("out/report.html"), Screen::Desktop);
    page.value("(console.error('seen'), document.body.append(Object.assign(new Image(), {src: 'none.png'})))");
    assert_has(&json!(page.disturbances()).to_string(), &["\"seen\"", "none.png"]);
    assert_has(&barriers(page).to_string(), &["image-alt"]);
}
