//! Queues' names, and the settings that say which queue an application lands in. `queue_tree` applies them.

use super::fair::SchedulingPolicy;
use super::ids::QueueId;
use super::queue::{Amount, QueueSettings};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What an application asks for when it names no queue.
pub const NO_QUEUE: &str = "default";

#[derive(Clone, Debug, Default)]
pub struct PlacementRules {
    pub directory: Directory,
    pub mappings: Vec<Mapping>,
    /// The places in `mappings`, as `queue_tree::mappings::by_name` files them.
    pub mappings_by_name: FxHashMap<Box<str>, Vec<usize>>,
    /// The mappings also apply to an application that names a queue.
    pub mappings_override: bool,
    pub rules: Vec<Rule>,
    /// The scheduling policy of the queues that the FairScheduler creates.
    pub default_policy: SchedulingPolicy,
}

/// A queue mapping of the CapacityScheduler.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub matcher: Matcher,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Matcher {
    Everyone,
    User(String),
    Group(String),
    Application(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Any part of `pattern` may be a variable.
    Place {
        pattern: String,
        create: bool,
        fallback: Fallback,
    },
    SetDefault(String),
    Reject,
}

/// What a mapping does when its queue cannot be used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fallback {
    Skip,
    PlaceDefault,
    Reject,
}

/// A placement rule of the FairScheduler.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub kind: RuleKind,
    /// Whether the rule may name a queue that is not declared.
    pub create: bool,
    /// Gives the parent of its queue, in place of root.
    pub parent: Option<Box<Rule>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuleKind {
    Specified,
    User,
    PrimaryGroup,
    SecondaryGroupExistingQueue,
    /// With a full path.
    Default(String),
    Reject,
}

impl Rule {
    /// Whether no application can get past it.
    pub fn is_terminal(&self) -> bool {
        let itself = match self.kind {
            RuleKind::Specified | RuleKind::SecondaryGroupExistingQueue => false,
            RuleKind::User | RuleKind::PrimaryGroup | RuleKind::Default(_) => self.create,
            RuleKind::Reject => true,
        };
        itself && self.parent.as_deref().is_none_or(Rule::is_terminal)
    }
}

/// Finds queues by name, without a walk through the tree.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    by_path: FxHashMap<Arc<str>, QueueId>,
    by_short_name: FxHashMap<Box<str>, Vec<QueueId>>,
    limits: Vec<CreationLimits>,
    /// By parent, the dynamic queues that have, or once had, another form of capacity than a weight.
    unweighted: FxHashMap<QueueId, BTreeSet<QueueId>>,
}

/// The limits on what the CapacityScheduler creates below one parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CreationLimits {
    pub max_queues: u32,
    pub maximum_depth: u32,
}

impl Default for CreationLimits {
    fn default() -> CreationLimits {
        CreationLimits { max_queues: 1000, maximum_depth: 2 }
    }
}

impl Directory {
    /// Queues are added in the order of their ids.
    pub fn add(&mut self, path: &Arc<str>, limits: CreationLimits) {
        self.insert(QueueId(self.limits.len() as u32), path, limits);
    }

    pub fn insert(&mut self, id: QueueId, path: &Arc<str>, limits: CreationLimits) {
        self.by_path.insert(Arc::clone(path), id);
        self.by_short_name.entry(short_name(path).into()).or_default().push(id);
        self.limits.resize(self.limits.len().max(id.0 as usize + 1), limits);
        self.limits[id] = limits;
    }

    /// A queue has been added, or has new settings.
    pub fn note_capacity(&mut self, id: QueueId, settings: &QueueSettings) {
        let has_weight = matches!(settings.unlabelled().capacity, Amount::Weight(_));
        if let Some(parent) = settings.parent.filter(|_| settings.is_dynamic && !has_weight) {
            self.unweighted.entry(parent).or_default().insert(id);
        }
    }

    /// At least those of the parent's dynamic children whose capacity is no weight.
    pub fn unweighted_below(&self, parent: QueueId) -> impl Iterator<Item = QueueId> {
        self.unweighted.get(&parent).into_iter().flatten().copied()
    }

    pub fn find(&self, path: &str) -> Option<QueueId> {
        self.by_path.get(path).copied()
    }

    pub fn named(&self, short_name: &str) -> &[QueueId] {
        self.by_short_name.get(short_name).map_or(&[], Vec::as_slice)
    }

    pub fn limits(&self, parent: QueueId) -> CreationLimits {
        self.limits[parent]
    }
}

pub fn short_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

pub fn full_path(name: &str) -> String {
    if name == "root" || name.starts_with("root.") { name.into() } else { format!("root.{name}") }
}

/// The parent's path, then its parent's, and so on.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('.').map(|(end, _)| &path[..end])
}
