//! What the summary leaves out.

use crate::harness::{Run, Sandbox, assert_near, run};
use crate::random;

/// The victim works from 2.001 s until it is killed at 75 s, and again once the claimant is done.
const CONTESTED: &str = r#"
    nodes = [{ memory = "4G", vcores = 4 }]
    queues = { low = { capacity = 0, maximum_applications = 1 }, high = { capacity = 100 } }
    preemption = { policy = "hadoop", total_preemption_per_round = 1.0 }
    apps = [
        { name = "victim", queue = "low", am = "unmanaged", stages = [{ memory = "4G", duration = "5m" }] },
        { name = "claimant", queue = "high", submit = "59s", am = "unmanaged", stages = [{ duration = "10s" }] },
    ]
"#;

#[test]
fn the_ledger_starts_in_the_middle_of_a_task() {
    let run = run(CONTESTED, &["warmup=60s"]);
    assert_eq!(run.figure("ledger/lost_progress"), 4.0 * 15.0);
    // The launch that the kill made vain lay in the warm-up.
    assert_eq!((run.figure("ledger/repeated_startup"), run.figure("wasted_work_gb_s")), (0.0, 60.0));
    assert_eq!(run.figure("ledger/useful"), 4.0 * 300.0 + 10.0);
    assert_near(run.figure("capacity_gb_s"), 4.0 * (run.figure("end_time_s") - 60.0), 1e-6);
    assert_eq!((run.figure("containers_allocated"), run.figure("containers_preempted")), (2.0, 1.0));
    let allocated = run.rows_where("containers", "app", "claimant")[0].number("allocated_s");
    assert_near(run.figure("reclaim_max_s"), allocated - 60.0, 1e-6);
}

#[test]
fn earlier_applications_are_in_the_rows_and_not_in_the_figures() {
    let (whole, run) = (run(CONTESTED, &[]), run(CONTESTED, &["warmup=59s"]));
    let counts = ["warmup_s", "apps_in_warmup", "apps_submitted", "apps_finished"].map(|key| run.figure(key));
    assert_eq!(counts, [59.0, 1.0, 1.0, 1.0]);
    let claimant = &run.rows_where("apps", "app", "claimant")[0];
    assert_near(run.figure("job_time_mean_s"), claimant.number("finish_s") - 59.0, 1e-6);
    assert_eq!(run.rows("apps").len(), 2);
    let wasted = |run: &Run| run.rows("preemptions")[0].number("wasted_gb_s");
    assert_eq!(wasted(&run), wasted(&whole));
    assert!(whole.summary.get("warmup_s").is_none());
}

#[test]
fn a_run_that_ends_in_its_warmup_says_so() {
    let run = run(CONTESTED, &["warmup=1d"]);
    assert_eq!((run.figure("capacity_gb_s"), run.figure("ledger/useful"), run.figure("used_gb_s")), (0.0, 0.0, 0.0));
    assert!(run.summary["notes"].to_string().contains("nothing was measured"));
}

#[test]
fn the_warmup_and_the_rest_add_up_to_the_whole_run() {
    for seed in 0..20 {
        let run = |sets: &[&str]| {
            let options: Vec<&str> = sets.iter().flat_map(|&set| ["--set", set]).chain(["--summary-only"]).collect();
            Sandbox::with("random.json", random::any(seed).to_string()).run("random.json", &options)
        };
        let (whole, start, rest) = (run(&[]), run(&["until=123457ms"]), run(&["warmup=123457ms"]));
        for key in ["capacity_gb_s", "used_gb_s", "entitled_gb_s", "ledger/free", "downtime_s", "unmet_load_gb_s"] {
            assert_near(start.figure(key) + rest.figure(key), whole.figure(key), 1e-3);
        }
        let causes = rest.summary["wasted_by_cause_gb_s"].as_object().unwrap().values();
        assert_near(causes.map(|waste| waste.as_f64().unwrap()).sum(), rest.figure("wasted_work_gb_s"), 1e-3);
        for (class, amount) in rest.summary["ledger"].as_object().unwrap() {
            let most = whole.figure(&format!("ledger/{class}"));
            assert!(class == "free" || (0.0..=most).contains(&amount.as_f64().unwrap()), "seed {seed}: {class}");
        }
    }
}
