//! Applications that stress each leaf of a configuration in turn.

use super::quoted;
use crate::model::fair::MaxResources;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::AutoCreate;
use crate::model::queue_mapping::{Matcher, NO_QUEUE, ancestors, short_name};
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};
use crate::queue_tree::shares::{QueueShare, shares};
use crate::queue_tree::{Applicant, Destination, Tree, destination};
use indexmap::IndexMap;
use std::sync::Arc;

const TURN_MINUTES: usize = 5;

const INTRODUCTION: &str = "
# Each leaf in turn asks for twice what one user can hold in it. It arrives while the one before still runs, so the
# summary's `reclaim` shows how long it waits for its guarantee.
";

/// Someone who submits to a queue.
struct Submitter {
    user: String,
    groups: Vec<Arc<str>>,
    queue: String,
}

/// How many containers of a size fit in an amount; at least one.
fn how_many(setup: &Setup, size: Resource, amount: Resource) -> i64 {
    let dimensions = (0..setup.scheduled_dimensions()).filter(|&index| size.0[index] > 0);
    dimensions.map(|index| amount.0[index] / size.0[index]).min().unwrap_or(1).max(1)
}

/// Each partition has `total`.
pub fn apps(setup: &Setup, total: Resource) -> String {
    let shares: Vec<_> = setup.partition_ids().map(|partition| shares(setup, partition, total, &[])).collect();
    let (mut text, mut users, mut turn) = (INTRODUCTION.to_string(), IndexMap::new(), 0);
    for id in setup.queue_ids().filter(|&id| setup.queues[id].children.is_empty()) {
        let queue = &setup.queues[id];
        let Some(submitter) = submitter(setup, id, &users) else {
            text += &format!("\n# No mapping or placement rule was found that leads to {}.\n", queue.path);
            continue;
        };
        let size = setup.container_size(Resource::new(1024, 1).each_min(setup.scheduler.maximum_allocation));
        let size = size.each_min(queue.maximum_allocation.unwrap_or(size)).each_max(Resource::new(1, 0));
        let amounts = format!("memory = \"{}M\", vcores = {}", size.memory_mb(), size.vcores());
        let has_part = |&partition: &PartitionId| {
            let is_guaranteed = queue.shares[partition].accessible && !shares[partition][id].guaranteed.is_zero();
            partition == queue.default_partition || is_guaranteed
        };
        for partition in setup.partition_ids().filter(has_part) {
            let label = &setup.partitions[partition].label;
            let room = how_many(setup, size, reach(setup, id, &shares[partition][id], total));
            let am = match (setup.scheduler.kind, room) {
                (SchedulerKind::Fair, 1) => "\"unmanaged\"  # the queue has no room for both an AM and a task".into(),
                _ => format!("{{ {amounts} }}"),
            };
            let tasks = 2 * room;
            text += if queue.is_stopped { "\n# This queue is stopped, so the application is rejected." } else { "" };
            text += &format!("\n[[apps]]\nname = {}\n", quoted(format!("{} {label}", queue.path).trim_end()));
            text += &format!("user = {}\nqueue = {}\n", quoted(&submitter.user), quoted(&submitter.queue));
            if partition != queue.default_partition {
                text += &format!("label = {}\n", quoted(label));
            }
            text += &format!("submit = \"{}m\"\nam = {am}\n", turn * TURN_MINUTES);
            text += &format!("stages = [{{ tasks = {tasks}, {amounts}, duration = \"{}m\" }}]\n", TURN_MINUTES + 2);
            turn += 1;
        }
        users.insert(submitter.user, submitter.groups);
    }
    let has_rules = !setup.placement.mappings.is_empty() || !setup.placement.rules.is_empty();
    for (user, groups) in users.iter().filter(|_| has_rules) {
        let groups: Vec<String> = groups.iter().map(|group| quoted(group)).collect();
        text += &format!("\n[users.{}]\ngroups = [{}]\n", quoted(user), groups.join(", "));
    }
    text
}

/// The most that one user can hold in a queue of an otherwise idle cluster.
fn reach(setup: &Setup, id: QueueId, share: &QueueShare, total: Resource) -> Resource {
    if setup.scheduler.kind == SchedulerKind::Capacity {
        let factor = setup.queues[id].user_limit_factor.filter(|_| setup.queues[id].is_leaf());
        return factor.map_or(share.maximum, |factor| share.guaranteed.times(factor).each_min(share.maximum));
    }
    let maximum = |id: QueueId| {
        Resource(std::array::from_fn(|index| match setup.queues[id].fair.max_resources {
            MaxResources::Amounts(amounts) => amounts[index].unwrap_or(total.0[index]),
            MaxResources::Percent(percents) => (total.0[index] as f64 * percents[index] / 100.0) as i64,
        }))
    };
    setup.up_from(id).map(maximum).fold(total, Resource::each_min)
}

/// The first of some likely users whom the rules place in a leaf, or below a parent that has no children yet.
fn submitter(setup: &Setup, id: QueueId, known: &IndexMap<String, Vec<Arc<str>>>) -> Option<Submitter> {
    let queue = &setup.queues[id];
    let (own, parents) = (short_name(&queue.path), ancestors(&queue.path).next().map_or("root", short_name));
    let member = |group: &str| (format!("in-{group}"), group.to_string());
    let mapped = setup.placement.mappings.iter().filter_map(|mapping| match &mapping.matcher {
        Matcher::User(user) => Some((user.clone(), parents.into())),
        Matcher::Group(group) => Some(member(group)),
        Matcher::Everyone | Matcher::Application(_) => None,
    });
    let people = [("ann".into(), "staff".into()), (own.into(), parents.into()), member(own)].into_iter().chain(mapped);
    let named = match queue.auto_create {
        AutoCreate::Managed { .. } => NO_QUEUE.into(),
        _ if queue.is_leaf() => queue.path.to_string(),
        _ => format!("{}.new", queue.path),
    };
    let tree = Tree { queues: &setup.queues, directory: &setup.placement.directory, exists: &|_| false };
    let arrives = |Submitter { user, groups, queue: asked }: &Submitter| match destination(
        setup,
        &tree,
        &Applicant { user, groups, name: &queue.path, queue: asked },
    ) {
        Ok(Destination::Leaf(leaf)) => leaf == id,
        Ok(Destination::New(path)) => ancestors(&path).any(|ancestor| ancestor == &*queue.path),
        Err(_) => false,
    };
    let mut submitters = people.flat_map(|(user, group): (String, String)| {
        let groups = known.get(&user).cloned().unwrap_or_else(|| vec![group.into()]);
        [named.clone(), NO_QUEUE.into()].map(|queue| Submitter { user: user.clone(), groups: groups.clone(), queue })
    });
    submitters.find(arrives)
}
