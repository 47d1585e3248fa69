//! Sentences that explain a result which the figures alone would leave a puzzle.

use super::Meter;
use super::dampers::explain;
use super::leaf::Leaf;
use super::partitions::caption;
use super::tally::{AppCounts, QueueTotals};
use crate::model::fact::{Incident, Verdict};
use crate::model::ids::QueueId;
use crate::model::job::AppSpec;
use crate::model::protocol::Damper;
use crate::model::settings::{SchedulerKind, Setup};
use crate::model::time::{MINUTE, Millis, SECOND, spell};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Reasons can name the application, so there may be as many as there are rejections.
const MAX_REJECTION_REASONS: usize = 3;

/// In a burst of submissions, some are held back for a few seconds in almost any run.
const NOTABLE_HOLD: Millis = MINUTE;

struct Rejections {
    reason: String,
    first: Arc<str>,
    count: u64,
}

#[derive(Default)]
pub struct Explanations {
    /// Why the monitor takes nothing at present.
    pub damper: Option<Damper>,
    /// How long each damper has held while one queue starved and another borrowed.
    held_for: BTreeMap<Option<Damper>, Millis>,
    rejections: Vec<Rejections>,
    first_failure: Option<String>,
    first_overwrite: Option<String>,
    /// Of the applications that went to another queue than they named.
    first_diverted: Option<String>,
    diverted: u64,
    /// Of the applications whose priority the scheduler lowered.
    first_priority_cut: Option<String>,
    priorities_cut: u64,
}

impl Explanations {
    /// For this long one queue has starved while another borrowed in the same partition.
    pub fn pass(&mut self, time: Millis) {
        if time > 0 {
            *self.held_for.entry(self.damper).or_default() += time;
        }
    }

    /// To ask for the default queue is to leave the choice to the rules.
    pub fn note_placement(&mut self, app: &AppSpec, path: &str) {
        let is_named = path.strip_suffix(&*app.queue).is_some_and(|above| above.is_empty() || above.ends_with('.'));
        if !is_named && !matches!(&*app.queue, "default" | "root.default") {
            self.diverted += 1;
            self.first_diverted.get_or_insert_with(|| {
                format!("{} asked for {}, but a mapping or placement rule put it in {path}", app.name, app.queue)
            });
        }
    }

    /// Hadoop: `CapacityScheduler#checkAndGetApplicationPriority`.
    pub fn note_priority(&mut self, app: &AppSpec, queue: QueueId, setup: &Setup) {
        let (asked, max) = (app.priority_in(queue, setup), setup.scheduler.max_application_priority);
        if setup.scheduler.kind == SchedulerKind::Capacity && asked > max {
            self.priorities_cut += 1;
            self.first_priority_cut.get_or_insert_with(|| {
                format!(
                    "the priority of {} was cut from {asked} to {max} (raise scheduler.max_application_priority)",
                    app.name
                )
            });
        }
    }

    pub fn note_failure(&mut self, app: &str, reason: Option<&str>) {
        self.first_failure.get_or_insert_with(|| format!("{app} failed: {}", reason.unwrap_or("no reason was given")));
    }

    pub fn note_incident(&mut self, app: &str, incident: Incident) {
        if let (Incident::AskOverwritten { priority, lost, by }, None) = (incident, &self.first_overwrite) {
            self.first_overwrite = Some(format!(
                "{app}'s request for {lost} was overwritten by its request for {by}, because both have priority \
                 {priority} (give them different priorities, or set scheduler.mixed_sizes to separate)"
            ));
        }
    }

    pub fn note_rejection(&mut self, app: &Arc<str>, reason: &str) {
        if let Some(known) = self.rejections.iter_mut().find(|known| known.reason == reason) {
            known.count += 1;
        } else if self.rejections.len() < MAX_REJECTION_REASONS {
            self.rejections.push(Rejections { reason: reason.into(), first: Arc::clone(app), count: 1 });
        }
    }
}

impl Meter {
    pub(super) fn notes(&self, verdict: Verdict, total: &QueueTotals) -> Vec<String> {
        let starvation = match total.preempted + total.released {
            0 => self.why_nothing_was_preempted(total),
            _ => self.why_still_starved(),
        };
        let firsts = [
            (&self.explanations.first_overwrite, self.incidents.counts.asks_overwritten),
            (&self.explanations.first_failure, total.apps.failed),
            (&self.placements.first_barred, self.placements.barred),
            (&self.explanations.first_diverted, self.explanations.diverted),
            (&self.explanations.first_priority_cut, self.explanations.priorities_cut),
        ];
        let firsts = firsts.into_iter().filter_map(|(first, count)| match count {
            0 | 1 => first.clone(),
            _ => Some(format!("{}; that is the first of {count}", first.as_ref()?)),
        });
        starvation
            .into_iter()
            .chain(self.what_was_held_back())
            .chain(firsts)
            .chain(self.why_rejected(total.apps.rejected))
            .chain(self.what_is_unfinished(verdict, &total.apps))
            .chain(self.what_the_warmup_hides())
            .collect()
    }

    /// The leaf with the longest wait by this measure, if that is more than a monitor interval.
    fn most_starved(&self, wait: impl Fn(&Leaf) -> Millis) -> Option<(Arc<str>, String)> {
        let waits = self
            .charted
            .iter()
            .map(|&(leaf, partition)| (leaf, partition, wait(&self.partitions.books[partition].leaves[leaf])));
        let (leaf, partition, wait) = waits.min_by_key(|&(_, _, wait)| Reverse(wait))?;
        (wait > self.setup.preemption.monitoring_interval).then(|| (caption(leaf, partition, &self.setup), spell(wait)))
    }

    fn why_nothing_was_preempted(&self, total: &QueueTotals) -> Option<String> {
        // A lone queue waits only for itself.
        self.setup.leaves().nth(1)?;
        let (queue, wait) = self.most_starved(|leaf| leaf.episodes.longest)?;
        let (settings, held_for) = (&self.setup.preemption, &self.explanations.held_for);
        let longest = held_for.iter().filter(|(damper, _)| damper.is_some() || total.warned > 0);
        let reason = match longest.max_by_key(|&(_, time)| time) {
            _ if held_for.is_empty() => {
                "no other queue was above its guarantee, so there was nothing to take back".into()
            }
            _ if !settings.is_on() => "preemption is off (set preemption.policy, or try --policy hadoop)".into(),
            _ if settings.observe_only => "preemption.observe_only is set".into(),
            Some((Some(damper), _)) => explain(*damper, &self.setup),
            Some((None, _)) if settings.selectors.lazy => {
                "preemption.lazy kills a warned container only for a request that then fits on its node".into()
            }
            Some((None, _)) => format!(
                "no warned container was still needed after preemption.max_wait_before_kill ({}), or the run ended first",
                spell(settings.max_wait_before_kill)
            ),
            None if self.setup.scheduler.kind == SchedulerKind::Fair => {
                "no container was warned (see the queue's min_share_preemption_timeout, \
                 fair_share_preemption_timeout and fair_share_preemption_threshold)"
                    .into()
            }
            None => "no round of the monitor warned a container (see preemption.monitoring_interval)".into(),
        };
        Some(format!("{queue} was starved for {wait}, but nothing was preempted: {reason}"))
    }

    fn why_still_starved(&self) -> Option<String> {
        let open = |leaf: &Leaf| leaf.starved_since.map_or(0, |since| self.now - since);
        let (queue, wait) = self.most_starved(open)?;
        let reason = self.explanations.damper.map(|damper| format!(": {}", explain(damper, &self.setup)));
        Some(format!("{queue} was still starved at the end, after {wait}{}", reason.unwrap_or_default()))
    }

    /// About the leaf in which a limit held an application back for longest.
    fn what_was_held_back(&self) -> Option<String> {
        let leaves = self.setup.leaves().map(|leaf| (leaf, self.tallies[leaf].apps));
        let notable: Vec<_> = leaves.filter(|(_, apps)| apps.longest_held_back > NOTABLE_HOLD).collect();
        let (leaf, apps) = notable.iter().min_by_key(|(_, apps)| Reverse(apps.longest_held_back))?;
        let others = match notable.len() - 1 {
            0 => String::new(),
            count => format!("; see `apps_held_back` for {count} more of the queues"),
        };
        Some(format!(
            "in {}, {} of {} applications were held back for up to {} by {}; fairness does not count them{others}",
            self.setup.queues[*leaf].path,
            apps.held_back,
            apps.submitted,
            spell(apps.longest_held_back / SECOND * SECOND),
            limits_on_starting(&self.setup)
        ))
    }

    fn why_rejected(&self, rejected: u64) -> Vec<String> {
        let known = &self.explanations.rejections;
        let explained = known.iter().map(|Rejections { reason, first, count }| match count {
            1 => format!("{first} was rejected: {reason}"),
            _ => format!("{first} and {} more were rejected: {reason}", count - 1),
        });
        let others = rejected - known.iter().map(|known| known.count).sum::<u64>();
        let others = (others > 0).then(|| format!("rejected for other reasons, which apps.csv gives: {others}"));
        explained.chain(others).collect()
    }

    fn what_is_unfinished(&self, verdict: Verdict, totals: &AppCounts) -> Option<String> {
        let ending = match verdict {
            Verdict::Finished | Verdict::TimeLimit => "at its time limit",
            Verdict::Deadlock => "in a deadlock",
            Verdict::Livelock => "in a livelock",
        };
        let inactive = match self.app_totals.inactive {
            0 => String::new(),
            count => format!(", {count} of them held back by {}", limits_on_starting(&self.setup)),
        };
        let (unfinished, submitted) = (totals.unfinished, totals.submitted);
        (unfinished > 0).then(|| {
            format!(
                "the run ended {ending} with {unfinished} of {submitted} applications unfinished{inactive}; \
                 job times and slowdowns leave them out"
            )
        })
    }
}

/// The settings that can keep an accepted application from being activated.
fn limits_on_starting(setup: &Setup) -> &'static str {
    let limits_users = setup.scheduler.user_max_running_apps.is_some()
        || setup.users.values().any(|user| user.max_running_apps.is_some());
    match setup.scheduler.kind {
        SchedulerKind::Fair => "a queue's or a user's max_running_apps",
        _ if limits_users || setup.queues.iter().any(|queue| queue.max_parallel_apps.is_some()) => {
            "a queue's maximum_am_resource_percent, or by max_parallel_apps"
        }
        _ => "a queue's maximum_am_resource_percent",
    }
}
