use super::script::{Script, cluster, gb, reclaim_half};
use crate::meter::Table;
use crate::model::fact::{AppState, Fact, Outcome};
use crate::model::ids::{AppId, ContainerId, QueueId};
use crate::model::protocol::{Damper, Decision};
use crate::model::resource::Resource;
use crate::model::settings::{NO_POLICY, Setup};

/// Queue a holds all 8 GB in tasks of 2 GB, and from 10 s queue b wants a task of this size.
fn starve(size_gb: i64, change: impl FnOnce(&mut Setup)) -> (Script, [AppId; 2], Vec<ContainerId>) {
    let mut setup = cluster(8, &[("a", 50.0), ("b", 50.0)]);
    change(&mut setup);
    let mut script = Script::new(setup);
    let a = script.start("a", "ann", 4, gb(2));
    let held = script.run(a, 4, gb(2));
    let b = script.at(10).start("b", "bob", 1, gb(size_gb));
    (script, [a, b], held)
}

#[test]
fn an_episode_runs_from_the_demand_to_the_allocation() {
    let summary = reclaim_half(|_| {}).report().summary;
    let b = &summary.queues["root.b"].figures;
    assert_eq!((b.reclaim_max_s, b.reclaim_p50_s, b.episodes_reclaimed), (17.0, Some(17.0), 1));
    assert_eq!((b.wait_mean_s, summary.cluster.wait_mean_s), (Some(17.0), Some(8.5)));
    let a = &summary.queues["root.a"].figures;
    assert_eq!((a.reclaim_max_s, a.reclaim_p95_s, a.returned_kills, a.over_preemption_gb), (0.0, None, 0, 0.0));
}

#[test]
fn an_episode_can_be_withdrawn_or_never_end() {
    let (mut script, [_, b], _) = starve(2, |_| {});
    let open = script.at(30).report().summary.cluster;
    assert_eq!((open.reclaim_max_s, open.episodes_never, open.episodes_withdrawn), (20.0, 1, 0));
    script.end(b, AppState::Failed);
    let withdrawn = script.at(90).report().summary.cluster;
    assert_eq!((withdrawn.reclaim_max_s, withdrawn.episodes_never, withdrawn.episodes_withdrawn), (20.0, 0, 1));
}

#[test]
fn a_request_larger_than_the_guarantee_is_not_starved() {
    let (mut script, ..) = starve(5, |_| {});
    assert_eq!(script.at(30).report().summary.cluster.reclaim_max_s, 0.0);
}

#[test]
fn a_wait_within_one_monitor_interval_is_left_out_of_the_percentiles() {
    let (mut script, [_, b], held) = starve(2, |_| {});
    script.at(13).preempt(&held[..1]);
    script.run(b, 1, gb(2));
    let figures = script.at(30).report().summary.cluster;
    assert_eq!((figures.reclaim_max_s, figures.reclaim_p50_s), (3.0, None));
}

#[test]
fn an_episode_has_a_row_if_it_outlasts_a_monitor_interval_or_the_run() {
    let outcomes = |until, is_served| {
        let (mut script, [_, b], held) = starve(2, |_| {});
        script.at(until);
        if is_served {
            script.preempt(&held[..1]);
            script.run(b, 1, gb(2));
        }
        script.rows().column(Table::Episodes, "outcome").concat()
    };
    assert_eq!([outcomes(13, true), outcomes(14, true), outcomes(11, false)], ["", "reclaimed", "never"]);
}

#[test]
fn a_wait_is_outsized_while_the_queue_is_short_and_no_request_fits_its_guarantee() {
    let left_out = |script: &mut Script| script.at(33).report().wait_left_out("reclaim_max_s");
    assert_eq!(left_out(&mut starve(5, |_| {}).0), Some(33.0 - 10.0));
    assert_eq!(left_out(&mut starve(4, |_| {}).0), Some(0.0));
    // Queue a has more than its guarantee already.
    let (mut script, [a, _], _) = starve(2, |_| {});
    script.change_ready(a, gb(5), 1);
    assert_eq!(left_out(&mut script), Some(0.0));
}

#[test]
fn a_kill_is_returned_once_when_more_than_half_of_its_space_is_back() {
    let returned = |kills: usize, back_mb: &[i64]| {
        let (mut script, [a, _], held) = starve(2, |_| {});
        script.at(20).preempt(&held[..kills]);
        for &memory_mb in back_mb {
            script.at(21).allocate(a, Resource::new(memory_mb, 1), false);
        }
        script.at(30).report().summary.cluster.returned_kills
    };
    assert_eq!([returned(1, &[1024]), returned(1, &[1024, 1]), returned(1, &[1500, 300])], [0, 1, 1]);
    // Each kill frees 2048 MB, and the older space is used up first.
    assert_eq!([returned(2, &[2048 + 1024]), returned(2, &[2048 + 1025])], [1, 2]);
}

#[test]
fn a_kill_is_not_returned_when_its_own_queue_alone_is_short() {
    let (mut script, [a, b], held) = starve(2, |_| {});
    script.at(20).preempt(&held);
    script.at(21).run(b, 1, gb(2));
    script.at(22).run(a, 1, gb(2));
    assert_eq!(script.at(30).report().summary.cluster.returned_kills, 0);
}

#[test]
fn a_kill_is_returned_only_while_the_shortfall_lasts() {
    let (mut script, [a, b], held) = starve(2, |_| {});
    script.at(20).preempt(&held[..1]);
    let back = script.at(21).run(a, 1, gb(2));
    script.at(40).preempt(&[back[0], held[1]]);
    script.at(41).run(b, 1, gb(2));
    script.run(a, 1, gb(2));
    let figures = script.at(50).report().summary.cluster;
    assert_eq!((figures.containers_preempted, figures.returned_kills), (3, 1));
}

#[test]
fn over_preemption_is_what_was_freed_beyond_the_need() {
    let (mut script, _, held) = starve(3, |_| {});
    script.at(20).preempt(&held[..2]);
    assert_eq!(script.report().summary.cluster.over_preemption_gb, 1.0);
}

fn first_note(change: impl FnOnce(&mut Setup), dampers: &[(u64, Damper)]) -> String {
    let (mut script, ..) = starve(2, change);
    for &(at, damper) in dampers.iter() {
        script.at(at).decide(Decision::HeldBack(Some(damper)));
    }
    script.at(70).report().notes.remove(0)
}

#[test]
fn a_note_names_the_setting_that_kept_a_queue_starved() {
    let off = first_note(|setup| setup.preemption.policy = NO_POLICY.into(), &[]);
    assert!(off.starts_with("root.b was starved for 1m, but nothing was preempted: preemption is off"), "{off}");
    assert!(first_note(|setup| setup.preemption.observe_only = true, &[]).contains("observe_only"));

    let dead_zone = Damper::DeadZone { queue: QueueId(1), threshold: gb(9) };
    let budget = Damper::LargerThanBudget { queue: QueueId(1), budget: gb(1) };
    assert!(first_note(|_| {}, &[(10, dead_zone), (50, budget)]).contains("max_ignored_over_capacity"));
    assert!(first_note(|_| {}, &[(10, dead_zone), (20, budget)]).contains("total_preemption_per_round"));
}

#[test]
fn a_note_blames_no_setting_unless_one_queue_borrowed_while_another_starved() {
    let mut script = Script::new(cluster(8, &[("a", 50.0), ("b", 50.0)]));
    let a = script.start("a", "ann", 3, gb(2));
    let held = script.run(a, 3, gb(2));
    // Queue a is at exactly its guarantee from before b's wait until the last instant.
    script.at(5).exit(held[0], Outcome::Finished, &[]);
    script.at(10).start("b", "bob", 1, gb(2));
    script.at(70).allocate(a, gb(2), false);
    let note = script.report().notes.remove(0);
    assert!(note.contains("starved for 1m") && note.contains("no other queue was above its guarantee"), "{note}");
}

#[test]
fn notes_give_the_reasons_for_rejections_without_growing_with_them() {
    let mut script = Script::new(cluster(8, &[("a", 100.0)]));
    for reason in ["full", "full", "b", "c", "d", "e"] {
        let app = script.submit("nowhere", "ann", |_| {});
        script.tell(Fact::AppEnded { app, state: AppState::Rejected, reason: Some(reason.into()) });
    }
    let notes = script.report().notes;
    assert_eq!(notes[0], "job1 and 1 more were rejected: full");
    assert_eq!(notes[3..], ["rejected for other reasons, which apps.csv gives: 2"]);
}
