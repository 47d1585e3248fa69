//! Google's 2011 `task_events` table: a row each time that a task is submitted, scheduled or stopped.

mod history;
#[cfg(test)]
mod tests;

use super::cells::Row;
use super::table::{Table, whole_vcores};
use super::{Format, JobReader, Reading, Source, reader_of, rows};
use crate::input::Place;
use crate::model::error::Result;
use crate::model::time::Millis;
use crate::trace::job::{Am, Size, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use history::{Event, KINDS, Micros, TaskHistory};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub const FORMAT: Format =
    Format { name: "google-2011", layout: TABLE.layout, recognises, open, reading: Reading::Whole };

/// Requests are fractions of the largest machine, whose size is not published.
const MACHINE_MEMORY_MB: i64 = 256 * 1024;
const MACHINE_VCORES: i64 = 64;

const TRACE_START: Micros = 600_000_000;
/// The times that stand for before the trace, and for after it. A spreadsheet rounds the second.
const BEFORE: Micros = 0;
const AFTER: Micros = 1 << 62;
/// A task that is submitted this long after its job is reported.
const LATE: Micros = 60_000_000;

const STOPPED_TASKS: &str = "a task that was killed, failed or never came back is work, for as long as it ran";

const TABLE: Table = Table {
    layout: "a task_events row is: time, missing info, job ID, task index, machine ID, event type, user, \
             scheduling class, priority, CPU request, memory request, disk request, different machines",
    columns: &[
        &["time", "timestamp"],
        &["missing info"],
        &["job ID"],
        &["task index"],
        &["machine ID"],
        &["event type"],
        &["user", "user name"],
        &["scheduling class"],
        &["priority"],
        &["CPU request", "cpu"],
        &["memory request", "memory", "ram request"],
        &["disk request", "disk space request"],
        &["different machines", "different machines restriction"],
    ],
    required: &["time", "job ID", "task index", "event type", "CPU request", "memory request"],
    width: Some(13),
    comment: None,
};

fn recognises(start: &str) -> bool {
    TABLE.any_first_line(start, |cells| match cells {
        _ if TABLE.has_columns(cells, &["job ID", "task index", "event type"]) => true,
        [time, _, job, task, _, kind, user, _, _, _, _, _, _, rest @ ..] if rest.iter().all(String::is_empty) => {
            [time, job, task].iter().all(|cell| rows::looks_like_number(cell))
                && rows::whole_number(kind).is_some_and(|kind| kind < KINDS.len() as u64)
                && !rows::looks_like_number(user)
        }
        _ => false,
    })
}

/// A task's length is known only at its last event, which may be in the last shard.
fn open(source: &Source, report: &mut Report) -> Result<JobReader> {
    let memory_mb = source.machine.memory_mb.unwrap_or(MACHINE_MEMORY_MB);
    let vcores = source.machine.vcores.unwrap_or(MACHINE_VCORES);
    report.starts_at_first_job = true;
    report.assume(&format!("the largest machine has {memory_mb} MB and {vcores} vcores; `machine` changes that"));
    report.assume("a job has no AM, and its queue is free, normal or production for priorities 0-1, 2-8 and 9-11");
    let mut log = Log::default();
    TABLE.read(&source.paths)?.for_each(report, |row, _| log.add(row))?;
    Ok(reader_of(log.into_jobs((memory_mb, vcores), report)))
}

#[derive(Default)]
struct Log {
    jobs: IndexMap<u64, Job, FxBuildHasher>,
    /// By job and index.
    tasks: IndexMap<(u64, u64), Task, FxBuildHasher>,
    events: Vec<Event>,
}

struct Job {
    place: Place,
    user: Option<Arc<str>>,
    /// The highest priority of its tasks.
    priority: Option<i32>,
}

/// The most that a task ever requested, as fractions of a machine.
#[derive(Default)]
struct Task {
    cpu: Option<f64>,
    memory: Option<f64>,
}

impl Log {
    fn add(&mut self, row: &Row) -> Result<(), String> {
        let id = |row: &Row, column: &str| {
            // A spreadsheet's 6.25E+09 would merge many jobs into one.
            row.parse(column, |text| text.trim_end_matches(".0").parse::<u64>().map_err(|_| "expected all its digits"))
        };
        let fraction = |column| match row.amount(column)? {
            Some(amount) if amount > 1.0 => Err(row.complain(column, "expected a fraction of a machine, up to 1")),
            amount => Ok(amount),
        };
        let (time, job_id, index) = (row.need("time", id)?, row.need("job ID", id)?, row.need("task index", id)?);
        let kind = usize::try_from(row.need("event type", Row::whole)?).ok().and_then(|code| KINDS.get(code));
        let kind = *kind.ok_or_else(|| row.complain("event type", "expected a code from 0 to 8"))?;
        let priority = row.whole("priority")?.map(|priority| i32::try_from(priority).unwrap_or(i32::MAX));
        let (user, cpu, memory) = (row.name("user")?, fraction("CPU request")?, fraction("memory request")?);
        let has_machine = row.number("machine ID")?.is_some();

        let job = self.jobs.entry(job_id).or_insert_with(|| Job { place: row.place.clone(), user: None, priority });
        job.user = job.user.take().or_else(|| user.map(Arc::from));
        job.priority = job.priority.max(priority);
        let entry = self.tasks.entry((job_id, index));
        let task = u32::try_from(entry.index()).map_err(|_| "the trace has over 2^32 tasks")?;
        let most = |known: Option<f64>, new: Option<f64>| known.into_iter().chain(new).reduce(f64::max);
        let request = entry.or_default();
        *request = Task { cpu: most(request.cpu, cpu), memory: most(request.memory, memory) };
        self.events.push(Event { time, task, kind, has_machine });
        Ok(())
    }

    fn window(&self) -> RangeInclusive<Micros> {
        let within = || self.events.iter().map(|event| event.time).filter(|&time| time != BEFORE && time < AFTER);
        let first = within().min().unwrap_or(TRACE_START);
        let is_first_shard = self.events.iter().any(|event| event.time == BEFORE);
        (if is_first_shard { first.min(TRACE_START) } else { first })..=within().max().unwrap_or(first)
    }

    /// The jobs in order of time. `machine` is the MB and vcores of the largest machine.
    fn into_jobs(mut self, machine: (i64, i64), report: &mut Report) -> Vec<TraceJob> {
        let window = self.window();
        self.events.sort_by_key(|event| (event.task, event.time));
        let tasks = self.tasks.iter().zip(self.events.chunk_by(|a, b| a.task == b.task));
        let mut tasks: Vec<_> = tasks.map(|((key, task), events)| (key, task, events)).collect();
        tasks.sort_unstable_by_key(|(key, ..)| **key);
        let (mut jobs, mut idle_tasks) = (Vec::new(), 0);
        for tasks in tasks.chunk_by(|a, b| a.0.0 == b.0.0) {
            let (id, mut ran) = (tasks[0].0.0, Vec::new());
            let job = &self.jobs[&id];
            for &(_, task, events) in tasks {
                match history::of_task(events, &window) {
                    TaskHistory { runs: 0, .. } => report.skip("its task never ran", events.len() as u64, &job.place),
                    history => ran.push((task, history)),
                }
            }
            idle_tasks += tasks.len() - ran.len();
            jobs.extend(job.replayed(id, &ran, machine, report));
        }
        if idle_tasks > 0 {
            let (all_tasks, all_jobs) = (self.tasks.len(), self.jobs.len());
            let idle_jobs = all_jobs - jobs.len();
            report.remarks.push(format!(
                "{idle_tasks} of {all_tasks} tasks never ran, which leaves nothing of {idle_jobs} of {all_jobs} jobs"
            ));
        }
        jobs.sort_by_key(|job| job.submit);
        jobs
    }
}

impl Job {
    /// The job with a stage for each size of task, all of which start at once. `None` if no task ran.
    fn replayed(
        &self,
        id: u64,
        tasks: &[(&Task, TaskHistory)],
        machine: (i64, i64),
        report: &mut Report,
    ) -> Option<TraceJob> {
        let arrival = tasks.iter().map(|(_, history)| history.arrival).min()?;
        let mut by_size: IndexMap<(Option<i64>, Option<i64>), Vec<Millis>> = IndexMap::new();
        for (task, history) in tasks {
            report.assume_those_that_apply(&[
                (history.began_earlier, "a task that was running when the files begin starts then"),
                (history.ended_later, "a task that is running when the files end stops then"),
                (history.was_stopped, STOPPED_TASKS),
                (history.runs > 1, "a task that ran several times is one task, as long as its runs together"),
                (history.lost_work_to_eviction, "the evicted runs of a task that then finished are left out"),
                (history.arrival > arrival + LATE, "a task submitted over a minute after its job arrives with the job"),
                (task.cpu.is_none() || task.memory.is_none(), "a task with no request has the usual size, `task`"),
            ]);
            let memory_mb = task.memory.map(|share| (share * machine.0 as f64).ceil() as i64);
            let vcores = task.cpu.map(|share| whole_vcores(share * machine.1 as f64, report));
            by_size.entry((memory_mb, vcores)).or_default().push((history.work + 500) / 1000);
        }
        let stages = by_size.into_iter().enumerate().map(|(index, ((memory_mb, vcores), durations))| TraceStage {
            size: Size { memory_mb, vcores, gpus: 0 },
            ..TraceStage::listed(&format!("size-{index}"), durations)
        });
        let queue = self.priority.map(|priority| match priority {
            ..=1 => "free".into(),
            2..=8 => "normal".into(),
            9.. => "production".into(),
        });
        let job = TraceJob::new(self.place.clone(), format!("job{id}"), arrival / 1000, Work::Stages(stages.collect()));
        Some(TraceJob { user: self.user.clone(), queue, priority: self.priority, am: Am::Unmanaged, ..job })
    }
}
