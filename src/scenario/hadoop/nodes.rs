//! What the files say of nodes: their sizes, and whether they have labels.

use super::properties::*;
use super::sources::{ConfFile, Role};
use super::translation::Translation;
use super::values::Value;
use crate::model::error::Result;
use crate::scenario::document::{Content, Item};
use crate::scenario::field::Field;

/// The tables of `[[nodes]]`, and those of the nodes that events bring.
fn groups(document: &mut Item) -> Vec<&mut Item> {
    let Content::Table(sections) = &mut document.content else { return Vec::new() };
    let mut groups = Vec::new();
    for (name, section) in sections {
        match (name.as_str(), &mut section.content) {
            ("nodes", Content::List(tables)) => groups.extend(tables),
            ("events", Content::List(events)) => {
                groups.extend(events.iter_mut().filter_map(|event| event.get_mut("join")))
            }
            _ => {}
        }
    }
    groups.retain(|group| group.entries().is_some());
    groups
}

/// A NodeManager's size is the default for the scenario's groups, since each host has a file of its own.
pub fn size(translation: &Translation, sources: &[ConfFile], document: &mut Item) -> Result<()> {
    let size = configured_size(translation, sources)?;
    let warnings = translation.store.warnings;
    let mut groups = groups(document);
    for (dotted, item) in size.dotted_keys() {
        let keys: Vec<&str> = dotted.splitn(2, '.').collect();
        let configured = Field::root(item, warnings).bare_number();
        let not_used = |why: &str| warnings.add(format!("{}: this is not used, since {why}", item.origin));
        // A list of nodes says `gpu` for Hadoop's `yarn.io/gpu`, and nothing for the nodes that have none.
        let has_short_name = |group: &&mut Item| {
            let short_name = dotted.strip_prefix("resources.yarn.io/");
            short_name.is_some_and(|name| Field::root(group, warnings).get("resources").get(name).is_given())
        };
        if groups.iter().any(has_short_name) {
            not_used("the scenario says which nodes have that resource");
            continue;
        }
        let mut is_used = groups.is_empty();
        for group in &mut groups {
            let Some(own) = own_value(&Field::root(group, warnings), &keys) else {
                group.insert(&keys, item.clone());
                is_used = true;
                continue;
            };
            let in_mb = || own.megabytes().ok().flatten().map(|mb| mb as f64);
            is_used |= configured == if keys == ["memory"] { in_mb() } else { own.bare_number() };
        }
        if !is_used {
            not_used(&format!("the scenario's nodes have their own `{dotted}`"));
        }
    }
    Ok(())
}

/// `None` if the group does not give the key.
fn own_value<'a>(group: &Field<'a>, keys: &[&str]) -> Option<Field<'a>> {
    let field = match keys {
        [table, resource] => group.get(table).dotted_entries().ok()?.into_iter().find(|(name, _)| name == resource)?.1,
        _ => group.get(keys[0]),
    };
    field.is_given().then_some(field)
}

/// Hadoop: `NodeManagerHardwareUtils#getNodeResources`.
fn configured_size(translation: &Translation, sources: &[ConfFile]) -> Result<Item> {
    let store = &translation.store;
    let mut size = Item::empty_table(&translation.keys.origin);
    translation.fill(&mut size, NODE.prefix, NODE.properties())?;
    // Hadoop's -1 leaves it to the host.
    size.make_table(&translation.keys.origin).retain(|_, item| !matches!(item.content, Content::Integer(-1)));

    let names = store.endings(NODE_RESOURCE_PREFIX).into_iter().filter(|name| !["memory-mb", "vcores"].contains(name));
    let extras: Vec<String> = names.map(String::from).collect();
    let declares_types = sources.iter().any(|source| matches!(source.role, Role::Site | Role::ResourceTypes));
    let is_undeclared = |name: &&String| *name == "memory" || declares_types && !translation.extras.contains(name);
    if let Some(name) = extras.iter().find(is_undeclared) {
        let cause = format!("the resource {name}, which is not memory-mb, vcores or one of {RESOURCE_TYPES}");
        let origin = store.origin(&format!("{NODE_RESOURCE_PREFIX}{name}"));
        return Err(origin.error(format!("a NodeManager does not start with {cause}")));
    }
    size.overlay(translation.amounts(NODE_RESOURCE_PREFIX, &extras)?, &mut |_, _| {});
    Ok(size)
}

/// Obeys the switch for node labels, and then the default label for AMs under Apache's name or EMR's.
pub fn label(translation: &mut Translation, sources: &[ConfFile], document: &mut Item) -> Result<()> {
    let store = &translation.store;
    let (name, key, form) = AM_LABEL.properties()[0];
    let is_set = |label: &Value| !label.text.trim().is_empty();
    let apaches = store.take(&format!("{}{name}", AM_LABEL.prefix))?.filter(is_set);
    let emrs = store.take(EMR_AM_LABEL)?.filter(is_set);
    let mut labelled = groups(document);
    labelled.retain(|group| !Field::root(group, store.warnings).get("label").text().is_empty());

    let switch = store.take(NODE_LABELS)?;
    if let Some(switch) = switch.as_ref().filter(|switch| switch.flag() == Some(false)) {
        if let Some(label) = apaches {
            let cause = format!("{} turns labels off", switch.origin);
            return Err(label.error(format!("Hadoop then rejects every application, since {cause}")));
        }
        if let Some(label) = emrs {
            label.warn(format!("this has no effect, since {NODE_LABELS} is false"));
        }
        if !labelled.is_empty() {
            switch.warn("the labels of the scenario's nodes are therefore ignored");
        }
        for group in labelled {
            group.remove("label");
        }
        return Ok(());
    }
    let site = sources.iter().find(|source| source.role == Role::Site && source.is_named_for_its_role());
    if let Some(site) = site.filter(|_| switch.is_none() && !labelled.is_empty()) {
        let remark = format!("the scenario's nodes have labels, for which a cluster needs {NODE_LABELS} here");
        store.warnings.add(format!("{}: {remark}", site.origin));
    }
    if let (Some(apaches), Some(emrs)) = (&apaches, &emrs)
        && apaches.text.trim() != emrs.text.trim()
    {
        emrs.warn(format!("this is not used, since {} gives AMs another label", apaches.origin));
    }
    if let Some(label) = apaches.or(emrs)
        && let Some(item) = label.read(form, &[])?
    {
        translation.keys.insert(&key.split('.').collect::<Vec<_>>(), item);
    }
    Ok(())
}
