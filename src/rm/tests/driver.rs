//! Drives the ResourceManager one message at a time, at times that the test chooses.

use crate::model::engine::Engine;
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{
    Answer, Ask, Decision, Extension, JoiningNode, Location, Message, RequestKey, Submission,
};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::tagging::Tagging;
use crate::model::time::Millis;
use crate::rm::ResourceManager;
use crate::rm::state::Cluster;
use crate::scenario::{Overrides, Scenario};
use std::path::Path;
use std::sync::Arc;

pub const APP: AppId = AppId(1);

pub fn gb(gigabytes: i64) -> Resource {
    Resource::new(gigabytes * 1024, 1)
}

/// The key of an application's stage, counted from 1.
pub fn key(stage: u32) -> RequestKey {
    RequestKey { priority: 20, request_id: stage }
}

pub fn ask(stage: u32, count: u64, gigabytes: i64) -> Ask {
    Ask { key: key(stage), location: Location::Any, size: gb(gigabytes), count, relax_locality: true, partition: None }
}

/// A service needs an `until`, which the ResourceManager never sees.
fn load(scenario: &str) -> Scenario {
    Scenario::parse(Path::new("test.toml"), &format!("until = '1h'\n{scenario}"), &Overrides::default(), &[]).unwrap()
}

fn joining(setup: &Setup, node: u32) -> JoiningNode {
    let spec = &setup.nodes[node as usize];
    let (rack, capacity, partition) = (spec.rack, spec.capacity, spec.partition);
    JoiningNode { node: NodeId(node), rack, capacity, partition, io_bytes_per_second: spec.io_bytes_per_second }
}

/// The scenario's applications, or one without an AM if it has none.
fn submissions(scenario: &Scenario) -> Vec<Submission> {
    let plain =
        Submission { app: APP, user: "u".into(), queue: "default".into(), max_attempts: 2, ..Submission::default() };
    let submissions = (1..).map(AppId).zip(scenario.apps().unwrap().map(Result::unwrap)).map(|(app, spec)| {
        let tagging = Tagging::of(app, &spec, &scenario.setup).map(Arc::new);
        Submission { app, am: spec.master.container, tagging, ..plain.clone() }
    });
    if scenario.app_count == 0 { vec![plain.clone()] } else { submissions.collect() }
}

/// The books alone, with the scenario's nodes and applications and no scheduler.
pub fn books(scenario: &str) -> Cluster {
    let scenario = load(scenario);
    let mut cluster = Cluster::new(&scenario.setup);
    scenario.setup.node_ids().for_each(|node| cluster.add_node(&joining(&scenario.setup, node.0)));
    submissions(&scenario).into_iter().for_each(|it| cluster.add_app(it, Default::default(), Arc::default()));
    cluster
}

pub struct Driver {
    pub rm: ResourceManager,
    pub submissions: Vec<Submission>,
    setup: Arc<Setup>,
    now: Millis,
}

impl Driver {
    /// With no node joined and nothing submitted.
    pub fn bare(scenario: &str) -> Driver {
        let scenario = load(scenario);
        let (rm, submissions) = (ResourceManager::new(&scenario.setup, None), submissions(&scenario));
        Driver { rm, submissions, setup: scenario.setup, now: 0 }
    }

    /// With every node joined and the first application submitted.
    pub fn new(scenario: &str) -> Driver {
        let mut driver = Driver::bare(scenario);
        driver.join(0..driver.setup.max_nodes());
        driver.submit(1);
        driver
    }

    pub fn at(&mut self, now: Millis) -> &mut Driver {
        self.now = now;
        self
    }

    pub fn send(&mut self, message: Message) -> Answer {
        let mut answer = Answer::default();
        self.rm.handle(self.now, &message, &mut answer).unwrap();
        answer
    }

    pub fn extend(&mut self, extension: Extension) -> Answer {
        self.send(Message::BuiltInOnly(extension))
    }

    pub fn join(&mut self, nodes: impl IntoIterator<Item = u32>) -> Answer {
        self.send(Message::NodesJoined { nodes: nodes.into_iter().map(|node| joining(&self.setup, node)).collect() })
    }

    pub fn submit(&mut self, app: usize) -> Answer {
        self.send(Message::Submit(self.submissions[app - 1].clone()))
    }

    pub fn ask(&mut self, app: u32, asks: &[Ask]) -> Answer {
        self.send(Message::Allocate { app: AppId(app), asks: asks.to_vec(), releases: Vec::new() })
    }

    pub fn release(&mut self, container: u64) -> Answer {
        self.send(Message::Allocate { app: APP, asks: Vec::new(), releases: vec![ContainerId(container)] })
    }

    pub fn beat(&mut self, node: u32) -> Answer {
        self.send(Message::NodeHeartbeat { node: NodeId(node), started: Vec::new(), exited: Vec::new() })
    }

    /// The first application gets what it asks for on one node, and collects it.
    pub fn obtain(&mut self, node: u32, ask: Ask) {
        self.ask(1, &[ask]);
        (0..ask.count).for_each(|_| assert_eq!(self.beat(node).granted(), [node]));
        self.ask(1, &[]);
    }
}

impl Answer {
    /// The node of each new container.
    pub(super) fn granted(&self) -> Vec<u32> {
        self.pick(|it| if let Decision::Allocated(grant) = it { Some(grant.node.0) } else { None })
    }

    pub(super) fn reserved(&self) -> Vec<u32> {
        self.pick(|it| if let Decision::Reserved { node, .. } = it { Some(node.0) } else { None })
    }

    pub(super) fn unreserved(&self) -> Vec<u32> {
        self.pick(|it| if let Decision::Unreserved { node } = it { Some(node.0) } else { None })
    }

    pub(super) fn sizes_granted(&self) -> Vec<Resource> {
        self.pick(|it| if let Decision::Allocated(grant) = it { Some(grant.size) } else { None })
    }

    pub(super) fn pick<T>(&self, pick: impl Fn(&Decision) -> Option<T>) -> Vec<T> {
        self.decisions.iter().filter_map(pick).collect()
    }
}
