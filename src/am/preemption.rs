//! Turning a preemption message into the containers that an AM will give up.

use super::{Context, Work};
use crate::model::foresight::{Prospect, WhenWarned};
use crate::model::ids::{ContainerId, NodeId};
use crate::model::job::{AppSpec, Honours, MasterSpec, OnPreempt};
use crate::model::own_policies::{HeldContainer, Warning};
use crate::model::protocol::{Grant, PreemptionMessage, PreemptionRequest};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::sync::Arc;

/// A container that the AM could give up.
pub struct Candidate {
    pub container: ContainerId,
    pub node: NodeId,
    pub size: Resource,
    /// The running time that would be lost with the container.
    pub at_risk: Millis,
    /// How many tasks the container runs at a time. `at_risk` is their sum.
    pub slots: u64,
    /// The most that one of its tasks would have to save.
    pub state_bytes: u64,
    /// When the container will end by itself with nothing lost, if it will.
    pub ends: Option<Millis>,
    /// Only reduces checkpoint. Hadoop: `CheckpointAMPreemptionPolicy#preempt`.
    pub is_map: bool,
}

impl Candidate {
    pub fn with_nothing_to_lose(&Grant { container, node, size, .. }: &Grant, ends: Option<Millis>) -> Candidate {
        Candidate { container, node, size, at_risk: 0, slots: 1, state_bytes: 0, ends, is_map: false }
    }

    pub fn prospect(&self, master: &MasterSpec) -> Prospect {
        let (leaving, restoring) = master.costs.of(master.on_preempt, self.state_bytes);
        let when_warned = match master.on_preempt {
            OnPreempt::Ignore => WhenWarned::RunsOn,
            OnPreempt::Checkpoint if self.is_map => WhenWarned::RunsOn,
            OnPreempt::Release => WhenWarned::IsReleased,
            OnPreempt::Finish => WhenWarned::EndsOrIsReleased,
            OnPreempt::Checkpoint | OnPreempt::Promote | OnPreempt::Migrate => WhenWarned::Saves { leaving, restoring },
        };
        Prospect { container: self.container, at_risk: self.at_risk / self.slots, ends: self.ends, when_warned }
    }
}

fn earliest_kill(message: &PreemptionMessage, master: &MasterSpec, &Context { now, setup, .. }: &Context) -> Millis {
    // The warning may have waited for almost a whole heartbeat.
    let [_, heartbeat] = setup.timing.am_intervals(&master.kind);
    message.deadline.unwrap_or((now + setup.preemption.max_wait_before_kill).saturating_sub(heartbeat))
}

/// The question for the user's `am_answer`. `usual` is what the AM would do by itself.
pub fn warning(
    message: &PreemptionMessage,
    usual: Vec<(ContainerId, OnPreempt)>,
    (spec, work): (&AppSpec, &dyn Work),
    context: &Context,
) -> Warning {
    let usual: FxHashMap<ContainerId, OnPreempt> = usual.into_iter().collect();
    let warned: FxHashSet<ContainerId> = message.strict.iter().chain(&message.suggested).copied().collect();
    let held = |Candidate { container: id, node, size, at_risk, state_bytes, ends, is_map, .. }| {
        let (save, restore) = spec.master.costs.of(OnPreempt::Checkpoint, state_bytes);
        let (is_warned, usual) = (warned.contains(&id), usual.get(&id).copied().unwrap_or(OnPreempt::Ignore));
        HeldContainer { id, node, size, is_warned, is_map, at_risk, ends, save, restore, usual }
    };
    Warning {
        app: context.app,
        name: Arc::clone(spec.name_for_mappings()),
        kind: spec.master.kind.name(),
        deadline: spec.due(),
        progress: work.progress(),
        kill: earliest_kill(message, &spec.master, context),
        asked: message.requests.iter().map(|request| request.size * request.count.into()).sum(),
        containers: work.candidates(context.now).into_iter().map(held).sorted_by_key(|held| held.id).collect(),
    }
}

/// The containers that the AM gives up, and how. It gives those of the strict contract, and meets the negotiable one
/// with the suggested containers or with others. Hadoop: `CheckpointAMPreemptionPolicy#preempt`.
pub fn choose(
    message: &PreemptionMessage,
    mut candidates: Vec<Candidate>,
    master: &MasterSpec,
    context @ &Context { setup, .. }: &Context,
) -> Vec<(ContainerId, OnPreempt)> {
    let answer = master.on_preempt;
    let deadline = earliest_kill(message, master, context);
    let ends_in_time = |candidate: &Candidate| candidate.ends.is_some_and(|ends| ends < deadline);
    if answer == OnPreempt::Checkpoint {
        // Maps run on in the hope of finishing. An operator's deadline, unlike the monitor's, is never withdrawn,
        // so a map that cannot meet it checkpoints too.
        candidates.retain(|c| !(c.is_map && (message.deadline.is_none() || ends_in_time(c))));
    }
    let keeps = |candidate: &Candidate| answer == OnPreempt::Finish && ends_in_time(candidate);
    let is_suggested: FxHashSet<ContainerId> = message.suggested.iter().copied().collect();
    let is_owed: FxHashSet<ContainerId> = message.strict.iter().copied().collect();

    // Saving costs much the same anywhere, so it is done where the kill would fall.
    let follows_suggestion = answer.saves_work() || master.kind.is_long_running();
    let can_follow = candidates.iter().filter(|c| is_suggested.contains(&c.container)).count() == is_suggested.len();
    let takes_suggested = match master.honours {
        Honours::Both => follows_suggestion && can_follow && !is_suggested.is_empty(),
        Honours::Containers => true,
        Honours::Requests => false,
    };
    candidates.sort_by_key(|c| {
        (!keeps(c), !(follows_suggestion && is_suggested.contains(&c.container)), c.at_risk, Reverse(c.container))
    });
    let (named, mut others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|candidate| {
        is_owed.contains(&candidate.container) || (takes_suggested && is_suggested.contains(&candidate.container))
    });
    let mut chosen = if master.honours == Honours::Requests { Vec::new() } else { named };
    for request in message.requests.iter().filter(|_| !takes_suggested) {
        chosen.extend(cover(request, &mut others, setup));
    }
    chosen.sort_by_key(|candidate| candidate.container);
    let way = |candidate: &Candidate| match answer {
        OnPreempt::Finish if !keeps(candidate) => OnPreempt::Release,
        _ => answer,
    };
    chosen.iter().map(|candidate| (candidate.container, way(candidate))).collect()
}

/// Takes candidates from the front until they add up to the request.
fn cover(request: &PreemptionRequest, candidates: &mut Vec<Candidate>, setup: &Setup) -> Vec<Candidate> {
    let dimension = request.size.leading_dimension();
    let mut needed = request.size.0[dimension].saturating_mul(request.count.into());
    let helps = |candidate: &mut Candidate| {
        let is_there = request.location.covers(candidate.node, setup.nodes[candidate.node].rack);
        let helps = needed > 0 && is_there && candidate.size.leading_dimension() == dimension;
        needed -= if helps { candidate.size.0[dimension] } else { 0 };
        helps
    };
    candidates.extract_if(.., helps).collect()
}
