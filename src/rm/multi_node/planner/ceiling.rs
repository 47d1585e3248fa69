//! A score that no layout can beat, so that the solver need not search when the heuristics have reached it.

use super::problem::{Check, Layout, Problem, ROUNDING};
use crate::model::protocol::Location;
use std::collections::{BTreeMap, BTreeSet};

/// Whether no layout that keeps each part to its `hosts` is better than this one.
pub fn is_reached(problem: &Problem, hosts: &[BTreeSet<usize>], layout: &Layout) -> bool {
    let placed_weight = problem.settings.planner.placed_weight;
    let mut gains: Vec<f64> = problem.apps.iter().map(|&apps| placed_weight * apps as f64).collect();
    for check in &problem.checks {
        let breaches = fewest_breaches(problem, check, &hosts[check.part]);
        gains[problem.parts[check.part].unit] -= check.cost_of(breaches).unwrap_or(0.0);
    }
    // A unit that would lose more than it gains can be left out.
    let gain: f64 = gains.into_iter().map(|gain| gain.max(0.0)).sum();
    let ceiling = gain - problem.cost_of_a_fragment() * fewest_fragments(problem, hosts) as f64;
    problem.score(layout).is_some_and(|score| ceiling <= score + ROUNDING / 2.0)
}

/// The containers of a part for which the running ones leave no room under the part's own soft maximum.
fn fewest_breaches(problem: &Problem, check: &Check, hosts: &BTreeSet<usize>) -> i64 {
    if !check.is_own_ceiling() {
        return 0;
    }
    let limits = hosts.iter().map(|&host| problem.limit(check.part, &check.test, host));
    let room: BTreeMap<Location, i64> = limits.map(|limit| (limit.place, limit.bound.max(0))).collect();
    (problem.parts[check.part].count - room.values().sum::<i64>()).max(0)
}

/// A fragmented host stays so unless it is filled, which takes at least one container.
fn fewest_fragments(problem: &Problem, hosts: &[BTreeSet<usize>]) -> usize {
    let is_fragmented = |host: &usize| problem.is_fragmented(*host, problem.hosts[*host].free);
    let (mut within_reach, mut containers) = (BTreeSet::new(), 0);
    for (part, hosts) in problem.parts.iter().zip(hosts) {
        let fragmented: Vec<usize> = hosts.iter().copied().filter(is_fragmented).collect();
        containers += fragmented.len().min(part.count as usize);
        within_reach.extend(fragmented);
    }
    (0..problem.hosts.len()).filter(is_fragmented).count() - within_reach.len().min(containers)
}
