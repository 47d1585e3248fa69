//! The `[expect]` section: conditions on a run's summary.

use super::document::{Content, Origin};
use super::field::Field;
use super::suggest;
use crate::model::error::{Error, Result};
use crate::model::placement::full_path;
use serde_json::Value;
use std::cmp::Ordering;

#[derive(Clone, Debug)]
pub struct Expectation {
    key: String,
    condition: Condition,
    written: String,
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Condition {
    /// The figure must compare with each bound in one of the listed ways.
    Number(Vec<(f64, &'static [Ordering])>),
    Text {
        text: String,
        is_equal: bool,
    },
}

const AT_MOST: &[Ordering] = &[Ordering::Less, Ordering::Equal];
const AT_LEAST: &[Ordering] = &[Ordering::Greater, Ordering::Equal];
const EQUAL: &[Ordering] = &[Ordering::Equal];
const UNEQUAL: &[Ordering] = &[Ordering::Less, Ordering::Greater];

/// Longer signs come before those that they start with.
const SIGNS: [(&str, &[Ordering]); 7] = [
    ("<=", AT_MOST),
    (">=", AT_LEAST),
    ("!=", UNEQUAL),
    ("==", EQUAL),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", EQUAL),
];

impl Condition {
    fn parse(written: &str) -> Option<Condition> {
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        if let Some((least, most)) = written.split_once("..") {
            let (least, most) = number(least).zip(number(most)).filter(|_| !most.starts_with('.'))?;
            return (least <= most).then(|| Condition::Number(vec![(least, AT_LEAST), (most, AT_MOST)]));
        }
        let signed = SIGNS.iter().find_map(|&(sign, orderings)| Some((written.strip_prefix(sign)?.trim(), orderings)));
        let (operand, orderings) = signed.unwrap_or((written, EQUAL));
        let is_word = operand.starts_with(char::is_alphabetic) && operand.parse::<f64>().is_err();
        match number(operand) {
            Some(bound) => Some(Condition::Number(vec![(bound, orderings)])),
            None if is_word && (orderings == EQUAL || orderings == UNEQUAL) => {
                Some(Condition::Text { text: operand.into(), is_equal: orderings == EQUAL })
            }
            None => None,
        }
    }

    fn holds(&self, figure: &Value) -> bool {
        match self {
            Condition::Number(bounds) => figure.as_f64().is_some_and(|figure| {
                bounds
                    .iter()
                    .all(|(bound, allowed)| figure.partial_cmp(bound).is_some_and(|way| allowed.contains(&way)))
            }),
            Condition::Text { text, is_equal } => (spell(figure) == *text) == *is_equal,
        }
    }
}

pub fn read(section: &Field) -> Result<Vec<Expectation>> {
    let expectation = |(key, field): (&str, Field)| {
        let written = match field.content() {
            Some(Content::Text(text)) => text.trim().into(),
            Some(Content::List(_)) => String::new(),
            Some(other) => other.to_string(),
            None => "null".into(),
        };
        let condition = Condition::parse(&written).ok_or_else(|| {
            field.error("expected a number, a word, a bound such as \"<= 0.02\" or a rising range such as \"1..50\"")
        })?;
        Ok(Expectation { key: key.into(), condition, written, origin: field.origin.clone() })
    };
    section.entries()?.into_iter().map(expectation).collect()
}

impl Expectation {
    /// A line that says what is wrong, if the summary breaks the expectation.
    pub fn check(&self, summary: &Value) -> Result<Option<String>> {
        let Expectation { key, written, origin, .. } = self;
        let with_root = || find(summary, &format!("queues.{}", full_path(key.strip_prefix("queues.")?)));
        let figure = find(summary, key).or_else(with_root).filter(|figure| !figure.is_object());
        let figure = figure.ok_or_else(|| self.unknown_key(summary))?;
        Ok((!self.condition.holds(figure)).then(|| format!("{origin}: {key} is {}, expected {written}", spell(figure))))
    }

    fn unknown_key(&self, summary: &Value) -> Error {
        let keys = figure_keys(summary);
        let advice = suggest::advice(&self.key, keys.iter().map(String::as_str));
        self.origin.error(format!("the summary has no figure `{}`; {advice}", self.key))
    }
}

fn spell(figure: &Value) -> String {
    figure.as_str().map_or_else(|| figure.to_string(), String::from)
}

/// Any dot may be part of a key, as in a queue's path.
fn find<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    value
        .get(key)
        .or_else(|| key.match_indices('.').find_map(|(dot, _)| find(value.get(&key[..dot])?, &key[dot + 1..])))
}

fn figure_keys(value: &Value) -> Vec<String> {
    let keys_under = |(key, value): (&String, &Value)| match value {
        Value::Object(_) => figure_keys(value).iter().map(|rest| format!("{key}.{rest}")).collect(),
        _ => vec![key.clone()],
    };
    value.as_object().into_iter().flatten().flat_map(keys_under).collect()
}
