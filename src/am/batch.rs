//! A batch application: stages in a DAG, and a container for each task.

use super::answer::{self, Offering};
use super::asks::Request;
use super::task::{Ending, Task, TaskAttempt};
use super::{Call, Command, Context, Heard, Master};
use crate::model::fact::{Cause, Fact};
use crate::model::ids::ContainerId;
use crate::model::job::{AppSpec, Durations, OnPreempt};
use crate::model::protocol::{Grant, PreemptionMessage, RequestKey};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

struct Stage {
    request: Request,
    /// As the scheduler rounds it.
    size: Resource,
    durations: Durations,
    /// Tasks from this index on have never been started.
    next_fresh: u64,
    retries: VecDeque<Task>,
    unfinished: u64,
    /// Unfinished, as far as the AM has heard.
    unconfirmed: u64,
    /// Tasks that have lost their container, which the AM has yet to hear.
    unheard_losses: u64,
    /// What the last `Ready` facts add up to.
    reported_ready: u64,
}

pub struct Batch {
    spec: Arc<AppSpec>,
    stages: Vec<Stage>,
    running: FxHashMap<ContainerId, (usize, TaskAttempt)>,
    /// Attempts that have ended, with their stage and what is left of the task, until the AM hears.
    unheard: FxHashMap<ContainerId, (usize, Option<Task>)>,
    releases: Vec<ContainerId>,
}

impl Batch {
    pub fn new(spec: Arc<AppSpec>, setup: &Setup) -> Batch {
        let stages = (1..).zip(&spec.stages).map(|(request_id, stage)| Stage {
            request: Request::new(RequestKey { priority: stage.priority, request_id }, stage, setup),
            size: setup.container_size(stage.size),
            durations: Durations::new(setup.seed, &spec, stage),
            next_fresh: 0,
            retries: VecDeque::new(),
            unfinished: stage.tasks,
            unconfirmed: stage.tasks,
            unheard_losses: 0,
            reported_ready: 0,
        });
        let stages = stages.collect();
        Batch { spec, stages, running: FxHashMap::default(), unheard: FxHashMap::default(), releases: Vec::new() }
    }

    /// Tasks of a stage with no container, or none while a stage before it has `left` tasks.
    fn waiting(&self, index: usize, left: impl Fn(&Stage) -> u64) -> Option<u64> {
        let (spec, stage) = (&self.spec.stages[index], &self.stages[index]);
        let is_open = spec.after.iter().all(|&earlier| left(&self.stages[earlier]) == 0);
        is_open.then(|| spec.tasks - stage.next_fresh + stage.retries.len() as u64)
    }

    /// The number of containers that the AM wants for a stage.
    fn wanted(&self, index: usize) -> u64 {
        self.waiting(index, |stage| stage.unconfirmed).unwrap_or(0)
    }

    fn report_ready(&mut self, context: &mut Context) {
        for index in 0..self.stages.len() {
            let waiting = self.waiting(index, |stage| stage.unfinished);
            let stage = &mut self.stages[index];
            let ready = waiting.map_or(0, |waiting| waiting + stage.unheard_losses);
            let change = ready as i64 - std::mem::replace(&mut stage.reported_ready, ready) as i64;
            if change != 0 {
                context.facts.push(Fact::Ready { app: context.app, size: stage.size, change });
            }
        }
    }

    fn accept(&mut self, grant: &Grant, context: &mut Context) {
        let container = grant.container;
        let index = self.stages.iter().position(|stage| stage.request.key == grant.key);
        index.inspect(|&index| self.stages[index].request.granted());
        let Some(index) = index.filter(|&index| self.wanted(index) > 0) else {
            context.facts.push(Fact::Acquired { container, stage: None });
            return self.releases.push(container);
        };
        let stage = &mut self.stages[index];
        let task = stage.retries.pop_front().unwrap_or_else(|| {
            stage.next_fresh += 1;
            Task { remaining: stage.durations.of(stage.next_fresh - 1), has_checkpoint: false }
        });
        context.facts.push(Fact::Acquired { container, stage: Some(Arc::clone(&self.spec.stages[index].name)) });
        let attempt = TaskAttempt::launch(container, grant.size, task, &self.spec.master, context);
        self.running.insert(container, (index, attempt));
    }

    fn end_attempt(&mut self, container: ContainerId, ending: Ending, context: &mut Context) {
        let Some((index, attempt)) = self.running.remove(&container) else { return };
        let left = attempt.end(ending, &self.spec.master, context);
        match left {
            Some(_) => self.stages[index].unheard_losses += 1,
            None => self.stages[index].unfinished -= 1,
        }
        self.unheard.insert(container, (index, left));
    }

    fn learn_of_end(&mut self, container: ContainerId) {
        match self.unheard.remove(&container) {
            Some((index, Some(task))) => {
                self.stages[index].unheard_losses -= 1;
                self.stages[index].retries.push_back(task);
            }
            Some((index, None)) => self.stages[index].unconfirmed -= 1,
            None => {}
        }
    }

    fn answer(&mut self, message: &PreemptionMessage, context: &mut Context) {
        let staying = || {
            let staying = self.running.iter().filter(|(_, (_, attempt))| !attempt.is_leaving());
            let mut offerings: Vec<Offering> = staying
                .map(|(&container, (_, attempt))| Offering {
                    container,
                    size: attempt.size(),
                    progress: attempt.progress(context.now),
                })
                .collect();
            offerings.sort_by_key(|offering| offering.container);
            offerings
        };
        match self.spec.master.on_preempt {
            OnPreempt::Ignore => {}
            OnPreempt::Release => {
                for container in answer::cheapest(message, staying()) {
                    self.end_attempt(container, Ending::Lost(Cause::Release), context);
                    self.learn_of_end(container);
                    self.releases.push(container);
                }
            }
            // Saving costs the same anywhere, and the suggested containers are the ones at risk.
            OnPreempt::Checkpoint => {
                for container in answer::as_suggested(message, staying()) {
                    let (_, attempt) = self.running.get_mut(&container).expect("chosen from the running");
                    attempt.checkpoint(self.spec.master.checkpoint.save, context);
                }
            }
        }
    }
}

fn in_order<T>(containers: &FxHashMap<ContainerId, T>) -> Vec<ContainerId> {
    let mut containers: Vec<ContainerId> = containers.keys().copied().collect();
    containers.sort();
    containers
}

impl Master for Batch {
    fn begin(&mut self, context: &mut Context) {
        self.report_ready(context);
    }

    fn call(&mut self) -> Call {
        let mut call = Call { asks: Vec::new(), releases: std::mem::take(&mut self.releases) };
        for index in 0..self.stages.len() {
            let wanted = self.wanted(index);
            self.stages[index].request.send(wanted, &mut call.asks);
        }
        call
    }

    fn hear(&mut self, heard: Heard, context: &mut Context) {
        heard.completed.iter().for_each(|&container| self.learn_of_end(container));
        heard.granted.iter().for_each(|grant| self.accept(grant, context));
        if let Some(message) = heard.preemption {
            self.answer(message, context);
        }
        self.report_ready(context);
    }

    fn has_news(&self) -> bool {
        let out_of_date = |index: usize| self.stages[index].request.is_out_of_date(self.wanted(index));
        !self.releases.is_empty() || (0..self.stages.len()).any(out_of_date)
    }

    fn is_done(&self) -> bool {
        self.stages.iter().all(|stage| stage.unconfirmed == 0)
    }

    fn on_timer(&mut self, container: ContainerId, context: &mut Context) {
        if let Some(&(_, TaskAttempt { due: (at, ending), .. })) = self.running.get(&container)
            && at == context.now
        {
            self.end_attempt(container, ending, context);
            context.commands.push(Command::Exit(container));
            self.report_ready(context);
        }
    }

    fn on_killed(&mut self, container: ContainerId, cause: Cause, context: &mut Context) {
        self.end_attempt(container, Ending::Lost(cause), context);
        self.report_ready(context);
    }

    fn on_am_lost(&mut self, cause: Cause, context: &mut Context) {
        // The next attempt reads the state of every task from the job's history.
        in_order(&self.unheard).into_iter().for_each(|container| self.learn_of_end(container));
        self.releases.retain(|_| self.spec.master.keep_containers);
        self.stages.iter_mut().for_each(|stage| stage.request.forget());
        if !self.spec.master.recover {
            for (stage, spec) in self.stages.iter_mut().zip(&self.spec.stages) {
                (stage.next_fresh, stage.unfinished, stage.unconfirmed) = (0, spec.tasks, spec.tasks);
                stage.retries.clear();
            }
            context.facts.push(Fact::OutputLost { app: context.app, cause });
        }
        self.report_ready(context);
    }

    fn running_since(&self) -> Option<Millis> {
        self.running.values().map(|(_, attempt)| attempt.launched).min()
    }

    fn close(&mut self, lost_to: Option<Cause>, context: &mut Context) {
        let ending = lost_to.map_or(Ending::Unfinished, Ending::Lost);
        in_order(&self.running).into_iter().for_each(|container| self.end_attempt(container, ending, context));
    }
}
