//! The least that a figure can still come to, in the middle of a run.

use super::assert_close;
use super::script::{Script, cluster, gb, stage};
use crate::model::fact::{AppState, Cause, Effort, Waste};
use crate::model::kind::Kind;
use crate::model::protocol::KillCause;
use crate::model::time::SECOND;

fn two_queues() -> Script {
    Script::new(cluster(10, &[("a", 50.0), ("b", 50.0)]))
}

#[test]
fn a_mean_is_least_if_every_other_application_takes_no_time() {
    let mut script = two_queues();
    let [first, second, _, other] = ["a", "a", "a", "b"].map(|queue| script.start(queue, "ann", 1, gb(1)));
    // An application that has ended counts once, though its container is still there.
    script.run(first, 1, gb(1));
    script.at(20).end(first, AppState::Finished);
    script.at(23).end(second, AppState::Finished);
    script.at(41).end(other, AppState::Finished);
    let meter = script.at(50).meter();
    assert_close(meter.floor("queues.root.a.job_time_mean_s", 2), (20.0 + 23.0) / (3.0 + 2.0));
    assert_close(meter.floor("job_time_mean_s", 2), (20.0 + 23.0 + 41.0) / (4.0 + 2.0));
}

#[test]
fn a_deadline_is_sure_to_be_missed_once_it_has_passed() {
    let mut script = two_queues();
    let [late, ..] = [10, 48, 49, 50].map(|due| script.submit("a", "ann", |spec| spec.deadline = Some(due * SECOND)));
    script.at(11).end(late, AppState::Finished);
    assert_eq!(script.at(50).meter().floor("deadlines_missed", 0), Some(3.0));
}

#[test]
fn a_wait_counts_early_only_if_the_application_needs_a_task_and_has_had_none() {
    let mut script = two_queues();
    let served = script.submit("a", "ann", |spec| spec.stages = vec![stage(1, 60)]);
    script.allocate(served, gb(1), false);
    script.at(5).submit("a", "ann", |spec| (spec.master.kind, spec.stages) = (Kind::Service, vec![stage(1, 60)]));
    script.at(10).submit("a", "ann", |spec| spec.stages = vec![stage(0, 60)]);
    script.at(19).submit("a", "ann", |spec| spec.stages = vec![stage(0, 60), stage(1, 60)]);
    assert_eq!(script.at(50).meter().floor("wait_max_s", 0), Some(50.0 - 19.0));
}

#[test]
fn waste_is_certain_only_in_a_run_without_a_warm_up() {
    let floor = |warmup| {
        let mut setup = cluster(10, &[("a", 100.0)]);
        setup.warmup = warmup;
        let mut script = Script::new(setup);
        let app = script.at(5).start("a", "ann", 1, gb(3));
        let task = script.run(app, 1, gb(3))[0];
        script.at(12).kill(task, KillCause::Preempted, &[(7, Effort::Wasted(Waste::LostProgress, Cause::Kill))]);
        script.at(20).meter().floor("wasted_work_gb_s", 0)
    };
    assert_eq!([floor(0), floor(SECOND)], [Some(3.0 * 7.0), None]);
}
