//! A setting, by Hadoop's name if it has one, and the changes that would try another value.

use crate::meter::reasons::Remedy;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::settings::{SchedulerKind, Setup};
use crate::scenario::{HadoopName, Scenario};
use crate::why::trials::Changes;
use std::fmt::Display;

#[derive(derive_more::Display)]
#[display("{name} = {value}")]
pub struct Setting {
    name: String,
    value: String,
    pub property: Option<String>,
    /// Where it could be set, the best first.
    keys: Vec<String>,
    pub trials: Vec<Changes>,
}

impl Setting {
    fn named(name: Option<HadoopName>, key: &str, keys: Vec<String>, value: impl Display) -> Setting {
        let (name, property) = name.map_or((key.into(), None), |name| (name.short, Some(name.full)));
        Setting { name, value: value.to_string(), property, keys, trials: Vec::new() }
    }

    /// `key` includes its section.
    pub fn new(setup: &Setup, key: &str, value: impl Display) -> Setting {
        Setting::named(HadoopName::of(setup.scheduler.kind, key), key, vec![key.into()], value)
    }

    /// A setting that Hadoop does not have in this form.
    pub fn own(key: &str, value: impl Display) -> Setting {
        Setting::named(None, key, vec![key.into()], value)
    }

    pub fn of_queue(setup: &Setup, queue: QueueId, key: &str, value: impl Display) -> Setting {
        Setting::of_share(setup, (queue, PartitionId::UNLABELLED), key, value)
    }

    pub fn of_share(setup: &Setup, (id, partition): (QueueId, PartitionId), key: &str, value: impl Display) -> Setting {
        let (kind, queue, label) = (setup.scheduler.kind, &setup.queues[id], &setup.partitions[partition].label);
        let within = if label.is_empty() { key.into() } else { format!("labels.{label}.{key}") };
        let table = match (queue.parent, queue.is_dynamic && kind == SchedulerKind::Capacity) {
            (Some(parent), true) => {
                let template = if queue.is_leaf() { "leaf_template" } else { "parent_template" };
                let is_declared = |above: &QueueId| !setup.queues[*above].is_dynamic;
                let declared = setup.up_from(parent).find(is_declared).unwrap_or(QueueId::ROOT);
                let between =
                    "parent_template.".repeat(setup.up_from(parent).take_while(|it| !is_declared(it)).count());
                format!("{}.{between}{template}", setup.queues[declared].path)
            }
            _ => queue.path.to_string(),
        };
        let keys = vec![format!("queues.{table}.{within}")];
        Setting::named(HadoopName::of_queue(kind, &queue.path, label, key), key, keys, value)
    }

    /// A user's limit on running applications.
    pub fn of_user(setup: &Setup, user: &str, most: u32) -> Setting {
        let (own, default) = match setup.scheduler.kind {
            SchedulerKind::Capacity => ("max_parallel_apps", "scheduler.user_max_parallel_apps"),
            SchedulerKind::Fair => ("max_running_apps", "scheduler.user_max_apps_default"),
        };
        if setup.users.get(user).is_none_or(|user| user.max_running_apps.is_none()) {
            return Setting::new(setup, default, most);
        }
        let name = HadoopName::of_user(setup.scheduler.kind, user);
        Setting::named(Some(name), own, vec![format!("users.{user}.{own}")], most)
    }

    /// An application from a trace has no key of its own.
    pub fn of_app(scenario: &Scenario, app: &str, key: &str, value: impl Display) -> Setting {
        let keys = scenario.entry_of(app).map(|entry| format!("apps.{entry}.{key}"));
        Setting::named(None, key, keys.into_iter().collect(), value)
    }

    pub fn trying(mut self, value: impl Display) -> Setting {
        let value = value.to_string();
        let keys = self.keys.iter().filter(|_| value != self.value);
        self.trials = keys.map(|key| vec![format!("{key}={value}")]).collect();
        self
    }

    pub fn into_remedy(self) -> Remedy {
        let present = self.to_string();
        Remedy::Setting {
            present,
            property: self.property,
            changes: self.trials.into_iter().next().unwrap_or_default(),
        }
    }

    /// Another change, without which the first would do little.
    pub fn with(mut self, change: &str) -> Setting {
        self.trials.iter_mut().for_each(|changes| changes.push(change.into()));
        self
    }

    /// Changes that are not a value for this key.
    pub fn instead(self, changes: &[&str]) -> Setting {
        Setting { trials: vec![changes.iter().map(|&change| change.into()).collect()], ..self }
    }
}
