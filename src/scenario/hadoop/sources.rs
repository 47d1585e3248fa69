//! Finds a configuration's files, and tells them apart by what they hold.

use super::properties::CAPACITY_PREFIX;
use super::xml::{self, Element};
use crate::input;
use crate::model::error::{Error, Result};
use crate::scenario::document::{Item, Origin};
use crate::scenario::field::Field;
use crate::scenario::warnings::Warnings;
use crate::scenario::{Input, read_file, suggest, syntax};
use std::path::{Path, PathBuf};

const MOST_INCLUDES: usize = 32;

/// The files that a ResourceManager reads, later ones over earlier ones.
const USUAL_NAMES: [&str; 6] = [
    "core-site.xml",
    "mapred-site.xml",
    "resource-types.xml",
    "yarn-site.xml",
    "capacity-scheduler.xml",
    "fair-scheduler.xml",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Site,
    Capacity,
    Allocations,
}

pub struct Source {
    pub role: Role,
    pub origin: Origin,
    pub(super) properties: Vec<Written>,
    pub(super) allocations: Option<Element>,
    /// The file, then those that it includes.
    pub inputs: Vec<Input>,
}

/// A property as a file gives it.
pub(super) struct Written {
    pub name: String,
    pub value: String,
    pub is_final: bool,
    pub origin: Origin,
}

impl Source {
    pub fn path(&self) -> &Path {
        &self.inputs[0].path
    }

    fn schedules(&self) -> bool {
        let is_about_it =
            |name: &str| ["yarn.scheduler.", "yarn.resourcemanager.scheduler."].iter().any(|p| name.starts_with(p));
        self.role != Role::Site || self.properties.iter().any(|property| is_about_it(&property.name))
    }
}

/// `path` is a file or a folder.
pub fn read(path: &Path, warnings: &Warnings) -> Result<Vec<Source>> {
    if path.is_dir() {
        return read_folder(path, warnings);
    }
    let kinds = "<configuration>, <allocations>, or the JSON of the ResourceManager's scheduler-conf";
    let source = read_one(path)?;
    Ok(vec![
        source
            .ok_or_else(|| input::error_at(path, 1, format!("this is not a Hadoop configuration; expected {kinds}")))?,
    ])
}

fn usual_rank(path: &Path) -> Option<usize> {
    USUAL_NAMES.iter().position(|name| path.ends_with(name))
}

fn read_folder(folder: &Path, warnings: &Warnings) -> Result<Vec<Source>> {
    let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| input::unreadable(folder, &error))?;
    let has_ending =
        |path: &Path| path.extension().is_some_and(|end| ["xml", "json"].iter().any(|e| end.eq_ignore_ascii_case(e)));
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| has_ending(path) && !is_hidden(path) && path.is_file());
    paths.sort_by_key(|path| (usual_rank(path), path.clone()));
    let has_usual = paths.iter().any(|path| usual_rank(path).is_some());
    let mut sources = Vec::new();
    for path in &paths {
        match read_one(path) {
            Err(error) if has_usual && usual_rank(path).is_none() => {
                warnings.add(format!("{error}; the file is left out"));
            }
            source => sources.extend(source?),
        }
    }
    let included: Vec<PathBuf> =
        sources.iter().flat_map(|source| &source.inputs[1..]).map(|input| input.path.clone()).collect();
    sources.retain(|source| !included.iter().any(|path| path == source.path()));

    let mut properties = sources.iter().flat_map(|source| &source.properties);
    let named = properties.rfind(|property| property.name == "yarn.scheduler.fair.allocation.file");
    let named = named.and_then(|property| property.value.trim().rsplit('/').next().map(String::from));
    for (role, usual) in [Role::Site, Role::Capacity, Role::Allocations].into_iter().zip(&USUAL_NAMES[3..]) {
        let is_there = |name: &&str| sources.iter().any(|source| source.role == role && source.path().ends_with(name));
        let chosen = named.as_deref().filter(is_there).or(Some(*usual).filter(is_there));
        let is_rival = |source: &Source| {
            let is_chosen = chosen.is_some_and(|name| source.path().ends_with(name));
            source.role == role && !is_chosen && (role != Role::Site || usual_rank(source.path()).is_none())
        };
        let rivals: Vec<&Source> = sources.iter().filter(|source| is_rival(source) && source.schedules()).collect();
        if let Some(chosen) = chosen {
            let remarks =
                rivals.iter().map(|rival| format!("{}: this file is left out, since there is {chosen}", rival.origin));
            warnings.extend(remarks);
            sources.retain(|source| !is_rival(source));
        } else if rivals.len() > 1 {
            let names: Vec<_> = rivals.iter().map(|rival| rival.path().display().to_string()).collect();
            return Err(Error::Input(format!(
                "any of {} could be {usual}; name the files to use",
                suggest::list(&names)
            )));
        }
    }
    if sources.is_empty() {
        return Err(Error::Input(format!(
            "{}: no .xml or .json file here is a Hadoop configuration",
            folder.display()
        )));
    }
    Ok(sources)
}

/// `None` if it is some other kind of file.
fn read_one(path: &Path) -> Result<Option<Source>> {
    let (text, input) = read_file(path, "a configuration")?;
    let origin = Origin::Line { file: path.display().to_string().into(), line: 1 };
    let mut source =
        Source { role: Role::Site, origin, properties: Vec::new(), allocations: None, inputs: vec![input] };
    let is_json = path.extension().is_some_and(|ending| ending == "json") && !text.trim_start().starts_with('<');
    match text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').chars().next() {
        Some(first) if (first == '{' || is_json) && add_json(&syntax::parse_file(path, &text)?, &mut source)? => {}
        Some('<') => match xml::parse(path, &text)? {
            root if root.tag == "configuration" => add_xml(&root, path, &mut source)?,
            root if root.tag == "allocations" => (source.role, source.allocations) = (Role::Allocations, Some(root)),
            _ => return Ok(None),
        },
        None => return Err(source.origin.error("the file is empty")),
        _ if usual_rank(path).is_some() => return Err(source.origin.error("this is not XML")),
        _ => return Ok(None),
    }
    let of_capacity = source.properties.iter().filter(|property| property.name.starts_with(CAPACITY_PREFIX)).count();
    let has_tree = source.properties.iter().any(|property| property.name == "yarn.scheduler.capacity.root.queues");
    if !path.ends_with("yarn-site.xml") && (has_tree || 2 * of_capacity > source.properties.len()) {
        source.role = Role::Capacity;
    }
    Ok(Some(source))
}

/// False if the document is not a list of properties.
fn add_json(document: &Item, source: &mut Source) -> Result<bool> {
    let warnings = Warnings::default();
    let root = Field::root(document, &warnings);
    // The first is scheduler-conf, and the second the /conf page.
    let list = root.get("property").or(root.get("properties"));
    for entry in list.one_or_list()? {
        let name = entry.get("name").or(entry.get("key"));
        if !name.is_given() {
            return if source.properties.is_empty() {
                Ok(false)
            } else {
                Err(entry.error("this property has no name"))
            };
        }
        source.properties.push(Written {
            name: name.text().trim().into(),
            value: entry.get("value").text(),
            is_final: entry.get("isFinal").flag()? == Some(true),
            origin: name.origin.clone(),
        });
    }
    Ok(list.is_given())
}

fn add_xml(parent: &Element, path: &Path, source: &mut Source) -> Result<()> {
    for element in &parent.children {
        match element.tag.as_str() {
            "property" => {
                let part = |tag| element.child(tag).map(|child| child.text.as_str()).or(element.attribute(tag));
                source.properties.extend(part("name").map(|name| Written {
                    name: name.trim().into(),
                    value: part("value").unwrap_or_default().into(),
                    is_final: part("final") == Some("true"),
                    origin: element.child("name").unwrap_or(element).origin.clone(),
                }));
                add_xml(element, path, source)?;
            }
            "include" => include(element, path, source)?,
            _ => add_xml(element, path, source)?,
        }
    }
    Ok(())
}

fn include(element: &Element, from: &Path, source: &mut Source) -> Result<()> {
    let target = element.attribute("href").unwrap_or_default();
    let refuse = |why: &str| element.origin.error(format!("cannot include {}: {why}", input::quote(target)));
    if target.contains(':') || target.replace('\\', "/").starts_with("//") {
        return Err(refuse("nothing is ever fetched; copy the file beside this one, and give its name"));
    }
    if source.inputs.len() > MOST_INCLUDES {
        return Err(refuse(&format!("a file includes itself, or there are more than {MOST_INCLUDES} includes")));
    }
    let path = from.with_file_name(target);
    if !path.is_file() {
        return add_xml(element.child("fallback").ok_or_else(|| refuse("there is no such file"))?, from, source);
    }
    let (text, input) = read_file(&path, "a configuration")?;
    source.inputs.push(input);
    let root = xml::parse(&path, &text)?;
    add_xml(&Element::holding(root), &path, source)
}
