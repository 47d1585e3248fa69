//! What every kind of policy sees of an application and of a node. A real ResourceManager knows all of it.

use super::ids::{AppId, NodeId, PartitionId, RackId};
use super::resource::Resource;
use super::time::Millis;
use serde::Serialize;
use std::sync::Arc;

/// An application, as the ResourceManager knows it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct AppView {
    pub id: AppId,
    pub name: Arc<str>,
    /// YARN's application type: the scenario's `kind`, such as `mapreduce` or `spark`.
    #[serde(rename = "type")]
    pub kind: Arc<str>,
    pub user: Arc<str>,
    /// The full path of its leaf.
    pub queue: Arc<str>,
    pub priority: i32,
    #[serde(rename = "submitted_ms")]
    pub submitted: Millis,
    /// The time on the simulated clock by which it should have finished.
    #[serde(rename = "deadline_ms")]
    pub deadline: Option<Millis>,
    /// From 0 to 1, as the AM reported it in its last heartbeat.
    pub progress: f64,
    /// Containers and reservations.
    pub held: Resource,
    /// What it has asked for and not yet got.
    pub pending: Resource,
    /// In a preemption round of the FairScheduler, whose own choice takes no application below it.
    pub fair_share: Option<Resource>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeView {
    pub id: NodeId,
    pub rack: RackId,
    pub capacity: Resource,
    pub free: Resource,
    #[serde(skip)]
    pub(crate) partition: PartitionId,
}

/// An AM's progress as the ResourceManager knows it. A change arrives with the AM's next heartbeat, even a skipped one.
#[derive(Clone, Copy, Default)]
pub struct ReportedProgress {
    before: f64,
    after: f64,
    heartbeat: Millis,
}

impl ReportedProgress {
    pub fn expect(&mut self, progress: f64, heartbeat: Millis) {
        if heartbeat > self.heartbeat {
            self.before = self.after;
        }
        (self.after, self.heartbeat) = (progress, heartbeat);
    }

    pub fn at(&self, now: Millis) -> f64 {
        if now >= self.heartbeat { self.after } else { self.before }
    }
}

#[test]
fn progress_is_known_from_the_heartbeat_that_reports_it() {
    let mut progress = ReportedProgress::default();
    progress.expect(0.25, 3000);
    progress.expect(0.5, 3000);
    assert_eq!([progress.at(2999), progress.at(3000)], [0.0, 0.5]);
    progress.expect(0.75, 9000);
    assert_eq!([progress.at(8999), progress.at(9000)], [0.5, 0.75]);
}
