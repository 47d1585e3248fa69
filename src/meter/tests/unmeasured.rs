//! Whether a figure had anything to measure.

use super::script::{Script, cluster, gb};
use crate::model::time::SECOND;

fn with_warm_up(seconds: u64) -> Script {
    let mut setup = cluster(10, &[("a", 50.0), ("b", 50.0)]);
    setup.warmup = seconds * SECOND;
    Script::new(setup)
}

#[test]
fn a_run_that_ends_with_its_warm_up_has_measured_nothing() {
    let mut script = with_warm_up(30);
    script.start("a", "ann", 1, gb(1));
    assert_eq!(script.at(30).report().why_nothing_was_measured(), Some("the run ended within its warm-up"));
    assert_eq!(script.at(31).report().why_nothing_was_measured(), None);
}

#[test]
fn a_queue_that_only_waits_after_the_warm_up_was_not_idle() {
    let mut script = with_warm_up(30);
    script.start("a", "ann", 1, gb(1));
    let report = script.at(60).report();
    let why = |queue| report.why_unmeasured(&format!("queues.root.{queue}.containers_preempted"), false);
    assert_eq!([why("a"), why("b")], [None, Some("root.b had no application after the warm-up".into())]);
}

#[test]
fn a_time_to_reclaim_needs_an_episode_even_one_that_has_just_begun() {
    let mut script = with_warm_up(0);
    let app = script.start("a", "ann", 1, gb(1));
    script.run(app, 1, gb(1));
    let why = |script: &Script| script.report().why_unmeasured("reclaim_max_s", false);
    assert!(why(script.at(60)).is_some_and(|why| why.starts_with("the run had no episode of starvation")));
    script.start("b", "bob", 1, gb(1));
    assert_eq!(why(&script), None);
}
