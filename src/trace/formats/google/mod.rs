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
use crate::trace::spill::{Groups, Records, Sorter};
use history::{Event, KINDS, Micros, Request, TaskHistory};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::iter::Peekable;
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
    let (mut table, mut log) = (TABLE.read(&source.paths)?, Log::new(source.budget_bytes));
    while let Some((event, job)) = table.next(report, |row, _| event(row).map(Some))? {
        log.add(event, job)?;
    }
    Ok(reader_of(log.into_jobs((memory_mb, vcores), source.budget_bytes, report)?))
}

/// The row's event, and what the row says of its job.
fn event(row: &Row) -> Result<(Event, Job), String> {
    let id = |row: &Row, column: &str| {
        // A spreadsheet's 6.25E+09 would merge many jobs into one.
        row.parse(column, |text| text.trim_end_matches(".0").parse::<u64>().map_err(|_| "expected all its digits"))
    };
    let fraction = |column| match row.amount(column)? {
        Some(amount) if amount > 1.0 => Err(row.complain(column, "expected a fraction of a machine, up to 1")),
        amount => Ok(amount),
    };
    let (time, job, task) = (row.need("time", id)?, row.need("job ID", id)?, row.need("task index", id)?);
    let kind = usize::try_from(row.need("event type", Row::whole)?).ok().and_then(|code| KINDS.get(code));
    let kind = *kind.ok_or_else(|| row.complain("event type", "expected a code from 0 to 8"))?;
    let priority = row.whole("priority")?.map(|priority| i32::try_from(priority).unwrap_or(i32::MAX));
    let (user, cpu, memory) = (row.name("user")?, fraction("CPU request")?, fraction("memory request")?);
    let has_machine = row.number("machine ID")?.is_some();
    let event = Event { job, task, time, kind, has_machine, request: Request { cpu, memory } };
    Ok((event, Job { place: row.place.clone(), user: user.map(Arc::from), priority }))
}

struct Log {
    jobs: Groups<u64, Job>,
    /// By job, task and time.
    events: Sorter<Event>,
    /// The first and the last time that lie within the trace.
    span: Option<(Micros, Micros)>,
    is_first_shard: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Job {
    place: Place,
    user: Option<Arc<str>>,
    /// The highest priority of its tasks.
    priority: Option<i32>,
}

impl Log {
    fn new(budget_bytes: usize) -> Log {
        let order = |a: &Event, b: &Event| (a.job, a.task, a.time).cmp(&(b.job, b.task, b.time));
        let (jobs, events) = (Groups::new(budget_bytes), Sorter::new(order, budget_bytes));
        Log { jobs, events, span: None, is_first_shard: false }
    }

    fn add(&mut self, event: Event, job: Job) -> Result<()> {
        if event.time == BEFORE {
            self.is_first_shard = true;
        } else if event.time < AFTER {
            let (first, last) = self.span.unwrap_or((event.time, event.time));
            self.span = Some((first.min(event.time), last.max(event.time)));
        }
        self.jobs.part(event.job, 0, || job.clone())?.join(job);
        self.events.push(event)
    }

    fn window(&self) -> RangeInclusive<Micros> {
        let (first, last) = self.span.unwrap_or((TRACE_START, TRACE_START));
        (if self.is_first_shard { first.min(TRACE_START) } else { first })..=last
    }

    /// The jobs in order of time. `machine` is the MB and vcores of the largest machine.
    fn into_jobs(self, machine: (i64, i64), budget_bytes: usize, report: &mut Report) -> Result<Records<TraceJob>> {
        let window = self.window();
        let mut events = self.events.sorted()?.peekable();
        let mut by_submit = Sorter::new(|a: &TraceJob, b| a.submit.cmp(&b.submit), budget_bytes);
        let (mut all_jobs, mut idle_jobs, mut all_tasks, mut idle_tasks) = (0u64, 0u64, 0u64, 0u64);
        for job in self.jobs.joined(Job::join)? {
            let ((id, job), mut ran) = (job?, Vec::new());
            while let Some(of_task) = next_task(&mut events, id)? {
                all_tasks += 1;
                match history::of_task(&of_task, &window) {
                    TaskHistory { runs: 0, .. } => {
                        idle_tasks += 1;
                        report.skip("its task never ran", of_task.len() as u64, &job.place);
                    }
                    history => ran.push(history),
                }
            }
            all_jobs += 1;
            match job.replayed(id, &ran, machine, report) {
                Some(replayed) => by_submit.push(replayed)?,
                None => idle_jobs += 1,
            }
        }
        if idle_tasks > 0 {
            report.remarks.push(format!(
                "{idle_tasks} of {all_tasks} tasks never ran, which leaves nothing of {idle_jobs} of {all_jobs} jobs"
            ));
        }
        by_submit.sorted()
    }
}

/// The events of the job's next task, if it has another.
fn next_task(events: &mut Peekable<Records<Event>>, job: u64) -> Result<Option<Vec<Event>>> {
    let is_of_job = |event: &Result<Event>| event.as_ref().map_or(true, |event| event.job == job);
    let Some(first) = events.next_if(is_of_job).transpose()? else { return Ok(None) };
    let is_of_task = |event: &Result<Event>| event.as_ref().is_ok_and(|it| (it.job, it.task) == (job, first.task));
    [Ok(first)].into_iter().chain(events.peeking_take_while(is_of_task)).collect::<Result<_>>().map(Some)
}

impl Job {
    fn join(&mut self, later: Job) {
        self.user = self.user.take().or(later.user);
        self.priority = self.priority.max(later.priority);
    }

    /// The job with a stage for each size of task, all of which start at once. `None` if no task ran.
    fn replayed(&self, id: u64, tasks: &[TaskHistory], machine: (i64, i64), report: &mut Report) -> Option<TraceJob> {
        let arrival = tasks.iter().map(|history| history.arrival).min()?;
        let mut by_size: IndexMap<(Option<i64>, Option<i64>), Vec<Millis>> = IndexMap::new();
        for history in tasks {
            let Request { cpu, memory } = history.request;
            report.assume_those_that_apply(&[
                (history.began_earlier, "a task that was running when the files begin starts then"),
                (history.ended_later, "a task that is running when the files end stops then"),
                (history.was_stopped, STOPPED_TASKS),
                (history.runs > 1, "a task that ran several times is one task, as long as its runs together"),
                (history.lost_work_to_eviction, "the evicted runs of a task that then finished are left out"),
                (history.arrival > arrival + LATE, "a task submitted over a minute after its job arrives with the job"),
                (cpu.is_none() || memory.is_none(), "a task with no request has the usual size, `task`"),
            ]);
            let memory_mb = memory.map(|share| (share * machine.0 as f64).ceil() as i64);
            let vcores = cpu.map(|share| whole_vcores(share * machine.1 as f64, report));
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
