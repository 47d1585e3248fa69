//! Hadoop's name for a key of a scenario.

use super::properties::{
    ALLOCATIONS, AM_LABEL, CAPACITY, CAPACITY_PREFIX, FAIR, FAIR_PREEMPTION, FAIR_QUEUE, MONITOR, PREEMPTION, Property,
    QUEUE, QUEUE_PRIORITY, SHARE, SITE,
};
use crate::model::settings::SchedulerKind;

pub struct HadoopName {
    /// Without what it shares with its neighbours.
    pub short: String,
    pub full: String,
}

fn name_in(properties: &[Property], key: &str) -> Option<&'static str> {
    properties.iter().find(|property| property.1 == key).map(|property| property.0)
}

impl HadoopName {
    /// `key` includes its section.
    pub fn of(kind: SchedulerKind, key: &str) -> Option<HadoopName> {
        let (groups, switch) = match kind {
            SchedulerKind::Capacity => (&[&SITE, &AM_LABEL, &CAPACITY, &PREEMPTION, &QUEUE_PRIORITY][..], MONITOR),
            SchedulerKind::Fair => (&[&SITE, &FAIR][..], FAIR_PREEMPTION),
        };
        if key == "preemption.policy" {
            return Some(HadoopName { short: switch.into(), full: switch.into() });
        }
        let in_a_group = groups.iter().find_map(|group| {
            let short = name_in(group.properties(), key)?;
            let full = format!("{}{short}", group.prefix);
            // These prefixes are too short to leave out.
            let short = if [SITE.prefix, FAIR.prefix].contains(&group.prefix) { full.clone() } else { short.into() };
            Some(HadoopName { short, full })
        });
        in_a_group.or_else(|| {
            let short = name_in(ALLOCATIONS.properties(), key.strip_prefix("scheduler.")?)?;
            Some(HadoopName { short: short.into(), full: format!("{short}, in the allocation file") })
        })
    }

    /// `label` is empty for the nodes that have none.
    pub fn of_queue(kind: SchedulerKind, path: &str, label: &str, key: &str) -> Option<HadoopName> {
        let short = match kind {
            SchedulerKind::Capacity => name_in(SHARE.properties(), key).or(name_in(QUEUE.properties(), key))?,
            SchedulerKind::Fair => name_in(FAIR_QUEUE.properties(), key)?,
        };
        let full = match kind {
            SchedulerKind::Capacity if label.is_empty() => format!("{CAPACITY_PREFIX}{path}.{short}"),
            SchedulerKind::Capacity => format!("{CAPACITY_PREFIX}{path}.accessible-node-labels.{label}.{short}"),
            SchedulerKind::Fair => format!("{short} of queue {path}, in the allocation file"),
        };
        Some(HadoopName { short: short.into(), full })
    }

    /// One user's limit on running applications.
    pub fn of_user(kind: SchedulerKind, user: &str) -> HadoopName {
        match kind {
            SchedulerKind::Capacity => HadoopName {
                short: "max-parallel-apps".into(),
                full: format!("{CAPACITY_PREFIX}user.{user}.max-parallel-apps"),
            },
            SchedulerKind::Fair => HadoopName {
                short: "maxRunningApps".into(),
                full: format!("maxRunningApps of user {user}, in the allocation file"),
            },
        }
    }
}
