//! The `[tolerance]` section: how far a figure may move from a baseline.

use super::document::Origin;
use super::expect::{Figures, spellings, unknown_figure};
use super::field::Field;
use crate::model::error::Result;
use crate::model::queue_mapping::ancestors;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Margin {
    #[default]
    Exact,
    /// In the figure's own unit.
    Absolute(f64),
    /// Of the baseline's value.
    Percent(f64),
    /// The figure is not compared.
    Any,
}

impl Margin {
    fn read(field: &Field) -> Result<Margin> {
        let amount = |text: &str| text.trim().parse::<f64>().ok().filter(|amount| amount.is_finite() && *amount >= 0.0);
        let text = field.text();
        let margin = match text.trim().strip_suffix('%') {
            _ if field.is_word("any") => Some(Margin::Any),
            _ if !field.is_given() => Some(Margin::Exact),
            Some(percent) => amount(percent).map(Margin::Percent),
            None => amount(&text).map(Margin::Absolute),
        };
        margin.ok_or_else(|| field.error("expected a number from 0, a percentage such as \"5%\", or \"any\""))
    }

    pub fn allows(self, baseline: &Value, actual: &Value) -> bool {
        let Some((baseline, actual)) = baseline.as_f64().zip(actual.as_f64()) else {
            return self == Margin::Any || baseline == actual;
        };
        let most = match self {
            Margin::Exact => 0.0,
            Margin::Absolute(amount) => amount,
            Margin::Percent(percent) => baseline.abs() * percent / 100.0,
            Margin::Any => return true,
        };
        // In binary, 0.4 - 0.1 is a little more than 0.3.
        (actual - baseline).abs() <= most * (1.0 + 1e-9)
    }
}

/// A margin for one figure, or for all below a key such as `ledger` or `queues.prod`.
#[derive(Debug)]
struct Allowance {
    key: String,
    margin: Margin,
    origin: Origin,
}

/// The keys that cover a figure, the narrowest first.
fn covering_keys(figure: &str) -> impl Iterator<Item = &str> {
    [figure].into_iter().chain(ancestors(figure))
}

#[derive(Debug)]
pub struct Tolerance {
    default: Margin,
    rules: Vec<Allowance>,
    /// The margins of `rules`, by every spelling of their keys.
    margins: FxHashMap<String, Margin>,
}

impl Tolerance {
    pub(super) fn read(section: &Field) -> Result<Tolerance> {
        let rule = |(key, field): (&str, Field)| {
            Ok(Allowance { key: key.into(), margin: Margin::read(&field)?, origin: field.origin.clone() })
        };
        let rules = section.entries()?.into_iter().filter(|(key, field)| *key != "default" && field.is_given());
        let default = Margin::read(&section.get("default"))?;
        let rules: Vec<Allowance> = rules.map(rule).collect::<Result<_>>()?;
        let margins = rules.iter().flat_map(|rule| spellings(&rule.key).map(|key| (key, rule.margin))).collect();
        Ok(Tolerance { default, rules, margins })
    }

    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Refuses a rule that covers no figure.
    pub fn check_keys(&self, figures: &Figures) -> Result<()> {
        self.idle(figures).first().map_or(Ok(()), |rule| Err(unknown_figure(&rule.key, &rule.origin, figures)))
    }

    /// The rules that cover none of these figures.
    fn idle(&self, figures: &Figures) -> Vec<&Allowance> {
        if !self.has_rules() {
            return Vec::new();
        }
        let useful: FxHashSet<&str> = figures.keys().flat_map(|figure| covering_keys(figure)).collect();
        self.rules.iter().filter(|rule| spellings(&rule.key).all(|key| !useful.contains(&*key))).collect()
    }

    /// The margin of the narrowest rule that covers the figure.
    pub fn margin(&self, figure: &str) -> Margin {
        covering_keys(figure).find_map(|key| self.margins.get(key).copied()).unwrap_or(self.default)
    }

    /// Whether a rule is for this very figure.
    pub fn names(&self, figure: &str) -> bool {
        self.margins.contains_key(figure)
    }

    /// The figures of the rules that would have no effect if only the `usual` ones were compared.
    pub fn beyond<'a>(&self, usual: &Figures, all: &'a Figures) -> Vec<&'a String> {
        let mut covered: FxHashMap<&str, Vec<&String>> = FxHashMap::default();
        for figure in all.keys() {
            for key in covering_keys(figure).filter(|key| self.margins.contains_key(*key)) {
                covered.entry(key).or_default().push(figure);
            }
        }
        let keys = self.idle(usual).into_iter().flat_map(|rule| spellings(&rule.key).dedup());
        keys.filter_map(|key| covered.get(&*key)).flatten().copied().collect()
    }
}
