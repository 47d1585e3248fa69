//! Notices when an application is overtaken by one that it would have gone before, had its priority not been cut.

use super::world::World;
use crate::model::fact::Fact;
use crate::model::ids::{AppId, QueueId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Decision, Grant};
use crate::model::queue::OrderingPolicy;
use crate::model::settings::{SchedulerKind, Setup};
use crate::model::time::Millis;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Overtaking {
    pub by: AppId,
    /// The priorities that the waiting application and the other one asked for.
    pub own_priority: i32,
    pub other_priority: i32,
}

/// By leaf and by the priority that was asked for: the application that was last served, and when.
#[derive(Default)]
pub struct LastServed(BTreeMap<(QueueId, i32), (Millis, AppId)>);

impl LastServed {
    /// An application is served when it is activated, and when it is allocated a container.
    pub fn follow(&mut self, world: &World, fact: &Fact) {
        if let Fact::Decided(Decision::Activated { app } | Decision::Allocated(Grant { app, .. })) = *fact
            && let Some((spec, leaf)) = world.specs.get(&app).zip(world.app(app).queue)
        {
            self.0.insert((leaf, spec.priority_in(leaf, &world.setup)), (world.now, app));
        }
    }

    /// Only FIFO ordering looks at priorities (`FifoOrderingPolicy`), and every priority from the maximum up has become
    /// the maximum (`CapacityScheduler#checkAndGetApplicationPriority`).
    pub fn overtaking(&self, spec: &AppSpec, leaf: QueueId, since: Millis, setup: &Setup) -> Option<Overtaking> {
        let (own_priority, max) = (spec.priority_in(leaf, setup), setup.scheduler.max_application_priority);
        let goes_by_priority = setup.scheduler.kind == SchedulerKind::Capacity
            && setup.queues[leaf].ordering_policy == OrderingPolicy::Fifo;
        if !goes_by_priority || own_priority <= max {
            return None;
        }
        let mut made_equal = self.0.range((leaf, max)..(leaf, own_priority));
        let (&(_, other_priority), &(_, by)) = made_equal.find(|(_, (served_at, _))| *served_at >= since)?;
        Some(Overtaking { by, own_priority, other_priority })
    }
}
