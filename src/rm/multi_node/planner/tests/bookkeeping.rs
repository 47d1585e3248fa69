//! Scores, prices and counts of candidates, against plain computations of each.

use super::super::candidates::{Candidates, Moves};
use super::super::prices::Prices;
use super::super::problem::{Check, ROUNDING};
use super::*;
use std::collections::BTreeMap;

#[test]
fn any_layout_scores_what_the_objective_says() {
    let mut allowed = 0;
    for seed in 0..200 {
        with_random_problem(seed, |problem, running, dice| {
            for _ in 0..8 {
                let is_placed: Vec<bool> = problem.apps.iter().map(|_| dice.random_bool(0.6)).collect();
                let scatter = |part: &Part| -> Vec<usize> {
                    let count = if is_placed[part.unit] { part.count } else { 0 };
                    (0..count).map(|_| *part.hosts.choose(dice).unwrap()).collect()
                };
                let hosts: Vec<Vec<usize>> = problem.parts.iter().map(scatter).collect();
                match (problem.score(&layout_of(&problem, &hosts)), worth(&problem, running, &hosts)) {
                    (Some(score), Some(worth)) if (score - worth).abs() < 1e-9 => allowed += 1,
                    scores => assert_eq!(scores, (None, None), "seed {seed}: {hosts:?}"),
                }
            }
        });
    }
    assert!((300..1300).contains(&allowed), "{allowed}");
}

/// What the breaches in a host's rack cost, if no hard constraint is broken anywhere.
fn cost_around(problem: &Problem, layout: &Layout, host: usize) -> Option<f64> {
    let in_rack = |&other: &usize| problem.hosts[other].spot.rack == problem.hosts[host].spot.rack;
    let cost = |check: &Check| {
        let hosts = (0..problem.hosts.len()).filter(|other| in_rack(other) || check.cost.is_none());
        let places: BTreeMap<_, _> = hosts.map(|host| (problem.hosts[host].spot.within(check.scope), host)).collect();
        check.cost_of(places.into_values().map(|host| problem.breaches_at(layout, check, host)).sum())
    };
    problem.checks.iter().map(cost).sum()
}

#[test]
fn a_price_is_what_one_more_container_adds_to_the_cost_of_its_rack() {
    for seed in 0..200 {
        with_random_problem(seed, |problem, _, dice| {
            let mut layout = Layout::empty(&problem);
            for part in [0, 2, 1, 0] {
                let mut prices = Prices::new(&problem, part);
                for _ in 0..2 {
                    let mut allowed = Vec::new();
                    for host in 0..problem.hosts.len() {
                        let Some(before) = cost_around(&problem, &layout, host) else { continue };
                        let after = layout.with(&problem, part, host, |layout| cost_around(&problem, layout, host));
                        match (prices.on(&mut layout, host), after) {
                            (Some(price), Some(after)) if (before + price - after).abs() < 1e-9 => allowed.push(host),
                            costs => assert_eq!(costs, (None, None), "seed {seed}: part {part} on host {host}"),
                        }
                    }
                    allowed.choose(dice).into_iter().for_each(|&host| prices.place(&mut layout, host));
                }
            }
        });
    }
}

#[test]
fn a_part_has_as_many_candidates_as_hosts_with_room_that_its_hard_constraints_allow() {
    for seed in 0..200 {
        with_random_problem(seed, |problem, _, dice| {
            let (mut layout, last) = (Layout::empty(&problem), 2);
            let mut candidates = Candidates::new(&problem, &mut layout, last);
            let hard: Vec<&Check> = problem.checks.iter().filter(|it| it.part == last && it.cost.is_none()).collect();
            for part in [0, 1, 0] {
                let mut moves = Moves::default();
                layout.add(&problem, part, dice.random_range(0..problem.hosts.len()), 1);
                moves.note(&layout, part);
                candidates.follow(&mut layout, &moves);
                let suits = |&host: &usize| {
                    layout.with(&problem, last, host, |layout| {
                        Resource::ZERO.within(&layout.free[host])
                            && hard.iter().all(|check| problem.passes(layout, last, &check.test, host))
                    })
                };
                assert_eq!(candidates.count(), (0..problem.hosts.len()).filter(suits).count() as i64, "seed {seed}");
            }
        });
    }
}

#[test]
fn a_trial_container_leaves_no_trace() {
    let running = TagCounts::default();
    let problem = in_one_rack(&[4], vec![replicas(0, 1, 1)], &running);
    let mut layout = Layout::empty(&problem);
    assert_eq!(layout.with(&problem, 0, 0, hosts_of), [[0]]);
    assert!(layout.on_hosts[0].is_empty() && layout.on_node(NodeId(0)).is_empty());
}

#[test]
fn the_second_layout_is_better_only_by_more_than_rounding() {
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[8], vec![replicas(0, 1, 1)], &running);
    for (gain, is_better) in [(0.0, false), (ROUNDING, false), (2.0 * ROUNDING, true)] {
        problem.settings.planner.placed_weight = gain;
        assert_eq!(problem.better(Layout::empty(&problem), layout_of(&problem, &[[0]])).is_placed, [is_better]);
    }
}

#[test]
fn parts_keep_their_order_except_to_follow_what_they_ask_to_be_near() {
    let near = |tag: &str| on_node(tag, 1, None, None);
    let parts = vec![
        tagged(replicas(0, 1, 1), &["web"], &[near("db")]),
        replicas(1, 1, 1),
        tagged(replicas(2, 1, 1), &["db"], &[near("db")]),
    ];
    let units: Vec<usize> = in_one_rack(&[8], parts, &TagCounts::default()).parts.iter().map(|it| it.unit).collect();
    assert_eq!(units, [1, 2, 0]);
}
