//! A scenario that fits a trace.

use super::{MIN_NODES, QUEUES, quoted};
use crate::model::resource::Resource;
use crate::model::time::{HOUR, MINUTE, Millis, SECOND, spell};
use crate::scenario::keys::QUEUE_TABLES;
use crate::trace::profile::Profile;
use crate::trace::usage::GPU_NAMES;
use indexmap::IndexSet;

const MAX_GUESSED_NODES: i64 = 100_000;
pub const GPUS_IN_A_NODE: i64 = 8;
/// The cluster is this many times the trace's offered load.
const HEADROOM: f64 = 1.5;
const TIMELINE_ROWS: Millis = 2000;

pub struct Replay {
    pub profile: Profile,
    /// As TOML: one path, or a list of them.
    pub path: String,
    pub skips_bad_rows: bool,
}

impl Replay {
    fn minimum_mb(&self) -> i64 {
        if self.profile.has_odd_sizes { 256 } else { 1024 }
    }

    /// The largest container that a job asks for.
    fn largest(&self) -> Resource {
        let mut largest =
            self.profile.totals.largest_task.each_max(self.profile.largest_am).each_max(Resource::new(8192, 4));
        largest.0[0] = (largest.memory_mb() as u64).next_multiple_of(1024) as i64;
        largest
    }

    /// `usual`, or room for the largest task beside an AM.
    pub fn node_size(&self, usual: Resource) -> Resource {
        let mut node = usual.each_max(self.largest() + self.profile.largest_am);
        let has_gpus = node.0[2] > 0 || GPU_NAMES.iter().any(|&name| self.profile.resource_names.contains(name));
        node.0[2] = if has_gpus { node.0[2].max(GPUS_IN_A_NODE) } else { 0 };
        node
    }

    /// Enough for the offered load, for the largest job that has only totals, and for two of the largest gang.
    pub fn node_count(&self, node: Resource) -> i64 {
        let totals = &self.profile.totals;
        let scheduled = || (0..if self.is_dominant() { 3 } else { 1 }).filter(|&index| node.0[index] > 0);
        let by_load = scheduled()
            .map(|index| HEADROOM * totals.work[index] / totals.span().max(HOUR) as f64 / node.0[index] as f64);
        let by_gang = self.profile.gangs.iter().map(|(size, &tasks)| {
            let memory = (size.memory_mb().max(1) as u64).next_multiple_of(self.minimum_mb() as u64) as i64;
            let size = size.each_max(Resource::new(memory, 1));
            let in_a_node = scheduled().filter_map(|index| node.0[index].checked_div(size.0[index])).min();
            2.0 * tasks as f64 / in_a_node.unwrap_or(1).max(1) as f64
        });
        let by_job = HEADROOM * self.profile.largest_mean_mb / node.memory_mb() as f64;
        (by_load.chain(by_gang).fold(by_job, f64::max).ceil() as i64).clamp(MIN_NODES, MAX_GUESSED_NODES)
    }

    fn is_dominant(&self) -> bool {
        let Profile { has_vcores, gangs, resource_names, .. } = &self.profile;
        *has_vcores || !gangs.is_empty() || self.largest().0[2] > 0 || !resource_names.is_empty()
    }

    /// The scheduler, the queues and preemption, for when no configuration gives them.
    pub fn settings(&self) -> String {
        let (largest, jobs) = (self.largest(), self.profile.totals.jobs.max(10_000));
        let mut lines = vec![
            String::new(),
            "[scheduler]".into(),
            format!("calculator = \"{}\"", if self.is_dominant() { "dominant" } else { "memory" }),
            format!("minimum_allocation = {{ memory = \"{}M\", vcores = 1 }}", self.minimum_mb()),
            format!("maximum_allocation = {{ memory = \"{}M\", vcores = {} }}", largest.memory_mb(), largest.vcores()),
            format!("maximum_applications = {jobs}  # these two are so high that no backlog gets a job rejected"),
            format!("global_queue_max_application = {jobs}"),
            "maximum_offswitch_assignments = 100  # Hadoop's default of 1 starts one task a second on a node".into(),
        ];
        if self.profile.highest_priority > 0 {
            lines.push(format!("max_application_priority = {}", self.profile.highest_priority));
        }
        let queues = if self.profile.queues.is_empty() { QUEUES.into() } else { self.queues() };
        lines.join("\n") + "\n" + &queues + &self.label_shares()
    }

    /// Gives every queue an equal share of each label that the trace names.
    fn label_shares(&self) -> String {
        let mut queues: Vec<String> = self.queue_names().iter().map(|(_, name)| quoted(name)).collect();
        if queues.is_empty() {
            queues = vec!["prod".into(), "adhoc".into()];
        }
        let mut text = String::new();
        for label in &self.profile.labels {
            for queue in &queues {
                text += &format!("\n[queues.{queue}.labels.{}]\ncapacity = \"1w\"\n", quoted(label));
            }
        }
        text
    }

    /// Each recorded queue, with a name that Hadoop would take and that no other has.
    fn queue_names(&self) -> Vec<(&str, String)> {
        let mut taken = IndexSet::from(["root".to_string()]);
        let name = |recorded: &'_ std::sync::Arc<str>| {
            let plain = recorded.strip_prefix("root.").unwrap_or(recorded);
            let mut name = plain.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            // A queue that is named like a table would be taken for one of its parent's keys.
            while name.is_empty() || QUEUE_TABLES.contains(&&*name) || !taken.insert(name.to_lowercase()) {
                name.push('_');
            }
            name
        };
        self.profile.queues.keys().map(|recorded| &**recorded).zip(self.profile.queues.keys().map(name)).collect()
    }

    fn queues(&self) -> String {
        let all: f64 = self.profile.queues.values().sum();
        let mut text =
            "\n# The trace's queues, weighted by their work. A user_limit_factor of -1 lets one user borrow.\n"
                .to_string();
        for ((_, name), work) in self.queue_names().iter().zip(self.profile.queues.values()) {
            let weight = (100.0 * work / all).round().max(1.0);
            text += &format!("[queues.{}]\ncapacity = \"{weight}w\"\nuser_limit_factor = -1\n\n", quoted(name));
        }
        text + "[preemption]\npolicy = \"hadoop\"  # or none, user-balanced, ...\n"
    }

    pub fn workload(&self, has_own_queues: bool) -> String {
        let mut text = format!("\n[[workloads]]\npath = {}\n", self.path);
        if self.skips_bad_rows {
            text += "skip_bad_rows = true\n";
        }
        let renamed = self.queue_names().into_iter().filter(|(recorded, name)| has_own_queues && recorded != name);
        let renamed: Vec<String> =
            renamed.map(|(recorded, name)| format!("{} = {}", quoted(recorded), quoted(&name))).collect();
        if !renamed.is_empty() {
            text += &format!("queue_map = {{ {} }}\n", renamed.join(", "));
        }
        if self.profile.queues.is_empty() {
            text +=
                "# Jobs are dealt to the leaves by their shares, unless `queues = { NAME = WEIGHT }` says otherwise.\n";
        } else if !has_own_queues {
            text +=
                "# queue_map = { RECORDED = \"LEAF\" }  # for any queue of the trace that the configuration lacks\n";
        }
        if self.profile.users.is_empty() {
            text += "users = 20  # the trace names none, so they are dealt out\n";
        }
        text += "on_preempt = \"ignore\"  # or a mix: { ignore = 0.5, checkpoint = 0.5 }\n";
        text += "# load = 0.9  # squeeze or stretch the arrivals to this share of the cluster\n";
        let interval = (self.profile.totals.span() / TIMELINE_ROWS / MINUTE * MINUTE).max(10 * SECOND);
        text + &format!("\n[output]\nsample_interval = \"{}\"\n", spell(interval))
    }
}
