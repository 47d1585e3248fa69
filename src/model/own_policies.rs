//! The decisions that a user's policy can take over, beside the choice of victims and of the cluster's size.

use super::error::{Error, Result};
use super::ids::{AppId, ContainerId, NodeId};
use super::job::OnPreempt;
use super::resource::Resource;
use super::time::{Millis, spell};
use super::views::{AppView, NodeView};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::sync::Arc;

/// Orders the applications of each leaf queue.
pub trait AppOrder {
    /// The lowest rank is served first, and loses its containers last. The queue's own order settles a tie.
    ///
    /// An application is ranked when it arrives, when it changes what it asks for, and when it gains or loses a
    /// container. The rank stands in between.
    fn rank(&mut self, app: &AppView, now: Millis) -> Result<f64>;

    /// Called once, before any question. A policy that draws at random must draw from this seed.
    fn seed(&mut self, _seed: u64) {}
}

/// Chooses the node for a container that the scheduler is about to grant.
pub trait NodeChoice {
    /// Returns the id of one of `placing.nodes`. With only one node to choose from, the policy is not asked.
    fn choose(&mut self, placing: &Placing, now: Millis) -> Result<NodeId>;

    /// Called once, before any question. A policy that draws at random must draw from this seed.
    fn seed(&mut self, _seed: u64) {}
}

/// Decides what an AM does when it is told that containers will be taken.
pub trait AmAnswer {
    /// Returns the containers to give up, and how. The rest run on, and may be killed.
    fn answer(&mut self, warning: &Warning, now: Millis) -> Result<Vec<GiveUp>>;

    /// Called once, before any question. A policy that draws at random must draw from this seed.
    fn seed(&mut self, _seed: u64) {}
}

/// A container that needs a node.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Placing {
    pub app: AppView,
    pub size: Resource,
    pub is_am: bool,
    /// Every node where it fits now and is allowed. The scheduler's own choice is first.
    pub nodes: Vec<NodeOption>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeOption {
    #[serde(flatten)]
    pub node: NodeView,
    /// Whether the request names this node, as a task does that has its data there.
    pub is_named: bool,
    /// Whether the request names this node or its rack.
    pub is_on_named_rack: bool,
    /// The sum of the weights of the soft constraints that the container would break there.
    pub violations: f64,
}

/// A preemption message, and what the AM that hears it knows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Warning {
    pub app: AppId,
    pub name: Arc<str>,
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The time on the simulated clock by which the application should have finished.
    #[serde(rename = "deadline_ms")]
    pub deadline: Option<Millis>,
    pub progress: f64,
    /// The earliest time at which a container of a new warning can be killed, as far as the AM can tell.
    #[serde(rename = "kill_ms")]
    pub kill: Millis,
    /// What a negotiable contract asks for. Any containers that add up to it will do.
    pub asked: Resource,
    /// All that the AM could give up, in order of id.
    pub containers: Vec<HeldContainer>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct HeldContainer {
    pub id: ContainerId,
    pub node: NodeId,
    pub size: Resource,
    /// Whether the message names it.
    pub is_warned: bool,
    pub is_map: bool,
    /// The running time that would be lost with it.
    #[serde(rename = "at_risk_ms")]
    pub at_risk: Millis,
    /// When it will end by itself, if it will.
    #[serde(rename = "ends_ms")]
    pub ends: Option<Millis>,
    /// How long a checkpoint would take to write, and to read back.
    #[serde(rename = "save_ms")]
    pub save: Millis,
    #[serde(rename = "restore_ms")]
    pub restore: Millis,
    /// What the application's `on_preempt` would do with it.
    pub usual: OnPreempt,
}

/// An AM's answer for one container.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GiveUp {
    pub container: ContainerId,
    pub by: OnPreempt,
}

/// A policy whose answers are checked.
pub struct Own<P: ?Sized> {
    pub title: String,
    pub policy: Box<P>,
}

impl<P: ?Sized> Own<P> {
    fn fault(&self, what: impl Display, now: Millis) -> Error {
        Error::Fault(format!("{} {what}\n  at {}", self.title, spell(now)))
    }
}

impl Own<dyn AppOrder> {
    /// A whole number that sorts as the policy's rank does, and is 0 for a rank of 0.
    pub fn rank(&mut self, app: &AppView, now: Millis) -> Result<i64> {
        match self.policy.rank(app, now)? {
            rank if rank.is_nan() => Err(self.fault(format_args!("gave {} the rank NaN; give a number", app.id), now)),
            rank if rank < 0.0 => Ok(-(rank.abs().to_bits() as i64)),
            rank => Ok(rank.abs().to_bits() as i64),
        }
    }
}

impl Own<dyn NodeChoice> {
    /// The index of the chosen node.
    pub fn choose(&mut self, placing: &Placing, now: Millis) -> Result<usize> {
        let chosen = self.policy.choose(placing, now)?;
        placing.nodes.iter().position(|option| option.node.id == chosen).ok_or_else(|| {
            self.fault(format_args!("chose {chosen} for {}, which is not among the nodes offered", placing.app.id), now)
        })
    }
}

impl Own<dyn AmAnswer> {
    /// In order of container, without those that run on.
    pub fn answer(&mut self, warning: &Warning, now: Millis) -> Result<Vec<(ContainerId, OnPreempt)>> {
        let mut answers: FxHashMap<ContainerId, OnPreempt> = FxHashMap::default();
        for GiveUp { container, by } in self.policy.answer(warning, now)? {
            if warning.containers.binary_search_by_key(&container, |held| held.id).is_err() {
                return Err(self.fault(format_args!("gave up {container}, which {} cannot give", warning.app), now));
            }
            if answers.insert(container, by).is_some() {
                return Err(self.fault(format_args!("answered twice for {container}"), now));
            }
        }
        let answered = warning.containers.iter().filter_map(|held| Some((held.id, *answers.get(&held.id)?)));
        Ok(answered.filter(|&(_, by)| by != OnPreempt::Ignore).collect())
    }
}

#[test]
fn whole_ranks_sort_as_the_policys_numbers_do() {
    struct ByProgress;
    impl AppOrder for ByProgress {
        fn rank(&mut self, app: &AppView, _: Millis) -> Result<f64> {
            Ok(app.progress)
        }
    }
    let mut own: Own<dyn AppOrder> = Own { title: "policy".into(), policy: Box::new(ByProgress) };
    let mut rank = |progress| own.rank(&AppView { progress, ..AppView::default() }, 0).unwrap();
    let ranks = [f64::NEG_INFINITY, -2.0, -0.5, 0.0, 1e-300, 0.5, 2.0, f64::INFINITY].map(&mut rank);
    assert!(ranks.is_sorted_by(|a, b| a < b));
    assert_eq!([rank(-0.0), rank(0.0)], [0, 0]);
}
