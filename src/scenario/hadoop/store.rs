//! The properties of all the files together, each as the part of Hadoop that reads it sees it.

use super::known;
use super::readers::Reader;
use super::sources::{ConfFile, RawProperty, Role};
use super::values::Value;
use crate::model::error::Result;
use crate::scenario::document::Origin;
use crate::scenario::warnings::Warnings;
use itertools::Itertools;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Bound;

/// The limit of `Configuration#substituteVars`.
const MAX_SUBSTITUTIONS: usize = 20;
const MAX_VALUE_BYTES: usize = 4 << 20;

pub struct Store<'a> {
    entries: BTreeMap<&'a str, Entry<'a>>,
    /// The properties in a file that their reader does not see.
    misplaced: BTreeMap<&'a str, Entry<'a>>,
    pub warnings: &'a Warnings,
}

struct Entry<'a> {
    property: &'a RawProperty,
    file: Role,
    /// The property's place among all of them.
    order: usize,
    /// A warning about another value of the property, given only if the property is read.
    remark: Option<String>,
    is_taken: Cell<bool>,
}

impl<'a> Store<'a> {
    pub fn new(sources: &'a [ConfFile], warnings: &'a Warnings) -> Store<'a> {
        let mut store = Store { entries: BTreeMap::new(), misplaced: BTreeMap::new(), warnings };
        let has_site = sources.iter().any(|source| source.role == Role::Site);
        // The ResourceManager's `/conf` page has all its files in one, and lists the defaults too.
        let may_be_a_page =
            |source: &ConfFile| source.role == Role::Capacity && !has_site && !source.is_named_for_its_role();
        let written =
            || sources.iter().flat_map(|source| source.properties.iter().map(move |property| (source, property)));
        let has_defaults = written().any(|(_, property)| property.name == "yarn.resourcemanager.address");
        // An empty value sets nothing.
        for (order, (source, property)) in written().filter(|(_, property)| !property.value.is_empty()).enumerate() {
            let (name, origin) = (known::present_name(&property.name), &property.origin);
            let mut entry = Entry { property, file: source.role, order, remark: None, is_taken: false.into() };
            let reader = Reader::of(name);
            if !reader.sees(source.role) && may_be_a_page(source) {
                entry.file = Role::Site;
                if !has_defaults {
                    let home = reader.home();
                    entry.remark = Some(format!("{origin}: `{name}` counts here, but on a cluster only in {home}"));
                }
            }
            let entries = if reader.sees(entry.file) { &mut store.entries } else { &mut store.misplaced };
            if let Some(earlier) = entries.get_mut(name) {
                let (differs, first) =
                    (earlier.property.value.trim() != property.value.trim(), &earlier.property.origin);
                if earlier.property.is_final {
                    earlier.remark =
                        differs.then(|| format!("{origin}: `{name}` is final at {first}, so this has no effect"));
                    continue;
                }
                if differs && first.file() == origin.file() {
                    entry.remark =
                        Some(format!("{origin}: `{name}` is given again, and replaces the value at {first}"));
                }
            }
            entries.insert(name, entry);
        }
        store
    }

    /// A property's value with its variables filled in. The property then counts as used.
    pub fn take(&self, name: &str) -> Result<Option<Value<'a>>> {
        let Some(entry) = self.entries.get(name) else { return Ok(None) };
        entry.is_taken.set(true);
        if let Some(remark) = &entry.remark {
            self.warnings.add(remark.clone());
        }
        self.substitute(self.as_written(name, entry), Reader::of(name)).map(Some)
    }

    /// The CapacityScheduler's own value of a property that belongs elsewhere. The scheduler reads a few again.
    pub fn peek_in_capacity_file(&self, name: &str) -> Option<Value<'a>> {
        let entry = self.misplaced.get(name).filter(|entry| entry.file == Role::Capacity)?;
        self.substitute(self.as_written(name, entry), Reader::CapacityScheduler).ok()
    }

    /// Marks a misplaced property as one that has an effect after all.
    pub fn mark_used(&self, name: &str) {
        self.misplaced[name].is_taken.set(true);
    }

    fn as_written(&self, name: &str, entry: &Entry<'a>) -> Value<'a> {
        let RawProperty { value, origin, .. } = entry.property;
        Value { name: name.into(), text: value.clone(), origin, warnings: self.warnings }
    }

    /// What `${name}` stands for: a value in the files that `reader` sees, or else Hadoop's default.
    fn variable(&self, name: &str, reader: Reader) -> Option<&'a str> {
        let name = known::present_name(name);
        let given = [&self.entries, &self.misplaced].into_iter().filter_map(|entries| entries.get(name));
        let seen = given.filter(|entry| reader.sees(entry.file)).max_by_key(|entry| entry.order);
        let has_defaults = reader == Reader::Job || Reader::of(name) != Reader::Job;
        seen.map(|entry| &*entry.property.value).or(known::default_of(name).filter(|_| has_defaults))
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Where a property that is given was written.
    pub fn origin(&self, name: &str) -> &'a Origin {
        &self.entries[name].property.origin
    }

    /// A variable that has no value and no default stays as it is. The environment is never read.
    fn substitute(&self, value: Value<'a>, reader: Reader) -> Result<Value<'a>> {
        let mut text = value.text.clone();
        for _ in 0..MAX_SUBSTITUTIONS {
            let variable = text.match_indices("${").find_map(|(start, _)| {
                let end = start + 2 + text[start + 2..].find(['}', '$', ' '])?;
                text[end..].starts_with('}').then_some(start..end + 1)
            });
            let known = variable.and_then(|range| {
                let name = &text[range.start + 2..range.end - 1];
                let default = name.strip_prefix("env.").and_then(|name| Some(name.split_once('-')?.1));
                Some((self.variable(name, reader).or(default)?.to_string(), range))
            });
            let Some((known, range)) = known else { return Ok(Value { text, ..value }) };
            if text.len() + known.len() >= MAX_VALUE_BYTES {
                break;
            }
            text.replace_range(range, &known);
        }
        Err(value.error("its variables refer to themselves, or go on for too long"))
    }

    /// What follows `prefix` in each name that starts with it, in the order of the files.
    pub fn endings(&self, prefix: &str) -> Vec<&'a str> {
        let from = self.entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let found = from.take_while(|(name, _)| name.starts_with(prefix)).sorted_by_key(|(_, entry)| entry.order);
        found.map(|(name, _)| &name[prefix.len()..]).collect()
    }

    /// The properties not taken, as they are written, in the order of the files.
    pub fn unused(&self) -> Vec<Value<'a>> {
        let left = self.endings("").into_iter().filter(|name| !self.entries[name].is_taken.get());
        left.map(|name| self.as_written(name, &self.entries[name])).collect()
    }

    /// The properties in a file that their reader does not see, but for any that only repeat the value that counts.
    pub fn misplaced(&self) -> Vec<Value<'a>> {
        let differs = |name: &str, entry: &Entry| {
            let counted = self.entries.get(name).map(|it| &*it.property.value).or(known::default_of(name));
            counted.is_none_or(|counted| counted.trim() != entry.property.value.trim())
        };
        let found = self.misplaced.iter().filter(|(name, entry)| !entry.is_taken.get() && differs(name, entry));
        found.sorted_by_key(|(_, entry)| entry.order).map(|(name, entry)| self.as_written(name, entry)).collect()
    }
}
