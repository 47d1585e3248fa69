//! The thread that offers nodes without their heartbeats.

use super::driver::{Driver, ask};
use crate::model::engine::Engine;
use crate::model::ids::{NodeId, RackId};
use crate::model::protocol::{Ask, Location, Message};
use std::collections::BTreeSet;

const THREE_NODES: &str = "nodes = [{ count = 3, memory = '4G' }]\nscheduler.schedule_asynchronously = true\n";

/// Containers 1 to 3 and 4 to 6 leave each node with 2 GB, so a request for 3 GB reserves node 0, at 0 ms.
fn with_a_reservation(scenario: &str) -> (Driver, Vec<u64>) {
    let mut driver = Driver::bare(scenario);
    driver.submissions[0].names_no_places = true;
    driver.join(0..3);
    driver.submit(1);
    for _ in 0..2 {
        assert_eq!(driver.ask(1, &[ask(1, 3, 1)]).granted(), [0, 1, 2]);
    }
    let answer = driver.ask(1, &[ask(2, 1, 3)]);
    assert_eq!(answer.reserved(), [0]);
    (driver, answer.timers)
}

#[test]
fn passes_begin_at_scattered_nodes() {
    let first_at = |now| Driver::new(THREE_NODES).at(now).ask(1, &[ask(1, 1, 1)]).granted()[0];
    assert_eq!((0..4).map(first_at).collect::<BTreeSet<u32>>(), [0, 1, 2].into());
}

#[test]
fn a_pass_goes_on_past_a_node_that_is_too_full_to_one_with_just_enough_room() {
    let answer = with_a_reservation(THREE_NODES).0.release(3);
    assert_eq!((answer.granted(), answer.unreserved()), (vec![2], vec![0]));
}

#[test]
fn a_second_reservation_is_earned_after_whole_intervals_of_the_thread() {
    // A retry of 3 GB is worth 1 - 3/8 of a reservation, so two passes of 5 ms earn one.
    let (mut driver, timers) = with_a_reservation(THREE_NODES);
    assert_eq!(timers, [2 * 5]);
    assert_eq!(driver.at(9).send(Message::Timer).reserved().len(), 0);
    assert_eq!(driver.at(10).send(Message::Timer).reserved().len(), 1);
}

#[test]
fn a_container_on_another_node_can_rule_out_a_reservation() {
    // The low maximum allocation keeps the few retries here from earning a second reservation.
    let apps = "scheduler.maximum_allocation = { memory = '4G', vcores = 4 }
        scheduler.maximum_am_resource_percent = 0.5
        [[apps]]\nam = 'unmanaged'\nkind = 'service'
        stages = [{}, { constraints = [{ tag = 'noisy', scope = 'rack', max = 0 }] }]
        [[apps]]\nam = 'unmanaged'\nkind = 'service'\nstages = [{ tags = 'noisy' }]";
    let (mut driver, _) = with_a_reservation(&[THREE_NODES, apps].concat());
    driver.submit(2);
    let answer = driver.ask(2, &[ask(1, 1, 1)]);
    assert_eq!((answer.granted(), answer.unreserved()), (vec![1], vec![0]));
}

#[test]
fn passes_end_although_a_proposal_keeps_failing_its_last_check() {
    let mut driver = Driver::new(
        "hadoop = '3.3'\nnodes = [{ count = 2, memory = '8G', vcores = 8 }]
        queues = { default = { capacity = 50, maximum_capacity = 50 }, other = { capacity = 50 } }
        [scheduler]
        schedule_asynchronously = true\ncalculator = 'dominant'\nreservations_continue_look_all_nodes = false",
    );
    driver.ask(1, &[ask(1, 2, 3)]);
    // Hadoop 3.3 takes the 6 vcores that the queue has left for room, and only then finds that 9 GB are over 8 GB.
    let asks = [Location::Node(NodeId(0)), Location::Rack(RackId(0)), Location::Any];
    let before = driver.rm.work().offers;
    assert!(driver.ask(1, &asks.map(|location| Ask { location, ..ask(2, 1, 3) })).decisions.is_empty());
    // Three delays of a pass more than there are nodes, with two offers in each pass.
    let offers = driver.rm.work().offers - before;
    assert!(offers <= 3 * (2 + 1) * 2, "{offers}");
}
