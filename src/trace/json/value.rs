//! A value in a JSON object, which knows its key and its line.

use super::cutter::Cut;
use crate::input::{NOT_TEXT, Place, SAVE_AS_UTF8, quote};
use crate::model::time::Millis;
use crate::trace::formats::rounding;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use std::fmt::Display;
use std::ops::RangeInclusive;

/// From 2001 to 2096. As milliseconds they would all be in early 1970.
const UNIX_SECONDS: std::ops::Range<Millis> = 1_000_000_000..4_000_000_000;

/// What is wrong with one object.
#[derive(Debug)]
pub struct Fault {
    pub place: Place,
    pub complaint: String,
}

/// The value under a key. It may be absent, and `null` counts as absent.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    cut: &'a Cut,
    key: &'a str,
    node: Option<&'a ast::Value<'a>>,
    /// Where the value starts in the text. An absent value has its object's offset.
    offset: usize,
}

fn place(cut: &Cut, offset: usize) -> Place {
    let line_ends = cut.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    Place { line: cut.place.line + line_ends as u64, ..cut.place.clone() }
}

pub fn parse<T>(cut: &Cut, read: impl FnOnce(Value) -> Result<T, Fault>) -> Result<T, Fault> {
    // Missing commas are let through, because the example in SLS's manual lacks one.
    let options = ParseOptions { allow_single_quoted_strings: false, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(&cut.text, &CollectOptions::default(), &options).map_err(|error| {
        Fault { place: place(cut, error.range().start), complaint: format!("this is not valid JSON: {}", error.kind()) }
    })?;
    read(Value { cut, key: "", node: parsed.value.as_ref(), offset: 0 })
}

impl<'a> Value<'a> {
    fn child(self, key: &'a str, node: Option<&'a ast::Value<'a>>) -> Value<'a> {
        let offset = node.map_or(self.offset, Ranged::start);
        Value { key, node: node.filter(|node| node.as_null_keyword().is_none()), offset, ..self }
    }

    fn properties(self) -> &'a [ast::ObjectProp<'a>] {
        self.node.and_then(ast::Value::as_object).map_or(&[], |object| &object.properties)
    }

    /// The value under a key in any letter case. Of a key that is repeated the last counts, as it does in SLS, which
    /// reads a job into a map. Hadoop: `AMRunner#startAMFromSLSTrace`.
    pub fn get(self, key: &'a str) -> Value<'a> {
        let property = self.properties().iter().rfind(|property| property.name.as_str().eq_ignore_ascii_case(key));
        self.child(key, property.map(|property| &property.value))
    }

    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        self.properties().iter().map(|property| property.name.as_str())
    }

    /// Each key and its value. A key that is repeated comes each time.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let entries = self.properties().iter().map(|property| (property.name.as_str(), &property.value));
        entries.map(move |(key, value)| (key, self.child(key, Some(value))))
    }

    pub fn is_given(self) -> bool {
        self.node.is_some()
    }

    pub fn or(self, other: Value<'a>) -> Value<'a> {
        if self.is_given() || !other.is_given() { self } else { other }
    }

    pub fn place(self) -> Place {
        place(self.cut, self.offset)
    }

    /// The complaint follows the key.
    pub fn fault(self, complaint: impl Display) -> Fault {
        Fault { place: self.place(), complaint: format!("`{}` {complaint}", self.key) }
    }

    pub fn missing(self) -> Fault {
        self.fault("is missing")
    }

    pub fn expected(self, what: impl Display) -> Fault {
        let found = match self.node {
            None => "missing".into(),
            Some(ast::Value::Object(_)) => "an object".into(),
            Some(ast::Value::Array(_)) => "a list".into(),
            Some(node) => quote(self.cut.text[node.start()..node.end()].trim_matches('"')),
        };
        self.fault(format_args!("is {found}; expected {what}"))
    }

    /// The entries of a list; none if it is absent.
    pub fn items(self) -> Result<Vec<Value<'a>>, Fault> {
        let Some(node) = self.node else { return Ok(Vec::new()) };
        let list = node.as_array().ok_or_else(|| self.expected("a list"))?;
        Ok(list.elements.iter().map(|node| self.child(self.key, Some(node))).collect())
    }

    /// The objects in a list; none if it is absent.
    pub fn objects(self) -> Result<Vec<Value<'a>>, Fault> {
        let Some(node) = self.node else { return Ok(Vec::new()) };
        let list = node.as_array().ok_or_else(|| self.expected("a list of objects"))?;
        let object = |node: &'a ast::Value<'a>| {
            let item = self.child(self.key, Some(node));
            node.as_object().map(|_| item).ok_or_else(|| item.fault("has an entry that is not an object"))
        };
        list.elements.iter().map(object).collect()
    }

    /// A string, or a number as it was written. An empty string counts as absent.
    pub fn text(self) -> Result<Option<&'a str>, Fault> {
        match self.node {
            None => Ok(None),
            Some(ast::Value::StringLit(text)) if text.value.contains(NOT_TEXT) => {
                Err(self.fault(format_args!("cannot be read: {SAVE_AS_UTF8}")))
            }
            Some(ast::Value::StringLit(text)) => Ok(Some(text.value.trim()).filter(|text| !text.is_empty())),
            Some(ast::Value::NumberLit(number)) => Ok(Some(number.value)),
            Some(_) => Err(self.expected("a string")),
        }
    }

    /// `true` or `false`, perhaps in quotes.
    pub fn flag(self) -> Result<Option<bool>, Fault> {
        if let Some(ast::Value::BooleanLit(flag)) = self.node {
            return Ok(Some(flag.value));
        }
        self.text()?.map(|text| text.to_lowercase().parse().map_err(|_| self.expected("true or false"))).transpose()
    }

    /// A time in milliseconds, which may be a Unix time. `None` for -1.
    pub fn date(self) -> Result<Option<Millis>, Fault> {
        let millis = self.known(u64::MAX)?;
        if self.text()?.is_some_and(|text| rounding::has_rounded_a_date(text, 1.0)) {
            return Err(self.expected("all its digits, since this Unix time has been rounded"));
        }
        Ok(millis)
    }

    /// As [`Value::date`], for a time that is always a Unix time.
    pub fn unix_millis(self) -> Result<Option<Millis>, Fault> {
        match self.date()? {
            Some(time) if UNIX_SECONDS.contains(&time) => {
                Err(self.expected("milliseconds, as Hadoop gives them, not seconds"))
            }
            time => Ok(time),
        }
    }

    /// A number, perhaps in quotes.
    pub fn number(self, range: RangeInclusive<f64>) -> Result<Option<f64>, Fault> {
        let wrong = || self.expected(format_args!("a number from {} to {}", range.start(), range.end()));
        let parse = |text: &str| text.parse().ok().filter(|number| range.contains(number)).ok_or_else(wrong);
        self.text().map_err(|_| wrong())?.map(parse).transpose()
    }

    /// A whole number, perhaps in quotes or written as `1024.0` or `1e3`.
    pub fn whole(self, range: RangeInclusive<i64>) -> Result<Option<i64>, Fault> {
        let wrong = || self.expected(format_args!("a whole number from {} to {}", range.start(), range.end()));
        let parse = |text: &str| {
            let as_float = || text.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && number.abs() < 9e18);
            let number = text.parse().ok().or_else(|| Some(as_float()? as i64));
            number.filter(|number| range.contains(number)).ok_or_else(wrong)
        };
        self.text().map_err(|_| wrong())?.map(parse).transpose()
    }

    /// A whole number up to `most`, where Hadoop writes -1 for one that it does not know.
    pub fn known(self, most: u64) -> Result<Option<u64>, Fault> {
        Ok(self.whole(-1..=most.min(i64::MAX as u64) as i64)?.and_then(|number| u64::try_from(number).ok()))
    }
}
