//! From the rows of one application to a job.

use super::{name, times};
use crate::input::{Place, quote};
use crate::model::error::Result;
use crate::model::job::{Slowdown, TaskDuration};
use crate::model::order::in_running_order;
use crate::model::time::Millis;
use crate::model::units::{MEGABYTE, looks_like_gigabytes, parse_bytes};
use crate::trace::formats::cells::{AMBIGUOUS_MARK, Row, is_grouped};
use crate::trace::formats::table::simplified;
use crate::trace::job::{Am, MAPREDUCE_KEYS, Size, Style, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Ways to say that a stage waits for nothing, besides an empty list.
pub const NOTHING: [&str; 2] = ["none", "-"];

pub struct App {
    /// The job so far, without its stages. Any one of its rows may say something for all of them.
    job: TraceJob,
    kind: Option<Style>,
    am: AmCells,
    stages: Vec<StageRow>,
    /// The headings and texts of the first row's cells that are not read.
    ignored: Vec<(String, String)>,
}

#[derive(Default)]
struct AmCells {
    is_unmanaged: Option<bool>,
    memory_mb: Option<i64>,
    vcores: Option<i64>,
    gpus: Option<i64>,
}

struct StageRow {
    place: Place,
    part: u32,
    /// The stage without its `after`, and with an empty name if it was given none.
    stage: TraceStage,
    after: Arc<str>,
}

impl App {
    pub fn new(row: &Row, name: String, submit: Millis) -> Result<App, String> {
        let ignored = row.ignored_cells().map(|(heading, cell)| (heading.into(), cell.into())).collect();
        let job = TraceJob::new(row.place.clone(), name, submit, Work::Stages(Vec::new()));
        let mut app = App { job, kind: None, am: AmCells::default(), stages: Vec::new(), ignored };
        app.add(row, false).map(|()| app)
    }

    /// `is_apart` says that the row above belongs to another application.
    pub fn add(&mut self, row: &Row, is_apart: bool) -> Result<(), String> {
        let stage = stage(row)?;
        let has = |column| !row.text(column).is_empty();
        if stage.name.is_empty() && !has("after") && has("app") && has("submit") {
            self.refuse_another_app(row, &stage, is_apart)?;
        }
        let kind = |row: &Row, column: &str| choice(row, column, &Style::BY_NAME);
        let am = |row: &Row, column: &str| choice(row, column, &[("unmanaged", true), ("managed", false)]);
        agree(&mut self.job.user, row, "user", name)?;
        agree(&mut self.job.queue, row, "queue", name)?;
        agree(&mut self.kind, row, "kind", kind)?;
        agree(&mut self.job.priority, row, "priority", priority)?;
        agree(&mut self.am.is_unmanaged, row, "am", am)?;
        agree(&mut self.am.memory_mb, row, "am_memory", megabytes)?;
        agree(&mut self.am.vcores, row, "am_vcores", count)?;
        agree(&mut self.am.gpus, row, "am_gpus", count)?;
        agree(&mut self.job.label, row, "node_label", name)?;
        agree(&mut self.job.am_label, row, "am_node_label", name)?;
        for (known, column) in self.job.mapreduce.iter_mut().zip(MAPREDUCE_KEYS) {
            agree(known, row, column, fraction)?;
        }
        if stage.tasks == 0 && self.kind != Some(Style::Service) {
            return Err(row.complain("tasks", "a stage needs at least one"));
        }
        let after = name(row, "after")?.unwrap_or_default();
        self.stages.push(StageRow { place: row.place.clone(), part: row.part, stage, after });
        Ok(())
    }

    /// A row that says nothing of stages may have this application's name and time without being a stage of it.
    fn refuse_another_app(&self, row: &Row, stage: &TraceStage, is_apart: bool) -> Result<(), String> {
        let Some(first) = self.stages.first() else { return Ok(()) };
        let differs = |&(heading, cell): &(&str, &str)| {
            let is_row_number = heading.is_empty() && cell.parse::<u64>().is_ok();
            !is_row_number && self.ignored.iter().any(|(own, text)| own == heading && text != cell)
        };
        if let Some((heading, _)) = row.ignored_cells().find(differs) {
            return Err(format!(
                "this row has the name and time of line {}, but differs in the column {}, which is not read; call that \
                 column `instance` if they are two applications, or name each `stage` if they are one",
                first.place.line,
                quote(heading)
            ));
        }
        if (is_apart || first.part != row.part) && first.stage == *stage {
            return Err(format!("this row repeats {}; remove the overlap, or name each `stage`", first.place));
        }
        Ok(())
    }

    /// `None` if the application is malformed, and the user has asked to skip such rows.
    pub fn finish(mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        let (style, rows) = (self.kind.unwrap_or(Style::Batch), self.stages.len());
        for (index, row) in self.stages.iter_mut().enumerate().filter(|(_, row)| row.stage.name.is_empty()) {
            row.stage.name = style.stage_name(index).into();
        }
        let stages = match self.ordered_stages(style, report) {
            Ok(stages) => stages,
            Err((index, why)) => return report.bad_job(&self.stages[index].place, why, rows).map(|()| None),
        };
        let am_size = Size { memory_mb: self.am.memory_mb, vcores: self.am.vcores, gpus: self.am.gpus.unwrap_or(0) };
        let am = if self.am.is_unmanaged == Some(true) { Am::Unmanaged } else { Am::Container(am_size) };
        let job = TraceJob { style, am, work: Work::Stages(stages), ..self.job };
        Ok(report.admits(&job, rows)?.then_some(job))
    }

    /// The stages in running order. Fails with the index of a row and a complaint.
    fn ordered_stages(&self, style: Style, report: &mut Report) -> Result<Vec<TraceStage>, (usize, String)> {
        let mut indices = FxHashMap::default();
        for (index, StageRow { stage, .. }) in self.stages.iter().enumerate() {
            if indices.insert(&*stage.name, index).is_some() {
                return Err((index, format!("{} has two stages called {}", quote(&self.job.name), quote(&stage.name))));
            }
        }
        let mut named = Vec::new();
        for (index, row) in self.stages.iter().enumerate() {
            let after = parents(&row.after, &indices).map_err(|missing| {
                let (missing, app) = (quote(&missing), quote(&self.job.name));
                (index, format!("`after` names {missing}, and {app} has no such stage with this submit time"))
            })?;
            named.push(TraceStage { after, ..row.stage.clone() });
        }
        let without_after = |index: &usize| self.stages[*index].after.is_empty() && style != Style::Service;
        let without_after: Vec<usize> = (1..named.len()).filter(without_after).collect();
        if !without_after.is_empty() {
            let mut chained = named.clone();
            for index in without_after {
                chained[index].after.push(index - 1);
            }
            if let Ok(stages) = in_running_order(chained, |stage| &mut stage.after) {
                report.assume("a stage with an empty `after` waits for the row above it; `none` starts it at once");
                return Ok(stages);
            }
            report.assume("stages with an empty `after` start at once, since the rows above them wait for them");
        }
        in_running_order(named, |stage| &mut stage.after).map_err(|stuck| {
            let names: Vec<&str> = stuck.iter().map(|&index| &*self.stages[index].stage.name).collect();
            (stuck[0], format!("a cycle in `after` keeps these stages from starting: {}", quote(&names.join(", "))))
        })
    }
}

/// The stages that a cell under `after` names. Fails with a name that no stage has.
fn parents(cell: &str, indices: &FxHashMap<&str, usize>) -> Result<Vec<usize>, String> {
    const MARKS: [char; 3] = [',', ';', '|'];
    let names: Vec<String> = match serde_json::from_str(cell) {
        Ok(names) => names,
        _ if indices.contains_key(cell) => vec![cell.into()],
        _ if NOTHING.iter().any(|word| cell.eq_ignore_ascii_case(word)) => Vec::new(),
        _ if cell.contains(MARKS) => cell.split(MARKS).map(|name| name.trim().into()).collect(),
        _ => cell.split_whitespace().map(String::from).collect(),
    };
    let index = |name: String| {
        let alike = indices.iter().filter(|(stage, _)| stage.eq_ignore_ascii_case(&name));
        indices.get(name.as_str()).or_else(|| alike.map(|(_, index)| index).min()).copied().ok_or(name)
    };
    let found: indexmap::IndexSet<usize> =
        names.into_iter().filter(|name| !name.is_empty()).map(index).collect::<Result<_, _>>()?;
    Ok(found.into_iter().collect())
}

/// Reads a cell into `known`, unless an earlier row has put another value there.
fn agree<T: PartialEq>(
    known: &mut Option<T>,
    row: &Row,
    column: &str,
    read: impl Fn(&Row, &str) -> Result<Option<T>, String>,
) -> Result<(), String> {
    let Some(value) = read(row, column)? else { return Ok(()) };
    if known.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(row.complain(column, "an earlier row of the application says otherwise"));
    }
    *known = Some(value);
    Ok(())
}

fn stage(row: &Row) -> Result<TraceStage, String> {
    let name = name(row, "stage")?.unwrap_or_default();
    let duration = row.need("duration", |row, column| row.parse(column, times::duration))?;
    let stage = match (duration, row.whole("tasks")?) {
        (TaskDuration::Listed(all), Some(tasks)) if tasks != all.len() as u64 => {
            return Err(row.complain("tasks", format!("`duration` lists {}", all.len())));
        }
        (TaskDuration::Listed(all), _) => TraceStage::listed(&name, all.to_vec()),
        (duration, tasks) => TraceStage::new(&name, tasks.unwrap_or(1), duration),
    };
    let flags = [("true", true), ("false", false), ("yes", true), ("no", false), ("1", true), ("0", false)];
    let factor = |column| match row.number(column)?.unwrap_or(1.0) {
        factor if (1.0..=1000.0).contains(&factor) => Ok(factor),
        _ => Err(row.complain(column, "expected a factor from 1 to 1000")),
    };
    let gpus = count(row, "gpus")?.unwrap_or(0);
    Ok(TraceStage {
        size: Size { memory_mb: megabytes(row, "memory")?, vcores: count(row, "vcores")?, gpus },
        priority: priority(row, "stage_priority")?,
        is_gang: choice(row, "gang", &flags)?.unwrap_or(false),
        state_bytes: row.parse("state_size", parse_bytes)?.map_or(0, |bytes| bytes.round() as u64),
        slowdown: Slowdown { same_rack: factor("rack_local_slowdown")?, off_rack: factor("off_rack_slowdown")? },
        ..stage
    })
}

fn choice<T: Copy>(row: &Row, column: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
    row.parse(column, |text| {
        let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let chosen = choices.iter().find(|(name, _)| *name == simplified(text));
        chosen.map(|(_, value)| *value).ok_or_else(|| format!("choose one of {}", names()))
    })
}

fn megabytes(row: &Row, column: &str) -> Result<Option<i64>, String> {
    row.parse(column, |text| match text.parse::<f64>() {
        Ok(_) if is_grouped(text, '.') => Err(AMBIGUOUS_MARK.into()),
        Ok(number) if looks_like_gigabytes(number) && simplified(row.heading(column)) != "memorymb" => {
            Err("so small a number could be MB or GB; write its unit, as in 4G or 64M".into())
        }
        _ => parse_bytes(text).map(|bytes| (bytes / MEGABYTE).ceil() as i64),
    })
}

fn fraction(row: &Row, column: &str) -> Result<Option<f64>, String> {
    match row.amount(column)? {
        Some(number) if number > 1.0 => Err(row.complain(column, "expected a fraction from 0 to 1")),
        number => Ok(number),
    }
}

fn count(row: &Row, column: &str) -> Result<Option<i64>, String> {
    Ok(row.whole(column)?.map(|count| i64::try_from(count).unwrap_or(i64::MAX)))
}

fn priority(row: &Row, column: &str) -> Result<Option<i32>, String> {
    row.parse(column, |text| text.trim_end_matches(".0").parse().map_err(|_| "expected a whole number of 32 bits"))
}
