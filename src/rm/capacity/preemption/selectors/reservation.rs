//! YARN-4390: take from a reserved node just what its reservation needs.

use crate::model::calculator::Calculator;
use crate::model::resource::Resource;
use crate::rm::capacity::preemption::ideal::Assignment;
use crate::rm::capacity::preemption::input::OccupiedNode;
use crate::rm::capacity::preemption::picks::Picks;
use crate::rm::policy::{Holding, Victim};
use std::cmp::Reverse;

/// Each leaf's target is the most that it may lose. Hadoop: `ReservedContainerCandidatesSelector#selectCandidates`.
pub fn select(calculator: Calculator, nodes: &[OccupiedNode], partitions: &[Assignment], picks: &mut Picks) {
    let targets = |partition: &Assignment| partition.queues.iter().map(|queue| queue.target).collect();
    let mut allowances: Vec<Vec<Resource>> = partitions.iter().map(targets).collect();

    let mut feasible: Vec<(f32, &OccupiedNode)> = Vec::new();
    for node in nodes {
        let Some(reservation) = node.reservation else { continue };
        let may_go = |holding: &Holding| {
            calculator.fits(holding.size, allowances[node.partition][holding.queue].each_min(picks.budget))
        };
        if let (victims, true) = clear(calculator, node, reservation.size, may_go) {
            let cost = victims.iter().filter(|victim| !picks.has(victim)).map(|victim| victim.size).sum();
            feasible.push((calculator.ratio(cost, reservation.size), node));
        }
    }
    feasible.sort_by(|a, b| a.0.total_cmp(&b.0));

    for (node, reservation) in feasible.into_iter().filter_map(|(_, node)| Some((node, node.reservation?))) {
        let spend = |holding: &Holding| {
            let allowance = &mut allowances[node.partition][holding.queue];
            let may_go = calculator.fits(holding.size, allowance.each_min(picks.budget));
            if may_go {
                *allowance -= holding.size;
                picks.budget -= holding.size;
            }
            may_go
        };
        let (mut victims, is_enough) = clear(calculator, node, reservation.size, spend);
        victims.retain(|victim| !picks.has(victim));
        for victim in victims {
            if is_enough {
                picks.add(victim, Victim::new(victim.id, "queue over its share: in the way of a reservation"), None);
            } else {
                // The budget stays spent.
                allowances[node.partition][victim.queue] += victim.size;
            }
        }
    }
}

/// The tasks that `may_go`, newest application first, until `size` would fit; and whether that did it.
/// Hadoop: `ReservedContainerCandidatesSelector#getPreemptionCandidatesOnNode`.
fn clear(
    calculator: Calculator,
    node: &OccupiedNode,
    size: Resource,
    mut may_go: impl FnMut(&Holding) -> bool,
) -> (Vec<Holding>, bool) {
    let (killable, mut others): (Vec<Holding>, Vec<Holding>) =
        node.containers.iter().partition(|holding| holding.detail.is_killable);
    let mut room = node.free + killable.iter().map(|holding| holding.size).sum();
    let mut victims = Vec::new();
    if calculator.fits(size, room) {
        return (victims, false);
    }
    others.sort_by_key(|holding| Reverse((holding.app, holding.detail.sequence)));
    for holding in others.into_iter().filter(|holding| !holding.is_am && may_go(holding)) {
        room += holding.size;
        victims.push(holding);
        if calculator.fits(size, room) {
            return (victims, true);
        }
    }
    (victims, false)
}
