//! The properties of MapReduce jobs, as the scenario's `[mapreduce]` section.

use super::properties::*;
use super::sources::{ConfFile, Role};
use super::translation::Translation;
use crate::model::error::Result;
use crate::scenario::document::{Content, Item};
use crate::scenario::field::Field;
use crate::scenario::keys::SCHEDULER;

/// Hadoop's own sizes in MB, where they are not those of a scenario.
const HADOOPS_MEMORY: [(&str, i128); 2] = [("am", 1536), ("reduce", 1024)];

const DEFAULT_HEAP_RATIO: f32 = 0.8;

pub fn translate(translation: &mut Translation, sources: &[ConfFile], scenario: &Field) -> Result<()> {
    let mut keys = Item::empty_table(&translation.keys.origin);
    translation.fill(&mut keys, MAPREDUCE.prefix, MAPREDUCE.properties())?;
    let mut section = keys.remove("mapreduce").unwrap_or(keys);
    for (container, prefix) in MAPREDUCE_CONTAINERS {
        let mut size = section.remove(container).unwrap_or_else(|| Item::empty_table(&section.origin));
        if size.get_mut("memory").is_some_and(|memory| matches!(memory.content, Content::Integer(..=0))) {
            size.remove("memory");
        }
        if container != "am"
            && let Some(memory) = memory_for_heap(translation, container)?
        {
            size.make_table(&memory.origin).entry("memory".into()).or_insert(memory);
        }
        size.overlay(translation.amounts(prefix, &translation.extras)?, &mut |_, _| {});
        if !size.dotted_keys().is_empty() {
            section.insert(&[container], size);
        }
    }
    // A value that equals what a job has when the site says nothing is left out.
    section.make_table(&translation.keys.origin).retain(|key, item| match &item.content {
        Content::Text(text) => !text.is_empty() && (key != "queue" || text != "default"),
        Content::Integer(number) => *number > 0 || key != "max_attempts",
        _ => true,
    });
    cap_attempts(translation, &mut section, scenario);

    let file = sources.iter().find(|source| source.role == Role::MapReduce && source.is_named_for_its_role());
    let first_key = section.dotted_keys().first().map(|(_, item)| item.origin.clone());
    let Some(origin) = file.map(|file| file.origin.clone()).or(first_key) else { return Ok(()) };
    for (container, memory_mb) in HADOOPS_MEMORY {
        let is_given = section.get_mut(container).and_then(|size| size.get_mut("memory")).is_some();
        if !is_given && !scenario.get("mapreduce").get(container).get("memory").is_given() {
            section.insert(&[container, "memory"], Item::new(Content::Integer(memory_mb), &origin));
        }
    }
    translation.keys.insert(&["mapreduce"], section);
    Ok(())
}

/// The container that a task's `-Xmx` implies. Hadoop: `JobConf#getMemoryRequired`.
fn memory_for_heap(translation: &Translation, task: &str) -> Result<Option<Item>> {
    let store = &translation.store;
    let ratio = store.take(HEAP_RATIO)?.map(|ratio| ratio.number()).transpose()?;
    let own = store.take(&format!("mapreduce.{task}.java.opts"))?.or(store.take(CHILD_JAVA_OPTIONS)?);
    let administrators = store.take(&format!("mapreduce.admin.{task}.child.java.opts"))?;
    for options in [own, administrators].into_iter().flatten() {
        if let Some(heap_mb) = options.text.split_ascii_whitespace().rev().find_map(heap_mb) {
            let memory_mb = (heap_mb as f32 / ratio.map_or(DEFAULT_HEAP_RATIO, |ratio| ratio as f32)).ceil();
            return Ok((heap_mb > 0).then(|| options.item(Content::Integer(memory_mb as i128))));
        }
    }
    Ok(None)
}

fn heap_mb(option: &str) -> Option<u64> {
    let size = option.strip_prefix("-Xmx")?.to_ascii_lowercase();
    let mut units = [("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30), ("", 1)].into_iter();
    units.find_map(|(unit, bytes)| Some(size.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(bytes)? >> 20))
}

/// A ResourceManager that is told nothing allows two attempts, whatever a job asks for.
fn cap_attempts(translation: &Translation, section: &mut Item, scenario: &Field) {
    let files = Field::root(&translation.keys, translation.store.warnings);
    let is_limit_given = [&files, scenario].iter().any(|keys| {
        ["am_max_attempts", "am_global_max_attempts"].iter().any(|key| keys.get("scheduler").get(key).is_given())
    });
    let usual = SCHEDULER.am_max_attempts.default();
    if let Some(Item { content: Content::Integer(attempts), origin }) = section.get_mut("max_attempts")
        && *attempts > usual.into()
        && !is_limit_given
    {
        *attempts = usual.into();
        let remark = format!("a job gets only {usual}, unless yarn.resourcemanager.am.max-attempts allows more");
        translation.store.warnings.add(format!("{origin}: `mapreduce.am.max-attempts`: {remark}"));
    }
}
