//! Job traces for Hadoop's Scheduler Load Simulator: an object for each job, with a list of its containers.

mod writer;

pub use writer::write;

use super::{Format, JobReader, Reading, Source};
use crate::input::quote;
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::limits::{MAX_REMEMBERED_TASKS, MAX_TASKS};
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::job::{Am, Size, Style, TraceJob, TraceStage, Work};
use crate::trace::json::{self, Fault, Objects, Value};
use crate::trace::report::Report;
use indexmap::IndexMap;
use std::path::PathBuf;

pub const FORMAT: Format = Format {
    name: "sls",
    layout: "an SLS job is a JSON object with `job.start.ms` and a list `job.tasks`",
    recognises: |start| json::has_key(start, &["job.tasks", "job.start.ms", "num.nodes"]),
    open,
    reading: Reading::Streamed,
};

const AM_SIZE: [&str; 3] = ["am.memory-mb", "am.vcores", "am.yarn.io/gpu"];
const TASK_SIZE: [&str; 3] = ["container.memory-mb", "container.vcores", "container.yarn.io/gpu"];
/// The keys under which earlier versions of `SLSRunner` read an AM's and a task's megabytes.
const OLD_AM_MEMORY: &str = "am.memory";
const OLD_TASK_MEMORY: &str = "container.memory";
const JOB_KEYS: [&str; 11] = [
    OLD_AM_MEMORY,
    "job.label.expression",
    "am.type",
    "yarn.sls.am.type",
    "job.start.ms",
    "job.end.ms",
    "job.queue.name",
    "job.id",
    "job.user",
    "job.count",
    "job.tasks",
];
const TASK_KEYS: [&str; 10] = [
    OLD_TASK_MEMORY,
    "count",
    "container.start.ms",
    "container.end.ms",
    "container.duration.ms",
    "duration.ms",
    "container.priority",
    "container.type",
    "container.execution.type",
    "container.allocation.id",
];
const MAX_COPIES: i64 = 1_000_000;
/// A trace with no more copies than this is spared the reading that [`check_copies`] takes.
const FEW_COPIES: i64 = 100_000;
/// Ignored keys are named in the report until it has this many assumptions.
const MAX_NAMED_KEYS: usize = 30;

fn open(source: &Source, _: &mut Report) -> Result<JobReader> {
    let (mut objects, mut jobs_read) = (Objects::open(&source.paths, &[])?, 0);
    let (mut unchecked, mut copies_asked) = (Some(source.paths.clone()), 0);
    // What is still to come of a job with a `job.count`.
    let mut copies: Box<dyn Iterator<Item = TraceJob>> = Box::new(std::iter::empty());
    Ok(Box::new(move |report| {
        loop {
            if let Some(copy) = copies.next() {
                return Ok(Some(copy));
            }
            let read = |object: Value, report: &mut Report| {
                if object.get("num.nodes").is_given() && !object.get("job.tasks").is_given() {
                    report.skip("the size of SLS's cluster, for which a scenario has [[nodes]]", 1, object.place());
                    return Ok(None);
                }
                jobs_read += 1;
                counted_job(object, jobs_read - 1, report).map(Some)
            };
            let Some((job, count)) = objects.next(report, read)? else { return Ok(None) };
            if count <= 1 {
                return Ok(Some(job));
            } else if report.admits(&job, 1)? {
                copies_asked += count;
                if let Some(paths) = unchecked.take_if(|_| copies_asked > FEW_COPIES) {
                    check_copies(&paths)?;
                }
                let copy = move |number| TraceJob { name: format!("{}-{number}", job.name), ..job.clone() };
                copies = Box::new((1..=count).map(copy));
            }
        }
    }))
}

/// Counts the copies' tasks ahead, since making a billion copies only to refuse them would take hours.
fn check_copies(paths: &[PathBuf]) -> Result<()> {
    let (mut objects, mut all_tasks) = (Objects::open(paths, &[])?, 0_u64);
    // A bad job is left to the reading proper.
    let mut unreported = Report { skips_bad_rows: true, ..Report::default() };
    let read = |object: Value, report: &mut Report| counted_job(object, 0, report).map(Some);
    while let Some((job, count)) = objects.next(&mut unreported, read)? {
        let Work::Stages(stages) = &job.work else { continue };
        if count > 1 && unreported.admits(&job, 1)? {
            let tasks: u64 = stages.iter().map(|stage| stage.tasks).sum();
            all_tasks = all_tasks.saturating_add(tasks.max(1).saturating_mul(count.unsigned_abs()));
        }
        if all_tasks > MAX_TASKS {
            let complaint = format!("the copies that `job.count` asks for may have at most {MAX_TASKS} tasks in all");
            return Err(job.place.error(complaint));
        }
    }
    Ok(())
}

/// A job and its `job.count`, where 0 means 1. Hadoop: `AMDefinitionSLS.Builder#withJobCount`.
fn counted_job(object: Value, number: u64, report: &mut Report) -> Result<(TraceJob, i64), Fault> {
    let count = object.get("job.count").whole(0..=MAX_COPIES)?.unwrap_or(1);
    Ok((job(object, number, report)?, count))
}

/// What the containers of one stage have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ContainerKind {
    is_reduce: bool,
    size: [Option<i64>; 3],
    priority: Option<i32>,
}

/// Each duration, and how many containers in a row have it.
type Runs = Vec<(Millis, u64)>;

/// Hadoop: `AMDefinitionFactory#createFromSlsTrace`.
fn job(object: Value, number: u64, report: &mut Report) -> Result<TraceJob, Fault> {
    note_ignored(object, &[&JOB_KEYS, &AM_SIZE], report);
    object.get("job.start.ms").whole(0..=i64::MAX)?;
    let submit = object.get("job.start.ms").date()?.unwrap_or_else(|| {
        report.assume("a job with no `job.start.ms` comes at time 0, as in SLS");
        0
    });
    if submit > LONGEST_RUN {
        report.count_from_first_date();
    }
    let kind = object.get("yarn.sls.am.type").or(object.get("am.type")).text()?.unwrap_or("mapreduce").to_lowercase();
    let mut groups = containers(object.get("job.tasks"), kind == "mapreduce", report)?;
    groups.sort_by_key(|group, _| group.is_reduce);
    let maps = groups.keys().filter(|group| !group.is_reduce).count();

    let mut lifetime = None;
    let style = match kind.as_str() {
        "mapreduce" if maps <= 1 && groups.len() <= maps + 1 => Style::MapReduce,
        "mapreduce" => {
            report.assume("a MapReduce job whose maps or reduces differ in size runs as batch, a stage for each size");
            Style::Batch
        }
        "stream" => {
            // Hadoop: `StreamAMSimulator#init`.
            let end = object.get("job.end.ms");
            let length = end.date()?.and_then(|end| end.checked_sub(submit)).filter(|&length| length > 0);
            lifetime = Some(length.ok_or_else(|| end.expected("the end of the stream job, after `job.start.ms`"))?);
            report.assume("a stream job is a service that holds its containers from `job.start.ms` to `job.end.ms`");
            Style::Service
        }
        "dag" => Style::Batch,
        _ => {
            report.assume("a job whose `am.type` is not mapreduce, stream or dag runs as batch");
            Style::Batch
        }
    };
    let mut stages = Vec::new();
    for (index, (group, runs)) in groups.into_iter().enumerate() {
        let (base, nth) = match kind.as_str() {
            _ if group.is_reduce => ("reduce", index - maps),
            "mapreduce" => ("map", index),
            _ => ("tasks", index),
        };
        let name = if nth == 0 { base.into() } else { format!("{base}-{}", nth + 1) };
        let too_many = || format!("has over {MAX_REMEMBERED_TASKS} containers of one kind with differing durations");
        let stage = stage(&name, &runs, lifetime).ok_or_else(|| object.get("job.tasks").fault(too_many()))?;
        let after = if group.is_reduce { (0..maps).collect() } else { Vec::new() };
        stages.push(TraceStage { size: size(group.size), priority: group.priority, after, ..stage });
    }
    let name = object.get("job.id").text()?.map_or_else(|| format!("job_{number}"), String::from);
    Ok(TraceJob {
        user: object.get("job.user").text()?.map(Into::into),
        queue: object.get("job.queue.name").text()?.map(Into::into),
        style,
        am: Am::Container(size(amounts(object, AM_SIZE, OLD_AM_MEMORY)?)),
        label: object.get("job.label.expression").text()?.map(Into::into),
        ..TraceJob::new(object.place(), name, submit, Work::Stages(stages))
    })
}

/// Hadoop: `AMDefinitionSLS#getTaskContainers`.
fn containers(list: Value, is_mapreduce: bool, report: &mut Report) -> Result<IndexMap<ContainerKind, Runs>, Fault> {
    let mut groups: IndexMap<ContainerKind, Runs> = IndexMap::new();
    for task in list.objects()? {
        note_ignored(task, &[&TASK_KEYS, &TASK_SIZE], report);
        let kind = task.get("container.type").text()?.unwrap_or("map").to_lowercase();
        if is_mapreduce && kind != "map" && kind != "reduce" {
            report.assume("a MapReduce job's container that is neither map nor reduce is a map; SLS would drop it");
        }
        if task.get("container.execution.type").text()?.is_some_and(|kind| !kind.eq_ignore_ascii_case("guaranteed")) {
            report.assume("an opportunistic container runs as a guaranteed one");
        }
        let priority = task.get("container.priority").whole(0..=i32::MAX.into())?;
        let group = ContainerKind {
            is_reduce: is_mapreduce && kind == "reduce",
            size: amounts(task, TASK_SIZE, OLD_TASK_MEMORY)?,
            // SLS's MapReduce AM has priorities of its own. Hadoop: `MRAMSimulator#init`.
            priority: priority.filter(|_| !is_mapreduce).map(|priority| priority as i32),
        };
        if group.size[0].is_none() {
            report.assume("a container with no `container.memory-mb` has the workload's usual size");
        }
        let count = task.get("count").whole(0..=MAX_TASKS as i64)?.unwrap_or(1).max(1);
        groups.entry(group).or_default().push((duration(task)?, count as u64));
    }
    if groups.is_empty() { Err(list.fault("is missing or empty; a job needs a container")) } else { Ok(groups) }
}

/// Writers differ on the clock of a container's times, so only their difference is used.
/// Hadoop: `TaskContainerDefinition.Builder#validateAndGetDuration`.
fn duration(task: Value) -> Result<Millis, Fault> {
    let stated = task.get("container.duration.ms").or(task.get("duration.ms"));
    if let Some(millis) = stated.known(LONGEST_RUN)? {
        return Ok(millis);
    }
    let end = task.get("container.end.ms");
    match (task.get("container.start.ms").date()?, end.date()?) {
        (Some(from), Some(to)) => (to.checked_sub(from).filter(|&millis| millis <= LONGEST_RUN))
            .ok_or_else(|| end.expected(format_args!("a time within ten years after `container.start.ms`, {from}"))),
        _ => Err(stated.fault("is missing; give it, or both `container.start.ms` and `container.end.ms`")),
    }
}

/// `None` if the stage has too many durations to list. `lifetime` replaces them all.
fn stage(name: &str, runs: &Runs, lifetime: Option<Millis>) -> Option<TraceStage> {
    let tasks = runs.iter().map(|&(_, count)| count).sum();
    if let Some(millis) = lifetime.or(Some(runs[0].0).filter(|&first| runs.iter().all(|run| run.0 == first))) {
        return Some(TraceStage::new(name, tasks, TaskDuration::Fixed(millis)));
    }
    let all = runs.iter().flat_map(|&(millis, count)| std::iter::repeat_n(millis, count as usize));
    (tasks <= MAX_REMEMBERED_TASKS).then(|| TraceStage::listed(name, all.collect()))
}

fn amounts(object: Value, keys: [&str; 3], old_memory_key: &str) -> Result<[Option<i64>; 3], Fault> {
    let [memory_mb, vcores, gpus] = keys.map(|key| object.get(key).whole(0..=1 << 30));
    Ok([memory_mb?.or(object.get(old_memory_key).whole(0..=1 << 30)?), vcores?, gpus?])
}

fn size([memory_mb, vcores, gpus]: [Option<i64>; 3]) -> Size {
    Size { memory_mb, vcores, gpus: gpus.unwrap_or(0) }
}

/// Reports the keys that are not read, such as hosts, request delays and misspellings.
fn note_ignored(object: Value, known: &[&[&str]], report: &mut Report) {
    for key in object.keys().filter(|key| !known.iter().copied().flatten().any(|own| own.eq_ignore_ascii_case(key))) {
        let sentence = format!("the key {} is ignored", quote(key));
        let is_named = report.assumptions.len() < MAX_NAMED_KEYS || report.assumptions.contains_key(&sentence);
        report.assume(if is_named { &sentence } else { "further keys are ignored" });
    }
}

#[cfg(test)]
mod tests;
