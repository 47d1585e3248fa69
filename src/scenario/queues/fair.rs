//! One of the FairScheduler's queues, with what it inherits.

use super::Queues;
use crate::model::error::Result;
use crate::model::fair::{FairQueue, MaxResources, SchedulingPolicy};
use crate::model::limits::MOST_OF_A_RESOURCE;
use crate::model::placement::rules::allows_child;
use crate::model::queue::QueueSettings;
use crate::model::resource::{DIMENSIONS, Resource};
use crate::model::time::Millis;
use crate::scenario::cluster::{self, FIRST_EXTRA};
use crate::scenario::field::Field;
use crate::scenario::schema::Form;
use std::array::from_fn;

const POLICIES: [(&str, SchedulingPolicy); 3] =
    [("fair", SchedulingPolicy::Fair), ("drf", SchedulingPolicy::Drf), ("fifo", SchedulingPolicy::Fifo)];

pub fn default_policy(scheduler: &Field) -> Result<SchedulingPolicy> {
    Ok(scheduler.get("default_queue_scheduling_policy").choice(&POLICIES[..2])?.unwrap_or_default())
}

pub(super) fn read(queues: &Queues, table: &Field, mut queue: QueueSettings) -> Result<QueueSettings> {
    let (scheduler, names) = (&queues.scheduler, &queues.setup.resource_names);
    let parent = queue.parent.map(|parent| &queues.list[parent]);
    queue.is_parent |= table.get("type").choice(&[("parent", ())])?.is_some();
    let inherited = parent.map_or_else(|| top(scheduler), |parent| Ok(parent.fair.clone()))?;
    let for_children = queue.parent.filter(|_| queue.is_dynamic).map(|id| queues.tables[id].get("max_child_resources"));
    let maximum = for_children.unwrap_or_else(|| table.get("max_resources"));
    max_resources(&table.get("max_child_resources"), names)?;
    let am_share = table.get("max_am_share");
    if am_share.is_given() && queue.is_parent {
        return Err(am_share.error("only a leaf can have this. Hadoop 3.4 refuses it on a parent, where older releases ignored it; move this line to the children"));
    }
    let am_share = am_share.or(scheduler.get("queue_max_am_share_default"));
    let policy = table.get("scheduling_policy");
    let threshold = table.get("fair_share_preemption_threshold").number(0.0..=1.0)?;
    let timeout = |key, inherited| timeout(&table.get(key), inherited);
    queue.fair = FairQueue {
        weight: table.get("weight").number(0.0..=1e12)?.unwrap_or(1.0),
        min_resources: cluster::size(&table.get("min_resources"), names, Resource::ZERO)?,
        max_resources: max_resources(&maximum.or(scheduler.get("queue_max_resources_default")), names)?,
        max_running_apps: table.get("max_running_apps").or(scheduler.get("queue_max_apps_default")).count_or_none()?,
        max_am_share: am_share.unless_minus_one(|share| share.number(0.0..=1.0))?.unwrap_or(Some(0.5)),
        scheduling_policy: policy.choice(&POLICIES)?.unwrap_or(default_policy(scheduler)?),
        min_share_preemption_timeout: timeout("min_share_preemption_timeout", inherited.min_share_preemption_timeout)?,
        fair_share_preemption_timeout: timeout(
            "fair_share_preemption_timeout",
            inherited.fair_share_preemption_timeout,
        )?,
        fair_share_preemption_threshold: threshold.unwrap_or(inherited.fair_share_preemption_threshold),
        am_preemption: table.get("am_preemption").or(scheduler.get("am_preemption")).flag()?.unwrap_or(true),
    };
    let is_protected = table.get("allow_preemption_from").flag()? == Some(false);
    queue.disable_preemption = is_protected || parent.is_some_and(|parent| parent.disable_preemption);
    queue.maximum_allocation = parent.and_then(|parent| parent.maximum_allocation);
    let (field, largest) = (table.get("max_container_allocation"), queues.setup.scheduler.maximum_allocation);
    if field.is_given() {
        queue.maximum_allocation = Some(cluster::size(&field, names, largest)?.each_min(largest));
    }

    if queue.is_parent && queue.fair.scheduling_policy == SchedulingPolicy::Fifo {
        return Err(policy.error("Hadoop creates no queue below a fifo one; choose fair or drf for a parent"));
    }
    match parent.filter(|parent| !allows_child(parent.fair.scheduling_policy, queue.fair.scheduling_policy)) {
        Some(parent) => Err(policy.error(format!(
            "Hadoop does not create a drf queue below a fair one; make {} drf too, or {} fair",
            parent.path, queue.path
        ))),
        None => Ok(queue),
    }
}

/// What root inherits.
fn top(scheduler: &Field) -> Result<FairQueue> {
    let usual = FairQueue::default();
    let threshold = scheduler.get("default_fair_share_preemption_threshold").number(0.0..=1.0)?;
    Ok(FairQueue {
        min_share_preemption_timeout: timeout(&scheduler.get("default_min_share_preemption_timeout"), None)?,
        fair_share_preemption_timeout: timeout(&scheduler.get("default_fair_share_preemption_timeout"), None)?,
        fair_share_preemption_threshold: threshold.unwrap_or(usual.fair_share_preemption_threshold),
        ..usual
    })
}

fn timeout(field: &Field, inherited: Option<Millis>) -> Result<Option<Millis>> {
    if field.is_word("never") { Ok(None) } else { Ok(field.whole_seconds()?.or(inherited)) }
}

/// A size, or percents of the cluster: one for all resources, or one for each.
fn max_resources(field: &Field, names: &[String]) -> Result<MaxResources> {
    let percent = |field: &Field| {
        let text = field.name()?.unwrap_or_default();
        let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
        (percent.filter(|percent| (0.0..=1e6).contains(percent)))
            .ok_or_else(|| field.error("expected a percent such as \"50%\"; a maximum is all percents or all amounts"))
    };
    [field, &field.get("memory"), &field.get("vcores")].into_iter().for_each(|part| part.takes(Form::Marked('%')));
    if field.is_given() && !field.is_table() {
        return Ok(MaxResources::Percent([percent(field)?; DIMENSIONS]));
    }
    field.allow(&["memory", "vcores", "resources"])?;
    let extras = field.get("resources").dotted_entries()?;
    let extra = |name: &String| extras.iter().find(|(extra, _)| extra == name).map(|(_, part)| part.clone());
    let parts = ["memory", "vcores"].map(|key| Some(field.get(key)).filter(Field::is_given));
    let parts: Vec<Option<Field>> = parts.into_iter().chain(names[FIRST_EXTRA..].iter().map(extra)).collect();
    if parts.iter().flatten().any(|part| percent(part).is_ok()) {
        let mut percents = [100.0; DIMENSIONS];
        for (index, part) in parts.iter().enumerate() {
            percents[index] = part.as_ref().map_or(Ok(100.0), percent)?;
        }
        return Ok(MaxResources::Percent(percents));
    }
    let size = cluster::size(field, names, Resource([MOST_OF_A_RESOURCE; DIMENSIONS]))?;
    Ok(MaxResources::Amounts(from_fn(|index| Some(size.0[index]).filter(|&most| most < MOST_OF_A_RESOURCE))))
}
