//! The planner against a search of every layout, with the objective of `docs/guide/placement.md` written out anew.

mod bookkeeping;
mod heuristics;
mod solver;

use super::problem::{Host, Layout, Part, Problem};
use super::{greedy, solve};
use crate::model::calculator::Calculator;
use crate::model::constraints::*;
use crate::model::ids::{AppId, NodeId, RackId};
use crate::model::protocol::RequestKey;
use crate::model::resource::Resource;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use std::sync::Arc;

const TAGS: [&str; 2] = ["a", "b"];
const AMPLE: [i64; 2] = [3, 1];

fn settings() -> PlacementSettings {
    let planner = PlannerSettings {
        method: PlannerMethod::IntegerProgram,
        interval: 1,
        am_wait: 0,
        solve_time: 0,
        retry_attempts: 1,
        node_limit: 1_000_000,
        placed_weight: 1.0,
        violation_weight: 0.5,
        fragmentation_weight: 0.25,
    };
    let (mode, node_order, fragmented_below) = (PlacementMode::Planner, NodeOrder::Spread, size(AMPLE));
    PlacementSettings { mode, node_order, soft_constraint_delay: 0, fragmented_below, planner }
}

fn size([gigabytes, vcores]: [i64; 2]) -> Resource {
    Resource::new(gigabytes * 1024, vcores)
}

fn rule(dice: &mut Pcg64Mcg, may_nest: bool) -> Rule {
    if may_nest && dice.random_bool(0.25) {
        let rules = vec![rule(dice, false), rule(dice, false)];
        return if dice.random() { Rule::And(rules) } else { Rule::Or(rules) };
    }
    let &(min, max) =
        [(0, Some(0)), (0, Some(1)), (0, Some(1)), (0, Some(2)), (1, None), (2, Some(3))].choose(dice).unwrap();
    Rule::Count(Cardinality {
        tag: (*TAGS.choose(dice).unwrap()).into(),
        scope: if dice.random() { Scope::Node } else { Scope::Rack },
        namespace: [Namespace::All, Namespace::All, Namespace::Own, Namespace::Others].choose(dice).unwrap().clone(),
        counts_as_hadoop: dice.random_bool(0.2),
        min,
        max,
    })
}

fn subject(dice: &mut Pcg64Mcg, app: usize) -> Arc<Subject> {
    let constraint = |dice: &mut Pcg64Mcg| {
        let weight = *[None, None, Some(1.0), Some(3.0)].choose(dice).unwrap();
        Arc::new(Constraint { rule: rule(dice, true), weight, subject: None })
    };
    Arc::new(Subject {
        owner: Arc::new(Owner { app: AppId(app as u32), ..Owner::default() }),
        tags: vec![(*TAGS.choose(dice).unwrap()).into()],
        constraints: (0..dice.random_range(0..=2)).map(|_| constraint(dice)).collect(),
    })
}

/// Running containers first, then the planned ones in the order of their hand-over.
type Containers<'a> = [(&'a Subject, Spot)];

/// A minimum looks at `before`, and a maximum at `all`, which has the container itself.
fn holds(rule: &Rule, (own, spot): (&Subject, Spot), before: &Containers, all: &Containers) -> bool {
    let it = match rule {
        Rule::And(rules) => return rules.iter().all(|rule| holds(rule, (own, spot), before, all)),
        Rule::Or(rules) => return rules.iter().any(|rule| holds(rule, (own, spot), before, all)),
        Rule::Count(cardinality) => cardinality,
    };
    let count = |among: &Containers, is_here: bool| {
        let counted = among.iter().filter(|(other, _)| other.counts_for(own, it));
        counted.filter(|(_, at)| (at.within(it.scope) == spot.within(it.scope)) == is_here).count() as u32
    };
    let siblings: Vec<_> = all.iter().copied().filter(|(other, _)| std::ptr::eq(*other, own)).collect();
    let is_own = own.counts_for(own, it);
    let is_exempt = is_own && !it.counts_as_hadoop && count(before, false) + count(&siblings, false) == 0;
    (count(before, true) >= it.min || is_exempt)
        && it.max.is_none_or(|max| count(all, true) - u32::from(is_own && it.counts_as_hadoop) <= max)
}

/// `hosts` has one for each container of each part, or none if the part's unit is left out.
fn worth(problem: &Problem, running: &Containers, hosts: &[Vec<usize>]) -> Option<f64> {
    let (mut all, mut free) = (running.to_vec(), problem.hosts.iter().map(|host| host.free).collect::<Vec<_>>());
    let (mut starts, mut at_stake) = (Vec::new(), vec![0.0; problem.apps.len()]);
    for (part, hosts) in problem.parts.iter().zip(hosts) {
        let mut siblings = problem.parts.iter().enumerate().filter(|(_, other)| other.unit == part.unit);
        starts.push((all.len(), siblings.next()?.0));
        all.extend(hosts.iter().map(|&host| (&*part.subject, problem.hosts[host].spot)));
        hosts.iter().for_each(|&host| free[host] -= part.size);
        at_stake[part.unit] +=
            part.count as f64 * part.subject.constraints.iter().filter_map(|it| it.weight).sum::<f64>();
    }
    free.iter().all(|free| Resource::ZERO.within(free)).then_some(())?;
    let (mut placed, mut broken) = (0.0, 0.0);
    for (index, &(start, first_of_unit)) in starts.iter().enumerate() {
        (hosts[index].is_empty() == hosts[first_of_unit].is_empty()).then_some(())?;
        placed += f64::from(index == first_of_unit && !hosts[index].is_empty());
        for place in start..start + hosts[index].len() {
            for Constraint { rule, weight, .. } in all[place].0.constraints.iter().map(Arc::as_ref) {
                let own = all[place].0;
                let is_own_ceiling = matches!(rule, Rule::Count(it) if it.min == 0 && own.counts_for(own, it));
                let seen = if is_own_ceiling && weight.is_some() { &all[..=place] } else { &all };
                if !holds(rule, all[place], &all[..start], seen) {
                    broken += (*weight)?;
                }
            }
        }
    }
    let fragments = free.iter().filter(|free| free.memory_mb() > 0 && !size(AMPLE).within(free)).count();
    Some(
        placed - 0.5 * broken / at_stake.into_iter().fold(1e-9, f64::max) - 0.25 * fragments as f64 / free.len() as f64,
    )
}

fn best_of_all(problem: &Problem, running: &Containers, chosen: &mut Vec<Vec<usize>>) -> f64 {
    let Some(part) = problem.parts.get(chosen.len()) else {
        return worth(problem, running, chosen).unwrap_or(f64::MIN);
    };
    let (count, hosts) = (part.count as u32, problem.hosts.len());
    let choice = |code: usize| -> Vec<usize> { (0..count).map(|digit| code / hosts.pow(digit) % hosts).collect() };
    let choices = (0..hosts.pow(count)).map(choice).filter(|hosts| hosts.is_sorted()).chain([Vec::new()]);
    let explore = |hosts| {
        chosen.push(hosts);
        (best_of_all(problem, running, chosen), chosen.pop()).0
    };
    choices.map(explore).fold(f64::MIN, f64::max)
}

/// Three parts of two or three applications, on three or four hosts in two racks.
fn with_random_problem(seed: u64, test: impl FnOnce(Problem, &Containers, &mut Pcg64Mcg)) {
    let dice = &mut Pcg64Mcg::seed_from_u64(seed);
    let host = |node: u32| {
        let free = size([dice.random_range(2..=6), dice.random_range(2..=5)]);
        Host { spot: Spot { node: NodeId(node), rack: RackId(node % 2) }, free, ample: size(AMPLE) }
    };
    let hosts: Vec<Host> = (0..3 + seed as u32 % 2).map(host).collect();
    let (neighbour, mut counts) = (subject(dice, 9), TagCounts::default());
    let running: Vec<_> = (0..seed % 3).map(|_| (&*neighbour, hosts.choose(dice).unwrap().spot)).collect();
    running.iter().for_each(|&(subject, spot)| counts.add(subject, spot, 1));
    let units = dice.random_range(2..=3);
    let part = |index: usize| Part {
        unit: index % units,
        key: RequestKey::default(),
        subject: subject(dice, index % units),
        size: size([dice.random_range(1..=3), dice.random_range(1..=2)]),
        count: dice.random_range(1..=if index == 0 { 3 } else { 2 }),
        hosts: (0..hosts.len()).collect(),
    };
    let (parts, calculator) = ((0..3).map(part).collect(), Calculator::new(2, Resource::ZERO));
    test(Problem::new(hosts, parts, vec![1; units], &counts, calculator, settings()), &running, dice);
}

/// The host of each container, by part.
fn hosts_of(layout: &Layout) -> Vec<Vec<usize>> {
    let listed = |counts: &std::collections::BTreeMap<usize, i64>| {
        counts.iter().flat_map(|(&host, &count)| vec![host; count as usize]).collect()
    };
    layout.on_hosts.iter().map(listed).collect()
}

/// The reverse of [`hosts_of`].
fn layout_of(problem: &Problem, hosts: &[impl AsRef<[usize]>]) -> Layout {
    let mut layout = Layout::empty(problem);
    for (part, hosts) in hosts.iter().enumerate() {
        for &host in hosts.as_ref() {
            layout.add(problem, part, host, 1);
            layout.is_placed[problem.parts[part].unit] = true;
        }
    }
    layout
}

fn on_node(tag: &str, min: u32, max: Option<u32>, weight: Option<f64>) -> Arc<Constraint> {
    let (scope, namespace) = (Scope::Node, Namespace::All);
    let rule = Rule::Count(Cardinality { tag: tag.into(), scope, namespace, counts_as_hadoop: false, min, max });
    Arc::new(Constraint { rule, weight, subject: None })
}

fn tagged(part: Part, tags: &[&str], constraints: &[Arc<Constraint>]) -> Part {
    let (tags, constraints) = (tags.iter().map(|&tag| tag.into()).collect(), constraints.to_vec());
    Part { subject: Arc::new(Subject { owner: Arc::default(), tags, constraints }), ..part }
}

fn replicas(unit: usize, count: i64, gigabytes: i64) -> Part {
    let (key, subject) = Default::default();
    Part { unit, key, subject, size: size([gigabytes, 1]), count, hosts: Vec::new() }
}

fn spot(host: usize) -> Spot {
    Spot { node: NodeId(host as u32), rack: RackId(0) }
}

/// A rack of hosts with so many GB free and vcores to spare. A part that lists no hosts may go to any.
fn in_one_rack<'a>(free: &[i64], mut parts: Vec<Part>, running: &'a TagCounts) -> Problem<'a> {
    let host = |(host, &free): (usize, &i64)| Host { spot: spot(host), free: size([free, 99]), ample: size(AMPLE) };
    parts.iter_mut().filter(|part| part.hosts.is_empty()).for_each(|part| part.hosts.extend(0..free.len()));
    let apps = vec![1; parts.iter().map(|part| part.unit + 1).max().unwrap()];
    let hosts = free.iter().enumerate().map(host).collect();
    Problem::new(hosts, parts, apps, running, Calculator::new(2, Resource::ZERO), settings())
}

#[test]
fn the_integer_program_matches_exhaustive_search() {
    let (mut beats_greedy, mut leaves_one_out) = (0, 0);
    for seed in 0..300 {
        with_random_problem(seed, |mut problem, running, _| {
            let worth_of = |layout: &Layout| {
                let hosts = hosts_of(layout);
                worth(&problem, running, &hosts).unwrap_or_else(|| panic!("seed {seed}: {hosts:?} is not allowed"))
            };
            let (best, (layout, _)) = (best_of_all(&problem, running, &mut Vec::new()), solve(&problem).unwrap());
            assert!((worth_of(&layout) - best).abs() < 1e-6, "seed {seed}: {} against {best}", worth_of(&layout));
            let greedy = worth_of(&greedy::popular_tags(&problem).unwrap())
                .max(worth_of(&greedy::fewest_candidates(&problem).unwrap()));
            beats_greedy += u32::from(best > greedy + 1e-6);
            leaves_one_out += u32::from(layout.is_placed.contains(&false));

            // A solver that is stopped at once still has the heuristics' layout, and can say how far that may be out.
            problem.settings.planner.node_limit = 1;
            assert!(solve(&problem).unwrap().1.is_some(), "seed {seed}");
        });
    }
    println!("better than both heuristics in {beats_greedy}; an application is left out in {leaves_one_out}");
    assert!(beats_greedy >= 20 && (20..280).contains(&leaves_one_out));
}

#[test]
fn the_request_with_fewest_candidates_goes_first() {
    let host = |node: u32, gigabytes: i64| {
        let spot = Spot { node: NodeId(node), rack: RackId(0) };
        Host { spot, free: size([gigabytes, 4]), ample: size([1, 1]) }
    };
    let part = |unit: usize, gigabytes: i64, hosts: Vec<usize>| {
        let subject = Arc::new(Subject { owner: Arc::default(), tags: Vec::new(), constraints: Vec::new() });
        Part { unit, key: RequestKey::default(), subject, size: size([gigabytes, 1]), count: 1, hosts }
    };
    // In order of arrival, the small one would be spread to the only node that holds the large one.
    let parts = vec![part(0, 2, vec![0, 1]), part(1, 4, vec![0])];
    let (counts, calculator) = (TagCounts::default(), Calculator::new(2, Resource::ZERO));
    let problem = Problem::new(vec![host(0, 4), host(1, 2)], parts, vec![1; 2], &counts, calculator, settings());
    assert_eq!(greedy::fewest_candidates(&problem).unwrap().is_placed, [true, true]);
    assert_eq!(greedy::popular_tags(&problem).unwrap().is_placed, [true, false]);

    let cancellation = crate::Cancellation::new();
    let cancelled = cancellation.heeded_by(|| {
        cancellation.cancel();
        greedy::popular_tags(&problem)
    });
    assert!(matches!(cancelled, Err(crate::Error::Interrupted(_))));
}
