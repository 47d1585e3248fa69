//! Cases restated from Hadoop's unit tests. They are not ours to ship: `YARNSIM_TEST_DATA` names their folder.

use super::FairScheduler;
use super::order::{Contender, Rank};
use crate::model::calculator::Calculator;
use crate::model::error::Result;
use crate::model::fair::SchedulingPolicy;
use crate::model::ids::{AppId, NodeId, QueueId, RackId};
use crate::model::protocol::{Ask, Decision, Location, RequestKey};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::policies::{Params, Policies};
use crate::queue_tree::fair_shares::{self, Member, UNLIMITED};
use crate::rm::scheduler::Scheduler;
use crate::rm::state::{App, Cluster, QueueConfiguration};
use crate::scenario::{Overrides, Scenario};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

/// Each kind, and how many cases it has. Those of placement constraints are run beside their reader.
const KINDS: [(&str, usize); 8] = [
    ("share_division", 9),
    ("share_tree", 14),
    ("am_limit", 3),
    ("drf_order", 11),
    ("normalise", 15),
    ("size_settings", 2),
    ("preemption", 34),
    ("constraint", 15),
];

fn cases(kind: &str) -> Vec<Value> {
    let folder = std::env::var("YARNSIM_TEST_DATA").unwrap_or_else(|_| "../shared".into());
    let text = std::fs::read_to_string(format!("{folder}/yarn/fair-vectors.json")).unwrap();
    let mut cases = list(&serde_json::from_str::<Value>(&text).unwrap()["cases"]).to_vec();
    assert_eq!(cases.len(), KINDS.iter().map(|(_, count)| count).sum::<usize>());
    cases.retain(|case| case["kind"] == kind);
    assert!(KINDS.contains(&(kind, cases.len())), "{} cases", cases.len());
    cases
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn resource(value: &Value) -> Resource {
    Resource::deserialize_signed(value).unwrap()
}

fn size(amounts: &Value) -> Value {
    json!({"memory": amounts[0], "vcores": amounts.get(1).unwrap_or(&json!(1))})
}

fn load(scenario: &Value) -> Result<Arc<Setup>> {
    Ok(Scenario::parse(Path::new("case.json"), &scenario.to_string(), &Overrides::default(), &["hadoop"])?.setup)
}

/// A scenario with the case's policy and queues.
fn tree(case: &Value) -> Value {
    let mut queues = json!({});
    for (path, settings) in case["queues"].as_object().unwrap() {
        queues[path] = json!({});
        for (key, value) in settings.as_object().unwrap() {
            let (key, value) = match key.as_str() {
                "min" => ("min_resources", size(value)),
                "max" => ("max_resources", size(value)),
                "min_share_timeout_s" => ("min_share_preemption_timeout", value.clone()),
                "fair_share_timeout_s" => ("fair_share_preemption_timeout", value.clone()),
                "fair_share_threshold" => ("fair_share_preemption_threshold", value.clone()),
                same => (same, value.clone()),
            };
            queues[path][key] = value;
        }
    }
    let scheduler = json!({"kind": "fair", "default_queue_scheduling_policy": case["policy"]});
    json!({"nodes": [{"count": 2}], "scheduler": scheduler, "queues": queues})
}

#[test]
#[ignore = "needs outside data"]
fn one_resource_is_divided() {
    for case in cases("share_division") {
        let member = |member: &Value| Member {
            weight: member["weight"].as_f64().unwrap() as f32,
            minimum: member["min"].as_i64().unwrap(),
            maximum: member["max"].as_i64().unwrap_or(UNLIMITED),
        };
        let members: Vec<Member> = list(&case["members"]).iter().map(member).collect();
        let shares = fair_shares::divide(case["total"].as_i64().unwrap(), &members);
        assert_eq!(json!(shares), case["expect"]["shares"], "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs outside data"]
fn a_tree_is_divided() {
    for case in cases("share_tree") {
        let setup = load(&tree(&case)).unwrap();
        let find = |path: &Value| setup.queue_ids().find(|&id| *path == *setup.queues[id].path).unwrap();
        let active: Vec<QueueId> =
            list(&case["active_leaves"]).iter().flat_map(|leaf| setup.up_from(find(leaf))).collect();
        for expected in list(&case["expect"]) {
            let takes_part = |queue| expected["share"] == "steady" || active.contains(&queue);
            let share = fair_shares::shares(&setup, resource(&case["cluster"]), &takes_part)[find(&expected["queue"])];
            let amount = share.0[usize::from(expected["resource"] == "vcores")];
            let range = expected["at_least"].as_i64().unwrap()..=expected["at_most"].as_i64().unwrap();
            assert!(range.contains(&amount), "{}: {amount} is not {expected}", case["name"]);
        }
    }
}

#[test]
#[ignore = "needs outside data"]
fn am_limits() {
    for case in cases("am_limit") {
        let maximum = Some(&case["leaf_max"]).filter(|most| !most.is_null());
        let limit = fair_shares::am_limit(
            resource(&case["leaf_share"]),
            maximum.map_or(Resource::new(UNLIMITED, UNLIMITED), resource),
            resource(&case["cluster_free"]),
            case["max_am_share"].as_f64().unwrap(),
        );
        assert_eq!(limit, resource(&case["expect"]["limit"]), "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs outside data"]
fn drf_order() {
    for case in cases("drf_order") {
        let rank = |name: &str| {
            let (used, minimum) = (resource(&case[name]["usage"]), resource(&case[name]["min"]));
            let weight = case[name]["weight"].as_f64().unwrap() as f32;
            // A tie would go the wrong way.
            let seniority = (0, u32::from(case["expect"]["first"] == name));
            let contender = Contender { used, demand_mb: 0, minimum, weight, seniority };
            Rank::of(&contender, SchedulingPolicy::Drf, &Calculator::new(2, resource(&case["cluster"])))
        };
        let first = if rank("a").compare(&rank("b")).is_lt() { "a" } else { "b" };
        assert_eq!(first, case["expect"]["first"], "{}", case["name"]);
    }
}

fn with_sizes(case: &Value) -> Result<Arc<Setup>> {
    let (minimum, increment) = (size(&case["minimum"]), size(&case["increment"]));
    load(&json!({"nodes": [{}], "scheduler": {"kind": "fair", "minimum_allocation": minimum, "increment": increment}}))
}

#[test]
#[ignore = "needs outside data"]
fn requests_are_rounded() {
    for case in cases("normalise") {
        let size = with_sizes(&case).unwrap().scheduler.normalize(resource(&case["ask"]), resource(&case["maximum"]));
        assert_eq!(size, resource(&case["expect"]["size"]), "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs outside data"]
fn size_settings() {
    for case in cases("size_settings") {
        assert_eq!(with_sizes(&case).is_ok(), case["expect"]["accepted"], "{}", case["name"]);
    }
}

const NODES: [(&str, NodeId); 2] = [("n1", NodeId(0)), ("n2", NodeId(1))];

fn node_named(name: &Value) -> NodeId {
    NODES.iter().find(|(own, _)| name == own).unwrap().1
}

/// The scheduler without its ResourceManager, which would refuse some of the cases' requests.
struct Bench {
    scheduler: FairScheduler,
    cluster: Cluster,
    queues: QueueConfiguration,
}

impl Bench {
    fn new(case: &Value) -> Bench {
        let mut scenario = tree(case);
        scenario["preemption"] = json!({"policy": "hadoop", "max_wait_before_kill": 0});
        scenario["scheduler"]["cluster_utilization_threshold"] = json!(0);
        let setup = load(&scenario).unwrap();
        let queues = QueueConfiguration::split_from(&setup).0;
        let (mut cluster, mut scheduler) = (Cluster::new(&setup), FairScheduler::new(setup));
        for (name, node) in NODES {
            let capacity = resource(&case["nodes"][name]);
            cluster.add_node(&serde_json::from_value(json!({"node": node, "rack": 0, "capacity": capacity})).unwrap());
        }
        scheduler.cluster_resized(&mut cluster);
        Bench { scheduler, cluster, queues }
    }

    fn start(&mut self, app: AppId, queue: &Value, entries: &[Value]) {
        let submission = json!({"app": app, "user": "u", "queue": queue, "max_attempts": 1, "keep_containers": false});
        let admitted =
            self.scheduler.admit(&mut self.cluster, &self.queues, &serde_json::from_value(submission).unwrap());
        let (queue, submission) = admitted.unwrap();
        self.cluster.apps.insert(app, App { submission, queue, ..App::default() });
        self.scheduler.add_attempt(&mut self.cluster, app);
        let ask = |entry: &Value| Ask {
            key: RequestKey { priority: 1, request_id: 1 },
            location: match entry["location"].as_str().unwrap() {
                "*" => Location::Any,
                "rack of n1" => Location::Rack(RackId(0)),
                _ => Location::Node(node_named(&entry["location"])),
            },
            size: resource(&entry["size"]),
            count: entry["count"].as_u64().unwrap(),
            relax_locality: true,
            partition: None,
        };
        self.cluster.apps[app].requests.update(&entries.iter().map(ask).collect::<Vec<_>>());
        self.scheduler.demand_changed(&mut self.cluster, app, true);
    }

    /// While it runs, the first containers of the holder on each node count as AMs.
    fn update(&mut self, ams: &Value) {
        for (name, node) in NODES {
            for container in self.cluster.containers_on(node).iter().take(ams[name].as_u64().unwrap() as usize) {
                self.cluster.containers.get_mut(container).unwrap().grant.is_am = true;
            }
        }
        let mut policy = Policies::default().create("hadoop", &Params::new()).unwrap().unwrap();
        self.scheduler.monitor(&mut self.cluster, Some(policy.as_mut())).unwrap();
        self.cluster.containers.values_mut().for_each(|record| record.grant.is_am = false);
    }

    fn heartbeat_until_quiet(&mut self) {
        while !std::mem::take(&mut self.cluster.decisions).is_empty() {
            for (_, node) in NODES {
                self.scheduler.offer(&mut self.cluster, node);
            }
        }
        // The AMs collect their containers, so that a kill does not restore the request.
        self.cluster.containers.values_mut().for_each(|record| record.taken = None);
    }

    fn nodes_of(&self, app: AppId) -> Vec<NodeId> {
        self.cluster.apps[app].live.values().map(|container| self.cluster.containers[container].grant.node).collect()
    }
}

#[test]
#[ignore = "needs outside data"]
fn preemption() {
    for case in cases("preemption") {
        let (mut bench, holder, name) = (Bench::new(&case), &case["holder"], &case["name"]);
        let count = 2 * holder["containers_per_node"].as_u64().unwrap();
        bench.start(AppId(1), &holder["queue"], &[json!({"location": "*", "size": holder["size"], "count": count})]);
        bench.update(&holder["am_per_node"]);
        bench.heartbeat_until_quiet();
        assert_eq!(bench.nodes_of(AppId(1)).len() as u64, count, "{name}");
        for ((app, arrival), expected) in (2..).map(AppId).zip(list(&case["arrivals"])).zip(list(&case["expect"])) {
            bench.start(app, &arrival["queue"], list(&arrival["entries"]));
            bench.update(&holder["am_per_node"]);
            let victim_node = |decision: &Decision| match decision {
                Decision::Warned { container, .. } => Some(bench.cluster.containers[container].grant.node),
                _ => None,
            };
            let hit: Vec<NodeId> = bench.cluster.decisions.iter().filter_map(victim_node).collect();
            bench.scheduler.timer(&mut bench.cluster);
            bench.heartbeat_until_quiet();
            let spared = NODES.iter().filter(|(_, node)| !hit.contains(node)).map(|&(name, _)| name);
            let actual = json!({
                "holder_containers": bench.nodes_of(AppId(1)).len(),
                "arrival_containers": bench.nodes_of(app).len(),
                "arrival_distinct_nodes": BTreeSet::from_iter(bench.nodes_of(app)).len(),
                "nodes_without_victims": spared.collect::<Value>(),
            });
            for (fact, expected) in expected.as_object().unwrap() {
                assert_eq!(&actual[fact], expected, "{name}: {fact}");
            }
        }
    }
}
