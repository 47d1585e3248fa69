//! The Standard Workload Format of the Parallel Workloads Archive: a row for each parallel job.

use super::cells::Row;
use super::table::{Table, TableReader};
use super::{Format, JobReader, Reading, rows};
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::model::units::MEGABYTE;
use crate::trace::job::{Am, Size, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use std::collections::BTreeMap;
use std::sync::Arc;

pub const FORMAT: Format = Format {
    name: "swf",
    layout: TABLE.layout,
    recognises,
    open: |source| Ok(Box::new(SwfReader { table: TABLE.read(&source.paths)?, queue_names: BTreeMap::new() })),
    reading: Reading::Streamed,
};

const FIELDS: usize = 18;

/// The last three are those of MetaCentrum's dialect.
const TABLE: Table = Table {
    layout: "an SWF row has 18 numbers: job, submit, wait, run time, processors and so on, with -1 for unknown",
    columns: &[
        &["job number", "job", "job id"],
        &["submit time", "submit"],
        &["wait time", "wait"],
        &["run time"],
        &["allocated processors", "number of allocated processors", "processors"],
        &["average CPU time", "average CPU time used"],
        &["used memory"],
        &["requested processors", "requested number of processors"],
        &["requested time"],
        &["requested memory"],
        &["status"],
        &["user", "user id"],
        &["group", "group id"],
        &["executable", "executable number"],
        &["queue", "queue number"],
        &["partition", "partition number"],
        &["preceding job", "preceding job number"],
        &["think time"],
        &["CPU list"],
        &["queue name"],
        &["resource request"],
    ],
    required: &["job number", "submit time", "run time", "allocated processors"],
    width: Some(FIELDS),
    comment: Some(';'),
};

/// The statuses of the rows that divide a suspended job into its runs. Another row sums them up.
const PARTIAL: [u64; 3] = [2, 3, 4];

fn recognises(start: &str) -> bool {
    let is_row =
        |cells: &[String]| cells.get(..FIELDS).is_some_and(|row| row.iter().all(|c| rows::looks_like_number(c)));
    let has_header = start.starts_with(';') && ["; Version:", "; MaxProcs:"].iter().any(|key| start.contains(key));
    has_header || TABLE.opens(start, is_row)
}

struct SwfReader {
    table: TableReader,
    queue_names: BTreeMap<u64, Arc<str>>,
}

impl JobReader for SwfReader {
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        let job = self.table.next(report, |row, report| {
            self.queue_names.extend(row.comments.iter().filter_map(|comment| queue_name(comment)));
            job(row, &self.queue_names, report)
        })?;
        if job.is_none() {
            report.assume("a job is a gang of one-vcore tasks, one for each processor, with no AM");
        }
        Ok(job)
    }
}

/// From `Queue: 3 normal`. A description of several words is no name.
fn queue_name(comment: &str) -> Option<(u64, Arc<str>)> {
    let words: Vec<&str> = comment.split([' ', '\t', ':', ',', ';', '"']).filter(|word| !word.is_empty()).collect();
    let [key, number, name] = words[..] else { return None };
    let is_name = key.eq_ignore_ascii_case("queue") && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    Some((number.parse().ok().filter(|_| is_name)?, name.into()))
}

/// `None` for -1.
fn known<T>(row: &Row, column: &str, read: fn(&Row, &str) -> Result<Option<T>, String>) -> Result<Option<T>, String> {
    if row.number(column)? == Some(-1.0) { Ok(None) } else { read(row, column) }
}

fn job(row: &Row, queue_names: &BTreeMap<u64, Arc<str>>, report: &mut Report) -> Result<Option<TraceJob>, String> {
    let whole = |column| known(row, column, Row::whole);
    let some = |column| Ok::<_, String>(whole(column)?.filter(|&count| count > 0));
    let name = format!("job{}", row.need("job number", Row::whole)?);
    let (submit, run_time) = (known(row, "submit time", Row::seconds)?, known(row, "run time", Row::seconds)?);
    let (allocated, requested) = (some("allocated processors")?, some("requested processors")?);
    let (status, user, queue) = (whole("status")?, whole("user")?, whole("queue")?);
    let mut skip = |reason| {
        report.skip(reason, 1, &row.place);
        Ok(None)
    };
    if status.is_some_and(|status| PARTIAL.contains(&status)) {
        return skip("one run of a suspended job");
    }
    let Some(run_time) = run_time else { return skip("no run time") };
    let Some(submit) = submit else { return skip("no submit time") };
    let Some(processors) = allocated.or(requested) else { return skip("no processors") };

    let is_dialect = row.text("CPU list").starts_with('{');
    let stage = stage(row, processors, run_time, is_dialect, report)?;
    let queue = match row.name("queue name")?.filter(|_| is_dialect) {
        Some(name) => Some(name.into()),
        None => {
            queue.map(|number| queue_names.get(&number).cloned().unwrap_or_else(|| format!("queue{number}").into()))
        }
    };
    let assumptions = [
        (allocated.is_none(), "a job with no allocated processors had those that it requested"),
        (matches!(status, Some(0 | 5)), "a job that failed or was cancelled is work, for as long as it ran"),
        (!is_dialect && some("preceding job")?.is_some(), "a job comes at its submit time, whatever job preceded it"),
    ];
    assumptions.iter().filter(|(applies, _)| *applies).for_each(|(_, what)| report.assume(what));
    report.starts_at_first_job |= submit > LONGEST_RUN;
    let job = TraceJob::new(row.place.clone(), name, submit, Work::Stages(vec![stage]));
    Ok(Some(TraceJob { user: user.map(|number| format!("user{number}").into()), queue, am: Am::Unmanaged, ..job }))
}

fn stage(row: &Row, tasks: u64, run_time: Millis, is_dialect: bool, report: &mut Report) -> Result<TraceStage, String> {
    let some = |column| Ok::<_, String>(known(row, column, Row::amount)?.filter(|&amount| amount > 0.0));
    let (requested, used) = (some("requested memory")?, some("used memory")?);
    let (bytes, assumption) = match (requested, used) {
        (Some(bytes), _) if is_dialect => {
            (Some(bytes / tasks as f64), Some("in this dialect, requested memory is in bytes for the whole job"))
        }
        (Some(kilobytes), _) => (Some(kilobytes * 1024.0), None),
        (None, Some(kilobytes)) if !is_dialect => {
            (Some(kilobytes * 1024.0), Some("a job with no requested memory asks for what it used"))
        }
        _ => (None, Some("a job with no recorded memory has the usual amount, `task.memory`")),
    };
    assumption.inspect(|what| report.assume(what));
    let size = Size { memory_mb: bytes.map(|bytes| (bytes / MEGABYTE).ceil() as i64), vcores: Some(1), gpus: 0 };
    Ok(TraceStage { size, is_gang: true, ..TraceStage::new("processors", tasks, TaskDuration::Fixed(run_time)) })
}
