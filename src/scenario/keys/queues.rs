//! The keys of a queue.

use super::*;
use crate::model::fair::SchedulingPolicy;
use crate::model::queue::{AutoCreate, ChildOrdering, OrderingPolicy};
use crate::model::queue_mapping::CreationLimits;
use crate::scenario::field::Field;
use std::sync::LazyLock;

keys! {
    /// A child queue is `[queues."prod.night"]` or `[queues.prod.night]`, and one that is named like a key needs the
    /// first form. Siblings keep the order of the file.
    QUEUE: QueueKeys + CAPACITY_QUEUE + FAIR_QUEUE {}

    /// These keys are for the CapacityScheduler.
    CAPACITY_QUEUE: CapacityQueueKeys for Capacity {
        /// The queue's guarantee: a percent of the parent such as `70`, a weight such as `"2w"`, or a size. Siblings'
        /// percents add up to 100.
        capacity: f64 = number(0.0..=100.0).also(Shape::Pattern("weight", "^[0-9.]+ *w$")).also(Shape::Table(&SIZE))
            .otherwise("100 for an only child").hadoop(&group::SHARE, 1, "capacity", Capacity);
        /// The most that the queue may hold: a percent of the parent's maximum, or a size. -1 means 100.
        maximum_capacity = shaped(Shape::Number(0.0, f64::INFINITY)).also(Shape::Exactly(-1)).also(Shape::Table(&SIZE))
            .otherwise("`100`").hadoop(&group::SHARE, 2, "maximum-capacity", Capacity);
        /// The percent of a leaf below which the limit of one user does not fall, however many users there are.
        minimum_user_limit_percent: f64 = number(0.0..=1e6).or(100)
            .hadoop(&group::QUEUE, 1, "minimum-user-limit-percent", Number);
        /// The most that one user of a leaf may hold, as a multiple of its capacity, or -1 for no limit. At 1, a single
        /// user cannot borrow.
        user_limit_factor: Option<f64> = number(0.0..=1e12).or_none().or(1)
            .hadoop(&group::QUEUE, 2, "user-limit-factor", Number);
        /// The factors on users' limits, such as `{ ann = 2 }`. Each is at most 100 / `minimum_user_limit_percent`.
        user_weights = map(number(USER_WEIGHTS)).otherwise("inherited, user by user");
        /// The part of a leaf that its AMs may hold. Despite its name it is a fraction, so 10% is 0.1.
        maximum_am_resource_percent: f64 = number(0.0..=1e6).or(0.1)
            .hadoop(&group::SHARE, 3, "maximum-am-resource-percent", Number);
        /// The most applications that a leaf holds. With -1 it takes its share of the scheduler's.
        maximum_applications: Option<u32> = count().or_none()
            .hadoop(&group::QUEUE, 3, "maximum-applications", Limit);
        /// The most applications that may run in the queue at once, or -1 for no limit.
        max_parallel_apps: Option<u32> = count().or_none().hadoop(&group::QUEUE, 4, "max-parallel-apps", Count);
        /// The largest container, which is at most the scheduler's.
        maximum_allocation: Size = size().otherwise("inherited")
            .hadoop_size(&group::QUEUE, 5, ["maximum-allocation-mb", "maximum-allocation-vcores"])
            .hadoop(&group::QUEUE, 6, "maximum-allocation", Allocation);
        /// The order of a leaf's applications (`fifo` or `fair`), or of a parent's children (the other two).
        ordering_policy: OrderingPolicy = choice(&[("fifo", OrderingPolicy::Fifo), ("fair", OrderingPolicy::Fair)])
            .also(words(&CHILD_ORDERINGS)).or("fifo").otherwise("`fifo`; for a parent, inherited or `utilization`")
            .hadoop(&group::QUEUE, 7, "ordering-policy", group::ORDERINGS);
        /// Whether a leaf with `ordering_policy = "fair"` favours applications with more demand.
        enable_size_based_weight: bool = flag().or(false)
            .hadoop(&group::QUEUE, 8, "ordering-policy.fair.enable-size-based-weight", Flag);
        /// The queue's rank among its siblings under `priority-utilization`. Higher goes first.
        priority: i32 = priority().or(0).hadoop(&group::QUEUE, 9, "priority", Whole);
        /// The priority of an application in this leaf that gives none.
        default_application_priority: i32 = priority().or(0)
            .hadoop(&group::QUEUE, 10, "default-application-priority", Whole);
        /// A stopped queue rejects new applications.
        state: bool = choice(&[("running", false), ("stopped", true)]).otherwise("inherited, or `running`")
            .hadoop(&group::QUEUE, 11, "state", Words(&[("RUNNING", "running"), ("STOPPED", "stopped")]));
        /// The longest lifetime of an application, in whole seconds. 0 is for ever, and -1 inherits.
        maximum_application_lifetime: Option<Millis> = whole_seconds().or_none()
            .hadoop(&group::QUEUE, 12, "maximum-application-lifetime", Lifetime);
        /// The lifetime of an application that gives none, in whole seconds. 0 is for ever, and -1 inherits.
        default_application_lifetime: Option<Millis> = whole_seconds().or_none()
            .hadoop(&group::QUEUE, 13, "default-application-lifetime", Lifetime);
        /// The labels that the queue may use, which must be among its parent's.
        accessible_node_labels = one_or_list(name()).otherwise("inherited, or `\"*\"`")
            .hadoop(&group::QUEUE, 14, "accessible-node-labels", List);
        /// The queue's share of each label's partition.
        labels = shaped(Shape::ByName(&LABEL_SHARE)).otherwise("no room in any");
        /// The label of a request that names none.
        default_node_label_expression: String = name().otherwise("inherited if it has all its parent's labels")
            .hadoop(&group::QUEUE, 15, "default-node-label-expression", Label);
        /// Whether the queue's containers are safe from preemption.
        disable_preemption: bool = flag().otherwise("inherited, or `false`")
            .hadoop(&group::QUEUE, 16, "disable_preemption", Flag);
        /// Whether they are safe from preemption for others in the same queue.
        disable_intra_queue_preemption: bool = flag().otherwise("inherited, or `false`")
            .hadoop(&group::QUEUE, 17, "intra-queue-preemption.disable_preemption", Flag);
        /// Whether its children's percents may add up to 0, or to 100 of nothing.
        allow_zero_capacity_sum: bool = flag().otherwise("`true` if its capacity is 0")
            .hadoop(&group::QUEUE, 18, "allow-zero-capacity-sum", Flag);
        /// How the queue creates children. `managed` creates leaves for mappings. `flexible` creates leaves and parents
        /// for anyone, beside siblings that have weights.
        auto_create: AutoCreate = choice(&[("managed", AutoCreate::Managed { fail_on_exceeding_parent_capacity: false }),
            ("flexible", AutoCreate::Flexible)]);
        /// The keys of each new leaf, apart from `user_weights`. Under `managed` its capacity is 0 by default. Under
        /// `flexible` it has `"1w"`, no user limit factor and an AM fraction of 1.
        leaf_template = table(&QUEUE);
        /// The keys of each new parent under `flexible`. Its own `leaf_template` is for the leaves below a new parent.
        parent_template = table(&QUEUE);
        /// The most children that a queue with `auto_create` may have.
        max_queues: u32 = count().or(CreationLimits::default().max_queues)
            .hadoop(&group::MANAGED_PARENT, 1, "auto-create-child-queue.max-queues", Whole)
            .hadoop(&group::FLEXIBLE_PARENT, 1, "auto-queue-creation-v2.max-queues", Whole);
        /// How many levels `flexible` may create below the queue.
        maximum_queue_depth: u32 = count().or(CreationLimits::default().maximum_depth)
            .hadoop(&group::FLEXIBLE_PARENT, 2, "auto-queue-creation-v2.maximum-queue-depth", Whole);
        /// Whether `managed` refuses a new leaf whose capacity the parent no longer has.
        fail_on_exceeding_parent_capacity: bool = flag().or(false)
            .hadoop(&group::MANAGED_PARENT, 2, "auto-create-child-queue.fail-on-exceeding-parent-capacity", Flag);
    }

    LABEL_SHARE: LabelShareKeys {
        /// The queue's guarantee in this partition.
        capacity: f64 = CAPACITY_QUEUE.capacity.alike().otherwise("`0`, or `\"1w\"` under `flexible`");
        /// The most that the queue may hold in this partition.
        maximum_capacity = CAPACITY_QUEUE.maximum_capacity.alike();
        /// The fraction that AMs may hold in this partition.
        maximum_am_resource_percent: f64 = CAPACITY_QUEUE.maximum_am_resource_percent.alike().otherwise("the queue's");
    }

    /// These keys are for the FairScheduler.
    FAIR_QUEUE: FairQueueKeys for Fair {
        /// The queue's weight among its siblings.
        weight: f64 = number(0.0..=1e12).or(1).hadoop(&group::FAIR_QUEUE, 1, "weight", Weight);
        /// The queue's minimum share.
        min_resources: Size = size().hadoop(&group::FAIR_QUEUE, 2, "minResources", Minimum);
        /// The most that the queue may hold: a size, or a part of the cluster such as `"50%"` or
        /// `{ memory = "50%", vcores = "25%" }`.
        max_resources = maximum().otherwise("no limit").hadoop(&group::FAIR_QUEUE, 3, "maxResources", Maximum);
        /// The `max_resources` of each child that is not declared.
        max_child_resources = maximum().hadoop(&group::FAIR_QUEUE, 4, "maxChildResources", Maximum);
        /// The largest container.
        max_container_allocation: Size = size().otherwise("inherited")
            .hadoop(&group::FAIR_QUEUE, 5, "maxContainerAllocation", Maximum);
        /// The most applications that may run in the queue at once, or -1 for no limit.
        max_running_apps: Option<u32> = count().or_none().hadoop(&group::FAIR_QUEUE, 6, "maxRunningApps", Count);
        /// The fraction of a leaf's fair share that its AMs may hold, or -1 for no limit. A parent cannot have it.
        max_am_share: Option<f64> = fraction().or_none().or(0.5)
            .hadoop(&group::FAIR_QUEUE, 7, "maxAMShare", AmShare);
        /// How the queue shares itself out. Hadoop creates no queue below `fifo`, and no `drf` queue below `fair`, so
        /// those are errors.
        scheduling_policy: SchedulingPolicy = choice(&SCHEDULING_POLICIES).otherwise("the scheduler's")
            .hadoop(&group::FAIR_QUEUE, 8, "schedulingPolicy", Word);
        /// How long the queue is below its minimum share before it preempts, in whole seconds.
        min_share_preemption_timeout: Option<Millis> = timeout()
            .hadoop(&group::FAIR_QUEUE, 9, "minSharePreemptionTimeout", Timeout);
        /// How long the queue is below its fair share's threshold before it preempts, in whole seconds.
        fair_share_preemption_timeout: Option<Millis> = timeout()
            .hadoop(&group::FAIR_QUEUE, 10, "fairSharePreemptionTimeout", Timeout);
        /// The fraction of its fair share below which the queue is starved.
        fair_share_preemption_threshold: f64 = fraction().otherwise("inherited")
            .hadoop(&group::FAIR_QUEUE, 11, "fairSharePreemptionThreshold", Fraction);
        /// If false, the queue and everything below it are safe from preemption.
        allow_preemption_from: bool = flag().or(true).hadoop(&group::FAIR_QUEUE, 12, "allowPreemptionFrom", Flag);
        /// Whether the queue's AMs may be preempted.
        am_preemption: bool = flag().or(true);
        /// Makes a parent of a queue that has no children yet.
        r#type = choice(&[("parent", ())]);
    }

    FAIR_MAXIMUM: FairMaximumKeys + EXTRAS {
        /// The memory, or a percent of the cluster's. A maximum is all percents or all amounts.
        memory: i64 = SIZE.memory.alike().also(PERCENT);
        /// The virtual cores, or a percent of the cluster's.
        vcores: i64 = SIZE.vcores.alike().also(PERCENT);
    }
}

const PERCENT: Shape = Shape::Pattern("percent", "^[0-9.]+ *%$");
pub const USER_WEIGHTS: std::ops::RangeInclusive<f64> = 0.0..=1e9;

pub const CHILD_ORDERINGS: [(&str, ChildOrdering); 2] =
    [("utilization", ChildOrdering::Utilization), ("priority-utilization", ChildOrdering::PriorityUtilization)];

pub const SCHEDULING_POLICIES: [(&str, SchedulingPolicy); 3] =
    [("fair", SchedulingPolicy::Fair), ("drf", SchedulingPolicy::Drf), ("fifo", SchedulingPolicy::Fifo)];

/// The keys of a queue whose values may be tables. Any other table in a queue is a child.
pub static QUEUE_TABLES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_table = |shape: &Shape| matches!(shape, Shape::Table(_) | Shape::ByName(_) | Shape::Map(_));
    QUEUE.declarations().iter().filter(|key| key.shapes.iter().any(is_table)).map(|key| key.name).collect()
});

fn maximum() -> Key {
    table(&FAIR_MAXIMUM).also(PERCENT)
}

fn timeout() -> Key<Option<Millis>> {
    let time = |field: &Field| if field.is_word("never") { Ok(None) } else { whole_seconds().given_in(field) };
    Key::new(Shape::Time, move |field| time(field).map(Some)).also(Shape::Words(vec!["never"])).otherwise("inherited")
}
