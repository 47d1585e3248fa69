//! What is to be made least or greatest, and what must hold meanwhile.

use crate::comparison::tuning::{Objective, Values};
use crate::experiment::run::empty_report;
use crate::meter::{Figure, Summary, Unit, split_key};
use crate::model::error::{Error, Result};
use crate::model::time::seconds;
use crate::model::units::parse_time;
use crate::output::significant;
use crate::scenario::{self, Expectation, Scenario, plain_key, spell_figure};
use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::{Value, json};

pub const GUARANTEE: &str = "guarantee_gb";
/// The ways to lose an application. A candidate could flatter its other figures by any of them.
pub const LOSSES: [&str; 4] = ["apps_rejected", "apps_failed", "apps_unfinished", WITHOUT_A_TASK];
/// The accepted applications that never got a task's container. No summary has this count. It catches a candidate that
/// starves some of the applications that the end of the run would have cut short anyway.
const WITHOUT_A_TASK: &str = "apps_without_a_task";

/// A summary's figures, and the counts of [`WITHOUT_A_TASK`].
pub fn figures_of(summary: &Summary) -> Values {
    let mut figures = scenario::figures(&json!(summary));
    figures.insert(WITHOUT_A_TASK.into(), json!(summary.queues[0].apps_without_a_task));
    let of_queues = summary.queues.iter();
    figures.extend(
        of_queues.map(|(path, queue)| (format!("queues.{path}.{WITHOUT_A_TASK}"), json!(queue.apps_without_a_task))),
    );
    figures
}

/// The goal as it was typed.
pub struct Wishes {
    pub minimize: Vec<String>,
    pub maximize: Vec<String>,
    pub require: Vec<String>,
    pub allows_losses: bool,
}

pub struct Requirement {
    /// A varied key, or a figure's full key.
    pub key: String,
    pub condition: Expectation,
}

pub struct Goal {
    pub objectives: Vec<Objective>,
    pub requirements: Vec<Requirement>,
    /// The counts of lost applications that may be no higher than at the start.
    pub guards: Vec<String>,
    /// The full keys of the figures that the objectives and the requirements name.
    pub figures: Vec<String>,
    /// Each key of a queue's figure that was typed without `root.`, and its full key.
    pub aliases: Vec<(String, String)>,
}

/// How far a candidate is from breaking what must hold.
pub struct Judgement {
    pub broken: Vec<String>,
    /// The logarithm of the worst ratio of a figure to its bound. It is above 0 if and only if something is broken.
    pub excess: f64,
    /// Something is broken, and it is only the guards.
    pub only_loses_apps: bool,
}

impl Wishes {
    /// The key of each objective and each requirement.
    pub fn keys(&self) -> Vec<String> {
        let required = self.require.iter().map(|text| split_condition(text).0);
        self.minimize.iter().chain(&self.maximize).map(String::as_str).chain(required).map(plain_key).collect()
    }
}

pub fn split_condition(text: &str) -> (&str, &str) {
    let (key, condition) = text.split_at(text.find(['<', '>', '=', '!']).unwrap_or(text.len()));
    (key, if condition.contains("..") { condition.trim_start_matches('=') } else { condition })
}

/// The condition with any time or percent in it as the plain number that the figure would be.
pub fn in_plain_numbers(condition: &str, key: &str) -> String {
    let unit = Figure::named(split_key(key).1).map(|figure| figure.unit);
    let plain = |bound: &str| {
        let number = match unit {
            Some(Unit::Seconds) if bound.trim().ends_with(char::is_alphabetic) => parse_time(bound).ok().map(seconds),
            Some(Unit::Fraction) => {
                bound.trim().strip_suffix('%').and_then(|it| format!("{}e-2", it.trim()).parse().ok())
            }
            _ => None,
        };
        number.map_or(bound.trim().into(), |number: f64| number.to_string())
    };
    let (sign, bounds) = condition.split_at(condition.find(|c| !"<>=!".contains(c)).unwrap_or(0));
    format!("{sign}{}", bounds.split("..").map(plain).join(".."))
}

impl Goal {
    pub fn read(wishes: &Wishes, varied: &[&str], start: &Scenario) -> Result<Goal> {
        let mut known = figures_of(&empty_report(start)?.summary);
        known.extend(varied.iter().map(|&key| (key.into(), json!(0))));
        let (mut objectives, mut requirements, mut aliases) = (Vec::<Objective>::new(), Vec::new(), Vec::new());
        let mut full_key = |typed: &str, origin: &str| {
            let typed = plain_key(typed);
            let key = scenario::full_key(&typed, origin, &known).map_err(|error| match start.given_value(&typed) {
                Some(_) => Error::Input(format!("{origin}: this is a key of the scenario; add --vary {typed}=A..B")),
                None => error,
            })?;
            aliases.extend((typed != key).then(|| (typed, key.clone())));
            Ok::<_, Error>(key)
        };
        for (option, keys) in [("--minimize", &wishes.minimize), ("--maximize", &wishes.maximize)] {
            for typed in keys {
                let key = full_key(typed, &format!("{option} {typed}"))?;
                if known[&key].is_string() || known[&key].is_boolean() {
                    return Err(Error::Input(format!("{option} {typed}: this is no number; use it in --require")));
                } else if objectives.iter().any(|other| other.key == key) {
                    return Err(Error::Input(format!("{option} {typed}: this is an objective already")));
                }
                let is_a_setting = varied.contains(&key.as_str());
                objectives.push(Objective { key, is_maximized: option == "--maximize", is_a_setting });
            }
        }
        if objectives.len() > 2 {
            return Err(Error::Input("there can be one objective or two; turn the others into --require".into()));
        }
        for text in &wishes.require {
            let ((typed, written), origin) = (split_condition(text), format!("--require {text}"));
            Expectation::of_argument(typed.trim(), if written.is_empty() { "" } else { "0" }, &origin)?;
            let key = full_key(typed, &origin)?;
            let condition = Expectation::of_argument(&key, &in_plain_numbers(written, &key), &origin)?;
            condition.broken_by(&known)?;
            requirements.push(Requirement { key, condition });
        }

        let named = objectives.iter().map(|objective| &objective.key).chain(requirements.iter().map(|it| &it.key));
        let figures = named.filter(|key| !varied.contains(&key.as_str())).unique().cloned().collect_vec();
        let mut goal = Goal { objectives, requirements, guards: Vec::new(), figures, aliases };
        if goal.is_sizing() && goal.figures.is_empty() {
            let example = "say what must hold, as in --require 'wait_p95_s<=300'";
            return Err(Error::Input(format!("nothing bounds `{}`; {example}", goal.objectives[0].key)));
        }
        if !wishes.allows_losses {
            goal.guards = goal.guards();
        }
        Ok(goal)
    }

    /// A requirement on one of the counts says how many the user will bear, and so lifts that guard.
    fn guards(&self) -> Vec<String> {
        let is_required = |key: &String| self.requirements.iter().any(|requirement| requirement.key == *key);
        let of_queues = |loss: &'static str| self.queues().into_iter().map(move |path| format!("queues.{path}.{loss}"));
        let losses = LOSSES.into_iter().filter(|loss| !is_required(&loss.to_string()));
        losses
            .flat_map(|loss| [loss.into()].into_iter().chain(of_queues(loss)))
            .filter(|key| !is_required(key))
            .collect()
    }

    /// The paths of the queues whose figures the goal names.
    pub fn queues(&self) -> IndexSet<&str> {
        self.figures.iter().filter_map(|key| split_key(key).0).collect()
    }

    /// Whether the only objective is a varied key.
    pub fn is_sizing(&self) -> bool {
        matches!(&self.objectives[..], [only] if only.is_a_setting)
    }

    /// The required figures that add up over a run, unlike a mean, a percentile or a fraction.
    pub fn required_totals(&self) -> impl Iterator<Item = &String> {
        let is_a_total = |key: &&String| {
            let name = split_key(key).1;
            let is_a_ratio =
                Figure::named(name).is_some_and(|figure| matches!(figure.unit, Unit::Fraction | Unit::Word));
            let is_a_statistic =
                ["_p50", "_p95", "_max", "_mean", "_peak", "_stddev", GUARANTEE].iter().any(|part| name.contains(part));
            self.figures.contains(key) && !is_a_ratio && !is_a_statistic
        };
        self.requirements.iter().map(|requirement| &requirement.key).unique().filter(is_a_total)
    }

    pub fn names(&self, key: &str) -> bool {
        self.objectives.iter().any(|it| it.key == key) || self.requirements.iter().any(|it| it.key == key)
    }

    /// Each objective as something of which less is better. A figure that is null is the worst.
    pub fn costs(&self, figures: &Values) -> Vec<f64> {
        let cost = |objective: &Objective| {
            let value = figures.get(&objective.key).and_then(Value::as_f64);
            value.map_or(f64::INFINITY, |value| if objective.is_maximized { -value } else { value })
        };
        self.objectives.iter().map(cost).collect()
    }

    /// Each figure that has an upper bound, with that bound.
    pub fn ceilings(&self, at_start: &Values) -> Vec<(String, f64)> {
        let required = self.requirements.iter().filter_map(|it| Some((it.key.clone(), it.condition.bounds()[1]?)));
        let guarded = self.guards.iter().filter_map(|key| Some((key.clone(), at_start.get(key)?.as_f64()?)));
        required.filter(|(key, _)| self.figures.contains(key)).chain(guarded).collect()
    }

    /// `runs` are the figures of each seed. A number is judged by its mean, and a word in every run.
    pub fn judge(&self, means: &Values, runs: &[&Values], at_start: &Values) -> Judgement {
        let mut judgement = Judgement { broken: Vec::new(), excess: -1.0, only_loses_apps: false };
        for Requirement { key, condition } in &self.requirements {
            let mean = means.get(key).unwrap_or(&Value::Null);
            let words = runs.iter().filter_map(|run| run.get(key)).filter(|it| it.is_string() || it.is_boolean());
            let value = words.into_iter().find(|word| !condition.holds(word)).unwrap_or(mean);
            let [least, most] = condition.bounds();
            let excesses =
                value.as_f64().map(|value| [least.map(|it| excess(it, value)), most.map(|it| excess(value, it))]);
            let worst = excesses.into_iter().flatten().flatten().reduce(f64::max);
            let complaint = || {
                format!("{key} is {} (required: {})", spelt(value, least.into_iter().chain(most)), condition.written)
            };
            judgement.add(worst, (!condition.holds(value)).then(complaint));
        }
        for objective in self.objectives.iter().filter(|it| !means.get(&it.key).is_some_and(Value::is_number)) {
            judgement.add(None, (!objective.is_a_setting).then(|| format!("{} has nothing to measure", objective.key)));
        }
        let was_met = judgement.broken.is_empty();
        for key in &self.guards {
            let Some((lost, before)) =
                means.get(key).and_then(Value::as_f64).zip(at_start.get(key).and_then(Value::as_f64))
            else {
                continue;
            };
            let complaint = || format!("{key} is {} ({} at the start)", significant(lost, 4), significant(before, 4));
            judgement.add(Some(excess(lost, before)).filter(|_| lost > before), (lost > before).then(complaint));
        }
        judgement.only_loses_apps = was_met && !judgement.broken.is_empty();
        judgement
    }
}

/// A number has as many digits as it takes to tell it from its bounds.
pub fn spelt(value: &Value, bounds: impl Iterator<Item = f64> + Clone) -> String {
    let Some(number) = value.as_f64() else { return spell_figure(value) };
    let is_clear =
        |&digits: &u32| bounds.clone().all(|bound| significant(bound, digits) != significant(number, digits));
    significant(number, (4..9).find(is_clear).unwrap_or(4))
}

/// About the logarithm of `value / bound`, and finite where either is 0. A count that is at its bound of 0 is safe.
pub fn excess(value: f64, bound: f64) -> f64 {
    let offset = if bound == 0.0 { 1.0 } else { 0.05 * bound.abs() };
    if value == 0.0 && bound == 0.0 { -1.0 } else { libm::log((value.max(0.0) + offset) / (bound.max(0.0) + offset)) }
}

impl Judgement {
    fn add(&mut self, excess: Option<f64>, complaint: Option<String>) {
        let own = match complaint {
            Some(_) => excess.unwrap_or(2.0).clamp(1e-6, 8.0),
            None => excess.unwrap_or(-1.0).min(0.0),
        };
        self.excess = self.excess.max(own);
        self.broken.extend(complaint);
    }
}

#[test]
fn a_bound_may_be_a_time_or_a_percent() {
    let plain = |text| {
        let (key, condition) = split_condition(text);
        in_plain_numbers(condition, key.trim())
    };
    assert_eq!(
        ["wait_p95_s <= 5m", "queues.a.wait_max_s=30s..1h", "utilization>7%"].map(plain),
        ["<=300", "30..3600", ">0.07"]
    );
    assert_eq!(["verdict=finished", "wasted_work_gb_s<=5m", "cost!=3"].map(plain), ["=finished", "<=5m", "!=3"]);
}
