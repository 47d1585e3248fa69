//! Finds queues by name, without a walk through the tree.

use super::{Destination, ancestors, short_name};
use crate::model::ids::QueueId;
use crate::model::queue::QueueSettings;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Every queue, whether or not it has been created yet.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    by_path: FxHashMap<Arc<str>, QueueId>,
    by_short_name: FxHashMap<Box<str>, Vec<QueueId>>,
    limits: Vec<CreationLimits>,
}

/// On what the CapacityScheduler creates below one parent.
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
        let id = QueueId(self.limits.len() as u32);
        self.by_path.insert(Arc::clone(path), id);
        self.by_short_name.entry(short_name(path).into()).or_default().push(id);
        self.limits.push(limits);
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

/// The queues that exist at one moment.
pub struct Tree<'a> {
    pub queues: &'a [QueueSettings],
    pub directory: &'a Directory,
    /// Asked only about dynamic queues.
    pub exists: &'a dyn Fn(QueueId) -> bool,
}

impl Tree<'_> {
    pub(super) fn queue(&self, id: QueueId) -> &QueueSettings {
        &self.queues[id.0 as usize]
    }

    fn has(&self, id: QueueId) -> bool {
        !self.queue(id).is_dynamic || (self.exists)(id)
    }

    pub(super) fn find(&self, path: &str) -> Option<QueueId> {
        self.directory.find(path).filter(|&id| self.has(id))
    }

    /// By its path, or by a short name that only one queue has.
    pub(super) fn look_up(&self, name: &str) -> Result<QueueId, String> {
        let mut namesakes = self.directory.named(name).iter().copied().filter(|&id| self.has(id));
        match (self.find(name), namesakes.next(), namesakes.next()) {
            (Some(id), ..) | (None, Some(id), None) => Ok(id),
            (None, None, _) => Err(format!("there is no queue {name}")),
            (None, ..) => Err(format!("several queues are named {name}")),
        }
    }

    pub(super) fn nearest_ancestor(&self, path: &str) -> Option<QueueId> {
        ancestors(path).find_map(|ancestor| self.find(ancestor))
    }

    pub(super) fn child_count(&self, parent: QueueId) -> usize {
        self.queue(parent).children.iter().filter(|&&child| self.has(child)).count()
    }

    pub(super) fn leaf(&self, id: QueueId) -> Result<Destination, String> {
        let queue = self.queue(id);
        if queue.is_leaf() {
            Ok(Destination::Leaf(id))
        } else {
            Err(format!("{} is a parent queue, not a leaf", queue.path))
        }
    }
}
