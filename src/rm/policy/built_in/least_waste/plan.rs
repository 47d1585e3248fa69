//! The cheapest tasks that cover a debt, taken so that each waiting request has room on one node.

use super::needs::Need;
use super::offers::{Offer, Stock};
use crate::model::ids::{AppId, NodeId};
use crate::model::resource::Resource;
use crate::policy::{NodeView, Round};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The requests that one bid is counted as serving.
const MOST_ON_A_NODE: u64 = 1024;

/// Tasks that are of use only together.
pub struct Lot<'a> {
    pub offers: Vec<&'a Offer>,
    /// What the lots before it leave of the debt.
    pub owed: i64,
}

struct Site {
    /// With the room that the plan makes, less what it fills.
    node: NodeView,
    /// Indices into the stock.
    offers: Vec<usize>,
}

struct Bid {
    offers: Vec<usize>,
    serves: u64,
    left_free: Resource,
    /// By the unit of space that is of use.
    price: f64,
}

struct Plan<'a> {
    round: &'a Round<'a>,
    offers: &'a [Offer],
    is_taken: Vec<bool>,
    surplus: FxHashMap<AppId, i64>,
    owed: i64,
    lots: Vec<Lot<'a>>,
}

/// Takes the needs that it serves off their counts.
pub fn cheapest<'a>(round: &'a Round, stock: &'a Stock, needs: &mut [Need], debt: i64) -> Vec<Lot<'a>> {
    let (offers, surplus) = (&stock.offers[..], stock.surplus.clone());
    let mut plan = Plan { round, offers, is_taken: vec![false; offers.len()], surplus, owed: debt, lots: Vec::new() };
    let mut sites = if needs.is_empty() { Vec::new() } else { sites(round, offers) };
    needs.iter_mut().for_each(|need| plan.serve(need, &mut sites));

    // Space that no waiting request can use would only go back to its victim.
    let is_unserved = |pinned| needs.iter().any(|need| need.count > 0 && need.pinned.is_some() == pinned);
    let knows_all = !needs.is_empty() && (round.starved().is_some() || is_unserved(true));
    if !knows_all || is_unserved(false) {
        plan.take_anywhere();
        if plan.lots.is_empty() {
            // Under `drf`, memory alone does not say who is above their share.
            plan.surplus.clear();
            plan.take_anywhere();
        }
    }
    plan.lots
}

fn sites(round: &Round, offers: &[Offer]) -> Vec<Site> {
    let mut by_node: FxHashMap<NodeId, Vec<usize>> = FxHashMap::default();
    for (index, node) in offers.iter().enumerate().filter_map(|(index, offer)| Some((index, offer.holding.node?))) {
        by_node.entry(node).or_default().push(index);
    }
    round.nodes().into_iter().filter_map(|node| Some(Site { node, offers: by_node.remove(&node.id)? })).collect()
}

impl Plan<'_> {
    fn serve(&mut self, need: &mut Need, sites: &mut [Site]) {
        if self.owed <= 0 || need.count == 0 {
            return;
        }
        let rank = |bid: &Bid, site: usize| Reverse((bid.price.to_bits(), bid.offers[0], site));
        let allowed = sites.iter().enumerate().filter(|(_, site)| need.may_run_on(&site.node));
        let mut line: BinaryHeap<_> =
            allowed.filter_map(|(index, site)| Some(rank(&self.bid(need, site)?, index))).collect();
        while self.owed > 0
            && need.count > 0
            && let Some(old @ Reverse((_, _, index))) = line.pop()
        {
            // A bid grows dearer as less is needed, so it is made again when its turn comes.
            let Some(bid) = self.bid(need, &sites[index]) else { continue };
            if rank(&bid, index) >= old {
                self.take(&bid.offers);
                (need.count, sites[index].node.free) = (need.count - bid.serves, bid.left_free);
            }
            line.extend(self.bid(need, &sites[index]).map(|bid| rank(&bid, index)));
        }
    }

    /// The site's cheapest tasks that make room for one more of the need.
    fn bid(&self, need: &Need, site: &Site) -> Option<Bid> {
        let fits = |room| self.round.fits(need.size, room);
        // If the request could use room that is already there, it would not be waiting.
        let mut room = if fits(site.node.free) { Resource::ZERO } else { site.node.free };
        let (mut offers, mut cost) = (Vec::new(), 0.0);
        let mut candidates = site.offers.iter();
        while !fits(room) {
            let &index = candidates.find(|&&index| self.may_take(index, &offers))?;
            let offer = &self.offers[index];
            (room, cost) = (room + offer.holding.size, cost + offer.price * offer.weight as f64);
            offers.push(index);
        }
        let (weight, mut serves) = (self.round.weight(need.size), 0);
        while serves < need.count.min(MOST_ON_A_NODE) && serves as i64 * weight < self.owed && fits(room) {
            (room, serves) = (room - need.size, serves + 1);
        }
        (serves > 0).then(|| Bid { offers, serves, left_free: room, price: cost / (serves as f64 * weight as f64) })
    }

    fn may_take(&self, index: usize, with: &[usize]) -> bool {
        let app = self.offers[index].holding.app;
        let within = |&surplus: &i64| {
            let holdings = with.iter().chain([&index]).map(|&index| &self.offers[index].holding);
            holdings.filter(|holding| holding.app == app).map(|holding| holding.size.memory_mb()).sum::<i64>()
                <= surplus
        };
        !self.is_taken[index] && self.surplus.get(&app).is_none_or(within)
    }

    fn take(&mut self, indices: &[usize]) {
        self.lots.push(Lot { offers: indices.iter().map(|&index| &self.offers[index]).collect(), owed: self.owed });
        for &index in indices {
            let Offer { holding, weight, .. } = &self.offers[index];
            (self.is_taken[index], self.owed) = (true, self.owed - weight);
            self.surplus.entry(holding.app).and_modify(|surplus| *surplus -= holding.size.memory_mb());
        }
    }

    fn take_anywhere(&mut self) {
        for index in 0..self.offers.len() {
            if self.owed > 0 && self.may_take(index, &[]) {
                self.take(&[index]);
            }
        }
    }
}
