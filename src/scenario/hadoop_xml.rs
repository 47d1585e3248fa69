//! A scenario's settings as the files that configure Hadoop's ResourceManager.

use super::cluster::FIRST_EXTRA;
use super::queues::short_name;
use crate::model::queue::{OrderingPolicy, QueueSettings};
use crate::model::settings::{CalculatorKind, Setup};
use indexmap::IndexMap;
use std::fmt::Display;

const RM_PACKAGE: &str = "org.apache.hadoop.yarn.server.resourcemanager";

/// The text of each file, by its name.
pub fn files(setup: &Setup) -> IndexMap<&'static str, String> {
    let mut files = IndexMap::from([
        ("yarn-site.xml", yarn_site(setup).into_xml()),
        ("capacity-scheduler.xml", capacity_scheduler(setup).into_xml()),
    ]);
    if setup.resource_names.len() > FIRST_EXTRA {
        files.insert("resource-types.xml", resource_types(setup).into_xml());
    }
    files
}

#[derive(Default)]
struct Properties {
    prefix: String,
    xml: String,
}

impl Properties {
    /// Sets what the following names start with.
    fn under(&mut self, prefix: impl Display) -> &mut Self {
        self.prefix = format!("{prefix}.");
        self
    }

    fn set(&mut self, name: &str, value: impl Display) -> &mut Self {
        let (name, value) = (escape(&format!("{}{name}", self.prefix)), escape(&value.to_string()));
        self.xml += &format!("  <property>\n    <name>{name}</name>\n    <value>{value}</value>\n  </property>\n");
        self
    }

    fn into_xml(self) -> String {
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n{}</configuration>\n", self.xml)
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn or_minus_one(value: Option<impl Display>) -> String {
    value.map_or("-1".into(), |value| value.to_string())
}

fn yarn_site(setup: &Setup) -> Properties {
    let Setup { scheduler, preemption, timing, .. } = setup;
    let mut file = Properties::default();
    file.under("yarn")
        .set("scheduler.minimum-allocation-mb", scheduler.minimum_allocation.memory_mb())
        .set("scheduler.minimum-allocation-vcores", scheduler.minimum_allocation.vcores())
        .set("scheduler.maximum-allocation-mb", scheduler.maximum_allocation.memory_mb())
        .set("scheduler.maximum-allocation-vcores", scheduler.maximum_allocation.vcores())
        .set("cluster.max-application-priority", scheduler.max_application_priority)
        .set("nm.liveness-monitor.expiry-interval-ms", timing.liveness_expiry)
        .set("nodemanager.sleep-delay-before-sigkill.ms", timing.sleep_delay_before_sigkill);
    file.under("yarn.resourcemanager")
        .set("nodemanagers.heartbeat-interval-ms", timing.node_heartbeat)
        // Each application brings its own limit, which Hadoop would otherwise cap at 2.
        .set("am.global.max-attempts", i32::MAX)
        .set("scheduler.class", format!("{RM_PACKAGE}.scheduler.capacity.CapacityScheduler"))
        .set("scheduler.monitor.enable", preemption.is_on())
        .set(
            "scheduler.monitor.policies",
            format!("{RM_PACKAGE}.monitor.capacity.ProportionalCapacityPreemptionPolicy"),
        );
    file.under("yarn.resourcemanager.monitor.capacity.preemption")
        .set("monitoring_interval", preemption.monitoring_interval)
        .set("max_wait_before_kill", preemption.max_wait_before_kill)
        .set("total_preemption_per_round", preemption.dampers.total_preemption_per_round)
        .set("max_ignored_over_capacity", preemption.dampers.max_ignored_over_capacity)
        .set("natural_termination_factor", preemption.dampers.natural_termination_factor)
        .set("observe_only", preemption.observe_only);
    file
}

fn capacity_scheduler(setup: &Setup) -> Properties {
    let scheduler = &setup.scheduler;
    let calculator = match scheduler.calculator {
        CalculatorKind::Memory => "DefaultResourceCalculator",
        CalculatorKind::Dominant => "DominantResourceCalculator",
    };
    let mut file = Properties::default();
    file.under("yarn.scheduler.capacity")
        .set("resource-calculator", format!("org.apache.hadoop.yarn.util.resource.{calculator}"))
        .set("maximum-applications", scheduler.maximum_applications)
        .set("node-locality-delay", scheduler.node_locality_delay)
        .set("rack-locality-additional-delay", or_minus_one(scheduler.rack_locality_additional_delay))
        .set("rack-locality-full-reset", scheduler.rack_locality_full_reset)
        .set("reservations-continue-look-all-nodes", scheduler.reservations_continue_look_all_nodes);
    file.under("yarn.scheduler.capacity.per-node-heartbeat")
        .set("multiple-assignments-enabled", scheduler.multiple_assignments_enabled)
        .set("maximum-container-assignments", or_minus_one(scheduler.maximum_container_assignments))
        .set("maximum-offswitch-assignments", scheduler.maximum_offswitch_assignments);
    for queue in &setup.queues {
        add_queue(&mut file, queue, setup);
    }
    file
}

fn add_queue(file: &mut Properties, queue: &QueueSettings, setup: &Setup) {
    file.under(format!("yarn.scheduler.capacity.{}", queue.path))
        .set("capacity", queue.unlabelled().capacity.percent())
        .set("maximum-capacity", queue.unlabelled().maximum_capacity.percent())
        .set("disable_preemption", queue.disable_preemption);
    if !queue.is_leaf() {
        let children: Vec<&str> = queue.children.iter().map(|&child| short_name(&setup.queues[child].path)).collect();
        file.set("queues", children.join(","));
        // Hadoop otherwise refuses children that add up to 100 under a parent that has nothing.
        if queue.unlabelled().capacity.percent() == 0.0 {
            file.set("allow-zero-capacity-sum", true);
        }
        return;
    }
    let ordering = match queue.ordering_policy {
        OrderingPolicy::Fifo => "fifo",
        OrderingPolicy::Fair | OrderingPolicy::FairBySize => "fair",
    };
    file.set("minimum-user-limit-percent", queue.minimum_user_limit_percent)
        .set("user-limit-factor", or_minus_one(queue.user_limit_factor))
        .set("maximum-am-resource-percent", queue.unlabelled().maximum_am_resource_percent)
        .set("ordering-policy", ordering);
    if let Some(most) = queue.maximum_applications {
        file.set("maximum-applications", most);
    }
}

fn resource_types(setup: &Setup) -> Properties {
    let mut file = Properties::default();
    file.under("yarn").set("resource-types", setup.resource_names[FIRST_EXTRA..].join(","));
    for (index, name) in setup.resource_names.iter().enumerate().skip(FIRST_EXTRA) {
        file.under(format!("yarn.resource-types.{name}"))
            .set("minimum-allocation", setup.scheduler.minimum_allocation.amounts()[index])
            .set("maximum-allocation", setup.scheduler.maximum_allocation.amounts()[index]);
    }
    file
}
