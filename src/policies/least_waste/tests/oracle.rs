//! The same rules, given the truth about each task.

use super::{START_S, Scene, app, numbers, params, task};
use crate::model::ids::{AppId, ContainerId};
use crate::policies::oracle::Oracle;
use crate::policy::{Foresight, Prospect, VictimPolicy, WhenWarned};
use serde_json::json;

/// The seconds of work that a task holds, the seconds until it ends, and its AM's answer.
type Truth = (u64, u64, WhenWarned);

struct Known<'a>(&'a [Truth]);

impl Foresight for Known<'_> {
    fn prospects(&self, _: AppId) -> Vec<Prospect> {
        let prospect = |(number, &(at_risk_s, remaining_s, when_warned)): (u64, &Truth)| Prospect {
            container: ContainerId(number),
            at_risk: at_risk_s * 1000,
            ends: Some((START_S + remaining_s) * 1000),
            when_warned,
        };
        (0..).zip(self.0).map(prospect).collect()
    }
}

fn chosen(scene: &Scene, truths: &[Truth]) -> Vec<u64> {
    let mut oracle = Oracle::new(&params(json!({}))).unwrap();
    numbers(&scene.look(|round| oracle.choose_with_foresight(round, &Known(truths))).unwrap())
}

fn two_tasks() -> Scene {
    Scene::new(vec![app(1, vec![task(900); 2])], 1)
}

/// Whether a final choice falls on the task, and not on one whose price is 100 + 15 + 1.5 x 15 = 137.5.
fn is_preferred(truth: Truth) -> bool {
    chosen(&two_tasks().fair(), &[truth, (100, 3600, WhenWarned::RunsOn)]) == [0]
}

#[test]
fn a_task_that_ends_within_its_grace_period_loses_nothing() {
    for answer in [WhenWarned::RunsOn, WhenWarned::EndsOrIsReleased] {
        assert_eq!([15, 16].map(|remaining_s| is_preferred((900, remaining_s, answer))), [true, false], "{answer:?}");
    }
}

#[test]
fn a_task_that_is_released_costs_its_work_and_no_delay() {
    for answer in [WhenWarned::IsReleased, WhenWarned::EndsOrIsReleased] {
        assert_eq!([137, 138].map(|at_risk_s| is_preferred((at_risk_s, 3600, answer))), [true, false], "{answer:?}");
    }
}

#[test]
fn a_task_that_saves_within_its_grace_period_loses_the_time_to_save_and_to_restore() {
    let saving = |leaving_s: u64, restoring_s: u64| {
        is_preferred((900, 3600, WhenWarned::Saves { leaving: leaving_s * 1000, restoring: restoring_s * 1000 }))
    };
    // 15 + 99 + 1.5 x 15 = 136.5.
    assert_eq!([saving(15, 99), saving(15, 101), saving(16, 1)], [true, false, false]);
}

#[test]
fn for_a_debt_that_completions_will_pay_only_an_am_that_runs_on_is_warned() {
    let warned = |answer| chosen(&two_tasks(), &[(900, 5, answer); 2]).len();
    assert_eq!([WhenWarned::RunsOn, WhenWarned::EndsOrIsReleased].map(warned), [1, 0]);
}
