//! What is known of one container, and the rows that it becomes.

use super::fairness::Account;
use super::records::{Cell, Records, Table};
use crate::model::constraints::Subject;
use crate::model::error::Result;
use crate::model::fact::Outcome;
use crate::model::ids::PartitionId;
use crate::model::job::AppSpec;
use crate::model::protocol::{Grant, WarningSource};
use crate::model::resource::{ResourceTime, gigabyte_seconds};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::sync::Arc;

pub struct Warning {
    pub source: WarningSource,
    pub at: Millis,
    /// The last moment at which a kill would be on time.
    pub deadline: Millis,
    pub reason: Option<String>,
}

pub struct Container {
    pub grant: Grant,
    pub account: Account,
    pub stage: Option<Arc<str>>,
    pub subject: Option<Arc<Subject>>,
    pub tags_are_gone: bool,
    pub allocated: Millis,
    pub started: Option<Millis>,
    /// When and how the container stopped. The first report stands: a task that has just finished can still
    /// be killed by a ResourceManager that has not heard.
    pub stopped: Option<(Millis, Outcome)>,
    /// When it was killed or it exited.
    pub leaving_since: Option<Millis>,
    /// For a task's container that its AM has not collected: the partition of the request that it answers.
    pub on_its_way_for: Option<PartitionId>,
    /// The replacement of a preempted AM, until it has started.
    pub is_repeating_startup: bool,
    /// The AM gave the container up in answer to a warning, which may have been about another container.
    pub was_given_up: bool,
    /// The container was killed for another queue's sake.
    pub was_reclaimed: bool,
    pub was_killed_by_preemption: bool,
    pub was_warned: bool,
    /// The warnings that have no row yet.
    pub warnings: Vec<Warning>,
    /// The part of its time that is in the ledger already.
    pub booked: ResourceTime,
    /// The part of `booked` that lay in the warm-up.
    pub booked_early: ResourceTime,
    /// MB x ms.
    pub wasted: i128,
}

impl Container {
    pub fn new(grant: Grant, account: Account, now: Millis) -> Container {
        Container {
            grant,
            account,
            stage: None,
            subject: None,
            tags_are_gone: false,
            allocated: now,
            started: None,
            stopped: None,
            leaving_since: None,
            on_its_way_for: None,
            is_repeating_startup: false,
            was_given_up: false,
            was_reclaimed: false,
            was_killed_by_preemption: false,
            was_warned: false,
            warnings: Vec::new(),
            booked: ResourceTime::default(),
            booked_early: ResourceTime::default(),
            wasted: 0,
        }
    }

    pub fn outcome(&self) -> Outcome {
        self.stopped.map_or(Outcome::Running, |(_, outcome)| outcome)
    }

    /// `freed` is `None` if the run ends first.
    pub fn write(&self, freed: Option<Millis>, app: &AppSpec, setup: &Setup, records: &mut dyn Records) -> Result<()> {
        if !records.wants_details() {
            return Ok(());
        }
        let Grant { node, size, is_am, .. } = self.grant;
        let [container, name, user, queue] = self.identity(app, setup);
        let outcome = match self.outcome() {
            Outcome::Finished => "finished",
            Outcome::Preempted => "preempted",
            Outcome::Released | Outcome::Unneeded => "released",
            Outcome::Lost => "lost",
            Outcome::Running => "running",
        };
        let (cpu_shares, enforced_mb) = setup.scheduler.enforced(size);
        let tags =
            self.subject.as_ref().filter(|subject| !subject.tags.is_empty()).map(|subject| subject.tags.join(" "));
        let row = [
            container,
            name,
            user,
            queue,
            Cell::or_empty(self.stage.as_deref(), Cell::Text),
            Cell::Flag(is_am),
            Cell::Node(node),
            Cell::Rack(setup.nodes[node].rack),
            Cell::Whole(size.memory_mb()),
            Cell::Whole(size.vcores()),
            Cell::Time(self.allocated),
            Cell::or_empty(self.started, Cell::Time),
            Cell::or_empty(freed, Cell::Time),
            Cell::Text(outcome),
            Cell::Whole(cpu_shares),
            Cell::Whole(enforced_mb),
            Cell::or_empty(tags.as_deref(), Cell::Text),
        ];
        records.write(Table::Containers, &row)
    }

    pub fn has_met_preemption(&self) -> bool {
        !self.warnings.is_empty() || self.was_given_up || self.outcome() == Outcome::Preempted
    }

    /// The row for the warning that has settled its fate, or for its preemption without one.
    pub fn write_preemption(&self, app: &AppSpec, setup: &Setup, records: &mut dyn Records) -> Result<()> {
        let stopped_at = self.stopped.map_or(Millis::MAX, |(at, _)| at);
        let remoteness = |warning: &&Warning| {
            let is_bystander = self.was_killed_by_preemption && warning.source != WarningSource::Monitor;
            (is_bystander, stopped_at > warning.deadline, warning.deadline)
        };
        self.write_warning(self.warnings.iter().min_by_key(remoteness), app, setup, records)
    }

    /// Writes the rows of the warnings that no longer stand, and forgets them.
    pub fn end_warnings(
        &mut self,
        has_ended: impl Fn(&Warning) -> bool,
        app: &AppSpec,
        setup: &Setup,
        records: &mut dyn Records,
    ) -> Result<()> {
        while let Some(index) = self.warnings.iter().position(&has_ended) {
            let warning = self.warnings.remove(index);
            self.write_warning(Some(&warning), app, setup, records)?;
        }
        Ok(())
    }

    fn write_warning(
        &self,
        warning: Option<&Warning>,
        app: &AppSpec,
        setup: &Setup,
        records: &mut dyn Records,
    ) -> Result<()> {
        let ending = self.stopped.and_then(|(at, outcome)| match outcome {
            Outcome::Preempted => Some((at, "killed")),
            Outcome::Released if self.was_given_up => Some((at, "released")),
            _ if warning.is_some_and(|warning| at > warning.deadline) => None,
            Outcome::Released | Outcome::Unneeded => Some((at, "released")),
            Outcome::Finished => Some((at, "finished")),
            Outcome::Lost => Some((at, "lost")),
            Outcome::Running => None,
        });
        let [container, name, user, queue] = self.identity(app, setup);
        let row = [
            container,
            name,
            user,
            queue,
            Cell::Node(self.grant.node),
            Cell::Flag(self.grant.is_am),
            Cell::or_empty(warning.and_then(|warning| warning.reason.as_deref()), Cell::Text),
            Cell::or_empty(warning, |warning| Cell::Time(warning.at)),
            Cell::or_empty(ending, |(at, _)| Cell::Time(at)),
            Cell::Text(ending.map_or("spared", |(_, outcome)| outcome)),
            Cell::Real(ending.map_or(0.0, |_| gigabyte_seconds(self.wasted))),
        ];
        records.write(Table::Preemptions, &row)
    }

    fn identity<'a>(&self, app: &'a AppSpec, setup: &'a Setup) -> [Cell<'a>; 4] {
        let (id, queue) = (self.grant.container.0 as i64, &setup.queues[self.account.queue].path);
        [Cell::Whole(id), Cell::Text(&app.name), Cell::Text(&app.user), Cell::Text(queue)]
    }
}
