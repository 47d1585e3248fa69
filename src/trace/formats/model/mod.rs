//! Workload models: jobs drawn from distributions. `docs/reference/workload-models.md` defines the file.

mod arrivals;
mod file;
mod law;
#[cfg(test)]
mod tests;

use super::{Format, JobReader, Reading, Source};
use crate::input::Place;
use crate::model::draw::{DrawKey, Draws};
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::Millis;
use crate::model::units::MEGABYTE;
use crate::trace::job::{Am, Size, Style, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use arrivals::Clock;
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
const MOST_JOBS: f64 = 1e7;

fn recognises(start: &str) -> bool {
    start.split(['\n', '\r']).map(str::trim).any(|line| {
        line.starts_with("[[classes]]") || line.split_once('=').is_some_and(|(key, _)| key.trim() == "model")
    })
}

struct Generator {
    name: String,
    clock: Clock,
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
    let clock = Clock::new(model.arrivals.get_ref(), model.length.0, source.rate_factor, key("arrivals"));
    check_job_count(clock.expected_jobs()).map_err(|complaint| file.place(model.arrivals.span()).error(complaint))?;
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
    Ok(Box::new(Generator { name, clock, classes, queues, users, key, drawn: 0 }))
}

pub fn check_job_count(jobs: f64) -> Result<(), String> {
    match jobs <= MOST_JOBS {
        true => Ok(()),
        false => Err(format!(
            "this would make about {jobs:.0} jobs, and the most is {MOST_JOBS}; ask for fewer, or lower `load` or --rate"
        )),
    }
}

impl JobReader for Generator {
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        let Some(submit) = self.clock.next() else { return Ok(None) };
        // The n-th job is the same at any rate, and its work the same whoever owns it.
        let (mut draws, mut owners) = (self.key.item(2 * self.drawn), self.key.item(2 * self.drawn + 1));
        let (place, class) = draws.weighted(&self.classes);
        let name = format!("{}-{}", self.name, self.drawn);
        let mut job = TraceJob::new(place.clone(), name, submit, work(class, &mut draws));
        let user = self.users.last().map(|total| owners.fraction() * total);
        job.user = user.map(|point| format!("user-{}", 1 + self.users.partition_point(|&sum| sum < point)).into());
        let queue = (!self.queues.is_empty()).then(|| owners.weighted(&self.queues));
        job.queue = class.queue.as_ref().or(queue).cloned();
        (job.priority, job.style) = (class.priority, class.style());
        job.am = if class.unmanaged { Am::Unmanaged } else { job.am };
        self.drawn += 1;
        report.rows_read += 1;
        Ok(Some(job))
    }
}

fn work(class: &Class, draws: &mut Draws) -> Work {
    if class.stages.is_empty() {
        let laws = [&class.input, &class.shuffle, &class.output];
        let [input, shuffle, output] = laws.map(|law| law.as_ref().map_or(0, |law| law.draw(draws).ceil() as u64));
        return Work::Bytes { input, shuffle, output };
    }
    Work::Stages(
        class.stages.iter().enumerate().map(|(index, spec)| stage(spec, index, class.style(), draws)).collect(),
    )
}

fn stage(spec: &Stage, index: usize, style: Style, draws: &mut Draws) -> TraceStage {
    let name = spec.name.clone().unwrap_or_else(|| match style {
        Style::MapReduce => ["map", "reduce"][index].into(),
        _ => format!("stage-{index}"),
    });
    let tasks = spec.tasks.as_ref().map_or(1, |law| law.draw_whole(draws).max(1));
    let mean = spec.duration.draw_whole(draws);
    let duration = match spec.variation.as_ref().map_or(0, |variation| (variation.0 * mean as f64).round() as Millis) {
        0 => TaskDuration::Fixed(mean),
        sd => TaskDuration::Lognormal { mean, sd },
    };
    TraceStage {
        size: Size {
            memory_mb: spec.memory.as_ref().map(|law| (law.draw(draws) / MEGABYTE).ceil() as i64),
            vcores: spec.vcores.as_ref().map(|law| law.draw(draws).round() as i64),
            gpus: spec.gpus.as_ref().map_or(0, |law| law.draw(draws).round() as i64),
        },
        state_bytes: spec.state.as_ref().map_or(0, |law| law.draw_whole(draws)),
        after: index.checked_sub(1).filter(|_| style != Style::Service).into_iter().collect(),
        is_gang: spec.gang,
        ..TraceStage::new(&name, tasks, duration)
    }
}
