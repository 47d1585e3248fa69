//! The Standard Workload Format of the Parallel Workloads Archive: a row for each parallel job.

use super::cells::Row;
use super::table::Table;
use super::{Format, JobReader, Reading, Source, rows};
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::model::units::MEGABYTE;
use crate::trace::job::{Am, Size, Starts, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use std::collections::BTreeMap;
use std::sync::Arc;

pub const FORMAT: Format = Format { name: "swf", layout: TABLE.layout, recognises, open, reading: Reading::Streamed };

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

/// The statuses of the rows that divide a suspended job into its runs. Another row may sum them up.
const PARTIAL: [u64; 3] = [2, 3, 4];

fn recognises(start: &str) -> bool {
    let is_row =
        |cells: &[String]| cells.get(..FIELDS).is_some_and(|row| row.iter().all(|c| rows::looks_like_number(c)));
    let has_header = start.starts_with(';') && ["; Version:", "; MaxProcs:"].iter().any(|key| start.contains(key));
    has_header || TABLE.any_first_line(start, is_row)
}

/// The runs of a job that no row sums up.
#[derive(Default)]
struct Parts {
    processor_millis: u128,
    most_processors: u64,
    /// The first of its rows that has a submit time stands for them all.
    is_read: bool,
}

/// The jobs that are recorded only in parts, by number. A job's rows may be anywhere, so they are found beforehand.
fn jobs_in_parts(source: &Source) -> Result<BTreeMap<u64, Parts>> {
    let mut parted_jobs: BTreeMap<u64, Parts> = BTreeMap::new();
    TABLE.preview(&source.paths, |row| {
        if is_part(row)?
            && let (Some(millis), Some(processors)) = (run_time(row)?, processors(row)?)
        {
            let parts = parted_jobs.entry(row.need("job number", Row::whole)?).or_default();
            parts.processor_millis += u128::from(millis) * u128::from(processors);
            parts.most_processors = parts.most_processors.max(processors);
        }
        Ok(())
    })?;
    if !parted_jobs.is_empty() {
        TABLE.preview(&source.paths, |row| {
            if !is_part(row)? && run_time(row)?.is_some() {
                parted_jobs.remove(&row.need("job number", Row::whole)?);
            }
            Ok(())
        })?;
    }
    Ok(parted_jobs)
}

fn run_time(row: &Row) -> Result<Option<Millis>, String> {
    known(row, "run time", Row::seconds)
}

/// `None` for 0 too.
fn positive(row: &Row, column: &str) -> Result<Option<u64>, String> {
    Ok(known(row, column, Row::whole)?.filter(|&count| count > 0))
}

fn is_part(row: &Row) -> Result<bool, String> {
    Ok(known(row, "status", Row::whole)?.is_some_and(|status| PARTIAL.contains(&status)))
}

/// The processors that were allocated, or else those that were requested.
fn processors(row: &Row) -> Result<Option<u64>, String> {
    Ok(positive(row, "allocated processors")?.or(positive(row, "requested processors")?))
}

/// From `UnixStartTime: 893466664`, in milliseconds.
fn start_date(comment: &str) -> Option<i64> {
    let seconds = comment.trim().strip_prefix("UnixStartTime:")?.trim_matches([' ', '\t', ',', ';', '"']);
    Some(i64::from(seconds.parse::<u32>().ok()?) * 1000)
}

fn open(source: &Source, _: &mut Report) -> Result<JobReader> {
    let (mut table, mut parted_jobs) = (TABLE.read(&source.paths)?, jobs_in_parts(source)?);
    let mut queue_names = BTreeMap::new();
    Ok(Box::new(move |report| {
        let job = table.next(report, |row, report| {
            queue_names.extend(row.comments.iter().filter_map(|comment| queue_name(comment)));
            report.epoch = report.epoch.or_else(|| row.comments.iter().find_map(|comment| start_date(comment)));
            job(row, &queue_names, &mut parted_jobs, report)
        })?;
        if job.is_none() {
            report.assume("a job is a gang of one-vcore tasks, one for each processor, with no AM");
        }
        Ok(job)
    }))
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

fn job(
    row: &Row,
    queue_names: &BTreeMap<u64, Arc<str>>,
    parted_jobs: &mut BTreeMap<u64, Parts>,
    report: &mut Report,
) -> Result<Option<TraceJob>, String> {
    let whole = |column| known(row, column, Row::whole);
    let number = row.need("job number", Row::whole)?;
    let (submit, mut run_time) = (known(row, "submit time", Row::seconds)?, run_time(row)?);
    let (allocated, mut processors) = (positive(row, "allocated processors")?, processors(row)?);
    let (status, user, queue) = (whole("status")?, whole("user")?, whole("queue")?);
    let mut skip = |reason| {
        report.skip(reason, 1, &row.place);
        Ok(None)
    };
    let parts = parted_jobs.get_mut(&number).filter(|parts| !parts.is_read && submit.is_some());
    let is_joined = parts.is_some();
    if let Some(parts) = parts {
        parts.is_read = true;
        processors = Some(parts.most_processors);
        run_time = Millis::try_from(parts.processor_millis / u128::from(parts.most_processors)).ok();
    } else if is_part(row)? {
        return skip("one run of a suspended job, which counts in the job's whole");
    }
    let Some(run_time) = run_time else { return skip("no run time") };
    let Some(submit) = submit else { return skip("no submit time") };
    let Some(processors) = processors else { return skip("no processors") };

    let is_dialect = row.text("CPU list").starts_with('{');
    // The wait only tells a window what was running, so a damaged one is no reason to refuse the row.
    let wait = row.seconds("wait time").ok().flatten().unwrap_or(0);
    let stage = TraceStage { starts: Starts::Together(wait), ..stage(row, processors, run_time, is_dialect, report)? };
    let name_of = |number| queue_names.get(&number).cloned().unwrap_or_else(|| format!("queue{number}").into());
    let queue = row.name("queue name")?.filter(|_| is_dialect).map(Arc::from).or_else(|| queue.map(name_of));
    let has_preceding_job = !is_dialect && positive(row, "preceding job")?.is_some();
    report.assume_those_that_apply(&[
        (is_joined, "a job that is recorded only in parts runs once, for their processor time together"),
        (allocated.is_none(), "a job with no allocated processors had those that it requested"),
        (matches!(status, Some(0 | 5)), "a job that failed or was cancelled is work, for as long as it ran"),
        (has_preceding_job, "a job comes at its submit time, whatever job preceded it"),
    ]);
    if submit > LONGEST_RUN {
        report.count_from_first_date();
    }
    let job = TraceJob::new(row.place.clone(), format!("job{number}"), submit, Work::Stages(vec![stage]));
    Ok(Some(TraceJob { user: user.map(|number| format!("user{number}").into()), queue, am: Am::Unmanaged, ..job }))
}

fn stage(row: &Row, tasks: u64, run_time: Millis, is_dialect: bool, report: &mut Report) -> Result<TraceStage, String> {
    let some = |column| Ok::<_, String>(known(row, column, Row::amount)?.filter(|&amount| amount > 0.0));
    let (requested, used) = (some("requested memory")?, some("used memory")?);
    let bytes = match (requested, used) {
        (Some(bytes), _) if is_dialect => {
            report.assume("in this dialect, requested memory is in bytes for the whole job");
            Some(bytes / tasks as f64)
        }
        (Some(kilobytes), _) => Some(kilobytes * 1024.0),
        (None, Some(kilobytes)) if !is_dialect => {
            report.assume("a job with no requested memory asks for what it used");
            Some(kilobytes * 1024.0)
        }
        _ => {
            report.assume("a job with no recorded memory has the usual amount, `task.memory`");
            None
        }
    };
    let size = Size { memory_mb: bytes.map(|bytes| (bytes / MEGABYTE).ceil() as i64), vcores: Some(1), gpus: 0 };
    Ok(TraceStage { size, is_gang: true, ..TraceStage::new("processors", tasks, TaskDuration::Fixed(run_time)) })
}

#[cfg(test)]
mod tests {
    use crate::trace::formats::testing::*;
    use crate::trace::job::{Am, Work};

    const HEADER: &str = "; Version: 2.2\n; Note: 5\" disks, 1 2 3\n; Queue: 1 express\n;\n";
    const ROWS: &str = "\
1 0 5 100 4 99.5 -1 8 200 2097152 1 7 1 -1 1 -1 -1 -1
2 10 5 -1 -1 -1 -1 8 200 -1 5 7 1 -1 1 -1 -1 -1
4 20 5 0 -1 -1 1025 2 200 -1 0 -1 1 -1 2 -1 -1 -1
4 20 5 0 2 -1 -1 2 200 -1 4 -1 1 -1 2 -1 -1 -1
";

    #[test]
    fn a_job_is_a_gang() {
        let found = read(&format!("{HEADER}{}", ROWS.replace(' ', "   ").replace("\n2", "\n  2")));
        let jobs = ["job1@0 user7 express; processors 4*100000 2048/1/0", "job4@20000 ? queue2; processors 2*0 2/1/0"];
        assert_eq!(found.lines(), jobs);
        assert_eq!(
            found.skipped(),
            [("no run time", 1), ("one run of a suspended job, which counts in the job's whole", 1)]
        );
        assert!(found.trace.report.remarks.is_empty() && found.jobs[0].am == Am::Unmanaged);
        assert!(matches!(&found.jobs[0].work, Work::Stages(stages) if stages[0].is_gang));
        assert_saved_forms_agree(&ROWS.replace(' ', ","));
    }

    #[test]
    fn the_dialect_has_dates_queue_names_and_bytes() {
        let cpus = ["7"; 32].join(",");
        let row =
            format!("0 1356996147 0 60 32 1 1024 32 86400 68719476736 1 62 1 1 -1 1 1 1 {{{cpus}}} q_1d 1:ppn=32");
        assert_eq!(read(&row).lines(), ["job0@0 user62 q_1d; processors 32*60000 2048/1/0"]);
    }

    #[test]
    fn broken_rows_are_refused() {
        assert_refused(&format!("9 0 5 100\n{ROWS}"), ":1: \"9 0 5 100\" has 4 of 18 columns");
        assert_refused(&ROWS.replace("1 0 5 100", "1 0 5 long"), ":1: column 4 (run time) is \"long\"");
        assert_refused(&ROWS.replace("2 10 5", "2 -7 5"), ":2: column 2 (submit time) is \"-7\"");
    }

    #[test]
    #[ignore = "needs the logs under $YARNSIM_TEST_DATA"]
    fn real_logs() {
        for (name, rows, without_run_time, processor_seconds) in [
            ("HPC2N-2002-sample", 3170, 25, 503_655_194.0),
            ("NASA-iPSC-1993-3.1-cln", 18_239, 0, 474_238_015.0),
            ("SDSC-SP2-1998-5K", 4961, 355, 387_596_226.0),
            ("wagap-2013-extended-first3000", 3000, 0, 2_539_015_626.0),
        ] {
            let found = real(&format!("swf/{name}.swf"));
            assert_eq!((found.trace.report.rows_read, found.trace.job_count), (rows, rows - without_run_time));
            assert_eq!(found.totals().task_millis / 1000.0, processor_seconds);
        }
    }
}
