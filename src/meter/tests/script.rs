//! Plays the part of the simulation, in seconds and GB.

use crate::meter::{Cell, Meter, NoRecords, Records, Report, Table};
use crate::model::error::Result;
use crate::model::fact::{AppState, Effort, Fact, Outcome, Verdict};
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::job::{AppSpec, StageSpec, TaskDuration};
use crate::model::protocol::{Decision, Grant, KillCause, RequestKey};
use crate::model::queue::{PartitionShare, QueueSettings};
use crate::model::resource::Resource;
use crate::model::settings::*;
use crate::model::time::{Millis, SECOND};
use crate::scenario::{Overrides, Scenario};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub fn gb(gigabytes: i64) -> Resource {
    Resource::new(gigabytes * 1024, 1)
}

/// One node, and queues such as `("a", 50.0)` or `("a.b", 100.0)`, parents first.
pub fn cluster(gigabytes: i64, queues: &[(&str, f64)]) -> Setup {
    let queue = |path: String, parent: Option<QueueId>, capacity: f64| QueueSettings {
        shares: vec![PartitionShare::percent(capacity)],
        user_limit_factor: None,
        ..QueueSettings::new(&path, parent)
    };
    let mut tree = vec![queue("root".into(), None, 100.0)];
    for &(name, capacity) in queues {
        let (path, id) = (format!("root.{name}"), QueueId(tree.len() as u32));
        let parent = tree.iter().position(|other| *other.path == *path.rsplit_once('.').unwrap().0).unwrap();
        tree[parent].children.push(id);
        tree.push(queue(path, Some(QueueId(parent as u32)), capacity));
    }
    let size = format!("{{ memory = '{gigabytes}G', vcores = 1000 }}");
    let text = format!("nodes = [{size}]\nscheduler.maximum_allocation = {size}\npreemption.policy = 'hadoop'");
    parse(&text).setup.with_queues(&tree)
}

pub fn parse(text: &str) -> Scenario {
    Scenario::parse(Path::new("test.toml"), text, &Overrides::default(), &["hadoop"]).unwrap()
}

/// A stage of tasks of 1 GB.
pub fn stage(tasks: u64, seconds: u64) -> StageSpec {
    StageSpec { tasks, size: gb(1), duration: TaskDuration::Fixed(seconds * SECOND), ..StageSpec::default() }
}

#[derive(Default)]
pub struct Rows(Vec<(Table, String)>);

impl Rows {
    pub fn of(&self, table: Table) -> Vec<&str> {
        self.0.iter().filter(|row| row.0 == table).map(|row| row.1.as_str()).collect()
    }

    /// Only for tables whose earlier cells hold no comma.
    pub fn column(&self, table: Table, name: &str) -> Vec<&str> {
        let index = table.columns().position(|column| column == name).unwrap();
        self.of(table).into_iter().map(|row| row.split(',').nth(index).unwrap()).collect()
    }
}

impl Records for Rows {
    fn write(&mut self, table: Table, row: &[Cell]) -> Result<()> {
        assert_eq!(row.len(), table.columns().count());
        self.0.push((table, row.iter().map(Cell::to_string).collect::<Vec<_>>().join(",")));
        Ok(())
    }
}

pub struct Script {
    pub setup: Arc<Setup>,
    facts: Vec<(Millis, Fact)>,
    now: Millis,
    /// Where the next containers go.
    pub node: NodeId,
    apps: u32,
    labels: BTreeMap<AppId, Option<PartitionId>>,
    grants: Vec<Grant>,
}

impl Script {
    pub fn new(setup: Setup) -> Script {
        let facts = setup.node_ids().map(|node| (0, Fact::NodeJoined(node))).collect();
        Script {
            setup: Arc::new(setup),
            facts,
            now: 0,
            node: NodeId(0),
            apps: 0,
            labels: BTreeMap::new(),
            grants: Vec::new(),
        }
    }

    pub fn at(&mut self, second: u64) -> &mut Script {
        assert!(second * SECOND >= self.now);
        self.now = second * SECOND;
        self
    }

    pub fn tell(&mut self, fact: Fact) {
        self.facts.push((self.now, fact));
    }

    pub fn decide(&mut self, decision: Decision) {
        self.tell(Fact::Decided(decision));
    }

    /// Submits an application, and has the queue accept it if there is one of that name.
    pub fn submit(&mut self, queue: &str, user: &str, change: impl FnOnce(&mut AppSpec)) -> AppId {
        self.apps += 1;
        let (app, path) = (AppId(self.apps), Arc::from(format!("root.{queue}")));
        let queue = self.setup.queue_ids().find(|&queue| self.setup.queues[queue].path == path);
        let usual = parse("nodes = [{}]\napps = [{ am = 'unmanaged', stages = [{ duration = 1 }] }]");
        let master = usual.apps().unwrap().next().unwrap().unwrap().master;
        let (name, user) = (format!("job{}", app.0).into(), user.into());
        let mut spec = AppSpec {
            name,
            recorded_name: None,
            user,
            queue: path,
            submit: self.now,
            priority: None,
            partition: None,
            lifetime: None,
            deadline: None,
            prerequisites: None,
            master,
            stages: Vec::new(),
        };
        change(&mut spec);
        self.tell(Fact::Submitted { app, spec: Arc::new(spec) });
        if let Some(queue) = queue {
            self.decide(Decision::Accepted { app, queue });
        }
        app
    }

    /// An unmanaged application that is running, with tasks ready.
    pub fn start(&mut self, queue: &str, user: &str, tasks: i64, size: Resource) -> AppId {
        self.start_in(None, queue, user, tasks, size)
    }

    pub fn start_in(&mut self, at: Option<PartitionId>, queue: &str, user: &str, tasks: i64, size: Resource) -> AppId {
        let app = self.submit(queue, user, |spec| spec.partition = at);
        self.labels.insert(app, at);
        self.decide(Decision::Activated { app });
        self.tell(Fact::AmRegistered(app));
        self.change_ready(app, size, tasks);
        app
    }

    pub fn change_ready(&mut self, app: AppId, size: Resource, change: i64) {
        let partition = self.labels.get(&app).copied().flatten();
        self.tell(Fact::Ready { app, request: 0, request_id: 1, size, partition, change });
    }

    pub fn allocate(&mut self, app: AppId, size: Resource, is_am: bool) -> ContainerId {
        self.grant(app, size, RequestKey::AM, is_am)
    }

    pub fn grant(&mut self, app: AppId, size: Resource, key: RequestKey, is_am: bool) -> ContainerId {
        let container = ContainerId(self.grants.len() as u64 + 1);
        let grant = Grant { container, app, node: self.node, size, key, is_am };
        self.grants.push(grant);
        self.decide(Decision::Allocated(grant));
        container
    }

    /// Gives ready tasks their containers, which the AM has at once.
    pub fn run(&mut self, app: AppId, tasks: usize, size: Resource) -> Vec<ContainerId> {
        let run_one = |_| {
            let container = self.allocate(app, size, false);
            self.tell(Fact::Acquired { container, stage: Some("map".into()) });
            self.change_ready(app, size, -1);
            container
        };
        (0..tasks).map(run_one).collect()
    }

    pub fn spend(&mut self, container: ContainerId, account: &[(u64, Effort)]) {
        let share = self.grants[container.0 as usize - 1].size;
        for &(seconds, on) in account {
            self.tell(Fact::Spent { container, share, time: seconds * SECOND, on });
        }
    }

    pub fn warn(&mut self, container: ContainerId) {
        self.decide(Decision::Warned { container, reason: Some("newest".into()), wait: None });
    }

    /// Ends a container at the ResourceManager's word. A task is ready to run again.
    pub fn kill(&mut self, container: ContainerId, cause: KillCause, account: &[(u64, Effort)]) {
        let Grant { app, size, is_am, .. } = self.grants[container.0 as usize - 1];
        self.decide(Decision::Killed { container, cause });
        if !is_am {
            self.spend(container, account);
            self.tell(Fact::Stopped { container, started: None, outcome: Outcome::Lost, attempt: None });
            self.change_ready(app, size, 1);
        }
        self.tell(Fact::Freed(container));
    }

    pub fn preempt(&mut self, containers: &[ContainerId]) {
        for &container in containers.iter() {
            self.kill(container, KillCause::Preempted, &[]);
        }
    }

    pub fn exit(&mut self, container: ContainerId, outcome: Outcome, account: &[(u64, Effort)]) {
        self.spend(container, account);
        self.tell(Fact::Stopped { container, started: None, outcome, attempt: None });
        self.tell(Fact::Exited(container));
        self.tell(Fact::Freed(container));
    }

    pub fn end(&mut self, app: AppId, state: AppState) {
        self.tell(Fact::AppEnded { app, state, reason: None });
    }

    fn observe(&self, records: &mut dyn Records) -> Result<Meter> {
        let mut meter = Meter::new(Arc::clone(&self.setup));
        self.facts.iter().try_for_each(|(now, fact)| meter.observe(*now, fact, records))?;
        Ok(meter)
    }

    pub fn play(&self, records: &mut dyn Records) -> Result<Report> {
        self.observe(records)?.finish(self.now, Verdict::TimeLimit, records)
    }

    /// The meter of a run that goes on.
    pub fn meter(&self) -> Meter {
        let mut meter = self.observe(&mut NoRecords).unwrap();
        meter.settle(self.now, &mut NoRecords).unwrap();
        meter
    }

    pub fn report(&self) -> Report {
        self.play(&mut Rows::default()).unwrap()
    }

    /// In GB, over one more second.
    pub fn entitlement(&mut self, queue: &str) -> f64 {
        let so_far = |script: &Script| script.report().summary.queues[&*format!("root.{queue}")].figures.entitled_gb_s;
        let before = so_far(self);
        self.now += SECOND;
        so_far(self) - before
    }

    pub fn rows(&self) -> Rows {
        let mut rows = Rows::default();
        self.play(&mut rows).unwrap();
        rows
    }
}

/// Each leaf's entitlement in GB, when one user in each of the given queues wants that many GB.
pub fn entitlements(setup: Setup, demands: &[(&str, i64)]) -> Vec<f64> {
    let mut script = Script::new(setup);
    for &(queue, tasks) in demands {
        script.start(queue, "ann", tasks, gb(1));
    }
    let queues = script.at(1).report().summary.queues;
    queues.values().filter(|queue| queue.leaf).map(|queue| queue.figures.entitled_gb_s).collect()
}

/// Queue a holds all 100 GB. Queue b wants its half from 100 s; the kills come at 115 s, and b runs at 117 s.
pub fn reclaim_half(change: impl FnOnce(&mut Setup)) -> Script {
    let mut setup = cluster(100, &[("a", 50.0), ("b", 50.0)]);
    change(&mut setup);
    let mut script = Script::new(setup);
    let a = script.start("a", "ann", 20, gb(10));
    let held = script.run(a, 10, gb(10));
    let b = script.at(100).start("b", "bob", 5, gb(10));
    for &container in held[5..].iter() {
        script.warn(container);
    }
    script.at(115).preempt(&held[5..]);
    script.at(117).run(b, 5, gb(10));
    script.at(200);
    script
}
