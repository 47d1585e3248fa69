//! What one more container of a part would take off a layout's score, on each host.

use super::problem::{Check, Layout, Problem};
use crate::model::constraints::Scope;
use crate::model::ids::RackId;
use rustc_hash::FxHashMap;

/// A price is the change in the breaches of the host's rack, so most of the work is shared by the rack's hosts, and
/// holds until a container goes there.
pub struct Prices<'a> {
    problem: &'a Problem<'a>,
    part: usize,
    /// The checks that the part's containers can affect, in order of part.
    checks: Vec<&'a Check>,
    racks: FxHashMap<RackId, RackPrices>,
}

struct RackPrices {
    /// What the rack's breaches of soft checks cost now.
    cost: f64,
    /// For each check, its breaches in the rack. Only those whose scope is the rack count the new container yet.
    breaches: Vec<i64>,
    by_host: FxHashMap<usize, Option<f64>>,
}

impl<'a> Prices<'a> {
    pub fn new(problem: &'a Problem, part: usize) -> Prices<'a> {
        let checks = problem.checks.iter().filter(|check| check.part == part || check.test.involves(part)).collect();
        Prices { problem, part, checks, racks: FxHashMap::default() }
    }

    /// `None` if a hard constraint would be broken, the part's own or another's.
    pub fn on(&mut self, layout: &mut Layout, host: usize) -> Option<f64> {
        let id = self.problem.hosts[host].spot.rack;
        let mut rack = self.racks.remove(&id).unwrap_or_else(|| self.survey_rack(layout, host));
        let price = rack.by_host.get(&host).copied().unwrap_or_else(|| self.work_out(layout, &rack, host));
        rack.by_host.insert(host, price);
        self.racks.insert(id, rack);
        price
    }

    /// Adds a container to the layout, which nothing else may change while these prices are in use.
    pub fn place(&mut self, layout: &mut Layout, host: usize) {
        layout.add(self.problem, self.part, host, 1);
        if self.checks.iter().any(|check| check.test.looks_elsewhere()) {
            self.racks.clear();
        } else {
            self.racks.remove(&self.problem.hosts[host].spot.rack);
        }
    }

    fn survey_rack(&self, layout: &mut Layout, host: usize) -> RackPrices {
        let Prices { problem, part, ref checks, .. } = *self;
        let mut breaches: Vec<i64> = checks.iter().map(|check| problem.breaches_around(layout, check, host)).collect();
        let cost = checks.iter().zip(&breaches).filter_map(|(check, &breaches)| check.cost_of(breaches)).sum();
        layout.with(problem, part, host, |layout| {
            for (check, breaches) in checks.iter().zip(&mut breaches).filter(|(check, _)| check.scope == Scope::Rack) {
                *breaches = problem.breaches_around(layout, check, host);
            }
        });
        RackPrices { cost, breaches, by_host: FxHashMap::default() }
    }

    fn work_out(&self, layout: &mut Layout, rack: &RackPrices, host: usize) -> Option<f64> {
        let Prices { problem, part, ref checks, .. } = *self;
        let neighbours = layout.on_node(problem.hosts[host].spot.node).iter().map(|&(other, _)| other);
        let checks_of = |part: usize| {
            checks.partition_point(|check| check.part < part)..checks.partition_point(|check| check.part <= part)
        };
        let on_host = neighbours.filter(|&other| other != part).chain([part]).flat_map(checks_of);
        let local: Vec<usize> = on_host.filter(|&index| checks[index].is_local).collect();

        let mut breaches = rack.breaches.clone();
        for &index in &local {
            breaches[index] -= problem.breaches_at(layout, checks[index], host);
        }
        layout.with(problem, part, host, |layout| {
            for &index in &local {
                breaches[index] += problem.breaches_at(layout, checks[index], host);
            }
            for (check, breaches) in checks.iter().zip(&mut breaches) {
                if check.scope == Scope::Node && !check.is_local {
                    *breaches = problem.breaches_around(layout, check, host);
                }
            }
        });
        let cost: Option<f64> = checks.iter().zip(breaches).map(|(check, breaches)| check.cost_of(breaches)).sum();
        Some(cost? - rack.cost)
    }
}
