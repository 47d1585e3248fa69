//! The command line's changes to a document.

use super::document::{Content, Entries, Item, Origin};
use super::{spelling, syntax};
use crate::model::error::Result;
use std::path::PathBuf;

/// Room for the deepest queue's path, and a bound on recursion.
const MOST_KEY_PARTS: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub policy: Option<String>,
    pub seed: Option<u64>,
    /// Each is `KEY=VALUE`.
    pub sets: Vec<String>,
    /// The n-th replaces the path of the n-th workload, or adds a workload.
    pub traces: Vec<PathBuf>,
}

impl Overrides {
    /// Also brings queues and expectations into their one spelling, so that a change finds what it replaces.
    pub(super) fn apply(&self, document: &mut Item) -> Result<()> {
        spelling::normalize(document)?;
        for (index, trace) in self.traces.iter().enumerate() {
            let origin = Origin::Argument(format!("--trace {}", trace.display()).into());
            let path = trace.to_str().ok_or_else(|| origin.error("the path is not UTF-8; rename the file"))?;
            put(document, &["workloads", &index.to_string(), "path"], Item::new(Content::Text(path.into()), &origin))?;
        }
        for assignment in &self.sets {
            set(document, assignment)?;
        }
        if let Some(seed) = self.seed {
            let origin = Origin::Argument(format!("--seed {seed}").into());
            put(document, &["seed"], Item::new(Content::Integer(seed.into()), &origin))?;
        }
        if let Some(policy) = &self.policy {
            let origin = Origin::Argument(format!("--policy {policy}").into());
            put(document, &["preemption", "policy"], Item::new(Content::Text(policy.clone()), &origin))?;
        }
        Ok(())
    }
}

fn set(document: &mut Item, assignment: &str) -> Result<()> {
    let origin = Origin::Argument(format!("--set {assignment}").into());
    let malformed = || origin.error("write KEY=VALUE, such as nodes.0.count=50");
    let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
    let parts: Vec<&str> = key.split('.').map(|part| part.trim().trim_matches(['"', '\''])).collect();
    if parts.contains(&"") || parts.len() > MOST_KEY_PARTS {
        return Err(malformed());
    }
    let value = syntax::parse_value(value.trim(), &origin)?;
    match parts[..] {
        ["queues", _, ..] => {
            let nested = parts[1..]
                .iter()
                .rev()
                .fold(value, |inner, &part| Item::new(Content::Table(Entries::from([(part.into(), inner)])), &origin));
            let queues = document.make_table(&origin).entry("queues".into()).or_insert(Item::empty_table(&origin));
            for (path, changes) in spelling::queues_by_path(&nested)? {
                let queue = queues.make_table(&origin).entry(path).or_insert(Item::empty_table(&origin));
                queue.make_table(&origin).extend(changes.entries().into_iter().flatten().map(clone_entry));
            }
        }
        ["expect", _, ..] => put(document, &["expect", &parts[1..].join(".")], value)?,
        _ => put(document, &parts, value)?,
    }
    spelling::normalize(document)
}

fn clone_entry((key, item): (&String, &Item)) -> (String, Item) {
    (key.clone(), item.clone())
}

/// Creates the tables and list entries that are missing on the way.
fn put(mut place: &mut Item, parts: &[&str], value: Item) -> Result<()> {
    let origin = &value.origin;
    let vacant = || Item::new(Content::Null, origin);
    for (depth, &part) in parts.iter().enumerate() {
        let index = part.parse::<usize>().ok();
        if matches!(place.content, Content::Null) && index.is_some() {
            place.content = Content::List(Vec::new());
        }
        place = match place {
            Item { content: Content::List(items), .. } => {
                let length = items.len();
                let index = index.filter(|&index| index <= length).ok_or_else(|| {
                    let list = parts[..depth].join(".");
                    origin.error(format!("`{list}` is a list of {length}; name an entry from 0, as in `{list}.0`"))
                })?;
                if index == length {
                    items.push(vacant());
                }
                &mut items[index]
            }
            other => other.make_table(origin).entry(part.into()).or_insert_with(vacant),
        };
    }
    *place = value;
    Ok(())
}
