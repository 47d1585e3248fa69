//! The order in which a round visits the leaves, which decides who pays when the budget runs short.
//!
//! Hadoop gathers their paths in a `HashSet` at each level. Strings hash alike in every JVM, so the order is fixed.

use super::view::QueueView;
use crate::model::ids::QueueId;

pub fn java_hash(text: &str) -> u32 {
    let hash = text.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash ^ (hash >> 16)
}

/// `queues` has parents before their children.
pub fn leaves(queues: &[QueueView]) -> Vec<QueueId> {
    let mut below: Vec<Vec<(u32, QueueId)>> = vec![Vec::new(); queues.len()];
    for queue in queues.iter().rev() {
        let mut set = std::mem::take(&mut below[queue.id]);
        // Children were added last first.
        set.reverse();
        set.extend(queue.is_leaf.then(|| (java_hash(&queue.path), queue.id)));
        let buckets = (set.len() * 4).div_ceil(3).next_power_of_two().max(16) as u32;
        set.sort_by_key(|&(hash, _)| hash % buckets);
        match queue.parent {
            Some(parent) => below[parent].extend(set.into_iter().rev()),
            None => return set.into_iter().map(|(_, leaf)| leaf).collect(),
        }
    }
    Vec::new()
}
