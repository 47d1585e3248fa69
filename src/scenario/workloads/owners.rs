//! The queue, the user and the priority of each job of a trace, as recorded, mapped or dealt out.

use super::weights;
use crate::input::{Place, quote};
use crate::model::draw::DrawKey;
use crate::model::error::Result;
use crate::scenario::field::Field;
use crate::scenario::keys::Recorded::{Priority, Queue, User};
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
    ignored: Vec<Recorded>,
    /// The trace's queues, and those of its users and priorities that the maps name.
    seen: [IndexSet<String>; 3],
    /// Where the trace first names each queue that does not exist.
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
        Ok(Owners {
            seed: names.0.seed,
            dealt_queues: queue_weights(&table.get("queues"), names)?,
            dealt_users: WORKLOAD.users.read(table)?,
            queues: map(&table.get("queue_map"), |to| to.name()?.map(|name| names.resolve(&name, to)).transpose())?,
            users: map(&table.get("user_map"), |to| Ok(to.name()?.map(Arc::from)))?,
            priorities: map(&table.get("priority_map"), |to| to.whole(i32::MIN..=i32::MAX))?,
            ignored: ignored.to_vec(),
            seen: Default::default(),
            unknown_queues: IndexMap::new(),
        })
    }

    fn recorded(&self, job: &TraceJob) -> [Option<String>; 3] {
        let (queue, user) = (job.queue.as_deref().map(String::from), job.user.as_deref().map(String::from));
        let priority = job.priority.map(|priority| priority.to_string());
        let heeds = |what| !self.ignored.contains(&what);
        [queue.filter(|_| heeds(Queue)), user.filter(|_| heeds(User)), priority.filter(|_| heeds(Priority))]
    }

    /// Takes note of a job before the run.
    pub fn meet(&mut self, job: &TraceJob, table: &Field, names: &QueueNames) {
        let [queue, user, priority] = self.recorded(job);
        let [seen_queues, seen_users, seen_priorities] = &mut self.seen;
        if let Some(user) = user.filter(|user| self.users.contains_key(user)) {
            seen_users.insert(user);
        }
        if let Some(priority) = priority.filter(|priority| self.priorities.contains_key(priority)) {
            seen_priorities.insert(priority);
        }
        let Some(queue) = queue.filter(|queue| seen_queues.insert(queue.clone())) else { return };
        if look_up(&self.queues, Some(&queue)).is_some() {
            return;
        }
        // With `queues`, the workload has said where jobs go whose queue the scenario lacks.
        let (path, deals_out) = (table.get("path"), table.get("queues").is_given());
        let asked = if deals_out { names.resolve(&queue, &path).ok() } else { names.of_recorded(&queue, &path) };
        if let Some(asked) = asked {
            self.queues.insert(queue, asked);
        } else {
            self.unknown_queues.insert(queue, job.place.clone());
        }
    }

    /// Reports unknown queues and unused entries of the maps, after every job has been met.
    pub fn check(&self, table: &Field, names: &QueueNames) -> Result<()> {
        if let Some((first, place)) = self.unknown_queues.first() {
            let unknown = suggest::list(&self.unknown_queues.keys().map(|name| quote(name)).collect::<Vec<_>>());
            if !table.get("queues").is_given() {
                let problem = if names.0.placement.directory.named(first).len() > 1 { "more than one" } else { "no" };
                let cause = format!("the scenario has {problem} queue {unknown}, so Hadoop would reject those jobs");
                let advice =
                    "declare it, or give the workload `queue_map` to name another, or `queues` to deal them out";
                return Err(place.error(format!("{cause}; {advice}")));
            }
            let remark = format!("the scenario has no queue {unknown}, so those jobs are dealt out by `queues`");
            table.get("path").warn(remark);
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
        let user = user.unwrap_or_else(|| format!("user-{}", draw("user").below(self.dealt_users)).into());
        let priority = look_up(&self.priorities, priority.as_deref()).copied().or(priority.and(job.priority));
        (Arc::clone(queue), user, priority)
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
