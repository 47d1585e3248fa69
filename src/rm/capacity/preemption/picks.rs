//! What the selectors of one round have chosen so far. They share its budget.

use crate::model::ids::NodeId;
use crate::model::protocol::{Picked, follow};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::rm::policy::{Holding, HoldingId, Treatment, Victim};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Picks {
    pub budget: Resource,
    /// Each with the wait of its selector, if that has one of its own.
    pub victims: Vec<(Victim, Option<Millis>)>,
    /// The victims that count towards what their queue owes.
    pub holdings: Vec<Holding>,
    ids: FxHashSet<HoldingId>,
}

impl Picks {
    pub fn new(budget: Resource) -> Picks {
        Picks { budget, ..Picks::default() }
    }

    pub fn has(&self, holding: &Holding) -> bool {
        self.ids.contains(&holding.id)
    }

    /// The caller has taken the holding from the budget.
    pub fn add(&mut self, holding: Holding, victim: Victim, wait: Option<Millis>) {
        if victim.treatment != Treatment::Uncounted {
            self.ids.insert(holding.id);
            self.holdings.push(holding);
        }
        if !holding.detail.is_dead {
            self.victims.push((victim, wait));
        }
    }

    /// In Hadoop's order, if that is known.
    pub fn in_order(&self, order: Option<&Vec<Picked>>) -> Vec<Holding> {
        let mut holdings = self.holdings.clone();
        follow(order.map_or(&[], Vec::as_slice), &mut holdings, |holding| match holding.id {
            HoldingId::Container(container) => Picked::Container(container),
            HoldingId::Reservation(node) => Picked::Reservation(NodeId(node)),
        });
        holdings
    }
}
