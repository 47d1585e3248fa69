//! When each node sends its regular heartbeats.
//!
//! A NodeManager waits its interval after each reply (`NodeStatusUpdaterImpl.StatusUpdaterRunnable#run`), so every
//! heartbeat is a little late, and nodes drift past each other. Here any heartbeat's time is arithmetic on the seed,
//! so the heartbeats that are skipped cost nothing.
//!
//! Each node has a turn, which says how far into a round it beats. The turns are dealt out to a few lanes. The nodes
//! of one lane keep their order, and each lane's rounds are lengthened by delays of its own.

use super::draw::DrawKey;
use super::ids::NodeId;
use super::time::Millis;

/// Enough that neighbours drift apart, and few enough that looking at each for the next heartbeat is cheap.
pub const LANES: usize = 8;

/// A lane keeps one delay for this many rounds. The next stretch has the rest of the jitter, so that every pair of
/// stretches is equally long and can be found by a division.
const ROUNDS_IN_A_STRETCH: u64 = 32;

/// A place in the order of all regular heartbeats: by time, and within one millisecond by turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BeatTime {
    pub time: Millis,
    pub turn: u32,
}

/// A span in which each node of a lane beats once.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    number: u64,
    start: Millis,
    length: Millis,
}

impl Round {
    pub fn end(&self) -> Millis {
        self.start + self.length
    }
}

#[derive(Clone, Debug)]
pub struct NodeClock {
    interval: Millis,
    /// The longest delay that a heartbeat can have.
    jitter: Millis,
    delays: DrawKey,
    /// By node.
    turns: Vec<u32>,
    /// By turn.
    nodes: Vec<NodeId>,
}

impl NodeClock {
    pub fn new(seed: u64, node_count: usize, interval: Millis, jitter: Millis) -> NodeClock {
        let mut nodes: Vec<NodeId> = (0..).map(NodeId).take(node_count).collect();
        DrawKey::new(seed, &["node order"]).item(0).shuffle(&mut nodes);
        let mut turns = vec![0; node_count];
        for (turn, &node) in (0..).zip(&nodes) {
            turns[node] = turn;
        }
        NodeClock { interval, jitter, delays: DrawKey::new(seed, &["heartbeat delay"]), turns, nodes }
    }

    pub fn turn_of(&self, node: NodeId) -> u32 {
        self.turns[node]
    }

    pub fn node_with(&self, turn: u32) -> NodeId {
        self.nodes[turn as usize]
    }

    /// The round of a lane that is under way at `time`.
    pub fn round_at(&self, lane: usize, time: Millis) -> Round {
        let pair_length = ROUNDS_IN_A_STRETCH * (2 * self.interval + self.jitter);
        let pair = time / pair_length;
        let delay = self.delays.item(pair * LANES as u64 + lane as u64).below(self.jitter + 1);
        let mut first =
            Round { number: 2 * ROUNDS_IN_A_STRETCH * pair, start: pair * pair_length, length: self.interval + delay };
        let second_stretch_starts = first.start + ROUNDS_IN_A_STRETCH * first.length;
        if time >= second_stretch_starts {
            first = Round {
                number: first.number + ROUNDS_IN_A_STRETCH,
                start: second_stretch_starts,
                length: self.interval + self.jitter - delay,
            };
        }
        let rounds_since = (time - first.start) / first.length;
        Round { number: first.number + rounds_since, start: first.start + rounds_since * first.length, ..first }
    }

    /// The heartbeat of a turn in one of its lane's rounds.
    pub fn beat_in(&self, round: Round, turn: u32) -> BeatTime {
        BeatTime { time: round.start + u64::from(turn) * round.length / self.nodes.len() as u64, turn }
    }

    /// The first turn whose heartbeat in the round is not before `from`, which lies in the round. It may be one past
    /// the last turn.
    pub fn first_turn_from(&self, round: Round, from: BeatTime) -> u32 {
        let first_at = |time: Millis| ((time - round.start) * self.nodes.len() as u64).div_ceil(round.length) as u32;
        from.turn.clamp(first_at(from.time), first_at(from.time + 1))
    }

    /// The node's first heartbeat that is not before `from`.
    pub fn next_beat(&self, node: NodeId, from: BeatTime) -> BeatTime {
        let turn = self.turn_of(node);
        let round = self.round_at(turn as usize % LANES, from.time);
        let beat = self.beat_in(round, turn);
        if beat >= from { beat } else { self.beat_in(self.round_at(turn as usize % LANES, round.end()), turn) }
    }

    /// How many of a node's heartbeats come before `end`.
    pub fn beats_before(&self, node: NodeId, end: BeatTime) -> u64 {
        let turn = self.turn_of(node);
        let round = self.round_at(turn as usize % LANES, end.time);
        round.number + u64::from(self.beat_in(round, turn) < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times_of(clock: &NodeClock, node: NodeId, count: usize) -> Vec<Millis> {
        let turn = clock.turn_of(node);
        let lane = turn as usize % LANES;
        let rounds =
            std::iter::successors(Some(clock.round_at(lane, 0)), |last| Some(clock.round_at(lane, last.end())));
        rounds.take(count).map(|round| clock.beat_in(round, turn).time).collect()
    }

    #[test]
    fn a_node_waits_its_interval_and_at_most_the_jitter_more() {
        let clock = NodeClock::new(7, 50, 1000, 100);
        for node in (0..50).map(NodeId) {
            let times = times_of(&clock, node, 641);
            assert!(times.windows(2).all(|pair| (1000..=1100).contains(&(pair[1] - pair[0]))), "{times:?}");
            // The mean delay is half the jitter. The node's place in the first and the last round can differ by that.
            assert!((times[640] - times[0]).abs_diff(640 * 1050) <= 100);
        }
    }

    #[test]
    fn without_jitter_the_nodes_are_spread_evenly_over_every_interval() {
        let clock = NodeClock::new(7, 4, 1000, 0);
        assert_eq!(times_of(&clock, clock.node_with(0), 3), [0, 1000, 2000]);
        assert_eq!(times_of(&clock, clock.node_with(3), 3), [750, 1750, 2750]);
    }

    #[test]
    fn the_count_of_heartbeats_agrees_with_their_times() {
        let clock = NodeClock::new(7, 20, 10, 7);
        for node in (0..20).map(NodeId) {
            let turn = clock.turn_of(node);
            for (earlier, time) in (0..).zip(times_of(&clock, node, 200)) {
                assert_eq!(clock.beats_before(node, BeatTime { time, turn }), earlier);
                assert_eq!(clock.next_beat(node, BeatTime { time: time.saturating_sub(5), turn: 0 }).time, time);
                assert_eq!(clock.beats_before(node, BeatTime { time, turn: turn + 1 }), earlier + 1);
            }
        }
    }
}
