//! The CapacityScheduler's properties, as a scenario's keys.

use super::forms::Form;
use super::properties::*;
use super::queue::fill_queue;
use super::sources::{Role, Source};
use super::translation::Translation;
use super::values::Value;
use super::{templates, typos};
use crate::file_cache;
use crate::model::error::Result;
use crate::model::limits::{DEEPEST_QUEUE, MAX_QUEUES};
use crate::scenario::document::{Content, Item, Origin};
use crate::scenario::field::Field;
use crate::scenario::{read_file, syntax};
use std::path::Path;

/// `types` is the property that declares extra resources.
pub fn translate(translation: &mut Translation, sources: &[Source], types: Option<&Value>) -> Result<()> {
    for group in [&CAPACITY, &QUEUE_PRIORITY, &PREEMPTION] {
        translation.add_group(group)?;
    }
    add_mappings(translation)?;
    let prefix = format!("{CAPACITY_PREFIX}user.");
    for user in translation.store.endings(&prefix).iter().filter_map(|rest| rest.strip_suffix(".max-parallel-apps")) {
        let value = translation.store.take(&format!("{prefix}{user}.max-parallel-apps"))?.expect("it was listed");
        translation
            .keys
            .insert(&["users", user, "max_parallel_apps"], value.item(Content::Integer(value.whole()?.max(0).into())));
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
    let is_dominant = Field::root(&translation.keys, translation.store.warnings)
        .get("scheduler")
        .get("calculator")
        .is_word("dominant");
    match types.filter(|_| !translation.extras.is_empty() && !is_dominant) {
        Some(types) => {
            Err(types.error("Hadoop does not start with extra resources unless it has the DominantResourceCalculator"))
        }
        None => Ok(()),
    }
}

/// Adds a queue and all below it. `origin` is that of the list that names it.
fn add_queue(translation: &Translation, queues: &mut Item, path: &str, origin: &Origin) -> Result<()> {
    if queues.get_mut(path).is_some() {
        return Err(origin.error(format!("queue {path} is listed twice")));
    }
    if path.matches('.').count() > DEEPEST_QUEUE || queues.entries().is_some_and(|all| all.len() > MAX_QUEUES) {
        return Err(origin.error(format!("there may be at most {MAX_QUEUES} queues, {DEEPEST_QUEUE} deep")));
    }
    let prefix = format!("{CAPACITY_PREFIX}{path}.");
    let children = translation.store.take(&format!("{prefix}queues"))?;
    let mut table = Item::empty_table(origin);
    if path != "root" {
        table.insert(&["capacity"], Item::new(Content::Float(0.0), origin));
    }
    fill_queue(translation, &mut table, &prefix)?;
    templates::fill(translation, &mut table, path)?;
    let is_empty = matches!(table.get_mut("capacity"), Some(Item { content: Content::Float(0.0), .. }));
    if is_empty && children.is_some() && table.get_mut("allow_zero_capacity_sum").is_none() {
        // A scenario would allow it.
        table.insert(&["allow_zero_capacity_sum"], Item::new(Content::Flag(false), origin));
    }
    queues.insert(&[path], table);
    let Some(children) = children else { return Ok(()) };
    for name in children.list() {
        if name.contains('.') {
            let advice = "list each queue under its own parent, by its short name";
            return Err(children.error(format!("{name} has a dot; {advice}")));
        }
        add_queue(translation, queues, &format!("{path}.{name}"), children.origin)?;
    }
    Ok(())
}

fn add_mappings(translation: &mut Translation) -> Result<()> {
    let take = |name: &str| translation.store.take(&format!("{CAPACITY_PREFIX}{name}"));
    let format = take("mapping-rule-format")?;
    let (inline, file) = (take("mapping-rule-json")?, take("mapping-rule-json-file")?);
    let (by_user, by_name) = (take("queue-mappings")?, translation.store.take(APPLICATION_MAPPINGS)?);
    let is_json = match format {
        Some(format) if !["legacy", "json"].contains(&format.text.trim()) => {
            return Err(format.error("choose legacy or json"));
        }
        format => format.is_some_and(|format| format.text.trim() == "json"),
    };
    let unused = if is_json { [&by_user, &by_name] } else { [&inline, &file] };
    for value in unused.into_iter().flatten().filter(|value| !value.text.trim().is_empty()) {
        value.warn(format!(
            "this has no effect, since mapping-rule-format is {}",
            if is_json { "json" } else { "legacy" }
        ));
    }
    let rules = match (is_json, inline, file) {
        (false, ..) => {
            if let Some(list) = by_name.map(|value| value.read(Form::List, &[])).transpose()?.flatten() {
                translation.keys.insert(&["scheduler", "application_mappings"], list);
            }
            return Ok(());
        }
        (_, Some(inline), _) => Some(syntax::parse_json(&inline.text, &|_| inline.origin.clone())?),
        (_, None, Some(file)) => rules_from_file(translation, &file)?,
        (_, None, None) => None,
    };
    translation.keys.get_mut("scheduler").and_then(|table| table.remove("queue_mappings"));
    let Some(mut list) = rules.and_then(|mut rules| rules.remove("rules")) else { return Ok(()) };
    let known = MAPPING_RULE.properties();
    if let Content::List(rules) = &mut list.content {
        for rule in rules {
            let fields: Vec<_> =
                known.iter().filter_map(|&(name, key, _)| Some((key.into(), rule.remove(name)?))).collect();
            for (name, item) in rule.entries().into_iter().flatten() {
                let remark = format!("{}: a mapping rule has no field `{name}`, so Hadoop ignores it", item.origin);
                match typos::near_miss(name, known.iter().map(|(field, ..)| *field)) {
                    Some(meant) => {
                        translation.store.warnings.add_likely_typo(format!("{remark}; did you mean `{meant}`?"))
                    }
                    None => translation.store.warnings.add(remark),
                }
            }
            rule.content = Content::Table(fields.into_iter().collect());
        }
    }
    translation.keys.insert(&["scheduler", "mapping_rules"], list);
    Ok(())
}

/// The property has a path on the ResourceManager's host, so the file is looked for beside the one that names it.
fn rules_from_file(translation: &mut Translation, value: &Value) -> Result<Option<Item>> {
    let name = value.text.trim().rsplit(['/', '\\']).next().unwrap_or_default();
    let path = Path::new(value.origin.file()).with_file_name(name);
    if !file_cache::is_file(&path) {
        return Err(value.error(format!("copy the rules to {}", path.display())));
    }
    let (text, input) = read_file(&path, "a configuration")?;
    translation.inputs.push(input);
    syntax::parse_file(&path, &text).map(Some)
}
