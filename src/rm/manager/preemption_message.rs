//! What an AM is told about its newly warned containers. Hadoop: `DefaultAMSProcessor#generatePreemptionMessage`.

use crate::model::ids::ContainerId;
use crate::model::protocol::{Location, PreemptionMessage, PreemptionRequest};
use crate::model::resource::Resource;
use crate::model::settings::Contract;
use crate::rm::scheduler::Scheduler;
use crate::rm::state::{Cluster, News};
use std::collections::{BTreeMap, BTreeSet};

pub fn compose(news: &News, cluster: &Cluster, scheduler: &dyn Scheduler) -> Option<PreemptionMessage> {
    if news.warned.is_empty() && news.ordered.is_empty() {
        return None;
    }
    let setup = scheduler.setup();
    let (contract, orders) = (setup.preemption.contract, &cluster.orders);
    let mut message = PreemptionMessage::default();
    let mut suggested_amount = Resource::ZERO;
    let mut owed: BTreeMap<(Location, Resource), u32> = BTreeMap::new();
    let (mut deadlines, mut stood_for) = (Vec::new(), Vec::new());
    let ordered: BTreeSet<ContainerId> = news.ordered.iter().copied().collect();
    let warned: BTreeSet<ContainerId> = news.warned.iter().copied().collect();
    for record in warned.union(&ordered).filter_map(|&container| cluster.live_container(container)) {
        let (container, size) = (record.grant.container, record.grant.size);
        let mark = scheduler.mark(container);
        let has_order = orders.about(container).next().is_some();
        deadlines.extend(orders.about(container).map(|(_, order)| (order.deadline, true)));
        deadlines.extend(mark.map(|mark| (mark.at + mark.wait, mark.wait != setup.preemption.max_wait_before_kill)));
        // Of several orders, one that names the container wins, and then the one that names the smallest place.
        let asked_at = match orders.about(container).map(|(_, order)| order.asked_at).min() {
            Some(asked_at) if ordered.contains(&container) => asked_at,
            _ if has_order || !warned.contains(&container) || (contract == Contract::Additive && mark.is_none()) => {
                continue;
            }
            _ if contract == Contract::Negotiable => {
                message.suggested.push(container);
                suggested_amount += size;
                continue;
            }
            _ => mark.is_some_and(|mark| mark.substitutable).then_some(Location::Any),
        };
        match asked_at {
            Some(location) => {
                *owed.entry((location, size)).or_default() += 1;
                stood_for.push(container);
            }
            None => message.strict.push(container),
        }
    }
    for ((location, size), count) in owed {
        message.requests.push(PreemptionRequest { location, size, count });
    }
    if !message.suggested.is_empty() {
        // The suggested containers are the alternative to all the requests together.
        message.suggested.extend(stood_for);
        let size = setup.scheduler.minimum_allocation;
        let count = cluster.calculator.divide(suggested_amount, size).ceil() as u32;
        message.requests.push(PreemptionRequest { location: Location::Any, size, count });
    }
    let is_empty = message == PreemptionMessage::default();
    let has_unusual_wait = deadlines.iter().any(|&(_, is_unusual)| is_unusual);
    message.deadline = deadlines.into_iter().map(|(deadline, _)| deadline).min().filter(|_| has_unusual_wait);
    (!is_empty).then_some(message)
}
