//! Which tasks are picked for a debt and for the requests that wait.

use super::{GB, Scene, candidates, mb, number, task_on, with};
use crate::model::ids::NodeId;
use crate::policies::least_waste::needs::Need;
use crate::policies::least_waste::selection::cheapest;
use crate::policy::RequestView;
use serde_json::json;

/// The groups of tasks, by their places in `tasks`. A task is a node, a size and a price, and the cheapest comes first.
fn groups(tasks: &[(&str, i64, f64)], needs: &mut [Need], debt: i64) -> Vec<Vec<u64>> {
    let held_on = |node| tasks.iter().filter(|task| task.0 == node).map(|task| task.1).sum::<i64>();
    let scene = Scene::of_tasks(tasks.iter().map(|&(node, size, _)| task_on(node, size, 5)).collect());
    Scene(with(scene.0, "nodes", json!({"n": held_on("n"), "m": held_on("m")}))).look(|round| {
        let mut found = candidates(round);
        found.tasks.sort_by_key(number);
        found.tasks.iter_mut().zip(tasks).for_each(|(task, listed)| task.price = listed.2);
        let groups = cheapest(round, &found, needs, debt);
        groups.into_iter().map(|group| group.tasks.into_iter().map(number).collect()).collect()
    })
}

fn need(count: u64, size: i64) -> Need {
    Need { size: mb(size), count, pinned: None }
}

fn need_on_m(count: u64, size: i64) -> Need {
    let (size, nodes) = (mb(size), vec![NodeId(1)]);
    let request = RequestView { priority: 0, size, count, nodes, racks: Vec::new(), anywhere: false };
    Need { size, count, pinned: Some(request) }
}

const FOUR_TASKS: [(&str, i64, f64); 4] = [("n", GB, 10.0), ("n", GB, 20.0), ("m", GB, 30.0), ("n", GB, 40.0)];

#[test]
fn without_a_known_request_the_cheapest_tasks_are_picked_until_the_debt_is_covered() {
    assert_eq!(groups(&FOUR_TASKS, &mut [], 2 * GB), [[0], [1]]);
    assert_eq!(groups(&FOUR_TASKS, &mut [], 2 * GB + 1), [[0], [1], [2]]);
}

#[test]
fn once_every_request_has_room_the_rest_of_the_debt_is_paid_anywhere() {
    assert_eq!(groups(&FOUR_TASKS, &mut [need_on_m(1, GB)], 3 * GB), [[2], [0], [1]]);
    assert_eq!(groups(&FOUR_TASKS, &mut [need(1, 2 * GB)], 3 * GB), [vec![0, 1], vec![2]]);
}

#[test]
fn nothing_is_picked_elsewhere_for_a_pinned_request_unless_another_request_could_use_it() {
    assert_eq!(groups(&FOUR_TASKS, &mut [need_on_m(3, GB)], 3 * GB), [[2]]);
    assert_eq!(groups(&FOUR_TASKS, &mut [need_on_m(3, GB), need(1, 4 * GB)], 3 * GB), [[2], [0], [1]]);
}

#[test]
fn a_task_adds_to_the_cost_of_its_node_by_its_size() {
    // The 2 GB cost 6 + 11 on n, and 2 x 9 on m.
    let tasks = [("n", GB, 6.0), ("m", 2 * GB, 9.0), ("n", GB, 11.0)];
    assert_eq!(groups(&tasks, &mut [need(1, 2 * GB)], 2 * GB), [[0, 2]]);
}

#[test]
fn a_large_task_is_worth_its_price_only_if_enough_requests_can_use_its_space() {
    // The large task costs 4 x 10, which is 10 each for four requests and 13.3 each for three.
    let tasks = [("n", 4 * GB, 10.0), ("m", GB, 12.0), ("m", GB, 12.0), ("m", GB, 12.0)];
    assert_eq!(groups(&tasks, &mut [need(4, GB)], 4 * GB), [[0]]);
    assert_eq!(groups(&tasks, &mut [need(3, GB)], 3 * GB), [[1], [2], [3]]);
}

#[test]
fn of_two_nodes_at_one_price_the_one_with_the_earlier_task_goes_first() {
    let size = 1536;
    let (large, small) = (("n", 7 * size, 13.0), ("m", size, 13.0));
    for tasks in [[large, small], [small, large]] {
        assert_eq!(groups(&tasks, &mut [need(8, size)], 8 * size), [[0], [1]], "{tasks:?}");
    }
}

#[test]
fn room_serves_no_more_containers_than_wait_or_fit_or_the_debt_covers() {
    let unserved = |count, debt_gb: i64| {
        let mut needs = [need(count, GB)];
        groups(&[("n", 4 * GB, 10.0)], &mut needs, debt_gb * GB);
        needs[0].count
    };
    assert_eq!([unserved(2, 8), unserved(7, 8), unserved(7, 2)], [0, 7 - 4, 7 - 2]);
}
