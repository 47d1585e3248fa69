//! MapReduce's speculator, which asks for a second attempt at the task that one would help most.
//!
//! Hadoop looks at every running task once a second. Here a look is taken only when it could find something.

use super::Context;
use super::attempt::Attempt;
use super::backlog::Task;
use super::mapreduce::{MAPS, REDUCES};
use crate::model::job::AppSpec;
use crate::model::kind::MapReduceSpec;
use crate::model::time::{Millis, SECOND};

/// The defaults of the `mapreduce.job.speculative.*` properties.
const SCAN_INTERVAL: Millis = SECOND;
const REST_AFTER_SPECULATING: Millis = 15 * SECOND;
const ALWAYS_ALLOWED: usize = 10;

/// The AM stops waiting for a task's report after this long, and works out its estimate again.
const PATIENCE_FOR_A_REPORT: Millis = 9 * SECOND;

/// A scan's conclusions are drawn for a mean this much shorter, so that not every finished task calls for another.
const MARGIN: f64 = 0.8;

/// A running attempt, as its AM knows it from its last report.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub stage: usize,
    pub task: Task,
    launched: Millis,
    /// When it last reported, and its progress from 0 to 1.
    report: Option<(Millis, f64)>,
    /// `None` if its node has failed.
    next_report: Option<Millis>,
    is_steady: bool,
}

impl Sighting {
    pub fn fallen_silent(self) -> Sighting {
        Sighting { next_report: None, is_steady: false, ..self }
    }

    /// How much longer the attempt is thought to need. Hadoop: `LegacyTaskRuntimeEstimator#updateAttempt`.
    fn time_left(&self, now: Millis) -> Option<f64> {
        let (at, progress) = self.report.or(self.next_report.is_none().then_some((self.launched, 0.0)))?;
        let is_overdue = self.next_report.is_none() && now > at + PATIENCE_FOR_A_REPORT;
        let elapsed = if is_overdue { now } else { at } - self.launched;
        Some(self.launched as f64 + elapsed as f64 / progress.max(0.0001) - now as f64)
    }

    /// The earliest time at which [`Sighting::time_left`] could rise to `mean`, since progress never falls.
    fn next_chance(&self, now: Millis, mean: f64) -> Option<Millis> {
        let next_report = self.next_report.unwrap_or(now + 1);
        let least_progress = match self.report {
            None => return Some(next_report),
            // At one pace, the estimate only falls while progress is in proportion to time.
            Some(_) if self.is_steady && self.stage == MAPS => return None,
            Some((_, progress)) if self.is_steady => progress.max(2.0 / 3.0),
            Some((_, progress)) => progress,
        };
        let elapsed = mean * least_progress / (1.0 - least_progress).max(0.0001);
        Some(next_report.max(self.launched + elapsed as Millis))
    }
}

#[derive(Clone, Copy)]
struct StageRecord {
    finished: u64,
    total_time: u128,
    /// The last scan holds while the mean stays above this.
    least_mean: f64,
}

impl StageRecord {
    const EMPTY: StageRecord = StageRecord { finished: 0, total_time: 0, least_mean: f64::INFINITY };

    fn mean(&self) -> f64 {
        (self.total_time / u128::from(self.finished.max(1))) as f64
    }
}

pub struct Speculator {
    settings: MapReduceSpec,
    tasks: [u64; 2],
    stages: [StageRecord; 2],
    /// Scans are whole intervals after this time. `None` until the AM has started.
    scans_from: Option<Millis>,
    next_scan: Option<Millis>,
}

impl Speculator {
    pub fn new(app: &AppSpec, settings: MapReduceSpec) -> Speculator {
        let tasks = [MAPS, REDUCES].map(|stage| app.stages.get(stage).map_or(0, |stage| stage.tasks));
        Speculator { settings, tasks, stages: [StageRecord::EMPTY; 2], scans_from: None, next_scan: None }
    }

    pub fn start_over(&mut self) {
        *self = Speculator { stages: [StageRecord::EMPTY; 2], scans_from: None, next_scan: None, ..*self };
    }

    pub fn start(&mut self, now: Millis) {
        self.scans_from.get_or_insert(now);
    }

    /// A twentieth of the stage, and at least one task, must have finished. Hadoop: `StartEndTimesBase#thresholdRuntime`.
    pub fn has_seen_enough(&self, stage: usize) -> bool {
        let finished = self.stages[stage].finished;
        self.settings.speculative[stage] && finished > 0 && 20 * finished >= self.tasks[stage]
    }

    /// Returns whether that calls for another scan.
    pub fn note_finished(&mut self, stage: usize, took: Millis) -> bool {
        let record = &mut self.stages[stage];
        record.finished += 1;
        record.total_time += u128::from(took);
        record.mean() <= record.least_mean
    }

    pub fn sighting(&self, attempt: &Attempt, context: &Context) -> Sighting {
        let (&Attempt { stage, task, ref launch, .. }, interval) = (attempt, context.timing.task_heartbeat);
        let next_report = attempt.next_report(context.now + 1, interval);
        let report = Some(next_report - interval).filter(|&at| at > launch.end).map(|at| {
            let done = task.whole - task.remaining + attempt.progress(at).work;
            (at, self.reported_progress(stage, done as f64 / task.whole.max(1) as f64))
        });
        Sighting {
            stage,
            task,
            launched: launch.start,
            report,
            next_report: Some(next_report),
            is_steady: attempt.is_steady(),
        }
    }

    /// A map keeps a third of its progress for a sort that takes no time here, so it seems slower than it is. A reduce
    /// keeps a third for its shuffle, and a third for its sort. Hadoop: `MapTask#run`, `ReduceTask#run`.
    fn reported_progress(&self, stage: usize, done: f64) -> f64 {
        let shuffle = self.settings.shuffle_fraction;
        match stage {
            MAPS if self.tasks[REDUCES] == 0 => done,
            MAPS => 0.667 * done,
            _ if done <= shuffle => done / shuffle.max(f64::EPSILON) / 3.0,
            _ => (2.0 + (done - shuffle) / (1.0 - shuffle)) / 3.0,
        }
    }

    /// Makes sure of a scan at the first turn that is not before `time`.
    pub fn scan_by(&mut self, time: Millis, context: &mut Context) {
        let Some(from) = self.scans_from else { return };
        let turn = from + time.saturating_sub(from).next_multiple_of(SCAN_INTERVAL);
        if self.next_scan.is_none_or(|next| turn < next) {
            context.move_alarm(&mut self.next_scan, Some(turn));
        }
    }

    pub fn take_turn(&mut self, now: Millis) -> bool {
        self.next_scan.take_if(|at| *at == now).is_some()
    }

    /// The task to attempt again, out of a stage's that have one attempt running. `doubled` tasks have two already.
    /// Hadoop: `DefaultSpeculator#maybeScheduleASpeculation`, `DefaultSpeculator#speculationValue`.
    pub fn choose(&mut self, stage: usize, single: &[Sighting], doubled: usize, context: &mut Context) -> Option<Task> {
        let (now, mean) = (context.now, self.stages[stage].mean());
        let estimates = single.iter().filter_map(|seen| Some((seen.time_left(now)?, seen.task)));
        let slowest = estimates.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.index.cmp(&a.1.index)));
        let allowed = ALWAYS_ALLOWED.max(self.tasks[stage] as usize / 100).max((single.len() + doubled) / 10);
        self.stages[stage].least_mean = slowest.map_or(0.0, |(left, _)| left).max(MARGIN * mean);
        match slowest.filter(|&(left, _)| left > mean) {
            Some((_, task)) if doubled < allowed => return Some(task),
            Some(_) => self.scan_by(now + 1, context),
            None => {
                if let Some(chance) = single.iter().filter_map(|seen| seen.next_chance(now, MARGIN * mean)).min() {
                    self.scan_by(chance, context);
                }
            }
        }
        None
    }

    /// Hadoop: `DefaultSpeculator#serviceStart`.
    pub fn rest(&mut self, context: &mut Context) {
        self.scans_from = Some(context.now + REST_AFTER_SPECULATING);
        context.move_alarm(&mut self.next_scan, self.scans_from);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `ReduceTask#run` has three phases of equal weight: the copy, the sort and the reduce.
    #[test]
    fn a_reduce_reports_a_third_for_its_shuffle_and_the_last_third_for_the_rest() {
        let settings = MapReduceSpec { shuffle_fraction: 0.5, ..MapReduceSpec::default() };
        let stages = [StageRecord::EMPTY; 2];
        let speculator = Speculator { settings, tasks: [1, 1], stages, scans_from: None, next_scan: None };
        let sixths = [0.25, 0.5, 0.75, 1.0].map(|done| 6.0 * speculator.reported_progress(REDUCES, done));
        assert_eq!(sixths, [1.0, 2.0, 5.0, 6.0]);
    }
}
