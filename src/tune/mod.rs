//! From a goal to the settings that meet it: a search, then trimming, then a confirmation on what the search never saw.

mod answer;
mod choice;
mod configuration;
mod confirm;
mod contrasts;
mod goal;
mod promise;
mod range;
mod runs;
mod search;
mod sizing;
mod space;
mod store;
mod subject;
mod surrogate;
mod trials;
mod trim;
mod usual_values;
mod varied_key;
mod wording;

pub use answer::Answer;
pub use goal::{Wishes, in_plain_numbers, split_condition};
pub use runs::Share;
pub use store::Store;
pub use subject::Subject;

use crate::comparison::tuning::{Stage, Varied};
use crate::experiment::sweep::axis::{self, Axis};
use crate::model::error::{Error, Result};
use crate::scenario::Part;
use answer::Findings;
use confirm::NewSeeds;
use goal::{Goal, LOSSES};
use itertools::Itertools;
use runs::Runner;
use sizing::Line;
use space::{Candidate, Space};
use trials::{Lab, Trial, Trials};
use trim::Trimmer;
use varied_key::VariedKey;

/// The default budget has so many candidates, and so many more for each key, up to the most.
const USUAL_CANDIDATES: [usize; 3] = [30, 20, 200];
/// The default batch is this part of the budget, up to the most.
const USUAL_BATCHES: usize = 16;
const LARGEST_USUAL_BATCH: usize = 16;
/// Trimming may take this part of the budget.
const MOST_FOR_TRIMMING: f64 = 0.3;
/// The search for a safer winner may take one in so many runs of the budget again.
const RETRY_PARTS: usize = 5;
/// How many points of a front are measured again and shown.
const MAX_FRONT: usize = 20;

pub struct Request {
    pub wishes: Wishes,
    pub vary: Vec<Axis>,
    pub budget: Option<usize>,
    pub seeds: usize,
    pub confirm_seeds: usize,
    pub batch: Option<usize>,
    pub holds_out: bool,
}

/// A tuning whose goal and keys are known.
pub struct Tuner<'a> {
    request: Request,
    space: Space<'a>,
    goal: Goal,
    store: &'a Store,
    /// The work that the search sees.
    part: Part,
}

pub enum Progress {
    Finished(Box<Answer>),
    /// The tuning has made its share of a batch, which lacked so many runs.
    Paused(usize),
}

impl<'a> Tuner<'a> {
    /// Without keys to vary, this makes one run to learn why applications wait.
    pub fn prepare(subject: &'a Subject<'a>, mut request: Request, store: &'a Store) -> Result<Tuner<'a>> {
        let named = request.wishes.keys();
        let named = named.iter().map(String::as_str).collect_vec();
        let unvaried = named.iter().unique().filter(|&&key| request.vary.iter().all(|axis| axis.key != key));
        request.vary.extend(unvaried.filter_map(|key| range_of_nodes(key, subject)).collect_vec());
        axis::check(&request.vary, &subject.overrides)?;
        if let Some(axis) =
            request.vary.iter().find(|axis| [axis::CONF, axis::VARIANT, "trace"].contains(&axis.subject()))
        {
            return Err(Error::Input(format!(
                "tune varies a scenario's keys; to compare values of `{}`, use sweep",
                axis.key
            )));
        }
        let rootless = |axis: &Axis| axis.subject().replacen("queues.root.", "queues.", 1);
        if let Some(key) = request.vary.iter().map(rootless).duplicates().next() {
            return Err(Error::Input(format!("`{key}` is varied twice, with and without `root.`")));
        }
        if request.budget.is_some_and(|budget| budget < 2 * request.seeds) {
            let least = 2 * request.seeds;
            return Err(Error::Input(format!(
                "the start and one candidate take {least} runs; raise --budget, or lower --seeds"
            )));
        }
        let goal = Goal::read(&request.wishes, &request.vary.iter().map(Axis::subject).collect_vec(), &subject.start)?;
        // A size has to hold for the busiest hour, wherever that falls, so sizing sees the whole trace.
        let has_a_figure_to_fit = goal.objectives.iter().any(|objective| !objective.is_a_setting);
        let is_cut = request.holds_out && has_a_figure_to_fit && subject.start.is_worth_cutting()?;
        let part = if is_cut { Part::Early } else { Part::Whole };

        let read = |axis: &Axis| {
            VariedKey::of(axis, |value| {
                subject.load(&subject.with_siblings(&[(axis.subject().into(), value.into())])).is_ok()
            })
        };
        let keys: Vec<VariedKey> = request.vary.iter().map(read).try_collect()?;
        let lacks_numbers = |key: &&VariedKey| key.levels.iter().any(|level| level.number.is_none());
        if let Some(key) = keys.iter().filter(lacks_numbers).find(|key| named.contains(&key.key.as_str())) {
            return Err(Error::Input(format!(
                "the goal names `{}`, so its values must be numbers, times or sizes",
                key.key
            )));
        }
        let keys = if keys.is_empty() { choice::choose(subject, &goal, part, store)? } else { keys };
        Ok(Tuner { space: Space::new(subject, keys, &named)?, request, goal, store, part })
    }

    pub fn varied(&self) -> Vec<Varied> {
        let varied =
            |key: &VariedKey| Varied { key: key.key.clone(), values: key.written.clone(), reason: key.reason.clone() };
        self.space.keys.iter().map(varied).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.space.subject.start.warnings.iter().chain(&self.space.warnings)
    }

    /// The most runs that the search and trimming make.
    pub fn budget(&self) -> usize {
        let [fixed, for_each_key, most] = USUAL_CANDIDATES;
        self.request.budget.unwrap_or(most.min(fixed + for_each_key * self.space.keys.len()) * self.request.seeds)
    }

    /// Makes runs on the current thread pool. `on_run` is told of each that has ended, and `on_news` of the best so far.
    pub fn tune(
        &self,
        share: Share,
        on_run: &(dyn Fn() + Sync),
        on_news: &(dyn Fn(String) + Sync),
    ) -> Result<Progress> {
        if self.space.may_change && !self.store.trusts_policies && !matches!(share, Share::All) {
            return Err(Error::Input(
                "the runs of an exec: policy pass between processes only with --assume-unchanged".into(),
            ));
        }
        let runner = Runner::new(&self.space, &self.goal, self.store, share, on_run);
        let lab = Lab { space: &self.space, goal: &self.goal, runner, log: Default::default(), on_news };
        let answer = self.find(&lab).and_then(|findings| Answer::of(findings, self.varied()));
        match lab.runner.paused_before.get() {
            Some(runs) => Ok(Progress::Paused(runs)),
            None => answer.map(|answer| Progress::Finished(Box::new(answer))),
        }
    }

    fn find<'l>(&self, lab: &'l Lab<'l>) -> Result<Findings<'l>> {
        let mut seeds = NewSeeds { next: self.space.subject.start.setup.seed, count: self.request.confirm_seeds };
        let mut searched = self.start(lab, seeds.take(self.request.seeds))?;
        self.search(&mut searched)?;
        if searched.all().skip(1).all(Trial::is_refused)
            && let Some(refused) = searched.all().nth(1)
        {
            let reason = &refused.broken[0];
            return Err(Error::Input(format!("no combination that was tried can be run; in one, {reason}")));
        }
        let is_two_sided = self.goal.objectives.len() == 2;
        let front = is_two_sided.then(|| measure_front(&searched, &mut seeds)).transpose()?;
        let winner = match front.as_ref().and_then(compromise) {
            Some(winner) => Some(winner),
            None => searched.answers().first().map(|best| best.candidate.clone()),
        };
        // What breaks a requirement in the early part of a trace may yet meet it in the whole.
        let nearest =
            searched.by_excess().next().filter(|_| searched.part == Part::Early).map(|it| it.candidate.clone());
        let Some(untrimmed) = winner.or(nearest) else {
            return Ok(Findings { searched, front, test: None, is_budget_spent: true });
        };
        let most_excess = searched.trial(&untrimmed).excess.max(0.0);
        searched.stage = Stage::Trim;
        Trimmer::trim(&mut searched, untrimmed.clone(), most_excess)?;
        let (is_budget_spent, retry) = (searched.budget == 0, self.budget() / self.request.seeds / RETRY_PARTS);
        (searched.stage, searched.budget) = (Stage::Retry, usize::MAX);
        // Whatever trimming the budget did not cover is finished outside it.
        let winner = Trimmer::trim(&mut searched, untrimmed.clone(), most_excess)?;
        let test = Some(confirm::confirm(&mut searched, [untrimmed, winner], &mut seeds, retry)?);
        searched.stage = Stage::Explain;
        Ok(Findings { searched, front, test, is_budget_spent })
    }

    /// Runs the start, and refuses a goal that it shows to have nothing to measure.
    fn start<'l>(&self, lab: &'l Lab<'l>, seeds: Vec<u64>) -> Result<Trials<'l>> {
        let is_null = |trials: &Trials, key: &String| trials.start().figures[key].is_null();
        let mut trials = Trials::new(lab, seeds.clone(), self.part, Stage::Start, &[])?;
        if self.part == Part::Early && self.goal.figures.iter().any(|key| is_null(&trials, key)) {
            trials = Trials::new(lab, seeds, Part::Whole, Stage::Start, &[])?;
        } else if self.part == Part::Early && self.goal.required_totals().next().is_some() {
            trials.scale_totals_to(Trials::new(lab, seeds, Part::Whole, Stage::Explain, &[])?.start());
        }
        // A start that loses applications may lack a figure that a better candidate has.
        let start = trials.start();
        let loses_nothing = LOSSES.iter().all(|loss| start.number(loss) == Some(0.0));
        let is_priced_later =
            |key: &String| key == "cost" && self.space.keys.iter().any(|varied| varied.key.ends_with(".price"));
        if let Some(key) =
            self.goal.figures.iter().find(|key| loses_nothing && is_null(&trials, key) && !is_priced_later(key))
        {
            let lack = start.runs[0].lacks.iter().find(|(own, _)| own == key).map(|(_, lack)| lack.as_str());
            let otherwise = if key == "cost" { "no group of nodes has a `price`" } else { "it is null at the start" };
            return Err(Error::Input(format!("`{key}` has nothing to measure: {}", lack.unwrap_or(otherwise))));
        }
        let spent = lab.log.borrow().iter().filter(|run| run.stage.is_in_budget()).count();
        trials.budget = self.budget().saturating_sub(spent) / self.request.seeds;
        trials.stage = Stage::Search;
        Ok(trials)
    }

    fn search(&self, trials: &mut Trials) -> Result<()> {
        let (budget, start) = (trials.budget, self.space.start());
        let sizing = Line::through(&start, trials);
        if let Some(line) = sizing.as_ref().filter(|_| self.space.keys.len() == 1) {
            return line.size(trials, self.request.batch.unwrap_or(1));
        }
        let batch = self.request.batch.unwrap_or((budget / USUAL_BATCHES).clamp(2, LARGEST_USUAL_BATCH));
        let for_sizing = if sizing.is_some() { budget.min(32) / 4 } else { 0 };
        // A budget that the user has set is spent in full.
        let reserve = |trials: &Trials| match self.request.budget {
            None if search::has_stalled(trials) => budget,
            _ => for_sizing + trim::reserve(trials).min((MOST_FOR_TRIMMING * budget as f64) as usize),
        };
        search::search(trials, batch, reserve)?;
        let line = trials.answers().first().and_then(|best| Line::through(&best.candidate, trials));
        line.map_or(Ok(()), |line| line.size(trials, 1))
    }
}

/// "How many nodes?" needs no range. This one goes well past any size that the start suggests.
fn range_of_nodes(key: &str, subject: &Subject) -> Option<Axis> {
    let group: usize = key.strip_prefix("nodes.")?.strip_suffix(".count")?.parse().ok()?;
    subject.start.setup.groups.get(group)?;
    let count: u32 = subject.start.given_value(key).map_or(Some(1), |count| count.parse().ok())?;
    let most = count.saturating_mul(8).clamp(100, crate::model::limits::MAX_NODES);
    Some(Axis { key: key.into(), values: vec![format!("1..{most}")] })
}

/// The search's front owes something to luck, and may be of a part of the trace. Returns its points on new seeds and
/// the whole workload.
fn measure_front<'l>(searched: &Trials<'l>, seeds: &mut NewSeeds) -> Result<Trials<'l>> {
    let front = searched.spaced_front();
    let count = front.len().min(MAX_FRONT);
    let spread = (0..count).map(|index| front[index * (front.len() - 1) / (count - 1).max(1)].candidate.clone());
    Trials::new(searched.lab, seeds.take(searched.seeds.len()), Part::Whole, Stage::Confirm, &spread.collect_vec())
}

/// The point of the front whose worse objective is nearest to its best. A point that gives something up is the user's
/// to choose, so only those that beat the start count, unless the start is no answer.
fn compromise(trials: &Trials) -> Option<Candidate> {
    let (front, start) = (trials.spaced_front(), trials.start());
    let (first, last) = (front.first()?, front.last()?);
    let shortfall = |trial: &Trial| {
        let part = |index: usize, best: &Trial, worst: &Trial| {
            (trial.costs[index] - best.costs[index]) / (worst.costs[index] - best.costs[index]).max(f64::MIN_POSITIVE)
        };
        part(0, first, last).max(part(1, last, first))
    };
    let gains = front.iter().copied().filter(|trial| trial.beats(start) || !trials.is_an_answer(start));
    Some(gains.min_by(|a, b| shortfall(a).total_cmp(&shortfall(b))).unwrap_or(start).candidate.clone())
}
