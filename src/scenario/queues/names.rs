//! The names by which a scenario's applications refer to queues.

use crate::model::error::Result;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::queue::{Amount, AutoCreate};
use crate::model::queue_mapping::{NO_QUEUE, RuleKind, ancestors, full_path, short_name};
use crate::model::resource::Resource;
use crate::model::settings::{SchedulerKind, Setup};
use crate::queue_tree::fair_shares;
use crate::queue_tree::shares::{self, shares};
use crate::scenario::field::Field;
use crate::scenario::suggest;
use std::sync::Arc;

pub struct QueueNames<'a>(pub &'a Setup);

impl QueueNames<'_> {
    fn path(&self, queue: QueueId) -> Arc<str> {
        Arc::clone(&self.0.queues[queue].path)
    }

    fn has_rules(&self) -> bool {
        self.0.scheduler.kind == SchedulerKind::Fair || !self.0.placement.mappings.is_empty()
    }

    /// What an application asks the scheduler for when `field` says `name`.
    pub fn resolve(&self, name: &str, field: &Field) -> Result<Arc<str>> {
        let directory = &self.0.placement.directory;
        if name == NO_QUEUE && self.has_rules() {
            return Ok(name.into());
        }
        match (directory.find(&full_path(name)), directory.named(name)) {
            (Some(queue), _) | (None, &[queue]) => Ok(self.path(queue)),
            (None, []) => self.undeclared(name, field),
            (None, queues) => {
                let paths: Vec<_> = queues.iter().map(|&queue| self.path(queue)).collect();
                Err(field.error(format!("the name is ambiguous; write one of {}", suggest::list(&paths))))
            }
        }
    }

    /// What a job asks the scheduler for when its trace names this queue. `None` if Hadoop could only reject it.
    /// Hadoop: `CSMappingPlacementRule#getPlacementForApp` and `CapacityScheduler#addApplication`.
    pub fn of_recorded(&self, name: &str, field: &Field) -> Option<Arc<str>> {
        self.resolve(name, field).ok().or_else(|| self.may_be_overruled().then(|| name.into()))
    }

    /// Whether rules may send an application elsewhere than to the queue that it names.
    fn may_be_overruled(&self) -> bool {
        self.0.scheduler.kind == SchedulerKind::Fair || (self.0.placement.mappings_override && self.has_rules())
    }

    fn undeclared(&self, name: &str, field: &Field) -> Result<Arc<str>> {
        let placement = &self.0.placement;
        let creatable = self.creatable(name);
        // Below a parent that is there to have queues created, a new name is no surprise.
        if let Some(path) = creatable.as_deref().filter(|path| path.matches('.').count() > 1) {
            return Ok(path.into());
        }
        let short_names = self.0.queues.iter().map(|queue| short_name(&queue.path));
        let doubt = suggest::nearest(short_name(name), short_names)
            .map(|nearest| format!("did you mean `{}`?", self.path(placement.directory.named(nearest)[0])));
        match (creatable, doubt) {
            (Some(path), Some(doubt)) => {
                field.warn(format!("{path} is not declared, so the scheduler creates it; {doubt}"));
                Ok(path.into())
            }
            (Some(path), _) => Ok(path.into()),
            (None, None) if self.may_be_overruled() => Ok(name.into()),
            (None, doubt) => {
                let advice = doubt.unwrap_or_else(|| format!("choose one of {}", suggest::list(&self.leaves())));
                Err(field.error(format!("there is no such queue; {advice}")))
            }
        }
    }

    /// The full path, if the name is one under which the scheduler may create a queue.
    fn creatable(&self, name: &str) -> Option<String> {
        let placement = &self.0.placement;
        let path = match name.split_once('.').map(|(start, rest)| (placement.directory.named(start), rest)) {
            Some((&[start], rest)) => format!("{}.{rest}", self.path(start)),
            _ => full_path(name),
        };
        let parent = ancestors(&path).find_map(|ancestor| placement.directory.find(ancestor))?;
        let rules = || placement.rules.iter().flat_map(|rule| [Some(rule), rule.parent.as_deref()]).flatten();
        let is_made_by_rule = rules().any(|rule| rule.kind == RuleKind::Specified && rule.create);
        (is_made_by_rule || self.0.queues[parent].auto_create != AutoCreate::Off).then_some(path)
    }

    /// What an application that names no queue asks for.
    pub fn default_queue(&self, field: &Field) -> Result<Arc<str>> {
        let directory = &self.0.placement.directory;
        if self.has_rules() || directory.find("root.default").is_some() || directory.named(NO_QUEUE).len() == 1 {
            return self.resolve(NO_QUEUE, field);
        }
        match &self.leaves()[..] {
            [only] => Ok(Arc::clone(only)),
            leaves => Err(field.error(format!("there is no default queue, so name one of {}", suggest::list(leaves)))),
        }
    }

    fn leaves(&self) -> Vec<Arc<str>> {
        self.0.leaves().map(|leaf| self.path(leaf)).collect()
    }

    /// The leaves that have a share of the unlabelled nodes and can run something, with that share.
    pub fn by_share(&self) -> Vec<(Arc<str>, f64)> {
        let fractions = fractions_of_cluster(self.0);
        let leaves = self.0.leaves().filter(|&leaf| fractions[leaf] > 0.0 && is_usable(self.0, leaf, fractions[leaf]));
        leaves.map(|leaf| (self.path(leaf), fractions[leaf])).collect()
    }
}

fn is_usable(setup: &Setup, leaf: QueueId, fraction: f64) -> bool {
    let settings = &setup.queues[leaf];
    if setup.scheduler.kind == SchedulerKind::Capacity {
        let limit = shares::application_limit(setup, leaf, fraction as f32);
        return !settings.is_stopped
            && (settings.is_dynamic || shares::application_limit_of_a_user(settings, limit) > 0);
    }
    let (total, smallest) =
        (setup.nodes.iter().map(|node| node.capacity).sum(), setup.container_size(setup.scheduler.minimum_allocation));
    setup.up_from(leaf).all(|queue| smallest.within(&fair_shares::maximum(&setup.queues[queue].fair, total)))
}

/// Each queue's guarantee, or its share by weight under the FairScheduler.
fn fractions_of_cluster(setup: &Setup) -> Vec<f64> {
    let nodes = setup.nodes.iter().filter(|node| node.partition == PartitionId::UNLABELLED);
    let guarantees = shares(setup, PartitionId::UNLABELLED, nodes.map(|node| node.capacity).sum::<Resource>(), &[]);
    let weight = |queue: &QueueId| setup.queues[*queue].fair.weight;
    let weights: Vec<f64> = setup.queues.iter().map(|queue| queue.children.iter().map(weight).sum()).collect();
    let mut fractions = vec![1.0];
    for (id, queue) in setup.queue_ids().zip(&setup.queues) {
        let Some(parent) = queue.parent else { continue };
        fractions.push(match (setup.scheduler.kind, queue.unlabelled().capacity) {
            (SchedulerKind::Fair, _) => fractions[parent] * weight(&id) / weights[parent],
            // In full precision, which the scheduler's own figures lack.
            (_, Amount::Percent(percent)) if setup.scheduler.legacy_queue_mode => fractions[parent] * percent / 100.0,
            _ => guarantees[id].absolute_capacity.into(),
        });
    }
    fractions
}
