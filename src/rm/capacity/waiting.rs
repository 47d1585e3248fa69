//! A leaf's applications that wait for activation, arranged so that one check speaks for many.

use super::rank::Rank;
use super::users::UserSlot;
use crate::model::ids::{AppId, PartitionId};
use crate::model::resource::Resource;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

/// Applications that would all pass or fail the checks of activation alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub user: UserSlot,
    pub am_size: Resource,
    pub am_partition: PartitionId,
}

/// The size and the partition of an AM, which are all that the queue's own limit looks at.
pub type AmShape = (Resource, PartitionId);

impl Line {
    pub fn am_shape(self) -> AmShape {
        (self.am_size, self.am_partition)
    }
}

#[derive(Default)]
pub struct WaitingLines {
    lines: BTreeMap<Line, BTreeSet<Rank>>,
    /// The first of each line.
    heads: BTreeMap<AmShape, BTreeMap<Rank, Line>>,
}

impl WaitingLines {
    pub fn join(&mut self, line: Line, rank: Rank) {
        self.edit(line, |ranks| ranks.insert(rank));
    }

    pub fn leave(&mut self, line: Line, rank: Rank) {
        self.edit(line, |ranks| ranks.remove(&rank));
    }

    fn edit(&mut self, line: Line, change: impl FnOnce(&mut BTreeSet<Rank>) -> bool) {
        let (ranks, heads) = (self.lines.entry(line).or_default(), self.heads.entry(line.am_shape()).or_default());
        if let Some(first) = ranks.first() {
            heads.remove(first);
        }
        change(ranks);
        if let Some(&first) = ranks.first() {
            heads.insert(first, line);
        } else {
            self.lines.remove(&line);
        }
        if heads.is_empty() {
            self.heads.remove(&line.am_shape());
        }
    }

    pub fn apps(&self) -> impl Iterator<Item = AppId> {
        self.lines.values().flatten().map(|rank| rank.app)
    }

    /// The first application with each shape of AM, and its line.
    pub fn firsts(&self) -> impl Iterator<Item = (Rank, Line)> {
        self.heads.values().filter_map(|heads| heads.first_key_value()).map(|(&rank, &line)| (rank, line))
    }

    /// The next application with this shape of AM that is the first of its line.
    pub fn head_after(&self, shape: AmShape, rank: Rank) -> Option<(Rank, Line)> {
        self.heads.get(&shape)?.range((Excluded(rank), Unbounded)).next().map(|(&rank, &line)| (rank, line))
    }
}
