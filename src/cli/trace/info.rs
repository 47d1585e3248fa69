//! `yarnsim trace info`

use super::{Files, nodes, rows};
use crate::cli::{print, print_json};
use crate::model::error::Result;
use crate::model::time::{Millis, SECOND, seconds, spell};
use crate::trace::Trace;
use crate::trace::formats::node_lists;
use crate::trace::profile::{ARRIVAL_BINS, Profile};
use clap::Args;
use hdrhistogram::Histogram;
use indexmap::IndexMap;
use serde_json::{Value, json};

const PERCENTILES: [(&str, f64); 5] = [("min", 0.0), ("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1.0)];
const BAR_WIDTH: u64 = 50;
const NAMED_QUEUES: usize = 8;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// The seed from which a workload model is drawn
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let Files { files, format, skip_bad_rows } = &arguments.files;
    let (lists, others) = node_lists::separate(files);
    if let ([list], [], None) = (&lists[..], &others[..], format) {
        return nodes::execute(list, *skip_bad_rows, arguments.json);
    }
    let trace = arguments.files.scan(arguments.seed)?;
    let profile = Profile::of(&trace)?;
    if arguments.json { print_json(&as_json(&trace, &profile)) } else { print(&as_text(&trace, &profile)) }
}

fn rounded(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0
}

fn to_four_digits(number: u64) -> u64 {
    let step = 10u64.pow(number.checked_ilog10().unwrap_or(0).saturating_sub(3));
    (number + step / 2) / step * step
}

/// Each with its key in JSON and its title in text.
fn distributions(profile: &Profile) -> [(&'static str, &'static str, [f64; 5]); 3] {
    let percentiles = |histogram: &Histogram<u64>, unit: f64| {
        PERCENTILES.map(|(_, part)| {
            to_four_digits(histogram.median_equivalent(histogram.value_at_quantile(part))) as f64 / unit
        })
    };
    [
        ("job_tasks", "tasks in a job", percentiles(&profile.tasks_by_job.0, 1.0)),
        ("task_duration_s", "task duration, s", percentiles(&profile.millis_by_task.0, 1000.0)),
        ("task_memory_mb", "task memory, MB", percentiles(&profile.megabytes_by_task.0, 1.0)),
    ]
}

fn offered(profile: &Profile) -> Option<[f64; 3]> {
    let totals = &profile.totals;
    Some([totals.offered(0)? / 1024.0, totals.offered(1)?, totals.offered(2)?].map(rounded))
}

fn as_json(trace: &Trace, profile: &Profile) -> Value {
    let (totals, report) = (&profile.totals, &trace.report);
    let named = |values: [f64; 5]| PERCENTILES.iter().map(|(name, _)| *name).zip(values).collect::<IndexMap<_, _>>();
    let facts = json!({
        "format": trace.format.name,
        "jobs": totals.jobs,
        "tasks": totals.tasks,
        "users": profile.users.len(),
        "queues": profile.queues.len(),
        "queue_names": profile.queues.keys().collect::<Vec<_>>(),
        "kinds": profile.styles.iter().map(|(style, jobs)| (style.name(), jobs)).collect::<IndexMap<_, _>>(),
        "span_s": seconds(totals.span()),
        "task_seconds": rounded(totals.task_millis / 1000.0),
        "gb_seconds": rounded(totals.work[0] / 1_024_000.0),
        "vcore_seconds": rounded(totals.work[1] / 1000.0),
        "offered_load": offered(profile).map(|[gb, vcores, gpus]| json!({"gb": gb, "vcores": vcores, "gpus": gpus})),
        "percentiles": distributions(profile).map(|(key, _, values)| (key, named(values))).into_iter().collect::<IndexMap<_, _>>(),
        "arrivals": profile.arrivals,
    });
    rows::add_to_json(facts, report)
}

fn to_the_second(time: Millis) -> String {
    spell(if time < 60 * SECOND { time } else { time / SECOND * SECOND })
}

fn as_text(trace: &Trace, profile: &Profile) -> String {
    let (totals, report) = (&profile.totals, &trace.report);
    let kinds: Vec<String> = profile.styles.iter().map(|(style, jobs)| format!("{jobs} {}", style.name())).collect();
    let mut queues: Vec<&str> = profile.queues.keys().take(NAMED_QUEUES).map(|queue| &**queue).collect();
    if profile.queues.len() > NAMED_QUEUES {
        queues.push("...");
    }
    let recorded = |count: usize, text: String| if count == 0 { "not recorded".into() } else { text };
    let load = offered(profile).map_or("none, as all the jobs come at once".into(), |[gb, vcores, gpus]| {
        let gpus = if gpus > 0.0 { format!(" and {gpus:.1} GPUs") } else { String::new() };
        let ams = if profile.largest_mean_mb > 0.0 { "included" } else { "left out" };
        format!("{gb:.1} GB, {vcores:.1} vcores{gpus} on average, AMs {ams}")
    });
    let facts = [
        ("jobs", format!("{} ({})", totals.jobs, kinds.join(", "))),
        ("tasks", totals.tasks.to_string()),
        ("users", recorded(profile.users.len(), profile.users.len().to_string())),
        ("queues", recorded(queues.len(), format!("{} ({})", profile.queues.len(), queues.join(", ")))),
        ("span", to_the_second(totals.span())),
        ("work", format!("{:.0} task-seconds, {:.0} GB-s", totals.task_millis / 1000.0, totals.work[0] / 1_024_000.0)),
        ("offered load", load),
    ];

    let row =
        |title: &str, cells: [String; 5]| format!("{title:<18}{}", cells.map(|cell| format!("{cell:>11}")).concat());
    let mut lines = vec![String::new(), row("", PERCENTILES.map(|(name, _)| name.into()))];
    lines.extend(distributions(profile).map(|(_, title, values)| row(title, values.map(|value| value.to_string()))));

    if totals.span() >= ARRIVAL_BINS as Millis {
        lines.extend([String::new(), "jobs submitted, from".into()]);
        let tallest = profile.arrivals.into_iter().max().unwrap_or(1);
        for (bin, jobs) in (0..).zip(profile.arrivals) {
            let from = to_the_second(totals.first_submit + (totals.span() + 1) * bin / ARRIVAL_BINS as Millis);
            let bar = "#".repeat((jobs * BAR_WIDTH).div_ceil(tallest) as usize);
            lines.push(format!("{from:>16} {jobs:>8} {bar}").trim_end().into());
        }
    }
    rows::describe(trace.format.name, report, &facts, lines)
}
