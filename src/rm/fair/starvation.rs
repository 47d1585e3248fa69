//! The second half of an update: who has been below a share for too long.

use super::{FairScheduler, less};
use crate::model::error::Result;
use crate::model::ids::{AppId, QueueId};
use crate::model::protocol::{Damper, Decision, FairDamper, follow};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::rm::policy::VictimPolicy;
use crate::rm::state::Cluster;
use std::collections::BTreeMap;

/// What one update leaves for the next.
#[derive(Default)]
pub struct Watch {
    last: Findings,
    /// The leaves that have had an attempt since they were last examined, by seniority. Every other leaf was at its
    /// minimum share at `last_examined`.
    leaves: BTreeMap<usize, QueueId>,
    last_examined: Millis,
    /// The latest time at which an attempt's starvation will be looked at again.
    cooling_until: Millis,
    damper: Option<Damper>,
}

#[derive(Default)]
struct Findings {
    has_examined: bool,
    at_fair_share: Vec<AppId>,
    at_min_share: Vec<QueueId>,
    starved: Vec<AppId>,
    awaits_timeout: bool,
    damper: Option<FairDamper>,
}

impl Findings {
    /// Whether a leaf or an attempt that has been short since then counts as starved.
    fn is_overdue(&mut self, queue: QueueId, short_for: Millis, timeout: Option<Millis>) -> bool {
        let damper = match timeout {
            Some(timeout) if short_for >= timeout => return true,
            Some(_) => FairDamper::TimeoutRunning { queue },
            None => FairDamper::NoTimeout { queue },
        };
        self.awaits_timeout |= timeout.is_some();
        self.damper = self.damper.max(Some(damper));
        false
    }
}

impl FairScheduler {
    /// Whether the attempt may reserve a node, and keep an earmark. Hadoop: `FSAppAttempt#isStarved`.
    pub(super) fn is_starved(&self, cluster: &Cluster, app: AppId) -> bool {
        let attempt = &self.attempts[app];
        !attempt.min_share_starvation.is_zero()
            || self.is_below(cluster, attempt.queue, cluster.apps[app].used, self.share_of(app))
    }

    /// The leaf has a new attempt.
    pub(super) fn watch_leaf(&mut self, id: QueueId) {
        let leaf = &mut self.queues[id];
        if self.watch.leaves.insert(leaf.seniority, id).is_none() {
            leaf.last_at_min_share = leaf.last_at_min_share.max(self.watch.last_examined);
            if self.watch.last.has_examined {
                self.watch.last.at_min_share.push(id);
            }
        }
    }

    /// Hadoop: `FairScheduler#shouldAttemptPreemption`.
    fn is_above_utilization_threshold(&self, cluster: &Cluster) -> bool {
        let (used, total) = (self.queues[QueueId::ROOT].used, cluster.calculator.total());
        let threshold = self.setup.scheduler.fair.cluster_utilization_threshold as f32;
        (0..2).any(|index| used.0[index] as f32 / total.0[index] as f32 > threshold)
    }

    /// Returns whether a timeout is running, so that the next update could find more.
    pub(super) fn check_starvation(&mut self, cluster: &mut Cluster, policy: &mut dyn VictimPolicy) -> Result<bool> {
        let mut is_waiting = false;
        let mut found = self.make_up_for_skipped_updates(cluster.now);
        let damper = if self.is_above_utilization_threshold(cluster) {
            self.refresh_lines(cluster);
            let mut leaves = std::mem::take(&mut self.watch.leaves);
            leaves.retain(|_, &mut leaf| {
                self.examine_leaf(cluster, leaf, &mut found);
                self.queues[leaf].attempts > 0
            });
            self.watch.leaves = leaves;
            self.watch.last_examined = cluster.now;
            found.has_examined = true;
            let damper = if !found.starved.is_empty() {
                self.relieve(cluster, &mut found.starved, policy)?
            } else if cluster.now < self.watch.cooling_until {
                self.watch.damper
            } else {
                Some(Damper::Fair(found.damper.unwrap_or(FairDamper::NobodyStarved)))
            };
            is_waiting = found.awaits_timeout || cluster.now <= self.watch.cooling_until;
            damper
        } else {
            Some(Damper::Fair(FairDamper::BelowUtilizationThreshold))
        };
        self.watch.last = found;
        if std::mem::replace(&mut self.watch.damper, damper) != damper {
            cluster.decisions.push(Decision::HeldBack(damper));
        }
        Ok(is_waiting)
    }

    /// An update is skipped only if it would find what the last did, so all that it leaves is a later time.
    /// Returns empty findings.
    fn make_up_for_skipped_updates(&mut self, now: Millis) -> Findings {
        let interval = self.setup.scheduler.fair.update_interval;
        let previous = now.saturating_sub(1) / interval * interval;
        let Findings { has_examined, mut at_fair_share, mut at_min_share, .. } = std::mem::take(&mut self.watch.last);
        if has_examined {
            self.watch.last_examined = self.watch.last_examined.max(previous);
        }
        for app in at_fair_share.drain(..) {
            if let Some(attempt) = self.attempts.get_mut(app) {
                attempt.last_at_fair_share = attempt.last_at_fair_share.max(previous);
            }
        }
        for leaf in at_min_share.drain(..) {
            self.queues[leaf].last_at_min_share = self.queues[leaf].last_at_min_share.max(previous);
        }
        Findings { at_fair_share, at_min_share, ..Findings::default() }
    }

    /// Whether an attempt that is in line is not cooling down. Hadoop: `FSAppAttempt#shouldCheckForStarvation`.
    fn is_due(&self, cluster: &Cluster, app: AppId) -> bool {
        cluster.now >= self.attempts[app].next_starvation_check
    }

    /// Hadoop: `FSLeafQueue#updateStarvedApps`.
    fn examine_leaf(&mut self, cluster: &mut Cluster, leaf: QueueId, found: &mut Findings) {
        let mut deficit = self.min_share_starvation(cluster.now, leaf, found);
        if self.queues[leaf].in_line == 0 {
            return;
        }
        let (line, mut for_fair_shares) = (std::mem::take(&mut self.queues[leaf].line), Resource::ZERO);
        for app in self.walk(cluster, leaf, &line, [true; 2]) {
            if self.is_due(cluster, app) {
                let starvation = self.fair_share_starvation(cluster, app, found);
                self.attempts[app].fair_share_starvation = starvation;
                if starvation.is_zero() {
                    break;
                }
                for_fair_shares += starvation;
                found.starved.push(app);
            }
        }
        self.clear_credits(cluster, leaf);
        deficit = less(deficit, for_fair_shares);
        for app in self.walk(cluster, leaf, &line, [true; 2]) {
            if deficit.is_zero() {
                break;
            }
            if self.is_due(cluster, app) {
                deficit = self.credit(cluster, app, deficit);
                found.starved.push(app);
            }
        }
        self.queues[leaf].line = line;
    }

    /// An attempt that is cooling down, or wants nothing, keeps its min-share starvation.
    fn clear_credits(&mut self, cluster: &mut Cluster, leaf: QueueId) {
        let mut credited = std::mem::take(&mut self.queues[leaf].credited);
        credited.retain(|&app| self.attempts.get(app).is_some());
        let is_examined = |&app: &AppId| self.attempts[app].listing.is_some() && self.is_due(cluster, app);
        let (cleared, kept): (Vec<AppId>, _) = credited.into_iter().partition(is_examined);
        self.queues[leaf].credited = kept;
        for app in cleared {
            self.attempts[app].min_share_starvation = Resource::ZERO;
            cluster.changes.note_counters();
        }
    }

    /// Gives an attempt its part of the leaf's deficit, and returns the rest.
    /// Hadoop: `FSLeafQueue#updateStarvedAppsMinshare`.
    fn credit(&mut self, cluster: &mut Cluster, app: AppId, deficit: Resource) -> Resource {
        let (attempt, leaf) = (&self.attempts[app], self.attempts[app].queue);
        let unmet = less(attempt.demand - cluster.apps[app].used, attempt.fair_share_starvation);
        // An attempt that wants more than the deficit is credited with the difference, not with the deficit.
        let wants_more = self.calculator_in(cluster, leaf).above(unmet, deficit);
        let (credit, rest) =
            if wants_more { (less(unmet, deficit), Resource::ZERO) } else { (unmet, less(deficit, unmet)) };
        self.attempts[app].min_share_starvation = credit;
        self.queues[leaf].credited.push(app);
        self.note_leaf_changed(leaf);
        cluster.changes.note_counters();
        rest
    }

    /// Hadoop: `FSAppAttempt#fairShareStarvation`.
    fn fair_share_starvation(&mut self, cluster: &Cluster, app: AppId, found: &mut Findings) -> Resource {
        let (attempt, used, share) = (&self.attempts[app], cluster.apps[app].used, self.share_of(app));
        let (queue, settings) = (attempt.queue, self.settings(attempt.queue));
        let owed = share.times((settings.fair_share_preemption_threshold as f32).into()).each_min(attempt.demand);
        if self.is_below(cluster, queue, used, owed) {
            let short_for = cluster.now - attempt.last_at_fair_share;
            let is_overdue = found.is_overdue(queue, short_for, settings.fair_share_preemption_timeout);
            return if is_overdue { less(owed, used) } else { Resource::ZERO };
        }
        if self.is_below(cluster, queue, used, share) {
            found.damper = found.damper.max(Some(FairDamper::AboveShareThreshold { queue }));
        }
        self.attempts[app].last_at_fair_share = cluster.now;
        found.at_fair_share.push(app);
        Resource::ZERO
    }

    /// Hadoop: `FSLeafQueue#minShareStarvation`.
    fn min_share_starvation(&mut self, now: Millis, id: QueueId, found: &mut Findings) -> Resource {
        let (leaf, settings) = (&self.queues[id], self.settings(id));
        let deficit = less(settings.min_resources.each_min(leaf.demand), leaf.used);
        if deficit.is_zero() {
            self.queues[id].last_at_min_share = now;
            found.at_min_share.push(id);
            return deficit;
        }
        // The use of an extra resource beyond the minimum is a negative deficit, which counts like any other.
        let timeout = settings.min_share_preemption_timeout;
        let matters = timeout.is_some() || !deficit.floored().is_zero();
        if matters && found.is_overdue(id, now - leaf.last_at_min_share, timeout) { deficit } else { Resource::ZERO }
    }

    /// Preempts for each starved attempt. If nothing was marked, returns why. Hadoop: `FSPreemptionThread#run`.
    fn relieve(
        &mut self,
        cluster: &mut Cluster,
        starved: &mut Vec<AppId>,
        policy: &mut dyn VictimPolicy,
    ) -> Result<Option<Damper>> {
        starved.sort_by_key(|&app| (self.starvation_of(app), app));
        starved.dedup();
        follow(&cluster.order.fair.starved, starved, |&app| app);
        let setup = &self.setup;
        // Hadoop means to add four node heartbeats, but reads their period before it has been set.
        let pause = setup.preemption.max_wait_before_kill + setup.scheduler.fair.wait_time_before_next_starvation_check;
        let mut dampers = Vec::new();
        for app in starved.drain(..) {
            dampers.push(self.preempt_for(cluster, app, policy)?);
            self.attempts[app].next_starvation_check = cluster.now + pause;
            self.watch.cooling_until = cluster.now + pause;
        }
        Ok(dampers.into_iter().min().flatten())
    }

    pub(super) fn starvation_of(&self, app: AppId) -> Resource {
        self.attempts[app].fair_share_starvation + self.attempts[app].min_share_starvation
    }
}
