//! The `[preemption]` section.

use super::field::Field;
use super::schema::Form;
use super::warnings::Warnings;
use super::{Overrides, command, keys, syntax};
use crate::model::error::Result;
use crate::model::selectors::{BALANCING_WAIT, IntraQueue, IntraQueueOrder, QueuePriority, Selectors};
use crate::model::settings::{Contract, Dampers, NO_POLICY, PointDecisions, PreemptionSettings, SchedulerKind};
use crate::model::time::SECOND;
use std::path::Path;

pub fn read(table: &Field, kind: SchedulerKind, policy_names: &[&str]) -> Result<PreemptionSettings> {
    keys::PREEMPTION.allow(table, kind)?;
    let policies: Vec<_> =
        [NO_POLICY].iter().chain(policy_names).chain(&["exec:COMMAND"]).map(|&name| (name, name)).collect();
    let contracts =
        [("negotiable", Contract::Negotiable), ("strict", Contract::Strict), ("additive", Contract::Additive)];
    let contract = match (kind, table.get("contract").choice(&contracts)?) {
        (SchedulerKind::Capacity, contract) => contract.unwrap_or_default(),
        (SchedulerKind::Fair, None | Some(Contract::Strict)) => Contract::Strict,
        (SchedulerKind::Fair, _) => return Err(table.get("contract").error("the FairScheduler has only \"strict\"")),
    };
    table.get("params").takes(Form::DottedKeys);
    let params = table.get("params").entries()?.into_iter().map(|(key, value)| Ok((key.into(), value.json()?)));
    let damper = |key, default| Ok(table.get(key).number(0.0..=1.0)?.unwrap_or(default));
    let usual = Dampers::default();
    let is_on = |key| Ok(table.get(key).flag()?.unwrap_or(false));
    let observe_only = is_on("observe_only")?;
    let command = command::read(table)?;
    Ok(PreemptionSettings {
        policy: match &command {
            Some(command) => format!("exec:{}", command.line),
            None => table.get("policy").choice(&policies)?.unwrap_or(NO_POLICY).into(),
        },
        command,
        params: params.collect::<Result<_>>()?,
        contract,
        monitoring_interval: table.get("monitoring_interval").period(3 * SECOND)?,
        max_wait_before_kill: table.get("max_wait_before_kill").delay(15 * SECOND)?,
        dampers: Dampers {
            total_preemption_per_round: damper("total_preemption_per_round", usual.total_preemption_per_round)?,
            max_ignored_over_capacity: table
                .get("max_ignored_over_capacity")
                .unbounded_fraction()?
                .unwrap_or(usual.max_ignored_over_capacity),
            natural_termination_factor: damper("natural_termination_factor", usual.natural_termination_factor)?,
        },
        selectors: selectors(table)?,
        observe_only,
        points: PointDecisions {
            move_to_data: is_on("move_to_data")? && !observe_only,
            relieve_io: is_on("relieve_io")? && !observe_only,
            io_cool_off: table.get("io_cool_off").delay(30 * SECOND)?,
        },
    })
}

fn selectors(table: &Field) -> Result<Selectors> {
    let is_on = |key| Ok(table.get(key).flag()?.unwrap_or(false));
    let balancing = |table: &Field| table.get("max_wait_before_kill").delay(BALANCING_WAIT);
    Ok(Selectors {
        conservative_drf: is_on("conservative_drf")?,
        select_based_on_reserved_containers: is_on("select_based_on_reserved_containers")?,
        additional_res_balance_based_on_reserved_containers: is_on(
            "additional_res_balance_based_on_reserved_containers",
        )?,
        balancing: if_enabled(&table.get("balancing"), &["max_wait_before_kill"], balancing)?,
        queue_priority: if_enabled(
            &table.get("queue_priority"),
            &["reserved_container_delay", "allow_move_reservation"],
            queue_priority,
        )?,
        intra_queue: if_enabled(
            &table.get("intra_queue"),
            &["minimum_threshold", "max_allowable_limit", "preemption_order_policy", "conservative_drf"],
            intra_queue,
        )?,
        lazy: is_on("lazy")?,
    })
}

fn if_enabled<T>(table: &Field, keys: &[&str], read: impl FnOnce(&Field) -> Result<T>) -> Result<Option<T>> {
    table.allow(&[&["enabled"], keys].concat())?;
    let (settings, enabled) = (read(table)?, table.get("enabled").flag()?);
    if enabled.is_none() && table.is_given() {
        table.warn("this has no effect without `enabled = true`");
    }
    Ok((enabled == Some(true)).then_some(settings))
}

fn queue_priority(table: &Field) -> Result<QueuePriority> {
    let usual = QueuePriority::default();
    Ok(QueuePriority {
        reserved_container_delay: table.get("reserved_container_delay").delay(usual.reserved_container_delay)?,
        allow_move_reservation: table.get("allow_move_reservation").flag()?.unwrap_or(usual.allow_move_reservation),
    })
}

fn intra_queue(table: &Field) -> Result<IntraQueue> {
    let usual = IntraQueue::default();
    let orders =
        [("userlimit_first", IntraQueueOrder::UserLimitFirst), ("priority_first", IntraQueueOrder::PriorityFirst)];
    Ok(IntraQueue {
        minimum_threshold: table.get("minimum_threshold").unbounded_fraction()?.unwrap_or(usual.minimum_threshold),
        max_allowable_limit: table
            .get("max_allowable_limit")
            .unbounded_fraction()?
            .unwrap_or(usual.max_allowable_limit),
        order: table.get("preemption_order_policy").choice(&orders)?.unwrap_or(usual.order),
        conservative_drf: table.get("conservative_drf").flag()?.unwrap_or(usual.conservative_drf),
    })
}

/// The policy and its own settings from the command line alone, for a round on a snapshot.
pub fn policy_alone(overrides: &Overrides, policy_names: &[&str]) -> Result<PreemptionSettings> {
    let (mut document, warnings) = (syntax::parse_file(Path::new("defaults"), "")?, Warnings::default());
    overrides.apply(&mut document, Path::new(""), &warnings)?;
    let root = Field::root(&document, &warnings);
    root.allow(&["preemption"])?;
    root.get("preemption").allow(&["policy", "params", "command_folder", "command_timeout"])?;
    read(&root.get("preemption"), SchedulerKind::Capacity, policy_names)
}
