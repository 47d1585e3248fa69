//! Writes jobs so that they read back as they are.

use super::TABLE;
use super::app::NOTHING;
use super::times::could_be_a_date;
use crate::escape::looks_like_a_formula;
use crate::input::LONGEST_LINE_BYTES;
use crate::model::error::{Error, Result};
use crate::model::job::TaskDuration;
use crate::model::time::{Millis, seconds};
use crate::model::units::looks_like_gigabytes;
use crate::trace::TaskModel;
use crate::trace::formats::{give_up_writing, rows};
use crate::trace::job::{Am, Size, Style, TraceJob, TraceStage, Work};
use rustc_hash::FxHashMap;
use std::io::Write;

/// Every column but `version`.
const WIDTH: usize = TABLE.columns.len() - 1;

/// The jobs come in order of time. Those known only by their bytes or totals get the stages that `tasks` gives them.
pub fn write(out: &mut dyn Write, jobs: impl Iterator<Item = Result<TraceJob>>, tasks: &TaskModel) -> Result<()> {
    let mut table = csv::Writer::from_writer(out);
    if let Err(error) = table.write_record(TABLE.columns[..WIDTH].iter().map(|names| names[0])) {
        return give_up(error);
    }
    let (mut now, mut jobs_by_name) = (0, FxHashMap::default());
    for job in jobs {
        let job = job?;
        if std::mem::replace(&mut now, job.submit) != job.submit {
            jobs_by_name.clear();
        }
        let instance = *jobs_by_name.entry(job.name.clone()).and_modify(|seen| *seen += 1).or_insert(1);
        tasks.check(&job)?;
        let job = tasks.with_stages(job);
        let rows = job_rows(&job, instance).map_err(|why| job.place.error(why))?;
        if let Err(error) = rows.iter().try_for_each(|row| table.write_record(row)) {
            return give_up(error);
        }
    }
    table.flush().or_else(|error| give_up(error.into()))
}

fn give_up(error: csv::Error) -> Result<()> {
    match error.kind() {
        csv::ErrorKind::Io(cause) => give_up_writing(cause),
        _ => Err(Error::Input(format!("cannot write the trace: {error}"))),
    }
}

fn job_rows(job: &TraceJob, instance: u64) -> Result<Vec<[String; WIDTH]>, String> {
    let Work::Stages(stages) = &job.work else { unreachable!("it was given stages") };
    let am = if let Am::Container(size) = job.am { size } else { Size::default() };
    let has_plain_names = stages.iter().all(|stage| is_plain(&stage.name));
    let row = |(index, stage): (usize, &TraceStage)| {
        let parents: Vec<&str> = stage.after.iter().map(|&parent| &*stages[parent].name).collect();
        let after = match parents[..] {
            [] if index == 0 => String::new(),
            _ if !has_plain_names => serde_json::json!(parents).to_string(),
            [] => NOTHING[0].into(),
            _ => parents.join(" "),
        };
        let row = [
            text(&job.name),
            submit(job.submit),
            cell(job.user.as_deref().map(text)),
            cell(job.queue.as_deref().map(text)),
            text(&stage.name),
            stage.tasks.to_string(),
            cell(stage.size.memory_mb.map(memory)),
            cell(stage.size.vcores),
            duration(&stage.duration)?,
            after,
            unless(stage.size.gpus, 0),
            unless(stage.is_gang, false),
            unless(job.style.name(), Style::Batch.name()),
            cell(job.priority),
            cell((job.am == Am::Unmanaged).then_some("unmanaged")),
            cell(am.memory_mb.map(memory)),
            cell(am.vcores),
            unless(am.gpus, 0),
            cell(stage.priority),
            cell((stage.state_bytes > 0).then(|| format!("{}B", stage.state_bytes))),
            unless(stage.slowdown.same_rack, 1.0),
            unless(stage.slowdown.off_rack, 1.0),
            unless(instance, 1),
            cell(job.label.as_deref().map(text)),
            cell(job.am_label.as_deref().map(text)),
            cell(job.mapreduce[0]),
            cell(job.mapreduce[1]),
            cell(job.mapreduce[2]),
        ];
        if row.iter().map(|cell| cell.len() + 3).sum::<usize>() > LONGEST_LINE_BYTES {
            return Err(format!("stage {:?} has too many durations for one row of CSV", stage.name));
        }
        Ok(row)
    };
    stages.iter().enumerate().map(row).collect()
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn unless<T: PartialEq + ToString>(value: T, usual: T) -> String {
    cell((value != usual).then_some(value))
}

/// Whether a name can stand among others in `after` without quotes.
fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "_-.=+/#".contains(c))
        && !name.eq_ignore_ascii_case(NOTHING[0])
}

/// Marks a name that a spreadsheet would take for a formula, or the reader for something other than a name.
fn text(name: &str) -> String {
    if name.trim() != name || name.starts_with(['"', '\u{feff}']) {
        format!("'{}", serde_json::json!(name))
    } else if looks_like_a_formula(name) || name.starts_with(['\'', '#']) || rows::refuse_totals(name).is_err() {
        format!("'{name}")
    } else {
        name.into()
    }
}

fn time(millis: Millis) -> String {
    seconds(millis).to_string()
}

fn submit(millis: Millis) -> String {
    let number = time(millis);
    if could_be_a_date(&number) { number + "s" } else { number }
}

fn memory(megabytes: i64) -> String {
    format!("{megabytes}{}", if looks_like_gigabytes(megabytes as f64) { "M" } else { "" })
}

fn duration(duration: &TaskDuration) -> Result<String, String> {
    let call = |shape: &str, times: &[Millis]| {
        format!("{shape}({})", times.iter().map(|&millis| time(millis)).collect::<Vec<_>>().join(" "))
    };
    Ok(match *duration {
        TaskDuration::Fixed(millis) => time(millis),
        TaskDuration::Listed(ref all) => call("list", all),
        TaskDuration::Exponential { mean } => call("exponential", &[mean]),
        TaskDuration::Lognormal { mean, sd } => call("lognormal", &[mean, sd]),
        TaskDuration::Uniform { least, most } => call("uniform", &[least, most]),
        TaskDuration::Endless => return Err("a trace cannot hold a task that never ends".into()),
    })
}
