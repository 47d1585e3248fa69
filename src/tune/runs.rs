//! Makes batches of runs on the current thread pool, and stops a run that can no longer meet a requirement.

use super::goal::{GUARANTEE, Goal, figures_of};
use super::space::Space;
use super::store::Store;
use super::subject::Setting;
use crate::comparison::tuning::Values;
use crate::experiment::sweep::Shard;
use crate::experiment::{self, run};
use crate::interrupt;
use crate::meter::{Meter, NoRecords, Report, split_key};
use crate::model::error::{Error, Result};
use crate::model::fact::Fact;
use crate::scenario::{Overrides, Part, Scenario};
use crate::sim::Mode;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The figures by which a queue gains or loses.
pub const QUEUE_FIGURES: [&str; 3] = ["wait_p95_s", "job_time_mean_s", "wasted_work_gb_s"];

/// Looking at the floors takes a pass over the applications, so it waits for a twentieth more facts, or for this many.
const FEWEST_FACTS_BETWEEN_LOOKS: usize = 200;

#[derive(Clone, Serialize)]
pub struct Order {
    pub settings: Vec<Setting>,
    pub seed: u64,
    pub part: Part,
    /// The run stops once one of these figures is sure to pass its bound.
    pub ceilings: Vec<(String, f64)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Measured {
    pub figures: Values,
    pub stop: Option<Stop>,
    /// Why the scenario does not load with these settings.
    pub refusal: Option<String>,
    /// Each figure of the goal that had nothing to measure, and why.
    pub lacks: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Stop {
    pub key: String,
    /// The least that the figure would have come to.
    pub floor: f64,
    pub ceiling: f64,
    pub at_s: f64,
    /// The part of the applications that had ended.
    pub progress: f64,
}

/// How many of the runs this process makes.
#[derive(Clone, Copy)]
pub enum Share {
    All,
    /// A share of the first batch that is not complete.
    OfNextBatch(Shard),
    None,
}

pub struct Runner<'a> {
    maker: Maker<'a>,
    share: Share,
    known: RefCell<FxHashMap<String, Rc<Measured>>>,
    /// How many runs the batch lacked at which the tuning paused, since only a share of it was to be made.
    pub paused_before: Cell<Option<usize>>,
}

/// The part of a [`Runner`] that its threads share.
struct Maker<'a> {
    space: &'a Space<'a>,
    goal: &'a Goal,
    store: &'a Store,
    on_run: &'a (dyn Fn() + Sync),
}

impl<'a> Runner<'a> {
    pub fn new(
        space: &'a Space<'a>,
        goal: &'a Goal,
        store: &'a Store,
        share: Share,
        on_run: &'a (dyn Fn() + Sync),
    ) -> Runner<'a> {
        Runner {
            maker: Maker { space, goal, store, on_run },
            share,
            known: RefCell::default(),
            paused_before: Cell::new(None),
        }
    }

    /// Each order's result, and whether this is the first time that it was asked for.
    pub fn run(&self, orders: &[Order]) -> Result<Vec<(Rc<Measured>, bool)>> {
        let (maker, mut known) = (&self.maker, self.known.borrow_mut());
        let names: Vec<String> = orders.iter().map(|order| json!(order).to_string()).collect();
        let is_new: Vec<bool> = names.iter().map(|name| !known.contains_key(name)).collect();
        let mut missing = Vec::new();
        for index in (0..orders.len()).filter(|&index| is_new[index]) {
            match maker.store.find(&maker.question(&orders[index]), maker.space.may_change) {
                Some(measured) => {
                    known.insert(names[index].clone(), Rc::new(measured));
                    (maker.on_run)();
                }
                None => missing.push(index),
            }
        }
        let is_own = |index: &&usize| match self.share {
            Share::All => true,
            Share::OfNextBatch(shard) => **index % shard.count as usize == shard.index as usize,
            Share::None => false,
        };
        let own: Vec<usize> = missing.iter().filter(is_own).copied().collect();
        let made = own.iter().par_bridge().map(|&index| Ok((index, maker.make(&orders[index])?)));
        for (index, measured) in made.collect::<Result<Vec<_>>>()? {
            known.insert(names[index].clone(), Rc::new(measured));
        }
        if !missing.is_empty() && !matches!(self.share, Share::All) {
            self.paused_before.set(Some(missing.len()));
            return Err(Error::Interrupted("the rest of the batch is for others to make".into()));
        }
        Ok(names.iter().map(|name| Rc::clone(&known[name])).zip(is_new).collect())
    }
}

impl Maker<'_> {
    fn question(&self, order: &Order) -> Value {
        let hashes: Vec<&String> = self.space.inputs.iter().map(|input| &input.sha256).collect();
        json!([self.space.subject.overrides.options(), hashes, self.goal.figures, self.goal.guards, order])
    }

    fn make(&self, order: &Order) -> Result<Measured> {
        interrupt::check()?;
        let subject = self.space.subject;
        let measured =
            match subject.load_with(&Overrides { seed: Some(order.seed), ..subject.overrides_with(&order.settings) }) {
                Ok(scenario) => experiment::without_panic(|| subject.with_files(|| self.measure(scenario, order)))?,
                Err(Error::Input(why)) if !order.settings.is_empty() => {
                    Measured { refusal: Some(why), ..Measured::default() }
                }
                Err(error) => return Err(error),
            };
        self.store.save(&self.question(order), &measured)?;
        (self.on_run)();
        Ok(measured)
    }

    fn measure(&self, mut scenario: Scenario, order: &Order) -> Result<Measured> {
        let has_changed = |path, hash| self.space.inputs.iter().any(|first| first.path == path && first.sha256 != hash);
        if let Some(input) = scenario.inputs.iter().find(|input| has_changed(&*input.path, &*input.sha256)) {
            return Err(Error::Input(format!("{} has changed since the tuning started", input.path.display())));
        }
        scenario.keep(order.part);
        let mut lookout = Lookout { ceilings: &order.ceilings, apps: scenario.app_count, ..Lookout::default() };
        let watch = |meter: &Meter, facts: &[Fact]| lookout.watch(meter, facts);
        let report = run::run_watched(&scenario, self.space.subject.policies, Mode::default(), &mut NoRecords, watch);
        match lookout.stop {
            Some(stop) => Ok(Measured { stop: Some(stop), ..Measured::default() }),
            None => Ok(self.read(&report?)),
        }
    }

    fn read(&self, report: &Report) -> Measured {
        let mut figures = figures_of(&report.summary);
        for key in &self.goal.figures {
            // Without a long episode of starvation there is no percentile, and a wait that the figure leaves out must
            // not pass for none.
            let longest = key.replace("reclaim_p50_s", "reclaim_max_s").replace("reclaim_p95_s", "reclaim_max_s");
            if let Some(left_out) = report.wait_left_out(&longest) {
                let value = figures[key].as_f64().or(figures[&longest].as_f64());
                figures[key] = json!(value.unwrap_or(0.0).max(left_out));
            }
        }
        let is_named = |key: &String| self.goal.figures.contains(key) || self.goal.guards.contains(key);
        let is_of_each_leaf = |name: &str| name == GUARANTEE || QUEUE_FIGURES.contains(&name);
        figures.insert(GUARANTEE.into(), json!(report.summary.queues[0].guarantee_gb));
        figures.retain(|key, _| match split_key(key) {
            (Some(path), name) => is_named(key) || report.summary.queues[path].leaf && is_of_each_leaf(name),
            (None, name) => name != "format_version",
        });
        let lacks = self.goal.figures.iter().filter_map(|key| Some((key.clone(), report.why_unmeasured(key, true)?)));
        Measured { figures, lacks: lacks.collect(), ..Measured::default() }
    }
}

/// Looks now and then whether a figure is sure to pass its ceiling. The facts set the pace, so a run always stops at
/// the same place.
#[derive(Default)]
struct Lookout<'a> {
    ceilings: &'a [(String, f64)],
    apps: u64,
    submitted: u64,
    ended: u64,
    facts: usize,
    next_look: usize,
    stop: Option<Stop>,
}

impl Lookout<'_> {
    fn watch(&mut self, meter: &Meter, facts: &[Fact]) -> Result<()> {
        for fact in facts {
            self.submitted += u64::from(matches!(fact, Fact::Submitted { .. }));
            self.ended += u64::from(matches!(fact, Fact::AppEnded { .. }));
        }
        self.facts += facts.len();
        if self.facts < self.next_look {
            return Ok(());
        }
        self.next_look = self.facts + FEWEST_FACTS_BETWEEN_LOOKS.max(self.facts / 20);
        let floor = |key: &str| meter.floor(key, self.apps.saturating_sub(self.submitted));
        self.stop = self.ceilings.iter().find_map(|(key, ceiling)| {
            let (least, progress) =
                (floor(key).filter(|least| least > ceiling)?, self.ended as f64 / self.apps.max(1) as f64);
            Some(Stop { key: key.clone(), floor: least, ceiling: *ceiling, at_s: floor("end_time_s")?, progress })
        });
        self.stop.as_ref().map_or(Ok(()), |_| Err(Error::Interrupted("the run cannot meet a requirement".into())))
    }
}
