//! What every AM does, whatever its work: ask, match containers to requests, and answer warnings.

use super::asks::{Asks, Request};
use super::changed::Changed;
use super::mapreduce::MAPS;
use super::{ByStage, Command, Context, Outbox, Work, batch, elastic, mapreduce, preemption, service, spark, tez};
use crate::model::error::Result;
use crate::model::fact::{Cause, Fact};
use crate::model::ids::ContainerId;
use crate::model::job::{AppSpec, Distance, Honours, MasterSpec, OnPreempt};
use crate::model::kind::Kind;
use crate::model::own_policies::{AmAnswer, Own};
use crate::model::protocol::{Ask, Grant, PreemptionMessage, Reply};
use crate::model::settings::Setup;
use std::mem::{replace, take};
use std::sync::Arc;

/// The reply to a heartbeat.
pub struct Heard<'a> {
    pub reply: &'a Reply,
    pub granted: Vec<Grant>,
    pub own_container: Option<ContainerId>,
    pub am_answer: Option<&'a mut Own<dyn AmAnswer>>,
}

pub struct Master {
    pub work: Box<dyn Work>,
    spec: Arc<AppSpec>,
    asks: Asks,
    outbox: Outbox,
    /// For each request, what the `Ready` facts add up to.
    reported_ready: ByStage<u64>,
    /// The requests for which that may be out of date.
    unreported: Changed,
    /// The AM's own container, if it must be given up. The AM releases it once its tasks are safe.
    moving_out_of: Option<ContainerId>,
    /// Some application that this one launches has yet to end.
    is_held: bool,
}

impl Master {
    pub fn new(spec: Arc<AppSpec>, setup: &Setup) -> Master {
        let (requests, work) = match &spec.master.kind {
            Kind::Batch => batch::create(&spec, setup),
            &Kind::MapReduce(settings) => mapreduce::create(&spec, settings, setup),
            &Kind::Spark(settings) => spark::create(&spec, settings, setup),
            &Kind::Tez(settings) => tez::create(&spec, settings, setup),
            Kind::Service => service::create(&spec, setup),
            Kind::Elastic(settings) => elastic::create(&spec, settings),
        };
        let reported_ready = smallvec::smallvec![0; requests.len()];
        let unreported = Changed::all(requests.len());
        let (asks, outbox) = (Asks::new(requests, &spec, setup), Outbox::default());
        let mut master =
            Master { work, spec, asks, outbox, reported_ready, unreported, moving_out_of: None, is_held: false };
        master.follow_work();
        master
    }

    pub fn names_no_places(&self) -> bool {
        !matches!(self.spec.master.kind, Kind::MapReduce(_)) && self.asks.name_no_places()
    }

    /// An AM that is moving out wants nothing.
    fn follow_request(&mut self, request: usize) {
        self.asks.set_wanted(request, if self.moving_out_of.is_some() { 0 } else { self.work.wanted(request) });
        self.unreported.mark(request);
    }

    fn follow_every_request(&mut self) {
        (0..self.reported_ready.len()).for_each(|request| self.follow_request(request));
    }

    fn follow_work(&mut self) {
        match self.work.take_changed() {
            Some(requests) => requests.into_iter().for_each(|request| self.follow_request(request)),
            None => self.follow_every_request(),
        }
    }

    fn set_moving_out_of(&mut self, container: Option<ContainerId>) {
        if replace(&mut self.moving_out_of, container) != container {
            self.follow_every_request();
        }
    }

    /// Must follow every call on the master or its work. Keeps the outbox, and reports changes in what is ready.
    pub fn settle(&mut self, context: &mut Context) {
        if !context.outbox.is_empty() {
            self.outbox.releases.append(&mut context.outbox.releases);
            self.outbox.far_from_data.append(&mut context.outbox.far_from_data);
        }
        self.follow_work();
        for request in self.unreported.take() {
            let ready = self.work.ready(request);
            let change = ready as i64 - replace(&mut self.reported_ready[request], ready) as i64;
            if change != 0 {
                let &Request { key, container_size: size, partition, .. } = self.asks.request(request);
                let (app, request_id) = (context.app, key.request_id);
                context.facts.push(Fact::Ready { app, request, request_id, size, partition, change });
            }
        }
    }

    /// Whether the AM's next heartbeat would say or do anything even if the RM has no news.
    pub fn has_news(&self) -> bool {
        !self.outbox.is_empty()
            || self.moving_out_of.is_some()
            || self.work.needs_heartbeat()
            || self.asks.are_out_of_date()
            || self.result().is_some()
    }

    /// `None` until the AM knows that it is done. An error says why it failed.
    pub fn result(&self) -> Option<Result<(), String>> {
        self.work.result().filter(|result| result.is_err() || !self.is_held)
    }

    pub fn set_held(&mut self, is_held: bool, context: &mut Context) {
        self.is_held = is_held;
        self.work.set_held(is_held, context);
    }

    /// Whether the AM waits for containers or for the reason of a loss. Spark: `ApplicationMaster#allocationThreadImpl`.
    pub fn is_waiting(&self) -> bool {
        self.asks.is_waiting() || self.work.awaits_reason_for_loss()
    }

    /// Stops all the work, and then gives up the AM's own container, so that the RM starts another attempt.
    pub fn fail_attempt(&mut self, own_container: ContainerId, context: &mut Context) {
        self.work.close(Some(Cause::Failure), context);
        self.set_moving_out_of(Some(own_container));
        context.commands.push(Command::CallSoon);
    }

    /// What the AM sends in a heartbeat. Hadoop: `AMRMClientImpl#allocate`.
    pub fn call(&mut self, context: &mut Context) -> (Vec<Ask>, Outbox) {
        let mut outbox = take(&mut self.outbox);
        let can_move = self.spec.master.keep_containers || self.work.holds_nothing();
        outbox.releases.extend(self.moving_out_of.filter(|_| can_move));
        let maps = self.work.waiting_by_block(MAPS).filter(|_| self.moving_out_of.is_none());
        let places = maps.map_or_else(Vec::new, |maps| maps.take_changes());
        (self.asks.send(places, context), outbox)
    }

    pub fn hear(&mut self, heard: Heard, context: &mut Context) -> Result<()> {
        let Heard { reply, mut granted, own_container, am_answer } = heard;
        for &container in &reply.completed {
            self.work.learn_of_end(container, context);
        }
        // The closest first, so that no container takes the task that another was granted for.
        // Hadoop: `RMContainerAllocator.ScheduledRequests#assignMapsWithLocality`.
        for within in [Distance::Local, Distance::SameRack, Distance::OffRack] {
            granted.retain(|grant| !self.accept(grant, within, context));
        }
        if let Some(message) = &reply.preemption {
            let mut chosen = self.usual_answer(message, own_container, context);
            if let Some(policy) = am_answer {
                let warning = preemption::warning(message, chosen, (&self.spec, self.work.as_ref()), context);
                chosen = policy.answer(&warning, context.now)?;
            }
            chosen.into_iter().for_each(|(container, answer)| self.work.give_up(container, answer, context));
        }
        self.work.end_heartbeat(reply.headroom, context);
        Ok(())
    }

    /// Uses a container, or releases it if it is not wanted. Does neither, and returns false, if its task would be
    /// further from its data than `within`. Hadoop: `RMContainerAllocator.ScheduledRequests#assign`.
    fn accept(&mut self, grant: &Grant, within: Distance, context: &mut Context) -> bool {
        self.follow_work();
        let matched = self.asks.matching(grant);
        let wanting = matched.filter(|&request| self.asks.request(request).wanted > 0);
        let maps = wanting.and_then(|request| self.work.waiting_by_block(request));
        if maps.is_some_and(|maps| maps.best_distance(grant.node, context.setup) > within) {
            return false;
        }
        if let Some(request) = matched {
            self.asks.granted(request);
        }
        let stage = wanting.map(|request| Arc::clone(&self.asks.request(request).name));
        context.facts.push(Fact::Acquired { container: grant.container, stage });
        match wanting {
            Some(request) => self.work.start(request, grant, context),
            None => context.outbox.releases.push(grant.container),
        }
        true
    }

    /// What `on_preempt` has the AM give up. An AM whose own container is owed begins to move.
    fn usual_answer(
        &mut self,
        message: &PreemptionMessage,
        own: Option<ContainerId>,
        context: &Context,
    ) -> Vec<(ContainerId, OnPreempt)> {
        if self.spec.master.on_preempt == OnPreempt::Ignore {
            return Vec::new();
        }
        let spec = Arc::clone(&self.spec);
        let (master, candidates) = (&spec.master, self.work.candidates(context.now));
        let must_move = own.filter(|own| message.strict.contains(own));
        let moves = must_move.filter(|_| master.outlives_am() && master.honours != Honours::Requests);
        self.set_moving_out_of(self.moving_out_of.or(moves));
        if moves.is_some() && !master.keep_containers {
            // Every task will die with the AM, so none is left to migrate to.
            let on_preempt =
                if master.on_preempt == OnPreempt::Migrate { OnPreempt::Promote } else { master.on_preempt };
            let strict = candidates.iter().map(|candidate| candidate.container).collect();
            let everything = PreemptionMessage { strict, deadline: message.deadline, ..PreemptionMessage::default() };
            let master = MasterSpec { on_preempt, ..master.clone() };
            preemption::choose(&everything, candidates, &master, context)
        } else {
            preemption::choose(message, candidates, master, context)
        }
    }

    pub fn on_am_lost(&mut self, cause: Cause, context: &mut Context) {
        if !self.spec.master.keep_containers {
            self.outbox = Outbox::default();
        }
        self.set_moving_out_of(None);
        self.asks.forget();
        self.work.on_am_lost(cause, context);
    }
}
