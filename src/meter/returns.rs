//! Follows the space that kills free, to see whether it goes back to the queue that it was taken from.

use super::fairness::Fairness;
use crate::model::ids::{NodeId, QueueId};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// The space of one killed container.
struct Vacancy {
    victim: QueueId,
    size_mb: i64,
    unfilled_mb: i64,
    returned_mb: i64,
}

#[derive(Default)]
pub struct Returns {
    /// Oldest first, on the nodes that have any.
    vacancies: FxHashMap<NodeId, VecDeque<Vacancy>>,
    /// The queue of each kill whose space went back in this instant.
    returned: Vec<QueueId>,
}

impl Returns {
    pub fn vacate(&mut self, node: NodeId, victim: QueueId, size_mb: i64) {
        let vacancy = Vacancy { victim, size_mb, unfilled_mb: size_mb, returned_mb: 0 };
        self.vacancies.entry(node).or_default().push_back(vacancy);
    }

    pub fn fill(&mut self, node: NodeId, queue: QueueId, mut size_mb: i64) {
        let Some(vacancies) = self.vacancies.get_mut(&node) else { return };
        while let Some(vacancy) = vacancies.front_mut().filter(|_| size_mb > 0) {
            let filled = size_mb.min(vacancy.unfilled_mb);
            size_mb -= filled;
            vacancy.unfilled_mb -= filled;
            if queue == vacancy.victim {
                let is_mostly_back = |vacancy: &Vacancy| 2 * vacancy.returned_mb > vacancy.size_mb;
                let was_counted = is_mostly_back(vacancy);
                vacancy.returned_mb += filled;
                if is_mostly_back(vacancy) && !was_counted {
                    self.returned.push(queue);
                }
            }
            if vacancy.unfilled_mb == 0 {
                vacancies.pop_front();
            }
        }
    }

    /// Ends an instant, and reports the queue of each kill that went back while another queue is still short.
    pub fn settle(&mut self, fairness: &Fairness, mut count: impl FnMut(QueueId)) {
        let short = fairness.condition.short;
        for queue in self.returned.drain(..).filter(|&queue| short > fairness.leaves[queue].condition.short) {
            count(queue);
        }
        if short == 0 && !self.vacancies.is_empty() {
            self.vacancies.clear();
        }
    }
}
