//! Why a round chose a container, or left it alone.

use super::{Amounts, Draft, Setting, count, rounded};
use crate::model::ids::QueueId;
use crate::model::protocol::Grant;
use crate::model::resource::Resource;
use crate::model::settings::SchedulerKind;
use crate::model::time::Millis;
use crate::rm::diagnostics::{HeavyUser, Immunity, Standing};
use crate::why::world::World;
use std::collections::BTreeSet;

const MAX_QUEUES_NAMED: usize = 3;

/// Called just after the round that has warned the container, as one of `warned`. `reason` is the chooser's.
pub fn of_choice(world: &World, grant: &Grant, reason: &str, warned: &[&Grant], age: Millis) -> Vec<Draft> {
    let leaf_of = |grant: &Grant| world.app(grant.app).queue;
    let peers: Vec<&&Grant> = warned.iter().filter(|other| leaf_of(other) == leaf_of(grant)).collect();
    let apps: BTreeSet<_> = peers.iter().map(|peer| peer.app).collect();
    let place = 1 + peers.iter().take_while(|peer| peer.container != grant.container).count();
    let (ams, setup) = (peers.iter().filter(|peer| peer.is_am).count(), &world.setup);
    let (apps, ams) = (count(apps.len() as u64, "application"), count(ams as u64, "AM"));
    let round = format!("pick {place} of the round's {} in its queue, which hit {apps} and {ams}", peers.len());
    let is_ordered = world.manager.is_under_orders(grant.container);
    // The other selectors do not ask the policy.
    let has_target = |leaf: QueueId| world.standings().get(leaf.0 as usize).is_some_and(|it| !it.target.is_zero());
    let is_policys =
        !is_ordered && (setup.scheduler.kind == SchedulerKind::Fair || leaf_of(grant).is_some_and(has_target));
    let chooser = if is_policys { format!(", under policy {}", setup.preemption.policy) } else { String::new() };
    let own = format!("it was {} old, with request priority {}", rounded(age), grant.key.priority);
    let user = world.manager.heavy_owner(grant.app).filter(|_| !is_ordered).map_or(String::new(), |user| {
        let (amounts, HeavyUser { name, used, limit }) = (Amounts(setup), user);
        let index = amounts.exceeding(used, limit);
        format!("user {name} held {} > a limit of {}; ", used.0[index], amounts.one(limit, index))
    });
    let detail = format!("\"{reason}\"{chooser}; {user}{own}, and was {round}");
    let queue = leaf_of(grant).filter(|_| !is_ordered).and_then(|leaf| why_this_queue(world, grant, leaf));
    let queue = queue.map(|detail| Draft::plain("queue", "Why this queue", detail));
    queue.into_iter().chain([Draft::plain("container", "Why this container", detail)]).collect()
}

pub fn why_this_queue(world: &World, grant: &Grant, leaf: QueueId) -> Option<String> {
    let (setup, standings) = (&world.setup, world.standings());
    let (amounts, own) = (Amounts(setup), *standings.get(leaf.0 as usize)?);
    let is_fair = setup.scheduler.kind == SchedulerKind::Fair;
    let stood = |queue: QueueId| {
        let Standing { used, guaranteed, ideal, .. } = standings[queue];
        let [used, due] = amounts.against(used, if is_fair { ideal } else { guaranteed });
        format!(
            "{} held {used} of {} {due}",
            setup.queues[queue].path,
            if is_fair { "a fair share of" } else { "a guaranteed" }
        )
    };
    let is_short = |&other: &QueueId| {
        let Standing { used, reserved, guaranteed, ideal, pending, .. } = standings[other];
        let due = if is_fair { ideal.each_max(guaranteed) } else { ideal };
        other != leaf && !pending.is_zero() && !due.within(&(used - reserved))
    };
    let wanting = |queue: QueueId| {
        let Standing { pending, reserved, .. } = standings[queue];
        let reserved =
            if reserved.is_zero() { String::new() } else { format!(", counting {} reserved,", amounts.all(reserved)) };
        format!("{}{reserved} and wanted {}", stood(queue), amounts.all(pending))
    };
    let takers: Vec<String> = setup.leaves().filter(is_short).take(MAX_QUEUES_NAMED).map(wanting).collect();
    let debt = match world.manager.holding_of_app(grant.app) {
        Some((held, Some(share))) => {
            let [held, share] = amounts.against(held, share);
            format!(", and its application {held} of {share}")
        }
        _ if own.target.is_zero() => String::new(),
        _ => {
            format!(", should have held {}, and owed {} in this round", amounts.all(own.ideal), amounts.all(own.target))
        }
    };
    let takers = match &takers[..] {
        [] if own.pending.is_zero() => String::new(),
        [] => format!("; its own applications wanted {} more", amounts.all(own.pending)),
        _ => format!("; {}", takers.join("; ")),
    };
    Some(format!("{}{debt}{takers}", stood(leaf)))
}

/// Just after a round that has gone after `target` in its queue.
pub fn of_passing_over(world: &World, grant: &Grant, target: Resource, immunity: Option<Immunity>) -> Draft {
    let (setup, total) = (&world.setup, world.manager.total());
    let (amounts, dampers) = (Amounts(setup), setup.preemption.dampers);
    let (size, owed, fraction) = (amounts.all(grant.size), amounts.all(target), dampers.total_preemption_per_round);
    let (rule, detail, setting) = match immunity {
        Some(Immunity::LargerThanBudget) => {
            let (budget, total) = (amounts.all(dampers.budget(total)), amounts.all(total));
            let setting = Setting::new(setup, "preemption.total_preemption_per_round", fraction).trying(1);
            (
                "round-budget",
                format!("its {size} > the {budget} = {fraction} x {total} that a round may take"),
                Some(setting),
            )
        }
        Some(Immunity::HoldsNothingOwed) => {
            ("holds-nothing-owed", format!("its {size} would have paid nothing of the {owed} owed"), None)
        }
        None => {
            let (policy, what) = (&setup.preemption.policy, if grant.is_am { "this AM" } else { "this one" });
            ("others-first", format!("policy {policy} did not choose {what} for the {owed} owed"), None)
        }
    };
    Draft { rule, title: "Why it was never warned", detail, setting }
}
