//! What is said of a container once the run is over.

use super::{Event, Follower, Life, MAX_NAMED};
use crate::escape::printable;
use crate::input::quote;
use crate::model::duty::{DEFAULT_POLICY, Duty};
use crate::model::error::{Error, Result};
use crate::model::fact::{NodeChange, Outcome};
use crate::model::job::OnPreempt;
use crate::model::resource::gigabyte_seconds;
use crate::model::time::{HOUR, spell};
use crate::output::significant;
use crate::why::trials::Trials;
use crate::why::wording::{Amounts, Draft, Reason, Setting, count, exact};
use crate::why::world::World;
use serde::Serialize;
use std::fmt;
use std::sync::Arc;

/// In the order of `Waste`.
const WASTES: [&str; 4] = ["unsaved progress", "work to redo", "saving and restoring", "start-up to repeat"];

#[derive(Serialize)]
pub struct Answer {
    container: u64,
    app: Arc<str>,
    user: Arc<str>,
    queue: Arc<str>,
    node: String,
    is_am: bool,
    /// As in `containers.csv`.
    outcome: &'static str,
    wasted_gb_s: f64,
    events: Vec<Event>,
    findings: Vec<Reason>,
}

impl Follower {
    /// `name` is what the user typed.
    pub fn answer(mut self, name: &str, world: &World, trials: &Trials) -> Result<Answer> {
        let Some(mut life) = self.life.take() else { return Err(self.refusal(name)) };
        self.events.extend(life.lapse(world.now));
        let was_warned = self.events.iter().any(|event| event.event == "warned");
        let mut findings = std::mem::take(&mut life.why_chosen);
        if let Some(change) = life.lost_with {
            findings = vec![life.why_its_node_left(change, world)];
        } else if !was_warned && life.outcome != Some(Outcome::Preempted) {
            findings.push(life.why_not_chosen(world));
        }
        findings.extend(itertools::chain!(
            life.substitution(),
            life.loss(world, trials, was_warned),
            life.heirs(world)
        ));
        let (grant, owner) = (life.grant, world.app(life.grant.app));
        Ok(Answer {
            container: grant.container.0,
            app: Arc::clone(&owner.name),
            user: Arc::clone(&owner.user),
            queue: Arc::clone(&world.setup.queues[life.queue].path),
            node: grant.node.to_string(),
            is_am: grant.is_am,
            outcome: match life.outcome {
                Some(Outcome::Finished) => "finished",
                Some(Outcome::Preempted) => "preempted",
                Some(Outcome::Released | Outcome::Unneeded) => "released",
                Some(Outcome::Lost) => "lost",
                Some(Outcome::Running) | None => "running",
            },
            wasted_gb_s: life.wasted_gb_s,
            events: self.events,
            findings: findings.into_iter().map(|draft| draft.finish(Some(trials))).collect(),
        })
    }

    fn refusal(&self, name: &str) -> Error {
        let preempted: Vec<String> = self.last_preempted.iter().map(u64::to_string).collect();
        let advice = match (self.last_allocated, &preempted[..]) {
            (0, _) => "it has none".into(),
            (last, []) => format!("its containers are 1 to {last}"),
            (last, _) => {
                format!("its containers are 1 to {last}, and the last to be preempted: {}", preempted.join(", "))
            }
        };
        Error::Input(format!("the run has no container {}; {advice}", quote(name)))
    }
}

impl Life {
    fn why_not_chosen(&mut self, world: &World) -> Draft {
        let setup = &world.setup;
        if let Some(draft) = self.passed_over.1.take() {
            let rounds = count(self.passed_over.0, "round");
            return Draft { detail: format!("{rounds} went after its queue, but {}", draft.detail), ..draft };
        }
        let detail =
            if setup.preemption.is_on() { "while it ran, preemption had no need of it" } else { "preemption was off" };
        Draft::plain("never-warned", "Why it was never warned", detail)
    }

    fn why_its_node_left(&self, change: NodeChange, World { setup, .. }: &World) -> Draft {
        let index = setup.nodes[self.grant.node].group as usize;
        let (group, title) = (&setup.groups[index], "Why it ended");
        if let Some(spot) = group.spot.as_ref().filter(|_| change == NodeChange::Reclaimed) {
            let advice = if self.grant.is_am { "; an `am_label` keeps AMs on other nodes" } else { "" };
            let detail = format!("it died with a spot node of the group {}{advice}", group.name);
            let setting = Setting::own(&format!("nodes.{index}.spot.notice"), spell(spot.notice));
            return Draft { rule: "spot-node", title, detail, setting: Some(setting) };
        }
        let timeout =
            group.scaling.and_then(|scaling| setup.autoscalers[scaling.autoscaler].graceful_timeout).unwrap_or(0);
        let detail = format!("it was still running when a scale-down of the group {} stopped waiting", group.name);
        let setting = Setting::own(&format!("nodes.{index}.autoscale.graceful_timeout"), spell(timeout));
        Draft { rule: "scale-down", title, detail, setting: Some(setting.trying(spell((2 * timeout).max(HOUR)))) }
    }

    fn substitution(&self) -> Option<Draft> {
        let detail = format!("while it stood warned, its AM gave up {}", count(self.substitutes, "other container"));
        let was_spared = self.substitutes > 0 && self.outcome != Some(Outcome::Released);
        was_spared.then(|| Draft::plain("substitutes", "What its AM did", detail))
    }

    fn loss(&self, world: &World, trials: &Trials, was_warned: bool) -> Option<Draft> {
        let (title, total) = ("What was lost", significant(self.wasted_gb_s, 4));
        if !matches!(self.outcome, Some(Outcome::Preempted | Outcome::Released)) {
            let detail = "nothing to preemption";
            return (was_warned && self.outcome != Some(Outcome::Lost)).then_some(Draft::plain("loss", title, detail));
        }
        let answer = |other: OnPreempt| {
            if let Some(own) = world.setup.own_policy(Duty::AmAnswer) {
                return Setting::own("am_answer.policy", &own.name).trying(DEFAULT_POLICY);
            }
            Setting::of_app(trials.scenario, &world.app(self.grant.app).name, "on_preempt", self.on_preempt().name())
                .trying(other.name())
        };
        let (detail, setting) = if self.grant.is_am {
            let (policy, dependants) = (&world.setup.preemption.policy, count(self.dependants, "container"));
            let setting = (policy == "am-blind").then(|| Setting::own("preemption.policy", policy).trying("hadoop"));
            let others =
                if self.dependants > 0 { format!(", and {dependants} died with the AM") } else { String::new() };
            (format!("{total} GB-s: its application's attempt ended{others}"), setting)
        } else {
            let parts = WASTES.iter().zip(self.wasted).filter(|(_, amount)| amount.memory() > 0);
            let parts =
                parts.map(|(name, amount)| format!("{} of {name}", significant(gigabyte_seconds(amount.memory()), 4)));
            let parts: Vec<String> = parts.collect();
            let other = if self.on_preempt() == OnPreempt::Ignore { OnPreempt::Checkpoint } else { OnPreempt::Ignore };
            let sum = if parts.is_empty() { String::new() } else { format!(": {}", parts.join(" + ")) };
            (format!("{total} GB-s{sum}"), (self.wasted_gb_s > 0.0).then(|| answer(other)))
        };
        Some(Draft { rule: "loss", title, detail, setting })
    }

    fn heirs(&self, world: &World) -> Option<Draft> {
        let (setup, space) = (&world.setup, &self.space);
        let one = |amount| Amounts(setup).one(amount, self.grant.size.leading_dimension());
        let mut parts = Vec::new();
        let mut is_returned = false;
        for heir in space.heirs.iter().take(MAX_NAMED) {
            let (owner, amount, at) = (world.app(heir.grant.app), one(heir.amount), exact(heir.at));
            let place = match owner.queue.filter(|&queue| queue != self.queue) {
                Some(queue) => format!("in {}", setup.queues[queue].path),
                None if heir.grant.app == self.grant.app => "the very application that lost it".into(),
                None => "in the same queue".into(),
            };
            is_returned |= heir.grant.app == self.grant.app;
            parts.push(format!("{amount} went to {} of {}, {place}, at {at}", heir.grant.container, owner.name));
        }
        let more = space.heirs.len().saturating_sub(MAX_NAMED);
        parts.extend((more > 0).then(|| format!("more went to {}", count(more as u64, "other container"))));
        parts.extend(space.left().map(|left| match space.reserved_by {
            Some((app, size)) => {
                format!("{} stayed idle, on a node reserved for {} of {}", one(left), one(size), world.app(app).name)
            }
            None => format!("nobody took {}", one(left)),
        }));
        let rule = if is_returned { "space-returned" } else { "space" };
        (!parts.is_empty()).then(|| Draft::plain(rule, "Who got the space", parts.join("; ")))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Answer { container, app, user, queue, outcome, .. } = self;
        let role = if self.is_am { "the AM" } else { "a container" };
        let fate = match *outcome {
            "running" => "was still running at the end".into(),
            "finished" => "finished".into(),
            other => format!("was {other}"),
        };
        let owner = printable(&format!("{app} (user {user}, queue {queue})"));
        writeln!(f, "container {container}, {role} of {owner}, {fate}.\n")?;
        let width = self.events.iter().map(|event| exact(event.at).len()).max().unwrap_or(0);
        self.events.iter().try_for_each(|event| writeln!(f, "  {:>width$}  {}", exact(event.at), event.detail))?;
        writeln!(f)?;
        for finding in &self.findings {
            writeln!(f, "{}: {}", finding.title, finding.detail)?;
            finding.write_advice(f, "  ")?;
        }
        Ok(())
    }
}
