//! Finds the next regular heartbeat of a node that can matter, without visiting the nodes whose heartbeats cannot.

use crate::model::engine::{Hints, NodeInterest};
use crate::model::ids::NodeId;
use crate::model::node_clock::{BeatTime, LANES, NodeClock, Round};
use crate::model::settings::Setup;

/// A heartbeat is delivered if its node's urgency reaches the threshold. An open node's urgency grows with its room.
type Urgency = u32;
const NEVER: Urgency = 0;
const FULL: Urgency = 1;
const ALWAYS: Urgency = Urgency::MAX;

fn urgency_of_room(room_mb: i64) -> Urgency {
    FULL + 1 + room_mb.clamp(0, i64::from(ALWAYS - FULL - 2)) as Urgency
}

#[derive(Clone, Default)]
struct Node {
    /// By the engine's hints.
    urgency: Urgency,
    has_news: bool,
    is_present: bool,
}

pub struct HeartbeatSchedule {
    clock: NodeClock,
    nodes: Vec<Node>,
    lanes: Vec<Lane>,
    threshold: Urgency,
    every_heartbeat: bool,
}

impl HeartbeatSchedule {
    pub fn new(setup: &Setup, every_heartbeat: bool) -> HeartbeatSchedule {
        let (timing, node_count) = (&setup.timing, setup.nodes.len());
        let clock = NodeClock::new(setup.seed, node_count, timing.node_heartbeat, timing.node_heartbeat_jitter);
        HeartbeatSchedule {
            lanes: (0..LANES.min(node_count)).map(|index| Lane::new(index, node_count, &clock)).collect(),
            nodes: vec![Node::default(); node_count],
            threshold: ALWAYS,
            clock,
            every_heartbeat,
        }
    }

    pub fn clock(&self) -> &NodeClock {
        &self.clock
    }

    pub fn set_present(&mut self, node: NodeId, is_present: bool) {
        self.nodes[node].is_present = is_present;
        self.update_urgency(node);
    }

    /// A node with news has its next heartbeat, whatever the engine says.
    pub fn set_news(&mut self, node: NodeId, has_news: bool) {
        if std::mem::replace(&mut self.nodes[node].has_news, has_news) != has_news {
            self.update_urgency(node);
        }
    }

    /// Returns whether the next heartbeat may now be another.
    pub fn follow(&mut self, hints: &mut Hints) -> bool {
        let has_moved = !hints.nodes.is_empty();
        while let Some((node, interest)) = hints.nodes.pop_front() {
            self.nodes[node].urgency = match interest {
                NodeInterest::Never => NEVER,
                NodeInterest::Full => FULL,
                NodeInterest::Open { room_mb } => urgency_of_room(room_mb),
                NodeInterest::Always => ALWAYS,
            };
            self.update_urgency(node);
        }
        let threshold = match hints.least_useful_mb {
            _ if self.every_heartbeat => ALWAYS,
            _ if hints.all_offers_matter => FULL,
            Some(room_mb) => urgency_of_room(room_mb),
            None => ALWAYS,
        };
        std::mem::replace(&mut self.threshold, threshold) != threshold || has_moved
    }

    fn update_urgency(&mut self, node: NodeId) {
        let Node { urgency, has_news, is_present } = self.nodes[node];
        let turn = self.clock.turn_of(node) as usize;
        self.lanes[turn % LANES]
            .set(turn / LANES, if has_news || self.every_heartbeat && is_present { ALWAYS } else { urgency });
    }

    /// The first heartbeat that matters and is not before `from`. `from` never goes back between calls.
    pub fn next(&mut self, from: BeatTime) -> Option<(BeatTime, NodeId)> {
        let beat = self.lanes.iter_mut().filter_map(|lane| lane.next(&self.clock, from, self.threshold)).min()?;
        Some((beat, self.clock.node_with(beat.turn)))
    }
}

/// Nodes that always beat in the same order. A node's place in that order is its turn divided by [`LANES`].
struct Lane {
    index: usize,
    node_count: usize,
    /// A binary tree with its root at 1 and the nodes' urgencies, by place, as its second half. A parent has the
    /// larger of its children's.
    urgencies: Vec<Urgency>,
    /// The round of the latest search.
    round: Round,
    /// The threshold and the result of some recent searches, or `NEVER` if a node has crossed that
    /// threshold since. Each change lowers the threshold and each refusal raises it, so a few values keep returning.
    found: [(Urgency, BeatTime); 3],
}

impl Lane {
    fn new(index: usize, nodes_in_all_lanes: usize, clock: &NodeClock) -> Lane {
        let node_count = (nodes_in_all_lanes - index).div_ceil(LANES);
        let urgencies = vec![NEVER; 2 * node_count.next_power_of_two()];
        Lane { index, node_count, urgencies, round: clock.round_at(index, 0), found: Default::default() }
    }

    fn set(&mut self, place: usize, mut urgency: Urgency) {
        let mut at = self.urgencies.len() / 2 + place;
        for (threshold, _) in &mut self.found {
            if (self.urgencies[at] >= *threshold) != (urgency >= *threshold) {
                *threshold = NEVER;
            }
        }
        while at > 0 && std::mem::replace(&mut self.urgencies[at], urgency) != urgency {
            urgency = urgency.max(self.urgencies[at ^ 1]);
            at /= 2;
        }
    }

    fn next(&mut self, clock: &NodeClock, from: BeatTime, threshold: Urgency) -> Option<BeatTime> {
        if self.urgencies[1] < threshold {
            return None;
        }
        let known = self.found.iter().find(|&&(earlier, beat)| earlier == threshold && beat >= from);
        known.map(|&(_, beat)| beat).or_else(|| self.search(clock, from, threshold))
    }

    #[inline(never)]
    fn search(&mut self, clock: &NodeClock, from: BeatTime, threshold: Urgency) -> Option<BeatTime> {
        if from.time >= self.round.end() {
            self.round = clock.round_at(self.index, from.time);
        }
        let first_turn = clock.first_turn_from(self.round, from) as usize;
        let (round, place) = match self.first_from(first_turn.saturating_sub(self.index).div_ceil(LANES), threshold) {
            Some(place) => (self.round, place),
            None => (clock.round_at(self.index, self.round.end()), self.first_from(0, threshold)?),
        };
        let beat = clock.beat_in(round, (place * LANES + self.index) as u32);
        let is_of_no_use = |&(earlier, beat): &(Urgency, BeatTime)| earlier == NEVER || beat < from;
        let slot = self.found.iter().position(is_of_no_use).unwrap_or(0);
        self.found[slot] = (threshold, beat);
        Some(beat)
    }

    /// The first place, from this one on, whose node's urgency reaches the threshold.
    fn first_from(&self, place: usize, threshold: Urgency) -> Option<usize> {
        if place >= self.node_count {
            return None;
        }
        let first_leaf = self.urgencies.len() / 2;
        let mut at = first_leaf + place;
        while self.urgencies[at] < threshold {
            // The largest subtree that begins where this one ends.
            at = (at + 1) >> (at + 1).trailing_zeros();
            if at == 1 {
                return None;
            }
        }
        while at < first_leaf {
            at = 2 * at + usize::from(self.urgencies[2 * at] < threshold);
        }
        Some(at - first_leaf)
    }
}
