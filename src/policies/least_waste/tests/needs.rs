//! The requests for which a round makes room.

use super::{GB, Scene, app, mb, task, task_on, with};
use crate::model::ids::RackId;
use crate::policies::least_waste::needs::{self, Need};
use crate::policy::{NodeView, RequestView};
use serde_json::{Value, json};

/// Each request is a count and a size.
fn requests(list: &[(u64, i64)]) -> Value {
    list.iter().map(|(count, size)| json!({"count": count, "size": size})).collect()
}

fn needs_in(scene: &Scene) -> Vec<(u64, i64)> {
    scene.look(needs::of).iter().map(|need| (need.count, need.size.memory_mb())).collect()
}

/// The queue that asks is owed 8 GB.
fn asking(list: &[(u64, i64)]) -> Scene {
    Scene::of_tasks(vec![task(5)]).set("/queues/2/apps/0/requests", requests(list))
}

#[test]
fn requests_count_in_their_order_until_they_cover_what_their_queue_is_owed() {
    assert_eq!(needs_in(&asking(&[(3, GB), (9, 2 * GB), (1, 512)])), [(3, GB), (3, 2 * GB)]);
    assert_eq!(needs_in(&asking(&[(2, GB), (3, 2 * GB), (1, 512)])), [(2, GB), (3, 2 * GB)]);
}

#[test]
fn a_queue_is_owed_its_ideal_share_less_what_it_holds() {
    let holding_three = asking(&[(20, GB)]).set("/queues/1/used", json!(13 * GB)).set("/queues/2/used", json!(3 * GB));
    assert_eq!(needs_in(&holding_three), [(5, GB)]);
}

#[test]
fn a_queue_that_has_its_ideal_share_needs_nothing_however_much_it_asks_for() {
    let mut scene = asking(&[(8, GB)]).set("/queues/1/used", json!(12 * GB)).set("/queues/1/guaranteed", json!(4 * GB));
    let apps = [with(app(5, Vec::new()), "requests", requests(&[(6, 512)]))];
    let full = json!({"path": "root.c", "guaranteed": 4 * GB, "max": 4 * GB, "used": 4 * GB, "pending": 3 * GB});
    scene.0["queues"].as_array_mut().unwrap().push(with(full, "apps", json!(apps)));
    assert_eq!(needs_in(&scene), [(8, GB)]);
}

#[test]
fn requests_that_a_limit_holds_back_are_no_need_even_in_a_queue_below_its_ideal_share() {
    // Nothing is pending in `c`. The dominant calculator offers it memory in place of the vcores that it borrows.
    let asking = |id, size| [with(app(id, Vec::new()), "requests", json!([{"count": 1, "size": size}]))];
    let (all, wanted) = ([16 * GB, 16], [2 * GB, 2]);
    let queues = json!([
        {"path": "root", "guaranteed": all, "used": all},
        {"path": "root.a", "guaranteed": [4 * GB, 4], "used": [15 * GB, 4]},
        {"path": "root.b", "guaranteed": [8 * GB, 8], "used": 0, "pending": wanted, "apps": asking(2, wanted)},
        {"path": "root.c", "guaranteed": [4 * GB, 4], "used": [GB, 12], "apps": asking(3, [GB, 1])},
    ]);
    let mut scene = Scene::of_tasks(Vec::new()).set("/cluster_total", json!(all)).set("/queues", queues);
    scene.0["settings"]["calculator"] = json!("dominant");
    assert!(scene.look(|round| round.queues()[3].ideal.memory_mb() > GB));
    assert_eq!(needs_in(&scene), [(1, 2 * GB)]);
}

#[test]
fn requests_of_one_size_make_one_need() {
    assert_eq!(needs_in(&asking(&[(3, GB), (1, 512), (2, GB)])), [(5, GB), (1, 512)]);
}

#[test]
fn a_request_for_nothing_is_passed_over() {
    assert_eq!(needs_in(&asking(&[(3, 0), (0, 512), (2, GB)])), [(2, GB)]);
}

#[test]
fn a_round_looks_at_eight_sizes_at_most() {
    let sizes: Vec<(u64, i64)> = (1..=10).map(|step| (1, 64 * step)).collect();
    assert_eq!(needs_in(&asking(&sizes)), sizes[..8]);
}

#[test]
fn a_pinned_request_may_run_on_a_node_that_it_names_or_in_a_rack_that_it_names() {
    let nodes = Scene::of_tasks(vec![task_on("n", GB, 5), task_on("m", GB, 5)]).look(|round| round.nodes());
    let (nodes, racks) = ([nodes[0], nodes[1], NodeView { rack: RackId(7), ..nodes[1] }], vec![RackId(7)]);
    let request = RequestView { priority: 0, size: mb(GB), count: 1, nodes: vec![nodes[0].id], racks, anywhere: false };
    let need = Need { size: mb(GB), count: 1, pinned: Some(request) };
    assert_eq!(nodes.map(|node| need.may_run_on(&node)), [true, false, true]);
}
