//! Amounts with Hadoop's units, and the CapacityScheduler's two ways to write an amount of several resources.

use super::values::{Value, java_number};
use crate::model::error::Result;
use crate::model::limits::MAX_OF_A_RESOURCE;
use crate::scenario::document::{Content, Item};

/// A table of a scenario's `memory`, `vcores` and `resources`.
pub struct SizeTable<'a> {
    value: &'a Value<'a>,
    extras: &'a [String],
    pub table: Item,
}

impl<'a> SizeTable<'a> {
    pub fn new(value: &'a Value, extras: &'a [String]) -> SizeTable<'a> {
        SizeTable { value, extras, table: Item::empty_table(value.origin) }
    }

    /// With this much of every resource.
    pub fn filled(value: &'a Value, extras: &'a [String], amount: &Content) -> SizeTable<'a> {
        let mut size = SizeTable::new(value, extras);
        for name in ["memory-mb", "vcores"].into_iter().chain(extras.iter().map(String::as_str)) {
            size.set(name, amount.clone());
        }
        size
    }

    /// False if there is no such resource.
    pub fn set(&mut self, name: &str, mut amount: Content) -> bool {
        if !["memory-mb", "vcores"].contains(&name) && !self.extras.iter().any(|extra| extra == name) {
            return false;
        }
        if let Content::Integer(number) = &mut amount {
            *number = (*number).min(MAX_OF_A_RESOURCE.into());
        }
        self.table.insert(&keys_of(name), self.value.item(amount));
        true
    }

    pub fn set_known(&mut self, name: &str, amount: Content) -> Result<()> {
        if self.set(name, amount) { Ok(()) } else { Err(self.value.error(unknown(name))) }
    }
}

/// Where a size has the resource that Hadoop calls `name`.
pub fn keys_of(name: &str) -> Vec<&str> {
    match name {
        "memory-mb" => vec!["memory"],
        "vcores" => vec!["vcores"],
        _ => vec!["resources", name],
    }
}

fn unknown(name: &str) -> String {
    format!("{name} is not memory-mb, vcores or one of yarn.resource-types")
}

fn pairs(text: &str) -> Option<Vec<(&str, &str)>> {
    text.split_terminator(',')
        .map(|pair| pair.split_once('=').map(|(name, amount)| (name.trim_ascii(), amount.trim_ascii())))
        .collect()
}

fn split_unit(text: &str) -> (&str, &str) {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    (number, unit.trim_ascii())
}

/// How many of a resource one of this unit is. Hadoop: `UnitsConversionUtil`.
fn unit_size(unit: &str) -> Option<i128> {
    let power =
        |units: [&str; 5], base: i128| Some(base.pow(1 + units.iter().position(|&known| known == unit)? as u32));
    let prefixed = || power(["Ki", "Mi", "Gi", "Ti", "Pi"], 1024).or(power(["k", "M", "G", "T", "P"], 1000));
    if unit.is_empty() { Some(1) } else { prefixed() }
}

/// A whole number with one of Hadoop's units, in the unit `wanted`. Without a unit it stays as it is.
pub fn in_unit(text: &str, wanted: &str) -> Option<i64> {
    let (number, unit) = split_unit(text.trim_ascii());
    let own = unit_size(if unit.is_empty() { wanted } else { unit })?;
    i64::try_from(i128::from(number.parse::<i64>().ok()?) * own / unit_size(wanted)?).ok()
}

pub fn mebibytes(text: &str) -> Option<i64> {
    in_unit(text, "Mi")
}

pub fn capacity(value: &Value, extras: &[String]) -> Result<Content> {
    let malformed = || value.error("expected a percent such as 40, a weight such as 2w, or [memory=4096,vcores=4]");
    let weight = |text: &str| java_number(text.strip_suffix('w')?).map(|weight| Content::Text(format!("{weight}w")));
    let text = value.text.trim_ascii();
    let Some(inside) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
        return java_number(text).map(Content::Float).or(weight(text)).ok_or_else(malformed);
    };
    let named = |(name, amount)| (if name == "memory" { "memory-mb" } else { name }, amount);
    let pairs: Vec<_> = pairs(inside).ok_or_else(malformed)?.into_iter().map(named).collect();
    let is_relative = |amount: &str| amount.ends_with(['%', 'w']);
    let memory = pairs.iter().find(|(name, _)| *name == "memory-mb").map_or("0", |(_, amount)| amount);
    if pairs.iter().any(|&(_, amount)| amount != memory && (is_relative(amount) || is_relative(memory))) {
        value.not_modelled("percents or weights that differ between resources, so only the memory's part is used");
    }
    if is_relative(memory) {
        let percent = memory.strip_suffix('%').and_then(java_number).map(Content::Float);
        return percent.or(weight(memory)).ok_or_else(malformed);
    }
    let mut size = SizeTable::new(value, extras);
    for (name, amount) in pairs.into_iter().filter(|(_, amount)| !is_relative(amount)) {
        let (number, unit) = split_unit(amount);
        match mebibytes(amount) {
            Some(amount) if !size.set(name, Content::Integer(amount.into())) => {
                value.warn(unknown(name) + ", so Hadoop ignores it")
            }
            Some(_) => {}
            None if number.parse::<u32>().is_ok() && unit.chars().all(char::is_alphabetic) => {
                value.warn(format!("Hadoop has no unit {unit}, so it ignores {name}; write Mi, Gi or Ti"));
            }
            None => return Err(malformed()),
        }
    }
    Ok(size.table.content)
}

pub fn allocation(value: &Value, extras: &[String]) -> Result<Content> {
    let malformed = || value.error("expected amounts such as memory-mb=4096,vcores=4");
    let mut size = SizeTable::filled(value, extras, &Content::Integer(0));
    for (name, amount) in pairs(value.text.trim_ascii()).ok_or_else(malformed)? {
        let name = match name {
            "memory" => "memory-mb",
            "gpu" | "fpga" if !extras.iter().any(|extra| extra == name) => &format!("yarn.io/{name}"),
            name => name,
        };
        let (number, unit) = split_unit(amount);
        let factor = match unit {
            "G" | "g" if name == "memory-mb" => 1024,
            "" | "M" | "m" | "G" | "g" => 1,
            _ => return Err(malformed()),
        };
        size.set_known(name, Content::Integer(i128::from(number.parse::<i64>().map_err(|_| malformed())?) * factor))?;
    }
    Ok(size.table.content)
}
