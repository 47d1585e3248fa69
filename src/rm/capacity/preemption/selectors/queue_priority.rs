//! YARN-5864: a queue below its guarantee clears its reserved node of the queues that it outranks.

use crate::model::calculator::Calculator;
use crate::model::ids::{NodeId, PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::model::selectors::QueuePriority;
use crate::model::time::Millis;
use crate::rm::capacity::preemption::ideal::Assignment;
use crate::rm::capacity::preemption::input::OccupiedNode;
use crate::rm::capacity::preemption::picks::Picks;
use crate::rm::policy::{Holding, QueueView, Victim};
use crate::rm::state::java_order;
use std::cmp::Ordering;
use std::collections::BTreeMap;

pub struct Selector<'a> {
    pub settings: QueuePriority,
    pub calculator: Calculator,
    pub partitions: &'a Vec<Assignment>,
}

impl Selector<'_> {
    /// Returns the reservations that it moved, from where and to where.
    /// Hadoop: `QueuePriorityContainerCandidateSelector#selectCandidates`.
    pub fn select(&self, now: Millis, nodes: &mut [OccupiedNode], picks: &mut Picks) -> Vec<(NodeId, NodeId)> {
        let leaves = || self.queues().iter().filter(|queue| queue.is_leaf);
        let reserved = nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.reservation?)));
        let mut reserved: Vec<(usize, Holding)> =
            reserved.filter(|(_, holding)| leaves().any(|other| self.outranks(holding.queue, other.id))).collect();
        java_order::sort(&mut reserved, |a, b| self.by_rank_and_age(&a.1, &b.1));

        let mut arranged: BTreeMap<(PartitionId, QueueId), Resource> = BTreeMap::new();
        let (mut is_settled, mut moves) = (vec![false; nodes.len()], Vec::new());
        for (index, reservation) in reserved {
            let partition = nodes[index].partition;
            let queue = &self.partitions[partition].queues[reservation.queue];
            let arranged = arranged.entry((partition, queue.id)).or_default();
            let is_short = self.calculator.above(queue.guaranteed, queue.used - queue.detail.reserved + *arranged);
            if !is_short || now.saturating_sub(reservation.since) < self.settings.reserved_container_delay {
                continue;
            }
            if let Some(victims) = self.clear(&nodes[index], &reservation, picks) {
                *arranged += reservation.size;
                for victim in victims {
                    picks.budget -= victim.size;
                    picks.add(victim, Victim::new(victim.id, "a queue of higher priority has reserved its node"), None);
                }
            } else if self.settings.allow_move_reservation && reservation.detail.may_move {
                let suits = |&other: &usize| {
                    let node = &nodes[other];
                    let is_open = !is_settled[other] && node.reservation.is_none();
                    is_open
                        && [partition, reservation.detail.asked] == [node.partition; 2]
                        && self.clear(node, &reservation, picks).is_some()
                };
                let Some(other) = (0..nodes.len()).find(suits) else { continue };
                nodes[other].reservation = nodes[index].reservation.take();
                moves.push((nodes[index].id, nodes[other].id));
                is_settled[other] = true;
            }
        }
        moves
    }

    fn queues(&self) -> &Vec<QueueView> {
        &self.partitions[PartitionId::UNLABELLED].queues
    }

    /// Priorities are compared where the two leaves' paths part. A parent's id is below its children's.
    /// Hadoop: `QueuePriorityContainerCandidateSelector#preemptionAllowed`.
    fn outranks(&self, mut a: QueueId, mut b: QueueId) -> bool {
        let queues = self.queues();
        while queues[a].parent != queues[b].parent {
            let deeper = if queues[a].parent > queues[b].parent { &mut a } else { &mut b };
            *deeper = queues[*deeper].parent.unwrap_or_default();
        }
        queues[a].detail.priority > queues[b].detail.priority
    }

    fn by_rank_and_age(&self, a: &Holding, b: &Holding) -> Ordering {
        self.outranks(b.queue, a.queue).cmp(&self.outranks(a.queue, b.queue)).then(a.since.cmp(&b.since))
    }

    /// The further victims with which the reservation would fit the node, if there are enough.
    /// Hadoop: `QueuePriorityContainerCandidateSelector#canPreemptEnoughResourceForAsked`.
    fn clear(&self, node: &OccupiedNode, reservation: &Holding, picks: &Picks) -> Option<Vec<Holding>> {
        let mut containers = node.containers.clone();
        java_order::sort(&mut containers, |a, b| self.by_rank_and_age(a, b));
        let mut room = node.free + containers.iter().filter(|holding| picks.has(holding)).map(|h| h.size).sum();
        let (mut budget, mut victims) = (picks.budget, Vec::new());
        for holding in containers {
            let may_go = !picks.has(&holding) && !holding.is_am && self.outranks(reservation.queue, holding.queue);
            if may_go && !self.calculator.fits(reservation.size, room) && !self.calculator.above(holding.size, budget) {
                budget -= holding.size;
                room += holding.size;
                victims.push(holding);
            }
        }
        self.calculator.fits(reservation.size, room).then_some(victims)
    }
}
