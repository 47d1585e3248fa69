//! Files, addresses and paper.

use super::*;
use crate::harness::{assert_near, run, run_shipped};
use crate::names;
use crate::report::RECLAIM;
use serde_json::json;

fn saved_rows(page: &mut Chromium, within: &str) -> Vec<Vec<String>> {
    let (name, bytes) = page.download(&with_text(&format!("{within} .exports button"), "CSV"));
    assert!(name.ends_with(".csv"), "{name}");
    csv::ReaderBuilder::new().has_headers(false).from_reader(&bytes[..]).deserialize().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn a_chart_is_saved_as_a_picture_and_as_figures_and_a_table_with_exact_numbers() {
    let run = run(RECLAIM, &[]);
    on_both_screens(&run.sandbox, |page, screen| {
        let (name, picture) = page.download(&with_text("#queue-chart .exports button", "PNG"));
        let width = u32::from_be_bytes(picture[16..20].try_into().unwrap());
        assert_eq!((&*name, &picture[1..4]), ("test-memory-of-root-b.png", &b"PNG"[..]));
        assert!(f64::from(width) > 1.5 * screen.width() && picture.len() > 5000, "{width}");

        let rows = saved_rows(page, "#queue-chart");
        assert_eq!(rows[0], ["from (s)", "to (s)", "used (GB)", "entitled (GB)", "guarantee (GB)"]);
        let held = |row: &Vec<String>| {
            let [from, to, used] = [0, 1, 2].map(|column| row[column].parse::<f64>().unwrap());
            (to - from) * used
        };
        assert_near(rows[1..].iter().map(held).sum(), run.figure("queues/root.b/used_gb_s"), 0.1);

        let rows = saved_rows(page, "#queues");
        let column = rows[0].iter().position(|title| title == "Longest starved (s)").unwrap();
        assert_eq!((&*rows[1][0], rows[1][column].parse()), ("root.b", Ok(run.figure("queues/root.b/reclaim_max_s"))));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn names_are_shown_and_saved_as_text() {
    let run = Sandbox::with("s.json", names::scenario()).run("s.json", &[]);
    on_both_screens(&run.sandbox, |page, _| {
        assert_has(
            page.value("document.querySelector('main').innerText").as_str().unwrap(),
            &[names::QUEUE, names::USERS[2]],
        );
        let users: Vec<String> = saved_rows(page, "#users").into_iter().map(|mut row| row.remove(0)).collect();
        for expected in ["'=1+1", "'@SUM(A1)", "'＝2+2", names::USERS[2]] {
            assert!(users.iter().any(|user| user == expected), "{expected} in {users:?}");
        }
        assert_eq!(page.value("document.images.length"), 0);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_address_keeps_the_zoom_and_the_queue() {
    // With five queues, a panel has a list to choose from.
    let queue = |name| {
        format!("[queues.{name}]\ncapacity = 20\n[[apps]]\nqueue = '{name}'\nstages = [{{ duration = '1m' }}]\n")
    };
    let run = run(&("nodes = [{ count = 5 }]\n".to_owned() + &["a", "b", "c", "d", "e"].map(queue).concat()), &[]);
    let end = run.figure("end_time_s");
    on_both_screens(&run.sandbox, |page, screen| {
        let at_first = page.value(&format!("{}.ariaLabel", plot("#queue-chart")));
        page.value(&format!("{}.focus()", first("#queue-chart select")));
        page.press("ArrowDown", 40);
        let queue = page.value(&format!("{}.ariaLabel", plot("#queue-chart")));
        assert_ne!(queue, at_first);
        page.click(&with_text("button", "Zoom in"));
        let address = |page: &mut Chromium| format!("out/report.html{}", page.value("location.hash").as_str().unwrap());
        let zoomed = address(page);

        page.open(&run.sandbox.path(&zoomed), screen);
        assert!(is_in_sight(page, &plot("#queue-chart")));
        assert_eq!(page.value(&format!("{}.ariaLabel", plot("#queue-chart"))), queue);
        let [from, to] = span(page, "#queue-chart");
        assert_near(from, end / 4.0, 1e-3);
        assert_near(to, 3.0 * end / 4.0, 1e-3);
        // A link to a section keeps the zoom in the address.
        page.click(&with_text("nav a", "Users"));
        assert_has(&address(page), &["#at=users&from="]);

        for nonsense in ["#from=x&to=-1&queue=99&at=queue-chart", "#at=%3Cimg%3E&from=9&to=1", "#%"] {
            page.open(&run.sandbox.path(&format!("out/report.html{nonsense}")), screen);
            assert_eq!(span(page, "#queue-chart"), [0.0, end]);
            assert_eq!(page.disturbances(), [&Value::Null; 0]);
        }
    });
}

#[test]
#[ignore = "needs Chromium"]
fn on_paper_every_chart_is_drawn_and_every_table_is_whole() {
    let (run, mut browser) = (run_shipped("nested-queues", &[]), Chromium::start());
    let page = browser.open(&run.sandbox.path("out/report.html"), Screen::Desktop);
    let undrawn = "document.querySelectorAll('.plot:not(:has(canvas))').length";
    assert!(number(page, undrawn) > 0.0);
    // A4 less its margins.
    page.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 718, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
    );
    page.call("Emulation.setEmulatedMedia", json!({"media": "print"}));
    assert_eq!(number(page, undrawn), 0.0);
    assert_eq!(page.value("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(
        page.value("[...document.querySelectorAll('.table')].every((one) => one.scrollHeight <= one.clientHeight + 1)"),
        true
    );
}
