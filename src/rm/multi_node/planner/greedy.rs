//! Medea's two heuristics. Each places one part after another, and never moves a container.

use super::problem::{Check, Layout, Problem};
use crate::model::constraints::Tag;
use std::collections::BTreeMap;

/// First the part with the tag that the most constraints speak of.
pub fn popular_tags(problem: &Problem) -> Layout {
    let mut mentions: BTreeMap<&Tag, i64> = BTreeMap::new();
    for part in &problem.parts {
        for cardinality in part.subject.constraints.iter().flat_map(|constraint| constraint.rule.cardinalities()) {
            *mentions.entry(&cardinality.tag).or_default() += 1;
        }
    }
    let popularity = |part: usize| problem.parts[part].subject.tags.iter().filter_map(|tag| mentions.get(tag)).max();
    place_in_turn(problem, |_, part| -popularity(part).copied().unwrap_or(0))
}

/// First the part with the fewest nodes to go to, counted again after each.
pub fn fewest_candidates(problem: &Problem) -> Layout {
    let own_checks = |part: usize| -> Vec<&Check> {
        problem.checks.iter().filter(|check| check.part == part && check.cost.is_none()).collect()
    };
    let checks: Vec<Vec<&Check>> = (0..problem.parts.len()).map(own_checks).collect();
    place_in_turn(problem, |layout, part| {
        let is_candidate = |&&host: &&usize| {
            if !problem.calculator.fits(problem.parts[part].size, layout.free[host]) {
                return false;
            }
            if checks[part].is_empty() {
                return true;
            }
            layout.add(problem, part, host, 1);
            let passes = checks[part].iter().all(|check| problem.passes(layout, part, &check.test, host));
            layout.add(problem, part, host, -1);
            passes
        };
        problem.parts[part].hosts.iter().filter(is_candidate).count() as i64
    })
}

/// The part of lowest `rank` goes next, once those that it asks to be near have gone.
fn place_in_turn(problem: &Problem, rank: impl Fn(&mut Layout, usize) -> i64) -> Layout {
    let parts = &problem.parts;
    let providers = |part: usize| (0..part).filter(move |&other| parts[part].subject.needs(&parts[other].subject));
    let providers: Vec<Vec<usize>> = (0..parts.len()).map(|part| providers(part).collect()).collect();
    let mut layout = Layout::empty(problem);
    layout.is_placed.fill(true);
    let mut is_waiting = vec![true; parts.len()];
    loop {
        let is_due = |&part: &usize| is_waiting[part] && providers[part].iter().all(|&other| !is_waiting[other]);
        let Some(part) = (0..parts.len()).filter(is_due).min_by_key(|&part| rank(&mut layout, part)) else {
            return layout;
        };
        is_waiting[part] = false;
        let concerned: Vec<&Check> =
            problem.checks.iter().filter(|check| check.part == part || check.test.involves(part)).collect();
        if !(0..parts[part].count).all(|_| place_one(problem, &mut layout, part, &concerned)) {
            withdraw(problem, &mut layout, parts[part].unit);
            is_waiting.iter_mut().zip(parts).for_each(|(is_waiting, part)| *is_waiting &= layout.is_placed[part.unit]);
        }
    }
}

/// On the host where it breaks least, then where it fragments least, then by spread or pack.
fn place_one(problem: &Problem, layout: &mut Layout, part: usize, concerned: &[&Check]) -> bool {
    let size = problem.parts[part].size;
    let mut hosts = problem.parts[part].hosts.clone();
    hosts.retain(|&host| problem.calculator.fits(size, layout.free[host]));
    hosts.sort_by_cached_key(|&host| {
        let free = layout.free[host];
        let fragments =
            i8::from(problem.is_fragmented(host, free - size)) - i8::from(problem.is_fragmented(host, free));
        (fragments, problem.settings.node_order.rank(free.memory_mb()))
    });
    let mut best: Option<(f64, usize)> = None;
    for host in hosts {
        let Some(cost) = added_cost(problem, layout, (part, host), concerned) else { continue };
        best = best.filter(|&(least, _)| least <= cost).or(Some((cost, host)));
        if cost == 0.0 {
            break;
        }
    }
    best.inspect(|&(_, host)| layout.add(problem, part, host, 1)).is_some()
}

/// `None` if a hard constraint would be broken, its own or another's.
fn added_cost(problem: &Problem, layout: &mut Layout, (part, host): (usize, usize), checks: &[&Check]) -> Option<f64> {
    let rack = problem.hosts[host].spot.rack;
    let cost_in_rack = |layout: &Layout, checks: &mut dyn Iterator<Item = &&Check>| -> Option<f64> {
        let cost = |check: &&Check| match problem.breaches(layout, check, |spot| spot.rack == rack) {
            0 => Some(0.0),
            breaches => check.cost.map(|cost| cost * breaches as f64),
        };
        checks.map(cost).sum()
    };
    layout.add(problem, part, host, 1);
    let after = cost_in_rack(layout, &mut checks.iter());
    layout.add(problem, part, host, -1);
    Some(after? - cost_in_rack(layout, &mut checks.iter().filter(|check| check.cost.is_some()))?)
}

/// Takes a unit out, and then any that needed it.
fn withdraw(problem: &Problem, layout: &mut Layout, unit: usize) {
    layout.is_placed[unit] = false;
    for part in (0..problem.parts.len()).filter(|&part| problem.parts[part].unit == unit) {
        layout.on_hosts[part].clone().into_iter().for_each(|(host, count)| layout.add(problem, part, host, -count));
    }
    while let Some(check) =
        problem.checks.iter().find(|check| check.cost.is_none() && problem.breaches(layout, check, |_| true) > 0)
    {
        withdraw(problem, layout, problem.parts[check.part].unit);
    }
}
