//! What the translators of Hadoop's several files work on together.

use super::properties::{Group, Property};
use super::store::Store;
use crate::model::error::Result;
use crate::scenario::Input;
use crate::scenario::document::Item;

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

    pub fn add_group(&mut self, group: &Group) -> Result<()> {
        let mut table = Item::empty_table(&self.keys.origin);
        self.fill(&mut table, group.prefix, group.properties)?;
        self.keys.overlay(table, &mut |_, _| {});
        Ok(())
    }
}
