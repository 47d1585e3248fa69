//! What to say about the properties that no key of a scenario has taken.

use super::notes::{Notes, Remark};
use super::properties::*;
use super::readers::Reader;
use super::translation::Translation;
use super::unmodelled::{self, UNMODELLED, Unmodelled};
use super::values::Value;
use super::{known, typos};
use crate::model::queue_mapping::{ancestors, short_name};
use crate::model::settings::SchedulerKind;
use crate::scenario::document::{Entries, Item};
use crate::scenario::keys;
use crate::scenario::suggest::{self, did_you_mean};
use std::sync::LazyLock;

/// Under these, a name that Hadoop does not know is reported even if it is like no other.
const SCHEDULING: [&str; 3] = ["yarn.scheduler.", "yarn.resourcemanager.scheduler.", "yarn.resourcemanager.monitor."];

/// Beyond this many unknown names, none is compared with the known ones, since each comparison looks at them all.
const MAX_COMPARISONS: usize = 5000;

/// The words that may follow a queue's path and are no child's name.
const SECTIONS_OF_A_QUEUE: [&str; 7] = [
    "accessible-node-labels",
    "user-settings",
    "leaf-queue-template",
    "auto-create-child-queue",
    "auto-queue-creation-v2",
    "ordering-policy",
    "intra-queue-preemption",
];

/// Every name that has to do with scheduling, and has no queue, user or resource in it.
static GLOBAL_NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| modelled_names().into_iter().chain(unmodelled_names()).collect());

pub fn report(translation: &Translation, kind: SchedulerKind) {
    let empty = Entries::new();
    let queues =
        translation.keys.entries().and_then(|keys| keys.get("queues")).and_then(Item::entries).unwrap_or(&empty);
    let (mut notes, mut explainer) = (Notes::default(), Explainer { kind, queues, translation, comparisons: 0 });
    let (unused, misplaced) = (translation.store.unused(), translation.store.misplaced());
    for (value, is_misplaced) in unused.iter().map(|it| (it, false)).chain(misplaced.iter().map(|it| (it, true))) {
        let remark = if is_misplaced { explainer.about_a_misplaced(value) } else { explainer.remark(value) };
        if let Some(remark) = remark {
            notes.add(&format!("`{}`", value.name), value.origin, remark);
        }
    }
    notes.tell(translation.store.warnings);
}

/// Whether Hadoop reads the property, and it has to do with scheduling.
pub fn affects_scheduling(name: &str) -> bool {
    let containers = MAPREDUCE_CONTAINERS.map(|(_, prefix)| prefix);
    let families = [CAPACITY_PREFIX, AM_PREEMPTION, RESOURCE_TYPES, NODE_RESOURCE_PREFIX];
    let is_in_a_family = families.iter().chain(&containers).any(|prefix| name.starts_with(prefix));
    let name = known::present_name(name);
    GLOBAL_NAMES.iter().any(|known| known == name) || (is_in_a_family && !is_harmless(name))
}

fn is_harmless(name: &str) -> bool {
    let rest = name.strip_prefix("yarn.").unwrap_or_default();
    unmodelled::HARMLESS.iter().any(|start| rest.starts_with(start))
}

/// Every modelled name that has no queue, user or resource in it.
pub fn modelled_names() -> Vec<String> {
    let names = |group: &'static Group| group.properties().iter().map(|(name, ..)| format!("{}{name}", group.prefix));
    GLOBAL_GROUPS.into_iter().flat_map(names).chain(SINGLES.map(String::from)).collect()
}

/// The same for the names that are not modelled.
pub fn unmodelled_names() -> impl Iterator<Item = String> {
    UNMODELLED.into_iter().flat_map(|(prefix, list)| list.iter().map(move |(name, ..)| format!("{prefix}{name}")))
}

/// Every modelled name that follows a queue's path.
pub fn queue_names() -> impl Iterator<Item = &'static str> + Clone {
    let tables = QUEUE_GROUPS.iter().flat_map(|group| group.properties());
    tables.map(|(name, ..)| *name).chain(["queues", MANAGED, FLEXIBLE])
}

/// Works out why a property was not used.
struct Explainer<'a> {
    kind: SchedulerKind,
    queues: &'a Entries,
    translation: &'a Translation<'a>,
    comparisons: usize,
}

fn find_unmodelled(name: &str) -> Option<&'static Unmodelled> {
    let mut all = UNMODELLED.iter().flat_map(|(prefix, list)| list.iter().map(move |entry| (prefix, entry)));
    all.find(|(prefix, entry)| name.strip_prefix(**prefix) == Some(entry.0)).map(|(_, entry)| entry)
}

/// `None` if the value is one with which the property changes nothing.
fn not_modelled(&(name, harmless, feature): &Unmodelled, value: &Value) -> Option<Remark> {
    let text = value.text.trim();
    let changes_nothing = match harmless {
        Some("user-group") => value.list().iter().all(|rule| ["user-group", "app-name"].contains(rule)),
        Some(harmless) => text.eq_ignore_ascii_case(harmless),
        None => text.is_empty(),
    };
    (!changes_nothing).then(|| Remark::new(name, format!("not modelled: {feature}")))
}

fn of_another_release(topic: &str) -> Remark {
    Remark::new(topic, "this is from another release or distribution, and Hadoop 3.4 ignores it")
}

impl Explainer<'_> {
    fn is_foreign(&self, name: &str) -> bool {
        let is_in =
            |group: &Group| group.properties().iter().any(|(known, ..)| name.strip_prefix(group.prefix) == Some(known));
        match self.kind {
            SchedulerKind::Capacity => {
                name.starts_with(FAIR_PREFIX) || is_in(&FAIR) || name.ends_with(".increment-allocation")
            }
            SchedulerKind::Fair => {
                let starts =
                    [CAPACITY_PREFIX, PREEMPTION.prefix, MONITOR, MONITOR_POLICIES, APPLICATION_MAPPINGS, EMR_AM_LABEL];
                starts.iter().any(|start| name.starts_with(start)) || is_in(&AM_LABEL)
            }
        }
    }

    fn remark(&mut self, value: &Value) -> Option<Remark> {
        let name = value.name.as_str();
        if self.is_foreign(name) && !is_harmless(name) {
            let scheduler = keys::class_name(self.kind);
            return Some(Remark::new("", format!("this has no effect, since the {scheduler} runs")));
        }
        if let Some(entry) = find_unmodelled(name) {
            return not_modelled(entry, value);
        }
        if is_harmless(name) || known::is_property(name) || GLOBAL_NAMES.iter().any(|known| known == name) {
            return None;
        }
        if known::is_of_another_release(name) {
            return Some(of_another_release(name));
        }
        match name.strip_prefix(CAPACITY_PREFIX).filter(|rest| rest.starts_with("root.")) {
            Some(rest) => self.about_a_queue(rest, value),
            None => self.about_a_resource(name).or_else(|| self.unknown(name)),
        }
    }

    fn about_a_misplaced(&mut self, value: &Value) -> Option<Remark> {
        let name = value.name.as_str();
        if !affects_scheduling(name) {
            return self.remark(value).filter(|remark| remark.is_typo);
        }
        let changes_nothing = find_unmodelled(name).is_some_and(|entry| not_modelled(entry, value).is_none());
        if changes_nothing || self.is_foreign(name) {
            return None;
        }
        let (home, topic) = (Reader::of(name).home(), if name.starts_with(CAPACITY_PREFIX) { "" } else { name });
        Some(Remark::new(topic, format!("this has no effect in this file; it belongs in {home}")))
    }

    /// Counts a search among the known names, and says whether there is still time for it.
    fn may_compare(&mut self) -> bool {
        self.comparisons += 1;
        self.comparisons <= MAX_COMPARISONS
    }

    /// For a name that holds a resource's, such as `yarn.resource-types.gpu.maximum-allocation`.
    fn about_a_resource(&self, name: &str) -> Option<Remark> {
        let declared = || ["memory-mb", "vcores"].into_iter().chain(self.translation.extras.iter().map(String::as_str));
        let of_a_container = MAPREDUCE_CONTAINERS.iter().find_map(|(_, prefix)| name.strip_prefix(prefix));
        let resource = match of_a_container {
            Some(_) if typos::meant_property(name, &GLOBAL_NAMES).is_some() => return None,
            Some(resource) => resource,
            None => {
                let (resource, last) = name.strip_prefix(RESOURCE_TYPES)?.strip_prefix('.')?.rsplit_once('.')?;
                let bounds = BOUNDS.map(|(bound, _)| bound);
                if !bounds.contains(&last) {
                    return typos::near_miss(last, bounds).map(|meant| Remark::misspelt(name, meant));
                }
                resource
            }
        };
        let cause = format!("this has no effect, since {resource} is not in {RESOURCE_TYPES}");
        Some(match typos::near_miss(resource, declared()).or((resource == "memory").then_some("memory-mb")) {
            Some(meant) => Remark::likely_typo(name, format!("{cause}; did you mean `{meant}`?")),
            None => Remark::new(name, cause),
        })
    }

    fn unknown(&mut self, name: &str) -> Option<Remark> {
        let area = SCHEDULING.into_iter().find(|start| name.starts_with(start));
        if !self.may_compare() {
            return area.map(|_| Remark::new(name, "Hadoop has no such property"));
        }
        let rest = name.strip_prefix(CAPACITY_PREFIX).unwrap_or_default();
        if rest.split_once('.').is_some_and(|(queue, _)| self.queues.contains_key(&format!("root.{queue}"))) {
            return Some(Remark::misspelt(name, &format!("{CAPACITY_PREFIX}root.{rest}")));
        }
        if rest.starts_with("user.") && typos::is_near(short_name(rest), "max-parallel-apps") {
            return Some(Remark::misspelt(name, "max-parallel-apps"));
        }
        if let Some(meant) = typos::meant_property(name, &GLOBAL_NAMES) {
            return Some(Remark::misspelt(name, &meant));
        }
        // A long common start would make any two names look alike.
        let starts = [CAPACITY_PREFIX, FAIR_PREFIX, PREEMPTION.prefix];
        let start = starts.into_iter().find(|start| name.starts_with(start)).or(area)?;
        let endings = || GLOBAL_NAMES.iter().filter_map(|known| known.strip_prefix(start));
        if let Some(ending) = typos::near_miss(&name[start.len()..], endings()) {
            return Some(Remark::misspelt(name, &format!("{start}{ending}")));
        }
        let nearest = suggest::nearest(&name[start.len()..], endings()).map(|ending| format!("{start}{ending}"));
        Some(Remark::new(name, format!("Hadoop has no such property{}", did_you_mean(nearest.as_deref()))))
    }

    /// `rest` starts with a queue's path.
    fn about_a_queue(&mut self, rest: &str, value: &Value) -> Option<Remark> {
        let endings = || rest.match_indices('.').map(|(dot, _)| &rest[dot + 1..]);
        if let Some(entry) = endings().find_map(|ending| unmodelled::QUEUE.iter().find(|(known, ..)| *known == ending))
        {
            return not_modelled(entry, value);
        }
        let queue = ancestors(rest).find(|path| self.queues.contains_key(*path)).unwrap_or("root");
        let own = &rest[queue.len() + 1..];
        let last = short_name(rest);
        if unmodelled::HARMLESS_IN_A_QUEUE.iter().any(|start| own.starts_with(start) || last.starts_with(start)) {
            return None;
        }
        if known::is_of_another_release(last) {
            return Some(of_another_release(last));
        }
        let known =
            endings().find(|ending| queue_names().any(|name| name == *ending)).or((last == "weight").then_some(last));
        let first = own.split('.').next().unwrap_or(own);
        let may_compare = self.may_compare();
        if may_compare && let Some(meant) = meant_in_a_queue(own, known.is_some()) {
            return Some(Remark::misspelt(own, meant));
        }
        let is_for_creation =
            ["auto-create-child-queue", "auto-queue-creation-v2", "leaf-queue-template", "*"].contains(&first);
        Some(match known {
            Some(_) if is_for_creation => {
                Remark::new(queue, format!("this has no effect on any queue that {queue} may create"))
            }
            Some(known) if known != own && self.is_creating(queue) => {
                Remark::new(queue, "not modelled: settings for a single dynamic queue, which gets its template's")
            }
            Some(known) if known != own && !SECTIONS_OF_A_QUEUE.contains(&first) => {
                self.unlisted(queue, first, may_compare)
            }
            _ => {
                let nearest = suggest::nearest(own, all_queue_names().filter(|name| may_compare && *name != own));
                Remark::new(own, format!("Hadoop has no such property{}", did_you_mean(nearest)))
            }
        })
    }

    /// For a setting of a queue that its parent does not list.
    fn unlisted(&self, parent: &str, name: &str, may_compare: bool) -> Remark {
        let cause = format!("this has no effect, since {parent}.queues does not list {name}");
        if !may_compare {
            return Remark::new(name, cause);
        }
        let siblings =
            self.queues.keys().filter(|path| ancestors(path).next() == Some(parent)).map(|path| short_name(path));
        // A queue that was taken off the list leaves a capacity behind, beside that of its like-named sibling.
        let has_capacity =
            |queue: &str| self.translation.store.has(&format!("{CAPACITY_PREFIX}{parent}.{queue}.capacity"));
        match typos::near_miss(name, siblings.clone()) {
            Some(meant) if !(has_capacity(name) && has_capacity(meant)) => {
                Remark::likely_typo(name, cause + &did_you_mean(Some(meant)))
            }
            meant => Remark::new(name, cause + &did_you_mean(meant.or_else(|| suggest::nearest(name, siblings)))),
        }
    }

    fn is_creating(&self, queue: &str) -> bool {
        self.queues.get(queue).and_then(Item::entries).is_some_and(|keys| keys.contains_key("auto_create"))
    }
}

fn all_queue_names() -> impl Iterator<Item = &'static str> {
    queue_names().chain(unmodelled::QUEUE.iter().map(|(name, ..)| *name))
}

/// The part of `own`, which follows a queue's path, that is misspelt, as it should be.
fn meant_in_a_queue(own: &str, has_known_ending: bool) -> Option<&'static str> {
    let words: Vec<&str> = own.split('.').collect();
    let unless_known = |word: &str, known: &[&'static str]| {
        if known.contains(&word) { None } else { typos::near_miss(word, known.iter().copied()) }
    };
    let in_the_start = match words[..] {
        ["auto-queue-creation-v2", template, _, ..] => {
            unless_known(template, &["template", "leaf-template", "parent-template"])
        }
        ["user-settings", _, .., last] => unless_known(last, &["weight"]),
        [section, _, ..] => unless_known(section, &SECTIONS_OF_A_QUEUE),
        _ => None,
    };
    if in_the_start.is_some() || has_known_ending {
        return in_the_start;
    }
    // After a template, a label or an unlisted queue, it is a shorter ending that has to be known.
    let mut endings = [own].into_iter().chain(own.match_indices('.').map(|(dot, _)| &own[dot + 1..]));
    let is_reworded =
        |name: &&str| words.len() == 1 && (typos::is_reworded(own, name) || typos::is_reworded(name, own));
    let near = endings.find_map(|ending| typos::near_miss(ending, all_queue_names()));
    near.or_else(|| all_queue_names().find(is_reworded))
}
