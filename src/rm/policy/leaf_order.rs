//! The order in which a round visits the leaves, which decides who pays when the budget runs short.
//!
//! Hadoop gathers their paths in a `HashSet` at each level: `ProportionalCapacityPreemptionPolicy#getLeafQueueNames`.

use super::view::QueueView;
use crate::model::ids::QueueId;
use crate::rm::state::java_order;

/// `queues` has parents before their children.
pub fn leaves(queues: &[QueueView]) -> Vec<QueueId> {
    let mut below: Vec<Vec<(u32, QueueId, Vec<&QueueView>)>> = vec![Vec::new(); queues.len()];
    for queue in queues.iter().rev() {
        let mut children = std::mem::take(&mut below[queue.id]);
        children.sort_by_key(|&(created, id, _)| (created, id));
        let mut set: Vec<&QueueView> = children.into_iter().flat_map(|(_, _, leaves)| leaves).collect();
        if queue.is_leaf {
            set.push(queue);
        }
        java_order::as_hash_set(&mut set, |&leaf| &leaf.path);
        match queue.parent {
            Some(parent) => below[parent].push((queue.detail.created, queue.id, set)),
            None => return set.into_iter().map(|leaf| leaf.id).collect(),
        }
    }
    Vec::new()
}
