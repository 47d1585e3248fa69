//! Nodes that join, AMs that ask and fail, and what lockstep asks of the ResourceManager.

use super::driver::{APP, Driver, ask, gb};
use crate::model::autoscale::{ClusterMetrics, Metrics};
use crate::model::ids::{ContainerId, NodeId, PartitionId, RackId};
use crate::model::protocol::{Ask, Decision, JoiningNode, Location, Message};
use crate::model::resource::Resource;

#[test]
fn an_application_fails_with_the_am_of_its_last_attempt() {
    let mut driver = Driver::new("nodes = [{}]\napps = [{ kind = 'service', stages = [{}] }]");
    driver.beat(0);
    let has_failed = [1, 2].map(|am| {
        let exit = Message::NodeHeartbeat { node: NodeId(0), started: Vec::new(), exited: vec![ContainerId(am)] };
        let has_failed = driver.send(exit).decisions.contains(&Decision::Failed { app: APP, reason: None });
        driver.beat(0);
        has_failed
    });
    assert_eq!(has_failed, [false, true]);
}

#[test]
fn nodes_that_join_together_let_a_small_am_pass_a_larger_one() {
    let app = "[[apps]]\nkind = 'service'\nstages = [{}]\n";
    let settings = "nodes = [{ count = 3, memory = '4G' }]\nscheduler.maximum_am_resource_percent = 0.5\n";
    let mut driver = Driver::bare(&[settings, app, app, app].concat());
    driver.join([0]);
    for (app, gigabytes) in [(1, 2), (2, 4), (3, 2)] {
        driver.submissions[app - 1].am = Some(gb(gigabytes));
        driver.submit(app);
    }
    // The AM limit of 2 GB rises to 4 GB, which admits the third, before it reaches the 6 GB that the second needs.
    assert_eq!(driver.join([1, 2]).decisions, [Decision::Activated { app: driver.submissions[2].app }]);
}

#[test]
fn asks_for_places_keep_their_own_sizes() {
    let mut driver = Driver::new("nodes = [{}]");
    let (node, rack) = (Location::Node(NodeId(0)), Location::Rack(RackId(0)));
    let both = |location| [Ask { location, ..ask(1, 1, 1) }, Ask { location, ..ask(2, 1, 2) }];
    driver.ask(1, &[node, rack, Location::Any].map(both).concat());
    assert_eq!(driver.beat(0).sizes_granted(), [gb(1), gb(2)]);
}

#[test]
fn only_an_absent_node_of_the_scenario_can_join_and_only_a_known_partition() {
    let mut driver = Driver::bare("nodes = [{ count = 2 }]");
    driver.join([0]);
    let is_known = [(1, 0), (0, 0), (2, 0), (1, 1)].map(|(node, partition)| {
        let (node, partition) = (NodeId(node), PartitionId(partition));
        let joining = JoiningNode { node, rack: RackId(0), capacity: gb(8), partition, io_bytes_per_second: None };
        driver.rm.knows_subject_of(&Message::NodesJoined { nodes: vec![joining] })
    });
    assert_eq!(is_known, [true, false, false, false]);
}

/// What is left of two pending applications and 3 GB of pending requests.
fn comparable(driver: &Driver) -> (u64, Resource) {
    let partitions = vec![Metrics { pending: gb(3), ..Metrics::default() }];
    let mut metrics = ClusterMetrics { partitions, apps_pending: 2, apps_running: 0 };
    driver.rm.clear_what_hadoop_miscounts(&mut metrics);
    (metrics.apps_pending, metrics.partitions[0].pending)
}

#[test]
fn only_hadoop_3_3_miscounts_pending_applications_and_only_after_one_was_parked() {
    let app = "[[apps]]\nkind = 'service'\nam = 'unmanaged'\nstages = [{}]\n";
    for (release, pending) in [("3.3", 0), ("3.4", 2)] {
        let mut driver =
            Driver::new(&format!("hadoop = '{release}'\nnodes = [{{}}]\nscheduler.max_parallel_apps = 1\n{app}{app}"));
        driver.submit(2);
        assert_eq!(comparable(&driver).0, 2);
        driver.send(Message::Unregister { app: APP });
        assert_eq!(comparable(&driver).0, pending, "{release}");
    }
}

#[test]
fn hadoop_miscounts_pending_resources_only_where_the_last_size_wins() {
    for (sizes, pending) in [("last-wins", Resource::ZERO), ("separate", gb(3))] {
        assert_eq!(comparable(&Driver::new(&format!("nodes = [{{}}]\nscheduler.mixed_sizes = '{sizes}'"))).1, pending);
    }
}
