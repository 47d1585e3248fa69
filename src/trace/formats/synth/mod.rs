//! The SYNTH settings of Hadoop's Scheduler Load Simulator, which describe a generator of jobs.

use super::model::check_job_count;
use super::{Format, JobReader, Reading, Source};
use crate::model::draw::{DrawKey, Draws};
use crate::model::error::{Error, Result};
use crate::model::job::TaskDuration;
use crate::model::limits::MAX_REMEMBERED_TASKS;
use crate::model::time::{LONGEST_RUN, Millis, SECOND};
use crate::trace::job::{Size, Style, TraceJob, TraceStage, Work};
use crate::trace::json::{self, Objects};
use crate::trace::report::Report;
use settings::{Class, Settings, Tasks};

mod settings;
#[cfg(test)]
mod tests;

pub const FORMAT: Format = Format {
    name: "sls-synth",
    layout: "SYNTH settings are one JSON object with `num_jobs` and `workloads`",
    recognises: |start| json::has_key(start, &["num_jobs", "job_classes"]),
    open,
    reading: Reading::Generated,
};

/// SLS raises smaller containers to this. Hadoop: `SynthJob#MIN_MEMORY`.
const MIN_MEMORY_MB: u64 = 1024;

fn open(source: &Source, report: &mut Report) -> Result<JobReader> {
    let path = source.only_path()?;
    let mut objects = Objects::open(&source.paths, &[])?;
    // The report counts the jobs that are drawn, and not the object of settings.
    let mut read = || objects.next(&mut Report::default(), |object, _| Ok(Some(Settings::read(object))));
    let (Some(settings), None) = (read()?, read()?) else {
        return Err(Error::Input(format!("{}: {}", path.display(), FORMAT.layout)));
    };
    let settings = settings.map_err(|fault| fault.place.error(fault.complaint))?;
    let jobs = (settings.jobs as f64 * source.rate_factor).round();
    check_job_count(jobs, &settings.place)?;
    for assumption in &settings.assumptions {
        report.assume(assumption);
    }

    let key = |purpose| DrawKey::new(source.seed, &["synth", purpose, &settings.seed.to_string()]);
    let (mut draws, key) = (key("arrivals").item(0), key("jobs"));
    let weights: Vec<(u32, f64)> = (0..).zip(settings.workloads.iter().map(|&(_, weight)| weight)).collect();
    // Hadoop: `SynthTraceJobProducer#createStory` and `SynthTraceJobProducer.Workload#generateSubmissionTime`.
    let arrival = |_| {
        let workload = *draws.weighted(&weights);
        let seconds = draws.weighted(&settings.workloads[workload as usize].0.times);
        (seconds.start + draws.below(seconds.len().max(1) as u64) as u32, workload)
    };
    let mut arrivals: Vec<(u32, u32)> = (0..jobs as u64).map(arrival).collect();
    arrivals.sort_by_key(|&(second, _)| second);
    let mut arrivals = arrivals.into_iter().enumerate();
    Ok(Box::new(move |report| {
        for (index, (second, workload)) in arrivals.by_ref() {
            report.rows_read += 1;
            let (workload, mut draws) = (&settings.workloads[workload as usize].0, key.item(index as u64));
            let class = draws.weighted(&workload.classes);
            let stages = stages(class, &mut draws).map_err(|complaint| class.place.error(complaint))?;
            if stages.is_empty() {
                report.skip("drawn with no tasks", 1, &class.place);
                continue;
            }
            let (name, submit) = (format!("{}_{index}", class.name), Millis::from(second) * SECOND);
            // Reduces with no maps before them are plain tasks.
            let has_maps = class.style != Style::MapReduce || &*stages[0].name == "map";
            return Ok(Some(TraceJob {
                user: class.user.clone(),
                queue: workload.queue.clone(),
                style: if has_maps { class.style } else { Style::Batch },
                ..TraceJob::new(class.place.clone(), name, submit, Work::Stages(stages))
            }));
        }
        Ok(None)
    }))
}

/// A size is drawn for each kind of task, and a time for each task. Hadoop: `SynthJob#SynthJob`.
fn stages(class: &Class, draws: &mut Draws) -> Result<Vec<TraceStage>, String> {
    let lasts = class.duration.as_ref().map(|seconds| seconds.draw(draws).saturating_mul(SECOND));
    let mut stages = Vec::new();
    for Tasks { name, count, time, memory, vcores, priority } in &class.tasks {
        let count = count.draw(draws);
        if count > MAX_REMEMBERED_TASKS {
            return Err(format!("a job drew {count} tasks, and may have {MAX_REMEMBERED_TASKS}"));
        } else if count == 0 {
            continue;
        }
        let stage = match lasts {
            Some(lasts) => TraceStage::new(name, count, TaskDuration::Fixed(lasts)),
            None => TraceStage {
                after: (0..stages.len()).collect(),
                ..TraceStage::listed(name, (0..count).map(|_| time.draw(draws).min(LONGEST_RUN + 1)).collect())
            },
        };
        let [memory_mb, vcores] = [memory.draw(draws).max(MIN_MEMORY_MB), vcores.draw(draws).max(1)]
            .map(|amount| Some(amount.try_into().unwrap_or(i64::MAX)));
        stages.push(TraceStage { size: Size { memory_mb, vcores, gpus: 0 }, priority: *priority, ..stage });
    }
    Ok(stages)
}
