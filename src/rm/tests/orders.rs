//! Drains, shrinks and point decisions, message by message.

use super::driver::{APP, Driver, ask};
use crate::model::engine::Engine;
use crate::model::ids::{ContainerId, NodeId};
use crate::model::protocol::{Answer, Ask, Decision, Extension, Location, Message, PreemptionMessage};
use crate::model::resource::Resource;
use crate::model::script::Notice;

fn warned(answer: Answer) -> Vec<u64> {
    answer.pick(|it| if let Decision::Warned { container, .. } = it { Some(container.0) } else { None })
}

fn killed(answer: Answer) -> Vec<u64> {
    answer.pick(|it| if let Decision::Killed { container, .. } = it { Some(container.0) } else { None })
}

fn has_left(answer: Answer) -> bool {
    answer.decisions.contains(&Decision::Decommissioned { node: NodeId(0) })
}

fn decommission(driver: &mut Driver) -> Answer {
    driver.send(Message::Decommission { nodes: vec![NodeId(0)], timeout: None })
}

fn drain(driver: &mut Driver, deadline: u64) -> Answer {
    let (place, notice) = (Location::Node(NodeId(0)), Notice::Containers);
    driver.extend(Extension::Drain { nodes: vec![NodeId(0)], place, deadline: Some(deadline), notice })
}

fn shrink_to_nothing(driver: &mut Driver, deadline: u64) -> Answer {
    driver.extend(Extension::Shrink { app: APP, memory_mb: 0, deadline, notice: Notice::Request })
}

fn with_one_task() -> Driver {
    let mut driver = Driver::new("nodes = [{ count = 2, memory = '4G' }]");
    driver.obtain(0, ask(1, 1, 2));
    driver
}

#[test]
fn only_an_announced_drain_waits_for_a_task_that_the_node_has_yet_to_report() {
    assert!(has_left(decommission(&mut with_one_task())));
    assert!(!has_left(drain(&mut with_one_task(), 60_000)));
}

#[test]
fn since_hadoop_3_4_a_decommission_waits_for_an_am_that_the_node_has_yet_to_report() {
    for (release, leaves) in [("3.3", true), ("3.4", false)] {
        let apps = "apps = [{ kind = 'service', stages = [{}] }]";
        let mut driver = Driver::new(&format!("hadoop = '{release}'\nnodes = [{{ count = 2 }}]\n{apps}"));
        assert_eq!(driver.beat(0).granted(), [0]);
        assert_eq!(has_left(decommission(&mut driver)), leaves, "{release}");
    }
}

#[test]
fn a_node_that_shrinks_to_what_it_holds_loses_its_reservation() {
    let mut driver = with_one_task();
    driver.ask(1, &[ask(2, 1, 3)]);
    let beat = Message::NodeHeartbeat { node: NodeId(0), started: vec![ContainerId(1)], exited: Vec::new() };
    assert_eq!(driver.send(beat).reserved(), [0]);
    assert_eq!(decommission(&mut driver).decisions, [Decision::Unreserved { node: NodeId(0) }]);
}

#[test]
fn a_shrink_spares_a_container_that_has_no_memory() {
    let mut driver = Driver::new("nodes = [{}]\nscheduler = { allow_zero = true, calculator = 'dominant' }");
    driver.obtain(0, ask(1, 1, 2));
    driver.obtain(0, Ask { size: Resource::new(0, 1), ..ask(2, 1, 0) });
    assert_eq!(warned(shrink_to_nothing(&mut driver, 60_000)), [1]);
}

#[test]
fn under_two_orders_a_container_is_named_if_either_names_it_and_has_the_earlier_deadline() {
    let mut driver = with_one_task();
    drain(&mut driver, 70_000);
    shrink_to_nothing(&mut driver, 40_000);
    let told = PreemptionMessage { strict: vec![ContainerId(1)], deadline: Some(40_000), ..Default::default() };
    assert_eq!(driver.ask(1, &[]).reply.preemption, Some(told));
}

#[test]
fn an_am_never_hears_of_a_drain_that_was_called_off_between_its_heartbeats() {
    let mut driver = with_one_task();
    drain(&mut driver, 70_000);
    driver.send(Message::Recommission { node: NodeId(0) });
    assert_eq!(driver.ask(1, &[]).reply.preemption, None);
}

fn report_io(driver: &mut Driver, rates: [u64; 4]) {
    driver.extend(Extension::IoReport { node: NodeId(0), rates: (1..).map(ContainerId).zip(rates).collect() });
}

/// Four containers want 150 MB a second of node 0's 100. Node 1 is empty, and has this bandwidth in MB.
fn overloaded(spare: u64, settings: &str) -> Driver {
    let mut driver = Driver::new(&format!(
        "nodes = [{{ io_bandwidth = '100M' }}, {{ io_bandwidth = '{spare}M' }}]
        preemption = {{ relieve_io = true, move_to_data = true }}\n{settings}"
    ));
    driver.obtain(0, ask(1, 4, 1));
    report_io(&mut driver, [30, 45, 40, 35].map(|rate| rate << 20));
    driver
}

fn round(driver: &mut Driver, now: u64) -> Answer {
    driver.at(now).send(Message::Monitor)
}

#[test]
fn the_heaviest_containers_are_warned_as_far_as_another_node_has_the_bandwidth_for_them_all() {
    for (spare, containers) in [(45 + 40, &[2, 3][..]), (45 + 39, &[2, 4]), (45 + 29, &[2]), (44, &[3]), (29, &[])] {
        assert_eq!(warned(round(&mut overloaded(spare, ""), 3000)), containers, "{spare}");
    }
}

#[test]
fn a_queue_that_is_exempt_from_preemption_is_not_relieved() {
    assert!(round(&mut overloaded(200, "queues.default.disable_preemption = true"), 3000).decisions.is_empty());
}

#[test]
fn a_container_warned_for_its_io_dies_at_its_deadline_if_its_node_is_still_overloaded() {
    // With the first container at 25 MB, the node is exactly full once the second has gone.
    for (first, victims) in [(30, &[2, 3][..]), (25, &[2])] {
        let mut driver = overloaded(200, "");
        round(&mut driver, 3000);
        report_io(&mut driver, [first, 45, 40, 35].map(|rate| rate << 20));
        assert!(round(&mut driver, 17_999).decisions.is_empty());
        assert_eq!(killed(round(&mut driver, 3000 + 15_000)), victims);
    }
}

#[test]
fn a_relieved_node_takes_nothing_until_the_cool_off_after_the_kills_is_over() {
    let mut driver = overloaded(200, "");
    (1..=6).for_each(|number| drop(round(&mut driver, number * 3000)));
    driver.ask(1, &[ask(2, 1, 1)]);
    let granted = [47_999, 18_000 + 30_000].map(|now| {
        round(&mut driver, now);
        driver.beat(0).granted().len()
    });
    assert_eq!(granted, [0, 1]);
}

#[test]
fn a_node_that_is_exactly_at_its_bandwidth_lets_the_monitor_sleep() {
    let mut driver = overloaded(200, "");
    report_io(&mut driver, [10, 20, 30, 40].map(|rate| rate << 20));
    assert!(round(&mut driver, 3000).decisions.is_empty());
    assert!(!driver.rm.hints().unwrap().monitor_matters);
}

#[test]
fn a_container_far_from_its_data_is_warned_once_and_moved_from_a_node_with_io_to_spare() {
    let mut driver = overloaded(200, "");
    report_io(&mut driver, [1; 4]);
    driver.extend(Extension::FarFromData { container: ContainerId(3), nodes: vec![NodeId(1)] });
    assert_eq!(warned(round(&mut driver, 3000)), [3]);
    assert!(round(&mut driver, 6000).decisions.is_empty());
    assert_eq!(killed(round(&mut driver, 3000 + 15_000)), [3]);
}
