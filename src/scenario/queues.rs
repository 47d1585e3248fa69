//! The queue tree, and the names by which applications refer to its queues.

use super::field::Field;
use super::settings::MOST_OF_A_COUNT;
use super::spelling::full_path;
use super::suggest;
use crate::model::error::Result;
use crate::model::ids::QueueId;
use crate::model::queue::{Amount, OrderingPolicy, PartitionShare, QueueSettings};
use indexmap::IndexMap;
use std::sync::Arc;

const TREE_KEYS: [&str; 3] = ["capacity", "maximum_capacity", "disable_preemption"];
const LEAF_KEYS: [&str; 5] = [
    "minimum_user_limit_percent",
    "user_limit_factor",
    "maximum_am_resource_percent",
    "maximum_applications",
    "ordering_policy",
];

/// How far from 100 Hadoop lets siblings' capacities add up.
const SUM_TOLERANCE: f64 = 0.05;

/// `section` holds queues by full path, parents first.
pub fn tree(section: &Field, scheduler: &Field) -> Result<Vec<QueueSettings>> {
    let default_am_percent = am_resource_percent(scheduler)?.unwrap_or(0.1);
    let mut tables: IndexMap<&str, Field> = section.entries()?.into_iter().collect();
    if tables.len() < 2 {
        tables = ["root", "root.default"].into_iter().map(|path| (path, section.get(path))).collect();
    }
    let mut queues: Vec<QueueSettings> = Vec::new();
    for (index, (path, table)) in (0..).zip(&tables) {
        let parent = path.rsplit_once('.').and_then(|(parent, _)| tables.get_index_of(parent));
        let parent = parent.map(|parent| QueueId(parent as u32));
        let inherits_no_preemption = parent.is_some_and(|parent| queues[parent].disable_preemption);
        queues.push(queue(path, table, parent, default_am_percent, inherits_no_preemption)?);
        if let Some(parent) = parent {
            queues[parent].children.push(QueueId(index));
        }
    }
    let tables: Vec<Field> = tables.into_values().collect();
    for (parent, table) in queues.iter().zip(&tables).filter(|(queue, _)| !queue.is_leaf()) {
        check_children(parent, &queues, &tables)?;
        for field in LEAF_KEYS.map(|key| table.get(key)).iter().filter(|field| field.is_given()) {
            field.warn("children do not inherit this, so it has no effect; set it on the leaf queues");
        }
    }
    check_maximums(&queues, &tables)?;
    Ok(queues)
}

fn am_resource_percent(table: &Field) -> Result<Option<f64>> {
    let field = table.get("maximum_am_resource_percent");
    field.number(0.0..=1.0).map_err(|_| field.error("despite its name this is a fraction from 0 to 1, so 10% is 0.1"))
}

fn queue(
    path: &str,
    table: &Field,
    parent: Option<QueueId>,
    default_am_percent: f64,
    inherits_no_preemption: bool,
) -> Result<QueueSettings> {
    // Hadoop's list of children is split at commas, trimmed, and searched for `${variables}`.
    if path.ends_with('.') || path.contains(|c: char| c.is_whitespace() || c.is_control() || ",$".contains(c)) {
        return Err(table.error("a queue's name cannot be empty, or hold a space, a comma or a dollar sign"));
    }
    table.allow(&[&TREE_KEYS[..], &LEAF_KEYS].concat())?;
    let percent = |field: &Field| field.number(0.0..=100.0);
    let orderings = [("fifo", OrderingPolicy::Fifo), ("fair", OrderingPolicy::Fair)];
    let queue = QueueSettings {
        shares: vec![PartitionShare {
            accessible: true,
            capacity: Amount::Percent(percent(&table.get("capacity"))?.unwrap_or(100.0)),
            maximum_capacity: Amount::Percent(
                table.get("maximum_capacity").unless_minus_one(percent)?.flatten().unwrap_or(100.0),
            ),
            maximum_am_resource_percent: am_resource_percent(table)?.unwrap_or(default_am_percent),
        }],
        minimum_user_limit_percent: percent(&table.get("minimum_user_limit_percent"))?.unwrap_or(100.0),
        user_limit_factor: (table.get("user_limit_factor").unless_minus_one(|factor| factor.number(0.0..=1e6))?)
            .unwrap_or(Some(1.0)),
        maximum_applications: (table.get("maximum_applications"))
            .unless_minus_one(|most| most.whole(0..=MOST_OF_A_COUNT))?
            .flatten(),
        ordering_policy: table.get("ordering_policy").choice(&orderings, &[])?.unwrap_or_default(),
        disable_preemption: table.get("disable_preemption").flag()?.unwrap_or(inherits_no_preemption),
        ..QueueSettings::new(path, parent)
    };
    if parent.is_none()
        && (queue.unlabelled().capacity.percent(), queue.unlabelled().maximum_capacity.percent()) != (100.0, 100.0)
    {
        return Err(table.error("root has the whole cluster, so remove its capacity and maximum capacity"));
    }
    Ok(queue)
}

fn check_children(parent: &QueueSettings, queues: &[QueueSettings], tables: &[Field]) -> Result<()> {
    let children: Vec<(&QueueSettings, Field)> =
        parent.children.iter().map(|id| (&queues[id.0 as usize], tables[id.0 as usize].get("capacity"))).collect();
    if let Some((child, field)) = children.iter().find(|(_, field)| !field.is_given() && children.len() > 1) {
        let siblings =
            children.iter().filter(|(_, field)| field.is_given()).map(|(sibling, _)| short_name(&sibling.path));
        let doubt =
            suggest::nearest(short_name(&child.path), siblings).map(|name| format!(", or did you mean `{name}`?"));
        return Err(field.error(format!(
            "give queue {} its percent of {}{}",
            child.path,
            parent.path,
            doubt.unwrap_or_default()
        )));
    }
    let sum: f64 = children.iter().map(|(child, _)| child.unlabelled().capacity.percent()).sum();
    if (sum - 100.0).abs() <= SUM_TOLERANCE || (sum == 0.0 && parent.unlabelled().capacity.percent() == 0.0) {
        return Ok(());
    }
    let shares: Vec<_> = children
        .iter()
        .map(|(child, _)| format!("{} {}", short_name(&child.path), child.unlabelled().capacity.percent()))
        .collect();
    let culprit = children.iter().map(|(_, field)| field.origin).max_by_key(|origin| origin.lateness());
    Err(culprit.expect("a parent has children").error(format!(
        "the capacities under {} add up to {} ({}); make them add up to 100",
        parent.path,
        (sum * 1e6).round() / 1e6,
        suggest::list(&shares)
    )))
}

/// Each queue's fraction of the cluster, when `percent` is relative to its parent's.
pub fn fractions_of_cluster(queues: &[QueueSettings], percent: impl Fn(&QueueSettings) -> f64) -> Vec<f64> {
    let mut fractions: Vec<f64> = Vec::new();
    for queue in queues {
        fractions.push(queue.parent.map_or(1.0, |parent| fractions[parent]) * percent(queue) / 100.0);
    }
    fractions
}

fn check_maximums(queues: &[QueueSettings], tables: &[Field]) -> Result<()> {
    let guarantees = fractions_of_cluster(queues, |queue| queue.unlabelled().capacity.percent());
    let maximums = fractions_of_cluster(queues, |queue| queue.unlabelled().maximum_capacity.percent());
    match (0..queues.len()).find(|&index| guarantees[index] > maximums[index] + 1e-9) {
        Some(index) => Err(tables[index].get("maximum_capacity").error(format!(
            "that is {:.2}% of the cluster, below the queue's guarantee of {:.2}%; raise it, or lower `capacity`",
            maximums[index] * 100.0,
            guarantees[index] * 100.0
        ))),
        None => Ok(()),
    }
}

pub fn short_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// Finds queues by path or by short name.
pub struct QueueNames<'a> {
    by_path: IndexMap<&'a str, &'a QueueSettings>,
    by_short_name: IndexMap<&'a str, Vec<&'a str>>,
}

impl<'a> QueueNames<'a> {
    pub fn new(queues: &'a [QueueSettings]) -> QueueNames<'a> {
        let mut by_short_name: IndexMap<_, Vec<_>> = IndexMap::new();
        for queue in queues {
            by_short_name.entry(short_name(&queue.path)).or_default().push(&*queue.path);
        }
        QueueNames { by_path: queues.iter().map(|queue| (&*queue.path, queue)).collect(), by_short_name }
    }

    pub fn resolve(&self, name: &str) -> Result<Arc<str>, String> {
        if let Some(queue) = self.by_path.get(full_path(name).as_str()) {
            return Ok(Arc::clone(&queue.path));
        }
        match self.by_short_name.get(name).map(Vec::as_slice) {
            Some(&[path]) => Ok(Arc::clone(&self.by_path[path].path)),
            Some(paths) => Err(format!("the name is ambiguous; write one of {}", suggest::list(paths))),
            None => Err(match suggest::nearest(short_name(name), self.by_short_name.keys().copied()) {
                Some(nearest) => format!("there is no such queue; did you mean `{}`?", self.by_short_name[nearest][0]),
                None => format!("there is no such queue; choose one of {}", suggest::list(&self.leaves())),
            }),
        }
    }

    /// Where an application that names no queue goes.
    pub fn default_queue(&self) -> Result<Arc<str>, String> {
        self.resolve("default").or_else(|_| match self.leaves()[..] {
            [only] => Ok(only.into()),
            ref leaves => Err(format!("there is no default queue, so name one of {}", suggest::list(leaves))),
        })
    }

    fn leaves(&self) -> Vec<&'a str> {
        self.by_path.iter().filter(|(_, queue)| queue.is_leaf()).map(|(path, _)| *path).collect()
    }
}
