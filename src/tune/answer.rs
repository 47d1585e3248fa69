//! Puts what the search and the confirmation found into a recommendation.

use super::configuration::Configuration;
use super::confirm::Test;
use super::contrasts::{confirmations, queue_changes};
use super::space::Candidate;
use super::trials::{Trial, Trials};
use crate::comparison::tuning::{Best, Edit, Outcome, Point, Stage, Tuning, Varied};
use crate::experiment::run::{origins, warnings_to_publish};
use crate::experiment::sweep::axis::unquoted;
use crate::model::error::Result;
use crate::output::tuning::BestFile;
use crate::scenario::{Part, WrittenFile};
use itertools::Itertools;
use serde_json::json;

const SCENARIO_HEADING: &str =
    "# Written by `yarnsim tune`: the scenario with the recommended settings, and without its [expect].\n";

pub struct Findings<'a> {
    pub searched: Trials<'a>,
    /// With two objectives, the search's front as it was measured again.
    pub front: Option<Trials<'a>>,
    /// `None` if nothing met the requirements in the search.
    pub test: Option<Test<'a>>,
    pub is_budget_spent: bool,
}

pub struct Answer {
    pub tuning: Tuning,
    /// What goes into `best/`.
    pub files: Vec<BestFile>,
}

impl Findings<'_> {
    pub fn outcome(&self) -> Outcome {
        let Some(test) = &self.test else { return Outcome::NothingMeets };
        let is_start = test.winner == self.searched.start().candidate;
        match test.failure {
            None if !is_start || self.searched.lab.goal.is_sizing() => Outcome::Confirmed,
            _ if !test.whole.is_an_answer(test.whole.start()) => Outcome::NothingMeets,
            _ if is_start && test.fallen.is_empty() => Outcome::NoGain,
            _ => Outcome::DidNotHold,
        }
    }

    /// The search's winner, or else the candidate that came nearest.
    pub fn leader(&self) -> &Candidate {
        let nearest = || &self.searched.by_excess().next().unwrap_or(self.searched.start()).candidate;
        self.test.as_ref().map_or_else(nearest, |test| &test.winner)
    }

    /// The edits that lead to `recommended`, its files, and the notes on those.
    fn recommend(&mut self, recommended: &Candidate) -> Result<(Vec<Edit>, Vec<BestFile>, Vec<String>)> {
        let space = self.searched.lab.space;
        let (Configuration { scenario, files, properties, notes }, keys) =
            (Configuration::of(space, recommended)?, space.edits(recommended));
        self.searched.run(keys.iter().map(|&key| space.without_edit(recommended, key)).chain([recommended.clone()]))?;
        let edit = |(key, properties): (usize, _)| {
            let varied = &space.keys[key];
            let [before, after] = [varied.start, recommended[key]].map(|level| unquoted(&varied.levels[level].text));
            let before = Some(before).filter(|text| !text.is_empty());
            Edit { key: varied.key.clone(), before, after, buys: self.buys(recommended, key), properties }
        };
        let text = format!("{SCENARIO_HEADING}{}", scenario.as_toml()?);
        let in_conf = |WrittenFile { name, text, original }| BestFile { name: format!("conf/{name}"), text, original };
        let files = [BestFile { name: "scenario.toml".into(), text, original: None }]
            .into_iter()
            .chain(files.into_iter().map(in_conf));
        Ok((keys.into_iter().zip(properties).map(edit).collect(), files.collect(), notes))
    }
}

impl Answer {
    pub fn of(mut findings: Findings, varied: Vec<Varied>) -> Result<Answer> {
        let (lab, outcome, leader) = (findings.searched.lab, findings.outcome(), findings.leader().clone());
        let (space, goal, start) = (lab.space, lab.goal, lab.space.start());
        let recommended = match outcome {
            Outcome::Confirmed => Some(&leader),
            Outcome::NoGain | Outcome::DidNotHold => Some(&start),
            Outcome::NothingMeets => None,
        };
        let (edits, files, notes_on_files) =
            recommended.map(|it| findings.recommend(it)).transpose()?.unwrap_or_default();

        // The figures of a point are those that `run` gives for it, on the scenario's own seeds.
        let Findings { searched, front, test, .. } = &findings;
        let is_known = searched.part == Part::Whole && searched.get(&leader).is_some();
        let wholly =
            || Trials::new(lab, searched.seeds.clone(), Part::Whole, Stage::Explain, std::slice::from_ref(&leader));
        let wholly = (!is_known).then(wholly).transpose()?;
        let on_own_seeds = wholly.as_ref().unwrap_or(searched);
        let as_run = |candidate: &Candidate| point(on_own_seeds, on_own_seeds.trial(candidate));
        let as_tested = test.as_ref().map(|test| point(&test.whole, test.trial()));

        let compared = test.as_ref().filter(|test| test.winner != start || outcome == Outcome::Confirmed);
        let queues = compared.filter(|test| test.winner != start).map(queue_changes).unwrap_or_default();
        let points_of =
            |trials: &Trials| trials.spaced_front().into_iter().map(|trial| point(trials, trial)).collect_vec();
        let log = lab.log.take();
        let runs = log.iter().filter(|run| run.stage.is_in_budget()).count();
        let tuning = Tuning {
            yarnsim_version: env!("CARGO_PKG_VERSION"),
            name: space.subject.start.name.clone(),
            outcome,
            verdict: findings.verdict(),
            objectives: goal.objectives.clone(),
            requirements: goal.requirements.iter().map(|it| format!("{} {}", it.key, it.condition.written)).collect(),
            varied,
            options: space.subject.overrides.options(),
            runs,
            confirmation_runs: log.len() - runs,
            start: as_run(&start),
            best: recommended.map(|it| Best { point: as_run(it), confirmed: outcome == Outcome::Confirmed }),
            nearest: recommended.is_none().then(|| as_tested.clone().unwrap_or_else(|| as_run(&leader))),
            unconfirmed: as_tested.filter(|_| outcome == Outcome::DidNotHold),
            front: front.as_ref().map(points_of).unwrap_or_default(),
            start_beside_front: front.as_ref().map(|trials| point(trials, trials.start())),
            edits,
            confirmations: compared.map(confirmations).unwrap_or_default(),
            notes: [findings.notes(&queues), notes_on_files].concat(),
            queues,
            warnings: warnings_to_publish(&space.subject.start),
            origins: origins(&space.subject.start),
            goal_figures: goal.figures.clone(),
            log,
        };
        Ok(Answer { tuning, files })
    }
}

fn point(trials: &Trials, trial: &Trial) -> Point {
    let (space, goal) = (trials.lab.space, trials.lab.goal);
    let named = space.keys.iter().zip(&trial.candidate).filter(|(key, _)| goal.names(&key.key));
    let named = named.map(|(key, &level)| (key.key.clone(), key.levels[level].text.clone()));
    let typed =
        |(key, text): (String, String)| (key, text.parse::<toml::Value>().map_or(json!(text), |value| json!(value)));
    let mut figures = trial.figures.clone();
    figures.retain(|key, _| goal.names(key) || space.keys.iter().all(|varied| varied.key != *key));
    figures
        .extend(goal.aliases.iter().filter_map(|(alias, key)| Some((alias.clone(), trial.figures.get(key)?.clone()))));
    Point {
        settings: named.chain(space.settings(&trial.candidate)).map(typed).collect(),
        figures,
        broken: trial.broken.clone(),
    }
}
