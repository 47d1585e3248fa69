//! Who gets a container's space. A node's allocations use up what preemption has freed there, oldest first.

use crate::model::fact::{Fact, NodeChange, Outcome};
use crate::model::ids::{AppId, ContainerId};
use crate::model::protocol::{Decision, Grant};
use crate::model::resource::Resource;
use crate::model::time::Millis;
use crate::why::world::World;
use std::collections::{BTreeSet, VecDeque};

/// A container that took some of the space.
pub struct Heir {
    pub at: Millis,
    pub grant: Grant,
    pub amount: Resource,
}

/// The space is counted in the container's leading resource.
#[derive(Default)]
pub struct Space {
    grant: Grant,
    /// Taken by preemption on its node, and not yet free.
    leaving: BTreeSet<ContainerId>,
    vacancies: VecDeque<(ContainerId, i64)>,
    pub heirs: Vec<Heir>,
    pub reserved_by: Option<(AppId, Resource)>,
}

impl Space {
    pub fn new(grant: Grant) -> Space {
        Space { grant, ..Space::default() }
    }

    fn amount(&self, amount: i64) -> Resource {
        let mut resource = Resource::ZERO;
        resource.0[self.grant.size.leading_dimension()] = amount;
        resource
    }

    /// What is free, and nobody has taken.
    pub fn left(&self) -> Option<Resource> {
        self.vacancies.iter().find(|vacancy| vacancy.0 == self.grant.container).map(|vacancy| self.amount(vacancy.1))
    }

    pub fn follow(&mut self, world: &World, fact: &Fact) {
        let (node, index) = (self.grant.node, self.grant.size.leading_dimension());
        let size_here =
            |container| world.containers.get(&container).filter(|it| it.node == node).map(|it| it.size.0[index]);
        match *fact {
            Fact::Decided(Decision::Killed { container, cause }) if cause.is_preemption() => {
                if world.setup.preemption.selectors.lazy {
                    // Lazy preemption gives the space away before it is free.
                    self.vacancies.extend(size_here(container).map(|size| (container, size)));
                } else if size_here(container).is_some() {
                    self.leaving.insert(container);
                }
            }
            Fact::Stopped { container, outcome: Outcome::Released, .. } if size_here(container).is_some() => {
                self.leaving.insert(container);
            }
            Fact::Freed(container) if self.leaving.remove(&container) => {
                self.vacancies.extend(size_here(container).map(|size| (container, size)))
            }
            Fact::Decided(Decision::Allocated(grant)) if grant.node == node => {
                self.fill(world.now, grant, grant.size.0[index])
            }
            Fact::Decided(Decision::Reserved { app, node: it, size }) if it == node => {
                self.reserved_by = Some((app, size))
            }
            // A later node with this number is another machine.
            Fact::Node(it, NodeChange::Released) if it == node => self.vacancies.clear(),
            Fact::Decided(Decision::Unreserved { node: it }) if it == node => self.reserved_by = None,
            _ => {}
        }
    }

    fn fill(&mut self, at: Millis, grant: Grant, mut size: i64) {
        while size > 0
            && let Some((owner, left)) = self.vacancies.pop_front()
        {
            let filled = size.min(left);
            size -= filled;
            if owner == self.grant.container {
                self.heirs.push(Heir { at, grant, amount: self.amount(filled) });
            }
            if filled < left {
                self.vacancies.push_front((owner, left - filled));
            }
        }
    }
}
