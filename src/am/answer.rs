//! Turning a preemption message into the containers that an AM will give up.

use crate::model::ids::{ContainerId, NodeId};
use crate::model::job::{Honours, MasterSpec, OnPreempt};
use crate::model::protocol::{PreemptionMessage, PreemptionRequest};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// A container that is not already on its way out.
pub struct Offering {
    pub container: ContainerId,
    pub node: NodeId,
    pub size: Resource,
    /// The time whose work would be lost with it.
    pub at_risk: Millis,
    /// When it will end by itself with nothing lost, if it will.
    pub ends: Option<Millis>,
    /// A map, which does not checkpoint.
    pub runs_for_the_finish: bool,
}

/// The containers that the AM gives up, each with the way in which it does.
pub fn choose(
    message: &PreemptionMessage,
    mut offerings: Vec<Offering>,
    master: &MasterSpec,
    now: Millis,
    setup: &Setup,
) -> Vec<(ContainerId, OnPreempt)> {
    let answer = master.on_preempt;
    // The warning may have waited for almost a whole heartbeat.
    let usual_deadline = (now + setup.preemption.max_wait_before_kill).saturating_sub(setup.timing.am_heartbeat);
    let deadline = message.deadline.unwrap_or(usual_deadline);
    let ends_in_time = |offering: &Offering| offering.ends.is_some_and(|ends| ends < deadline);
    if answer == OnPreempt::Checkpoint {
        // An operator's deadline, unlike the monitor's, will not lapse, so a map that cannot meet it saves too.
        offerings.retain(|o| !(o.runs_for_the_finish && (message.deadline.is_none() || ends_in_time(o))));
    }
    let keeps = |offering: &Offering| answer == OnPreempt::Finish && ends_in_time(offering);
    let is_suggested: FxHashSet<ContainerId> = message.suggested.iter().copied().collect();
    let is_owed: FxHashSet<ContainerId> = message.strict.iter().copied().collect();

    // Saving costs much the same anywhere, so it is done where the kill would fall.
    let follows_suggestion = answer.saves_work() || master.kind.is_long_running();
    let can_follow = offerings.iter().filter(|o| is_suggested.contains(&o.container)).count() == is_suggested.len();
    let takes_suggested = match master.honours {
        Honours::Both => follows_suggestion && can_follow && !is_suggested.is_empty(),
        Honours::Containers => true,
        Honours::Requests => false,
    };
    offerings.sort_by_key(|o| {
        (!keeps(o), !(follows_suggestion && is_suggested.contains(&o.container)), o.at_risk, Reverse(o.container))
    });
    let (named, mut others): (Vec<_>, Vec<_>) = offerings.into_iter().partition(|offering| {
        is_owed.contains(&offering.container) || (takes_suggested && is_suggested.contains(&offering.container))
    });
    let mut chosen = if master.honours == Honours::Requests { Vec::new() } else { named };
    for request in message.requests.iter().filter(|_| !takes_suggested) {
        chosen.extend(cover(request, &mut others, setup));
    }
    chosen.sort_by_key(|offering| offering.container);
    let way = |offering: &Offering| match answer {
        OnPreempt::Finish if !keeps(offering) => OnPreempt::Release,
        _ => answer,
    };
    chosen.iter().map(|offering| (offering.container, way(offering))).collect()
}

/// Takes the first of the offerings that add up to the request.
fn cover(request: &PreemptionRequest, offerings: &mut Vec<Offering>, setup: &Setup) -> Vec<Offering> {
    let dimension = request.size.leading_dimension();
    let mut needed = request.size.0[dimension].saturating_mul(request.count.into());
    let helps = |offering: &mut Offering| {
        let is_there = request.location.covers(offering.node, setup.nodes[offering.node].rack);
        let helps = needed > 0 && is_there && offering.size.leading_dimension() == dimension;
        needed -= if helps { offering.size.0[dimension] } else { 0 };
        helps
    };
    offerings.extract_if(.., helps).collect()
}
