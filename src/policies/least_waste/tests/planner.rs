//! The rules together, in whole rounds.

use super::{GB, Scene, app, mb, numbers, params, task, with};
use crate::model::ids::QueueId;
use crate::policies::least_waste::Planner;
use crate::policies::least_waste::needs::Need;
use crate::policies::least_waste::response::FromHistory;
use crate::policy::Victim;
use serde_json::{Value, json};

fn planner(changes: Value) -> Planner {
    Planner::new("least-waste", &params(changes)).unwrap()
}

fn choose(planner: &mut Planner, scene: &Scene) -> Vec<Victim> {
    scene.look(|round| planner.choose(round, &FromHistory))
}

fn living(life_s: u64, app: Value) -> Value {
    with(app, "history", json!([{"finished": 1, "finished_age_ms": life_s * 1000}]))
}

#[test]
fn savings_grow_by_the_waste_limit_of_what_hadoop_would_have_lost() {
    let (mut planner, scene) = (planner(json!({"waste_limit": 0.25})), Scene::new(vec![app(1, vec![task(85); 16])], 2));
    choose(&mut planner, &scene);
    choose(&mut planner, &scene.after(15));
    let saved = 0.25 * 2048.0 * (85.0 + 15.0);
    assert_eq!([saved, saved + 1.0].map(|loss| planner.accounts.can_afford(loss)), [true, false]);
}

#[test]
fn hadoops_victims_are_judged_by_the_first_request_that_has_no_room_yet() {
    let next_loss = |large_count| {
        let mut planner = planner(json!({}));
        let mut needs =
            [(large_count, 4 * GB), (2, GB)].map(|(count, size)| Need { size: mb(size), count, pinned: None });
        Scene::of_tasks(vec![task(85); 16])
            .look(|round| round.claim_each_queue(|claim| planner.collect(round, claim, &mut needs, &FromHistory)));
        planner.debts[&QueueId(1)].shadow.next_loss
    };
    assert_eq!([1, 0].map(next_loss), [0.0, 85.0 + 15.0]);
}

#[test]
fn a_cancelled_reservation_pays_its_part_of_the_debt() {
    // Fifteen tasks that last 150 s free 1.5 GB in the grace period. Of the 4 GB, two are then left for warnings.
    let borrower = with(living(150, app(1, vec![task(5); 15])), "reservations", json!([{"count": 1, "size": GB}]));
    let victims = choose(&mut planner(json!({})), &Scene::new(vec![borrower], 4));
    assert_eq!((victims.len(), numbers(&victims)), (3, vec![14, 13]));
}

/// Seven young tasks will soon pay a debt of 2 GB, so none of them is warned. The other nine have this history.
fn warned_ahead(history: Value, warn_ahead: f64) -> usize {
    let apps =
        vec![living(20, app(1, vec![task(5); 7])), with(app(2, vec![task(900); 9]), "history", json!([history]))];
    choose(&mut planner(json!({"warn_ahead": warn_ahead})), &Scene::new(apps, 2)).len()
}

#[test]
fn tasks_that_ignore_warnings_are_warned_ahead_up_to_a_multiple_of_the_debt() {
    // The cheapest 7, 8 and 9 GB are looked at.
    assert_eq!([2.5, 3.0, 3.5].map(|multiple| warned_ahead(json!({"killed": 1}), multiple)), [0, 1, 2]);
}

#[test]
fn tasks_that_are_slow_to_leave_are_not_warned_ahead() {
    assert_eq!(warned_ahead(json!({"left": 1, "warned_ms": 100_000}), 3.5), 0);
}

#[test]
fn a_probe_goes_before_other_warnings_if_the_excess_is_more_than_two_targets() {
    let chosen = |factor: f64| {
        let scene = Scene::new(vec![app(1, vec![task(10); 15]), app(2, vec![task(20)])], 8);
        let scene = scene.set("/settings/natural_termination_factor", json!(factor));
        numbers(&choose(&mut planner(json!({})), &scene))
    };
    assert_eq!([0.5, 0.49].map(chosen), [[14, 13, 12, 11], [15, 14, 13, 12]]);
}
