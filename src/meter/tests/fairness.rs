use super::assert_close;
use super::script::{Script, cluster, entitlements, gb, reclaim_half};
use crate::meter::Table;
use crate::model::fact::Fact;
use crate::model::protocol::Decision;
use crate::model::resource::Resource;
use crate::model::settings::CalculatorKind;

#[test]
fn deviation_is_the_part_of_entitled_time_not_delivered() {
    let summary = reclaim_half(|_| {}).report().summary;
    // b misses 50 GB for 17 s, out of 100 GB for 200 s in all, and out of its own 50 GB for 100 s.
    assert_eq!(summary.cluster.fairness_deviation, Some(0.0425));
    assert_eq!(summary.queues["root.b"].figures.fairness_deviation, Some(0.17));
    assert_eq!(summary.queues["root.a"].figures.fairness_deviation, Some(0.0));
    assert_close(summary.cluster.guarantee_shortfall, 850.0 / 15000.0);
}

#[test]
fn idle_capacity_shared_unevenly_is_a_deviation_but_no_shortfall() {
    let mut script = Script::new(cluster(100, &[("a", 30.0), ("b", 30.0), ("c", 40.0)]));
    for (queue, held) in [("a", 30), ("b", 70)] {
        let app = script.start(queue, "ann", 200, gb(1));
        script.run(app, held, gb(1));
    }
    let summary = script.at(60).report().summary;
    assert_eq!((summary.cluster.guarantee_shortfall, summary.cluster.fairness_deviation), (Some(0.0), Some(0.2)));
    assert_eq!(summary.queues["root.c"].figures.fairness_deviation, None);
}

#[test]
fn dominant_resource_fairness_matches_the_example_of_its_paper() {
    let mut setup = cluster(18, &[("a", 50.0), ("b", 50.0)]);
    setup.scheduler.calculator = CalculatorKind::Dominant;
    setup.nodes[0].capacity = Resource::new(18 * 1024, 9);
    setup.resource_names.push("gpu".into());
    let (a_size, b_size) = (Resource::new(4096, 1), Resource::new(1024, 3));
    let mut script = Script::new(setup);
    let (a, b) = (script.start("a", "ann", 100, a_size), script.start("b", "bob", 100, b_size));
    script.run(a, 3, a_size);
    script.run(b, 1, b_size);
    script.at(10).run(b, 1, b_size);
    let summary = script.at(20).report().summary;
    // Three tasks of 4 GB and two of 1 GB. For half of the time b had one of its two thirds.
    assert_eq!(summary.queues["root.a"].figures.entitled_gb_s, 12.0 * 20.0);
    assert_eq!(summary.queues["root.b"].figures.entitled_gb_s, 2.0 * 20.0);
    assert_eq!(summary.queues["root.a"].figures.fairness_deviation, Some(0.0));
    assert_eq!(summary.cluster.fairness_deviation, Some(0.125));
}

#[test]
fn spare_capacity_goes_to_siblings_before_cousins() {
    let tree = [("a", 60.0), ("a.x", 50.0), ("a.y", 50.0), ("b", 40.0)];
    assert_eq!(entitlements(cluster(100, &tree), &[("a.x", 500), ("a.y", 10), ("b", 500)]), [50.0, 10.0, 40.0]);
}

#[test]
fn queues_without_a_guarantee_share_what_is_left_equally() {
    let tree = [("a", 100.0), ("y", 0.0), ("z", 0.0)];
    assert_eq!(entitlements(cluster(100, &tree), &[("a", 60), ("y", 90), ("z", 30)]), [60.0, 20.0, 20.0]);
    assert_eq!(entitlements(cluster(100, &tree), &[("a", 160), ("y", 90)]), [100.0, 0.0, 0.0]);
}

#[test]
fn a_tiny_guarantee_is_not_rounded_away() {
    let entitled = entitlements(cluster(10, &[("a", 99.0), ("b", 1.0)]), &[("a", 50), ("b", 50)]);
    assert_eq!(entitled[1], 102.0 / 1024.0);
}

#[test]
fn maximums_and_user_limits_cap_demand() {
    let mut setup = cluster(100, &[("a", 20.0), ("a.x", 100.0), ("b", 10.0), ("c", 70.0)]);
    setup.queues[1].shares[0].maximum_capacity = crate::model::queue::Amount::Percent(30.0);
    setup.queues[3].user_limit_factor = Some(1.5);
    assert_eq!(entitlements(setup, &[("a.x", 90), ("b", 90), ("b", 90)]), [30.0, 15.0, 0.0]);
}

#[test]
fn an_application_demands_nothing_then_its_am_then_its_tasks() {
    let mut script = Script::new(cluster(100, &[("a", 100.0)]));
    let app = script.submit("a", "ann", |spec| spec.master.container = Some(gb(2)));
    script.tell(Fact::Ready { app, request: 0, request_id: 1, size: gb(1), partition: None, change: 8 });
    script.tell(Fact::Ready { app, request: 0, request_id: 1, size: gb(101), partition: None, change: 1 });
    script.at(10).decide(Decision::Activated { app });
    script.at(20).allocate(app, gb(2), true);
    script.at(30).tell(Fact::AmRegistered(app));
    script.at(40).allocate(app, gb(1), false);
    let rows = script.at(50).rows();
    let demands: Vec<&str> = rows.of(Table::Queues).iter().map(|row| row.split(',').nth(3).unwrap()).collect();
    assert_eq!(demands, ["0", "2048", "2048", "10240", "10240", "10240"]);
}

#[test]
fn user_balance_tells_the_policies_of_yarn_2069_apart() {
    let wanted = [16, 16, 16, 24, 4];
    for (left, stddev, deviation) in [
        ([8, 8, 8, 24, 4], 6.974238, 3.0 / 13.0),
        ([8, 16, 16, 8, 4], 4.8, 2.0 / 13.0),
        ([12, 12, 12, 12, 4], 3.2, 0.0),
    ] {
        let mut script = Script::new(cluster(100, &[("a", 100.0)]));
        for (user, (wanted, left)) in ["v", "w", "x", "y", "z"].into_iter().zip(wanted.into_iter().zip(left)) {
            let app = script.start("a", user, wanted, gb(1));
            script.run(app, left, gb(1));
        }
        let figures = script.at(10).report().summary.cluster;
        assert_close(figures.user_stddev_gb, stddev);
        assert_close(figures.user_deviation, deviation);
    }
}

#[test]
fn a_queue_without_a_guarantee_has_no_ceiling_for_its_users() {
    let mut setup = cluster(100, &[("a", 100.0), ("z", 0.0)]);
    setup.queues[2].user_limit_factor = Some(1.0);
    assert_eq!(entitlements(setup, &[("z", 37)]), [0.0, 37.0]);
}

#[test]
fn what_a_leaf_stops_wanting_goes_to_its_cousin() {
    let mut script = Script::new(cluster(100, &[("p", 50.0), ("p.x", 100.0), ("q", 50.0)]));
    let app = script.start("p.x", "ann", 30, gb(1));
    script.start("q", "bob", 100, gb(1));
    assert_eq!(script.entitlement("q"), 100.0 - 30.0);
    script.change_ready(app, gb(1), -19);
    assert_eq!(script.entitlement("q"), 100.0 - 11.0);
}

#[test]
fn a_queue_is_entitled_to_all_that_it_wants_once_there_is_enough() {
    let mut script = Script::new(cluster(100, &[("a", 50.0), ("b", 50.0)]));
    let (a, b) = (script.start("a", "ann", 70, gb(1)), script.start("b", "bob", 60, gb(1)));
    script.at(1).change_ready(a, gb(1), 13);
    assert_eq!(script.entitlement("a"), 50.0);
    script.change_ready(b, gb(1), -50);
    assert_eq!(script.entitlement("a"), 70.0 + 13.0);
}

#[test]
fn a_new_mix_of_resources_in_an_unmet_demand_changes_the_entitlements() {
    let mut setup = cluster(100, &[("a", 50.0), ("b", 50.0)]);
    setup.scheduler.calculator = CalculatorKind::Dominant;
    let mut script = Script::new(setup);
    let app = script.start("a", "ann", 60, Resource::new(1024, 0));
    script.start("b", "bob", 100, Resource::new(1024, 0));
    assert_eq!(script.entitlement("b"), 50.0);
    // Queue a now wants 64% of the memory and 96% of the vcores, so a dominant share of 60% brings it 40 GB.
    script.change_ready(app, Resource::new(1024, 240), 4);
    assert_eq!(script.entitlement("b"), 60.0);
}

#[test]
fn new_user_weights_set_each_users_part_to_the_mb() {
    let mut script = Script::new(cluster(100, &[("a", 100.0)]));
    script.start("a", "ann", 5, gb(1));
    let app = script.start("a", "bob", 5, gb(1));
    script.run(app, 1, gb(1));
    let mut queues = script.setup.queues.clone();
    queues[1].user_weights.insert("ann".into(), 100.0);
    script.at(5).tell(Fact::QueuesChanged(queues.into()));
    let rows = script.at(9).rows();
    // The 1024 MB in use go 100 to 1, which is 1013.9 and 10.1.
    assert!(rows.column(Table::Users, "entitled_mb").ends_with(&["1014", "10"]), "{:?}", rows.of(Table::Users));
}

#[test]
fn a_user_of_next_to_no_weight_is_due_next_to_nothing() {
    let mut setup = cluster(100, &[("a", 100.0)]);
    setup.queues[1].user_weights.insert("bob".into(), 1e-20);
    let mut script = Script::new(setup);
    for (user, held) in [("ann", 1), ("bob", 3)] {
        let app = script.start("a", user, 9, gb(1));
        script.run(app, held, gb(1));
    }
    assert_close(script.at(10).report().summary.cluster.user_deviation, 3.0 / 4.0);
}
