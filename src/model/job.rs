//! The shape of an application: what it would do on any cluster, under any policy.

pub use super::duration::TaskDuration;

use super::constraints::{AppTags, Tagged};
use super::draw::DrawKey;
use super::ids::{NodeId, PartitionId, QueueId, RackId};
use super::kind::Kind;
use super::resource::Resource;
use super::settings::Setup;
use super::time::{LONGEST_RUN, Millis};
use super::timing::KindTiming;
use std::sync::Arc;

/// A gang's longest back-off doubles with each timeout in a row, this many times at most.
pub const MAX_GANG_DOUBLINGS: u32 = 5;

#[derive(Clone, Debug)]
pub struct AppSpec {
    pub name: Arc<str>,
    /// What its owner called it, if a history has that beside its id.
    pub recorded_name: Option<Arc<str>>,
    pub user: Arc<str>,
    /// The one that it asks for: a full path, or what only a mapping or a placement rule can make sense of.
    pub queue: Arc<str>,
    pub submit: Millis,
    /// `None` leaves it to the queue, and so for the next two.
    pub priority: Option<i32>,
    pub partition: Option<PartitionId>,
    pub lifetime: Option<Millis>,
    /// By when it should have finished, counted from its submission. No built-in scheduler goes by it.
    pub deadline: Option<Millis>,
    /// What has to happen before it is submitted. Until then, `submit` is 0.
    pub prerequisites: Option<Arc<Prerequisites>>,
    pub master: MasterSpec,
    /// Each comes after the stages that it waits for.
    pub stages: Vec<StageSpec>,
}

/// The applications that one follows, by name.
#[derive(Debug)]
pub struct Prerequisites {
    /// The applications that must have finished.
    pub after: Vec<Arc<str>>,
    /// The launcher, which must be running. It holds its containers until the follower has ended.
    pub launched_by: Option<Arc<str>>,
    /// From the last of those events to the submission.
    pub delay: Millis,
}

impl AppSpec {
    /// The name that queue mappings match.
    pub fn name_for_mappings(&self) -> &Arc<str> {
        self.recorded_name.as_ref().unwrap_or(&self.name)
    }

    /// The deadline as a time on the clock.
    pub fn due(&self) -> Option<Millis> {
        self.deadline.map(|deadline| self.submit + deadline)
    }

    /// What the AM container asks for, first choice first. The queue settles it if both are `None`.
    pub fn am_labels(&self) -> [Option<PartitionId>; 2] {
        [self.master.partition, self.partition]
    }

    /// The priority that it asks for in a leaf, before the scheduler cuts that to the maximum.
    pub fn priority_in(&self, leaf: QueueId, setup: &Setup) -> i32 {
        self.priority.unwrap_or(setup.queues[leaf].default_application_priority)
    }

    pub fn has_gangs(&self) -> bool {
        self.stages.iter().any(|stage| stage.is_gang)
    }

    pub fn is_tagged(&self) -> bool {
        self.master.tags.is_some() || self.stages.iter().any(|stage| stage.tagged.is_some())
    }
}

/// How the ApplicationMaster behaves.
#[derive(Clone, Debug)]
pub struct MasterSpec {
    pub timing: Arc<KindTiming>,
    pub kind: Kind,
    /// `None` for an unmanaged AM.
    pub container: Option<Resource>,
    /// Where the AM container runs. `None` leaves it to the application.
    pub partition: Option<PartitionId>,
    pub max_attempts: u32,
    /// Finished and saved work survives the loss of the AM.
    pub recover: bool,
    /// Running containers survive the loss of the AM too.
    pub keep_containers: bool,
    pub on_preempt: OnPreempt,
    pub honours: Honours,
    pub costs: AnswerCosts,
    /// How long a gang that has some of its containers waits for the next, before it gives them back.
    pub gang_timeout: Option<Millis>,
    pub tags: Option<Arc<AppTags>>,
    /// How long the AM goes on after its last task, as when it commits the output.
    pub wrap_up: Millis,
}

impl MasterSpec {
    /// With a single attempt, the loss of the AM is the loss of everything.
    pub fn outlives_am(&self) -> bool {
        self.recover && self.max_attempts > 1
    }
}

/// An AM's answer to a preemption message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnPreempt {
    Ignore,
    Release,
    Checkpoint,
    Promote,
    Migrate,
    Finish,
}

impl OnPreempt {
    pub const BY_NAME: [(&str, OnPreempt); 6] = [
        ("ignore", OnPreempt::Ignore),
        ("release", OnPreempt::Release),
        ("checkpoint", OnPreempt::Checkpoint),
        ("promote", OnPreempt::Promote),
        ("migrate", OnPreempt::Migrate),
        ("finish", OnPreempt::Finish),
    ];

    pub fn name(self) -> &'static str {
        OnPreempt::BY_NAME[self as usize].0
    }

    pub fn saves_work(self) -> bool {
        matches!(self, OnPreempt::Checkpoint | OnPreempt::Promote | OnPreempt::Migrate)
    }
}

/// The parts of a preemption message that an AM reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Honours {
    Both,
    Containers,
    Requests,
}

#[derive(Clone, Copy, Debug)]
pub struct AnswerCosts {
    pub save: Millis,
    pub restore: Millis,
    /// The rate at which a task's state is saved, restored or handed over.
    pub bytes_per_second: u64,
    pub commit: Millis,
    pub hand_over: Millis,
}

impl AnswerCosts {
    /// How long a task with this much state takes to leave, and then to resume in another container.
    pub fn of(&self, answer: OnPreempt, state_bytes: u64) -> (Millis, Millis) {
        let transfer = (u128::from(state_bytes) * 1000).div_ceil(self.bytes_per_second.into());
        let transfer = transfer.min(LONGEST_RUN.into()) as Millis;
        match answer {
            OnPreempt::Checkpoint => (self.save + transfer, self.restore + transfer),
            OnPreempt::Promote => (self.commit, 0),
            OnPreempt::Migrate => (self.hand_over + transfer, 0),
            OnPreempt::Ignore | OnPreempt::Release | OnPreempt::Finish => (0, 0),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct StageSpec {
    pub name: Arc<str>,
    pub tasks: u64,
    pub size: Resource,
    pub duration: TaskDuration,
    pub priority: i32,
    /// Indices of earlier stages.
    pub after: Vec<usize>,
    pub locality: Locality,
    /// `None` leaves it to the application.
    pub partition: Option<PartitionId>,
    /// None of its tasks starts until all of them have a container.
    pub is_gang: bool,
    /// The pause between the end of the stages that it waits for and its own start.
    pub think_time: Millis,
    /// What a task has to write in order to stop and go on elsewhere.
    pub state_bytes: u64,
    /// What a running task reads and writes on its node.
    pub io_bytes_per_second: u64,
    pub tagged: Option<Arc<Tagged>>,
}

/// Where a stage's tasks would like to run.
#[derive(Clone, Debug, Default)]
pub struct Locality {
    pub nodes: Vec<NodeId>,
    pub racks: Vec<RackId>,
    /// Nowhere else will do.
    pub strict: bool,
    pub slowdown: Slowdown,
}

impl Locality {
    /// `None` if the tasks have no preference.
    pub fn distance(&self, node: NodeId, setup: &Setup) -> Option<Distance> {
        let is_in_a_rack = self.racks.contains(&setup.nodes[node].rack);
        let distance = if is_in_a_rack { Distance::Local } else { Distance::between(node, &self.nodes, setup) };
        (self.nodes.len() + self.racks.len() > 0).then_some(distance)
    }
}

/// How far a task is from its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    Local,
    SameRack,
    OffRack,
}

impl Distance {
    pub fn between(node: NodeId, copies: &[NodeId], setup: &Setup) -> Distance {
        if copies.contains(&node) {
            Distance::Local
        } else if copies.iter().any(|&copy| setup.nodes[copy].rack == setup.nodes[node].rack) {
            Distance::SameRack
        } else {
            Distance::OffRack
        }
    }
}

/// How many times longer a task takes away from its data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slowdown {
    pub same_rack: f64,
    pub off_rack: f64,
}

impl Default for Slowdown {
    fn default() -> Slowdown {
        Slowdown { same_rack: 1.0, off_rack: 1.0 }
    }
}

impl Slowdown {
    /// An assumption, not a measurement.
    pub const OF_MAPS: Slowdown = Slowdown { same_rack: 1.2, off_rack: 1.5 };

    pub fn at(&self, distance: Distance) -> f64 {
        [1.0, self.same_rack, self.off_rack][distance as usize]
    }
}

/// The durations of one stage's tasks.
#[derive(Clone)]
pub struct Durations {
    model: TaskDuration,
    key: DrawKey,
}

impl Durations {
    pub fn new(seed: u64, app: &AppSpec, stage: &StageSpec) -> Durations {
        Durations::named(seed, &app.name, stage)
    }

    pub fn named(seed: u64, app_name: &str, stage: &StageSpec) -> Durations {
        Durations { model: stage.duration.clone(), key: DrawKey::new(seed, &["duration", app_name, &stage.name]) }
    }

    pub fn of(&self, task: u64) -> Millis {
        self.model.draw(task, || self.key)
    }

    /// The longest and the sum of the first `tasks` durations.
    pub fn longest_and_total(&self, tasks: u64) -> (Millis, u128) {
        match self.model {
            TaskDuration::Fixed(duration) => (duration, u128::from(duration) * u128::from(tasks)),
            _ => (0..tasks)
                .map(|task| self.of(task))
                .fold((0, 0), |(longest, total), duration| (longest.max(duration), total + u128::from(duration))),
        }
    }
}
