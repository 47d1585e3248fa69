//! When the planner makes a plan, and what becomes of it. By default a batch closes after 10 s, waits 30 s for a late
//! AM, and takes 200 ms to solve.

use super::driver::{Driver, ask};
use crate::model::ids::{NodeId, PartitionId, RackId};
use crate::model::protocol::{Answer, Ask, Decision, Location, Message};

/// A service for each of these numbers of replicas.
fn services(settings: &str, replicas: &[u32]) -> Driver {
    let service = |tasks| format!("[[apps]]\nkind = 'service'\nam = 'unmanaged'\nstages = [{{ tasks = {tasks} }}]\n");
    let apps: String = replicas.iter().map(service).collect();
    Driver::new(&format!("scheduler.placement = 'planner'\n{settings}\n{apps}"))
}

fn timer(driver: &mut Driver, now: u64) -> Answer {
    driver.at(now).send(Message::Timer)
}

fn has_plan(answer: Answer) -> bool {
    answer.decisions.iter().any(|it| matches!(it, Decision::Planned { .. }))
}

#[test]
fn a_service_of_more_than_ten_thousand_replicas_is_left_to_the_scheduler() {
    for (replicas, granted) in [(10_000, 0), (10_001, 1)] {
        let mut driver = services("nodes = [{}]", &[replicas]);
        driver.ask(1, &[ask(1, replicas.into(), 1)]);
        assert_eq!(driver.beat(0).granted().len(), granted);
    }
}

#[test]
fn a_batch_waits_for_a_late_am_for_exactly_am_wait() {
    let mut driver = services("nodes = [{}]", &[1]);
    assert_eq!([10_000, 39_999, 40_000].map(|now| has_plan(timer(&mut driver, now))), [false, false, true]);
    // The AM still has not asked when the plan arrives.
    assert_eq!(timer(&mut driver, 40_200).decisions, [Decision::PlanRefused { app: driver.submissions[0].app }]);
}

#[test]
fn a_service_that_comes_as_a_batch_closes_begins_the_next() {
    for (now, timers) in [(9_999, vec![]), (10_000, vec![20_000, 50_000])] {
        assert_eq!(services("nodes = [{}]", &[1, 1]).at(now).submit(2).timers, timers);
    }
}

#[test]
fn a_plan_that_takes_no_time_arrives_without_a_timer() {
    let mut driver = services("nodes = [{}]\nscheduler.planner.solve_time = 0", &[2]);
    driver.ask(1, &[ask(1, 2, 1)]);
    let answer = timer(&mut driver, 10_000);
    assert_eq!((answer.granted(), answer.timers), (vec![0, 0], vec![]));
}

#[test]
fn a_service_that_does_not_fit_goes_to_the_scheduler_after_its_third_plan() {
    let mut driver = services("nodes = [{}]", &[9]);
    driver.ask(1, &[ask(1, 9, 1)]);
    let granted = [1, 2, 3].map(|plan| {
        assert!(has_plan(timer(&mut driver, plan * 10_200 - 200)));
        timer(&mut driver, plan * 10_200);
        driver.beat(0).granted().len()
    });
    assert_eq!(granted, [0, 0, 1]);
}

/// The answer with which the first plan arrives.
fn planned(mut driver: Driver, asks: &[Ask]) -> Answer {
    driver.ask(1, asks);
    timer(&mut driver, 10_000);
    timer(&mut driver, 10_200)
}

#[test]
fn a_plan_keeps_to_the_partition_and_the_rack_that_are_asked_for() {
    let nodes = "nodes = [{ memory = '16G', label = 'x' }, { memory = '8G' }]";
    let unlabelled = Ask { partition: Some(PartitionId::UNLABELLED), ..ask(1, 1, 1) };
    assert_eq!(planned(services(nodes, &[1]), &[unlabelled]).granted(), [1]);

    let pinned =
        [Ask { location: Location::Rack(RackId(1)), ..ask(1, 1, 1) }, Ask { relax_locality: false, ..ask(1, 1, 1) }];
    assert_eq!(planned(services("nodes = [{ count = 2, racks = 2 }]", &[1]), &pinned).granted(), [1]);
}

#[test]
fn a_planned_container_that_is_no_longer_wanted_is_no_refusal() {
    let mut driver = services("nodes = [{}]", &[2]);
    driver.ask(1, &[Ask { location: Location::Node(NodeId(0)), ..ask(1, 2, 1) }, ask(1, 2, 1)]);
    timer(&mut driver, 10_000);
    driver.ask(1, &[ask(1, 1, 1)]);
    let answer = timer(&mut driver, 10_200);
    assert_eq!((answer.granted(), answer.decisions.len()), (vec![0], 1));
}

#[test]
fn a_fair_queues_maximum_cuts_a_plan_short() {
    let settings = "nodes = [{}]\nscheduler.kind = 'fair'\nscheduler.user_as_default_queue = false
        queues.default.max_resources = { memory = '3G', vcores = 8 }";
    assert_eq!(planned(services(settings, &[5]), &[ask(1, 5, 1)]).granted(), [0, 0, 0]);
}
