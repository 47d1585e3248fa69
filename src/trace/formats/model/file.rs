//! A model as it is written.

use super::distribution::{Amount, Bytes, Distribution, Number, Time};
use crate::input::{self, Place};
use crate::model::error::Result;
use crate::trace::job::Style;
use indexmap::IndexMap;
use serde::Deserialize;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use toml::Spanned;

const FORMAT_VERSION: i64 = 1;
const LARGEST_FILE_BYTES: u64 = 1 << 20;
const MAX_USERS: u32 = 1_000_000;
const MAX_BURST_JOBS: f64 = 100_000.0;
/// One for each minute.
const MAX_PARTS_OF_A_DAY: usize = 1440;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    #[serde(rename = "model")]
    _version: i64,
    pub name: Option<String>,
    pub length: Amount<Time>,
    pub arrivals: Spanned<Arrivals>,
    pub users: Option<Spanned<Users>>,
    pub queues: Option<Spanned<IndexMap<Arc<str>, Amount<Number>>>>,
    pub classes: Spanned<Vec<Spanned<Class>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arrivals {
    pub per_hour: Amount<Number>,
    pub daily: Option<Spanned<Vec<Amount<Number>>>>,
    pub bursts: Option<Spanned<Bursts>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bursts {
    pub share: Amount<Number>,
    pub jobs: Amount<Number>,
    pub within: Amount<Time>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Users {
    pub count: u32,
    pub skew: Option<Amount<Number>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    pub weight: Option<Amount<Number>>,
    kind: Option<Kind>,
    pub queue: Option<Arc<str>>,
    pub priority: Option<i32>,
    #[serde(default)]
    pub unmanaged: bool,
    #[serde(default)]
    pub stages: Vec<Stage>,
    pub input: Option<Distribution<Bytes>>,
    pub shuffle: Option<Distribution<Bytes>>,
    pub output: Option<Distribution<Bytes>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Kind(Style);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: Option<String>,
    pub tasks: Option<Distribution<Number>>,
    pub duration: Distribution<Time>,
    pub variation: Option<Amount<Number>>,
    pub memory: Option<Distribution<Bytes>>,
    pub vcores: Option<Distribution<Number>>,
    pub gpus: Option<Distribution<Number>>,
    pub state: Option<Distribution<Bytes>>,
    #[serde(default)]
    pub gang: bool,
}

impl TryFrom<String> for Kind {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Kind, Self::Error> {
        let style = Style::BY_NAME.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word));
        style.map(|&(_, style)| Kind(style)).ok_or("`kind` is one of batch, mapreduce, spark and service")
    }
}

impl Class {
    pub fn weight(&self) -> f64 {
        self.weight.as_ref().map_or(1.0, |weight| weight.0)
    }

    pub fn style(&self) -> Style {
        self.kind.map_or(if self.input.is_some() { Style::MapReduce } else { Style::Batch }, |kind| kind.0)
    }

    fn complaint(&self) -> Option<&'static str> {
        let has_bytes = self.input.is_some() || self.shuffle.is_some() || self.output.is_some();
        let varies = self.stages.iter().any(|stage| stage.variation.is_some());
        Some(match self.style() {
            _ if self.stages.is_empty() && self.input.is_none() => "a class needs `stages`, or `input`",
            _ if has_bytes && !self.stages.is_empty() => "a class has `stages` or bytes, not both",
            Style::Service if has_bytes || varies => "a service has `stages`, whose replicas last one time",
            Style::MapReduce if self.stages.len() > 2 => "MapReduce has two stages, maps and reduces",
            Style::Batch => return None,
            _ if self.stages.iter().any(|stage| stage.gang) => "only a batch class can have a gang",
            _ => return None,
        })
    }
}

impl Model {
    /// The first thing that is wrong, and where.
    fn complaint(&self) -> Option<(Range<usize>, String)> {
        let Arrivals { daily, bursts, .. } = self.arrivals.get_ref();
        if let Some(daily) = daily
            && (daily.get_ref().len() > MAX_PARTS_OF_A_DAY || daily.get_ref().iter().all(|weight| weight.0 == 0.0))
        {
            return Some((daily.span(), format!("`daily` has up to {MAX_PARTS_OF_A_DAY} weights, not all 0")));
        }
        if let Some(bursts) = bursts
            && (bursts.get_ref().share.0 > 1.0 || !(1.0..=MAX_BURST_JOBS).contains(&bursts.get_ref().jobs.0))
        {
            return Some((bursts.span(), format!("`share` is at most 1, and `jobs` from 1 to {MAX_BURST_JOBS}")));
        }
        if let Some(users) = self.users.as_ref().filter(|users| !(1..=MAX_USERS).contains(&users.get_ref().count)) {
            return Some((users.span(), format!("the `count` of users is from 1 to {MAX_USERS}")));
        }
        if let Some(queues) = self.queues.as_ref().filter(|all| all.get_ref().values().all(|weight| weight.0 == 0.0)) {
            return Some((queues.span(), "give at least one queue a weight above 0".into()));
        }
        let classes = self.classes.get_ref();
        if classes.iter().all(|class| class.get_ref().weight() == 0.0) {
            return Some((self.classes.span(), "give at least one class a `weight` above 0".into()));
        }
        classes.iter().find_map(|class| Some((class.span(), class.get_ref().complaint()?.into())))
    }
}

/// A model's text, for telling the line of an offset.
pub struct File {
    path: Arc<Path>,
    text: String,
}

impl File {
    pub fn read(path: &Path) -> Result<File> {
        let mut bytes = Vec::new();
        let mut start = input::open_as_saved(path)?.take(LARGEST_FILE_BYTES + 1);
        start.read_to_end(&mut bytes).map_err(|error| input::unreadable(path, &error))?;
        if bytes.len() as u64 > LARGEST_FILE_BYTES {
            return Err(input::error_at(path, 1, "a model may be at most 1 MB long"));
        }
        Ok(File { path: path.into(), text: input::with_lf(&input::decode(path, &bytes)?) })
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        let line_ends = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        Place { file: Arc::clone(&self.path), line: 1 + line_ends as u64 }
    }

    fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let place = self.place(error.span().unwrap_or_default());
            let line = self.text.lines().nth(place.line as usize - 1).unwrap_or_default();
            place.error(format!("{} (in {})", error.message().trim(), input::quote(line.trim())))
        })
    }

    pub fn model(&self) -> Result<Model> {
        #[derive(Deserialize)]
        struct Version {
            model: Option<Spanned<i64>>,
        }
        // First, because a later version may have keys that this one lacks.
        let version = self.parse::<Version>()?.model;
        if version.as_ref().is_none_or(|version| *version.get_ref() != FORMAT_VERSION) {
            let place = self.place(version.map_or(0..0, |version| version.span()));
            return Err(place.error(format!("this yarnsim reads models that start with `model = {FORMAT_VERSION}`")));
        }
        let model: Model = self.parse()?;
        model.complaint().map_or(Ok(model), |(span, complaint)| Err(self.place(span).error(complaint)))
    }
}
