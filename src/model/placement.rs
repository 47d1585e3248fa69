//! Which queue a submission lands in.

use super::ids::QueueId;
use super::protocol::Submission;
use super::settings::Setup;

/// Queue mappings or placement rules.
#[derive(Clone, Debug, Default)]
pub struct PlacementRules {}

/// The leaf for an application, or why Hadoop refuses it. `exists` says whether a dynamic queue has been created;
/// the scheduler creates the leaf, and any dynamic parent, if not.
pub fn place(setup: &Setup, submission: &Submission, _exists: &dyn Fn(QueueId) -> bool) -> Result<QueueId, String> {
    let path = &submission.queue;
    let queue = setup.queue_ids().find(|&queue| setup.queues[queue].path == *path);
    let queue = queue.ok_or_else(|| format!("there is no queue {path}"))?;
    if setup.queues[queue].is_leaf() { Ok(queue) } else { Err(format!("{path} is a parent queue, not a leaf")) }
}
