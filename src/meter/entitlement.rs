//! What each queue is entitled to, worked out from the demands alone and never from the scheduler's view.

use super::filling::{self, Claim};
use super::share::{Share, fitted};
use super::terms::Terms;
use crate::model::ids::QueueId;
use crate::model::queue::QueueSettings;
use crate::model::settings::Setup;
use std::mem::{replace, take};

#[derive(Default)]
pub struct Standing {
    pub terms: Terms,
    /// Capped at the queue's maximum.
    pub demand: Share,
    pub entitled: Share,
}

#[derive(Default)]
struct Queue {
    parent: Option<QueueId>,
    children: Vec<QueueId>,
    standing: Standing,
    /// The demand of its children or users, before its own maximum.
    wanted: Share,
    /// The queue's children wanted more than the queue had when it was last divided.
    is_contended: bool,
    /// Something has changed that could alter the division among contending children.
    needs_dividing: bool,
    /// Children at or below which a demand has changed.
    changed: Vec<QueueId>,
    is_listed_as_changed: bool,
}

pub struct Entitlements {
    queues: Vec<Queue>,
    dimensions: usize,
}

impl Entitlements {
    pub fn new(setup: &Setup) -> Entitlements {
        let queue = |settings: &QueueSettings| Queue {
            parent: settings.parent,
            children: settings.children.clone(),
            ..Queue::default()
        };
        Entitlements { queues: setup.queues.iter().map(queue).collect(), dimensions: setup.scheduled_dimensions() }
    }

    pub fn of(&self, queue: QueueId) -> &Standing {
        &self.queues[queue].standing
    }

    /// Every leaf's demand must be set again afterwards.
    pub fn set_terms(&mut self, terms: Vec<Terms>) {
        for (queue, terms) in self.queues.iter_mut().zip(terms) {
            queue.standing.terms = terms;
            queue.needs_dividing = true;
        }
        let root = &mut self.queues[QueueId::ROOT].standing;
        root.entitled = root.terms.maximum;
    }

    pub fn set_demand(&mut self, leaf: QueueId, wanted: Share) {
        self.queues[leaf].wanted = wanted;
        let mut id = leaf;
        loop {
            let queue = &mut self.queues[id];
            let demand = fitted(queue.wanted, queue.standing.terms.maximum);
            let before = replace(&mut queue.standing.demand, demand);
            let Some(parent_id) = queue.parent else { return };
            // How much more than its entitlement a queue wants makes no difference to its siblings.
            let stays_unmet = self.dimensions == 1
                && queue.standing.terms.stake.minimum == 0
                && queue.standing.entitled.memory_mb() < before.memory_mb().min(demand.memory_mb());
            let was_listed = replace(&mut queue.is_listed_as_changed, true);
            let parent = &mut self.queues[parent_id];
            parent.wanted += demand - before;
            parent.needs_dividing |= demand != before && !stays_unmet;
            if !was_listed {
                parent.changed.push(id);
            }
            id = parent_id;
        }
    }

    /// Brings the entitlements up to date, and reports each leaf whose entitlement has moved.
    pub fn refresh(&mut self, moved: &mut impl FnMut(QueueId, &Standing)) {
        self.divide(QueueId::ROOT, moved);
    }

    fn divide(&mut self, id: QueueId, moved: &mut impl FnMut(QueueId, &Standing)) {
        let queue = &mut self.queues[id];
        let supply = queue.standing.entitled;
        let is_contended = !queue.wanted.within(&supply);
        let was_contended = replace(&mut queue.is_contended, is_contended);
        let needs_dividing = take(&mut queue.needs_dividing);
        let mut changed = take(&mut queue.changed);

        if is_contended && (needs_dividing || !was_contended) {
            let children = self.queues[id].children.iter().map(|&child| (child, &self.queues[child]));
            let mut claims: Vec<Claim> = children
                .filter(|(_, child)| !child.standing.demand.is_zero())
                .map(|(id, child)| Claim::new(id, child.standing.demand, child.standing.terms.stake))
                .collect();
            filling::divide(supply, self.dimensions, &mut claims);
            for claim in claims.iter() {
                self.entitle(claim.queue, claim.granted, moved);
            }
        } else if was_contended && !is_contended {
            for child in self.queues[id].children.clone() {
                self.entitle(child, self.of(child).demand, moved);
            }
        }
        for child in changed.drain(..) {
            self.queues[child].is_listed_as_changed = false;
            let &Standing { demand, entitled, .. } = self.of(child);
            self.entitle(child, if is_contended && !demand.is_zero() { entitled } else { demand }, moved);
            if !self.queues[child].changed.is_empty() {
                self.divide(child, moved);
            }
        }
        self.queues[id].changed = changed;
    }

    fn entitle(&mut self, id: QueueId, entitled: Share, moved: &mut impl FnMut(QueueId, &Standing)) {
        let queue = &mut self.queues[id];
        if replace(&mut queue.standing.entitled, entitled) == entitled {
            return;
        }
        if queue.children.is_empty() {
            return moved(id, &queue.standing);
        }
        queue.needs_dividing = true;
        self.divide(id, moved);
    }
}
