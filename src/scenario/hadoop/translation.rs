//! What the translators of Hadoop's several files work on together.

use super::properties::{Group, Property, RESOURCE_TYPES};
use super::sizes;
use super::store::Store;
use crate::model::error::Result;
use crate::scenario::Input;
use crate::scenario::document::{Content, Item};

/// A scenario's keys, as far as they have been made from the files.
pub(super) struct Translation<'a> {
    pub store: Store<'a>,
    /// The resources beyond memory and vcores.
    pub extras: Vec<String>,
    pub keys: Item,
    pub inputs: Vec<Input>,
}

impl Translation<'_> {
    /// Sets the key of each property that is given.
    pub fn fill(&self, table: &mut Item, prefix: &str, properties: &[Property]) -> Result<()> {
        for &(name, key, form) in properties {
            let Some(value) = self.store.take(&format!("{prefix}{name}"))? else { continue };
            // A queue's -1 is an allocation that it does not set.
            let is_unset = key.starts_with("maximum_allocation.") && value.text.trim() == "-1";
            if let Some(item) = value.read(form, &self.extras)?.filter(|_| !is_unset) {
                table.insert(&key.split('.').collect::<Vec<_>>(), item);
            }
        }
        Ok(())
    }

    /// The amounts that the properties `PREFIX` + a resource's name give, as a table of a size's keys. Each is
    /// brought into the unit of its resource. Hadoop: `ResourceUtils#getRequestedResourcesFromConfig`.
    pub fn amounts(&self, prefix: &str, extras: &[String]) -> Result<Item> {
        let mut size = Item::empty_table(&self.keys.origin);
        let usual = [("memory", vec!["memory"]), ("memory-mb", vec!["memory"]), ("vcores", vec!["vcores"])];
        for (name, keys) in usual.into_iter().chain(extras.iter().map(|name| (&**name, vec!["resources", name]))) {
            let Some(value) = self.store.take(&format!("{prefix}{name}"))? else { continue };
            let declared = self.store.take(&format!("{RESOURCE_TYPES}.{name}.units"))?;
            let unit = if keys == ["memory"] { "Mi" } else { declared.as_ref().map_or("", |unit| unit.text.trim()) };
            let amount = sizes::in_unit(&value.text, unit)
                .ok_or_else(|| value.error("expected a whole number, alone or with a unit such as Mi or Gi"))?;
            // Hadoop takes a node's 0 as no setting, and rounds a request's up.
            if amount > 0 || keys.len() > 1 {
                size.insert(&keys, value.item(Content::Integer(amount.into())));
            }
        }
        Ok(size)
    }

    pub fn add_group(&mut self, group: &Group) -> Result<()> {
        let mut table = Item::empty_table(&self.keys.origin);
        self.fill(&mut table, group.prefix, group.properties())?;
        self.keys.overlay(table, &mut |_, _| {});
        Ok(())
    }
}
