//! The tables `[app_order]`, `[node_choice]` and `[am_answer]`.

use super::command;
use super::field::Field;
use super::keys::{Keys, OWN_POLICY};
use crate::model::duty::{DEFAULT_POLICY, Duty, OwnPolicySettings};
use crate::model::error::Result;

/// The tables that name a policy.
pub fn read(scenario: &Field) -> Result<Vec<OwnPolicySettings>> {
    Duty::ALL.into_iter().filter_map(|duty| read_table(&scenario.get(duty.table()), duty).transpose()).collect()
}

fn read_table(table: &Field, duty: Duty) -> Result<Option<OwnPolicySettings>> {
    OWN_POLICY.allow(table)?;
    let (name, command) = (OWN_POLICY.policy.read(table)?, command::read(table)?);
    let params = table.get("params").entries()?.into_iter().map(|(key, value)| Ok((key.into(), value.json()?)));
    let (params, origin) = (params.collect::<Result<_>>()?, table.get("policy").origin.to_string());
    let is_own = !name.trim().eq_ignore_ascii_case(DEFAULT_POLICY);
    Ok(is_own.then(|| OwnPolicySettings { duty, name: name.trim().into(), params, command, origin }))
}
