//! Which keys belong to which scheduler.

use super::document::{Content, Item};
use super::field::Field;
use super::suggest;
use super::warnings::Warnings;
use crate::model::error::Result;
use crate::model::settings::SchedulerKind;

/// The keys of one table, separated by blanks.
pub struct Keys {
    common: &'static str,
    capacity: &'static str,
    fair: &'static str,
}

pub const SCHEDULER: Keys = Keys {
    common: "kind conf calculator minimum_allocation maximum_allocation increment allow_zero mixed_sizes most_bypasses \
             placement node_order soft_constraint_delay fragmented_below planner max_application_priority \
             am_max_attempts am_global_max_attempts graceful_decommission_timeout",
    capacity: "legacy_queue_mode maximum_applications global_queue_max_application maximum_am_resource_percent \
               minimum_user_limit_percent user_limit_factor max_parallel_apps user_max_parallel_apps \
               node_locality_delay rack_locality_additional_delay rack_locality_full_reset \
               multiple_assignments_enabled maximum_container_assignments maximum_offswitch_assignments \
               reservations_continue_look_all_nodes queue_mappings application_mappings mapping_rules \
               queue_mappings_override maximum_queue_depth am_default_node_label_expression",
    fair: "update_interval size_based_weight assign_multiple dynamic_max_assign max_assign locality_threshold_node \
           locality_threshold_rack reservable_nodes reservation_threshold_increment_multiple \
           cluster_utilization_threshold wait_time_before_next_starvation_check am_preemption user_max_apps_default \
           queue_max_apps_default queue_max_resources_default queue_max_am_share_default \
           default_queue_scheduling_policy default_min_share_preemption_timeout default_fair_share_preemption_timeout \
           default_fair_share_preemption_threshold placement_rules user_as_default_queue allow_undeclared_pools \
           no_terminal_rule_check",
};

pub const QUEUE: Keys = Keys {
    common: "",
    capacity: "capacity maximum_capacity minimum_user_limit_percent user_limit_factor user_weights \
               maximum_am_resource_percent maximum_applications max_parallel_apps maximum_allocation ordering_policy \
               enable_size_based_weight priority default_application_priority state maximum_application_lifetime \
               default_application_lifetime accessible_node_labels labels default_node_label_expression \
               disable_preemption disable_intra_queue_preemption allow_zero_capacity_sum auto_create leaf_template \
               parent_template max_queues maximum_queue_depth fail_on_exceeding_parent_capacity",
    fair: "weight min_resources max_resources max_child_resources max_container_allocation max_running_apps \
           max_am_share scheduling_policy min_share_preemption_timeout fair_share_preemption_timeout \
           fair_share_preemption_threshold allow_preemption_from am_preemption type",
};

/// The keys of a queue whose values may be tables. Any other table in a queue is a child.
pub const QUEUE_TABLES: [&str; 11] = [
    "capacity",
    "maximum_capacity",
    "user_weights",
    "maximum_allocation",
    "labels",
    "leaf_template",
    "parent_template",
    "min_resources",
    "max_resources",
    "max_child_resources",
    "max_container_allocation",
];

pub const PREEMPTION: Keys = Keys {
    common: "policy params command_folder command_timeout contract max_wait_before_kill move_to_data relieve_io io_cool_off",
    capacity: "monitoring_interval total_preemption_per_round max_ignored_over_capacity natural_termination_factor \
               observe_only conservative_drf select_based_on_reserved_containers \
               additional_res_balance_based_on_reserved_containers lazy balancing queue_priority intra_queue",
    fair: "",
};

pub const USER: Keys = Keys { common: "groups", capacity: "max_parallel_apps", fair: "max_running_apps" };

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

impl Keys {
    /// Those of this scheduler alone, and those of the other.
    fn split(&self, kind: SchedulerKind) -> (&'static str, &'static str) {
        if kind == SchedulerKind::Capacity { (self.capacity, self.fair) } else { (self.fair, self.capacity) }
    }

    pub fn of(&self, kind: SchedulerKind) -> Vec<&'static str> {
        self.common.split_whitespace().chain(self.split(kind).0.split_whitespace()).collect()
    }

    fn is_foreign(&self, key: &str, kind: SchedulerKind) -> bool {
        self.split(kind).1.split_whitespace().any(|foreign| foreign == key)
    }

    pub fn allow(&self, table: &Field, kind: SchedulerKind) -> Result<()> {
        let (own, entries) = (self.of(kind), table.entries()?);
        let Some((key, field)) = entries.iter().find(|(key, _)| !own.contains(key) && self.is_foreign(key, kind))
        else {
            return table.allow(&own);
        };
        let pairs = COUNTERPARTS.into_iter().flat_map(|(capacity, fair)| [(capacity, fair), (fair, capacity)]);
        let nearest = pairs.filter(|(foreign, _)| foreign == key).find(|(_, counterpart)| own.contains(counterpart));
        let advice = nearest.map_or("remove it".into(), |(_, counterpart)| format!("use `{counterpart}`"));
        Err(field.error(format!("the {} has no such key; {advice}, or change scheduler.kind", class_name(kind))))
    }
}

pub fn kind(scheduler: &Field) -> Result<SchedulerKind> {
    kind_in(&scheduler.get("kind"))
}

pub fn kind_in(field: &Field) -> Result<SchedulerKind> {
    Ok(field.choice(&[("capacity", SchedulerKind::Capacity), ("fair", SchedulerKind::Fair)])?.unwrap_or_default())
}

/// For a scenario that was written for the other scheduler. The user is told of what goes.
pub fn remove_foreign(document: &mut Item, kind: SchedulerKind, warnings: &Warnings) {
    let mut removed = indexmap::IndexSet::new();
    let mut clean = |table: &mut Item, keys: &Keys| {
        let Content::Table(entries) = &mut table.content else { return };
        entries.retain(|key, value| {
            let is_foreign = keys.is_foreign(key, kind)
                || (["calculator", "contract"].contains(&key.as_str()) && kind == SchedulerKind::Fair);
            let goes = is_foreign && !value.origin.is_argument();
            removed.extend(goes.then(|| key.clone()));
            !goes
        });
    };
    let Content::Table(sections) = &mut document.content else { return };
    for (name, section) in sections {
        match (name.as_str(), &mut section.content) {
            ("scheduler", _) => clean(section, &SCHEDULER),
            ("preemption", _) => clean(section, &PREEMPTION),
            ("queues", Content::Table(queues)) => queues.values_mut().for_each(|queue| clean(queue, &QUEUE)),
            ("users", Content::Table(users)) => users.values_mut().for_each(|user| clean(user, &USER)),
            _ => {}
        }
    }
    let removed: Vec<String> = removed.into_iter().collect();
    if !removed.is_empty() {
        let remark = format!("the {} runs, so these keys are left out: {}", class_name(kind), suggest::list(&removed));
        warnings.add(format!("{}: {remark}", document.origin));
    }
}
