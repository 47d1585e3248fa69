//! Queue paths and summary keys contain dots, so each can be written quoted or nested. This leaves one spelling.

use super::document::{Content, Entries, Item};
use super::keys::QUEUE_TABLES;
use crate::model::error::Result;
use crate::model::limits::{DEEPEST_QUEUE, MAX_QUEUES};
use crate::model::queue_mapping::full_path;

pub fn normalize(document: &mut Item) -> Result<()> {
    let Content::Table(sections) = &mut document.content else {
        return Err(document.origin.error(format!("a scenario is a table of keys, not {}", document.content)));
    };
    if let Some(queues) = sections.get_mut("queues").filter(|queues| queues.entries().is_some()) {
        queues.content = Content::Table(queues_by_path(queues)?);
    }
    for name in ["expect", "tolerance"] {
        let Some(section) = sections.get_mut(name).filter(|section| section.entries().is_some()) else { continue };
        let mut flat = Entries::new();
        for (key, item) in section.dotted_keys() {
            if flat.insert(key.clone(), item.clone()).is_some() {
                return Err(item.origin.error(format!("`{name}.{key}` is given twice; keep one")));
            }
        }
        section.content = Content::Table(flat);
    }
    Ok(())
}

/// Each queue's own keys by its full path, with parents before their children.
pub fn queues_by_path(section: &Item) -> Result<Entries> {
    let mut queues = Entries::new();
    for (name, queue) in section.entries().into_iter().flatten() {
        if queue.entries().is_none() {
            let advice = "put a queue's keys under its name, as in `queues.prod.capacity`";
            return Err(queue.origin.error(format!("`queues.{name}` is {}, not a queue; {advice}", queue.content)));
        }
        add_queue(&mut queues, &full_path(name), queue)?;
    }
    Ok(queues)
}

fn add_queue(queues: &mut Entries, path: &str, queue: &Item) -> Result<()> {
    let origin = &queue.origin;
    if path.matches('.').count() > DEEPEST_QUEUE {
        return Err(origin.error(format!("queues may be nested at most {DEEPEST_QUEUE} deep")));
    }
    for end in path.match_indices('.').map(|(end, _)| end).chain([path.len()]) {
        queues.entry(path[..end].into()).or_insert_with(|| Item::empty_table(origin));
    }
    // Root is not counted.
    if queues.len() > MAX_QUEUES + 1 {
        return Err(origin.error(format!("a scenario may have at most {MAX_QUEUES} queues")));
    }
    for (key, item) in queue.entries().into_iter().flatten() {
        if item.entries().is_some() && !QUEUE_TABLES.contains(&key.as_str()) {
            add_queue(queues, &format!("{path}.{key}"), item)?;
        } else if queues[path].make_table(origin).insert(key.clone(), item.clone()).is_some() {
            return Err(item.origin.error(format!("`{key}` is given twice for queue {path}; keep one")));
        }
    }
    Ok(())
}
