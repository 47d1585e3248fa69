//! The properties of all the files together, as Hadoop's `Configuration` sees them.

use super::sources::Source;
use super::values::Value;
use crate::model::error::Result;
use crate::scenario::document::Origin;
use crate::scenario::warnings::Warnings;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Bound;

/// Hadoop's own limit.
const MOST_SUBSTITUTIONS: usize = 20;
const LONGEST_VALUE: usize = 4 << 20;

pub struct Store<'a> {
    entries: BTreeMap<&'a str, Entry<'a>>,
    pub warnings: &'a Warnings,
}

struct Entry<'a> {
    value: &'a str,
    origin: &'a Origin,
    is_final: bool,
    /// Its place among all properties.
    order: usize,
    /// About another value that it was given; told only if the property matters.
    remark: Option<String>,
    is_taken: Cell<bool>,
}

impl<'a> Store<'a> {
    pub fn new(sources: &'a [Source], warnings: &'a Warnings) -> Store<'a> {
        let mut entries: BTreeMap<&str, Entry> = BTreeMap::new();
        let written = sources.iter().flat_map(|source| &source.properties);
        // An empty value sets nothing.
        for (order, property) in written.filter(|property| !property.value.is_empty()).enumerate() {
            let (name, value, origin) = (property.name.as_str(), property.value.as_str(), &property.origin);
            let mut remark = None;
            if let Some(earlier) = entries.get_mut(name) {
                let (differs, first) = (earlier.value.trim() != value.trim(), earlier.origin);
                if earlier.is_final {
                    earlier.remark =
                        differs.then(|| format!("{origin}: `{name}` is final at {first}, so this has no effect"));
                    continue;
                }
                remark = (differs && first.file() == origin.file())
                    .then(|| format!("{origin}: `{name}` is given again, and replaces the value at {first}"));
            }
            entries.insert(
                name,
                Entry { value, origin, is_final: property.is_final, order, remark, is_taken: false.into() },
            );
        }
        Store { entries, warnings }
    }

    /// Its value with variables filled in. It then counts as dealt with.
    pub fn take(&self, name: &str) -> Result<Option<Value<'a>>> {
        let Some(entry) = self.entries.get(name) else { return Ok(None) };
        entry.is_taken.set(true);
        self.warnings.extend(entry.remark.clone());
        let value =
            Value { name: name.into(), text: entry.value.into(), origin: entry.origin, warnings: self.warnings };
        self.substitute(value).map(Some)
    }

    /// Of a property that is there.
    pub fn origin(&self, name: &str) -> &'a Origin {
        self.entries[name].origin
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        Ok(self.take(name)?.and_then(|value| value.flag()))
    }

    /// A variable that no property defines stays as it is. The environment is never read.
    fn substitute(&self, mut value: Value<'a>) -> Result<Value<'a>> {
        let mut text = value.text.clone();
        for _ in 0..MOST_SUBSTITUTIONS {
            let variable = text.match_indices("${").find_map(|(start, _)| {
                let end = start + 2 + text[start + 2..].find(['}', '$', ' '])?;
                text[end..].starts_with('}').then_some(start..end + 1)
            });
            let known = variable.and_then(|range| {
                let name = &text[range.start + 2..range.end - 1];
                let default = name.strip_prefix("env.").and_then(|name| Some(name.split_once('-')?.1));
                Some((self.entries.get(name).map(|entry| entry.value).or(default)?.to_string(), range))
            });
            match known {
                Some((known, range)) if text.len() + known.len() < LONGEST_VALUE => text.replace_range(range, &known),
                Some(_) => break,
                None => {
                    value.text = text;
                    return Ok(value);
                }
            }
        }
        Err(value.error("its variables refer to themselves, or go on for too long"))
    }

    /// What follows `prefix` in each name that starts with it, in the order of the files.
    pub fn endings(&self, prefix: &str) -> Vec<&'a str> {
        let from = self.entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let mut found: Vec<_> = from.take_while(|(name, _)| name.starts_with(prefix)).collect();
        found.sort_by_key(|(_, entry)| entry.order);
        found.into_iter().map(|(name, _)| &name[prefix.len()..]).collect()
    }

    /// Those not taken, as they are written, in the order of the files.
    pub fn leftovers(&self) -> Vec<Value<'a>> {
        let left = self
            .endings("")
            .into_iter()
            .map(|name| (name, &self.entries[name]))
            .filter(|(_, entry)| !entry.is_taken.get());
        left.map(|(name, entry)| Value {
            name: name.into(),
            text: entry.value.into(),
            origin: entry.origin,
            warnings: self.warnings,
        })
        .collect()
    }
}
