//! Turning a preemption message into the containers that an AM will give up.

use crate::model::ids::ContainerId;
use crate::model::protocol::PreemptionMessage;
use crate::model::resource::Resource;
use crate::model::time::Millis;

/// A running container that is not already on its way out.
pub struct Offering {
    pub container: ContainerId,
    pub size: Resource,
    /// The progress that would be lost with it.
    pub progress: Millis,
}

/// The containers that are owed, and the suggested ones as they stand.
pub fn as_suggested(message: &PreemptionMessage, running: Vec<Offering>) -> Vec<ContainerId> {
    if message.suggested.is_empty() {
        return cheapest(message, running);
    }
    let named = running.into_iter().map(|offering| offering.container);
    named.filter(|container| message.strict.contains(container) || message.suggested.contains(container)).collect()
}

/// The containers that are owed, and those with the least progress that cover the requests.
pub fn cheapest(message: &PreemptionMessage, running: Vec<Offering>) -> Vec<ContainerId> {
    let (owed, mut others): (Vec<_>, Vec<_>) = running.into_iter().partition(|o| message.strict.contains(&o.container));
    let mut chosen: Vec<ContainerId> = owed.iter().map(|offering| offering.container).collect();
    others.sort_by_key(|offering| (offering.progress, std::cmp::Reverse(offering.container)));
    let mut others = others.into_iter();
    let mut needed: i64 =
        message.requests.iter().map(|request| request.size.memory_mb() * i64::from(request.count)).sum();
    while needed > 0
        && let Some(offering) = others.next()
    {
        needed -= offering.size.memory_mb();
        chosen.push(offering.container);
    }
    chosen
}
