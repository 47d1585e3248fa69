//! One of the CapacityScheduler's queues, with what it inherits.

use super::{Queues, Read, amounts};
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::placement::CreationLimits;
use crate::model::queue::{AutoCreate, ChildOrdering, OrderingPolicy, QueueSettings};
use crate::model::time::{Millis, spell};
use crate::scenario::field::Field;
use crate::scenario::{cluster, labels};

const LEAF_KEYS: [&str; 6] = [
    "minimum_user_limit_percent",
    "user_limit_factor",
    "maximum_am_resource_percent",
    "maximum_applications",
    "default_application_priority",
    "enable_size_based_weight",
];

/// What children inherit that the settings do not keep.
#[derive(Clone, Default)]
pub struct Inheritance {
    /// `None` is every label.
    labels: Option<Vec<PartitionId>>,
    has_default_lifetime: bool,
}

pub(super) fn read(queues: &Queues, table: &Field, mut queue: QueueSettings) -> Result<Read> {
    let top = QueueSettings::new("", None);
    let parent = queue.parent.map_or(&top, |parent| &queues.list[parent]);
    let mut inheritance = queue.parent.map(|parent| queues.inheritances[parent].clone()).unwrap_or_default();
    let limits = read_creation(queues, table, &mut queue)?;
    read_labels(queues, table, parent, &mut queue, &mut inheritance)?;
    read_lifetimes(table, parent, &mut queue, &mut inheritance)?;

    let flag = |key, inherited| Ok(table.get(key).flag()?.unwrap_or(inherited));
    queue.disable_preemption = flag("disable_preemption", parent.disable_preemption)?;
    queue.disable_intra_queue_preemption =
        flag("disable_intra_queue_preemption", parent.disable_intra_queue_preemption)?;
    queue.priority = table.get("priority").whole(i32::MIN..=i32::MAX)?.unwrap_or(0);
    queue.max_parallel_apps = own_or_usual(queues, table, "max_parallel_apps").count_or_none()?;
    let state = table.get("state");
    queue.is_stopped = state.choice(&[("running", false), ("stopped", true)])?.unwrap_or(parent.is_stopped);
    if parent.is_stopped && !queue.is_stopped {
        return Err(state.error(format!("its parent {} is stopped; start that too, or remove this", parent.path)));
    }

    queue.maximum_allocation = parent.maximum_allocation;
    let (field, largest) = (table.get("maximum_allocation"), queues.setup.scheduler.maximum_allocation);
    if field.is_given() {
        let size = cluster::size(&field, &queues.setup.resource_names, parent.maximum_allocation.unwrap_or(largest))?;
        if !size.within(&largest) {
            return Err(field.error(format!("{size} is above the scheduler's maximum allocation of {largest}")));
        }
        queue.maximum_allocation = Some(size);
    }
    queue.user_weights = parent.user_weights.clone();
    for (user, weight) in table.get("user_weights").dotted_entries()? {
        if queue.is_dynamic {
            weight.warn("Hadoop ignores this in a template; set it on the parent");
            continue;
        }
        queue.user_weights.extend(weight.number(0.0..=1e9)?.map(|weight| (user.into(), weight)));
    }

    if queue.is_leaf() {
        read_leaf(queues, table, parent, &mut queue)?;
    } else {
        let orderings =
            [("utilization", ChildOrdering::Utilization), ("priority-utilization", ChildOrdering::PriorityUtilization)];
        if ["fifo", "fair"].iter().any(|word| table.get("ordering_policy").is_word(word)) {
            let advice = "remove this line and set it on the leaves, or choose utilization or priority-utilization";
            return Err(table
                .get("ordering_policy")
                .error(format!("Hadoop 3.4 refuses this on a parent, where older releases ignored it; {advice}")));
        }
        queue.child_ordering = table.get("ordering_policy").choice(&orderings)?.unwrap_or(parent.child_ordering);
        for field in LEAF_KEYS.map(|key| table.get(key)).iter().filter(|field| field.is_given()) {
            field.warn("children do not inherit this, so it has no effect; set it on the leaf queues");
        }
    }
    Ok(Read { queue, limits, inheritance })
}

/// For a key that the scheduler has too, as the default for every queue.
fn own_or_usual<'a>(queues: &Queues<'a>, table: &Field<'a>, key: &str) -> Field<'a> {
    table.get(key).or(queues.scheduler.get(key))
}

fn read_leaf(queues: &Queues, table: &Field, parent: &QueueSettings, queue: &mut QueueSettings) -> Result<()> {
    let percent = own_or_usual(queues, table, "minimum_user_limit_percent");
    queue.minimum_user_limit_percent = percent.number(0.0..=1e6)?.unwrap_or(100.0);
    if queue.minimum_user_limit_percent > 100.0 {
        percent.warn("this is a percent of the queue, so 100 already lets one user have it all");
    }
    let factor = |field: Field| field.unless_minus_one(|factor| factor.number(0.0..=1e12));
    queue.user_limit_factor = match queue.is_dynamic && parent.auto_create == AutoCreate::Flexible {
        true => factor(table.get("user_limit_factor"))?.flatten(),
        false => factor(own_or_usual(queues, table, "user_limit_factor"))?.unwrap_or(Some(1.0)),
    };
    queue.maximum_applications = table.get("maximum_applications").count_or_none()?;
    queue.default_application_priority =
        table.get("default_application_priority").whole(i32::MIN..=i32::MAX)?.unwrap_or(0);
    let by_size = table.get("enable_size_based_weight").flag()?.unwrap_or(false);
    let orderings = [
        ("fifo", OrderingPolicy::Fifo),
        ("fair", if by_size { OrderingPolicy::FairBySize } else { OrderingPolicy::Fair }),
    ];
    queue.ordering_policy = table.get("ordering_policy").choice(&orderings)?.unwrap_or_default();

    let heaviest = 100.0 / queue.minimum_user_limit_percent.min(100.0) as f32;
    match queue.user_weights.iter().find(|&(_, &weight)| weight as f32 > heaviest) {
        Some((user, weight)) => Err(table.get("user_weights").get(user).error(format!(
            "in {} a user may weigh at most 100 / minimum_user_limit_percent = {heaviest}, and {user} weighs {weight}",
            queue.path
        ))),
        None => Ok(()),
    }
}

fn read_creation(queues: &Queues, table: &Field, queue: &mut QueueSettings) -> Result<CreationLimits> {
    let fail_on_exceeding_parent_capacity = table.get("fail_on_exceeding_parent_capacity").flag()?.unwrap_or(false);
    let managed = AutoCreate::Managed { fail_on_exceeding_parent_capacity };
    let field = table.get("auto_create");
    queue.auto_create = match field.choice(&[("managed", managed), ("flexible", AutoCreate::Flexible)])? {
        Some(_) if queue.is_dynamic => return Err(field.error("a template cannot say this; remove the key")),
        None if queue.is_dynamic && queue.is_parent => AutoCreate::Flexible,
        way => way.unwrap_or_default(),
    };
    queue.is_parent |= queue.auto_create != AutoCreate::Off;
    let unused: &[&str] = match queue.auto_create {
        AutoCreate::Off => &[
            "leaf_template",
            "parent_template",
            "max_queues",
            "maximum_queue_depth",
            "fail_on_exceeding_parent_capacity",
        ],
        AutoCreate::Managed { .. } => &["parent_template", "maximum_queue_depth"],
        AutoCreate::Flexible => &["fail_on_exceeding_parent_capacity"],
    };
    for field in unused.iter().map(|key| table.get(key)).filter(Field::is_given) {
        field.warn("this has no effect with the queue's `auto_create`");
    }
    let usual = CreationLimits::default();
    Ok(CreationLimits {
        max_queues: table.get("max_queues").count()?.unwrap_or(usual.max_queues),
        maximum_depth: own_or_usual(queues, table, "maximum_queue_depth").count()?.unwrap_or(usual.maximum_depth),
    })
}

fn read_labels(
    queues: &Queues,
    table: &Field,
    parent: &QueueSettings,
    queue: &mut QueueSettings,
    inheritance: &mut Inheritance,
) -> Result<()> {
    let partitions = &queues.setup.partitions;
    let covers = |all: &Option<Vec<PartitionId>>, some: &Option<Vec<PartitionId>>| match (all, some) {
        (Some(all), Some(some)) => some.iter().all(|label| all.contains(label)),
        _ => all.is_none(),
    };
    let (field, parents_labels) = (table.get("accessible_node_labels"), inheritance.labels.clone());
    if field.is_given() {
        let names = field.one_or_list()?.into_iter().map(|field| Ok((field.name()?.unwrap_or_default(), field)));
        let names = names.collect::<Result<Vec<_>>>()?;
        let find = |(name, field): &(String, Field)| labels::find(name, field, partitions);
        let is_all = names.iter().any(|(name, _)| name == "*");
        if queue.parent.is_none() && !is_all {
            field.warn("this has no effect, since root has access to every label");
        } else {
            inheritance.labels = if is_all { None } else { Some(names.iter().map(find).collect::<Result<_>>()?) };
        }
        if !covers(&parents_labels, &inheritance.labels) {
            return Err(
                field.error(format!("a queue can have only labels that its parent has; add them to {}", parent.path))
            );
        }
    }
    queue.shares = amounts::shares(queues, table, queue, inheritance.labels.as_deref())?;
    let field = table.get("default_node_label_expression");
    let inherited = covers(&inheritance.labels, &parents_labels).then_some(parent.default_partition);
    queue.default_partition = labels::read(&field, partitions)?.or(inherited).unwrap_or_default();
    if queue.is_leaf() && !queue.shares[queue.default_partition].accessible {
        let label = &partitions[queue.default_partition].label;
        return Err(field.error(format!("{} has no access to {label}; add it to `accessible_node_labels`", queue.path)));
    }
    Ok(())
}

fn read_lifetimes(
    table: &Field,
    parent: &QueueSettings,
    queue: &mut QueueSettings,
    inheritance: &mut Inheritance,
) -> Result<()> {
    // As in Hadoop, -1 inherits and 0 is for ever.
    let read = |field: &Field| Ok(field.unless_minus_one(Field::whole_seconds)?.flatten());
    let finite = |lifetime: Millis| (lifetime > 0).then_some(lifetime);
    let maximum = read(&table.get("maximum_application_lifetime"))?.map_or(parent.maximum_application_lifetime, finite);
    let field = table.get("default_application_lifetime");
    let own = read(&field)?;
    let inherited = parent.default_application_lifetime.min(maximum).filter(|_| inheritance.has_default_lifetime);
    let default = own.map_or(inherited, finite);
    inheritance.has_default_lifetime |= own.is_some();
    if let Some(maximum) = maximum.filter(|_| default > maximum && queue.parent.is_some()) {
        return Err(field.error(format!("it is above the queue's maximum lifetime of {}", spell(maximum))));
    }
    queue.maximum_application_lifetime = maximum;
    queue.default_application_lifetime = if queue.parent.is_some() { default.or(maximum) } else { default };
    Ok(())
}
