//! The partitions in which a trace's jobs run: those that it records, unless the workload names others.

use crate::input::quote;
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::settings::{SchedulerKind, Setup};
use crate::scenario::field::Field;
use crate::scenario::labels;
use crate::trace::TraceJob;
use crate::trace::job::{Am, DEFAULT_PARTITION};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Debug)]
pub struct Partitions {
    /// The workload's `label`, which beats both of a job's own.
    given: Option<PartitionId>,
    has_own_am_label: bool,
    ignores_labels: bool,
    recorded: FxHashMap<Arc<str>, PartitionId>,
}

impl Partitions {
    pub fn read(table: &Field, setup: &Setup, ignores_labels: bool) -> Result<Partitions> {
        let given = labels::requested(&table.get("label"), setup)?;
        Ok(Partitions {
            given,
            has_own_am_label: table.get("am_label").is_given(),
            ignores_labels: ignores_labels || given.is_some(),
            recorded: FxHashMap::from_iter([(DEFAULT_PARTITION.into(), PartitionId::UNLABELLED)]),
        })
    }

    /// The labels of a job's tasks and of its AM, as far as they count.
    fn labels<'a>(&self, job: &'a TraceJob) -> [Option<&'a Arc<str>>; 2] {
        let of_am = job.am_label.as_ref().filter(|_| !self.has_own_am_label && job.am != Am::Unmanaged);
        if self.ignores_labels { [None, None] } else { [job.label.as_ref(), of_am] }
    }

    /// Takes note of a job before the run.
    pub fn meet(&mut self, job: &TraceJob, table: &Field, setup: &Setup) -> Result<()> {
        for label in self.labels(job).into_iter().flatten() {
            if self.recorded.contains_key(label) {
                continue;
            }
            if setup.scheduler.kind == SchedulerKind::Fair {
                table.get("path").warn(format!("the label {} has no effect under the FairScheduler", quote(label)));
                self.ignores_labels = true;
                return Ok(());
            }
            let mut partitions = setup.nodes.iter().map(|node| node.partition);
            let Some(partition) = partitions.find(|&partition| setup.partitions[partition].label == *label) else {
                let advice = "add it to some [[nodes]], or give the workload `ignore = [\"label\"]`";
                return Err(job.place.error(format!("no node has the label {}; {advice}", quote(label))));
            };
            self.recorded.insert(Arc::clone(label), partition);
        }
        Ok(())
    }

    pub fn of_tasks(&self, job: &TraceJob) -> Option<PartitionId> {
        self.given.or_else(|| self.recorded.get(self.labels(job)[0]?).copied())
    }

    /// `None` leaves it as the workload says.
    pub fn of_am(&self, job: &TraceJob) -> Option<PartitionId> {
        self.recorded.get(self.labels(job)[1]?).copied()
    }
}
