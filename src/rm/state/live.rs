//! An application's live containers, by key and then by age.

use crate::model::ids::ContainerId;
use crate::model::protocol::RequestKey;
use std::collections::BTreeMap;

/// Containers are counted from 1, so this stands for one that has ended.
const ENDED: ContainerId = ContainerId(0);

/// Containers nearly always come in order of age, and end in any order. So they are appended, and struck out in place.
#[derive(Default)]
struct OfKey {
    by_sequence: Vec<(u64, ContainerId)>,
    ended: usize,
}

#[derive(Default)]
pub struct LiveContainers(BTreeMap<RequestKey, OfKey>);

impl OfKey {
    fn place_of(&self, sequence: u64) -> usize {
        self.by_sequence.partition_point(|&(other, _)| other < sequence)
    }
}

impl LiveContainers {
    pub fn insert(&mut self, key: RequestKey, sequence: u64, container: ContainerId) {
        let of_key = self.0.entry(key).or_default();
        if of_key.by_sequence.last().is_none_or(|&(last, _)| last < sequence) {
            of_key.by_sequence.push((sequence, container));
        } else {
            of_key.by_sequence.insert(of_key.place_of(sequence), (sequence, container));
        }
    }

    pub fn remove(&mut self, key: RequestKey, sequence: u64) {
        let of_key = self.0.get_mut(&key).expect("the key of a live container");
        let place = of_key.place_of(sequence);
        of_key.by_sequence[place].1 = ENDED;
        of_key.ended += 1;
        if of_key.ended == of_key.by_sequence.len() {
            self.0.remove(&key);
        } else if 2 * of_key.ended > of_key.by_sequence.len() {
            of_key.by_sequence.retain(|&(_, container)| container != ENDED);
            of_key.ended = 0;
        }
    }

    pub fn get(&self, key: RequestKey, sequence: u64) -> ContainerId {
        let of_key = &self.0[&key];
        of_key.by_sequence[of_key.place_of(sequence)].1
    }

    /// The last is the first victim.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &ContainerId> {
        let containers = self.0.values().flat_map(|of_key| &of_key.by_sequence).map(|(_, container)| container);
        containers.filter(|&&container| container != ENDED)
    }
}

#[test]
fn containers_stay_in_order_of_key_and_age_as_they_come_and_go() {
    let (urgent, other) = (RequestKey { priority: 1, request_id: 2 }, RequestKey { priority: 2, request_id: 1 });
    let mut live = LiveContainers::default();
    // Container 14 fulfils an old reservation, and has its place.
    for (key, sequence, container) in [(other, 1, 10), (other, 3, 11), (urgent, 4, 12), (other, 5, 13), (other, 2, 14)]
    {
        live.insert(key, sequence, ContainerId(container));
    }
    let numbers = |live: &LiveContainers| live.values().map(|container| container.0).collect::<Vec<u64>>();
    assert_eq!(numbers(&live), [12, 10, 14, 11, 13]);
    [1, 5, 3].into_iter().for_each(|sequence| live.remove(other, sequence));
    assert_eq!((numbers(&live), live.get(other, 2)), (vec![12, 14], ContainerId(14)));
}
