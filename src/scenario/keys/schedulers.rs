//! What happens to a key of the scheduler that is not running.

use super::{Keys, PREEMPTION, QUEUE, SCHEDULER, USER};
use crate::model::error::Result;
use crate::model::settings::SchedulerKind;
use crate::scenario::document::{Content, Item};
use crate::scenario::field::Field;
use crate::scenario::suggest;
use crate::scenario::warnings::Warnings;

/// The CapacityScheduler's key, and the FairScheduler's nearest.
const COUNTERPARTS: [(&str, &str); 11] = [
    ("capacity", "weight"),
    ("capacity", "min_resources"),
    ("maximum_capacity", "max_resources"),
    ("maximum_allocation", "max_container_allocation"),
    ("max_parallel_apps", "max_running_apps"),
    ("user_max_parallel_apps", "user_max_apps_default"),
    ("maximum_am_resource_percent", "max_am_share"),
    ("ordering_policy", "scheduling_policy"),
    ("disable_preemption", "allow_preemption_from"),
    ("queue_mappings", "placement_rules"),
    ("multiple_assignments_enabled", "assign_multiple"),
];

pub fn class_name(kind: SchedulerKind) -> &'static str {
    match kind {
        SchedulerKind::Capacity => "CapacityScheduler",
        SchedulerKind::Fair => "FairScheduler",
    }
}

fn is_foreign(keys: &'static dyn Keys, name: &str, kind: SchedulerKind) -> bool {
    keys.declarations().iter().any(|key| key.name == name && key.scheduler.is_some_and(|only| only != kind))
}

/// Checks that `table` has only those of `keys` that this scheduler takes.
pub fn allow_for(kind: SchedulerKind, keys: &'static dyn Keys, table: &Field) -> Result<()> {
    let own = keys.declarations().into_iter().filter(|key| key.scheduler.is_none_or(|only| only == kind));
    let (own, entries) = (own.map(|key| key.name).collect::<Vec<_>>(), table.entries()?);
    let Some((key, field)) = entries.iter().find(|(key, _)| !own.contains(key) && is_foreign(keys, key, kind)) else {
        return table.allow(&own);
    };
    let pairs = COUNTERPARTS.into_iter().flat_map(|(capacity, fair)| [(capacity, fair), (fair, capacity)]);
    let nearest = pairs.filter(|(foreign, _)| foreign == key).find(|(_, counterpart)| own.contains(counterpart));
    let advice = nearest.map_or("remove it".into(), |(_, counterpart)| format!("use `{counterpart}`"));
    Err(field.error(format!("the {} has no such key; {advice}, or change scheduler.kind", class_name(kind))))
}

/// Removes the keys of a scenario that was written for the other scheduler, with a warning.
pub fn remove_foreign(document: &mut Item, kind: SchedulerKind, warnings: &Warnings) {
    let mut removed = indexmap::IndexSet::new();
    let Content::Table(sections) = &mut document.content else { return };
    let mut remove = |keys: &'static dyn Keys, table: &mut Item| {
        let Content::Table(entries) = &mut table.content else { return };
        // The FairScheduler has only one value for each of these.
        let is_fixed = |key: &str| kind == SchedulerKind::Fair && ["calculator", "contract"].contains(&key);
        let goes = |key: &String, value: &mut Item| {
            (is_fixed(key) || is_foreign(keys, key, kind)) && !value.origin.is_argument()
        };
        removed.extend(entries.extract_if(.., goes).map(|(key, _)| key));
    };
    for (name, section) in sections {
        match (name.as_str(), &mut section.content) {
            ("scheduler", _) => remove(&SCHEDULER, section),
            ("preemption", _) => remove(&PREEMPTION, section),
            ("queues", Content::Table(queues)) => queues.values_mut().for_each(|queue| remove(&QUEUE, queue)),
            ("users", Content::Table(users)) => users.values_mut().for_each(|user| remove(&USER, user)),
            _ => {}
        }
    }
    let removed: Vec<String> = removed.into_iter().collect();
    if !removed.is_empty() {
        let remark = format!("the {} runs, so these keys are left out: {}", class_name(kind), suggest::list(&removed));
        warnings.add(format!("{}: {remark}", document.origin));
    }
}
