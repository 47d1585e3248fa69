//! Which queue a submission lands in.

mod directory;
pub mod mappings;
pub mod rules;

pub use directory::{CreationLimits, Directory, Tree};

use super::ids::QueueId;
use super::protocol::Submission;
use super::settings::{SchedulerKind, Setup};
use std::sync::Arc;

/// What an application asks for when it names no queue.
pub const NO_QUEUE: &str = "default";

#[derive(Clone, Debug, Default)]
pub struct PlacementRules {
    pub directory: Directory,
    /// The CapacityScheduler's.
    pub mappings: Vec<mappings::Mapping>,
    /// The mappings also apply to an application that names a queue.
    pub mappings_override: bool,
    /// The FairScheduler's.
    pub rules: Vec<rules::Rule>,
    /// Of the queues that the FairScheduler creates.
    pub default_policy: super::fair::SchedulingPolicy,
}

/// What placement looks at in a submission.
#[derive(Clone, Copy)]
pub struct Applicant<'a> {
    pub user: &'a str,
    pub groups: &'a [Arc<str>],
    pub name: &'a str,
    pub queue: &'a str,
}

impl<'a> Applicant<'a> {
    pub fn new(setup: &'a Setup, user: &'a str, name: &'a str, queue: &'a str) -> Applicant<'a> {
        let groups = setup.users.get(user).map_or(&[][..], |user| &user.groups);
        Applicant { user, groups, name, queue }
    }
}

#[derive(Debug, PartialEq)]
pub enum Destination {
    Leaf(QueueId),
    /// The full path of a leaf that may be created, with any parents that it lacks.
    New(String),
}

/// Where the rules of `setup` lead in a tree, which need not be its own.
pub fn destination(setup: &Setup, tree: &Tree, applicant: &Applicant) -> Result<Destination, String> {
    match setup.scheduler.kind {
        SchedulerKind::Capacity => mappings::destination(setup, tree, applicant),
        SchedulerKind::Fair => rules::destination(&setup.placement, tree, applicant),
    }
}

/// The leaf for an application, or why Hadoop refuses it. `exists` says whether a dynamic queue has been created;
/// the scheduler creates the leaf, and any dynamic parent, if not.
pub fn place(setup: &Setup, submission: &Submission, exists: &dyn Fn(QueueId) -> bool) -> Result<QueueId, String> {
    let tree = Tree { queues: &setup.queues, directory: &setup.placement.directory, exists };
    let applicant = Applicant::new(setup, &submission.user, &submission.name, &submission.queue);
    match destination(setup, &tree, &applicant)? {
        Destination::Leaf(leaf) => Ok(leaf),
        Destination::New(path) => (tree.directory.find(&path).filter(|&leaf| setup.queues[leaf].is_leaf()))
            .ok_or_else(|| format!("an earlier application has kept {path} from being created")),
    }
}

/// A user's or a group's name as one part of a path.
fn as_queue_name(name: &str) -> String {
    name.replace('.', "_dot_")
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
