//! Why is my application waiting? The cases that operators have reported.

use super::*;
use crate::harness::assert_near;

#[test]
fn an_am_waits_on_the_am_limit_until_another_leaves() {
    let run = shipped("am-limit");
    let answer = ask(&run, &["--app", "job-5"]);
    // Five AMs of 2 GB, and a tenth of 110 GB.
    let sum = "10240 used + 2048 asked > 11264 MB (maximum-am-resource-percent = 0.1)";
    let (first, cause) = (&answer["intervals"][0], &answer["causes"][0]);
    assert_reason(first, "am-limit", &[sum]);
    assert_eq!(first["from_s"], 5.0);
    assert_near(number(&first["to_s"]), run.rows_where("apps", "app", "job-0")[0].number("finish_s"), 0.01);
    assert_eq!(cause["property"], "yarn.scheduler.capacity.root.default.maximum-am-resource-percent");
    assert_has(&printed(&run, &["--app", "job-5"]), &["waited 10m", &format!("on the queue's AM limit: {sum}")]);
    // With the limit raised, the six run side by side.
    assert!(number(&follow_advice(&run, cause)["end_time_s"]) < 660.0);
}

#[test]
fn a_queues_first_application_is_exempt_from_the_am_limit() {
    let run = variant("am-limit", "exempt");
    assert!(!has_rule(&ask(&run, &["--app", "job-0"])["causes"], "am-limit"));
    // 0.005 x 110 GB is rounded up to one container.
    assert_reason(&ask(&run, &["--app", "job-1"])["causes"][0], "am-limit", &["2048 used + 2048 asked > 1024 MB"]);
}

#[test]
fn a_lone_user_stops_at_the_factor_and_not_at_the_maximum_capacity() {
    let run = shipped("user-limit-factor");
    let cause = &ask(&run, &["--app", "endless"])["causes"][0];
    // 91 GB against 90.
    assert_reason(cause, "user-limit", &["held 93184 > 92160 MB", "(user-limit-factor = 1)"]);
    assert!(!printed(&run, &["--app", "endless"]).contains("maximum-capacity"));
    assert_eq!(follow_advice(&run, cause)["containers_allocated"], 100);
}

#[test]
fn the_twelfth_job_waits_because_of_the_other_jobs_ams() {
    let run = shipped("am-overhead");
    assert!(!has_rule(&ask(&run, &["--app", "job-10"])["causes"], "am-limit"));
    // Eleven AMs of 4 GB, and half of 92 GB. It waits from 11 minutes until the run ends at 30.
    let answer = ask(&run, &["--app", "job-11"]);
    assert_reason(&answer["causes"][0], "am-limit", &["45056 used + 4096 asked > 47104 MB", "percent = 0.5"]);
    assert_eq!(answer["waited_s"], 19.0 * 60.0);

    // The eleven that never start wait 19, 18, ... 9 minutes.
    let biggest = &ask(&run, &[])["causes"][0];
    assert_eq!((&biggest["rule"], &biggest["apps"]), (&"am-limit".into(), &11.into()));
    assert_eq!((number(&biggest["waited_s"]), &biggest["worst_app"]), (154.0 * 60.0, &"job-11".into()));
}

#[test]
fn the_calculator_decides_which_resource_runs_out() {
    let by_memory = ask(&shipped("vcores-ignored"), &["--app", "crunch"]);
    assert_reason(&by_memory["causes"][0], "no-room", &["2048 asked > 0 MB free on node-0", "held 65536 MB"]);

    let run = variant("vcores-ignored", "dominant");
    let cause = &ask(&run, &["--app", "crunch"])["causes"][0];
    assert_reason(cause, "no-room", &["4 asked > 0 vcores free on node-0", "held 8 vcores", "calculator = dominant"]);
    assert_eq!(follow_advice(&run, cause)["containers_allocated"], 32);
}

#[test]
fn reducers_starve_their_own_map() {
    let run = variant("mapreduce-starved-maps", "off");
    let name = run.rows("apps")[0].text("app").to_owned();
    let cause = &ask(&run, &["--app", &name])["causes"][0];
    // Four reducers of 2 GB.
    assert_reason(cause, "own-reducers", &["hold 8192 MB", "preempt_reducers = false"]);
    assert_eq!(follow_advice(&run, cause)["verdict"], "finished");

    let run = shipped("mapreduce-starved-maps");
    assert_has(&printed(&run, &["--app", &name]), &["gave up 4 reducers"]);
    let reducer = run.rows_where("containers", "outcome", "released")[0].text("container").to_owned();
    assert_has(&printed(&run, &["--container", &reducer]), &["gave up this reducer to make room for maps"]);
}

#[test]
fn a_backlog_waits_in_lines_by_user_and_size_of_am() {
    let scenario = r#"
        nodes = [{ count = 4, memory = "16G" }]
        queues.default = { capacity = 100, minimum_user_limit_percent = 50 }
        events = [{ at = "40s", set = "queues.default.maximum_am_resource_percent=0.2" }]
        apps = [
            { name = "small", user = "ann", count = 12, stages = [{ duration = "20s" }] },
            { name = "large", user = "ann", count = 12, am.memory = "2G", stages = [{ duration = "30s" }] },
            { name = "other", user = "bo", count = 12, stages = [{ duration = "25s" }] },
        ]"#;
    // The audit asks about every application of a line, where `why` otherwise asks about one.
    let answer = ask(&crate::harness::run(scenario, &[]), &[]);
    assert!(has_rule(&answer["causes"], "am-limit"), "{answer:#}");
}
