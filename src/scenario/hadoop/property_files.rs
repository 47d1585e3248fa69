//! The properties in one file, of XML or of JSON.

use super::sources::{ConfFile, RawProperty};
use super::xml::{self, Element};
use super::{typos, unused};
use crate::file_cache;
use crate::input;
use crate::model::error::Result;
use crate::scenario::document::Item;
use crate::scenario::field::Field;
use crate::scenario::read_file;
use crate::scenario::warnings::Warnings;
use std::path::Path;

const MAX_INCLUDES: usize = 32;

/// False if the document is not a list of properties.
pub fn add_json(document: &Item, source: &mut ConfFile) -> Result<bool> {
    let warnings = Warnings::default();
    let root = Field::root(document, &warnings);
    // The first is scheduler-conf, and the second the /conf page.
    let list = root.get("property").or(root.get("properties"));
    for entry in list.one_or_list()? {
        let name = entry.get("name").or(entry.get("key"));
        if !name.is_given() && source.properties.is_empty() {
            return Ok(false);
        } else if !name.is_given() {
            return Err(entry.error("this property has no name"));
        }
        source.properties.push(RawProperty {
            name: name.text().trim_ascii().into(),
            value: entry.get("value").text(),
            is_final: entry.get("isFinal").flag()? == Some(true),
            origin: name.origin.clone(),
        });
    }
    Ok(list.is_given())
}

pub fn add_xml(parent: &Element, path: &Path, source: &mut ConfFile) -> Result<()> {
    note_lost_properties(parent, source);
    for element in &parent.children {
        if element.tag == "include" {
            include(element, path, source)?;
            continue;
        }
        if element.tag == "property"
            && let Some(name) = part(element, "name")
        {
            source.properties.push(RawProperty {
                name: name.trim_ascii().into(),
                value: part(element, "value").unwrap_or_default().into(),
                is_final: part(element, "final") == Some("true"),
                origin: element.child("name").unwrap_or(element).origin.clone(),
            });
        }
        add_xml(element, path, source)?;
    }
    Ok(())
}

fn part<'a>(property: &'a Element, tag: &str) -> Option<&'a str> {
    property.child(tag).map(|child| child.text.as_str()).or(property.attribute(tag))
}

/// Notes each scheduling property that `element` names and Hadoop's parser drops without a word.
/// Hadoop: `Configuration.Parser#handleStartElement`.
fn note_lost_properties(element: &Element, source: &mut ConfFile) {
    let children = element.children.iter().map(|child| (&child.tag, &child.text, &child.origin));
    let attributes = element.attributes.iter().map(|(key, value)| (key, value, &element.origin));
    let parts: Vec<_> = children.chain(attributes).collect();
    let stray_value = parts.iter().find(|(tag, ..)| *tag != "value" && typos::is_near(tag, "value"));
    for (tag, text, origin) in &parts {
        let name = text.trim();
        if !(*tag == "key" || typos::is_near(tag, "name")) || !unused::affects_scheduling(name) {
            continue;
        }
        let cause = if element.tag != "property" {
            format!("it is in <{}>, not in <property>", element.tag)
        } else if *tag != "name" {
            format!("its name is in <{tag}>, not in <name>")
        } else if part(element, "name").map(str::trim) != Some(name) {
            "a later <name> shares its <property>; give each its own".into()
        } else if let Some((tag, ..)) = stray_value.filter(|_| part(element, "value").is_none()) {
            format!("its value is in <{tag}>, not in <value>")
        } else if part(element, "value").is_none() && !element.text.trim_ascii().is_empty() {
            "its value is not in a <value>".into()
        } else {
            continue;
        };
        source.markup_typos.push(format!("{origin}: `{name}`: Hadoop ignores this, since {cause}"));
    }
}

fn include(element: &Element, from: &Path, source: &mut ConfFile) -> Result<()> {
    let target = element.attribute("href").unwrap_or_default();
    let refuse = |why: &str| element.origin.error(format!("cannot include {}: {why}", input::quote(target)));
    if target.contains(':') || target.replace('\\', "/").starts_with("//") {
        return Err(refuse("nothing is ever fetched; copy the file beside this one, and give its name"));
    }
    if source.inputs.len() > MAX_INCLUDES {
        return Err(refuse(&format!("a file includes itself, or there are more than {MAX_INCLUDES} includes")));
    }
    let path = from.with_file_name(target);
    if !file_cache::is_file(&path) {
        return add_xml(element.child("fallback").ok_or_else(|| refuse("there is no such file"))?, from, source);
    }
    let (text, input) = read_file(&path, "a configuration")?;
    source.inputs.push(input);
    let root = xml::parse(&path, &text)?;
    add_xml(&Element::holding(root), &path, source)
}
