//! Corners in which real Hadoop's answer is not the obvious one.

mod asynchronous;
mod books;
mod driver;
mod global;
mod messages;
mod orders;
mod plans;
mod sleeping;

use crate::model::engine::Engine;
use crate::model::ids::QueueId;
use crate::model::protocol::Answer;
use crate::rm::ResourceManager;
use crate::rm::capacity::preemption::input::MonitorInput;
use crate::rm::policy::leaf_order;
use crate::rm::snapshot::FrozenInput;
use crate::scenario::{Overrides, Scenario};
use serde_json::{Value, json};
use std::path::Path;

struct Rm(ResourceManager);

impl Rm {
    /// With every node joined, and one unmanaged application registered.
    fn new(scenario: &str) -> Rm {
        let setup = Scenario::parse(Path::new("test.toml"), scenario, &Overrides::default(), &[]).unwrap().setup;
        let nodes = (0..).zip(&setup.nodes).map(|(id, node)| json!({"node": id, "rack": 0, "capacity": node.capacity}));
        let joined = json!({"type": "nodes_joined", "nodes": nodes.collect::<Value>()});
        let mut rm = Rm(ResourceManager::new(&setup, None));
        rm.send(joined);
        rm.submit(1);
        rm
    }

    fn submit(&mut self, app: u32) -> Value {
        self.send(json!({
            "type": "submit", "app": app, "user": "u", "queue": "root.a", "priority": 0, "am": null,
            "max_attempts": 2, "keep_containers": false,
        }))
    }

    fn send(&mut self, message: Value) -> Value {
        let mut answer = Answer::default();
        self.0.handle(0, &serde_json::from_value(message).unwrap(), &mut answer).unwrap();
        json!(answer)
    }

    fn allocate(&mut self, asks: Value, releases: Value) -> Value {
        self.send(json!({"type": "allocate", "app": 1, "asks": asks, "releases": releases}))["reply"].take()
    }

    fn heartbeat(&mut self) -> Value {
        self.send(json!({"type": "node_heartbeat", "node": 0, "started": [], "exited": []}))["decisions"].take()
    }

    fn ask(&mut self, size: Value) {
        let ask = json!({
            "priority": 1, "request_id": 1, "location": "any", "size": size, "count": 1, "relax_locality": true,
        });
        self.allocate(json!([ask]), json!([]));
    }

    /// Asks for one container, and returns the reply that follows a heartbeat of the node.
    fn obtain(&mut self, size: Value) -> Value {
        self.ask(size);
        self.heartbeat();
        self.allocate(json!([]), json!([]))
    }
}

#[test]
fn a_released_container_is_reported_complete_in_the_next_reply() {
    let mut rm = Rm::new("nodes = [{}]\nqueues.a = {}");
    assert_eq!(rm.obtain(json!([1024, 1]))["allocated"], json!([1]));
    assert_eq!(rm.allocate(json!([]), json!([1]))["completed"], Value::Null);
    assert_eq!(rm.allocate(json!([]), json!([]))["completed"], json!([1]));
}

#[test]
fn a_reservation_keeps_its_size_when_the_request_shrinks() {
    let mut rm = Rm::new("nodes = [{ count = 2, memory = '4G' }]\nqueues.a = {}");
    rm.obtain(json!([2048, 1]));
    rm.ask(json!([3072, 1]));
    assert_eq!(rm.heartbeat()[0]["type"], "reserved");
    rm.ask(json!([1024, 1]));
    // Hadoop grants 3 GB already here, which puts 5 GB on a 4 GB node.
    assert_eq!(rm.heartbeat(), Value::Null);
    rm.allocate(json!([]), json!([1]));
    assert_eq!(rm.heartbeat()[1]["size"], json!([3072, 1]));
}

#[test]
fn headroom_in_an_extra_resource_can_be_negative() {
    // The user's limit is 4 GB, 4 vcores and 1 GPU, and a user at or below the limit gets a container of any size.
    let mut rm = Rm::new(
        r#"
        nodes = [{ memory = "16G", vcores = 16, resources = { gpu = 4 } }]
        scheduler.calculator = "dominant"
        queues = { a = { capacity = 25 }, b = { capacity = 75 } }
        "#,
    );
    assert_eq!(rm.obtain(json!([1024, 1, 2]))["headroom"], json!([3072, 3, -1]));
}

#[test]
fn a_cluster_with_no_nodes_activates_when_an_attempt_leaves_but_not_when_one_arrives() {
    let mut rm = Rm::new("nodes = [{}]\nqueues.a = {}");
    rm.send(json!({"type": "node_lost", "node": 0}));
    rm.submit(2);
    assert_eq!(rm.send(json!({"type": "unregister", "app": 1}))["decisions"], json!([{"type": "activated", "app": 2}]));
    rm.send(json!({"type": "unregister", "app": 2}));
    assert_eq!(rm.submit(3)["decisions"], json!([{"type": "accepted", "app": 3, "queue": 1}]));
}

#[test]
fn a_round_visits_the_leaves_in_the_order_of_their_hashes() {
    let mut rm = Rm::new(
        r#"
        nodes = [{}]
        [queues]
        q0 = { capacity = 50, q1.capacity = 50, q2.capacity = 25, q3 = { capacity = 25, q4.capacity = 50, q5.capacity = 50 } }
        q6 = { capacity = 25, q7.capacity = 50, q8 = { capacity = 50, q9.capacity = 50, q10.capacity = 50 } }
        q11.capacity = 25
        "#,
    );
    rm.0.want_snapshot(0);
    let snapshot = serde_json::from_value(rm.0.take_snapshot().unwrap()).unwrap();
    let queues = FrozenInput::new(&snapshot).unwrap().partitions().remove(0).queues;
    let last_name = |leaf: QueueId| queues[leaf].path.rsplit('.').next().unwrap();
    let visited: Vec<&str> = leaf_order::leaves(&queues).into_iter().map(last_name).collect();
    assert_eq!(visited, ["q1", "q9", "q7", "q5", "q10", "q2", "q4", "q11"]);
}
