//! What a reader who has only the page can learn from it.

use super::*;
use crate::harness::{assert_near, run, run_shipped};
use crate::report::{COMPARE, RECLAIM};

#[test]
#[ignore = "needs Chromium"]
fn the_verdict_comes_first_and_terms_explain_themselves() {
    on_both_screens(&run(RECLAIM, &[]).sandbox, |page, _| {
        assert!(is_in_sight(page, &first(".verdict")) && is_in_sight(page, &first(".findings p")));
        // Two of Ann's four tasks lose 115 s each, which is a fifth of all the work.
        assert_has(&text(page, &first(".verdict")), &["The run went badly."]);
        for (term, meaning) in
            [("deviation", "did not get"), ("entitled", "divided fairly"), ("AMs", "ApplicationMaster")]
        {
            page.point(&with_text(".headlines .term", term), [0.5, 0.5]);
            assert_has(&text(page, &first("#tip")), &[meaning]);
            assert!(is_in_sight(page, &first("#tip")), "{term}");
            page.point(&first(".headlines .value"), [0.95, 0.1]);
            assert!(!is_in_sight(page, &first("#tip")), "{term}");
        }
        page.point(&first("#queues th .term"), [0.5, 0.5]);
        assert_has(&text(page, &first("#tip")), &["Guarantee", "is promised"]);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_worst_starvation_has_its_time_and_leads_to_a_chart_that_marks_it() {
    let run = run(RECLAIM, &[]);
    let episode = &run.rows_where("episodes", "queue", "root.b")[0];
    let [start, end] = ["start_s", "end_s"].map(|column| episode.number(column));
    on_both_screens(&run.sandbox, |page, _| {
        let finding = with_text(".findings > li", "was starved");
        assert_has(&text(page, &finding), &["root.b was starved for", "from 1m40s", "max_wait_before_kill = 15s"]);
        page.click(&format!("{finding}.querySelector('a')"));
        assert!(is_in_sight(page, &plot("#queue-chart")));
        assert_has(&text(page, &first("#queue-chart h3")), &["root.b"]);
        let [from, to] = span(page, "#queue-chart");
        assert!(90.0 < from && from < start && end < to && to < 130.0, "{from} to {to}");

        let marked = drawn(page, "#queue-chart", "series.find((one) => one.name === 'starved').markArea.data[0]");
        assert_near(marked[0]["xAxis"].as_f64().unwrap(), start, 1e-9);
        assert_near(marked[1]["xAxis"].as_f64().unwrap(), end, 1e-9);
        // Half of 8 GB.
        assert_eq!(drawn(page, "#queue-chart", "series.find((one) => one.name === 'guarantee').data[0][1]"), 4);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_slowest_job_has_its_reason_its_timeline_and_the_command() {
    on_both_screens(&run_shipped("am-limit", &[]).sandbox, |page, _| {
        let finding = with_text(".findings > li", "slowest application");
        let reason = "on the queue's AM limit: 10240 used + 2048 asked > 11264 MB";
        let phrases = ["was job-5", reason, "maximum-am-resource-percent = 0.1", "yarnsim why . --app job-5"];
        assert_has(&text(page, &finding), &phrases);
        page.click(&with_text(".findings a", "See its waits"));
        assert_has(&text(page, "document.activeElement"), &["job-5, in root.default", reason]);
        // The application waits for the first half of its life.
        assert_eq!(tooltip(page, "#wait-0", [0.25, 0.3])[1], "waited on the queue's AM limit");
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_says_that_task_times_were_estimated_from_bytes() {
    let run = run_shipped("facebook-day", &["--set", "until=10m", "--set", "expect=null"]);
    on_both_screens(&run.sandbox, |page, _| {
        page.click(&with_text("nav a", "How far to trust it"));
        assert!(is_in_sight(page, &with_text("#how-far-to-trust-it li", "were estimated from bytes")));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_comparison_opens_with_the_choice_and_shows_no_interval_of_no_width() {
    // Ann's tasks now last an hour, so that without preemption Bob waits for nearly all of it.
    let sandbox = Sandbox::with("s.toml", RECLAIM.replace("200s", "1h"));
    assert_eq!(sandbox.yarnsim(&COMPARE).status, 0);
    on_both_screens(&sandbox, |page, _| {
        assert_eq!(text(page, &first(".verdict")), "Choose “hadoop” over the baseline, “none”.");
        let findings = texts(page, ".findings > li");
        assert_has(&findings[0], &["By how much", "lowers fairness deviation from", "mean job time from"]);
        assert_has(&findings[2], &["Who loses", "root.a sees its mean job time rise from 1h0m"]);
        assert!(is_in_sight(page, &with_text(".findings > li", "Who loses")));
        // Two containers die in every seed.
        assert_has(&text(page, &with_text("#differences tr", "Containers killed")), &["same in every seed"]);
        assert!(!text(page, &first("#differences table")).contains("+2 to +2"));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn reducers_that_were_given_up_are_not_lost_to_failures() {
    on_both_screens(&run_shipped("mapreduce-starved-maps", &[]).sandbox, |page, _| {
        let mut amount =
            |class: &str| number(page, &format!("+{}.cells[2].dataset.value", with_text("#ledger tr", class)));
        // The map held 8 GB for the 2 minutes until its node failed.
        assert_near(amount("Lost to failures"), 960.0, 20.0);
        assert!(amount("Reducers given up") > 0.0);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn an_hour_and_fifty_seconds_keeps_its_minutes() {
    let run = run(RECLAIM, &["apps.0.stages.0.duration=2h", "until=3650s"]);
    on_both_screens(&run.sandbox, |page, _| {
        assert_has(&text(page, &first(".verdict")), &["at 1h0m50s."]);
        assert_eq!(text(page, &first(".zoom output")), "0s to 1h0m50s");
    });
}
