//! How the charts and tables behave.

use super::*;
use crate::harness::{assert_near, run, run_shipped};
use crate::names;
use crate::report::RECLAIM;

fn sorted_by(page: &mut Chromium, section: &str, heading: &str) -> Vec<String> {
    page.click(&with_text(&format!("#{section} th button"), heading));
    texts(page, &format!("#{section} td:first-child"))
}

#[test]
#[ignore = "needs Chromium"]
fn a_mouse_zooms_by_dragging_a_finger_scrolls_and_tables_sort() {
    let run = run_shipped("two-queues", &[]);
    let end = run.figure("end_time_s");
    on_both_screens(&run.sandbox, |page, screen| {
        assert_eq!(span(page, "#queue-chart"), [0.0, end]);
        let scrolled = number(page, "scrollY");
        page.drag(&plot("#queue-chart"), &[[0.3, 0.9], [0.33, 0.6], [0.4, 0.3], [0.5, 0.1]]);
        if screen == Screen::Phone {
            assert!(number(page, "scrollY") > scrolled + 50.0);
            assert_eq!(span(page, "#queue-chart"), [0.0, end]);
        } else {
            let [from, to] = span(page, "#queue-chart");
            assert!(
                0.2 * end < from && from < 0.3 * end && 0.4 * end < to && to < 0.5 * end,
                "{from} to {to} of {end}"
            );
            assert_eq!(span(page, "#node-map"), [from, to]);
        }
    });
    on_both_screens(&run.sandbox, |page, _| {
        page.click(&with_text("button", "Zoom in"));
        assert_near(span(page, "#node-map")[0], end / 4.0, 1e-6);
        page.click(&with_text("button", "Whole run"));
        assert_eq!(span(page, "#queue-chart"), [0.0, end]);

        // With their AMs, etl has 331 containers, ada at least 81, ben at least 41 and cy at least 31.
        assert_eq!(sorted_by(page, "users", "User"), ["ada", "ben", "cy", "etl"]);
        assert_eq!(sorted_by(page, "users", "User"), ["etl", "cy", "ben", "ada"]);
        assert_eq!(sorted_by(page, "users", "Containers"), ["etl", "ada", "ben", "cy"]);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn pointing_shows_the_values_there() {
    on_both_screens(&run(RECLAIM, &[]).sandbox, |page, _| {
        // Early on, the first queue is alone and has the whole node. The other, which was starved, has the first chart.
        let early = [0.3, 0.5];
        assert_eq!(
            tooltip(page, "#queue-chart", early)[1..],
            ["used", "0 GB", "entitled", "0 GB", "guarantee", "4 GB"]
        );
        assert_eq!(tooltip(page, "#queue-chart-1", early)[1..5], ["used", "8 GB", "entitled", "8 GB"]);
        assert_eq!(tooltip(page, "#node-map", early)[1..3], ["memory held", "100%"]);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn hiding_a_series_of_a_stack_lets_the_one_above_it_down() {
    let run = run_shipped("two-queues", &[]);
    let [kills, releases] = ["kill", "release"].map(|cause| run.figure(&format!("wasted_by_cause_gb_s/{cause}")));
    on_both_screens(&run.sandbox, |page, _| {
        let top = "series.find((one) => one.name === 'releases and checkpoints').data.at(-1)[1]";
        assert_near(drawn(page, "#waste-chart", top).as_f64().unwrap(), kills + releases, 0.02);
        page.click(&with_text("#waste-chart .legend button", "killed tasks"));
        assert_near(drawn(page, "#waste-chart", top).as_f64().unwrap(), releases, 0.01);
        assert_eq!(drawn(page, "#waste-chart", "series.some((one) => one.name === 'killed tasks')"), false);
    });
}

/// The colour that is painted at a place of the node map, and the name that the legend has for that colour.
fn band_at(page: &mut Chromium, [across, down]: [f64; 2]) -> Value {
    drawn(page, "#node-map", "grid");
    page.value(&format!(
        "((canvas) => {{
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, -Math.round({across} * canvas.width), -Math.round({down} * canvas.height));
            const [red, green, blue] = copy.getImageData(0, 0, 1, 1).data;
            const isSame = (key) => getComputedStyle(key.firstChild).backgroundColor === `rgb(${{red}}, ${{green}}, ${{blue}})`;
            return [...document.querySelectorAll('#node-map .legend > *')].filter(isSame).map((key) => key.textContent).join();
        }})({})",
        first("#node-map canvas")
    ))
}

#[test]
#[ignore = "needs Chromium"]
fn the_node_map_shows_one_measure_in_shades_that_its_legend_names() {
    on_both_screens(&run(RECLAIM, &[]).sandbox, |page, _| {
        // The node is full at first, and half full at the end.
        assert_eq!([band_at(page, [0.3, 0.45]), band_at(page, [0.9, 0.45])], ["over 90%", "25% to 60%"]);
        assert_eq!(drawn(page, "#node-map", "series.length"), 1);
        page.value(&format!("{}.focus()", first("#node-map select")));
        page.press("ArrowDown", 40);
        assert_eq!(band_at(page, [0.3, 0.45]), "none");
        assert_has(&texts(page, "#node-map .legend > *").concat(), &["1 or 2"]);
    });
    // Three of the four nodes leave after a quarter of the run.
    on_both_screens(&run_shipped("autoscale-held-up", &[]).sandbox, |page, _| {
        let rows = [0.24, 0.4, 0.57, 0.73].map(|down| band_at(page, [0.8, down]));
        assert_eq!(rows.iter().filter(|&band| band == "not in the cluster").count(), 3, "{rows:?}");
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_comparison_has_room_for_its_charts_and_keeps_its_names_as_text() {
    let sandbox = Sandbox::new();
    let variant =
        |name: &str, wait: &str| format!("variants.'{name}'.set = 'preemption.max_wait_before_kill={wait}'\n");
    sandbox.write("s.toml", variant("quick", "1s") + &variant(names::QUEUE, "30s") + RECLAIM);
    let vary = format!("variant=quick,'{}'", names::QUEUE);
    sandbox.yarnsim(&["sweep", "s.toml", "--vary", &vary, "--seeds", "3", "--out", "out", "--json"]).json();
    on_both_screens(&sandbox, |page, screen| {
        for figure in ["#differences", "#trade-off", "#slowdown", "#ledger"] {
            drawn(page, figure, "grid");
            let grid = "getModel().getComponent('grid').coordinateSystem.getRect().width";
            let width = number(page, &format!("echarts.getInstanceByDom({}).{grid}", plot(figure)));
            assert!(width > 250.0, "{figure} is {width} wide");
        }
        let overlaps = "[...document.querySelectorAll('figcaption h3, .legend > *, .exports, .plot')]
            .map((one) => one.getBoundingClientRect()).flatMap((a, index, all) => all.slice(index + 1)
            .filter((b) => Math.min(a.right, b.right) > Math.max(a.left, b.left) + 1 && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 1))";
        assert_eq!(number(page, &format!("{overlaps}.length")), 0.0);
        assert_eq!(tooltip(page, "#ledger", [0.6, 0.55])[0], names::QUEUE);
        // A later kill loses more work.
        assert_eq!(sorted_by(page, "variants", "Wasted work"), [names::QUEUE, "quick"]);
        assert_eq!(page.value("document.images.length"), 0);
        if screen == Screen::Phone {
            drawn(page, "#trade-off", "grid");
            let scrolled = number(page, "scrollY");
            page.drag(&plot("#trade-off"), &[[0.97, 0.8], [0.97, 0.6], [0.97, 0.4], [0.97, 0.2]]);
            assert!(number(page, "scrollY") > scrolled + 100.0);
            assert_eq!(drawn(page, "#trade-off", "dataZoom.every((one) => one.start === 0 && one.end === 100)"), true);
        }
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_reaches_a_term_a_finding_and_a_legend() {
    let run = run(RECLAIM, &[]);
    on_both_screens(&run.sandbox, |page, _| {
        let tab_to = |page: &mut Chromium, selector: &str| {
            let is_there = format!("document.activeElement.matches('{selector}')");
            let found = (0..20).any(|_| {
                page.press("Tab", 9);
                page.value(&is_there) == true
            });
            assert!(found, "{selector}");
        };
        tab_to(page, ".findings .term");
        assert!(is_in_sight(page, &first("#tip")));
        page.press("Escape", 27);
        assert!(!is_in_sight(page, &first("#tip")));
        // The first finding is about waste, and its link takes the focus to that chart.
        tab_to(page, ".findings a");
        page.press("Enter", 13);
        tab_to(page, "#waste-chart .legend button");
        page.press("Enter", 13);
        assert_eq!(drawn(page, "#waste-chart", "series.some((one) => one.name === 'killed tasks')"), false);
        assert!(span(page, "#waste-chart")[0] > 100.0);
    });
}
