//! A request as constraints see it: whose it is, what it carries, and all that binds it.

use super::{Cardinality, Constraint, Rule, Scope, Spot, Tag, TagCounts};
use crate::model::ids::AppId;
use crate::model::request::Location;
use std::sync::Arc;

#[derive(Debug, Default, PartialEq)]
pub struct Owner {
    pub app: AppId,
    pub name: Arc<str>,
    pub user: Arc<str>,
    pub group: Option<Arc<str>>,
    pub application_tags: Vec<Tag>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Subject {
    pub owner: Arc<Owner>,
    pub tags: Vec<Tag>,
    /// Its AM's, then the operator's.
    pub constraints: Vec<Arc<Constraint>>,
}

impl Subject {
    /// Whether its containers count towards a cardinality of `asker`.
    pub fn counts_for(&self, asker: &Subject, cardinality: &Cardinality) -> bool {
        self.tags.contains(&cardinality.tag) && cardinality.namespace.includes(&asker.owner, &self.owner)
    }

    /// Whether it asks to be near the other's containers.
    pub fn needs(&self, other: &Subject) -> bool {
        let mut cardinalities = self.constraints.iter().flat_map(|constraint| constraint.rule.cardinalities());
        cardinalities.any(|cardinality| cardinality.min > 0 && other.counts_for(self, cardinality))
    }

    pub fn has_hard_constraints(&self) -> bool {
        self.constraints.iter().any(|constraint| constraint.weight.is_none())
    }

    /// Whether what happens on other nodes cannot bar it from one.
    pub fn depends_on_its_node_alone(&self) -> bool {
        let hard = self.constraints.iter().filter(|constraint| constraint.weight.is_none());
        hard.flat_map(|constraint| constraint.rule.cardinalities()).all(|it| it.scope == Scope::Node && it.min == 0)
    }

    pub fn has_soft_constraints(&self) -> bool {
        self.constraints.iter().any(|constraint| constraint.weight.is_some())
    }

    /// `layers` are added up, so that containers which are only intended can be counted with the real ones.
    pub fn satisfies(&self, rule: &Rule, layers: &[&TagCounts], spot: Spot) -> bool {
        let cardinality = match rule {
            Rule::Count(cardinality) => cardinality,
            Rule::And(rules) => return rules.iter().all(|rule| self.satisfies(rule, layers, spot)),
            Rule::Or(rules) => return rules.iter().any(|rule| self.satisfies(rule, layers, spot)),
        };
        let count = |at| layers.iter().map(|counts| counts.count(cardinality, &self.owner, at)).sum::<i64>();
        let counts_itself = !cardinality.counts_as_hadoop && self.counts_for(self, cardinality);
        let here = count(spot.within(cardinality.scope));
        // The first members of a group that is affine to itself have only to stay together.
        let has_enough = here >= cardinality.min.into() || (counts_itself && here == count(Location::Any));
        has_enough && cardinality.max.is_none_or(|max| here + i64::from(counts_itself) <= max.into())
    }

    /// The first hard constraint that keeps it off a node.
    pub fn barred_by(&self, layers: &[&TagCounts], spot: Spot) -> Option<&Constraint> {
        let mut hard = self.constraints.iter().filter(|constraint| constraint.weight.is_none());
        hard.find(|constraint| !self.satisfies(&constraint.rule, layers, spot)).map(Arc::as_ref)
    }

    pub fn may_go(&self, layers: &[&TagCounts], spot: Spot) -> bool {
        self.barred_by(layers, spot).is_none()
    }

    /// The weights of the soft constraints that it would break there.
    pub fn violations<'a>(&'a self, counts: &'a TagCounts, spot: Spot) -> impl Iterator<Item = f64> + 'a {
        let broken = move |soft: &Arc<Constraint>| soft.weight.filter(|_| !self.satisfies(&soft.rule, &[counts], spot));
        self.constraints.iter().filter_map(broken)
    }
}
