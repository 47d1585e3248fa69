//! The simulation: a clock that carries messages between the AMs, the NodeManagers and an engine.

mod agenda;
mod apps;
mod audit;
mod decisions;
mod stall;

use crate::am::Command;
use crate::model::engine::Engine;
use crate::model::error::{Error, Result};
use crate::model::fact::{Fact, Verdict};
use crate::model::ids::{AppId, AppMap, ContainerId, NodeId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Answer, JoiningNode, Message, Reply};
use crate::model::settings::Setup;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::nm::NodeManagers;
use agenda::{Agenda, Event};
use apps::App;
use audit::Audit;
use stall::StallWatch;

/// Applications in order of submission, read as the clock reaches them.
pub type Arrivals = Box<dyn Iterator<Item = Result<AppSpec>>>;

/// Reads the stream of facts.
pub type Observer<'a> = dyn FnMut(Millis, &Fact) -> Result<()> + 'a;

/// How to run. None of it changes a result.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub every_heartbeat: bool,
    pub audit: bool,
    pub snapshot_at: Option<Millis>,
}

pub struct Ending {
    pub time: Millis,
    pub verdict: Verdict,
    pub snapshot: Option<serde_json::Value>,
}

pub struct Simulation<'a> {
    setup: &'a Setup,
    engine: &'a mut dyn Engine,
    now: Millis,
    agenda: Agenda,
    nodes: NodeManagers,
    apps: AppMap<App>,
    live_apps: u64,
    last_app: AppId,
    last_container: ContainerId,
    arrivals: Arrivals,
    next_arrival: Option<AppSpec>,
    stall: StallWatch,
    audit: Option<Audit>,
    snapshot: Option<serde_json::Value>,
    /// What the current event has produced so far.
    facts: Vec<Fact>,
    commands: Vec<Command>,
    answer: Answer,
}

impl<'a> Simulation<'a> {
    pub fn new(setup: &'a Setup, arrivals: Arrivals, engine: &'a mut dyn Engine, mode: Mode) -> Simulation<'a> {
        // Only the built-in engine gives hints, and only it is trusted to keep its books.
        let is_outside = engine.hints().is_none();
        let mut agenda = Agenda::new(setup, mode.every_heartbeat || is_outside);
        mode.snapshot_at.inspect(|&at| agenda.schedule(at, Event::Snapshot));
        Simulation {
            setup,
            engine,
            now: 0,
            agenda,
            nodes: NodeManagers::new(setup.nodes.len(), setup.timing.latency),
            apps: AppMap::default(),
            live_apps: 0,
            last_app: AppId(0),
            last_container: ContainerId(0),
            arrivals,
            next_arrival: None,
            stall: StallWatch::new(setup.stall_after),
            audit: (mode.audit || is_outside).then(|| Audit::new(setup)),
            snapshot: None,
            facts: Vec::new(),
            commands: Vec::new(),
            answer: Answer::default(),
        }
    }

    pub fn run(mut self, observer: &mut Observer) -> Result<Ending> {
        self.join_nodes()?;
        self.expect_next_arrival()?;
        self.publish(observer)?;
        let horizon = self.setup.until.unwrap_or(LONGEST_RUN);
        let verdict = loop {
            if self.next_arrival.is_none() && self.live_apps == 0 && self.nodes.is_empty() {
                break Verdict::Finished;
            }
            let Some((time, event)) = self.agenda.next().filter(|&(time, _)| time <= horizon) else {
                self.now = horizon;
                break Verdict::TimeLimit;
            };
            self.now = time;
            let stalled = self.handle(event)?;
            self.publish(observer)?;
            if let Some(verdict) = stalled {
                break verdict;
            }
        };
        for app in self.apps.ids() {
            self.with_master(app, |master, context| master.close(None, context));
        }
        self.publish(observer)?;
        if let Some(audit) = &self.audit {
            self.engine.audit(audit.allocated())?;
        }
        Ok(Ending { time: self.now, verdict, snapshot: self.snapshot })
    }

    /// Returns the verdict if the run has stalled.
    fn handle(&mut self, event: Event) -> Result<Option<Verdict>> {
        match event {
            Event::TaskTimer(container, app) => {
                self.with_master(app, |master, context| master.on_timer(container, context))
            }
            Event::Sigkill(container) => self.exit(container),
            Event::AmExit(app, attempt) => self.unregister(app, attempt)?,
            Event::ExtraNodeBeat(node) | Event::NodeBeat(_, node) => self.node_beat(node)?,
            Event::Submit => self.submit()?,
            Event::AmStart(app, attempt) => self.register(app, attempt)?,
            Event::AmBeat(app) => self.am_beat(app)?,
            Event::Monitor => drop(self.send(Message::Monitor)?),
            Event::Snapshot => self.snapshot = self.engine.snapshot(self.now),
            Event::StallCheck => {
                let running_since = self.apps.iter().filter_map(|(_, app)| app.master.running_since()).min();
                match self.stall.check(self.now, running_since) {
                    Ok(next_check) => self.agenda.schedule(next_check, Event::StallCheck),
                    Err(verdict) => return Ok(Some(verdict)),
                }
            }
        }
        Ok(None)
    }

    /// Hands the event's facts to everything that reads them.
    fn publish(&mut self, observer: &mut Observer) -> Result<()> {
        for fact in self.facts.drain(..) {
            if let Some(audit) = &mut self.audit {
                audit.observe(self.now, &fact).map_err(|error| Error::Fault(self.engine.blame(error.to_string())))?;
            }
            self.stall.observe(self.now, &fact);
            observer(self.now, &fact)?;
        }
        match &mut self.audit {
            Some(audit) if audit.recount_is_due() => self.engine.audit(audit.recount()),
            _ => Ok(()),
        }
    }

    fn join_nodes(&mut self) -> Result<()> {
        let joining = self.setup.node_ids().zip(&self.setup.nodes);
        let nodes =
            joining.map(|(node, spec)| JoiningNode { node, rack: spec.rack, capacity: spec.capacity }).collect();
        self.facts.extend(self.setup.node_ids().map(Fact::NodeJoined));
        self.send(Message::NodesJoined { nodes }).map(drop)
    }

    fn expect_next_arrival(&mut self) -> Result<()> {
        self.next_arrival = self.arrivals.next().transpose()?;
        match &self.next_arrival {
            Some(spec) => self.agenda.schedule(spec.submit, Event::Submit),
            None => self.agenda.schedule(self.stall.arm(self.now), Event::StallCheck),
        }
        Ok(())
    }

    /// Delivers a message, and acts on the engine's decisions and hints.
    fn send(&mut self, message: Message) -> Result<Reply> {
        let mut answer = std::mem::take(&mut self.answer);
        self.engine.handle(self.now, &message, &mut answer)?;
        self.carry_out(&mut answer.decisions).map_err(|complaint| Error::Fault(self.engine.blame(complaint)))?;
        if let Some(hints) = self.engine.hints() {
            self.agenda.follow(hints);
            for app in hints.apps.drain(..) {
                if let Some(record) = self.apps.get_mut(app) {
                    record.wake(app, &mut self.agenda);
                }
            }
        }
        let reply = std::mem::take(&mut answer.reply);
        self.answer.decisions = answer.decisions;
        Ok(reply)
    }

    fn node_beat(&mut self, node: NodeId) -> Result<()> {
        let beat = self.nodes.beat(node, self.now);
        let timing = &self.setup.timing;
        for container in beat.stop {
            self.agenda
                .schedule(self.now + timing.latency + timing.sleep_delay_before_sigkill, Event::Sigkill(container));
        }
        self.facts.extend(beat.exited.iter().copied().map(Fact::Freed));
        self.send(Message::NodeHeartbeat { node, started: beat.started, exited: beat.exited })?;
        if self.nodes.has_news(node) {
            self.agenda.wake_node(node);
        }
        Ok(())
    }

    fn launch(&mut self, container: ContainerId) {
        if let Some(node) = self.nodes.launch(container, self.now + self.setup.timing.latency) {
            self.agenda.wake_node(node);
        }
    }

    fn exit(&mut self, container: ContainerId) {
        if let Some(node) = self.nodes.exit(container, self.now) {
            self.agenda.extra_beat(node, self.now + self.setup.timing.latency);
            if self.nodes.get(container).is_some_and(|process| !process.killed) {
                self.facts.push(Fact::Exited(container));
            }
        }
    }
}
