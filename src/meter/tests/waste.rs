use super::script::{Script, cluster, gb};
use crate::meter::ledger::Class;
use crate::meter::{NoRecords, Table};
use crate::model::error::Error;
use crate::model::fact::Effort::{Durable, Overhead, Provisional, Unresolved, Wasted};
use crate::model::fact::Waste::{Checkpoint, LostProgress, RepeatedStartup};
use crate::model::fact::{AppState, Cause, Fact, Outcome};
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{Decision, KillCause};

/// A task of 4 GB that launches in 2 s, warned after this many seconds of progress.
fn warned_task(progress: u64) -> (Script, AppId, ContainerId) {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.start("a", "ann", 1, gb(4));
    let container = script.run(app, 1, gb(4))[0];
    script.at(2 + progress).warn(container);
    (script, app, container)
}

#[test]
fn an_ignored_warning_wastes_the_grace_period_too() {
    let (mut script, _, task) = warned_task(60);
    let account = [(2, Wasted(RepeatedStartup, Cause::Kill)), (75, Wasted(LostProgress, Cause::Kill))];
    script.at(77).kill(task, KillCause::Preempted, &account);
    let summary = script.report().summary;
    assert_eq!((summary.ledger[&Class::LostProgress], summary.ledger[&Class::RepeatedStartup]), (300.0, 8.0));
    assert_eq!((summary.cluster.wasted_work_gb_s, summary.wasted_by_cause_gb_s.kill), (308.0, 308.0));
    assert_eq!((summary.wasted_work_vcore_s, summary.wasted_fraction), (77.0, Some(1.0)));
}

#[test]
fn a_checkpoint_wastes_only_its_own_cost_and_a_launch() {
    let (mut script, app, task) = warned_task(60);
    let checkpoint = Wasted(Checkpoint, Cause::Release);
    let account = [(2, Wasted(RepeatedStartup, Cause::Release)), (60, Durable), (5, checkpoint)];
    script.at(67).exit(task, Outcome::Released, &account);
    let again = script.run(app, 1, gb(4))[0];
    script.at(112).exit(again, Outcome::Finished, &[(2, Overhead), (3, checkpoint), (40, Durable)]);
    let summary = script.report().summary;
    assert_eq!((summary.cluster.wasted_work_gb_s, summary.wasted_by_cause_gb_s.release), (40.0, 40.0));
    assert_eq!((summary.ledger[&Class::Useful], summary.ledger[&Class::Checkpoint]), (400.0, 32.0));
    assert_eq!((summary.cluster.containers_preempted, summary.cluster.containers_released), (0, 1));
}

#[test]
fn a_save_that_is_too_slow_is_wasted_with_the_progress() {
    let (mut script, _, task) = warned_task(60);
    let account = [(2, RepeatedStartup), (60, LostProgress), (15, Checkpoint)];
    script.at(77).kill(task, KillCause::Preempted, &account.map(|(time, waste)| (time, Wasted(waste, Cause::Kill))));
    let summary = script.report().summary;
    assert_eq!((summary.cluster.wasted_work_gb_s, summary.ledger[&Class::Checkpoint]), (308.0, 60.0));
}

#[test]
fn a_task_that_finishes_in_its_grace_period_wastes_nothing() {
    let (mut script, _, task) = warned_task(90);
    script.at(102).exit(task, Outcome::Finished, &[(2, Overhead), (100, Durable)]);
    let figures = script.report().summary.cluster;
    assert_eq!((figures.wasted_work_gb_s, figures.containers_warned, figures.containers_preempted), (0.0, 1, 0));
}

/// An AM of 2 GB that starts in 10 s is preempted after ten tasks of 20 s, with four more 30 s in.
fn lose_am(recover: bool, keep_containers: bool) -> Script {
    let mut script = Script::new(cluster(20, &[("a", 100.0)]));
    let app = script.submit("a", "ann", |spec| spec.master.container = Some(gb(2)));
    script.decide(Decision::Activated { app });
    script.tell(Fact::Ready { app, request: 0, request_id: 1, size: gb(1), partition: None, change: 14 });
    let am = script.allocate(app, gb(2), true);
    script.at(10).tell(Fact::AmRegistered(app));
    let tasks = script.run(app, 14, gb(1));
    for &task in &tasks[..10] {
        script.at(30).exit(task, Outcome::Finished, &[(20, if recover { Durable } else { Provisional })]);
    }
    script.at(40).decide(Decision::Killed { container: am, cause: KillCause::Preempted });
    for &task in tasks[10..].iter().filter(|_| !keep_containers) {
        script.kill(task, KillCause::AttemptEnded, &[(30, Wasted(LostProgress, Cause::Cascade))]);
    }
    if !recover {
        script.tell(Fact::OutputLost { app, cause: Cause::Cascade });
    }
    script.decide(Decision::Activated { app });
    script.at(41).tell(Fact::Freed(am));
    script.allocate(app, gb(2), true);
    script.at(51).tell(Fact::AmRegistered(app));
    script.at(60);
    script
}

#[test]
fn a_preempted_am_wastes_whatever_does_not_survive_it() {
    for (recover, keep_containers, wasted) in [(true, false, 140.0), (false, false, 340.0), (true, true, 20.0)] {
        let script = lose_am(recover, keep_containers);
        assert_eq!(
            script.rows().of(Table::Preemptions),
            [format!("1,job1,ann,root.a,node-0,true,,,40,killed,{wasted}")]
        );
        let summary = script.report().summary;
        assert_eq!((summary.cluster.wasted_work_gb_s, summary.wasted_by_cause_gb_s.cascade), (wasted, wasted));
        assert_eq!((summary.cluster.am_preemptions, summary.cluster.containers_preempted), (1, 1));
        // The first AM for 41 s, and the second for the 9 s after its start.
        assert_eq!(summary.ledger[&Class::Overhead], 100.0);
    }
}

#[test]
fn provisional_work_goes_the_way_of_its_application() {
    let finished = (Some(AppState::Finished), Class::Useful);
    for (state, class) in [finished, (Some(AppState::Failed), Class::FailureLoss), (None, Class::Unresolved)] {
        let (mut script, app, task) = warned_task(8);
        script.exit(task, Outcome::Finished, &[(10, Provisional)]);
        if let Some(state) = state {
            script.end(app, state);
        }
        assert_eq!(script.report().summary.ledger[&class], 40.0);
    }
}

#[test]
fn a_failure_is_not_waste() {
    let (mut script, _, task) = warned_task(8);
    script.kill(task, KillCause::NodeLost, &[(10, Wasted(LostProgress, Cause::Failure))]);
    let summary = script.report().summary;
    assert_eq!((summary.ledger[&Class::FailureLoss], summary.cluster.wasted_work_gb_s), (40.0, 0.0));
    assert_eq!(summary.cluster.containers_preempted, 0);
}

#[test]
fn idle_space_is_held_reserved_or_free() {
    let (mut script, app, task) = warned_task(8);
    script.decide(Decision::Reserved { app, node: NodeId(0), size: gb(8) });
    script.at(15).decide(Decision::Unreserved { node: NodeId(0) });
    script.at(20).spend(task, &[(17, Unresolved)]);
    let summary = script.report().summary;
    // 6 GB are unallocated throughout, and under the reservation for 5 s of the 20.
    let classes = [Class::Unresolved, Class::HeldIdle, Class::ReservedIdle, Class::Free];
    assert_eq!(classes.map(|class| summary.ledger[&class]), [68.0, 12.0, 30.0, 90.0]);
    assert_eq!((summary.capacity_gb_s, summary.utilization), (200.0, Some(0.4)));
}

#[test]
fn each_extra_resource_has_its_own_waste() {
    let (mut setup, mut size) = (cluster(10, &[("a", 100.0)]), gb(1));
    setup.resource_names.push("gpu".into());
    (setup.nodes[0].capacity.0[2], size.0[2]) = (4, 2);
    let mut script = Script::new(setup);
    let app = script.start("a", "ann", 1, size);
    let task = script.run(app, 1, size)[0];
    script.at(7).kill(task, KillCause::Preempted, &[(7, Wasted(LostProgress, Cause::Kill))]);
    assert_eq!(script.report().summary.wasted_work_extra_s["gpu"], 14.0);
}

#[test]
fn spending_more_time_than_a_container_had_is_a_fault() {
    let (mut script, _, task) = warned_task(8);
    script.exit(task, Outcome::Finished, &[(11, Durable)]);
    assert!(matches!(script.play(&mut NoRecords), Err(Error::Fault(message)) if message.contains("does not balance")));
}
