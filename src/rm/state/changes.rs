//! What has changed in the ResourceManager's state. The state announces its changes here, and `skip` reads them.

use crate::model::ids::{AppId, NodeId};

/// All but the version is emptied after each message.
#[derive(Default)]
pub struct Changes {
    /// Rises with every change that an offer could notice, so an offer that leaves it alone has done nothing.
    version: u64,
    /// Whether anything that preemption reads has changed.
    pub in_books: bool,
    pub nodes: Vec<NodeId>,
    /// The applications whose AMs have something to hear.
    pub apps_with_news: Vec<AppId>,
    /// The same, where the news is only that a container has ended.
    pub apps_with_ends: Vec<AppId>,
}

impl Changes {
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Something that only offers read has changed, such as a count of missed offers.
    pub fn note_counters(&mut self) {
        self.version += 1;
    }

    /// Usage, demand or capacity has changed.
    pub fn note_books(&mut self) {
        self.version += 1;
        self.in_books = true;
    }
}
