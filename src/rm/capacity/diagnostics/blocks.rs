//! How far down the tree an offer gets, past the applications that keep it from those behind them.

use super::notes::Block;
use super::rehearsal::Rehearsal;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::resource::Resource;
use crate::rm::capacity::allocator::{Offer, Refusal};
use crate::rm::capacity::leaf::Stage;
use crate::rm::diagnostics::{Diagnostics, Reaction, rehearse, wanted};
use crate::rm::state::{Cluster, Rule};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Each block costs a descent of the queue tree for every node that is rehearsed.
const MAX_EARLIER_BLOCKS: usize = 4;
/// Of each leaf, when blocks have to be found without notes.
const MAX_APPS_SUSPECTED: usize = 8;

/// How far down the tree an offer gets.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    /// What the leaf has left. `None` if it or a queue above it is full.
    pub room: Option<Resource>,
    /// The last application before this one that keeps something from it, and whether it keeps the whole offer.
    pub blocker: Option<(Block, bool)>,
}

impl Descent {
    pub fn is_cut_off(&self) -> bool {
        matches!(self.blocker, Some((_, true)))
    }
}

/// The descents that one survey has made. A descent sorts the queues on its way, and is the same for every node.
#[derive(Default)]
pub(super) struct Descents(BTreeMap<(AppId, Vec<Block>), Descent>);

impl Descents {
    pub fn of(&mut self, rehearsal: &Rehearsal, cluster: &Cluster, blocks: &[Block]) -> Descent {
        *self.0.entry((rehearsal.app, blocks.to_vec())).or_insert_with(|| rehearsal.descend(cluster, blocks))
    }
}

impl Rehearsal<'_> {
    pub fn blocks_noted(&self) -> impl Iterator<Item = Block> {
        let blocks = self.scheduler.notes.iter().flat_map(|notes| &notes.blocks);
        blocks
            .filter(|(place, _)| (place.0, place.1) == (self.offer.partition, self.offer.is_loan))
            .map(|(_, &block)| block)
    }

    /// The latest blocks from before the books last changed. Their applications are the likeliest to block again.
    pub fn earlier_blocks(&self, cluster: &Cluster) -> Vec<Block> {
        let still_asks = |block: &Block| {
            cluster.apps.get(block.app).is_some_and(|app| !app.pending_in(self.offer.asked()).is_zero())
                && self.scheduler.queues[block.leaf].leaf().member(block.app).stage == Stage::Activated
        };
        let outdated = self.blocks_noted().filter(|block| block.version != cluster.changes.version());
        let blocks = outdated.filter(still_asks).sorted_by_key(|block| Reverse(block.version));
        // What each keeps from the others has to be worked out again.
        blocks.take(MAX_EARLIER_BLOCKS).map(|block| Block { room: None, ..block }).collect()
    }

    /// For want of notes: the applications at the front of their leaves that ask for the largest containers.
    pub fn suspected_blocks(&self, cluster: &Cluster) -> Vec<Block> {
        let suspects = self.scheduler.occupied_leaves().into_iter().flat_map(|leaf| {
            let front = self.scheduler.queues[leaf].leaf().activated().take_while(|&app| app != self.app);
            let asking = front.filter(|&app| !cluster.apps[app].pending_in(self.offer.asked()).is_zero());
            asking.take(MAX_APPS_SUSPECTED).map(move |app| Block { version: 0, app, leaf, room: None })
        });
        let size = |block: &Block| wanted(cluster, block.app, self.offer.asked()).first().map(|wanted| wanted.1);
        suspects.sorted_by_cached_key(|block| Reverse(size(block))).take(MAX_EARLIER_BLOCKS).collect()
    }

    /// A block is what the offer of one node met. The application may let another node pass, and then blocks nobody.
    pub fn blocks_on(&self, cluster: &mut Cluster, node: NodeId, met: &[Block], descents: &mut Descents) -> Vec<Block> {
        let mut holding: Vec<Option<Block>> = met.iter().copied().map(Some).collect();
        // Each block depends on those that an offer meets before it, and they are in no such order.
        for _ in met {
            let before = holding.clone();
            for (index, &block) in met.iter().enumerate() {
                let blocks = holding.iter().flatten().copied().collect_vec();
                // Once a block has gone, the queues after it have more room than was noted.
                let noted_room = block.room.filter(|_| blocks.len() == met.len());
                let blocker = Rehearsal { app: block.app, ..*self };
                let room = noted_room.or_else(|| descents.of(&blocker, cluster, &blocks).room);
                let search = blocker.allowance(cluster, room).map(|allowance| {
                    rehearse(cluster, block.app, |cluster| blocker.search_node(cluster, node, allowance))
                });
                holding[index] = match search {
                    Some(Err(Refusal { blocked_with: room @ Some(_), .. })) => Some(Block { room, ..block }),
                    Some(Ok(found)) if !self.passes_last_check(cluster, found) => Some(Block { room: None, ..block }),
                    _ => None,
                };
            }
            if holding == before {
                break;
            }
        }
        holding.into_iter().flatten().collect()
    }

    /// A node is lent only if no request for its label is found, even one that then fails the last check.
    pub fn owner_in_the_way(&self, cluster: &mut Cluster, node: NodeId) -> Option<Block> {
        if !self.offer.is_loan || cluster.nodes[node].partition != self.offer.partition {
            return None;
        }
        let owners = Rehearsal { offer: Offer { is_loan: false, ..self.offer }, ..*self };
        let mut met = owners.blocks_noted().filter(|block| block.version == cluster.changes.version()).collect_vec();
        met.extend(owners.earlier_blocks(cluster));
        if met.is_empty() {
            return None;
        }
        // A leaf that no offer has been blocked in yet may now keep the node from the owner whose proposal fails.
        let is_met = |block: &Block| met.iter().any(|other| other.leaf == block.leaf);
        let suspects = owners.suspected_blocks(cluster).into_iter().filter(|block| !is_met(block));
        let all = met.iter().copied().chain(suspects.unique_by(|block| block.leaf)).collect_vec();
        let holding = owners.blocks_on(cluster, node, &all, &mut Descents::default());
        holding.into_iter().find(|block| block.room.is_none() && is_met(block))
    }

    /// What the application makes of a node past only those blocks that hold there.
    pub fn react_past(
        &self,
        cluster: &mut Cluster,
        node: NodeId,
        blocks: &[Block],
        descents: &mut Descents,
    ) -> Reaction {
        let holding = self.blocks_on(cluster, node, blocks, descents);
        let descent = descents.of(self, cluster, &holding);
        match self.allowance(cluster, descent.room).filter(|_| !descent.is_cut_off()) {
            Some(allowance) => self.react(cluster, node, allowance, true),
            None => Reaction::Refuses(self.first, Rule::Limit),
        }
    }

    pub fn descend(&self, cluster: &Cluster, blocks: &[Block]) -> Descent {
        let Rehearsal { scheduler, ref offer, app, .. } = *self;

        let blocks_in = |queue: QueueId| {
            blocks.iter().copied().filter(move |block| scheduler.setup.up_from(block.leaf).any(|above| above == queue))
        };
        let (id, mut blocker) = (cluster.apps[app].queue, None::<(Block, bool)>);
        let path: Vec<QueueId> = scheduler.setup.up_from(id).collect();
        let mut limit = cluster.partition_totals[offer.asked()];
        for step in path.windows(2).rev() {
            let (child, parent) = (step[0], step[1]);
            let Some(mut bound) = scheduler.enter_parent(cluster, offer, parent, limit) else {
                return Descent { room: None, blocker };
            };
            if blocks_in(parent).next().is_some() {
                let earlier =
                    scheduler.children_in_order(cluster, offer, parent).into_iter().take_while(|it| it.id != child);
                for block in earlier.flat_map(|sibling| blocks_in(sibling.id)) {
                    let withheld = cluster.calculator.max(block.room.unwrap_or_default(), Resource::ZERO);
                    bound -= withheld;
                    if block.room.is_none() || (!withheld.is_zero() && blocker.is_none()) {
                        blocker = Some((block, block.room.is_none()));
                    }
                }
            }
            let spare = scheduler.spare(cluster, offer.partition, parent, bound);
            limit = scheduler.limit_for_child(cluster, offer.partition, spare, child);
        }
        let (leaf, used) = (scheduler.queues[id].leaf(), scheduler.queues[id].parts[offer.partition].usage.used);
        let (bound, rank) = (scheduler.bound(cluster, offer, id, limit), leaf.member(app).rank);
        let is_ahead = |block: &Block| leaf.next_rank(block.app, &cluster.apps) < leaf.next_rank(app, &cluster.apps);
        if let Some(block) = blocks_in(id).find(is_ahead) {
            blocker = Some((block, true));
        }
        let is_open = scheduler.last_in_reach(cluster, offer, id, bound).is_some_and(|last| rank <= last);
        Descent { room: is_open.then_some(bound - used), blocker }
    }
}
