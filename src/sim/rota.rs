//! The nodes' regular heartbeats. They come in a fixed turn, so the next that can matter is found by a search.

use crate::model::draw::DrawKey;
use crate::model::engine::{Hints, NodeInterest};
use crate::model::ids::NodeId;
use crate::model::settings::Setup;
use crate::model::time::Millis;

/// A heartbeat is delivered if its node's claim reaches the bar. An open node's claim grows with its room.
type Claim = u32;
const NO_CLAIM: Claim = 0;
const FULL: Claim = 1;
const UNCONDITIONAL: Claim = Claim::MAX;

fn claim_of_room(room_mb: i64) -> Claim {
    FULL + 1 + room_mb.clamp(0, i64::from(UNCONDITIONAL - FULL - 2)) as Claim
}

#[derive(Clone, Default)]
struct Node {
    turn: u32,
    /// By the engine's hints.
    claim: Claim,
    has_news: bool,
}

pub struct Rota {
    period: Millis,
    nodes: Vec<Node>,
    /// Each with how far into the period it beats.
    by_turn: Vec<(NodeId, Millis)>,
    /// A binary tree with its root at 1 and the claims, by turn, as its second half. A parent has the larger claim.
    claims: Vec<Claim>,
    bar: Claim,
    every_heartbeat: bool,
}

impl Rota {
    pub fn new(setup: &Setup, every_heartbeat: bool) -> Rota {
        let mut order: Vec<NodeId> = setup.node_ids().collect();
        DrawKey::new(setup.seed, &["node order"]).item(0).shuffle(&mut order);
        let (period, mut nodes) = (setup.timing.node_heartbeat, vec![Node::default(); order.len()]);
        (0..).zip(&order).for_each(|(turn, &node)| nodes[node].turn = turn);
        let phases = (0..).map(|turn| turn * period / nodes.len() as Millis);
        Rota {
            period,
            by_turn: order.into_iter().zip(phases).collect(),
            claims: vec![NO_CLAIM; 2 * nodes.len().next_power_of_two()],
            nodes,
            bar: if every_heartbeat { NO_CLAIM } else { UNCONDITIONAL },
            every_heartbeat,
        }
    }

    /// A node with news has its next heartbeat, whatever the engine says.
    pub fn set_news(&mut self, node: NodeId, has_news: bool) {
        if std::mem::replace(&mut self.nodes[node].has_news, has_news) != has_news {
            self.restate_claim(node);
        }
    }

    /// Returns whether the next heartbeat may now be another.
    pub fn follow(&mut self, hints: &mut Hints) -> bool {
        let has_moved = !hints.nodes.is_empty();
        while let Some((node, interest)) = hints.nodes.pop_front() {
            self.nodes[node].claim = match interest {
                NodeInterest::Never => NO_CLAIM,
                NodeInterest::Full => FULL,
                NodeInterest::Open { room_mb } => claim_of_room(room_mb),
                NodeInterest::Always => UNCONDITIONAL,
            };
            self.restate_claim(node);
        }
        let bar = match hints.least_useful_mb {
            _ if self.every_heartbeat => NO_CLAIM,
            _ if hints.all_offers_matter => FULL,
            Some(room_mb) => claim_of_room(room_mb),
            None => UNCONDITIONAL,
        };
        std::mem::replace(&mut self.bar, bar) != bar || has_moved
    }

    fn restate_claim(&mut self, node: NodeId) {
        let Node { turn, claim, has_news } = self.nodes[node];
        let (mut at, mut claim) = (self.claims.len() / 2 + turn as usize, if has_news { UNCONDITIONAL } else { claim });
        while at > 0 && std::mem::replace(&mut self.claims[at], claim) != claim {
            (at, claim) = (at / 2, claim.max(self.claims[at ^ 1]));
        }
    }

    pub fn turns(&self) -> Vec<u32> {
        self.nodes.iter().map(|node| node.turn).collect()
    }

    /// The number of a heartbeat in the period in which `now` lies.
    pub fn number(&self, now: Millis, turn: u32) -> u64 {
        now / self.period * self.nodes.len() as u64 + u64::from(turn)
    }

    /// The first turn whose phase is not before `time`'s, or is after it. It may be one past the last.
    pub fn turn_at(&self, time: Millis, is_after: bool) -> u32 {
        ((time % self.period + Millis::from(is_after)) * self.nodes.len() as Millis).div_ceil(self.period) as u32
    }

    /// The time, turn and node of the next heartbeat that matters, from a turn of the period in which `now` lies.
    pub fn next(&self, now: Millis, from: impl FnOnce() -> u32) -> Option<(Millis, u32, NodeId)> {
        if self.claims[1] < self.bar {
            return None;
        }
        let start = now - now % self.period;
        let (start, turn) = match self.first_from(from() as usize) {
            Some(turn) => (start, turn),
            None => (start + self.period, self.first_from(0)?),
        };
        let (node, phase) = self.by_turn[turn];
        Some((start + phase, turn as u32, node))
    }

    fn first_from(&self, turn: usize) -> Option<usize> {
        if turn >= self.nodes.len() {
            return None;
        }
        let first_leaf = self.claims.len() / 2;
        let mut at = first_leaf + turn;
        while self.claims[at] < self.bar {
            // The largest subtree that begins where this one ends.
            at = (at + 1) >> (at + 1).trailing_zeros();
            if at == 1 {
                return None;
            }
        }
        while at < first_leaf {
            at = 2 * at + usize::from(self.claims[2 * at] < self.bar);
        }
        Some(at - first_leaf)
    }
}
