//! Why preemption did not end a queue's wait, or not at once.

use super::{Amounts, Draft, Setting, Worded};
use crate::meter::dampers;
use crate::model::ids::QueueId;
use crate::model::protocol::{Damper, FairDamper};
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};
use crate::model::time::{Millis, SECOND, spell};
use crate::rm::diagnostics::{HeavyUser, Standing};
use crate::why::holds::Hold;

impl Hold {
    /// A name for programs, and words that follow a length of time.
    pub fn name_and_title(&self) -> (&'static str, &'static str) {
        let damper = match *self {
            Hold::Unneeded => return ("heartbeats", "with nothing to preempt for"),
            Hold::NextRound => return ("next-round", "until the monitor next looked"),
            Hold::Off => return ("preemption-off", "with preemption off"),
            Hold::ObserveOnly => return ("observe-only", "with preemption only observing"),
            Hold::Limited((rule, _)) => return (rule, "with demand that preemption does not serve"),
            Hold::InVain => return ("in-vain", "with preemption in the wrong place"),
            Hold::AtGuarantee { .. } => return ("at-guarantee", "at or above its guarantee"),
            Hold::HeavyUser(_) => return ("in-queue", "behind one of its own users"),
            Hold::Reserved { .. } => return ("reserved", "with its request reserved"),
            Hold::Taking { .. } => return ("under-way", "with preemption under way"),
            Hold::Damped { damper, .. } => damper,
        };
        match damper {
            Damper::DeadZone { .. } => ("dead-zone", "held back by the dead zone"),
            Damper::Disabled { .. } => ("protected-queue", "held back by a protected queue"),
            Damper::LargerThanBudget { .. } => ("round-budget", "held back by the round's budget"),
            Damper::NothingChosen { .. } => ("nothing-chosen", "held back by the victim policy"),
            Damper::Constrained { .. } | Damper::Fair(FairDamper::Constrained { .. }) => {
                ("constraint", "held back by placement constraints")
            }
            Damper::NothingOwed | Damper::Fair(FairDamper::NobodyStarved) => {
                ("nothing-owed", "with nothing owed to it")
            }
            Damper::Fair(FairDamper::BelowUtilizationThreshold) => {
                ("utilization-threshold", "held back by the utilization threshold")
            }
            Damper::Fair(FairDamper::AboveShareThreshold { .. }) => {
                ("share-threshold", "held back by the fair-share threshold")
            }
            Damper::Fair(FairDamper::NoTimeout { .. }) => ("no-timeout", "with no preemption timeout"),
            Damper::Fair(FairDamper::TimeoutRunning { .. }) => ("timeout", "held back by the preemption timeout"),
            Damper::Fair(FairDamper::LessThanAContainer { .. }) => {
                ("less-than-a-container", "short of less than a container")
            }
            Damper::Fair(FairDamper::RoomExists { .. }) => ("room-exists", "with room that it could not use"),
            Damper::Fair(FairDamper::NoVictims { .. }) => ("no-victims", "with no victim to take"),
        }
    }
}

pub fn of_hold(hold: &Hold, leaf: QueueId, setup: &Setup) -> Draft {
    let ((rule, title), (detail, setting)) =
        (hold.name_and_title(), Writer { setup, leaf, amounts: Amounts(setup) }.hold(hold));
    Draft { rule, title, detail, setting }
}

struct Writer<'a> {
    setup: &'a Setup,
    leaf: QueueId,
    amounts: Amounts<'a>,
}

impl Writer<'_> {
    fn path(&self, queue: QueueId) -> &str {
        &self.setup.queues[queue].path
    }

    /// Turns a selector on, and preemption with it.
    fn selector(&self, key: &str) -> Setting {
        let setting = Setting::new(self.setup, key, false).trying(true);
        if self.setup.preemption.is_on() { setting } else { setting.with("preemption.policy=hadoop") }
    }

    fn hold(&self, hold: &Hold) -> Worded {
        let (setup, settings, amounts) = (self.setup, &self.setup.preemption, self.amounts);
        match *hold {
            Hold::Unneeded => ("its applications were waiting for heartbeats or locality, not for room".into(), None),
            Hold::NextRound => {
                let is_fair = setup.scheduler.kind == SchedulerKind::Fair;
                let key = if is_fair { "scheduler.update_interval" } else { "preemption.monitoring_interval" };
                (
                    "it had yet to see the request".into(),
                    setup.monitor_interval().map(|it| Setting::new(setup, key, spell(it))),
                )
            }
            Hold::Off => (
                "room came back only as containers ended".into(),
                Some(Setting::new(setup, "preemption.policy", false).trying("hadoop")),
            ),
            Hold::ObserveOnly => (
                "rounds chose victims, and left them alone".into(),
                Some(Setting::new(setup, "preemption.observe_only", true).trying(false)),
            ),
            Hold::Limited((_, title)) => (format!("its applications waited {title}, which no kill would lift"), None),
            Hold::InVain => (
                "the monitor goes by totals, and chose victims without regard to the nodes that the request insists on"
                    .into(),
                None,
            ),
            Hold::AtGuarantee { held, guaranteed, borrower } => self.at_guarantee([held, guaranteed], borrower),
            Hold::HeavyUser(HeavyUser { ref name, used, limit }) => {
                let index = amounts.exceeding(used, limit);
                let over = format!("{name} held {} > a user limit of {}", used.0[index], amounts.one(limit, index));
                let setting = match settings.selectors.intra_queue {
                    None => self.selector("preemption.intra_queue.enabled"),
                    Some(_) if setup.queues[self.leaf].disable_intra_queue_preemption => {
                        Setting::of_queue(setup, self.leaf, "disable_intra_queue_preemption", true).trying(false)
                    }
                    Some(_) => return (format!("{over}, and in-queue preemption chose nothing"), None),
                };
                (format!("{over}, but a limit only stops new containers"), Some(setting))
            }
            Hold::Reserved { own, is_borrowed_from } => self.reserved(own, is_borrowed_from),
            Hold::Taking { payer, wanted, total, is_starved } => self.taking(payer, [wanted, total], !is_starved),
            Hold::Damped { damper: Damper::Fair(damper), own, ref named, total } => {
                self.fair_damper(damper, own, **named, total)
            }
            Hold::Damped { damper, own, ref named, total } => self.damper(damper, own, **named, total),
        }
    }

    fn at_guarantee(
        &self,
        [held, guaranteed]: [Resource; 2],
        borrower: Option<(QueueId, Resource, Resource)>,
    ) -> Worded {
        let ([held, guaranteed], settings) = (self.amounts.against(held, guaranteed), &self.setup.preemption);
        let own = format!("it held {held} of a guaranteed {guaranteed}, and preemption lifts no queue above that");
        let Some((queue, held, guaranteed)) = borrower else {
            return (format!("{own}; no other leaf was above its own"), None);
        };
        let [held, guaranteed] = self.amounts.against(held, guaranteed);
        // Hadoop forgets a mark after twice the usual wait, so a longer one kills nothing.
        let (usual, key) = (spell(settings.max_wait_before_kill), "preemption.balancing.max_wait_before_kill");
        let setting = match settings.selectors.balancing {
            None => Some(self.selector("preemption.balancing.enabled").with(&format!("{key}={usual}"))),
            Some(_) => None,
        };
        (format!("{own}; {} held {held} of {guaranteed}", self.path(queue)), setting)
    }

    fn reserved(&self, own: Standing, is_borrowed_from: bool) -> Worded {
        let (selectors, reserved) = (&self.setup.preemption.selectors, self.amounts.all(own.reserved));
        let served = format!("the ordinary selector counts the {reserved} that it had reserved as served");
        match selectors.queue_priority {
            None if !is_borrowed_from => (
                format!(
                    "{served}, and no other leaf was above its guarantee; only a queue of higher priority can clear a node of those"
                ),
                Some(self.selector("preemption.queue_priority.enabled")),
            ),
            _ if is_borrowed_from && !selectors.select_based_on_reserved_containers => {
                (served, Some(self.selector("preemption.select_based_on_reserved_containers")))
            }
            Some(priority) => {
                let delay = priority.reserved_container_delay;
                let setting =
                    Setting::new(self.setup, "preemption.queue_priority.reserved_container_delay", spell(delay));
                (
                    format!(
                        "{served}, and the queue-priority selector acts only on an old reservation and outranked queues"
                    ),
                    Some(setting.trying(spell(delay / 2))),
                )
            }
            None => {
                (format!("{served}, and the reservation selector could not clear the node of what queues owed"), None)
            }
        }
    }

    fn taking(&self, payer: Option<(QueueId, Standing)>, [wanted, total]: [Resource; 2], is_balancing: bool) -> Worded {
        let (settings, amounts) = (&self.setup.preemption, self.amounts);
        let (dampers, wait) = (settings.dampers, settings.max_wait_before_kill);
        let grace = Setting::new(self.setup, "preemption.max_wait_before_kill", spell(wait)).trying(spell(wait / 2));
        let from = payer.map_or(String::new(), |(queue, _)| format!(" in {}", self.path(queue)));
        match payer {
            _ if is_balancing && settings.selectors.balancing.is_some_and(|own| own > 2 * wait) => {
                let own = settings.selectors.balancing.map_or(String::new(), spell);
                (
                    format!(
                        "containers{from} were warned, but a mark is forgotten after 2 x {}, before balancing may kill",
                        spell(wait)
                    ),
                    Some(
                        Setting::new(self.setup, "preemption.balancing.max_wait_before_kill", own).trying(spell(wait)),
                    ),
                )
            }
            _ if settings.selectors.lazy => (
                format!("containers{from} were flagged, and die only for a request that then fits their node"),
                Some(Setting::new(self.setup, "preemption.lazy", true).trying(false)),
            ),
            Some((_, Standing { target, excess, .. }))
                if !target.is_zero() && target.memory_mb() < excess.memory_mb() =>
            {
                let factor = dampers.natural_termination_factor;
                let [target, excess, budget] = [target, excess, dampers.budget(total)].map(|it| amounts.all(it));
                (
                    format!(
                        "a round went after {target}{from}, {factor} x {excess}, within a budget of {budget}; each kill came {} after its warning",
                        spell(wait)
                    ),
                    Some(Setting::new(self.setup, "preemption.natural_termination_factor", factor).trying(1)),
                )
            }
            Some((_, Standing { target, .. })) if !target.is_zero() => {
                let (fraction, budget) = (dampers.total_preemption_per_round, dampers.budget(total));
                let round = format!("a round went after {}{from}", amounts.all(target));
                let smallest = self.setup.scheduler.minimum_allocation;
                if fraction < 1.0 && (target + smallest).memory_mb() > budget.memory_mb() {
                    let setting = Setting::new(self.setup, "preemption.total_preemption_per_round", fraction);
                    (
                        format!("{round}, all of its budget of {fraction} x {}", amounts.all(total)),
                        Some(setting.trying(1)),
                    )
                } else {
                    let wanted = amounts.all(wanted);
                    (
                        format!("{round} when the queue wanted {wanted} within its users' limits, and waited to kill"),
                        Some(grace),
                    )
                }
            }
            _ => (format!("containers{from} had been warned, and had their grace period"), Some(grace)),
        }
    }

    fn damper(&self, damper: Damper, own: Standing, named: Standing, total: Resource) -> Worded {
        let (setup, amounts, dampers) = (self.setup, self.amounts, self.setup.preemption.dampers);
        let owed = |queue| format!("{} owed {}", self.path(queue), amounts.all(named.target));
        match damper {
            Damper::DeadZone { queue, threshold } => {
                let zone = dampers.max_ignored_over_capacity;
                let [used, threshold, guaranteed] = [named.used, threshold, named.guaranteed].map(|it| amounts.all(it));
                (
                    format!(
                        "{} held {used}, not above {threshold} = its guarantee of {guaranteed} x (1 + {zone})",
                        self.path(queue)
                    ),
                    Some(Setting::new(setup, "preemption.max_ignored_over_capacity", zone).trying(0)),
                )
            }
            Damper::Disabled { queue } => {
                let [used, guaranteed] = amounts.against(named.used, named.guaranteed);
                let setting = Setting::of_queue(setup, queue, "disable_preemption", true).trying(false);
                (format!("{} held {used} of a guaranteed {guaranteed}", self.path(queue)), Some(setting))
            }
            Damper::LargerThanBudget { queue, budget } => {
                let fraction = dampers.total_preemption_per_round;
                let (budget, total) = (amounts.all(budget), amounts.all(total));
                (
                    format!(
                        "{}, but each of its tasks was larger than the {budget} = {fraction} x {total} that a round may take",
                        owed(queue)
                    ),
                    Some(Setting::new(setup, "preemption.total_preemption_per_round", fraction).trying(1)),
                )
            }
            Damper::NothingChosen { queue } => {
                let policy = &setup.preemption.policy;
                (format!("policy {policy} chose no container in {}, which owed space", self.path(queue)), None)
            }
            Damper::Constrained { queue } => {
                (format!("{}, but held nothing where the requests may go", owed(queue)), None)
            }
            Damper::NothingOwed | Damper::Fair(_) => {
                let [used, pending, free] = [own.used, own.pending, total - named.used].map(|it| amounts.all(it));
                (
                    format!(
                        "the monitor sees only totals: it held {used} and wanted {pending} within its users' limits, and {free} were free"
                    ),
                    None,
                )
            }
        }
    }

    fn fair_damper(&self, damper: FairDamper, own: Standing, named: Standing, total: Resource) -> Worded {
        let (setup, amounts) = (self.setup, self.amounts);
        let stood = |queue: QueueId, standing: Standing| {
            let [used, share] = amounts.against(standing.used, standing.ideal);
            format!("{} held {used} of a fair share of {share}", self.path(queue))
        };
        let threshold = |queue: QueueId| {
            let threshold = setup.queues[queue].fair.fair_share_preemption_threshold;
            Some(Setting::of_queue(setup, queue, "fair_share_preemption_threshold", threshold).trying(1))
        };
        let lacks_minimum = !named.guaranteed.each_min(named.used + named.pending).within(&named.used);
        let timeout = |queue: QueueId| {
            let settings = &setup.queues[queue].fair;
            let (key, timeout) = match settings.min_share_preemption_timeout {
                Some(_) if lacks_minimum => ("min_share_preemption_timeout", settings.min_share_preemption_timeout),
                _ => ("fair_share_preemption_timeout", settings.fair_share_preemption_timeout),
            };
            let other = timeout.map_or(30 * SECOND, |timeout: Millis| timeout / 2 / SECOND * SECOND);
            Some(Setting::of_queue(setup, queue, key, timeout.map_or("never".into(), spell)).trying(spell(other)))
        };
        match damper {
            FairDamper::BelowUtilizationThreshold => {
                let threshold = setup.scheduler.fair.cluster_utilization_threshold;
                let share = |index: usize| named.used.0[index] as f64 / total.0[index].max(1) as f64;
                let index = usize::from(share(1) > share(0));
                let (used, total) = (named.used.0[index], amounts.one(total, index));
                let lower = ((share(index) * 10.0).ceil() - 1.0).max(0.0) / 10.0;
                (
                    format!("the cluster used {used} of {total} = {:.2}, not above {threshold}", share(index)),
                    Some(Setting::new(setup, "scheduler.cluster_utilization_threshold", threshold).trying(lower)),
                )
            }
            FairDamper::NobodyStarved => {
                (format!("{}, and no application was below its own", stood(self.leaf, own)), None)
            }
            FairDamper::AboveShareThreshold { queue } => (
                format!(
                    "{}, and only an application below the threshold of its share counts as starved",
                    stood(queue, named)
                ),
                threshold(queue),
            ),
            FairDamper::NoTimeout { queue } => {
                (format!("{}, and would never count as starved", stood(queue, named)), timeout(queue))
            }
            FairDamper::TimeoutRunning { queue } => {
                (format!("{}, but not yet for long enough", stood(queue, named)), timeout(queue))
            }
            FairDamper::LessThanAContainer { queue } => (
                format!(
                    "{}, and what an application lacked of its threshold paid for no whole container",
                    stood(queue, named)
                ),
                threshold(queue),
            ),
            FairDamper::RoomExists { queue } | FairDamper::NoVictims { queue } | FairDamper::Constrained { queue } => {
                (format!("{}; {}", stood(queue, named), dampers::explain(Damper::Fair(damper), setup)), None)
            }
        }
    }
}
