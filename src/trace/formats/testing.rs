//! What the tests of traces share.

use super::Source;
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::Millis;
use crate::trace::job::{TraceJob, TraceStage, Work};
use crate::trace::profile::Profile;
use crate::trace::{TaskModel, Totals, Trace, shards};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;
use std::path::{Path, PathBuf};

pub struct Read {
    pub trace: Trace,
    pub jobs: Vec<TraceJob>,
}

fn saved(texts: &[&str], folder: &Path, change: impl FnOnce(&mut Source)) -> Source {
    let paths: Vec<PathBuf> = (0..texts.len()).map(|index| folder.join(format!("t{index}"))).collect();
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    let mut source = Source::new(paths);
    change(&mut source);
    source
}

/// Each text is a shard, and the content decides the format.
pub fn read_with(texts: &[&str], change: impl FnOnce(&mut Source)) -> Result<Read> {
    scan(saved(texts, tempfile::tempdir().unwrap().path(), change))
}

/// The jobs and the report are the same with everything in memory, with a part on disk, and with all of it there.
pub fn assert_spilling_changes_nothing(texts: &[&str], change: impl FnOnce(&mut Source)) {
    let folder = tempfile::tempdir().unwrap();
    let source = saved(texts, folder.path(), change);
    let [in_memory, spilled @ ..] = [usize::MAX, 5000, 0].map(|budget_bytes| {
        let Read { trace, jobs } = scan(Source { budget_bytes, ..source.clone() }).unwrap();
        (jobs, trace.job_count, trace.report.sentences())
    });
    spilled.iter().for_each(|found| assert_eq!(*found, in_memory));
}

pub fn scan(source: Source) -> Result<Read> {
    let trace = Trace::scan(source, None)?;
    Ok(Read { jobs: trace.jobs().collect::<Result<_>>()?, trace })
}

pub fn read(text: &str) -> Read {
    read_with(&[text], |_| ()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

/// A public trace. They are not ours to ship: `YARNSIM_TEST_DATA` names their folder.
pub fn real_file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("YARNSIM_TEST_DATA").unwrap_or("../shared".into())).join("data/traces").join(name)
}

pub fn real_profile(name: &str) -> Profile {
    Profile::of(&real(name).trace).unwrap()
}

pub fn real(name: &str) -> Read {
    scan(Source::new(shards(&real_file(name)).unwrap())).unwrap()
}

pub fn with_file<T>(name: &str, bytes: impl AsRef<[u8]>, read: impl FnOnce(PathBuf) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read(folder.path().join(name))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The jobs of a trace whose format is told by its content, and the report's sentences.
pub fn jobs(text: &str) -> Result<(Vec<TraceJob>, String)> {
    read_with(&[text], |_| ()).map(|Read { jobs, trace }| (jobs, trace.report.sentences().join("\n")))
}

pub fn stages(job: &TraceJob) -> &[TraceStage] {
    let Work::Stages(stages) = &job.work else { panic!("no stages") };
    stages
}

pub fn durations(stage: &TraceStage) -> Vec<Millis> {
    match stage.duration {
        TaskDuration::Fixed(millis) => vec![millis; stage.tasks as usize],
        TaskDuration::Listed(ref all) => all.to_vec(),
        _ => panic!("drawn"),
    }
}

pub fn assert_refused(text: &str, expected: &str) {
    let message = read_with(&[text], |_| ()).err().unwrap_or_else(|| panic!("{text:?} was read")).to_string();
    assert!(message.contains(expected), "{text:?} gave {message}");
}

/// `clean` has commas, and none in its cells.
pub fn assert_saved_forms_agree(clean: &str) {
    let quoted: String = clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    let separated = [";", "\t", "|", ", "].map(|separator| clean.replace(',', separator));
    let ended = ["\r\n", "\r", "\n\n", ",,\n", "\n,,,\n"].map(|end| clean.replace('\n', end));
    let begun = ["\u{feff}", "Cluster 7, May 2018\n\n", "sep=,\n", "# a comment\n"].map(|top| format!("{top}{clean}"));
    let european = clean.replace(',', ";").replace('.', ",");
    let expected = read(clean);
    for text in separated.into_iter().chain(ended).chain(begun).chain([quoted, european]) {
        let found = read(&text);
        assert_eq!(
            (found.trace.format.name, found.lines()),
            (expected.trace.format.name, expected.lines()),
            "{text:?}"
        );
    }
}

impl Read {
    /// A job is `name@ms user queue`, and each stage `name tasks*ms MB/vcores/GPUs <parents`, with `?` for unknown.
    pub fn lines(&self) -> Vec<String> {
        let line = |job: &TraceJob| {
            let (user, queue) = (job.user.as_deref().unwrap_or("?"), job.queue.as_deref().unwrap_or("?"));
            let mut line = format!("{}@{} {user} {queue}", job.name, job.submit);
            let stages = stages(job);
            for stage in stages {
                let duration = match &stage.duration {
                    TaskDuration::Fixed(millis) => millis.to_string(),
                    other => format!("{other:?}"),
                };
                let amount = |amount: Option<i64>| amount.map_or("?".into(), |amount| amount.to_string());
                let (memory, vcores) = (amount(stage.size.memory_mb), amount(stage.size.vcores));
                line += &format!("; {} {}*{duration} {memory}/{vcores}/{}", stage.name, stage.tasks, stage.size.gpus);
                stage.after.iter().for_each(|&parent| line += &format!(" <{}", stages[parent].name));
            }
            line
        };
        self.jobs.iter().map(line).collect()
    }

    pub fn skipped(&self) -> Vec<(&str, u64)> {
        self.trace.report.skipped_rows().into_iter().collect()
    }

    /// How often the assumptions with these words were made.
    pub fn assumed(&self, words: &str) -> u64 {
        self.trace.report.assumptions.iter().filter(|(what, _)| what.contains(words)).map(|(_, times)| times).sum()
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.jobs.iter().for_each(|job| totals.add(job.submit, &TaskModel::default().stages(job), |size| size));
        totals
    }
}
