//! The guarantee and the maximum that each of the CapacityScheduler's queues has of a partition.

use crate::model::calculator::Calculator;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::{Amount, AutoCreate, PartitionShare, QueueSettings};
use crate::model::release::Release;
use crate::model::resource::Resource;
use crate::model::settings::Setup;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct QueueShare {
    /// Fractions of the partition.
    pub absolute_capacity: f32,
    pub absolute_maximum: f32,
    pub guaranteed: Resource,
    pub maximum: Resource,
}

/// One for each queue, when the partition has `total`. `created` lists the dynamic queues that exist, oldest first;
/// the others have nothing.
/// Hadoop: `CapacitySchedulerQueueCapacityHandler#updateChildren`, `AbstractParentQueue#calculateEffectiveResourcesAndCapacity`.
pub fn shares(setup: &Setup, partition: PartitionId, total: Resource, created: &[QueueId]) -> Vec<QueueShare> {
    let mut shares = vec![QueueShare::default(); setup.queues.len()];
    shares[QueueId::ROOT] = share_of_root(setup, partition, total);
    for (parent, children) in setup.queue_ids().zip(children_by_queue(setup, created)) {
        if !children.is_empty() {
            let family = Family::new(setup, (parent, shares[parent]), &children, (partition, total));
            children.into_iter().enumerate().for_each(|(place, child)| shares[child] = family.share(place));
        }
    }
    shares
}

pub fn share_of_root(setup: &Setup, partition: PartitionId, total: Resource) -> QueueShare {
    let fraction = |amount| if let Amount::Percent(percent) = amount { percent as f32 / 100.0 } else { 1.0 };
    let root = setup.queues[QueueId::ROOT].shares[partition];
    let (absolute_capacity, absolute_maximum) = (fraction(root.capacity), fraction(root.maximum_capacity));
    QueueShare { absolute_capacity, absolute_maximum, guaranteed: total, maximum: total }
}

/// The most applications that a leaf accepts, given its largest fraction of any partition.
/// Hadoop: `AbstractLeafQueue#updateMaximumApplications`.
pub fn application_limit(setup: &Setup, leaf: QueueId, largest_share: f32) -> u32 {
    let (scheduler, settings) = (&setup.scheduler, &setup.queues[leaf]);
    let whole = match scheduler.global_queue_max_application {
        Some(global) if setup.hadoop == Release::V3_3 => global,
        global => scheduler.maximum_applications.min(global.unwrap_or(u32::MAX)),
    };
    let is_absolute = matches!(settings.unlabelled().capacity, Amount::Absolute(_));
    match settings.maximum_applications {
        Some(own) => own,
        None if scheduler.global_queue_max_application.is_some() && !is_absolute => whole,
        None => (whole as f32 * largest_share) as u32,
    }
}

pub fn application_limit_of_a_user(leaf: &QueueSettings, limit: u32) -> u32 {
    let share = limit as f32 * (leaf.minimum_user_limit_percent as f32 / 100.0);
    leaf.user_limit_factor.map_or(limit, |factor| limit.min((share * factor as f32) as u32))
}

pub fn configured_children(setup: &Setup, parent: QueueId) -> Vec<QueueId> {
    setup.queues[parent].children.iter().copied().filter(|&child| !setup.queues[child].is_dynamic).collect()
}

/// Each queue's children that exist: the configured ones, then the dynamic ones, oldest first.
fn children_by_queue(setup: &Setup, created: &[QueueId]) -> Vec<Vec<QueueId>> {
    let mut children: Vec<Vec<QueueId>> = setup.queue_ids().map(|id| configured_children(setup, id)).collect();
    for &queue in created {
        if let Some(parent) = setup.queues[queue].parent {
            children[parent].push(queue);
        }
    }
    children
}

/// How one parent's share of a partition is divided. In the legacy queue mode, a child is added and its share is read
/// without a look at its siblings, of which there may be one for each user.
pub struct Family {
    hadoop: Release,
    calculator: Calculator,
    parent: QueueShare,
    parent_settings: PartitionShare,
    is_legacy: bool,
    is_managed: bool,
    /// The children of root keep their sizes while there is no node at all.
    shrinks: bool,
    children: Vec<PartitionShare>,
    /// Sums over the children.
    weights: f32,
    amounts: Resource,
    children_with_amounts: usize,
    /// Every child's share, where that depends on what the earlier ones have taken.
    dealt: Vec<QueueShare>,
    /// The fraction of the partition that a managed parent has left.
    left: f32,
}

fn absolute(amount: Amount) -> Resource {
    if let Amount::Absolute(amount) = amount { amount } else { Resource::ZERO }
}

fn weight(amount: Amount) -> f64 {
    if let Amount::Weight(weight) = amount { weight } else { 0.0 }
}

impl Family {
    pub fn new(
        setup: &Setup,
        (id, parent): (QueueId, QueueShare),
        children: &[QueueId],
        (partition, total): (PartitionId, Resource),
    ) -> Family {
        let mut family = Family {
            hadoop: setup.hadoop,
            calculator: Calculator::new(setup.scheduled_dimensions(), total),
            parent,
            parent_settings: setup.queues[id].shares[partition],
            is_legacy: setup.scheduler.legacy_queue_mode,
            is_managed: matches!(setup.queues[id].auto_create, AutoCreate::Managed { .. }),
            shrinks: id != QueueId::ROOT || !total.is_zero(),
            children: Vec::new(),
            weights: 0.0,
            amounts: Resource::ZERO,
            children_with_amounts: 0,
            dealt: Vec::new(),
            left: parent.absolute_capacity,
        };
        children.iter().for_each(|&child| family.count(setup.queues[child].shares[partition]));
        family.deal();
        family
    }

    /// Whether this is the division of that share of that total.
    pub fn divides(&self, share: QueueShare, total: Resource) -> bool {
        self.parent == share && self.calculator.total() == total
    }

    pub fn add(&mut self, child: PartitionShare) {
        self.count(child);
        self.deal();
    }

    /// `place` counts the children in the order in which they were given.
    pub fn share(&self, place: usize) -> QueueShare {
        self.dealt.get(place).copied().unwrap_or_else(|| self.configured_share(&self.children[place]))
    }

    /// Whether some children have an absolute amount, and some have none.
    pub fn mixes_amounts(&self) -> bool {
        (1..self.children.len()).contains(&self.children_with_amounts)
    }

    fn count(&mut self, child: PartitionShare) {
        self.children.push(child);
        self.weights += weight(child.capacity) as f32;
        self.amounts += absolute(child.capacity);
        self.children_with_amounts += usize::from(!absolute(child.capacity).is_zero());
    }

    /// Below a managed parent, a leaf has its whole capacity if that much is left, and otherwise none.
    fn deal(&mut self) {
        if !self.is_legacy {
            self.dealt = self.divide_mixed();
        } else if self.is_managed {
            if self.weights > 0.0 {
                self.dealt.clear();
                self.left = self.parent.absolute_capacity;
            }
            while let Some(child) = self.children.get(self.dealt.len()) {
                let mut share = self.configured_share(child);
                if self.left + 1e-4 < share.absolute_capacity {
                    (share.absolute_capacity, share.guaranteed) = (0.0, Resource::ZERO);
                }
                self.left -= share.absolute_capacity;
                self.dealt.push(share);
            }
        }
    }

    /// In the legacy queue mode, where siblings have one form of capacity.
    fn configured_share(&self, child: &PartitionShare) -> QueueShare {
        match child.capacity {
            Amount::Percent(percent) => self.fraction(percent as f32 / 100.0, child),
            Amount::Weight(weight) => {
                self.fraction(if self.weights > 1e-6 { weight as f32 / self.weights } else { 0.0 }, child)
            }
            Amount::Absolute(amount) => {
                let configured = if self.is_managed { absolute(self.parent_settings.capacity) } else { self.amounts };
                self.amount(amount, configured, child)
            }
        }
    }

    fn fraction(&self, capacity: f32, child: &PartitionShare) -> QueueShare {
        let maximum = if let Amount::Percent(percent) = child.maximum_capacity { percent as f32 / 100.0 } else { 1.0 };
        let (absolute_capacity, absolute_maximum) =
            (capacity * self.parent.absolute_capacity, maximum * self.parent.absolute_maximum);
        let part = |fraction: f32| self.calculator.total().times(fraction.into());
        QueueShare {
            absolute_capacity,
            absolute_maximum,
            guaranteed: part(absolute_capacity),
            maximum: part(absolute_maximum),
        }
    }

    /// Siblings that together were promised more than their parent has shrink alike.
    fn amount(&self, amount: Resource, configured: Resource, child: &PartitionShare) -> QueueShare {
        let (calculator, parent) = (&self.calculator, &self.parent);
        let mut guaranteed = amount;
        if self.shrinks && calculator.above(configured, parent.guaranteed) {
            for (index, own) in guaranteed.0.iter_mut().enumerate().filter(|&(index, _)| configured.0[index] != 0) {
                *own = (*own as f32 * (parent.guaranteed.0[index] as f32 / configured.0[index] as f32)) as i64;
            }
        }
        let parents_maximum = Some(absolute(self.parent_settings.maximum_capacity)).filter(|most| !most.is_zero());
        let parents_maximum = parents_maximum.unwrap_or(parent.maximum);
        let own = Some(absolute(child.maximum_capacity)).filter(|most| !most.is_zero());
        self.derive_fractions(guaranteed, calculator.min(own.unwrap_or(parents_maximum), parents_maximum))
    }

    fn derive_fractions(&self, guaranteed: Resource, maximum: Resource) -> QueueShare {
        let part = |own, whole| Some(self.calculator.divide(own, whole)).filter(|part| part.is_finite()).unwrap_or(0.0);
        QueueShare {
            absolute_capacity: part(guaranteed, self.parent.guaranteed) * self.parent.absolute_capacity,
            absolute_maximum: part(maximum, self.parent.maximum) * self.parent.absolute_maximum,
            guaranteed,
            maximum,
        }
    }

    /// Absolute amounts come first, percentages are of what they leave, and weights share the rest.
    fn divide_mixed(&self) -> Vec<QueueShare> {
        let mut amounts = vec![(Resource::ZERO, Resource::ZERO); self.children.len()];
        let weights: f64 = self.children.iter().map(|child| f64::from(weight(child.capacity) as f32)).sum();
        let configured = self.amounts;
        for index in (0..self.calculator.total().0.len()).filter(|&index| self.calculator.total().0[index] > 0) {
            let total = self.calculator.total().0[index] as f64;
            let (whole, most) = (self.parent.guaranteed.0[index] as f64, self.parent.maximum.0[index] as f64);
            let shrinks = !self.is_managed && whole < configured.0[index] as f64;
            let ratio = if shrinks { f64::from(whole as f32 / configured.0[index] as f32) } else { 1.0 };
            let mut left = whole;
            for turn in 0..3 {
                let (pool, of_partition) = (left, whole / total * (left / whole));
                for (child, (guaranteed, maximum)) in self.children.iter().zip(&mut amounts) {
                    let least = match (turn, child.capacity) {
                        // Before 3.5, a size without memory is no capacity at all, and leaves the maximum 0 too.
                        (_, Amount::Absolute(amount)) if amount.memory_mb() == 0 && self.hadoop < Release::V3_5 => {
                            continue;
                        }
                        (0, Amount::Absolute(amount)) => (ratio * amount.0[index] as f64).floor(),
                        (1, Amount::Percent(percent)) => {
                            (total * (of_partition * f64::from(percent as f32) / 100.0)).floor()
                        }
                        (2, Amount::Weight(weight)) if f64::from(weight as f32) == weights => pool,
                        (2, Amount::Weight(weight)) => {
                            (total * (of_partition * (f64::from(weight as f32) / weights))).round()
                        }
                        _ => continue,
                    };
                    let own_most = match child.maximum_capacity {
                        Amount::Percent(percent) => {
                            (total * (most / total * f64::from(percent as f32) / 100.0)).floor()
                        }
                        other => absolute(other).0[index] as f64,
                    };
                    let own_most = if own_most == 0.0 { most } else { own_most.min(most) };
                    let has_memory = index == 0 || guaranteed.memory_mb() > 0;
                    let mut least = if has_memory && least.is_finite() { least.min(own_most) } else { 0.0 };
                    if least > left {
                        least = if self.is_managed { 0.0 } else { left };
                    }
                    left -= least;
                    (guaranteed.0[index], maximum.0[index]) = (least as i64, own_most as i64);
                }
            }
        }
        amounts.into_iter().map(|(guaranteed, maximum)| self.derive_fractions(guaranteed, maximum)).collect()
    }
}
