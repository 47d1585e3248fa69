//! The seam between the simulation and whatever plays the ResourceManager.

use super::error::Result;
use super::foresight::Foresight;
use super::ids::{AppId, AppMap, ContainerId, NodeId};
use super::node_clock::{BeatTime, NodeClock};
use super::protocol::{Answer, Message};
use super::resource::Resource;
use super::time::Millis;
use super::work::WorkCounts;
use std::collections::VecDeque;
use std::ops::Range;

/// The running applications, unless the messages come from a recording.
pub type Ams<'a> = Option<&'a dyn Foresight>;

pub trait Engine {
    /// Fills `answer`, which arrives empty.
    fn handle(&mut self, now: Millis, message: &Message, answer: &mut Answer) -> Result<()>;

    /// As `handle`, for an engine whose victim policy may look inside the applications.
    fn handle_among(&mut self, _: Ams, now: Millis, message: &Message, answer: &mut Answer) -> Result<()> {
        self.handle(now, message, answer)
    }

    /// Which heartbeats can change anything. An engine that does not say gets them all.
    fn hints(&mut self) -> Option<&mut Hints> {
        None
    }

    /// Recounts the engine's books, and compares them with what is allocated on each node.
    fn audit(&self, _allocated: &[Resource]) -> Result<()> {
        Ok(())
    }

    /// The offers that the engine has made so far, and how far they went.
    fn work(&self) -> WorkCounts {
        WorkCounts::default()
    }

    /// Adds what the engine knows about its last answer to a complaint about it.
    fn blame(&mut self, complaint: String) -> String {
        complaint
    }

    /// Asks for the state that a preemption round would see now, or under the FairScheduler for its next round.
    fn want_snapshot(&mut self, _now: Millis) {}

    /// What was wanted, in the form that `yarnsim decide` reads.
    fn take_snapshot(&mut self) -> Option<serde_json::Value> {
        None
    }
}

/// Whether a node's heartbeat matters when the node itself has nothing to report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeInterest {
    #[default]
    Never,
    /// If [`Hints::all_offers_matter`].
    Full,
    /// If its room reaches [`Hints::least_useful_mb`].
    Open {
        room_mb: i64,
    },
    Always,
}

/// The simulation empties the lists after each message.
#[derive(Default)]
pub struct Hints {
    /// The room that an open node needs for its offer to matter. `None` if no open node's does.
    pub least_useful_mb: Option<i64>,
    /// Even those of nodes that have no room.
    pub all_offers_matter: bool,
    pub monitor_matters: bool,
    /// Nodes whose interest has changed.
    pub nodes: VecDeque<(NodeId, NodeInterest)>,
    /// Applications whose next heartbeat matters.
    pub apps: Vec<AppId>,
    /// Applications whose next heartbeat would tell them that a container has ended.
    pub apps_with_ends: Vec<AppId>,
    /// Containers whose start a skipped heartbeat has reported. The simulation fills this list, and the engine empties it.
    pub started: Vec<ContainerId>,
    /// Each AM's new progress, with the heartbeat that reports it. The simulation fills this list too.
    pub progress: Vec<(AppId, f64, Millis)>,
    /// The simulation sets this before each message, unless it delivers every heartbeat.
    pub beats: Option<Box<Beats>>,
}

/// A place in the order of all AMs' heartbeats: by time, and within one millisecond by application.
pub type AmTurn = (Millis, AppId);

/// When an AM's heartbeats are, delivered or not.
#[derive(Clone, Copy, Default)]
pub struct AmPace {
    /// The first heartbeat, and the period of the later ones. `None` if the AM has stopped.
    pub rhythm: Option<(Millis, Millis)>,
    /// The last heartbeat before that rhythm began.
    pub earlier: Option<Millis>,
}

impl AmPace {
    pub fn last_before(&self, app: AppId, (time, turn): AmTurn) -> Option<Millis> {
        let in_rhythm = self.rhythm.and_then(|(first, period)| {
            let latest = time.checked_sub((app >= turn).into())?;
            Some(latest - latest.checked_sub(first)? % period)
        });
        in_rhythm.or(self.earlier)
    }
}

/// How far the regular heartbeats have come, delivered or not.
pub struct Beats {
    pub clock: NodeClock,
    /// All before these have passed. It is empty between heartbeats.
    pub under_way: Range<BeatTime>,
    /// No node drains or misses a heartbeat, so the clock tells how many each has sent.
    pub nodes_are_steady: bool,
    /// The simulation writes these, and the engine removes one when it forgets the application.
    pub ams: AppMap<AmPace>,
    /// The AMs' heartbeats before this have passed.
    pub am_turn: AmTurn,
}

impl Beats {
    pub fn has_called_since(&self, app: AppId, since: AmTurn) -> bool {
        self.ams.get(app).and_then(|pace| pace.last_before(app, self.am_turn)).is_some_and(|last| (last, app) > since)
    }

    /// How many of the node's heartbeats have passed that are not before `since`.
    pub fn count_since(&self, node: NodeId, since: BeatTime) -> u64 {
        self.clock.beats_before(node, self.under_way.start).saturating_sub(self.clock.beats_before(node, since))
    }
}

#[test]
fn an_ams_last_heartbeat_is_the_one_before_the_current_turn() {
    let (app, pace) = (AppId(5), AmPace { rhythm: Some((2300, 1000)), earlier: Some(700) });
    let last = |time, turn| pace.last_before(app, (time, AppId(turn)));
    assert_eq!([last(2299, 9), last(2300, 5), last(2300, 6)], [Some(700), Some(700), Some(2300)]);
    assert_eq!([last(4299, 9), last(4300, 4), last(4300, 6)], [Some(3300), Some(3300), Some(4300)]);
}
