//! Preemption rounds on a snapshot, with no clock and no scheduler.

use super::format::Snapshot;
use super::frozen::FrozenInput;
use crate::model::error::{Error, Result};
use crate::model::ids::AppId;
use crate::model::protocol::HashOrder;
use crate::model::resource::Resource;
use crate::rm::capacity::preemption::monitor::Monitor;
use crate::rm::policy::{QueueView, RoundInput, Victim, VictimPolicy};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Who is left with what. An amount is a number of MB, or a list under the dominant calculator.
#[derive(Serialize)]
pub struct Decided {
    pub victims: Vec<DecidedVictim>,
    pub marked_by_app: BTreeMap<u32, u32>,
    pub marked_by_node: IndexMap<String, u32>,
    pub left_by_user: BTreeMap<String, Value>,
    pub ideal_by_queue: IndexMap<String, Value>,
}

#[derive(Serialize)]
pub struct DecidedVictim {
    /// `None` for a reservation.
    pub container: Option<u64>,
    pub app: u32,
    pub node: Option<String>,
    pub size: Value,
    pub is_am: bool,
    pub reason: String,
}

pub fn decide(snapshot: &Snapshot, name: &str, policy: &mut dyn VictimPolicy) -> Result<Decided> {
    let books = FrozenInput::new(snapshot).map_err(Error::Input)?;
    if let Some(round) = &snapshot.fair_round {
        let (victims, queues) = round.decide(snapshot, &books, (name, policy))?;
        return Ok(books.describe(&victims, &queues));
    }
    let mut monitor = Monitor::new(snapshot.settings.for_policy(name));
    let outcome = monitor.round(snapshot.time_ms, &books, policy, &HashOrder::default())?;
    Ok(books.describe(&outcome.warned, &outcome.queues))
}

impl FrozenInput {
    fn describe(&self, chosen: &[Victim], queues: &[QueueView]) -> Decided {
        let amount = |amount: Resource| match self.calculator().dimensions() {
            1 => json!(amount.memory_mb()),
            _ => json!(amount),
        };
        let mut marked_by_app: BTreeMap<u32, u32> = self.by_app.keys().map(|app| (app.0, 0)).collect();
        let mut marked_by_node: IndexMap<String, u32> = self.nodes.keys().map(|name| (name.clone(), 0)).collect();
        let mut taken: BTreeMap<AppId, Resource> = BTreeMap::new();
        let mut victims = Vec::new();
        for (victim, holding) in chosen.iter().filter_map(|victim| Some((victim, self.holding(victim.holding)?))) {
            victims.push(DecidedVictim {
                container: holding.id.container().map(|container| container.0),
                app: holding.app.0,
                node: holding.node.and_then(|node| self.nodes.get_index(node.0 as usize)).map(|(name, _)| name.clone()),
                size: amount(holding.size),
                is_am: holding.is_am,
                reason: victim.reason.clone(),
            });
            *marked_by_app.entry(holding.app.0).or_default() += 1;
            if let Some(node) = holding.node {
                marked_by_node[node.0 as usize] += 1;
            }
            *taken.entry(holding.app).or_default() += holding.size;
        }
        let mut left: BTreeMap<String, Resource> = BTreeMap::new();
        for app in self.every_app() {
            *left.entry(app.user.to_string()).or_default() += app.held - taken.remove(&app.id).unwrap_or_default();
        }
        Decided {
            victims,
            marked_by_app,
            marked_by_node,
            left_by_user: left.into_iter().map(|(user, left)| (user, amount(left))).collect(),
            ideal_by_queue: queues.iter().map(|queue| (queue.path.to_string(), amount(queue.ideal))).collect(),
        }
    }
}
