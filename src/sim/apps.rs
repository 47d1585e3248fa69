//! An application's side of the protocol: submission, registration, heartbeats and the end.

use super::Simulation;
use super::agenda::{Agenda, Event};
use crate::am::{Command, Context, Heard, Master, Outbox};
use crate::model::error::{Error, Result};
use crate::model::fact::{AppState, Cause, Fact};
use crate::model::ids::{AppId, ContainerId, QueueId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Extension, Grant, Message, Submission};
use crate::model::tagging::Tagging;
use crate::model::time::Millis;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct App {
    pub spec: Arc<AppSpec>,
    pub master: Master,
    /// Once it has been accepted.
    pub queue: Option<QueueId>,
    pub activated: bool,
    pub am_container: Option<ContainerId>,
    /// Rises when an AM is lost, so that the events which it left behind are ignored.
    attempt: u32,
    /// When the current AM registered; `None` while there is none, or it is on its way out.
    beating_since: Option<Millis>,
    next_beat: Option<Millis>,
    /// How it ends and why, once its AM is on its way out.
    ending: (AppState, Option<String>),
}

impl App {
    pub fn wake(&mut self, app: AppId, period: Millis, agenda: &mut Agenda) {
        if let (Some(origin), None) = (self.beating_since, self.next_beat) {
            let time = agenda.next_beat(origin, period, Event::AmBeat(app));
            self.next_beat = Some(time);
            agenda.schedule(time, Event::AmBeat(app));
        }
    }

    pub fn start_event(&self, app: AppId) -> Event {
        Event::AmStart(app, self.attempt)
    }
}

/// Of a leaf's AMs, the one whose heartbeat comes next.
pub fn next_to_beat(ams: &BTreeSet<(Millis, AppId)>, now: Millis, period: Millis, agenda: &Agenda) -> Option<AppId> {
    let is_to_come = |&&(phase, app): &&_| phase != now % period || !agenda.has_passed(now, Event::AmBeat(app));
    ams.range((now % period, AppId(0))..).find(is_to_come).or(ams.first()).map(|&(_, app)| app)
}

impl Simulation<'_> {
    /// The AM has died, and the RM may not know yet.
    pub(super) fn fall_silent(&mut self, app: AppId) {
        self.apps[app].attempt += 1;
        self.stop_beating(app);
    }

    fn stop_beating(&mut self, app: AppId) {
        let (Some(record), period) = (self.apps.get_mut(app), self.setup.timing.am_heartbeat) else { return };
        record.next_beat = None;
        let Some((origin, leaf)) = record.beating_since.take().zip(record.queue) else { return };
        self.beating[leaf].remove(&(origin % period, app));
        // The engine may have been counting on its heartbeat as the leaf's next.
        if let Some(next) = next_to_beat(&self.beating[leaf], self.now, period, &self.agenda) {
            self.apps[next].wake(next, period, &mut self.agenda);
        }
    }

    /// Calls a live application's master, and carries out its commands.
    pub(super) fn with_master(&mut self, app: AppId, work: impl FnOnce(&mut Master, &mut Context)) {
        let Some(record) = self.apps.get_mut(app) else { return };
        let mut commands = std::mem::take(&mut self.commands);
        let (facts, outbox) = (&mut self.facts, Outbox::default());
        let mut context = Context { now: self.now, app, setup: self.setup, facts, commands: &mut commands, outbox };
        work(&mut record.master, &mut context);
        record.master.settle(&mut context);
        if record.next_beat.is_none() && (self.agenda.every_heartbeat() || record.master.has_news()) {
            record.wake(app, self.setup.timing.am_heartbeat, &mut self.agenda);
        }
        for command in commands.drain(..) {
            match command {
                Command::Launch(container) => self.launch(container),
                Command::Exit(container) => self.exit(container),
                Command::Timer { container, at } => self.agenda.schedule(at, Event::TaskTimer(container, app)),
                Command::Alarm(at) => self.agenda.schedule(at, Event::Alarm(app)),
                Command::Io { container, node, change } if self.setup.nodes[node].io_bytes_per_second.is_some() => {
                    self.disks.change(node, container, change);
                }
                Command::Io { .. } => {}
            }
        }
        self.commands = commands;
    }

    pub(super) fn submit(&mut self) -> Result<()> {
        let spec = Arc::new(self.next_arrival.take().expect("the arrival that was scheduled"));
        self.last_app.0 += 1;
        self.live_apps += 1;
        let app = self.last_app;
        let master = Master::new(Arc::clone(&spec), self.setup);
        let submission = Submission {
            app,
            user: Arc::clone(&spec.user),
            queue: Arc::clone(&spec.queue),
            name: Arc::clone(&spec.name),
            priority: spec.priority,
            partition: spec.partition,
            lifetime: spec.lifetime,
            am: spec.master.container,
            am_partition: spec.master.partition,
            max_attempts: spec.master.max_attempts,
            keep_containers: spec.master.keep_containers,
            tagging: Tagging::of(app, &spec, self.setup).map(Arc::new),
            names_no_places: master.names_no_places(),
        };
        self.facts.push(Fact::Submitted { app, spec: Arc::clone(&spec) });
        let record = App {
            master,
            spec,
            queue: None,
            activated: false,
            am_container: None,
            attempt: 0,
            beating_since: None,
            next_beat: None,
            ending: (AppState::Finished, None),
        };
        self.apps.insert(app, record);
        self.send(&Message::Submit(submission))?;
        self.apply_cap(app)?;
        self.expect_next_arrival()
    }

    fn current_attempt(&mut self, app: AppId, attempt: u32) -> Option<&mut App> {
        self.apps.get_mut(app).filter(|record| record.attempt == attempt)
    }

    pub(super) fn register(&mut self, app: AppId, attempt: u32) -> Result<()> {
        let now = self.now;
        let Some(record) = self.current_attempt(app, attempt) else { return Ok(()) };
        (record.beating_since, record.next_beat) = (Some(now), Some(now));
        if let Some(leaf) = record.queue {
            self.beating[leaf].insert((now % self.setup.timing.am_heartbeat, app));
        }
        self.agenda.schedule(now, Event::AmBeat(app));
        self.facts.push(Fact::AmRegistered(app));
        self.send(&Message::Register { app })
    }

    pub(super) fn am_beat(&mut self, app: AppId) -> Result<()> {
        let Some(record) = self.apps.get_mut(app).filter(|record| record.next_beat == Some(self.now)) else {
            return Ok(());
        };
        let (attempt, own_container) = (record.attempt, record.am_container);
        let mut call = Default::default();
        self.with_master(app, |master, context| call = master.call(context));
        self.apps[app].next_beat = None;
        let (asks, Outbox { releases, far_from_data }) = call;
        for (container, nodes) in far_from_data {
            self.order(Extension::FarFromData { container, nodes })?;
        }
        self.send(&Message::Allocate { app, asks, releases })?;
        let mut reply = std::mem::take(&mut self.answer.reply);
        reply.completed.sort_unstable();
        if self.current_attempt(app, attempt).is_none() {
            return Ok(());
        }
        let heard = Heard { granted: self.look_up(app, &reply.allocated)?, reply: &reply, own_container };
        self.with_master(app, |master, context| master.hear(heard, context));

        let record = &mut self.apps[app];
        record.ending = match (reply.refused, record.master.work.result()) {
            (Some(reason), _) => (AppState::Rejected, Some(reason)),
            (None, Some(Err(reason))) => (AppState::Failed, Some(reason)),
            (None, Some(Ok(()))) => (AppState::Finished, None),
            (None, None) => return Ok(()),
        };
        self.stop_beating(app);
        self.agenda.schedule(self.now + 2 * self.setup.timing.latency, Event::AmExit(app, attempt));
        Ok(())
    }

    fn look_up(&mut self, app: AppId, containers: &[ContainerId]) -> Result<Vec<Grant>> {
        let grant = |(index, container): (usize, &ContainerId)| {
            let process = self.nodes.get(*container).filter(|process| process.grant.app == app);
            let is_new = containers[..index].last().is_none_or(|before| before < container);
            let unused = process.filter(|process| is_new && !process.launched && !process.killed);
            unused.map(|process| process.grant).ok_or(*container)
        };
        containers.iter().enumerate().map(grant).collect::<Result<_, _>>().map_err(|container| {
            Error::Fault(self.engine.blame(format!("{container} is not a new container of {app}, or is out of order")))
        })
    }

    pub(super) fn unregister(&mut self, app: AppId, attempt: u32) -> Result<()> {
        let Some(record) = self.current_attempt(app, attempt) else { return Ok(()) };
        let (am_container, (state, reason)) = (record.am_container, record.ending.clone());
        self.end_app(app, state, reason);
        self.send(&Message::Unregister { app })?;
        if let Some(container) = am_container {
            self.exit(container);
        }
        Ok(())
    }

    pub(super) fn end_app(&mut self, app: AppId, state: AppState, reason: Option<String>) {
        self.with_master(app, |master, context| master.work.close(Some(Cause::Failure), context));
        self.stop_beating(app);
        self.apps.remove(app);
        self.live_apps -= 1;
        self.facts.push(Fact::AppEnded { app, state, reason });
    }
}
