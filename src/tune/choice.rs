//! Chooses the keys to vary: those behind the rules on which applications waited, and those that `lint` points to.

use super::goal::Goal;
use super::store::Store;
use super::subject::Subject;
use super::usual_values::varied_key;
use super::varied_key::VariedKey;
use crate::experiment;
use crate::meter::split_key;
use crate::model::error::{Error, Result};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::settings::{NO_POLICY, SchedulerKind, Setup};
use crate::scenario::Part;
use crate::why::{WaitingTotal, waiting_totals};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// More keys than this would spread a default budget too thin.
const MAX_CHOSEN: usize = 12;
/// The least part of the waiting that makes a rule's keys worth varying.
const LEAST_SHARE: f64 = 0.01;
/// The weights of the other grounds, on the scale of a part of the waiting.
const OF_THE_GOAL: f64 = 0.5;
const OF_A_REQUIREMENT: f64 = 0.2;
const OF_LINT: f64 = 0.05;
const OF_A_NEXT_LIMIT: f64 = 0.03;

/// The rules by which an application waits because others have the room.
const CONTENTION: [&str; 6] =
    ["no-room", "own-reservation", "reserved-node", "applications-ahead", "booked", "blocked"];
/// A figure whose name has one of these words turns on preemption, whether or not anything waits.
const ABOUT_PREEMPTION: [&str; 9] =
    ["wasted", "preempt", "warned", "kills", "reclaim", "episodes", "fairness", "guarantee", "downtime"];

/// The keys behind each kind of waiting, under one scheduler.
struct Remedies {
    am_limit: &'static [&'static str],
    running_apps: &'static str,
    maximum: &'static str,
    heartbeat: &'static str,
    /// For a leaf and each of its ancestors.
    share: &'static str,
    /// For a leaf that competes for room.
    contention: &'static [&'static str],
    preemption: &'static [&'static str],
    /// What often binds next, once the limit that binds now is lifted.
    next_limits: &'static [&'static str],
}

const CAPACITY: Remedies = Remedies {
    am_limit: &["maximum_am_resource_percent"],
    running_apps: "max_parallel_apps",
    maximum: "maximum_capacity",
    heartbeat: "scheduler.maximum_offswitch_assignments",
    share: "capacity",
    contention: &["ordering_policy", "minimum_user_limit_percent"],
    preemption: &[
        "preemption.policy",
        "preemption.natural_termination_factor",
        "preemption.max_wait_before_kill",
        "preemption.total_preemption_per_round",
    ],
    next_limits: &[
        "maximum_am_resource_percent",
        "user_limit_factor",
        "ordering_policy",
        "capacity",
        "preemption.policy",
    ],
};

const FAIR: Remedies = Remedies {
    am_limit: &["max_am_share"],
    running_apps: "max_running_apps",
    maximum: "max_resources",
    heartbeat: "scheduler.assign_multiple",
    share: "weight",
    contention: &["min_resources", "scheduling_policy"],
    preemption: &[
        "preemption.policy",
        "fair_share_preemption_timeout",
        "min_share_preemption_timeout",
        "fair_share_preemption_threshold",
    ],
    next_limits: &["max_am_share", "weight"],
};

/// What one run of the start showed.
#[derive(Serialize, Deserialize)]
struct Survey {
    waits: Vec<WaitingTotal>,
    /// The leaves that had applications, the one that used most first.
    leaves: Vec<String>,
    has_rejections: bool,
}

impl Survey {
    fn of(subject: &Subject, part: Part, store: &Store) -> Result<Survey> {
        let (start, policies) = (&subject.start, subject.policies);
        let hashes = start.inputs.iter().map(|input| &input.sha256).collect_vec();
        let question = json!(["reasons", subject.overrides.options(), hashes, start.setup.seed, part]);
        if let Some(survey) = store.find(&question, policies.may_change(&start.setup)) {
            return Ok(survey);
        }
        let mut scenario = subject.load(&[])?;
        scenario.keep(part);
        let deciders =
            (experiment::built_in_engine(&scenario.setup, policies)?, experiment::deciders(&scenario.setup, policies)?);
        let (waits, report) = subject.with_files(|| waiting_totals(&scenario, deciders))?;
        let leaves = report.summary.leaves().filter(|(_, leaf)| leaf.figures.apps_submitted > 0);
        let leaves = leaves.sorted_by(|a, b| b.1.figures.used_gb_s.total_cmp(&a.1.figures.used_gb_s));
        let leaves = leaves.map(|(path, _)| path.to_string()).collect();
        let survey = Survey { waits, leaves, has_rejections: report.summary.cluster.apps_rejected > 0 };
        store.save(&question, &survey)?;
        Ok(survey)
    }
}

struct Chooser<'a> {
    setup: &'a Setup,
    remedies: &'static Remedies,
    by_path: IndexMap<&'a str, QueueId>,
    /// The leaves that had applications, the one that used most first.
    busy: Vec<QueueId>,
    /// For each queue, the partition for which the applications in or below it waited longest.
    partitions: IndexMap<QueueId, PartitionId>,
    /// Each key, with the sum of its grounds' weights and the weight of the ground that is its reason.
    grounds: IndexMap<String, (VariedKey, f64, f64)>,
}

pub fn choose(subject: &Subject, goal: &Goal, part: Part, store: &Store) -> Result<Vec<VariedKey>> {
    let (setup, survey) = (&*subject.start.setup, Survey::of(subject, part, store)?);
    let remedies = if setup.scheduler.kind == SchedulerKind::Fair { &FAIR } else { &CAPACITY };
    let by_path: IndexMap<&str, QueueId> = setup.queue_ids().map(|queue| (&*setup.queues[queue].path, queue)).collect();
    let busy = survey.leaves.iter().filter_map(|path| by_path.get(path.as_str()).copied()).collect();
    let mut partitions = IndexMap::new();
    for wait in survey.waits.iter().sorted_by_key(|wait| wait.waited) {
        let queues = by_path.get(wait.leaf.as_str()).into_iter().flat_map(|&leaf| setup.up_from(leaf));
        partitions.extend(queues.map(|queue| (queue, wait.partition)));
    }
    let mut chooser = Chooser { setup, remedies, by_path, busy, partitions, grounds: IndexMap::new() };

    // A figure of a queue is pursued through that queue's own waits, and a figure of the run through every leaf's.
    let favoured = chooser.busy_leaves_of(goal.objectives.iter().map(|objective| objective.key.as_str()));
    let mut protected = chooser.busy_leaves_of(goal.requirements.iter().map(|requirement| requirement.key.as_str()));
    protected.retain(|leaf| !favoured.contains(leaf));
    chooser.add_for_waits(&survey.waits, &favoured, 1.0);
    chooser.add_for_waits(&survey.waits, &protected, OF_A_REQUIREMENT);
    let leaves = [favoured, protected].concat();
    let mut figures = goal.figures.iter().map(|key| split_key(key).1);
    if let Some(figure) = figures.find(|name| ABOUT_PREEMPTION.iter().any(|word| name.contains(word))) {
        chooser.add_for_preemption(&leaves, &format!("they bear on {figure}"));
    }
    for (queue, name) in subject.lint().suspect_keys() {
        let is_for_rejections = name == "maximum_applications" && survey.has_rejections;
        let is_for_rival = name == "disable_preemption" && chooser.busy.contains(&queue);
        if name.contains('.') || leaves.contains(&queue) || is_for_rejections || is_for_rival {
            chooser.add(queue, &[name], OF_LINT, "`lint` warns of them");
        }
    }
    for (rank, &leaf) in (1..).zip(&leaves) {
        let weight = OF_A_NEXT_LIMIT / f64::from(rank).sqrt();
        chooser.add(leaf, remedies.next_limits, weight, "they may bind once another limit is lifted");
    }
    chooser.weightiest(subject)
}

impl Chooser<'_> {
    fn busy_leaves_of<'k>(&self, figures: impl Iterator<Item = &'k str>) -> Vec<QueueId> {
        let queues = figures.filter_map(|key| self.by_path.get(split_key(key).0.unwrap_or("root"))).collect_vec();
        let is_below = |leaf: &QueueId| self.setup.up_from(*leaf).any(|above| queues.contains(&&above));
        self.busy.iter().copied().filter(is_below).collect()
    }

    /// Divides `weight` among the rules on which the applications of these leaves waited.
    fn add_for_waits(&mut self, waits: &[WaitingTotal], leaves: &[QueueId], weight: f64) {
        let mut causes = IndexMap::<_, u64>::new();
        for WaitingTotal { rule, title, leaf, bound_in, waited, .. } in waits {
            let queues = [leaf, bound_in].map(|path| self.by_path.get(path.as_str()).copied());
            let cause =
                if CONTENTION.contains(&rule.as_str()) { (CONTENTION[0], "for room") } else { (&**rule, &**title) };
            if let [Some(leaf), Some(bound_in)] = queues
                && leaves.contains(&leaf)
            {
                *causes.entry((cause, [leaf, bound_in])).or_default() += waited;
            }
        }
        let in_leaves = causes.iter().map(|((_, [leaf, _]), waited)| (*leaf, *waited)).into_grouping_map().sum();
        let all = causes.values().sum::<u64>().max(1) as f64;
        let rival = self.busy.iter().copied().find(|leaf| !leaves.contains(leaf));
        for (((rule, title), queues @ [leaf, _]), waited) in causes {
            let (path, percent) =
                (&self.setup.queues[leaf].path, 100.0 * waited as f64 / in_leaves[&leaf].max(1) as f64);
            let reason = format!("{percent:.0}% of the waiting in {path} was {title}");
            self.add_for_rule(rule, queues, rival, weight * waited as f64 / all, &reason);
        }
    }

    /// `rival` is the busiest of the other leaves.
    fn add_for_rule(
        &mut self,
        rule: &str,
        [leaf, bound_in]: [QueueId; 2],
        rival: Option<QueueId>,
        weight: f64,
        reason: &str,
    ) {
        let (setup, remedies) = (self.setup, self.remedies);
        let mut add = |queue, names: &[&str]| self.add(queue, names, weight, reason);
        match rule {
            "am-limit" => add(leaf, remedies.am_limit),
            "user-am-limit" => add(leaf, &["maximum_am_resource_percent", "user_limit_factor"]),
            "user-limit" => add(leaf, &["user_limit_factor", "minimum_user_limit_percent", "capacity"]),
            "application-limit" => add(bound_in, &[remedies.running_apps]),
            "queue-maximum" => add(bound_in, &[remedies.maximum]),
            "node-heartbeat" => add(leaf, &[remedies.heartbeat]),
            _ if CONTENTION.contains(&rule) => {
                setup.up_from(leaf).for_each(|queue| add(queue, &[remedies.share]));
                add(leaf, remedies.contention);
                add(leaf, remedies.preemption);
                rival.into_iter().for_each(|rival| add(rival, &[remedies.maximum]));
            }
            _ => {}
        }
    }

    fn add_for_preemption(&mut self, leaves: &[QueueId], reason: &str) {
        let remedies = self.remedies;
        self.add(QueueId::ROOT, &["preemption.max_wait_before_kill"], OF_THE_GOAL, reason);
        for (rank, &leaf) in (1..).zip(leaves) {
            self.add(leaf, remedies.preemption, OF_THE_GOAL / f64::from(rank * rank), reason);
            self.add(leaf, &[remedies.share, remedies.maximum], OF_THE_GOAL / f64::from(2 * rank), reason);
        }
    }

    /// The first of the names has the whole weight, and each later one a little less.
    fn add(&mut self, queue: QueueId, names: &[&str], weight: f64, reason: &str) {
        for (rank, name) in (4..).zip(names) {
            let partition = self.partitions.get(&queue).copied().unwrap_or_default();
            let Some(key) = varied_key(self.setup, queue, partition, name) else { continue };
            let weight = weight * 4.0 / f64::from(rank);
            let (key, sum, heaviest) = self.grounds.entry(key.key.clone()).or_insert((key, 0.0, -1.0));
            *sum += weight;
            if weight > *heaviest {
                (key.reason, *heaviest) = (Some(reason.into()), weight);
            }
        }
    }

    fn weightiest(self, subject: &Subject) -> Result<Vec<VariedKey>> {
        // A policy that the user has named stays.
        let policy = &self.setup.preemption.policy;
        let may_switch = subject.overrides.policy.is_none() && ["hadoop", NO_POLICY].contains(&policy.as_str());
        let has_preemption = may_switch || self.setup.preemption.is_on();
        let can_vary = |key: &VariedKey| {
            let loads = |text: &String| {
                subject.inspect(&subject.with_siblings(&[(key.key.clone(), text.clone())])).errors.is_empty()
            };
            let is_allowed = if key.key == "preemption.policy" {
                may_switch
            } else {
                has_preemption || !key.key.contains("preemption")
            };
            is_allowed && key.levels.iter().filter(|level| loads(&level.text)).nth(1).is_some()
        };
        let ranked =
            self.grounds.into_values().filter(|(_, sum, _)| *sum >= LEAST_SHARE).sorted_by(|a, b| b.1.total_cmp(&a.1));
        let chosen = ranked.map(|(key, ..)| key).filter(can_vary).take(MAX_CHOSEN).collect_vec();
        if chosen.is_empty() {
            return Err(Error::Input(
                "no application waited on a setting that tune knows; name the keys with --vary".into(),
            ));
        }
        Ok(chosen)
    }
}
