//! What a task is expected to lose, when its space is expected, and the price that follows.

use super::{GB, START_S, Scene, app, candidates, number, task, task_on, with};
use crate::model::ids::AppId;
use crate::policies::least_waste::response::FromHistory;
use crate::policies::least_waste::{Exit, Forecast, Forecaster};
use serde_json::{Value, json};

fn after_history(history: Value, tasks: Vec<Value>) -> Scene {
    Scene::new(vec![with(app(1, tasks), "history", json!([history]))], 8)
}

fn warned_for(seconds: u64) -> Value {
    with(task(900), "warned_ms", json!((START_S - seconds) * 1000))
}

/// The forecast for the last task of the scene, at an urgency of 1.
fn forecast(scene: &Scene) -> Forecast {
    scene.look(|round| FromHistory.forecast(round, &round.holdings(AppId(1)), 1.0)[0])
}

/// The loss and the delay, if the last task of the scene is expected to leave by itself.
fn leaving(scene: &Scene) -> Option<(f64, f64)> {
    Some(forecast(scene)).filter(|it| it.exit == Exit::Leave).map(|it| (it.loss, it.delay))
}

fn ten_left_after(seconds: u64) -> Value {
    json!({"left": 10, "warned_ms": 10 * seconds * 1000})
}

fn lives_of_100_s() -> Value {
    json!({"finished": 3, "finished_age_ms": 300_000})
}

#[test]
fn a_task_has_the_rest_of_the_usual_life_left_and_at_least_half_its_age() {
    let remaining = |age_s| forecast(&after_history(lives_of_100_s(), vec![task(age_s)])).remaining;
    assert_eq!([30, 90, 300].map(remaining), [70.0, 45.0, 150.0]);
}

#[test]
fn leaving_costs_half_as_much_again_as_it_takes() {
    assert_eq!(leaving(&after_history(ten_left_after(12), vec![task(900)])), Some((18.0, 12.0)));
}

#[test]
fn a_task_that_has_outstayed_its_grace_period_adds_to_the_usual_time_to_leave() {
    let scene = after_history(ten_left_after(6), vec![warned_for(20), warned_for(14), task(900)]);
    let usual = (60.0 + 20.0) / 10.0;
    assert_eq!(leaving(&scene), Some((1.5 * usual, usual)));
}

#[test]
fn a_warned_task_loses_nothing_more_and_needs_the_rest_of_the_usual_time_or_half_its_stay() {
    let after = |stayed_s| leaving(&after_history(ten_left_after(12), vec![warned_for(stayed_s)]));
    assert_eq!([2, 10].map(after), [Some((0.0, 10.0)), Some((0.0, 5.0))]);
}

#[test]
fn a_task_has_ignored_its_warning_once_it_has_stayed_for_its_grace_period_and_twice_the_usual_time() {
    let leaves = |usual_s, stayed_s| leaving(&after_history(ten_left_after(usual_s), vec![warned_for(stayed_s)]));
    assert_eq!([leaves(2, 15), leaves(2, 16)], [Some((0.0, 7.5)), None]);
    // With the task's own stay, the usual time is 12 + 3 s and then 12 + 3.1 s.
    assert_eq!([leaves(12, 30), leaves(12, 31)], [Some((0.0, 15.0)), None]);
}

#[test]
fn a_task_counts_as_leaving_only_if_that_is_cheaper_than_its_kill() {
    // Leaving costs 21 + 14. A kill costs the age, 15 s more of work, and 15 s of delay.
    let leaves = |age_s| leaving(&after_history(ten_left_after(14), vec![task(age_s)])).is_some();
    assert_eq!([5, 6].map(leaves), [false, true]);
}

#[test]
fn where_a_choice_is_final_a_task_has_to_leave_before_its_grace_period_ends() {
    let leaves = |usual_s| leaving(&after_history(ten_left_after(usual_s), vec![task(900)]).fair()).is_some();
    assert_eq!([14, 15].map(leaves), [true, false]);
}

#[test]
fn an_am_ignores_warnings_if_a_task_was_killed_or_is_overdue_or_leaving_takes_over_two_grace_periods() {
    let ignores = |history, task| forecast(&after_history(history, vec![task])).ignores_warnings;
    assert!(ignores(json!({"killed": 1, "warned_ms": 15_000}), task(900)));
    assert_eq!([14, 15].map(|stayed_s| ignores(json!({}), warned_for(stayed_s))), [false, true]);
    assert_eq!([30, 31].map(|usual_s| ignores(ten_left_after(usual_s), task(900))), [false, true]);
}

#[test]
fn the_price_is_the_loss_plus_the_urgency_times_the_delay_and_what_the_task_lacks_of_a_minute() {
    let tasks = after_history(lives_of_100_s(), vec![task_on("n", 3 * GB, 56), task(20)]).look(candidates).tasks;
    // The young task has 80 s left, and the old one 44 s.
    assert_eq!(tasks[0].price, (20.0 + 15.0) + 1.5 * 15.0);
    assert_eq!(tasks[1].price, (56.0 + 15.0) + 1.5 * (15.0 + 16.0));
    assert_eq!(tasks[1].loss(), 3072.0 * (56.0 + 15.0));
}

#[test]
fn tasks_of_one_price_stay_in_hadoops_order() {
    let mut found = Scene::new(vec![app(1, vec![task(40); 2]), app(2, vec![task(40); 2])], 8).look(candidates);
    found.sort_by_price(0.0);
    assert_eq!(found.tasks.iter().map(number).collect::<Vec<_>>(), [3, 2, 1, 0]);
}

#[test]
fn a_task_costs_more_the_less_its_user_has_left_beside_the_heaviest() {
    let apps = vec![app(1, vec![task(10); 4]), with(app(2, vec![task(10)]), "user", json!("bob"))];
    let mut found = Scene::new(apps, 8).look(candidates);
    found.sort_by_price(0.5);
    // Ann has 4, 3, 2 and then 1 GB left, and Bob has 1 GB.
    let expected = [4.0, 3.0, 2.0, 1.0, 1.0].map(|left| (25.0 + 1.5 * 15.0) * (1.0 + 0.5 * (1.0 - left / 4.0)));
    assert_eq!(found.tasks.iter().map(|task| task.price).collect::<Vec<_>>(), expected);
}

#[test]
fn a_task_that_is_larger_than_the_rounds_budget_is_no_candidate() {
    let scene = Scene::of_tasks(vec![task_on("n", 4 * GB, 5), task_on("n", 5 * GB, 5)]);
    let found = scene.set("/settings/total_preemption_per_round", json!(0.25)).look(candidates);
    assert_eq!(found.tasks.iter().map(number).collect::<Vec<_>>(), [0]);
}
