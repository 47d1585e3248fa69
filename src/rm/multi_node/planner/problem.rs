//! What is to be planned, and what a layout of it is worth.
//!
//! A maximum has to hold in the finished layout. A minimum has to be met by the parts that are placed earlier, since
//! the scheduler checks each container as it comes.

use super::Step;
use crate::model::calculator::Calculator;
use crate::model::constraints::{Cardinality, PlacementSettings, Rule, Scope, Spot, Subject, TagCounts};
use crate::model::ids::NodeId;
use crate::model::protocol::{Location, RequestKey};
use crate::model::resource::Resource;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Scores that differ by less are equal.
pub const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy)]
pub struct Host {
    pub spot: Spot,
    pub free: Resource,
    /// With less left it is fragmented, unless it is full.
    pub ample: Resource,
}

/// The containers of one request.
pub struct Part {
    pub unit: usize,
    pub key: RequestKey,
    pub subject: Arc<Subject>,
    pub size: Resource,
    pub count: i64,
    /// The hosts on which one container fits and locality allows it, in order.
    pub hosts: Vec<usize>,
}

/// The running containers that a cardinality counts, and the parts that add to them.
pub struct CountedTag {
    cardinality: Cardinality,
    /// In order.
    pub parts: Vec<usize>,
}

pub enum Test {
    AtMost(CountedTag, i64),
    AtLeast(CountedTag, i64),
    NoneElsewhere(CountedTag),
    And(Vec<Test>),
    Or(Vec<Test>),
}

/// One constraint of one part. It binds wherever the part has a container.
pub struct Check {
    pub part: usize,
    pub test: Test,
    /// The test gives the same answer throughout one of these.
    pub scope: Scope,
    /// The answer on a node depends on that node's containers alone.
    pub is_local: bool,
    /// What each container that breaks it takes off the score; `None` if none may.
    pub cost: Option<f64>,
}

/// A bound on the planned containers of some parts, inside or outside a place.
pub struct Limit<'a> {
    pub parts: &'a [usize],
    pub place: Location,
    pub is_outside: bool,
    pub is_upper: bool,
    pub bound: i64,
}

pub struct Problem<'a> {
    pub hosts: Vec<Host>,
    /// In the order in which they are handed over.
    pub parts: Vec<Part>,
    /// For each unit, how many applications it has.
    pub apps: Vec<usize>,
    /// In order of part.
    pub checks: Vec<Check>,
    pub calculator: Calculator,
    pub settings: PlacementSettings,
    running: &'a TagCounts,
}

#[derive(Clone)]
pub struct Layout {
    pub is_placed: Vec<bool>,
    /// For each part, its containers by host.
    pub on_hosts: Vec<BTreeMap<usize, i64>>,
    /// For each host.
    pub free: Vec<Resource>,
    /// A node has few of the parts, so it lists them with their counts. A rack or the cluster has a count for each.
    on_nodes: FxHashMap<NodeId, Vec<(usize, i64)>>,
    in_regions: FxHashMap<Location, Vec<i64>>,
}

impl Layout {
    pub fn empty(problem: &Problem) -> Layout {
        Layout {
            is_placed: vec![false; problem.apps.len()],
            on_hosts: vec![BTreeMap::new(); problem.parts.len()],
            free: problem.hosts.iter().map(|host| host.free).collect(),
            on_nodes: FxHashMap::default(),
            in_regions: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, problem: &Problem, part: usize, host: usize, change: i64) {
        let Spot { node, rack } = problem.hosts[host].spot;
        let count = self.on_hosts[part].remove(&host).unwrap_or(0) + change;
        let on_node = self.on_nodes.entry(node).or_default();
        on_node.retain(|&(other, _)| other != part);
        if count > 0 {
            self.on_hosts[part].insert(host, count);
            on_node.push((part, count));
        }
        self.free[host] -= problem.parts[part].size * change;
        for region in [Location::Rack(rack), Location::Any] {
            self.in_regions.entry(region).or_insert_with(|| vec![0; problem.parts.len()])[part] += change;
        }
    }

    /// Looks at the layout as it would be with one more container.
    pub fn with<T>(&mut self, problem: &Problem, part: usize, host: usize, look: impl FnOnce(&Layout) -> T) -> T {
        self.add(problem, part, host, 1);
        let seen = look(self);
        self.add(problem, part, host, -1);
        seen
    }

    /// The parts that have containers on a node, each with how many.
    pub fn on_node(&self, node: NodeId) -> &[(usize, i64)] {
        self.on_nodes.get(&node).map_or(&[], Vec::as_slice)
    }

    /// `parts` must be in order.
    pub fn count(&self, parts: &[usize], place: Location) -> i64 {
        if let Location::Node(node) = place {
            let counted = self.on_node(node).iter().filter(|(part, _)| parts.binary_search(part).is_ok());
            return counted.map(|(_, count)| count).sum();
        }
        self.in_regions.get(&place).map_or(0, |counts| parts.iter().map(|&part| counts[part]).sum())
    }

    /// By how many containers the limit is missed.
    fn shortfall(&self, limit: &Limit) -> i64 {
        let inside = self.count(limit.parts, limit.place);
        let count = if limit.is_outside { self.count(limit.parts, Location::Any) - inside } else { inside };
        0.max(if limit.is_upper { count - limit.bound } else { limit.bound - count })
    }
}

impl Check {
    /// Only the containers above such a maximum break it, not all that are there.
    pub fn is_own_ceiling(&self) -> bool {
        self.cost.is_some() && matches!(self.test, Test::AtMost(..)) && self.test.involves(self.part)
    }

    /// What so many breaches take off the score. `None` if they are not allowed.
    pub fn cost_of(&self, breaches: i64) -> Option<f64> {
        if breaches == 0 { Some(0.0) } else { self.cost.map(|cost| cost * breaches as f64) }
    }
}

impl Test {
    pub fn involves(&self, part: usize) -> bool {
        match self {
            Test::AtMost(tally, _) | Test::AtLeast(tally, _) | Test::NoneElsewhere(tally) => {
                tally.parts.binary_search(&part).is_ok()
            }
            Test::And(tests) | Test::Or(tests) => tests.iter().any(|test| test.involves(part)),
        }
    }

    /// Whether the test counts containers outside the node or the rack that it is asked about.
    pub fn looks_elsewhere(&self) -> bool {
        match self {
            Test::AtMost(..) | Test::AtLeast(..) => false,
            Test::NoneElsewhere(_) => true,
            Test::And(tests) | Test::Or(tests) => tests.iter().any(Test::looks_elsewhere),
        }
    }

    fn of(rule: &Rule, own: usize, parts: &[Part]) -> Test {
        let cardinality = match rule {
            Rule::Count(cardinality) => cardinality,
            Rule::And(rules) => return Test::And(rules.iter().map(|rule| Test::of(rule, own, parts)).collect()),
            Rule::Or(rules) => return Test::Or(rules.iter().map(|rule| Test::of(rule, own, parts)).collect()),
        };
        let counts = |&part: &usize| parts[part].subject.counts_for(&parts[own].subject, cardinality);
        let tally =
            |end: usize| CountedTag { cardinality: cardinality.clone(), parts: (0..end).filter(counts).collect() };
        let (is_own, is_hadoops) = (counts(&own), cardinality.counts_as_hadoop);
        let most = |max: u32| Test::AtMost(tally(parts.len()), i64::from(max) + i64::from(is_own && is_hadoops));
        let least = |min: u32| match Test::AtLeast(tally(own), min.into()) {
            enough if is_own && !is_hadoops => Test::Or(vec![enough, Test::NoneElsewhere(tally(own + 1))]),
            enough => enough,
        };
        match (cardinality.min, cardinality.max) {
            (0, Some(max)) => most(max),
            (min, None) => least(min),
            (min, Some(max)) => Test::And(vec![least(min), most(max)]),
        }
    }
}

/// What others ask to be near comes before them. In a ring, one that can start on its own goes first.
fn providers_first(mut parts: Vec<Part>) -> Vec<Part> {
    let providers = |(own, part): (usize, &Part)| -> Vec<usize> {
        (0..parts.len()).filter(|&other| other != own && part.subject.needs(&parts[other].subject)).collect()
    };
    let providers: Vec<Vec<usize>> = parts.iter().enumerate().map(providers).collect();
    let mut places: Vec<Option<usize>> = vec![None; parts.len()];
    for place in 0..parts.len() {
        let is_free = |part: usize| providers[part].iter().all(|&provider| places[provider].is_some());
        let urgency =
            |&part: &usize| (!is_free(part), !is_free(part) && !parts[part].subject.needs(&parts[part].subject));
        let next = (0..parts.len()).filter(|&part| places[part].is_none()).min_by_key(urgency);
        places[next.expect("a part is left")] = Some(place);
    }
    places.into_iter().zip(parts.drain(..)).sorted_by_key(|&(place, _)| place).map(|(_, part)| part).collect()
}

impl<'a> Problem<'a> {
    pub fn new(
        hosts: Vec<Host>,
        parts: Vec<Part>,
        apps: Vec<usize>,
        running: &'a TagCounts,
        calculator: Calculator,
        settings: PlacementSettings,
    ) -> Problem<'a> {
        let parts = providers_first(parts);
        let mut at_stake = vec![0.0; apps.len()];
        for Part { unit, subject, count, .. } in &parts {
            at_stake[*unit] += subject.constraints.iter().filter_map(|soft| soft.weight).sum::<f64>() * *count as f64;
        }
        // So no unit can lose more than the whole weight of violations, and placing it is always worth that.
        let scale = settings.planner.violation_weight / at_stake.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        let mut checks = Vec::new();
        let constraints_of = |part: usize| parts[part].subject.constraints.iter().map(move |it| (part, it));
        for (part, constraint) in (0..parts.len()).flat_map(constraints_of) {
            let scopes: Vec<Scope> = constraint.rule.cardinalities().iter().map(|it| it.scope).collect();
            let scope = scopes.iter().copied().min().unwrap_or(Scope::Rack);
            let (test, cost) = (Test::of(&constraint.rule, part, &parts), constraint.weight.map(|it| it * scale));
            let is_local = scopes.iter().max() == Some(&Scope::Node) && !test.looks_elsewhere();
            let mut check = Check { part, test, scope, is_local, cost };
            // Later parts answer for their own containers above a ceiling that they share.
            if let (true, Test::AtMost(tally, _)) = (check.is_own_ceiling(), &mut check.test) {
                tally.parts.retain(|&other| other <= part);
            }
            checks.push(check);
        }
        Problem { hosts, parts, apps, checks, calculator, settings, running }
    }

    /// What a test that is no `And` or `Or` asks at a host, net of the running containers.
    pub fn limit<'b>(&self, part: usize, test: &'b Test, host: usize) -> Limit<'b> {
        let (tally, bound, is_upper, is_outside) = match test {
            Test::AtMost(tally, most) => (tally, *most, true, false),
            Test::AtLeast(tally, least) => (tally, *least, false, false),
            Test::NoneElsewhere(tally) => (tally, 0, true, true),
            Test::And(_) | Test::Or(_) => unreachable!("the caller takes these apart"),
        };
        let count = |at| self.running.count(&tally.cardinality, &self.parts[part].subject.owner, at);
        let place = self.hosts[host].spot.within(tally.cardinality.scope);
        let running = if is_outside { count(Location::Any) - count(place) } else { count(place) };
        Limit { parts: &tally.parts, place, is_outside, is_upper, bound: bound - running }
    }

    pub fn passes(&self, layout: &Layout, part: usize, test: &Test, host: usize) -> bool {
        match test {
            Test::And(tests) => tests.iter().all(|test| self.passes(layout, part, test, host)),
            Test::Or(tests) => tests.iter().any(|test| self.passes(layout, part, test, host)),
            _ => layout.shortfall(&self.limit(part, test, host)) == 0,
        }
    }

    /// How many containers break a check on a host or, if that is the check's scope, in the host's rack.
    pub fn breaches_at(&self, layout: &Layout, check: &Check, host: usize) -> i64 {
        match layout.count(&[check.part], self.hosts[host].spot.within(check.scope)) {
            0 => 0,
            all if check.is_own_ceiling() => all.min(layout.shortfall(&self.limit(check.part, &check.test, host))),
            all => all * i64::from(!self.passes(layout, check.part, &check.test, host)),
        }
    }

    /// How many containers break a check in a host's rack, or anywhere if it is hard and looks elsewhere.
    pub fn breaches_around(&self, layout: &Layout, check: &Check, host: usize) -> i64 {
        // A container that was let in as the first of its kind loses that excuse when another goes to another rack.
        if check.cost.is_none() && check.test.looks_elsewhere() {
            return self.breaches(layout, check);
        }
        if check.scope == Scope::Rack {
            return self.breaches_at(layout, check, host);
        }
        let is_near = |&&other: &&usize| self.hosts[other].spot.rack == self.hosts[host].spot.rack;
        layout.on_hosts[check.part].keys().filter(is_near).map(|&other| self.breaches_at(layout, check, other)).sum()
    }

    /// How many containers break a check.
    pub fn breaches(&self, layout: &Layout, check: &Check) -> i64 {
        let hosts = layout.on_hosts[check.part].keys();
        let places: BTreeMap<Location, usize> =
            hosts.map(|&host| (self.hosts[host].spot.within(check.scope), host)).collect();
        places.into_values().map(|host| self.breaches_at(layout, check, host)).sum()
    }

    pub fn is_fragmented(&self, host: usize, free: Resource) -> bool {
        free.memory_mb() > 0 && !self.calculator.fits(self.hosts[host].ample, free)
    }

    pub fn cost_of_a_fragment(&self) -> f64 {
        self.settings.planner.fragmentation_weight / self.hosts.len().max(1) as f64
    }

    /// `None` for a layout that is not allowed.
    pub fn score(&self, layout: &Layout) -> Option<f64> {
        let is_whole = |(index, part): (usize, &Part)| {
            layout.count(&[index], Location::Any) == part.count * i64::from(layout.is_placed[part.unit])
        };
        let fits = layout.free.iter().all(|&free| self.calculator.fits(Resource::ZERO, free));
        (fits && self.parts.iter().enumerate().all(is_whole)).then_some(())?;
        let cost = |check: &Check| check.cost_of(self.breaches(layout, check));
        let violations: f64 = self.checks.iter().map(cost).sum::<Option<f64>>()?;
        let placed: usize = self.apps.iter().zip(&layout.is_placed).map(|(apps, &is)| apps * usize::from(is)).sum();
        let fragmented = layout.free.iter().enumerate().filter(|&(host, &free)| self.is_fragmented(host, free)).count();
        let gain = self.settings.planner.placed_weight * placed as f64;
        Some(gain - violations - self.cost_of_a_fragment() * fragmented as f64)
    }

    /// The first on a tie.
    pub fn better(&self, first: Layout, second: Layout) -> Layout {
        if self.score(&second) > self.score(&first).map(|score| score + ROUNDING) { second } else { first }
    }

    pub(super) fn steps(&self, layout: &Layout) -> Vec<Step> {
        let mut steps = Vec::new();
        for (&Part { unit, key, ref subject, size, .. }, on_hosts) in self.parts.iter().zip(&layout.on_hosts) {
            for (&host, &count) in on_hosts {
                let step = Step { unit, app: subject.owner.app, key, size, node: self.hosts[host].spot.node };
                steps.extend(std::iter::repeat_n(step, count as usize));
            }
        }
        steps
    }
}
