//! Guarantees and entitlements under each way of configuring them. Every cluster here has 100 GB.

use super::assert_close;
use super::script::{Script, cluster, entitlements, gb};
use crate::meter::Table;
use crate::meter::share::Scale;
use crate::meter::terms::TermsByQueue;
use crate::model::fact::{AppState, Fact};
use crate::model::fair::{MaxResources, SchedulingPolicy};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::protocol::Decision;
use crate::model::queue::{Amount, AutoCreate};
use crate::model::resource::Resource;
use crate::model::selectors::IntraQueue;
use crate::model::settings::{CalculatorKind, SchedulerKind, Setup};

fn with_capacities(queues: &[(&str, Amount)]) -> Setup {
    let mut setup = cluster(100, &queues.iter().map(|queue| (queue.0, 0.0)).collect::<Vec<_>>());
    for (settings, queue) in setup.queues[1..].iter_mut().zip(queues) {
        settings.shares[0].capacity = queue.1;
    }
    setup
}

/// Queues with a weight and a minimum in GB.
fn fair(queues: &[(&str, f64, i64)]) -> Setup {
    let mut setup = cluster(100, &queues.iter().map(|queue| (queue.0, 0.0)).collect::<Vec<_>>());
    (setup.scheduler.kind, setup.scheduler.calculator) = (SchedulerKind::Fair, CalculatorKind::Dominant);
    for (settings, &(_, weight, minimum)) in setup.queues[1..].iter_mut().zip(queues) {
        (settings.fair.weight, settings.fair.min_resources) = (weight, Resource::new(minimum * 1024, 0));
        settings.user_limit_factor = Some(1.0);
    }
    setup
}

fn guarantees(script: &mut Script) -> Vec<f64> {
    script.report().summary.queues.values().filter(|queue| queue.leaf).map(|queue| queue.guarantee_gb).collect()
}

#[test]
fn weights_divide_the_parent_and_an_idle_queue_gives_its_part_to_the_others() {
    let setup = with_capacities(&[("a", Amount::Weight(1.0)), ("b", Amount::Weight(3.0)), ("c", Amount::Weight(6.0))]);
    assert_eq!(guarantees(&mut Script::new(setup.clone())), [10.0, 30.0, 60.0]);
    assert_eq!(entitlements(setup, &[("a", 90), ("b", 90)]), [25.0, 75.0, 0.0]);
}

#[test]
fn absolute_capacities_shrink_alike_in_a_cluster_that_is_too_small() {
    let absolute = |a, b| with_capacities(&[("a", Amount::Absolute(gb(a))), ("b", Amount::Absolute(gb(b)))]);
    assert_eq!(guarantees(&mut Script::new(absolute(10, 40))), [10.0, 40.0]);
    assert_eq!(guarantees(&mut Script::new(absolute(50, 150))), [25.0, 75.0]);
    // The 50 GB that nobody was promised go 1 to 4 as well, unless a maximum is in the way.
    let mut setup = absolute(10, 40);
    assert_eq!(entitlements(setup.clone(), &[("a", 90), ("b", 90)]), [20.0, 80.0]);
    setup.queues[2].shares[0].maximum_capacity = Amount::Absolute(Resource::new(55 * 1024, 0));
    assert_eq!(entitlements(setup, &[("a", 90), ("b", 90)]), [45.0, 55.0]);
}

#[test]
fn absolute_capacities_shrink_to_what_their_parent_has() {
    let absolute = |gigabytes| Amount::Absolute(gb(gigabytes));
    let half = [("p", Amount::Percent(50.0)), ("p.x", absolute(30)), ("p.y", absolute(70))];
    assert_eq!(guarantees(&mut Script::new(with_capacities(&half))), [15.0, 35.0]);
    let nothing = [("p", Amount::Percent(0.0)), ("p.q", absolute(0)), ("p.q.x", absolute(10))];
    assert_eq!(guarantees(&mut Script::new(with_capacities(&nothing))), [0.0]);
}

#[test]
fn a_resource_that_the_cluster_lacks_is_no_part_of_a_dominant_share() {
    let fifth = Amount::Absolute(Resource::new(20 * 1024, 200));
    let setup = with_capacities(&[("a", fifth), ("b", Amount::Percent(50.0))]);
    let scale = Scale { cluster: setup.nodes[0].capacity, dimensions: 3 };
    // Half of the 80% that are left of both memory and vcores.
    assert_eq!(TermsByQueue::new(setup.into(), PartitionId::UNLABELLED, scale).of(QueueId(2)).guarantee, 40 * 1024);
}

#[test]
fn mixed_capacities_go_absolute_first_then_percent_then_weight() {
    let (a, b, weight) = (Amount::Absolute(gb(20)), Amount::Percent(25.0), Amount::Weight);
    let setup = with_capacities(&[("a", a), ("b", b), ("c", weight(1.0)), ("d", weight(2.0))]);
    // 25% of the 80 GB that are left, and the last 60 GB in thirds.
    assert_eq!(guarantees(&mut Script::new(setup)), [20.0, 20.0, 20.0, 40.0]);
}

#[test]
fn a_dynamic_queue_has_no_weight_until_it_is_created() {
    let mut setup = with_capacities(&[("a", Amount::Weight(1.0)), ("bob", Amount::Weight(1.0))]);
    setup.queues[2].is_dynamic = true;
    let mut script = Script::new(setup);
    let app = script.start("a", "ann", 100, gb(1));
    script.run(app, 60, gb(1));
    assert_eq!(guarantees(&mut script), [100.0, 0.0]);
    script.at(30).start("bob", "bob", 0, gb(1));
    assert_eq!(guarantees(script.at(50)), [50.0, 50.0]);
    // 60 GB are short of the guarantee for 30 s, and above it from then on.
    assert_eq!(script.report().summary.cluster.reclaim_max_s, 30.0);
}

#[test]
fn a_new_dynamic_queue_takes_from_its_siblings_children_too() {
    let weight = Amount::Weight;
    let mut setup = with_capacities(&[("p", weight(1.0)), ("p.x", weight(1.0)), ("bob", weight(3.0))]);
    setup.queues[3].is_dynamic = true;
    let mut script = Script::new(setup);
    script.start("p.x", "ann", 1, gb(1));
    script.at(30).start("bob", "bob", 1, gb(1));
    assert_eq!(guarantees(script.at(50)), [25.0, 75.0]);
}

#[test]
fn a_managed_parents_leaves_may_pass_it_by_a_hundredth_of_a_percent() {
    let mut setup = cluster(100, &[("u", 100.0), ("u.x", 100.0), ("u.y", 0.02), ("u.z", 0.01)]);
    setup.queues[1].auto_create = AutoCreate::Managed { fail_on_exceeding_parent_capacity: false };
    assert_eq!(guarantees(&mut Script::new(setup)), [100.0, 0.0, 10.0 / 1024.0]);
}

#[test]
fn a_managed_parent_guarantees_its_template_to_the_first_comers() {
    let mut setup = cluster(100, &[("u", 100.0), ("u.x", 40.0), ("u.y", 40.0), ("u.z", 40.0)]);
    setup.queues[1].auto_create = AutoCreate::Managed { fail_on_exceeding_parent_capacity: false };
    for queue in &mut setup.queues[2..] {
        queue.is_dynamic = true;
    }
    assert_eq!(entitlements(setup.clone(), &[("u.z", 45), ("u.y", 45), ("u.x", 45)]), [10.0, 45.0, 45.0]);
    let mut script = Script::new(setup);
    for queue in ["u.z", "u.x", "u.y"] {
        script.start(queue, "ann", 1, gb(1));
    }
    assert_eq!(guarantees(&mut script), [40.0, 0.0, 40.0]);
}

#[test]
fn user_weights_set_each_users_part_and_limit() {
    let mut setup = cluster(100, &[("a", 20.0), ("b", 80.0)]);
    setup.queues[1].user_weights.insert("ann".into(), 2.0);
    let deviation = |held: [usize; 2]| {
        let mut script = Script::new(setup.clone());
        for (user, held) in ["ann", "bob"].into_iter().zip(held) {
            let app = script.start("a", user, 100, gb(1));
            script.run(app, held, gb(1));
        }
        script.at(10).report().summary.cluster.user_deviation
    };
    // Of 60 GB ann is due 40.
    assert_eq!(deviation([40, 20]), Some(0.0));
    assert_close(deviation([30, 30]), 10.0 / 60.0);
    // Twice 1.5 times the guarantee of 20 GB.
    setup.queues[1].user_limit_factor = Some(1.5);
    assert_eq!(entitlements(setup, &[("a", 90)]), [60.0, 0.0]);
}

#[test]
fn fair_weights_count_once_the_minimum_shares_are_met() {
    let setup = fair(&[("a", 1.0, 40), ("b", 1.0, 0), ("c", 3.0, 0)]);
    // By weight alone a would have 20 GB. The 60 GB beside its minimum go 1 to 3.
    assert_eq!(guarantees(&mut Script::new(setup.clone())), [40.0, 15.0, 45.0]);
    assert_eq!(entitlements(setup.clone(), &[("a", 99), ("b", 99), ("c", 99)]), [40.0, 15.0, 45.0]);
    // A minimum holds nothing that is not wanted, and adds nothing to a share that is above it.
    assert_eq!(entitlements(setup.clone(), &[("a", 28), ("b", 99), ("c", 99)]), [28.0, 18.0, 54.0]);
    assert_eq!(entitlements(setup, &[("a", 99), ("b", 99)]), [50.0, 50.0, 0.0]);
}

#[test]
fn fair_minimum_shares_count_when_every_queue_has_one() {
    // By weight alone a would have 20 GB.
    assert_eq!(entitlements(fair(&[("a", 1.0, 35), ("b", 4.0, 10)]), &[("a", 99), ("b", 99)]), [35.0, 65.0]);
}

#[test]
fn fair_queues_with_the_same_settings_each_count_in_full() {
    let steady = |queues| guarantees(&mut Script::new(fair(queues)));
    assert_eq!(steady(&[("a", 1.0, 0), ("b", 1.0, 0), ("c", 3.0, 0)]), [20.0, 20.0, 60.0]);
    assert_eq!(steady(&[("a", 1.0, 30), ("b", 1.0, 30), ("c", 8.0, 0)]), [30.0, 30.0, 40.0]);
}

#[test]
fn fair_minimum_shares_that_do_not_fit_shrink_alike() {
    let setup = fair(&[("a", 1.0, 50), ("b", 9.0, 75), ("c", 9.0, 0)]);
    assert_eq!(entitlements(setup, &[("a", 99), ("b", 99), ("c", 99)]), [40.0, 60.0, 0.0]);
}

#[test]
fn a_fair_maximum_holds_in_each_resource() {
    let mut setup = fair(&[("a", 1.0, 0), ("b", 1.0, 0), ("c", 1.0, 0)]);
    setup.queues[1].fair.max_resources = MaxResources::Percent([10.0; 6]);
    setup.queues[2].fair.max_resources = MaxResources::Amounts([None, Some(20), None, None, None, None]);
    assert_eq!(entitlements(setup.clone(), &[("a", 99), ("b", 100), ("c", 99)]), [10.0, 20.0, 70.0]);
    // With its 20 vcores in use, b is below its 45 GB but cannot be starved.
    let mut script = Script::new(setup);
    let app = script.start("b", "bob", 100, gb(1));
    script.run(app, 20, gb(1));
    assert_eq!(guarantees(&mut script), [10.0, 45.0, 45.0]);
    assert_eq!(script.at(60).report().summary.cluster.reclaim_max_s, 0.0);
}

#[test]
fn the_fair_policy_evens_out_memory_and_drf_dominant_shares() {
    let entitled = |policy| {
        let mut setup = fair(&[("a", 1.0, 0), ("b", 1.0, 0)]);
        setup.queues[0].fair.scheduling_policy = policy;
        let mut script = Script::new(setup);
        script.start("a", "ann", 100, Resource::new(1024, 0));
        script.start("b", "bob", 100, Resource::new(1024, 15));
        script.at(1).report().summary.queues["root.b"].figures.entitled_gb_s
    };
    // Each GB of b comes with 1.5% of the vcores: equal dominant shares are 60 GB against 40 GB.
    assert!((entitled(SchedulingPolicy::Fair) - 50.0).abs() < 0.01);
    assert!((entitled(SchedulingPolicy::Drf) - 40.0).abs() < 0.01);
}

#[test]
fn a_kill_for_the_queues_own_sake_is_neither_excessive_nor_returned() {
    let figures = |intra_queue| {
        let mut setup = cluster(100, &[("a", 50.0), ("b", 50.0)]);
        setup.preemption.selectors.intra_queue = intra_queue;
        let mut script = Script::new(setup);
        let (ann, bob) = (script.start("a", "ann", 5, gb(10)), script.start("a", "bob", 5, gb(10)));
        let held = script.run(ann, 5, gb(10));
        script.start("b", "cy", 5, gb(10));
        script.at(15).preempt(&held[3..]);
        script.at(16).run(bob, 2, gb(10));
        let figures = script.at(20).report().summary.cluster;
        (figures.containers_preempted, figures.over_preemption_gb, figures.returned_kills)
    };
    assert_eq!(figures(Some(IntraQueue::default())), (2, 0.0, 0));
    assert_eq!(figures(None), (2, 20.0, 2));
}

#[test]
fn an_application_counts_in_the_queue_that_took_it() {
    let mut script = Script::new(cluster(100, &[("a", 50.0), ("b", 50.0)]));
    for asked in ["root.a", "default", "b"] {
        let app = script.submit("unknown", "ann", |spec| spec.queue = asked.into());
        script.decide(Decision::Accepted { app, queue: QueueId(2) });
        script.decide(Decision::Activated { app });
        script.tell(Fact::AmRegistered(app));
        script.end(app, AppState::Finished);
    }
    let report = script.at(1).report();
    assert_eq!(report.summary.queues["root.b"].figures.apps_finished, 3);
    assert_eq!(report.notes, ["job1 asked for root.a, but a mapping or placement rule put it in root.b"]);
    assert!(script.rows().of(Table::Apps)[0].starts_with("job1,ann,root.b,"));
}
