//! The properties with which the CapacityScheduler creates queues, as a scenario's keys.

use super::properties::*;
use super::queue::fill_queue;
use super::translation::Translation;
use crate::model::error::Result;
use crate::model::queue_mapping::CreationLimits;
use crate::scenario::document::{Content, Item};

/// Adds `auto_create` and its templates to a declared queue.
pub fn fill(translation: &Translation, table: &mut Item, path: &str) -> Result<()> {
    let (store, prefix) = (&translation.store, format!("{CAPACITY_PREFIX}{path}."));
    let (is_managed, is_flexible) =
        (store.flag(&format!("{prefix}{MANAGED}"))?, store.flag(&format!("{prefix}{FLEXIBLE}"))?);
    let mut choose = |name, way: &str| {
        table.insert(&["auto_create"], Item::new(Content::Text(way.into()), store.origin(&format!("{prefix}{name}"))));
    };
    if is_managed == Some(true) {
        choose(MANAGED, "managed");
        translation.fill(table, &prefix, MANAGED_PARENT.properties())?;
        let mut template = Item::empty_table(&table.origin);
        fill_queue(translation, &mut template, &format!("{prefix}{MANAGED_TEMPLATE}"))?;
        table.insert(&["leaf_template"], template);
    } else if is_flexible == Some(true) {
        choose(FLEXIBLE, "flexible");
        translation.fill(table, &prefix, FLEXIBLE_PARENT.properties())?;
        let depth = maximum_depth(translation, &prefix)?;
        fill_flexible(translation, table, path.split('.').collect(), depth)?;
    }
    Ok(())
}

fn maximum_depth(translation: &Translation, prefix: &str) -> Result<usize> {
    let take = |prefix| translation.store.take(&format!("{prefix}{}", FLEXIBLE_PARENT.properties()[1].0));
    let depth = take(prefix)?.or(take(CAPACITY_PREFIX)?).map(|value| value.whole()).transpose()?;
    Ok(depth
        .map_or(CreationLimits::default().maximum_depth as usize, |depth| depth.clamp(0, MAX_TEMPLATE_DEPTH) as usize))
}

/// Below this, dynamic queues get Hadoop's defaults, and their templates are reported as unused.
const MAX_TEMPLATE_DEPTH: i64 = 8;

/// `parts` is the path of a parent, with `*` for each dynamic queue in it. `levels` may still be created below it.
fn fill_flexible(translation: &Translation, table: &mut Item, parts: Vec<&str>, levels: usize) -> Result<()> {
    // Its own path, then that with ever more of its end as `*`.
    let most_wild = maximum_depth(translation, &format!("{CAPACITY_PREFIX}{}.", parts.join(".")))?.min(parts.len() - 1);
    let pattern = |wild: usize| [&parts[..parts.len() - wild], &vec!["*"; wild][..]].concat().join(".");
    let patterns: Vec<String> =
        (0..=most_wild).filter(|&wild| parts[parts.len() - wild - 1] != "*").map(pattern).collect();
    for (key, start) in FLEXIBLE_TEMPLATES {
        let mut template = Item::empty_table(&table.origin);
        // The weakest first, so that a stronger one replaces its values.
        for start in [ANY_TEMPLATE, start] {
            for pattern in patterns.iter().rev() {
                let (prefix, mut layer) =
                    (format!("{CAPACITY_PREFIX}{pattern}.{start}"), Item::empty_table(&table.origin));
                fill_queue(translation, &mut layer, &prefix)?;
                if key == "parent_template" {
                    translation.fill(&mut layer, &prefix, &FLEXIBLE_PARENT.properties()[..1])?;
                }
                template.overlay(layer, &mut |_, _| {});
            }
        }
        if key == "parent_template" && levels > 1 {
            fill_flexible(translation, &mut template, [&parts[..], &["*"]].concat(), levels - 1)?;
        }
        let is_unused =
            template.entries().is_some_and(|keys| keys.is_empty()) || (key == "parent_template" && levels < 2);
        if !is_unused {
            table.insert(&[key], template);
        }
    }
    Ok(())
}
