//! Why an application waited.

use super::adjustments::{self, Adjustment};
use super::{Amounts, Draft, Setting, Worded, count};
use crate::model::duty::{DEFAULT_POLICY, Duty};
use crate::model::fair::{MaxResources, SchedulingPolicy};
use crate::model::ids::{AppId, PartitionId, QueueId};
use crate::model::job::AppSpec;
use crate::model::kind::{Kind, SparkSpec};
use crate::model::queue::{Amount, ChildOrdering, OrderingPolicy};
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};
use crate::model::time::{Millis, spell};
use crate::rm::diagnostics::{AppLimit, Obstacle, PlannerWait, Sum, UserLimitTerm};
use crate::scenario::Scenario;
use crate::why::spell::{Passing, Spell, Wait};
use crate::why::world::World;

/// A name for programs, and words that follow "waited 5m".
pub fn name_and_title(wait: &Wait) -> (&'static str, &'static str) {
    let obstacle = match wait {
        Wait::Scheduler(obstacle) => obstacle,
        Wait::Behind(_) => return ("applications-ahead", "behind other applications"),
        Wait::OwnReducers { .. } => return ("own-reducers", "on its own reducers"),
        Wait::NodesStarting(_) => return ("nodes-starting", "for nodes that were starting"),
        Wait::AmStart => return ("am-start", "for the AM to start"),
        Wait::Collecting | Wait::Asking => return ("am-heartbeat", "for the AM's heartbeat"),
        Wait::NotAsking(_) => return ("not-asked", "for the AM to ask"),
        Wait::GangBackOff { .. } => return ("gang-back-off", "for its gang to try again"),
        Wait::Stranded { .. } => return ("failed-node", "on a failed node"),
    };
    match obstacle {
        Obstacle::RunningApps(_) => ("application-limit", "on the limit on running applications"),
        Obstacle::AmLimit { .. } => ("am-limit", "on the queue's AM limit"),
        Obstacle::UserAmLimit { .. } => ("user-am-limit", "on the user's AM limit"),
        Obstacle::UserLimit { .. } => ("user-limit", "on the user limit"),
        Obstacle::QueueMaximum { .. } => ("queue-maximum", "on a queue's maximum"),
        Obstacle::OperatorCap(_) => ("operator-cap", "on an operator's cap"),
        Obstacle::Booked { .. } => ("booked", "on a cluster that is booked up"),
        Obstacle::NoNodes(_) | Obstacle::NoRoom { .. } => ("no-room", "for a node with room"),
        Obstacle::OwnReservation(_) => ("own-reservation", "for the node that it had reserved"),
        Obstacle::Reserved { .. } => ("reserved-node", "on nodes kept for others"),
        Obstacle::Pinned { .. } => ("strict-locality", "for the nodes that it insists on"),
        Obstacle::Constraint { .. } => ("constraint", "on a placement constraint"),
        Obstacle::LocalityDelay { .. } => ("locality-delay", "for a node near its data"),
        Obstacle::LoanDelay { .. } => ("label-delay", "before borrowing a labelled node"),
        Obstacle::Blocked { .. } => ("blocked", "behind a request that did not fit"),
        Obstacle::Planner(_) => ("planner", "for the planner"),
        Obstacle::Update => ("scheduler-update", "for the scheduler's update"),
        Obstacle::FailedNode(_) => ("failed-node", "on a failed node"),
        Obstacle::NodeHeartbeat(_) => ("node-heartbeat", "for nodes' heartbeats"),
    }
}

/// Also the queue whose rule it is, if that need not be the application's own.
pub fn rule_of(wait: &Wait) -> (&'static str, Option<QueueId>) {
    let queue = match *wait {
        Wait::Scheduler(Obstacle::QueueMaximum { queue, .. }) => Some(queue),
        Wait::Scheduler(Obstacle::RunningApps(AppLimit { queue, .. })) => queue,
        _ => None,
    };
    (name_and_title(wait).0, queue)
}

pub fn of_wait(spell: &Spell, world: &World, scenario: &Scenario) -> Draft {
    let ((rule, title), writer) = (name_and_title(&spell.wait), Writer { spell, setup: &spell.setup, world, scenario });
    let (mut detail, mut setting) = writer.wait();
    // Among applications that a cut has made equal, the order is not what its owner has to change.
    let cut = adjustments::cut_priority(spell, world);
    if cut.is_some() && matches!(spell.wait, Wait::Behind(Passing { queues: None, .. })) {
        setting = None;
    }
    for Adjustment { remark, setting: its_setting } in cut.into_iter().chain(adjustments::rounding(spell)) {
        detail += &format!("; {remark}");
        if setting.is_some() {
            detail += &format!(" [{its_setting}]");
        } else {
            setting = Some(its_setting);
        }
    }
    Draft { rule, title, detail, setting }
}

/// For a rejection or a failure, in the words of whoever decided it.
pub fn of_ending(reason: &str, setup: &Setup) -> Draft {
    let (detail, most) = (reason.trim_end_matches(" (maximum_applications)"), setup.scheduler.maximum_applications);
    let names = |queue: &QueueId| {
        let path = &setup.queues[*queue].path;
        detail.starts_with(&format!("{path} already has its limit")) || detail.ends_with(&format!("may have in {path}"))
    };
    let shared = |key, most: u32| Setting::new(setup, key, most).trying(doubled(most));
    let setting = match setup.leaves().find(names) {
        Some(queue) => {
            Some(match (setup.queues[queue].maximum_applications, setup.scheduler.global_queue_max_application) {
                (Some(own), _) => Setting::of_queue(setup, queue, "maximum_applications", own).trying(doubled(own)),
                (None, Some(global)) => shared("scheduler.global_queue_max_application", global),
                (None, None) => {
                    let own = format!("queues.{}.maximum_applications={most}", setup.queues[queue].path);
                    shared("scheduler.maximum_applications", most).instead(&[&own])
                }
            })
        }
        None => (detail != reason).then(|| shared("scheduler.maximum_applications", most)),
    };
    let rule = if setting.is_some() { "application-limit" } else { "ended" };
    Draft { rule, title: "", detail: detail.into(), setting }
}

fn doubled(limit: u32) -> u32 {
    limit.saturating_mul(2).clamp(1, i32::MAX as u32)
}

/// Doubles a fraction of `whole` until it covers what is needed, as far as 1.
fn enough(fraction: f64, whole: f64, needed: i64) -> f64 {
    let doubled = std::iter::successors(Some(2.0 * fraction), |fraction| Some(2.0 * fraction));
    doubled.take(20).find(|fraction| fraction * whole >= needed as f64).map_or(1.0, |fraction| fraction.min(1.0))
}

fn halved(time: Millis) -> String {
    spell((time / 2).max(1))
}

struct Writer<'a> {
    spell: &'a Spell,
    setup: &'a Setup,
    world: &'a World,
    scenario: &'a Scenario,
}

impl Writer<'_> {
    fn is_fair(&self) -> bool {
        self.setup.scheduler.kind == SchedulerKind::Fair
    }

    fn name(&self, app: AppId) -> &str {
        &self.world.app(app).name
    }

    fn user(&self) -> &str {
        &self.world.app(self.spell.app).user
    }

    fn path(&self, queue: QueueId) -> &str {
        &self.setup.queues[queue].path
    }

    fn period(&self, key: &str, period: Millis) -> Option<Setting> {
        Some(Setting::new(self.setup, key, spell(period)).trying(halved(period)))
    }

    fn wait(&self) -> Worded {
        let timing = &self.setup.timing;
        let AppSpec { name, master, .. } = &*self.spell.spec;
        let am_heartbeat = || match master.kind {
            Kind::Spark(SparkSpec { heartbeat, .. }) => Some(
                Setting::of_app(self.scenario, name, "spark.heartbeat", spell(heartbeat)).trying(halved(heartbeat)),
            ),
            _ => self.period("timing.am_heartbeat", timing.am_heartbeat),
        };
        match self.spell.wait {
            Wait::Scheduler(ref obstacle) => self.obstacle(obstacle),
            Wait::Behind(passing) => self.behind(passing),
            Wait::OwnReducers { held, may_give_up } => {
                let (app, held) = (self.name(self.spell.app), Amounts(self.setup).all(held));
                let setting = Setting::of_app(self.scenario, app, "mapreduce.preempt_reducers", may_give_up);
                (format!("they hold {held} and wait for maps, for which no room is left"), Some(setting.trying(true)))
            }
            Wait::NodesStarting(index) => {
                let group = &self.setup.groups[index];
                let table = if group.scaling.is_some() { "autoscale" } else { "spot" };
                let setting = Setting::own(&format!("nodes.{index}.{table}.start_up"), spell(group.start_up));
                let detail = format!("there was no room, and nodes of the group {} had been ordered", group.name);
                (detail, Some(setting.trying(halved(group.start_up))))
            }
            Wait::AmStart => {
                let usual = spell(master.timing.am_start.mean() as Millis);
                ("it had its container".into(), Some(Setting::own("timing.am_start", usual)))
            }
            Wait::Collecting => ("the AM had yet to collect what was allocated".into(), am_heartbeat()),
            Wait::Asking => ("the AM had yet to ask".into(), am_heartbeat()),
            Wait::NotAsking(why) => (format!("it had work ready and no request; {why}"), None),
            Wait::GangBackOff { timeout } => {
                let (name, period) = (self.name(self.spell.app), spell(timeout));
                let detail = format!("no container had come for {period}, so it gave back those that it had gathered");
                (detail, Some(Setting::of_app(self.scenario, name, "gang_timeout", period)))
            }
            Wait::Stranded { node, is_am } => {
                let what = if is_am { "its AM" } else { "a task" };
                (format!("{what} was on {node}, which the ResourceManager had yet to give up"), self.expiry())
            }
        }
    }

    /// An expiry helps only if it is shorter than the wait was. Below ten heartbeats, healthy nodes would expire.
    fn expiry(&self) -> Option<Setting> {
        let (timing, waited) = (&self.setup.timing, self.spell.time.end - self.spell.time.start);
        let halves = (1..Millis::BITS).map(|halvings| timing.liveness_expiry >> halvings);
        let shorter = halves.take_while(|&expiry| expiry >= 10 * timing.node_heartbeat).find(|&expiry| expiry < waited);
        let setting = Setting::new(self.setup, "timing.liveness_expiry", spell(timing.liveness_expiry));
        Some(setting.trying(spell(shorter.unwrap_or(timing.liveness_expiry))))
    }

    fn obstacle(&self, obstacle: &Obstacle) -> Worded {
        let (setup, amounts, scheduler) = (self.setup, Amounts(self.setup), &self.setup.scheduler);
        match *obstacle {
            Obstacle::RunningApps(limit) => self.running_apps(limit),
            Obstacle::AmLimit { queue, partition, sum, whole } => {
                (amounts.sum(sum) + self.about_unmanaged(), self.am_fraction((queue, partition), sum, whole))
            }
            Obstacle::UserAmLimit { queue, partition, sum } => self.user_am_limit((queue, partition), sum),
            Obstacle::UserLimit { queue, used, limit, weight, term } => {
                self.user_limit(queue, [used, limit], weight, term)
            }
            Obstacle::QueueMaximum { queue, partition, sum } => {
                (format!("in {}, {}", self.path(queue), amounts.sum(sum)), Some(self.maximum((queue, partition))))
            }
            Obstacle::OperatorCap(Sum { used, asked, limit }) => {
                let [used, asked, limit] = [used, asked, limit].map(|amount| amount.memory_mb());
                (format!("{used} used + {asked} asked > {limit} MB, which a `shrink` event set"), None)
            }
            Obstacle::Booked { sum, reserved } => (
                format!("{}, as the {} that are reserved count as used", amounts.sum(sum), amounts.all(reserved)),
                None,
            ),
            Obstacle::NoNodes(partition) => match &*setup.partitions[partition].label {
                "" => ("no node without a label was taking containers".into(), None),
                label => (format!("no node with the label {label} was taking containers"), None),
            },
            Obstacle::NoRoom { fit, held } => {
                let short_of = amounts.exceeding(fit.asked, fit.free);
                let own = if held.is_zero() {
                    String::new()
                } else {
                    format!("; it held {} itself", amounts.one(held, short_of))
                };
                // With any other resource, Hadoop refuses the memory calculator: `CapacityScheduler#initResourceCalculator`.
                let may_ignore_vcores = short_of > 0 && !self.is_fair() && setup.resource_names.len() == 2;
                let calculator = Setting::new(setup, "scheduler.calculator", "dominant").trying("memory");
                (format!("{}, the roomiest{own}", amounts.fit(fit)), may_ignore_vcores.then_some(calculator))
            }
            Obstacle::OwnReservation(fit) => (amounts.fit(fit), None),
            Obstacle::Reserved { fit, by, size, is_earmark } => {
                let how = if is_earmark { "preemption had cleared it" } else { "it was reserved" };
                (format!("{}, but {how} for {} of {}", amounts.fit(fit), amounts.all(size), self.name(by)), None)
            }
            Obstacle::Pinned { wanted, elsewhere } => {
                let wanted = wanted.map_or("none of them was taking containers".into(), |wanted| amounts.fit(wanted));
                let rest = elsewhere.map_or("no node that it names could ever hold it, and".into(), |node| {
                    format!("{node} had room, but")
                });
                (format!("{wanted}; {rest} the request does not relax locality"), None)
            }
            Obstacle::Constraint { fit, ref constraint } if constraint.weight.is_none() => {
                (format!("{}, but {constraint} kept it off", amounts.fit(fit)), None)
            }
            Obstacle::Constraint { fit, ref constraint } => {
                let delay = Setting::own("scheduler.soft_constraint_delay", scheduler.placement.soft_constraint_delay);
                (format!("{}, but it held out for {constraint}", amounts.fit(fit)), Some(delay.trying(0)))
            }
            Obstacle::LocalityDelay { fit, missed, delay, is_on_rack } => {
                if let Some([node, rack]) = setup.scheduler.fair.locality_delays.filter(|_| missed == 0) {
                    let (key, wait) = if is_on_rack || rack == 0 { ("node", node) } else { ("rack", rack) };
                    let setting = Setting::own(&format!("scheduler.locality_delay_{key}"), spell(wait)).trying(0);
                    return (
                        format!("{} had room, but it was still waiting for a closer node", fit.node),
                        Some(setting),
                    );
                }
                let detail =
                    format!("{} had room, but it had let {missed} of {} pass", fit.node, count(delay.into(), "offer"));
                (detail, Some(self.locality(is_on_rack)))
            }
            Obstacle::LoanDelay { fit, missed, delay } => {
                (format!("{} had room, but it borrows only at offer {delay}, and had seen {missed}", fit.node), None)
            }
            Obstacle::Blocked { by, asked, room: Some(room) } => {
                let (index, name) = (amounts.exceeding(asked, room), self.name(by));
                let sum = format!("{} asked > {}", asked.0[index], amounts.one(room.floored(), index));
                (format!("{name} came first, and the room is kept for it: {sum} left to its queue"), None)
            }
            Obstacle::Blocked { by, asked, room: None } => {
                let (name, asked) = (self.name(by), amounts.all(asked));
                (format!("each offer went to {name}, whose {asked} then failed the last check of its limits"), None)
            }
            Obstacle::Planner(wait) => self.planner(wait),
            Obstacle::Update => (
                "the FairScheduler notices a new request only then".into(),
                self.period("scheduler.update_interval", scheduler.fair.update_interval),
            ),
            Obstacle::FailedNode(node) => {
                (format!("{node} seemed to have room, but had failed unnoticed"), self.expiry())
            }
            Obstacle::NodeHeartbeat(fit) => {
                self.node_heartbeat(format!("{} had room, and had yet to call in", fit.node))
            }
        }
    }

    fn running_apps(&self, AppLimit { queue, running, most }: AppLimit) -> Worded {
        let key = if self.is_fair() { "max_running_apps" } else { "max_parallel_apps" };
        let (owner, setting) = match queue {
            Some(queue) => (format!("in {}", self.path(queue)), Setting::of_queue(self.setup, queue, key, most)),
            None => (format!("for user {}", self.user()), Setting::of_user(self.setup, self.user(), most)),
        };
        (format!("{running} running + 1 > {most} {owner}"), Some(setting.trying(doubled(most))))
    }

    fn about_unmanaged(&self) -> &'static str {
        if self.spell.spec.master.container.is_none() {
            "; even an unmanaged AM counts, as the minimum allocation"
        } else {
            ""
        }
    }

    /// `whole` is what the fraction is of, at least.
    fn am_fraction(
        &self,
        share @ (queue, partition): (QueueId, PartitionId),
        sum: Sum,
        whole: Resource,
    ) -> Option<Setting> {
        let (settings, index) =
            (&self.setup.queues[queue], Amounts(self.setup).exceeding(sum.used + sum.asked, sum.limit));
        let (key, fraction) = if self.is_fair() {
            ("max_am_share", settings.fair.max_am_share?)
        } else {
            ("maximum_am_resource_percent", settings.shares[partition].maximum_am_resource_percent)
        };
        let other = enough(fraction, whole.0[index] as f64, (sum.used + sum.asked).0[index]);
        // Even all of a fair share may be too little.
        let other = if self.is_fair() && other == 1.0 { -1.0 } else { other };
        Some(Setting::of_share(self.setup, share, key, fraction).trying(other))
    }

    fn user_am_limit(&self, share @ (queue, partition): (QueueId, PartitionId), sum: Sum) -> Worded {
        let settings = &self.setup.queues[queue];
        let fraction = settings.shares[partition].maximum_am_resource_percent;
        let factor = settings
            .user_limit_factor
            .map_or(String::new(), |factor| format!(" x the user's share x user-limit-factor {factor}"));
        let detail =
            format!("{} = the guarantee{factor} x the AM fraction, for {}", Amounts(self.setup).sum(sum), self.user());
        (
            detail + self.about_unmanaged(),
            self.am_fraction(share, sum, sum.limit.times(1.0 / fraction.max(f64::EPSILON))),
        )
    }

    fn user_limit(&self, queue: QueueId, [used, limit]: [Resource; 2], weight: f32, term: UserLimitTerm) -> Worded {
        let (settings, amounts) = (&self.setup.queues[queue], Amounts(self.setup));
        let index = amounts.exceeding(used, limit);
        let sum = format!("{} held {} > {}", self.user(), used.0[index], amounts.one(limit, index));
        let weighted = if weight == 1.0 { String::new() } else { format!(" x the user's weight, {weight}") };
        match (term, settings.user_limit_factor) {
            (UserLimitTerm::Factor { base, is_guarantee }, Some(factor)) => (
                format!(
                    "{sum}, which is {factor} x {} of {}{weighted}, rounded",
                    if is_guarantee { "the queue's guarantee" } else { "the minimum allocation" },
                    amounts.one(base, index)
                ),
                Some(Setting::of_queue(self.setup, queue, "user_limit_factor", factor).trying((2.0 * factor).max(1.0))),
            ),
            (UserLimitTerm::Share { active_weight }, _) => {
                let percent = settings.minimum_user_limit_percent;
                let setting = Setting::of_queue(self.setup, queue, "minimum_user_limit_percent", percent).trying(100);
                let share = if active_weight > 0.0 {
                    format!("one share among {active_weight} active users")
                } else {
                    "the least share, as Hadoop stops counting a user as active when its only AM restarts".into()
                };
                (format!("{sum}, {share}{weighted}"), Some(setting))
            }
            _ => (sum, None),
        }
    }

    fn maximum(&self, share @ (queue, partition): (QueueId, PartitionId)) -> Setting {
        let (settings, amounts) = (&self.setup.queues[queue], Amounts(self.setup));
        if !self.is_fair() {
            let value = match settings.shares[partition].maximum_capacity {
                Amount::Percent(percent) | Amount::Weight(percent) => percent.to_string(),
                Amount::Absolute(amount) => amounts.all(amount),
            };
            return Setting::of_share(self.setup, share, "maximum_capacity", value).trying(100);
        }
        let value = match settings.fair.max_resources {
            MaxResources::Percent([memory, vcores, ..]) => format!("{memory}% memory, {vcores}% vcores"),
            MaxResources::Amounts(most) => amounts.all(Resource(most.map(|most| most.unwrap_or(0)))),
        };
        Setting::of_queue(self.setup, queue, "max_resources", value).trying("100%")
    }

    fn locality(&self, is_on_rack: bool) -> Setting {
        let (setup, scheduler) = (self.setup, &self.setup.scheduler);
        match (scheduler.fair.locality_threshold_node, scheduler.fair.locality_threshold_rack) {
            (Some(node), Some(_)) if self.is_fair() && is_on_rack => {
                Setting::new(setup, "scheduler.locality_threshold_node", node).trying(-1)
            }
            (_, Some(rack)) if self.is_fair() => {
                Setting::new(setup, "scheduler.locality_threshold_rack", rack).trying(-1)
            }
            _ if self.is_fair() => Setting::own("preemption.move_to_data", true).trying(false),
            _ if is_on_rack => {
                Setting::new(setup, "scheduler.node_locality_delay", scheduler.node_locality_delay).trying(0)
            }
            _ => {
                let additional = scheduler.rack_locality_additional_delay.map_or(-1, i64::from);
                let changes = ["scheduler.rack_locality_additional_delay=0", "scheduler.node_locality_delay=0"];
                Setting::new(setup, "scheduler.rack_locality_additional_delay", additional).instead(&changes)
            }
        }
    }

    fn planner(&self, wait: PlannerWait) -> Worded {
        let planner = &self.setup.scheduler.placement.planner;
        let interval = || self.period("scheduler.planner.interval", planner.interval);
        match wait {
            PlannerWait::Group => ("the rest of its group had yet to be submitted".into(), None),
            PlannerWait::Batch { failed_plans: 0 } => ("its batch was still open".into(), interval()),
            PlannerWait::Batch { failed_plans } => {
                let most = planner.retry_attempts;
                (
                    format!("{failed_plans} of at most {most} plans had found it no place, and the next was not due"),
                    interval(),
                )
            }
            PlannerWait::Solver => {
                ("its plan was being made".into(), self.period("scheduler.planner.solve_time", planner.solve_time))
            }
        }
    }

    /// What slows a large request is how few containers a heartbeat gives.
    fn node_heartbeat(&self, detail: String) -> Worded {
        let (setup, scheduler) = (self.setup, &self.setup.scheduler);
        let most = scheduler.maximum_offswitch_assignments;
        let (each, setting) = match scheduler.kind {
            SchedulerKind::Fair if !scheduler.fair.assign_multiple => {
                (1, Setting::new(setup, "scheduler.assign_multiple", false).trying(true))
            }
            SchedulerKind::Capacity if !scheduler.multiple_assignments_enabled => {
                (1, Setting::new(setup, "scheduler.multiple_assignments_enabled", false).trying(true))
            }
            SchedulerKind::Capacity => {
                (most, Setting::new(setup, "scheduler.maximum_offswitch_assignments", most).trying(most.max(100)))
            }
            SchedulerKind::Fair => return (detail, self.period("timing.node_heartbeat", setup.timing.node_heartbeat)),
        };
        if self.spell.wants_many {
            (format!("{detail}; a heartbeat gives {}", count(each.into(), "container")), Some(setting))
        } else {
            (detail, self.period("timing.node_heartbeat", setup.timing.node_heartbeat))
        }
    }

    fn behind(&self, Passing { grant, queues }: Passing) -> Worded {
        let (setup, amounts, leaf) = (self.setup, Amounts(self.setup), self.spell.queue);
        let passed = format!("{} on {} went to {}", amounts.all(grant.size), grant.node, self.name(grant.app));
        let Some([own, other]) = queues else {
            if let Some(order) = setup.own_policy(Duty::AppOrder) {
                let setting = Setting::own("app_order.policy", &order.name).trying(DEFAULT_POLICY);
                return (format!("{passed}, ahead of it in its queue"), Some(setting));
            }
            let settings = &setup.queues[leaf];
            let (key, policy) = match (self.is_fair(), settings.fair.scheduling_policy, settings.ordering_policy) {
                (true, SchedulingPolicy::Fifo, _) => ("scheduling_policy", "fifo"),
                (true, SchedulingPolicy::Fair, _) => ("scheduling_policy", "fair"),
                (true, SchedulingPolicy::Drf, _) => ("scheduling_policy", "drf"),
                (false, _, OrderingPolicy::Fifo) => ("ordering_policy", "fifo"),
                (false, ..) => ("ordering_policy", "fair"),
            };
            let setting = Setting::of_queue(setup, leaf, key, policy);
            return (
                format!("{passed}, ahead of it in its queue"),
                Some(if policy == "fifo" { setting.trying("fair") } else { setting }),
            );
        };
        let stood = |(queue, held, due): (QueueId, Resource, Resource)| {
            let [held, due] = amounts.against(held, due);
            format!("{} held {held} of {due}", self.path(queue))
        };
        let due = if self.is_fair() { "fair shares" } else { "guarantees" };
        let parent = setup.queues[own.0].parent.map(|parent| setup.queues[parent].child_ordering);
        let priorities = [own.0, other.0].map(|queue| setup.queues[queue].priority);
        let is_outranked = parent == Some(ChildOrdering::PriorityUtilization) && priorities[0] < priorities[1];
        let setting =
            is_outranked.then(|| Setting::of_queue(setup, own.0, "priority", priorities[0]).trying(priorities[1]));
        (format!("{passed}; of their {due}, {} and {}", stood(other), stood(own)), setting)
    }
}
