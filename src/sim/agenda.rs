//! What happens next. Heartbeats are arithmetic on a phase, and only those that can matter become events.

use crate::model::draw::DrawKey;
use crate::model::engine::{Hints, NodeInterest};
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// Events at one instant happen in this order, then by entity, never by when they were queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    TaskTimer(ContainerId, AppId),
    Alarm(AppId),
    Sigkill(ContainerId),
    /// With the attempt that it belongs to.
    AmExit(AppId, u32),
    /// With its index in the scenario's events.
    Script(usize),
    Deadline,
    EngineTimer,
    /// With how often the node has failed at random before.
    NodeFailure(NodeId, u32),
    NodeRepair(NodeId, u32),
    NodeMissed(NodeId),
    NodeExpiry(NodeId),
    ExtraNodeBeat(NodeId),
    Submit,
    AmStart(AppId, u32),
    AmBeat(AppId),
    /// With the node's turn in the period.
    NodeBeat(u32, NodeId),
    Monitor,
    Snapshot,
    StallCheck,
}

type Entry = (Millis, Event);

#[derive(Clone, Default)]
struct NodeSchedule {
    turn: u32,
    interest: NodeInterest,
    /// Its next regular heartbeat is in the queue.
    queued: bool,
    extra_beat: Option<Millis>,
}

pub struct Agenda {
    queue: BinaryHeap<Reverse<Entry>>,
    /// The latest entry that has happened. A woken heartbeat is the first one after it.
    passed: Entry,
    every_heartbeat: bool,
    period: Millis,
    nodes: Vec<NodeSchedule>,
    by_turn: Vec<NodeId>,
    /// The turns of the nodes that beat while offers matter.
    open: BTreeSet<u32>,
    offers_matter: bool,
    /// Every node counts as open.
    all_offers_matter: bool,
    /// The next heartbeat of an open node, if it has been worked out.
    next_offer: Option<Entry>,
    monitor_interval: Option<Millis>,
    monitor_queued: bool,
}

impl Agenda {
    pub fn new(setup: &Setup, every_heartbeat: bool) -> Agenda {
        let mut by_turn: Vec<NodeId> = setup.node_ids().collect();
        DrawKey::new(setup.seed, &["node order"]).item(0).shuffle(&mut by_turn);
        let mut nodes = vec![NodeSchedule::default(); by_turn.len()];
        (0..).zip(&by_turn).for_each(|(turn, &node)| nodes[node].turn = turn);
        let mut agenda = Agenda {
            queue: BinaryHeap::new(),
            passed: (0, Event::TaskTimer(ContainerId(0), AppId(0))),
            every_heartbeat,
            period: setup.timing.node_heartbeat,
            nodes,
            by_turn,
            open: BTreeSet::new(),
            offers_matter: false,
            all_offers_matter: false,
            next_offer: None,
            monitor_interval: setup.monitor_interval(),
            monitor_queued: false,
        };
        if every_heartbeat {
            setup.node_ids().for_each(|node| agenda.wake_node(node));
            agenda.wake_monitor();
        }
        agenda
    }

    pub fn every_heartbeat(&self) -> bool {
        self.every_heartbeat
    }

    pub fn schedule(&mut self, time: Millis, event: Event) {
        self.queue.push(Reverse((time, event)));
    }

    /// The first of `origin`, `origin + period`, ... at which the event has not been passed.
    pub fn next_beat(&self, origin: Millis, period: Millis, event: Event) -> Millis {
        let time = origin + self.passed.0.saturating_sub(origin).div_ceil(period) * period;
        if (time, event) > self.passed { time } else { time + period }
    }

    fn beat_of(&self, turn: u32) -> Entry {
        let event = Event::NodeBeat(turn, self.by_turn[turn as usize]);
        let phase = u128::from(turn) * u128::from(self.period) / self.by_turn.len() as u128;
        (self.next_beat(phase as Millis, self.period, event), event)
    }

    pub fn wake_node(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.nodes[node].queued, true) {
            self.queue.push(Reverse(self.beat_of(self.nodes[node].turn)));
        }
    }

    /// Containers that end at one instant share a heartbeat, which does not move the node's phase.
    pub fn extra_beat(&mut self, node: NodeId, time: Millis) {
        if self.nodes[node].extra_beat.replace(time) != Some(time) {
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
        if self.every_heartbeat {
            return hints.nodes.clear();
        }
        for (node, interest) in hints.nodes.drain(..) {
            let schedule = &mut self.nodes[node];
            schedule.interest = interest;
            let turn = schedule.turn;
            let _ = if interest == NodeInterest::Open { self.open.insert(turn) } else { self.open.remove(&turn) };
            self.next_offer = None;
            if interest == NodeInterest::Always {
                self.wake_node(node);
            }
        }
        self.offers_matter = hints.offers_matter || hints.all_offers_matter;
        if std::mem::replace(&mut self.all_offers_matter, hints.all_offers_matter) != hints.all_offers_matter {
            self.next_offer = None;
        }
        if hints.monitor_matters {
            self.wake_monitor();
        }
    }

    fn find_next_offer(&self) -> Option<Entry> {
        let (time, event) = self.passed;
        let (into_period, nodes) = (u128::from(time % self.period), self.by_turn.len() as u128);
        let first_turn_from = |phase: u128| (phase * nodes).div_ceil(self.period.into()) as u32;
        let first_to_come = match event {
            Event::NodeBeat(turn, _) => turn + 1,
            _ if event < Event::NodeBeat(0, NodeId(0)) => first_turn_from(into_period),
            _ => first_turn_from(into_period + 1),
        };
        if self.all_offers_matter {
            return Some(self.beat_of(first_to_come % nodes as u32));
        }
        let turn = self.open.range(first_to_come..).next().or(self.open.first())?;
        Some(self.beat_of(*turn))
    }

    pub fn next(&mut self) -> Option<Entry> {
        if self.offers_matter && self.next_offer.is_none_or(|offer| offer <= self.passed) {
            self.next_offer = self.find_next_offer();
        }
        let queued = self.queue.peek().map(|&Reverse(entry)| entry);
        if let Some(offer) =
            self.next_offer.filter(|&offer| self.offers_matter && queued.is_none_or(|queued| offer < queued))
        {
            self.passed = offer;
            return Some(offer);
        }
        let Reverse(entry) = self.queue.pop()?;
        self.passed = self.passed.max(entry);
        match entry.1 {
            Event::NodeBeat(_, node) => {
                self.nodes[node].queued = false;
                if self.every_heartbeat || self.nodes[node].interest == NodeInterest::Always {
                    self.wake_node(node);
                }
            }
            Event::ExtraNodeBeat(node) => drop(self.nodes[node].extra_beat.take_if(|time| *time == entry.0)),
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
