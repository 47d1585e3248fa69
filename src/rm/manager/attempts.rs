//! The life of containers and application attempts.

use super::ResourceManager;
use crate::model::ids::{AppId, ContainerId};
use crate::model::protocol::{Ask, Decision, KillCause, Location, RequestKey, follow};
use crate::model::resource::Resource;
use crate::model::time::spell;
use crate::rm::state::{EndedAm, RequestTable};

impl ResourceManager {
    pub(super) fn kill(&mut self, container: ContainerId, cause: KillCause) {
        self.scheduler.kill(&mut self.cluster, container, cause);
    }

    pub(super) fn unregister(&mut self, app: AppId) {
        let record = &mut self.cluster.apps[app];
        record.unregistered = true;
        if record.submission.am.is_none() {
            self.cluster.ended_ams.push(EndedAm { app, counts_as_failure: false });
        }
    }

    /// Ends the applications whose lifetime is over. Hadoop: `RMAppLifetimeMonitor#expire`.
    pub(super) fn expire_apps(&mut self) {
        while let Some(&(_, app)) = self.expiries.first().filter(|&&(time, _)| time <= self.cluster.now) {
            self.expiries.pop_first();
            // An application whose AM has unregistered is `FINISHING`, and ignores the kill.
            if let Some(record) = self.cluster.apps.get_mut(app).filter(|record| !record.unregistered) {
                record.expired = true;
                self.cluster.ended_ams.push(EndedAm { app, counts_as_failure: false });
            }
        }
        self.end_attempts();
    }

    /// Each step is taken for all the applications before the next, as Hadoop's event queue has it.
    pub(super) fn start_attempts(&mut self, apps: &[AppId]) {
        for &app in apps {
            self.cluster.apps[app].progress = Default::default();
            self.scheduler.add_attempt(&mut self.cluster, app);
        }
        for &app in apps {
            let Some(size) = self.cluster.apps[app].submission.am.map(|size| self.cut_to_largest_node(size)) else {
                continue;
            };
            let record = &mut self.cluster.apps[app];
            record.submission.am = Some(size);
            record.awaits_am_container = true;
            let partition =
                Some(self.scheduler.setup().partition_of_request(record.queue, record.submission.am_labels()));
            let ask =
                Ask { key: RequestKey::AM, location: Location::Any, size, count: 1, relax_locality: true, partition };
            let began = self.cluster.update_requests(app, &[ask]);
            self.scheduler.demand_changed(&mut self.cluster, app, began);
        }
    }

    /// The nodes may have shrunk since the submission, and a new attempt's AM is cut down for good instead of refused.
    /// Unlike Hadoop, this never cuts an amount to nothing. Hadoop: `AbstractYarnScheduler#normalizeResourceRequests`.
    fn cut_to_largest_node(&self, am: Resource) -> Resource {
        am.zip(self.cluster.largest_node, |asked, most| if most > 0 { asked.min(most) } else { asked })
    }

    /// Ends the attempts whose AM is gone, and starts new ones where that is allowed.
    /// Hadoop: `RMAppAttemptImpl#shouldCountTowardsMaxAttemptRetry`, `RMAppImpl#getNumFailedAppAttempts`.
    pub(super) fn end_attempts(&mut self) {
        if self.cluster.ended_ams.is_empty() {
            return;
        }
        let (mut retried, mut over) = (Vec::new(), Vec::new());
        for EndedAm { app, counts_as_failure } in std::mem::take(&mut self.cluster.ended_ams) {
            let record = &mut self.cluster.apps[app];
            record.failures += u32::from(counts_as_failure);
            let limit = record.submission.max_attempts;
            let retry = !record.unregistered && !record.expired && limit > 1 && record.failures < limit;
            let keep_running = retry && record.submission.keep_containers;
            self.clear_attempt(app, keep_running);
            if retry { retried.push(app) } else { over.push(app) }
        }
        // The end of an expired application takes its AM with it.
        self.cluster.ended_ams.clear();
        self.start_attempts(&retried);
        for app in over {
            if let Some(planner) = &mut self.planner {
                planner.app_ended(app);
            }
            self.scheduler.remove_app(&mut self.cluster, app);
            if let Some(beats) = &mut self.cluster.beats {
                beats.ams.remove(app);
            }
            if let Some(record) = self.cluster.apps.remove(app).filter(|record| !record.unregistered) {
                let lifetime = record.submission.lifetime.filter(|_| record.expired);
                let reason =
                    lifetime.map(|lifetime| format!("it was killed at the end of its lifetime, {}", spell(lifetime)));
                self.cluster.decisions.push(Decision::Failed { app, reason });
            }
        }
    }

    /// Hadoop: `CapacityScheduler#doneApplicationAttempt`, `FairScheduler#removeApplicationAttempt`.
    fn clear_attempt(&mut self, app: AppId, keep_running: bool) {
        let mut containers: Vec<ContainerId> = self.cluster.apps[app].live.values().copied().collect();
        containers.retain(|container| !(keep_running && self.cluster.containers[container].reported_running));
        follow(&self.cluster.order.kills, &mut containers, |&container| container);
        for container in containers {
            self.kill(container, KillCause::AttemptEnded);
        }
        for node in self.cluster.apps[app].reserved_nodes(&self.cluster.order) {
            self.scheduler.cancel_reservation(&mut self.cluster, node);
        }
        let record = &mut self.cluster.apps[app];
        record.requests = RequestTable::default();
        record.has_had_a_container = false;
        let completed = std::mem::take(&mut record.news).completed;
        if keep_running {
            record.news.completed = completed;
        }
        if let Some(planner) = &mut self.planner {
            planner.attempt_ended(app);
        }
        self.scheduler.remove_attempt(&mut self.cluster, app);
    }
}
