//! The figures and the row of one application.

use super::script::{Script, cluster, gb, stage};
use crate::meter::Table;
use crate::model::fact::{AppState, Fact, Incident, Outcome};
use crate::model::job::{Distance, StageSpec};
use crate::model::protocol::KillCause;
use crate::model::time::SECOND;

fn one_queue() -> Script {
    Script::new(cluster(10, &[("a", 100.0)]))
}

#[test]
fn an_unfinished_applications_use_counts_its_containers_up_to_the_end() {
    let mut script = one_queue();
    let app = script.start("a", "ann", 2, gb(3));
    let held = script.at(10).run(app, 2, gb(3));
    script.at(25).exit(held[0], Outcome::Finished, &[]);
    assert_eq!(script.at(41).rows().column(Table::Apps, "used_gb_s"), [(3 * 15 + 3 * 31).to_string()]);
}

#[test]
fn an_application_that_ends_on_its_deadline_has_met_it() {
    let mut script = one_queue();
    let [punctual, late] = [(); 2].map(|()| script.at(7).submit("a", "ann", |spec| spec.deadline = Some(30 * SECOND)));
    script.at(37).end(punctual, AppState::Finished);
    script.at(38).end(late, AppState::Finished);
    assert_eq!(script.rows().column(Table::Apps, "deadline_missed"), ["false", "true"]);
}

#[test]
fn time_alone_includes_think_time_and_wrap_up() {
    let mut script = one_queue();
    let app = script.submit("a", "ann", |spec| {
        (spec.master.container, spec.master.wrap_up) = (Some(gb(1)), 7 * SECOND);
        spec.stages = vec![StageSpec { think_time: 11 * SECOND, ..stage(1, 20) }];
    });
    // The AM starts in 5 s, and a task in 1 s.
    script.at(3 * (5 + 11 + 1 + 20 + 7)).end(app, AppState::Finished);
    assert_eq!(script.report().summary.slowdown_max, Some(3.0));
}

#[test]
fn a_rejected_application_is_not_one_that_went_without_a_task() {
    let mut script = one_queue();
    let [served, ..] = [(); 4].map(|()| script.start("a", "ann", 1, gb(1)));
    script.run(served, 1, gb(1));
    let rejected = script.submit("nowhere", "ann", |_| {});
    script.end(rejected, AppState::Rejected);
    assert_eq!(script.at(9).report().summary.queues["root"].apps_without_a_task, 3);
}

#[test]
fn the_fractions_of_local_tasks_are_of_those_that_prefer_a_place() {
    let mut script = one_queue();
    let app = script.start("a", "ann", 4, gb(1));
    for distance in [Distance::Local, Distance::OffRack, Distance::Local, Distance::Local] {
        script.tell(Fact::Noted(app, Incident::Placed(distance)));
    }
    let summary = script.report().summary;
    // As text, since -0.0 equals 0.0.
    let fractions = serde_json::json!([summary.node_local_fraction, summary.rack_local_fraction]);
    assert_eq!(fractions.to_string(), "[0.75,0.0]");
}

#[test]
fn a_container_that_ends_with_its_attempt_is_released_only_if_it_was_surplus() {
    let outcomes = |has_ended| {
        let mut script = one_queue();
        let app = script.start("a", "ann", 2, gb(1));
        let (running, uncollected) = (script.run(app, 1, gb(1))[0], script.allocate(app, gb(1), false));
        if has_ended {
            script.end(app, AppState::Failed);
        }
        for container in [running, uncollected] {
            script.kill(container, KillCause::AttemptEnded, &[]);
        }
        script.rows().column(Table::Containers, "outcome").join(" ")
    };
    assert_eq!([outcomes(false), outcomes(true)], ["lost lost", "lost released"]);
}

#[test]
fn an_ended_application_is_forgotten_with_its_last_container() {
    let mut script = one_queue();
    let app = script.start("a", "ann", 2, gb(1));
    let held = script.run(app, 2, gb(1));
    script.at(5).end(app, AppState::Finished);
    script.at(6).exit(held[0], Outcome::Finished, &[]);
    assert!(script.at(7).meter().apps.get(app).is_some());
    script.exit(held[1], Outcome::Finished, &[]);
    assert!(script.at(8).meter().apps.get(app).is_none());
}
