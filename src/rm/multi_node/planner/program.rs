//! The problem as an integer program, with a variable for the containers of each part on each host.

use super::ceiling;
use super::problem::{Check, Layout, Limit, Problem, Test};
use crate::interrupt;
use crate::model::protocol::Location;
use crate::model::resource::Resource;
use microlp::{
    ComparisonOp, OptimizationDirection, ResumeOptions, Solution, SolveOptions, TerminationReason, Variable,
};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The solver's time grows quickly with these. Past this, each part chooses among only some of its hosts.
const MAX_PAIRS: usize = 400;

/// The search pauses this often to look for Ctrl-C. It visits the same nodes as one that never pauses.
const NODES_BETWEEN_PAUSES: u64 = 10;

type Terms = Vec<(Variable, f64)>;

struct Pair {
    host: usize,
    containers: Variable,
    most: i64,
}

struct Program<'a> {
    problem: &'a Problem<'a>,
    start: &'a Layout,
    solver: microlp::Problem,
    /// Each whole variable's value in `start`. The solver drops a hint that leaves any of them open.
    hint: Terms,
    /// By unit.
    is_placed: Vec<Variable>,
    /// By part.
    pairs: Vec<Vec<Pair>>,
}

/// The best layout that the solver finds from `start`, and its gap. It stops by a count of nodes, never by the
/// clock, so that every machine gets the same answer.
pub fn improve(problem: &Problem, start: &Layout) -> Option<(Layout, Option<f64>)> {
    let hosts = choose_hosts(problem, start)?;
    if ceiling::is_reached(problem, &hosts, start) {
        return Some((start.clone(), Some(0.0)));
    }
    let mut program = Program::new(problem, start, hosts);
    program.place_units_whole();
    program.fill_hosts();
    problem.checks.iter().for_each(|check| program.enforce(check));

    let solution = search(&program.solver, program.hint, problem.settings.planner.node_limit)?;
    let whole = |variable: Variable| solution.var_value(variable).round() as i64;
    let mut layout = Layout::empty(problem);
    layout.is_placed = program.is_placed.iter().map(|&variable| whole(variable) == 1).collect();
    for (part, pairs) in program.pairs.iter().enumerate() {
        pairs.iter().for_each(|pair| layout.add(problem, part, pair.host, whole(pair.containers)));
    }
    Some((layout, solution.gap()))
}

/// Ends early after Ctrl-C, so the caller has to check for that.
fn search(solver: &microlp::Problem, hint: Terms, node_limit: u64) -> Option<Solution> {
    let mut options = SolveOptions::default();
    (options.node_limit, options.warm_start) = (Some(node_limit.min(NODES_BETWEEN_PAUSES)), Some(hint));
    let mut outcome = solver.solve_with(options).ok()?;
    let mut nodes_left = node_limit.saturating_sub(NODES_BETWEEN_PAUSES);
    while nodes_left > 0 && outcome.termination_reason() == TerminationReason::NodeLimit && !interrupt::is_requested() {
        let mut options = ResumeOptions::default();
        options.node_limit = Some(nodes_left.min(NODES_BETWEEN_PAUSES));
        outcome = outcome.resume_with(options).ok()?;
        nodes_left = nodes_left.saturating_sub(NODES_BETWEEN_PAUSES);
    }
    outcome.into_solution().ok()
}

/// For each part: the hosts that it has in `start`, and as many of the emptiest as there is room for.
fn choose_hosts(problem: &Problem, start: &Layout) -> Option<Vec<BTreeSet<usize>>> {
    let pairs: usize = problem.parts.iter().map(|part| part.hosts.len()).sum();
    let spare = MAX_PAIRS.checked_sub(start.on_hosts.iter().map(BTreeMap::len).sum()).filter(|_| pairs > 0)?;
    let more = if pairs <= MAX_PAIRS { pairs } else { spare / problem.parts.len() };
    let choose = |(index, used): (usize, &BTreeMap<usize, i64>)| {
        let mut others = problem.parts[index].hosts.clone();
        others.retain(|host| !used.contains_key(host));
        // A part that has a place needs somewhere to move to. One that has none may take what others were given.
        others.sort_by_key(|&host| Reverse(if used.is_empty() { problem.hosts[host].free } else { start.free[host] }));
        used.keys().copied().chain(others.into_iter().take(more)).collect()
    };
    Some(start.on_hosts.iter().enumerate().map(choose).collect())
}

impl<'a> Program<'a> {
    fn new(problem: &'a Problem, start: &'a Layout, hosts: Vec<BTreeSet<usize>>) -> Program<'a> {
        let solver = microlp::Problem::new(OptimizationDirection::Maximize);
        let mut program =
            Program { problem, start, solver, hint: Vec::new(), is_placed: Vec::new(), pairs: Vec::new() };
        for (&apps, &is_placed) in problem.apps.iter().zip(&start.is_placed) {
            let variable = program.switch(problem.settings.planner.placed_weight * apps as f64, is_placed);
            program.is_placed.push(variable);
        }
        for ((part, hosts), counts) in problem.parts.iter().zip(hosts).zip(&start.on_hosts) {
            let pair = |host: usize| {
                let fitting = |i: usize| problem.hosts[host].free.0[i].checked_div(part.size.0[i]);
                let most = (0..problem.calculator.dimensions()).filter_map(fitting).fold(part.count, i64::min);
                let containers = program.solver.add_integer_var(0.0, (0.0, most as f64));
                program.hint.push((containers, counts.get(&host).map_or(0.0, |&count| count as f64)));
                Pair { host, containers, most }
            };
            let pairs = hosts.into_iter().map(pair).collect();
            program.pairs.push(pairs);
        }
        program
    }

    fn switch(&mut self, reward: f64, is_on_at_start: bool) -> Variable {
        let variable = self.solver.add_binary_var(reward);
        self.hint.push((variable, is_on_at_start.into()));
        variable
    }

    fn require(&mut self, mut terms: Terms, more: &[(Variable, f64)], relation: ComparisonOp, bound: f64) {
        terms.extend(more);
        terms.retain(|&(_, factor)| factor != 0.0);
        if !terms.is_empty() {
            self.solver.add_constraint(terms, relation, bound);
        }
    }

    /// The containers of some parts inside or outside a place, and the most that they can come to.
    fn sum(&self, parts: &[usize], place: Location, is_outside: bool) -> (Terms, i64) {
        let (mut terms, mut most) = (Vec::new(), 0);
        for &part in parts {
            let counts = |pair: &&Pair| self.problem.hosts[pair.host].spot.locations().contains(&place) != is_outside;
            let pairs = self.pairs[part].iter().filter(counts);
            terms.extend(pairs.clone().map(|pair| (pair.containers, 1.0)));
            most += self.problem.parts[part].count.min(pairs.map(|pair| pair.most).sum());
        }
        (terms, most)
    }

    fn place_units_whole(&mut self) {
        for (index, part) in self.problem.parts.iter().enumerate() {
            let (all, _) = self.sum(&[index], Location::Any, false);
            self.require(all, &[(self.is_placed[part.unit], -part.count as f64)], ComparisonOp::Eq, 0.0);
        }
    }

    /// A host earns something if it is left with ample room, or with none.
    fn fill_hosts(&mut self) {
        let (problem, mut guests) = (self.problem, BTreeMap::<usize, Vec<_>>::new());
        for (part, pairs) in problem.parts.iter().zip(&self.pairs) {
            pairs.iter().for_each(|pair| guests.entry(pair.host).or_default().push((pair.containers, part.size)));
        }
        for (host, guests) in guests {
            let (free, ample, reward) =
                (problem.hosts[host].free, problem.hosts[host].ample, problem.cost_of_a_fragment());
            // The solver's choice among equal layouts follows the size of its numbers, so a resource is counted in
            // multiples of the smallest guest, whatever its own unit is.
            let unit = |i: usize| guests.iter().map(|(_, size)| size.0[i]).filter(|&size| size > 0).min().unwrap_or(1);
            let units = |amount: Resource, i: usize| amount.0[i] as f64 / unit(i) as f64;
            let load = |i: usize| -> Terms { guests.iter().map(|&(count, size)| (count, units(size, i))).collect() };
            let left = self.start.free[host];
            let is_left_ample = problem.calculator.fits(ample, left);
            let stays_ample = problem.calculator.fits(ample, free).then(|| self.switch(reward, is_left_ample));
            for i in 0..problem.calculator.dimensions() {
                let kept = stays_ample.map(|variable| (variable, units(ample, i)));
                self.require(load(i), kept.as_slice(), ComparisonOp::Le, units(free, i));
            }
            let is_full = self.switch(reward, left.memory_mb() == 0 && !is_left_ample);
            self.require(load(0), &[(is_full, -units(free, 0))], ComparisonOp::Ge, 0.0);
            self.require(stays_ample.iter().map(|&it| (it, 1.0)).collect(), &[(is_full, 1.0)], ComparisonOp::Le, 1.0);
        }
    }

    /// In each place, the test holds or the part's containers there are violations.
    fn enforce(&mut self, check: &Check) {
        let place_of = |pair: &Pair| (self.problem.hosts[pair.host].spot.within(check.scope), pair.host);
        let places: BTreeMap<Location, usize> = self.pairs[check.part].iter().map(place_of).collect();
        for (place, host) in places {
            let (own, most) = self.sum(&[check.part], place, false);
            let violations = check.cost.map(|cost| (self.solver.add_var(-cost, (0.0, most as f64)), -1.0));
            if let Test::AtMost(..) = check.test {
                let limit = self.problem.limit(check.part, &check.test, host);
                let (counted, most_counted) = self.sum(limit.parts, limit.place, false);
                // Two common cases need no further choice.
                if most_counted <= limit.bound {
                    continue;
                } else if counted == own {
                    self.require(own, violations.as_slice(), ComparisonOp::Le, limit.bound.max(0) as f64);
                    continue;
                }
            }
            // Above its own ceiling, a part pays only for the excess, and so the test holds but for that slack.
            let has_slack = check.is_own_ceiling()
                && self.problem.breaches_at(self.start, check, host) < self.start.count(&[check.part], place);
            let holds = self.switch(0.0, has_slack || self.problem.passes(self.start, check.part, &check.test, host));
            let excused: Terms = violations.into_iter().chain([(holds, -most as f64)]).collect();
            self.require(own, &excused, ComparisonOp::Le, 0.0);
            self.imply(holds, check.part, &check.test, host, violations.filter(|_| check.is_own_ceiling()));
        }
    }

    /// If `holds` is 1, the test passes, but for `slack`.
    fn imply(&mut self, holds: Variable, part: usize, test: &Test, host: usize, slack: Option<(Variable, f64)>) {
        match test {
            Test::And(tests) => tests.iter().for_each(|test| self.imply(holds, part, test, host, None)),
            Test::Or(tests) => {
                let choice = |test| (self.switch(0.0, self.problem.passes(self.start, part, test, host)), 1.0);
                let choices: Terms = tests.iter().map(choice).collect();
                tests.iter().zip(&choices).for_each(|(test, &(choice, _))| self.imply(choice, part, test, host, None));
                self.require(choices, &[(holds, -1.0)], ComparisonOp::Ge, 0.0);
            }
            _ => {
                let Limit { parts, place, is_outside, is_upper, bound } = self.problem.limit(part, test, host);
                let (mut terms, most) = self.sum(parts, place, is_outside);
                terms.extend(slack);
                if is_upper && most > bound {
                    self.require(terms, &[(holds, (most - bound) as f64)], ComparisonOp::Le, most as f64);
                } else if !is_upper && bound > 0 {
                    self.require(terms, &[(holds, -bound as f64)], ComparisonOp::Ge, 0.0);
                }
            }
        }
    }
}
