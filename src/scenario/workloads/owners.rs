//! The queue, the user and the priority of each job of a trace, as recorded, mapped or dealt out.

use super::weights;
use crate::input::{Place, quote};
use crate::model::draw::DrawKey;
use crate::model::error::Result;
use crate::scenario::field::Field;
use crate::scenario::keys::{IGNORABLE, Recorded, WORKLOAD};
use crate::scenario::queues::QueueNames;
use crate::scenario::suggest;
use crate::trace::TraceJob;
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// The key of a map that stands for everything else.
const OTHERS: &str = "*";

pub fn ignored(table: &Field) -> Result<Vec<Recorded>> {
    table.get("ignore").one_or_list()?.iter().filter_map(|word| word.choice(&IGNORABLE).transpose()).collect()
}

#[derive(Debug)]
pub struct Owners {
    seed: u64,
    dealt_queues: Vec<(Arc<str>, f64)>,
    dealt_users: u64,
    /// What the scenario's maps say, and then each other recorded queue that exists.
    queues: IndexMap<String, Arc<str>>,
    users: IndexMap<String, Arc<str>>,
    priorities: IndexMap<String, i32>,
    /// Whether the recorded queues, users and priorities are ignored.
    ignores: [bool; 3],
    /// What the trace has, as far as the maps name it; and its queues that do not exist.
    seen: [IndexSet<String>; 3],
    unknown_queues: IndexMap<String, Place>,
}

fn map<T>(table: &Field, read: impl Fn(&Field) -> Result<Option<T>>) -> Result<IndexMap<String, T>> {
    let entries = table.dotted_entries()?.into_iter();
    entries.filter_map(|(key, value)| read(&value).transpose().map(|value| Ok((key, value?)))).collect()
}

fn look_up<'a, T>(map: &'a IndexMap<String, T>, recorded: Option<&str>) -> Option<&'a T> {
    recorded.and_then(|recorded| map.get(recorded)).or_else(|| map.get(OTHERS))
}

impl Owners {
    pub fn read(table: &Field, names: &QueueNames, ignored: &[Recorded]) -> Result<Owners> {
        let ignores = [Recorded::Queue, Recorded::User, Recorded::Priority].map(|what| ignored.contains(&what));
        Ok(Owners {
            seed: names.0.seed,
            dealt_queues: queue_weights(&table.get("queues"), names)?,
            dealt_users: WORKLOAD.users.read(table)?,
            queues: map(&table.get("queue_map"), |to| to.name()?.map(|name| names.resolve(&name, to)).transpose())?,
            users: map(&table.get("user_map"), |to| Ok(to.name()?.map(Arc::from)))?,
            priorities: map(&table.get("priority_map"), |to| to.whole(i32::MIN..=i32::MAX))?,
            ignores,
            seen: Default::default(),
            unknown_queues: IndexMap::new(),
        })
    }

    fn recorded(&self, job: &TraceJob) -> [Option<String>; 3] {
        let text = |name: &Option<Arc<str>>| name.as_deref().map(String::from);
        let [queue, user, priority] = self.ignores.map(|is_ignored| !is_ignored);
        [
            text(&job.queue).filter(|_| queue),
            text(&job.user).filter(|_| user),
            job.priority.filter(|_| priority).map(|priority| priority.to_string()),
        ]
    }

    /// Takes note of a job before the run.
    pub fn meet(&mut self, job: &TraceJob, table: &Field, names: &QueueNames) {
        let [queue, user, priority] = self.recorded(job);
        self.seen[1].extend(user.filter(|user| self.users.contains_key(user)));
        self.seen[2].extend(priority.filter(|priority| self.priorities.contains_key(priority)));
        let Some(queue) = queue.filter(|queue| self.seen[0].insert(queue.clone())) else { return };
        if look_up(&self.queues, Some(&queue)).is_none() {
            // With `queues`, the workload has said where jobs go whose queue the scenario lacks.
            let path = table.get("path");
            let asked = if table.get("queues").is_given() {
                names.resolve(&queue, &path).ok()
            } else {
                names.of_recorded(&queue, &path)
            };
            if let Some(asked) = asked {
                self.queues.insert(queue, asked);
            } else {
                self.unknown_queues.insert(queue, job.place.clone());
            }
        }
    }

    /// Reports unknown queues and unused entries of the maps, after every job has been met.
    pub fn check(&self, table: &Field, names: &QueueNames) -> Result<()> {
        if let Some((first, place)) = self.unknown_queues.first() {
            let unknown = suggest::list(&self.unknown_queues.keys().map(|name| quote(name)).collect::<Vec<_>>());
            if !table.get("queues").is_given() {
                let problem = if names.0.placement.directory.named(first).len() > 1 { "more than one" } else { "no" };
                return Err(place.error(format!(
                    "the scenario has {problem} queue {unknown}, so Hadoop would reject those jobs; declare it, or give \
                     the workload `queue_map` to name another, or `queues` to deal them out"
                )));
            }
            table
                .get("path")
                .warn(format!("the scenario has no queue {unknown}, so those jobs are dealt out by `queues`"));
        }
        for (key, seen) in ["queue_map", "user_map", "priority_map"].into_iter().zip(&self.seen) {
            let entries = table.get(key).dotted_entries()?;
            let unused = entries.iter().filter(|(recorded, _)| recorded != OTHERS && !seen.contains(recorded));
            for (recorded, field) in unused {
                field.warn(format!("no replayed job has {recorded:?}, so this has no effect"));
            }
        }
        Ok(())
    }

    /// `name` is the job's in the run.
    pub fn of(&self, job: &TraceJob, name: &str) -> (Arc<str>, Arc<str>, Option<i32>) {
        let draw = |purpose| DrawKey::new(self.seed, &[purpose, name]).item(0);
        let [queue, user, priority] = self.recorded(job);
        let queue =
            look_up(&self.queues, queue.as_deref()).unwrap_or_else(|| draw("queue").weighted(&self.dealt_queues));
        let user = look_up(&self.users, user.as_deref()).cloned().or(user.map(Arc::from));
        let mapped_priority = look_up(&self.priorities, priority.as_deref()).copied();
        (
            Arc::clone(queue),
            user.unwrap_or_else(|| format!("user-{}", draw("user").below(self.dealt_users)).into()),
            mapped_priority.or(priority.and(job.priority)),
        )
    }
}

fn queue_weights(field: &Field, names: &QueueNames) -> Result<Vec<(Arc<str>, f64)>> {
    if !field.is_word("by-share") && field.is_given() {
        // Sorted, so that the order in which they are written does not change the deal.
        let mut weights = weights(field, |name, weight| names.resolve(name, weight))?;
        weights.sort_by(|a, b| a.0.cmp(&b.0));
        return Ok(weights);
    }
    let leaves = names.by_share();
    if leaves.is_empty() { Ok(vec![(names.default_queue(field)?, 1.0)]) } else { Ok(leaves) }
}
