//! How the cluster differs from what a policy in another process was last told of it.

use super::{AppData, AppSummary, ClusterData, Describer, HoldingData, NodeData, QueueData, QueueSummary, RequestData};
use crate::model::ids::{AppId, QueueId};
use crate::rm::policy::Round;
use crate::rm::state::History;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::hash::Hash;

/// How much of the policy's copy is brought up to date.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Everything,
    /// The leaves that have a claim on them, and the queues that are new.
    Claimed,
}

#[derive(Default, Serialize)]
pub struct Changes {
    queues: Vec<QueueSummary>,
    leaves: Vec<LeafChanges>,
    nodes: Vec<Splice<NodeData>>,
}

#[derive(Serialize)]
struct LeafChanges {
    queue: QueueId,
    #[serde(skip_serializing_if = "Option::is_none")]
    order: Option<Vec<AppId>>,
    apps: Vec<AppChanges>,
}

#[derive(Serialize)]
struct AppChanges {
    #[serde(flatten)]
    summary: AppSummary,
    holdings: Vec<Splice<HoldingData>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<Vec<RequestData>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Vec<History>>,
}

/// Replaces `remove` items from the index `at`, in a list to which the earlier splices have been applied.
#[derive(Debug, PartialEq, Serialize)]
struct Splice<T> {
    at: usize,
    remove: usize,
    insert: Vec<T>,
}

impl ClusterData {
    /// Brings the data up to date with a later round. `None` if there are fewer queues now, which changes cannot say.
    pub fn follow(&mut self, round: &Round, extent: Extent) -> Option<Changes> {
        let (describer, known, mut changes) = (Describer::of(round), self.queues.len(), Changes::default());
        for queue in round.queues().get(known..)? {
            self.queues.push(QueueData { summary: describer.summary(queue), apps: Vec::new() });
            changes.queues.push(describer.summary(queue));
        }
        let queues: Vec<_> = match extent {
            Extent::Everything => round.queues().iter().collect(),
            Extent::Claimed => round.owing().map(|(queue, _)| queue).collect(),
        };
        for queue in queues {
            let (told, now) = (&mut self.queues[queue.id], describer.queue(queue));
            if now.summary != told.summary {
                changes.queues.push(now.summary.clone());
            }
            changes.leaves.extend(leaf_changes(queue.id, &told.apps, &now.apps));
            *told = now;
        }
        if extent == Extent::Everything {
            let nodes = describer.nodes();
            changes.nodes = splices(&self.nodes, &nodes, |node| node.id);
            self.nodes = nodes;
        }
        Some(changes)
    }
}

fn leaf_changes(queue: QueueId, old: &[AppData], new: &[AppData]) -> Option<LeafChanges> {
    let id = |app: &AppData| app.summary.id;
    let order = old.iter().map(id).ne(new.iter().map(id)).then(|| new.iter().map(id).collect());
    let old: FxHashMap<AppId, &AppData> = old.iter().map(|app| (id(app), app)).collect();
    let apps: Vec<_> = new.iter().filter_map(|app| app_changes(old.get(&id(app)).copied(), app)).collect();
    (order.is_some() || !apps.is_empty()).then_some(LeafChanges { queue, order, apps })
}

fn app_changes(old: Option<&AppData>, new: &AppData) -> Option<AppChanges> {
    let holdings = splices(old.map_or(&[], |old| &old.holdings), &new.holdings, |holding| holding.id);
    let waiting = old.is_none_or(|old| old.waiting != new.waiting).then(|| new.waiting.clone());
    let history = old.is_none_or(|old| old.history != new.history).then(|| new.history.clone());
    let is_as_told = holdings.is_empty()
        && waiting.is_none()
        && history.is_none()
        && old.is_some_and(|old| old.summary == new.summary);
    (!is_as_told).then(|| AppChanges { summary: new.summary.clone(), holdings, waiting, history })
}

/// The splices that turn `old` into `new`. They are the fewest if the items that stay keep their order.
fn splices<T: Clone + PartialEq, K: Eq + Hash>(old: &[T], new: &[T], id: impl Fn(&T) -> K) -> Vec<Splice<T>> {
    let same_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);

    let old_indices: FxHashMap<K, usize> = old.iter().enumerate().map(|(index, item)| (id(item), index)).collect();
    let kept = new.iter().enumerate().filter_map(|(new_index, item)| {
        old_indices.get(&id(item)).filter(|&&index| old[index] == *item).map(|&index| (index, new_index))
    });
    let (mut splices, mut old_done, mut new_done) = (Vec::new(), 0, 0);
    for (old_index, new_index) in kept.chain([(old.len(), new.len())]) {
        // An item that has moved back has been removed already, and is inserted again.
        if old_index < old_done {
            continue;
        }
        if old_index > old_done || new_index > new_done {
            let insert = new[new_done..new_index].to_vec();
            splices.push(Splice { at: same_start + new_done, remove: old_index - old_done, insert });
        }
        (old_done, new_done) = (old_index + 1, new_index + 1);
    }
    splices
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn splices_turn_any_list_into_any_other() {
        let lists = || (0..=4).flat_map(|length| ['a', 'b', 'c', 'd'].into_iter().permutations(length));
        for (old, new) in lists().cartesian_product(lists().collect_vec()) {
            let mut list = old.clone();
            for Splice { at, remove, insert } in splices(&old, &new, |&item| item) {
                list.splice(at..at + remove, insert);
            }
            assert_eq!(list, new, "from {old:?}");
        }
    }

    #[test]
    fn items_that_stay_as_they_are_are_not_sent() {
        let [old, new] = ["abcdef", "xabDef"].map(|list| list.chars().collect_vec());
        let expected = [Splice { at: 0, remove: 0, insert: vec!['x'] }, Splice { at: 3, remove: 2, insert: vec!['D'] }];
        assert_eq!(splices(&old, &new, char::to_ascii_lowercase), expected);
    }
}
