//! The keys of `[preemption]`.

use super::*;
use crate::model::selectors::{BALANCING_WAIT, IntraQueue, IntraQueueOrder, QueuePriority};
use crate::model::settings::{Contract, Dampers, NO_POLICY};

keys! {
    /// These keys are for either scheduler.
    PREEMPTION: PreemptionKeys + CAPACITY_PREEMPTION {
        /// The policy that chooses the containers to preempt. `none` turns preemption off, and `exec:COMMAND` runs a
        /// policy in another process.
        policy: String = name().also(Shape::Policy).or(NO_POLICY);
        /// The policy's own settings, such as `{ urgency = 3 }` for `least-waste`.
        params = map(anything());
        /// The folder in which a policy's command runs.
        command_folder: String = name().otherwise("the scenario's");
        /// How long a policy's command may take to answer, in real time.
        command_timeout: Millis = positive_time().or("30s");
        /// What an AM is told. `negotiable`, as released, names the marked containers and takes as much of anything in
        /// their place. `strict` names the containers only, and is the FairScheduler's only contract. `additive` asks
        /// for an amount of tasks and for AMs by id, and both are owed.
        contract: Contract = choice(
            &[("negotiable", Contract::Negotiable), ("strict", Contract::Strict), ("additive", Contract::Additive)])
            .or("negotiable");
        /// The grace period between a container's warning and its kill.
        max_wait_before_kill: Millis = delay("15s").hadoop(&group::PREEMPTION, 2, "max_wait_before_kill", Millis)
            .hadoop(&group::FAIR, 15, "fair.waitTimeBeforeKill", Millis);
        /// Whether a task that distance slows is warned, once a node with its data has room. Only a first attempt is
        /// warned, and only once.
        move_to_data: bool = flag().or(false);
        /// Whether the heaviest containers on an overloaded node are warned, newest first, until the rest fit.
        relieve_io: bool = flag().or(false);
        /// How long that node then takes no new container.
        io_cool_off: Millis = delay("30s");
    }

    /// These keys are for the CapacityScheduler.
    CAPACITY_PREEMPTION: CapacityPreemptionKeys for Capacity {
        /// The time between rounds of the policy.
        monitoring_interval: Millis = period("3s").hadoop(&group::PREEMPTION, 1, "monitoring_interval", Millis);
        /// A round takes at most this share of the cluster, and never a container larger than that.
        total_preemption_per_round: f64 = fraction().or(Dampers::default().total_preemption_per_round)
            .hadoop(&group::PREEMPTION, 3, "total_preemption_per_round", Number);
        /// The dead zone: a queue within this fraction above its guarantee is left alone.
        max_ignored_over_capacity: f64 = unbounded_fraction().or(Dampers::default().max_ignored_over_capacity)
            .hadoop(&group::PREEMPTION, 4, "max_ignored_over_capacity", Number);
        /// A round goes after this fraction of a queue's excess.
        natural_termination_factor: f64 = fraction().or(Dampers::default().natural_termination_factor)
            .hadoop(&group::PREEMPTION, 5, "natural_termination_factor", Number);
        /// If true, the policy runs, but no container is warned or killed.
        observe_only: bool = flag().or(false).hadoop(&group::PREEMPTION, 6, "observe_only", Flag);
        /// Whether preemption from a queue stops as soon as any one resource that it owes is paid.
        conservative_drf: bool = flag().or(false).hadoop(&group::PREEMPTION, 7, "conservative-drf", Flag);
        /// Whether queues over their share lose what a reservation needs on its node (YARN-4390).
        select_based_on_reserved_containers: bool = flag().or(false)
            .hadoop(&group::PREEMPTION, 8, "select_based_on_reserved_containers", Flag);
        /// Whether the ordinary targets then count reserved containers as demand that is still to be met.
        additional_res_balance_based_on_reserved_containers: bool = flag().or(false)
            .hadoop(&group::PREEMPTION, 9, "additional_res_balance_based_on_reserved_containers", Flag);
        /// If true, a container whose wait is over is only flagged, and dies when a leaf below its guarantee wants its
        /// node.
        lazy: bool = flag().or(false).hadoop(&group::CAPACITY, 20, "lazy-preemption-enabled", Flag);
        /// Preemption that evens out the queues above their guarantees too (YARN-8379).
        balancing = table(&BALANCING);
        /// Preemption from outranked queues, even below their guarantee, of what an old reservation needs on its node
        /// (YARN-5864).
        queue_priority = table(&QUEUE_PRIORITY);
        /// Preemption inside a leaf, for a user below the user limit or an application of higher priority (YARN-2113).
        intra_queue = table(&INTRA_QUEUE);
    }

    BALANCING: BalancingKeys {
        /// Whether this kind of preemption is on.
        enabled: bool = flag().or(false)
            .hadoop(&group::PREEMPTION, 10, "preemption-to-balance-queue-after-satisfied.enabled", Flag);
        /// The grace period of the containers that it chooses.
        max_wait_before_kill: Millis = delay(spell(BALANCING_WAIT)).hadoop(
            &group::PREEMPTION, 11, "preemption-to-balance-queue-after-satisfied.max-wait-before-kill", Millis);
    }

    QUEUE_PRIORITY: QueuePriorityKeys {
        /// Whether this kind of preemption is on.
        enabled: bool = flag().or(false).hadoop(&group::QUEUE_PRIORITY, 1, "enabled", Flag);
        /// How old a reservation must be before anything is preempted for it.
        reserved_container_delay: Millis = delay(spell(QueuePriority::default().reserved_container_delay))
            .hadoop(&group::QUEUE_PRIORITY, 2, "reserved-container-delay-ms", Millis);
        /// Whether a reservation may move to a node where preemption can make room for it.
        allow_move_reservation: bool = flag().or(QueuePriority::default().allow_move_reservation)
            .hadoop(&group::QUEUE_PRIORITY, 3, "allow-move-reservation", Flag);
    }

    INTRA_QUEUE: IntraQueueKeys {
        /// Whether this kind of preemption is on.
        enabled: bool = flag().or(false).hadoop(&group::PREEMPTION, 12, "intra-queue-preemption.enabled", Flag);
        /// A leaf that uses less than this fraction of its guarantee is left alone.
        minimum_threshold: f64 = unbounded_fraction().or(IntraQueue::default().minimum_threshold)
            .hadoop(&group::PREEMPTION, 13, "intra-queue-preemption.minimum-threshold", Number);
        /// A round takes at most this fraction of a leaf's guarantee.
        max_allowable_limit: f64 = unbounded_fraction().or(IntraQueue::default().max_allowable_limit)
            .hadoop(&group::PREEMPTION, 14, "intra-queue-preemption.max-allowable-limit", Number);
        /// Whether user limits or applications' priorities come first.
        preemption_order_policy: IntraQueueOrder = choice(&[("userlimit_first", IntraQueueOrder::UserLimitFirst),
            ("priority_first", IntraQueueOrder::PriorityFirst)]).or("userlimit_first")
            .hadoop(&group::PREEMPTION, 15, "intra-queue-preemption.preemption-order-policy", Word);
        /// Whether preemption inside a leaf stops as soon as any one resource that is owed is paid.
        conservative_drf: bool = flag().or(IntraQueue::default().conservative_drf)
            .hadoop(&group::PREEMPTION, 16, "intra-queue-preemption.conservative-drf", Flag);
    }
}
