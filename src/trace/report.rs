//! What became of a trace's rows, so that nothing vanishes in silence.

use super::TraceJob;
use crate::input::Place;
use crate::model::error::{Error, Result};
use indexmap::IndexMap;
use std::fmt::Display;

const MALFORMED: &str = "malformed";

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Rows of data, or objects in JSON. Headers, comments and blank lines are not among them.
    pub rows_read: u64,
    /// The rows that were skipped, by reason.
    pub skipped: IndexMap<String, Skipped>,
    /// What the reader made up or changed, with how often.
    pub assumptions: IndexMap<String, u64>,
    /// Anything else that the user should know about how the file was read.
    pub remarks: Vec<String>,
    /// The file's times are dates, or start anywhere, so they count from the first job.
    pub starts_at_first_job: bool,
    /// The Unix time, in milliseconds, of time 0 in the file, if it records dates.
    pub epoch: Option<i64>,
    pub(super) skips_bad_rows: bool,
}

#[derive(Clone, Debug)]
pub struct Skipped {
    pub rows: u64,
    /// Where the first was.
    pub first: String,
}

impl Report {
    pub fn skipping_bad_rows(skips_bad_rows: bool) -> Report {
        Report { skips_bad_rows, ..Report::default() }
    }

    /// For a file whose times are Unix times.
    pub fn count_from_first_date(&mut self) {
        self.starts_at_first_job = true;
        self.epoch = Some(0);
    }

    pub fn rows_kept(&self) -> u64 {
        self.rows_read.saturating_sub(self.skipped.values().map(|skipped| skipped.rows).sum())
    }

    /// Well-formed rows that hold no work to replay. `reason` is a few fixed words, such as "no run time".
    pub fn skip(&mut self, reason: &str, rows: u64, place: impl Display) {
        self.skipped.entry(reason.into()).or_insert_with(|| Skipped { rows: 0, first: place.to_string() }).rows += rows;
    }

    /// Like [`Report::skip`], for rows that are noticed late. The first was read when `skipped` had so many reasons.
    pub fn skip_in_hindsight(&mut self, reason: &str, rows: u64, place: impl Display, earlier_reasons: usize) {
        self.skip(reason, rows, place);
        let index = self.skipped.get_index_of(reason).expect("the reason that was just counted");
        self.skipped.move_index(index, index.min(earlier_reasons));
    }

    /// `what` is a fixed sentence. Call this once for the file, or once for each time that it applies.
    pub fn assume(&mut self, what: &str) {
        if let Some(times) = self.assumptions.get_mut(what) {
            *times += 1;
        } else {
            self.assumptions.insert(what.into(), 1);
        }
    }

    pub fn assume_those_that_apply(&mut self, assumptions: &[(bool, &str)]) {
        assumptions.iter().filter(|(applies, _)| *applies).for_each(|(_, what)| self.assume(what));
    }

    /// An error, unless the user has asked to skip such rows. The complaint names the field.
    pub fn bad_row(&mut self, place: &Place, complaint: impl Display) -> Result<()> {
        if !self.skips_bad_rows {
            let way_out = "to pass over such rows, give --skip-bad-rows or set `skip_bad_rows`";
            return Err(Error::Input(format!("{place}: {complaint} ({way_out})")));
        }
        self.skip(MALFORMED, 1, format_args!("{place}: {complaint}"));
        Ok(())
    }

    /// The same for a job that is made of several rows, all of which are counted.
    pub fn bad_job(&mut self, place: &Place, complaint: String, rows: usize) -> Result<()> {
        self.bad_row(place, complaint)?;
        if rows > 1 {
            self.skip("part of a malformed job", rows as u64 - 1, place);
        }
        Ok(())
    }

    /// Whether the job could run. One that could not is a bad job.
    pub fn admits(&mut self, job: &TraceJob, rows: usize) -> Result<bool> {
        let Err(complaint) = job.check(job.style) else { return Ok(true) };
        self.bad_job(&job.place, complaint, rows).map(|()| false)
    }

    /// The number of rows skipped for each reason.
    pub fn skipped_rows(&self) -> IndexMap<&str, u64> {
        self.skipped.iter().map(|(reason, skipped)| (reason.as_str(), skipped.rows)).collect()
    }

    /// A sentence for each finding.
    pub fn sentences(&self) -> Vec<String> {
        let skipped = self.skipped.iter().map(|(reason, Skipped { rows, first })| {
            // A warning reaches the report, and a row that is malformed may be anything.
            let first = crate::escape::without_quotations(first, |_| false);
            format!("skipped {rows} of {} rows: {reason} (the first: {first})", self.rows_read)
        });
        let assumed = self.assumptions.iter().map(|(what, times)| match times {
            1 => format!("assumed: {what}"),
            _ => format!("assumed {times} times: {what}"),
        });
        self.remarks.iter().cloned().chain(skipped).chain(assumed).collect()
    }
}
