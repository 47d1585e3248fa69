//! Nodes' heartbeats drift, so that no result depends on an order in which they happen to beat.

use crate::harness::{assert_near, run};
use std::collections::BTreeSet;

/// An application with k maps left has one that is local to a random node with the chance 1 - (1 - 3/n)^k. In one
/// fixed order, 100 applications on 50 nodes would each meet the same node every time, and get 6%.
#[test]
fn locality_does_not_lock_on_to_the_number_of_nodes() {
    let scenario = r#"
        nodes = [{ count = 50, racks = 5, memory = "32G", vcores = 32 }]
        scheduler = { kind = "fair" }
        apps = [{ kind = "mapreduce", count = 100, stages = [{ tasks = 8, duration = "20s" }] }]
    "#;
    for nodes in [49, 50, 51] {
        let chance = |maps| 1.0 - (1.0 - 3.0 / f64::from(nodes)).powi(maps);
        let independent = (1..=8).map(chance).sum::<f64>() / 8.0;
        let count = format!("nodes.0.count={nodes}");
        let local = |seed| run(scenario, &[&count, &format!("seed={seed}")]).figure("node_local_fraction");
        assert_near((1..=4).map(local).sum::<f64>() / 4.0, independent, 0.04);
    }
}

/// 400 containers on nodes drawn at random leave out 50 x (49/50)^400 of them, which is 0.02.
#[test]
fn periodic_jobs_do_not_all_meet_one_node() {
    let scenario = r#"
        nodes = [{ count = 50 }]
        apps = [{ count = 200, every = "30s", stages = [{ duration = "20s" }] }]
    "#;
    let nodes_used = |sets: &[&str]| {
        let containers = run(scenario, sets).rows("containers");
        containers.iter().map(|row| row.text("node").to_owned()).collect::<BTreeSet<_>>().len()
    };
    assert!(nodes_used(&[]) >= 48);
    assert_eq!(nodes_used(&["timing.node_heartbeat_jitter=0"]), 1);
}
