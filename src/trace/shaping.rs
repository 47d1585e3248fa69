//! Which of a trace's jobs are replayed, and when.

use super::{Jobs, Trace, TraceJob, remainder};
use crate::model::draw::DrawKey;
use crate::model::error::Result;
use crate::model::time::Millis;
use std::sync::Arc;

/// How a trace is cut, sampled, repeated and stretched, in the order of the fields.
#[derive(Clone, Copy, Debug)]
pub struct Shaping {
    /// The window, on the trace's clock, and perhaps before its start. A job at `to` is left out.
    pub from: i64,
    pub to: Option<i64>,
    /// The chance that a job is kept, drawn from the seed and its name.
    pub sample: f64,
    pub seed: u64,
    pub repeat: u32,
    pub max_jobs: u64,
    /// Multiplies the time from `from` to each job.
    pub stretch: f64,
    /// When the window opens in the run.
    pub start: Millis,
}

impl Shaping {
    /// From one repetition to the next: the window, or up to the last job and one mean gap more.
    pub fn period(&self, trace: &Trace) -> Millis {
        let gap = (trace.last_submit - trace.first_submit) / (trace.job_count - 1).max(1);
        (self.to.unwrap_or((trace.last_submit + gap) as i64) - self.from).max(0) as Millis
    }

    /// In order of time. A repeated job has `#2`, `#3` and so on after its name.
    pub fn apply(self, trace: &Arc<Trace>) -> Jobs {
        let (trace, period) = (Arc::clone(trace), self.period(trace));
        let mut round = 0;
        let mut jobs = self.window(&trace, round);
        let repeated = std::iter::from_fn(move || {
            let mut next = jobs.next();
            if next.is_none() && round + 1 < self.repeat {
                round += 1;
                jobs = self.window(&trace, round);
                next = jobs.next();
            }
            Some(next?.map(|job| {
                let offset = self.from.abs_diff(job.submit as i64).saturating_add(period.saturating_mul(round.into()));
                let name = if round == 0 { job.name } else { format!("{}#{}", job.name, round + 1) };
                let submit = self.start.saturating_add((offset as f64 * self.stretch).round() as Millis);
                TraceJob { name, submit, ..job }
            }))
        });
        Box::new(repeated.fuse().take(usize::try_from(self.max_jobs).unwrap_or(usize::MAX)))
    }

    /// The first round also has what is left of the jobs that were under way at `from`. In later rounds, the jobs
    /// of the round before take their place.
    fn window(self, trace: &Trace, round: u32) -> Jobs {
        let is_before = |job: &TraceJob, time: i64| (job.submit as i64) < time;
        let is_open =
            move |job: &Result<TraceJob>| job.as_ref().map_or(true, |job| self.to.is_none_or(|to| is_before(job, to)));
        let is_drawn = move |name: &str| DrawKey::new(self.seed, &["sample", name]).item(0).fraction() < self.sample;
        let kept = move |job: TraceJob| {
            let is_early = is_before(&job, self.from);
            if (is_early && round > 0) || (self.sample < 1.0 && !is_drawn(&job.name)) {
                return None;
            }
            if is_early { remainder::at(job, self.from as Millis) } else { Some(job) }
        };
        Box::new(trace.jobs().take_while(is_open).filter_map(move |job| job.map(kept).transpose()))
    }
}
