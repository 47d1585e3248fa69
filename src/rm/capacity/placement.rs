//! One application and one node: delay scheduling, and whether to allocate or to reserve.

use crate::model::calculator::Calculator;
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::{HashOrder, Location, RequestKey, follow};
use crate::model::resource::Resource;
use crate::model::settings::{MixedSizes, SchedulerSettings, Setup};
use crate::rm::cluster::{Cluster, Node, Placement};
use crate::rm::requests::{KeyRequests, Level};

/// The result of offering a node to a queue or an application.
pub enum Search {
    Found(Proposal),
    /// The first request in line is larger than the room that its queue has left.
    Blocked {
        room: Resource,
    },
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Proposal {
    pub placement: Placement,
    pub reserves: bool,
    /// A reservation elsewhere that is traded for this container.
    pub gives_up: Option<NodeId>,
}

/// What the queue and the user limit leave to an application.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub room: Resource,
    pub over_user_limit: Resource,
}

/// What a key makes of the node.
enum Verdict<T> {
    Takes(T),
    /// It may not run here, so the next key has its turn.
    Forbidden,
    /// It would rather wait, and the application's other keys wait with it.
    Declines,
}

pub struct Placer<'a> {
    setup: &'a Setup,
    cluster: &'a mut Cluster,
    node: NodeId,
    app: AppId,
}

/// What the rules for one key read.
struct Rules<'a> {
    settings: &'a SchedulerSettings,
    calculator: Calculator,
    nodes: &'a Vec<Node>,
    live_nodes: u32,
    order: &'a HashOrder,
    node: NodeId,
    app: AppId,
}

impl<'a> Placer<'a> {
    pub fn new(setup: &'a Setup, cluster: &'a mut Cluster, node: NodeId, app: AppId) -> Placer<'a> {
        Placer { setup, cluster, node, app }
    }

    /// Runs `work` on the application's keys. It returns its result and whether a later offer could differ.
    fn with_keys<T>(self, work: impl FnOnce(&Rules, &mut [KeyRequests], u32) -> (T, bool)) -> T {
        let Cluster { calculator, nodes, live_nodes, order, apps, wakeups, .. } = self.cluster;
        let (settings, node, app) = (&self.setup.scheduler, self.node, self.app);
        let rules = Rules { settings, calculator: *calculator, nodes, live_nodes: *live_nodes, order, node, app };
        // No delay is longer than one offer from every node, so counting stops just past that.
        let most_opportunities = nodes.len() as u32 + 1;
        let (result, changed) = work(&rules, apps[app].requests.keys_mut(), most_opportunities);
        if changed {
            wakeups.offers_changed();
        }
        result
    }

    pub fn search(self, allowance: Allowance, node_examined: &mut bool) -> Search {
        let may_trade = self.setup.scheduler.reservations_continue_look_all_nodes;
        let app = &self.cluster.apps[self.app];
        let tradable = if may_trade { app.reserved } else { Resource::ZERO };
        let under_cap_mb = app.cap_mb.map_or(i64::MAX, |cap| (cap - (app.used + app.reserved).memory_mb()).max(0));
        self.with_keys(|rules, keys, most_opportunities| {
            let mut was_bypassed = false;
            for index in 0..keys.len() {
                let (requests, later) = keys[index..].split_first_mut().expect("a key");
                let Some(size) = requests.wanted_at(Location::Any).map(|any| any.size) else { continue };
                if size.memory_mb() > under_cap_mb && requests.key != RequestKey::AM {
                    continue;
                }
                let bypasses = requests.bypasses;
                if rules.steps_aside(requests, size, later, allowance.room, node_examined) {
                    was_bypassed |= requests.bypasses != bypasses;
                    continue;
                }
                if !may_trade && !rules.wants_another(requests, size) {
                    continue;
                }
                if !rules.calculator.fits(size, allowance.room + tradable) {
                    return (Search::Blocked { room: allowance.room }, was_bypassed);
                }
                *node_examined = true;
                let before = requests.opportunities;
                requests.opportunities = most_opportunities.min(before + 1);
                let attempt = |placement| rules.allocate_or_reserve(requests, placement, allowance);
                let search = match rules.closest(requests, false, attempt) {
                    Verdict::Forbidden => {
                        requests.opportunities = before;
                        continue;
                    }
                    Verdict::Declines => Search::Nothing,
                    Verdict::Takes(proposal) => {
                        let level = proposal.placement.level;
                        if level == Level::Node || (level == Level::Rack && rules.settings.rack_locality_full_reset) {
                            requests.opportunities = 0;
                        }
                        Search::Found(proposal)
                    }
                };
                return (search, was_bypassed || requests.opportunities != before);
            }
            (Search::Nothing, was_bypassed)
        })
    }

    /// The container for the node's reservation, if it fits now.
    pub fn retry(self, key: RequestKey) -> Option<Placement> {
        self.with_keys(|rules, keys, most_opportunities| {
            let requests = keys.iter_mut().find(|requests| requests.key == key).expect("a reserved key");
            let size = requests.wanted_at(Location::Any).expect("a key with demand").size;
            let (before, wanted_another) = (requests.opportunities, rules.wants_another(requests, size));
            requests.opportunities = most_opportunities.min(before + 1);
            let mut granted = None;
            if let Verdict::Takes(placement) = rules.closest(requests, true, Some) {
                if rules.calculator.fits(placement.size, rules.nodes[rules.node].free) {
                    granted = Some(placement);
                } else {
                    requests.retries = requests.retries.saturating_add(1);
                }
            }
            let delay_advanced = requests.located_entries() > 0 && requests.opportunities != before;
            (granted, delay_advanced || rules.wants_another(requests, size) != wanted_another)
        })
    }
}

impl Rules<'_> {
    /// Whether a key that does not fit lets the later ones have the node, which in Hadoop it never does.
    fn steps_aside(
        &self,
        requests: &mut KeyRequests,
        size: Resource,
        later: &[KeyRequests],
        queue_room: Resource,
        node_examined: &mut bool,
    ) -> bool {
        let free = self.nodes[self.node].free;
        *node_examined |= self.settings.allow_zero;
        // Such a node is on offer only for the sake of requests with a zero, and is not to be reserved.
        if self.settings.allow_zero && !self.calculator.fits(self.settings.minimum_allocation, free) {
            return !self.calculator.fits(size, free);
        }
        let MixedSizes::FitFirst { most_bypasses } = self.settings.mixed_sizes else { return false };
        *node_examined = true;
        let fits = |size: Resource| self.calculator.fits(size, free.each_min(queue_room));
        let peers = later.iter().take_while(|peer| peer.key.priority == requests.key.priority);
        if fits(size) || !peers.filter_map(|peer| peer.wanted_at(Location::Any)).any(|any| fits(any.size)) {
            return false;
        }
        let has_reserved_enough = !self.wants_another(requests, size);
        let may_wait = requests.bypasses < most_bypasses;
        requests.bypasses += u32::from(may_wait && !has_reserved_enough);
        has_reserved_enough || may_wait
    }

    /// Tries `attempt` node-local, rack-local and off-switch, as far as delay scheduling allows.
    fn closest<T>(
        &self,
        requests: &KeyRequests,
        reserved_here: bool,
        attempt: impl Fn(Placement) -> Option<T>,
    ) -> Verdict<T> {
        let node = &self.nodes[self.node];
        let on_rack = requests.wanted_at(Location::Rack(node.rack));
        let levels = [
            (Level::Node, on_rack.and(requests.wanted_at(Location::Node(self.node)))),
            (Level::Rack, on_rack),
            (Level::OffSwitch, requests.wanted_at(Location::Any)),
        ];
        for (level, entry) in levels {
            let Some(entry) = entry else { continue };
            if level != Level::Node && !entry.relax_locality {
                return Verdict::Forbidden;
            }
            let allowed = (reserved_here && level == Level::OffSwitch) || self.has_waited_for(level, requests);
            let placement = Placement { app: self.app, key: requests.key, node: self.node, size: entry.size, level };
            if allowed
                && self.calculator.fits(entry.size, node.capacity)
                && let Some(taken) = attempt(placement)
            {
                return Verdict::Takes(taken);
            }
        }
        Verdict::Declines
    }

    fn has_waited_for(&self, level: Level, requests: &KeyRequests) -> bool {
        let (missed, nodes, delay) = (requests.opportunities, self.live_nodes, self.settings.node_locality_delay);
        match (level, self.settings.rack_locality_additional_delay) {
            (Level::Node, _) => true,
            _ if requests.moving > 0 && requests.located_entries() > 0 => missed > nodes,
            (Level::Rack, _) => missed > nodes.min(delay),
            (Level::OffSwitch, _) if requests.located_entries() == 0 => true,
            (Level::OffSwitch, Some(additional)) => missed > nodes.min(delay.saturating_add(additional)),
            (Level::OffSwitch, None) => {
                let spread = (requests.located_entries() as f32 / nodes as f32).min(1.0);
                missed as f32 > (requests.demand() as f32 * spread).min(nodes as f32)
            }
        }
    }

    /// Whether the key wants more than it has reserved. Failed retries earn it extra reservations.
    fn wants_another(&self, requests: &KeyRequests, size: Resource) -> bool {
        let reserved = requests.reservations.len() as u64;
        if requests.demand() > reserved || reserved == 0 {
            return requests.demand() > 0;
        }
        let (minimum, maximum) = (self.settings.minimum_allocation, self.settings.maximum_allocation);
        let bulk = self.calculator.ratio(size, maximum).min(self.calculator.ratio(maximum - minimum, maximum));
        let bonus = requests.retries as f32 / reserved as f32 * (1.0 - bulk);
        requests.demand() + bonus as u64 > reserved
    }

    fn allocate_or_reserve(
        &self,
        requests: &KeyRequests,
        placement: Placement,
        allowance: Allowance,
    ) -> Option<Proposal> {
        let (calculator, size) = (&self.calculator, placement.size);
        let may_trade = self.settings.reservations_continue_look_all_nodes;
        let wants_another = self.wants_another(requests, size);
        let short = calculator.max(size - allowance.room, allowance.over_user_limit);
        let is_short = may_trade && calculator.any_positive(short);
        if !calculator.fits(size, self.nodes[self.node].free) {
            return (wants_another && !is_short).then_some(Proposal { placement, reserves: true, gives_up: None });
        }
        let mut gives_up = None;
        if is_short || (may_trade && !wants_another) {
            let needed = if is_short { short } else { size };
            let covers = |node: &NodeId| self.nodes[*node].reservation.is_some_and(|r| calculator.fits(needed, r.size));
            let mut reserved = requests.reservations.clone();
            follow(&self.order.reservations, &mut reserved, |&node| node);
            gives_up = Some(reserved.into_iter().find(covers)?);
        }
        Some(Proposal { placement, reserves: false, gives_up })
    }
}
