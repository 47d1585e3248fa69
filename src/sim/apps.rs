//! An application's side of the protocol: submission, registration, heartbeats and the end.

use super::Simulation;
use super::agenda::{Agenda, Event};
use super::am_clock::AmClock;
use crate::am::{Command, Context, Heard, Master, Outbox};
use crate::model::draw::DrawKey;
use crate::model::engine::AmPace;
use crate::model::error::{Error, Result};
use crate::model::fact::{AppState, Cause, Fact, Outcome};
use crate::model::foresight::{Foresight, Prospect};
use crate::model::ids::{AppId, AppMap, ContainerId, QueueId};
use crate::model::job::AppSpec;
use crate::model::kind::Kind;
use crate::model::protocol::{Decision, Extension, Grant, Message, Submission};
use crate::model::tagging::Tagging;
use crate::model::time::Millis;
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
    /// How many AM containers it has had.
    pub ams: u32,
    /// `None` while there is no AM, or it is on its way out.
    pub clock: Option<AmClock>,
    /// The RM has word of ended containers for the AM.
    has_unheard_ends: bool,
    /// The AM has failed, and is giving up its container so that another attempt can start.
    pub is_failing: bool,
    /// How it ends and why, once its AM is on its way out.
    ending: (AppState, Option<String>),
    last_registered: Option<Millis>,
    /// What the engine expects the AM's next heartbeat to report.
    progress: f64,
    /// When its last task ended, while the AM wraps up.
    wraps_up_since: Option<Millis>,
}

impl App {
    /// Since when it has been busy with something that will end by itself.
    pub fn running_since(&self) -> Option<Millis> {
        self.wraps_up_since.or_else(|| self.master.work.running_since())
    }

    /// The RM has word of an ended container, which the AM fetches once that could make a difference to it.
    pub fn note_unheard_end(&mut self, agenda: &mut Agenda) {
        self.has_unheard_ends = true;
        if let Some(clock) = self.clock.as_mut().filter(|_| self.master.work.heeds_ends()) {
            clock.wake(agenda);
        }
    }

    pub fn start_event(&self, app: AppId) -> Event {
        Event::AmStart(app, self.attempt)
    }
}

pub struct Insides<'a> {
    pub apps: &'a AppMap<App>,
    pub now: Millis,
}

impl Foresight for Insides<'_> {
    fn prospects(&self, app: AppId) -> Vec<Prospect> {
        let Some(App { spec, master, .. }) = self.apps.get(app) else { return Vec::new() };
        master.work.candidates(self.now).iter().map(|candidate| candidate.prospect(&spec.master)).collect()
    }
}

impl Simulation<'_> {
    /// The AM has died, and the RM may not know yet.
    pub(super) fn fall_silent(&mut self, app: AppId) {
        self.apps[app].attempt += 1;
        self.apps[app].wraps_up_since = None;
        self.stop_beating(app);
    }

    fn stop_beating(&mut self, app: AppId) {
        if self.apps.get_mut(app).and_then(|record| record.clock.take()).is_some() {
            self.tell_pace(app);
        }
    }

    /// Tells the engine when the AM's heartbeats are from now on, so that it can make up for those that are skipped.
    fn tell_pace(&mut self, app: AppId) {
        let Some(beats) = self.engine.hints().and_then(|hints| hints.beats.as_mut()) else { return };
        let rhythm = self.apps[app].clock.as_ref().map(AmClock::rhythm);
        match beats.ams.get_mut(app) {
            Some(pace) => *pace = AmPace { rhythm, earlier: pace.last_before(app, self.agenda.am_turn()) },
            None if rhythm.is_some() => beats.ams.insert(app, AmPace { rhythm, earlier: None }),
            None => {}
        }
    }

    /// Calls a live application's master, and carries out its commands.
    pub(super) fn with_master(&mut self, app: AppId, work: impl FnOnce(&mut Master, &mut Context)) {
        let Some(record) = self.apps.get_mut(app) else { return };
        let mut commands = std::mem::take(&mut self.commands);
        let (setup, facts, outbox) = (self.setup, &mut self.facts, Outbox::default());
        let timing = &*record.spec.master.timing;
        let mut context = Context { now: self.now, app, setup, timing, facts, commands: &mut commands, outbox };
        work(&mut record.master, &mut context);
        record.master.settle(&mut context);
        if let Some(clock) = &record.clock
            && let progress = record.master.work.progress()
            && std::mem::replace(&mut record.progress, progress) != progress
            && let Some(hints) = self.engine.hints()
        {
            hints.progress.push((app, progress, clock.upcoming(&self.agenda)));
        }
        // These hear from their tasks directly, and need no word from the RM to know that they are done.
        let knows_at_once = matches!(record.spec.master.kind, Kind::Spark(_) | Kind::Tez(_));
        let has_ended =
            knows_at_once && record.clock.is_some() && !record.is_failing && record.master.result().is_some();
        if let Some(clock) = record.clock.as_mut().filter(|clock| clock.next_beat.is_none())
            && (self.agenda.every_heartbeat()
                || record.master.has_news()
                || record.has_unheard_ends && record.master.work.heeds_ends())
        {
            clock.wake(&mut self.agenda);
        }
        for command in commands.drain(..) {
            match command {
                Command::Launch { container, ready_at } => {
                    self.launch(container);
                    if self.followers.has_launchers() {
                        self.launch_children(app, ready_at);
                    }
                }
                Command::CallSoon => {
                    if let Some(clock) = &mut self.apps[app].clock {
                        clock.call_soon(self.now, &mut self.agenda);
                        self.tell_pace(app);
                    }
                }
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
        if has_ended {
            self.wind_up(app, None);
        }
    }

    /// With a `refusal`, the application never reaches the RM.
    pub(super) fn submit(&mut self, spec: AppSpec, refusal: Option<String>) -> Result<()> {
        let spec = Arc::new(spec);
        self.last_app.0 += 1;
        self.live_apps += 1;
        let app = self.last_app;
        let master = Master::new(Arc::clone(&spec), self.setup);
        let submission = Submission {
            app,
            user: Arc::clone(&spec.user),
            queue: Arc::clone(&spec.queue),
            name: Arc::clone(spec.name_for_mappings()),
            priority: spec.priority,
            partition: spec.partition,
            lifetime: spec.lifetime,
            am: spec.master.container,
            am_partition: spec.master.partition,
            max_attempts: spec.master.max_attempts,
            keep_containers: spec.master.keep_containers,
            tagging: Tagging::of(app, &spec, self.setup).map(Arc::new),
            names_no_places: master.names_no_places(),
            kind: spec.master.kind.name().into(),
            deadline: spec.due(),
        };
        self.facts.push(Fact::Submitted { app, spec: Arc::clone(&spec) });
        let is_launcher = self.followers.note_submitted(app, &spec.name);
        let record = App {
            master,
            spec,
            queue: None,
            activated: false,
            am_container: None,
            attempt: 0,
            ams: 0,
            clock: None,
            has_unheard_ends: false,
            is_failing: false,
            ending: (AppState::Finished, None),
            last_registered: None,
            progress: 0.0,
            wraps_up_since: None,
        };
        self.apps.insert(app, record);
        if let Some(reason) = refusal {
            self.facts.push(Fact::Decided(Decision::Rejected { app, reason: reason.clone() }));
            self.end_app(app, AppState::Rejected, Some(reason));
            return Ok(());
        }
        self.send(&Message::Submit(submission))?;
        if is_launcher {
            self.with_master(app, |master, context| master.set_held(true, context));
        }
        self.apply_cap(app)
    }

    fn current_attempt(&mut self, app: AppId, attempt: u32) -> Option<&mut App> {
        self.apps.get_mut(app).filter(|record| record.attempt == attempt)
    }

    pub(super) fn register(&mut self, app: AppId, attempt: u32) -> Result<()> {
        let (now, timing) = (self.now, &self.setup.timing);
        let Some(record) = self.apps.get_mut(app).filter(|record| record.attempt == attempt) else { return Ok(()) };
        let clock = AmClock::start(app, now, timing.am_intervals(&record.spec.master.kind), &mut self.agenda);
        record.clock = Some(clock);
        (record.last_registered, record.progress) = (Some(now), 0.0);
        if record.spec.stages.is_empty() {
            self.launch_children(app, now);
        }
        self.tell_pace(app);
        self.facts.push(Fact::AmRegistered(app));
        self.send(&Message::Register { app })
    }

    pub(super) fn am_beat(&mut self, app: AppId) -> Result<()> {
        let is_due = |record: &&App| record.clock.as_ref().is_some_and(|clock| clock.next_beat == Some(self.now));
        let Some(record) = self.apps.get(app).filter(is_due) else { return Ok(()) };
        let (attempt, own_container) = (record.attempt, record.am_container);
        self.work.am_heartbeats += 1;
        let mut call = Default::default();
        self.with_master(app, |master, context| call = master.call(context));
        let App { clock: Some(clock), has_unheard_ends, .. } = &mut self.apps[app] else { return Ok(()) };
        clock.next_beat = None;
        *has_unheard_ends = false;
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
        let granted = self.look_up(app, &reply.allocated)?;
        let (mut policy, mut outcome) = (self.deciders.am_answer.take(), Ok(()));
        let heard = Heard { granted, reply: &reply, own_container, am_answer: policy.as_mut() };
        self.with_master(app, |master, context| outcome = master.hear(heard, context));
        self.deciders.am_answer = policy;
        outcome?;

        let App { clock: Some(clock), master, .. } = &mut self.apps[app] else { return Ok(()) };
        if clock.backs_off() {
            clock.back_off(self.now, master.is_waiting(), &mut self.agenda);
            self.tell_pace(app);
        }
        self.wind_up(app, reply.refused);
        Ok(())
    }

    /// Has the AM unregister, if its work is over or the RM has `refused` a request.
    fn wind_up(&mut self, app: AppId, refused: Option<String>) {
        let Some(record) = self.apps.get_mut(app).filter(|record| record.clock.is_some() && !record.is_failing) else {
            return;
        };
        record.ending = match (refused, record.master.result()) {
            (Some(reason), _) => (AppState::Rejected, Some(reason)),
            (None, Some(Err(reason))) => (AppState::Failed, Some(reason)),
            (None, Some(Ok(()))) => (AppState::Finished, None),
            (None, None) => return,
        };
        // A driver that fails unregisters only in its last attempt. Spark: `ApplicationMaster#run`.
        let master = &record.spec.master;
        let is_retried = matches!(master.kind, Kind::Spark(_)) && record.ams < master.max_attempts;
        if let Some(container) = record.am_container.filter(|_| is_retried && record.ending.0 == AppState::Failed) {
            record.is_failing = true;
            self.facts.push(Fact::Stopped {
                container,
                started: record.last_registered,
                outcome: Outcome::Lost,
                attempt: None,
            });
            return self.with_master(app, |master, context| master.fail_attempt(container, context));
        }
        let wrap_up = if record.ending.0 == AppState::Finished { master.wrap_up } else { 0 };
        record.wraps_up_since = (wrap_up > 0).then_some(self.now);
        self.agenda
            .schedule(self.now + wrap_up + 2 * self.setup.timing.latency, Event::AmUnregister(app, record.attempt));
        self.stop_beating(app);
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
        let (am_container, started, spec) = (record.am_container, record.last_registered, Arc::clone(&record.spec));
        let (state, reason) = record.ending.clone();
        self.end_app(app, state, reason);
        self.send(&Message::Unregister { app })?;
        let Some(container) = am_container else { return Ok(()) };
        let key = || DrawKey::new(self.setup.seed, &["AM exit", &spec.name]);
        match spec.master.timing.am_exit.draw(0, key) {
            0 => self.exit(container),
            lingering => {
                self.facts.push(Fact::Stopped { container, started, outcome: Outcome::Finished, attempt: None });
                self.agenda.schedule(self.now + lingering, Event::ProcessEnd(container));
            }
        }
        Ok(())
    }

    pub(super) fn end_app(&mut self, app: AppId, state: AppState, reason: Option<String>) {
        self.stop_beating(app);
        self.with_master(app, |master, context| master.work.close(Some(Cause::Failure), context));
        let record = self.apps.remove(app).expect("a live application");
        self.live_apps -= 1;
        self.facts.push(Fact::AppEnded { app, state, reason });
        self.follow_end(&record.spec, state == AppState::Finished);
    }
}
