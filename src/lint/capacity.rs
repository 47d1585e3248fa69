//! Surprises in the CapacityScheduler's limits.

use super::tree::{Basis, Tree, at_least, in_gb, in_scarce_resource, number};
use super::{Requests, Surprise};
use crate::model::ids::QueueId;
use crate::model::queue::Amount;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::queue_tree::shares;

pub fn surprises(setup: &Setup, tree: &Tree, requests: &Requests) -> [Surprise; 3] {
    [overpromised(setup, tree), am_limit_below_one_am(setup, tree, requests), cap_out_of_reach(setup, tree)]
}

fn overpromised(setup: &Setup, tree: &Tree) -> Surprise {
    let warning = |parent: QueueId| {
        let absolute = |&child: &QueueId| match setup.queues[child].shares[tree.partition].capacity {
            Amount::Absolute(amount) => amount,
            _ => Resource::ZERO,
        };
        let (promised, has) = (setup.queues[parent].children.iter().map(absolute).sum(), tree.rows[parent].guarantee);
        (matches!(tree.basis, Basis::Nodes(_)) && tree.calculator.above(promised, has)).then(|| {
            let ([promised, has], name) =
                ([promised, has].map(in_scarce_resource(setup, promised, has)), tree.name(setup, parent));
            (parent, format!("the capacities below {name} add up to {promised}, but it has {has}, so they all shrink"))
        })
    };
    setup.queue_ids().filter_map(warning).collect()
}

/// A queue's first application is exempt, so such a queue works, and the cause of its backlog is hard to see.
fn am_limit_below_one_am(setup: &Setup, tree: &Tree, requests: &Requests) -> Surprise {
    let mut found = Surprise::new();
    for (leaf, row, limits) in tree.leaves() {
        let (Some(am), Some(limit)) = (requests.largest_am(setup, leaf, tree.partition), limits.one_users_ams) else {
            continue;
        };
        let is_certain = tree.has_size() || limit.memory_mb() == 0;
        if !is_certain || tree.calculator.fits(am.size, limit) || setup.queues[leaf].is_stopped {
            continue;
        }
        let (settings, spell) = (&setup.queues[leaf], in_scarce_resource(setup, am.size, limit));
        let percent = number(settings.shares[tree.partition].maximum_am_resource_percent);
        // A user's AM limit is the lower of their own and the queue's, which may be a part of the cap.
        let (base, factor) = match settings.user_limit_factor.filter(|&factor| factor != 1.0) {
            Some(factor) if factor < 1.0 || limits.ams != Some(limit) => {
                (("guarantee", row.guarantee), format!(" x user-limit-factor {}", number(factor)))
            }
            Some(_) if tree.label.is_empty() && limit.memory_mb() > 0 => (("cap", row.cap), String::new()),
            _ => (("guarantee", row.guarantee), String::new()),
        };
        let warning = format!(
            "{} runs one application at a time: the AM of {} takes {}, and a user's AM limit is {} (the {} of {} x \
             maximum-am-resource-percent {percent}{factor}, rounded up)",
            tree.name(setup, leaf),
            am.owner,
            spell(am.size),
            spell(limit),
            base.0,
            if tree.has_size() { spell(base.1) } else { tree.memory(base.1) },
        );
        found.push((leaf, warning));
    }
    found
}

fn cap_out_of_reach(setup: &Setup, tree: &Tree) -> Surprise {
    let mut found = Surprise::new();
    for (leaf, row, limits) in tree.leaves() {
        let Some(factor) = setup.queues[leaf].user_limit_factor.filter(|_| row.guarantee.memory_mb() > 0) else {
            continue;
        };
        // A user may pass the limit by one container. The tolerance is for fractions that Hadoop keeps in 32 bits.
        let reached = tree.calculator.divide(limits.one_user + setup.scheduler.minimum_allocation, row.cap);
        if reached > 0.9999 || setup.queues[leaf].is_stopped {
            continue;
        }
        let base = tree.calculator.max(row.guarantee, setup.scheduler.minimum_allocation);
        let enough = at_least(tree.calculator.divide(row.cap, base));
        let base = if base == row.guarantee {
            format!("its guarantee of {}", tree.memory(base))
        } else {
            format!("the minimum allocation of {}", in_gb(base))
        };
        let (product, limit) = (tree.memory(row.guarantee.times(factor)), tree.memory(limits.one_user));
        let warning = format!(
            "one user cannot reach the maximum capacity of {}, which is {}: {base} x user-limit-factor {} {} {limit}, \
             even on an idle cluster. It takes a factor of {enough}, or -1",
            tree.name(setup, leaf),
            tree.memory(row.cap),
            number(factor),
            if product == limit { "=" } else { "rounds up to" },
        );
        found.push((leaf, warning));
    }
    found
}

/// The limit follows the leaf's largest share of any partition, and is rounded down.
pub fn no_application_accepted(setup: &Setup, trees: &[Tree]) -> Surprise {
    let warning = |leaf: QueueId| {
        let (settings, rows) = (&setup.queues[leaf], trees.iter().map(|tree| tree.rows[leaf]));
        let fraction = rows.clone().map(|row| row.fraction).fold(0.0, f64::max);
        let limit = shares::application_limit(setup, leaf, fraction as f32);
        let cause = match settings.maximum_applications {
            _ if settings.is_stopped || rows.clone().any(|row| row.needs_nodes) => return None,
            _ if shares::application_limit_of_a_user(settings, limit) > 0 => return None,
            _ if limit > 0 => format!(
                "its limit of {limit} x minimum-user-limit-percent {}% x user-limit-factor {} rounds down to 0 a user",
                number(settings.minimum_user_limit_percent),
                number(settings.user_limit_factor?)
            ),
            Some(_) => "its maximum-applications is 0".into(),
            None => format!(
                "maximum-applications {} x its capacity of {}% rounds down to 0",
                setup.scheduler.maximum_applications,
                number(fraction * 100.0)
            ),
        };
        Some((leaf, format!("{} rejects every application: {cause}", settings.path)))
    };
    setup.leaves().filter(|&leaf| !setup.queues[leaf].is_dynamic).filter_map(warning).collect()
}
