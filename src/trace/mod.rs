//! Workload traces and models: reading them as jobs in order of time.

pub mod aliases;
pub mod copies;
pub mod formats;
pub mod history;
pub mod job;
pub mod json;
pub mod profile;
mod remainder;
pub mod report;
mod shaping;
mod shards;
mod spellings;
mod spill;
mod tasks;
mod totals;
pub mod usage;

pub use formats::{Format, Reading, Source};
pub use job::TraceJob;
pub use shaping::Shaping;
pub use shards::{all_shards, shards};
pub use tasks::TaskModel;
pub use totals::Totals;

use crate::file_cache;
use crate::input;
use crate::model::error::{Error, Result};
use crate::model::time::{LONGEST_RUN, Millis};
use copies::CopiedJobs;
use formats::JobReader;
use report::Report;
use spellings::Spellings;
use spill::{Sorter, Spool};
use std::sync::Arc;

/// The year 10000, so that differences of dates cannot overflow.
const MAX_DATE: i64 = 253_402_300_800_000;

pub type Jobs = Box<dyn Iterator<Item = Result<TraceJob>>>;

/// Files whose every row has been checked.
#[derive(Debug)]
pub struct Trace {
    pub source: Source,
    pub format: &'static Format,
    pub report: Report,
    pub job_count: u64,
    pub first_submit: Millis,
    pub last_submit: Millis,
    /// The Unix time, in milliseconds, at which its jobs' times start, if it records dates.
    pub start_date: Option<i64>,
    /// The time on the trace's own clock that counts as 0.
    origin: Millis,
    /// The jobs in order of time, if the files cannot be streamed in that order.
    held: Option<Arc<Spool<TraceJob>>>,
}

/// One pass through the files. A job that could not run counts as a bad row.
struct Pass {
    reader: JobReader,
    report: Report,
}

impl Pass {
    fn new(format: &Format, source: &Source) -> Result<Pass> {
        let mut report = Report { skips_bad_rows: source.skip_bad_rows, ..Report::default() };
        Ok(Pass { reader: (format.open)(source, &mut report)?, report })
    }

    fn next(&mut self) -> Result<Option<TraceJob>> {
        while let Some(job) = (self.reader)(&mut self.report)? {
            crate::interrupt::check()?;
            if self.report.admits(&job, 1)? {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }

    /// Frees the reader's buffers.
    fn into_report(self) -> Report {
        self.report
    }
}

impl Trace {
    /// Reads everything, so that a broken row stops a run before it starts. Without a format, the content decides.
    pub fn scan(mut source: Source, format: Option<&'static Format>) -> Result<Trace> {
        let copies = copies::remove_copied_files(&mut source.paths)?;
        let format = format.map_or_else(|| formats::recognise(&source.paths), Ok)?;
        let mut pass = Pass::new(format, &source)?;
        pass.report.remarks.splice(..0, copies);
        let (mut job_count, mut earliest, mut latest, mut first_unsorted) = (0, Millis::MAX, 0, None);
        let mut held = (format.reading == Reading::Whole).then(|| Spool::new(source.budget_bytes));
        let (mut users, mut queues) = (Spellings::default(), Spellings::default());
        while let Some(job) = pass.next()? {
            users.note("user", job.user.as_ref(), &job.place, &mut pass.report);
            queues.note("queue", job.queue.as_ref(), &job.place, &mut pass.report);
            if job.submit < latest {
                first_unsorted.get_or_insert_with(|| job.place.clone());
            }
            job_count += 1;
            earliest = earliest.min(job.submit);
            latest = latest.max(job.submit);
            if let Some(held) = &mut held {
                held.push(job)?;
            }
        }
        let (mut report, name) = (pass.into_report(), source.paths[0].display());
        if job_count == 0 && source.paths.len() == 1 && input::is_blank(&source.paths[0])? {
            return Err(Error::Input(format!("{name}: found no jobs, since the file is empty")));
        } else if job_count == 0 {
            let findings: String = report.sentences().iter().map(|sentence| format!("; {sentence}")).collect();
            let Format { name: format, layout, .. } = format;
            return Err(Error::Input(format!("{name}: found no jobs, reading it as {format}{findings}; {layout}")));
        }
        let origin = if report.starts_at_first_job { earliest } else { 0 };
        if latest - origin > LONGEST_RUN {
            return Err(Error::Input(format!("{name}: its submit times span over ten years; check their unit")));
        }
        if let Some(place) = first_unsorted {
            let unsorted: Jobs = if let Some(held) = held {
                held.into_records()
            } else {
                report.remarks.push(format!("{place} is out of order, so the jobs are sorted by time"));
                let mut again = Pass::new(format, &source)?;
                Box::new(std::iter::from_fn(move || again.next().transpose()))
            };
            let sorted = sort(unsorted, &source, &mut report)?;
            job_count = sorted.count();
            held = Some(sorted);
        }
        let start_date = report.epoch.map(|epoch| epoch.saturating_add_unsigned(origin).min(MAX_DATE));
        let (first_submit, last_submit) = (earliest - origin, latest - origin);
        let held = held.map(Arc::new);
        Ok(Trace { source, format, report, job_count, first_submit, last_submit, start_date, origin, held })
    }

    /// Like [`Trace::scan`], but under a file cache a recorded trace is parsed only once, and its jobs stay in memory.
    pub fn scan_or_recall(source: Source, format: Option<&'static Format>) -> Result<Arc<Trace>> {
        let scan = || Trace::scan(source.clone(), format);
        // `None` stands for a model, whose jobs depend on the seed.
        let in_memory = || -> Result<Option<Arc<Trace>>> {
            let trace = scan()?;
            if trace.format.reading == Reading::Generated {
                return Ok(None);
            }
            let held = Some(Arc::new(Spool::of(trace.jobs(), usize::MAX)?));
            Ok(Some(Arc::new(Trace { held, origin: 0, ..trace })))
        };
        let seedless = (Source { seed: 0, ..source.clone() }, format.map(|format| format.name));
        let recalled = if file_cache::is_active() { file_cache::remember(seedless, in_memory)? } else { None };
        recalled.map_or_else(|| scan().map(Arc::new), Ok)
    }

    /// The jobs, in order of submit time.
    pub fn jobs(&self) -> Jobs {
        let origin = self.origin;
        let shifted = move |job: TraceJob| TraceJob { submit: job.submit - origin, ..job };
        if let Some(held) = self.held.clone() {
            return Box::new(held.records().map(move |job| job.map(shifted)));
        }
        let mut pass = match Pass::new(self.format, &self.source) {
            Ok(pass) => pass,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        let (path, mut latest) = (self.source.paths[0].clone(), origin);
        Box::new((0..self.job_count).map(move |_| match pass.next()? {
            Some(job) if job.submit >= latest => {
                latest = job.submit;
                Ok(shifted(job))
            }
            _ => Err(Error::Input(format!("{} changed during the run; run again", path.display()))),
        }))
    }
}

/// Puts the jobs in order of time, and leaves out those that an earlier file has too.
fn sort(jobs: Jobs, source: &Source, report: &mut Report) -> Result<Spool<TraceJob>> {
    // Many jobs share a second. Their numbers restore the order that they had before the rows were shuffled.
    let order = |a: &TraceJob, b: &TraceJob| {
        a.submit.cmp(&b.submit).then_with(|| serial_number(&a.name).cmp(&serial_number(&b.name)))
    };
    let mut sorter = Sorter::new(order, source.budget_bytes);
    for job in jobs {
        sorter.push(job?)?;
    }
    let (mut sorted, mut copies) = (Spool::new(source.budget_bytes), CopiedJobs::default());
    for job in sorter.sorted()? {
        let job = job?;
        if source.paths.len() > 1 && copies.is_copy(&job) {
            report.skip("another file has the same job", 1, &job.place);
        } else {
            sorted.push(job)?;
        }
    }
    Ok(sorted)
}

/// The number that ends a name such as `job12`.
pub fn serial_number(name: &str) -> Option<u64> {
    name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse().ok()
}

#[cfg(test)]
mod tests;
