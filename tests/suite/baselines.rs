//! Whom the baselines and the oracle choose, in cases that can be worked out on paper.

use crate::decide::decide;
use crate::harness::{Row, Run, Sandbox, assert_near, project_file, run, run_shipped};
use itertools::Itertools;
use serde_json::json;
use yarnsim::policy::Policies;
use yarnsim::{Simulation, Table};

/// Jobs of 2, 7 and 3 GB fill the node. At 10 minutes the owner asks for its 3 GB.
const THREE_JOBS: &str = r#"
until = "12m"
nodes = [{ count = 1, memory = "12G", vcores = 12 }]
scheduler = { maximum_offswitch_assignments = 12 }
queues.borrower = { capacity = 75, user_limit_factor = 2, maximum_am_resource_percent = 1 }
queues.owner = { capacity = 25 }
preemption = { total_preemption_per_round = 1, natural_termination_factor = 1, max_ignored_over_capacity = 0 }

[[apps]]
name = "small"
queue = "borrower"
am = "unmanaged"
stages = [{ name = "all", tasks = 2, duration = "1h" }]

[[apps]]
name = "large"
queue = "borrower"
submit = "1m"
am = "unmanaged"
stages = [{ name = "long", tasks = 4, duration = "1h" }, { name = "short", tasks = 3, duration = "20m", after = [] }]

[[apps]]
name = "medium"
queue = "borrower"
submit = "2m"
am = "unmanaged"
stages = [{ name = "all", tasks = 3, duration = "1h" }]

[[apps]]
name = "claimant"
queue = "owner"
submit = "10m"
am = "unmanaged"
stages = [{ tasks = 3, duration = "1h" }]
"#;

fn under(policy: &str, sets: &[&str]) -> Run {
    run(THREE_JOBS, &[&[&*format!("preemption.policy={policy}")], sets].concat())
}

/// The job and stage of each container that was warned.
fn warned(run: &Run) -> String {
    jobs_and_stages(run, &run.rows("preemptions"))
}

/// The same for each container that was killed or given up. The oracle warns more than it takes.
fn taken(run: &Run) -> String {
    let rows = ["killed", "released"].into_iter().flat_map(|outcome| run.rows_where("preemptions", "outcome", outcome));
    jobs_and_stages(run, &rows.collect_vec())
}

fn jobs_and_stages(run: &Run, preemptions: &[Row]) -> String {
    let ids = preemptions.iter().map(|row| row.number("container")).collect_vec();
    let rows = run.rows("containers").into_iter().filter(|row| ids.contains(&row.number("container")));
    let names = rows.map(|row| format!("{}/{}", row.text("app"), row.text("stage"))).sorted();
    names.dedup_with_count().map(|(count, name)| format!("{count} {name}")).join(", ")
}

#[test]
fn natjam_chooses_the_job_by_its_size_and_the_task_by_its_remaining_time() {
    assert_eq!(warned(&under("natjam-mr-srt", &[])), "3 large/short");
    assert_eq!(warned(&under("natjam-mr-lrt", &[])), "3 large/long");
    assert_eq!(warned(&under("natjam-lr-srt", &[])), "1 medium/all, 2 small/all");
    // The jobs hold 4, 5 and 3 GB. Once the largest has paid twice, it is the largest no more.
    let closer = ["apps.0.stages.0.tasks=4", "apps.1.stages.0.tasks=2"];
    assert_eq!(warned(&under("natjam-mr-lrt", &closer)), "2 large/long, 1 small/all");
}

#[test]
fn youngest_first_looks_past_the_order_of_the_applications() {
    // The large job's first four tasks end at 5 minutes, and the three after them start then.
    let staged = ["apps.1.stages.0.duration=4m", "apps.1.stages.1.after=[\"long\"]", "apps.0.stages.0.tasks=6"];
    assert_eq!(warned(&under("youngest-first", &staged)), "3 large/short");
    assert_eq!(warned(&under("hadoop", &staged)), "3 medium/all");
}

#[test]
fn a_lot_falls_on_each_job_in_proportion_to_its_size_and_is_final() {
    for policy in ["random", "natjam-pr-srt"] {
        let (mut of_large, seeds) = (0.0, 200);
        for seed in 0..seeds {
            let simulation = Simulation::from_text(THREE_JOBS).policy(policy).seed(seed);
            let outcome = simulation.run_with_rows(&Policies::default(), &[Table::Preemptions], |row| {
                of_large += f64::from(row.text("app").unwrap() == "large");
                Ok(())
            });
            let outcome = outcome.unwrap();
            assert_eq!(["containers_warned", "containers_preempted"].map(|key| outcome.figure(key)), [Some(3.0); 2]);
        }
        // Three standard errors of 600 draws.
        assert_near(of_large / (3 * seeds) as f64, 7.0 / 12.0, 0.06);
    }
}

#[test]
fn natjams_lot_goes_by_the_memory_that_a_job_holds_and_not_by_its_count_of_tasks() {
    // The first job has one task of 7 GB, beside five of 1 GB. A debt of 1 GB takes one draw.
    let sets = [("0.stages.0.tasks", 1), ("0.stages.0.memory", 7168), ("1.stages.0.tasks", 1), ("1.stages.1.tasks", 1)];
    let scenario = Simulation::from_text(THREE_JOBS).policy("natjam-pr-srt").set("apps.3.stages.0.tasks", 1);
    let scenario =
        sets.into_iter().fold(scenario, |scenario, (key, value)| scenario.set(&format!("apps.{key}"), value));
    let (mut of_first, seeds) = (0.0, 100);
    for seed in 0..seeds {
        let outcome = scenario.clone().seed(seed).run_with_rows(&Policies::default(), &[Table::Preemptions], |row| {
            of_first += f64::from(row.text("app").unwrap() == "small");
            Ok(())
        });
        outcome.unwrap();
    }
    // Three standard errors of 100 draws.
    assert_near(of_first / seeds as f64, 7.0 / 12.0, 0.15);
}

#[test]
fn the_oracle_takes_what_will_end_or_be_saved_before_what_is_young() {
    assert_eq!(taken(&under("oracle", &[])), "3 medium/all");
    assert_eq!(taken(&under("oracle", &["apps.0.on_preempt=promote"])), "1 medium/all, 2 small/all");
    // Giving a task back saves none of its work.
    assert_eq!(taken(&under("oracle", &["apps.0.on_preempt=release"])), "3 medium/all");
    // The short tasks start just after 1 minute, and so end within the grace period.
    let ending = under("oracle", &["apps.1.stages.1.duration=9m10s"]);
    assert_eq!((&*taken(&ending), ending.figure("wasted_work_gb_s")), ("", 0.0));
    let sure_to_kill = under("oracle", &["apps.1.stages.1.duration=9m10s", "preemption.contract=strict"]);
    assert_eq!((&*warned(&sure_to_kill), sure_to_kill.figure("wasted_work_gb_s")), ("3 large/short", 0.0));
}

#[test]
fn the_oracle_holds_a_kill_back_for_tasks_that_will_soon_end() {
    // The short tasks end about 40 s after the claim. A kill would lose eight minutes to save 25 s.
    let ending = "apps.1.stages.1.duration=9m40s";
    assert_eq!(taken(&under("youngest-first", &[ending])), "3 medium/all");
    let patient = under("oracle", &[ending, "preemption.params.slack=10"]);
    assert_eq!(patient.figure("wasted_work_gb_s"), 0.0);
    assert_near(patient.figure("reclaim_max_s"), 42.0, 4.0);
}

#[test]
fn the_oracle_is_labelled_in_a_run_a_comparison_and_their_reports() {
    let label = "no real cluster could run it";
    let read = |sandbox: &Sandbox| std::fs::read_to_string(sandbox.path("out/report.html")).unwrap();
    for (policy, is_labelled) in [("oracle", true), ("youngest-first", false)] {
        let alone = under(policy, &[]);
        let sandbox = Sandbox::with("s.toml", THREE_JOBS);
        let policies = format!("hadoop,{policy}");
        let compared = sandbox.yarnsim(&["compare", "s.toml", "--policies", &policies, "--seeds", "2", "--out", "out"]);
        let printed = compared.stdout.split_whitespace().join(" ");
        for text in [alone.summary["notes"].to_string(), read(&alone.sandbox), printed, read(&sandbox)] {
            assert_eq!(text.contains(label), is_labelled, "{text}");
        }
    }
}

#[test]
fn a_snapshot_serves_only_the_policies_that_need_no_foresight() {
    let run = run_shipped("least-waste-youngest", &["--snapshot-at", "625s"]);
    let snapshot = serde_json::from_slice(&std::fs::read(run.sandbox.path("out/snapshot.json")).unwrap()).unwrap();
    assert_eq!(decide(&snapshot, "youngest-first")["marked_by_app"], json!({"1": 10, "2": 0, "3": 0}));
    for policy in ["oracle", "natjam-mr-srt"] {
        let ran = run.sandbox.yarnsim(&["decide", "out/snapshot.json", "--policy", policy]);
        ran.assert_fails(2, &["which only a run can tell"]);
    }
}

#[test]
fn why_repeats_a_run_of_the_oracle() {
    let scenario = project_file("scenarios/least-waste-youngest.toml");
    let run = Sandbox::new().run(&scenario, &["--policy", "oracle"]);
    let victim = run.rows("preemptions")[0].text("container").to_owned();
    let ran = run.sandbox.yarnsim(&["why", "out", "--container", &victim]);
    assert!(ran.status == 0 && ran.stdout.contains("oracle"), "{}{}", ran.stdout, ran.stderr);
}
