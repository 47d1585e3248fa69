//! Workload models: jobs drawn from distributions. `docs/reference/workload-models.md` defines the file.

mod arrivals;
mod distribution;
mod file;
#[cfg(test)]
mod tests;

use super::{Format, JobReader, Reading, Source};
use crate::input::{LINE_ENDS, Place};
use crate::model::draw::{DrawKey, Draws};
use crate::model::error::Result;
use crate::model::units::MEGABYTE;
use crate::trace::job::{Am, Size, Style, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use crate::trace::tasks::varying_duration;
use arrivals::SubmitTimes;
use distribution::Distribution;
use file::{Class, File, Stage, Users};
use toml::Spanned;

pub const FORMAT: Format = Format {
    name: "model",
    layout: "a model needs a `length` and a `per_hour` at which some job arrives",
    recognises,
    open,
    reading: Reading::Generated,
};

/// Every job is drawn several times before a run starts.
const MAX_JOBS: f64 = 1e7;

fn recognises(start: &str) -> bool {
    start.split(LINE_ENDS).map(str::trim).any(|line| {
        line.starts_with("[[classes]]") || line.split_once('=').is_some_and(|(key, _)| key.trim() == "model")
    })
}

fn open(source: &Source, _: &mut Report) -> Result<JobReader> {
    let file = File::read(source.only_path()?)?;
    let model = file.model()?;
    let name = model.name.unwrap_or_else(|| "job".into());
    let [of_arrivals, of_jobs] = ["arrivals", "jobs"].map(|what| DrawKey::new(source.seed, &["model", what, &name]));
    let submit_times = SubmitTimes::new(model.arrivals.get_ref(), model.length.0, source.rate_factor, of_arrivals);
    check_job_count(submit_times.expected_jobs(), &file.place(model.arrivals.span()))?;
    let weighted = |class: Spanned<Class>| {
        let weight = class.get_ref().weight();
        ((file.place(class.span()), class.into_inner()), weight)
    };
    let classes: Vec<_> = model.classes.into_inner().into_iter().map(weighted).collect();
    let queues = model.queues.into_iter().flat_map(Spanned::into_inner);
    let queues: Vec<_> = queues.map(|(name, weight)| (name, weight.0)).collect();
    let users = model.users.map(|users| cumulative_weights(users.into_inner())).unwrap_or_default();
    let mut arrivals = (0..).zip(submit_times);
    Ok(Box::new(move |report| {
        let Some((number, submit)) = arrivals.next() else { return Ok(None) };
        report.rows_read += 1;
        // The n-th job is the same at any rate, and its work the same whoever owns it.
        let (mut draws, mut owners) = (of_jobs.item(2 * number), of_jobs.item(2 * number + 1));
        let (place, class) = draws.weighted(&classes);
        let mut job = TraceJob::new(place.clone(), format!("{name}-{number}"), submit, work(class, &mut draws));
        let user = users.last().map(|total| owners.fraction() * total);
        job.user = user.map(|point| format!("user-{}", 1 + users.partition_point(|&sum| sum < point)).into());
        let queue = (!queues.is_empty()).then(|| owners.weighted(&queues));
        job.queue = class.queue.as_ref().or(queue).cloned();
        job.am = if class.unmanaged { Am::Unmanaged } else { job.am };
        Ok(Some(TraceJob { priority: class.priority, style: class.style(), ..job }))
    }))
}

/// The sum of the weights of each user and those before.
fn cumulative_weights(users: Users) -> Vec<f64> {
    let (skew, mut sum) = (users.skew.map_or(0.0, |skew| skew.0), 0.0);
    let add = |rank: u32| {
        sum += libm::pow(rank.into(), -skew);
        sum
    };
    (1..=users.count).map(add).collect()
}

pub fn check_job_count(jobs: f64, place: &Place) -> Result<()> {
    if jobs <= MAX_JOBS {
        return Ok(());
    }
    let advice = "ask for fewer, or lower `load` or --rate";
    Err(place.error(format!("this would make about {jobs:.0} jobs, and the most is {MAX_JOBS}; {advice}")))
}

fn work(class: &Class, draws: &mut Draws) -> Work {
    if class.stages.is_empty() {
        let mut draw = |bytes: &Option<Distribution<_>>| bytes.as_ref().map_or(0, |it| it.draw(draws).ceil() as u64);
        return Work::Bytes { input: draw(&class.input), shuffle: draw(&class.shuffle), output: draw(&class.output) };
    }
    let stages = class.stages.iter().enumerate().map(|(index, spec)| stage(spec, index, class.style(), draws));
    Work::Stages(stages.collect())
}

fn stage(spec: &Stage, index: usize, style: Style, draws: &mut Draws) -> TraceStage {
    let name = spec.name.clone().unwrap_or_else(|| style.stage_name(index));
    let tasks = spec.tasks.as_ref().map_or(1, |distribution| distribution.draw_whole(draws).max(1));
    let mean = spec.duration.draw_whole(draws);
    let duration = varying_duration(mean as f64, spec.variation.as_ref().map_or(0.0, |variation| variation.0));
    TraceStage {
        size: Size {
            memory_mb: spec.memory.as_ref().map(|distribution| (distribution.draw(draws) / MEGABYTE).ceil() as i64),
            vcores: spec.vcores.as_ref().map(|distribution| distribution.draw(draws).round() as i64),
            gpus: spec.gpus.as_ref().map_or(0, |distribution| distribution.draw(draws).round() as i64),
        },
        state_bytes: spec.state.as_ref().map_or(0, |distribution| distribution.draw_whole(draws)),
        after: index.checked_sub(1).filter(|_| style != Style::Service).into_iter().collect(),
        is_gang: spec.gang,
        ..TraceStage::new(&name, tasks, duration)
    }
}
