//! The `[[workloads]]` entries: traces, with the queues, users and masters that they do not record.

use super::arrivals::Apps;
use super::field::{Field, choose};
use super::names::AppNames;
use super::queues::QueueNames;
use super::units::MEGABYTE;
use super::{cluster, labels, master, stages};
use crate::model::draw::DrawKey;
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::job::{AppSpec, MOST_TASKS, MasterSpec, OnPreempt, Slowdown};
use crate::model::kind::{Kind, MOST_REMEMBERED_TASKS};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::SECOND;
use crate::trace::{Format, TaskModel, Trace, TraceJob};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const TRACE_KEYS: [&str; 6] = ["path", "format", "queues", "users", "max_jobs", "label"];
const TASK_KEYS: [&str; 11] = [
    "block_size",
    "map_throughput",
    "reduce_throughput",
    "task_overhead",
    "bytes_per_reduce",
    "max_reduces",
    "variation",
    "rack_local_slowdown",
    "off_rack_slowdown",
    "map",
    "reduce",
];

#[derive(Debug)]
pub struct Workload {
    pub trace: Trace,
    /// The jobs that are replayed, from the earliest.
    pub job_count: u64,
    tasks: TaskModel,
    seed: u64,
    queues: Vec<(Arc<str>, f64)>,
    users: u64,
    partition: Option<PartitionId>,
    answers: Vec<(OnPreempt, f64)>,
    master: MasterSpec,
    /// New names, by line, for the jobs whose own were taken.
    renamed: FxHashMap<u64, String>,
}

impl Workload {
    /// `folder` is the scenario's.
    pub fn read(
        table: &Field,
        folder: &Path,
        setup: &Setup,
        queues: &QueueNames,
        names: &mut AppNames,
    ) -> Result<Workload> {
        table.allow(&[&TRACE_KEYS[..], &master::KEYS, &TASK_KEYS].concat())?;
        let format = table.get("format").choice(&Format::BY_NAME, &["sls", "rumen", "swf"])?.unwrap_or(Format::Swim);
        let queues = queue_weights(&table.get("queues"), queues)?;
        let users = table.get("users").whole(1..=1_000_000_000)?.unwrap_or(1);
        let partition = labels::requested(table, setup)?;
        let answers = answer_weights(&table.get("on_preempt"))?;
        let master = master::read(table, setup, "mapreduce", answers[0].0)?;
        if master.kind.is_long_running() {
            return Err(table
                .get("kind")
                .error("a trace's jobs are work to be done; choose mapreduce, batch or spark"));
        }
        let tasks = task_model(
            table,
            setup,
            if matches!(master.kind, Kind::Batch) { MOST_TASKS } else { MOST_REMEMBERED_TASKS },
        )?;
        let max_jobs = table.get("max_jobs").whole(0..=u64::MAX)?.unwrap_or(u64::MAX);

        let path = table.get("path");
        let mut renamed = FxHashMap::default();
        let trace = Trace::scan(&trace_path(&path, folder)?, format, |job| {
            if !names.claim(&job.name) {
                renamed.insert(job.line, names.claim_variant(&job.name));
            }
            tasks.check(job)
        })?;
        trace.remarks.iter().for_each(|remark| path.warn(remark));
        if let Some((line, name)) = renamed.iter().min() {
            let count = renamed.len();
            path.warn(format!(
                "jobs whose names were taken got new ones ({count} in all), such as {name} on line {line}"
            ));
        }
        let job_count = trace.job_count.min(max_jobs);
        Ok(Workload { trace, job_count, tasks, seed: setup.seed, queues, users, partition, answers, master, renamed })
    }

    pub fn apps(self: Arc<Self>) -> Result<Apps> {
        let jobs = self.trace.jobs()?.take(usize::try_from(self.job_count).unwrap_or(usize::MAX));
        Ok(Box::new(jobs.map(move |job| Ok(self.app(&job?)))))
    }

    fn app(&self, job: &TraceJob) -> AppSpec {
        let name = self.renamed.get(&job.line).unwrap_or(&job.name).as_str();
        let draw = |purpose| DrawKey::new(self.seed, &[purpose, name]).item(0);
        AppSpec {
            name: name.into(),
            user: format!("user-{}", draw("user").below(self.users)).into(),
            queue: Arc::clone(draw("queue").weighted(&self.queues)),
            submit: job.submit,
            priority: None,
            partition: self.partition,
            lifetime: None,
            master: MasterSpec { on_preempt: *draw("on_preempt").weighted(&self.answers), ..self.master.clone() },
            stages: self.tasks.stages(job),
        }
    }
}

fn trace_path(field: &Field, folder: &Path) -> Result<PathBuf> {
    let path = field.path(folder)?.ok_or_else(|| field.missing("path = \"day.tsv\", or with --trace FILE"))?;
    let complaint = "a trace is read more than once, so it must be a file, not a folder or a pipe";
    if path.is_file() { Ok(path) } else { Err(field.error(complaint)) }
}

fn task_model(table: &Field, setup: &Setup, most_tasks: u64) -> Result<TaskModel> {
    let bytes = |key, default_mb: f64| Ok(table.get(key).some_bytes()?.unwrap_or((default_mb * MEGABYTE) as u64));
    Ok(TaskModel {
        block_bytes: bytes("block_size", 64.0)?,
        map_bytes_per_second: bytes("map_throughput", 2.0)?,
        reduce_bytes_per_second: bytes("reduce_throughput", 4.0)?,
        bytes_per_reduce: bytes("bytes_per_reduce", 1024.0)?,
        max_reduces: table.get("max_reduces").whole(1..=most_tasks)?.unwrap_or(999),
        most_maps: most_tasks,
        slowdown: stages::slowdown(table, Slowdown::OF_MAPS)?,
        overhead: table.get("task_overhead").time()?.unwrap_or(2 * SECOND),
        variation: table.get("variation").number(0.0..=100.0)?.unwrap_or(0.25),
        map_size: cluster::request_table(&table.get("map"), setup, Resource::new(1024, 1))?,
        reduce_size: cluster::request_table(&table.get("reduce"), setup, Resource::new(2048, 1))?,
    })
}

fn queue_weights(field: &Field, names: &QueueNames) -> Result<Vec<(Arc<str>, f64)>> {
    if field.is_given() {
        // Sorted, so that the order in which they are written does not change the deal.
        let mut weights = weights(field, |name, weight| names.resolve(name, weight))?;
        weights.sort_by(|a, b| a.0.cmp(&b.0));
        return Ok(weights);
    }
    let leaves = names.by_share();
    if leaves.is_empty() { Ok(vec![(names.default_queue(field)?, 1.0)]) } else { Ok(leaves) }
}

fn answer_weights(field: &Field) -> Result<Vec<(OnPreempt, f64)>> {
    if !field.is_table() {
        return Ok(vec![(master::answer(field)?, 1.0)]);
    }
    let mut mix =
        weights(field, |word, weight| choose(word, &OnPreempt::BY_NAME, &[]).map_err(|why| weight.error(why)))?;
    mix.sort_by_key(|(answer, _)| *answer as u8);
    Ok(mix)
}

/// The choices that have some weight.
fn weights<T: Hash + Eq>(table: &Field, resolve: impl Fn(&str, &Field) -> Result<T>) -> Result<Vec<(T, f64)>> {
    let mut weights = IndexMap::new();
    for (name, weight) in table.dotted_entries()? {
        let choice = resolve(&name, &weight)?;
        // `--set` may spell a queue differently from the file.
        let is_repeat = weights.insert(choice, weight.number(0.0..=1e9)?.unwrap_or(0.0)).is_some();
        if is_repeat && !weight.origin.is_argument() {
            return Err(weight.error("this already has a weight under another spelling; keep one"));
        }
    }
    weights.retain(|_, weight| *weight > 0.0);
    if weights.is_empty() {
        Err(table.error("give at least one weight above 0"))
    } else {
        Ok(weights.into_iter().collect())
    }
}
