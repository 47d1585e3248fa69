//! The CapacityScheduler's properties, as a scenario's keys.

use super::forms::Form;
use super::properties::*;
use super::queues::add_queue;
use super::sources::{ConfFile, Role};
use super::translation::Translation;
use super::typos;
use super::values::Value;
use crate::file_cache;
use crate::model::error::Result;
use crate::scenario::document::{Content, Item};
use crate::scenario::field::Field;
use crate::scenario::{read_file, syntax};
use std::path::Path;

/// `types` is the property that declares extra resources.
pub fn translate(translation: &mut Translation, sources: &[ConfFile], types: Option<&Value>) -> Result<()> {
    for group in [&CAPACITY, &QUEUE_PRIORITY, &PREEMPTION] {
        translation.add_group(group)?;
    }
    add_mappings(translation)?;
    let prefix = format!("{CAPACITY_PREFIX}user.");
    for user in translation.store.endings(&prefix).iter().filter_map(|rest| rest.strip_suffix(".max-parallel-apps")) {
        let value = translation.store.take(&format!("{prefix}{user}.max-parallel-apps"))?.expect("it was listed");
        let limit = value.item(Content::Integer(value.whole()?.max(0).into()));
        translation.keys.insert(&["users", user, "max_parallel_apps"], limit);
    }
    for source in sources.iter().filter(|source| source.role == Role::Allocations) {
        let remark = format!("{}: this file has no effect, since the CapacityScheduler runs", source.origin);
        translation.store.warnings.add(remark);
    }

    let root = format!("{CAPACITY_PREFIX}root.");
    let children = translation.store.take(&format!("{root}queues"))?.filter(|names| !names.list().is_empty());
    let file = sources.iter().find(|source| source.role == Role::Capacity).map(|source| &source.origin);
    let Some(origin) = children.as_ref().map(|names| names.origin).or(file) else { return Ok(()) };
    let mut queues = Item::empty_table(origin);
    add_queue(translation, &mut queues, "root", origin)?;
    if children.is_none() && queues.get_mut("root").and_then(|root| root.get_mut("auto_create")).is_none() {
        return Err(origin.error(format!("`{root}queues` is missing, and Hadoop does not start without it")));
    }
    translation.keys.insert(&["queues"], queues);
    let calculator = Field::root(&translation.keys, translation.store.warnings).get("scheduler").get("calculator");
    let Some(types) = types.filter(|_| !translation.extras.is_empty() && !calculator.is_word("dominant")) else {
        return Ok(());
    };
    Err(types.error("Hadoop does not start with extra resources unless it has the DominantResourceCalculator"))
}

fn add_mappings(translation: &mut Translation) -> Result<()> {
    let take = |name: &str| translation.store.take(&format!("{CAPACITY_PREFIX}{name}"));
    let format = take("mapping-rule-format")?;
    let (inline, file) = (take("mapping-rule-json")?, take("mapping-rule-json-file")?);
    let (by_user, by_name) = (take("queue-mappings")?, translation.store.take(APPLICATION_MAPPINGS)?);
    let word = format.as_ref().map_or("legacy", |format| format.text.trim());
    if let Some(format) = format.as_ref().filter(|_| !["legacy", "json"].contains(&word)) {
        return Err(format.error("choose legacy or json"));
    }
    let unused = if word == "json" { [&by_user, &by_name] } else { [&inline, &file] };
    for value in unused.into_iter().flatten().filter(|value| !value.text.trim().is_empty()) {
        value.warn(format!("this has no effect, since mapping-rule-format is {word}"));
    }
    if word == "legacy" {
        if let Some(list) = by_name.map(|value| value.read(Form::List, &[])).transpose()?.flatten() {
            translation.keys.insert(&["scheduler", "application_mappings"], list);
        }
        return Ok(());
    }
    let rules = match inline {
        Some(inline) => Some(syntax::parse_json(&inline.text, &|_| inline.origin.clone())?),
        None => file.map(|file| rules_from_file(translation, &file)).transpose()?,
    };
    translation.keys.get_mut("scheduler").and_then(|table| table.remove("queue_mappings"));
    let Some(mut list) = rules.and_then(|mut rules| rules.remove("rules")) else { return Ok(()) };
    let (known, warnings) = (MAPPING_RULE.properties(), translation.store.warnings);
    if let Content::List(rules) = &mut list.content {
        for rule in rules {
            let fields: Vec<_> =
                known.iter().filter_map(|&(name, key, _)| Some((key.into(), rule.remove(name)?))).collect();
            for (name, item) in rule.entries().into_iter().flatten() {
                let remark = format!("{}: a mapping rule has no field `{name}`, so Hadoop ignores it", item.origin);
                match typos::near_miss(name, known.iter().map(|(field, ..)| *field)) {
                    Some(meant) => warnings.add_likely_typo(format!("{remark}; did you mean `{meant}`?")),
                    None => warnings.add(remark),
                }
            }
            rule.content = Content::Table(fields.into_iter().collect());
        }
    }
    translation.keys.insert(&["scheduler", "mapping_rules"], list);
    Ok(())
}

/// The property has a path on the ResourceManager's host, so the file is looked for beside the one that names it.
fn rules_from_file(translation: &mut Translation, value: &Value) -> Result<Item> {
    let name = value.text.trim().rsplit(['/', '\\']).next().unwrap_or_default();
    let path = Path::new(value.origin.file()).with_file_name(name);
    if !file_cache::is_file(&path) {
        return Err(value.error(format!("copy the rules to {}", path.display())));
    }
    let (text, input) = read_file(&path, "a configuration")?;
    translation.inputs.push(input);
    syntax::parse_file(&path, &text)
}
