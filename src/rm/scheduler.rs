//! What the ResourceManager asks of a scheduler. Hadoop: `AbstractYarnScheduler`.

use super::diagnostics::Diagnostics;
use super::policy::{Mark, VictimPolicy};
use super::state::{Cluster, Container, EndedAm, Offered, Placement, Purpose, QueueConfiguration, UseFor, note_end};
use crate::model::error::Result;
use crate::model::ids::{AppId, ContainerId, NodeId, QueueId};
use crate::model::protocol::{Ask, Decision, Grant, KillCause, Submission};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use std::any::Any;
use std::sync::Arc;

/// The leaf for a new application and its submission as Hadoop amends it, or why Hadoop refuses it.
pub type Admitted = Result<(QueueId, Submission), String>;

pub trait Scheduler: Diagnostics + Any {
    /// The settings as they stand, with the queues that are known so far.
    fn setup(&self) -> &Arc<Setup>;

    fn admit(&mut self, cluster: &mut Cluster, queues: &QueueConfiguration, submission: &Submission) -> Admitted;

    /// The request as it is stored, or why Hadoop refuses it.
    fn normalize(&self, cluster: &Cluster, app: AppId, ask: &Ask) -> Result<Ask, String>;

    fn add_attempt(&mut self, cluster: &mut Cluster, app: AppId);

    /// The attempt's requests, reservations and containers are already gone.
    fn remove_attempt(&mut self, cluster: &mut Cluster, app: AppId);

    fn remove_app(&mut self, cluster: &mut Cluster, app: AppId);

    /// `began` says that some key went from wanting nothing to wanting something.
    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, began: bool);

    /// The container is off its application's books. `given_back` says that it may count as payment for a mark.
    fn container_ended(&mut self, cluster: &mut Cluster, grant: &Grant, began_asking: bool, given_back: bool);

    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId);

    /// A node's heartbeat, after its finished containers have been released.
    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) -> Offered;

    /// Global or asynchronous scheduling: places containers until no application can have another.
    fn place_all(&mut self, cluster: &mut Cluster);

    /// Carries out a step of a plan unless a limit forbids it, and says whether it did.
    fn place(&mut self, cluster: &mut Cluster, placement: Placement) -> bool;

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource;

    fn cluster_resized(&mut self, cluster: &mut Cluster);

    /// Follows [`Scheduler::cluster_resized`], since Hadoop's label manager tells of every node that comes or goes.
    /// `came` is `None` for one that went.
    fn labels_updated(&mut self, _cluster: &mut Cluster, _came: Option<NodeId>) {}

    /// `setup` has the same tree of queues.
    fn reconfigure(&mut self, cluster: &mut Cluster, setup: Setup);

    /// The periodic message. `policy` is `None` while preemption is off. Returns whether the next one could do
    /// something even though nothing changes in between.
    fn monitor(&mut self, cluster: &mut Cluster, policy: Option<&mut dyn VictimPolicy>) -> Result<bool>;

    /// Whether the current message has done something that calls for [`Scheduler::monitor`] at once.
    fn take_update_request(&mut self) -> bool {
        false
    }

    /// Adds to an AM's news the warnings that it is to hear again.
    fn repeat_warnings(&self, _cluster: &mut Cluster, _app: AppId) {}

    /// A time that was put in `Cluster::timers` has come.
    fn timer(&mut self, _cluster: &mut Cluster) {}

    /// The warning that stands against a container.
    fn mark(&self, container: ContainerId) -> Option<&Mark>;

    /// Moves the applications in `cluster.own.reranked` to their new places, and empties that list.
    fn follow_own_ranks(&mut self, cluster: &mut Cluster);

    /// Called at the end of each message. Returns the widest set of nodes whose offer could be of use.
    fn outlook(&mut self, cluster: &Cluster) -> UseFor;

    fn audit(&self, cluster: &Cluster) -> Result<()>;

    /// Does nothing to a container that has already ended. Hadoop: `AbstractYarnScheduler#completedContainer`.
    fn kill(&mut self, cluster: &mut Cluster, container: ContainerId, cause: KillCause) {
        let Some(record) = cluster.live_container(container) else { return };
        let reported_running = record.reported_running;
        cluster.decisions.push(Decision::Killed { container, cause });
        self.end_container(cluster, container, Some(cause));
        if !reported_running {
            cluster.free(container);
        }
    }

    /// Takes a live container off every book but its node's. `killed` is `None` if it exited.
    fn end_container(&mut self, cluster: &mut Cluster, container: ContainerId, killed: Option<KillCause>) {
        let Container { grant, allocated, warned, .. } = cluster.containers[&container];
        if !grant.is_am {
            let (age, warned_for) = (cluster.now - allocated, warned.map(|at| cluster.now - at));
            note_end(&mut cluster.apps[grant.app].history, grant.key.priority, age, warned_for, killed);
        }
        let began_asking = cluster.disown(container);
        let purposes = cluster.orders.close(container);
        // What was owed under an order pays nothing towards the monitor's amount.
        let is_payment = purposes.is_empty() && killed.is_none_or(|cause| cause == KillCause::Released);
        self.container_ended(cluster, &grant, began_asking, is_payment);
        cluster.points.far_from_data.remove(&container);
        if purposes.contains(&Purpose::MoveToData) {
            let requests = cluster.apps[grant.app].requests.key_mut(grant.key);
            requests.moving += 1;
            requests.counters.opportunities = 0;
        }
        if grant.is_am {
            cluster.ended_ams.push(EndedAm { app: grant.app, counts_as_failure: killed.is_none() });
        }
    }
}
