//! The keys of `[scheduler]` and `[users]`.

use super::*;
use crate::model::constraints::{NodeOrder, PlacementMode, PlannerMethod};
use crate::model::fair::SchedulingPolicy;
use crate::model::queue_mapping::{Fallback, Matcher, RuleKind};
use crate::model::resource::Resource;
use crate::model::settings::{CalculatorKind, MixedSizes};

keys! {
    /// These keys are for either scheduler. A key of the scheduler that is not running is an error.
    SCHEDULER: SchedulerKeys + CAPACITY_SCHEDULER + FAIR_SCHEDULER {
        /// The scheduler that runs, as `yarn.resourcemanager.scheduler.class` chooses it. If `--set`, `--conf` or a
        /// variant changes it, the scenario's keys for the other scheduler are left out with a warning, and its queues
        /// keep their names.
        kind: SchedulerKind =
            choice(&[("capacity", SchedulerKind::Capacity), ("fair", SchedulerKind::Fair)]).or("capacity");
        /// Hadoop's configuration files, or folders of them, to lay over the scenario.
        conf = one_or_list(name());
        /// How resources are compared: `memory` counts only memory, and `dominant` every resource. The FairScheduler
        /// has only `dominant`.
        calculator: CalculatorKind =
            choice(&[("memory", CalculatorKind::Memory), ("dominant", CalculatorKind::Dominant)])
            .otherwise("`memory`, or `dominant` if there is an extra resource")
            .hadoop(&group::CAPACITY, 1, "resource-calculator", group::CALCULATORS);
        /// Smaller requests are raised to this size. Under the FairScheduler it may be 0.
        minimum_allocation: Size = size().or_size(Resource::new(1024, 1))
            .hadoop_size(&group::SITE, 1, ["scheduler.minimum-allocation-mb", "scheduler.minimum-allocation-vcores"]);
        /// The RM rejects a larger request during the run.
        maximum_allocation: Size = size().or_size(Resource::new(8192, 4))
            .hadoop_size(&group::SITE, 2, ["scheduler.maximum-allocation-mb", "scheduler.maximum-allocation-vcores"]);
        /// Requests are rounded up to a multiple of this size. Under the CapacityScheduler the default is
        /// `minimum_allocation`.
        increment: Size = size().or_size(Resource::new(1024, 1))
            .hadoop_size(&group::FAIR, 1, ["increment-allocation-mb", "increment-allocation-vcores"]);
        /// Whether a request may have no memory or no vcores (YARN-789). It can never have nothing at all.
        allow_zero: bool = flag().or(false);
        /// How requests of several sizes at one priority are kept (YARN-314). Only the CapacityScheduler has
        /// `fit-first`.
        mixed_sizes: MixedSizes = choice(&[("last-wins", MixedSizes::LastWins), ("separate", MixedSizes::Separate),
            ("fit-first", MixedSizes::FitFirst { most_bypasses: 0 })]).or("separate");
        /// Under `fit-first`, how often a request that does not fit lets a later one go first, before it reserves.
        most_bypasses: u32 = count().or(10);
        /// Who chooses a container's node. Under `node-centric` a node calls in and goes to the first request that may
        /// have it. Under `global` the next application takes its best node. Under `planner` services are planned
        /// together.
        placement: PlacementMode = choice(&[("node-centric", PlacementMode::NodeCentric),
            ("global", PlacementMode::Global), ("planner", PlacementMode::Planner)]).or("node-centric");
        /// Under `global`, whether the emptiest node (`spread`) or the fullest (`pack`) wins, by free memory.
        node_order: NodeOrder = choice(&[("spread", NodeOrder::Spread), ("pack", NodeOrder::Pack)]).or("spread");
        /// How many offers a request turns down for a soft constraint, up to the number of nodes.
        soft_constraint_delay: u32 = count().or(40);
        /// Free memory counts in `fragmentation` if its node could not hold this size, or is a smaller node that is
        /// not wholly free.
        fragmented_below: Size = size().otherwise("`maximum_allocation`");
        /// The settings of `placement = "planner"`. Its times are simulated, and are assumptions.
        planner = table(&PLANNER);
        /// The highest priority that an application can have.
        max_application_priority: i32 = whole(0..=i32::MAX).or(0)
            .hadoop(&group::SITE, 3, "cluster.max-application-priority", Whole);
        /// The attempts of an application that gives no `max_attempts` and is not a MapReduce job.
        am_max_attempts: u32 = whole(1..=MAX_COUNT).or(2)
            .hadoop(&group::SITE, 8, "resourcemanager.am.max-attempts", Whole);
        /// The most attempts that any application gets.
        am_global_max_attempts: u32 = whole(1..=MAX_COUNT).otherwise("`am_max_attempts` if given, or else no limit")
            .hadoop(&group::SITE, 9, "resourcemanager.am.global.max-attempts", Whole);
        /// The timeout of a drain that gives none, in whole seconds, or -1 for none.
        graceful_decommission_timeout: Option<Millis> = whole_seconds().or_none().or("1h").hadoop(
            &group::SITE, 10, "resourcemanager.nodemanager-graceful-decommission-timeout-secs", SecondsOrNever);
    }

    /// These keys are for the CapacityScheduler.
    CAPACITY_SCHEDULER: CapacitySchedulerKeys for Capacity {
        /// If false, sibling queues may have different forms of capacity.
        legacy_queue_mode: bool = flag().or(true).hadoop(&group::CAPACITY, 2, "legacy-queue-mode.enabled", Flag);
        /// The most applications that the cluster holds, running or waiting.
        maximum_applications: u32 = count().or(10_000).hadoop(&group::CAPACITY, 3, "maximum-applications", Whole);
        /// The most applications in a leaf that has no limit of its own, or -1 for none.
        global_queue_max_application: Option<u32> = count().or_none()
            .hadoop(&group::CAPACITY, 4, "global-queue-max-application", Limit);
        /// The default for every queue.
        maximum_am_resource_percent: f64 = CAPACITY_QUEUE.maximum_am_resource_percent.alike()
            .hadoop(&group::CAPACITY, 5, "maximum-am-resource-percent", Number);
        /// The default for every queue.
        minimum_user_limit_percent: f64 = CAPACITY_QUEUE.minimum_user_limit_percent.alike()
            .hadoop(&group::CAPACITY, 6, "minimum-user-limit-percent", Number);
        /// The default for every queue.
        user_limit_factor: Option<f64> = CAPACITY_QUEUE.user_limit_factor.alike()
            .hadoop(&group::CAPACITY, 7, "user-limit-factor", Number);
        /// The default for every queue.
        max_parallel_apps: Option<u32> = CAPACITY_QUEUE.max_parallel_apps.alike()
            .hadoop(&group::CAPACITY, 8, "max-parallel-apps", Count);
        /// The most applications that one user may have running, or -1 for no limit.
        user_max_parallel_apps: Option<u32> = count().or_none()
            .hadoop(&group::CAPACITY, 9, "user.max-parallel-apps", Count);
        /// How many offers a request misses before it takes another node in a preferred rack.
        node_locality_delay: Option<u32> = count().or_none().or(40)
            .hadoop(&group::CAPACITY, 10, "node-locality-delay", Limit);
        /// How many more offers it misses before it takes any node. With -1 the delay is derived from the request.
        rack_locality_additional_delay: Option<u32> = count().or_none()
            .hadoop(&group::CAPACITY, 11, "rack-locality-additional-delay", Limit);
        /// Whether a rack-local container resets the count of missed offers.
        rack_locality_full_reset: bool = flag().or(true).hadoop(&group::CAPACITY, 12, "rack-locality-full-reset", Flag);
        /// Whether a thread [offers the nodes](../guide/releases.md#asynchronous-scheduling), in place of their
        /// heartbeats. The three limits on one heartbeat then have no effect.
        schedule_asynchronously: bool = flag().otherwise("`true` under Hadoop 3.5, or else `false`")
            .hadoop(&group::CAPACITY, 20, "schedule-asynchronously.enable", Flag);
        /// How long that thread sleeps after it has offered every node.
        scheduling_interval: Millis = delay("5ms")
            .hadoop(&group::CAPACITY, 21, "schedule-asynchronously.scheduling-interval-ms", Millis);
        /// Whether one heartbeat of a node may get several containers.
        multiple_assignments_enabled: bool = flag().or(true)
            .hadoop(&group::CAPACITY, 14, "per-node-heartbeat.multiple-assignments-enabled", Flag);
        /// The most containers for each heartbeat, or -1 for no limit.
        maximum_container_assignments: Option<u32> = whole(1..=MAX_COUNT).or_none().or(100)
            .hadoop(&group::CAPACITY, 15, "per-node-heartbeat.maximum-container-assignments", Limit);
        /// The most off-switch containers for each heartbeat.
        maximum_offswitch_assignments: u32 = whole(1..=MAX_COUNT).or(1)
            .hadoop(&group::CAPACITY, 16, "per-node-heartbeat.maximum-offswitch-assignments", AtLeastOne);
        /// Whether an application at its limit may give up a reservation to take room on another node.
        reservations_continue_look_all_nodes: bool = flag().or(true)
            .hadoop(&group::CAPACITY, 13, "reservations-continue-look-all-nodes", Flag);
        /// Mappings such as `["u:ann:prod", "g:ops:ops", "u:%user:root.users.%user"]`. The first match wins, and if its
        /// queue cannot be used, `root.default` is. A part of a queue may be `%user`, `%primary_group`,
        /// `%secondary_group`, `%application`, `%specified` or `%default`. A dot in a user's or a group's name becomes
        /// `_dot_`.
        queue_mappings = one_or_list(name()).hadoop(&group::CAPACITY, 17, "queue-mappings", List);
        /// Mappings of the form `"NAME:QUEUE"` for an application's name, which are tried after `queue_mappings`.
        application_mappings = one_or_list(name());
        /// Hadoop's JSON mapping rules, in place of `queue_mappings` and `application_mappings`.
        mapping_rules = one_or_list(table(&MAPPING_RULE));
        /// Whether mappings also apply to an application that names a queue.
        queue_mappings_override: bool = flag().or(false)
            .hadoop(&group::CAPACITY, 18, "queue-mappings-override.enable", Flag);
        /// The default for every queue.
        maximum_queue_depth: u32 = CAPACITY_QUEUE.maximum_queue_depth.alike()
            .hadoop(&group::CAPACITY, 19, "auto-queue-creation-v2.maximum-queue-depth", Whole);
        /// The label of an AM that has no `am_label`.
        am_default_node_label_expression: String = name()
            .hadoop(&group::AM_LABEL, 1, "resourcemanager.node-labels.am.default-node-label-expression", Label);
    }

    /// These keys are for the FairScheduler. A fraction above 1 gets a warning.
    FAIR_SCHEDULER: FairSchedulerKeys for Fair {
        /// The interval at which fair shares and demands are worked out again.
        update_interval: Millis = period("500ms").hadoop(&group::FAIR, 3, "fair.update-interval-ms", Millis);
        /// Whether an application's weight grows with the logarithm of its demand.
        size_based_weight: bool = flag().or(false).hadoop(&group::FAIR, 4, "fair.sizebasedweight", Flag);
        /// Whether one heartbeat of a node may get several containers.
        assign_multiple: bool = flag().or(false).hadoop(&group::FAIR, 5, "fair.assignmultiple", Flag);
        /// With `assign_multiple`, whether a heartbeat ends once about half of the node's free room is given out.
        dynamic_max_assign: bool = flag().or(true).hadoop(&group::FAIR, 6, "fair.dynamic.max.assign", Flag);
        /// With `assign_multiple` and without `dynamic_max_assign`, the most containers for each heartbeat, or -1 for
        /// no limit.
        max_assign: Option<u32> = count().or_none().hadoop(&group::FAIR, 7, "fair.max.assign", Limit);
        /// The offers that a request passes up before it takes another node in a preferred rack, as a fraction of the
        /// nodes. Without both thresholds, nothing waits for locality.
        locality_threshold_node: Option<f64> = unbounded_fraction().or_none()
            .hadoop(&group::FAIR, 8, "fair.locality.threshold.node", Threshold);
        /// The offers that it then passes up before it takes any node, as a fraction of the nodes.
        locality_threshold_rack: Option<f64> = unbounded_fraction().or_none()
            .hadoop(&group::FAIR, 9, "fair.locality.threshold.rack", Threshold);
        /// How long a request waits for a node that it prefers before it takes another in the same rack. The two
        /// delays are the paper's delay scheduling, and stand in place of the two thresholds.
        locality_delay_node: Millis = time().otherwise("none");
        /// How long it then waits before it takes any node.
        locality_delay_rack: Millis = time().otherwise("none");
        /// The fraction of the nodes that one application may reserve.
        reservable_nodes: f64 = unbounded_fraction().or(0.05)
            .hadoop(&group::FAIR, 10, "fair.reservable-nodes", Number);
        /// Only a request of at least this many times `increment` may reserve a node.
        reservation_threshold_increment_multiple: f64 = number(0.0..=1e6).or(2)
            .hadoop(&group::FAIR, 2, "reservation-threshold.increment-multiple", Number);
        /// Nothing is preempted until the cluster is fuller than this fraction.
        cluster_utilization_threshold: f64 = unbounded_fraction().or(0.8)
            .hadoop(&group::FAIR, 14, "fair.preemption.cluster-utilization-threshold", Number);
        /// How long after preemption for an application it is next checked for starvation.
        wait_time_before_next_starvation_check: Millis = delay("10s")
            .hadoop(&group::FAIR, 16, "fair.waitTimeBeforeNextStarvationCheck", Millis);
        /// The default for every queue, root included.
        am_preemption: bool = FAIR_QUEUE.am_preemption.alike().hadoop(&group::FAIR, 17, "fair.am.preemption", Flag);
        /// The most applications that one user may have running, or -1 for no limit.
        user_max_apps_default: Option<u32> = count().or_none()
            .hadoop(&group::ALLOCATIONS, 1, "userMaxAppsDefault", Count);
        /// The default `max_running_apps` of every queue, root included.
        queue_max_apps_default: Option<u32> = FAIR_QUEUE.max_running_apps.alike()
            .hadoop(&group::ALLOCATIONS, 2, "queueMaxAppsDefault", Count);
        /// The default `max_resources` of every queue, root included.
        queue_max_resources_default = FAIR_QUEUE.max_resources.alike()
            .hadoop(&group::ALLOCATIONS, 3, "queueMaxResourcesDefault", Maximum);
        /// The default `max_am_share` of every queue.
        queue_max_am_share_default: Option<f64> = FAIR_QUEUE.max_am_share.alike()
            .hadoop(&group::ALLOCATIONS, 4, "queueMaxAMShareDefault", AmShare);
        /// The default `scheduling_policy` of every queue, root included.
        default_queue_scheduling_policy: SchedulingPolicy = choice(&SCHEDULING_POLICIES[..2]).or("fair")
            .hadoop(&group::ALLOCATIONS, 5, "defaultQueueSchedulingPolicy", Word);
        /// The `min_share_preemption_timeout` that root inherits.
        default_min_share_preemption_timeout: Option<Millis> = FAIR_QUEUE.min_share_preemption_timeout.alike()
            .or("never").hadoop(&group::ALLOCATIONS, 6, "defaultMinSharePreemptionTimeout", Timeout);
        /// The `fair_share_preemption_timeout` that root inherits.
        default_fair_share_preemption_timeout: Option<Millis> = FAIR_QUEUE.fair_share_preemption_timeout.alike()
            .or("never").hadoop(&group::ALLOCATIONS, 7, "defaultFairSharePreemptionTimeout", Timeout);
        /// The `fair_share_preemption_threshold` that root inherits.
        default_fair_share_preemption_threshold: f64 = fraction().or(0.5)
            .hadoop(&group::ALLOCATIONS, 8, "defaultFairSharePreemptionThreshold", Fraction);
        /// The rules that choose an application's queue, in order. The last rule, and no other, must settle every
        /// application.
        placement_rules = list(table(&PLACEMENT_RULE));
        /// Without `placement_rules`, whether an application that names no queue goes to `root.USER`.
        user_as_default_queue: bool = flag().or(true).hadoop(&group::FAIR, 11, "fair.user-as-default-queue", Flag);
        /// Without `placement_rules`, whether a queue that is not declared is created.
        allow_undeclared_pools: bool = flag().or(true).hadoop(&group::FAIR, 12, "fair.allow-undeclared-pools", Flag);
        /// If true, a placement rule may follow one that settles every application.
        no_terminal_rule_check: bool = flag().or(false).hadoop(&group::FAIR, 13, "fair.no-terminal-rule.check", Flag);
    }

    PLANNER: PlannerKeys {
        /// How a plan is made: by an integer program, or by one of Medea's heuristics. `popular-tags` starts with the
        /// tag that most constraints name, and `fewest-candidates` with the request that has the fewest nodes.
        method: PlannerMethod = choice(&[("ilp", PlannerMethod::IntegerProgram),
            ("popular-tags", PlannerMethod::PopularTags), ("fewest-candidates", PlannerMethod::FewestCandidates)])
            .or("ilp");
        /// The time between plans.
        interval: Millis = period("10s");
        /// How long after the interval a plan waits for its services' AMs to ask for their containers.
        am_wait: Millis = delay("30s");
        /// The time that making a plan takes.
        solve_time: Millis = delay("200ms");
        /// After this many plans that leave it out or refuse it, an application is left to the scheduler.
        retry_attempts: u32 = whole(1..=1000).or(3);
        /// The most nodes in the solver's search tree. It has no time limit, so every machine gets the same plan.
        node_limit: u64 = whole(1..=1_000_000).or(200);
        /// The weights of the terms in the planner's objective.
        weights = table(&PLANNER_WEIGHTS);
    }

    PLANNER_WEIGHTS: PlannerWeightKeys {
        /// The weight of the applications that are placed.
        placed: f64 = number(0.0..=1000.0).or(1);
        /// The weight of broken soft constraints.
        violations: f64 = number(0.0..=1000.0).or(0.5);
        /// The weight of fragmented nodes.
        fragmentation: f64 = number(0.0..=1000.0).or(0.25);
    }

    MAPPING_RULE: MappingRuleKeys {
        /// What `matches` is the name of.
        r#type: fn(String) -> Matcher = exact_choice::<fn(String) -> Matcher>(
            &[("user", Matcher::User), ("group", Matcher::Group), ("application", Matcher::Application)])
            .otherwise("required").hadoop(&group::MAPPING_RULE, 1, "type", Word);
        /// The name that the rule applies to. `*` matches every user.
        matches: String = name().otherwise("required").hadoop(&group::MAPPING_RULE, 2, "matches", Word);
        /// How the queue is chosen. `custom` needs `custom_placement`, and `setDefaultQueue` needs `value`.
        policy: &'static str = exact_choice(&MAPPING_POLICIES).otherwise("required")
            .hadoop(&group::MAPPING_RULE, 3, "policy", Word);
        /// The queue below which the policy's queue lies.
        parent_queue: String = name().hadoop(&group::MAPPING_RULE, 4, "parentQueue", Word);
        /// What happens if the queue cannot be used.
        fallback_result: Fallback = exact_choice(
            &[("skip", Fallback::Skip), ("placeDefault", Fallback::PlaceDefault), ("reject", Fallback::Reject)])
            .or("skip").hadoop(&group::MAPPING_RULE, 5, "fallbackResult", Word);
        /// Whether a queue that does not exist may be created.
        create: bool = flag().or(true).hadoop(&group::MAPPING_RULE, 6, "create", Flag);
        /// The new default queue, for `setDefaultQueue`.
        value: String = name().hadoop(&group::MAPPING_RULE, 7, "value", Word);
        /// The queue for `custom`, such as `root.users.%user`.
        custom_placement: String = name().hadoop(&group::MAPPING_RULE, 8, "customPlacement", Word);
    }

    PLACEMENT_RULE: PlacementRuleKeys {
        /// The kind of rule. One that looks at groups rejects a user who has none.
        name: RuleKind = exact_choice(&[("specified", RuleKind::Specified), ("user", RuleKind::User),
            ("primaryGroup", RuleKind::PrimaryGroup),
            ("secondaryGroupExistingQueue", RuleKind::SecondaryGroupExistingQueue),
            ("default", RuleKind::Default(String::new())), ("nestedUserQueue", RuleKind::User),
            ("reject", RuleKind::Reject)]).otherwise("required");
        /// If false, the rule passes on a queue that is not declared.
        create: bool = flag().or(true);
        /// The queue of a `default` rule.
        queue: String = name().or("root.default");
        /// The rule that chooses the parent queue, which `nestedUserQueue` needs.
        parent = table(&PLACEMENT_RULE);
    }

    USER: UserKeys {
        /// The user's groups, the primary one first.
        groups = one_or_list(name());
        /// Under the CapacityScheduler, the most applications that the user may have running.
        max_parallel_apps: u32 = count().otherwise("the scheduler's").only(SchedulerKind::Capacity);
        /// Under the FairScheduler, the most applications that the user may have running.
        max_running_apps: u32 = count().otherwise("the scheduler's").only(SchedulerKind::Fair);
    }
}

/// Each policy of a mapping rule, with the queue that it gives. The last three give none of their own.
const MAPPING_POLICIES: [(&str, &str); 11] = [
    ("specified", "%specified"),
    ("defaultQueue", "%default"),
    ("user", "%user"),
    ("primaryGroup", "%primary_group"),
    ("secondaryGroup", "%secondary_group"),
    ("primaryGroupUser", "%primary_group.%user"),
    ("secondaryGroupUser", "%secondary_group.%user"),
    ("applicationName", "%application"),
    ("custom", "custom"),
    ("setDefaultQueue", "setDefaultQueue"),
    ("reject", "reject"),
];
