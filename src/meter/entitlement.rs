//! What each queue is entitled to, worked out from the demands alone and never from the scheduler's view.

use super::filling::{self, Claim};
use super::share::{Share, fitted};
use super::terms::{Terms, TermsByQueue};
use crate::model::ids::QueueId;
use crate::model::queue::QueueSettings;
use crate::model::settings::Setup;
use std::collections::BTreeSet;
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
    is_leaf: bool,
    /// The claims of the children that want something, in order. They are mended only when they are needed.
    claims: Vec<Claim>,
    /// The children whose claims are out of date.
    new_claims: Vec<QueueId>,
    /// The children that want something.
    wanting: BTreeSet<QueueId>,
    standing: Standing,
    /// The version of the terms in `standing`.
    terms_version: u64,
    /// The demand of its children or users, before its own maximum.
    wanted: Share,
    /// The queue's children wanted more than the queue had when it was last divided.
    is_contended: bool,
    /// Something has changed that could alter the division among contending children.
    needs_dividing: bool,
    /// Children at or below which a demand has changed.
    changed: Vec<QueueId>,
    is_listed_as_changed: bool,
    has_new_claim: bool,
}

pub struct Entitlements {
    queues: Vec<Queue>,
    dimensions: usize,
}

impl Entitlements {
    pub fn new(setup: &Setup) -> Entitlements {
        let queue = |settings: &QueueSettings| Queue {
            parent: settings.parent,
            is_leaf: settings.children.is_empty(),
            ..Queue::default()
        };
        Entitlements { queues: setup.queues.iter().map(queue).collect(), dimensions: setup.scheduled_dimensions() }
    }

    pub fn of(&self, queue: QueueId) -> &Standing {
        &self.queues[queue].standing
    }

    /// When the terms have changed, the demand of every leaf that has any must be set again.
    pub fn set_demand(&mut self, leaf: QueueId, wanted: Share, terms: &mut TermsByQueue) {
        self.queues[leaf].wanted = wanted;
        let mut id = leaf;
        loop {
            let has_new_terms = replace(&mut self.queues[id].terms_version, terms.version()) != terms.version();
            let queue = &mut self.queues[id];
            if has_new_terms {
                queue.standing.terms = terms.of(id);
                queue.needs_dividing = true;
            }
            let demand = fitted(queue.wanted, queue.standing.terms.maximum);
            let before = replace(&mut queue.standing.demand, demand);
            let Some(parent_id) = queue.parent else {
                queue.standing.entitled = queue.standing.terms.maximum;
                return;
            };
            if demand == before && !has_new_terms && queue.changed.is_empty() {
                return;
            }
            // How much more than its entitlement a queue wants makes no difference to its siblings.
            let stays_unmet = self.dimensions == 1
                && queue.standing.terms.stake.minimum == 0
                && queue.standing.entitled.memory_mb() < before.memory_mb().min(demand.memory_mb());
            let was_listed = replace(&mut queue.is_listed_as_changed, true);
            let has_new_claim = (demand != before || has_new_terms) && !replace(&mut queue.has_new_claim, true);
            let parent = &mut self.queues[parent_id];
            if has_new_claim {
                parent.new_claims.push(id);
            }
            if demand.is_zero() != before.is_zero() && !parent.wanting.remove(&id) {
                parent.wanting.insert(id);
            }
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
            let mut claims = self.mended_claims(id);
            filling::divide(supply, self.dimensions, &mut claims);
            for claim in &claims {
                self.entitle(claim.queue, claim.granted, moved);
            }
            self.queues[id].claims = claims;
        } else if was_contended && !is_contended {
            for child in self.queues[id].wanting.clone() {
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

    /// Takes out the claims of a parent's children.
    fn mended_claims(&mut self, id: QueueId) -> Vec<Claim> {
        let mut claims = take(&mut self.queues[id].claims);
        claims.retain(|claim| !self.queues[claim.queue].has_new_claim);
        while let Some(child) = self.queues[id].new_claims.pop() {
            self.queues[child].has_new_claim = false;
            let &Standing { demand, terms, .. } = self.of(child);
            if !demand.is_zero() {
                let claim = Claim::new(child, demand, terms.stake);
                claims.insert(claims.partition_point(|other| other.order(&claim).is_lt()), claim);
            }
        }
        claims
    }

    fn entitle(&mut self, id: QueueId, entitled: Share, moved: &mut impl FnMut(QueueId, &Standing)) {
        let queue = &mut self.queues[id];
        if replace(&mut queue.standing.entitled, entitled) == entitled {
            return;
        }
        if queue.is_leaf {
            return moved(id, &queue.standing);
        }
        queue.needs_dividing = true;
        self.divide(id, moved);
    }
}
