//! The CapacityScheduler's queue mappings, and its rules for creating a queue.

use super::{Applicant, Destination, Tree, as_queue_name};
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::{Amount, AutoCreate};
use crate::model::queue_mapping::{
    Action, Fallback, Mapping, Matcher, NO_QUEUE, PlacementRules, ancestors, short_name,
};
use crate::model::release::Release;
use crate::model::settings::Setup;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Longest first, since one may begin another.
const VARIABLES: [&str; 6] = ["%secondary_group", "%primary_group", "%application", "%specified", "%default", "%user"];

/// Stands for the name in a mapping that may match anyone.
const ANY_NAME: &str = "%";

/// The places of the mappings, by the name of the user, group or application that each matches.
pub fn by_name(mappings: &[Mapping]) -> FxHashMap<Box<str>, Vec<usize>> {
    let mut places: FxHashMap<Box<str>, Vec<usize>> = FxHashMap::default();
    for (place, mapping) in mappings.iter().enumerate() {
        let name = match &mapping.matcher {
            Matcher::User(name) | Matcher::Group(name) | Matcher::Application(name) if !name.contains('%') => name,
            _ => ANY_NAME,
        };
        places.entry(name.into()).or_default().push(place);
    }
    places
}

/// The mappings that could match, in order, each with its number from 1.
fn candidates<'a>(placement: &'a PlacementRules, applicant: &Applicant) -> impl Iterator<Item = (usize, &'a Mapping)> {
    let groups = applicant.groups.iter().map(|group| &**group);
    let names = [ANY_NAME, applicant.user, applicant.name].into_iter().chain(groups);
    let places = names.filter_map(|name| placement.mappings_by_name.get(name)).kmerge().dedup();
    places.map(|&place| (place + 1, &placement.mappings[place]))
}

struct Variables<'a> {
    applicant: &'a Applicant<'a>,
    default: String,
}

impl Variables<'_> {
    /// `None` leaves the name as it is written.
    fn value(&self, name: &str) -> Option<String> {
        let Applicant { user, groups, queue, .. } = *self.applicant;
        match name {
            "%user" => Some(as_queue_name(user)),
            "%primary_group" => groups.first().map(|group| as_queue_name(group)),
            "%secondary_group" => (groups.len() == 1).then(String::new),
            "%application" => Some(self.applicant.name.into()),
            "%specified" => Some(if queue == NO_QUEUE { "" } else { queue }.into()),
            "%default" => Some(self.default.clone()),
            _ => None,
        }
    }

    fn in_text(&self, text: &str) -> String {
        let used = VARIABLES.into_iter().filter(|name| text.contains(name));
        used.fold(text.into(), |text, name| self.value(name).map_or(text.clone(), |value| text.replace(name, &value)))
    }

    fn in_path(&self, pattern: &str, tree: &Tree) -> String {
        let mut path = String::new();
        for part in pattern.split('.') {
            path += &match self.applicant.groups {
                [_, others @ ..] if part == "%secondary_group" => (others.iter().map(|group| as_queue_name(group)))
                    .find(|group| tree.look_up(&format!("{path}{group}")).is_ok())
                    .unwrap_or_default(),
                _ => self.value(part).unwrap_or_else(|| part.into()),
            };
            path.push('.');
        }
        path.pop();
        path
    }

    fn matches(&self, matcher: &Matcher) -> bool {
        match matcher {
            Matcher::Everyone => true,
            Matcher::User(user) => self.in_text(user) == self.applicant.user,
            Matcher::Group(group) => self.applicant.groups.contains(&self.in_text(group).into()),
            Matcher::Application(name) => self.in_text(name) == self.applicant.name,
        }
    }
}

pub(super) fn destination(setup: &Setup, tree: &Tree, applicant: &Applicant) -> Result<Destination, String> {
    let placement = &setup.placement;
    let is_mappable = applicant.queue == NO_QUEUE || placement.mappings_override;
    let mapped = match setup.hadoop {
        Release::V3_3 => first_match_in_3_3(placement, tree, applicant, is_mappable)?,
        _ if is_mappable => first_match(placement, tree, applicant)?,
        _ => None,
    };
    let name = mapped.as_deref().unwrap_or(applicant.queue);
    let (destination, parent) = match tree.look_up(name) {
        Ok(id) => (tree.leaf(id)?, tree.queue(id).parent.filter(|_| tree.queue(id).is_dynamic)),
        Err(unknown) => {
            let path = with_full_start(name, tree).map_err(|_| unknown)?;
            let parent = check_creation(&path, setup, tree)?;
            (Destination::New(path), Some(parent))
        }
    };
    if mapped.is_none() && parent.is_some_and(|parent| is_managed(parent, tree)) {
        return Err(format!("only a queue mapping can lead to {name}, since its parent is managed"));
    }
    Ok(destination)
}

/// The full path that the mappings lead to, if any applies. Hadoop: `CSMappingPlacementRule#getPlacementForApp`.
fn first_match(placement: &PlacementRules, tree: &Tree, applicant: &Applicant) -> Result<Option<String>, String> {
    let mut variables = Variables { applicant, default: "root.default".into() };
    for (number, mapping) in candidates(placement, applicant) {
        if !variables.matches(&mapping.matcher) {
            continue;
        }
        let rejection = |why| format!("queue mapping {number} rejects it{why}");
        match &mapping.action {
            Action::Reject => return Err(rejection(String::new())),
            Action::SetDefault(queue) => variables.default = variables.in_text(queue),
            Action::Place { pattern, create, fallback } => {
                let path = match (usable(&variables.in_path(pattern, tree), *create, tree), fallback) {
                    (Err(_), Fallback::Skip) => continue,
                    (Err(why), Fallback::PlaceDefault) => {
                        usable(&variables.default, false, tree).map_err(|also| format!("{why}, and {also}"))
                    }
                    (path, _) => path,
                };
                return path.map(Some).map_err(|why| rejection(format!(": {why}")));
            }
        }
    }
    Ok(None)
}

/// A mapping that leads nowhere leaves an application the queue that it asked for. One that leads to a leaf of that
/// very name applies even without an override.
/// Hadoop 3.3: `UserGroupMappingPlacementRule#getPlacementForApp`, `AppNameMappingPlacementRule#getPlacementForApp`.
fn first_match_in_3_3(
    placement: &PlacementRules,
    tree: &Tree,
    applicant: &Applicant,
    is_mappable: bool,
) -> Result<Option<String>, String> {
    let variables = Variables { applicant, default: "root.default".into() };
    for by_name in [false, true] {
        let mappings = candidates(placement, applicant).map(|(_, mapping)| mapping);
        let mut of_its_rule = mappings.filter(|it| matches!(it.matcher, Matcher::Application(_)) == by_name);
        let first = of_its_rule.find(|mapping| variables.matches(&mapping.matcher));
        let Some(Mapping { action: Action::Place { pattern, .. }, .. }) = first else { continue };
        let name = variables.in_path(pattern, tree);
        let applies = is_mappable || short_name(&name) == applicant.queue;
        let is_below_a_group = pattern.starts_with('%') && ancestors(&name).any(|group| tree.look_up(group).is_ok());
        match usable(&name, true, tree) {
            Ok(path) if applies => {
                // The scheduler is given only the leaf's name: `CapacityScheduler#getOrCreateQueueFromPlacementContext`.
                let namesake = tree.look_up(short_name(&path)).ok().map(|id| tree.queue(id));
                return Ok(Some(
                    namesake.filter(|queue| !queue.is_dynamic).map_or(path, |queue| queue.path.to_string()),
                ));
            }
            Err(why) if is_below_a_group || applies && (by_name || tree.look_up(&name).is_ok()) => {
                return Err(format!("a queue mapping rejects it: {why}"));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// A path may start with any queue's short name.
fn with_full_start(path: &str, tree: &Tree) -> Result<String, String> {
    if path.split('.').any(str::is_empty) {
        return Err(format!("a part of the path {path:?} is empty"));
    }
    let (start, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
    Ok(format!("{}{rest}", tree.queue(tree.look_up(start)?).path))
}

fn is_managed(parent: QueueId, tree: &Tree) -> bool {
    matches!(tree.queue(parent).auto_create, AutoCreate::Managed { .. })
}

/// The full path of a leaf that exists, or that looks as if it could be created.
fn usable(name: &str, create: bool, tree: &Tree) -> Result<String, String> {
    let path = with_full_start(name, tree)?;
    if let Some(id) = tree.find(&path) {
        return tree.leaf(id).map(|_| path);
    }
    let is_creatable = tree.nearest_ancestor(&path).is_some_and(|parent| match tree.queue(parent).auto_create {
        AutoCreate::Off => false,
        AutoCreate::Managed { .. } => levels_below(parent, &path, tree) == 1,
        // Whatever the configured depth.
        AutoCreate::Flexible => levels_below(parent, &path, tree) <= 2,
    });
    if create && is_creatable { Ok(path) } else { Err(format!("there is no queue {path}")) }
}

fn levels_below(ancestor: QueueId, path: &str, tree: &Tree) -> usize {
    path[tree.queue(ancestor).path.len()..].matches('.').count()
}

/// The existing queue below which `path` is created, if Hadoop would do so.
/// Hadoop: `CapacitySchedulerQueueManager#determineMissingParents`.
fn check_creation(path: &str, setup: &Setup, tree: &Tree) -> Result<QueueId, String> {
    let mut above = ancestors(path).filter_map(|ancestor| tree.find(ancestor)).peekable();
    let parent = *above.peek().expect("root exists");
    let settings = tree.queue(parent);
    let refuse = |why: String| Err(format!("{path} cannot be created: {why}"));
    match settings.auto_create {
        AutoCreate::Managed { .. } if levels_below(parent, path, tree) == 1 => {}
        AutoCreate::Managed { .. } | AutoCreate::Off => return Err(format!("there is no queue {path}")),
        AutoCreate::Flexible => {
            let declared = above.find(|&id| !tree.queue(id).is_dynamic).expect("root is declared");
            let deepest = tree.directory.limits(declared).maximum_depth as usize;
            if levels_below(declared, path, tree) > deepest {
                return refuse(format!("it is more than {deepest} levels below {}", tree.queue(declared).path));
            }
            if setup.scheduler.legacy_queue_mode && !children_have_weights(parent, tree) {
                return refuse(format!("the children of {} do not have weights", settings.path));
            }
        }
    }
    let most = tree.directory.limits(parent).max_queues as usize;
    if tree.has_children(parent, most) {
        return refuse(format!("{} has reached its limit of {most} queues", settings.path));
    }
    Ok(parent)
}

fn children_have_weights(parent: QueueId, tree: &Tree) -> bool {
    let capacity = |child: QueueId| tree.queue(child).shares[PartitionId::UNLABELLED].capacity;
    let is_weight = |child: QueueId| matches!(capacity(child), Amount::Weight(_));
    let is_other_form = |child: QueueId| !is_weight(child) && capacity(child) != Amount::Percent(0.0);
    let children = || tree.queue(parent).children.iter().copied();
    let existing = || children().filter(|&child| tree.has(child));
    let declared = children().take_while(|&child| !tree.queue(child).is_dynamic);
    let mut suspects = declared.chain(tree.directory.unweighted_below(parent));
    existing().next().is_none()
        || (existing().any(is_weight) && !suspects.any(|child| is_other_form(child) && tree.has(child)))
}

/// Hadoop's check at start-up that a mapping's pattern can lead anywhere.
pub fn check_pattern(pattern: &str, tree: &Tree) -> Result<(), String> {
    let fixed: Vec<&str> = pattern.split('.').take_while(|part| !VARIABLES.contains(part)).collect();
    let fixed = fixed.join(".");
    if fixed.len() == pattern.len() {
        return usable(pattern, true, tree).map(drop);
    }
    if fixed.is_empty() {
        return Ok(());
    }
    let path = with_full_start(&fixed, tree)?;
    let parent = ancestors(&path).next().and_then(|parent| tree.find(parent));
    match tree.find(&path) {
        Some(id) if tree.queue(id).is_leaf() => Err(format!("{path} is a leaf, so no queue can be below it")),
        None if parent.is_none_or(|parent| tree.queue(parent).auto_create == AutoCreate::Off) => {
            Err(format!("there is no queue {path}"))
        }
        _ => Ok(()),
    }
}
