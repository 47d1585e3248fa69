//! The `[tolerance]` section: how far a figure may move from a baseline.

use super::document::Origin;
use super::expect::{Figures, spellings, unknown_figure};
use super::field::Field;
use crate::model::error::Result;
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

impl Allowance {
    /// How much of the figure's name it spells out, if it covers the figure.
    fn matched_length(&self, figure: &str) -> Option<usize> {
        let covers =
            |key: &String| figure.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        spellings(&self.key).find(covers).map(|key| key.len())
    }
}

#[derive(Debug)]
pub struct Tolerance {
    default: Margin,
    rules: Vec<Allowance>,
}

impl Tolerance {
    pub(super) fn read(section: &Field) -> Result<Tolerance> {
        let rule = |(key, field): (&str, Field)| {
            Ok(Allowance { key: key.into(), margin: Margin::read(&field)?, origin: field.origin.clone() })
        };
        let rules = section.entries()?.into_iter().filter(|(key, field)| *key != "default" && field.is_given());
        let default = Margin::read(&section.get("default"))?;
        Ok(Tolerance { default, rules: rules.map(rule).collect::<Result<_>>()? })
    }

    /// Refuses a rule that covers no figure.
    pub fn check_keys(&self, figures: &Figures) -> Result<()> {
        self.idle(figures).next().map_or(Ok(()), |rule| Err(unknown_figure(&rule.key, &rule.origin, figures)))
    }

    /// The rules that cover none of these figures.
    fn idle(&self, figures: &Figures) -> impl Iterator<Item = &Allowance> {
        self.rules.iter().filter(move |rule| figures.keys().all(|figure| rule.matched_length(figure).is_none()))
    }

    /// The margin of the narrowest rule that covers the figure.
    pub fn margin(&self, figure: &str) -> Margin {
        let covering = self.rules.iter().filter_map(|rule| Some((rule.matched_length(figure)?, rule.margin)));
        covering.max_by_key(|&(matched_length, _)| matched_length).map_or(self.default, |(_, margin)| margin)
    }

    /// Whether a rule is for this very figure.
    pub fn names(&self, figure: &str) -> bool {
        self.rules.iter().any(|rule| rule.matched_length(figure) == Some(figure.len()))
    }

    /// The figures of the rules that would have no effect if only the `usual` ones were compared.
    pub fn beyond<'a>(&self, usual: &Figures, all: &'a Figures) -> Vec<&'a String> {
        self.idle(usual).flat_map(|rule| all.keys().filter(|figure| rule.matched_length(figure).is_some())).collect()
    }
}
