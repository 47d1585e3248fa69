//! Global scheduling (YARN-5139): the best node for a request, out of all that have room.

use crate::model::constraints::NodeOrder;
use crate::model::ids::{AppId, NodeId, PartitionId};
use crate::model::own_policies::{NodeOption, Placing};
use crate::model::protocol::Location;
use crate::model::resource::Resource;
use crate::rm::state::OpenNodes;
use crate::rm::state::{Cluster, KeyRequests, Level, Placement};

/// One request, looking for a node in one partition.
pub struct Seeker<'a> {
    pub cluster: &'a Cluster,
    pub app: AppId,
    pub requests: &'a KeyRequests,
    pub size: Resource,
    pub partition: PartitionId,
}

impl Cluster {
    fn open_nodes(&self) -> &OpenNodes {
        self.open_nodes.as_ref().expect("kept under global scheduling")
    }

    pub fn has_open_node(&self, partition: PartitionId) -> bool {
        self.open_nodes().with_room(partition, -i64::MAX).next().is_some()
    }

    /// Where the user's `node_choice` would have a container go that the scheduler is about to grant.
    pub fn redirect(&mut self, usual: Placement) -> Placement {
        let Some((placing, placements)) = self.own.node_choice.as_ref().and_then(|_| self.placing(usual)) else {
            return usual;
        };
        match self.own.node_choice.as_mut().map_or(Ok(0), |choice| choice.choose(&placing, self.now)) {
            Ok(index) => placements[index],
            Err(fault) => {
                self.own.fail(fault);
                usual
            }
        }
    }

    /// The question, and what each of its answers would mean. `None` if there is no choice.
    fn placing(&self, usual @ Placement { app, key, node, size, .. }: Placement) -> Option<(Placing, Vec<Placement>)> {
        let (record, partition) = (&self.apps[app], self.nodes[node].partition);
        let seeker = Seeker { cluster: self, app, requests: record.requests.key(key)?, size, partition };
        let others = self.open_nodes().with_room(partition, size.memory_mb()).filter(|&other| other != node);
        let others = others.filter_map(|other| seeker.on(other, self.nodes[other].free));
        let placements: Vec<Placement> = std::iter::once(usual).chain(others).collect();
        let subject = self.subject(app, key);
        let option = |&Placement { node, level, .. }: &Placement| NodeOption {
            node: self.node_view(node),
            is_named: level == Level::Node,
            is_on_named_rack: level <= Level::Rack,
            violations: subject.map_or(0.0, |subject| subject.violations(&self.tags, self.spot(node)).sum()),
        };
        let (nodes, is_am) = (placements.iter().map(option).collect(), record.awaits_am_container);
        (placements.len() > 1).then(|| (Placing { app: self.app_view(app), size, is_am, nodes }, placements))
    }
}

impl Seeker<'_> {
    fn on(&self, node: NodeId, room: Resource) -> Option<Placement> {
        let &Seeker { cluster, app, requests, size, .. } = self;
        let level = cluster.calculator.fits(size, room).then(|| cluster.level_on(app, requests, node))??;
        Some(Placement { app, key: requests.key, node, size, level })
    }

    /// Of the nodes where the request fits now: the least soft weight broken, then the closest, then spread or pack.
    pub fn best(&self) -> Option<Placement> {
        let (cluster, open) = (self.cluster, self.cluster.open_nodes());
        let subject = cluster.subject(self.app, self.requests.key);
        let cost = |node| subject.map_or(0.0, |subject| subject.violations(&cluster.tags, cluster.spot(node)).sum());
        let fitting = |node: NodeId| self.on(node, cluster.nodes[node].free);

        let named = self.requests.entries().filter_map(|(location, entry)| match location {
            Location::Node(node) if entry.count > 0 => open.entry_of(node),
            _ => None,
        });
        let mut named: Vec<_> = named.filter(|&(partition, ..)| partition == self.partition).collect();
        named.sort_unstable();
        let is_ideal = |placement: &Placement| placement.level == Level::Node && cost(placement.node) == 0.0;
        if let Some(placement) = named.into_iter().filter_map(|(.., node)| fitting(node)).find(is_ideal) {
            return Some(placement);
        }

        let closest_left = if self.requests.located_entries() > 0 { Level::Rack } else { Level::OffSwitch };
        let mut best: Option<((f64, Level), Placement)> = None;
        for placement in open.with_room(self.partition, self.size.memory_mb()).filter_map(fitting) {
            let rank = (cost(placement.node), placement.level);
            if rank <= (0.0, closest_left) {
                return Some(placement);
            }
            if best.is_none_or(|(best, _)| rank < best) {
                best = Some((rank, placement));
            }
        }
        best.map(|(_, placement)| placement)
    }

    /// The node to reserve: of those where the request could ever go, the one with most free memory.
    pub fn roomiest(&self) -> Option<Placement> {
        let open = self.cluster.open_nodes();
        let mut nodes = open.with_room(self.partition, -i64::MAX);
        let possible = |node: NodeId| self.on(node, self.cluster.nodes[node].capacity);
        if open.order == NodeOrder::Spread { nodes.find_map(possible) } else { nodes.rev().find_map(possible) }
    }
}
