//! Says in words why preemption took nothing, and which setting would change that.

use crate::model::ids::QueueId;
use crate::model::protocol::{Damper, FairDamper};
use crate::model::settings::Setup;

pub fn explain(damper: Damper, setup: &Setup) -> String {
    let (path, dampers) = (|queue: QueueId| &setup.queues[queue].path, &setup.preemption.dampers);
    match damper {
        Damper::DeadZone { queue, threshold } => format!(
            "{} was not above {} MB, the edge of its dead zone (lower preemption.max_ignored_over_capacity from {})",
            path(queue),
            threshold.memory_mb(),
            dampers.max_ignored_over_capacity
        ),
        Damper::Disabled { queue } => format!("{} held the space, and has disable_preemption set", path(queue)),
        Damper::LargerThanBudget { queue, budget } => format!(
            "every task of {} was larger than the {} MB that a round may take \
             (raise preemption.total_preemption_per_round from {})",
            path(queue),
            budget.memory_mb(),
            dampers.total_preemption_per_round
        ),
        Damper::NothingChosen { queue } => format!(
            "{} owed space, but policy {} chose no container there (try another preemption.policy)",
            path(queue),
            setup.preemption.policy
        ),
        Damper::Constrained { queue } => format!(
            "{} owed space, but held none that the waiting requests' placement constraints let them use",
            path(queue)
        ),
        Damper::Fair(damper) => explain_fair(damper, setup),
        Damper::NothingOwed => "by the monitor's totals no queue owed anything; there may have been free space that \
             the requests could not use, or a user limit in the way (see user_limit_factor and \
             minimum_user_limit_percent)"
            .into(),
    }
}

fn explain_fair(damper: FairDamper, setup: &Setup) -> String {
    let path = |queue: QueueId| &setup.queues[queue].path;
    match damper {
        FairDamper::BelowUtilizationThreshold => format!(
            "the cluster was not above its utilization threshold (lower scheduler.cluster_utilization_threshold \
             from {})",
            setup.scheduler.fair.cluster_utilization_threshold
        ),
        FairDamper::NobodyStarved => "no runnable application was below its fair share, and no leaf below its \
             minimum; a share is not capped by demand, so what one queue leaves unused is owed to nobody"
            .into(),
        FairDamper::AboveShareThreshold { queue } => format!(
            "the applications of {} had all that they wanted of {} of their fair share (raise its \
             fair_share_preemption_threshold)",
            path(queue),
            setup.queues[queue].fair.fair_share_preemption_threshold
        ),
        FairDamper::NoTimeout { queue } => format!(
            "{} has no timeout for the share that it lacked (set its fair_share_preemption_timeout or \
             min_share_preemption_timeout)",
            path(queue)
        ),
        FairDamper::TimeoutRunning { queue } => format!(
            "{} had not been below its share for as long as its timeout (lower its \
             fair_share_preemption_timeout or min_share_preemption_timeout)",
            path(queue)
        ),
        FairDamper::LessThanAContainer { queue } => format!(
            "an application of {} was short of less than one of its containers (raise its \
             fair_share_preemption_threshold, or ask for smaller containers)",
            path(queue)
        ),
        FairDamper::RoomExists { queue } => format!(
            "a node already had room for what {} wanted, so something else kept it waiting (see max_am_share, \
             max_resources and the locality thresholds)",
            path(queue)
        ),
        FairDamper::Constrained { queue } => {
            format!("no node could be cleared for {} where its placement constraints let it go", path(queue))
        }
        FairDamper::NoVictims { queue } => format!(
            "no node could be cleared for {}: the holders would have fallen below their own fair share, or were \
             protected by allow_preemption_from or am_preemption",
            path(queue)
        ),
    }
}
