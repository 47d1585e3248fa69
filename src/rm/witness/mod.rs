//! The ResourceManager's answers to "why?".
//!
//! Most offers that a waiting application would refuse are never made, so it is asked to rehearse them: the
//! scheduler's own checks run on the real books, and what they counted is put back. Checks that are made only now and
//! then, such as the AM limits and the monitor's rounds, leave notes instead.

mod obstacle;
mod survey;

pub use obstacle::{AppLimit, Balk, Fit, Obstacle, PlannerWait, Sum, UserLimitTerm};
pub(super) use survey::{Promise, Reaction, Survey, rehearse, wanted};

use super::cluster::Cluster;
use super::manager::ResourceManager;
use super::preemption::claim::pays;
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::Grant;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A queue as preemption last saw it, with the partitions added up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    pub used: Resource,
    pub reserved: Resource,
    /// Under the FairScheduler, its minimum.
    pub guaranteed: Resource,
    /// Under the FairScheduler, its fair share.
    pub ideal: Resource,
    /// Within its users' limits, with and without what it has reserved.
    pub pending: Resource,
    pub pending_unreserved: Resource,
    /// What the round would go after but for the dead zone and the termination factor, and what it does go after.
    pub excess: Resource,
    pub target: Resource,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HeavyUser {
    pub name: Arc<str>,
    pub used: Resource,
    pub limit: Resource,
}

/// Why a round that goes after a queue may not take one of its containers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Immunity {
    LargerThanBudget,
    HoldsNothingOwed,
}

pub trait Witness {
    fn start_notes(&mut self) {}

    /// What stands between an application and its next container, if it waits for one. `failed` are the nodes that
    /// will never call in.
    fn obstacle(&self, cluster: &mut Cluster, app: AppId, failed: &BTreeSet<NodeId>) -> Option<Obstacle>;

    /// Whether it would take a container on the node if no limit applied.
    fn would_take(&self, cluster: &mut Cluster, app: AppId, node: NodeId) -> bool;

    /// By queue. Empty until the first round.
    fn standings(&self) -> Vec<Standing>;

    /// What a queue holds now, and the guarantee or fair share that goes with it.
    fn holding(&self, queue: QueueId, partition: PartitionId) -> (Resource, Resource);

    /// The application's own user, or else the heaviest other in its leaf, if above the limit that preemption goes by.
    fn heavy_user(&self, _cluster: &Cluster, _app: AppId, _is_own: bool) -> Option<HeavyUser> {
        None
    }

    fn fair_share(&self, _app: AppId) -> Option<Resource> {
        None
    }
}

impl ResourceManager {
    /// Comes before the first message, if the methods below are to be used.
    pub fn start_notes(&mut self) {
        self.scheduler.start_notes();
    }

    /// As events have changed it.
    pub fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    /// `None` if the application has been activated and asks for nothing, or has ended.
    pub fn obstacle(&mut self, app: AppId, failed: &BTreeSet<NodeId>) -> Option<Obstacle> {
        self.cluster.apps.get(app)?;
        let planned = || self.planner.as_ref()?.wait_of(app).map(Obstacle::Planner);
        self.scheduler.obstacle(&mut self.cluster, app, failed).or_else(planned)
    }

    /// Whether it would take a container on a node that had this much more room.
    pub fn could_have_used(&mut self, app: AppId, node: NodeId, taken: Resource) -> bool {
        self.cluster.nodes[node].free += taken;
        let could = self.cluster.apps.get(app).is_some() && self.scheduler.would_take(&mut self.cluster, app, node);
        self.cluster.nodes[node].free -= taken;
        could
    }

    pub fn standings(&self) -> Vec<Standing> {
        self.scheduler.standings()
    }

    /// In the node's partition.
    pub fn holding(&self, queue: QueueId, node: NodeId) -> (Resource, Resource) {
        self.scheduler.holding(queue, self.cluster.nodes[node].partition)
    }

    /// Under the CapacityScheduler.
    pub fn holding_in_all(&self, queue: QueueId) -> (Resource, Resource) {
        let parts = self.setup.partition_ids().map(|partition| self.scheduler.holding(queue, partition));
        parts.fold(Default::default(), |sum, part| (sum.0 + part.0, sum.1 + part.1))
    }

    /// Whether an operator or a point decision wants it.
    pub fn is_under_orders(&self, container: ContainerId) -> bool {
        self.cluster.orders.about(container).next().is_some()
    }

    pub fn queue_of(&self, app: AppId) -> Option<QueueId> {
        Some(self.cluster.apps.get(app)?.queue)
    }

    pub fn heavy_rival(&self, app: AppId) -> Option<HeavyUser> {
        self.scheduler.heavy_user(&self.cluster, app, false)
    }

    pub fn heavy_owner(&self, app: AppId) -> Option<HeavyUser> {
        self.scheduler.heavy_user(&self.cluster, app, true)
    }

    /// What an application holds, and under the FairScheduler its share.
    pub fn holding_of_app(&self, app: AppId) -> Option<(Resource, Option<Resource>)> {
        Some((self.cluster.apps.get(app)?.used, self.scheduler.fair_share(app)))
    }

    pub fn total(&self) -> Resource {
        self.cluster.calculator.total()
    }

    /// For the first pick of a round that goes after `target`.
    pub fn immunity(&self, grant: &Grant, target: Resource) -> Option<Immunity> {
        let (calculator, settings) = (&self.cluster.calculator, &self.setup.preemption);
        let counts = |budget| pays(calculator, grant.size, target, budget, settings.selectors.conservative_drf);
        match (counts(settings.dampers.budget(calculator.total())), counts(grant.size)) {
            (true, _) => None,
            (false, true) => Some(Immunity::LargerThanBudget),
            (false, false) => Some(Immunity::HoldsNothingOwed),
        }
    }
}
