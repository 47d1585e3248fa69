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
use file::{Class, File, Stage};
use std::sync::Arc;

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

struct Generator {
    name: String,
    submit_times: SubmitTimes,
    classes: Vec<((Place, Class), f64)>,
    queues: Vec<(Arc<str>, f64)>,
    /// The sum of the weights of each user and those before.
    users: Vec<f64>,
    key: DrawKey,
    drawn: u64,
}

fn open(source: &Source) -> Result<Box<dyn JobReader>> {
    let file = File::read(source.only_path()?)?;
    let model = file.model()?;
    let name = model.name.unwrap_or_else(|| "job".into());
    let key = |purpose| DrawKey::new(source.seed, &["model", purpose, &name]);
    let submit_times = SubmitTimes::new(model.arrivals.get_ref(), model.length.0, source.rate_factor, key("arrivals"));
    check_job_count(submit_times.expected_jobs())
        .map_err(|complaint| file.place(model.arrivals.span()).error(complaint))?;
    let classes = model.classes.into_inner().into_iter().map(|class| {
        let weight = class.get_ref().weight();
        ((file.place(class.span()), class.into_inner()), weight)
    });
    let queues = model.queues.into_iter().flat_map(toml::Spanned::into_inner).map(|(name, weight)| (name, weight.0));
    let users = model.users.map(toml::Spanned::into_inner);
    let (count, skew) = users.map_or((0, 0.0), |users| (users.count, users.skew.map_or(0.0, |skew| skew.0)));
    let users = (1..=count).scan(0.0, |sum, rank| {
        *sum += libm::pow(rank.into(), -skew);
        Some(*sum)
    });
    let (classes, queues, users, key) = (classes.collect(), queues.collect(), users.collect(), key("jobs"));
    Ok(Box::new(Generator { name, submit_times, classes, queues, users, key, drawn: 0 }))
}

pub fn check_job_count(jobs: f64) -> Result<(), String> {
    if jobs <= MAX_JOBS {
        return Ok(());
    }
    let advice = "ask for fewer, or lower `load` or --rate";
    Err(format!("this would make about {jobs:.0} jobs, and the most is {MAX_JOBS}; {advice}"))
}

impl JobReader for Generator {
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        let Some(submit) = self.submit_times.next() else { return Ok(None) };
        // The n-th job is the same at any rate, and its work the same whoever owns it.
        let (mut draws, mut owners) = (self.key.item(2 * self.drawn), self.key.item(2 * self.drawn + 1));
        let (place, class) = draws.weighted(&self.classes);
        let name = format!("{}-{}", self.name, self.drawn);
        let mut job = TraceJob::new(place.clone(), name, submit, work(class, &mut draws));
        let user = self.users.last().map(|total| owners.fraction() * total);
        job.user = user.map(|point| format!("user-{}", 1 + self.users.partition_point(|&sum| sum < point)).into());
        let queue = (!self.queues.is_empty()).then(|| owners.weighted(&self.queues));
        job.queue = class.queue.as_ref().or(queue).cloned();
        job.priority = class.priority;
        job.style = class.style();
        job.am = if class.unmanaged { Am::Unmanaged } else { job.am };
        self.drawn += 1;
        report.rows_read += 1;
        Ok(Some(job))
    }
}

fn work(class: &Class, draws: &mut Draws) -> Work {
    if class.stages.is_empty() {
        let distributions = [&class.input, &class.shuffle, &class.output];
        let [input, shuffle, output] = distributions
            .map(|distribution| distribution.as_ref().map_or(0, |distribution| distribution.draw(draws).ceil() as u64));
        return Work::Bytes { input, shuffle, output };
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
