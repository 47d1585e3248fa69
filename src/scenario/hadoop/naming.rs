//! Hadoop's name for a key of a scenario.

use super::properties::*;
use crate::model::settings::SchedulerKind::{self, Capacity, Fair};

pub struct HadoopName {
    /// Without what it shares with its neighbours.
    pub short: String,
    pub full: String,
}

fn name_in(group: &Group, key: &str) -> Option<&'static str> {
    group.properties().iter().find(|property| property.1 == key).map(|property| property.0)
}

impl HadoopName {
    fn new(short: &str, full: String) -> HadoopName {
        HadoopName { short: short.into(), full }
    }

    /// `key` includes its section.
    pub fn of(kind: SchedulerKind, key: &str) -> Option<HadoopName> {
        let (groups, switch) = match kind {
            Capacity => (&[&SITE, &AM_LABEL, &CAPACITY, &PREEMPTION, &QUEUE_PRIORITY][..], MONITOR),
            Fair => (&[&SITE, &FAIR][..], FAIR_PREEMPTION),
        };
        if key == "preemption.policy" {
            return Some(HadoopName::new(switch, switch.into()));
        }
        if let Some((prefix, name)) = groups.iter().find_map(|group| Some((group.prefix, name_in(group, key)?))) {
            let full = format!("{prefix}{name}");
            let is_prefix_too_short_to_omit = [SITE.prefix, FAIR.prefix].contains(&prefix);
            return Some(HadoopName::new(if is_prefix_too_short_to_omit { &full } else { name }, full.clone()));
        }
        let name = name_in(&ALLOCATIONS, key.strip_prefix("scheduler.")?)?;
        Some(HadoopName::new(name, format!("{name}, in the allocation file")))
    }

    /// `label` is empty for the nodes that have none.
    pub fn of_queue(kind: SchedulerKind, path: &str, label: &str, key: &str) -> Option<HadoopName> {
        let name =
            if kind == Fair { name_in(&FAIR_QUEUE, key) } else { name_in(&SHARE, key).or(name_in(&QUEUE, key)) }?;
        let full = match kind {
            Capacity if label.is_empty() => format!("{CAPACITY_PREFIX}{path}.{name}"),
            Capacity => format!("{CAPACITY_PREFIX}{path}.accessible-node-labels.{label}.{name}"),
            Fair => format!("{name} of queue {path}, in the allocation file"),
        };
        Some(HadoopName::new(name, full))
    }

    /// One user's limit on running applications.
    pub fn of_user(kind: SchedulerKind, user: &str) -> HadoopName {
        match kind {
            Capacity => HadoopName::new("max-parallel-apps", format!("{CAPACITY_PREFIX}user.{user}.max-parallel-apps")),
            Fair => HadoopName::new("maxRunningApps", format!("maxRunningApps of user {user}, in the allocation file")),
        }
    }
}
