//! The proportional monitor: it has victims selected, warns them, and kills those still chosen later.

use super::input::MonitorInput;
use super::selection::Selection;
use super::views::QueueViews;
use crate::model::error::Result;
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId};
use crate::model::protocol::{Damper, Decision, Grant, HashOrder};
use crate::model::resource::Resource;
use crate::model::settings::{Contract, PreemptionSettings};
use crate::model::time::Millis;
use crate::rm::policy::{Holding, HoldingId, Mark, QueueView, Terms, Treatment, Victim, VictimPolicy};
use std::collections::BTreeMap;

pub struct Monitor {
    settings: PreemptionSettings,
    marks: BTreeMap<ContainerId, Mark>,
    /// When each reservation that borrows a labelled node was marked, by application and sequence.
    marked_reservations: BTreeMap<(AppId, u64), Millis>,
    /// What an AM has given back towards its marks that does not yet cover a whole one.
    credit: BTreeMap<AppId, Resource>,
    had_targets: bool,
    damper: Option<Damper>,
    views: QueueViews,
}

#[derive(Default)]
pub struct Outcome {
    /// Empty unless the input wants them back.
    pub queues: Vec<QueueView>,
    /// Containers chosen for the first time, and reservations to cancel.
    pub warned: Vec<Victim>,
    pub killed: Vec<ContainerId>,
    /// The killed containers that were chosen for borrowing a labelled node.
    pub recalled: Vec<ContainerId>,
    /// Reservations, from where and to where. Victims are named by where they were.
    pub moves: Vec<(NodeId, NodeId)>,
    /// The leaves whose all-users limit was read.
    pub consulted: Vec<(PartitionId, QueueId)>,
    /// Given when the reason for taking nothing has changed.
    pub held_back: Option<Decision>,
}

impl Monitor {
    pub fn new(settings: PreemptionSettings) -> Monitor {
        let (marks, marked_reservations, credit, views) = Default::default();
        Monitor { settings, marks, marked_reservations, credit, had_targets: false, damper: None, views }
    }

    /// The queues of each partition, as the last round left them.
    pub fn last_views(&self) -> &[Vec<QueueView>] {
        &self.views.partitions
    }

    /// Whether the next round could do something even if the books do not change.
    pub fn is_busy(&self) -> bool {
        self.had_targets || !self.marks.is_empty() || !self.marked_reservations.is_empty()
    }

    /// Hadoop: `ProportionalCapacityPreemptionPolicy#editSchedule`.
    pub fn round(
        &mut self,
        now: Millis,
        books: &dyn MonitorInput,
        policy: &mut dyn VictimPolicy,
        order: &HashOrder,
    ) -> Result<Outcome> {
        // A strict contract names what will be taken, so earlier marks come first for as long as their queue owes.
        let promised = self.marks.keys().filter(|_| self.settings.contract == Contract::Strict);
        let promised: Vec<Holding> =
            promised.filter_map(|&container| books.holding(HoldingId::Container(container))).collect();
        let mut selection = Selection::new(now, books, &self.settings, order, &mut self.views);
        selection.terms = Terms {
            grace: self.settings.max_wait_before_kill,
            interval: self.settings.monitoring_interval,
            marks: (self.settings.contract != Contract::Strict).then_some(&self.marks),
            ..Terms::default()
        };
        selection.run(policy, &promised)?;

        let queues = selection.finish();
        let Selection { picks, moves, consulted, is_busy, damper, .. } = selection;
        self.had_targets = is_busy;
        let damper = damper.filter(|_| picks.victims.is_empty());
        let held_back = (std::mem::replace(&mut self.damper, damper) != damper).then_some(Decision::HeldBack(damper));
        let mut outcome = Outcome { queues, moves, consulted, held_back, ..Outcome::default() };
        if !self.settings.observe_only {
            for (victim, selectors_wait) in picks.victims {
                let holding = books.holding(victim.holding).expect("victims have been checked");
                self.warn_or_kill(now, victim, holding, selectors_wait, &mut outcome);
            }
            let usual = self.settings.max_wait_before_kill;
            self.marks.retain(|_, mark| mark.at + 2 * mark.wait.max(usual) >= now);
            self.marked_reservations.retain(|_, at| *at + 2 * usual >= now);
            self.credit.retain(|&app, _| self.marks.values().any(|mark| mark.app == app));
        }
        Ok(outcome)
    }

    /// A mark is due by the wait of the selector that picks it now, whichever made it, unless it has its own.
    /// Hadoop: `ProportionalCapacityPreemptionPolicy#preemptOrkillSelectedContainerAfterWait`.
    fn warn_or_kill(
        &mut self,
        now: Millis,
        victim: Victim,
        holding: Holding,
        selectors_wait: Option<Millis>,
        outcome: &mut Outcome,
    ) {
        let usual = self.settings.max_wait_before_kill;
        let HoldingId::Container(container) = victim.holding else {
            let key = (holding.app, holding.detail.sequence);
            let is_due = |&at: &Millis| at + selectors_wait.unwrap_or(usual) <= now;
            if victim.treatment != Treatment::Delayed || self.marked_reservations.get(&key).is_some_and(is_due) {
                self.marked_reservations.remove(&key);
                return outcome.warned.push(victim);
            }
            self.marked_reservations.entry(key).or_insert(now);
            return;
        };
        let Holding { app, size, .. } = holding;
        let mark = Mark { at: now, wait: usual, is_own_wait: false, app, size, substitutable: false };
        // A mark outlives the reservation that it was made on, and the AM never hears of it.
        if let Some(at) = self.marked_reservations.remove(&(app, holding.detail.sequence)) {
            self.marks.insert(container, Mark { at, ..mark });
        }
        match self.marks.get(&container) {
            Some(mark) if mark.due(selectors_wait) <= now => {
                self.marks.remove(&container);
                outcome.killed.push(container);
                if victim.treatment == Treatment::Delayed {
                    outcome.recalled.push(container);
                }
            }
            Some(_) => {}
            None => {
                let (wait, is_own_wait) = (victim.wait.unwrap_or(usual), victim.wait.is_some());
                let substitutable = self.settings.contract == Contract::Additive && !holding.is_am;
                self.marks.insert(container, Mark { wait, is_own_wait, substitutable, ..mark });
                outcome.warned.push(victim);
            }
        }
    }

    /// Under the additive contract, whatever an application gives back pays off the amount that it was asked for.
    pub fn container_ended(&mut self, grant: &Grant, given_back: bool) {
        let was_marked = self.marks.remove(&grant.container).is_some();
        if was_marked || !given_back || self.settings.contract != Contract::Additive {
            return;
        }
        let mut credit = self.credit.remove(&grant.app).unwrap_or_default() + grant.size;
        let mut still_owes = false;
        self.marks.retain(|_, mark| {
            let payable = mark.app == grant.app && mark.substitutable;
            let dimension = mark.size.leading_dimension();
            let paid = payable && mark.size.0[dimension] <= credit.0[dimension];
            if paid {
                credit -= mark.size;
            }
            still_owes |= payable && !paid;
            !paid
        });
        if still_owes {
            self.credit.insert(grant.app, credit);
        }
    }

    pub fn mark(&self, container: ContainerId) -> Option<&Mark> {
        self.marks.get(&container)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::protocol::RequestKey;
    use crate::scenario::{Overrides, Scenario};

    fn gb(count: i64) -> Resource {
        Resource::new(1024 * count, 1)
    }

    fn mark(app: u32, size: i64) -> Mark {
        Mark { at: 0, wait: 0, is_own_wait: false, app: AppId(app), size: gb(size), substitutable: true }
    }

    /// Containers 1 to 3 are the first application's tasks of 2, 3 and 2 GB, 4 is its AM, and 5 is another's task.
    fn with_marks(contract: Contract) -> Monitor {
        let scenario = Scenario::parse("test.toml".as_ref(), "nodes = [{}]", &Overrides::default(), &[]).unwrap();
        let mut monitor = Monitor::new(PreemptionSettings { contract, ..scenario.setup.preemption.clone() });
        for (container, app, size) in [(1, 1, 2), (2, 1, 3), (3, 1, 2), (4, 1, 1), (5, 2, 1)] {
            monitor.marks.insert(ContainerId(container), Mark { substitutable: container != 4, ..mark(app, size) });
        }
        monitor
    }

    /// The marks that are left once a container of the first application has ended.
    fn end(monitor: &mut Monitor, container: u64, size: i64, given_back: bool) -> Vec<u64> {
        let (container, size) = (ContainerId(container), gb(size));
        let grant = Grant { container, app: AppId(1), node: NodeId(0), size, key: RequestKey::AM, is_am: false };
        monitor.container_ended(&grant, given_back);
        monitor.marks.keys().map(|container| container.0).collect()
    }

    #[test]
    fn what_is_given_back_adds_up_and_cancels_whole_marks_of_the_applications_own_tasks() {
        let mut monitor = with_marks(Contract::Additive);
        assert_eq!(end(&mut monitor, 10, 1, true), [1, 2, 3, 4, 5]);
        assert_eq!(end(&mut monitor, 11, 1, true), [2, 3, 4, 5]);
        assert_eq!(end(&mut monitor, 12, 4, true), [3, 4, 5]);
        // 1 GB is left over from the last.
        assert_eq!(end(&mut monitor, 13, 1, true), [4, 5]);
    }

    #[test]
    fn what_is_given_back_beyond_the_marks_is_not_kept_for_later_ones() {
        let mut monitor = with_marks(Contract::Additive);
        assert_eq!(end(&mut monitor, 10, 20, true), [4, 5]);
        monitor.marks.insert(ContainerId(6), mark(1, 2));
        assert_eq!(end(&mut monitor, 11, 1, true), [4, 5, 6]);
    }

    #[test]
    fn a_marked_container_pays_only_for_itself_and_a_lost_one_for_nothing() {
        let mut monitor = with_marks(Contract::Additive);
        assert_eq!(end(&mut monitor, 2, 3, true), [1, 3, 4, 5]);
        assert_eq!(end(&mut monitor, 10, 20, false), [1, 3, 4, 5]);
        assert_eq!(end(&mut with_marks(Contract::Negotiable), 10, 20, true), [1, 2, 3, 4, 5]);
    }
}
