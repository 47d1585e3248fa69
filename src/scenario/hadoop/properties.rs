//! The Hadoop properties that are modelled, each with its scenario key.

use super::forms::Form::{self, *};

/// Hadoop's name, the scenario's key, and how the value is written.
pub type Property = (&'static str, &'static str, Form);

/// Properties whose names start alike.
pub struct Group {
    pub prefix: &'static str,
    pub properties: &'static [Property],
}

pub const CAPACITY_PREFIX: &str = "yarn.scheduler.capacity.";
pub const FAIR_PREFIX: &str = "yarn.scheduler.fair.";
pub const SCHEDULER_CLASS: &str = "yarn.resourcemanager.scheduler.class";
pub const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor.enable";
pub const MONITOR_POLICIES: &str = "yarn.resourcemanager.scheduler.monitor.policies";
pub const FAIR_PREEMPTION: &str = "yarn.scheduler.fair.preemption";
pub const AM_PREEMPTION: &str = "yarn.scheduler.fair.am.preemption";
pub const APPLICATION_MAPPINGS: &str = "yarn.scheduler.queue-placement-rules.app-name";
pub const RESOURCE_TYPES: &str = "yarn.resource-types";
pub const NODE_LABELS: &str = "yarn.node-labels.enabled";
pub const EMR_AM_LABEL: &str = "yarn.node-labels.am.default-node-label-expression";
pub const NODE_RESOURCE_PREFIX: &str = "yarn.nodemanager.resource-type.";
pub const HEAP_RATIO: &str = "mapreduce.job.heap.memory-mb.ratio";
pub const CHILD_JAVA_OPTIONS: &str = "mapred.child.java.opts";
pub const MANAGED: &str = "auto-create-child-queue.enabled";
pub const FLEXIBLE: &str = "auto-queue-creation-v2.enabled";

/// Those that are read one by one, outside any group.
pub const SINGLES: [&str; 16] = [
    SCHEDULER_CLASS,
    MONITOR,
    MONITOR_POLICIES,
    FAIR_PREEMPTION,
    APPLICATION_MAPPINGS,
    RESOURCE_TYPES,
    NODE_LABELS,
    EMR_AM_LABEL,
    HEAP_RATIO,
    CHILD_JAVA_OPTIONS,
    "mapreduce.map.java.opts",
    "mapreduce.reduce.java.opts",
    "yarn.scheduler.fair.allocation.file",
    "yarn.scheduler.capacity.mapping-rule-format",
    "yarn.scheduler.capacity.mapping-rule-json",
    "yarn.scheduler.capacity.mapping-rule-json-file",
];

/// For either scheduler.
pub const SITE: Group = Group {
    prefix: "yarn.",
    properties: &[
        ("scheduler.minimum-allocation-mb", "scheduler.minimum_allocation.memory", Megabytes),
        ("scheduler.minimum-allocation-vcores", "scheduler.minimum_allocation.vcores", Vcores),
        ("scheduler.maximum-allocation-mb", "scheduler.maximum_allocation.memory", Megabytes),
        ("scheduler.maximum-allocation-vcores", "scheduler.maximum_allocation.vcores", Vcores),
        ("cluster.max-application-priority", "scheduler.max_application_priority", Whole),
        ("resourcemanager.nodemanagers.heartbeat-interval-ms", "timing.node_heartbeat", Millis),
        ("app.mapreduce.am.scheduler.heartbeat.interval-ms", "timing.am_heartbeat", Millis),
        ("nm.liveness-monitor.expiry-interval-ms", "timing.liveness_expiry", Millis),
        ("nodemanager.sleep-delay-before-sigkill.ms", "timing.sleep_delay_before_sigkill", Millis),
        ("resourcemanager.am.max-attempts", "scheduler.am_max_attempts", Whole),
        ("resourcemanager.am.global.max-attempts", "scheduler.am_global_max_attempts", Whole),
        (
            "resourcemanager.nodemanager-graceful-decommission-timeout-secs",
            "scheduler.graceful_decommission_timeout",
            SecondsOrNever,
        ),
    ],
};

/// The ResourceManager's own, which only the CapacityScheduler heeds.
pub const AM_LABEL: Group = Group {
    prefix: "yarn.",
    properties: &[(
        "resourcemanager.node-labels.am.default-node-label-expression",
        "scheduler.am_default_node_label_expression",
        Label,
    )],
};

#[rustfmt::skip]
pub const MAPREDUCE: Group = Group {
    prefix: "",
    properties: &[
        ("yarn.app.mapreduce.am.resource.mb", "mapreduce.am.memory", Megabytes),
        ("yarn.app.mapreduce.am.resource.cpu-vcores", "mapreduce.am.vcores", Vcores),
        ("mapreduce.map.memory.mb", "mapreduce.map.memory", Megabytes),
        ("mapreduce.map.cpu.vcores", "mapreduce.map.vcores", Vcores),
        ("mapreduce.reduce.memory.mb", "mapreduce.reduce.memory", Megabytes),
        ("mapreduce.reduce.cpu.vcores", "mapreduce.reduce.vcores", Vcores),
        ("mapreduce.job.reduce.slowstart.completedmaps", "mapreduce.slow_start", Fraction),
        ("yarn.app.mapreduce.am.job.reduce.rampup.limit", "mapreduce.ramp_up_limit", Fraction),
        ("yarn.app.mapreduce.am.job.reduce.preemption.limit", "mapreduce.preemption_limit", Fraction),
        ("mapreduce.job.reducer.preempt.delay.sec", "mapreduce.preempt_delay", Seconds),
        ("mapreduce.job.reducer.unconditional-preempt.delay.sec",
            "mapreduce.unconditional_preempt_delay", SecondsOrNever),
        ("mapreduce.am.max-attempts", "mapreduce.max_attempts", Whole),
        ("mapreduce.map.maxattempts", "mapreduce.map_max_attempts", AtLeastOne),
        ("mapreduce.reduce.maxattempts", "mapreduce.reduce_max_attempts", AtLeastOne),
        ("yarn.app.mapreduce.am.job.recovery.enable", "mapreduce.recover", Flag),
        ("mapreduce.job.queuename", "mapreduce.queue", Label),
        ("mapreduce.job.priority", "mapreduce.priority", JobPriority),
        ("mapreduce.job.node-label-expression", "mapreduce.label", Label),
        ("mapreduce.job.am.node-label-expression", "mapreduce.am_label", Label),
        ("mapreduce.map.node-label-expression", "mapreduce.map_label", Label),
        ("mapreduce.reduce.node-label-expression", "mapreduce.reduce_label", Label),
    ],
};

/// The key of each of a MapReduce job's containers, and the start of the names that give its amount of any resource.
pub const MAPREDUCE_CONTAINERS: [(&str, &str); 3] = [
    ("am", "yarn.app.mapreduce.am.resource."),
    ("map", "mapreduce.map.resource."),
    ("reduce", "mapreduce.reduce.resource."),
];

/// The keys are those of `[[nodes]]`.
pub const NODE: Group = Group {
    prefix: "yarn.nodemanager.resource.",
    properties: &[("memory-mb", "memory", Megabytes), ("cpu-vcores", "vcores", Vcores)],
};

const CALCULATORS: Form = Words(&[
    ("org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator", "memory"),
    ("org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", "dominant"),
]);

#[rustfmt::skip]
pub const CAPACITY: Group = Group {
    prefix: CAPACITY_PREFIX,
    properties: &[
        ("resource-calculator", "scheduler.calculator", CALCULATORS),
        ("legacy-queue-mode.enabled", "scheduler.legacy_queue_mode", Flag),
        ("maximum-applications", "scheduler.maximum_applications", Whole),
        ("global-queue-max-application", "scheduler.global_queue_max_application", Limit),
        ("maximum-am-resource-percent", "scheduler.maximum_am_resource_percent", Number),
        ("minimum-user-limit-percent", "scheduler.minimum_user_limit_percent", Number),
        ("user-limit-factor", "scheduler.user_limit_factor", Number),
        ("max-parallel-apps", "scheduler.max_parallel_apps", Count),
        ("user.max-parallel-apps", "scheduler.user_max_parallel_apps", Count),
        ("node-locality-delay", "scheduler.node_locality_delay", Limit),
        ("rack-locality-additional-delay", "scheduler.rack_locality_additional_delay", Limit),
        ("rack-locality-full-reset", "scheduler.rack_locality_full_reset", Flag),
        ("reservations-continue-look-all-nodes", "scheduler.reservations_continue_look_all_nodes", Flag),
        ("per-node-heartbeat.multiple-assignments-enabled", "scheduler.multiple_assignments_enabled", Flag),
        ("per-node-heartbeat.maximum-container-assignments", "scheduler.maximum_container_assignments", Limit),
        ("per-node-heartbeat.maximum-offswitch-assignments", "scheduler.maximum_offswitch_assignments", AtLeastOne),
        ("queue-mappings", "scheduler.queue_mappings", List),
        ("queue-mappings-override.enable", "scheduler.queue_mappings_override", Flag),
        ("auto-queue-creation-v2.maximum-queue-depth", "scheduler.maximum_queue_depth", Whole),
        ("lazy-preemption-enabled", "preemption.lazy", Flag),
    ],
};

pub const QUEUE_PRIORITY: Group = Group {
    prefix: "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.",
    properties: &[
        ("enabled", "preemption.queue_priority.enabled", Flag),
        ("reserved-container-delay-ms", "preemption.queue_priority.reserved_container_delay", Millis),
        ("allow-move-reservation", "preemption.queue_priority.allow_move_reservation", Flag),
    ],
};

#[rustfmt::skip]
pub const PREEMPTION: Group = Group {
    prefix: "yarn.resourcemanager.monitor.capacity.preemption.",
    properties: &[
        ("monitoring_interval", "preemption.monitoring_interval", Millis),
        ("max_wait_before_kill", "preemption.max_wait_before_kill", Millis),
        ("total_preemption_per_round", "preemption.total_preemption_per_round", Number),
        ("max_ignored_over_capacity", "preemption.max_ignored_over_capacity", Number),
        ("natural_termination_factor", "preemption.natural_termination_factor", Number),
        ("observe_only", "preemption.observe_only", Flag),
        ("conservative-drf", "preemption.conservative_drf", Flag),
        ("select_based_on_reserved_containers", "preemption.select_based_on_reserved_containers", Flag),
        ("additional_res_balance_based_on_reserved_containers",
            "preemption.additional_res_balance_based_on_reserved_containers", Flag),
        ("preemption-to-balance-queue-after-satisfied.enabled", "preemption.balancing.enabled", Flag),
        ("preemption-to-balance-queue-after-satisfied.max-wait-before-kill",
            "preemption.balancing.max_wait_before_kill", Millis),
        ("intra-queue-preemption.enabled", "preemption.intra_queue.enabled", Flag),
        ("intra-queue-preemption.minimum-threshold", "preemption.intra_queue.minimum_threshold", Number),
        ("intra-queue-preemption.max-allowable-limit", "preemption.intra_queue.max_allowable_limit", Number),
        ("intra-queue-preemption.preemption-order-policy", "preemption.intra_queue.preemption_order_policy", Word),
        ("intra-queue-preemption.conservative-drf", "preemption.intra_queue.conservative_drf", Flag),
    ],
};

const ORDERINGS: Form = Words(&[
    ("fifo", "fifo"),
    ("fair", "fair"),
    ("utilization", "utilization"),
    ("priority-utilization", "priority-utilization"),
    ("org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FifoOrderingPolicy", "fifo"),
    ("org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FairOrderingPolicy", "fair"),
]);

/// After a queue's path, or after that and `accessible-node-labels.LABEL`.
pub const SHARE: &[Property] = &[
    ("capacity", "capacity", Capacity),
    ("maximum-capacity", "maximum_capacity", Capacity),
    ("maximum-am-resource-percent", "maximum_am_resource_percent", Number),
];

/// After a queue's path.
pub const QUEUE: &[Property] = &[
    ("minimum-user-limit-percent", "minimum_user_limit_percent", Number),
    ("user-limit-factor", "user_limit_factor", Number),
    ("maximum-applications", "maximum_applications", Limit),
    ("max-parallel-apps", "max_parallel_apps", Count),
    ("maximum-allocation-mb", "maximum_allocation.memory", Megabytes),
    ("maximum-allocation-vcores", "maximum_allocation.vcores", Vcores),
    ("maximum-allocation", "maximum_allocation", Allocation),
    ("ordering-policy", "ordering_policy", ORDERINGS),
    ("ordering-policy.fair.enable-size-based-weight", "enable_size_based_weight", Flag),
    ("priority", "priority", Whole),
    ("default-application-priority", "default_application_priority", Whole),
    ("state", "state", Words(&[("RUNNING", "running"), ("STOPPED", "stopped")])),
    ("maximum-application-lifetime", "maximum_application_lifetime", Lifetime),
    ("default-application-lifetime", "default_application_lifetime", Lifetime),
    ("accessible-node-labels", "accessible_node_labels", List),
    ("default-node-label-expression", "default_node_label_expression", Label),
    ("disable_preemption", "disable_preemption", Flag),
    ("intra-queue-preemption.disable_preemption", "disable_intra_queue_preemption", Flag),
    ("allow-zero-capacity-sum", "allow_zero_capacity_sum", Flag),
];

pub const MANAGED_PARENT: &[Property] = &[
    ("auto-create-child-queue.max-queues", "max_queues", Whole),
    ("auto-create-child-queue.fail-on-exceeding-parent-capacity", "fail_on_exceeding_parent_capacity", Flag),
];

pub const FLEXIBLE_PARENT: &[Property] = &[
    ("auto-queue-creation-v2.max-queues", "max_queues", Whole),
    ("auto-queue-creation-v2.maximum-queue-depth", "maximum_queue_depth", Whole),
];

pub const MANAGED_TEMPLATE: &str = "leaf-queue-template.";

/// For dynamic leaves and parents alike.
pub const ANY_TEMPLATE: &str = "auto-queue-creation-v2.template.";

/// The scenario's key, and the start of the names.
pub const FLEXIBLE_TEMPLATES: [(&str, &str); 2] = [
    ("leaf_template", "auto-queue-creation-v2.leaf-template."),
    ("parent_template", "auto-queue-creation-v2.parent-template."),
];

/// A field of a JSON mapping rule, and its key.
pub const MAPPING_RULE: [(&str, &str); 8] = [
    ("type", "type"),
    ("matches", "matches"),
    ("policy", "policy"),
    ("parentQueue", "parent_queue"),
    ("fallbackResult", "fallback_result"),
    ("create", "create"),
    ("value", "value"),
    ("customPlacement", "custom_placement"),
];

#[rustfmt::skip]
pub const FAIR: Group = Group {
    prefix: "yarn.scheduler.",
    properties: &[
        ("increment-allocation-mb", "scheduler.increment.memory", Megabytes),
        ("increment-allocation-vcores", "scheduler.increment.vcores", Vcores),
        ("reservation-threshold.increment-multiple", "scheduler.reservation_threshold_increment_multiple", Number),
        ("fair.update-interval-ms", "scheduler.update_interval", Millis),
        ("fair.sizebasedweight", "scheduler.size_based_weight", Flag),
        ("fair.assignmultiple", "scheduler.assign_multiple", Flag),
        ("fair.dynamic.max.assign", "scheduler.dynamic_max_assign", Flag),
        ("fair.max.assign", "scheduler.max_assign", Limit),
        ("fair.locality.threshold.node", "scheduler.locality_threshold_node", Threshold),
        ("fair.locality.threshold.rack", "scheduler.locality_threshold_rack", Threshold),
        ("fair.reservable-nodes", "scheduler.reservable_nodes", Number),
        ("fair.user-as-default-queue", "scheduler.user_as_default_queue", Flag),
        ("fair.allow-undeclared-pools", "scheduler.allow_undeclared_pools", Flag),
        ("fair.no-terminal-rule.check", "scheduler.no_terminal_rule_check", Flag),
        ("fair.preemption.cluster-utilization-threshold", "scheduler.cluster_utilization_threshold", Number),
        ("fair.waitTimeBeforeKill", "preemption.max_wait_before_kill", Millis),
        ("fair.waitTimeBeforeNextStarvationCheck", "scheduler.wait_time_before_next_starvation_check", Millis),
        ("fair.am.preemption", "scheduler.am_preemption", Flag),
    ],
};

/// Elements of `<allocations>`. The keys are those of `[scheduler]`.
pub const ALLOCATIONS: &[Property] = &[
    ("userMaxAppsDefault", "user_max_apps_default", Count),
    ("queueMaxAppsDefault", "queue_max_apps_default", Count),
    ("queueMaxResourcesDefault", "queue_max_resources_default", Maximum),
    ("queueMaxAMShareDefault", "queue_max_am_share_default", AmShare),
    ("defaultQueueSchedulingPolicy", "default_queue_scheduling_policy", Word),
    ("defaultMinSharePreemptionTimeout", "default_min_share_preemption_timeout", Timeout),
    ("defaultFairSharePreemptionTimeout", "default_fair_share_preemption_timeout", Timeout),
    ("defaultFairSharePreemptionThreshold", "default_fair_share_preemption_threshold", Fraction),
];

/// Elements of `<queue>`.
pub const FAIR_QUEUE: &[Property] = &[
    ("weight", "weight", Weight),
    ("minResources", "min_resources", Minimum),
    ("maxResources", "max_resources", Maximum),
    ("maxChildResources", "max_child_resources", Maximum),
    ("maxContainerAllocation", "max_container_allocation", Maximum),
    ("maxRunningApps", "max_running_apps", Count),
    ("maxAMShare", "max_am_share", AmShare),
    ("schedulingPolicy", "scheduling_policy", Word),
    ("minSharePreemptionTimeout", "min_share_preemption_timeout", Timeout),
    ("fairSharePreemptionTimeout", "fair_share_preemption_timeout", Timeout),
    ("fairSharePreemptionThreshold", "fair_share_preemption_threshold", Fraction),
    ("allowPreemptionFrom", "allow_preemption_from", Flag),
];
