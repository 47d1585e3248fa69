//! Preemption rounds on a snapshot, with no clock and no scheduler.

use super::format::Snapshot;
use super::frozen::FrozenInput;
use crate::model::error::{Error, Result};
use crate::model::ids::AppId;
use crate::model::protocol::HashOrder;
use crate::model::resource::Resource;
use crate::rm::capacity::preemption::monitor::{Monitor, Outcome};
use crate::rm::policy::{RoundInput, VictimPolicy};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Who is left with what. An amount is a number of MB, or a list under the dominant calculator.
#[derive(Serialize)]
pub struct Decided {
    pub marked_by_app: BTreeMap<u32, u32>,
    pub marked_by_node: IndexMap<String, u32>,
    pub left_by_user: BTreeMap<String, Value>,
    pub ideal_by_queue: IndexMap<String, Value>,
}

pub fn decide(snapshot: &Snapshot, name: &str, policy: &mut dyn VictimPolicy) -> Result<Decided> {
    let books = FrozenInput::new(snapshot).map_err(Error::Input)?;
    let mut monitor = Monitor::new(snapshot.settings.for_policy(name));
    Ok(books.describe(&monitor.round(snapshot.time_ms, &books, policy, &HashOrder::default())?))
}

impl FrozenInput {
    fn describe(&self, outcome: &Outcome) -> Decided {
        let amount = |amount: Resource| match self.calculator().dimensions() {
            1 => json!(amount.memory_mb()),
            _ => json!(amount),
        };
        let mut marked_by_app: BTreeMap<u32, u32> = self.by_app.keys().map(|app| (app.0, 0)).collect();
        let mut marked_by_node: IndexMap<String, u32> = self.nodes.keys().map(|name| (name.clone(), 0)).collect();
        let mut taken: BTreeMap<AppId, Resource> = BTreeMap::new();
        for holding in outcome.warned.iter().filter_map(|victim| self.holding(victim.holding)) {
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
            marked_by_app,
            marked_by_node,
            left_by_user: left.into_iter().map(|(user, left)| (user, amount(left))).collect(),
            ideal_by_queue: outcome.queues.iter().map(|queue| (queue.path.to_string(), amount(queue.ideal))).collect(),
        }
    }
}
