//! How many hosts could take a part's first container, kept up to date as other parts come and go.

use super::problem::{Check, Layout, Problem};
use crate::model::constraints::Scope;
use crate::model::ids::RackId;
use std::collections::{BTreeMap, BTreeSet};

/// Where a layout has changed.
#[derive(Default)]
pub struct Moves {
    parts: BTreeSet<usize>,
    hosts: BTreeSet<usize>,
}

impl Moves {
    /// The containers that the part has in the layout have just come, or are about to go.
    pub fn note(&mut self, layout: &Layout, part: usize) {
        self.parts.insert(part);
        self.hosts.extend(layout.on_hosts[part].keys());
    }
}

pub struct Candidates<'a> {
    problem: &'a Problem<'a>,
    part: usize,
    /// The part's hard checks, by scope.
    node_checks: Vec<&'a Check>,
    rack_checks: Vec<&'a Check>,
    /// For each of the part's hosts, whether it has room and passes the node checks.
    is_suitable: Vec<bool>,
    racks: BTreeMap<RackId, Rack>,
}

struct Rack {
    any_host: usize,
    suitable_hosts: i64,
    passes: bool,
}

impl<'a> Candidates<'a> {
    pub fn new(problem: &'a Problem, layout: &mut Layout, part: usize) -> Candidates<'a> {
        let hard = problem.checks.iter().filter(|check| check.part == part && check.cost.is_none());
        let (node_checks, rack_checks) = hard.partition(|check| check.scope == Scope::Node);
        let hosts = &problem.parts[part].hosts;
        let rack =
            |&host: &usize| (problem.hosts[host].spot.rack, Rack { any_host: host, suitable_hosts: 0, passes: true });
        let (is_suitable, racks) = (vec![false; hosts.len()], hosts.iter().map(rack).collect());
        let mut candidates = Candidates { problem, part, node_checks, rack_checks, is_suitable, racks };
        (0..hosts.len()).for_each(|index| candidates.review_host(layout, index));
        candidates.review_racks(layout);
        candidates
    }

    pub fn count(&self) -> i64 {
        self.racks.values().filter(|rack| rack.passes).map(|rack| rack.suitable_hosts).sum()
    }

    pub fn follow(&mut self, layout: &mut Layout, moves: &Moves) {
        let is_affected = |check: &&Check| moves.parts.iter().any(|&part| check.test.involves(part));
        let hosts = &self.problem.parts[self.part].hosts;
        if self.node_checks.iter().any(|check| !check.is_local && is_affected(check)) {
            (0..hosts.len()).for_each(|index| self.review_host(layout, index));
        } else {
            let moved = moves.hosts.iter().filter_map(|host| hosts.binary_search(host).ok());
            moved.for_each(|index| self.review_host(layout, index));
        }
        if self.rack_checks.iter().any(is_affected) {
            self.review_racks(layout);
        }
    }

    fn review_host(&mut self, layout: &mut Layout, index: usize) {
        let (problem, part) = (self.problem, &self.problem.parts[self.part]);
        let host = part.hosts[index];
        let is_suitable = problem.calculator.fits(part.size, layout.free[host])
            && would_pass(problem, layout, &self.node_checks, host);
        let was_suitable = std::mem::replace(&mut self.is_suitable[index], is_suitable);
        let rack = self.racks.get_mut(&problem.hosts[host].spot.rack).expect("the rack of one of the part's hosts");
        rack.suitable_hosts += i64::from(is_suitable) - i64::from(was_suitable);
    }

    fn review_racks(&mut self, layout: &mut Layout) {
        for rack in self.racks.values_mut() {
            rack.passes = would_pass(self.problem, layout, &self.rack_checks, rack.any_host);
        }
    }
}

/// Whether some checks of one part would pass if it had a container on a host.
fn would_pass(problem: &Problem, layout: &mut Layout, checks: &[&Check], host: usize) -> bool {
    let Some(&&Check { part, .. }) = checks.first() else { return true };
    layout
        .with(problem, part, host, |layout| checks.iter().all(|check| problem.passes(layout, part, &check.test, host)))
}
