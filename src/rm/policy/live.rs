//! The live cluster as a round sees it, under either scheduler.

use super::view::{Holding, HoldingDetail, HoldingId};
use crate::model::ids::{AppId, NodeId};
use crate::model::protocol::Location;
use crate::rm::state::{Cluster, Container};

impl Cluster {
    /// In Hadoop's order for victims.
    pub(in crate::rm) fn holding_ids(&self, app: AppId) -> impl Iterator<Item = HoldingId> {
        self.apps.get(app).into_iter().flat_map(|app| {
            let reserved = app.reserved_nodes(&self.order).into_iter().map(|node| HoldingId::Reservation(node.0));
            reserved.chain(app.live.values().rev().map(|&container| HoldingId::Container(container)))
        })
    }

    pub(in crate::rm) fn holding(&self, id: HoldingId) -> Option<Holding> {
        match id {
            HoldingId::Container(container) => Some(self.container_holding(self.live_container(container)?)),
            HoldingId::Reservation(node) => self.reservation_holding(NodeId(node)),
        }
    }

    pub(in crate::rm) fn reservation_holding(&self, id: NodeId) -> Option<Holding> {
        let node = self.nodes.get(id.0 as usize)?;
        let (reservation, app) = (node.reservation?, &self.apps[node.reservation?.app]);
        let requests = app.requests.key(reservation.key)?;
        Some(Holding {
            id: HoldingId::Reservation(id.0),
            app: reservation.app,
            queue: app.queue,
            node: Some(id),
            size: reservation.size,
            is_am: false,
            priority: reservation.key.priority,
            since: reservation.made,
            warned: None,
            detail: HoldingDetail {
                partition: node.partition,
                asked: reservation.asked,
                sequence: reservation.sequence,
                may_move: !reservation.was_moved
                    && app.submission.subject(reservation.key).is_none_or(|subject| subject.constraints.is_empty())
                    && requests.wanted_at(Location::Any).is_none_or(|any| any.relax_locality),
                ..HoldingDetail::default()
            },
        })
    }

    pub(in crate::rm) fn container_holding(&self, record: &Container) -> Holding {
        let &Container { grant, queue, asked, allocated, warned, sequence, killed, .. } = record;
        Holding {
            id: HoldingId::Container(grant.container),
            app: grant.app,
            queue,
            node: Some(grant.node),
            size: grant.size,
            is_am: grant.is_am,
            priority: grant.key.priority,
            since: allocated,
            warned,
            detail: HoldingDetail {
                partition: self.nodes[grant.node].partition,
                asked,
                request_id: grant.key.request_id,
                sequence,
                is_dead: killed,
                ..HoldingDetail::default()
            },
        }
    }
}
