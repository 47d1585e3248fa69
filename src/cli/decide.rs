//! `yarnsim decide`

use super::{AsExpected, print, print_json};
use crate::experiment;
use crate::external::from_json;
use crate::input::error_in;
use crate::model::error::{Error, Result};
use crate::policies::Policies;
use crate::rm::snapshot::{Decided, DecidedVictim, decide};
use crate::scenario::{self, Overrides};
use clap::Args;
use itertools::Itertools;
use std::fmt::Display;
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// A JSON snapshot, such as `run --snapshot-at` writes
    snapshot: PathBuf,
    /// The victim policy
    #[arg(long, value_name = "NAME", default_value = "hadoop")]
    policy: String,
    /// Give the policy a setting, as in preemption.params.depth=3
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// The seed that the policy is given
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn section<K: Display, V: Display>(title: &str, rows: impl IntoIterator<Item = (K, V)>) -> String {
    let rows = rows.into_iter().map(|(key, value)| format!("  {:<24} {value}\n", key.to_string())).join("");
    if rows.is_empty() { rows } else { format!("{title}\n{rows}") }
}

fn victim_row(DecidedVictim { container, app, node, size, is_am, reason }: &DecidedVictim) -> (String, String) {
    let (role, place) = (if *is_am { "the AM of " } else { "" }, node.as_ref().map(|node| format!(" on {node}")));
    let name = container.map_or("a reservation".into(), |number| format!("container {number}"));
    (name, format!("{role}application {app}, {size} MB{}: {reason}", place.unwrap_or_default()))
}

fn describe(decided: &Decided) -> String {
    [
        section("Victims", decided.victims.iter().map(victim_row)),
        section("Marked, by application", &decided.marked_by_app),
        section("Marked, by node", decided.marked_by_node.iter().filter(|&(_, &marked)| marked > 0)),
        section("Left, by user (MB)", &decided.left_by_user),
        section("Ideal, by queue (MB)", &decided.ideal_by_queue),
    ]
    .concat()
}

pub fn execute(arguments: &Arguments, policies: &Policies) -> Result<AsExpected> {
    let overrides =
        Overrides { policy: Some(arguments.policy.clone()), sets: arguments.sets.clone(), ..Overrides::default() };
    let settings = scenario::policy_alone(&overrides, &policies.names())?;
    let text = experiment::stored::text(&arguments.snapshot, "a snapshot")?;
    let snapshot = from_json(&text).map_err(|why| error_in(&arguments.snapshot, why))?;
    if settings.command.is_some() {
        crate::interrupt::catch()?;
    }
    let mut policy = experiment::create_policy(policies, &settings, arguments.seed)?;
    let decided = decide(&snapshot, &settings.policy, policy.as_mut()).map_err(|error| match error {
        Error::Input(what) => error_in(&arguments.snapshot, what),
        fault => fault,
    })?;
    if arguments.json { print_json(&decided) } else { print(&describe(&decided)) }?;
    Ok(true)
}
