//! The CapacityScheduler's properties that a queue and a template both have, as a scenario's keys.

use super::properties::*;
use super::translation::Translation;
use super::values::java_number;
use crate::model::error::Result;
use crate::scenario::document::{Content, Item};

pub fn fill_queue(translation: &Translation, table: &mut Item, prefix: &str) -> Result<()> {
    let store = &translation.store;
    let is_root = prefix == format!("{CAPACITY_PREFIX}root.");
    let fill_share = |table: &mut Item, prefix: &str| {
        if !is_root {
            return translation.fill(table, prefix, SHARE.properties());
        }
        for (name, ..) in &SHARE.properties()[..2] {
            let value = store.take(&format!("{prefix}{name}"))?;
            let is_whole = |text: &str| text.ends_with('w') || matches!(java_number(text), Some(100.0 | -1.0));
            match value.filter(|value| !is_whole(value.text.trim())) {
                Some(value) if *name == "capacity" => {
                    value.warn("this has no effect, since root has the whole cluster")
                }
                Some(value) => value.not_modelled("a maximum for root, which has the whole cluster"),
                None => {}
            }
        }
        translation.fill(table, prefix, &SHARE.properties()[2..])
    };
    fill_share(table, prefix)?;
    translation.fill(table, prefix, QUEUE.properties())?;
    let start = format!("{prefix}user-settings.");
    for user in store.endings(&start).iter().filter_map(|rest| rest.strip_suffix(".weight")) {
        let value = store.take(&format!("{start}{user}.weight"))?.expect("it was listed");
        table.insert(&["user_weights", user], value.item(Content::Float(value.number()?)));
    }
    let start = format!("{prefix}accessible-node-labels.");
    for (label, name) in store.endings(&start).iter().filter_map(|rest| rest.split_once('.')) {
        if table.get_mut("labels").is_some_and(|labels| labels.get_mut(label).is_some()) {
            continue;
        }
        let origin = store.origin(&format!("{start}{label}.{name}"));
        let mut share = Item::empty_table(origin);
        fill_share(&mut share, &format!("{start}{label}."))?;
        if let Some(Item { content: Content::Float(..0.0 | 100.001..), origin }) = share.get_mut("maximum_capacity") {
            return Err(origin.error(format!("the maximum capacity for label {label} has to be from 0 to 100. Hadoop 3.4 refuses the -1 that files for older releases have; remove this line")));
        }
        table.insert(&["labels", label], share);
    }
    Ok(())
}
