//! Containers that each run one task, which a [`TaskSource`] chooses.

mod doubles;

use super::attempt::{Assignment, Attempt, Ending, Slot};
use super::backlog::{FailureDraws, Output, Task};
use super::blocks::{Copies, WaitingMaps};
use super::preemption::Candidate;
use super::speculation::{Sighting, Speculator};
use super::{ByStage, Command, Context, TaskTally, Work, closing_outcome, sorted_ids, sorted_ids_where};
use crate::model::fact::{Cause, Effort, Fact, Incident, Outcome, TaskAttempt};
use crate::model::ids::{ContainerId, NodeId};
use crate::model::job::{AppSpec, Distance, OnPreempt, StageSpec};
use crate::model::protocol::Grant;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use doubles::Doubled;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Ends that make no difference are fetched once there are this many, which bounds their memory.
const MAX_UNHEARD_ENDS: usize = 14;

/// How many of a stage's tasks are in each state.
#[derive(Clone, Copy, Default)]
pub struct StageCounts {
    pub unfinished: u64,
    /// Unfinished, as far as the AM has heard.
    pub unconfirmed: u64,
    /// Tasks that have lost their container, which the AM has yet to hear.
    pub unheard_losses: u64,
    /// Containers of whose end the AM has not heard.
    pub assigned: u64,
}

/// The task for a container, and where its data is.
pub struct Choice {
    pub stage: usize,
    pub task: Task,
    pub distance: Option<Distance>,
    pub data_on: Copies,
    /// See [`Assignment::hold`].
    pub hold: Option<Millis>,
}

/// The tasks that wait for a container. Methods that [`Work`] has too mean the same here.
pub trait TaskSource {
    fn wanted(&self, request: usize, counts: &[StageCounts]) -> u64;

    fn ready(&self, request: usize, counts: &[StageCounts]) -> u64;

    fn take_changed(&mut self) -> Option<ByStage<usize>> {
        None
    }

    /// A stage's counts have changed.
    fn follow_counts(&mut self, _stage: usize, _before: StageCounts, _after: StageCounts) {}

    fn waiting_by_block(&mut self, _request: usize) -> Option<&mut WaitingMaps> {
        None
    }

    fn take(&mut self, request: usize, node: NodeId, setup: &Setup) -> Choice;

    /// `is_urgent` says that the task failed, or that its node was lost.
    fn put_back(&mut self, stage: usize, task: Task, is_urgent: bool, context: &Context);

    /// How many of the stage's tasks have no container. Only a source with a speculator needs this and `withdraw`.
    fn waiting(&self, _stage: usize) -> u64 {
        0
    }

    /// Takes out the waiting copies of a task.
    fn withdraw(&mut self, _stage: usize, _index: u64, _setup: &Setup) {}

    /// A new AM knows nothing of the last one's requests, and unless it `recovers`, nothing of its finished tasks.
    fn restart(&mut self, recovers: bool, context: &Context);

    /// Returns the containers that the application no longer wants.
    fn end_heartbeat(
        &mut self,
        _: &[StageCounts],
        _: &mut Attempts,
        _headroom: Resource,
        _: &mut Context,
    ) -> Vec<ContainerId> {
        Vec::new()
    }

    fn needs_heartbeat(&self, _counts: &[StageCounts]) -> bool {
        false
    }

    /// Whether a finished task makes no difference to the AM as long as its stage has others unfinished.
    fn waits_for_whole_stages(&self) -> bool {
        false
    }

    /// When a pause between stages began, while there is one.
    fn pausing_since(&self) -> Option<Millis> {
        None
    }

    /// When a task learns of a warning that its AM has just had.
    fn hears(&self, _attempt: &Attempt, context: &Context) -> Millis {
        context.task_hears()
    }

    /// How long the AM tries to stop a task on a node that is gone, before it asks for another container.
    fn lost_node_wait(&self) -> Millis {
        0
    }

    fn is_map(&self, _stage: usize) -> bool {
        false
    }

    /// The later stage that reads this one's output from the nodes where it ran.
    fn reader_of(&self, _stage: usize) -> Option<usize> {
        None
    }
}

/// Boxed, so that the table stays small and a new attempt reuses memory that is still in the cache.
pub type Attempts = FxHashMap<ContainerId, Box<Attempt>>;

/// An attempt that has ended, until the AM hears.
struct Ended {
    stage: usize,
    ending: Ending,
    /// What is left of the task, if that needs another container.
    left: Option<Task>,
    /// Whether the task is done, by this attempt or by those that took its work on.
    is_done: bool,
    output: Option<(NodeId, Output)>,
    /// What the speculator goes on seeing, if the attempt's node has failed.
    last_seen: Option<Sighting>,
    /// The attempt's node, if that has failed and not come back.
    dead_node: Option<NodeId>,
    /// When the AM gives up trying to stop the attempt on that node.
    stopped_by: Option<Millis>,
}

pub struct Tasks<S> {
    spec: Arc<AppSpec>,
    source: S,
    /// Only `recount` changes these.
    counts: ByStage<StageCounts>,
    unconfirmed_stages: usize,
    tally: TaskTally,
    failure_draws: Vec<FailureDraws>,
    running: Attempts,
    unheard: FxHashMap<ContainerId, Box<Ended>>,
    /// Some end in `unheard` may make a difference to the AM.
    has_weighty_end: bool,
    /// The output that is stored on each node. `None` if no node can leave.
    outputs: Option<FxHashMap<NodeId, Vec<Output>>>,
    failure: Option<String>,
    is_held: bool,
    speculator: Option<Speculator>,
    /// The tasks that have several attempts waiting or running, by stage and index.
    doubled: BTreeMap<(usize, u64), Doubled>,
    /// The last attempt's number, for each task that has had several. Two copies of a task would each count on their own.
    last_attempts: FxHashMap<(usize, u64), u32>,
}

impl StageCounts {
    fn fresh(stage: &StageSpec) -> StageCounts {
        StageCounts { unfinished: stage.tasks, unconfirmed: stage.tasks, ..StageCounts::default() }
    }
}

impl<S: TaskSource> Tasks<S> {
    pub fn new(spec: &Arc<AppSpec>, source: S, speculator: Option<Speculator>, setup: &Setup) -> Tasks<S> {
        Tasks {
            spec: Arc::clone(spec),
            source,
            counts: spec.stages.iter().map(StageCounts::fresh).collect(),
            unconfirmed_stages: spec.stages.iter().filter(|stage| stage.tasks > 0).count(),
            tally: TaskTally::of(spec),
            failure_draws: FailureDraws::of_each_stage(spec, setup),
            running: Attempts::default(),
            unheard: FxHashMap::default(),
            has_weighty_end: false,
            outputs: setup.nodes_can_leave().then(FxHashMap::default),
            failure: None,
            is_held: false,
            speculator,
            doubled: BTreeMap::new(),
            last_attempts: FxHashMap::default(),
        }
    }

    fn recount(&mut self, stage: usize, change: impl FnOnce(&mut StageCounts)) {
        let before = self.counts[stage];
        change(&mut self.counts[stage]);
        self.unconfirmed_stages += usize::from(self.counts[stage].unconfirmed > 0);
        self.unconfirmed_stages -= usize::from(before.unconfirmed > 0);
        self.tally.unfinished = self.tally.unfinished + self.counts[stage].unfinished - before.unfinished;
        self.source.follow_counts(stage, before, self.counts[stage]);
    }

    fn end_attempt(&mut self, container: ContainerId, ending: Ending, outcome: Outcome, context: &mut Context) {
        let Some(attempt) = self.running.remove(&container) else { return };
        let Attempt { slot, stage, task, distance, number, .. } = *attempt;
        let is_on_its_node = ending == Ending::Finished && self.source.reader_of(stage).is_some();
        let kept =
            if self.spec.master.outlives_am() && !is_on_its_node { Effort::Durable } else { Effort::Provisional };
        let siblings =
            if ending == Ending::Saved(OnPreempt::Migrate) { self.siblings(stage, context.now) } else { Vec::new() };
        let is_relaunched =
            siblings.is_empty() && !matches!(ending, Ending::Finished | Ending::Overtaken | Ending::Unfinished);
        let (started, took) = (attempt.started(context.now), context.now.saturating_sub(attempt.launch.start));
        let mut left = attempt.end(ending, kept, is_relaunched, context);
        let attempt = Some(TaskAttempt { task: task.index, number, distance });
        context.facts.push(Fact::Stopped { container, started, outcome, attempt });

        if let Some(Task { remaining, .. }) = left.take_if(|_| !siblings.is_empty()) {
            for (index, sibling) in (0..).zip(&siblings) {
                let part = (remaining + index) / siblings.len() as Millis;
                self.running.get_mut(sibling).expect("a running sibling").take_on(part, context);
            }
        }
        let is_done = left.is_none() && ending != Ending::Overtaken;
        self.recount(stage, |count| {
            count.unheard_losses += u64::from(left.is_some());
            count.unfinished -= u64::from(is_done);
        });
        self.has_weighty_end |=
            ending != Ending::Finished || self.counts[stage].unfinished == 0 || self.unheard.len() >= MAX_UNHEARD_ENDS;
        let output = is_on_its_node.then_some((slot.node, Output { stage, task, share: slot.share }));
        let (last_seen, dead_node, stopped_by) = (None, None, None);
        let ended = Ended { stage, ending, left, is_done, output, last_seen, dead_node, stopped_by };
        self.unheard.insert(container, Box::new(ended));
        if ending == Ending::Finished && self.speculator.is_some() {
            self.follow_finish(stage, task.index, took, context);
        }
    }

    fn settle_end(&mut self, container: ContainerId, context: &mut Context) {
        let Some(ended) = self.unheard.remove(&container) else { return };
        let Ended { stage, ending, left, is_done, output, stopped_by, .. } = *ended;
        self.has_weighty_end &= !self.unheard.is_empty();
        self.recount(stage, |count| {
            count.assigned -= u64::from(stopped_by.is_none());
            count.unconfirmed -= u64::from(is_done);
            count.unheard_losses -= u64::from(left.is_some());
        });
        if let Some(task) = left {
            if !self.leave_to_its_double(stage, task.index, ending) {
                let is_urgent = matches!(ending, Ending::Failed | Ending::Lost(Cause::Failure | Cause::GivenUp));
                self.source.put_back(stage, task, is_urgent, context);
            }
            if ending == Ending::Failed {
                task.note_failure(&self.spec, stage, &mut self.failure, context);
            }
            self.plan_scan(stage, context);
        }
        if let (Some(outputs), Some((node, output))) = (&mut self.outputs, output) {
            outputs.entry(node).or_default().push(output);
        }
    }

    fn settle_ends(&mut self, is_settled: impl Fn(&Ended) -> bool, context: &mut Context) {
        for container in sorted_ids_where(&self.unheard, |ended| is_settled(ended)) {
            self.settle_end(container, context);
        }
    }

    /// The running tasks that can share out the work of one that migrates.
    fn siblings(&self, stage: usize, now: Millis) -> Vec<ContainerId> {
        sorted_ids_where(&self.running, |sibling| {
            sibling.stage == stage
                && !sibling.is_leaving()
                && !self.doubled.contains_key(&(stage, sibling.task.index))
                && sibling.due().is_none_or(|(at, _)| at > now)
        })
    }

    pub fn count(&self, stage: usize) -> StageCounts {
        self.counts[stage]
    }

    /// The stage of the container's task, unless the task is on its way out.
    pub fn stage_of(&self, container: ContainerId) -> Option<usize> {
        self.running.get(&container).filter(|attempt| !attempt.is_leaving()).map(|attempt| attempt.stage)
    }

    /// The stage's containers that are not on their way out.
    pub fn staying(&self, stage: usize) -> Vec<ContainerId> {
        sorted_ids_where(&self.running, |attempt| attempt.stage == stage && !attempt.is_leaving())
    }

    /// The AM stops a task itself, and so knows at once.
    pub fn release(&mut self, container: ContainerId, cause: Cause, outcome: Outcome, context: &mut Context) {
        self.end_attempt(container, Ending::Lost(cause), outcome, context);
        self.learn_of_end(container, context);
        context.outbox.releases.push(container);
    }
}

impl<S: TaskSource> Work for Tasks<S> {
    fn wanted(&self, request: usize) -> u64 {
        self.source.wanted(request, &self.counts)
    }

    fn ready(&self, request: usize) -> u64 {
        self.source.ready(request, &self.counts)
    }

    fn take_changed(&mut self) -> Option<ByStage<usize>> {
        self.source.take_changed()
    }

    fn waiting_by_block(&mut self, request: usize) -> Option<&mut WaitingMaps> {
        self.source.waiting_by_block(request)
    }

    fn start(&mut self, request: usize, &Grant { container, node, size, .. }: &Grant, context: &mut Context) {
        let Choice { stage, task, distance, data_on, hold } = self.source.take(request, node, context.setup);
        let spec = &self.spec.stages[stage];
        if let Some(distance) = distance {
            context.note(Incident::Placed(distance));
        }
        let slowdown = distance.map_or(1.0, |distance| spec.locality.slowdown.at(distance));
        // Only a first attempt asks to be moved, or a task that keeps missing its data would never finish.
        if slowdown > 1.0 && task.attempts == 0 && context.setup.preemption.points.move_to_data {
            context.outbox.far_from_data.push((container, data_on.into_vec()));
        }
        let (launch, hold) = (context.launch(container), hold.or(self.is_held.then_some(0)));
        let assignment =
            Assignment { stage, task, distance, slowdown, io_bytes_per_second: spec.io_bytes_per_second, hold };
        let slot = Slot { container, node, share: size };
        let mut attempt = Attempt::start(slot, assignment, launch, &self.failure_draws[stage], context);
        if attempt.number > 1 && self.speculator.is_some() {
            let last = self.last_attempts.entry((stage, task.index)).or_insert(1);
            *last += 1;
            attempt.number = *last;
        }
        self.running.insert(container, Box::new(attempt));
        self.recount(stage, |count| count.assigned += 1);
        self.plan_scan(stage, context);
    }

    fn learn_of_end(&mut self, container: ContainerId, context: &mut Context) {
        let (wait, Some(ended)) = (self.source.lost_node_wait(), self.unheard.get_mut(&container)) else { return };
        if wait == 0 || ended.dead_node.is_none() {
            self.settle_end(container, context);
        } else if ended.stopped_by.is_none() {
            (ended.stopped_by, ended.last_seen) = (Some(context.now + wait), None);
            let stage = ended.stage;
            self.recount(stage, |count| count.assigned -= 1);
            context.commands.push(Command::Alarm(context.now + wait));
        }
    }

    fn end_heartbeat(&mut self, headroom: Resource, context: &mut Context) {
        if let Some(speculator) = &mut self.speculator {
            speculator.start(context.now);
        }
        for container in self.source.end_heartbeat(&self.counts, &mut self.running, headroom, context) {
            self.release(container, Cause::GivenUp, Outcome::Unneeded, context);
        }
    }

    fn needs_heartbeat(&self) -> bool {
        self.source.needs_heartbeat(&self.counts)
    }

    fn heeds_ends(&self) -> bool {
        self.has_weighty_end || !self.source.waits_for_whole_stages()
    }

    fn set_held(&mut self, is_held: bool, context: &mut Context) {
        self.is_held = is_held;
        for container in sorted_ids(&self.running) {
            self.running.get_mut(&container).expect("a running attempt").set_hold(is_held.then_some(0), context);
        }
    }

    fn candidates(&self, now: Millis) -> Vec<Candidate> {
        let candidate = |attempt: &Attempt| Candidate {
            container: attempt.slot.container,
            node: attempt.slot.node,
            size: attempt.slot.share,
            at_risk: attempt.progress(now).time,
            slots: 1,
            state_bytes: self.spec.stages[attempt.stage].state_bytes,
            ends: attempt.expects_to_end(),
            is_map: self.source.is_map(attempt.stage),
        };
        self.running.values().filter(|attempt| !attempt.is_leaving()).map(|attempt| candidate(attempt)).collect()
    }

    fn give_up(&mut self, container: ContainerId, answer: OnPreempt, context: &mut Context) {
        // What one of two attempts saved would count twice if the other finished.
        let is_doubled = |attempt: &Attempt| self.doubled.contains_key(&(attempt.stage, attempt.task.index));
        if answer == OnPreempt::Release
            || (answer.saves_work() && self.running.get(&container).is_some_and(|it| is_doubled(it)))
        {
            self.release(container, Cause::Release, Outcome::Released, context);
        } else if let Some(attempt) = self.running.get_mut(&container).filter(|_| answer.saves_work()) {
            let cost = self.spec.master.costs.of(answer, self.spec.stages[attempt.stage].state_bytes);
            attempt.leave(self.source.hears(attempt, context), answer, cost, context);
        }
    }

    fn result(&self) -> Option<Result<(), String>> {
        self.failure.clone().map(Err).or((self.unconfirmed_stages == 0).then_some(Ok(())))
    }

    fn progress(&self) -> f64 {
        self.tally.progress()
    }

    fn holds_nothing(&self) -> bool {
        self.running.is_empty()
    }

    fn on_timer(&mut self, container: ContainerId, context: &mut Context) {
        let due = self.running.get(&container).and_then(|attempt| attempt.due());
        let Some((_, ending)) = due.filter(|&(at, _)| at == context.now) else { return };
        let outcome = match ending {
            Ending::Finished => Outcome::Finished,
            Ending::Failed => Outcome::Lost,
            _ => Outcome::Released,
        };
        self.end_attempt(container, ending, outcome, context);
        context.commands.push(Command::Exit(container));
    }

    fn on_alarm(&mut self, context: &mut Context) {
        let now = context.now;
        self.settle_ends(|ended| ended.stopped_by == Some(now), context);
        self.scan(context);
    }

    fn on_crowding(&mut self, container: ContainerId, crowding: f64, context: &mut Context) {
        if let Some(attempt) = self.running.get_mut(&container) {
            attempt.set_crowding(crowding, context);
        }
    }

    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context) {
        self.end_attempt(container, Ending::Lost(cause), Outcome::Lost, context);
    }

    fn on_silenced(&mut self, container: ContainerId, context: &mut Context) {
        let Some(attempt) = self.running.get(&container) else { return };
        let (node, stage) = (attempt.slot.node, attempt.stage);
        let last_seen =
            self.speculator.as_ref().map(|speculator| speculator.sighting(attempt, context).fallen_silent());
        self.on_killed(container, Cause::Failure, context);
        self.unheard.entry(container).and_modify(|ended| (ended.last_seen, ended.dead_node) = (last_seen, Some(node)));
        self.plan_scan(stage, context);
    }

    fn on_node_back(&mut self, node: NodeId, context: &mut Context) {
        self.settle_ends(|ended| ended.dead_node == Some(node) && ended.stopped_by.is_some(), context);
        self.unheard.values_mut().for_each(|ended| _ = ended.dead_node.take_if(|dead| *dead == node));
    }

    /// Finished maps run again while a reduce is unfinished. Hadoop: `JobImpl#actOnUnusableNode`.
    fn on_node_gone(&mut self, node: NodeId, lost_to: Option<Cause>, context: &mut Context) {
        self.settle_ends(|ended| ended.output.as_ref().is_some_and(|output| output.0 == node), context);
        let outputs = self.outputs.as_mut().and_then(|outputs| outputs.remove(&node));
        let Some((outputs, cause)) = outputs.zip(lost_to) else { return };
        for output in outputs {
            let stage = output.stage;
            if self.source.reader_of(stage).is_some_and(|reader| self.counts[reader].unfinished > 0) {
                self.recount(stage, |count| {
                    count.unfinished += 1;
                    count.unconfirmed += 1;
                });
                let task = output.lose(cause, context);
                self.source.put_back(stage, task, true, context);
            }
        }
    }

    fn on_am_lost(&mut self, cause: Cause, context: &mut Context) {
        // The next attempt reads the state of every task from the job's history. Hadoop: `MRAppMaster#processRecovery`.
        self.settle_ends(|_| true, context);
        self.forget_speculation(context);
        if !self.spec.master.recover {
            for stage in 0..self.counts.len() {
                let fresh = StageCounts::fresh(&self.spec.stages[stage]);
                self.recount(stage, |count| *count = fresh);
            }
            self.last_attempts.clear();
            if let Some(outputs) = &mut self.outputs {
                outputs.clear();
            }
            context.facts.push(Fact::OutputLost { app: context.app, cause });
        }
        self.source.restart(self.spec.master.recover, context);
    }

    fn running_since(&self) -> Option<Millis> {
        let working = self.running.values().filter(|attempt| !attempt.is_held());
        working.map(|attempt| attempt.launch.start).min().or(self.source.pausing_since())
    }

    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context) {
        let ending = lost_to.map_or(Ending::Unfinished, Ending::Lost);
        for container in sorted_ids(&self.running) {
            self.end_attempt(container, ending, closing_outcome(lost_to), context);
        }
    }
}
