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
