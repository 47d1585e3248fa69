//! The queues that exist at one moment, as placement looks them up.

use super::Destination;
use crate::model::ids::QueueId;
use crate::model::queue::QueueSettings;
use crate::model::queue_mapping::{Directory, ancestors};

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

    pub(super) fn has(&self, id: QueueId) -> bool {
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

    /// Whether at least `count` of the parent's children exist. The search starts with the latest, which seldom do.
    pub(super) fn has_children(&self, parent: QueueId, count: usize) -> bool {
        let children = &self.queue(parent).children;
        let mut absent = children.iter().rev().filter(|&&child| !self.has(child));
        children.len().checked_sub(count).is_some_and(|spare| absent.nth(spare).is_none())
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
