use super::script::{Script, cluster, gb, reclaim_half};
use crate::meter::{Meter, NoRecords, Table};
use crate::model::fact::{AppState, Cause, Effort, Fact, Outcome, Verdict, Waste};
use crate::model::job::{StageSpec, TaskDuration};
use crate::model::protocol::{Decision, KillCause};
use crate::model::time::SECOND;
use serde_json::json;
use std::sync::Arc;

#[test]
fn a_run_without_facts_has_every_key_and_no_made_up_zeros() {
    let meter = Meter::new(Arc::new(cluster(10, &[("a", 50.0), ("b", 50.0)])));
    let summary = json!(meter.finish(0, Verdict::Finished, &mut NoRecords).unwrap().summary);
    for key in ["wasted_fraction", "job_time_mean_s", "slowdown_p50", "fairness_deviation", "utilization"] {
        assert_eq!(summary.get(key), Some(&json!(null)), "{key}");
    }
    assert_eq!(summary["queues"]["root.b"]["reclaim_max_s"], 0.0);
    assert_eq!(summary["ledger"].as_object().unwrap().len(), 12);
}

#[test]
fn the_summary_does_not_depend_on_the_sampling_interval() {
    let summary = |interval| json!(reclaim_half(|setup| setup.sample_interval = interval).report().summary);
    assert_eq!(summary(7), summary(1000 * SECOND));
}

#[test]
fn facts_that_change_nothing_change_no_output() {
    let outputs = |is_noisy: bool| {
        let mut script = Script::new(cluster(10, &[("a", 100.0)]));
        let app = script.start("a", "ann", 50, gb(1));
        for second in 1..100 {
            if second % 33 == 0 {
                script.at(second).run(app, 1, gb(1));
            } else if is_noisy {
                script.at(second).decide(Decision::HeldBack(None));
            }
        }
        let rows = script.at(100).rows();
        (json!(script.report().summary), Table::ALL.map(|table| rows.of(table).join("\n")))
    };
    assert_eq!(outputs(true), outputs(false));
}

#[test]
fn a_timeline_has_the_first_and_last_of_each_run_of_equal_samples() {
    let rows = reclaim_half(|_| {}).rows();
    let of_b: Vec<&str> = rows.of(Table::Users).into_iter().filter(|row| row.contains("bob")).collect();
    let expected = [(90, 0, 0, 0), (100, 0, 51200, 0), (110, 0, 51200, 0), (120, 51200, 51200, 51200)];
    let expected = expected.into_iter().chain([(200, 51200, 51200, 51200)]);
    let row = |(time, used, demand, due)| format!("{time},bob,root.b,{used},{demand},{due}");
    assert_eq!(of_b, expected.map(row).collect::<Vec<_>>());
    assert_eq!(rows.of(Table::Queues)[..2], ["0,root.a,102400,102400,102400", "0,root.b,0,0,0"]);
}

#[test]
fn a_quiet_year_adds_no_rows_and_little_history() {
    let mut script = reclaim_half(|_| {});
    let short = script.rows().of(Table::Queues).len();
    assert_eq!(script.at(365 * 86_400).rows().of(Table::Queues).len(), short);
    let history = script.report().history;
    assert!(history.points.len() <= 1801 && history.coarse().points.len() <= 361);
}

#[test]
fn each_warning_has_a_row_with_what_came_of_it() {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.start("a", "ann", 7, gb(1));
    let tasks = script.run(app, 7, gb(1));
    for &task in tasks[..6].iter() {
        script.at(10).warn(task);
    }
    script.at(12).exit(tasks[0], Outcome::Released, &[]);
    script.exit(tasks[6], Outcome::Released, &[]);
    script.at(13).exit(tasks[1], Outcome::Finished, &[]);
    script.at(14).kill(tasks[2], KillCause::NodeLost, &[]);
    script.at(25).kill(tasks[3], KillCause::Preempted, &[(25, Effort::Wasted(Waste::LostProgress, Cause::Kill))]);
    script.at(60).exit(tasks[4], Outcome::Finished, &[]);
    script.warn(tasks[5]);
    script.at(75).preempt(&tasks[5..6]);
    let rows = script.rows();
    let brief = rows.of(Table::Preemptions).into_iter().map(|row| row.replace("job1,ann,root.a,node-0,false,", ""));
    let expected = [
        "1,newest,10,12,released,0",
        "7,,,12,released,0",
        "2,newest,10,13,finished,0",
        "3,newest,10,14,lost,0",
        "4,newest,10,25,killed,25",
        "5,newest,10,,spared,0",
        "6,newest,10,,spared,0",
        "6,newest,60,75,killed,0",
    ];
    assert_eq!(brief.collect::<Vec<_>>(), expected);
    assert_eq!(script.report().summary.cluster.containers_warned, 6);
}

#[test]
fn a_task_that_has_finished_is_not_preempted_by_a_late_kill() {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.start("a", "ann", 1, gb(1));
    let container = script.run(app, 1, gb(1))[0];
    script.at(9).tell(Fact::Stopped { container, started: Some(1500), outcome: Outcome::Finished, attempt: None });
    script.tell(Fact::Exited(container));
    script.decide(Decision::Killed { container, cause: KillCause::Preempted });
    script.at(10).tell(Fact::Freed(container));
    assert_eq!(
        script.rows().of(Table::Containers),
        ["1,job1,ann,root.a,map,false,node-0,rack-0,1024,1,0,1.5,10,finished,1024,1024,,,,"]
    );
    assert_eq!(script.report().summary.cluster.containers_preempted, 0);
}

#[test]
fn an_application_can_get_a_container_in_the_instant_that_its_am_is_freed() {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.submit("a", "ann", |spec| spec.master.container = Some(gb(1)));
    let am = script.allocate(app, gb(1), true);
    script.at(5).end(app, AppState::Finished);
    script.tell(Fact::Exited(am));
    script.at(6).tell(Fact::Freed(am));
    let container = script.allocate(app, gb(1), false);
    script.decide(Decision::Killed { container, cause: KillCause::AttemptEnded });
    script.tell(Fact::Freed(container));
    assert!(script.at(9).rows().of(Table::Containers)[1].ends_with(",6,,6,released,1024,1024,,,,"));
}

#[test]
fn slowdown_compares_with_the_longest_path_on_an_empty_cluster() {
    let stage = |tasks: u64, seconds: u64, after: &[usize]| StageSpec {
        tasks,
        size: gb(2),
        duration: TaskDuration::Fixed(seconds * SECOND),
        after: after.into(),
        ..StageSpec::default()
    };
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    // 5 s for the AM; 1 + 40 s for twenty tasks, five at a time, beside 1 + 30 s for one; then 1 + 3 s.
    let long = script.submit("a", "ann", |spec| {
        spec.master.container = Some(gb(1));
        spec.stages = vec![stage(20, 10, &[]), stage(1, 30, &[]), stage(1, 3, &[0, 1])];
    });
    let [quick, tiny, _] = [(); 3].map(|()| script.submit("a", "ann", |spec| spec.stages = vec![stage(1, 1, &[])]));
    script.at(2).end(quick, AppState::Finished);
    script.at(30).end(tiny, AppState::Finished);
    script.at(100).end(long, AppState::Finished);
    let expected = [
        "job2,ann,root.a,finished,0,,2,0,1,,batch,ignore,,,,,1,0,,0,,,,",
        "job3,ann,root.a,finished,0,,30,0,3,,batch,ignore,,,,,1,0,,0,,,,",
        "job1,ann,root.a,finished,0,,100,0,2,,batch,ignore,,,,,22,0,,0,,,,",
        "job4,ann,root.a,unfinished,0,,,0,,,batch,ignore,,,,,1,0,100,0,,,,",
    ];
    assert_eq!(script.rows().of(Table::Apps), expected);
    let summary = script.report().summary;
    assert_eq!([summary.slowdown_p50, summary.slowdown_p95, summary.slowdown_max], [2.0, 3.0, 3.0].map(Some));
    assert_eq!((summary.cluster.job_time_mean_s, summary.cluster.apps_unfinished), (Some(44.0), 1));
}
