//! Writes jobs for SLS, and says what it cannot express.

use super::{AM_SIZE, TASK_SIZE};
use crate::model::error::Result;
use crate::model::job::{Durations, StageSpec, TaskDuration};
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::job::{Am, Size, Style, TraceJob};
use crate::trace::{Jobs, TaskModel};
use indexmap::IndexMap;
use serde_json::{Value, json};
use std::io::{self, Write};

/// Gives a sentence for each kind of thing that was changed or lost. Durations are drawn as in a run with this seed.
pub fn write(mut sink: impl Write, jobs: Jobs, model: &TaskModel, seed: u64) -> Result<Vec<String>> {
    let give_up = |error| crate::trace::formats::give_up_writing(&error).map(|()| Vec::new());
    let mut remarks: IndexMap<&str, u64> = IndexMap::new();
    for job in jobs {
        let job = job?;
        model.check(&job)?;
        let job = model.with_stages(job);
        let mut stages = model.stages(&job);
        if stages.iter().all(|stage| stage.tasks == 0) {
            *remarks.entry("SLS needs a container, so a job that has only an AM gets one").or_default() += 1;
            stages[0].tasks = 1;
        }
        stages.retain(|stage| stage.tasks > 0);
        let has_instant = match write_job(&mut sink, &job, &stages, seed) {
            Ok(has_instant) => has_instant,
            Err(error) => return give_up(error),
        };
        for loss in losses(&job, &stages, has_instant) {
            *remarks.entry(loss).or_default() += 1;
        }
    }
    if let Err(error) = sink.flush() {
        return give_up(error);
    }
    let sentence = |(loss, jobs)| format!("{loss} ({jobs} {})", if jobs == 1 { "job" } else { "jobs" });
    Ok(remarks.into_iter().map(sentence).collect())
}

/// How long a service lasts, if SLS's stream jobs can say so: they have one end for all their containers.
fn stream_length(job: &TraceJob, stages: &[StageSpec]) -> Option<Millis> {
    let is_stream = job.style == Style::Service && stages.iter().all(|stage| stage.duration == stages[0].duration);
    if let TaskDuration::Fixed(millis) = stages[0].duration { is_stream.then_some(millis.max(1)) } else { None }
}

fn losses(job: &TraceJob, stages: &[StageSpec], has_instant: bool) -> impl Iterator<Item = &'static str> {
    let any = |test: &dyn Fn(&StageSpec) -> bool| stages.iter().any(test);
    let maps = stages.iter().filter(|stage| stage.after.is_empty()).count();
    let waits_for_the_maps =
        |stage: &StageSpec| stage.after.len() == maps && stage.after.iter().all(|&at| stages[at].after.is_empty());
    let is_dag = any(&|stage| !stage.after.is_empty() && !waits_for_the_maps(stage));
    let has_gpus = any(&|stage| stage.size.0[2] > 0);
    let has_am_label = job.am_label.is_some() && job.am_label != job.label;
    let has_slow_start = job.mapreduce.iter().any(Option::is_some);
    let changes_kind = job.style != Style::MapReduce && stream_length(job, stages).is_none();
    let is_drawn = any(&|stage| !matches!(stage.duration, TaskDuration::Fixed(_) | TaskDuration::Listed(_)));
    let losses = [
        (
            is_dag,
            "SLS has no DAGs, so the stages that wait for nothing are maps, and all the others reduces after them",
        ),
        (any(&|stage| stage.is_gang), "SLS has no gangs, so their tasks start one by one"),
        (has_gpus, "SLS ignores `container.yarn.io/gpu` unless its resource-types.xml declares yarn.io/gpu"),
        (job.am == Am::Unmanaged, "SLS gives every job an AM, and these had none"),
        (job.priority.is_some(), "SLS has no priorities of applications, so they are left out"),
        (has_am_label, "SLS has one label for a job, so its AM's own is left out"),
        (has_slow_start, "SLS has no slow start, so a job's settings for reduces are left out"),
        (job.queue.is_none(), "SLS needs a queue, so jobs that name none are in `default`"),
        (changes_kind, "batch jobs, Spark jobs and services of uneven length are written as mapreduce"),
        (is_drawn, "SLS needs each task's duration, so they are drawn as in a run with this --seed"),
        (has_instant, "SLS refuses a task of no duration, so those last 1 ms"),
    ];
    losses.into_iter().filter_map(|(applies, loss)| applies.then_some(loss))
}

/// Tells whether any task had no duration. A job's tasks are written as they are drawn, since they may be millions.
fn write_job(sink: &mut impl Write, job: &TraceJob, stages: &[StageSpec], seed: u64) -> io::Result<bool> {
    let stream_length = stream_length(job, stages);
    let kind = if stream_length.is_some() { "stream" } else { "mapreduce" };
    let am = if let Am::Container(size) = job.am { size } else { Size::default() };
    let head = json!({
        // Hadoop: `AMDefinitionFactory#createFromSlsTrace` reads the first key, and earlier versions the second.
        "yarn.sls.am.type": kind,
        "am.type": kind,
        "job.id": job.name,
        "job.start.ms": job.submit,
        "job.queue.name": job.queue.as_deref().unwrap_or("default"),
        "job.end.ms": stream_length.map(|length| job.submit + length),
        "job.user": job.user,
        "job.label.expression": job.label,
        AM_SIZE[0]: am.memory_mb,
        AM_SIZE[1]: am.vcores,
        AM_SIZE[2]: (am.gpus > 0).then_some(am.gpus),
    });
    writeln!(sink, "{{")?;
    for (key, value) in head.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        writeln!(sink, "  \"{key}\": {value},")?;
    }
    write!(sink, "  \"job.tasks\": [")?;
    let (mut has_instant, mut separator) = (false, "");
    for stage in stages {
        let durations = Durations::named(seed, &job.name, stage);
        let count = if matches!(stage.duration, TaskDuration::Fixed(_)) { stage.tasks } else { 1 };
        for millis in (0..stage.tasks / count).map(|task| durations.of(task)) {
            has_instant |= millis == 0;
            write!(sink, "{separator}\n    {}", containers(stage, count, millis.clamp(1, LONGEST_RUN)))?;
            separator = ",";
        }
    }
    writeln!(sink, "\n  ]\n}}").map(|()| has_instant)
}

fn containers(stage: &StageSpec, count: u64, millis: Millis) -> Value {
    // Not `container.duration.ms`, which SLS reads as an `int`. Hadoop: `TaskContainerDefinition.Builder#withDuration`.
    let mut entry = json!({
        "count": count,
        "container.type": if stage.after.is_empty() { "map" } else { "reduce" },
        "container.start.ms": 0,
        "container.end.ms": millis,
    });
    for (index, key) in TASK_SIZE.into_iter().enumerate().filter(|&(index, _)| index < 2 || stage.size.0[index] > 0) {
        entry[key] = stage.size.0[index].into();
    }
    entry
}
