//! SYNTH settings as they are written, in the flat form or the generic one.

use crate::input::Place;
use crate::model::draw::Draws;
use crate::model::time::{LONGEST_RUN, SECOND};
use crate::trace::job::Style;
use crate::trace::json::{Fault, Value};
use indexmap::IndexSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

type Result<T> = std::result::Result<T, Fault>;

const AMOUNTS: RangeInclusive<f64> = 0.0..=1e12;

const MILLISECONDS: &str = "task times are milliseconds, as SLS runs them";
const STREAMS: &str = "a stream job is a service that holds its containers for the job's duration";
const RESERVATIONS: &str = "jobs make no reservations and have no deadlines";
const OPPORTUNISTIC: &str = "opportunistic containers are guaranteed ones";

pub struct Settings {
    pub place: Place,
    pub jobs: i64,
    pub seed: i64,
    pub workloads: Vec<(Workload, f64)>,
    pub assumptions: IndexSet<&'static str>,
}

pub struct Workload {
    pub queue: Option<Arc<str>>,
    pub classes: Vec<(Class, f64)>,
    /// When jobs arrive, in seconds, with weights. An empty range stands for its start.
    pub times: Vec<(Range<u32>, f64)>,
}

pub struct Class {
    pub place: Place,
    pub name: String,
    pub user: Option<Arc<str>>,
    pub style: Style,
    /// The length of a stream job, in seconds.
    pub duration: Option<Sample>,
    /// Maps before reduces.
    pub tasks: Vec<Tasks>,
}

pub struct Tasks {
    pub name: String,
    pub count: Sample,
    pub time: Sample,
    pub memory: Sample,
    pub vcores: Sample,
    pub priority: Option<i32>,
}

pub enum Sample {
    Lognormal { mean: f64, sd: f64 },
    Normal { mean: f64, sd: f64 },
    Discrete(Vec<(f64, f64)>),
}

impl Sample {
    pub fn draw(&self, draws: &mut Draws) -> u64 {
        let drawn = match *self {
            Sample::Lognormal { mean, sd } => draws.lognormal(mean, sd),
            Sample::Normal { mean, sd } => mean + sd * draws.normal(),
            Sample::Discrete(ref values) => *draws.weighted(values),
        };
        drawn.round() as u64
    }

    /// As in SLS, a deviation of 0 stands for a sixth of the mean, and only one that is absent for a constant.
    /// Hadoop: `SynthUtils#getLogNormalDist` and `#getNormalDist`.
    fn around(mean: f64, sd: Option<f64>, is_normal: bool) -> Sample {
        match sd.filter(|_| mean > 0.0).map(|sd| if sd == 0.0 { mean / 6.0 } else { sd }) {
            None => Sample::Discrete(vec![(mean, 1.0)]),
            Some(sd) if is_normal => Sample::Normal { mean, sd },
            Some(sd) => Sample::Lognormal { mean, sd },
        }
    }

    fn flat(class: Value, prefix: &str) -> Result<Sample> {
        let number = |ending| Ok(class.get(&format!("{prefix}_{ending}")).number(AMOUNTS)?.unwrap_or(0.0));
        Ok(Sample::around(number("avg")?, Some(number("stddev")?), false))
    }

    fn generic(sample: Value) -> Result<Sample> {
        if let Some(mean) = sample.get("val").number(AMOUNTS)? {
            let is_normal = match sample.get("dist").text()?.map(str::to_uppercase).as_deref() {
                None | Some("LOGNORM") => false,
                Some("NORM") => true,
                Some(_) => return Err(sample.get("dist").expected("LOGNORM or NORM")),
            };
            return Ok(Sample::around(mean, sample.get("std").number(AMOUNTS)?, is_normal));
        }
        let numbers = |key| -> Result<Vec<f64>> {
            let items = sample.get(key).items()?;
            items.into_iter().map(|item| item.number(AMOUNTS)?.ok_or_else(|| item.missing())).collect()
        };
        let values = numbers("discrete")?;
        if values.is_empty() {
            return Err(sample.expected("an object with `val` or `discrete`"));
        }
        let weights = if sample.get("weights").is_given() { numbers("weights")? } else { vec![1.0; values.len()] };
        if weights.len() != values.len() {
            return Err(sample.get("weights").fault("needs a weight for each value"));
        }
        with_weight(sample.get("weights"), values.into_iter().zip(weights).collect()).map(Sample::Discrete)
    }
}

/// The choices that can be drawn.
fn with_weight<T>(list: Value, mut choices: Vec<(T, f64)>) -> Result<Vec<(T, f64)>> {
    choices.retain(|&(_, weight)| weight > 0.0);
    if choices.is_empty() { Err(list.fault("needs an entry with a weight above 0")) } else { Ok(choices) }
}

fn weight(object: Value, key: &str) -> Result<f64> {
    Ok(object.get(key).number(AMOUNTS)?.unwrap_or(0.0))
}

impl Settings {
    pub fn read(object: Value) -> Result<Settings> {
        let (jobs, list) = (object.get("num_jobs"), object.get("workloads"));
        let mut settings = Settings {
            place: jobs.place(),
            jobs: jobs.whole(0..=i64::MAX)?.ok_or_else(|| jobs.missing())?,
            seed: object.get("rand_seed").whole(i64::MIN..=i64::MAX)?.unwrap_or(0),
            workloads: Vec::new(),
            assumptions: IndexSet::new(),
        };
        let workload = |one| Ok((settings.workload(one)?, weight(one, "workload_weight")?));
        settings.workloads = with_weight(list, list.objects()?.into_iter().map(workload).collect::<Result<_>>()?)?;
        Ok(settings)
    }

    fn assume(&mut self, what: &'static str, applies: bool) {
        if applies {
            self.assumptions.insert(what);
        }
    }

    fn workload(&mut self, object: Value) -> Result<Workload> {
        let (classes, times) = (object.get("job_classes"), object.get("time_distribution"));
        let buckets = times.objects()?;
        let start = |bucket: Value| {
            let time = bucket.get("time");
            Ok(time.whole(0..=(LONGEST_RUN / SECOND) as i64)?.ok_or_else(|| time.missing())? as u32)
        };
        let bucket = |(index, &bucket): (usize, &Value)| {
            Ok((start(bucket)?..start(*buckets.get(index + 1).unwrap_or(&bucket))?, weight(bucket, "weight")?))
        };
        let class = |class| Ok((self.class(class)?, weight(class, "class_weight")?));
        Ok(Workload {
            queue: object.get("queue_name").text()?.map(Arc::from),
            classes: with_weight(classes, classes.objects()?.into_iter().map(class).collect::<Result<_>>()?)?,
            times: with_weight(times, buckets.iter().enumerate().map(bucket).collect::<Result<_>>()?)?,
        })
    }

    fn class(&mut self, class: Value) -> Result<Class> {
        let (list, kind) = (class.get("tasks"), class.get("type"));
        let style = match kind.text()?.filter(|_| list.is_given()).map(str::to_lowercase).as_deref() {
            None | Some("mapreduce") => Style::MapReduce,
            Some("stream") => Style::Service,
            Some(_) => return Err(kind.expected("mapreduce or stream")),
        };
        let mut tasks = Vec::new();
        for object in list.objects()? {
            tasks.push(self.generic_tasks(object, style, &tasks)?);
        }
        if !list.is_given() {
            tasks.extend([self.flat_tasks(class, "map")?, self.flat_tasks(class, "reduce")?]);
        }
        tasks.sort_by_key(|tasks| tasks.name == "reduce");
        let reserves = class.get("reservation").get("val").or(class.get("chance_of_reservation"));
        self.assume(RESERVATIONS, reserves.number(AMOUNTS)?.is_some_and(|chance| chance > 0.0));
        self.assume(if style == Style::Service { STREAMS } else { MILLISECONDS }, true);
        Ok(Class {
            place: class.place(),
            name: class.get("class_name").text()?.unwrap_or("job").into(),
            user: class.get("user_name").text()?.map(Arc::from),
            style,
            duration: (style == Style::Service).then(|| Sample::generic(class.get("duration"))).transpose()?,
            tasks,
        })
    }

    fn note_execution_type(&mut self, value: Value) -> Result<()> {
        self.assume(OPPORTUNISTIC, value.text()?.is_some_and(|word| word.eq_ignore_ascii_case("opportunistic")));
        Ok(())
    }

    /// `name` is map or reduce. Hadoop: `SynthTraceJobProducer#validateJobDef`.
    fn flat_tasks(&mut self, class: Value, name: &str) -> Result<Tasks> {
        self.note_execution_type(class.get(&format!("{name}_execution_type")))?;
        let initial = &name[..1];
        Ok(Tasks {
            name: name.into(),
            count: Sample::flat(class, &format!("{initial}tasks"))?,
            time: Sample::flat(class, &format!("{initial}time"))?,
            memory: Sample::flat(class, &format!("{name}_max_memory"))?,
            vcores: Sample::flat(class, &format!("{name}_max_vcores"))?,
            priority: None,
        })
    }

    fn generic_tasks(&mut self, object: Value, style: Style, earlier: &[Tasks]) -> Result<Tasks> {
        self.note_execution_type(object.get("execution_type"))?;
        let kind = object.get("type");
        let mut name = kind.text()?.unwrap_or("stream").to_lowercase();
        let is_taken = earlier.iter().any(|tasks| tasks.name == name);
        if style == Style::MapReduce && (is_taken || !matches!(&*name, "map" | "reduce")) {
            return Err(kind.expected("map or reduce, once each"));
        } else if is_taken {
            name = format!("{name}-{}", earlier.len());
        }
        Ok(Tasks {
            name,
            count: Sample::generic(object.get("count"))?,
            time: Sample::generic(object.get("time"))?,
            memory: Sample::generic(object.get("max_memory"))?,
            vcores: Sample::generic(object.get("max_vcores"))?,
            priority: object.get("priority").whole(0..=i32::MAX.into())?.map(|priority| priority as i32),
        })
    }
}
