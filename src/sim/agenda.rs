//! What happens next. Heartbeats are arithmetic on a phase, and only those that can matter become events.

use super::heartbeat_schedule::HeartbeatSchedule;
use super::task_timers::TaskTimers;
use crate::model::engine::{AmTurn, Beats, Hints};
use crate::model::ids::{AppId, AppMap, ContainerId, NodeId};
use crate::model::node_clock::BeatTime;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Events at one instant happen in this order, then by entity, never by when they were queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    TaskTimer(ContainerId, AppId),
    Alarm(AppId),
    /// A killed container, or an AM that has unregistered.
    ProcessEnd(ContainerId),
    /// With the attempt that it belongs to.
    AmUnregister(AppId, u32),
    /// With its index in the scenario's events.
    Script(usize),
    /// With how many nodes have had the number before.
    NodeArrival(NodeId, u32),
    /// With the same count.
    SpotNotice(NodeId, u32),
    /// With the group, and the number of its earlier notices.
    GroupNotice(u32, u32),
    /// With the group, and the entry in its list.
    ListedNotice(u32, u32),
    Deadline,
    EngineTimer,
    /// With how often the node has failed at random before.
    NodeFailure(NodeId, u32),
    NodeRepair(NodeId, u32),
    NodeMissed(NodeId),
    NodeExpiry(NodeId),
    ExtraNodeBeat(NodeId),
    Submit,
    /// With its index among the applications that follow others.
    SubmitFollower(usize),
    AmStart(AppId, u32),
    AmBeat(AppId),
    /// With the node's turn in a round.
    NodeBeat(u32, NodeId),
    /// Before the monitor, since the FairScheduler takes any extra update of an instant to precede its regular one.
    Autoscale(usize),
    Monitor,
    Snapshot,
    StallCheck,
}

type Entry = (Millis, Event);

pub struct Agenda {
    task_timers: TaskTimers,
    queue: BinaryHeap<Reverse<Entry>>,
    node_beats: HeartbeatSchedule,
    /// The next of `node_beats`, or `None` if that has to be worked out.
    next_node_beat: Option<Option<Entry>>,
    /// The regular heartbeats that will report that a container has started. That alone does not make one an event.
    start_reports: BinaryHeap<Reverse<(BeatTime, NodeId)>>,
    /// By node.
    extra_beats: Vec<Option<Millis>>,
    /// The latest entry that has happened. A woken heartbeat is the first one after it.
    passed: Entry,
    every_heartbeat: bool,
    monitor_interval: Option<Millis>,
    monitor_queued: bool,
    nodes_can_leave: bool,
}

impl Agenda {
    pub fn new(setup: &Setup, every_heartbeat: bool) -> Agenda {
        let mut agenda = Agenda {
            task_timers: TaskTimers::default(),
            queue: BinaryHeap::new(),
            node_beats: HeartbeatSchedule::new(setup, every_heartbeat),
            next_node_beat: None,
            start_reports: BinaryHeap::new(),
            extra_beats: vec![None; setup.nodes.len()],
            passed: (0, Event::TaskTimer(ContainerId(0), AppId(0))),
            every_heartbeat,
            monitor_interval: setup.monitor_interval(),
            monitor_queued: false,
            nodes_can_leave: setup.nodes_can_leave(),
        };
        if every_heartbeat {
            agenda.wake_monitor();
        }
        agenda
    }

    pub fn every_heartbeat(&self) -> bool {
        self.every_heartbeat
    }

    pub fn schedule(&mut self, time: Millis, event: Event) {
        match event {
            Event::TaskTimer(container, app) => self.task_timers.push((time, container, app)),
            _ => self.queue.push(Reverse((time, event))),
        }
    }

    pub fn has_passed(&self, time: Millis, event: Event) -> bool {
        (time, event) <= self.passed
    }

    /// The first of `origin`, `origin + period`, ... at which the event has not been passed.
    pub fn next_beat(&self, origin: Millis, period: Millis, event: Event) -> Millis {
        let time = origin + self.passed.0.saturating_sub(origin).div_ceil(period) * period;
        if self.has_passed(time, event) { time + period } else { time }
    }

    pub fn set_present(&mut self, node: NodeId, is_present: bool) {
        self.node_beats.set_present(node, is_present);
        self.next_node_beat = None;
    }

    pub fn wake_node(&mut self, node: NodeId) {
        self.node_beats.set_news(node, true);
        self.next_node_beat = None;
    }

    /// The node's first heartbeat from this time on will say that a container has started.
    pub fn expect_start_report(&mut self, node: NodeId, time: Millis) {
        if !self.every_heartbeat {
            let from = self.first_beat_to_come().max(BeatTime { time, turn: 0 });
            self.start_reports.push(Reverse((self.node_beats.clock().next_beat(node, from), node)));
        }
    }

    /// A heartbeat that reports a start and is not after the current event, with its time.
    pub fn passed_start_report(&mut self) -> Option<(NodeId, Millis)> {
        self.start_reports.peek().filter(|Reverse((beat, _))| *beat < self.first_beat_to_come())?;
        self.start_reports.pop().map(|Reverse((beat, node))| (node, beat.time))
    }

    /// Containers that end at one instant share a heartbeat, which does not move the node's phase.
    pub fn extra_beat(&mut self, node: NodeId, time: Millis) {
        if self.extra_beats[node].replace(time) != Some(time) {
            self.schedule(time, Event::ExtraNodeBeat(node));
        }
    }

    fn wake_monitor(&mut self) {
        if let Some(interval) = self.monitor_interval
            && !std::mem::replace(&mut self.monitor_queued, true)
        {
            self.schedule(self.next_beat(interval, interval, Event::Monitor), Event::Monitor);
        }
    }

    pub fn follow(&mut self, hints: &mut Hints) {
        if self.node_beats.follow(hints) {
            self.next_node_beat = None;
        }
        if hints.monitor_matters {
            self.wake_monitor();
        }
    }

    /// Tells the engine how far the regular heartbeats have come.
    pub fn count_beats(&self, hints: &mut Hints) {
        if self.every_heartbeat {
            return;
        }
        let beats = hints.beats.get_or_insert_with(|| {
            Box::new(Beats {
                clock: self.node_beats.clock().clone(),
                under_way: self.beats_under_way(),
                nodes_are_steady: !self.nodes_can_leave,
                ams: AppMap::default(),
                am_turn: AmTurn::default(),
            })
        });
        beats.under_way = self.beats_under_way();
        beats.am_turn = self.am_turn();
    }

    /// The current event, if it is a regular heartbeat. All before the range have passed.
    fn beats_under_way(&self) -> Range<BeatTime> {
        let end = self.first_beat_to_come();
        match self.passed {
            (time, Event::NodeBeat(turn, _)) => BeatTime { time, turn }..end,
            _ => end..end,
        }
    }

    pub fn am_turn(&self) -> AmTurn {
        match self.passed {
            (time, Event::AmBeat(app)) => (time, app),
            (time, event) if event > Event::AmBeat(AppId(0)) => (time, AppId(u32::MAX)),
            (time, _) => (time, AppId(0)),
        }
    }

    /// Every regular heartbeat before this has passed.
    fn first_beat_to_come(&self) -> BeatTime {
        match self.passed {
            (time, Event::NodeBeat(turn, _)) => BeatTime { time, turn: turn + 1 },
            (time, event) if event > Event::NodeBeat(0, NodeId(0)) => BeatTime { time: time + 1, turn: 0 },
            (time, _) => BeatTime { time, turn: 0 },
        }
    }

    fn find_node_beat(&mut self) -> Option<Entry> {
        let (beat, node) = self.node_beats.next(self.first_beat_to_come())?;
        Some((beat.time, Event::NodeBeat(beat.turn, node)))
    }

    pub fn next(&mut self) -> Option<Entry> {
        let mut first = self.next_node_beat.unwrap_or_else(|| self.find_node_beat());
        self.next_node_beat = Some(first);
        if let Some(&Reverse(queued)) = self.queue.peek()
            && first.is_none_or(|first| queued < first)
        {
            first = Some(queued);
        }
        if let Some((time, container, app)) = self.task_timers.pop_until(first.map_or(Millis::MAX, |first| first.0)) {
            first = Some((time, Event::TaskTimer(container, app)));
        }
        let entry = first?;
        self.passed = self.passed.max(entry);
        match entry.1 {
            Event::TaskTimer(..) => {}
            Event::NodeBeat(_, node) => {
                self.node_beats.set_news(node, false);
                self.next_node_beat = None;
            }
            _ => {
                self.queue.pop();
            }
        }
        match entry.1 {
            Event::ExtraNodeBeat(node) => {
                self.extra_beats[node].take_if(|time| *time == entry.0);
            }
            Event::Monitor => {
                self.monitor_queued = false;
                if self.every_heartbeat {
                    self.wake_monitor();
                }
            }
            _ => {}
        }
        Some(entry)
    }
}
