//! A scenario file that is parsed once, and then loaded as each of its variants.

use super::document::{Content, Entries, Item};
use super::field::Field;
use super::warnings::Warnings;
use super::{Input, Overrides, Scenario, overrides, read_file, syntax};
use crate::model::error::Result;
use std::path::Path;

pub struct Variants {
    file: Input,
    /// The document, with its table of variants emptied.
    shared: Item,
    tables: Entries,
    /// The first variant that is malformed, which keeps every other from loading too.
    malformed: Option<String>,
}

impl Variants {
    pub fn read(path: &Path) -> Result<Variants> {
        let (text, file) = read_file(path, "a scenario")?;
        let (mut shared, warnings) = (syntax::parse_file(path, &text)?, Warnings::default());
        let variants = Field::root(&shared, &warnings).get("variants").entries()?;
        let malformed = variants.iter().find(|(_, variant)| overrides::changes_of_variant(variant).is_err());
        let malformed = malformed.map(|(name, _)| name.to_string());
        let tables = match shared.get_mut("variants") {
            Some(Item { content: Content::Table(tables), .. }) => std::mem::take(tables),
            _ => Entries::new(),
        };
        Ok(Variants { file, shared, tables, malformed })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.tables.keys()
    }

    /// Gives what [`Scenario::load`] would, in a time that does not depend on the other variants.
    pub fn load(&self, overrides: &Overrides, policy_names: &[&str]) -> Result<Scenario> {
        let mut document = self.shared.clone();
        if let Some(Item { content: Content::Table(tables), .. }) = document.get_mut("variants") {
            *tables = self.needed_for(overrides.variant.as_ref());
        }
        document.unshare_numerals();
        Scenario::of_document(document, self.file.clone(), overrides, policy_names)
    }

    /// A name that is unknown needs every variant, for the complaint to suggest one.
    fn needed_for(&self, chosen: Option<&String>) -> Entries {
        let names = self.malformed.iter().chain(chosen);
        let tables = names.map(|name| Some((name.clone(), self.tables.get(name)?.clone())));
        tables.collect::<Option<_>>().unwrap_or_else(|| self.tables.clone())
    }
}
