//! What to say about the properties that no key of a scenario has taken.

use super::properties::*;
use super::translation::Translation;
use super::unmodelled::{self, Unmodelled};
use super::values::Value;
use crate::model::placement::{ancestors, short_name};
use crate::model::settings::SchedulerKind;
use crate::scenario::document::{Entries, Item, Origin};
use crate::scenario::warnings::Warnings;
use crate::scenario::{keys, suggest};
use indexmap::IndexMap;

/// Under these, a name that Hadoop does not know is reported even if it is like no other.
const SCHEDULING: [&str; 3] = ["yarn.scheduler.", "yarn.resourcemanager.scheduler.", "yarn.resourcemanager.monitor."];

/// Beyond this many, nothing is suggested, since each suggestion looks at every known name.
const MOST_SUGGESTIONS: usize = 500;

/// The same for the search for near misses, which every unknown name goes through.
const MOST_COMPARISONS: usize = 5000;

/// Remarks, of which those that say the same about the same topic in one file are told together.
#[derive(Default)]
pub struct Notes(IndexMap<(String, String, String), (String, Vec<String>)>);

impl Notes {
    pub fn add(&mut self, subject: &str, topic: &str, origin: &Origin, remark: &str) {
        (self.0.entry((origin.file().into(), topic.into(), remark.into())))
            .and_modify(|(_, lines)| lines.push(origin.lateness().to_string()))
            .or_insert_with(|| (format!("{origin}: {subject}: {remark}"), Vec::new()));
    }

    pub fn tell(self, warnings: &Warnings) {
        warnings.extend(self.0.into_values().map(|(first, lines)| match lines.len() {
            0 => first,
            1 => format!("{first} (likewise line {})", lines[0]),
            _ => format!("{first} (likewise lines {})", suggest::list(&lines)),
        }));
    }
}

pub fn report(translation: &Translation, kind: SchedulerKind) {
    let empty = Entries::new();
    let queues =
        translation.keys.entries().and_then(|keys| keys.get("queues")).and_then(Item::entries).unwrap_or(&empty);
    let (mut notes, mut judge) =
        (Notes::default(), Judge { kind, queues, global: global_names(), suggestions: 0, comparisons: 0 });
    for value in translation.store.leftovers() {
        if let Some((topic, remark)) = judge.remark(&value) {
            notes.add(&format!("`{}`", value.name), topic, value.origin, &remark);
        }
    }
    notes.tell(translation.store.warnings);
}

/// Every modelled name that has no queue, user or resource in it.
pub fn modelled_names() -> Vec<String> {
    let groups = [&SITE, &NODE, &CAPACITY, &QUEUE_PRIORITY, &PREEMPTION, &FAIR];
    let grouped = groups
        .into_iter()
        .flat_map(|group| group.properties.iter().map(|(name, ..)| format!("{}{name}", group.prefix)));
    grouped.chain(SINGLES.map(String::from)).collect()
}

fn global_names() -> Vec<String> {
    let lists = [("yarn.", unmodelled::SITE), (CAPACITY_PREFIX, unmodelled::CAPACITY), (FAIR_PREFIX, unmodelled::FAIR)];
    let others =
        lists.into_iter().flat_map(|(prefix, list)| list.iter().map(move |(name, ..)| format!("{prefix}{name}")));
    modelled_names().into_iter().chain(others).collect()
}

/// Every modelled name that follows a queue's path.
pub fn queue_names() -> impl Iterator<Item = &'static str> + Clone {
    let tables = [SHARE, QUEUE, MANAGED_PARENT, FLEXIBLE_PARENT].into_iter().flatten();
    tables.map(|(name, ..)| *name).chain(["queues", MANAGED, FLEXIBLE])
}

struct Judge<'a> {
    kind: SchedulerKind,
    queues: &'a Entries,
    global: Vec<String>,
    suggestions: usize,
    comparisons: usize,
}

/// The topic, by which like remarks are put together, and the remark.
type Remark<'a> = Option<(&'a str, String)>;

/// `None` if the name is not in the list.
fn unmodelled<'a>(list: &[Unmodelled], name: Option<&'a str>, value: &Value) -> Option<Remark<'a>> {
    let (name, text) = (name?, value.text.trim());
    let &(known, harmless, feature) =
        list.iter().find(|(known, ..)| *known == name || (known.ends_with('.') && name.starts_with(known)))?;
    let changes_nothing = match harmless {
        Some("user-group") => value.list().iter().all(|rule| ["user-group", "app-name"].contains(rule)),
        Some(harmless) => text.eq_ignore_ascii_case(harmless),
        None => text.is_empty(),
    };
    Some((!changes_nothing).then(|| (known, format!("not modelled: {feature}"))))
}

impl Judge<'_> {
    fn remark<'v>(&mut self, value: &'v Value) -> Remark<'v> {
        let name = value.name.as_str();
        let after = |prefix: &str| name.strip_prefix(prefix);
        if unmodelled::HARMLESS.iter().any(|start| after("yarn.").is_some_and(|rest| rest.starts_with(start))) {
            return unmodelled(unmodelled::SITE, after("yarn."), value).flatten();
        }
        let is_fair =
            after(FAIR_PREFIX).is_some() || FAIR.properties.iter().any(|(known, ..)| after(FAIR.prefix) == Some(known));
        let is_capacity = [CAPACITY_PREFIX, PREEMPTION.prefix, MONITOR, MONITOR_POLICIES, APPLICATION_MAPPINGS];
        let is_foreign = match self.kind {
            SchedulerKind::Capacity => is_fair || name.ends_with(".increment-allocation"),
            SchedulerKind::Fair => is_capacity.iter().any(|start| name.starts_with(start)),
        };
        if is_foreign {
            return Some(("", format!("this has no effect, since the {} runs", keys::class_name(self.kind))));
        }
        (unmodelled(unmodelled::SITE, after("yarn."), value))
            .or_else(|| unmodelled(unmodelled::CAPACITY, after(CAPACITY_PREFIX), value))
            .or_else(|| unmodelled(unmodelled::FAIR, after(FAIR_PREFIX), value))
            .unwrap_or_else(|| match after(CAPACITY_PREFIX).filter(|rest| rest.starts_with("root.")) {
                Some(rest) => self.about_a_queue(rest, value),
                None => self.unknown(name),
            })
    }

    fn nearest<'k>(&mut self, word: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
        self.suggestions += 1;
        (self.suggestions <= MOST_SUGGESTIONS).then(|| suggest::nearest(word, known)).flatten()
    }

    fn unknown<'v>(&mut self, name: &'v str) -> Remark<'v> {
        let is_close = |known: &&String| {
            known.len().abs_diff(name.len()) <= 2
                && strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase()) <= 2
        };
        self.comparisons += 1;
        let mut nearest =
            self.global.iter().take_while(|_| self.comparisons <= MOST_COMPARISONS).find(is_close).cloned();
        let Some(area) = SCHEDULING.iter().find(|start| name.starts_with(*start)) else {
            let is_about_a_type = name.starts_with(RESOURCE_TYPES) && name.ends_with("-allocation");
            return nearest
                .map(|known| format!("Hadoop has no such property; did you mean `{known}`?"))
                .or(is_about_a_type
                    .then(|| format!("this has no effect, since the resource is not in {RESOURCE_TYPES}")))
                .map(|remark| (name, remark));
        };
        let rest = name.strip_prefix(CAPACITY_PREFIX).unwrap_or_default();
        if rest.split_once('.').is_some_and(|(queue, _)| self.queues.contains_key(&format!("root.{queue}"))) {
            nearest = Some(format!("{CAPACITY_PREFIX}root.{rest}"));
        }
        if nearest.is_none() {
            // A long common start would make any two names look alike.
            let start = [CAPACITY_PREFIX, FAIR_PREFIX, PREEMPTION.prefix]
                .into_iter()
                .find(|start| name.starts_with(start))
                .unwrap_or(area);
            let endings: Vec<String> =
                self.global.iter().filter_map(|known| known.strip_prefix(start)).map(String::from).collect();
            nearest = self
                .nearest(&name[start.len()..], endings.iter().map(String::as_str))
                .map(|end| format!("{start}{end}"));
        }
        Some((name, format!("Hadoop has no such property{}", did_you_mean(nearest.as_deref()))))
    }

    /// `rest` starts with a queue's path.
    fn about_a_queue<'v>(&mut self, rest: &'v str, value: &Value) -> Remark<'v> {
        let endings = || rest.match_indices('.').map(|(dot, _)| &rest[dot + 1..]);
        if let Some(remark) = endings().find_map(|ending| unmodelled(unmodelled::QUEUE, Some(ending), value)) {
            return remark;
        }
        let queue = ancestors(rest).find(|path| self.queues.contains_key(*path)).unwrap_or("root");
        let own = &rest[queue.len() + 1..];
        let last = short_name(rest);
        if unmodelled::HARMLESS_IN_A_QUEUE.iter().any(|start| own.starts_with(start) || last.starts_with(start)) {
            return None;
        }
        let known =
            endings().find(|ending| queue_names().any(|name| name == *ending)).or((last == "weight").then_some(last));
        let first = own.split('.').next().unwrap_or(own);
        let is_for_creation =
            ["auto-create-child-queue", "auto-queue-creation-v2", "leaf-queue-template", "*"].contains(&first);
        match known {
            Some(_) if is_for_creation => {
                Some((queue, format!("this has no effect on any queue that {queue} may create")))
            }
            Some(known) if known != own && self.is_creating(queue) => {
                Some((queue, "not modelled: settings for a single dynamic queue, which gets its template's".into()))
            }
            Some(known) if known != own && first != "user-settings" => {
                let siblings = self
                    .queues
                    .keys()
                    .filter(|path| ancestors(path).next() == Some(queue))
                    .map(|path| short_name(path));
                let doubt = did_you_mean(self.nearest(first, siblings));
                Some((first, format!("this has no effect, since {queue}.queues does not list {first}{doubt}")))
            }
            _ => {
                let names = queue_names().chain(unmodelled::QUEUE.iter().map(|(name, ..)| *name));
                let word = if is_for_creation && own.contains("template.") || first == "accessible-node-labels" {
                    last
                } else {
                    own
                };
                Some((own, format!("Hadoop has no such property{}", did_you_mean(self.nearest(word, names)))))
            }
        }
    }

    fn is_creating(&self, queue: &str) -> bool {
        self.queues.get(queue).and_then(Item::entries).is_some_and(|keys| keys.contains_key("auto_create"))
    }
}

fn did_you_mean(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
