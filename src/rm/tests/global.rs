//! The node that a request takes or reserves when it may choose among all of them.

use super::driver::{APP, Driver, ask, gb};
use crate::model::ids::{NodeId, RackId};
use crate::model::protocol::{Ask, Extension, Location, Message};
use crate::model::script::Notice;

fn near(node: u32, rack: u32, stage: u32, gigabytes: i64) -> [Ask; 3] {
    let locations = [Location::Node(NodeId(node)), Location::Rack(RackId(rack)), Location::Any];
    locations.map(|location| Ask { location, ..ask(stage, 1, gigabytes) })
}

#[test]
fn a_named_node_goes_before_an_emptier_one_unless_it_breaks_a_soft_constraint() {
    let mut driver = Driver::new(
        "nodes = [{ memory = '8G' }, { memory = '4G' }]\nscheduler.placement = 'global'
        [[apps]]\nam = 'unmanaged'\nkind = 'service'
        stages = [{ tags = 'db', constraints = [{ tag = 'db', scope = 'node', max = 1, weight = 1 }] }]",
    );
    assert_eq!(driver.ask(1, &near(1, 0, 1, 1)).granted(), [1]);
    assert_eq!(driver.ask(1, &near(1, 0, 1, 1)).granted(), [0]);
}

#[test]
fn a_request_whose_rack_has_no_room_takes_the_emptiest_node() {
    let mut driver = Driver::new(
        "nodes = [{ memory = '4G' }, { memory = '8G' }, { memory = '6G' }]\nscheduler.placement = 'global'",
    );
    assert_eq!(driver.ask(1, &near(9, 1, 1, 1)).granted(), [1]);
}

#[test]
fn a_request_that_fits_nowhere_reserves_the_emptiest_node_in_either_order() {
    for order in ["spread", "pack"] {
        let mut driver = Driver::new(&format!(
            "nodes = [{{ count = 3 }}]\nscheduler = {{ placement = 'global', node_order = '{order}' }}"
        ));
        for (node, gigabytes) in [(0, 5), (1, 3), (2, 4)] {
            assert_eq!(driver.ask(1, &near(node, 0, 1, gigabytes)).granted(), [node]);
        }
        assert_eq!(driver.ask(1, &[ask(2, 1, 6)]).reserved(), [1], "{order}");
    }
}

#[test]
fn a_reservation_is_traded_for_room_elsewhere_only_if_all_nodes_are_looked_at() {
    for (looks, granted) in [(true, vec![1]), (false, vec![])] {
        let mut driver = Driver::new(&format!(
            "nodes = [{{ count = 2, memory = '4G' }}]
            scheduler = {{ placement = 'global', reservations_continue_look_all_nodes = {looks} }}"
        ));
        assert_eq!(driver.ask(1, &[ask(1, 2, 2)]).granted(), [0, 1]);
        assert_eq!(driver.ask(1, &[ask(2, 1, 3)]).reserved(), [0]);
        assert_eq!(driver.release(2).granted(), granted);
    }
}

#[test]
fn a_request_above_the_applications_cap_gives_way_to_one_within_it() {
    let mut driver = Driver::new("nodes = [{}]\nscheduler.placement = 'global'");
    driver.extend(Extension::Shrink { app: APP, memory_mb: 3072, deadline: 0, notice: Notice::Containers });
    assert_eq!(driver.ask(1, &[ask(1, 1, 4), ask(2, 1, 1)]).sizes_granted(), [gb(1)]);
}

#[test]
fn the_fair_scheduler_reserves_no_more_than_its_fraction_of_the_nodes() {
    let mut driver = Driver::new(
        "nodes = [{ count = 4 }]\nqueues.default = {}
        scheduler = { kind = 'fair', placement = 'global', reservable_nodes = 0.5, user_as_default_queue = false }",
    );
    let answers = [driver.ask(1, &[ask(1, 8, 5)]), driver.send(Message::Monitor)];
    assert_eq!(answers.iter().flat_map(|it| it.granted()).count(), 4);
    assert_eq!(answers.iter().flat_map(|it| it.reserved()).count(), 2);
}
