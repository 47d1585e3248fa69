//! Containers that each run one task, which a [`TaskSource`] chooses.

use super::attempt::{Assignment, Attempt, Ending, Slot};
use super::backlog::{FailureDraws, Output, Task};
use super::blocks::WaitingMaps;
use super::preemption::Candidate;
use super::{ByStage, Command, Context, Work, closing_outcome, sorted_ids};
use crate::model::fact::{Cause, Effort, Fact, Incident, Outcome};
use crate::model::ids::{ContainerId, NodeId};
use crate::model::job::{AppSpec, Distance, OnPreempt};
use crate::model::protocol::Grant;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::sync::Arc;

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
    pub data_on: Vec<NodeId>,
    /// See [`Assignment::hold`].
    pub hold: Option<Millis>,
}

/// The tasks that wait for a container. Methods that [`Work`] has too mean the same here.
pub trait TaskSource {
    fn wanted(&self, request: usize, counts: &[StageCounts]) -> u64;

    fn ready(&self, request: usize, counts: &[StageCounts]) -> u64;

    fn waiting_by_block(&mut self, _request: usize) -> Option<&mut WaitingMaps> {
        None
    }

    fn take(&mut self, request: usize, node: NodeId, setup: &Setup) -> Choice;

    fn put_back(&mut self, stage: usize, task: Task, has_failed: bool, context: &Context);

    /// A new AM knows nothing of the last one's requests, and unless it `recovers`, nothing of its finished tasks.
    fn restart(&mut self, recovers: bool, setup: &Setup);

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

    fn is_map(&self, _stage: usize) -> bool {
        false
    }

    /// The later stage that reads this one's output from the nodes where it ran.
    fn reader_of(&self, _stage: usize) -> Option<usize> {
        None
    }
}

pub type Attempts = FxHashMap<ContainerId, Attempt>;

/// An attempt that has ended, until the AM hears.
struct Ended {
    stage: usize,
    /// What is left of the task, unless it finished.
    left: Option<Task>,
    has_failed: bool,
    output: Option<(NodeId, Output)>,
}

pub struct Tasks<S> {
    spec: Arc<AppSpec>,
    source: S,
    counts: ByStage<StageCounts>,
    failure_draws: Vec<FailureDraws>,
    running: Attempts,
    unheard: FxHashMap<ContainerId, Ended>,
    /// The output that is stored on each node. `None` if no node can leave.
    outputs: Option<FxHashMap<NodeId, Vec<Output>>>,
    failure: Option<String>,
}

fn fresh_counts(spec: &AppSpec) -> ByStage<StageCounts> {
    let fresh = |tasks| StageCounts { unfinished: tasks, unconfirmed: tasks, ..StageCounts::default() };
    spec.stages.iter().map(|stage| fresh(stage.tasks)).collect()
}

impl<S: TaskSource> Tasks<S> {
    pub fn new(spec: &Arc<AppSpec>, source: S, setup: &Setup) -> Tasks<S> {
        Tasks {
            spec: Arc::clone(spec),
            source,
            counts: fresh_counts(spec),
            failure_draws: FailureDraws::of_each_stage(spec, setup),
            running: Attempts::default(),
            unheard: FxHashMap::default(),
            outputs: setup.nodes_can_leave().then(FxHashMap::default),
            failure: None,
        }
    }

    fn end_attempt(&mut self, container: ContainerId, ending: Ending, outcome: Outcome, context: &mut Context) {
        let Some(attempt) = self.running.remove(&container) else { return };
        let Attempt { slot, stage, task, .. } = attempt;
        let is_on_its_node = ending == Ending::Finished && self.source.reader_of(stage).is_some();
        let kept =
            if self.spec.master.outlives_am() && !is_on_its_node { Effort::Durable } else { Effort::Provisional };
        let siblings =
            if ending == Ending::Saved(OnPreempt::Migrate) { self.siblings(stage, context.now) } else { Vec::new() };
        let is_relaunched = siblings.is_empty() && !matches!(ending, Ending::Finished | Ending::Unfinished);
        let started = attempt.started(context.now);
        let mut left = attempt.end(ending, kept, is_relaunched, context);
        context.facts.push(Fact::Stopped { container, started, outcome });

        if let Some(Task { remaining, .. }) = left.take_if(|_| !siblings.is_empty()) {
            for (index, sibling) in (0..).zip(&siblings) {
                let part = (remaining + index) / siblings.len() as Millis;
                self.running.get_mut(sibling).expect("a running sibling").take_on(part, context);
            }
        }
        match left {
            Some(_) => self.counts[stage].unheard_losses += 1,
            None => self.counts[stage].unfinished -= 1,
        }
        let output = is_on_its_node.then_some((slot.node, Output { stage, task, share: slot.share }));
        self.unheard.insert(container, Ended { stage, left, has_failed: ending == Ending::Failed, output });
    }

    /// The running tasks that can share out the work of one that migrates.
    fn siblings(&self, stage: usize, now: Millis) -> Vec<ContainerId> {
        let mut siblings = sorted_ids(&self.running);
        siblings.retain(|container| {
            let sibling = &self.running[container];
            sibling.stage == stage && !sibling.is_leaving() && sibling.due().is_none_or(|(at, _)| at > now)
        });
        siblings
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
        sorted_ids(&self.running).into_iter().filter(|&container| self.stage_of(container) == Some(stage)).collect()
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
            context.outbox.far_from_data.push((container, data_on));
        }
        let launch = context.launch(container);
        let assignment = Assignment { stage, task, slowdown, io_bytes_per_second: spec.io_bytes_per_second, hold };
        let slot = Slot { container, node, share: size };
        self.running.insert(container, Attempt::start(slot, assignment, launch, &self.failure_draws[stage], context));
        self.counts[stage].assigned += 1;
    }

    fn learn_of_end(&mut self, container: ContainerId, context: &mut Context) {
        let Some(Ended { stage, left, has_failed, output }) = self.unheard.remove(&container) else { return };
        let count = &mut self.counts[stage];
        count.assigned -= 1;
        if let Some(task) = left {
            count.unheard_losses -= 1;
            self.source.put_back(stage, task, has_failed, context);
            if has_failed {
                task.note_failure(&self.spec, stage, &mut self.failure, context);
            }
        } else {
            count.unconfirmed -= 1;
        }
        if let (Some(outputs), Some((node, output))) = (&mut self.outputs, output) {
            outputs.entry(node).or_default().push(output);
        }
    }

    fn end_heartbeat(&mut self, headroom: Resource, context: &mut Context) {
        for container in self.source.end_heartbeat(&self.counts, &mut self.running, headroom, context) {
            self.release(container, Cause::Failure, Outcome::Unneeded, context);
        }
    }

    fn needs_heartbeat(&self) -> bool {
        self.source.needs_heartbeat(&self.counts)
    }

    fn candidates(&self, now: Millis) -> Vec<Candidate> {
        let candidate = |attempt: &Attempt| Candidate {
            container: attempt.slot.container,
            node: attempt.slot.node,
            size: attempt.slot.share,
            at_risk: attempt.progress(now).time,
            ends: attempt.expects_to_end(),
            is_map: self.source.is_map(attempt.stage),
        };
        self.running.values().filter(|attempt| !attempt.is_leaving()).map(candidate).collect()
    }

    fn give_up(&mut self, container: ContainerId, answer: OnPreempt, context: &mut Context) {
        if answer == OnPreempt::Release {
            self.release(container, Cause::Release, Outcome::Released, context);
        } else if let Some(attempt) = self.running.get_mut(&container).filter(|_| answer.saves_work()) {
            let cost = self.spec.master.costs.of(answer, self.spec.stages[attempt.stage].state_bytes);
            attempt.leave(answer, cost, context);
        }
    }

    fn result(&self) -> Option<Result<(), String>> {
        let is_done = || self.counts.iter().all(|count| count.unconfirmed == 0);
        self.failure.clone().map(Err).or_else(|| is_done().then_some(Ok(())))
    }

    fn holds_nothing(&self) -> bool {
        self.running.is_empty()
    }

    fn on_timer(&mut self, container: ContainerId, context: &mut Context) {
        let due = self.running.get(&container).and_then(Attempt::due);
        let Some((_, ending)) = due.filter(|&(at, _)| at == context.now) else { return };
        let outcome = match ending {
            Ending::Finished => Outcome::Finished,
            Ending::Failed => Outcome::Lost,
            _ => Outcome::Released,
        };
        self.end_attempt(container, ending, outcome, context);
        context.commands.push(Command::Exit(container));
    }

    fn on_crowding(&mut self, container: ContainerId, crowding: f64, context: &mut Context) {
        if let Some(attempt) = self.running.get_mut(&container) {
            attempt.set_crowding(crowding, context);
        }
    }

    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context) {
        self.end_attempt(container, Ending::Lost(cause), Outcome::Lost, context);
    }

    /// Finished maps run again while a reduce is unfinished. Hadoop: `JobImpl#actOnUnusableNode`.
    fn on_node_gone(&mut self, node: NodeId, lost_to: Option<Cause>, context: &mut Context) {
        let mut unheard = sorted_ids(&self.unheard);
        unheard.retain(|container| self.unheard[container].output.as_ref().is_some_and(|output| output.0 == node));
        unheard.into_iter().for_each(|container| self.learn_of_end(container, context));
        let outputs = self.outputs.as_mut().and_then(|outputs| outputs.remove(&node));
        let Some((outputs, cause)) = outputs.zip(lost_to) else { return };
        for output in outputs {
            let stage = output.stage;
            if self.source.reader_of(stage).is_some_and(|reader| self.counts[reader].unfinished > 0) {
                self.counts[stage].unfinished += 1;
                self.counts[stage].unconfirmed += 1;
                let task = output.lose(cause, context);
                self.source.put_back(stage, task, false, context);
            }
        }
    }

    fn on_am_lost(&mut self, cause: Cause, context: &mut Context) {
        // The next attempt reads the state of every task from the job's history. Hadoop: `MRAppMaster#processRecovery`.
        sorted_ids(&self.unheard).into_iter().for_each(|container| self.learn_of_end(container, context));
        self.source.restart(self.spec.master.recover, context.setup);
        if !self.spec.master.recover {
            self.counts = fresh_counts(&self.spec);
            if let Some(outputs) = &mut self.outputs {
                outputs.clear();
            }
            context.facts.push(Fact::OutputLost { app: context.app, cause });
        }
    }

    fn running_since(&self) -> Option<Millis> {
        self.running.values().filter(|attempt| !attempt.is_held()).map(|attempt| attempt.launch.start).min()
    }

    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context) {
        let ending = lost_to.map_or(Ending::Unfinished, Ending::Lost);
        for container in sorted_ids(&self.running) {
            self.end_attempt(container, ending, closing_outcome(lost_to), context);
        }
    }
}
