//! Surprises in the FairScheduler's settings.

use super::tree::{Tree, in_gb, in_percent, in_scarce_resource, number};
use super::{Requests, Surprise, about_the_cluster};
use crate::model::fair::FairQueue;
use crate::model::ids::QueueId;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::queue_tree::fair_shares;

pub fn surprises(setup: &Setup, tree: &Tree, requests: &Requests) -> Vec<Surprise> {
    let mut found = preemption(setup, tree);
    found.extend([overpromised(setup, tree), no_room(setup, tree), am_limit_below_one_am(setup, tree, requests)]);
    found
}

fn preempts_for_its_share(queue: &FairQueue) -> bool {
    queue.fair_share_preemption_timeout.is_some() && queue.fair_share_preemption_threshold > 0.0
}

fn preempts_for_its_minimum(queue: &FairQueue) -> bool {
    queue.min_share_preemption_timeout.is_some() && !queue.min_resources.is_zero()
}

fn preemption(setup: &Setup, tree: &Tree) -> Vec<Surprise> {
    // A parent passes its timeouts on to the queues that are created below it.
    let claims = |queue: &FairQueue| preempts_for_its_share(queue) || preempts_for_its_minimum(queue);
    let has_claimant = setup.queues.iter().any(|queue| claims(&queue.fair));
    let threshold = setup.scheduler.fair.cluster_utilization_threshold;
    let why = match (setup.preemption.is_on(), has_claimant) {
        (false, false) => return Vec::new(),
        (false, true) => {
            let warning = "there are preemption timeouts, but they can never act: preemption is off, unless a \
                           yarn-site.xml that was not given sets yarn.scheduler.fair.preemption";
            return vec![about_the_cluster(Some(warning.into()))];
        }
        (true, false) => {
            "no queue has a fairSharePreemptionTimeout with a threshold above 0, or a minSharePreemptionTimeout with \
             minResources, and by default both timeouts are never"
        }
        _ if threshold >= 1.0 => "the cluster is never above a cluster-utilization-threshold of 1",
        _ if setup.leaves().next().is_some() && setup.leaves().all(|leaf| setup.queues[leaf].disable_preemption) => {
            "allowPreemptionFrom is false for every declared leaf"
        }
        _ => return vec![below_threshold(setup, tree, threshold), share_below_a_container(setup, tree)],
    };
    vec![about_the_cluster(Some(format!("preemption is on but can never act: {why}")))]
}

/// YARN-3627: the threshold is for the whole cluster, however full a queue is.
fn below_threshold(setup: &Setup, tree: &Tree, threshold: f64) -> Surprise {
    let fullest = |queue: QueueId| {
        let (cap, total) = (tree.rows[queue].cap, tree.total());
        (cap.memory_mb() as f64 / total.memory_mb() as f64).max(cap.vcores() as f64 / total.vcores().max(1) as f64)
    };
    let is_capped = |queue: QueueId| !tree.rows[queue].needs_nodes && fullest(queue) <= threshold;
    let is_topmost = |queue: QueueId| !setup.queues[queue].parent.is_some_and(is_capped);
    let warning = |parent: QueueId| {
        format!(
            "the queues below {} cannot preempt one another unless others fill the cluster: together they may hold {} \
             of it, and preemption starts above cluster-utilization-threshold {}",
            setup.queues[parent].path,
            in_percent(fullest(parent)),
            number(threshold)
        )
    };
    let parents = setup.queue_ids().filter(|&queue| !setup.queues[queue].is_leaf());
    parents.filter(|&parent| is_capped(parent) && is_topmost(parent)).map(|parent| (parent, warning(parent))).collect()
}

fn share_below_a_container(setup: &Setup, tree: &Tree) -> Surprise {
    let smallest = setup.container_size(setup.scheduler.minimum_allocation);
    let mut found = Surprise::new();
    for (leaf, row, _) in tree.leaves().filter(|_| tree.has_size()) {
        let queue = &setup.queues[leaf].fair;
        let claim = row.guarantee.times(queue.fair_share_preemption_threshold);
        if preempts_for_its_share(queue) && !preempts_for_its_minimum(queue) && claim.memory_mb() < smallest.memory_mb()
        {
            let warning = format!(
                "{} cannot reclaim its share while every queue is busy: it preempts for {} x \
                 fairSharePreemptionThreshold {} = {}, which is less than the smallest container, of {}",
                setup.queues[leaf].path,
                in_gb(row.guarantee),
                number(queue.fair_share_preemption_threshold),
                in_gb(claim),
                in_gb(smallest)
            );
            found.push((leaf, warning));
        }
    }
    found
}

fn overpromised(setup: &Setup, tree: &Tree) -> Surprise {
    let warning = |parent: QueueId| {
        let minimums = setup.queues[parent].children.iter().map(|&child| setup.queues[child].fair.min_resources);
        let (promised, cap) = (minimums.sum::<Resource>(), tree.rows[parent].cap);
        (tree.has_size() && !tree.calculator.fits(promised, cap)).then(|| {
            let ([promised, cap], path) =
                ([promised, cap].map(in_scarce_resource(setup, promised, cap)), &setup.queues[parent].path);
            (parent, format!("the minResources below {path} add up to {promised}, but it can hold only {cap}"))
        })
    };
    setup.queue_ids().filter_map(warning).collect()
}

/// A maximum such as `90000 mb, 0 vcores` was harmless before Hadoop counted vcores.
fn no_room(setup: &Setup, tree: &Tree) -> Surprise {
    let smallest = setup.container_size(setup.scheduler.minimum_allocation);
    let warning = |queue: QueueId| {
        let maximum = fair_shares::maximum(&setup.queues[queue].fair, tree.total());
        let lacking = (0..tree.calculator.dimensions()).find(|&i| maximum.0[i] < smallest.0[i])?;
        let (path, name) =
            (&setup.queues[queue].path, if lacking == 0 { "MB" } else { &setup.resource_names[lacking] });
        let (most, needed) = (maximum.0[lacking], smallest.0[lacking]);
        Some((
            queue,
            format!(
                "nothing can run in {path}: its maxResources allow {most} {name}, and the smallest container takes \
                 {needed}"
            ),
        ))
    };
    setup.queue_ids().filter_map(warning).collect()
}

/// Unlike the CapacityScheduler, this one makes no exception for a queue's first AM.
fn am_limit_below_one_am(setup: &Setup, tree: &Tree, requests: &Requests) -> Surprise {
    let (total, mut found) = (tree.total(), Surprise::new());
    for leaf in setup.leaves() {
        let (queue, path) = (&setup.queues[leaf].fair, &setup.queues[leaf].path);
        let (Some(am), Some(part)) = (requests.largest_am(setup, leaf, tree.partition), queue.max_am_share) else {
            continue;
        };
        let maximum = fair_shares::maximum(queue, total);
        let limit = |share: Resource| fair_shares::am_limit(share, maximum, total, part);
        // Alone, a leaf's share is all that it and its ancestors may hold.
        let ancestors = setup.up_from(leaf).map(|queue| fair_shares::maximum(&setup.queues[queue].fair, total));
        let most = ancestors.fold(total, Resource::each_min);
        let steady = tree.rows[leaf].guarantee;
        let alone = most.zip(steady, |most, steady| if steady == 0 { 0 } else { most });
        let (share, when) = match [alone, steady].map(|share| tree.calculator.fits(am.size, limit(share))) {
            _ if !tree.calculator.fits(setup.scheduler.minimum_allocation, most) => continue,
            [false, _] => (alone, ""),
            [_, false] if tree.has_size() => (steady, " while every queue is busy"),
            _ => continue,
        };
        let spell = in_scarce_resource(setup, am.size, limit(share));
        let base = share.zip(most, |share, most| if share == 0 { most } else { share });
        let base = if part == 0.0 { String::new() } else { format!(" of {}", spell(base)) };
        let warning = format!(
            "{path} cannot start the AM of {}{when}: that takes {}, and the AM limit is its share{base} x maxAMShare \
             {} = {}",
            am.owner,
            spell(am.size),
            number(part),
            spell(limit(share))
        );
        found.push((leaf, warning));
    }
    found
}
