//! The integer program on its own, and the bound that spares it.

use super::super::problem::ROUNDING;
use super::super::{ceiling, program};
use super::*;
use std::collections::BTreeSet;

fn is_unbeatable(problem: &Problem, hosts: &[&[usize]]) -> bool {
    let choices: Vec<BTreeSet<usize>> = problem.parts.iter().map(|part| part.hosts.iter().copied().collect()).collect();
    ceiling::is_reached(problem, &choices, &layout_of(problem, hosts))
}

fn solved_from_nothing(problem: &Problem) -> Layout {
    program::improve(problem, &Layout::empty(problem)).unwrap().0
}

#[test]
fn the_bound_counts_every_application_of_a_group() {
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[8], vec![replicas(0, 1, 1), replicas(1, 1, 1)], &running);
    problem.apps = vec![3, 1];
    assert!(is_unbeatable(&problem, &[&[0], &[0]]));
    assert!(!is_unbeatable(&problem, &[&[0], &[]]));
}

#[test]
fn the_bound_allows_for_the_replicas_that_a_soft_maximum_has_no_room_for() {
    let db = tagged(replicas(0, 5, 1), &["db"], &[on_node("db", 0, Some(1), Some(1.0))]);
    let mut running = TagCounts::default();
    running.add(&db.subject, spot(0), 2);
    // Only hosts 1 and 2 can take a replica within the maximum, so three of the five break it.
    let problem = in_one_rack(&[9, 9, 9], vec![db], &running);
    assert!(is_unbeatable(&problem, &[&[0, 0, 0, 1, 2]]));
    assert!(!is_unbeatable(&problem, &[&[0, 0, 0, 1, 1]]));
}

#[test]
fn the_bound_lets_each_container_mend_one_fragment() {
    let running = TagCounts::default();
    let problem = in_one_rack(&[2, 2, 2, 8], vec![replicas(0, 1, 2)], &running);
    assert!(is_unbeatable(&problem, &[&[1]]));
    assert!(!is_unbeatable(&problem, &[&[3]]));
}

#[test]
fn a_gain_of_up_to_half_the_rounding_is_not_searched_for() {
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[8], vec![replicas(0, 1, 1)], &running);
    for (gain, is_negligible) in [(ROUNDING / 2.0, true), (ROUNDING, false)] {
        problem.settings.planner.placed_weight = gain;
        assert_eq!(is_unbeatable(&problem, &[&[]]), is_negligible);
    }
}

#[test]
fn the_solver_finds_the_best_layout_without_the_heuristics() {
    for seed in (0..60).step_by(2) {
        with_random_problem(seed, |problem, running, _| {
            let found = worth(&problem, running, &hosts_of(&solved_from_nothing(&problem))).unwrap();
            assert!((found - best_of_all(&problem, running, &mut Vec::new())).abs() < 1e-6, "seed {seed}");
        });
    }
}

#[test]
fn a_solver_that_is_stopped_at_once_does_no_worse_than_its_start() {
    for seed in 0..100 {
        with_random_problem(seed, |mut problem, _, _| {
            problem.settings.planner.node_limit = 1;
            let start = greedy::popular_tags(&problem).unwrap();
            let (layout, _) = program::improve(&problem, &start).unwrap();
            assert!(problem.score(&layout).unwrap() > problem.score(&start).unwrap() - 1e-6, "seed {seed}");
        });
    }
}

#[test]
fn the_unit_of_memory_does_not_sway_the_choice_among_equal_layouts() {
    for seed in 0..20 {
        with_random_problem(seed, |mut problem, _, _| {
            let in_megabytes = hosts_of(&solved_from_nothing(&problem));
            let of_hosts = problem.hosts.iter_mut().flat_map(|host| [&mut host.free, &mut host.ample]);
            of_hosts.chain(problem.parts.iter_mut().map(|part| &mut part.size)).for_each(|it| it.0[0] /= 1024);
            assert_eq!(hosts_of(&solved_from_nothing(&problem)), in_megabytes, "seed {seed}");
        });
    }
}

#[test]
fn a_group_of_three_outweighs_two_single_applications() {
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[4], vec![replicas(0, 1, 2), replicas(1, 1, 2), replicas(2, 1, 4)], &running);
    problem.apps = vec![1, 1, 3];
    assert_eq!(solve(&problem).unwrap().0.is_placed, [false, false, true]);
}

#[test]
fn a_replica_without_vcores_leaves_them_all_to_the_others() {
    let with_vcores = |unit: usize, vcores: i64| Part { size: size([1, vcores]), ..replicas(unit, 1, 1) };
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[8], vec![with_vcores(0, 0), with_vcores(1, 60), with_vcores(2, 50)], &running);
    problem.apps = vec![1, 1, 2];
    assert_eq!(solved_from_nothing(&problem).is_placed, [true, false, true]);
}

#[test]
fn without_hosts_the_solver_does_not_run_and_there_is_no_gap() {
    let (layout, gap) = solve(&in_one_rack(&[], vec![replicas(0, 1, 1)], &TagCounts::default())).unwrap();
    assert_eq!((layout.is_placed, gap), (vec![false], None));
}

#[test]
fn past_400_pairs_a_part_chooses_only_among_the_emptiest_hosts() {
    // Only the first part may go to host 20, which is the fullest, and a fragment that the part would mend.
    let (running, free) = (TagCounts::default(), [&[90; 20][..], &[2]].concat());
    for (hosts_of_second, is_mended) in [(19, true), (20, false)] {
        let choices = [21, hosts_of_second].into_iter().chain([20; 18]);
        let parts = choices.map(|hosts| Part { hosts: (0..hosts).collect(), ..replicas(0, 1, 2) }).collect();
        let problem = in_one_rack(&free, parts, &running);
        let (layout, _) = program::improve(&problem, &layout_of(&problem, &[[0]; 20])).unwrap();
        assert_eq!(layout.free[20].memory_mb() == 0, is_mended);
    }
}

/// Groups whose worth is nearly in proportion to their size, which makes them hard to fit on hosts of 13 and 17 GB.
fn knapsack() -> (Vec<Part>, Vec<usize>) {
    let parts = [7, 5, 9, 4, 6, 11, 8].into_iter().enumerate().map(|(unit, size)| replicas(unit, 1, size));
    (parts.collect(), vec![8, 5, 11, 3, 7, 13, 9])
}

#[test]
fn a_start_that_is_far_above_a_shared_soft_maximum_is_still_taken_up() {
    let (mut parts, apps) = knapsack();
    let db =
        |count: i64, constraints: &[_]| tagged(Part { hosts: vec![2], ..replicas(0, count, 0) }, &["db"], constraints);
    parts.extend([db(3, &[]), db(1, &[on_node("db", 0, Some(1), Some(1.0))])]);
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[13, 17, 3], parts, &running);
    (problem.apps, problem.settings.planner.node_limit) = (apps, 1);
    let start = greedy::popular_tags(&problem).unwrap();
    let (layout, _) = program::improve(&problem, &start).unwrap();
    assert!(start.is_placed[0] && problem.score(&layout) >= problem.score(&start));
}

#[test]
fn the_gap_narrows_with_the_node_limit_whether_or_not_the_search_pauses_there() {
    let (parts, apps) = knapsack();
    let running = TagCounts::default();
    let mut problem = in_one_rack(&[13, 17], parts, &running);
    problem.apps = apps;
    let gaps = [1, 10, 11, 20, 1000].map(|node_limit| {
        problem.settings.planner.node_limit = node_limit;
        solve(&problem).unwrap().1.unwrap()
    });
    assert!(gaps[0] > gaps[1] && gaps[1] >= gaps[2] && gaps[2] > gaps[3] && gaps[4] < 1e-6, "{gaps:?}");
}
