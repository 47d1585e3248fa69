//! Allocation tags and placement constraints (YARN-4902).

mod counts;
mod settings;
mod subject;

pub use counts::{Spot, TagCounts};
pub use settings::{NodeOrder, PlacementMode, PlacementSettings, PlannerMethod, PlannerSettings};
pub use subject::{Owner, Subject};

use std::fmt;
use std::sync::Arc;

pub type Tag = Arc<str>;

/// Where containers are counted, the finer scope first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Node,
    Rack,
}

/// Whose containers count, seen from the application that asks.
#[derive(Clone, Debug, PartialEq)]
pub enum Namespace {
    All,
    Own,
    Others,
    User,
    Group,
    App(Arc<str>),
    AppTag(Tag),
}

impl Namespace {
    pub fn includes(&self, asker: &Owner, other: &Owner) -> bool {
        match self {
            Namespace::All => true,
            Namespace::Own => asker.app == other.app,
            Namespace::Others => asker.app != other.app,
            Namespace::User => asker.user == other.user,
            Namespace::Group => asker.app == other.app || (asker.group.is_some() && asker.group == other.group),
            Namespace::App(name) => other.name == *name,
            Namespace::AppTag(tag) => other.application_tags.contains(tag),
        }
    }
}

/// How many containers with a tag there may be on the node or the rack where a new container goes.
#[derive(Clone, Debug, PartialEq)]
pub struct Cardinality {
    pub tag: Tag,
    pub scope: Scope,
    pub namespace: Namespace,
    pub min: u32,
    pub max: Option<u32>,
    /// Hadoop never counts the new container, and exempts none from `min`.
    pub counts_as_hadoop: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Count(Cardinality),
    And(Vec<Rule>),
    Or(Vec<Rule>),
}

impl Rule {
    pub fn cardinalities(&self) -> Vec<&Cardinality> {
        match self {
            Rule::Count(cardinality) => vec![cardinality],
            Rule::And(rules) | Rule::Or(rules) => rules.iter().flat_map(Rule::cardinalities).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub rule: Rule,
    /// `None` for a hard one.
    pub weight: Option<f64>,
    /// The operator's constraints bind every container that carries this tag.
    pub subject: Option<Tag>,
}

/// What an AM says of some of its containers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tagged {
    pub tags: Vec<Tag>,
    pub constraints: Vec<Arc<Constraint>>,
}

/// What is said of a whole application.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppTags {
    /// For every container but the AM's.
    pub containers: Tagged,
    pub application_tags: Vec<Tag>,
    pub group: Option<Arc<str>>,
}

impl fmt::Display for Cardinality {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.min, self.max) {
            (0, Some(0)) => write!(f, "no")?,
            (0, Some(max)) => write!(f, "at most {max}")?,
            (min, None) => write!(f, "at least {min}")?,
            (min, Some(max)) => write!(f, "{min} to {max}")?,
        }
        write!(f, " {}", self.tag)?;
        match &self.namespace {
            Namespace::All => {}
            Namespace::Own => write!(f, " of its own")?,
            Namespace::Others => write!(f, " of other applications")?,
            Namespace::User => write!(f, " of its user")?,
            Namespace::Group => write!(f, " of its group")?,
            Namespace::App(name) => write!(f, " of {name}")?,
            Namespace::AppTag(tag) => write!(f, " of applications tagged {tag}")?,
        }
        let already = if self.counts_as_hadoop { " already" } else { "" };
        write!(f, "{already} {}", if self.scope == Scope::Node { "on the node" } else { "in the rack" })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rules, word) = match self {
            Rule::Count(cardinality) => return cardinality.fmt(f),
            Rule::And(rules) => (rules, " and "),
            Rule::Or(rules) => (rules, " or "),
        };
        let part = |rule: &Rule| if matches!(rule, Rule::Count(_)) { rule.to_string() } else { format!("({rule})") };
        f.write_str(&rules.iter().map(part).collect::<Vec<_>>().join(word))
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.subject {
            Some(subject) => write!(f, "the operator's constraint on {subject}, \"{}\"", self.rule),
            None => write!(f, "the constraint \"{}\"", self.rule),
        }
    }
}
