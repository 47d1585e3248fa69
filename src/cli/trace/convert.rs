//! `yarnsim trace convert` and `yarnsim trace generate`

use super::Files;
use crate::cli::{warn, would_overwrite};
use crate::interrupt;
use crate::model::error::{Error, Result};
use crate::output::whole_file;
use crate::trace::{Jobs, Reading, Source, TaskModel, Trace, formats};
use clap::{Args, ValueEnum};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// yarnsim's own: a row for each stage
    Csv,
    /// A job trace for Hadoop's Scheduler Load Simulator
    Sls,
}

#[derive(Args)]
struct Destination {
    /// The form to write [default: sls for a .json file, and otherwise csv]
    #[arg(long, value_name = "FORM")]
    to: Option<Form>,
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it is there
    #[arg(long)]
    force: bool,
    /// The seed of whatever has to be drawn
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Args)]
pub struct Generate {
    /// A workload model, such as those in workloads/, or SLS's SYNTH settings
    model: PathBuf,
    /// Multiply the model's rate of arrival, for a larger or a smaller cluster
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    rate: f64,
    /// Stop after this many jobs
    #[arg(long, value_name = "N")]
    max_jobs: Option<usize>,
    #[command(flatten)]
    destination: Destination,
}

pub fn convert(Convert { files, destination }: &Convert) -> Result<()> {
    let trace = files.scan(destination.seed)?;
    destination.write(&trace, trace.jobs())
}

pub fn generate(Generate { model, rate, max_jobs, destination }: &Generate) -> Result<()> {
    if !(1e-6..=1e6).contains(rate) {
        return Err(Error::Input("--rate is a factor from 0.000001 to 1000000".into()));
    }
    let trace =
        Trace::scan(Source { seed: destination.seed, rate_factor: *rate, ..Source::new(vec![model.clone()]) }, None)?;
    if trace.format.reading != Reading::Generated {
        let (path, format) = (model.display(), trace.format.name);
        return Err(Error::Input(format!("{path} is a {format} trace, not a workload model; use `trace convert`")));
    }
    destination.write(&trace, Box::new(trace.jobs().take(max_jobs.unwrap_or(usize::MAX))))
}

impl Destination {
    fn write(&self, trace: &Trace, jobs: Jobs) -> Result<()> {
        warn(trace.report.sentences());
        let Some(path) = &self.out else { return self.write_to(std::io::stdout().lock(), jobs) };
        if path.exists() && !self.force {
            return Err(would_overwrite(path));
        }
        // The file may be the trace that is being read, so Ctrl-C must leave it whole.
        interrupt::catch()?;
        let jobs = Box::new(jobs.map(|job| interrupt::check().and(job)));
        whole_file::write_with(path, |file| self.write_to(file, jobs))
    }

    fn write_to(&self, sink: impl Write, jobs: Jobs) -> Result<()> {
        let is_json = self.out.as_deref().and_then(Path::extension).is_some_and(|end| end.eq_ignore_ascii_case("json"));
        let (mut sink, tasks) = (BufWriter::new(sink), TaskModel::default());
        match self.to.unwrap_or(if is_json { Form::Sls } else { Form::Csv }) {
            Form::Csv => formats::csv::write(&mut sink, jobs, &tasks),
            Form::Sls => formats::sls::write(&mut sink, jobs, &tasks, self.seed).map(warn),
        }
    }
}
