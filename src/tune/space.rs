//! The candidates: each combination of the varied keys' values that Hadoop would accept.

use super::subject::{Setting, Subject};
use super::varied_key::VariedKey;
use crate::comparison::tuning::Values;
use crate::experiment::sweep::axis::unquoted;
use crate::model::error::{Error, Result};
use crate::scenario::{BELOW_THE_GUARANTEE, Input, SiblingPercents};
use itertools::Itertools;
use serde_json::json;

const MAX_KEYS: usize = 50;
const MAX_LISTED: usize = 1000;

/// A level of each varied key.
pub type Candidate = Vec<usize>;

pub struct Space<'a> {
    pub subject: &'a Subject<'a>,
    pub keys: Vec<VariedKey>,
    /// Where all of a parent's capacities are varied, the one that takes what the others leave.
    pub remainders: Vec<VariedKey>,
    /// Every file that a candidate can read.
    pub inputs: Vec<Input>,
    pub may_change: bool,
    pub warnings: Vec<String>,
    /// How many warnings of the kinds that rule a candidate out the start has.
    start_objections: usize,
}

impl<'a> Space<'a> {
    /// The keys in `named` are those of the goal, and are never made remainders.
    pub fn new(subject: &'a Subject<'a>, keys: Vec<VariedKey>, named: &[&str]) -> Result<Space<'a>> {
        if keys.len() > MAX_KEYS || keys.iter().any(|key| !key.is_a_range && key.levels.len() > MAX_LISTED) {
            return Err(Error::Input(format!(
                "at most {MAX_KEYS} keys can be varied, each over at most {MAX_LISTED} listed values"
            )));
        }
        let (inputs, may_change) = (subject.start.inputs.clone(), subject.policies.may_change(&subject.start.setup));
        let (remainders, warnings) = Default::default();
        let mut space = Space { subject, keys, remainders, inputs, may_change, warnings, start_objections: 0 };
        for index in 0..space.keys.len() {
            if !space.is_chosen() {
                space.try_values(index)?;
            }
            let key = &mut space.keys[index];
            let listed = key.levels.iter().map(|level| level.text.as_str()).filter(|_| !key.is_a_range);
            key.start_at(subject.value_at_start(&key.key, listed));
        }
        space.set_remainders_apart(named);
        space.start_objections = space.objections(&subject.inspect(&[]).warnings);
        Ok(space)
    }

    /// Whether `tune` chose the keys.
    pub fn is_chosen(&self) -> bool {
        self.keys.iter().any(|key| key.reason.is_some())
    }

    /// Loads the scenario with each listed value, or with a range's ends and middle, so that a mistake shows at once.
    fn try_values(&mut self, index: usize) -> Result<()> {
        let varied = &self.keys[index];
        let (last, mut refusals) = (varied.levels.len() - 1, Vec::new());
        let levels = if varied.is_a_range { vec![0, last / 2, last] } else { varied.searched().collect() };
        for &level in &levels {
            let (key, value) = (&varied.key, &varied.levels[level].text);
            match self.subject.load(&self.subject.with_siblings(&[(key.clone(), value.clone())])) {
                Ok(scenario) => {
                    self.may_change |= self.subject.policies.may_change(&scenario.setup);
                    let inputs = std::mem::take(&mut self.inputs).into_iter().chain(scenario.inputs);
                    self.inputs = inputs.unique_by(|input| input.sha256.clone()).collect();
                }
                Err(Error::Input(why)) => refusals.push(format!("with {key}={value}: {why}")),
                Err(error) => return Err(error),
            }
        }
        if refusals.len() == levels.len() {
            return Err(Error::Input(refusals.remove(0)));
        }
        self.warnings
            .extend(refusals.first().map(|refusal| format!("values that are refused are passed over, as {refusal}")));
        Ok(())
    }

    fn set_remainders_apart(&mut self, named: &[&str]) {
        let setup = &self.subject.start.setup;
        let siblings = |key: &VariedKey| SiblingPercents::of(setup, &key.key).map(|(siblings, _)| siblings);
        for (group, count) in
            self.keys.iter().filter_map(siblings).counts().into_iter().sorted_by_key(|(group, _)| *group)
        {
            let last =
                self.keys.iter().rposition(|key| siblings(key) == Some(group) && !named.contains(&key.key.as_str()));
            if let Some(last) = last.filter(|_| count == group.count && count > 1) {
                self.remainders.push(self.keys.remove(last));
            }
        }
    }

    pub fn start(&self) -> Candidate {
        self.keys.iter().map(|key| key.start).collect()
    }

    /// The keys in which the candidate differs from the start.
    pub fn edits(&self, candidate: &Candidate) -> Vec<usize> {
        (0..self.keys.len()).filter(|&index| candidate[index] != self.keys[index].start).collect()
    }

    pub fn with(&self, candidate: &Candidate, key: usize, level: usize) -> Candidate {
        let mut changed = candidate.clone();
        changed[key] = level;
        changed
    }

    pub fn without_edit(&self, candidate: &Candidate, key: usize) -> Candidate {
        self.with(candidate, key, self.keys[key].start)
    }

    pub fn size(&self) -> f64 {
        self.keys.iter().map(|key| key.searched().len() as f64).product()
    }

    pub fn texts(&self, candidate: &Candidate) -> Vec<String> {
        self.keys.iter().zip(candidate).map(|(key, &level)| unquoted(&key.levels[level].text)).collect()
    }

    /// The varied keys that have numbers, so that a goal can name them like figures.
    pub fn numbers(&self, candidate: &Candidate) -> Values {
        self.keys
            .iter()
            .zip(candidate)
            .map(|(key, &level)| (key.key.clone(), json!(key.levels[level].number)))
            .collect()
    }

    /// The changes to the start. A varied capacity that has not changed stays out of its siblings' rescaling.
    pub fn settings(&self, candidate: &Candidate) -> Vec<Setting> {
        let all =
            self.keys.iter().zip(candidate).map(|(key, &level)| (key.key.clone(), key.levels[level].text.clone()));
        let mut all = self.subject.with_siblings(&all.collect_vec());
        let siblings = all.split_off(self.keys.len());
        self.edits(candidate).into_iter().map(|index| all[index].clone()).chain(siblings).collect()
    }

    /// Why the candidate is not to be run, if Hadoop would refuse it or it leaves a remainder outside its range.
    pub fn refusal(&self, settings: &[Setting]) -> Option<String> {
        let queue = |key: &str| SiblingPercents::of(&self.subject.start.setup, key);
        for remainder in &self.remainders {
            let given = settings.iter().find(|(key, _)| queue(key) == queue(&remainder.key));
            if given.is_some_and(|(_, percent)| !percent.parse().is_ok_and(|percent| remainder.spans(percent))) {
                return Some(format!("{} would be outside {}", remainder.key, remainder.written));
            }
        }
        let mut inspection = self.subject.inspect(settings);
        let is_objected_to = self.objections(&inspection.warnings) > self.start_objections;
        inspection
            .errors
            .pop()
            .or_else(|| is_objected_to.then(|| "a setting would have no effect, or cap a guarantee".into()))
    }

    /// What `tune` chose may bring no new warning at all. The user's own values may, but not every release takes a
    /// maximum below a guarantee.
    fn objections(&self, warnings: &[String]) -> usize {
        warnings.iter().filter(|warning| self.is_chosen() || warning.contains(BELOW_THE_GUARANTEE)).count()
    }
}
