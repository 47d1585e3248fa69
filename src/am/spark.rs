//! A Spark application: a driver that deals a DAG's tasks to executors, and asks for as many as it can keep busy.
//!
//! Executors talk to the driver directly, so it knows of their tasks and their loss at once. Only the request for a
//! replacement waits for the RM's word.

use super::answer::Offering;
use super::asks::RequestSpec;
use super::attempt::{Assignment, Attempt, Ending, Seat};
use super::backlog::{Mishaps, Output};
use super::executor::{Executor, Farewell};
use super::lineage::Lineage;
use super::{Command, Context, Work, in_order};
use crate::model::fact::{Cause, Effort, Fact, Outcome, Waste};
use crate::model::ids::{ContainerId, NodeId};
use crate::model::job::{AppSpec, Locality, OnPreempt};
use crate::model::kind::SparkSpec;
use crate::model::protocol::Grant;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;

const EXECUTOR_PRIORITY: i32 = 1;

struct Spark {
    spec: Arc<AppSpec>,
    settings: SparkSpec,
    lineage: Lineage,
    mishaps: Vec<Mishaps>,
    has_driver: bool,
    executors: FxHashMap<ContainerId, Executor>,
    with_free_slots: BTreeSet<ContainerId>,
    /// Idle for long enough to go, if they can be spared.
    expired: BTreeSet<ContainerId>,
    /// Executors of whose end the RM has yet to tell.
    unheard: FxHashSet<ContainerId>,
    /// What the shuffle service keeps for executors that have gone.
    left_on_nodes: FxHashMap<NodeId, Vec<Output>>,
    running_tasks: u64,
    target: u64,
    /// When the target next grows if the backlog lasts, and by how much.
    growth: Option<(Millis, u64)>,
    failure: Option<String>,
}

pub fn create(spec: &Arc<AppSpec>, settings: SparkSpec, setup: &Setup) -> (Vec<RequestSpec>, Box<dyn Work>) {
    let (name, locality) = ("executor".into(), Locality::default());
    let request = RequestSpec { name, priority: EXECUTOR_PRIORITY, size: settings.executor, locality, partition: None };
    (vec![request], Box::new(Spark::new(spec, settings, setup)))
}

impl Spark {
    fn new(spec: &Arc<AppSpec>, settings: SparkSpec, setup: &Setup) -> Spark {
        Spark {
            spec: Arc::clone(spec),
            settings,
            lineage: Lineage::new(spec, setup),
            mishaps: Mishaps::of_each_stage(spec, setup),
            has_driver: false,
            executors: FxHashMap::default(),
            with_free_slots: BTreeSet::new(),
            expired: BTreeSet::new(),
            unheard: FxHashSet::default(),
            left_on_nodes: FxHashMap::default(),
            running_tasks: 0,
            target: settings.initial_executors,
            growth: None,
            failure: None,
        }
    }

    /// Acts on whatever has changed.
    fn drive(&mut self, context: &mut Context) {
        if self.has_driver && self.failure.is_none() {
            self.deal_tasks(context);
            self.adjust_target(context);
            self.retire_idle_executors(context);
        }
    }

    fn deal_tasks(&mut self, context: &mut Context) {
        while let Some(&container) = self.with_free_slots.first()
            && let Some((stage, task)) = self.lineage.take()
        {
            let executor = self.executors.get_mut(&container).expect("a live executor");
            let io_bytes_per_second = self.spec.stages[stage].io_bytes_per_second;
            let assignment = Assignment { stage, task, slowdown: 1.0, io_bytes_per_second, hold: None };
            let launch = (context.now, context.now);
            let mut attempt = Attempt::start(executor.seat, assignment, launch, &self.mishaps[stage], context);
            attempt.set_crowding(executor.crowding, context);
            executor.attempts.push(attempt);
            executor.idle_since = None;
            self.running_tasks += 1;
            self.expired.remove(&container);
            if executor.attempts.len() as u64 == self.settings.slots() {
                self.with_free_slots.remove(&container);
            }
        }
    }

    /// Dynamic allocation: the target grows by 1, 2, 4 and so on while tasks wait, and falls at once.
    fn adjust_target(&mut self, context: &mut Context) {
        let SparkSpec { min_executors, max_executors, backlog_timeout, allocation_ratio, .. } = self.settings;
        let backlog = self.lineage.runnable();
        let needed = (backlog + self.running_tasks) as f64 * allocation_ratio / self.settings.slots() as f64;
        let most = (needed.ceil() as u64).clamp(min_executors, max_executors);
        let mut step = 1;
        if let Some((_, due)) = self.growth.take_if(|(at, _)| *at == context.now) {
            self.target = self.target.max(self.executors.len() as u64) + due;
            step = 2 * due;
        }
        self.target = self.target.min(most);
        if backlog == 0 || self.target == most {
            self.growth = None;
        } else if self.growth.is_none() {
            self.growth = Some((context.now + backlog_timeout, step));
            context.commands.push(Command::Alarm(context.now + backlog_timeout));
        }
    }

    fn holds_needed_output(&self, executor: &Executor) -> bool {
        !self.settings.shuffle_service
            && executor.outputs.iter().rev().any(|output| self.lineage.is_needed(output.stage))
    }

    fn retire_idle_executors(&mut self, context: &mut Context) {
        let spare = self.executors.len().saturating_sub(self.target as usize);
        let free_to_go = self.expired.iter().filter(|container| !self.holds_needed_output(&self.executors[container]));
        for container in free_to_go.take(spare).copied().collect::<Vec<_>>() {
            self.remove(container, Outcome::Unneeded, None, context);
            context.commands.push(Command::Exit(container));
        }
    }

    fn end_attempt(&mut self, attempt: Attempt, ending: Ending, context: &mut Context) -> Option<Output> {
        let Attempt { seat, stage, task, .. } = attempt;
        self.running_tasks -= 1;
        let Some(left) = attempt.end(ending, Effort::Provisional, false, context) else {
            return self.lineage.finish(stage).then_some(Output { stage, task, share: seat.share });
        };
        self.lineage.put_back(stage, left);
        if ending == Ending::Failed
            && let Some(reason) = left.note_failure(&self.spec, stage, context)
        {
            self.failure.get_or_insert(reason);
        }
        None
    }

    /// Ends an executor and its tasks. Without a cause, it is not needed any more or the run is over.
    fn remove(&mut self, container: ContainerId, outcome: Outcome, lost_to: Option<Cause>, context: &mut Context) {
        let Some(mut executor) = self.executors.remove(&container) else { return };
        self.with_free_slots.remove(&container);
        self.expired.remove(&container);
        for attempt in std::mem::take(&mut executor.attempts) {
            self.end_attempt(attempt, lost_to.map_or(Ending::Unfinished, Ending::Lost), context);
        }
        executor.stop(outcome, lost_to, context);
        if self.settings.shuffle_service {
            self.left_on_nodes.entry(executor.seat.node).or_default().append(&mut executor.outputs);
        } else if outcome != Outcome::Running {
            self.lineage.lose(executor.outputs, lost_to.unwrap_or(Cause::Failure), context);
        }
    }

    fn depart(&mut self, container: ContainerId, farewell: Farewell, context: &mut Context) {
        let executor = self.executors.get_mut(&container).expect("a live executor");
        if let Some(time) = farewell.copying.filter(|_| !executor.outputs.is_empty()) {
            let other_slots = executor.seat.share * (self.settings.slots() - farewell.saved_tasks) as i64;
            let copying = context.now.saturating_sub(time)..context.now;
            context.spend(container, other_slots, copying, Effort::Wasted(Waste::Checkpoint, Cause::Release));
            executor.outputs.clear();
        }
        self.remove(container, Outcome::Released, Some(Cause::Release), context);
        self.unheard.insert(container);
        context.commands.push(Command::Exit(container));
    }
}

impl Work for Spark {
    fn wanted(&self, request: usize) -> u64 {
        self.ready(request).saturating_sub(self.unheard.len() as u64)
    }

    fn ready(&self, _request: usize) -> u64 {
        self.target.saturating_sub(self.executors.len() as u64)
    }

    fn start(&mut self, _request: usize, &Grant { container, node, size, .. }: &Grant, context: &mut Context) {
        let seat = Seat { container, node, share: self.settings.share_of(size) };
        self.executors.insert(container, Executor::launch(seat, size, context));
    }

    fn learn_of_end(&mut self, container: ContainerId, _context: &mut Context) {
        self.unheard.remove(&container);
    }

    fn think(&mut self, _headroom: Resource, context: &mut Context) {
        if !std::mem::replace(&mut self.has_driver, true) {
            self.drive(context);
        }
    }

    fn offerings(&self, now: Millis) -> Vec<Offering> {
        let offering = |executor: &Executor| {
            let is_lost_with_it = |stage: usize| !self.settings.shuffle_service && self.lineage.is_needed(stage);
            let outputs = executor.outputs.iter().filter(|output| is_lost_with_it(output.stage));
            let running = executor.attempts.iter().map(|attempt| attempt.progress(now).time);
            let mut ends = executor.attempts.iter().map(|a| a.expects_to_end().filter(|_| !is_lost_with_it(a.stage)));
            Offering {
                container: executor.seat.container,
                node: executor.seat.node,
                size: executor.size,
                at_risk: outputs.map(|output| output.task.remaining).chain(running).sum(),
                ends: ends
                    .try_fold(now, |last, end| Some(last.max(end?)))
                    .filter(|_| !self.holds_needed_output(executor)),
                runs_for_the_finish: false,
            }
        };
        self.executors.values().filter(|executor| executor.farewell.is_none()).map(offering).collect()
    }

    fn give_up(&mut self, container: ContainerId, answer: OnPreempt, context: &mut Context) {
        self.with_free_slots.remove(&container);
        self.expired.remove(&container);
        if answer == OnPreempt::Release {
            self.remove(container, Outcome::Released, Some(Cause::Release), context);
            context.outbox.releases.push(container);
            // Not now, or its tasks could go to the executor that is given up next.
            context.commands.push(Command::Alarm(context.now));
        } else if let Some(executor) = self.executors.get_mut(&container) {
            executor.say_farewell(answer, &self.spec, context);
        }
    }

    fn result(&self) -> Option<Result<(), String>> {
        self.failure.clone().map(Err).or_else(|| self.lineage.is_done().then_some(Ok(())))
    }

    fn holds_nothing(&self) -> bool {
        self.executors.is_empty()
    }

    fn on_timer(&mut self, container: ContainerId, context: &mut Context) {
        let now = context.now;
        let Some(executor) = self.executors.get_mut(&container) else { return };
        let is_due = |attempt: &mut Attempt| attempt.due().is_some_and(|(at, _)| at == now);
        let (mut outputs, mut saved_tasks) = (Vec::new(), 0);
        for attempt in executor.attempts.extract_if(.., is_due).collect::<Vec<_>>() {
            let (_, ending) = attempt.due().expect("it is due");
            saved_tasks += u64::from(matches!(ending, Ending::Saved(_)));
            outputs.extend(self.end_attempt(attempt, ending, context));
        }
        let executor = self.executors.get_mut(&container).expect("a live executor");
        executor.outputs.append(&mut outputs);
        let is_idle = executor.attempts.is_empty();
        if let Some(farewell) = &mut executor.farewell {
            farewell.saved_tasks += saved_tasks;
            if let Some(farewell) = executor.farewell.filter(|farewell| is_idle && farewell.at <= now) {
                self.depart(container, farewell, context);
            }
        } else if executor.up_from <= now {
            self.with_free_slots
                .extend(((executor.attempts.len() as u64) < self.settings.slots()).then_some(container));
            let expires = now + self.settings.idle_timeout;
            match executor.idle_since {
                None if is_idle => {
                    executor.idle_since = Some(now);
                    context.set_timer(container, expires);
                }
                Some(since) if since + self.settings.idle_timeout <= now => drop(self.expired.insert(container)),
                _ => {}
            }
        }
        self.drive(context);
    }

    fn on_alarm(&mut self, context: &mut Context) {
        self.drive(context);
    }

    fn on_crowding(&mut self, container: ContainerId, crowding: f64, context: &mut Context) {
        if let Some(executor) = self.executors.get_mut(&container) {
            executor.crowding = crowding;
            executor.attempts.iter_mut().for_each(|attempt| attempt.set_crowding(crowding, context));
        }
    }

    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context) {
        if self.executors.contains_key(&container) {
            self.remove(container, Outcome::Lost, Some(cause), context);
            self.unheard.insert(container);
            context.commands.push(Command::Alarm(context.now));
        }
    }

    fn on_node_gone(&mut self, node: NodeId, lost_to: Option<Cause>, context: &mut Context) {
        if let Some((outputs, cause)) = self.left_on_nodes.remove(&node).zip(lost_to) {
            self.lineage.lose(outputs, cause, context);
            context.commands.push(Command::Alarm(context.now));
        }
    }

    /// The driver's memory is all that there is, so the application starts again.
    fn on_am_lost(&mut self, cause: Cause, context: &mut Context) {
        *self = Spark::new(&self.spec, self.settings, context.setup);
        context.facts.push(Fact::OutputLost { app: context.app, cause });
    }

    fn running_since(&self) -> Option<Millis> {
        self.executors.values().flat_map(|executor| &executor.attempts).map(|attempt| attempt.launched).min()
    }

    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context) {
        let (outcome, lost_to) = match lost_to {
            None => (Outcome::Running, None),
            Some(_) if self.lineage.is_done() => (Outcome::Finished, None),
            Some(_) => (Outcome::Lost, lost_to),
        };
        in_order(&self.executors).into_iter().for_each(|container| self.remove(container, outcome, lost_to, context));
    }
}
